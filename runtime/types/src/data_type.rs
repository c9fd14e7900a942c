//! Spark's data types, with their names and their forms in Arrow and in kernels.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes as arrow_types;
use firesteel_values::{MAX_NARROW_DIGITS, Shape};

use crate::{Error, ErrorClass, Result, quote_if_needed};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    Null,
    Boolean,
    Byte,
    Short,
    Integer,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Binary,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since 1970-01-01 00:00 UTC.
    Timestamp,
    /// Microseconds since 1970-01-01 00:00 on a wall clock.
    TimestampNtz,
    /// Nanoseconds since midnight.
    Time {
        precision: u8,
    },
    /// Months.
    YearMonthInterval {
        start: IntervalUnit,
        end: IntervalUnit,
    },
    /// Microseconds.
    DayTimeInterval {
        start: IntervalUnit,
        end: IntervalUnit,
    },
    /// Held as a struct of months, days and microseconds.
    CalendarInterval,
    /// Held as a struct of value and metadata, in Parquet's Variant encoding.
    Variant,
    Array {
        element: Arc<DataType>,
        contains_null: bool,
    },
    Map {
        key: Arc<DataType>,
        value: Arc<DataType>,
        value_contains_null: bool,
    },
    Struct(Fields),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntervalUnit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Arc<str>,
    pub data_type: DataType,
    pub nullable: bool,
    /// A JSON object, carried along and never read.
    pub metadata: Option<Arc<str>>,
}

pub type Fields = Arc<[Field]>;

/// The key by which PySpark tells a variant from a struct, in the Arrow metadata of its second field.
pub(crate) const VARIANT_MARK: &str = "variant";

impl Field {
    pub fn new(name: impl Into<Arc<str>>, data_type: DataType, nullable: bool) -> Field {
        Field { name: name.into(), data_type, nullable, metadata: None }
    }

    fn to_arrow(&self) -> arrow_types::Field {
        arrow_types::Field::new(&*self.name, self.data_type.to_arrow(), true)
    }
}

/// The schema of batches that hold `fields`, each in the form of [`DataType::to_arrow`].
pub fn arrow_schema(fields: &[Field]) -> arrow_types::SchemaRef {
    Arc::new(arrow_types::Schema::new(fields.iter().map(Field::to_arrow).collect::<Vec<_>>()))
}

impl DataType {
    pub const MAX_PRECISION: u8 = 38;
    pub const YEAR_TO_MONTH: DataType =
        DataType::YearMonthInterval { start: IntervalUnit::Year, end: IntervalUnit::Month };
    pub const DAY_TO_SECOND: DataType =
        DataType::DayTimeInterval { start: IntervalUnit::Day, end: IntervalUnit::Second };

    pub fn decimal(precision: u8, scale: u8) -> DataType {
        DataType::Decimal { precision, scale }
    }

    /// A decimal type from numbers that a user gave.
    pub fn checked_decimal(precision: i64, scale: i64) -> Result<DataType> {
        if precision > DataType::MAX_PRECISION.into() {
            let message = format!("Decimal precision {precision} exceeds max precision 38.");
            return Err(Error::new(ErrorClass::Arithmetic, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message));
        }
        if scale < 0 {
            return Err(Error::analysis(
                "NEGATIVE_SCALE_DISALLOWED",
                format!("Negative scale is not allowed: {scale}."),
            ));
        }
        if scale > precision {
            let message = format!("Decimal scale ({scale}) cannot be greater than precision ({precision}).");
            return Err(Error::new(ErrorClass::Parse, "DECIMAL_SCALE_EXCEEDS_PRECISION", message));
        }
        if precision == 0 {
            return Err(Error::unsupported("a decimal with no digits"));
        }
        Ok(DataType::decimal(precision as u8, scale as u8))
    }

    /// A time type from a precision that a user gave.
    pub fn checked_time(precision: i64) -> Result<DataType> {
        if !(0..=9).contains(&precision) {
            let message = format!("The seconds precision {precision} of the TIME data type is not from 0 to 9.");
            return Err(Error::new(ErrorClass::Spark, "UNSUPPORTED_TIME_PRECISION", message));
        }
        Ok(DataType::Time { precision: precision as u8 })
    }

