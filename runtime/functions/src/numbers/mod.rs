//! Arithmetic, rounding, mathematics, bits and random numbers.

mod arithmetic;
mod bits;
mod intervals;
mod maths;
mod random;
mod rounding;

use firesteel_ir::{Fault, Reg, Unary};
use firesteel_types::DataType;
pub(crate) use rounding::in_units;

pub(crate) use self::arithmetic::show_sign;
pub(crate) use self::intervals::{DIVIDED_BY_ZERO, INTERVAL_OVERFLOW};
pub(crate) use self::random::{SEED, take_seed};
pub use self::random::{fresh_seed, with_seeds_of};
use crate::framework::{Registry, Site};

pub(crate) fn declare(r: &mut Registry) {
    arithmetic::declare(r);
    intervals::declare(r);
    rounding::declare(r);
    maths::declare(r);
    bits::declare(r);
    random::declare(r);
}

/// The fault of a result that its type cannot hold. `instead` names a function that tolerates it.
pub(crate) fn overflow(what: &str, instead: &str) -> Fault {
    let hint = if instead.is_empty() {
        String::new()
    } else {
        format!(" Use '{instead}' to tolerate overflow and return NULL instead.")
    };
    Fault::new("Arithmetic", "ARITHMETIC_OVERFLOW", "").with_message(format!(
        "{what}.{hint} If necessary set \"spark.sql.ansi.enabled\" to \"false\" to bypass this error."
    ))
}

/// A double as the call's result, which may be a `float`.
fn to_result_width(b: &Site, value: Reg) -> Reg {
    if *b.result() == DataType::Float { b.unary(Unary::RoundToSingle, value) } else { value }
}
