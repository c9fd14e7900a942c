//! Dates as year, month and day, without branches. Each formula is written once over [`Integers`],
//! so it takes a `&Builder` and registers, or `()` and plain numbers.

use firesteel_ir::{Builder, Reg};

use super::{MICROS_PER_DAY, MICROS_PER_SECOND};

/// The arithmetic that the formulas need.
pub trait Integers: Copy {
    type Int: Copy;
    fn number(self, value: i64) -> Self::Int;
    fn plus(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn minus(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn times(self, a: Self::Int, factor: i64) -> Self::Int;
    /// Of a number that is not negative.
    fn over(self, a: Self::Int, divisor: i64) -> Self::Int;
    fn shifted(self, a: Self::Int, bits: i64) -> Self::Int;
    fn top_bits(self, a: Self::Int, bits: i64) -> Self::Int;

    /// `a * factor + offset`.
    fn linear(self, a: Self::Int, factor: i64, offset: i64) -> Self::Int {
        self.plus(self.times(a, factor), self.number(offset))
    }

    /// -1 if `a < bound`, else 0.
    fn below(self, a: Self::Int, bound: i64) -> Self::Int {
        self.shifted(self.linear(a, 1, -bound), 63)
    }

    fn over_with_rest(self, a: Self::Int, divisor: i64) -> (Self::Int, Self::Int) {
        let quotient = self.over(a, divisor);
        (quotient, self.minus(a, self.times(quotient, divisor)))
    }
}

impl Integers for () {
    type Int = i64;

    fn number(self, value: i64) -> i64 {
        value
    }

    fn plus(self, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    fn times(self, a: i64, factor: i64) -> i64 {
        a.wrapping_mul(factor)
    }

    fn minus(self, a: i64, b: i64) -> i64 {
        a.wrapping_sub(b)
    }

    fn over(self, a: i64, divisor: i64) -> i64 {
        (a as u64 / divisor as u64) as i64
    }

    fn shifted(self, a: i64, bits: i64) -> i64 {
        a >> bits
    }

    fn top_bits(self, a: i64, bits: i64) -> i64 {
        (a as u64 >> (64 - bits)) as i64
    }
}

impl Integers for &Builder {
    type Int = Reg;

    fn number(self, value: i64) -> Reg {
        self.reg(value)
    }

    fn plus(self, a: Reg, b: Reg) -> Reg {
        self.add(a, b)
    }

    fn times(self, a: Reg, factor: i64) -> Reg {
        self.mul(a, factor)
    }

    fn minus(self, a: Reg, b: Reg) -> Reg {
        self.sub(a, b)
    }

    fn over(self, a: Reg, divisor: i64) -> Reg {
        // Tiles vectorise only the signed division.
        self.div(a, divisor)
    }

    fn shifted(self, a: Reg, bits: i64) -> Reg {
        self.shr(a, bits)
    }

    fn top_bits(self, a: Reg, bits: i64) -> Reg {
        self.shr_unsigned(a, 64 - bits)
    }
}

pub(super) const DAYS_PER_ERA: i64 = 146_097;
/// The formulas count from this many 400-year eras before the year 0, so any 32-bit year is positive.
const ERAS: i64 = 6_000_000;
/// From 1 March of that first year to 1970-01-01.
const EPOCH: i64 = ERAS * DAYS_PER_ERA + 719_468;

/// Months and days count from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil<N = i64> {
    pub year: N,
    pub month: N,
    pub day: N,
}

/// After Neri and Schneider, "Euclidean affine functions and their application to calendar algorithms".
impl<N: Copy> Civil<N> {
    pub fn of_days(n: impl Integers<Int = N>, days: N) -> Civil<N> {
        let (century, rest) = n.over_with_rest(n.linear(days, 4, 4 * EPOCH + 3), DAYS_PER_ERA);
        let day_of_century = n.shifted(rest, 2);
        let year = n.shifted(n.linear(day_of_century, 4 * 2_939_745, 3 * 2_939_745), 32);
        let since_march = n.minus(day_of_century, n.shifted(n.times(year, 1461), 2));
        let month = n.shifted(n.linear(since_march, 2141, 197_913), 16);
        let day = n.minus(since_march, n.shifted(n.linear(month, 979, -2919 - 32), 5));
        let in_next_year = n.linear(n.below(month, 13), 1, 1);
        Civil {
            year: n.plus(n.plus(n.linear(century, 100, -400 * ERAS), year), in_next_year),
            month: n.minus(month, n.times(in_next_year, 12)),
            day,
        }
    }

    /// The month is from 1 to 13, the next January. A day past the month's end runs on.
    pub fn to_days(self, n: impl Integers<Int = N>) -> N {
        let before_march = n.below(self.month, 3);
        let year = n.plus(n.linear(self.year, 1, 400 * ERAS), before_march);
        let month = n.minus(self.month, n.times(before_march, 12));
        let century = n.over(year, 100);
        let years = n.plus(n.minus(n.shifted(n.times(year, 1461), 2), century), n.shifted(century, 2));
        n.plus(n.plus(years, n.shifted(n.linear(month, 979, -2919), 5)), n.linear(self.day, 1, -1 - EPOCH))
    }
}

impl Civil {
    /// None unless there is such a day.
    pub fn checked_days(self) -> Option<i64> {
        let exists =
            (1..=12).contains(&self.month) && (1..=days_in_month((), self.year, self.month)).contains(&self.day);
        (exists && self.year.unsigned_abs() <= 999_999_999).then(|| self.to_days(()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock<N = i64> {
    pub hour: N,
    pub minute: N,
    pub second: N,
    pub microsecond: N,
}

impl<N: Copy> Clock<N> {
    /// From the microseconds since midnight.
    pub fn of_micros(n: impl Integers<Int = N>, micros: N) -> Clock<N> {
        let (seconds, microsecond) = n.over_with_rest(micros, MICROS_PER_SECOND);
        // Both products divide exactly within a day.
        let minutes = n.shifted(n.times(seconds, 139_811), 23);
        let hour = n.shifted(n.times(minutes, 1093), 16);
        Clock {
            hour,
            minute: n.minus(minutes, n.times(hour, 60)),
            second: n.minus(seconds, n.times(minutes, 60)),
            microsecond,
        }
    }

    pub fn to_micros(self, n: impl Integers<Int = N>) -> N {
        let seconds = n.plus(n.times(n.plus(n.times(self.hour, 60), self.minute), 60), self.second);
        n.plus(n.times(seconds, MICROS_PER_SECOND), self.microsecond)
    }
}

/// A timestamp's date, and its microseconds since midnight.
pub fn split_day<I: Integers>(n: I, micros: I::Int) -> (I::Int, I::Int) {
    // A day is a multiple of 2^13 microseconds. Shifting that out leaves room to make any timestamp positive.
    const DAYS: i64 = 1 << 27;
    const UNIT: i64 = MICROS_PER_DAY >> 13;
    let days = n.linear(n.over(n.linear(n.shifted(micros, 13), 1, DAYS * UNIT), UNIT), 1, -DAYS);
    (days, n.minus(micros, n.times(days, MICROS_PER_DAY)))
}

/// Monday is 0.
pub fn weekday<I: Integers>(n: I, days: I::Int) -> I::Int {
    // The product wraps to the sevenths of a week that have passed, and k/7 lies in the k-th eighth.
    // The bias outweighs the factor's error on either side of 1970-01-01, a Thursday.
    const SEVENTH: i64 = (u64::MAX / 7) as i64;
    n.top_bits(n.linear(days, SEVENTH, 3 * SEVENTH + (1 << 56)), 3)
}

pub fn days_in_month<I: Integers>(n: I, year: I::Int, month: I::Int) -> I::Int {
    let first_of = |month| Civil { year, month, day: n.number(1) }.to_days(n);
    n.minus(first_of(n.linear(month, 1, 1)), first_of(month))
}

/// 1 January is 1.
pub fn day_of_year<I: Integers>(n: I, days: I::Int) -> I::Int {
    n.minus(days, Civil { year: Civil::of_days(n, days).year, month: n.number(1), day: n.number(0) }.to_days(n))
}

/// The ISO 8601 week's year and number.
pub fn iso_week<I: Integers>(n: I, days: I::Int) -> (I::Int, I::Int) {
    let thursday = n.linear(n.minus(days, weekday(n, days)), 1, 3);
    (Civil::of_days(n, thursday).year, n.over(n.linear(day_of_year(n, thursday), 1, 6), 7))
}

/// Keeps the day of the month, or takes the last if the new month is too short.
pub fn add_months(b: &Builder, days: Reg, months: Reg) -> Reg {
    let date = Civil::of_days(b, days);
    let (years, month) = b.floor_div_mod(b.add(b.sub(date.month, 1), months), 12);
    let (year, month) = (b.add(date.year, years), b.add(month, 1));
    Civil { year, month, day: b.min(date.day, days_in_month(b, year, month)) }.to_days(b)
}
