//! The calendar of `java.util`: Julian until 1582-10-04, and with weeks that start on Sunday.

use firesteel_library::calendar::{Civil, weekday};

/// 1582-10-15.
pub const FIRST_GREGORIAN_DAY: i64 = -141_427;

/// Days from 0000-03-01 in the Julian calendar to 1970-01-01.
const JULIAN_EPOCH: i64 = 719_470;

/// Days since 1970. A month or a day out of its range carries over.
pub fn day_of(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1);
    let gregorian = Civil { year, month, day: 1 }.to_days(()) + day - 1;
    if gregorian >= FIRST_GREGORIAN_DAY {
        return gregorian;
    }
    let (year, from_march) = (year - i64::from(month < 3), (month + 9) % 12);
    (year * 1461).div_euclid(4) + (153 * from_march + 2) / 5 + day - 1 - JULIAN_EPOCH
}

pub fn date_of(day: i64) -> Civil {
    if day >= FIRST_GREGORIAN_DAY {
        return Civil::of_days((), day);
    }
    let quarters = 4 * (day + JULIAN_EPOCH) + 3;
    let (year, in_year) = (quarters.div_euclid(1461), quarters.rem_euclid(1461) / 4);
    let from_march = (5 * in_year + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    Civil { year: year + i64::from(month < 3), month, day: in_year - (153 * from_march + 2) / 5 + 1 }
}

/// The Sunday at or before it.
pub fn week_start(day: i64) -> i64 {
    day - (weekday((), day) + 1) % 7
}

/// The value of a pattern's letter that stands for a part of a date.
pub fn date_field(letter: char, day: i64) -> Option<i64> {
    let date = date_of(day);
    let week_since = |first: i64| (day - week_start(first)) / 7 + 1;
    // The first week of a year is the one with its first day.
    let week_year = date_of(week_start(day) + 6).year;
    Some(match letter {
        'G' => (date.year > 0).into(),
        'y' => date.year.max(1 - date.year),
        'Y' => week_year,
        'M' | 'L' => date.month,
        'd' => date.day,
        'D' => day - day_of(date.year, 1, 1) + 1,
        'w' => week_since(day_of(week_year, 1, 1)),
        'W' => week_since(day_of(date.year, date.month, 1)),
        'F' => (day - day_of(date.year, date.month, 1)) / 7 + 1,
        'E' | 'u' => weekday((), day) + 1,
        _ => return None,
    })
}
