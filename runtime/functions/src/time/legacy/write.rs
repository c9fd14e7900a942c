//! Formatting by a legacy pattern.

use firesteel_library::calendar::{Civil, Clock, MICROS_PER_MINUTE, MONTH_NAMES, WEEKDAY_NAMES, Zone, split_day};
use firesteel_library::number::write_padded;

use super::days::{FIRST_GREGORIAN_DAY, date_field, day_of};
use super::{Item, Legacy, LegacyPattern};

impl LegacyPattern {
    pub fn format(&self, instant: i64, zone: &Zone, out: &mut Vec<u8>) {
        let (days, micros) = split_day((), zone.local(instant));
        let (date, clock) = (Civil::of_days((), days), Clock::of_micros((), micros));
        // The ten days that the old calendar skips count as the first of the new one.
        let day = day_of(date.year, date.month, date.day).min(days.max(FIRST_GREGORIAN_DAY));
        for item in self.items.iter() {
            match *item {
                Item::Literal(letter) => out.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
                Item::Field('z', _) => out.extend(zone.abbreviation(instant).unwrap_or_else(|| zone.id()).bytes()),
                Item::Field(letter @ ('Z' | 'X'), count) => {
                    self.write_offset(letter, count, zone.offset(instant) / MICROS_PER_MINUTE, out)
                }
                Item::Field(letter, count) => {
                    let value = date_field(letter, day).unwrap_or_else(|| self.clock_field(letter, &clock));
                    self.write_field(letter, count, value, out)
                }
            }
        }
    }

    fn clock_field(&self, letter: char, clock: &Clock) -> i64 {
        match letter {
            'a' => clock.hour / 12,
            'H' => clock.hour,
            'k' => (clock.hour + 23) % 24 + 1,
            'K' => clock.hour % 12,
            'h' => (clock.hour + 11) % 12 + 1,
            'm' => clock.minute,
            's' => clock.second,
            _ => (i128::from(clock.microsecond) * self.ticks_per_second() / 1_000_000) as i64,
        }
    }

    fn write_field(&self, letter: char, count: usize, value: i64, out: &mut Vec<u8>) {
        let name = |names: &[&'static str]| {
            let name = names[value as usize - 1];
            if count >= 4 { name } else { &name[..3] }
        };
        match (letter, count) {
            ('G', _) => out.extend(["BC", "AD"][value as usize].bytes()),
            ('a', _) => out.extend(["AM", "PM"][value as usize].bytes()),
            ('E', _) => out.extend(name(&WEEKDAY_NAMES).bytes()),
            ('M' | 'L', 3..) => out.extend(name(&MONTH_NAMES).bytes()),
            ('y' | 'Y', 2) => write_padded(value.unsigned_abs() % 100, 2, out),
            ('y' | 'Y', _) if self.kind == Legacy::Lenient => write_padded(value.unsigned_abs(), count.max(4), out),
            _ => write_padded(value.unsigned_abs(), count, out),
        }
    }

    fn write_offset(&self, letter: char, count: usize, minutes: i64, out: &mut Vec<u8>) {
        let (zero_is_z, after_hours) = match (letter, count, self.kind) {
            ('X', 1, _) => (true, None),
            ('X', 2, _) => (true, Some("")),
            ('X', ..) | ('Z', 2, Legacy::Lenient) => (true, Some(":")),
            ('Z', 3.., Legacy::Lenient) => (false, Some(":")),
            _ => (false, Some("")),
        };
        if zero_is_z && minutes == 0 {
            return out.push(b'Z');
        }
        out.push(if minutes < 0 { b'-' } else { b'+' });
        write_padded(minutes.unsigned_abs() / 60, 2, out);
        if let Some(separator) = after_hours {
            out.extend(separator.bytes());
            write_padded(minutes.unsigned_abs() % 60, 2, out);
        }
    }
}
