//! Natives for the calendar and time zones. Days and microseconds count from 1970.

use firesteel_ir::Element;
use firesteel_library::calendar::{self, Civil, Clock, FixedPattern, MICROS_PER_DAY, MONTH_NAMES, WEEKDAY_NAMES, Zone};
use firesteel_library::number::digits_word;
use firesteel_library::routine::{self, Args};
use firesteel_values::{Bytes, Value, Wide, choose};

use super::{Int, Known, Literal, Str, data, natives};
use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::value::Py;

natives! {
    /// The year, month and day.
    fn civil(e, days: Int) {
        let Civil { year, month, day } = Civil::of_days(e.b, days);
        Ok(e.tuple([year, month, day].map(Py::Int)))
    }

    fn days_of(e, year: Int, month: Int, day: Int) { Ok(Py::Int(Civil { year, month, day }.to_days(e.b))) }

    fn days_in_month(e, year: Int, month: Int) { Ok(Py::Int(calendar::days_in_month(e.b, year, month))) }

    /// The days, and the microseconds since midnight.
    fn split_day(e, micros: Int) {
        let (days, rest) = calendar::split_day(e.b, micros);
        Ok(e.tuple([days, rest].map(Py::Int)))
    }

    /// The hour, minute, second and microsecond, from the microseconds since midnight.
    fn clock(e, micros: Int) {
        let Clock { hour, minute, second, microsecond } = Clock::of_micros(e.b, micros);
        Ok(e.tuple([hour, minute, second, microsecond].map(Py::Int)))
    }

    fn weekday(e, days: Int) { Ok(Py::Int(calendar::weekday(e.b, days))) }

    fn day_of_year(e, days: Int) { Ok(Py::Int(calendar::day_of_year(e.b, days))) }

    /// The year and the week.
    fn iso_week(e, days: Int) {
        let (year, week) = calendar::iso_week(e.b, days);
        Ok(e.tuple([year, week].map(Py::Int)))
    }

    /// The last `width` digits, up to eight, of a number that is not negative.
    fn digits(e, value: Int, width: Known) {
        let (b, address) = (e.b, e.b.allocate(8));
        b.store(b.at(Element::I64, address, 0), digits_word(b, value, width as u32));
        Ok(Py::Str(Bytes::new(b, address, width).with_ascii(b.reg(true))))
    }

    /// A zone is `process`, `session` or a region's name.
    fn to_local(e, zone: Literal, instant: Int) { Ok(Py::Int(zone_named(e, &zone)?.to_local(e.b, instant))) }

    /// Replays a time that the zone's clocks skip or repeat.
    fn to_instant(e, zone: Literal, local: Int) {
        let zone = zone_named(e, &zone)?;
        let instant = zone.to_instant(e.b, local);
        if zone.fixed_offset().is_none() {
            e.replay_if(e.b.ne(instant, zone.to_later_instant(e.b, local)))?;
        }
        Ok(Py::Int(instant))
    }

    /// The wall-clock microseconds and the offset in seconds or None, or None where `strptime` raises ValueError.
    fn parse_time(e, text: Str, format: Str) {
        if let Some(format) = format.literal.as_ref().filter(|format| !is_handled(format)) {
            return Err(e.unsupported(format_args!("the format {:?}", routine::decode(format))));
        }
        let (b, is_checked) = (e.b, format.literal.is_some());
        let body = move |args: &Args| {
            let (text, format) = (args.bytes(0), args.bytes(1));
            (text.is_ascii() && (is_checked || is_handled(format))).then_some(())?;
            let (micros, offset) = parse_time(text, format)?.unwrap_or((0, MISMATCH));
            Some(i128::from(offset) << 64 | i128::from(micros as u64))
        };
        let by_routine = || routine::compute(b, "strptime", &[data(&text), data(&format)], body);
        let parsed = match format.literal.as_deref().and_then(FixedPattern::of_strptime) {
            Some(usual) => {
                let (fits, days, clock) = usual.parse(b, &text);
                let found = Wide { low: b.add(b.mul(days, MICROS_PER_DAY), clock), high: b.reg(NO_OFFSET) };
                let first_day = Civil { year: 1, month: 1, day: 1 }.to_days(());
                choose(b, b.and(fits, b.ge(days, first_day)), || Value::of(b, found), by_routine)
            }
            None => by_routine(),
        };
        let parsed = e.answered(parsed)?.wide(b);
        let may_have_offset = format.literal.is_none_or(|format| format.windows(2).any(|pair| pair == b"%z"));
        let offset = Py::optional(b, b.and(b.ne(parsed.high, NO_OFFSET), may_have_offset), Py::Int(parsed.high));
        Ok(Py::optional(b, b.ne(parsed.high, MISMATCH), e.tuple([Py::Int(parsed.low), offset])))
    }
}

fn zone_named(e: &Emitter, name: &str) -> Flow<Zone> {
    let zone = match name {
        "process" => e.signature.process_zone.clone(),
        "session" => e.signature.session_zone.clone(),
        _ => Zone::parse(name).filter(|_| name == "UTC" || name.contains('/')),
    };
    zone.ok_or_else(|| e.unsupported(format_args!("the {name} time zone")))
}

const NO_OFFSET: i64 = i64::MIN;
const MISMATCH: i64 = i64::MAX;

/// Whether the format is short and has only directives that [`Fields::read`] knows, none of them twice.
fn is_handled(format: &[u8]) -> bool {
    let (mut bytes, mut seen) = (format.iter(), 0u128);
    while bytes.any(|byte| *byte == b'%') {
        match bytes.next() {
            Some(b'%') => {}
            Some(letter) if b"YymdHIMSfbBaApz".contains(letter) && seen >> letter & 1 == 0 => seen |= 1 << letter,
            _ => return false,
        }
    }
    format.is_ascii() && format.len() < 200
}

