//! Decimals of up to 38 digits, held as unscaled integers: exact arithmetic and text in Rust.

pub mod ir;

use arrow::datatypes::i256;

use crate::number::{Digits, write_text};

pub const MAX_DIGITS: u8 = 38;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    /// Towards zero.
    Down,
}

/// `exponent` is at most 38.
pub fn power_of_ten(exponent: u8) -> i128 {
    const POWERS: [i128; 39] = {
        let (mut powers, mut index) = ([1; 39], 1);
        while index < 39 {
            powers[index] = powers[index - 1] * 10;
            index += 1;
        }
        powers
    };
    POWERS[usize::from(exponent)]
}

pub fn fits(unscaled: i128, precision: u8) -> bool {
    unscaled.unsigned_abs() < power_of_ten(precision) as u128
}

/// `value * 10^shift`, rounded; None past 128 bits.
pub fn shift(value: i128, shift: i32, rounding: Rounding) -> Option<i128> {
    divide(value, 1, shift, rounding)
}

/// `dividend / divisor * 10^shift`, rounded; None for a zero divisor or past 128 bits.
pub fn divide(dividend: i128, divisor: i128, shift: i32, rounding: Rounding) -> Option<i128> {
    let narrow = || {
        let power = u8::try_from(shift.unsigned_abs()).ok().filter(|digits| *digits <= MAX_DIGITS).map(power_of_ten)?;
        let (dividend, divisor) =
            if shift < 0 { (dividend, divisor.checked_mul(power)?) } else { (dividend.checked_mul(power)?, divisor) };
        let quotient = dividend.checked_div(divisor)?;
        let rest = (dividend - quotient * divisor).unsigned_abs();
        let half = rest.cmp(&(divisor.unsigned_abs() - rest));
        Some(if rest == 0 {
            quotient
        } else {
            quotient + rounding.step(quotient, (dividend < 0) != (divisor < 0), half)
        })
    };
    narrow().or_else(|| divide_wide(wide(dividend), wide(divisor), shift, rounding))
}

/// `a * b * 10^shift`, with halves rounded up.
pub fn multiply(a: i128, b: i128, shift: i32) -> Option<i128> {
    match a.checked_mul(b) {
        Some(product) => divide(product, 1, shift, Rounding::HalfUp),
        None => divide_wide(wide(a).checked_mul(wide(b))?, i256::ONE, shift, Rounding::HalfUp),
    }
}

/// Applies `operation` to two values at the greater of their scales, and rounds its result to `scale`.
pub fn aligned(
    values: [i128; 2],
    scales: [u8; 2],
    scale: u8,
    operation: impl Fn(i256, i256) -> Option<i256>,
) -> Option<i128> {
    let common = scales[0].max(scales[1]);
    let [a, b] = [0, 1].map(|side| wide(values[side]).checked_mul(wide(power_of_ten(common - scales[side]))));
    divide_wide(operation(a?, b?)?, i256::ONE, i32::from(scale) - i32::from(common), Rounding::HalfUp)
}

fn divide_wide(dividend: i256, divisor: i256, shift: i32, rounding: Rounding) -> Option<i128> {
    if dividend == i256::ZERO && divisor != i256::ZERO {
        return Some(0);
    }
    // Any greater power leaves the same quotient of zero, with less than a half over.
    let power = wide(10).checked_pow(shift.max(-76).unsigned_abs())?;
    let (dividend, divisor) =
        if shift < 0 { (dividend, divisor.checked_mul(power)?) } else { (dividend.checked_mul(power)?, divisor) };
    let quotient = dividend.checked_div(divisor)?;
    let rest = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let (quotient, half) = (quotient.to_i128()?, rest.cmp(&divisor.wrapping_abs().wrapping_sub(rest)));
    let negative = dividend.is_negative() != divisor.is_negative();
    quotient.checked_add(if rest == i256::ZERO { 0 } else { rounding.step(quotient, negative, half) })
}

