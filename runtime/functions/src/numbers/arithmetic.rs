//! The arithmetic operators on integers, floats and decimals.

use firesteel_ir::{Binary, Fault, Reg};
use firesteel_library::decimal::ir::Unscaled;
use firesteel_library::decimal::{self, Rounding};
use firesteel_types::{DataType, Result};
use firesteel_values::{Data, Value, Wide};

use super::maths::FMOD;
use super::{overflow, to_result_width};
use crate::casts::{convert, fit_decimal, integer_range, unscaled, wrap_integer};
use crate::framework::Param::{self, Exact, Numeric, OneOf, Text, Void};
use crate::framework::{Errors, Promotion, Registry, Resolving, Shown, Site, as_decimal};
use crate::logic::promote_operands;

/// What text or an untyped NULL is cast to depends on the other operand.
const OPERAND: Param = OneOf(&[Numeric, Exact(&Text), Void]);

const MOST_DIGITS: i32 = DataType::MAX_PRECISION as i32;

const DIVIDE_BY_ZERO: Fault = Fault::new(
    "Arithmetic",
    "DIVIDE_BY_ZERO",
    "Division by zero. Use `try_divide` to tolerate divisor being 0 and return NULL instead. If necessary set \"spark.sql.ansi.enabled\" to \"false\" to bypass this error.",
);
const REMAINDER_BY_ZERO: Fault = Fault::new(
    "Arithmetic",
    "REMAINDER_BY_ZERO",
    "Remainder by zero. Use `try_mod` to tolerate divisor being 0 and return NULL instead. If necessary set \"spark.sql.ansi.enabled\" to \"false\" to bypass this error.",
);

pub(super) fn declare(r: &mut Registry) {
    for (symbol, try_name, op) in [
        ("+", "try_add", Binary::Add),
        ("-", "try_subtract", Binary::Subtract),
        ("*", "try_multiply", Binary::Multiply),
    ] {
        r.function(symbol, [OPERAND; 2])
            .with_try(try_name)
            .typed(move |call| type_closed(call, op))
            .infix()
            .fails_under_ansi()
            .cheap()
            .body(move |b, [x, y]| match b.result() {
                DataType::Decimal { .. } => fit_decimal(b, decimal_operation(b, op, &x, &y)),
                DataType::Float | DataType::Double => Value::of(b, to_result_width(b, b.binary(op, x.reg(), y.reg()))),
                _ => Value::of(b, integer_operation(b, op, x.reg(), y.reg(), try_name)),
            });
    }
    r.function("/", [OPERAND; 2])
        .with_try("try_divide")
        .typed(type_quotient)
        .infix()
        .nullable()
        .null_unless_ansi()
        .cheap()
        .body(|b, [x, y]| {
            refuse_zero(b, &y, &DIVIDE_BY_ZERO);
            match as_decimal(b.result()).filter(|_| *b.result() != DataType::Double) {
                Some((_, scale)) => fit_decimal(b, decimal_quotient(b, &x, &y, scale, Rounding::HalfUp)),
                None => Value::of(b, b.div(x.reg(), y.reg())),
            }
        });
    r.function("div", [OPERAND; 2]).typed(type_whole_quotient).infix().nullable().null_unless_ansi().cheap().body(
        |b, [x, y]| {
            refuse_zero(b, &y, &DIVIDE_BY_ZERO);
            if *b.arg_type(0) != DataType::Long {
                return decimal_quotient(b, &x, &y, 0, Rounding::Down).wide.low;
            }
            let overflows = b.and(b.eq(x.reg(), i64::MIN), b.eq(y.reg(), -1));
            b.fail_if(b.and(b.ansi(), overflows), &overflow("Overflow in integral divide", "try_divide"));
            b.div(x.reg(), y.reg())
        },
    );
    r.function("%", [OPERAND; 2])
        .alias("mod")
        .with_try("try_mod")
        .typed(type_remainder)
        .infix()
        .nullable()
        .null_unless_ansi()
        .cheap()
        .body(|b, [x, y]| remainder(b, &x, &y, false));
    r.function("pmod", [OPERAND; 2])
        .typed(type_remainder)
        .nullable()
        .null_unless_ansi()
        .cheap()
        .body(|b, [x, y]| remainder(b, &x, &y, true));

    r.function("negative", [Numeric])
        .alias("-")
        .typed(type_sign_change)
        .shown(show_sign)
        .fails_under_ansi()
        .cheap()
        .body(|b, [x]| change_sign(b, &x, |x| b.neg(x), |x| x.negated(b)));
    r.function("abs", [Numeric])
        .typed(type_sign_change)
        .fails_under_ansi()
        .cheap()
        .body(|b, [x]| change_sign(b, &x, |x| b.abs(x), |x| x.abs(b)));
    r.function("positive", [OneOf(&[Numeric, Param::YearMonth, Param::DayTime, Param::Calendar])])
        .shown(|call| format!("(+ {})", call.texts[0]))
        .rewrite(|call| Ok(call.arg(0)));
}

