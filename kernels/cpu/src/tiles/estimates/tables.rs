//! Each function at evenly spaced points, worked out from its series at first use.

use std::array::from_fn;
use std::sync::LazyLock;

use super::pair::Pair;

pub(super) const PI: Pair = Pair { high: std::f64::consts::PI, low: 1.224_646_799_147_353_2e-16 };
pub(super) const LN_2: Pair = Pair { high: std::f64::consts::LN_2, low: 2.319_046_813_846_299_6e-17 };

/// Every table has this many entries, so that a masked index needs no check.
pub(super) const POINTS: usize = 256;
/// The points of the logarithm and the arctangent are multiples of one over this.
pub(super) const PER_UNIT: f64 = 128.0;
const SERIES_TERMS: u32 = 32;

pub(super) static TABLES: LazyLock<Tables> = LazyLock::new(Tables::new);

pub(super) struct Tables {
    /// Around the circle.
    pub sines: [Pair; POINTS],
    /// Of two, from 1 up to 2.
    pub powers: [Pair; POINTS],
    /// Of the reciprocal of each point's rounded reciprocal.
    pub logarithms: [Pair; POINTS],
    pub arctangents: [Pair; POINTS],
}

impl Tables {
    fn new() -> Tables {
        let of_whole = |whole: Pair, index: usize| whole * Pair::from(index as f64 / POINTS as f64);
        // By symmetry, so that the zeros are exact.
        let sine = |index: usize| {
            let (sign, within) = (if index < POINTS / 2 { 1.0 } else { -1.0 }, index % (POINTS / 2));
            sine_and_cosine(of_whole(PI, 2 * within.min(POINTS / 2 - within))).0.scaled(sign)
        };
        // One step of Newton's method doubles the digits of the library's answer.
        let logarithm = |index: usize| {
            let reciprocal = PER_UNIT / index.max(POINTS / 4) as f64;
            let rough = Pair::from(-reciprocal.ln());
            rough + (Pair::from(1.0) - exponential(rough) * reciprocal.into())
        };
        let arctangent = |index: usize| {
            let slope = Pair::from(index as f64 / PER_UNIT);
            let rough = Pair::from(slope.high.atan());
            let (sine, cosine) = sine_and_cosine(rough);
            rough + (slope * cosine - sine) / (cosine + slope * sine)
        };
        Tables {
            sines: from_fn(sine),
            powers: from_fn(|index| exponential(of_whole(LN_2, index))),
            logarithms: from_fn(logarithm),
            arctangents: from_fn(arctangent),
        }
    }
}

/// Each power of `x` over its factorial.
fn series(x: Pair) -> impl Iterator<Item = Pair> {
    (1..=SERIES_TERMS)
        .scan(Pair::from(1.0), move |term, power| Some(std::mem::replace(term, *term * x / f64::from(power).into())))
}

fn exponential(x: Pair) -> Pair {
    series(x).fold(Pair::default(), |total, term| total + term)
}

fn sine_and_cosine(x: Pair) -> (Pair, Pair) {
    let mut totals = [Pair::default(); 4];
    series(x).enumerate().for_each(|(power, term)| totals[power % 4] = totals[power % 4] + term);
    (totals[1] - totals[3], totals[0] - totals[2])
}
