//! Spark's rules for the type that two others meet in.

use firesteel_types::{Config, DataType, Field};

/// Whether text may meet another type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Promotion {
    WithText,
    WithoutText,
    /// Only where no value can change: what Spark calls the tightest common type.
    Tightest,
}

/// The type of a column that holds both, as in a union.
pub fn wider_type(a: &DataType, b: &DataType, config: &Config) -> Option<DataType> {
    common_type(a, b, Promotion::WithText, config.ansi())
}

pub(crate) fn common_type(a: &DataType, b: &DataType, promotion: Promotion, ansi: bool) -> Option<DataType> {
    use DataType::*;
    let inner = |a, b| common_type(a, b, promotion, ansi);
    // Text that is cast to another type is declared able to become NULL.
    let parses = |from: &DataType, to: &DataType| *from == String && *to != String;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_numeric() && b.is_numeric() => return common_number(a, b, promotion, ansi),
        (Timestamp, Date | TimestampNtz) | (Date | TimestampNtz, Timestamp) => Timestamp,
        (TimestampNtz, Date) | (Date, TimestampNtz) => TimestampNtz,
        (Time { precision: a }, Time { precision: b }) => Time { precision: *a.max(b) },
        (YearMonthInterval { start, end }, YearMonthInterval { start: other_start, end: other_end }) => {
            YearMonthInterval { start: *start.min(other_start), end: *end.max(other_end) }
        }
        (DayTimeInterval { start, end }, DayTimeInterval { start: other_start, end: other_end }) => {
            DayTimeInterval { start: *start.min(other_start), end: *end.max(other_end) }
        }
        (String, other) | (other, String) if promotion == Promotion::WithText => return meet_text(other, ansi),
        (Array { element: a, contains_null }, Array { element: b, contains_null: other_null }) => {
            let element = inner(a, b)?;
            let contains_null = *contains_null || *other_null || parses(a, &element) || parses(b, &element);
            DataType::array(element, contains_null)
        }
        (
            Map { key, value, value_contains_null },
            Map { key: other_key, value: other, value_contains_null: other_null },
        ) => {
            let common = inner(value, other)?;
            let contains_null = *value_contains_null || *other_null || parses(value, &common) || parses(other, &common);
            let key = inner(key, other_key).filter(|common| !parses(key, common) && !parses(other_key, common))?;
            DataType::map(key, common, contains_null)
        }
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| {
                let common = common_type(&a.data_type, &b.data_type, promotion, ansi)
                    .filter(|_| a.name.eq_ignore_ascii_case(&b.name))?;
                let nullable =
                    a.nullable || b.nullable || parses(&a.data_type, &common) || parses(&b.data_type, &common);
                Some(Field::new(a.name.clone(), common, nullable))
            };
            Struct(a.iter().zip(b.iter()).map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn common_number(a: &DataType, b: &DataType, promotion: Promotion, ansi: bool) -> Option<DataType> {
    use DataType::*;
    let rank = |of: &DataType| [Byte, Short, Integer, Long, Float, Double].iter().position(|other| other == of);
    if let (Some(first), Some(second)) = (rank(a), rank(b)) {
        let wider = if first > second { a } else { b };
        return Some(if ansi && *wider == Float { Double } else { wider.clone() });
    }
    if a.is_floating() || b.is_floating() {
        return (promotion != Promotion::Tightest).then_some(Double);
    }
    let ((p1, s1), (p2, s2)) = (as_decimal(a)?, as_decimal(b)?);
    let (whole, scale) = ((p1 - s1).max(p2 - s2), s1.max(s2));
    // Whole digits are kept before fractional ones.
    let scale = scale.min(DataType::MAX_PRECISION - whole);
    let wider = DataType::decimal(whole + scale, scale);
    let holds_integer = (a.is_integral() && wider == *b) || (b.is_integral() && wider == *a);
    (promotion != Promotion::Tightest || holds_integer).then_some(wider)
}

fn meet_text(other: &DataType, ansi: bool) -> Option<DataType> {
    use DataType::*;
    match other {
        Array { .. } | Map { .. } | Struct(_) | CalendarInterval => None,
        Boolean | Binary if !ansi => None,
        _ if !ansi => Some(String),
        YearMonthInterval { .. } | DayTimeInterval { .. } => None,
        _ if other.is_integral() => Some(Long),
        _ if other.is_numeric() => Some(Double),
        _ => Some(other.clone()),
    }
}

/// The precision and scale of the decimal that stands for a numeric type.
pub(crate) fn as_decimal(data_type: &DataType) -> Option<(u8, u8)> {
    Some(match data_type {
        DataType::Byte => (3, 0),
        DataType::Short => (5, 0),
        DataType::Integer => (10, 0),
        DataType::Long => (20, 0),
        DataType::Float => (14, 7),
        DataType::Double => (30, 15),
        DataType::Decimal { precision, scale } => (*precision, *scale),
        _ => return None,
    })
}

pub(crate) fn bounded_decimal(precision: u8, scale: u8) -> DataType {
    DataType::decimal(precision.min(DataType::MAX_PRECISION), scale.min(DataType::MAX_PRECISION))
}

/// Whether the types differ at most in nullability and field names.
pub(crate) fn same_type(a: &DataType, b: &DataType) -> bool {
    a == b || parts_agree(a, b, same_type)
}

/// Whether a table's column of type `to` takes values of type `from`.
pub fn can_store(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Null, _)
        | (Date | Timestamp | TimestampNtz, Date | Timestamp | TimestampNtz)
        | (Time { .. }, Time { .. })
        | (YearMonthInterval { .. }, YearMonthInterval { .. })
        | (DayTimeInterval { .. }, DayTimeInterval { .. }) => true,
        (_, String) => !from.is_nested(),
        _ => from == to || (from.is_numeric() && to.is_numeric()) || parts_agree(from, to, can_store),
    }
}

/// Whether both are containers of one kind whose parts pass `test` pair by pair.
fn parts_agree(a: &DataType, b: &DataType, test: fn(&DataType, &DataType) -> bool) -> bool {
    use DataType::*;
    match (a, b) {
        (Array { element: a, .. }, Array { element: b, .. }) => test(a, b),
        (Map { key, value, .. }, Map { key: other_key, value: other, .. }) => {
            test(key, other_key) && test(value, other)
        }
        (Struct(a), Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| test(&a.data_type, &b.data_type))
        }
        _ => false,
    }
}

pub fn is_orderable(data_type: &DataType) -> bool {
    !data_type.contains(&|part| matches!(part, DataType::Map { .. } | DataType::CalendarInterval | DataType::Variant))
}

/// `MAP` or `VARIANT`, if the type holds one. Equal values of those may differ in their bytes.
pub fn incomparable_part(data_type: &DataType) -> Option<&'static str> {
    let map = data_type.contains(&|part| matches!(part, DataType::Map { .. })).then_some("MAP");
    map.or(data_type.contains(&|part| *part == DataType::Variant).then_some("VARIANT"))
}
