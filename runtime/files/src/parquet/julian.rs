//! Dates and times from Spark 2 and Spark's legacy mode, which count days before October 1582 in the Julian calendar.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use super::convert::MICROS_PER_DAY;

/// The footer key for the version of Spark that wrote a file, and one from which a reader knows that its dates are
/// Gregorian, whatever its own settings.
pub const VERSION_MARK: &str = "org.apache.spark.version";
pub const GREGORIAN_VERSION: &str = "4.3.0";

/// 1582-10-15, from which the two calendars agree.
const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// 1900-01-01, before which Java's old time zones know only today's standard offset.
const FIRST_ZONED_MICROS: i64 = -25_567 * MICROS_PER_DAY;

#[derive(Clone, Debug)]
pub struct Calendar {
    pub is_julian: bool,
    pub int96_is_julian: bool,
    zone: TimeZone,
}

impl Calendar {
    /// `footer` looks up a key of the file. A file that Spark did not write follows the two `unmarked` flags.
    pub fn of_file<'a>(footer: impl Fn(&str) -> Option<&'a str>, unmarked: [bool; 2]) -> Calendar {
        let version = footer(VERSION_MARK);
        let is_julian = |since: &str, mark: &str, unmarked: bool| {
            version.map_or(unmarked, |version| version < since || footer(mark).is_some())
        };
        let int96_is_julian = is_julian("3.1.0", "org.apache.spark.legacyINT96", unmarked[1]);
        let is_julian = is_julian("3.0.0", "org.apache.spark.legacyDateTime", unmarked[0]);
        let named = || TimeZoneDatabase::bundled().get(footer("org.apache.spark.timeZone")?).ok();
        let zone = if is_julian || int96_is_julian { named().unwrap_or_else(TimeZone::system) } else { TimeZone::UTC };
        Calendar { is_julian, int96_is_julian, zone }
    }

    /// The Gregorian day with the same year, month and day of the month as a Julian one.
    pub fn rebase_day(day: i32) -> i32 {
        /// Days from 0000-03-01 in the Julian calendar to the epoch.
        const EPOCH: i64 = 719_470;
        if day >= FIRST_GREGORIAN_DAY {
            return day;
        }
        // With years that start in March, the calendars drift by a day at the start of three centuries in four.
        let century = (i64::from(day) + EPOCH).div_euclid(36_525);
        day.saturating_add((2 - century + century.div_euclid(4)) as i32)
    }

    /// The instant at which the writer's wall clock showed the same date and time.
    pub fn rebase_instant(&self, micros: i64) -> Option<i64> {
        if micros >= FIRST_ZONED_MICROS {
            return Some(micros);
        }
        let local = micros.checked_add(i64::from(self.standard_offset().seconds()) * 1_000_000)?;
        let day = i32::try_from(local.div_euclid(MICROS_PER_DAY)).ok()?;
        let local = local.checked_add(i64::from(Calendar::rebase_day(day) - day) * MICROS_PER_DAY)?;
        let clock = Offset::UTC.to_datetime(Timestamp::from_microsecond(local).ok()?);
        Some(self.zone.to_timestamp(clock).ok()?.as_microsecond())
    }

    /// The smaller of the offsets in a recent January and July.
    fn standard_offset(&self) -> Offset {
        let at = |seconds| self.zone.to_offset(Timestamp::constant(seconds, 0));
        at(1_735_689_600).min(at(1_751_328_000))
    }
}