    /// `INTERVAL start TO end`, if there is such a type.
    pub fn interval(start: IntervalUnit, end: IntervalUnit) -> Option<DataType> {
        match (start <= IntervalUnit::Month, end <= IntervalUnit::Month) {
            (true, true) if start <= end => Some(DataType::YearMonthInterval { start, end }),
            (false, false) if start <= end => Some(DataType::DayTimeInterval { start, end }),
            _ => None,
        }
    }

    pub fn array(element: DataType, contains_null: bool) -> DataType {
        DataType::Array { element: Arc::new(element), contains_null }
    }

    pub fn map(key: DataType, value: DataType, value_contains_null: bool) -> DataType {
        DataType::Map { key: Arc::new(key), value: Arc::new(value), value_contains_null }
    }

    #[inline]
    pub fn is_integral(&self) -> bool {
        matches!(self, DataType::Byte | DataType::Short | DataType::Integer | DataType::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, DataType::Float | DataType::Double)
    }

    #[inline]
    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || matches!(self, DataType::Decimal { .. })
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, DataType::Array { .. } | DataType::Map { .. } | DataType::Struct(_))
    }

    /// Whether this type or any type inside it passes `test`.
    pub fn contains(&self, test: &impl Fn(&DataType) -> bool) -> bool {
        test(self)
            || match self {
                DataType::Array { element, .. } => element.contains(test),
                DataType::Map { key, value, .. } => key.contains(test) || value.contains(test),
                DataType::Struct(fields) => fields.iter().any(|field| field.data_type.contains(test)),
                _ => false,
            }
    }

    /// The same type with NULL allowed at every level.
    pub fn as_nullable(&self) -> DataType {
        match self {
            DataType::Array { element, .. } => DataType::array(element.as_nullable(), true),
            DataType::Map { key, value, .. } => DataType::map(key.as_nullable(), value.as_nullable(), true),
            DataType::Struct(fields) => DataType::Struct(
                fields
                    .iter()
                    .map(|field| Field { data_type: field.data_type.as_nullable(), nullable: true, ..field.clone() })
                    .collect(),
            ),
            other => other.clone(),
        }
    }

    /// What one step through an array or map yields: the element, or a struct of key and value.
    pub fn element(&self) -> Option<DataType> {
        match self {
            DataType::Array { element, .. } => Some(DataType::clone(element)),
            DataType::Map { key, value, value_contains_null } => Some(DataType::Struct(Arc::new([
                Field::new("key", DataType::clone(key), false),
                Field::new("value", DataType::clone(value), *value_contains_null),
            ]))),
            _ => None,
        }
    }

    pub fn shape(&self) -> Shape {
        match self {
            DataType::Null | DataType::Boolean => Shape::Bool,
            DataType::Float | DataType::Double => Shape::Float,
            DataType::Decimal { precision, .. } if *precision > MAX_NARROW_DIGITS => Shape::Wide,
            DataType::String | DataType::Binary => Shape::Bytes,
            DataType::CalendarInterval => Shape::of_fields([Shape::Int, Shape::Int, Shape::Int]),
            DataType::Variant => Shape::of_fields([Shape::Bytes, Shape::Bytes]),
            DataType::Array { element, .. } => Shape::list(element.shape()),
            DataType::Map { key, value, .. } => Shape::list(Shape::of_fields([key.shape(), value.shape()])),
            DataType::Struct(fields) => Shape::of_fields(fields.iter().map(|field| field.data_type.shape())),
            _ => Shape::Int,
        }
    }

    /// The one Arrow type that operators exchange for this type. Every field but a map's key is nullable.
    pub fn to_arrow(&self) -> arrow_types::DataType {
        use arrow_types::{DataType as Arrow, Field as ArrowField, TimeUnit};
        match self {
            DataType::Null => Arrow::Null,
            DataType::Boolean => Arrow::Boolean,
            DataType::Byte => Arrow::Int8,
            DataType::Short => Arrow::Int16,
            DataType::Integer => Arrow::Int32,
            DataType::Long => Arrow::Int64,
            DataType::Float => Arrow::Float32,
            DataType::Double => Arrow::Float64,
            DataType::Decimal { precision, scale } => Arrow::Decimal128(*precision, *scale as i8),
            DataType::String => Arrow::Utf8,
            DataType::Binary => Arrow::Binary,
            DataType::Date => Arrow::Date32,
            DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            DataType::TimestampNtz => Arrow::Timestamp(TimeUnit::Microsecond, None),
            DataType::Time { .. } => Arrow::Time64(TimeUnit::Nanosecond),
            DataType::YearMonthInterval { .. } => Arrow::Interval(arrow_types::IntervalUnit::YearMonth),
            DataType::DayTimeInterval { .. } => Arrow::Duration(TimeUnit::Microsecond),
            DataType::CalendarInterval => Arrow::Struct(
                [("months", Arrow::Int32), ("days", Arrow::Int32), ("microseconds", Arrow::Int64)]
                    .into_iter()
                    .map(|(name, part)| ArrowField::new(name, part, true))
                    .collect(),
            ),
            DataType::Variant => {
                let [value, metadata] = ["value", "metadata"].map(|name| ArrowField::new(name, Arrow::Binary, true));
                let mark = std::collections::HashMap::from([(VARIANT_MARK.to_owned(), "true".to_owned())]);
                Arrow::Struct(vec![value, metadata.with_metadata(mark)].into())
            }
            DataType::Array { element, .. } => {
                Arrow::List(Arc::new(ArrowField::new("element", element.to_arrow(), true)))
            }
            DataType::Map { key, value, .. } => {
                let entry = vec![
                    ArrowField::new("key", key.to_arrow(), false),
                    ArrowField::new("value", value.to_arrow(), true),
                ];
                Arrow::Map(Arc::new(ArrowField::new("entries", Arrow::Struct(entry.into()), false)), false)
            }
            DataType::Struct(fields) => Arrow::Struct(fields.iter().map(Field::to_arrow).collect()),
        }
    }

    /// The spelling in SQL and in error messages, like `ARRAY<STRUCT<a: INT>>`.
    pub fn sql(&self) -> String {
        match self {
            DataType::Array { element, .. } => format!("ARRAY<{}>", element.sql()),
            DataType::Map { key, value, .. } => format!("MAP<{}, {}>", key.sql(), value.sql()),
            DataType::Struct(fields) => {
                let field = |field: &Field| {
                    format!(
                        "{}: {}{}",
                        quote_if_needed(&field.name),
                        field.data_type.sql(),
                        if field.nullable { "" } else { " NOT NULL" }
                    )
                };
                format!("STRUCT<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
            other => other.to_string().to_uppercase(),
        }
    }
}

/// Spark's `simpleString`, like `array<struct<a:int>>`.
impl fmt::Display for DataType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DataType::Null => out.write_str("void"),
            DataType::Boolean => out.write_str("boolean"),
            DataType::Byte => out.write_str("tinyint"),
            DataType::Short => out.write_str("smallint"),
            DataType::Integer => out.write_str("int"),
            DataType::Long => out.write_str("bigint"),
            DataType::Float => out.write_str("float"),
            DataType::Double => out.write_str("double"),
            DataType::Decimal { precision, scale } => write!(out, "decimal({precision},{scale})"),
            DataType::String => out.write_str("string"),
            DataType::Binary => out.write_str("binary"),
            DataType::Date => out.write_str("date"),
            DataType::Timestamp => out.write_str("timestamp"),
            DataType::TimestampNtz => out.write_str("timestamp_ntz"),
            DataType::Time { precision } => write!(out, "time({precision})"),
            DataType::YearMonthInterval { start, end } | DataType::DayTimeInterval { start, end } => {
                if start == end {
                    write!(out, "interval {start}")
                } else {
                    write!(out, "interval {start} to {end}")
                }
            }
            DataType::CalendarInterval => out.write_str("interval"),
            DataType::Variant => out.write_str("variant"),
            DataType::Array { element, .. } => write!(out, "array<{element}>"),
            DataType::Map { key, value, .. } => write!(out, "map<{key},{value}>"),
            DataType::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name, field.data_type)).collect();
                write!(out, "struct<{}>", fields.join(","))
            }
        }
    }
}

impl IntervalUnit {
    /// From the largest to the smallest.
    pub const ALL: [IntervalUnit; 6] = {
        use IntervalUnit::*;
        [Year, Month, Day, Hour, Minute, Second]
    };

    /// The unit with this singular name, in any case.
    pub fn named(name: &str) -> Option<IntervalUnit> {
        IntervalUnit::ALL.into_iter().find(|unit| unit.to_string().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for IntervalUnit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}
