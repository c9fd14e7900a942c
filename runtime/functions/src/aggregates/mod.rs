//! Aggregate functions, each an expression over the primitive accumulators.

mod collections;
mod distinct_estimate;
mod percentiles;
mod quantile_summary;
mod ranking;
mod statistics;
mod summaries;
mod sums;

use firesteel_types::{DataType, Datum, Result};
use firesteel_values::Accumulator::{BitAnd, BitOr, BitXor, Count, First, Last, Max, MaxBy, Min, MinBy};

use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Aggregating, Registry, Shown};

pub(crate) fn declare(r: &mut Registry) {
    r.function("count", [Any]).rest(Any).aggregate(|call| match &call.args[..] {
        [one] => Ok(call.accumulate(Count, one.clone())),
        several => {
            let (row, filter) = (row_of(several), all_present(several));
            Ok(call.accumulate_where(Count, row, filter))
        }
    });
    r.function("count_if", [Boolean]).aggregate(|call| {
        let condition = call.arg(0);
        Ok(call.accumulate_where(Count, Expr::boolean(true), Some(condition)))
    });
    let simple = [
        (&["min"][..], Orderable, Min),
        (&["max"], Orderable, Max),
        (&["bool_and", "every"], Boolean, Min),
        (&["bool_or", "any", "some"], Boolean, Max),
        (&["bit_and"], Integral, BitAnd),
        (&["bit_or"], Integral, BitOr),
        (&["bit_xor"], Integral, BitXor),
    ];
    for (names, param, accumulator) in simple {
        r.function(names[0], [param])
            .aliases(&names[1..])
            .aggregate(move |call| Ok(call.accumulate(accumulator, call.arg(0))));
    }
    for (names, accumulator) in [(&["first", "first_value", "any_value"][..], First), (&["last", "last_value"], Last)] {
        r.function(names[0], [Any, Constant(&Exact(&Boolean))])
            .aliases(&names[1..])
            .at_least(1)
            .shown(Shown::first_argument_only)
            .aggregate(move |call| {
                let ignores_nulls = call.ignore_nulls.take().unwrap_or_else(|| is_set(call, 1));
                let value = call.arg(0);
                let filter = ignores_nulls.then(|| value.is_not_null());
                Ok(call.accumulate_where(accumulator, value, filter))
            });
    }
    for (name, accumulator) in [("min_by", MinBy), ("max_by", MaxBy)] {
        r.function(name, [Any, Orderable])
            .aggregate(move |call| Ok(call.accumulate(accumulator, row_of(&call.args)).field(0)));
    }
    sums::declare(r);
    statistics::declare(r);
    collections::declare(r);
    percentiles::declare(r);
    distinct_estimate::declare(r);
    summaries::declare(r);
}

fn row_of(values: &[Expr]) -> Expr {
    Expr::structure(values.iter().enumerate().map(|(index, value)| (format!("_{index}"), value.clone())))
}

/// None where no value can be NULL.
fn all_present(values: &[Expr]) -> Option<Expr> {
    Expr::all(values.iter().filter(|value| value.nullable()).map(Expr::is_not_null))
}

/// Whether the constant argument at `position` is given and true.
fn is_set(call: &Aggregating, position: usize) -> bool {
    call.args.get(position).and_then(Expr::as_literal) == Some(&Datum::Bool(true))
}

/// `value`, or NULL if the `list` that it is made from is empty.
fn unless_empty(call: &Aggregating, list: &Expr, value: Expr) -> Result<Expr> {
    let size = call.internal("$size", [list.clone()], DataType::Integer);
    Ok(call.call(">", [size, Expr::int(0)])?.pick(&value, &Expr::null(value.data_type().clone())))
}
