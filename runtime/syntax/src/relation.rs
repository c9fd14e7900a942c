//! Relations whose names are not yet resolved. SQL clauses nest as they do in Spark's own plans:
//! `Limit(Offset(Sort(Distinct(Qualify(Having(Aggregate(Filter(..))))))))`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_types::{DataType, Error, EvalType, Fields, PythonUdf, Result, with_stack};

use crate::{Expression, MAX_GROUPING_SETS, Name, Options, Origin, SortOrder};

#[derive(Clone, Debug)]
pub struct Relation(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: RelationKind,
    plan_id: Option<i64>,
    origin: Origin,
}

#[derive(Clone, Debug)]
pub enum RelationKind {
    /// One row with no columns: what `SELECT 1` reads.
    OneRow,
    /// The batches are in the form of `DataType::to_arrow`.
    Local {
        fields: Fields,
        batches: Arc<[RecordBatch]>,
    },
    /// `VALUES`, with columns named `col1`, `col2` and so on.
    Values(Vec<Vec<Expression>>),
    Range {
        start: i64,
        end: i64,
        step: i64,
        partitions: Option<usize>,
    },
    /// A CTE, view or table, or files as in ``parquet.`/path` ``. Time travel is among the options.
    Table {
        name: Name,
        options: Options,
    },
    /// With no format, `spark.sql.sources.default` applies.
    Read {
        format: Option<String>,
        paths: Vec<String>,
        schema: Option<Fields>,
        options: Options,
    },
    /// What `checkpoint` stored under this id.
    Checkpointed(String),
    /// `range`, a generator, or a function from the catalog.
    TableFunction {
        name: Name,
        args: Vec<Expression>,
    },
    PythonTable {
        function: PythonUdtf,
        args: Vec<Expression>,
    },

    /// Aggregate functions among the expressions make it a global aggregate.
    Project {
        input: Relation,
        expressions: Vec<Expression>,
    },
    Filter {
        input: Relation,
        condition: Expression,
    },
    /// `outputs` is the whole select list; for a DataFrame it starts with the keys.
    Aggregate {
        input: Relation,
        grouping: Grouping,
        outputs: Vec<Expression>,
    },
    /// `input` is an `Aggregate`.
    Having {
        input: Relation,
        condition: Expression,
    },
    Qualify {
        input: Relation,
        condition: Expression,
    },
    Pivot(Pivot),
    Unpivot(Unpivot),
    LateralView {
        input: Relation,
        generator: Expression,
        outer: bool,
        alias: Option<String>,
        columns: Vec<String>,
    },
    Join(Join),
    AsOfJoin(AsOfJoin),
    /// For each left row, the `count` right rows with the least `ranking`, or with `similarity` the greatest.
    NearestJoin {
        join: Join,
        ranking: Expression,
        count: i32,
        similarity: bool,
    },
    SetOperation(SetOperation),
    /// A key may be an `Ordinal`, or a lone column `ALL` that stands for every column.
    Sort {
        input: Relation,
        order: Vec<SortOrder>,
        global: bool,
    },
    Limit {
        input: Relation,
        count: Expression,
    },
    Offset {
        input: Relation,
        count: Expression,
    },
    Tail {
        input: Relation,
        count: Expression,
    },
    Distinct(Relation),
    /// `dropDuplicates` on some columns.
    Deduplicate {
        input: Relation,
        columns: Vec<String>,
    },
    /// Keeps the rows whose random number lies from `lower` up to `upper`. `ordered` is for `randomSplit`.
    Sample {
        input: Relation,
        lower: f64,
        upper: f64,
        with_replacement: bool,
        seed: Option<i64>,
        ordered: bool,
    },
    /// `shuffle` is false for `coalesce`.
    Repartition {
        input: Relation,
        partitions: i32,
        shuffle: bool,
    },
    /// By range if the keys are `SortOrder`s, otherwise by hash.
    RepartitionBy {
        input: Relation,
        keys: Vec<Expression>,
        partitions: Option<i32>,
    },
    Hint {
        input: Relation,
        name: String,
        parameters: Vec<Expression>,
    },
    Observe {
        input: Relation,
        name: String,
        metrics: Vec<Expression>,
    },
    /// Each table sees those before it, and with `recursive` itself.
    With {
        tables: Vec<CommonTable>,
        recursive: bool,
        body: Relation,
    },

