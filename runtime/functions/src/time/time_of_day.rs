//! Functions of the TIME type, which holds nanoseconds since midnight.

use firesteel_ir::{Fault, Reg};
use firesteel_library::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use firesteel_types::{DataType, Error, IntervalUnit, Result};
use firesteel_values::Value;

use super::arithmetic::show_shift;
use super::epochs::now;
use super::interval_text::units_of;
use super::{checked_mul, named};
use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Site};
use crate::text::{detail, invalid_parameter};

pub(super) const NANOS_PER_MICRO: i64 = 1000;
pub(super) const TIME: DataType = DataType::Time { precision: 6 };

const OUTSIDE_DAY: Fault =
    Fault::new("Arithmetic", "DATETIME_OVERFLOW", "Datetime operation overflow: the time is not within a day.");
const OUT_OF_BOUNDS: Fault = Fault::new(
    "DateTime",
    "DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION",
    "Invalid value for a time: it is not within a day.",
);

pub(super) fn declare(r: &mut Registry) {
    r.function("current_time", [Constant(&Int)]).defaults([Expr::int(6)]).rewrite(|call| {
        require_time_type(call)?;
        let precision = call.constant(0)?.as_int().unwrap_or(-1);
        call.cast(&now(call), &DataType::checked_time(precision)?)
    });
    for (symbol, try_name, sign) in [("+", "try_add", 1), ("-", "try_subtract", -1)] {
        r.function(symbol, [Exact(&Time), DayTime])
            .with_try(try_name)
            .shown(show_shift)
            .typed(|call| {
                Ok(if units_of(call.type_of(1)).1 == IntervalUnit::Second { TIME } else { call.type_of(0).clone() })
            })
            .fails()
            .body(move |b, [time, interval]| {
                let micros = b.add(b.div(time.reg(), NANOS_PER_MICRO), b.mul(interval.reg(), sign));
                b.add(time_of(b, micros, &OUTSIDE_DAY), b.rem(time.reg(), NANOS_PER_MICRO))
            });
    }
    r.function("-", [Exact(&Time), Exact(&Time)])
        .with_try("try_subtract")
        .shown(show_shift)
        .returns(DataType::DayTimeInterval { start: IntervalUnit::Hour, end: IntervalUnit::Second })
        .cheap()
        .body(|b, [end, start]| b.div(b.sub(end.reg(), start.reg()), NANOS_PER_MICRO));
    r.function("time_diff", [Text, Time, Time])
        .returns(DataType::Long)
        .nullable()
        .fails()
        .body(|b, [unit, start, end]| b.div(b.sub(end.reg(), start.reg()), nanos_in(b, &unit)));
    r.function("time_trunc", [Text, Time])
        .typed(|call| Ok(call.type_of(1).clone()))
        .nullable()
        .fails()
        .body(|b, [unit, time]| b.sub(time.reg(), b.rem(time.reg(), nanos_in(b, &unit))));

    for (from, to, micros) in [("time_from_millis", "time_to_millis", 1000), ("time_from_micros", "time_to_micros", 1)]
    {
        r.function(from, [Integral])
            .typed(|call| require_time_type(call).map(|()| TIME))
            .nullable()
            .fails()
            .body(move |b, [count]| time_of(b, checked_mul(b, count.reg(), micros), &OUT_OF_BOUNDS));
        r.function(to, [Time])
            .returns(DataType::Long)
            .cheap()
            .body(move |b, [time]| b.div(time.reg(), micros * NANOS_PER_MICRO));
    }
    r.function("time_from_seconds", [Numeric]).rewrite(|call| {
        call.call("time_from_micros", [retyped(&call.cast(&call.args[0], &DataType::Timestamp)?, &DataType::Long)])
    });
    r.function("time_to_seconds", [Time])
        .returns(DataType::decimal(14, 6))
        .cheap()
        .body(|b, [time]| b.div(time.reg(), NANOS_PER_MICRO));
}

pub(super) fn require_time_type(call: &Resolving) -> Result<()> {
    match call.config.flag("spark.sql.timeType.enabled") {
        true => Ok(()),
        false => Err(Error::analysis("UNSUPPORTED_TIME_TYPE", "The data type TIME is not supported.")),
    }
}

/// Drops the digits that the call's type has no room for.
pub(super) fn to_precision(b: &Site, nanos: Reg) -> Reg {
    let DataType::Time { precision } = b.result() else { return nanos };
    b.sub(nanos, b.rem(nanos, 10_i64.pow(9 - u32::from(*precision))))
}

fn time_of(b: &Site, micros: Reg, outside_day: &Fault) -> Reg {
    b.fail_if(b.not(b.within(micros, 0, MICROS_PER_DAY - 1)), outside_day);
    b.mul(micros, NANOS_PER_MICRO)
}

fn nanos_in(b: &Site, unit: &Value) -> Reg {
    const UNITS: [(&[&str], i64); 5] = [
        (&["HOUR"], MICROS_PER_HOUR),
        (&["MINUTE"], MICROS_PER_MINUTE),
        (&["SECOND"], MICROS_PER_SECOND),
        (&["MILLISECOND"], 1000),
        (&["MICROSECOND"], 1),
    ];
    let micros = named(b, unit, &UNITS);
    let reason = "expects one of HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND, but got '{}'";
    b.fail_with(b.not(micros.valid), &invalid_parameter("INVALID_PARAMETER_VALUE.TIME_UNIT", "unit", reason), || {
        vec![detail(unit)]
    });
    b.mul(micros.reg(), NANOS_PER_MICRO)
}
