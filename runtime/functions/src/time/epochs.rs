//! Counts since 1970, and the present.

use firesteel_ir::{Fault, Reg};
use firesteel_library::calendar::MICROS_PER_SECOND;
use firesteel_library::decimal::Rounding;
use firesteel_types::{Config, DataType, Datum};
use firesteel_values::Value;

use super::{checked_mul, long_overflow};
use crate::casts::{retyped, unscaled};
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Site};
use crate::{CastMode, Expr, cast};

const ROUNDING_NEEDED: Fault =
    Fault::new("Arithmetic", "", "Rounding necessary: a timestamp holds no less than a microsecond.");

pub(super) fn declare(r: &mut Registry) {
    r.function("unix_date", [Exact(&Date)]).rewrite(|call| Ok(retyped(&call.args[0], &DataType::Integer)));
    r.function("date_from_unix_date", [Int]).rewrite(|call| Ok(retyped(&call.args[0], &DataType::Date)));
    for (from, to, unit) in [
        ("timestamp_seconds", "unix_seconds", MICROS_PER_SECOND),
        ("timestamp_millis", "unix_millis", 1000),
        ("timestamp_micros", "unix_micros", 1),
    ] {
        r.function(to, [Exact(&OneOf(&[Timestamp, TimestampNtz]))])
            .returns(DataType::Long)
            .cheap()
            .body(move |b, [x]| b.floor_div_mod(x.reg(), unit).0);
        r.function(from, [Integral])
            .typed(move |call| {
                call.may_fail = unit > 1 && *call.type_of(0) == DataType::Long;
                Ok(DataType::Timestamp)
            })
            .fails()
            .cheap()
            .body(
                move |b, [count]| {
                    if b.may_fail() { checked_mul(b, count.reg(), unit) } else { b.mul(count.reg(), unit) }
                },
            );
    }
    r.function("timestamp_seconds", [Exact(&OneOf(&[Double, Float]))])
        .rewrite(|call| cast(&call.args[0], &DataType::Timestamp, CastMode::Legacy, &call.config));
    r.function("timestamp_seconds", [Exact(&Decimal)])
        .returns(DataType::Timestamp)
        .fails()
        .body(|b, [seconds]| exact_micros(b, &seconds));

    r.function("$whole_seconds", [Timestamp])
        .returns(DataType::Long)
        .cheap()
        .body(|b, [x]| b.div(x.reg(), MICROS_PER_SECOND));

    r.function(NOW, [Timestamp]).returns(DataType::Timestamp).cheap().body(|_, [instant]| instant);
    r.function("current_timestamp", []).alias("now").rewrite(|call| Ok(now(call)));
    r.function("localtimestamp", []).rewrite(|call| call.cast(&now(call), &DataType::TimestampNtz));
    r.function("current_date", [])
        .alias("curdate")
        .shown_as("current_date")
        .rewrite(|call| call.cast(&now(call), &DataType::Date));
    r.function("current_timezone", []).rewrite(|call| Ok(Expr::text(call.config.time_zone())));
}

/// Marks a literal as the present, so that a plan that is kept can be brought up to date.
const NOW: &str = "$now";

/// When the query began.
pub(super) fn now(call: &Resolving) -> Expr {
    call.internal(NOW, [instant(&call.config)], DataType::Timestamp)
}

fn instant(config: &Config) -> Expr {
    Expr::literal(Datum::Int(config.now()), DataType::Timestamp)
}

impl Expr {
    /// Whether this is the instant at which some query began.
    pub fn is_now(&self) -> bool {
        self.as_call().is_some_and(|call| call.name() == NOW)
    }

    /// If [`Expr::is_now`], the same for the query of `config`.
    pub fn renewed(&self, config: &Config) -> Option<Expr> {
        self.is_now().then(|| self.with_args(vec![instant(config)]))
    }
}

fn exact_micros(b: &Site, seconds: &Value) -> Reg {
    let (seconds, scale) = unscaled(b, seconds, b.arg_type(0));
    let [below, above] =
        [Rounding::Floor, Rounding::Ceiling].map(|rounding| seconds.shifted(b, 6 - i32::from(scale), rounding));
    b.fail_if(b.not(b.and(below.exact, below.wide.fits_int(b))), &long_overflow());
    b.fail_if(b.ne(below.wide.low, above.wide.low), &ROUNDING_NEEDED);
    below.wide.low
}