/// None for a text that is left to CPython.
fn parse_time(text: &[u8], format: &[u8]) -> Option<Option<(i64, i64)>> {
    let start = Fields { year: 1900, month: 1, day: 1, offset: NO_OFFSET, ..Fields::default() };
    let Some((fields, rest)) = start.read(text, format) else { return Some(None) };
    let Fields { year, month, day, minute, second, microsecond, .. } = fields;
    (!fields.is_unusual).then_some(())?;
    let hour = if fields.is_twelve_hour { fields.hour % 12 + 12 * fields.afternoon } else { fields.hour };
    let days = Civil { year, month, day }.checked_days().filter(|_| rest == 0 && year > 0 && second < 60);
    Some(
        days.map(|days| {
            (days * MICROS_PER_DAY + Clock { hour, minute, second, microsecond }.to_micros(()), fields.offset)
        }),
    )
}

#[derive(Clone, Copy, Default)]
struct Fields {
    year: i64,
    month: i64,
    day: i64,
    hour: i64,
    minute: i64,
    second: i64,
    microsecond: i64,
    afternoon: i64,
    offset: i64,
    is_twelve_hour: bool,
    is_unusual: bool,
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, 9..=13 | 28..=32)
}

fn number(text: &[u8], digits: usize) -> Option<i64> {
    text.get(..digits)?.iter().try_fold(0, |value, byte| Some(value * 10 + i64::from(char::from(*byte).to_digit(10)?)))
}

impl Fields {
    /// The first match, in the order of the regular expression that CPython makes, and the size of what follows it.
    fn read(self, text: &[u8], format: &[u8]) -> Option<(Fields, usize)> {
        match format {
            [] => Some((self, text.len())),
            [b'%', letter @ (b'a'..=b'z' | b'A'..=b'Z'), rest @ ..] => self.read_field(*letter, text, rest),
            [space, ..] if is_space(space) => {
                let [in_text, in_format] =
                    [text, format].map(|bytes| bytes.iter().take_while(|byte| is_space(byte)).count());
                // Only a day can take a space back, and it means the same without it.
                (in_text > 0).then(|| self.read(&text[in_text..], &format[in_format..]))?
            }
            [b'%', literal, rest @ ..] | [literal, rest @ ..] => {
                text.first()?.eq_ignore_ascii_case(literal).then(|| self.read(&text[1..], rest))?
            }
        }
    }

    fn read_field(self, letter: u8, text: &[u8], format: &[u8]) -> Option<(Fields, usize)> {
        let then = |fields: Fields, size: usize| fields.read(&text[size..], format);
        let ranged = |low: i64, high: i64, set: &dyn Fn(i64) -> Fields| {
            let with_digits =
                |digits| then(set(number(text, digits).filter(|value| (low..=high).contains(value))?), digits);
            with_digits(2).or_else(|| with_digits(1))
        };
        let named = |names: &[&str], is_short: bool, set: &dyn Fn(i64) -> Fields| {
            (0..).zip(names).find_map(|(index, name)| {
                let name = if is_short { &name[..3] } else { name };
                text.get(..name.len())?.eq_ignore_ascii_case(name.as_bytes()).then(|| then(set(index), name.len()))?
            })
        };
        match letter {
            b'Y' => then(Fields { year: number(text, 4)?, ..self }, 4),
            b'y' => number(text, 2)
                .and_then(|year| then(Fields { year: year + if year < 69 { 2000 } else { 1900 }, ..self }, 2)),
            // Which fields may start with a space depends on the version of Python.
            b'd' | b'H' | b'I' if text.first() == Some(&b' ') => Some((Fields { is_unusual: true, ..self }, 0)),
            b'm' => ranged(1, 12, &|month| Fields { month, ..self }),
            b'd' => ranged(1, 31, &|day| Fields { day, ..self }),
            b'H' => ranged(0, 23, &|hour| Fields { hour, is_twelve_hour: false, ..self }),
            b'I' => ranged(1, 12, &|hour| Fields { hour, is_twelve_hour: true, ..self }),
            b'M' => ranged(0, 59, &|minute| Fields { minute, ..self }),
            b'S' => ranged(0, 61, &|second| Fields { second, ..self }),
            b'f' => (1..=6).rev().find_map(|digits| {
                then(Fields { microsecond: number(text, digits)? * 10i64.pow(6 - digits as u32), ..self }, digits)
            }),
            b'b' | b'B' => named(&MONTH_NAMES, letter == b'b', &|month| Fields { month: month + 1, ..self }),
            b'a' | b'A' => named(&WEEKDAY_NAMES, letter == b'a', &|_| self),
            b'p' => named(&["am", "pm"], false, &|afternoon| Fields { afternoon, ..self }),
            _ => match read_offset(text) {
                Some((offset, size)) => then(Fields { offset, ..self }, size),
                None => matches!(text.first()?, b'+' | b'-').then_some((Fields { is_unusual: true, ..self }, 0)),
            },
        }
    }
}

/// `Z`, or hours and minutes with no seconds after them.
fn read_offset(text: &[u8]) -> Option<(i64, usize)> {
    let sign = match text.first()? {
        b'Z' => return Some((0, 1)),
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let minutes_at = if text.get(3) == Some(&b':') { 4 } else { 3 };
    let (hours, minutes) = (number(&text[1..], 2)?, number(&text[minutes_at..], 2)?);
    let is_plain = hours < 24 && minutes < 60 && !matches!(text.get(minutes_at + 2), Some(b':' | b'0'..=b'9'));
    is_plain.then_some((sign * (hours * 3600 + minutes * 60), minutes_at + 2))
}
