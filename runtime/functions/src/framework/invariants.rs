//! Parts of a lambda that are the same for every element, like the `array_max` in
//! `transform(xs, x -> x / array_max(xs))`. Computing each once keeps such a call linear.

use firesteel_ir::{Builder, Var};
use firesteel_types::with_stack;
use firesteel_values::{Slot, Value};
use foldhash::{HashMap, HashSet};

use crate::{ColumnId, Expr, ExprKind};

/// A value that is computed where it is first needed, so that it raises no error and costs nothing otherwise.
#[derive(Clone)]
pub(super) struct Once {
    value: Slot,
    is_set: Var,
}

impl Once {
    pub fn new(b: &Builder, expr: &Expr) -> Once {
        Once { value: Slot::holding(b, &Value::null(b, &expr.data_type().shape())), is_set: b.var(false) }
    }

    pub fn get(&self, b: &Builder, compute: impl FnOnce() -> Value) -> Value {
        b.when(b.not(self.is_set), || {
            self.value.set(b, &compute());
            b.set(self.is_set, true);
        });
        self.value.get(b)
    }
}

/// The largest costly parts of `lambda` that read neither its parameters nor those of a lambda around them.
pub(super) fn invariants(lambda: &Expr) -> Vec<Expr> {
    let (mut parameters, mut found) = (Parameters::default(), Vec::new());
    Expr::walk([lambda], |part| {
        if part.is_cheap() {
            return false;
        }
        let is_lambda = matches!(part.kind(), ExprKind::Lambda(_));
        let is_invariant = parameters.read_by(part).is_empty() && part.is_deterministic() && !is_lambda;
        if is_invariant {
            found.push(part.clone());
        }
        !is_invariant
    });
    found
}

#[derive(Default)]
struct Parameters {
    declared: HashSet<ColumnId>,
    read: HashMap<usize, Vec<ColumnId>>,
}

impl Parameters {
    /// The parameters that `expr` reads, other than those of the lambdas in it.
    fn read_by(&mut self, expr: &Expr) -> Vec<ColumnId> {
        if let Some(read) = self.read.get(&expr.address()) {
            return read.clone();
        }
        let own = if let ExprKind::Lambda(own) = expr.kind() { &own[..] } else { &[] };
        self.declared.extend(own.iter().map(|parameter| parameter.id));
        let mut read = Vec::from_iter(expr.as_column().filter(|id| self.declared.contains(id)));
        read.extend(expr.args().iter().flat_map(|arg| with_stack(|| self.read_by(arg))));
        read.retain(|id| own.iter().all(|parameter| parameter.id != *id));
        read.sort_unstable();
        read.dedup();
        self.read.insert(expr.address(), read.clone());
        read
    }
}
