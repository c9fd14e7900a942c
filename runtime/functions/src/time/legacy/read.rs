//! Parsing by a legacy pattern. A number may have any width, and text after the last field is passed over.

use firesteel_library::calendar::parse::Parsed;
use firesteel_library::calendar::{
    Civil, MICROS_PER_DAY, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES, Zone, split_day,
};
use firesteel_types::Config;

use super::days::{date_field, date_of, day_of, week_start};
use super::{Item, Legacy, LegacyPattern};

/// The fields that the text gave, in order, by their letters. Those that mean the same share one.
#[derive(Default)]
struct Found {
    fields: Vec<(char, i64)>,
    zone: Option<Zone>,
}

impl LegacyPattern {
    /// The result's zone is the offset that the text has, or else that of `zone` at that time.
    pub fn parse(&self, mut text: &[u8], zone: &Zone) -> Option<Parsed> {
        let mut found = Found::default();
        for (position, item) in self.items.iter().enumerate() {
            match *item {
                Item::Literal(letter) => text = text.strip_prefix(letter.encode_utf8(&mut [0; 4]).as_bytes())?,
                Item::Field(letter, count) if item.is_number() => {
                    let width = self.items.get(position + 1).is_some_and(Item::is_number).then_some(count);
                    found.add_number(letter, count, self.number(&mut text, width)?, self.kind)?;
                }
                Item::Field(letter, count) => {
                    text = if self.kind == Legacy::Strict { without_blanks(text) } else { text };
                    found.read_word(letter, count, &mut text, zone)?;
                }
            }
        }
        self.resolve(found, zone)
    }

    /// Also gives its number of digits. One that another follows at once has only its `width`.
    fn number(&self, text: &mut &[u8], width: Option<usize>) -> Option<(i64, usize)> {
        let end = width.unwrap_or(usize::MAX).min(text.len());
        let signed = without_blanks(&text[..end]);
        let unsigned = signed.strip_prefix(b"-").filter(|_| self.kind == Legacy::Strict).unwrap_or(signed);
        let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let length = signed.len() - unsigned.len() + digits;
        let value: i32 = std::str::from_utf8(&signed[..length]).ok()?.parse().ok()?;
        *text = &text[end - signed.len() + length..];
        Some((value.into(), digits))
    }

    fn resolve(&self, mut found: Found, zone: &Zone) -> Option<Parsed> {
        let is_strict = self.kind == Legacy::Strict;
        let (day, hour) = (found.day(), found.hour());
        let [minute, second, ticks] = ['m', 's', 'S'].map(|letter| found.get(letter).unwrap_or(0));
        let agrees = |(letter, value): &(char, i64)| match letter {
            'H' => *value == hour,
            'K' => *value == hour % 12,
            'a' => *value == hour / 12,
            _ => date_field(*letter, day).is_none_or(|actual| actual == *value),
        };
        let in_range = [(hour, 24), (minute, 60), (second, 60), (ticks, 1000)].map(|(it, end)| (0..end).contains(&it));
        if is_strict && !(in_range == [true; 4] && found.fields.iter().all(agrees)) {
            return None;
        }
        let fraction = (i128::from(ticks) * 1_000_000 / self.ticks_per_second()) as i64;
        let (more_days, micros) = split_day((), ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND + fraction);
        // Spark keeps the year, month and day of a Julian date.
        let date = date_of(day + more_days);
        let days = Civil { day: 1, ..date }.to_days(()) + date.day - 1;
        let parsed = Parsed { days: Some(days), nanos_of_day: micros * 1000, zone: None };
        let zone = found.zone.or_else(|| Some(Zone::fixed(offset_for(parsed.local()?, zone, is_strict)?)))?;
        Some(Parsed { zone: Some(zone), ..parsed })
    }
}

/// In seconds. A time that the clock shows twice is the later one, and one that it skips is an error if `is_strict`.
fn offset_for(local: i64, zone: &Zone, is_strict: bool) -> Option<i64> {
    let earlier = zone.instant(local)?;
    let later = local.checked_sub(zone.offset(earlier.saturating_add(MICROS_PER_DAY)))?;
    let instant = [later, earlier].into_iter().find(|instant| zone.local(*instant) == local);
    Some((local - instant.or((!is_strict).then_some(earlier))?) / MICROS_PER_SECOND)
}

