//! A type as Spark's JSON, as the tree of `printSchema`, and as DDL.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::{DataType, Error, ErrorClass, Field, IntervalUnit, Result};

impl DataType {
    pub fn from_json(text: &str) -> Result<DataType> {
        from_value(&serde_json::from_str(text).map_err(|_| invalid_json(text))?)
    }

    pub fn to_json(&self) -> String {
        to_value(self).to_string()
    }

    /// What `printSchema` prints for a struct, down to `levels` of nesting.
    pub fn tree_string(&self, levels: usize) -> String {
        let mut tree = "root\n".to_owned();
        write_children(&mut tree, self, " |", levels);
        tree
    }

    /// Spark's `typeName`, like `long` or `array`.
    pub fn type_name(&self) -> String {
        match self {
            DataType::Byte => "byte",
            DataType::Short => "short",
            DataType::Integer => "integer",
            DataType::Long => "long",
            DataType::Array { .. } => "array",
            DataType::Map { .. } => "map",
            DataType::Struct(_) => "struct",
            other => return other.to_string(),
        }
        .to_owned()
    }
}

impl Field {
    /// Like `` `unit price` INT NOT NULL COMMENT 'net' ``.
    pub fn to_ddl(&self) -> String {
        let required = if self.nullable { "" } else { " NOT NULL" };
        let comment = self.comment().map(|text| format!(" COMMENT {}", quote_text(&text))).unwrap_or_default();
        format!("{} {}{required}{comment}", quote_if_needed(&self.name), self.data_type.sql())
    }

    pub fn comment(&self) -> Option<String> {
        self.metadata_text("comment")
    }

    pub fn metadata_text(&self, key: &str) -> Option<String> {
        Some(metadata(self).get(key)?.as_str()?.to_owned())
    }

    pub fn with_metadata_text(mut self, key: &str, text: &str) -> Field {
        let mut entries = metadata(&self);
        entries[key] = text.into();
        self.metadata = Some(entries.to_string().into());
        self
    }
}

/// A name as SQL spells it: in backticks unless it is a plain word.
pub fn quote_if_needed(name: &str) -> String {
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if plain { name.to_owned() } else { quote_name(&[name]) }
}

/// A dotted name as error messages spell it, with each part in backticks.
pub fn quote_name(parts: &[impl AsRef<str>]) -> String {
    parts.iter().map(|part| format!("`{}`", part.as_ref().replace('`', "``"))).collect::<Vec<_>>().join(".")
}

/// Text as a SQL string literal.
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

fn metadata(field: &Field) -> Value {
    let parsed = field.metadata.as_deref().and_then(|text| serde_json::from_str(text).ok());
    parsed.filter(Value::is_object).unwrap_or_else(|| json!({}))
}

fn to_value(data_type: &DataType) -> Value {
    match data_type {
        DataType::Array { element, contains_null } => {
            json!({"type": "array", "elementType": to_value(element), "containsNull": contains_null})
        }
        DataType::Map { key, value, value_contains_null } => json!({
            "type": "map", "keyType": to_value(key), "valueType": to_value(value),
            "valueContainsNull": value_contains_null,
        }),
        DataType::Struct(fields) => {
            let field = |field: &Field| {
                json!({
                    "name": *field.name, "type": to_value(&field.data_type),
                    "nullable": field.nullable, "metadata": metadata(field),
                })
            };
            json!({"type": "struct", "fields": fields.iter().map(field).collect::<Vec<_>>()})
        }
        other => other.type_name().into(),
    }
}

fn from_value(value: &Value) -> Result<DataType> {
    let nullable = |key: &str| value[key].as_bool().unwrap_or(true);
    if let Some(name) = value.as_str() {
        return from_name(name);
    }
    match value["type"].as_str() {
        Some("array") => Ok(DataType::array(from_value(&value["elementType"])?, nullable("containsNull"))),
        Some("map") => Ok(DataType::map(
            from_value(&value["keyType"])?,
            from_value(&value["valueType"])?,
            nullable("valueContainsNull"),
        )),
        Some("struct") => {
            let fields = value["fields"].as_array().ok_or_else(|| invalid_json(value))?;
            Ok(DataType::Struct(fields.iter().map(field_from_value).collect::<Result<_>>()?))
        }
        Some("udt") => Err(Error::unsupported("user-defined types")),
        _ => Err(invalid_json(value)),
    }
}

