//! Dates and times in the lenient ISO 8601 forms that SQL casts and literals take.

use super::{Civil, Clock, MICROS_PER_DAY, Zone, split_day};

/// `[+-]yyyy*[-[m]m[-[d]d[( |T)anything]]]`, with blanks around it.
pub fn date(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(trim(text));
    let (date, is_complete) = cursor.date(7)?;
    let is_finished = cursor.0.is_empty() || (is_complete && matches!(cursor.0[0], b' ' | b'T'));
    date.checked_days().filter(|days| is_finished && i32::try_from(*days).is_ok())
}

/// What a timestamp's text said.
#[derive(Clone)]
pub struct Parsed {
    /// None if the text was only a time of day.
    pub days: Option<i64>,
    pub nanos_of_day: i64,
    pub zone: Option<Zone>,
}

impl Parsed {
    /// The time on the wall clock, whatever the zone. None for a time of day alone, or out of range.
    pub fn local(&self) -> Option<i64> {
        let micros = i128::from(self.days?) * i128::from(MICROS_PER_DAY) + i128::from(self.nanos_of_day / 1000);
        micros.try_into().ok()
    }

    /// In the text's own zone, or else in `default`. A time of day alone is today's.
    pub fn instant(&self, default: &Zone) -> Option<i64> {
        let zone = self.zone.as_ref().unwrap_or(default);
        let days = self.days.unwrap_or_else(|| split_day((), zone.local(jiff::Timestamp::now().as_microsecond())).0);
        zone.instant(Parsed { days: Some(days), nanos_of_day: self.nanos_of_day, zone: None }.local()?)
    }
}

/// `[+-]yyyy*[-[m]m[-[d]d[( |T)time]]]` or `[T]time`, where a time is `[h]h[:[m]m[:[s]s[.digits][zone]]]`.
pub fn timestamp(text: &[u8]) -> Option<Parsed> {
    let mut cursor = Cursor(trim(text));
    if let Some((date, clock)) = cursor.full_date_and_time() {
        let nanos_of_day = cursor.nanos_of_day(clock)?;
        return Some(Parsed { days: Some(date.checked_days()?), nanos_of_day, zone: cursor.zone()? });
    }
    let is_time = cursor.eat(b'T') || cursor.0.iter().find(|byte| !byte.is_ascii_digit()) == Some(&b':');
    let mut days = None;
    if !is_time {
        let (date, is_complete) = cursor.date(6)?;
        days = Some(date.checked_days()?);
        if cursor.0.is_empty() {
            return Some(Parsed { days, nanos_of_day: 0, zone: None });
        }
        (is_complete && (cursor.eat(b' ') || cursor.eat(b'T'))).then_some(())?;
    }
    let (nanos_of_day, has_seconds) = cursor.time()?;
    (has_seconds || cursor.0.is_empty()).then_some(())?;
    Some(Parsed { days, nanos_of_day, zone: cursor.zone()? })
}

/// Nanoseconds since midnight from `[T][h]h:[m]m[:[s]s[.digits]][ AM| PM]`.
pub fn time(text: &[u8]) -> Option<i64> {
    const HALF_DAY: i64 = MICROS_PER_DAY * 500;
    let text = trim(text);
    let (clock, suffix) = text.split_at(text.len().saturating_sub(2));
    let half = [b"AM", b"PM"].iter().position(|name| suffix.eq_ignore_ascii_case(*name));
    let parsed = timestamp(if half.is_some() { clock } else { text })?;
    let nanos = Some(parsed.nanos_of_day).filter(|_| parsed.days.is_none() && parsed.zone.is_none())?;
    match half {
        Some(half) => {
            (HALF_DAY / 12..HALF_DAY / 12 * 13).contains(&nanos).then_some(nanos % HALF_DAY + half as i64 * HALF_DAY)
        }
        None => Some(nanos),
    }
}

