//! Sums, products and averages. Integers and decimals add up exactly, and are checked once at the end.

use firesteel_library::decimal::Rounding;
use firesteel_library::decimal::ir::Unscaled;
use firesteel_types::{DataType, Result};
use firesteel_values::Accumulator::{Count, Product, Sum};
use firesteel_values::{Value, Wide};

use crate::Expr;
use crate::casts::{CastMode, cast, fit_decimal, integer_range, retyped, unscaled};
use crate::framework::Param::{self, DayTime, Long, Numeric, OneOf, YearMonth};
use crate::framework::{Aggregating, Registry, Site, as_decimal, bounded_decimal};
use crate::numbers::overflow;

const SUMMAND: Param = OneOf(&[Numeric, YearMonth, DayTime]);

pub(super) fn declare(r: &mut Registry) {
    r.function("sum", [SUMMAND]).with_try("try_sum").aggregate(|call| {
        let total = call.accumulate(Sum, call.arg(0));
        Ok(match call.type_of(0) {
            DataType::Float | DataType::Double => total,
            DataType::Decimal { precision, scale } => {
                call.internal("$decimal_sum", [total], bounded_decimal(precision + 10, *scale))
            }
            integer if integer.is_integral() => call.internal("$integer_sum", [total], DataType::Long),
            interval => call.internal("$interval_sum", [total], interval.clone()),
        })
    });
    r.function("product", [Param::Double]).aggregate(|call| Ok(call.accumulate(Product, call.arg(0))));
    r.function("avg", [SUMMAND]).alias("mean").with_try("try_avg").aggregate(average);

    for (name, alias, try_name) in [("sum", None, "try_sum"), ("avg", Some("mean"), "try_avg")] {
        r.function(name, [Param::Exact(&Param::Timestamp)]).aliases(alias.as_slice()).with_try(try_name).aggregate(
            move |call| {
                call.args[0] = call.cast(&call.args[0], &DataType::Double)?;
                if name == "sum" { Ok(call.accumulate(Sum, call.arg(0))) } else { average(call) }
            },
        );
    }

    r.function("$integer_sum", [Param::Decimal])
        .fails_under_ansi()
        .cheap()
        .body(|b, [total]| narrowed(b, total.wide(b), b.ansi()));
    r.function("$interval_sum", [Param::Decimal]).fails().cheap().body(|b, [total]| narrowed(b, total.wide(b), true));
    r.function("$decimal_sum", [Param::Decimal]).null_unless_ansi().cheap().body(|b, [total]| {
        let (precision, _) = as_decimal(b.result()).unwrap_or_default();
        Value::of(b, checked_total(b, &total, precision).data(precision))
    });
    r.function("$decimal_average", [Param::Decimal, Long]).null_unless_ansi().body(|b, [total, count]| {
        let [(_, from), (_, to)] = [b.arg_type(0), b.result()].map(|decimal| as_decimal(decimal).unwrap_or_default());
        let (count, _) = unscaled(b, &count, &DataType::Long);
        fit_decimal(
            b,
            checked_total(b, &total, DataType::MAX_PRECISION).over(b, count, (to - from).into(), Rounding::HalfUp),
        )
    });
    r.function("$mean", [Param::Double, Long])
        .cheap()
        .body(|b, [total, count]| b.div(total.reg(), b.unary(firesteel_ir::Unary::ToFloat, count.reg())));
}

pub(super) fn average(call: &mut Aggregating) -> Result<Expr> {
    let value = call.arg(0);
    let count = call.accumulate(Count, value.clone());
    Ok(match value.data_type() {
        // Spark's optimizer takes these through doubles, which shows in how halves are rounded.
        DataType::Decimal { precision: precision @ ..=11, scale } => {
            let total = retyped(&call.accumulate(Sum, value.clone()), &DataType::decimal(DataType::MAX_PRECISION, 0));
            let mean = call.internal("$mean", [call.cast(&total, &DataType::Double)?, count], DataType::Double);
            let scaled = call.call("/", [mean, Expr::double(10_f64.powi((*scale).into()))])?;
            cast(&scaled, &DataType::decimal(precision + 4, scale + 4), CastMode::Try, &call.config)?
        }
        DataType::Decimal { precision, scale } => call.internal(
            "$decimal_average",
            [call.accumulate(Sum, value.clone()), count],
            bounded_decimal(precision + 4, scale + 4),
        ),
        number if number.is_numeric() => call.internal(
            "$mean",
            [call.accumulate(Sum, call.cast(&value, &DataType::Double)?), count],
            DataType::Double,
        ),
        interval => call.call(
            "/",
            [call.internal("$interval_sum", [call.accumulate(Sum, value.clone())], interval.clone()), count],
        )?,
    })
}

fn narrowed(b: &Site, total: Wide, is_checked: bool) -> firesteel_ir::Reg {
    let (least, most) = integer_range(b.result());
    let fits = b.and(total.fits_int(b), b.within(total.low, least, most));
    let mut fault = overflow("long overflow", "try_sum");
    if !b.result().is_integral() {
        fault.condition = "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION".into();
    }
    b.fail_if(b.and(is_checked, b.not(fits)), &fault);
    total.low
}

/// An accumulator's total can have more digits than its type.
fn checked_total(b: &Site, total: &Value, precision: u8) -> Unscaled {
    let total = Unscaled::new(b, total, DataType::MAX_PRECISION + 1);
    b.fail_if(b.not(total.fit(b, precision)), &overflow("Overflow in sum of decimals", "try_sum"));
    total
}
