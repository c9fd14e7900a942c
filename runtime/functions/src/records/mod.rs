//! CSV and JSON records. Files and the functions like `from_json` share these rules, and each brings its own
//! [`Sink`] and [`Source`] of values.

pub mod csv;
mod declarations;
pub mod json;
mod times;
mod values;

use firesteel_types::{Config, DataType, Error, Field, Options, Result};

pub(crate) use self::declarations::declare;
pub use self::times::TimeFormats;
pub use self::values::{Scalar, Sink, Source};

/// What becomes of a malformed record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Permissive,
    DropMalformed,
    FailFast,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub mode: Mode,
    /// The field that, where a schema has it, gets the text of malformed records.
    pub corrupt_field: String,
}

impl Policy {
    pub fn new(options: &Options, config: &Config) -> Result<Policy> {
        let modes =
            [("PERMISSIVE", Mode::Permissive), ("DROPMALFORMED", Mode::DropMalformed), ("FAILFAST", Mode::FailFast)];
        let name = options.get("columnNameOfCorruptRecord").or(config.get("spark.sql.columnNameOfCorruptRecord"));
        Ok(Policy {
            mode: options.choice("mode", &modes)?.unwrap_or(Mode::Permissive),
            corrupt_field: name.unwrap_or("_corrupt_record").to_owned(),
        })
    }

    /// Where `fields` have the one for malformed records.
    pub fn corrupt_position(&self, fields: &[Field]) -> Result<Option<usize>> {
        let position = fields.iter().position(|field| *field.name == self.corrupt_field);
        if position.is_some_and(|position| fields[position].data_type != DataType::String) {
            let message =
                format!("The column `{}` for corrupt records must have the nullable STRING type.", self.corrupt_field);
            return Err(Error::analysis("INVALID_CORRUPT_RECORD_TYPE", message));
        }
        Ok(position)
    }
}

/// Whether records can hold values of this type, apart from its nesting.
pub fn holds(data_type: &DataType) -> bool {
    use DataType::{CalendarInterval, DayTimeInterval, Variant, YearMonthInterval};
    !data_type.contains(&|inner| {
        matches!(inner, CalendarInterval | Variant | DayTimeInterval { .. } | YearMonthInterval { .. })
    })
}

/// A value as a message shows it.
pub fn excerpt(text: &[u8]) -> String {
    const SHOWN_BYTES: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN_BYTES)]);
    format!("'{}{}'", firesteel_types::escape_controls(&shown), if text.len() > SHOWN_BYTES { "..." } else { "" })
}
