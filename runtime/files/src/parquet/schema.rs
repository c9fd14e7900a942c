//! A file's schema as a tree of structs, lists and leaves, and Spark's types for it.

use firesteel_types::{DataType, Error, Field, Fields, Result};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

use super::levels::Depth;
use crate::error::damaged;

/// Levels are held in bytes.
const MAX_LEVEL: usize = 250;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    /// The definition level from which this is not NULL.
    pub defined: u8,
    /// The positions of the leaves inside, among the file's columns.
    pub columns: std::ops::Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Leaf(Leaf),
    Struct(Vec<Node>),
    /// A map's element is a struct of key and value.
    List {
        inner: Depth,
        element: Box<Node>,
        is_map: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub physical: Physical,
    /// Of a fixed-length byte array.
    pub width: usize,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    AlwaysNull,
    /// Of this many bits.
    Signed(u8),
    Unsigned(u8),
    Decimal {
        precision: u8,
        scale: u8,
    },
    Text,
    Date,
    /// In microseconds.
    Time,
    Timestamp {
        micros_per_unit: i64,
        is_instant: bool,
    },
    /// What Spark has no type for.
    Other(&'static str),
}

/// The settings that choose among Spark's types for a leaf.
#[derive(Clone, Copy, Debug)]
pub struct Typing {
    pub binary_as_string: bool,
    pub infers_ntz: bool,
    pub nanos_as_long: bool,
}

const NANOS: &str = "TIMESTAMP(NANOS)";

pub fn parse(root: &Type) -> Result<Vec<Node>> {
    let mut next_column = 0;
    root.get_fields().iter().map(|field| parse_field(field, Depth::default(), &mut next_column)).collect()
}

/// `at` holds the levels of the group around `field`.
fn parse_field(field: &Type, at: Depth, next_column: &mut usize) -> Result<Node> {
    match repetition(field) {
        Repetition::REQUIRED => parse_value(field, at, next_column),
        Repetition::OPTIONAL => parse_value(field, Depth { definition: at.definition + 1, ..at }, next_column),
        Repetition::REPEATED => {
            let element = parse_value(field, deeper(at), next_column)?;
            Ok(list(field, at, element, false))
        }
    }
}

/// `at` holds the levels of `field` where it is not NULL.
fn parse_value(field: &Type, at: Depth, next_column: &mut usize) -> Result<Node> {
    refuse_depth(at.definition.into())?;
    let first = *next_column;
    let node = |kind, end| Node { name: field.name().to_owned(), defined: at.definition, columns: first..end, kind };
    if let Type::PrimitiveType { physical_type, type_length, .. } = field {
        *next_column += 1;
        let width = usize::try_from(*type_length).unwrap_or(0);
        return Ok(node(Kind::Leaf(Leaf { physical: *physical_type, width, meaning: meaning(field) }), *next_column));
    }
    let info = field.get_basic_info();
    if matches!(info.logical_type_ref(), Some(LogicalType::Variant(_))) {
        return Err(Error::unsupported(format_args!("the VARIANT column `{}`", field.name())));
    }
    let repeated = match field.get_fields() {
        [only] if repetition(only) == Repetition::REPEATED => Some(only),
        _ => None,
    };
    match (info.converted_type(), repeated) {
        (ConvertedType::LIST, Some(repeated)) => {
            let element = match is_element(repeated, field.name()) {
                true => parse_value(repeated, deeper(at), next_column)?,
                false => parse_field(&repeated.get_fields()[0], deeper(at), next_column)?,
            };
            Ok(list(field, at, element, false))
        }
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, Some(entry))
            if entry.is_group() && entry.get_fields().len() == 2 =>
        {
            Ok(list(field, at, parse_value(entry, deeper(at), next_column)?, true))
        }
        (ConvertedType::LIST | ConvertedType::MAP, _) => {
            Err(damaged(format_args!("the list or map `{}` has no valid layout", field.name())))
        }
        _ => {
            let fields = field.get_fields().iter().map(|field| parse_field(field, at, next_column));
            let kind = Kind::Struct(fields.collect::<Result<_>>()?);
            Ok(node(kind, *next_column))
        }
    }
}

pub fn refuse_depth(definition_level: usize) -> Result<()> {
    if definition_level > MAX_LEVEL {
        return Err(Error::unsupported(format_args!("Parquet nested more than {MAX_LEVEL} levels deep")));
    }
    Ok(())
}

/// Older writers repeat the element itself, with no group around it. These are the format's rules for telling.
fn is_element(repeated: &Type, list_name: &str) -> bool {
    repeated.is_primitive()
        || repeated.get_fields().len() != 1
        || repeated.name() == "array"
        || repeated.name().strip_suffix("_tuple") == Some(list_name)
}

fn list(field: &Type, at: Depth, element: Node, is_map: bool) -> Node {
    let columns = element.columns.clone();
    let kind = Kind::List { inner: deeper(at), element: Box::new(element), is_map };
    Node { name: field.name().to_owned(), defined: at.definition, columns, kind }
}

