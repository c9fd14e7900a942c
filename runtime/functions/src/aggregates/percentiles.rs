//! Percentiles, exact and approximate.

use firesteel_ir::{Element, Fault, Reg, Unary};
use firesteel_library::routine;
use firesteel_types::{DataType, Datum, Error, Result};
use firesteel_values::Accumulator::Collect;
use firesteel_values::{Bytes, Data, List, Shape, Value};

use super::quantile_summary::Summary;
use super::ranking::Ranking;
use super::{all_present, row_of, unless_empty};
use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::{
    self, Any, ArrayOf, Constant, Date, DayTime, Double, Integral, Numeric, OneOf, Timestamp, TimestampNtz, YearMonth,
};
use crate::framework::{Aggregating, Registry, Site};

const MEASURE: Param = OneOf(&[Numeric, YearMonth, DayTime]);
const FRACTIONS: Param = Constant(&OneOf(&[Double, ArrayOf(&Double)]));

pub(super) fn declare(r: &mut Registry) {
    r.function("percentile", [MEASURE, FRACTIONS, Integral])
        .defaults([Expr::long(1)])
        .aggregate(|call| interpolated(call, call.arg(0), call.arg(1), call.arg(2)));
    r.function("median", [MEASURE]).aggregate(|call| interpolated(call, call.arg(0), Expr::double(0.5), Expr::long(1)));
    r.function("percentile_cont", [Constant(&Double)]).aggregate(|call| {
        let (value, descending) = ordered_by(call)?;
        let fraction = if descending { call.call("-", [Expr::double(1.0), call.arg(0)])? } else { call.arg(0) };
        interpolated(call, value, Expr::literal(crate::value_of(&fraction)?, DataType::Double), Expr::long(1))
    });
    r.function("percentile_disc", [Constant(&Double)]).aggregate(|call| {
        let (value, descending) = ordered_by(call)?;
        let value = if value.data_type().is_numeric() { call.cast(&value, &DataType::Double)? } else { value };
        ranked(call, value, call.arg(0), !descending)
    });
    r.function(
        "percentile_approx",
        [OneOf(&[Numeric, Date, Timestamp, TimestampNtz, YearMonth, DayTime]), FRACTIONS, Constant(&Integral)],
    )
    .alias("approx_percentile")
    .defaults([Expr::int(10_000)])
    .aggregate(|call| match call.args[2].as_literal().and_then(Datum::as_int) {
        Some(1..=0x7fff_ffff) => estimated(call),
        _ => Err(call.out_of_range("accuracy", "(0, 2147483647]")),
    });
    r.function("$interpolate", [Any, Any]).nullable().fails().body(interpolate);
    r.function("$estimate_quantiles", [Any, Any, Any]).nullable().body(estimate);
}

/// The one key of `WITHIN GROUP`, and whether it descends.
fn ordered_by(call: &mut Aggregating) -> Result<(Expr, bool)> {
    let (name, keys) = (call.name, std::mem::take(&mut call.within_group));
    match &keys[..] {
        [key] if MEASURE.accepts(key.expr.data_type()) => Ok((key.expr.clone(), key.descending)),
        [key] => Ok((call.cast(&key.expr, &DataType::Double)?, key.descending)),
        [] => Err(Error::analysis(
            "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
            format!("WITHIN GROUP is required for the function `{name}`."),
        )),
        _ => Err(Error::analysis(
            "INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
            format!("The function `{name}` requires 1 ordering in WITHIN GROUP."),
        )),
    }
}

/// Gives `of_list` a literal list of fractions, and takes its one result where there was one fraction.
fn at_fractions(call: &Aggregating, fractions: Expr, of_list: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    let given = fractions.as_literal().cloned().unwrap_or(Datum::Null);
    let list = given.as_items().map_or_else(|| vec![given.clone()], <[Datum]>::to_vec);
    if list.contains(&Datum::Null) {
        return Err(call.mismatch("UNEXPECTED_NULL", "The percentage must not be null."));
    }
    if !list.iter().filter_map(Datum::as_float).all(|fraction| (0.0..=1.0).contains(&fraction)) {
        return Err(call.out_of_range("percentage", "[0.0, 1.0]"));
    }
    let results = of_list(Expr::literal(Datum::List(list), DataType::array(DataType::Double, false)))?;
    if given.as_items().is_some() { Ok(results) } else { call.call("get", [results, Expr::int(0)]) }
}

/// The first value that at least each fraction of all are at or before.
fn ranked(call: &Aggregating, value: Expr, fractions: Expr, ascending: bool) -> Result<Expr> {
    let (element, values) = (value.data_type().clone(), call.collect(value));
    let sorted = call.call("sort_array", [values.clone(), Expr::boolean(ascending)])?;
    at_fractions(call, fractions, |fractions| {
        // A lambda over the one sorted list keeps it from being sorted again for each fraction.
        let picked = call.call_each("transform", call.call("array", [sorted])?, |[sorted]| {
            call.call_each("transform", fractions, |[fraction]| {
                let rank =
                    call.call("ceil", [call.call("*", [fraction, call.call("array_size", [sorted.clone()])?])?])?;
                call.call(
                    "get",
                    [sorted, call.call("-", [call.call("greatest", [rank, Expr::long(1)])?, Expr::long(1)])?],
                )
            })
        })?;
        unless_empty(
            call,
            &values,
            retyped(&call.call("get", [picked, Expr::int(0)])?, &DataType::array(element, false)),
        )
    })
}