pub(crate) fn show_sign(call: &Shown) -> String {
    if call.name == "-" { format!("(- {})", call.texts[0]) } else { call.call(call.name) }
}

/// Casts the operands to one type, or both to decimals, whose precisions and scales it then gives.
fn meet_operands(call: &mut Resolving) -> Result<Option<[(i32, i32); 2]>> {
    promote_operands(call)?;
    let is_text = [0, 1].map(|position| *call.type_of(position) == DataType::String);
    if call.config.ansi() && is_text == [true; 2] {
        return Err(call.wrong_type(0, "NUMERIC"));
    }
    for position in (0..2).filter(|position| is_text[*position]) {
        let beside_integer = call.config.ansi() && call.type_of(1 - position).is_integral();
        let number = if beside_integer { DataType::Long } else { DataType::Double };
        call.args[position] = convert(&call.args[position], &number, call.mode, &call.config)?;
    }
    let common = call
        .meet([call.type_of(0), call.type_of(1)], Promotion::WithoutText)
        .filter(DataType::is_numeric)
        .unwrap_or(DataType::Double);
    if !matches!(common, DataType::Decimal { .. }) {
        return (0..2).try_for_each(|position| call.cast_arg(position, &common)).map(|()| None);
    }
    let digits = [0, 1].map(|position| as_decimal(call.type_of(position)).or(as_decimal(&common)).unwrap_or_default());
    for (position, (precision, scale)) in digits.into_iter().enumerate() {
        call.cast_arg(position, &DataType::decimal(precision, scale))?;
    }
    Ok(Some(digits.map(|(precision, scale)| (precision.into(), scale.into()))))
}

/// Past 38 digits, fractional ones are given up first, down to six of them.
fn adjusted_decimal(call: &Resolving, precision: i32, scale: i32) -> DataType {
    let is_cut = precision > MOST_DIGITS && allows_loss(call);
    let scale = if is_cut { (MOST_DIGITS - (precision - scale)).max(scale.min(6)) } else { scale };
    DataType::decimal(precision.min(MOST_DIGITS) as u8, scale.min(MOST_DIGITS) as u8)
}

fn allows_loss(call: &Resolving) -> bool {
    call.config.flag("spark.sql.decimalOperations.allowPrecisionLoss")
}

/// For addition, subtraction and multiplication.
fn type_closed(call: &mut Resolving, op: Binary) -> Result<DataType> {
    let Some([(p1, s1), (p2, s2)]) = meet_operands(call)? else {
        call.may_fail = call.type_of(0).is_integral();
        return Ok(call.type_of(0).clone());
    };
    let (precision, scale) = if op == Binary::Multiply {
        (p1 + p2 + 1, s1 + s2)
    } else {
        ((p1 - s1).max(p2 - s2) + s1.max(s2) + 1, s1.max(s2))
    };
    (call.may_fail, call.errors) = (precision > MOST_DIGITS, Errors::NullUnlessAnsi);
    Ok(adjusted_decimal(call, precision, scale))
}

