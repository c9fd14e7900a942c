//! Dates and times to and from text by a pattern.

use firesteel_ir::{Fault, Reg};

use firesteel_library::calendar::{FixedPattern, MICROS_PER_DAY, MICROS_PER_SECOND, Pattern, Purpose, Zone, parse};
use firesteel_types::{DataType, Error, Result};
use firesteel_values::{Value, choose};

use super::time_of_day::{NANOS_PER_MICRO, TIME, require_time_type};
use super::{Format, Legacy, local_parts, session_zone, zone_for};
use crate::framework::Param::{self, *};
use crate::framework::{Mode, Registry, Resolving, Shown, Site};
use crate::text::{Compiled, computed, detail, fault, safe_if_it_compiles, settle, written};
use crate::{CastMode, Expr, cast};

pub(super) const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";
const PARSABLE: Param = OneOf(&[Text, Date, Timestamp, TimestampNtz]);

const CANNOT_PARSE_TIMESTAMP: Fault = Fault::new(
    "DateTime",
    "CANNOT_PARSE_TIMESTAMP",
    "Text '{}' could not be parsed with the pattern '{}'. Use `try_to_timestamp` to tolerate invalid input string and return NULL instead.",
);
const CANNOT_PARSE_TIME: Fault = Fault::new(
    "DateTime",
    "CANNOT_PARSE_TIME",
    "The input string '{}' cannot be parsed to a TIME value. Use `try_to_time` to tolerate it and return NULL instead.",
);

pub(super) fn declare(r: &mut Registry) {
    r.function("date_format", [Timestamp, Text])
        .typed(|call| {
            call.detail = call.config.legacy_patterns().into();
            safe_if_it_compiles(1, compiler(Purpose::Format, call.detail), DataType::String)(call)
        })
        .fails()
        .body(format);
    r.function("date_format", [Exact(&Time), Text]).returns(DataType::String).fails().body(|b, args| {
        let pattern = Compiled::new(b, 1, |text| without_date(text, Purpose::Format));
        written(b, &args, move |args, out| {
            pattern.get(args).map(|pattern| pattern.format_local(0, args.int(0) / NANOS_PER_MICRO, out))
        })
    });
    r.function("from_unixtime", [Long, Text])
        .defaults([Expr::text(DEFAULT_PATTERN)])
        .typed(|call| {
            call.detail = call.config.legacy_patterns().into();
            Ok(DataType::String)
        })
        .nullable()
        .fails()
        .body(|b, [seconds, pattern]| format(b, [Value::of(b, b.mul(seconds.reg(), MICROS_PER_SECOND)), pattern]));

    let targets: [(_, &[_], _); 3] = [
        ("to_date", &["try_to_date"], DataType::Date),
        ("to_timestamp", &["try_to_timestamp", "to_timestamp_ltz"], DataType::Timestamp),
        ("to_timestamp_ntz", &[], DataType::TimestampNtz),
    ];
    for (name, aliases, target) in targets {
        r.function(name, [OneOf(&[PARSABLE, Exact(&Numeric)]), Text])
            .aliases(aliases)
            .at_least(1)
            .rewrite(move |call| convert(call, &target));
    }
    r.function("unix_timestamp", [PARSABLE, Text])
        .alias("to_unix_timestamp")
        .defaults([Expr::text(DEFAULT_PATTERN)])
        .rewrite(|call| {
            let instant = convert(call, &DataType::Timestamp)?;
            call.call("$whole_seconds", [instant])
        });
    r.function("unix_timestamp", [])
        .shown(|_| format!("unix_timestamp(current_timestamp(), {DEFAULT_PATTERN})"))
        .rewrite(|call| call.call("unix_seconds", [call.call("now", [])?]));
    r.function("$parse_timestamp", [Text, Text]).null_unless_ansi().body(parse_timestamp);
    r.function("$parsing_pattern", [Text]).fails().body(|b, args| {
        let compile = compiler(Purpose::Parse, b.detail());
        written(b, &args, move |args, out| compile(&args.text(0)).map(|_| out.extend_from_slice(args.bytes(0))))
    });

    r.function("to_time", [Text, Text])
        .at_least(1)
        .typed(|call| require_time_type(call).map(|()| TIME))
        .nullable()
        .fails()
        .body_of_all(parse_time);
    r.function("try_to_time", [Text, Text]).at_least(1).shown(show_try_time).rewrite(|call| {
        require_time_type(call)?;
        call.mode = Mode::Try;
        Ok(call.internal("to_time", call.args.clone(), TIME))
    });
}

/// The text of a date and a time of day: inline where `fixed` can show it, and else by `otherwise`.
pub(super) fn format_inline(
    b: &Site,
    fixed: Option<FixedPattern>,
    days: Reg,
    micros: Reg,
    otherwise: impl FnOnce() -> Value,
) -> Value {
    let Some(fixed) = fixed else { return otherwise() };
    choose(b, fixed.covers(b, days), || Value::of(b, fixed.format(b, days, micros)), otherwise)
}

