//! Numbers of about 106 bits, as the sum of two doubles or of two vectors of them.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::{Simd, SimdFloat, f64x8};

pub(super) trait Float:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// `self * factor + term`, rounded once.
    fn fused(self, factor: Self, term: Self) -> Self;
}

impl Float for f64 {
    fn fused(self, factor: f64, term: f64) -> f64 {
        self.mul_add(factor, term)
    }
}

impl<S: Simd> Float for f64x8<S> {
    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add_precise(factor, term)
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Pair<T = f64> {
    pub high: T,
    pub low: T,
}

impl<T: Float> Pair<T> {
    /// Exact if `large` is zero or no smaller than `small`.
    #[inline(always)]
    pub fn ordered_sum(large: T, small: T) -> Pair<T> {
        let high = large + small;
        Pair { high, low: (large - high) + small }
    }

    /// Exact.
    #[inline(always)]
    pub fn product(a: T, b: T) -> Pair<T> {
        let high = a * b;
        Pair { high, low: a.fused(b, -high) }
    }

    /// `a * b + c`, where `c` is zero or within a factor of two of the result.
    #[inline(always)]
    pub fn product_plus(a: T, b: T, c: T) -> Pair<T> {
        let high = a.fused(b, c);
        Pair { high, low: a.fused(b, c - high) }
    }

    /// Exact for a power of two.
    #[inline(always)]
    pub fn scaled(self, factor: T) -> Pair<T> {
        Pair { high: self.high * factor, low: self.low * factor }
    }

    #[inline(always)]
    pub fn plus_small(self, small: T) -> Pair<T> {
        Pair { high: self.high, low: self.low + small }
    }
}

impl Pair {
    /// Exact.
    fn sum(a: f64, b: f64) -> Pair {
        let high = a + b;
        let from_b = high - a;
        Pair { high, low: (a - (high - from_b)) + (b - from_b) }
    }
}

impl From<f64> for Pair {
    fn from(high: f64) -> Pair {
        Pair { high, low: 0.0 }
    }
}

impl Add for Pair {
    type Output = Pair;

    fn add(self, other: Pair) -> Pair {
        let Pair { high, low } = Pair::sum(self.high, other.high);
        Pair::sum(high, low + (self.low + other.low))
    }
}

impl Sub for Pair {
    type Output = Pair;

    fn sub(self, other: Pair) -> Pair {
        self + other.scaled(-1.0)
    }
}

impl Mul for Pair {
    type Output = Pair;

    fn mul(self, other: Pair) -> Pair {
        let Pair { high, low } = Pair::product(self.high, other.high);
        Pair::ordered_sum(high, low + (self.high * other.low + self.low * other.high))
    }
}

impl<T: Float> Div for Pair<T> {
    type Output = Pair<T>;

    #[inline(always)]
    fn div(self, divisor: Pair<T>) -> Pair<T> {
        let high = self.high / divisor.high;
        let rest = (-high).fused(divisor.high, self.high) + (-high).fused(divisor.low, self.low);
        Pair { high, low: rest / divisor.high }
    }
}
