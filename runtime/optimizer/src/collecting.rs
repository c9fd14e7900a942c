//! Brings each group's rows together before they are collected into lists. Otherwise every partition
//! would make lists of its own, all over memory, that then had to be copied into one another.

use firesteel_functions::{Expr, is_orderable};
use firesteel_plan::{Accumulation, Accumulator, Operator, Partitioning, Plan, SortKey};

use crate::build::{above, define, is_pure, project};
use crate::joins::Estimator;

/// The lists of this many rows stay in the processor's cache.
const RANGE_ROWS: f64 = 12_000.0;
const LEAST_RANGES: usize = 10;
const MOST_RANGES: usize = 256;
/// Fewer lists are long, and so quick to copy.
const LEAST_GROUPS: f64 = 1000.0;

/// Looks at the top of `plan` only.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator) -> Plan {
    let Operator::Aggregate { keys, accumulations } = plan.operator() else { return plan };
    let collects = accumulations.iter().any(|each| each.accumulator == Accumulator::Collect);
    if !collects || accumulations.iter().any(|each| each.distinct) || estimator.rows(&plan) < LEAST_GROUPS {
        return plan;
    }
    // Keys that are sorted have to have an order, and expressions that are merged have to agree.
    let can_move = keys.iter().all(|key| is_orderable(key.data_type())) && is_pure(plan.operator());
    let partitions = ((estimator.rows(&plan.inputs()[0]) / RANGE_ROWS) as usize).min(MOST_RANGES);
    if !can_move || partitions < LEAST_RANGES {
        return plan;
    }
    let mut definitions = Vec::new();
    let mut computed = |expr: Expr| {
        let known = definitions.iter().position(|(_, known)| *known == expr).unwrap_or_else(|| {
            definitions.push(define("value", expr));
            definitions.len() - 1
        });
        definitions[known].0.expr()
    };
    let keys: Vec<_> = keys.iter().cloned().map(&mut computed).collect();
    let accumulations = accumulations.iter().map(|Accumulation { accumulator, argument, filter, distinct }| {
        let argument = match filter.as_ref().filter(|_| argument.can_fail()) {
            Some(filter) => filter.pick(argument, &Expr::null(argument.data_type().clone())),
            None => argument.clone(),
        };
        let (argument, filter) = (computed(argument), filter.clone().map(&mut computed));
        Accumulation { accumulator: *accumulator, argument, filter, distinct: *distinct }
    });
    let accumulations = accumulations.collect();
    let order = keys.iter().map(|key| SortKey { expr: key.clone(), descending: false, nulls_first: true }).collect();
    let ranges = Operator::Repartition(Partitioning::Range { order, partitions });
    let input = above(project(plan.inputs()[0].clone(), definitions), ranges, &[]);
    Plan::new(Operator::Aggregate { keys, accumulations }, vec![input], plan.columns().to_vec())
}