/// The call's date or timestamp: inline where `text` has the form of `fixed`, and else by `otherwise`.
pub(super) fn parse_inline(
    b: &Site,
    fixed: Option<FixedPattern>,
    text: &Value,
    zone: &Zone,
    otherwise: impl FnOnce() -> Value,
) -> Value {
    let Some(fixed) = fixed else { return otherwise() };
    let (fits, days, micros) = fixed.parse(b, text.bytes());
    let instant = || zone.to_instant(b, b.add(b.mul(days, MICROS_PER_DAY), micros));
    choose(b, fits, || Value::of(b, if *b.result() == DataType::Date { days } else { instant() }), otherwise)
}

/// A call's detail is 1 if its pattern is a legacy one.
fn compiler(purpose: Purpose, detail: i64) -> fn(&str) -> Result<Format, Fault> {
    match purpose {
        _ if detail == 1 => |text| Format::compile(text, Purpose::Parse, Some(Legacy::Strict)),
        Purpose::Format => |text| Format::compile(text, Purpose::Format, None),
        Purpose::Parse => |text| Format::compile(text, Purpose::Parse, None),
    }
}

fn without_date(text: &str, purpose: Purpose) -> Result<Pattern, Fault> {
    let invalid = || {
        fault(
            "Runtime",
            "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
            format!("The pattern '{text}' needs more than a time of day."),
        )
    };
    Some(Pattern::compile(text, purpose)?).filter(|pattern| !pattern.needs_date()).ok_or_else(invalid)
}

fn show_try_time(call: &Shown) -> String {
    format!("try_to_time({})", call.call("to_time"))
}

fn format(b: &Site, args: [Value; 2]) -> Result<Value> {
    let (zone, pattern) = (session_zone(b)?, Compiled::new(b, 1, compiler(Purpose::Format, b.detail())));
    let Some(pattern) = pattern.once().cloned() else {
        return Ok(written(b, &args, move |args, out| {
            pattern.get(args).map(|pattern| pattern.format(args.int(0), &zone, out))
        }));
    };
    if pattern.shows_zone_name() && zone.abbreviation(0).is_none() {
        return Err(Error::unsupported(format_args!("the short name (`z`) of the zone {}", zone.id())));
    }
    let (days, micros) = local_parts(b, &zone, args[0].reg());
    Ok(format_inline(b, pattern.fixed(), days, micros, || {
        written(b, &args[..1], move |args, out| pattern.format(args.int(0), &zone, out))
    }))
}

/// Parses text that comes with a pattern, and casts anything else.
fn convert(call: &mut Resolving, target: &DataType) -> Result<Expr> {
    if (call.args.len() == 2 || *target == DataType::Date) && call.type_of(0).is_numeric() {
        call.cast_arg(0, &DataType::String)?;
    }
    let parsed_type = if *target == DataType::TimestampNtz { DataType::TimestampNtz } else { DataType::Timestamp };
    let is_try = call.name.starts_with("try_");
    // With a pattern, Spark takes either kind of timestamp for the other without regard to the zone.
    if call.args.len() == 2 && matches!(call.type_of(0), DataType::Timestamp | DataType::TimestampNtz) {
        call.args[0] = crate::casts::retyped(&call.args[0], &parsed_type);
    }
    if call.args.len() == 1 || *call.type_of(0) != DataType::String {
        return cast(&call.args[0], target, if is_try { CastMode::Try } else { CastMode::Session }, &call.config);
    }
    call.detail = (call.config.legacy_patterns() && *target != DataType::TimestampNtz).into();
    // A malformed pattern is an error even where malformed text is not.
    let pattern = match settle(call, 1)? {
        Some(pattern) => {
            pattern.as_str().map(compiler(Purpose::Parse, call.detail)).transpose().map(|_| call.arg(1))?
        }
        None => call.internal("$parsing_pattern", [call.arg(1)], DataType::String),
    };
    if is_try {
        call.mode = Mode::Try;
    }
    call.cast(&call.internal("$parse_timestamp", [call.arg(0), pattern], parsed_type), target)
}

fn parse_timestamp(b: &Site, args: [Value; 2]) -> Result<Value> {
    let (zone, pattern) = (zone_for(b, b.result())?, Compiled::new(b, 1, compiler(Purpose::Parse, b.detail())));
    let (fixed, default, has_zone) =
        (pattern.once().and_then(Format::fixed), zone.clone(), *b.result() == DataType::Timestamp);
    Ok(parse_inline(b, fixed, &args[0], &zone, || {
        let parsed = computed(b, &args, move |args| {
            let parsed = pattern.get(args).ok()?.parse(args.bytes(0), &default)?;
            if has_zone { parsed.instant(&default) } else { parsed.local() }
        });
        b.fail_with(b.not(parsed.valid), &CANNOT_PARSE_TIMESTAMP, || args.iter().map(detail).collect());
        parsed.non_null(b)
    }))
}

fn parse_time(b: &Site, args: &[Value]) -> Value {
    let pattern = Compiled::new(b, 1, |text| Pattern::compile(text, Purpose::Parse));
    let parsed = computed(b, args, move |args| -> Result<Option<i64>, Fault> {
        let nanos = match args.count() {
            1 => parse::time(args.bytes(0)),
            _ => pattern.get(args)?.parse(args.bytes(0)).map(|parsed| parsed.nanos_of_day),
        };
        Ok(nanos.map(|nanos| nanos - nanos % NANOS_PER_MICRO))
    });
    b.fail_with(b.not(parsed.valid), &CANNOT_PARSE_TIME, || vec![detail(&args[0])]);
    parsed.non_null(b)
}
