//! Casts. Each conversion between flat types is a declaration; a nested one is an expression over those.

mod nested;
mod numbers;
mod text;

use firesteel_types::{Config, DataType, Error, Result};
pub(crate) use numbers::{fit_decimal, integer_range, unscaled, wrap_integer};

pub(crate) use text::{detail_of, invalid_input};

use crate::framework::{Mode, Param, Registry, Resolving, can_store, exact, registry, same_type};
use crate::variant::{from_variant, to_variant};
use crate::{Expr, SPARK_VERSION};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastMode {
    /// As `spark.sql.ansi.enabled` says.
    Session,
    Ansi,
    Legacy,
    Try,
    /// Into a table's column.
    Store,
}

/// Gives `value` itself if it has the type already.
pub fn cast(value: &Expr, to: &DataType, mode: CastMode, config: &Config) -> Result<Expr> {
    let from = value.data_type();
    let mode = match mode {
        CastMode::Store if !can_store(from, to) => {
            let message =
                format!("Cannot write incompatible data: cannot safely cast \"{}\" to \"{}\".", from.sql(), to.sql());
            return Err(Error::analysis("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message));
        }
        _ if mode != CastMode::Store && forbids_nulls(from, to) => return Err(refusal(from, to)),
        CastMode::Session if !config.ansi() => Mode::Legacy,
        CastMode::Legacy => Mode::Legacy,
        CastMode::Try => Mode::Try,
        CastMode::Session | CastMode::Ansi | CastMode::Store => Mode::Ansi,
    };
    convert(value, to, mode, config)
}

pub(crate) fn convert(value: &Expr, to: &DataType, mode: Mode, config: &Config) -> Result<Expr> {
    let from = value.data_type();
    if from == to {
        return Ok(value.clone());
    }
    if *from == DataType::Null {
        // `raise_error` has this type, and must still run.
        return Ok(if value.can_fail() {
            exact("$typed_null", vec![value.clone()], to.clone(), true, 0)
        } else {
            Expr::null(to.clone())
        });
    }
    if same_type(from, to) {
        return Ok(retyped(value, to));
    }
    if *from == DataType::Variant {
        return from_variant(value, to, mode, config);
    }
    if *to == DataType::Variant {
        return to_variant(value, config);
    }
    if from.is_nested() {
        return nested::convert_nested(value, to, mode, config);
    }
    let casts = registry().named("cast").map(|(_, casts)| casts).unwrap_or_default();
    let fits = |function: &&&crate::framework::Function| {
        function.params[0].accepts(from) && function.target.is_some_and(|target| target.accepts(to))
    };
    let function = casts.iter().find(fits).ok_or_else(|| refusal(from, to))?;
    let mut call = Resolving::new("cast", function, vec![value.clone()], config);
    (call.mode, call.target) = (mode, to.clone());
    call.apply_type_rule()?;
    Ok(call.into_expr(to.clone()))
}

/// The same values under a type of the same shape.
pub(crate) fn retyped(value: &Expr, to: &DataType) -> Expr {
    match value.as_literal() {
        _ if value.data_type() == to => value.clone(),
        Some(datum) => Expr::literal(datum.clone(), to.clone()),
        None => exact("$retype", vec![value.clone()], to.clone(), value.nullable(), 0),
    }
}

/// Whether some part of `from` may be NULL where `to` may not.
fn forbids_nulls(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::Array { contains_null: true, .. }, DataType::Array { contains_null: false, .. }) => true,
        (DataType::Struct(from), DataType::Struct(to)) => from
            .iter()
            .zip(to.iter())
            .any(|(from, to)| (from.nullable && !to.nullable) || forbids_nulls(&from.data_type, &to.data_type)),
        _ => from.element().zip(to.element()).is_some_and(|(from, to)| forbids_nulls(&from, &to)),
    }
}

pub(crate) fn refusal(from: &DataType, to: &DataType) -> Error {
    let message = format!(
        "Cannot resolve \"cast\" due to data type mismatch: cannot cast \"{}\" to \"{}\".",
        from.sql(),
        to.sql()
    );
    Error::analysis("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", message)
}

pub(crate) fn declare(r: &mut Registry) {
    r.function("$retype", [Param::Any]).plain().cheap().body(|_, [value]| value);
    r.function("$typed_null", [Param::Any]).plain().cheap().sees_nulls().body(|b, _| b.null());
    numbers::declare(r);
    text::declare(r);
    nested::declare(r);
    r.function("typeof", [Param::Any]).rewrite(|call| Ok(Expr::text(&call.type_of(0).to_string())));
    r.function("collation", [Param::Exact(&Param::Text)]).rewrite(|_| Ok(Expr::text("SYSTEM.BUILTIN.UTF8_BINARY")));
    // The second part is the revision of Spark's source, of which there is none.
    r.function("version", []).rewrite(|_| Ok(Expr::text(&format!("{SPARK_VERSION} {:040}", 0))));
    let shorthands = [
        ("boolean", DataType::Boolean),
        ("tinyint", DataType::Byte),
        ("smallint", DataType::Short),
        ("int", DataType::Integer),
        ("bigint", DataType::Long),
        ("float", DataType::Float),
        ("double", DataType::Double),
        ("decimal", DataType::decimal(10, 0)),
        ("date", DataType::Date),
        ("timestamp", DataType::Timestamp),
        ("time", DataType::Time { precision: 6 }),
        ("binary", DataType::Binary),
        ("string", DataType::String),
    ];
    for (name, to) in shorthands {
        r.function(name, [Param::Any])
            .shown(|call| call.texts[0].clone())
            .rewrite(move |call| call.cast(&call.args[0], &to));
    }
}
