//! Collects the rows of CSV and JSON, and deals with malformed records as the option `mode` says.

use std::ops::Range;

use arrow::array::AsArray;
use firesteel_functions::records::{Mode, Policy};
use firesteel_types::{DataType, Error, Result};

use super::input::{Chunks, MAX_RECORD_BYTES};
use crate::builder::Builder;
use crate::error::{damaged, warn};
use crate::format::{Rows, Wanted};

pub struct RowSink {
    /// A struct of the wanted columns.
    pub rows: Builder,
    mode: Mode,
    /// The position among the wanted columns of the one for malformed records.
    pub corrupt: Option<usize>,
    /// Whether the user has been told, or has shown that they expect malformed records.
    is_told: bool,
}

impl RowSink {
    pub fn new(wanted: &Wanted, policy: &Policy) -> Result<RowSink> {
        let chosen = wanted.columns.iter().map(|(position, _)| wanted.fields[*position].clone());
        let rows = Builder::new(&DataType::Struct(chosen.collect()));
        let (name, in_schema) = (&policy.corrupt_field, policy.corrupt_position(&wanted.fields)?);
        let corrupt = wanted.columns.iter().position(|(position, _)| Some(*position) == in_schema);
        if corrupt.is_some() && wanted.columns.len() == 1 {
            let message = format!(
                "A query cannot read only the column `{name}` of a file; cache the frame first. If every record is \
                 corrupt because records span several lines, set the option multiLine."
            );
            return Err(Error::analysis("UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN", message));
        }
        Ok(RowSink { rows, mode: policy.mode, corrupt, is_told: in_schema.is_some() })
    }

    /// Deals with a malformed `record`, whose ended rows start at `first_row`. `fault` gives where it is and what.
    #[cold]
    pub fn reject(
        &mut self,
        chunks: &Chunks,
        record: Range<usize>,
        first_row: usize,
        fault: impl FnOnce() -> (usize, String),
    ) -> Result<()> {
        let described = || {
            let (at, fault) = fault();
            format!("Malformed record in line {}: {fault}.", chunks.line_number(at))
        };
        match self.mode {
            Mode::FailFast => return Err(damaged(described() + " With the mode PERMISSIVE it would give NULLs.")),
            Mode::DropMalformed => self.rows.truncate(first_row),
            Mode::Permissive if !std::mem::replace(&mut self.is_told, true) => {
                warn(&chunks.span.file.path, "malformed", || {
                    described() + " What cannot be read is NULL; with the option mode=FAILFAST it is an error."
                })
            }
            Mode::Permissive => {}
        }
        if let Some(corrupt) = self.corrupt {
            let rows = self.rows.len();
            if (rows - first_row) * record.len() > MAX_RECORD_BYTES {
                return Err(Error::unsupported(
                    "a malformed record whose text, once for each of its rows, passes 1 GB",
                ));
            }
            let column = &mut self.rows.children[corrupt];
            column.truncate(first_row);
            (first_row..rows).for_each(|_| column.push_bytes(chunks.text.as_bytes(), record.clone()));
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Rows> {
        Ok(Rows { count: self.rows.len(), columns: self.rows.finish()?.as_struct().columns().to_vec() })
    }
}
