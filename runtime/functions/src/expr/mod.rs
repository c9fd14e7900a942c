//! Typed expressions. Nodes are shared, so an expression is a graph and is walked as one.

mod graph;
mod patterns;
mod place;
mod print;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use firesteel_types::{DataType, Datum, Field, PythonUdf};
use foldhash::HashSet;
pub use graph::Rewriter;
pub use patterns::Comparison;
pub(crate) use place::Place;

use crate::framework::{Errors, Function, Mode};

/// The most nodes, counted as a tree, that are worth computing for a row that may not need them.
const CHEAP_NODES: u32 = 24;

/// Names one column or lambda parameter, whatever it is called and wherever it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub id: ColumnId,
    pub field: Field,
}

impl Column {
    /// A column distinct from every other.
    pub fn new(field: Field) -> Column {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Column { id: ColumnId(NEXT.fetch_add(1, Ordering::Relaxed)), field }
    }

    /// A new column to hold the result of `expr`.
    pub fn holding(name: impl Into<Arc<str>>, expr: &Expr) -> Column {
        Column::new(Field::new(name, expr.data_type().clone(), expr.nullable()))
    }

    /// The same column, where it may be NULL.
    pub fn as_nullable(&self) -> Column {
        Column { id: self.id, field: Field { nullable: true, ..self.field.clone() } }
    }

    pub fn expr(&self) -> Expr {
        Expr::new(ExprKind::Column(self.id), vec![], self.field.data_type.clone(), self.field.nullable)
    }
}

#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    args: Vec<Expr>,
    data_type: DataType,
    nullable: bool,
    hash: u64,
    traits: Traits,
}

/// What holds of a node and all below it, kept so that asking takes no walk.
#[derive(Clone, Copy, Default)]
struct Traits {
    fails: bool,
    /// Whether a call that can fail has no [`Place`] yet.
    lacks_place: bool,
    varies: bool,
    reads_columns: bool,
    calls_python: bool,
    /// Nodes as a tree, saturating; a call that is not cheap counts as the most.
    cost: u32,
    depth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    Column(ColumnId),
    Literal(Datum),
    /// A built-in function, operator, cast or field access.
    Call(Call),
    /// Its one argument is the body, which reads the parameters as columns.
    Lambda(Vec<Column>),
    Python(PythonCall),
}

/// A built-in together with the settings that it was resolved under.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub(crate) function: &'static Function,
    pub(crate) mode: Mode,
    pub(crate) time_zone: Arc<str>,
    /// Whatever else the function's type rule settled, like a field's position.
    pub(crate) detail: i64,
    pub(crate) errors: Errors,
    pub(crate) place: Place,
}

