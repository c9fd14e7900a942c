//! Moves a limit below the projections under it, so that rows past it raise no error and call no
//! Python, and so that the engine sees a limit right above a sort.

use firesteel_functions::{Column, Comparison, Expr};
use firesteel_plan::{Operator, Plan, WindowCall};
use firesteel_types::{DataType, Field};

use crate::build::{above, filter, moved, select};

/// Past this many rows it is better to project on all cores first.
const MOST_ROWS: usize = 100_000;

/// Looks at the top of `plan` only.
pub(crate) fn push_down(plan: Plan) -> Plan {
    let Operator::Limit { skip, fetch: Some(fetch @ ..=MOST_ROWS) } = *plan.operator() else { return plan };
    let (mut projections, mut input, mut can_fail) = (Vec::new(), &plan.inputs()[0], false);
    while let Operator::Project(exprs) | Operator::PythonScalar(exprs) = input.operator()
        && exprs.iter().all(Expr::is_deterministic)
    {
        can_fail |= exprs.iter().any(Expr::can_fail);
        projections.push(input);
        input = &input.inputs()[0];
    }
    let limited = match *input.operator() {
        Operator::Limit { skip: first_skip, fetch: first_fetch } => {
            let fetch = first_fetch.map_or(fetch, |first_fetch| fetch.min(first_fetch.saturating_sub(skip)));
            let both = Operator::Limit { skip: first_skip.saturating_add(skip), fetch: Some(fetch) };
            push_down(above(input.inputs()[0].clone(), both, &[]))
        }
        Operator::Sort(_) => above(input.clone(), plan.operator().clone(), &[]),
        _ if can_fail => above(input.clone(), plan.operator().clone(), &[]),
        _ => return plan,
    };
    projections.into_iter().rfold(limited, |input, projection| moved(projection, projection.operator().clone(), input))
}

/// A limit on the rows of each `partition`. A window keeps its input's order, and so that of a sort below.
pub(crate) fn limit_each(input: Plan, partition: Vec<Expr>, skip: usize, fetch: Option<usize>) -> Plan {
    let (number, columns) = (Column::new(Field::new("number", DataType::Integer, false)), input.columns().to_vec());
    let window = Operator::Window { partition, order: Vec::new(), calls: vec![WindowCall::RowNumber] };
    let compare =
        |comparison, row: usize| number.expr().compare(comparison, &Expr::int(row.try_into().unwrap_or(i32::MAX)));
    let last = fetch.map(|fetch| compare(Comparison::LessOrEqual, skip.saturating_add(fetch)));
    let numbered = above(input, window, std::slice::from_ref(&number));
    select(filter(numbered, [compare(Comparison::Greater, skip)].into_iter().chain(last)), &columns)
}