/// What Spark estimates from one partition with the group's rows in this order. It holds any value as a double.
fn estimated(call: &Aggregating) -> Result<Expr> {
    let (value, of) = (call.arg(0), call.type_of(0).clone());
    let number = if of.is_numeric() { value } else { retyped(&value, &DataType::Long) };
    let (values, list) = (call.collect(call.cast(&number, &DataType::Double)?), |of| DataType::array(of, false));
    at_fractions(call, call.arg(1), |fractions| {
        let found = call.internal("$estimate_quantiles", [values, fractions, call.arg(2)], list(DataType::Double));
        Ok(retyped(&call.cast(&found, &list(number.data_type().clone()))?, &list(of)))
    })
}

/// From a list of doubles, a list of fractions and an accuracy.
fn estimate(b: &Site, [values, fractions, accuracy]: [Value; 3]) -> Value {
    let args = [packed_floats(b, fractions.list()), packed_floats(b, values.list()), accuracy.data];
    let results = routine::write(b, "estimate_quantiles", &args, |args, out| {
        let summary = Summary::of(words(args, 1).map(f64::from_bits), 1.0 / args.int(2) as f64);
        let write = |fraction| summary.quantile(f64::from_bits(fraction)).map(|value| out.extend(value.to_le_bytes()));
        words(args, 0).try_for_each(write)
    });
    unpacked(b, &results, values.list())
}

fn interpolated(call: &Aggregating, value: Expr, fractions: Expr, frequency: Expr) -> Result<Expr> {
    let result = match value.data_type() {
        DataType::YearMonthInterval { .. } => DataType::YEAR_TO_MONTH,
        DataType::DayTimeInterval { .. } => DataType::DAY_TO_SECOND,
        _ => DataType::Double,
    };
    let number = if result == DataType::Double { value } else { retyped(&value, &DataType::Long) };
    let parts = [call.cast(&number, &DataType::Double)?, frequency];
    let is_unweighted = parts[1].as_literal() == Some(&Datum::Int(1));
    let values = call.accumulate_where(
        Collect,
        if is_unweighted { parts[0].clone() } else { row_of(&parts) },
        all_present(&parts),
    );
    at_fractions(call, fractions, |fractions| {
        Ok(call.internal("$interpolate", [values, fractions], DataType::array(result, false)))
    })
}

/// From a list of doubles, or of doubles with their frequencies, and a list of fractions.
fn interpolate(b: &Site, [values, fractions]: [Value; 2]) -> Value {
    let (values, mut args) = (values.list(), vec![packed_floats(b, fractions.list())]);
    match values.element {
        Shape::Float => args.push(packed_floats(b, values)),
        _ => args.extend([
            packed(b, values, |item| b.unary(Unary::ToBits, item.field(b, 0).reg())),
            packed(b, values, |item| item.field(b, 1).reg()),
        ]),
    }
    let results = routine::write(b, "interpolate", &args, |args, out| -> Result<_, Fault> {
        let words = |position| words(args, position);
        let frequencies = (args.count() > 2).then(|| words(2).map(|word| word as i64));
        let mut ranking = Ranking::new(words(1).map(f64::from_bits), frequencies, words(0).len())?;
        let mut write =
            |fraction| ranking.percentile(f64::from_bits(fraction)).map(|value| out.extend(value.to_le_bytes()));
        Ok(words(0).try_for_each(&mut write))
    });
    unpacked(b, &results, values)
}

/// A word for each item, as one argument of a routine.
fn packed(b: &Site, list: &List, word: impl Fn(Value) -> Reg) -> Data {
    let (address, size) = (b.allocate(b.mul(list.length, 8)), b.mul(list.length, 8));
    list.for_each(b, |index, item, _| b.store(b.at(Element::I64, address, index), word(item)));
    Data::Bytes(Bytes::new(b, address, size))
}

fn packed_floats(b: &Site, list: &List) -> Data {
    packed(b, list, |item| b.unary(Unary::ToBits, item.reg()))
}

fn words<'a>(args: &routine::Args<'a>, position: usize) -> impl ExactSizeIterator<Item = u64> + use<'a> {
    args.bytes(position).as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

/// The call's list, from the doubles that a routine wrote. NULL if there were no `values`.
fn unpacked(b: &Site, results: &Value, values: &List) -> Value {
    let (address, element) = (results.bytes().address, b.result().element().unwrap_or(DataType::Double).shape());
    let is_float = element == Shape::Float;
    let percentiles = List::view(b.shr(results.bytes().length, 3), element, move |b, index| {
        let value = b.read(b.at(Element::F64, address, index));
        Value::of(b, if is_float { value } else { b.unary(Unary::ToInt, value) })
    });
    Value::new(b.and(results.valid, b.gt(values.length, 0)), percentiles)
}
