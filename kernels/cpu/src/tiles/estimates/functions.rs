//! Each function to 60 bits or more: the nearest point of a table, and a short series for the step
//! from there. Each also gives the lanes whose argument is in the range where that holds.

use std::f64::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8, mask64x8, u64x8};

use super::pair::Pair;
use super::tables::{LN_2, PER_UNIT, PI, POINTS, Tables};
use crate::tiles::lanes::SHIFTER;

pub(super) const LANES: usize = 8;
const FRACTION_BITS: u32 = 52;

type Estimated<S> = (Pair<f64x8<S>>, mask64x8<S>);

#[derive(Clone, Copy)]
pub(super) struct Functions<S> {
    pub simd: S,
    pub tables: &'static Tables,
}

impl<S: Simd> Functions<S> {
    /// The sine of `x` plus some quarter turns.
    #[inline(always)]
    pub fn sine(self, x: f64x8<S>, quarters: u64) -> Estimated<S> {
        const QUARTER: u64 = POINTS as u64 / 4;
        let (point, step) = self.reduce(x, PI.scaled(2.0 / POINTS as f64));
        let sine = self.entries(&self.tables.sines, point + quarters * QUARTER);
        let cosine = self.entries(&self.tables.sines, point + (quarters + 1) * QUARTER);
        let rounded = step.high + step.low;
        let square = rounded * rounded;
        let sine_rest = self.polynomial(square, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]);
        let sine_rest = (rounded * square).mul_add(sine_rest, step.low);
        let cosine_rest = square * self.polynomial(square, [-0.5, 1.0 / 24.0, -1.0 / 720.0]);
        let lows = cosine.low.mul_add(step.high, sine.low);
        let rest = sine.high.mul_add(cosine_rest, cosine.high.mul_add(sine_rest, lows));
        let result = Pair::product_plus(cosine.high, step.high, sine.high).plus_small(rest);
        // Up to this size the step is off by less than 2^-92, which only a smaller result would show.
        (result, x.abs().simd_lt(16384.0) & result.high.abs().simd_gt(1e-8))
    }

    #[inline(always)]
    pub fn exponential(self, x: f64x8<S>) -> Estimated<S> {
        let (point, step) = self.reduce(x, LN_2.scaled(1.0 / POINTS as f64));
        let power = self.entries(&self.tables.powers, point);
        let rounded = step.high + step.low;
        let series = self.polynomial(rounded, [0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0]);
        let series = (rounded * rounded).mul_add(series, step.low);
        let rest = power.high.mul_add(series, power.low.mul_add(step.high, power.low));
        let doublings = f64x8::from_bits(((point >> POINTS.ilog2()) << FRACTION_BITS) + 1f64.to_bits());
        let result = Pair::product_plus(power.high, step.high, power.high).plus_small(rest);
        (result.scaled(doublings), x.abs().simd_lt(600.0))
    }

    #[inline(always)]
    pub fn logarithm(self, x: f64x8<S>) -> Estimated<S> {
        // x is a power of two times a fraction near one.
        let biased = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> FRACTION_BITS;
        let exponent = biased - (1f64.to_bits() >> FRACTION_BITS);
        let fraction = f64x8::from_bits(x.to_bits() - (exponent << FRACTION_BITS));
        let exponent = f64x8::from_bits(exponent + SHIFTER.to_bits()) - SHIFTER;
        let shifted = fraction.mul_add(PER_UNIT, SHIFTER);
        let point = self.entries(&self.tables.logarithms, shifted.to_bits());
        let ratio = Pair::product(fraction, self.all(PER_UNIT) / (shifted - SHIFTER));
        let step = ratio.high - 1.0;
        let series = self.polynomial(step, [-0.5, 1.0 / 3.0, -0.25, 0.2, -1.0 / 6.0, 1.0 / 7.0, -0.125]);
        let rest = (step * step).mul_add(series, (-step).mul_add(ratio.low, ratio.low));
        let whole = Pair::product(exponent, self.all(LN_2.high));
        let coarse = Pair::ordered_sum(whole.high, point.high);
        let lows = exponent.mul_add(LN_2.low, whole.low) + (coarse.low + point.low);
        let result = Pair::ordered_sum(coarse.high, step).plus_small(lows + rest);
        (result, x.simd_ge(f64::MIN_POSITIVE) & x.simd_le(f64::MAX))
    }

    /// The angle of the point (`x`, `y`).
    #[inline(always)]
    pub fn angle(self, y: Pair<f64x8<S>>, x: Pair<f64x8<S>>) -> Estimated<S> {
        let one = self.all(1.0);
        let (y_sign, x_sign) = (one.copysign(y.high), one.copysign(x.high));
        let (up, across) = (y.scaled(y_sign), x.scaled(x_sign));
        let is_steep = up.high.simd_gt(across.high);
        let short = Pair { high: is_steep.select(across.high, up.high), low: is_steep.select(across.low, up.low) };
        let long = Pair { high: is_steep.select(up.high, across.high), low: is_steep.select(up.low, across.low) };
        let slope = short / long;
        let shifted = slope.high.mul_add(PER_UNIT, SHIFTER);
        let nearest = (shifted - SHIFTER) * (1.0 / PER_UNIT);
        // The tangent of the difference between the two angles.
        let step = Pair { high: slope.high - nearest, low: slope.low }
            / Pair::product_plus(nearest, slope.high, one).plus_small(nearest * slope.low);
        let square = step.high * step.high;
        let rest = (step.high * square).mul_add(self.polynomial(square, [-1.0 / 3.0, 0.2, -1.0 / 7.0]), step.low);
        let point = self.entries(&self.tables.arctangents, shifted.to_bits());
        let shallow = Pair::ordered_sum(point.high, step.high).plus_small(point.low + rest);
        // That is measured from the nearest axis.
        let half_turns = is_steep.select(self.all(0.5), x_sign.mul_add(-0.5, 0.5));
        let turn = shallow.scaled(is_steep.select(-x_sign, x_sign));
        let result = Pair::ordered_sum(half_turns * PI.high, turn.high).plus_small(half_turns * PI.low + turn.low);
        (result.scaled(y_sign), short.high.simd_gt(1e-100) & long.high.simd_lt(1e100))
    }

    /// The square root of one less the square of `x`.
    #[inline(always)]
    pub fn other_leg(self, x: f64x8<S>) -> Pair<f64x8<S>> {
        let square = Pair::product(x, x);
        let difference = Pair::ordered_sum(self.all(1.0), -square.high);
        let area = Pair::ordered_sum(difference.high, difference.low - square.low);
        let root = area.high.sqrt();
        Pair { high: root, low: ((-root).mul_add(root, area.high) + area.low) / (root + root) }
    }

    #[inline(always)]
    pub fn exact(self, high: f64x8<S>) -> Pair<f64x8<S>> {
        Pair { high, low: self.all(0.0) }
    }

    #[inline(always)]
    pub fn all(self, value: f64) -> f64x8<S> {
        f64x8::splat(self.simd, value)
    }

    /// The nearest multiple of `spacing`, as a count in the low bits, and what is left of `x`.
    #[inline(always)]
    fn reduce(self, x: f64x8<S>, spacing: Pair) -> (u64x8<S>, Pair<f64x8<S>>) {
        let shifted = x.mul_add(1.0 / spacing.high, SHIFTER);
        let count = shifted - SHIFTER;
        (shifted.to_bits(), Pair { high: count.mul_add(-spacing.high, x), low: count * -spacing.low })
    }

    #[inline(always)]
    fn entries(self, table: &[Pair; POINTS], points: u64x8<S>) -> Pair<f64x8<S>> {
        macro_rules! entry {
            ($lane:literal) => {{
                let Pair { high, low } = table[points[$lane] as usize % POINTS];
                f64x2::load_array(self.simd, [high, low])
            }};
        }
        let first = entry!(0).combine(entry!(1)).combine(entry!(2).combine(entry!(3)));
        let second = entry!(4).combine(entry!(5)).combine(entry!(6).combine(entry!(7)));
        Pair { high: first.unzip_low(second), low: first.unzip_high(second) }
    }

    /// The coefficients are of rising powers.
    #[inline(always)]
    fn polynomial<const N: usize>(self, x: f64x8<S>, coefficients: [f64; N]) -> f64x8<S> {
        let mut total = self.all(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            total = total.mul_add(x, coefficients[power]);
        }
        total
    }
}