    Alias {
        input: Relation,
        name: String,
    },
    /// `toDF`, and the column list of a SQL alias.
    NameColumns {
        input: Relation,
        names: Vec<String>,
    },
    /// Old and new names, applied one after another.
    Rename {
        input: Relation,
        renames: Vec<(String, String)>,
    },
    WithColumns {
        input: Relation,
        columns: Vec<NamedColumn>,
    },
    Drop {
        input: Relation,
        columns: Vec<Expression>,
        names: Vec<String>,
    },
    /// `DataFrame.to`.
    ToSchema {
        input: Relation,
        fields: Fields,
    },
    Transpose {
        input: Relation,
        index: Vec<Expression>,
    },
    /// `DataFrame.zip`: the columns of two projections of one frame, side by side.
    Zip {
        left: Relation,
        right: Relation,
    },
    /// Reads one string column as `csv` or `json`.
    Parse {
        input: Relation,
        format: String,
        schema: Option<Fields>,
        options: Options,
    },
    Missing {
        input: Relation,
        columns: Vec<String>,
        action: MissingAction,
    },
    Statistic {
        input: Relation,
        statistic: Statistic,
    },

    /// `mapInPandas` and `mapInArrow`.
    PythonMap {
        input: Relation,
        function: Arc<PythonUdf>,
    },
    /// `applyInPandas` and `applyInArrow`: one input with its keys, or two cogrouped.
    PythonGroups {
        inputs: Vec<(Relation, Vec<Expression>)>,
        function: Arc<PythonUdf>,
    },
}

#[derive(Clone, Debug)]
pub enum Grouping {
    /// May be empty. A lone column `ALL` that does not resolve means `GROUP BY ALL`.
    Keys(Vec<Expression>),
    /// Rollups, cubes and grouping sets, written out. `keys` come first in `grouping_id`, then the
    /// sets' other expressions in order of appearance. One key may be spelled in several ways.
    Sets { keys: Vec<Expression>, sets: Vec<Vec<Expression>> },
}

#[derive(Clone, Debug)]
pub struct Pivot {
    pub input: Relation,
    /// SQL gives none, and groups by every column that is not otherwise used.
    pub keys: Option<Vec<Expression>>,
    /// Several columns come as a `struct` call, as do their values.
    pub column: Expression,
    /// Each may have an alias. If there are none, the column's distinct values apply.
    pub values: Vec<Expression>,
    pub aggregates: Vec<Expression>,
}

#[derive(Clone, Debug)]
pub struct Unpivot {
    pub input: Relation,
    /// If absent, every column that is not among the values.
    pub ids: Option<Vec<Expression>>,
    /// Groups of columns, each with its label. If absent, every column that is not among the ids.
    pub values: Option<Vec<(Vec<Expression>, Option<String>)>>,
    pub variable_name: String,
    pub value_names: Vec<String>,
    /// Whether to keep a row whose values are all NULL.
    pub include_nulls: bool,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub left: Relation,
    pub right: Relation,
    pub join_type: JoinType,
    pub criteria: JoinCriteria,
    /// Whether the right side may read the left's columns.
    pub lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    Cross,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug)]
pub enum JoinCriteria {
    None,
    On(Expression),
    Using(Vec<String>),
    Natural,
}

#[derive(Clone, Debug)]
pub struct AsOfJoin {
    pub join: Join,
    pub left_time: Expression,
    pub right_time: Expression,
    pub tolerance: Option<Expression>,
    pub allow_exact_matches: bool,
    /// `backward`, `forward` or `nearest`.
    pub direction: String,
}

#[derive(Clone, Debug)]
pub struct SetOperation {
    pub left: Relation,
    pub right: Relation,
    pub operator: SetOperator,
    pub all: bool,
    pub by_name: bool,
    pub allow_missing_columns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug)]