impl Call {
    /// The declaration's first name, whichever alias was called.
    pub fn name(&self) -> &'static str {
        self.function.name
    }

    /// Whether it computes its arguments after the first only for some rows.
    pub fn is_conditional(&self) -> bool {
        self.function.conditional
    }

    /// Whether its result can be far larger than its arguments.
    pub fn grows(&self) -> bool {
        self.function.grows
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PythonCall {
    /// Innermost first: in `f(g(x))`, `f` gets `g`'s Python value uncoerced.
    pub chain: Vec<Arc<PythonUdf>>,
    /// For each argument, its name if it is passed by keyword.
    pub keywords: Vec<Option<String>>,
}

impl Expr {
    pub fn new(kind: ExprKind, args: Vec<Expr>, data_type: DataType, nullable: bool) -> Expr {
        let hash = foldhash::quality::FixedState::default().hash_one((&kind, &args));
        let traits = args.iter().fold(Traits::of(&kind, args.len()), |traits, arg| traits.above(arg.0.traits));
        Expr(Arc::new(Node { kind, args, data_type, nullable, hash, traits }))
    }

    pub fn lambda(parameters: Vec<Column>, body: Expr) -> Expr {
        let (data_type, nullable) = (body.data_type().clone(), body.nullable());
        Expr::new(ExprKind::Lambda(parameters), vec![body], data_type, nullable)
    }

    pub fn literal(value: Datum, data_type: DataType) -> Expr {
        let nullable = value.is_null();
        Expr::new(ExprKind::Literal(value), vec![], data_type, nullable)
    }

    pub fn null(data_type: DataType) -> Expr {
        Expr::literal(Datum::Null, data_type)
    }

    pub fn boolean(value: bool) -> Expr {
        Expr::literal(Datum::Bool(value), DataType::Boolean)
    }

    pub fn int(value: i32) -> Expr {
        Expr::literal(Datum::Int(value.into()), DataType::Integer)
    }

    pub fn long(value: i64) -> Expr {
        Expr::literal(Datum::Int(value), DataType::Long)
    }

    pub fn double(value: f64) -> Expr {
        Expr::literal(Datum::Float(value), DataType::Double)
    }

    pub fn text(value: &str) -> Expr {
        Expr::literal(Datum::text(value), DataType::String)
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn args(&self) -> &[Expr] {
        &self.0.args
    }

    pub fn data_type(&self) -> &DataType {
        &self.0.data_type
    }

    pub fn nullable(&self) -> bool {
        self.0.nullable
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(id) = self.kind() { Some(*id) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Datum> {
        if let ExprKind::Literal(value) = self.kind() { Some(value) } else { None }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let ExprKind::Call(call) = self.kind() { Some(call) } else { None }
    }

    pub fn is_call(&self, name: &str) -> bool {
        self.as_call().is_some_and(|call| call.name() == name)
    }

    /// The arguments must keep their types.
    pub fn with_args(&self, args: Vec<Expr>) -> Expr {
        Expr::new(self.kind().clone(), args, self.data_type().clone(), self.nullable())
    }

    /// The same values under a type of the same shape, such as one with other field names.
    pub fn with_type(&self, data_type: DataType, nullable: bool) -> Expr {
        Expr::new(self.kind().clone(), self.args().to_vec(), data_type, nullable)
    }

    /// Whether some row could raise an error. Python calls can.
    pub fn can_fail(&self) -> bool {
        self.0.traits.fails
    }

    pub fn is_deterministic(&self) -> bool {
        !self.0.traits.varies
    }

    pub fn calls_python(&self) -> bool {
        self.0.traits.calls_python
    }

    /// Whether this is a few operations with no loop or routine, so that repeating it costs little.
    pub fn is_cheap(&self) -> bool {
        self.0.traits.cost <= CHEAP_NODES
    }

    /// The nodes on the longest path down.
    pub fn depth(&self) -> u32 {
        self.0.traits.depth
    }

    /// Whether every row has the same value, which [`crate::fold`] can compute.
    pub fn is_constant(&self) -> bool {
        let Traits { varies, calls_python, reads_columns, .. } = self.0.traits;
        let is_lambda = matches!(self.kind(), ExprKind::Lambda(_));
        !(varies || calls_python || is_lambda || (reads_columns && self.has_free_column()))
    }

    /// Whether this is a call that is NULL whenever one of its arguments is.
    pub fn propagates_null(&self) -> bool {
        self.as_call().is_some_and(|call| call.function.propagates_null())
    }

    /// Tells this very node from equal ones, for as long as it lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl Traits {
    fn of(kind: &ExprKind, args: usize) -> Traits {
        let leaf = Traits { depth: 1, ..Traits::default() };
        match kind {
            ExprKind::Column(_) => Traits { reads_columns: true, ..leaf },
            ExprKind::Literal(_) | ExprKind::Lambda(_) => leaf,
            ExprKind::Call(call @ Call { function, .. }) => Traits {
                fails: call.fails(),
                lacks_place: call.fails() && call.place.is_unknown(),
                varies: !function.deterministic,
                cost: if function.cheap { 1 + args as u32 / 4 } else { u32::MAX },
                ..leaf
            },
            ExprKind::Python(call) => {
                let varies = call.chain.iter().any(|udf| !udf.deterministic);
                Traits { fails: true, varies, calls_python: true, cost: u32::MAX, ..leaf }
            }
        }
    }

    fn above(self, arg: Traits) -> Traits {
        Traits {
            fails: self.fails || arg.fails,
            lacks_place: self.lacks_place || arg.lacks_place,
            varies: self.varies || arg.varies,
            reads_columns: self.reads_columns || arg.reads_columns,
            calls_python: self.calls_python || arg.calls_python,
            cost: self.cost.saturating_add(arg.cost),
            depth: self.depth.max(arg.depth + 1),
        }
    }
}

/// Unlinks the nodes below one at a time, so that depth costs no stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.args);
        while let Some(expr) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(expr.0) {
                pending.append(&mut node.args);
            }
        }
    }
}

/// By structure, leaving out nullability. Each pair of nodes is compared once.
impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        let (mut pending, mut seen) = (Vec::new(), HashSet::default());
        let mut next = Some((self, other));
        while let Some((left, right)) = next {
            let (a, b) = (&left.0, &right.0);
            if !Arc::ptr_eq(a, b) {
                if a.hash != b.hash || a.args.len() != b.args.len() || a.kind != b.kind || a.data_type != b.data_type {
                    return false;
                }
                if !a.args.is_empty() && seen.insert((left.address(), right.address())) {
                    pending.extend(a.args.iter().zip(&b.args));
                }
            }
            next = pending.pop();
        }
        true
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
