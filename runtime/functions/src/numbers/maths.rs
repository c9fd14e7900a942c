//! Mathematical functions of doubles.
//!
//! Spark takes most from `StrictMath`, which is fdlibm, and the circular ones from the platform.

use std::f64::consts::{E, LN_2, PI};

use firesteel_ir::{Builder, MathFunction, Reg, Unary};
use firesteel_types::{DataType, Datum, Shape};
use firesteel_values::{Value, constant};

use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::*;
use crate::framework::{Registry, element_where};

macro_rules! math_functions {
    ($($constant:ident = $library:literal $name:literal |$x:ident, $y:pat_param| $value:expr;)*) => {$(
        pub(super) static $constant: MathFunction = {
            extern "C" fn evaluate($x: f64, $y: f64) -> f64 {
                $value
            }
            MathFunction { name: $name, library: $library, evaluate }
        };
    )*};
}

math_functions! {
    SIN = "platform" "sin" |x, _| x.sin();
    COS = "platform" "cos" |x, _| x.cos();
    TAN = "platform" "tan" |x, _| x.tan();
    SINH = "platform" "sinh" |x, _| x.sinh();
    TANH = "platform" "tanh" |x, _| x.tanh();
    FMOD = "platform" "fmod" |x, y| firesteel_library::number::float_remainder(x, y);
    ASIN = "fdlibm" "asin" |x, _| libm::asin(x);
    ACOS = "fdlibm" "acos" |x, _| libm::acos(x);
    ATAN = "fdlibm" "atan" |x, _| libm::atan(x);
    COSH = "fdlibm" "cosh" |x, _| libm::cosh(x);
    ASINH = "fdlibm" "asinh" |x, _| libm::asinh(x);
    ACOSH = "fdlibm" "acosh" |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    ATANH = "fdlibm" "atanh" |x, _| libm::atanh(x);
    CBRT = "fdlibm" "cbrt" |x, _| libm::cbrt(x);
    EXP = "fdlibm" "exp" |x, _| libm::exp(x);
    EXPM1 = "fdlibm" "expm1" |x, _| libm::expm1(x);
    LOG = "fdlibm" "log" |x, _| libm::log(x);
    LOG10 = "fdlibm" "log10" |x, _| libm::log10(x);
    LOG1P = "fdlibm" "log1p" |x, _| libm::log1p(x);
    POW = "fdlibm" "pow" |x, y| libm::pow(x, y);
    ATAN2 = "fdlibm" "atan2" |x, y| libm::atan2(x, y);
    HYPOT = "fdlibm" "hypot" |x, y| libm::hypot(x, y);
}

pub(super) fn declare(r: &mut Registry) {
    for function in
        [&SIN, &COS, &TAN, &SINH, &COSH, &TANH, &ASIN, &ACOS, &ATAN, &ASINH, &ACOSH, &ATANH, &CBRT, &EXP, &EXPM1]
    {
        of_double(r, function.name, move |b, x| b.math(function, x, x));
    }
    for (name, inverse) in [("csc", &SIN), ("sec", &COS), ("cot", &TAN)] {
        of_double(r, name, move |b, x| b.div(1.0, b.math(inverse, x, x)));
    }
    of_double(r, "sqrt", |b, x| b.unary(Unary::Sqrt, x));
    of_double(r, "degrees", |b, x| b.mul(x, 180.0 / PI));
    of_double(r, "radians", |b, x| b.mul(x, PI / 180.0));
    r.function("signum", [Double])
        .alias("sign")
        .capitals()
        .nullable()
        .cheap()
        .body(|b, [x]| b.select(b.gt(x.reg(), 0.0), 1.0, b.select(b.lt(x.reg(), 0.0), -1.0, x.reg())));
    r.function("signum", [OneOf(&[YearMonth, DayTime])])
        .alias("sign")
        .capitals()
        .rewrite(|call| call.call("signum", [retyped(&call.args[0], &DataType::Long)]));
    r.function("e", []).capitals().rewrite(|_| Ok(Expr::double(E)));
    r.function("pi", []).capitals().rewrite(|_| Ok(Expr::double(PI)));

    r.function("power", [Double, Double]).alias("pow").capitals().cheap().body(|b, [x, y]| {
        let (x, y) = (x.reg(), y.reg());
        if b.known(y) == Some(2f64.to_bits()) {
            return b.mul(x, x);
        }
        // Unlike C, Java gives NaN for one to a power that is not finite.
        b.select(b.and(b.eq(b.abs(x), 1.0), b.not(b.lt(b.abs(y), f64::INFINITY))), f64::NAN, b.math(&POW, x, y))
    });
    // Adding zero drops the sign of a zero, as Spark does.
    r.function("atan2", [Double, Double])
        .capitals()
        .cheap()
        .body(|b, [y, x]| b.math(&ATAN2, b.add(y.reg(), 0.0), b.add(x.reg(), 0.0)));
    r.function("hypot", [Double, Double]).capitals().cheap().body(|b, [x, y]| b.math(&HYPOT, x.reg(), y.reg()));

    declare_logarithms(r);
    r.function("factorial", [Int]).returns(DataType::Long).nullable().cheap().body(|b, [n]| {
        let factorials = (0..=20).map(|n| Datum::Int((1..=n).product())).collect();
        let table = constant(b, &Datum::List(factorials), &Shape::list(Shape::Int));
        element_where(b, b.within(n.reg(), 0, 20), table.list(), n.reg())
    });
    r.function("width_bucket", [Double, Double, Double, Long])
        .returns(DataType::Long)
        .nullable()
        .cheap()
        .body(width_bucket);
    for kind in [YearMonth, DayTime] {
        r.function("width_bucket", [kind, kind, kind, Long])
            .rewrite(|call| call.call("width_bucket", call.args.iter().map(|arg| retyped(arg, &DataType::Long))));
    }
}

