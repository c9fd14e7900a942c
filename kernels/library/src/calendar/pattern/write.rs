//! Formatting by a pattern.

use super::{Field, Item, OffsetForm, Pattern};
use crate::calendar::{Civil, Clock, MICROS_PER_SECOND, Zone, day_of_year, split_day, weekday};
use crate::number::write_padded;

struct Moment<'a> {
    days: i64,
    date: Civil,
    clock: Clock,
    /// The zone, and the instant in it.
    zoned: Option<(&'a Zone, i64)>,
}

impl Pattern {
    pub fn format(&self, instant: i64, zone: &Zone, out: &mut Vec<u8>) {
        let (days, micros) = split_day((), zone.local(instant));
        Moment::new(days, micros, Some((zone, instant))).write(&self.0, out);
    }

    /// A date and the microseconds since its midnight, in no zone: whatever shows one is left out.
    pub fn format_local(&self, days: i64, micros: i64, out: &mut Vec<u8>) {
        Moment::new(days, micros, None).write(&self.0, out);
    }
}

impl<'a> Moment<'a> {
    fn new(days: i64, micros: i64, zoned: Option<(&'a Zone, i64)>) -> Moment<'a> {
        Moment { days, date: Civil::of_days((), days), clock: Clock::of_micros((), micros), zoned }
    }

    fn write(&self, items: &[Item], out: &mut Vec<u8>) {
        for item in items {
            match (item, self.zoned) {
                (Item::Literal(text), _) => text.bytes().for_each(|byte| out.push(byte)),
                (Item::Number { field, least, .. }, _) => {
                    let value = self.get(*field);
                    if *least == 2 && (0..100).contains(&value) {
                        out.extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]);
                        continue;
                    }
                    if value < 0 || (*least >= 4 && value >= 10_i64.pow(*least as u32)) {
                        out.push(if value < 0 { b'-' } else { b'+' });
                    }
                    write_padded(value.unsigned_abs(), *least, out);
                }
                (Item::ShortYear(field), _) => write_padded(self.get(*field).unsigned_abs() % 100, 2, out),
                (Item::Name { field, names, first, width }, _) => {
                    out.extend(names[(self.get(*field) - first) as usize].bytes().take(*width));
                }
                (Item::Fraction(digits), _) => {
                    write_padded(self.get(Field::Nanosecond) as u64 / 10_u64.pow(9 - *digits as u32), *digits, out);
                }
                (Item::Optional(section), _) => self.write(section, out),
                (Item::Offset(form), Some((zone, instant))) => {
                    form.write(zone.offset(instant) / MICROS_PER_SECOND, out)
                }
                (Item::ZoneId, Some((zone, _))) => out.extend(zone.id().bytes()),
                (Item::ZoneName, Some((zone, instant))) => {
                    out.extend(zone.abbreviation(instant).unwrap_or_else(|| zone.id()).bytes());
                }
                (Item::Offset(_) | Item::ZoneId | Item::ZoneName, None) => {}
            }
        }
    }

    #[inline(always)]
    fn get(&self, field: Field) -> i64 {
        let (date, clock) = (self.date, self.clock);
        match field {
            Field::Era => (date.year > 0).into(),
            Field::Year => date.year,
            Field::YearOfEra => date.year.max(1 - date.year),
            Field::Quarter => (date.month + 2) / 3,
            Field::Month => date.month,
            Field::Day => date.day,
            Field::DayOfYear => day_of_year((), self.days),
            Field::Weekday => weekday((), self.days),
            Field::AlignedWeekday => (date.day - 1) % 7 + 1,
            Field::HalfOfDay => clock.hour / 12,
            Field::Hour => clock.hour,
            Field::ClockHour => (clock.hour + 23) % 24 + 1,
            Field::HourOfHalf => clock.hour % 12,
            Field::ClockHourOfHalf => (clock.hour + 11) % 12 + 1,
            Field::Minute => clock.minute,
            Field::Second => clock.second,
            Field::Nanosecond => clock.microsecond * 1000,
        }
    }
}

impl OffsetForm {
    fn write(&self, seconds: i64, out: &mut Vec<u8>) {
        if seconds == 0 && !self.zero.is_empty() {
            return out.extend(self.zero.bytes());
        }
        let size = seconds.unsigned_abs();
        let parts = &[size / 3600, size / 60 % 60, size % 60][..self.parts.1];
        let shown = parts.iter().rposition(|part| *part != 0).map_or(0, |last| last + 1).max(self.parts.0);
        out.extend(self.prefix.bytes().chain([if seconds < 0 { b'-' } else { b'+' }]));
        write_padded(parts[0], self.hour_digits, out);
        for part in &parts[1..shown] {
            out.extend(self.separator.bytes());
            write_padded(*part, 2, out);
        }
    }
}
