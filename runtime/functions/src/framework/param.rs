//! What a parameter takes, and the implicit casts that reach it.

use firesteel_types::DataType;

use super::{as_decimal, can_store, is_orderable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Param {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal,
    Integral,
    Numeric,
    Text,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    Time,
    YearMonth,
    DayTime,
    Calendar,
    Variant,
    /// An untyped NULL, left as it is.
    Void,
    Any,
    /// Anything without a map in it.
    Orderable,
    Array,
    ArrayOf(&'static Param),
    Map,
    Struct,
    /// The first that accepts the argument, or else the first that it can be cast to.
    OneOf(&'static [Param]),
    /// With no implicit cast, except of an untyped NULL.
    Exact(&'static Param),
    /// The same for every row. The type rule and the body see a literal.
    Constant(&'static Param),
    /// A lambda whose body is of this kind.
    Lambda(&'static Param),
}

impl Param {
    /// Whether a value of this type needs no cast.
    pub fn accepts(self, given: &DataType) -> bool {
        match (self, given) {
            (Param::Any, _)
            | (Param::Decimal, DataType::Decimal { .. })
            | (Param::Time, DataType::Time { .. })
            | (Param::YearMonth, DataType::YearMonthInterval { .. })
            | (Param::DayTime, DataType::DayTimeInterval { .. })
            | (Param::Array, DataType::Array { .. })
            | (Param::Map, DataType::Map { .. })
            | (Param::Struct, DataType::Struct(_)) => true,
            (Param::Integral, _) => given.is_integral(),
            (Param::Numeric, _) => given.is_numeric(),
            (Param::Orderable, _) => is_orderable(given),
            (Param::ArrayOf(inner), DataType::Array { element, .. }) => inner.accepts(element),
            (Param::OneOf(options), _) => options.iter().any(|option| option.accepts(given)),
            (Param::Exact(inner) | Param::Constant(inner) | Param::Lambda(inner), _) => inner.accepts(given),
            _ => self.default_type() == *given,
        }
    }

    /// The type that an argument takes here, or None if Spark would not cast it.
    pub fn coerce(self, given: &DataType, ansi: bool) -> Option<DataType> {
        if self.accepts(given) {
            return Some(given.clone());
        }
        let target = self.default_type();
        match (self, given) {
            (Param::Struct | Param::Void, _) => None,
            (Param::OneOf(options), _) => options.iter().find_map(|option| option.coerce(given, ansi)),
            (Param::Constant(inner), _) => inner.coerce(given, ansi),
            (_, DataType::Null) => Some(target),
            (
                Param::Exact(_) | Param::Lambda(_) | Param::Orderable | Param::Integral | Param::Array | Param::Map,
                _,
            ) => None,
            (Param::ArrayOf(inner), DataType::Array { element, contains_null }) => {
                Some(DataType::array(inner.coerce(element, ansi)?, *contains_null || **element == DataType::String))
            }
            (Param::ArrayOf(_) | Param::YearMonth | Param::DayTime | Param::Calendar | Param::Variant, _) => None,
            (_, DataType::String) => (ansi || self != Param::Boolean).then_some(target),
            (Param::Decimal, _) => as_decimal(given).map(|(precision, scale)| DataType::decimal(precision, scale)),
            (Param::Numeric, _) => None,
            _ => can_store(given, &target).then_some(target),
        }
    }

    /// The type that an untyped NULL is given.
    pub fn default_type(self) -> DataType {
        match self {
            Param::Boolean => DataType::Boolean,
            Param::Int | Param::Integral => DataType::Integer,
            Param::Long => DataType::Long,
            Param::Float => DataType::Float,
            Param::Double | Param::Numeric => DataType::Double,
            Param::Decimal => DataType::decimal(38, 18),
            Param::Text => DataType::String,
            Param::Binary => DataType::Binary,
            Param::Date => DataType::Date,
            Param::Timestamp => DataType::Timestamp,
            Param::TimestampNtz => DataType::TimestampNtz,
            Param::Time => DataType::Time { precision: 6 },
            Param::YearMonth => DataType::YEAR_TO_MONTH,
            Param::DayTime => DataType::DAY_TO_SECOND,
            Param::Calendar => DataType::CalendarInterval,
            Param::Variant => DataType::Variant,
            Param::Void | Param::Any | Param::Orderable => DataType::Null,
            Param::Array => DataType::array(DataType::Null, true),
            Param::ArrayOf(element) => DataType::array(element.default_type(), true),
            Param::Map => DataType::map(DataType::Null, DataType::Null, true),
            Param::Struct => DataType::Struct([].into()),
            Param::OneOf(options) => options[0].default_type(),
            Param::Exact(inner) | Param::Constant(inner) | Param::Lambda(inner) => inner.default_type(),
        }
    }

    /// As error messages name it.
    pub fn describe(self) -> String {
        match self {
            Param::OneOf(options) => options
                .iter()
                .filter(|option| **option != Param::Void)
                .map(|option| option.describe())
                .collect::<Vec<_>>()
                .join(" or "),
            Param::Exact(inner) | Param::Constant(inner) | Param::Lambda(inner) => inner.describe(),
            Param::Decimal
            | Param::Integral
            | Param::Numeric
            | Param::Any
            | Param::Orderable
            | Param::Array
            | Param::Map
            | Param::Struct => format!("{self:?}").to_uppercase(),
            _ => self.default_type().sql(),
        }
    }
}