pub struct CommonTable {
    pub name: String,
    /// Empty if the query's own names stand.
    pub columns: Vec<String>,
    pub query: Relation,
    /// `MAX RECURSION LEVEL`.
    pub max_depth: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct NamedColumn {
    pub name: String,
    pub value: Expression,
    pub metadata: Option<Arc<str>>,
}

/// What `DataFrame.na` does to the named columns, or to all if none is named. Values are literals.
#[derive(Clone, Debug)]
pub enum MissingAction {
    /// One value for all columns of its kind, or one for each named column.
    Fill(Vec<Expression>),
    /// Keeps rows with at least this many values; if absent, with all.
    Drop(Option<i32>),
    Replace(Vec<(Expression, Expression)>),
}

#[derive(Clone, Debug)]
pub enum Statistic {
    /// The statistics' names, or none for the usual ones.
    Summary(Vec<String>),
    /// The columns' names, or none for all.
    Describe(Vec<String>),
    Crosstab(String, String),
    Covariance(String, String),
    Correlation(String, String),
    /// One row with one `array<array<double>>`.
    Quantiles {
        columns: Vec<String>,
        probabilities: Vec<f64>,
        relative_error: f64,
    },
    FrequentItems {
        columns: Vec<String>,
        support: f64,
    },
    SampleBy {
        column: Expression,
        fractions: Vec<(Expression, f64)>,
        seed: Option<i64>,
    },
}

#[derive(Clone, Debug)]
pub struct PythonUdtf {
    pub name: String,
    pub command: Arc<[u8]>,
    pub eval_type: EvalType,
    /// Absent if the class has an `analyze` method.
    pub return_type: Option<DataType>,
    pub deterministic: bool,
}

impl Grouping {
    /// Each prefix of `groups`, longest first.
    pub fn rollup(groups: &[Vec<Expression>]) -> Result<Vec<Vec<Expression>>> {
        Grouping::check_count(groups.len() + 1)?;
        Ok((0..=groups.len()).rev().map(|length| groups[..length].concat()).collect())
    }

    /// Each subset of `groups`, the whole first.
    pub fn cube(groups: &[Vec<Expression>]) -> Result<Vec<Vec<Expression>>> {
        groups.iter().try_fold(vec![vec![]], |sets, group| Grouping::product(&sets, &[group.clone(), vec![]]))
    }

    /// Each set of `left` joined with each of `right`.
    pub(crate) fn product(left: &[Vec<Expression>], right: &[Vec<Expression>]) -> Result<Vec<Vec<Expression>>> {
        Grouping::check_count(left.len() * right.len())?;
        Ok(left.iter().flat_map(|first| right.iter().map(move |second| [&first[..], second].concat())).collect())
    }

    fn check_count(sets: usize) -> Result<()> {
        if sets > MAX_GROUPING_SETS {
            return Err(Error::unsupported(format_args!("more than {MAX_GROUPING_SETS} grouping sets")));
        }
        Ok(())
    }
}

impl Relation {
    pub fn new(kind: RelationKind, plan_id: Option<i64>, origin: Origin) -> Relation {
        Relation(Arc::new(Node { kind, plan_id, origin }))
    }

    pub fn kind(&self) -> &RelationKind {
        &self.0.kind
    }

    /// The client's number for the DataFrame that this is.
    pub fn plan_id(&self) -> Option<i64> {
        self.0.plan_id
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub fn table(name: Name) -> Relation {
        RelationKind::Table { name, options: vec![] }.into()
    }

    pub fn project(self, expressions: Vec<Expression>) -> Relation {
        RelationKind::Project { input: self, expressions }.into()
    }

    pub fn filter(self, condition: Expression) -> Relation {
        RelationKind::Filter { input: self, condition }.into()
    }

    pub fn limit(self, count: i32) -> Relation {
        RelationKind::Limit { input: self, count: Expression::int(count) }.into()
    }

    pub fn alias(self, name: &str) -> Relation {
        RelationKind::Alias { input: self, name: name.to_owned() }.into()
    }
}

impl From<RelationKind> for Relation {
    fn from(kind: RelationKind) -> Relation {
        Relation::new(kind, None, Origin::Unknown)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        with_stack(|| self.kind = RelationKind::OneRow);
    }
}
