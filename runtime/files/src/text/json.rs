//! JSON files, of one record a line or, with `multiLine`, of one record.

use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::records::json::{Flaw, Inference, Inferred, Layout, Outcome, Parser, Printer};
use firesteel_functions::records::{Mode, Policy, Sink, excerpt, holds};
use firesteel_types::{Config, DataType, Error, ErrorClass, Field, Fields, Options, Result};

use super::input::{Chunks, Framing};
use super::output::{LineWriter, RowPrinter};
use super::rows::RowSink;
use super::{LineReader, survey};
use crate::Leaves;
use crate::cells::Cells;
use crate::error::{Tolerance, warn};
use crate::format::{FileWriter, Format, Piece, RowStream, Rows, Wanted};
use crate::listing::DataFile;

pub struct Json {
    reader: Arc<JsonReader>,
    options: Options,
    config: Config,
}

struct JsonReader {
    framing: Framing,
    parser: Parser,
    policy: Policy,
}

impl Json {
    pub fn new(options: &Options, config: &Config) -> Result<Json> {
        let reader = JsonReader {
            framing: Framing::new(options, options.flag("multiLine", false)?)?,
            parser: Parser::new(options, config, true)?,
            policy: Policy::new(options, config)?,
        };
        Ok(Json { reader: Arc::new(reader), options: options.clone(), config: config.clone() })
    }
}

impl Format for Json {
    fn infer(&self, files: &[Arc<DataFile>]) -> Result<Option<Fields>> {
        let inference = Inference::new(&self.options, &self.config)?;
        let tolerance = Tolerance::new(&self.options, &self.config)?;
        let mut whole = Inferred::default();
        for found in survey(files, &self.reader.framing, tolerance, |chunks| self.reader.infer(chunks, &inference))? {
            whole.absorb(found);
        }
        Ok(match inference.settle(whole) {
            Some(DataType::Struct(fields)) => Some(fields),
            _ => (!files.is_empty()).then(|| [].into()),
        })
    }

    fn holds(&self, data_type: &DataType) -> bool {
        holds(data_type)
    }

    fn pieces(&self, file: &Arc<DataFile>) -> Result<Vec<Arc<dyn Piece>>> {
        Ok(super::pieces(&self.reader, file))
    }

    fn writer(&self, fields: &Fields) -> Result<Box<dyn FileWriter>> {
        let printer = Printer::new(&DataType::Struct(Arc::clone(fields)), &self.options, &self.config)?;
        LineWriter::boxed(printer, "json", &self.options)
    }
}

impl JsonReader {
    fn infer(&self, mut chunks: Chunks, inference: &Inference) -> Result<Inferred> {
        let (mut inferred, mut has_malformed) = (Inferred::default(), false);
        while chunks.next_chunk()? {
            for record in chunks.records() {
                let text = &chunks.text.as_bytes()[record.clone()];
                if !chunks.was_mended(record.clone()) && inference.add_rows(&mut inferred, text).is_ok() {
                    continue;
                }
                if self.policy.mode == Mode::FailFast {
                    let (line, text) = (chunks.line_number(record.start), excerpt(text));
                    let message = format!("Malformed record in line {line}: {text} is not a JSON record.");
                    return Err(Error::new(
                        ErrorClass::Spark,
                        "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                        message,
                    ));
                }
                if !std::mem::replace(&mut has_malformed, true) {
                    suggest_multi_line(&chunks, text);
                }
            }
        }
        if has_malformed && self.policy.mode == Mode::Permissive {
            inferred.absorb(Inferred::of_text_field(&self.policy.corrupt_field));
        }
        Ok(inferred)
    }

    fn read_chunk(&self, chunks: &Chunks, layout: &Layout, sink: &mut RowSink) -> Result<Rows> {
        for record in chunks.records() {
            let first_row = sink.rows.len();
            let flaw = match self.parser.read_rows(&chunks.text.as_bytes()[record.clone()], layout, &mut sink.rows) {
                _ if chunks.was_mended(record.clone()) => None,
                Outcome::Sound => continue,
                Outcome::Partial(flaw) => {
                    reject(chunks, record, first_row, Some(flaw), sink)?;
                    continue;
                }
                Outcome::Failed(flaw) => Some(flaw),
            };
            let text = &chunks.text.as_bytes()[record.clone()];
            suggest_multi_line(chunks, text);
            sink.rows.truncate(first_row);
            if flaw.is_none() || !self.parser.salvage_rows(text, layout, &mut sink.rows) {
                sink.rows.truncate(first_row);
                sink.rows.end_struct();
            }
            reject(chunks, record, first_row, flaw, sink)?;
        }
        sink.finish()
    }
}

/// Without a flaw, the record is malformed because it was not UTF-8.
fn reject(
    chunks: &Chunks,
    record: Range<usize>,
    first_row: usize,
    flaw: Option<Flaw>,
    sink: &mut RowSink,
) -> Result<()> {
    let (start, text) = (record.start, &chunks.text.as_bytes()[record.clone()]);
    sink.reject(chunks, record, first_row, || match flaw {
        Some(flaw) => {
            let line_start = memchr::memrchr(b'\n', &text[..flaw.at]).map_or(0, |end| end + 1);
            (start + flaw.at, flaw.describe(text, line_start))
        }
        None => (start, "it is not UTF-8".into()),
    })
}

fn suggest_multi_line(chunks: &Chunks, record: &[u8]) {
    if matches!(record.trim_ascii(), b"{" | b"[" | b"[{") {
        warn(&chunks.span.file.path, "multiLine", || {
            "its records span several lines. Set the option multiLine.".into()
        });
    }
}

impl LineReader for JsonReader {
    fn framing(&self) -> &Framing {
        &self.framing
    }

    fn read(self: Arc<Self>, mut chunks: Chunks, wanted: &Wanted) -> Result<RowStream> {
        let mut sink = RowSink::new(wanted, &self.policy)?;
        // A bad value in a field that is not read must still be found, where that changes what a query sees.
        let prunes = self.policy.mode == Mode::Permissive && sink.corrupt.is_none();
        let members = wanted.columns.iter().enumerate().map(|(slot, (position, leaves))| {
            let leaves = if prunes { leaves } else { &Leaves::All };
            member(&wanted.fields[*position], (Some(slot) != sink.corrupt).then_some(leaves))
        });
        let layout = Layout::of_fields(members.collect::<Result<_>>()?);
        let mut next = move || chunks.next_chunk()?.then(|| self.read_chunk(&chunks, &layout, &mut sink)).transpose();
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

fn member(field: &Field, leaves: Option<&Leaves>) -> Result<(Field, Option<Layout>)> {
    Ok((field.clone(), leaves.map(|leaves| pruned(&field.data_type, leaves)).transpose()?))
}

/// Only fields of structs are left out. A bad element makes its whole list NULL, so elements are always examined.
fn pruned(data_type: &DataType, leaves: &Leaves) -> Result<Layout> {
    match data_type {
        DataType::Struct(fields) => {
            let members =
                fields.iter().zip(leaves.of_fields(fields.len())).map(|(field, leaves)| member(field, leaves));
            Ok(Layout::of_fields(members.collect::<Result<_>>()?))
        }
        DataType::Array { element, .. } => {
            Ok(Layout::Array(Box::new(pruned(element, leaves.of_elements().unwrap_or(&Leaves::Outline))?)))
        }
        _ => Layout::new(data_type),
    }
}

impl RowPrinter for Printer {
    fn print(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) -> bool {
        self.print_fields(columns.iter().map(|column| column.at(row)), out);
        true
    }
}
