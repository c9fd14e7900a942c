//! Casts to and from variants. What a variant holds goes through the ordinary `try_cast` of its own type.

use firesteel_ir::Fault;
use firesteel_library::calendar::Zone;
use firesteel_types::{Config, DataType, Datum, Error, Field, Result};

use super::read::Encoded;
use super::{Variant, basic, json};
use crate::casts::{convert, refusal, retyped};
use crate::framework::Param::{self, Any, Constant, Text};
use crate::framework::{Mode, Registry, Resolving, exact};
use crate::text::fault;
use crate::{Expr, call};

/// The types of the fields of `$variant_leaves`. After them comes a decimal, as text.
const LEAVES: [DataType; 9] = {
    use DataType::*;
    [Long, String, Double, Boolean, Float, Binary, Date, Timestamp, TimestampNtz]
};

pub(super) fn declare(r: &mut Registry) {
    r.function("variant_get", [Param::Variant, Text, Constant(&Text)])
        .alias("try_variant_get")
        .at_least(2)
        .shown(|call| format!("{}({})", call.name, call.texts[..call.texts.len().min(2)].join(", ")))
        .rewrite(variant_get);
    r.function("to_variant_object", [Any]).rewrite(|call| match call.type_of(0) {
        from if from.is_nested() && has_variant_form(from) => call.call("$to_variant", [call.arg(0)]),
        from => Err(refusal(from, &DataType::Variant)),
    });
    r.function("$to_variant", [Any])
        .returns(DataType::Variant)
        .fails()
        .on_datums(|call, args| Ok(variant_of(&args[0], call.args()[0].data_type())?.encode()));

    let leaves = LEAVES.into_iter().chain([DataType::String]).map(|leaf| Field::new("leaf", leaf, true));
    r.function("$variant_leaves", [Param::Variant])
        .returns(DataType::Struct(leaves.collect()))
        .fails()
        .on_datums(|_, args| leaves_of(&args[0]));
    r.function("$variant_elements", [Param::Variant])
        .returns(DataType::array(DataType::Variant, true))
        .nullable()
        .fails()
        .on_datums(|_, args| parts_of(&args[0], basic::ARRAY));
    r.function("$variant_entries", [Param::Variant])
        .returns(DataType::map(DataType::String, DataType::Variant, true))
        .nullable()
        .fails()
        .on_datums(|_, args| parts_of(&args[0], basic::OBJECT));
    r.function("$variant_misfit", [Param::Variant]).plain().nullable().fails().on_datums(|call, args| {
        let (value, to) = (Encoded::of(&args[0]).decode()?.to_json(&Zone::utc()), call.data_type().sql());
        let message = format!("The variant value `{value}` cannot be cast into `{to}`. Please use `try_variant_get`.");
        Err(fault("Runtime", "INVALID_VARIANT_CAST", message))
    });
}

fn variant_get(call: &mut Resolving) -> Result<Expr> {
    let to = match call.args.get(2).map(|to| to.as_literal().and_then(Datum::as_str)) {
        Some(Some(to)) => firesteel_syntax::parse_data_type(to)?.as_nullable(),
        Some(None) => return Err(Error::analysis("INVALID_SCHEMA.NON_STRING_LITERAL", "The type must not be null.")),
        None => DataType::Variant,
    };
    let mode = if call.name == "variant_get" { Mode::Ansi } else { Mode::Try };
    convert(&call.call("$variant_at", [call.arg(0), call.arg(1)])?, &to, mode, &call.config)
}

/// A cast takes only what has no keys, since an object would lose their order.
pub fn to_variant(value: &Expr, config: &Config) -> Result<Expr> {
    let from = value.data_type();
    if !has_variant_form(from) || from.contains(&|part| matches!(part, DataType::Struct(_) | DataType::Map { .. })) {
        return Err(refusal(from, &DataType::Variant));
    }
    call("$to_variant", vec![value.clone()], config)
}

