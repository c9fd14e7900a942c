//! Aggregates that work from the list of a group's values.

use firesteel_library::sort::Order;
use firesteel_types::{DataType, Error, Result};
use firesteel_values::Accumulator::Collect;
use firesteel_values::equal;

use super::{row_of, unless_empty};
use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::*;
use crate::framework::{Aggregating, Registry, Shown, WithinGroup, element_where};

pub(super) fn declare(r: &mut Registry) {
    r.function("collect_list", [Any]).alias("array_agg").shown_as("collect_list").aggregate(|call| Ok(collected(call)));
    r.function("collect_set", [Any]).aggregate(|call| {
        if call.type_of(0).contains(&|part| matches!(part, DataType::Map { .. })) {
            return Err(
                call.mismatch("UNSUPPORTED_INPUT_TYPE", "The input of `collect_set` can't be \"MAP\" type data.")
            );
        }
        call.distinct = true;
        Ok(collected(call))
    });
    r.function("collect_union", [ArrayOf(&Orderable)]).aggregate(|call| {
        let elements = call.call("flatten", [call.collect(call.arg(0))])?;
        let keeps_nulls = call.ignore_nulls.take() == Some(false);
        call.call("array_distinct", [if keeps_nulls { elements } else { call.call("array_compact", [elements])? }])
    });
    r.function("listagg", [OneOf(&[Text, Binary]), Constant(&OneOf(&[Text, Binary]))])
        .alias("string_agg")
        .defaults([Expr::null(DataType::String)])
        .aggregate(list_aggregate);
    for (name, descending) in [("min_by", false), ("max_by", true)] {
        r.function(name, [Any, Orderable, Constant(&Int)]).aggregate(move |call| {
            if !matches!(call.args[2].as_literal().and_then(|count| count.as_int()), Some(1..=100_000)) {
                return Err(call.out_of_range("k", "[1, 100000]"));
            }
            let order = [WithinGroup { expr: call.arg(1), descending, nulls_first: false }];
            let values = in_order(call, call.arg(0), &order, Some(call.args[1].is_not_null()))?;
            unless_empty(call, &values, call.call("slice", [values.clone(), Expr::int(1), call.arg(2)])?)
        });
    }
    r.function("mode", [Any, Constant(&Exact(&Boolean))])
        .at_least(0)
        .shown(|call| match call.texts {
            [value, deterministic] if deterministic == "true" => format!("mode() WITHIN GROUP (ORDER BY {value} DESC)"),
            [] => call.call(call.name),
            _ => Shown::first_argument_only(call),
        })
        .aggregate(|call| {
            let (value, descending) = match (call.args.first().cloned(), call.within_group.pop()) {
                (Some(value), None) => (value, false),
                (None, Some(key)) => (key.expr, key.descending),
                _ => return Err(call.wrong_count("1")),
            };
            call.detail = descending.into();
            Ok(call.internal("$mode", [call.collect(value.clone())], value.data_type().clone()))
        });
    // Of equally frequent values it gives the least, or with a detail of one the greatest.
    r.function("$mode", [Array]).nullable().on_lists().body(|b, [list]| {
        let list = Order::ASCENDING.sort(b, list.list());
        let [start, best, longest] = [0; 3].map(|zero| b.var(zero));
        list.for_each(b, |index, value, _| {
            b.set(start, b.select(equal(b, &value, &list.get(b, start)), start, index));
            let run = b.add(b.sub(index, start), 1);
            b.set(best, b.select(b.gt(b.add(run, b.detail()), longest), start, best));
            b.set(longest, b.max(run, longest));
        });
        element_where(b, b.gt(list.length, 0), &list, b.get(best))
    });
}

/// NULLs are left out unless the call says `RESPECT NULLS`.
fn collected(call: &mut Aggregating) -> Expr {
    if call.ignore_nulls.take() == Some(false) {
        call.accumulate(Collect, call.arg(0))
    } else {
        call.collect(call.arg(0))
    }
}

fn list_aggregate(call: &mut Aggregating) -> Result<Expr> {
    let (value, order) = (call.arg(0), std::mem::take(&mut call.within_group));
    let is_the_value = |key: &WithinGroup| call.cast(&key.expr, value.data_type()).is_ok_and(|key| key == value);
    if call.distinct && !order.iter().all(is_the_value) {
        let message = format!(
            "The function `{}` is invoked with DISTINCT and WITHIN GROUP, but their expressions do not match.",
            call.name
        );
        return Err(Error::analysis("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT", message));
    }
    let values = in_order(call, value.clone(), &order, Some(value.is_not_null()))?;
    let separator = retyped(&call.args[1], &DataType::String).or_else(&Expr::text(""));
    let joined = call.call("array_join", [retyped(&values, &DataType::array(DataType::String, false)), separator])?;
    unless_empty(call, &values, retyped(&joined, value.data_type()))
}

/// The list of `value` for the rows that pass `filter`, sorted by `order`.
fn in_order(call: &Aggregating, value: Expr, order: &[WithinGroup], filter: Option<Expr>) -> Result<Expr> {
    if order.is_empty() {
        return Ok(call.accumulate_where(Collect, value, filter));
    }
    let parts: Vec<_> = order.iter().map(|key| key.expr.clone()).chain([value]).collect();
    let rows = call.accumulate_where(Collect, row_of(&parts), filter);
    let sorted = call.call_with_lambda("array_sort", vec![rows], |[left, right]| {
        // Each key is compared after a flag that puts its NULLs in their place.
        let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
        for (index, key) in order.iter().enumerate() {
            let (x, y) = (left.field(index), right.field(index));
            let flag = |value: &Expr| if key.nulls_first { value.is_not_null() } else { value.is_null() };
            firsts.extend([flag(&x), if key.descending { y.clone() } else { x.clone() }]);
            seconds.extend([flag(&y), if key.descending { x } else { y }]);
        }
        call.call("$compare", [row_of(&firsts), row_of(&seconds)])
    })?;
    Ok(sorted.field(order.len()))
}
