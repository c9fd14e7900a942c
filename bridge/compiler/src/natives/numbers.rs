//! Natives for arithmetic that Python's operators do not offer, and for reading numbers.

use firesteel_ir::{Binary, MathFunction, Type, Unary};
use firesteel_library::number::{float_remainder, parse_int};
use firesteel_library::routine::{self, Args};
use firesteel_values::Data;

use super::{Float, Int, Known, Literal, One, Str, data, natives};
use crate::value::Py;

natives! {
    /// An IR operation on an int or a float, by its name.
    fn unary(e, name: Literal, value: One) {
        use Unary::*;
        let of_floats = [Abs, Sqrt, Floor, Ceil, Truncate, RoundEven, RoundToSingle, Negate, ToInt, ToBits];
        let (operation, operand) = match of_floats.into_iter().find(|operation| format!("{operation:?}") == *name) {
            Some(operation) => (operation, super::take::<Float>(e, &value)?),
            None => {
                let of_ints = [ToFloat, LeadingZeros, CountOnes, Not];
                let operation = of_ints.into_iter().find(|operation| format!("{operation:?}") == *name);
                (operation.expect("the name of an operation"), super::take::<Int>(e, &value)?)
            }
        };
        let result = e.b.unary(operation, operand);
        Ok(if e.b.type_of(result) == Type::Int { Py::Int(result) } else { Py::Float(result) })
    }

    /// An IR operation on two ints, which wraps and never fails, by its name.
    fn wrapping(e, name: Literal, x: Int, y: Int) {
        use Binary::*;
        let operations = [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft];
        let operation = operations.into_iter().find(|operation| format!("{operation:?}") == *name);
        Ok(Py::Int(e.b.binary(operation.expect("the name of an operation"), x, y)))
    }

    /// Gives an infinity or NaN for a zero divisor.
    fn divide(e, x: Float, y: Float) { Ok(Py::Float(e.b.div(x, y))) }

    fn within(e, value: Int, low: Known, high: Known) { Ok(Py::Bool(e.b.within(value, low, high))) }

    /// A function of the platform's C library. One of one argument takes it twice.
    fn math(e, name: Literal, x: Float, y: Float) {
        let function = FUNCTIONS.iter().find(|function| *function.name == *name).expect("the name of a C function");
        Ok(Py::Float(e.b.math(function, x, y)))
    }

    /// The int that is written with an optional sign and digits alone, or None.
    fn plain_int(e, text: Str) {
        let parsed = parse_int(e.b, &text);
        Ok(Py::optional(e.b, parsed.is_whole(e.b, &text), Py::Int(parsed.value)))
    }

    /// As `int` reads ASCII, or None where that raises ValueError. The base is from 2 to 36.
    fn parse_int(e, text: Str, base: Int) {
        let body = |args: &Args| read_int(&args.text(0), args.int(1) as u32);
        let result = routine::compute(e.b, "python_int", &[data(&text), Data::Scalar(base)], body);
        e.replay_if(e.b.not(result.wide(e.b).fits_int(e.b)))?;
        Ok(Py::optional(e.b, result.valid, Py::Int(result.wide(e.b).low)))
    }

    /// As `float` reads ASCII, or None where that raises ValueError.
    fn parse_float(e, text: Str) {
        let result = routine::compute(e.b, "python_float", &[data(&text)], |args| read_float(&args.text(0)));
        Ok(Py::optional(e.b, result.valid, Py::Float(result.reg())))
    }
}

macro_rules! platform_functions {
    ($($one:ident)*; $($two:ident)*) => {
        unsafe extern "C" {
            $(safe fn $one(x: f64) -> f64;)*
            $(safe fn $two(x: f64, y: f64) -> f64;)*
        }

        static FUNCTIONS: &[MathFunction] = &[
            $({
                extern "C" fn evaluate(x: f64, _: f64) -> f64 {
                    $one(x)
                }
                MathFunction { name: stringify!($one), library: "platform", evaluate }
            },)*
            $(MathFunction { name: stringify!($two), library: "platform", evaluate: $two },)*
            MathFunction { name: "fmod", library: "platform", evaluate: remainder },
        ];
    };
}

platform_functions! {
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p cbrt erf erfc;
    pow atan2 hypot
}

extern "C" fn remainder(x: f64, y: f64) -> f64 {
    float_remainder(x, y)
}

fn trim_spaces(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\n', '\x0B', '\x0C', '\r'])
}

/// Past 64 bits, gives some value that is too.
fn read_int(text: &str, base: u32) -> Option<i128> {
    let text = trim_spaces(text);
    let mut digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefix = match base {
        2 => "0b",
        8 => "0o",
        16 => "0x",
        _ => "",
    };
    if !prefix.is_empty() && digits.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix)) {
        digits = digits[2..].strip_prefix('_').unwrap_or(&digits[2..]);
    }
    let mut value: i128 = 0;
    for group in digits.split('_') {
        group.chars().next()?;
        for digit in group.chars() {
            value = (value * i128::from(base) + i128::from(digit.to_digit(base)?)).min(1 << 64);
        }
    }
    // CPython limits the number of digits, zeros too.
    let value = if digits.len() > 640 { 1 << 64 } else { value };
    Some(if text.starts_with('-') { -value } else { value })
}

fn read_float(text: &str) -> Option<f64> {
    let text = trim_spaces(text);
    if !text.contains('_') {
        return text.parse().ok();
    }
    let is_digit = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let are_between_digits = text.match_indices('_').all(|(at, _)| is_digit(at.wrapping_sub(1)) && is_digit(at + 1));
    are_between_digits.then(|| text.replace('_', "").parse().ok())?
}