fn field_from_value(value: &Value) -> Result<Field> {
    if !value["metadata"]["__COLLATIONS"].is_null() {
        return Err(Error::unsupported("collations"));
    }
    let has_metadata = value["metadata"].as_object().is_some_and(|entries| !entries.is_empty());
    Ok(Field {
        name: value["name"].as_str().ok_or_else(|| invalid_json(value))?.into(),
        data_type: from_value(&value["type"])?,
        nullable: value["nullable"].as_bool().unwrap_or(true),
        metadata: has_metadata.then(|| value["metadata"].to_string().into()),
    })
}

fn from_name(name: &str) -> Result<DataType> {
    let words: Vec<&str> = name.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty()).collect();
    let number = |word: &str| word.parse::<i64>().map_err(|_| invalid_json(name));
    let interval = |start, end| {
        let units = IntervalUnit::named(start).zip(IntervalUnit::named(end));
        units.and_then(|(start, end)| DataType::interval(start, end)).ok_or_else(|| invalid_json(name))
    };
    Ok(match words[..] {
        ["void" | "null"] => DataType::Null,
        ["boolean"] => DataType::Boolean,
        ["byte"] => DataType::Byte,
        ["short"] => DataType::Short,
        ["integer"] => DataType::Integer,
        ["long"] => DataType::Long,
        ["float"] => DataType::Float,
        ["double"] => DataType::Double,
        ["decimal"] => DataType::decimal(10, 0),
        ["decimal", precision, scale] => DataType::checked_decimal(number(precision)?, number(scale)?)?,
        ["string"] | ["char" | "varchar", _] => DataType::String,
        ["binary"] => DataType::Binary,
        ["date"] => DataType::Date,
        ["timestamp" | "timestamp_ltz"] => DataType::Timestamp,
        ["timestamp_ntz"] => DataType::TimestampNtz,
        ["time", precision] => DataType::checked_time(number(precision)?)?,
        ["interval"] => DataType::CalendarInterval,
        ["interval", unit] => interval(unit, unit)?,
        ["interval", start, "to", end] => interval(start, end)?,
        ["variant"] => DataType::Variant,
        ["geometry" | "geography" | "string" | "timestamp_ltz" | "timestamp_ntz", ..] => {
            return Err(Error::unsupported(format_args!("the type {name}")));
        }
        _ => return Err(invalid_json(name)),
    })
}

fn invalid_json(text: impl std::fmt::Display) -> Error {
    let message = format!("Failed to convert the JSON string '{text}' to a data type. Please enter a valid data type.");
    Error::new(ErrorClass::IllegalArgument, "INVALID_JSON_DATA_TYPE", message)
}

fn write_children(tree: &mut String, parent: &DataType, prefix: &str, levels: usize) {
    if levels == 0 {
        return;
    }
    let mut child = |name: &str, data_type: &DataType, nulls: Option<(&str, bool)>| {
        let nulls = nulls.map(|(label, allowed)| format!(" ({label} = {allowed})")).unwrap_or_default();
        let _ = writeln!(tree, "{prefix}-- {}: {}{nulls}", escape_controls(name), data_type.type_name());
        write_children(tree, data_type, &format!("{prefix}    |"), levels - 1);
    };
    match parent {
        DataType::Array { element, contains_null } => child("element", element, Some(("containsNull", *contains_null))),
        DataType::Map { key, value, value_contains_null } => {
            child("key", key, None);
            child("value", value, Some(("valueContainsNull", *value_contains_null)));
        }
        DataType::Struct(fields) => {
            fields.iter().for_each(|field| child(&field.name, &field.data_type, Some(("nullable", field.nullable))));
        }
        _ => {}
    }
}

/// Spells out the characters that would break a line of a table or tree.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match "\x07\x08\t\n\x0b\x0c\r".find(character) {
            Some(index) => escaped.extend(['\\', b"abtnvfr"[index] as char]),
            None => escaped.push(character),
        }
    }
    escaped
}
