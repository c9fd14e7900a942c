//! Types and lists of fields.

use firesteel_types::{DataType, Field, IntervalUnit, Result};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::MAX_TYPE_DEPTH;

impl Parser<'_> {
    pub fn data_type(&mut self) -> Result<DataType> {
        self.type_within(MAX_TYPE_DEPTH)
    }

    /// A name is followed by a word or a colon, which a type never is unless it has several words.
    pub fn type_or_fields(&mut self) -> Result<DataType> {
        if *self.kind(0) == Kind::End {
            return Ok(DataType::Struct([].into()));
        }
        let long_type = self.is_any(0, &["TIMESTAMP WITH", "TIMESTAMP WITHOUT", "TIME WITHOUT", "STRING COLLATE"])
            || self.at("INTERVAL") && IntervalUnit::named(self.peek(1)).is_some();
        if long_type || !self.is_identifier(1) && !self.is(1, ":") {
            return self.data_type();
        }
        Ok(DataType::Struct(self.list(Self::field)?.into()))
    }

    pub fn field(&mut self) -> Result<Field> {
        self.field_within(MAX_TYPE_DEPTH)
    }

    fn field_within(&mut self, depth: usize) -> Result<Field> {
        let name = self.plain_identifier()?;
        self.eat(":");
        let mut field = Field::new(name, self.type_within(depth)?, true);
        loop {
            if self.eat("NOT NULL") {
                field.nullable = false;
            } else if let Some(comment) = self.after("COMMENT", Self::string)? {
                field = field.with_metadata_text("comment", &comment);
            } else {
                return Ok(field);
            }
        }
    }

    fn type_within(&mut self, depth: usize) -> Result<DataType> {
        let start = self.position;
        if *self.kind(0) != Kind::Word {
            return Err(self.expected("a type"));
        }
        let name = self.identifier()?.to_uppercase();
        if matches!(name.as_str(), "ARRAY" | "MAP" | "STRUCT") {
            return self.nested_type(start, &name, depth);
        }
        let sizes = if self.at("(") { self.bracketed_list(Self::integer)? } else { vec![] };
        let checked = match (name.as_str(), &sizes[..]) {
            ("VOID", []) => Ok(DataType::Null),
            ("BOOLEAN", []) => Ok(DataType::Boolean),
            ("TINYINT" | "BYTE", []) => Ok(DataType::Byte),
            ("SMALLINT" | "SHORT", []) => Ok(DataType::Short),
            ("INT" | "INTEGER", []) => Ok(DataType::Integer),
            ("BIGINT" | "LONG", []) => Ok(DataType::Long),
            ("FLOAT" | "REAL", []) => Ok(DataType::Float),
            ("DOUBLE", []) => Ok(DataType::Double),
            ("DECIMAL" | "DEC" | "NUMERIC", [] | [_] | [_, _]) => {
                DataType::checked_decimal(*sizes.first().unwrap_or(&10), *sizes.get(1).unwrap_or(&0))
            }
            ("STRING", []) | ("CHAR" | "CHARACTER" | "VARCHAR", [_]) => self.collation().map(|()| DataType::String),
            ("CHAR" | "CHARACTER" | "VARCHAR", []) => {
                let message = format!("DataType \"{name}\" requires a length parameter, for example {name}(10).");
                Err(self.error(start, "DATATYPE_MISSING_SIZE", message))
            }
            ("BINARY", []) => Ok(DataType::Binary),
            ("DATE", []) => Ok(DataType::Date),
            ("TIME", [] | [_]) => {
                self.eat("WITHOUT TIME ZONE");
                DataType::checked_time(*sizes.first().unwrap_or(&6))
            }
            ("TIMESTAMP", []) if self.eat("WITHOUT TIME ZONE") => Ok(DataType::TimestampNtz),
            ("TIMESTAMP" | "TIMESTAMP_LTZ", []) => {
                self.eat("WITH LOCAL TIME ZONE");
                Ok(DataType::Timestamp)
            }
            ("TIMESTAMP_NTZ", []) => Ok(DataType::TimestampNtz),
            ("INTERVAL", []) => self.interval_type(start),
            ("VARIANT", []) => Ok(DataType::Variant),
            ("GEOMETRY" | "GEOGRAPHY", _) => Err(self.unsupported(start, format_args!("the type {name}"))),
            _ => {
                let message = format!("Unsupported data type \"{}\".", self.text_since(start).to_uppercase());
                Err(self.error(start, "UNSUPPORTED_DATATYPE", message))
            }
        };
        checked.map_err(|error| self.origin(start).locate(error))
    }

    fn nested_type(&mut self, start: usize, name: &str, depth: usize) -> Result<DataType> {
        let too_deep = || self.unsupported(start, format_args!("types nested more than {MAX_TYPE_DEPTH} deep"));
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        if name == "STRUCT" && self.eat_any(&["<>", "< >"]) {
            return Ok(DataType::Struct([].into()));
        }
        if !self.eat("<") {
            let message =
                format!("The definition of \"{name}\" type is incomplete. Say what it holds, as in {name}<..>.");
            return Err(self.error(start, &format!("INCOMPLETE_TYPE_DEFINITION.{name}"), message));
        }
        let data_type = match name {
            "ARRAY" => DataType::array(self.type_within(depth)?, true),
            "MAP" => {
                let key = self.type_within(depth)?;
                self.expect(",")?;
                DataType::map(key, self.type_within(depth)?, true)
            }
            _ => DataType::Struct(self.list(|parser| parser.field_within(depth))?.into()),
        };
        self.expect(">")?;
        Ok(data_type)
    }

    fn interval_type(&mut self, start: usize) -> Result<DataType> {
        let Some(first) = IntervalUnit::named(self.peek(0)) else { return Ok(DataType::CalendarInterval) };
        self.advance(1);
        let last = self.after("TO", Self::identifier)?.map_or(Some(first), |name| IntervalUnit::named(&name));
        last.and_then(|last| DataType::interval(first, last))
            .ok_or_else(|| self.error(start, "PARSE_SYNTAX_ERROR", "There is no interval type with these fields."))
    }

    /// An optional `COLLATE`, which may only name the default.
    pub fn collation(&mut self) -> Result<()> {
        let start = self.position;
        match self.after("COLLATE", Self::name)?.and_then(|mut name| name.pop()) {
            Some(name) if !name.eq_ignore_ascii_case("UTF8_BINARY") => {
                Err(self.unsupported(start, format_args!("the collation {name}")))
            }
            _ => Ok(()),
        }
    }
}
