//! The C library's own answers for `sin`, `exp` and their kin, in vectors.
//!
//! glibc's sources put the error of each of these at no more than 0.55 ulp. So wherever the true
//! value lies within 0.45 ulp of a double, that double is the library's answer. An estimate here is
//! good to 0.01 ulp, which settles seven lanes in eight; the others call the library.

mod functions;
mod pair;
mod tables;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8, u64x8};
use firesteel_ir::MathFunction;

use super::BLOCK;
use super::lanes::Lanes;
use functions::{Functions, LANES};
use pair::Pair;
use tables::TABLES;

/// A rounding error that this many times over would still be rounded away is under 0.44 ulp.
const MARGIN: f64 = 1.14;

#[derive(Clone, Copy, Debug)]
pub(super) enum Estimate {
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Atan2,
    Exp,
    Log,
}

impl Estimate {
    /// None unless the function is glibc's and `level` has a fused multiply-add.
    pub fn of(function: &MathFunction, level: Level) -> Option<Estimate> {
        let is_glibc = cfg!(all(target_os = "linux", target_env = "gnu")) && function.library == "platform";
        let estimate = match function.name {
            "sin" => Estimate::Sin,
            "cos" => Estimate::Cos,
            "asin" => Estimate::Asin,
            "acos" => Estimate::Acos,
            "atan" => Estimate::Atan,
            "atan2" => Estimate::Atan2,
            "exp" => Estimate::Exp,
            "log" => Estimate::Log,
            _ => return None,
        };
        (is_glibc && fuses_multiply_add(level)).then_some(estimate)
    }

    /// Fills `out`, and returns a bit for each lane that is not settled.
    #[inline(always)]
    pub fn block<S: Simd>(self, simd: S, out: &mut Lanes, a: &Lanes, b: &Lanes) -> u64 {
        let (functions, mut settled) = (Functions { simd, tables: &TABLES }, 0);
        macro_rules! each {
            (|$x:ident, $y:pat_param| $estimate:expr) => {
                for first in (0..BLOCK).step_by(LANES) {
                    let $x = f64x8::from_bits(u64x8::from_slice(simd, &a[first..first + LANES]));
                    let $y = f64x8::from_bits(u64x8::from_slice(simd, &b[first..first + LANES]));
                    let (estimate, is_in_range) = $estimate;
                    let Pair { high, low } = Pair::ordered_sum(estimate.high, estimate.low);
                    high.to_bits().store_slice(&mut out[first..first + LANES]);
                    settled |= (is_in_range & low.mul_add(MARGIN, high).simd_eq(high)).to_bitmask() << first;
                }
            };
        }
        match self {
            Estimate::Sin => each!(|x, _| functions.sine(x, 0)),
            Estimate::Cos => each!(|x, _| functions.sine(x, 1)),
            Estimate::Asin => each!(|x, _| functions.angle(functions.exact(x), functions.other_leg(x))),
            Estimate::Acos => each!(|x, _| functions.angle(functions.other_leg(x), functions.exact(x))),
            Estimate::Atan => each!(|x, _| functions.angle(functions.exact(x), functions.exact(functions.all(1.0)))),
            Estimate::Atan2 => each!(|y, x| functions.angle(functions.exact(y), functions.exact(x))),
            Estimate::Exp => each!(|x, _| functions.exponential(x)),
            Estimate::Log => each!(|x, _| functions.logarithm(x)),
        }
        !settled
    }
}

fn fuses_multiply_add(_level: Level) -> bool {
    #[cfg(target_arch = "x86_64")]
    return _level.as_avx2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}
