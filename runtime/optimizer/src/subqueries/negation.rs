//! Finds out how the result of each `IN (subquery)` is used, which in Spark decides what stands for SQL's NULL.

use firesteel_functions::{Call, ColumnId, Expr};
use firesteel_plan::{Operator, Plan};
use foldhash::{HashMap, HashSet};

use crate::build::definitions;

/// What the result is where no row is equal, but one might be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    /// As in Spark, `IN` is never NULL.
    False,
    /// Nor is `NOT IN`: the result is only ever read under a NOT, which then gives false.
    True,
    /// It becomes a column of its own, which is negated later.
    Null,
}

/// For the columns that are negated.
pub(super) fn unknowns(plan: &Plan) -> HashMap<ColumnId, Unknown> {
    let (mut roots, mut renamed) = (Vec::new(), HashMap::default());
    for node in plan.nodes() {
        let Operator::Project(exprs) = node.operator() else {
            roots.extend(node.operator().expressions());
            continue;
        };
        for (column, expr) in definitions(node.columns(), exprs) {
            renamed.extend(expr.as_column().map(|old| (column.id, old)));
            roots.push(expr.clone());
        }
    }
    let [plain, negated] = uses(&roots);
    let mut found: HashMap<_, _> = negated.difference(&plain).map(|id| (*id, Unknown::True)).collect();
    for mut id in negated {
        while let Some(&old) = renamed.get(&id)
            && found.insert(old, Unknown::Null) != Some(Unknown::Null)
        {
            id = old;
        }
    }
    found
}

/// The columns that are read as they are, and those that a NOT applies to, perhaps through ANDs and ORs.
fn uses(roots: &[Expr]) -> [HashSet<ColumnId>; 2] {
    let mut pending: Vec<_> = roots.iter().map(|root| (root, false)).collect();
    let (mut seen, mut uses) = (HashSet::default(), [HashSet::default(), HashSet::default()]);
    while let Some((expr, is_negated)) = pending.pop() {
        uses[usize::from(is_negated)].extend(expr.as_column());
        let negates_args = match expr.as_call().map(Call::name) {
            Some("and" | "or") => is_negated,
            Some("not") => !is_negated,
            Some("=") if expr.args().contains(&Expr::boolean(false)) => !is_negated,
            _ => false,
        };
        if !expr.args().is_empty() && seen.insert((expr.address(), negates_args)) {
            pending.extend(expr.args().iter().map(|arg| (arg, negates_args)));
        }
    }
    uses
}