impl Found {
    fn get(&self, letter: char) -> Option<i64> {
        Some(self.fields[self.recency(letter)?].1)
    }

    /// Where fields compete, the later wins.
    fn recency(&self, letter: char) -> Option<usize> {
        self.fields.iter().position(|(known, _)| *known == letter)
    }

    fn set(&mut self, letter: char, value: i64) {
        self.fields.retain(|(known, _)| *known != letter);
        self.fields.push((letter, value));
    }

    fn add_number(&mut self, letter: char, count: usize, (value, digits): (i64, usize), kind: Legacy) -> Option<()> {
        let is_short_year = if kind == Legacy::Strict { digits == 2 } else { value < 100 };
        let on_dial = |hours: i64| match kind {
            Legacy::Strict if !(1..=hours).contains(&value) => None,
            _ => Some(if value == hours { 0 } else { value }),
        };
        match letter {
            'y' | 'Y' if count <= 2 && is_short_year => self.set(letter, recent_year(value)),
            'k' => self.set('H', on_dial(24)?),
            'h' => self.set('K', on_dial(12)?),
            'L' => self.set('M', value),
            'u' => self.set('E', value),
            _ => self.set(letter, value),
        }
        Some(())
    }

    fn read_word(&mut self, letter: char, count: usize, text: &mut &[u8], session: &Zone) -> Option<()> {
        match letter {
            'G' => self.set('G', name(text, &["BC", "AD"])?),
            'a' => self.set('a', name(text, &["AM", "PM"])?),
            'E' => self.set('E', name(text, &WEEKDAY_NAMES)? + 1),
            'M' | 'L' => self.set('M', name(text, &MONTH_NAMES)? + 1),
            'X' if eat(text, "Z") => self.zone = Some(Zone::utc()),
            'X' => self.zone = Some(offset(text, 2, [None, Some(""), Some(":")][count - 1])?),
            _ => self.zone = Some(any_zone(text, session)?),
        }
        Some(())
    }

    /// Drops the fields that a week of a year overrides.
    fn day(&mut self) -> i64 {
        let in_week = |first: i64, week: i64| week_start(first) + (week - 1) * 7 + self.get('E').unwrap_or(0) % 7;
        if self.recency('Y') > self.recency('y') {
            let day = in_week(day_of(self.get('Y').unwrap_or_default(), 1, 1), self.get('w').unwrap_or(1));
            self.fields.retain(|(letter, _)| !"GyMd".contains(*letter));
            return day;
        }
        let year = self.get('y').unwrap_or(1970);
        let year = if self.get('G') == Some(0) { 1 - year } else { year };
        let (month, new_year) = (self.get('M').unwrap_or(1), day_of(year, 1, 1));
        let first = day_of(year, month, 1);
        let latest =
            |letters: &str| letters.chars().filter(|it| self.get(*it).is_some()).max_by_key(|it| self.recency(*it));
        let way = if self.get('E').is_some() { latest("dDwWF").or(Some('F')) } else { latest("dD").or(latest("wWF")) };
        let value = way.and_then(|way| self.get(way)).unwrap_or(1);
        let day = match way {
            Some('D') => new_year + value - 1,
            Some('w') => in_week(new_year, value),
            Some('W') => in_week(first, value),
            Some('F') => in_week(first, value + i64::from(in_week(first, 1) < first)),
            _ => day_of(year, month, value),
        };
        self.fields.retain(|(letter, _)| *letter != 'Y');
        day
    }

    fn hour(&self) -> i64 {
        let [of_day, of_half, half] = ['H', 'K', 'a'].map(|letter| self.recency(letter));
        match self.get('H') {
            Some(hour) if of_half.is_none() || half.is_none() || of_day > of_half.max(half) => hour,
            _ => self.get('a').unwrap_or(0) * 12 + self.get('K').unwrap_or(0),
        }
    }
}

/// The year with these last two digits, from 80 years ago on.
fn recent_year(digits: i64) -> i64 {
    let first = Civil::of_days((), Config::default().now() / MICROS_PER_DAY).year - 80;
    first + (digits - first).rem_euclid(100)
}

