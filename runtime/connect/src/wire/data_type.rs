//! Types on the wire.

use bytes::Bytes;
use firesteel_syntax::{MAX_TYPE_DEPTH, parse_data_type};
use firesteel_types::{DataType, Error, Field, Fields, IntervalUnit, Result};

use super::proto::data_type::{self as wire, Kind};
use super::{decode, encode, malformed, proto, required};

pub fn decode_type(bytes: &Bytes) -> Result<DataType> {
    decode_within(bytes, MAX_TYPE_DEPTH)
}

pub fn decode_fields(bytes: &Bytes) -> Result<Fields> {
    match decode_type(bytes)? {
        DataType::Struct(fields) => Ok(fields),
        other => Err(malformed(format_args!("a schema must be a struct, not {other}"))),
    }
}

fn decode_within(bytes: &Bytes, depth: usize) -> Result<DataType> {
    let inner = |bytes: &Bytes| match depth.checked_sub(1) {
        Some(depth) => decode_within(bytes, depth),
        None => Err(Error::unsupported(format_args!("types nested more than {MAX_TYPE_DEPTH} deep"))),
    };
    Ok(match required(decode::<proto::DataType>(bytes)?.kind)? {
        Kind::Null(_) => DataType::Null,
        Kind::Boolean(_) => DataType::Boolean,
        Kind::Byte(_) => DataType::Byte,
        Kind::Short(_) => DataType::Short,
        Kind::Integer(_) => DataType::Integer,
        Kind::Long(_) => DataType::Long,
        Kind::Float(_) => DataType::Float,
        Kind::Double(_) => DataType::Double,
        Kind::Decimal(decimal) => {
            DataType::checked_decimal(decimal.precision.unwrap_or(10).into(), decimal.scale().into())?
        }
        Kind::String(text) if !matches!(text.collation.as_str(), "" | "UTF8_BINARY") => {
            return Err(Error::unsupported(format_args!("the collation {}", text.collation)));
        }
        Kind::String(_) | Kind::Char(_) | Kind::VarChar(_) => DataType::String,
        Kind::Binary(_) => DataType::Binary,
        Kind::Date(_) => DataType::Date,
        Kind::Time(time) => DataType::checked_time(time.precision.unwrap_or(6).into())?,
        Kind::Timestamp(_) => DataType::Timestamp,
        Kind::TimestampNtz(_) => DataType::TimestampNtz,
        Kind::CalendarInterval(_) => DataType::CalendarInterval,
        Kind::YearMonthInterval(it) => interval(&IntervalUnit::ALL[..2], it.start_field, it.end_field)?,
        Kind::DayTimeInterval(it) => interval(&IntervalUnit::ALL[2..], it.start_field, it.end_field)?,
        Kind::Array(array) => DataType::array(inner(&array.element_type)?, array.contains_null),
        Kind::Map(map) => DataType::map(inner(&map.key_type)?, inner(&map.value_type)?, map.value_contains_null),
        Kind::Struct(row) => {
            let field = |field: wire::StructField| {
                let metadata = field.metadata.filter(|json| json != "{}").map(Into::into);
                Ok(Field { metadata, ..Field::new(field.name, inner(&field.data_type)?, field.nullable) })
            };
            DataType::Struct(row.fields.into_iter().map(field).collect::<Result<_>>()?)
        }
        Kind::Unparsed(text) => parse_data_type(&text.data_type_string)?,
        Kind::Variant(_) => DataType::Variant,
        Kind::Udt(_) => return Err(Error::unsupported("user-defined types")),
        Kind::Geometry(_) | Kind::Geography(_) => return Err(Error::unsupported("the types GEOMETRY and GEOGRAPHY")),
        Kind::TimestampNtzNanos(_) | Kind::TimestampLtzNanos(_) => {
            return Err(Error::unsupported("timestamps with nanoseconds"));
        }
    })
}

/// The wire numbers an interval's fields from the largest of its kind.
fn interval(units: &[IntervalUnit], start: Option<i32>, end: Option<i32>) -> Result<DataType> {
    let first = start.map_or(units.first(), |index| units.get(index as usize));
    let last = end.or(start).map_or(units.last(), |index| units.get(index as usize));
    required(first.zip(last).and_then(|(first, last)| DataType::interval(*first, *last)))
}

pub fn encode_type(data_type: &DataType) -> Bytes {
    let field_number = |unit: &IntervalUnit, largest: IntervalUnit| Some(*unit as i32 - largest as i32);
    let kind = match data_type {
        DataType::Null => Kind::Null(Default::default()),
        DataType::Boolean => Kind::Boolean(Default::default()),
        DataType::Byte => Kind::Byte(Default::default()),
        DataType::Short => Kind::Short(Default::default()),
        DataType::Integer => Kind::Integer(Default::default()),
        DataType::Long => Kind::Long(Default::default()),
        DataType::Float => Kind::Float(Default::default()),
        DataType::Double => Kind::Double(Default::default()),
        DataType::Decimal { precision, scale } => Kind::Decimal(wire::Decimal {
            precision: Some((*precision).into()),
            scale: Some((*scale).into()),
            ..Default::default()
        }),
        DataType::String => Kind::String(Default::default()),
        DataType::Binary => Kind::Binary(Default::default()),
        DataType::Date => Kind::Date(Default::default()),
        DataType::Time { precision } => {
            Kind::Time(wire::Time { precision: Some((*precision).into()), ..Default::default() })
        }
        DataType::Timestamp => Kind::Timestamp(Default::default()),
        DataType::TimestampNtz => Kind::TimestampNtz(Default::default()),
        DataType::CalendarInterval => Kind::CalendarInterval(Default::default()),
        DataType::Variant => Kind::Variant(Default::default()),
        DataType::YearMonthInterval { start, end } => Kind::YearMonthInterval(wire::YearMonthInterval {
            start_field: field_number(start, IntervalUnit::Year),
            end_field: field_number(end, IntervalUnit::Year),
            ..Default::default()
        }),
        DataType::DayTimeInterval { start, end } => Kind::DayTimeInterval(wire::DayTimeInterval {
            start_field: field_number(start, IntervalUnit::Day),
            end_field: field_number(end, IntervalUnit::Day),
            ..Default::default()
        }),
        DataType::Array { element, contains_null } => Kind::Array(wire::Array {
            element_type: encode_type(element),
            contains_null: *contains_null,
            ..Default::default()
        }),
        DataType::Map { key, value, value_contains_null } => Kind::Map(wire::Map {
            key_type: encode_type(key),
            value_type: encode_type(value),
            value_contains_null: *value_contains_null,
            ..Default::default()
        }),
        DataType::Struct(fields) => {
            let field = |field: &Field| wire::StructField {
                name: field.name.to_string(),
                data_type: encode_type(&field.data_type),
                nullable: field.nullable,
                metadata: field.metadata.as_deref().map(str::to_owned),
            };
            Kind::Struct(wire::Struct { fields: fields.iter().map(field).collect(), ..Default::default() })
        }
    };
    encode(&proto::DataType { kind: Some(kind) })
}