fn wide(value: i128) -> i256 {
    i256::from_i128(value)
}

impl Rounding {
    /// What to add to an inexact quotient that was cut towards zero. `half` compares the rest with a half.
    fn step(self, quotient: i128, negative: bool, half: std::cmp::Ordering) -> i128 {
        let away = match self {
            Rounding::HalfUp => half.is_ge(),
            Rounding::HalfEven => half.is_gt() || (half.is_eq() && quotient % 2 != 0),
            Rounding::Floor => negative,
            Rounding::Ceiling => !negative,
            Rounding::Down => false,
        };
        i128::from(away) * if negative { -1 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    Malformed,
    /// More whole digits than this precision leaves room for.
    OutOfRange,
    /// More whole digits than any decimal has.
    Unsupported,
}

/// Reads the syntax of Java's `BigDecimal`, with no blanks around it. Halves round up.
pub fn parse(text: &[u8], precision: u8, scale: u8) -> Result<i128, ParseError> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (number, exponent) = match text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'e')) {
        Some(at) => {
            (&text[..at], std::str::from_utf8(&text[at + 1..]).ok().and_then(|digits| digits.parse::<i32>().ok()))
        }
        None => (text, Some(0)),
    };
    let mut parts = number.splitn(2, |byte| *byte == b'.');
    let (whole, fraction) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let digits = || whole.iter().chain(fraction);
    let well_formed = digits().next().is_some() && digits().all(u8::is_ascii_digit);
    let exponent = exponent.filter(|_| well_formed).ok_or(ParseError::Malformed)?;

    let zeros = digits().take_while(|digit| **digit == b'0').count();
    let whole_digits = whole.len() as i64 - zeros as i64 + i64::from(exponent);
    let kept = whole_digits + i64::from(scale);
    match whole_digits {
        _ if zeros == whole.len() + fraction.len() || kept < 0 => return Ok(0),
        39.. => return Err(ParseError::Unsupported),
        _ if kept > i64::from(precision) => return Err(ParseError::OutOfRange),
        _ => {}
    }
    let mut digits = digits().skip(zeros).map(|digit| i128::from(digit - b'0')).chain(std::iter::repeat(0));
    let value = digits.by_ref().take(kept as usize).fold(0, |value, digit| value * 10 + digit);
    let value = value + i128::from(digits.next() >= Some(5));
    if fits(value, precision) { Ok(if negative { -value } else { value }) } else { Err(ParseError::OutOfRange) }
}

/// Appends the digits with no exponent, as `BigDecimal.toPlainString` does.
pub fn write(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    if unscaled < 0 {
        out.push(b'-');
    }
    write_text(format_args!("{:01$}", unscaled.unsigned_abs(), usize::from(scale) + 1), out);
    if scale > 0 {
        out.insert(out.len() - usize::from(scale), b'.');
    }
}

/// Appends what `BigDecimal.toString` gives, which has an exponent below one millionth.
pub fn write_scientific(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    let more_digits = unscaled.unsigned_abs().checked_ilog10().unwrap_or_default() as u8;
    match scale.checked_sub(more_digits) {
        Some(exponent @ 7..) => {
            write(unscaled, more_digits, out);
            write_text(format_args!("E-{exponent}"), out);
        }
        _ => write(unscaled, scale, out),
    }
}

/// The nearest float.
pub fn to_float<F: std::str::FromStr + Default>(unscaled: i128, scale: i32) -> F {
    format!("{unscaled}e{}", -scale).parse().unwrap_or_default()
}

/// The digits that Java shows for a finite float, and their scale.
pub fn shortest_digits(value: f64) -> (i128, i32) {
    let digits = Digits::of_java_double(value);
    let size = digits.digits().iter().fold(0, |size, digit| size * 10 + i128::from(digit - b'0'));
    (if value < 0.0 { -size } else { size }, digits.digits().len() as i32 - 1 - digits.exponent)
}