fn deeper(at: Depth) -> Depth {
    Depth { repetition: at.repetition + 1, definition: at.definition + 1 }
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

fn meaning(leaf: &Type) -> Meaning {
    let timestamp = |micros_per_unit, is_instant| Meaning::Timestamp { micros_per_unit, is_instant };
    let info = leaf.get_basic_info();
    match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Unknown), _) => Meaning::AlwaysNull,
        (Some(LogicalType::Uuid), _) => Meaning::Other("UUID"),
        (Some(LogicalType::Float16), _) => Meaning::Other("FLOAT16"),
        (Some(LogicalType::Timestamp(time)), _) => match time.unit {
            TimeUnit::MILLIS => timestamp(1000, time.is_adjusted_to_u_t_c),
            TimeUnit::MICROS => timestamp(1, time.is_adjusted_to_u_t_c),
            TimeUnit::NANOS => Meaning::Other(NANOS),
        },
        (Some(LogicalType::Time(time)), _) if time.unit == TimeUnit::MICROS => Meaning::Time,
        (Some(LogicalType::Time(_)), _) | (_, ConvertedType::TIME_MILLIS) => Meaning::Other("TIME"),
        (_, ConvertedType::TIME_MICROS) => Meaning::Time,
        (_, ConvertedType::TIMESTAMP_MILLIS) => timestamp(1000, true),
        (_, ConvertedType::TIMESTAMP_MICROS) => timestamp(1, true),
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON) => Meaning::Text,
        (_, ConvertedType::DATE) => Meaning::Date,
        (_, ConvertedType::DECIMAL) if leaf.get_precision() <= DataType::MAX_PRECISION.into() => {
            Meaning::Decimal { precision: leaf.get_precision() as u8, scale: leaf.get_scale() as u8 }
        }
        (_, ConvertedType::DECIMAL) => Meaning::Other("DECIMAL of more than 38 digits"),
        (_, ConvertedType::INT_8) => Meaning::Signed(8),
        (_, ConvertedType::INT_16) => Meaning::Signed(16),
        (_, ConvertedType::UINT_8) => Meaning::Unsigned(8),
        (_, ConvertedType::UINT_16) => Meaning::Unsigned(16),
        (_, ConvertedType::UINT_32) => Meaning::Unsigned(32),
        (_, ConvertedType::UINT_64) => Meaning::Unsigned(64),
        (_, ConvertedType::INTERVAL) => Meaning::Other("INTERVAL"),
        _ => Meaning::Plain,
    }
}

pub fn spark_fields(nodes: &[Node], typing: Typing) -> Result<Fields> {
    nodes.iter().map(|node| Ok(Field::new(&*node.name, spark_type(node, typing)?, true))).collect()
}

fn spark_type(node: &Node, typing: Typing) -> Result<DataType> {
    Ok(match &node.kind {
        Kind::Leaf(leaf) => leaf_type(leaf, typing).ok_or_else(|| {
            let message = format!("Illegal Parquet type: {}, in the column `{}`.", leaf, node.name);
            Error::analysis("PARQUET_TYPE_ILLEGAL", message)
        })?,
        Kind::Struct(fields) => DataType::Struct(spark_fields(fields, typing)?),
        Kind::List { element, is_map, .. } => match spark_type(element, typing)? {
            DataType::Struct(entry) if *is_map => {
                DataType::map(entry[0].data_type.clone(), entry[1].data_type.clone(), true)
            }
            element => DataType::array(element, true),
        },
    })
}

fn leaf_type(leaf: &Leaf, typing: Typing) -> Option<DataType> {
    Some(match (leaf.meaning, leaf.physical) {
        (Meaning::Other(NANOS), _) if typing.nanos_as_long => DataType::Long,
        (Meaning::Other(_), _) => return None,
        (Meaning::Signed(8), _) => DataType::Byte,
        (Meaning::Signed(_) | Meaning::Unsigned(8), _) => DataType::Short,
        (Meaning::Unsigned(16), _) => DataType::Integer,
        (Meaning::Unsigned(32), _) => DataType::Long,
        (Meaning::Unsigned(_), _) => DataType::decimal(20, 0),
        (Meaning::Decimal { precision, scale }, _) => DataType::decimal(precision, scale),
        (Meaning::Text, _) => DataType::String,
        (Meaning::Date, _) => DataType::Date,
        (Meaning::Time, _) => DataType::Time { precision: 6 },
        (Meaning::Timestamp { is_instant: false, .. }, _) if typing.infers_ntz => DataType::TimestampNtz,
        (Meaning::Timestamp { .. }, _) | (_, Physical::INT96) => DataType::Timestamp,
        (_, Physical::BOOLEAN) => DataType::Boolean,
        (_, Physical::INT32) => DataType::Integer,
        (_, Physical::INT64) => DataType::Long,
        (_, Physical::FLOAT) => DataType::Float,
        (_, Physical::DOUBLE) => DataType::Double,
        (_, Physical::BYTE_ARRAY) if typing.binary_as_string => DataType::String,
        (_, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => DataType::Binary,
    })
}

impl std::fmt::Display for Leaf {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.meaning {
            Meaning::Other(name) => write!(out, "{} ({name})", self.physical),
            Meaning::Decimal { precision, scale } => write!(out, "{} (DECIMAL({precision},{scale}))", self.physical),
            _ => write!(out, "{}", self.physical),
        }
    }
}