fn type_quotient(call: &mut Resolving) -> Result<DataType> {
    let Some([(p1, s1), (p2, s2)]) = meet_operands(call)? else {
        (0..2).try_for_each(|position| call.cast_arg(position, &DataType::Double))?;
        call.may_fail = !divides_by_other_than(call, &[0.0]);
        return Ok(DataType::Double);
    };
    let scale = (s1 + p2 + 1).max(6);
    if allows_loss(call) {
        return Ok(adjusted_decimal(call, p1 - s1 + s2 + scale, scale));
    }
    // Whole and fractional digits share the loss.
    let (whole, scale) = ((p1 - s1 + s2).min(MOST_DIGITS), scale.min(MOST_DIGITS));
    let excess = whole + scale - MOST_DIGITS;
    Ok(adjusted_decimal(call, whole + scale, if excess > 0 { scale - (excess / 2 + 1) } else { scale }))
}

fn type_whole_quotient(call: &mut Resolving) -> Result<DataType> {
    if call.args.iter().all(|arg| *arg.data_type() == DataType::Null) {
        call.cast_arg(0, &DataType::Long)?;
    }
    if meet_operands(call)?.is_none() {
        if call.type_of(0).is_floating() {
            return Err(call.wrong_type(0, "BIGINT or DECIMAL"));
        }
        (0..2).try_for_each(|position| call.cast_arg(position, &DataType::Long))?;
    }
    call.may_fail = !divides_by_other_than(call, &[0.0, -1.0]);
    Ok(DataType::Long)
}

fn type_remainder(call: &mut Resolving) -> Result<DataType> {
    let Some([(p1, s1), (p2, s2)]) = meet_operands(call)? else {
        call.may_fail = !divides_by_other_than(call, &[0.0]);
        return Ok(call.type_of(0).clone());
    };
    Ok(adjusted_decimal(call, (p1 - s1).min(p2 - s2) + s1.max(s2), s1.max(s2)))
}

/// Whether the divisor is a literal, and none of these.
fn divides_by_other_than(call: &Resolving, troublesome: &[f64]) -> bool {
    let divisor = call.args[1]
        .as_literal()
        .and_then(|divisor| divisor.as_float().or(divisor.as_wide().map(|whole| whole as f64)));
    divisor.is_some_and(|divisor| !troublesome.contains(&divisor))
}

fn type_sign_change(call: &mut Resolving) -> Result<DataType> {
    call.may_fail = call.type_of(0).is_integral();
    Ok(call.type_of(0).clone())
}

fn refuse_zero(b: &Site, divisor: &Value, fault: &Fault) {
    let is_zero = if b.arg_type(1).is_floating() {
        b.eq(divisor.reg(), 0.0)
    } else {
        unscaled(b, divisor, b.arg_type(1)).0.is_zero(b)
    };
    b.fail_if(is_zero, fault);
}

/// Whether the exact result is outside the range of `data_type`, which holds the operands.
pub(super) fn overflows(b: &Site, op: Binary, x: Reg, y: Reg) -> Reg {
    match (integer_range(b.result()), op) {
        ((_, i64::MAX), Binary::Add) => b.add_overflows(x, y),
        ((_, i64::MAX), Binary::Subtract) => b.sub_overflows(x, y),
        ((_, i64::MAX), _) => b.mul_overflows(x, y),
        ((least, most), _) => b.not(b.within(b.binary(op, x, y), least, most)),
    }
}

fn integer_operation(b: &Site, op: Binary, x: Reg, y: Reg, try_name: &str) -> Reg {
    let result = b.binary(op, x, y);
    if !b.ansi() {
        return wrap_integer(b, result, b.result());
    }
    let mut fault = integer_overflow(b.result(), try_name);
    if matches!(b.result(), DataType::Byte | DataType::Short) {
        fault.condition = "BINARY_ARITHMETIC_OVERFLOW".into();
    }
    b.fail_if(overflows(b, op, x, y), &fault);
    result
}

