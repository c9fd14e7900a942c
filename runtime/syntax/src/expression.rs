//! Expressions whose names are not yet resolved.

use std::sync::Arc;

use firesteel_types::{DataType, Datum, PythonUdf, with_stack};

use crate::{Name, Origin, Relation};

#[derive(Clone, Debug)]
pub struct Expression(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: ExpressionKind,
    origin: Origin,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    Literal(Datum, DataType),
    /// `DATE '..'`, `TIME '..'` or `TIMESTAMP '..'`: a cast of the text, in the session's time zone.
    TypedLiteral(String, DataType),
    /// A column, a field inside one, or a parameter of a SQL lambda or SQL function. A lone name
    /// that is none of these may be a function that needs no brackets, like `current_date`.
    Column {
        name: Name,
        /// The relation that `df["a"]` was taken from.
        plan_id: Option<i64>,
    },
    /// `*`, or `target.*` of a table or struct. `count(*)` holds one too.
    Star {
        target: Name,
        except: Vec<Name>,
        plan_id: Option<i64>,
    },
    /// `colRegex`: the columns whose whole name matches.
    Regex {
        qualifier: Option<String>,
        pattern: String,
        plan_id: Option<i64>,
    },
    /// A position in the select list, counted from 1. Only ever a whole grouping or sort key.
    Ordinal(i64),
    /// A function or an operator. Operators have Spark's names: `+`, `-`, `div`, `=`, `<=>`,
    /// `and`, `not`, `in`, `like`, `between`, `isnull`. `CASE` is `when(condition, value, .., else)`.
    Call(Call),
    Python {
        function: Arc<PythonUdf>,
        args: Vec<Expression>,
    },
    /// `name => value`, as an argument.
    NamedArgument(String, Expression),
    Cast {
        value: Expression,
        to: DataType,
        mode: CastMode,
    },
    /// Several names are for a generator's columns.
    Alias {
        value: Expression,
        names: Vec<String>,
        metadata: Option<Arc<str>>,
    },
    /// `value[key]`, and `value.key` with a string literal for the key.
    Extract {
        value: Expression,
        key: Expression,
    },
    /// `withField`, or `dropFields` where there is no `value`.
    UpdateField {
        target: Expression,
        path: Name,
        value: Option<Expression>,
    },
    Lambda {
        parameters: Vec<String>,
        body: Expression,
    },
    /// A parameter of a lambda written in Python.
    LambdaVariable(Name),
    Window {
        function: Expression,
        window: Window,
    },
    /// A direction given where a value is expected, as in `repartitionByRange`.
    SortOrder(SortOrder),
    ScalarSubquery(Relation),
    Exists(Relation),
    InSubquery {
        values: Vec<Expression>,
        query: Relation,
    },
    /// `TABLE(..)` as the argument of a table function.
    TableArgument {
        table: Relation,
        partition: Vec<Expression>,
        order: Vec<SortOrder>,
        single_partition: bool,
    },
    /// The one key of `repartitionById`.
    PartitionId(Expression),
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The catalog and database before the name, if any.
    pub qualifier: Name,
    /// As the user spelled it.
    pub name: String,
    pub args: Vec<Expression>,
    pub distinct: bool,
    pub filter: Option<Expression>,
    /// `IGNORE NULLS` or `RESPECT NULLS`.
    pub ignore_nulls: Option<bool>,
    pub within_group: Vec<SortOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastMode {
    /// As `spark.sql.ansi.enabled` says.
    Session,
    Legacy,
    Ansi,
    Try,
}

#[derive(Clone, Debug)]
pub struct SortOrder {
    pub value: Expression,
    pub descending: bool,
    pub nulls_first: bool,
}

/// The parser has already replaced the name of a window with its definition.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub partition: Vec<Expression>,
    pub order: Vec<SortOrder>,
    pub frame: Option<WindowFrame>,
}

#[derive(Clone, Debug)]
pub struct WindowFrame {
    /// `ROWS`, and not `RANGE`.
    pub rows: bool,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Debug)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(Expression),
    CurrentRow,
    /// DataFrame windows use only this, with a negative value for what precedes.
    Following(Expression),
    UnboundedFollowing,
}

impl Expression {
    pub fn new(kind: ExpressionKind, origin: Origin) -> Expression {
        Expression(Arc::new(Node { kind, origin }))
    }

    pub fn kind(&self) -> &ExpressionKind {
        &self.0.kind
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub fn literal(value: Datum, data_type: DataType) -> Expression {
        ExpressionKind::Literal(value, data_type).into()
    }

    pub fn text(text: &str) -> Expression {
        Expression::literal(Datum::text(text), DataType::String)
    }

    pub fn int(value: i32) -> Expression {
        Expression::literal(Datum::Int(value.into()), DataType::Integer)
    }

    pub fn null() -> Expression {
        Expression::literal(Datum::Null, DataType::Null)
    }

    /// The column with exactly this name, dots and all.
    pub fn column(name: &str) -> Expression {
        ExpressionKind::Column { name: vec![name.to_owned()], plan_id: None }.into()
    }

    pub fn star() -> Expression {
        ExpressionKind::Star { target: vec![], except: vec![], plan_id: None }.into()
    }

    pub fn call(name: &str, args: Vec<Expression>) -> Expression {
        ExpressionKind::call(name, args).into()
    }

    pub fn alias(self, name: &str) -> Expression {
        ExpressionKind::Alias { value: self, names: vec![name.to_owned()], metadata: None }.into()
    }

    pub fn cast(self, to: DataType) -> Expression {
        ExpressionKind::Cast { value: self, to, mode: CastMode::Session }.into()
    }

    pub fn ascending(self) -> SortOrder {
        SortOrder { value: self, descending: false, nulls_first: true }
    }

    /// As a grouping or sort key, an `int` literal stands for a position in the select list.
    pub fn or_ordinal(self) -> Expression {
        match self.kind() {
            ExpressionKind::Literal(Datum::Int(position), DataType::Integer) => {
                Expression::new(ExpressionKind::Ordinal(*position), self.origin().clone())
            }
            _ => self,
        }
    }
}

impl ExpressionKind {
    pub fn call(name: &str, args: Vec<Expression>) -> ExpressionKind {
        ExpressionKind::Call(Call { name: name.to_owned(), args, ..Call::default() })
    }
}

impl From<ExpressionKind> for Expression {
    fn from(kind: ExpressionKind) -> Expression {
        Expression::new(kind, Origin::Unknown)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        with_stack(|| self.kind = ExpressionKind::Ordinal(0));
    }
}