/// What does not fit is an error even with ANSI mode off.
pub fn from_variant(value: &Expr, to: &DataType, mode: Mode, config: &Config) -> Result<Expr> {
    if !has_variant_form(to) {
        return Err(refusal(&DataType::Variant, to));
    }
    let of_value = |name: &str| call(name, vec![value.clone()], config);
    let converted = match to {
        DataType::Array { .. } => convert(&of_value("$variant_elements")?, to, mode, config)?,
        DataType::Map { .. } => convert(&of_value("$variant_entries")?, to, mode, config)?,
        DataType::Struct(fields) => {
            let entries = of_value("$variant_entries")?;
            let field = |field: &Field| {
                let found = call("try_element_at", vec![entries.clone(), Expr::text(&field.name)], config)?;
                convert(&found, &field.data_type, mode, config)
            };
            let values = fields.iter().map(field).collect::<Result<_>>()?;
            Expr::structure_of(fields.to_vec(), values).unless_null(&entries)
        }
        _ => scalar(&of_value("$variant_leaves")?, to, config)?,
    };
    let otherwise = match to {
        DataType::String => of_value("$variant_json")?,
        _ if mode == Mode::Try => return Ok(converted),
        _ => exact("$variant_misfit", vec![value.clone()], to.clone(), true, 0),
    };
    Ok(retyped(&converted.or_else(&of_value("is_variant_null")?.pick(&Expr::null(to.clone()), &otherwise)), to))
}

/// Whichever leaf is there, if its type has a cast to `to`.
fn scalar(leaves: &Expr, to: &DataType, config: &Config) -> Result<Expr> {
    let try_cast = |value: &Expr, to: &DataType| convert(value, to, Mode::Try, config);
    let text = leaves.field(LEAVES.len());
    let decimal = match to {
        _ if to.is_integral() => call("substring_index", vec![text, Expr::text("."), Expr::int(1)], config)?,
        _ if to.is_numeric() || *to == DataType::String => text,
        DataType::Boolean => try_cast(&text, &DataType::Double)?,
        _ => try_cast(&text, &DataType::decimal(DataType::MAX_PRECISION, 18))?,
    };
    let candidates = (0..LEAVES.len()).map(|position| leaves.field(position)).chain([decimal]);
    call("coalesce", candidates.filter_map(|leaf| try_cast(&leaf, to).ok()).collect(), config)
}

fn has_variant_form(data_type: &DataType) -> bool {
    use DataType::*;
    !data_type.contains(&|part| match part {
        Map { key, .. } => **key != String,
        _ => matches!(part, Time { .. } | YearMonthInterval { .. } | DayTimeInterval { .. } | CalendarInterval),
    })
}

fn variant_of(value: &Datum, data_type: &DataType) -> Result<Variant, Fault> {
    let items = || value.as_items().unwrap_or_default().iter();
    let member = |key: &str, value, of| variant_of(value, of).map(|value| (key.to_owned(), value));
    Ok(match data_type {
        _ if value.is_null() => Variant::Null,
        DataType::Variant => Encoded::of(value).decode()?,
        DataType::Array { element, .. } => {
            Variant::Array(items().map(|item| variant_of(item, element)).collect::<Result<_, _>>()?)
        }
        DataType::Map { value: of, .. } => {
            let entries = items().filter_map(Datum::as_items);
            let members = entries.map(|entry| member(entry[0].as_str().unwrap_or_default(), &entry[1], of));
            Variant::Object(members.collect::<Result<_, _>>()?)
        }
        DataType::Struct(fields) => {
            let members = items().zip(fields.iter()).map(|(item, field)| member(&field.name, item, &field.data_type));
            Variant::Object(members.collect::<Result<_, _>>()?)
        }
        DataType::Decimal { scale, .. } => Variant::decimal(value.as_wide().unwrap_or_default(), *scale),
        _ => Variant::Scalar(value.clone(), if data_type.is_integral() { DataType::Long } else { data_type.clone() }),
    })
}

/// A struct in which only the field of the value's own type is set.
fn leaves_of(variant: &Datum) -> Result<Datum, Fault> {
    let mut leaves = vec![Datum::Null; LEAVES.len() + 1];
    match Encoded::of(variant).decode()? {
        Variant::Scalar(Datum::Wide(unscaled), DataType::Decimal { scale, .. }) => {
            leaves[LEAVES.len()] = Datum::text(json::plain(unscaled, scale))
        }
        Variant::Scalar(value, of) => leaves[LEAVES.iter().take_while(|leaf| **leaf != of).count()] = value,
        _ => {}
    }
    Ok(Datum::Struct(leaves))
}

/// The elements of an array or the entries of an object. NULL if the variant is not of that basic type.
fn parts_of(variant: &Datum, basic_type: u8) -> Result<Datum, Fault> {
    let variant = Encoded::of(variant);
    if variant.basic_type()? != basic_type {
        return Ok(Datum::Null);
    }
    let part = |(key, value): (Option<&str>, Encoded)| match key {
        Some(key) => Ok(Datum::Struct(vec![Datum::text(key), value.to_datum()?])),
        None => value.to_datum(),
    };
    variant.members()?.into_iter().map(part).collect::<Result<_, _>>().map(Datum::List)
}