fn integer_overflow(data_type: &DataType, instead: &str) -> Fault {
    overflow(&format!("{} overflow", data_type.type_name()), instead)
}

fn change_sign(b: &Site, x: &Value, narrow: impl FnOnce(Reg) -> Reg, wide: impl FnOnce(Wide) -> Wide) -> Value {
    let data: Data = match x.data {
        Data::Wide(x) => wide(x).into(),
        _ if !b.result().is_integral() => narrow(x.reg()).into(),
        _ if b.ansi() => {
            b.fail_if(b.eq(x.reg(), integer_range(b.result()).0), &integer_overflow(b.result(), ""));
            narrow(x.reg()).into()
        }
        _ => wrap_integer(b, narrow(x.reg()), b.result()).into(),
    };
    Value::of(b, data)
}

/// The operands, their scales, and the result's scale.
fn decimal_operands(b: &Site, x: &Value, y: &Value) -> ([Unscaled; 2], [u8; 2], u8) {
    let [(x, x_scale), (y, y_scale)] =
        [(x, 0), (y, 1)].map(|(value, position)| unscaled(b, value, b.arg_type(position)));
    ([x, y], [x_scale, y_scale], as_decimal(b.result()).unwrap_or_default().1)
}

fn decimal_operation(b: &Site, op: Binary, x: &Value, y: &Value) -> Unscaled {
    let ([x, y], scales, scale) = decimal_operands(b, x, y);
    if op == Binary::Multiply {
        return x.times(b, y, i32::from(scale) - i32::from(scales[0] + scales[1]));
    }
    let y = if op == Binary::Subtract { y.negated(b) } else { y };
    let stays_exact = |value: Unscaled, own: u8| own <= scale && value.digits + (scale - own) <= decimal::MAX_DIGITS;
    if stays_exact(x, scales[0]) && stays_exact(y, scales[1]) {
        let [x, y] = [(x, scales[0]), (y, scales[1])]
            .map(|(value, own)| value.shifted(b, (scale - own).into(), Rounding::HalfUp));
        return x.plus(b, y);
    }
    Unscaled::by_routine(b, "add_decimals", [x.wide, y.wide], move |values| {
        decimal::aligned(values, scales, scale, |x, y| x.checked_add(y))
    })
}

fn decimal_quotient(b: &Site, x: &Value, y: &Value, scale: u8, rounding: Rounding) -> Unscaled {
    let ([x, y], [x_scale, y_scale], _) = decimal_operands(b, x, y);
    x.over(b, y, i32::from(scale + y_scale) - i32::from(x_scale), rounding)
}

/// With the dividend's sign, or for `pmod` after adding the divisor to a negative one.
fn remainder(b: &Site, x: &Value, y: &Value, is_pmod: bool) -> Value {
    refuse_zero(b, y, &REMAINDER_BY_ZERO);
    if matches!(b.result(), DataType::Decimal { .. }) {
        let ([x, y], scales, scale) = decimal_operands(b, x, y);
        let rest = Unscaled::by_routine(b, "decimal_remainder", [x.wide, y.wide], move |values| {
            decimal::aligned(values, scales, scale, |x, y| {
                let rest = x.checked_rem(y)?;
                if is_pmod && rest.is_negative() { rest.checked_add(y)?.checked_rem(y) } else { Some(rest) }
            })
        });
        return fit_decimal(b, rest);
    }
    let (is_float, divisor) = (b.result().is_floating(), y.reg());
    let rest_of = |dividend| if is_float { b.math(&FMOD, dividend, divisor) } else { b.rem(dividend, divisor) };
    let rest = rest_of(x.reg());
    if !is_pmod {
        return Value::of(b, rest);
    }
    let raised = to_result_width(b, b.add(rest, divisor));
    // Java adds shorter integers as ints.
    let raised = if *b.result() == DataType::Integer { wrap_integer(b, raised, b.result()) } else { raised };
    Value::of(b, b.select(b.lt(rest, b.zero(b.type_of(rest))), rest_of(raised), rest))
}
