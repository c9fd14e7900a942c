//! Moving dates and timestamps. Months and days move the wall clock, and shorter spans the instant.

use firesteel_ir::{Fault, Reg};
use firesteel_library::calendar::{
    Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Zone, add_months, weekday,
};
use firesteel_types::{DataType, Error, IntervalUnit, Result};
use firesteel_values::Value;

use super::{
    ANY_TIMESTAMP, checked_add, checked_int, checked_mul, failing_as, join_day, local_parts, named, session_zone,
    zone_for,
};
use crate::casts::wrap_integer;
use crate::framework::Param::{self, *};
use crate::framework::{Registry, Resolving, Shown, Site};
use crate::text::{detail, invalid_parameter};

pub(super) const MOMENT: Param = Exact(&OneOf(&[Timestamp, TimestampNtz, Date]));
const INTERVAL: Param = OneOf(&[DayTime, YearMonth, Calendar]);

const DATETIME_OVERFLOW: Fault =
    Fault::new("Arithmetic", "DATETIME_OVERFLOW", "Datetime operation overflow in `timestampadd`.");
const PART_OF_A_DAY: Fault = Fault::new(
    "IllegalArgument",
    "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
    "Cannot add an interval to a date because its microseconds part is not 0.",
);
const ILLEGAL_DAY: Fault = Fault::new("IllegalArgument", "ILLEGAL_DAY_OF_WEEK", "Illegal input for day of week: {}.");

pub(super) fn declare(r: &mut Registry) {
    for (symbol, try_name, name, sign) in [("+", "try_add", "date_add", 1), ("-", "try_subtract", "date_sub", -1)] {
        let add_days = move |b: &Site, [date, days]: [Value; 2]| {
            wrap_integer(b, b.add(date.reg(), b.mul(days.reg(), sign)), &DataType::Date)
        };
        r.function(name, [Date, OneOf(&[Integral, Exact(&Text)])]).typed(type_days).cheap().body(add_days);
        r.function(symbol, [MOMENT, INTERVAL])
            .with_try(try_name)
            .shown(show_shift)
            .typed(type_shift)
            .fails()
            .cheap()
            .body(move |b, [moment, interval]| shift(b, moment.reg(), Span::of(b, &interval, sign)));
        r.function(symbol, [Exact(&Date), Integral])
            .with_try(try_name)
            .shown(show_days)
            .typed(type_days)
            .cheap()
            .body(add_days);
        r.function(symbol, [Exact(&Text), OneOf(&[DayTime, Calendar])]).with_try(try_name).shown(show_shift).rewrite(
            |call| {
                let moved = call.call(call.name, [call.cast(&call.args[0], &DataType::Timestamp)?, call.arg(1)])?;
                call.cast(&moved, &DataType::String)
            },
        );
    }
    let flipped = |call: &mut Resolving| call.call(call.name, [call.arg(1), call.arg(0)]);
    r.function("+", [INTERVAL, Exact(&OneOf(&[Timestamp, TimestampNtz, Date, Time, Text]))])
        .with_try("try_add")
        .shown(|call| show_flipped(call, show_shift))
        .rewrite(flipped);
    r.function("+", [Integral, Exact(&Date)])
        .with_try("try_add")
        .shown(|call| show_flipped(call, show_days))
        .rewrite(flipped);
    r.function("dateadd", [Any, Any]).shown_as("date_add").rewrite(|call| call.call("date_add", call.args.clone()));

    r.function("add_months", [Date, Int])
        .fails()
        .cheap()
        .body(|b, [date, months]| checked_int(b, add_months(b, date.reg(), months.reg())));
    r.function("last_day", [Date]).cheap().body(|b, [date]| {
        let date = Civil::of_days(b.builder(), date.reg());
        Civil { month: b.add(date.month, 1), day: b.reg(0), ..date }.to_days(b.builder())
    });
    r.function("next_day", [Date, Text]).nullable().null_unless_ansi().body(next_day);
    r.function("timestampadd", [Constant(&Text), Long, ANY_TIMESTAMP])
        .typed(|call| take_unit(call).map(|()| call.type_of(2).clone()))
        .fails()
        .body(timestamp_add);
}

fn show_days(call: &Shown) -> String {
    call.call(if call.name == "+" { "date_add" } else { "date_sub" })
}

pub(super) fn show_shift(call: &Shown) -> String {
    let [moment, interval] = [&call.texts[0], &call.texts[1]];
    match (is_whole_days(call.args[0].data_type(), call.args[1].data_type()), call.name) {
        (true, "+") => format!("date_add({moment}, extractansiintervaldays({interval}))"),
        (true, _) => format!("date_add({moment}, (- extractansiintervaldays({interval})))"),
        (false, symbol) => format!("{moment} {symbol} {interval}"),
    }
}

pub(super) fn show_flipped(call: &Shown, show: fn(&Shown) -> String) -> String {
    let (texts, args) = ([1, 0].map(|side| call.texts[side].clone()), [1, 0].map(|side| call.args[side].clone()));
    show(&Shown { texts: &texts, args: &args, ..*call })
}

fn is_whole_days(moment: &DataType, interval: &DataType) -> bool {
    matches!((moment, interval), (DataType::Date, DataType::DayTimeInterval { end: IntervalUnit::Day, .. }))
}

fn type_days(call: &mut Resolving) -> Result<DataType> {
    if *call.type_of(1) == DataType::Long {
        return Err(call.wrong_type(1, "INT"));
    }
    call.cast_arg(1, &DataType::Integer).map(|()| DataType::Date)
}

