//! The start of the period that a date or timestamp lies in.

use firesteel_ir::{Builder, Reg};
use firesteel_library::calendar::{
    Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Zone, weekday,
};
use firesteel_types::{DataType, Datum, Result};
use firesteel_values::Value;

use super::arithmetic::Span;
use super::differences::month_number;
use super::{ANY_TIMESTAMP, local_parts, named, parse_zone, session_zone, zone_for};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Shown, Site};

const WEEK: i64 = 7 * MICROS_PER_DAY;

/// Each level's length: in microseconds, or if negative in months. Those of `trunc` come first.
const LEVELS: [(&[&str], i64); 10] = [
    (&["YEAR", "YYYY", "YY"], -12),
    (&["QUARTER"], -3),
    (&["MONTH", "MON", "MM"], -1),
    (&["WEEK"], WEEK),
    (&["DAY", "DD"], MICROS_PER_DAY),
    (&["HOUR"], MICROS_PER_HOUR),
    (&["MINUTE"], MICROS_PER_MINUTE),
    (&["SECOND"], MICROS_PER_SECOND),
    (&["MILLISECOND"], 1000),
    (&["MICROSECOND"], 1),
];

pub(super) fn declare(r: &mut Registry) {
    r.function("trunc", [Date, Text]).nullable().body(|b, [date, level]| {
        let level = named(b, &level, &LEVELS[..4]);
        Value::new(level.valid, first_day(b, date.reg(), level.reg()))
    });
    r.function("date_trunc", [Text, Timestamp]).returns(DataType::Timestamp).nullable().body(|b, [level, instant]| {
        let level = named(b, &level, &LEVELS);
        Ok(Value::new(level.valid, first_instant(b, &session_zone(b)?, instant.reg(), level.reg())))
    });
    r.function("time_bucket", [Constant(&OneOf(&[DayTime, YearMonth])), ANY_TIMESTAMP, Constant(&ANY_TIMESTAMP)])
        .at_least(2)
        .shown(show_bucket)
        .typed(type_bucket)
        .fails()
        .body_of_all(|b, args| bucket(b, args[0].reg(), args[1].reg(), args[2].reg()));
}

fn first_day(b: &Builder, days: Reg, level: Reg) -> Reg {
    let of_months = || {
        let date = Civil::of_days(b, days);
        let month = b.sub(date.month, b.rem(b.sub(date.month, 1), b.neg(level)));
        Civil { month, day: b.reg(1), ..date }.to_days(b)
    };
    b.choose(b.lt(level, 0), of_months, || b.choose(b.eq(level, WEEK), || b.sub(days, weekday(b, days)), || days))
}

fn first_instant(b: &Site, zone: &Zone, instant: Reg, level: Reg) -> Reg {
    let (days, micros) = local_parts(b, zone, instant);
    let within_day = || {
        let local = b.sub(zone.to_local(b, instant), b.rem(micros, level));
        zone.to_instant_near(b, local, zone.offset_at(b, instant))
    };
    b.choose(b.within(level, 1, MICROS_PER_DAY), within_day, || {
        zone.to_instant(b, b.mul(first_day(b, days, level), MICROS_PER_DAY))
    })
}

fn show_bucket(call: &Shown) -> String {
    let kind = if *call.args[1].data_type() == DataType::TimestampNtz { "TIMESTAMP_NTZ" } else { "TIMESTAMP" };
    let origin = call.texts.get(2).cloned().unwrap_or_else(|| format!("{kind} '1970-01-01 00:00:00'"));
    format!("time_bucket({}, {}, {origin})", call.texts[0], call.texts[1])
}

fn type_bucket(call: &mut Resolving) -> Result<DataType> {
    let result = call.type_of(1).clone();
    if call.constant(0)?.as_int().is_some_and(|size| size <= 0) {
        return Err(call.out_of_range("bucketSize", "(0, inf)"));
    }
    if call.args.len() == 2 {
        let zone = if result == DataType::Timestamp { call.config.time_zone() } else { "UTC" };
        let midnight = parse_zone(zone)?.instant(0).unwrap_or_default();
        call.args.push(Expr::literal(Datum::Int(midnight), result.clone()));
    }
    if *call.type_of(2) == result { Ok(result) } else { Err(call.wrong_type(2, result.sql())) }
}

/// The origin plus the most whole buckets that do not pass `instant`.
fn bucket(b: &Site, size: Reg, instant: Reg, origin: Reg) -> Result<Reg> {
    let (zone, zero, is_months) = (zone_for(b, b.result())?, b.reg(0), YearMonth.accepts(b.arg_type(0)));
    let start_of = |index: Reg| {
        let span = match is_months {
            true => Span { months: b.mul(index, size), days: zero, micros: zero },
            false => Span {
                months: zero,
                days: b.mul(index, b.div(size, MICROS_PER_DAY)),
                micros: b.mul(index, b.rem(size, MICROS_PER_DAY)),
            },
        };
        span.added_to(b, &zone, origin)
    };
    let position = |instant| {
        if is_months { month_number(b, Civil::of_days(b.builder(), local_parts(b, &zone, instant).0)) } else { instant }
    };
    // Uneven months and changes of offset put this guess out by one at most.
    let guess = b.floor_div_mod(b.sub(position(instant), position(origin)), size).0;
    let [earlier, guessed, later] = [-1, 0, 1].map(|step| start_of(b.add(guess, step)));
    Ok(b.select(b.le(later, instant), later, b.select(b.le(guessed, instant), guessed, earlier)))
}