fn without_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| b" \t".contains(byte)).count()..]
}

fn eat(text: &mut &[u8], word: &str) -> bool {
    let found = text.split_at_checked(word.len()).filter(|(ahead, _)| ahead.eq_ignore_ascii_case(word.as_bytes()));
    found.map(|(_, rest)| *text = rest).is_some()
}

/// The position of the name that comes next, in full or by its first three letters.
fn name(text: &mut &[u8], names: &[&str]) -> Option<i64> {
    names.iter().position(|name| eat(text, name) || eat(text, &name[..name.len().min(3)])).map(|index| index as i64)
}

/// A sign and hours, and then minutes if there is a `separator`.
fn offset(text: &mut &[u8], least_hour_digits: usize, separator: Option<&str>) -> Option<Zone> {
    let two_digits = |text: &mut &[u8], least: usize, end: i64| {
        let (digits, rest) = text.split_at(text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count());
        *text = rest;
        std::str::from_utf8(digits).ok()?.parse().ok().filter(|value: &i64| digits.len() >= least && *value < end)
    };
    let sign = name(text, &["-", "+"])? * 2 - 1;
    let hours = two_digits(text, least_hour_digits, 24)?;
    let minutes = separator.map_or(Some(0), |separator| eat(text, separator).then(|| two_digits(text, 2, 60))?)?;
    Some(Zone::fixed(sign * (hours * 60 + minutes) * 60))
}

/// `+0100`, `GMT+1:00`, or a name like `PDT`, which stands for its own offset at any time of the year.
/// The names of the session's zone come first.
fn any_zone(text: &mut &[u8], session: &Zone) -> Option<Zone> {
    /// 2020-01-01 and 2020-07-01.
    const SEASONS: [i64; 2] = [18_262 * MICROS_PER_DAY, 18_444 * MICROS_PER_DAY];
    match text {
        [b'+' | b'-', ..] => return offset(text, 2, Some("")),
        [b'G', b'M', b'T', b'+' | b'-', ..] => return eat(text, "GMT").then(|| offset(text, 1, Some(":")))?,
        _ => {}
    }
    let is_named =
        |instant: &i64| session.abbreviation(*instant).is_some_and(|name| name.len() > 1 && eat(text, &name));
    let own = SEASONS.into_iter().find(is_named).map(|instant| session.offset(instant) / MICROS_PER_SECOND);
    let mut known = || ZONE_NAMES.iter().find(|(_, names)| names.split(',').any(|name| eat(text, name)));
    own.or_else(|| Some((known()?.0 * 3600.0) as i64)).map(Zone::fixed)
}

/// Hours east of UTC. Where several zones share a name, it is with the one that Java finds first.
const ZONE_NAMES: [(f64, &str); 24] = [
    (-10.0, "HST"),
    (-9.0, "AKST"),
    (-8.0, "PST,AKDT,Pacific Standard Time"),
    (-7.0, "MST,PDT,Mountain Standard Time,Pacific Daylight Time"),
    (-6.0, "CST,MDT,Central Standard Time,Mountain Daylight Time"),
    (-5.0, "EST,CDT,Eastern Standard Time,Central Daylight Time"),
    (-4.0, "AST,EDT,Eastern Daylight Time"),
    (-3.5, "NST"),
    (-3.0, "ADT,ART,BRT"),
    (-2.5, "NDT"),
    (0.0, "UTC,GMT,WET,Coordinated Universal Time,Greenwich Mean Time"),
    (1.0, "BST,CET,WAT,WEST,Central European Standard Time,British Summer Time"),
    (2.0, "CAT,CEST,EET,IST,SAST,Central European Summer Time"),
    (3.0, "EAT,EEST,IDT,MSK"),
    (5.0, "PKT"),
    (5.5, "India Standard Time"),
    (7.0, "ICT,WIB"),
    (8.0, "AWST,HKT,SGT,China Standard Time"),
    (9.0, "JST,KST,Japan Standard Time"),
    (9.5, "ACST"),
    (10.0, "AEST"),
    (11.0, "AEDT"),
    (12.0, "NZST"),
    (13.0, "NZDT"),
];