/// Without the blanks and control characters at its ends.
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [0..=b' ' | 0x7F, rest @ ..] | [rest @ .., 0..=b' ' | 0x7F] = text {
        text = rest;
    }
    text
}

pub(super) struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    pub fn eat(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    pub fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// Takes `count` digits, which are there.
    pub fn take_digits(&mut self, count: usize) -> i64 {
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits.iter().fold(0, |number: i64, digit| number.saturating_mul(10).saturating_add(i64::from(digit - b'0')))
    }

    /// Takes `count` digits after a decimal point as nanoseconds.
    pub fn take_nanos(&mut self, count: usize) -> i64 {
        let kept = count.min(9);
        let nanos = self.take_digits(kept) * 10_i64.pow(9 - kept as u32);
        self.take_digits(count - kept);
        nanos
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let count = self.digits_ahead();
        (least..=most).contains(&count).then(|| self.take_digits(count))
    }

    /// Also says whether the day was given.
    fn date(&mut self, most_year_digits: usize) -> Option<(Civil, bool)> {
        let sign = if !self.eat(b'+') && self.eat(b'-') { -1 } else { 1 };
        let year = sign * self.number(4, most_year_digits)?;
        let month = if self.eat(b'-') { self.number(1, 2)? } else { 1 };
        let has_day = self.eat(b'-');
        Some((Civil { year, month, day: if has_day { self.number(1, 2)? } else { 1 } }, has_day))
    }

    /// Nanoseconds, and whether the seconds were given.
    fn time(&mut self) -> Option<(i64, bool)> {
        let (mut parts, mut count) = ([self.number(1, 2)?, 0, 0], 1);
        while count < 3 && self.eat(b':') {
            parts[count] = self.number(1, 2)?;
            count += 1;
        }
        let [hour, minute, second] = parts;
        (count == 3 || !self.0.starts_with(b".")).then_some(())?;
        Some((self.nanos_of_day(Clock { hour, minute, second, microsecond: 0 })?, count == 3))
    }

    /// Takes `yyyy-MM-dd HH:mm:ss` with every digit there, the form of nearly all timestamps, in one step.
    #[inline(always)]
    fn full_date_and_time(&mut self) -> Option<(Civil, Clock)> {
        let (text, rest) = self.0.split_first_chunk::<19>()?;
        let fits = |(found, wanted): (&u8, &u8)| match wanted {
            b'0' => found.is_ascii_digit(),
            b' ' => matches!(found, b' ' | b'T'),
            _ => found == wanted,
        };
        let has_form = text.iter().zip(b"0000-00-00 00:00:00").fold(true, |all, pair| all & fits(pair));
        (has_form && !rest.first().is_some_and(u8::is_ascii_digit)).then_some(())?;
        self.0 = rest;
        let pair = |at: usize| i64::from(text[at] - b'0') * 10 + i64::from(text[at + 1] - b'0');
        let date = Civil { year: pair(0) * 100 + pair(2), month: pair(5), day: pair(8) };
        Some((date, Clock { hour: pair(11), minute: pair(14), second: pair(17), microsecond: 0 }))
    }

    /// Takes any fraction that follows the seconds of `clock`.
    #[inline(always)]
    fn nanos_of_day(&mut self, clock: Clock) -> Option<i64> {
        let nanos = if self.eat(b'.') { self.take_nanos(self.digits_ahead()) } else { 0 };
        (clock.hour < 24 && clock.minute < 60 && clock.second < 60).then(|| clock.to_micros(()) * 1000 + nanos)
    }

    /// What is left of the text, which must be a zone or nothing.
    #[inline(always)]
    fn zone(&self) -> Option<Option<Zone>> {
        match self.0 {
            [] => Some(None),
            b"Z" | b"+00:00" | b"+0000" => Some(Some(Zone::utc())),
            rest => Zone::parse(std::str::from_utf8(trim(rest)).ok()?).map(Some),
        }
    }
}
