//! Rounding to a number of decimal places.

use firesteel_ir::{Builder, Reg, Unary};
use firesteel_library::decimal::{self, Rounding};
use firesteel_library::routine::compute;
use firesteel_types::{DataType, Datum, Result};
use firesteel_values::Value;

use super::{overflow, to_result_width};
use crate::Expr;
use crate::casts::{fit_decimal, integer_range, unscaled, wrap_integer};
use crate::framework::Param::*;
use crate::framework::{Errors, Registry, Resolving, Site, as_decimal, bounded_decimal};

/// Every double is a whole multiple of ten to the minus this, and less than ten to it.
const MOST_PLACES: i64 = 400;

/// The greatest power of ten that a double holds exactly.
const MOST_EXACT_POWER: i32 = 22;

pub(super) fn declare(r: &mut Registry) {
    for (name, rounding) in [("round", Rounding::HalfUp), ("bround", Rounding::HalfEven)] {
        r.function(name, [Numeric, Constant(&Int)])
            .defaults([Expr::int(0)])
            .typed(type_rounded)
            .nullable()
            .fails_under_ansi()
            .cheap()
            .body(move |b, [x, _]| rounded(b, &x, rounding));
    }
    for (names, op, rounding) in
        [(&["ceil", "ceiling"][..], Unary::Ceil, Rounding::Ceiling), (&["floor"], Unary::Floor, Rounding::Floor)]
    {
        r.function(names[0], [OneOf(&[Double, Decimal, Integral])])
            .aliases(&names[1..])
            .typed(type_whole)
            .fails_under_ansi()
            .capitals()
            .nullable()
            .cheap()
            .body(move |b, [x]| match b.arg_type(0) {
                DataType::Double => {
                    let (whole, limit) = (b.unary(op, x.reg()), i64::MAX as f64);
                    b.fail_if(
                        b.and(b.ansi(), b.or(b.lt(whole, -limit), b.ge(whole, limit))),
                        &overflow("long overflow", ""),
                    );
                    Value::of(b, b.unary(Unary::ToInt, whole))
                }
                _ => rounded(b, &x, rounding),
            });
        r.function(names[0], [Decimal, Constant(&Int)])
            .aliases(&names[1..])
            .typed(type_rounded)
            .nullable()
            .fails()
            .cheap()
            .body(move |b, [x, _]| rounded(b, &x, rounding));
    }
    r.function("rint", [Double]).nullable().cheap().body(|b, [x]| b.unary(Unary::RoundEven, x.reg()));
}

fn type_whole(call: &mut Resolving) -> Result<DataType> {
    call.may_fail = *call.type_of(0) == DataType::Double;
    Ok(match *call.type_of(0) {
        DataType::Decimal { precision, scale } => bounded_decimal(precision - scale + u8::from(scale > 0), 0),
        _ => DataType::Long,
    })
}

/// Leaves the number of places as the call's detail.
fn type_rounded(call: &mut Resolving) -> Result<DataType> {
    let places = call.args[1].as_literal().and_then(Datum::as_int).unwrap_or_default().clamp(-MOST_PLACES, MOST_PLACES);
    call.detail = places;
    let DataType::Decimal { precision, scale } = *call.type_of(0) else {
        call.may_fail = call.type_of(0).is_integral() && places < 0;
        return Ok(call.type_of(0).clone());
    };
    let (whole, scale) = (i64::from(precision - scale) + 1, places.clamp(0, scale.into()));
    let precision = whole.max(1 - places) + scale;
    (call.may_fail, call.errors) = (precision > DataType::MAX_PRECISION.into(), Errors::Always);
    Ok(bounded_decimal(precision.min(u8::MAX.into()) as u8, scale as u8))
}

fn rounded(b: &Site, x: &Value, rounding: Rounding) -> Value {
    let places = b.detail() as i32;
    if b.result().is_floating() {
        return Value::of(b, to_result_width(b, round_float(b, x.reg(), places, rounding)));
    }
    let ((value, scale), (_, result_scale)) =
        (unscaled(b, x, b.arg_type(0)), as_decimal(b.result()).unwrap_or_default());
    let kept = places.min(scale.into());
    let result =
        value.shifted(b, kept - i32::from(scale), rounding).shifted(b, i32::from(result_scale) - kept, rounding);
    if !b.result().is_integral() {
        return fit_decimal(b, result);
    }
    if b.may_fail() && b.ansi() {
        let (least, most) = integer_range(b.result());
        b.fail_if(
            b.not(b.and(result.wide.fits_int(b), b.within(result.wide.low, least, most))),
            &overflow("Overflow", ""),
        );
    }
    Value::of(b, wrap_integer(b, result.wide.low, b.result()))
}

/// To a whole number, with halves away from zero.
pub(super) fn round_half_up(b: &Builder, x: Reg) -> Reg {
    let whole = b.unary(Unary::Truncate, x);
    b.add(whole, b.unary(Unary::Truncate, b.mul(b.sub(x, whole), 2.0)))
}

/// Rounds the digits that the float prints as, not its binary value. A zero result has no sign.
fn round_float(b: &Builder, x: Reg, places: i32, rounding: Rounding) -> Reg {
    if places == 0 {
        let whole = if rounding == Rounding::HalfUp { round_half_up(b, x) } else { b.unary(Unary::RoundEven, x) };
        return b.select(b.lt(b.abs(x), f64::INFINITY), b.add(whole, 0.0), x);
    }
    let by_digits = || {
        compute(b, "round_float", &[x.into()], move |args| {
            let value = args.float(0);
            let digits =
                value.is_finite().then(|| decimal::shortest_digits(value)).filter(|(_, scale)| *scale > places);
            let digits = digits.and_then(|(digits, scale)| decimal::shift(digits, places - scale, rounding));
            digits.map_or(value + 0.0, |digits| decimal::to_float(digits, places))
        })
    };
    let (units, is_exact) = in_units(b, x, places, rounding);
    b.choose(is_exact, || times_power(b, units, -places), || by_digits().reg())
}

/// The whole number of `10^-places` that the float's printed digits round to, and whether that is right:
/// it is if it has at most 14 digits. Then the float prints as a tie exactly when it is the tie's nearest float.
pub(crate) fn in_units(b: &Builder, x: Reg, places: i32, rounding: Rounding) -> (Reg, Reg) {
    let size = b.abs(x);
    let below = b.unary(Unary::Floor, times_power(b, size, places));
    let tie = times_power(b, b.add(below, 0.5), -places);
    let is_odd = b.ne(b.mul(b.unary(Unary::Floor, b.mul(below, 0.5)), 2.0), below);
    let goes_up = b.or(b.gt(size, tie), b.and(b.eq(size, tie), b.or(rounding == Rounding::HalfUp, is_odd)));
    let units = b.add(below, b.select(goes_up, 1.0, 0.0));
    // Past 2^53, Java prints more digits than the fewest.
    let is_short = if places < 0 { b.and(b.lt(below, 1e14), b.lt(size, 2f64.powi(53))) } else { b.lt(below, 1e14) };
    (b.select(b.lt(x, 0.0), b.sub(0.0, units), units), b.and(places.abs() <= MOST_EXACT_POWER, is_short))
}

/// Rounds once, since it never uses a negative power, which would not be exact.
fn times_power(b: &Builder, value: Reg, exponent: i32) -> Reg {
    let power = decimal::power_of_ten(exponent.abs().min(MOST_EXACT_POWER) as u8) as f64;
    if exponent < 0 { b.div(value, power) } else { b.mul(value, power) }
}
