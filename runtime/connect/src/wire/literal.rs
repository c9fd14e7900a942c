//! Constants on the wire.
#![allow(deprecated, reason = "PySpark still reads and writes the deprecated types of nested literals")]

use bytes::Bytes;
use firesteel_syntax::{Expression, parse_decimal};
use firesteel_types::{DataType, Datum, Error, Result};

use super::data_type::decode_type;
use super::proto::expression::Literal;
use super::proto::expression::literal::{self as wire, LiteralType};
use super::{Decoder, decode, encode, encode_type, required};

impl Decoder<'_> {
    pub(super) fn literal(&mut self, bytes: &Bytes) -> Result<Expression> {
        self.constant(bytes).map(|(value, data_type)| Expression::literal(value, data_type))
    }

    pub(super) fn constant(&mut self, bytes: &Bytes) -> Result<(Datum, DataType)> {
        let literal: Literal = decode(bytes)?;
        let declared = (!literal.data_type.is_empty()).then(|| decode_type(&literal.data_type)).transpose()?;
        let int = |value: i32| Datum::Int(value.into());
        Ok(match required(literal.literal_type)? {
            LiteralType::Null(data_type) => (Datum::Null, decode_type(&data_type)?),
            LiteralType::Boolean(value) => (Datum::Bool(value), DataType::Boolean),
            LiteralType::Byte(value) => (int((value as i8).into()), DataType::Byte),
            LiteralType::Short(value) => (int((value as i16).into()), DataType::Short),
            LiteralType::Integer(value) => (int(value), DataType::Integer),
            LiteralType::Long(value) => (Datum::Int(value), DataType::Long),
            LiteralType::Float(value) => (Datum::Float(value.into()), DataType::Float),
            LiteralType::Double(value) => (Datum::Float(value), DataType::Double),
            LiteralType::Decimal(it) => parse_decimal(&it.value, it.precision().into(), it.scale().into())?,
            LiteralType::String(text) => (Datum::text(text), DataType::String),
            LiteralType::Binary(bytes) => (Datum::Bytes(bytes[..].into()), DataType::Binary),
            LiteralType::Date(days) => (int(days), DataType::Date),
            LiteralType::Time(time) => {
                (Datum::Int(time.nano), DataType::checked_time(time.precision.unwrap_or(6).into())?)
            }
            LiteralType::Timestamp(micros) => (Datum::Int(micros), DataType::Timestamp),
            LiteralType::TimestampNtz(micros) => (Datum::Int(micros), DataType::TimestampNtz),
            LiteralType::YearMonthInterval(months) => (int(months), DataType::YEAR_TO_MONTH),
            LiteralType::DayTimeInterval(micros) => (Datum::Int(micros), DataType::DAY_TO_SECOND),
            LiteralType::CalendarInterval(it) => (
                Datum::Struct(vec![int(it.months), int(it.days), Datum::Int(it.microseconds)]),
                DataType::CalendarInterval,
            ),
            LiteralType::Array(array) => {
                let data_type = declared
                    .map_or_else(|| decode_type(&array.element_type).map(|it| DataType::array(it, true)), Ok)?;
                let element = required(data_type.element())?;
                let items = array.elements.iter().map(|item| self.nested(|decoder| decoder.item(item, &element)));
                (Datum::List(items.collect::<Result<_>>()?), data_type)
            }
            LiteralType::Map(_) | LiteralType::Struct(_) | LiteralType::SpecializedArray(_) => {
                return Err(Error::unsupported(
                    "map, struct and packed array literals from clients other than PySpark",
                ));
            }
            LiteralType::TimestampNtzNanos(_) | LiteralType::TimestampLtzNanos(_) => {
                return Err(Error::unsupported("timestamps with nanoseconds"));
            }
        })
    }

    /// An element of an array literal, which kernels will trust to have the array's type.
    fn item(&mut self, bytes: &Bytes, expected: &DataType) -> Result<Datum> {
        let (value, data_type) = self.constant(bytes)?;
        if !value.is_null() && data_type != *expected {
            return Err(Error::unsupported(format_args!("a {data_type} in a literal array of {expected}")));
        }
        Ok(value)
    }
}

pub fn encode_literal(value: &Datum, data_type: &DataType) -> Bytes {
    let (int, float) = (value.as_int().unwrap_or_default(), value.as_float().unwrap_or_default());
    let items = value.as_items().unwrap_or_default();
    let part = |row: &Datum, index: usize| row.as_items().map_or(Datum::Null, |parts| parts[index].clone());
    let literal = match data_type {
        _ if value.is_null() => LiteralType::Null(encode_type(data_type)),
        DataType::Null => LiteralType::Null(encode_type(data_type)),
        DataType::Boolean => LiteralType::Boolean(value.as_bool() == Some(true)),
        DataType::Byte => LiteralType::Byte(int as i32),
        DataType::Short => LiteralType::Short(int as i32),
        DataType::Integer => LiteralType::Integer(int as i32),
        DataType::Long => LiteralType::Long(int),
        DataType::Float => LiteralType::Float(float as f32),
        DataType::Double => LiteralType::Double(float),
        DataType::Decimal { precision, scale } => LiteralType::Decimal(wire::Decimal {
            value: format!("{}E-{scale}", value.as_wide().unwrap_or_default()),
            precision: Some((*precision).into()),
            scale: Some((*scale).into()),
        }),
        DataType::String => LiteralType::String(String::from_utf8_lossy(value.as_bytes().unwrap_or_default()).into()),
        DataType::Binary => LiteralType::Binary(value.as_bytes().unwrap_or_default().to_vec().into()),
        DataType::Date => LiteralType::Date(int as i32),
        DataType::Time { precision } => {
            LiteralType::Time(wire::Time { nano: int, precision: Some((*precision).into()) })
        }
        DataType::Timestamp => LiteralType::Timestamp(int),
        DataType::TimestampNtz => LiteralType::TimestampNtz(int),
        DataType::YearMonthInterval { .. } => LiteralType::YearMonthInterval(int as i32),
        DataType::DayTimeInterval { .. } => LiteralType::DayTimeInterval(int),
        DataType::CalendarInterval => {
            let [months, days, microseconds] = [0, 1, 2].map(|index| part(value, index).as_int().unwrap_or_default());
            LiteralType::CalendarInterval(wire::CalendarInterval {
                months: months as i32,
                days: days as i32,
                microseconds,
            })
        }
        DataType::Variant => LiteralType::Null(encode_type(data_type)),
        DataType::Array { element, .. } => LiteralType::Array(wire::Array {
            element_type: encode_type(element),
            elements: items.iter().map(|item| encode_literal(item, element)).collect(),
        }),
        DataType::Map { key, value, .. } => LiteralType::Map(wire::Map {
            key_type: encode_type(key),
            value_type: encode_type(value),
            keys: items.iter().map(|entry| encode_literal(&part(entry, 0), key)).collect(),
            values: items.iter().map(|entry| encode_literal(&part(entry, 1), value)).collect(),
        }),
        DataType::Struct(fields) => LiteralType::Struct(wire::Struct {
            struct_type: encode_type(data_type),
            elements: items
                .iter()
                .zip(fields.iter())
                .map(|(item, field)| encode_literal(item, &field.data_type))
                .collect(),
        }),
    };
    encode(&Literal { literal_type: Some(literal), ..Literal::default() })
}
