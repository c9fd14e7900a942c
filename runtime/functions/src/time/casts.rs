//! Casts among dates, timestamps and times, and between them and text.

use firesteel_ir::Builder;
use firesteel_library::calendar::{
    Civil, Clock, FixedPattern, MICROS_PER_SECOND, Pattern, Purpose, Zone, parse, split_day,
};
use firesteel_library::number::write_padded;
use firesteel_types::{DataType, Datum, Result};
use firesteel_values::{Bytes, Value, choose};

use super::patterns::{DEFAULT_PATTERN, format_inline, parse_inline};
use super::time_of_day::{NANOS_PER_MICRO, to_precision};
use super::{ANY_TIMESTAMP, join_day, local_parts, parse_zone, session_zone, zone_for};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving};
use crate::text::{parsed, written};

const DATE_PATTERN: &str = "yyyy-MM-dd";

pub(super) fn declare(r: &mut Registry) {
    r.cast(ANY_TIMESTAMP, Date).cheap().body(|b, [x]| Ok(local_parts(b, &zone_for(b, b.arg_type(0))?, x.reg()).0));
    r.cast(Date, ANY_TIMESTAMP)
        .fails()
        .cheap()
        .body(|b, [days]| Ok(zone_for(b, b.result())?.to_instant(b, join_day(b, days.reg(), 0))));
    r.cast(Timestamp, TimestampNtz).cheap().body(|b, [x]| Ok(session_zone(b)?.to_local(b, x.reg())));
    r.cast(TimestampNtz, Timestamp).cheap().body(|b, [x]| Ok(session_zone(b)?.to_instant(b, x.reg())));
    r.cast(Time, Time).cheap().body(|b, [x]| to_precision(b, x.reg()));
    r.cast(ANY_TIMESTAMP, Time).cheap().body(|b, [x]| {
        Ok(to_precision(b, b.mul(local_parts(b, &zone_for(b, b.arg_type(0))?, x.reg()).1, NANOS_PER_MICRO)))
    });

    r.cast(Date, Text).body(|b, args| {
        let by_routine = || written(b, &args, |args, out| write_date(args.int(0), out));
        ascii(b, format_inline(b, fixed(DATE_PATTERN), args[0].reg(), b.reg(0), by_routine))
    });
    r.cast(Time, Text).body(|b, args| ascii(b, written(b, &args, |args, out| write_time(args.int(0), out))));
    r.cast(ANY_TIMESTAMP, Text).body(|b, [instant]| {
        let local = Value::of(b, zone_for(b, b.arg_type(0))?.to_local(b, instant.reg()));
        let (days, micros) = split_day(b.builder(), local.reg());
        let by_routine = || written(b, std::slice::from_ref(&local), |args, out| write_timestamp(args.int(0), out));
        let inline = || format_inline(b, fixed(DEFAULT_PATTERN), days, micros, by_routine);
        Ok(ascii(b, choose(b, b.eq(b.rem(micros, MICROS_PER_SECOND), 0), inline, by_routine)))
    });

    r.cast(Text, Date).typed(read_special_word).null_unless_ansi().body(|b, [text]| {
        parse_inline(b, fixed(DATE_PATTERN), &text, &Zone::utc(), || parsed(b, "DateTime", &text, parse::date))
    });
    r.cast(Text, ANY_TIMESTAMP).typed(read_special_word).null_unless_ansi().body(|b, [text]| {
        let (zone, has_zone) = (zone_for(b, b.result())?, *b.result() == DataType::Timestamp);
        let default = zone.clone();
        let read = move |text: &[u8]| {
            parse::timestamp(text).and_then(|read| if has_zone { read.instant(&default) } else { read.local() })
        };
        Ok(parse_inline(b, fixed(DEFAULT_PATTERN), &text, &zone, || parsed(b, "DateTime", &text, read)))
    });
    r.cast(Text, Time)
        .null_unless_ansi()
        .body(|b, [text]| to_precision(b, parsed(b, "DateTime", &text, parse::time).reg()));
}

fn fixed(pattern: &str) -> Option<FixedPattern> {
    Pattern::compile(pattern, Purpose::Parse).ok()?.fixed()
}

fn ascii(b: &Builder, text: Value) -> Bytes {
    text.bytes().clone().with_ascii(b.reg(true))
}

/// In a literal, `epoch`, `now`, `today`, `tomorrow` and `yesterday` stand for those moments.
fn read_special_word(call: &mut Resolving) -> Result<DataType> {
    let word = call.args[0].as_literal().and_then(Datum::as_str).map(|word| word.trim().to_ascii_lowercase());
    let Some(word) = word.filter(|word| word.starts_with(char::is_alphabetic)) else { return Ok(call.target.clone()) };
    let (now, mut text) = (parse_zone(call.config.time_zone())?.local(call.config.now()), Vec::new());
    match ["yesterday", "today", "tomorrow"].iter().position(|day| *day == word) {
        Some(day) => write_date(split_day((), now).0 + day as i64 - 1, &mut text),
        None if word == "now" => write_timestamp(now, &mut text),
        None if word == "epoch" => text.extend(b"1970-01-01 00:00:00Z"),
        None => return Ok(call.target.clone()),
    }
    call.args[0] = Expr::literal(Datum::Bytes(text.into()), DataType::String);
    Ok(call.target.clone())
}

pub(crate) fn write_date(days: i64, out: &mut Vec<u8>) {
    let Civil { year, month, day } = Civil::of_days((), days);
    if !(0..10_000).contains(&year) {
        out.push(if year < 0 { b'-' } else { b'+' });
    }
    write_padded(year.unsigned_abs(), 4, out);
    write_pairs(b'-', [month, day], out);
}

pub(crate) fn write_timestamp(local: i64, out: &mut Vec<u8>) {
    let (days, micros) = split_day((), local);
    write_date(days, out);
    out.push(b' ');
    write_time(micros * NANOS_PER_MICRO, out);
}

fn write_time(nanos: i64, out: &mut Vec<u8>) {
    let clock = Clock::of_micros((), nanos / NANOS_PER_MICRO);
    write_padded(clock.hour as u64, 2, out);
    write_pairs(b':', [clock.minute, clock.second], out);
    write_fraction(nanos as u64 % 1_000_000_000, out);
}

fn write_pairs(separator: u8, numbers: [i64; 2], out: &mut Vec<u8>) {
    for number in numbers {
        out.extend_from_slice(&[separator, b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
    }
}

/// A point and the nanoseconds without their last zeros, unless there are none.
pub(super) fn write_fraction(nanos: u64, out: &mut Vec<u8>) {
    if nanos != 0 {
        out.push(b'.');
        write_padded(nanos, 9, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
