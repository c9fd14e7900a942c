//! Turns a window of totals over few whole partitions into an aggregate and a join, which take no sort.

use std::sync::Arc;

use firesteel_functions::Comparison;
use firesteel_plan::{Bound, CachedTable, Frame, JoinKind, Operator, Plan, WindowCall};

use crate::build::{added_columns, aggregate, cached, define, is_free_to_repeat, is_pure, join, select};
use crate::joins::Estimator;
use crate::partial::LEAST_ROWS;

/// With smaller partitions, a table of them takes longer to fill than their rows take to sort.
const LEAST_PARTITION_ROWS: f64 = 8.0;

/// Looks at the top of `plan` only.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator) -> Plan {
    let Operator::Window { partition, order, calls } = plan.operator() else { return plan };
    let totals = calls.iter().map(|call| match call {
        WindowCall::Accumulate { accumulation, frame: Frame { start: Bound::Unbounded, end: Bound::Unbounded } } => {
            Some(accumulation.clone())
        }
        _ => None,
    });
    let Some(totals) = totals.collect::<Option<Vec<_>>>().filter(|_| order.is_empty()) else { return plan };
    let mut input = plan.inputs()[0].clone();
    let rows = estimator.rows(&input);
    if rows < LEAST_ROWS || estimator.groups(partition, rows) * LEAST_PARTITION_ROWS > rows || !is_repeatable(&plan) {
        return plan;
    }
    if !is_free_to_repeat(&input) {
        input = cached(&Arc::new(CachedTable::of(input.clone())), input.columns());
    }
    let keys: Vec<_> = partition.iter().map(|key| define("key", key.clone())).collect();
    let on = keys.iter().map(|(column, key)| key.compare(Comparison::Same, &column.expr())).collect();
    let totals = aggregate(input.clone(), keys, added_columns(&plan).iter().cloned().zip(totals).collect());
    select(join(JoinKind::Inner, input, totals, on, None), plan.columns())
}

fn is_repeatable(plan: &Plan) -> bool {
    plan.nodes().all(|node| is_pure(node.operator()))
}
