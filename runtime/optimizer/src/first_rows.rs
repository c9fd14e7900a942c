//! Keeps the first row of each group, as `dropDuplicates` does, by numbering rows where the groups are many.
//! A table of groups would copy every kept value in, out and in again, one row at a time.

use firesteel_functions::{Expr, is_orderable};
use firesteel_plan::{Accumulation, Accumulator, Operator, Plan};
use firesteel_types::DataType;

use crate::build::{is_pure, project};
use crate::joins::Estimator;
use crate::limits::limit_each;

/// With fewer groups, or with more rows in each, most rows are not copied at all.
const LEAST_GROUPS: f64 = 50_000.0;
const MOST_ROWS_IN_A_GROUP: f64 = 20.0;

/// Looks at the top of `plan` only.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator) -> Plan {
    let Operator::Aggregate { keys, accumulations } = plan.operator() else { return plan };
    let keeps_first = |Accumulation { accumulator, argument, filter, distinct }: &Accumulation| {
        *accumulator == Accumulator::First && filter.is_none() && !distinct && !argument.can_fail()
    };
    // A group's key is given with one form of zero and of NaN.
    let is_float = |data_type: &DataType| matches!(data_type, DataType::Float | DataType::Double);
    let can_sort = |key: &Expr| is_orderable(key.data_type()) && !key.data_type().contains(&is_float);
    if accumulations.is_empty() || !accumulations.iter().all(keeps_first) || !keys.iter().all(can_sort) {
        return plan;
    }
    let (input, groups) = (&plan.inputs()[0], estimator.rows(&plan));
    if groups < LEAST_GROUPS.max(estimator.rows(input) / MOST_ROWS_IN_A_GROUP) || !is_pure(plan.operator()) {
        return plan;
    }
    let values = keys.iter().chain(accumulations.iter().map(|each| &each.argument)).cloned();
    project(limit_each(input.clone(), keys.clone(), 0, Some(1)), plan.columns().iter().cloned().zip(values))
}
