//! Parsing by a pattern: strict about numbers, and blind to case.

use std::sync::LazyLock;

use super::{Field, Item, OffsetForm, Pattern};
use crate::calendar::parse::{Cursor, Parsed};
use crate::calendar::{Civil, Clock, Zone};
use foldhash::HashMap;

/// What the text has given so far.
#[derive(Clone, Default)]
struct Found {
    fields: [Option<i64>; Field::Nanosecond as usize + 1],
    zone: Option<Zone>,
}

impl Pattern {
    /// What the pattern leaves out is taken from midnight on 1970-01-01.
    pub fn parse(&self, text: &[u8]) -> Option<Parsed> {
        let (mut cursor, mut found) = (Cursor(text), Found::default());
        found.read(&self.0, &mut cursor).filter(|()| cursor.0.is_empty())?;
        Some(Parsed { days: Some(found.days()?), nanos_of_day: found.nanos_of_day()?, zone: found.zone })
    }
}

impl Found {
    fn read(&mut self, items: &[Item], cursor: &mut Cursor) -> Option<()> {
        for item in items {
            match item {
                Item::Literal(text) => eat_word(cursor, text).then_some(())?,
                Item::Number { field, least, most, reserved } => {
                    let is_year = matches!(field, Field::Year | Field::YearOfEra);
                    let negative = is_year && cursor.eat(b'-');
                    let positive = !negative && *least >= 4 && cursor.eat(b'+');
                    let ahead = cursor.digits_ahead();
                    let count = ahead.saturating_sub(*reserved).clamp(*least, *most);
                    // A padded year shows a plus sign exactly when it has outgrown its padding.
                    (count <= ahead && (negative || *least < 4 || positive == (count > *least))).then_some(())?;
                    let value = cursor.take_digits(count);
                    self.set(*field, if negative { Some(-value).filter(|value| *value != 0)? } else { value })?;
                }
                Item::ShortYear(field) => self.set(*field, 2000 + two_digits(cursor)?)?,
                Item::Name { field, names, first, width } => {
                    let index = names.iter().position(|name| eat_word(cursor, &name[..name.len().min(*width)]))?;
                    self.set(*field, first + index as i64)?;
                }
                Item::Fraction(most) => {
                    let count = Some(cursor.digits_ahead().min(*most)).filter(|count| *count > 0)?;
                    self.set(Field::Nanosecond, cursor.take_nanos(count))?;
                }
                Item::Offset(form) => self.zone = Some(Zone::fixed(form.read(cursor)?)),
                Item::ZoneId | Item::ZoneName => self.zone = Some(read_zone(cursor, matches!(item, Item::ZoneName))?),
                Item::Optional(section) => {
                    let (mut tried, mut ahead) = (self.clone(), Cursor(cursor.0));
                    if tried.read(section, &mut ahead).is_some() {
                        (*self, *cursor) = (tried, ahead);
                    }
                }
            }
        }
        Some(())
    }

    fn get(&self, field: Field) -> Option<i64> {
        self.fields[field as usize]
    }

    /// None if the field already has another value.
    fn set(&mut self, field: Field, value: i64) -> Option<()> {
        (*self.fields[field as usize].get_or_insert(value) == value).then_some(())
    }

    fn days(&mut self) -> Option<i64> {
        let year = match (self.get(Field::YearOfEra), self.get(Field::Era)) {
            (Some(..=0), _) => return None,
            (Some(year), Some(0)) => 1 - year,
            (year, _) => year.or(self.get(Field::Year)).unwrap_or(1970),
        };
        if let Some(day) = self.get(Field::DayOfYear) {
            let date = Civil::of_days((), Civil { year, month: 1, day: 1 }.checked_days()? + day.min(367) - 1);
            (date.year == year).then_some(())?;
            self.set(Field::Month, date.month)?;
            self.set(Field::Day, date.day)?;
        }
        Civil { year, month: self.get(Field::Month).unwrap_or(1), day: self.get(Field::Day).unwrap_or(1) }
            .checked_days()
    }

    fn nanos_of_day(&mut self) -> Option<i64> {
        for (clock, plain, hours) in
            [(Field::ClockHour, Field::Hour, 24), (Field::ClockHourOfHalf, Field::HourOfHalf, 12)]
        {
            if let Some(hour) = self.get(clock) {
                self.set(plain, (1..=hours).contains(&hour).then_some(hour % hours)?)?;
            }
        }
        if let Some(hour) = self.get(Field::Hour) {
            self.set(Field::HalfOfDay, hour / 12)?;
            self.set(Field::HourOfHalf, hour % 12)?;
        }
        let below = |field, limit| Some(self.get(field).unwrap_or(0)).filter(|value| *value < limit);
        let hour = below(Field::HalfOfDay, 2)? * 12 + below(Field::HourOfHalf, 12)?;
        let clock =
            Clock { hour, minute: below(Field::Minute, 60)?, second: below(Field::Second, 60)?, microsecond: 0 };
        Some(clock.to_micros(()) * 1000 + self.get(Field::Nanosecond).unwrap_or(0))
    }
}

impl OffsetForm {
    /// In seconds.
    fn read(&self, cursor: &mut Cursor) -> Option<i64> {
        eat_word(cursor, self.prefix).then_some(())?;
        let negative = cursor.eat(b'-');
        if !negative && !cursor.eat(b'+') {
            return (!self.zero.is_empty() && eat_word(cursor, &self.zero[self.prefix.len()..])).then_some(0);
        }
        let digits = Some(cursor.digits_ahead().min(2)).filter(|digits| *digits >= self.hour_digits)?;
        let mut seconds = cursor.take_digits(digits) * 3600;
        for (part, unit) in (1..self.parts.1).zip([60, 1]) {
            let mut ahead = Cursor(cursor.0);
            match eat_word(&mut ahead, self.separator).then(|| two_digits(&mut ahead)).flatten() {
                Some(value @ ..60) => (seconds, *cursor) = (seconds + value * unit, ahead),
                _ if part < self.parts.0 => return None,
                _ => break,
            }
        }
        (seconds <= 18 * 3600).then_some(if negative { -seconds } else { seconds })
    }
}

/// The longest id ahead, or with `takes_names` an abbreviation.
fn read_zone(cursor: &mut Cursor, takes_names: bool) -> Option<Zone> {
    const LONGEST_ID: usize = 40;
    // Each line is a region and the names that Java 17 reads as it. Some surprise: IST is not India's time.
    static NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let lines = include_str!("zone_names.txt").lines().filter_map(|line| line.split_once(' '));
        lines.flat_map(|(region, names)| names.split(' ').map(move |name| (name, region))).collect()
    });
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
    (1..=cursor.0.iter().take(LONGEST_ID).take_while(is_part).count()).rev().find_map(|length| {
        let id = std::str::from_utf8(&cursor.0[..length]).ok()?;
        let region = takes_names.then(|| NAMES.get(&*id.to_ascii_uppercase()).copied()).flatten();
        Zone::parse(region.unwrap_or(id)).inspect(|_| cursor.0 = &cursor.0[length..])
    })
}

fn eat_word(cursor: &mut Cursor, word: &str) -> bool {
    let found = cursor.0.split_at_checked(word.len()).filter(|(ahead, _)| ahead.eq_ignore_ascii_case(word.as_bytes()));
    found.map(|(_, rest)| cursor.0 = rest).is_some()
}

fn two_digits(cursor: &mut Cursor) -> Option<i64> {
    (cursor.digits_ahead() >= 2).then(|| cursor.take_digits(2))
}