fn of_double(r: &mut Registry, name: &'static str, body: impl Fn(&Builder, Reg) -> Reg + Send + Sync + 'static) {
    r.function(name, [Double]).capitals().nullable().cheap().body(move |b, [x]| body(b, x.reg()));
}

/// Each is NULL at and below its asymptote.
fn declare_logarithms(r: &mut Registry) {
    let logarithm = |b: &Builder, function, x: &Value, asymptote: f64| {
        Value::new(b.not(b.le(x.reg(), asymptote)), b.math(function, x.reg(), x.reg()))
    };
    r.function("ln", [Double]).nullable().cheap().body(move |b, [x]| logarithm(b, &LOG, &x, 0.0));
    r.function("log10", [Double]).capitals().nullable().cheap().body(move |b, [x]| logarithm(b, &LOG10, &x, 0.0));
    r.function("log1p", [Double]).capitals().nullable().cheap().body(move |b, [x]| logarithm(b, &LOG1P, &x, -1.0));
    r.function("log2", [Double]).capitals().nullable().cheap().body(move |b, [x]| {
        let natural = logarithm(b, &LOG, &x, 0.0);
        Value::new(natural.valid, b.div(natural.reg(), LN_2))
    });
    r.function("log", [Double])
        .shown(|call| format!("LOG(E(), {})", call.texts[0]))
        .rewrite(|call| call.call("ln", [call.arg(0)]));
    r.function("log", [Double, Double]).capitals().nullable().cheap().body(move |b, [base, x]| {
        let [base, x] = [base, x].map(|value| logarithm(b, &LOG, &value, 0.0));
        Value::new(b.and(base.valid, x.valid), b.div(x.reg(), base.reg()))
    });
}

fn width_bucket(b: &crate::framework::Site, args: [Value; 4]) -> Value {
    let [x, first, last, buckets] = args.map(|arg| arg.reg());
    let bounded = b.and(b.and(b.lt(b.abs(first), f64::INFINITY), b.lt(b.abs(last), f64::INFINITY)), b.ne(first, last));
    let valid = b.and(b.and(b.within(buckets, 1, i64::MAX - 1), b.not(b.is_nan(x))), bounded);
    let [x, first, last] = [x, first, last].map(|value| b.select(b.lt(first, last), value, b.neg(value)));
    let inside =
        b.unary(Unary::ToInt, b.div(b.mul(b.unary(Unary::ToFloat, buckets), b.sub(x, first)), b.sub(last, first)));
    Value::new(valid, b.select(b.lt(x, first), 0, b.add(b.select(b.ge(x, last), buckets, inside), 1)))
}
