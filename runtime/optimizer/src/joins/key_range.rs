//! Tells the scans below a join's streamed input which keys its held input turned out to have.

use std::ops::RangeInclusive;

use firesteel_functions::{ColumnId, Comparison, Expr};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Datum, with_stack};

use crate::build::{filter, with_inputs};

/// A smaller table is read in less time than one more kernel takes to build.
const LEAST_ROWS: u64 = 20_000;
/// A filter copies the rows that it keeps, so it has to drop most.
const MOST_KEPT: f64 = 0.5;

/// `plan`, perhaps without some of the rows whose `key` is NULL or outside `range`.
pub fn within_key_range(plan: &Plan, key: ColumnId, range: &RangeInclusive<i64>) -> Plan {
    let (operator, inputs) = (plan.operator(), plan.inputs());
    let Some(position) = plan.columns().iter().position(|column| column.id == key) else { return plan.clone() };
    // The column that `key` is in each input, where dropping rows by it changes no other row.
    let sources: Vec<Option<ColumnId>> = match operator {
        Operator::Scan { table, fields } => {
            let hints = table.hints(fields[position]);
            let Some((min, max)) =
                hints.min.as_ref().and_then(Datum::as_int).zip(hints.max.as_ref().and_then(Datum::as_int))
            else {
                return plan.clone();
            };
            let kept =
                (max.min(*range.end()) as f64 - min.max(*range.start()) as f64) / (max as f64 - min as f64 + 1.0);
            let key = plan.columns()[position].expr();
            let tests = [(Comparison::GreaterOrEqual, range.start()), (Comparison::LessOrEqual, range.end())].map(
                |(comparison, end)| key.compare(comparison, &Expr::literal(Datum::Int(*end), key.data_type().clone())),
            );
            let pays = table.estimate().rows >= LEAST_ROWS && kept <= MOST_KEPT;
            return if pays { filter(plan.clone(), tests) } else { plan.clone() };
        }
        _ if !operator.expressions().iter().all(Expr::is_deterministic) => return plan.clone(),
        Operator::Project(exprs) | Operator::Aggregate { keys: exprs, .. } => {
            vec![exprs.get(position).and_then(Expr::as_column)]
        }
        Operator::Union => inputs.iter().map(|input| Some(input.columns()[position].id)).collect(),
        Operator::Join { kind, .. } => kind.pads().map(|is_padded| (!is_padded).then_some(key)).into(),
        Operator::Filter(_) | Operator::Explode { .. } | Operator::Sort(_) => vec![Some(key)],
        _ => return plan.clone(),
    };
    let narrow = |(input, source): (&Plan, Option<ColumnId>)| {
        source.map_or_else(|| input.clone(), |source| with_stack(|| within_key_range(input, source, range)))
    };
    with_inputs(plan, inputs.iter().zip(sources).map(narrow).collect())
}
