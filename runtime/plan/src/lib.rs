//! The typed plan: what the analyzer makes, the optimizer rewrites and the engine runs.

mod walk;

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_files::FileTable;
use firesteel_functions::{Column, Expr};
use firesteel_types::PythonUdf;
pub use firesteel_values::Accumulator;

#[derive(Clone, Debug)]
pub struct Plan(Arc<Node>);

#[derive(Debug)]
struct Node {
    operator: Operator,
    inputs: Vec<Plan>,
    columns: Vec<Column>,
}

/// Frees a deep plan without recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.inputs);
        while let Some(plan) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(plan.0) {
                pending.append(&mut node.inputs);
            }
        }
    }
}

impl Plan {
    /// `columns` are the output, in the order that `operator` documents.
    pub fn new(operator: Operator, inputs: Vec<Plan>, columns: Vec<Column>) -> Plan {
        Plan(Arc::new(Node { operator, inputs, columns }))
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub fn inputs(&self) -> &[Plan] {
        &self.0.inputs
    }

    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }
}

/// Unless it says otherwise, an operator has one input and outputs that input's columns.
/// The inputs of a join never share a column id.
#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    /// Rows in memory, in the form of `DataType::to_arrow`. No input.
    Local(Arc<[RecordBatch]>),
    /// One `bigint` column. No input.
    Range {
        start: i64,
        end: i64,
        step: i64,
        partitions: Option<usize>,
    },
    /// The table's fields at these positions. No input.
    Scan {
        table: Arc<FileTable>,
        fields: Vec<usize>,
    },
    /// These columns of a plan that is computed once and kept. No input.
    Cached {
        table: Arc<CachedTable>,
        fields: Vec<usize>,
    },
    /// One column for each expression. A column that is only passed on may keep its id.
    Project(Vec<Expr>),
    Filter(Expr),
    /// A row for each element of an array or entry of a map: the input's columns, then the
    /// position (`int`) and the element. With `outer`, a NULL or empty list gives one row of NULLs.
    Explode {
        list: Expr,
        outer: bool,
    },
    /// Each input row once for each of these projections.
    Expand(Vec<Vec<Expr>>),
    /// The keys, then one column for each accumulation. With no keys there is always one row.
    Aggregate {
        keys: Vec<Expr>,
        accumulations: Vec<Accumulation>,
    },
    /// The input's columns, then one for each call.
    Window {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        calls: Vec<WindowCall>,
    },
    /// Two inputs. The left's columns, then what `kind` says. The engine holds the right input and
    /// streams the left, and outputs whichever of these columns the optimizer keeps, in any order.
    Join {
        kind: JoinKind,
        condition: Option<Expr>,
    },
    /// A join whose right input may read the left's columns. The optimizer removes it.
    Dependent(Dependence),
    /// The rows of all inputs, whose columns match by position and have the same Arrow types.
    Union,
    Sort(Vec<SortKey>),
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
    /// The last rows.
    Tail(usize),
    Repartition(Partitioning),
    /// Sorts each partition by itself.
    SortWithinPartitions(Vec<SortKey>),
    /// Passes the first input on. The second, of one row, is reported to the client under `name`.
    Observe {
        name: String,
    },
    /// The input's columns, then one for each `ExprKind::Python` call, whose arguments hold no
    /// other. Made by the optimizer, after which no other operator holds such a call.
    PythonScalar(Vec<Expr>),
    /// `mapInPandas` and `mapInArrow`: the function's columns.
    PythonMap(Arc<PythonUdf>),
    /// `applyInPandas` and `applyInArrow`, with one input or two cogrouped: the function's columns.
    PythonGroups {
        function: Arc<PythonUdf>,
        keys: Vec<Vec<Expr>>,
        /// How many of each input's columns the function is given. Any others are there for the keys.
        widths: Vec<usize>,
    },
    /// The keys, then one column for each `ExprKind::Python` aggregate call.
    PythonAggregate {
        keys: Vec<Expr>,
        calls: Vec<Expr>,
    },
    /// A UDTF, called for each input row: the input's columns, then the function's.
    PythonTable {
        call: Expr,
        /// Which of the call's arguments is a `TABLE`, as a struct of the row.
        table: Option<usize>,
        /// A new instance starts wherever these change. The input is already partitioned and sorted by them.
        keys: Vec<Expr>,
    },
}

