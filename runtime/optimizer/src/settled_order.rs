//! Puts groups in a fixed order where their positions are about to be used: by a limit, a sample or a row's id.
//!
//! Groups leave a large aggregate in an order that depends on which thread read which rows. Without this, two actions
//! on one DataFrame would pick different ones.

use firesteel_functions::{Expr, call, is_orderable};
use firesteel_plan::{Operator, Partitioning, Plan, SortKey};
use firesteel_types::{Config, Result, with_stack};

use crate::build::{above, with_inputs};
use crate::joins::Estimator;

/// The engine merges this many groups in the order of their rows.
const SETTLED_GROUPS: f64 = 1024.0;
const PARTITION_ROWS: f64 = 500_000.0;
const MOST_PARTITIONS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    AnyOrder,
    FirstRows,
    /// Each row's partition, and its place there.
    Positions,
}

pub(crate) fn settle(plan: &Plan, config: &Config) -> Result<Plan> {
    rewrite(plan, Wanted::AnyOrder, config)
}

fn rewrite(plan: &Plan, wanted: Wanted, config: &Config) -> Result<Plan> {
    let below = match plan.operator() {
        Operator::Limit { .. } | Operator::Tail(_) => Wanted::FirstRows,
        operator if !operator.expressions().iter().all(Expr::is_deterministic) => Wanted::Positions,
        Operator::Project(_) | Operator::Filter(_) | Operator::Explode { .. } | Operator::Union => wanted,
        _ => Wanted::AnyOrder,
    };
    let inputs = plan.inputs().iter().map(|input| with_stack(|| rewrite(input, below, config)));
    let plan = with_inputs(plan, inputs.collect::<Result<_>>()?);
    match plan.operator() {
        Operator::Aggregate { keys, .. } if wanted != Wanted::AnyOrder && !keys.is_empty() => {
            let keys: Vec<_> = plan.columns()[..keys.len()].iter().map(|key| key.expr()).collect();
            by_keys(plan, keys, wanted, config)
        }
        _ => Ok(plan),
    }
}

fn by_keys(groups: Plan, keys: Vec<Expr>, wanted: Wanted, config: &Config) -> Result<Plan> {
    let mut estimator = Estimator::default();
    let leaves = groups.nodes().filter(|node| node.inputs().is_empty());
    let read: f64 = leaves.map(|leaf| estimator.rows(leaf)).sum();
    if read.max(estimator.rows(&groups)) <= SETTLED_GROUPS || !keys.iter().all(|key| is_orderable(key.data_type())) {
        return Ok(groups);
    }
    let order = keys.iter().map(|key| SortKey { expr: key.clone(), descending: false, nulls_first: true }).collect();
    if wanted == Wanted::FirstRows {
        return Ok(above(groups, Operator::Sort(order), &[]));
    }
    let partitioning = match ((estimator.rows(&groups) / PARTITION_ROWS) as usize).min(MOST_PARTITIONS) {
        0 | 1 => Partitioning::Coalesce(1),
        partitions => {
            let target = call("pmod", vec![call("hash", keys, config)?, Expr::int(partitions as i32)], config)?;
            Partitioning::By { target, partitions }
        }
    };
    Ok(above(above(groups, Operator::Repartition(partitioning), &[]), Operator::SortWithinPartitions(order), &[]))
}
