//! Casts to and from variants. What a variant holds goes through the ordinary `try_cast` of its own type.

use firesteel_ir::{Fault, Unary};
use firesteel_library::calendar::Zone;
use firesteel_library::decimal;
use firesteel_types::{Config, DataType, Datum, Error, Field, Result, with_stack};
use firesteel_values::{Data, Shape, Value};

use super::basic;
use super::read::{Encoded, Leaf};
use super::write::Writer;
use crate::casts::{convert, refusal, retyped};
use crate::framework::Param::{self, Any, Constant, Text};
use crate::framework::{Mode, Registry, Resolving, Site, exact, or_null};
use crate::text::{computed, fault, written};
use crate::{Expr, call};

/// The types of the fields of `$variant_leaves`. After them comes a decimal, as text.
static LEAVES: [DataType; 9] = {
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
    r.function("$to_variant", [Any]).returns(DataType::Variant).fails().on_datums(|call, args| {
        let mut all = Vec::new();
        let length = Writer::encode(&mut all, |writer| write(&args[0], call.args()[0].data_type(), writer))?;
        Ok(Datum::Struct([&all[..length], &all[length..]].map(|part| Datum::Bytes(part.into())).into()))
    });

    let leaves = LEAVES.iter().cloned().chain([DataType::String]).map(|leaf| Field::new("leaf", leaf, true));
    r.function("$variant_leaves", [Param::Variant])
        .returns(DataType::Struct(leaves.collect()))
        .fails()
        .body(|b, [variant]| leaves_of(b, &variant));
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
        _ => matches!(part, Null | Time { .. } | YearMonthInterval { .. } | DayTimeInterval { .. } | CalendarInterval),
    })
}

fn write(value: &Datum, data_type: &DataType, writer: &mut Writer) -> Result<(), Fault> {
    let Some(items) = value.as_items() else {
        writer.scalar(value, data_type);
        return Ok(());
    };
    let opened = match data_type {
        DataType::Variant => return copy(Encoded::of(value), writer),
        DataType::Array { .. } => writer.open(basic::ARRAY),
        _ => writer.open(basic::OBJECT),
    };
    for (index, item) in items.iter().enumerate() {
        let (key, value, of) = match (data_type, item.as_items()) {
            (DataType::Map { value: of, .. }, Some([key, value])) => (key.as_bytes(), value, &**of),
            (DataType::Struct(fields), _) => (Some(fields[index].name.as_bytes()), item, &fields[index].data_type),
            (DataType::Array { element, .. }, _) => (None, item, &**element),
            _ => unreachable!("no other type has items and a variant form"),
        };
        writer.member(key);
        write(value, of, writer)?;
    }
    writer.close(opened)
}

fn copy(variant: Encoded, writer: &mut Writer) -> Result<(), Fault> {
    if variant.leaf()?.is_some() {
        writer.encoded(variant.bytes()?);
        return Ok(());
    }
    let opened = writer.open(variant.basic_type()?);
    for (key, member) in variant.members()? {
        writer.member(key.map(str::as_bytes));
        with_stack(|| copy(member, writer))?;
    }
    writer.close(opened)
}

/// A struct in which only the field of the value's own type is set.
fn leaves_of(b: &Site, variant: &Value) -> Value {
    let parts = variant.fields();
    // The field's position, above a word that is its value, or the start and length of its bytes.
    let found = computed(b, parts, |args| -> Result<i128, Fault> {
        let variant = Encoded::in_args(args);
        let Some((leaf, data_type)) = variant.leaf()? else { return Ok(-1) };
        let word = match leaf {
            Leaf::Null => return Ok(-1),
            Leaf::Decimal { .. } => 0,
            Leaf::Bool(value) => value.into(),
            Leaf::Int(value) => value as u64,
            Leaf::Float(value) => value.to_bits(),
            Leaf::Bytes(bytes) => ((variant.bytes()?.len() - bytes.len()) as u64) << 32 | bytes.len() as u64,
        };
        Ok((LEAVES.iter().take_while(|leaf| *leaf != data_type).count() as i128) << 64 | i128::from(word))
    });
    let (position, word) = (found.wide(b).high, found.wide(b).low);
    let leaf = |(own, data_type): (i64, &DataType)| {
        let (is_set, value) = (b.eq(position, own), parts[0].bytes());
        let data: Data = match data_type.shape() {
            Shape::Bool => b.ne(word, 0).into(),
            Shape::Float => b.unary(Unary::FromBits, word).into(),
            Shape::Bytes => {
                let span = b.select(is_set, word, 0);
                value.slice(b, b.shr_unsigned(span, 32), b.and(span, i64::from(u32::MAX))).into()
            }
            _ => word.into(),
        };
        Value::new(is_set, data)
    };
    let decimal = or_null(b, b.eq(position, LEAVES.len() as i64), &Shape::Bytes, || {
        written(b, parts, |args, out| {
            if let Ok(Some((Leaf::Decimal { unscaled, scale }, _))) = Encoded::in_args(args).leaf() {
                decimal::write(unscaled, scale, out);
            }
        })
    });
    Value::of(b, (0..).zip(&LEAVES).map(leaf).chain([decimal]).collect::<Vec<_>>())
}

/// The elements of an array or the entries of an object. NULL if the variant is not of that basic type.
fn parts_of(variant: &Datum, basic_type: u8) -> Result<Datum, Fault> {
    let variant = Encoded::of(variant);
    if variant.basic_type()? != basic_type {
        return Ok(Datum::Null);
    }
    let part = |(key, value): (Option<&str>, Encoded)| match key {
        Some(key) => Ok(Datum::Struct(vec![Datum::text(key), value.to_datum()?])),
        None => Ok(value.to_datum()?),
    };
    variant.members()?.into_iter().map(part).collect::<Result<_, _>>().map(Datum::List)
}
