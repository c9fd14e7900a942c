//! How far apart two dates or timestamps are, on the wall clock.

use firesteel_ir::{Builder, Reg, Unary};
use firesteel_library::calendar::{Civil, MICROS_PER_DAY, MICROS_PER_SECOND, days_in_month, split_day};
use firesteel_types::{DataType, IntervalUnit, Result};
use firesteel_values::Value;

use super::arithmetic::{MOMENT, UNITS, take_unit};
use super::{checked_mul, local_parts, long_overflow, session_zone, zone_for};
use crate::Expr;
use crate::casts::wrap_integer;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Site};

const DAYS: DataType = DataType::DayTimeInterval { start: IntervalUnit::Day, end: IntervalUnit::Day };

pub(super) fn declare(r: &mut Registry) {
    r.function("datediff", [Date, Date])
        .alias("date_diff")
        .returns(DataType::Integer)
        .cheap()
        .body(|b, [end, start]| wrap_integer(b, b.sub(end.reg(), start.reg()), b.result()));
    for params in [[MOMENT, OneOf(&[MOMENT, Exact(&Text)])], [Exact(&Text), MOMENT]] {
        r.function("-", params)
            .with_try("try_subtract")
            .infix()
            .typed(type_difference)
            .fails()
            .cheap()
            .body(difference);
    }
    r.function("timestampdiff", [Constant(&Text), Timestamp, Timestamp])
        .typed(|call| take_unit(call).map(|()| DataType::Long))
        .cheap()
        .body(whole_units);
    r.function("months_between", [Timestamp, Timestamp, Boolean])
        .defaults([Expr::boolean(true)])
        .returns(DataType::Double)
        .cheap()
        .body(months_between);
}

/// Casts both sides to one type. A timestamp without a zone draws the other side to it.
fn type_difference(call: &mut Resolving) -> Result<DataType> {
    let has = |wanted: &DataType| call.args.iter().any(|arg| arg.data_type() == wanted);
    let common = match (call.type_of(0), call.type_of(1)) {
        (DataType::Date, DataType::Timestamp) if call.args[1].as_literal().is_some_and(|value| value.is_null()) => {
            DataType::Date
        }
        _ => [DataType::TimestampNtz, DataType::Timestamp].into_iter().find(has).unwrap_or(DataType::Date),
    };
    (0..2).try_for_each(|side| call.cast_arg(side, &common))?;
    Ok(if common == DataType::Date { DAYS } else { DataType::DAY_TO_SECOND })
}

fn difference(b: &Site, [end, start]: [Value; 2]) -> Result<Reg> {
    if *b.result() == DAYS {
        return Ok(checked_mul(b, b.sub(end.reg(), start.reg()), MICROS_PER_DAY));
    }
    let zone = zone_for(b, b.arg_type(0))?;
    let [end, start] = [end, start].map(|side| zone.to_local(b, side.reg()));
    b.fail_if(b.sub_overflows(end, start), &long_overflow());
    Ok(b.sub(end, start))
}

fn whole_units(b: &Site, [_, start, end]: [Value; 3]) -> Result<Reg> {
    let zone = session_zone(b)?;
    let [start, end] = [start, end].map(|side| zone.to_local(b, side.reg()));
    Ok(match UNITS[b.detail() as usize].1 {
        [0, days, micros] => b.div(b.sub(end, start), days * MICROS_PER_DAY + micros),
        [months, ..] => b.div(whole_months(b, start, end), months),
    })
}

/// Between two local times. A last day that is not complete does not count.
fn whole_months(b: &Builder, start: Reg, end: Reg) -> Reg {
    let ((start_day, start_time), (end_day, end_time)) = (split_day(b, start), split_day(b, end));
    let falls_short = b.and(b.gt(end_day, start_day), b.lt(end_time, start_time));
    let falls_short_backwards = b.and(b.lt(end_day, start_day), b.gt(end_time, start_time));
    let end_day = b.add(b.sub(end_day, b.count_if(falls_short)), b.count_if(falls_short_backwards));
    let packed = |days| {
        let date = Civil::of_days(b, days);
        b.add(b.mul(month_number(b, date), 32), date.day)
    };
    b.div(b.sub(packed(end_day), packed(start_day)), 32)
}

/// Counts months from the year 0.
pub(super) fn month_number(b: &Builder, date: Civil<Reg>) -> Reg {
    b.add(b.mul(date.year, 12), b.sub(date.month, 1))
}

/// Whole if both are on the same day of the month, or on its last. Otherwise a month has 31 days.
fn months_between(b: &Site, [end, start, rounds]: [Value; 3]) -> Result<Reg> {
    const SECONDS_PER_DAY: i64 = MICROS_PER_DAY / MICROS_PER_SECOND;
    let zone = session_zone(b)?;
    let [(end, end_seconds), (start, start_seconds)] = [end.reg(), start.reg()].map(|instant| {
        let days = local_parts(b, &zone, instant).0;
        let (date, midnight) = (Civil::of_days(b.builder(), days), zone.to_instant(b, b.mul(days, MICROS_PER_DAY)));
        (date, b.add(b.mul(date.day, SECONDS_PER_DAY), b.div(b.sub(instant, midnight), MICROS_PER_SECOND)))
    });
    let is_last = |date: Civil<Reg>| b.eq(date.day, days_in_month(b.builder(), date.year, date.month));
    let months = b.unary(Unary::ToFloat, b.sub(month_number(b, end), month_number(b, start)));
    let exact =
        b.add(months, b.div(b.unary(Unary::ToFloat, b.sub(end_seconds, start_seconds)), (31 * SECONDS_PER_DAY) as f64));
    let rounded = b.div(b.unary(Unary::Floor, b.add(b.mul(exact, 1e8), 0.5)), 1e8);
    let is_whole = b.or(b.eq(end.day, start.day), b.and(is_last(end), is_last(start)));
    Ok(b.select(is_whole, months, b.select(rounds.reg(), rounded, exact)))
}