/// A date that moves by hours, minutes or seconds becomes a timestamp.
fn type_shift(call: &mut Resolving) -> Result<DataType> {
    if is_whole_days(call.type_of(0), call.type_of(1)) {
        call.may_fail = false;
    } else if *call.type_of(0) == DataType::Date && DayTime.accepts(call.type_of(1)) {
        call.cast_arg(0, &DataType::Timestamp)?;
    }
    Ok(call.type_of(0).clone())
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub months: Reg,
    pub days: Reg,
    pub micros: Reg,
}

impl Span {
    /// The call's second argument, times `sign`.
    fn of(b: &Site, interval: &Value, sign: i64) -> Span {
        let zero = b.reg(0);
        let [months, days, micros] = match b.arg_type(1) {
            DataType::YearMonthInterval { .. } => [interval.reg(), zero, zero],
            DataType::DayTimeInterval { .. } => {
                [zero, b.div(interval.reg(), MICROS_PER_DAY), b.rem(interval.reg(), MICROS_PER_DAY)]
            }
            _ => [0, 1, 2].map(|part| interval.fields()[part].reg()),
        }
        .map(|part| b.mul(part, sign));
        Span { months, days, micros }
    }

    /// Each step keeps the offset that it started with, if the new time has it.
    pub fn added_to(self, b: &Site, zone: &Zone, mut instant: Reg) -> Reg {
        if b.known_int(self.months) != Some(0) {
            let (days, micros) = local_parts(b, zone, instant);
            instant = zone.to_instant_near(
                b,
                join_day(b, add_months(b, days, self.months), micros),
                zone.offset_at(b, instant),
            );
        }
        if b.known_int(self.days) != Some(0) {
            let local = checked_add(b, zone.to_local(b, instant), checked_mul(b, self.days, MICROS_PER_DAY));
            instant = zone.to_instant_near(b, local, zone.offset_at(b, instant));
        }
        checked_add(b, instant, self.micros)
    }
}

fn shift(b: &Site, moment: Reg, span: Span) -> Result<Reg> {
    Ok(match (b.result(), b.arg_type(1)) {
        (DataType::Date, DataType::DayTimeInterval { .. }) => wrap_integer(b, b.add(moment, span.days), b.result()),
        (DataType::Date, DataType::CalendarInterval) if !b.ansi() => {
            let zone = session_zone(b)?;
            local_parts(b, &zone, span.added_to(b, &zone, zone.to_instant(b, join_day(b, moment, 0)))).0
        }
        (DataType::Date, _) => {
            b.fail_if(b.ne(span.micros, 0), &PART_OF_A_DAY);
            checked_int(b, b.add(add_months(b, moment, span.months), span.days))
        }
        (timestamp, _) => span.added_to(b, &zone_for(b, timestamp)?, moment),
    })
}

fn next_day(b: &Site, [date, name]: [Value; 2]) -> Reg {
    const DAYS: [(&[&str], i64); 7] = [
        (&["MO", "MON", "MONDAY"], 0),
        (&["TU", "TUE", "TUESDAY"], 1),
        (&["WE", "WED", "WEDNESDAY"], 2),
        (&["TH", "THU", "THURSDAY"], 3),
        (&["FR", "FRI", "FRIDAY"], 4),
        (&["SA", "SAT", "SATURDAY"], 5),
        (&["SU", "SUN", "SUNDAY"], 6),
    ];
    let wanted = named(b, &name, &DAYS);
    b.fail_with(b.not(wanted.valid), &ILLEGAL_DAY, || vec![detail(&name)]);
    b.sub(b.add(date.reg(), 7), weekday(b.builder(), b.sub(date.reg(), wanted.reg())))
}

/// The units of `timestampadd` and `timestampdiff`, in months, days and microseconds.
pub(super) const UNITS: [(&str, [i64; 3]); 11] = [
    ("YEAR", [12, 0, 0]),
    ("QUARTER", [3, 0, 0]),
    ("MONTH", [1, 0, 0]),
    ("WEEK", [0, 7, 0]),
    ("DAY", [0, 1, 0]),
    ("DAYOFYEAR", [0, 1, 0]),
    ("HOUR", [0, 0, MICROS_PER_HOUR]),
    ("MINUTE", [0, 0, MICROS_PER_MINUTE]),
    ("SECOND", [0, 0, MICROS_PER_SECOND]),
    ("MILLISECOND", [0, 0, 1000]),
    ("MICROSECOND", [0, 0, 1]),
];

/// Leaves the index of the first argument's unit as the call's detail.
pub(super) fn take_unit(call: &mut Resolving) -> Result<()> {
    let name = call.constant(0)?;
    let name = name.as_str().unwrap_or_default();
    let index = UNITS.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known = UNITS.map(|(known, _)| known).join(", ");
        Error::from(invalid_parameter(
            "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
            "unit",
            format_args!("expects one of {known}, but got '{name}'"),
        ))
    })?;
    call.detail = index as i64;
    Ok(())
}

fn timestamp_add(b: &Site, [_, count, instant]: [Value; 3]) -> Result<Reg> {
    let (zone, sizes) = (zone_for(b, b.result())?, UNITS[b.detail() as usize].1);
    Ok(failing_as(b, &DATETIME_OVERFLOW, || {
        let [months, days, micros] =
            sizes.map(|size| if size == 0 { b.reg(0) } else { checked_mul(b, count.reg(), size) });
        Span { months: checked_int(b, months), days, micros }.added_to(b, &zone, instant.reg())
    }))
}