/// A plan whose rows the engine computes at first use and keeps for as long as this lives.
#[derive(Debug)]
pub struct CachedTable {
    /// As analyzed, not yet optimized. A checkpoint's has only the columns.
    pub plan: Plan,
    /// For a checkpoint, whose rows have been computed and never are again, their number.
    pub checkpointed_rows: Option<usize>,
}

impl CachedTable {
    pub fn of(plan: Plan) -> CachedTable {
        CachedTable { plan, checkpointed_rows: None }
    }
}

/// Each is computed by itself, so it equals only itself.
impl PartialEq for CachedTable {
    fn eq(&self, other: &CachedTable) -> bool {
        std::ptr::eq(self, other)
    }
}

/// One primitive aggregate. Spark's aggregate functions are expressions over a few of these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Accumulation {
    pub accumulator: Accumulator,
    pub argument: Expr,
    pub filter: Option<Expr>,
    /// The optimizer rewrites this away.
    pub distinct: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WindowCall {
    /// `int`, as are the next three. `percent_rank`, `cume_dist` and `ntile` are expressions over these.
    RowNumber,
    Rank,
    DenseRank,
    /// The number of rows in the partition.
    PartitionSize,
    /// `argument` at this many rows ahead, NULL outside the partition. Offset 0 is this row.
    Offset {
        argument: Expr,
        offset: i64,
        ignore_nulls: bool,
    },
    /// `argument` at the frame's `n`th row, counted from 1.
    Nth {
        argument: Expr,
        n: i64,
        ignore_nulls: bool,
        frame: Frame,
    },
    Accumulate {
        accumulation: Accumulation,
        frame: Frame,
    },
    /// An `ExprKind::Python` aggregate call.
    Python {
        call: Expr,
        frame: Frame,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub start: Bound,
    pub end: Bound,
}

/// One end of a window frame, inclusive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Unbounded,
    /// As a start: the partition's for its first row. The other rows' frames are empty.
    FirstRowOnly,
    /// This many rows ahead; negative for preceding.
    Rows(i64),
    /// The first or last row that sorts equal to this one.
    Peers,
    /// Where the one order key reaches this value, computed from this row and of the key's type.
    Value(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    /// These four add the right's columns.
    Inner,
    Left,
    Right,
    Full,
    /// These two add nothing.
    Semi,
    Anti,
    /// Adds one boolean, never NULL: whether any right row matched.
    Mark,
    /// The three above with the inputs' roles exchanged. Made by the optimizer.
    RightSemi,
    RightAnti,
    RightMark,
}

impl JoinKind {
    /// Whether the left input's columns, and the right's, are NULL in rows that have no match.
    pub fn pads(self) -> [bool; 2] {
        [matches!(self, JoinKind::Right | JoinKind::Full), matches!(self, JoinKind::Left | JoinKind::Full)]
    }

    /// All that a join outputs, but for a mark.
    pub fn columns(self, left: &Plan, right: &Plan) -> Vec<Column> {
        use JoinKind::*;
        let keeps = [!matches!(self, RightSemi | RightAnti | RightMark), !matches!(self, Semi | Anti | Mark)];
        let mut columns = Vec::new();
        for ((input, is_kept), is_padded) in [left, right].into_iter().zip(keeps).zip(self.pads()) {
            let kept = input.columns().iter().filter(|_| is_kept);
            columns.extend(kept.map(|column| if is_padded { column.as_nullable() } else { column.clone() }));
        }
        columns
    }
}

/// What a subquery adds to each row of the left input.
#[derive(Clone, Debug, PartialEq)]
pub enum Dependence {
    /// The right's one column: NULL if it has no row, an error if it has several.
    Scalar,
    /// One boolean.
    Exists,
    /// One nullable boolean: whether these expressions over the left are among the right's rows.
    In(Vec<Expr>),
    /// The right's columns, as an inner or left join.
    Lateral { kind: JoinKind, condition: Option<Expr> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Partitioning {
    /// At most this many partitions, by merging neighbours.
    Coalesce(usize),
    RoundRobin(usize),
    /// `target` is an `int` from 0 up to `partitions`.
    By {
        target: Expr,
        partitions: usize,
    },
    Range {
        order: Vec<SortKey>,
        partitions: usize,
    },
}
