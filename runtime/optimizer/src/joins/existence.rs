//! Spares semi, anti and mark joins from holding many rows with the same keys, where one would do.

use firesteel_functions::{Column, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};

use super::{Estimator, JoinCondition};
use crate::build::{above, aggregate, passed};

/// Holding this many rows takes less time than building a kernel.
const FEW_HELD_ROWS: f64 = 20_000.0;
/// Keys with fewer rows than this are held as they are.
const LEAST_ROWS_PER_KEY: f64 = 4.0;

/// Gives such a join a right input without repeated keys, if keys are all that it compares.
pub(super) fn without_repeats(join: Plan, estimator: &mut Estimator) -> Plan {
    let (Operator::Join { kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Mark, condition }, [left, right]) =
        (join.operator(), join.inputs())
    else {
        return join;
    };
    let read = Expr::columns_of(condition);
    let compared: Vec<_> = right.columns().iter().filter(|column| read.contains(&column.id)).collect();
    let (rows, keys) = (estimator.rows(right), compared.iter().copied().map(Column::expr).collect::<Vec<_>>());
    let seldom_repeat =
        keys.iter().all(|key| estimator.knows_values(key)) && estimator.groups(&keys, rows) * LEAST_ROWS_PER_KEY > rows;
    let right = if compared.is_empty() {
        above(right.clone(), Operator::Limit { skip: 0, fetch: Some(1) }, &[])
    } else if JoinCondition::split(condition.as_ref(), left).residual.is_some()
        || matches!(right.operator(), Operator::Aggregate { keys, .. } if keys.len() == right.columns().len())
        || estimator.rows(left).min(rows) <= FEW_HELD_ROWS
        || seldom_repeat
    {
        return join;
    } else {
        aggregate(right.clone(), compared.into_iter().map(passed).collect(), Vec::new())
    };
    join.with_inputs(vec![left.clone(), right])
}
