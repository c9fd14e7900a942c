//! The proleptic Gregorian calendar and time zones, in IR and in plain Rust.
//!
//! A date is days since 1970-01-01. A timestamp is microseconds since its midnight, either in UTC
//! (an instant) or on a wall clock (local).

mod civil;
pub mod parse;
mod pattern;
mod zone;

pub use civil::{Civil, Clock, Integers, add_months, day_of_year, days_in_month, iso_week, split_day, weekday};
pub use pattern::{FixedPattern, Pattern, Purpose};
pub use zone::Zone;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub const WEEKDAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
