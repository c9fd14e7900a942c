//! Functions of dates, timestamps, times of day and intervals.
//!
//! A timestamp is read on the session's wall clock, and one without a zone on UTC's, so each rule
//! is written once over a [`Zone`].

mod arithmetic;
mod calendar_intervals;
mod casts;
mod construction;
mod differences;
mod epochs;
mod fields;
mod format;
mod interval_text;
mod legacy;
mod patterns;
mod time_of_day;
mod truncation;
mod zones;

use firesteel_ir::{Catch, Fault, Operand, Reg};
use firesteel_library::calendar::{MICROS_PER_DAY, Zone, split_day};
use firesteel_library::text::{Case, change_ascii_case};
use firesteel_types::{DataType, Result};
use firesteel_values::{Bytes, Value, equal_bytes};

pub(crate) use self::casts::{write_date, write_timestamp};
pub(crate) use self::format::Format;
pub(crate) use self::legacy::Legacy;
use crate::framework::Param::{self, OneOf, Timestamp, TimestampNtz};
use crate::framework::{Registry, Site};
use crate::numbers::overflow;
use crate::text::fault;

const ANY_TIMESTAMP: Param = OneOf(&[Timestamp, TimestampNtz]);

/// The most days from 1970 that a timestamp reaches.
const MOST_DAYS: i64 = i64::MAX / MICROS_PER_DAY;

pub(crate) fn declare(r: &mut Registry) {
    casts::declare(r);
    interval_text::declare(r);
    fields::declare(r);
    differences::declare(r);
    arithmetic::declare(r);
    calendar_intervals::declare(r);
    truncation::declare(r);
    construction::declare(r);
    epochs::declare(r);
    patterns::declare(r);
    zones::declare(r);
    time_of_day::declare(r);
}

fn parse_zone(id: &str) -> Result<Zone, Fault> {
    Zone::parse(id).ok_or_else(|| {
        let message = format!("The timezone: {id} is invalid. It must be a region like 'America/Los_Angeles', or an offset like '-08' or '+01:00'.");
        fault("DateTime", "INVALID_TIMEZONE", message)
    })
}

pub(crate) fn session_zone(b: &Site) -> Result<Zone> {
    Ok(parse_zone(b.time_zone())?)
}

/// The zone whose wall clock shows values of this type.
fn zone_for(b: &Site, data_type: &DataType) -> Result<Zone> {
    if *data_type == DataType::Timestamp { session_zone(b) } else { Ok(Zone::utc()) }
}

/// The date, and the microseconds since its midnight.
fn local_parts(b: &Site, zone: &Zone, instant: Reg) -> (Reg, Reg) {
    split_day(b.builder(), zone.to_local(b, instant))
}

/// The reverse of [`split_day`]. Fails past the range of timestamps.
fn join_day(b: &Site, days: Reg, micros: impl Operand) -> Reg {
    b.fail_if(b.not(b.within(days, -MOST_DAYS, MOST_DAYS)), &long_overflow());
    checked_add(b, b.mul(days, MICROS_PER_DAY), micros)
}

fn long_overflow() -> Fault {
    overflow("long overflow", "")
}

fn checked_add(b: &Site, x: Reg, y: impl Operand) -> Reg {
    b.fail_if(b.add_overflows(x, y), &long_overflow());
    b.add(x, y)
}

fn checked_mul(b: &Site, x: Reg, factor: i64) -> Reg {
    b.fail_if(b.not(b.within(x, i64::MIN / factor, i64::MAX / factor)), &long_overflow());
    b.mul(x, factor)
}

fn checked_int(b: &Site, x: Reg) -> Reg {
    b.fail_if(b.not(b.within(x, i32::MIN.into(), i32::MAX.into())), &overflow("integer overflow", ""));
    x
}

/// The value of `body`, with `fault` in place of any error of its own.
fn failing_as(b: &Site, fault: &Fault, body: impl FnOnce() -> Reg) -> Reg {
    let result = b.var(0);
    b.block(|done| {
        b.block(|failed| {
            b.set(result, b.catching(Catch::Errors, failed, body));
            b.exit(done);
        });
        b.fail(fault, &[]);
    });
    b.get(result)
}

/// The value that `choices` gives a name, in any case, or NULL. A literal name gives a literal.
fn named(b: &Site, name: &Value, choices: &[(&[&str], i64)]) -> Value {
    let name = match &name.bytes().literal {
        Some(literal) => Bytes::literal(b, literal.to_ascii_uppercase()),
        None => change_ascii_case(b, name.bytes(), Case::Upper),
    };
    let spellings = choices.iter().flat_map(|(spellings, value)| spellings.iter().map(|spelling| (spelling, *value)));
    spellings.fold(Value::new(b.reg(false), b.reg(0)), |found, (spelling, value)| {
        let matches = match &name.literal {
            Some(literal) => b.reg(**literal == *spelling.as_bytes()),
            None => equal_bytes(b, &name, &Bytes::literal(b, spelling.as_bytes())),
        };
        Value::new(b.or(found.valid, matches), b.select(matches, value, found.reg()))
    })
}
