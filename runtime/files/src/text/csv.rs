//! CSV files: headers, schema inference, and rows in and out.

use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::records::csv::{Dialect, FieldParser, FieldPrinter, Splitter, StrayQuote};
use firesteel_functions::records::{Policy, Scalar, Sink, excerpt, holds};
use firesteel_types::{Config, DataType, Error, ErrorClass, Field, Fields, Options, Result, Spelling};
use foldhash::HashMap;

use super::input::{Chunks, Framing};
use super::output::{LineWriter, RowPrinter};
use super::rows::RowSink;
use super::{LineReader, survey};
use crate::cells::Cells;
use crate::error::{FAILED_READ, Tolerance, damaged, in_file, warn};
use crate::format::{FileWriter, Format, Piece, RowStream, Rows, Wanted};
use crate::listing::DataFile;

/// How far below a lone value on the first line to look for the real header.
const TITLE_LINES: usize = 10;

pub struct Csv {
    reader: Arc<CsvReader>,
    options: Options,
    config: Config,
}

struct CsvReader {
    framing: Framing,
    dialect: Dialect,
    parser: FieldParser,
    policy: Policy,
    spelling: Spelling,
    has_header: bool,
    checks_header: bool,
    max_columns: usize,
    max_characters: Option<usize>,
}

impl Csv {
    pub fn new(options: &Options, config: &Config) -> Result<Csv> {
        let dialect = Dialect::new(options, false)?;
        let reader = CsvReader {
            framing: Framing::new(options, dialect.spans_lines)?,
            dialect,
            parser: FieldParser::new(options, config)?,
            policy: Policy::new(options, config)?,
            spelling: Spelling::of(config),
            has_header: options.flag("header", false)?,
            checks_header: !options.flag("enforceSchema", true)?,
            max_columns: options.number("maxColumns")?.unwrap_or(20_480),
            max_characters: options.number::<i64>("maxCharsPerColumn")?.and_then(|most| most.try_into().ok()),
        };
        Ok(Csv { reader: Arc::new(reader), options: options.clone(), config: config.clone() })
    }
}

impl Format for Csv {
    fn infer(&self, files: &[Arc<DataFile>]) -> Result<Option<Fields>> {
        let (reader, tolerance) = (&self.reader, Tolerance::new(&self.options, &self.config)?);
        let first_of = |file: &Arc<DataFile>| match reader.first_record(file) {
            Err(error) if tolerance.skips(&error) => None,
            found => found.map_err(|error| in_file(error, &file.path)).transpose(),
        };
        let Some((first_line, names)) = files.iter().find_map(first_of).transpose()? else {
            return Ok((!files.is_empty()).then(|| [].into()));
        };
        let mut types = vec![DataType::Null; names.len()];
        if self.options.flag("inferSchema", false)? {
            let look = |chunks| reader.column_types(chunks, &first_line, names.len());
            for found in survey(files, &reader.framing, tolerance, look)? {
                types
                    .iter_mut()
                    .zip(found)
                    .for_each(|(so_far, found)| *so_far = reader.parser.common_type(so_far, &found));
            }
        }
        let settled = |data_type| if data_type == DataType::Null { DataType::String } else { data_type };
        Ok(Some(names.into_iter().zip(types).map(|(name, found)| Field::new(name, settled(found), true)).collect()))
    }

    fn holds(&self, data_type: &DataType) -> bool {
        holds(data_type) && !data_type.is_nested() && *data_type != DataType::Null
    }

    fn pieces(&self, file: &Arc<DataFile>) -> Result<Vec<Arc<dyn Piece>>> {
        Ok(super::pieces(&self.reader, file))
    }

    fn writer(&self, fields: &Fields) -> Result<Box<dyn FileWriter>> {
        let extension = self.options.get("extension").unwrap_or("csv");
        if extension.len() != 3 || !extension.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Err(self.options.invalid("extension", "three letters"));
        }
        let printer = FieldPrinter::new(&self.options, &self.config)?;
        let printer = CsvPrinter { printer, fields: Arc::clone(fields), has_header: self.reader.has_header };
        LineWriter::boxed(printer, extension, &self.options)
    }
}

/// Schema inference.
impl CsvReader {
    /// The text of a file's first record, and the columns' names.
    fn first_record(&self, file: &Arc<DataFile>) -> Result<Option<(String, Vec<String>)>> {
        let mut records = Records::new(Chunks::of_file(file, &self.framing)?, &self.dialect);
        let first = loop {
            match records.next_record() {
                Some(first) => break records.chunks.text[first].to_owned(),
                None if records.next_chunk()? => {}
                None => return Ok(None),
            }
        };
        let labels: Vec<_> =
            records.fields(&self.parser).map(|text| text.map(|it| String::from_utf8_lossy(it).into_owned())).collect();
        let is_lone = matches!(&labels[..], [Some(_), rest @ ..] if rest.iter().all(Option::is_none));
        let mut widths = (0..TITLE_LINES)
            .map_while(|_| records.next_record().map(|_| records.fields(&self.parser).flatten().count()));
        if let Some(separator) = other_separator(first.as_bytes(), labels.len()) {
            warn(&file.path, "separator", || {
                format!("it is read as one column. If {separator:?} separates its columns, set the option sep.")
            });
        } else if self.has_header && is_lone && widths.any(|width| width > 1) {
            warn(&file.path, "title", || {
                let title = excerpt(first.as_bytes());
                format!(
                    "the first line, {title}, looks like a title. Remove it, or set the option comment to its first \
                     character if no record starts with that."
                )
            });
        }
        Ok(Some((first, self.column_names(&labels))))
    }

    fn column_names(&self, labels: &[Option<String>]) -> Vec<String> {
        let mut uses: HashMap<_, usize> = HashMap::default();
        labels.iter().flatten().for_each(|label| *uses.entry(self.spelling.key(label)).or_default() += 1);
        let name = |(position, label): (usize, &Option<String>)| match label.as_deref().filter(|_| self.has_header) {
            None | Some("") => format!("_c{position}"),
            Some(label) if uses[&self.spelling.key(label)] > 1 => format!("{label}{position}"),
            Some(label) => label.to_owned(),
        };
        labels.iter().enumerate().map(name).collect()
    }

    fn column_types(&self, chunks: Chunks, first_line: &str, width: usize) -> Result<Vec<DataType>> {
        let mut types = vec![DataType::Null; width];
        let mut records = Records::new(chunks, &self.dialect);
        // As in Spark, a header that differs from the first file's counts as data, unless records span lines.
        let mut skips_next = self.has_header && self.framing.spans_lines;
        while records.next_chunk()? {
            while let Some(record) = records.next_record() {
                if std::mem::take(&mut skips_next) || (self.has_header && records.chunks.text[record] == *first_line) {
                    continue;
                }
                types
                    .iter_mut()
                    .zip(records.fields(&self.parser))
                    .for_each(|(so_far, text)| self.parser.widen(so_far, text));
            }
        }
        Ok(types)
    }
}

/// A likely separator in a record that came out as `width` fields.
fn other_separator(record: &[u8], width: usize) -> Option<char> {
    b";\t|,".iter().find(|separator| width == 1 && record.contains(separator)).map(|&separator| separator.into())
}

/// The records of a span, without blank lines and comments.
struct Records {
    chunks: Chunks,
    splitter: Splitter,
    comment: Option<u8>,
    at: usize,
}

impl Records {
    fn new(chunks: Chunks, dialect: &Dialect) -> Records {
        Records { chunks, splitter: Splitter::new(dialect), comment: dialect.comment, at: 0 }
    }

    fn next_chunk(&mut self) -> Result<bool> {
        let has_more = self.chunks.advance(self.at)?;
        if has_more {
            self.at = 0;
            self.splitter.prepare(self.chunks.text.as_bytes());
        }
        Ok(has_more)
    }

    /// Splits the chunk's next whole record.
    #[inline]
    fn next_record(&mut self) -> Option<Range<usize>> {
        let (text, framing) = (self.chunks.text.as_bytes(), &self.chunks.framing);
        loop {
            let first = *text.get(self.at)?;
            if first <= b' ' || Some(first) == self.comment {
                let (end, next) = framing.line(text, self.at);
                let is_blank = text[self.at..end].iter().all(|&byte| byte <= b' ' && !framing.spans_lines);
                if is_blank || Some(first) == self.comment {
                    self.at = next;
                    continue;
                }
            }
            let (end, next) = self.splitter.split(text, self.at);
            if self.splitter.oddities.unclosed && framing.spans_lines && !self.chunks.is_last {
                return None;
            }
            return Some(std::mem::replace(&mut self.at, next)..end);
        }
    }

    /// The last record's, with `None` for NULL.
    fn fields<'a>(&'a self, parser: &'a FieldParser) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.splitter.fields(self.chunks.text.as_bytes(), parser)
    }
}

impl LineReader for CsvReader {
    fn framing(&self) -> &Framing {
        &self.framing
    }

    fn read(self: Arc<Self>, chunks: Chunks, wanted: &Wanted) -> Result<RowStream> {
        let sink = RowSink::new(wanted, &self.policy)?;
        let corrupt = self.policy.corrupt_position(&wanted.fields)?;
        let columns: Vec<_> = (wanted.columns.iter().enumerate())
            .filter(|(slot, _)| Some(*slot) != sink.corrupt)
            .map(|(slot, &(position, _))| {
                let token = position - usize::from(corrupt.is_some_and(|corrupt| corrupt < position));
                Column { slot, token, field: wanted.fields[position].clone() }
            })
            .collect();
        let width = wanted.fields.len() - usize::from(corrupt.is_some());
        let mut rows = CsvRows {
            awaits_header: self.has_header && chunks.span.bytes.start == 0,
            records: Records::new(chunks, &self.dialect),
            reader: self,
            // As in Spark, a record's length matters only to a query that reads all of it.
            width: Some(width).filter(|_| columns.len() == width),
            columns,
            sink,
            has_warned: false,
        };
        Ok(Box::new(std::iter::from_fn(move || rows.next_batch().transpose())))
    }
}

struct CsvRows {
    reader: Arc<CsvReader>,
    records: Records,
    columns: Vec<Column>,
    width: Option<usize>,
    sink: RowSink,
    awaits_header: bool,
    has_warned: bool,
}

struct Column {
    /// Its place in the batch, and in a record.
    slot: usize,
    token: usize,
    field: Field,
}

impl CsvRows {
    fn next_batch(&mut self) -> Result<Option<Rows>> {
        if !self.records.next_chunk()? {
            return Ok(None);
        }
        while let Some(record) = self.records.next_record() {
            let (oddities, width) = (self.records.splitter.oddities, self.records.splitter.tokens.len());
            let may_be_too_long = self.reader.max_characters.is_some_and(|most| record.len() > most);
            if oddities.unclosed
                | oddities.stray
                | oddities.doubled
                | may_be_too_long
                | (width > self.reader.max_columns)
            {
                self.examine(record.start)?;
            }
            if std::mem::take(&mut self.awaits_header) {
                self.check_header()?;
                continue;
            }
            let failed = self.convert();
            if failed.is_some() || self.width.is_some_and(|expected| expected != width) {
                self.reject(record, failed)?;
            }
        }
        self.sink.finish().map(Some)
    }

    /// Adds the record as a row. Gives the first of the columns whose text is not of their type.
    #[inline]
    fn convert(&mut self) -> Option<usize> {
        let (parser, splitter, mut failed) = (&self.reader.parser, &self.records.splitter, None);
        for (index, Column { slot, token, field }) in self.columns.iter().enumerate() {
            let Some(&token) = splitter.tokens.get(*token) else { continue };
            let (holder, range) = splitter.locate(self.records.chunks.text.as_bytes(), token);
            let Some(text) = parser.content(&holder[range.clone()], token.form) else { continue };
            let builder = &mut self.sink.rows.children[*slot];
            match parser.parse(text, &field.data_type) {
                Some(Scalar::Bytes(_)) if !range.is_empty() => builder.push_bytes(holder, range),
                Some(value) => builder.push(value),
                None => failed = failed.or(Some(index)),
            }
        }
        self.sink.rows.end_struct();
        failed
    }

    #[cold]
    fn reject(&mut self, record: Range<usize>, failed: Option<usize>) -> Result<()> {
        let Records { chunks, splitter, .. } = &self.records;
        let (text, width) = (chunks.text.as_bytes(), splitter.tokens.len());
        let fault = || {
            let fault = match failed.map(|index| &self.columns[index]) {
                Some(Column { token, field, .. }) => {
                    let value = excerpt(splitter.text(text, splitter.tokens[*token]));
                    format!("{value} in column {}, `{}`, is not of the type {}", token + 1, field.name, field.data_type)
                }
                None => format!("{} has {width} fields, not {}", excerpt(&text[record.clone()]), self.columns.len()),
            };
            let advice = other_separator(&text[record.clone()], width)
                .map(|separator| format!(". If {separator:?} separates the columns, set the option sep"));
            (record.start, fault + advice.as_deref().unwrap_or_default())
        };
        self.sink.reject(chunks, record.clone(), self.sink.rows.len() - 1, fault)
    }

    /// Looks at a record that has odd quotes or may be past a limit.
    #[cold]
    fn examine(&mut self, at: usize) -> Result<()> {
        let CsvReader { dialect, parser, max_columns, max_characters, .. } = &*self.reader;
        let Records { chunks, splitter, .. } = &self.records;
        let refusal = |condition: &str, cause: &str| {
            Err(Error::new(ErrorClass::Spark, condition, format!("Line {} has {cause}.", chunks.line_number(at))))
        };
        let is_too_long =
            |text| max_characters.is_some_and(|most| String::from_utf8_lossy(text).chars().count() > most);
        if splitter.tokens.len() > *max_columns {
            return refusal("MALFORMED_CSV_RECORD", "more fields than the option maxColumns allows");
        } else if self.records.fields(parser).flatten().any(is_too_long) {
            return refusal(FAILED_READ, "a longer value than the option maxCharsPerColumn allows");
        } else if splitter.oddities.stray && dialect.stray_quote == StrayQuote::RaiseError {
            return refusal(FAILED_READ, "a quote that is not escaped");
        }
        let advice = match splitter.oddities {
            oddities if oddities.doubled => "doubles its quotes. To read them as one, set the option escape to '\"'",
            oddities if oddities.unclosed && dialect.spans_lines => {
                "has a quote that is never closed. Check the option escape"
            }
            oddities if oddities.unclosed => "ends inside quotes. If values hold line breaks, set the option multiLine",
            _ => return Ok(()),
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            warn(&chunks.span.file.path, "quotes", || format!("line {} {advice}.", chunks.line_number(at)));
        }
        Ok(())
    }

    fn check_header(&self) -> Result<()> {
        let labels: Vec<_> = self.records.fields(&self.reader.parser).map(Option::unwrap_or_default).collect();
        if let Some(width) = self.width.filter(|width| self.reader.checks_header && *width != labels.len()) {
            return Err(damaged(format_args!("The CSV header has {} columns, and the schema {width}.", labels.len())));
        }
        for Column { token, field, .. } in self.columns.iter().filter(|_| self.reader.checks_header) {
            let label = labels.get(*token).copied().unwrap_or_default();
            if !self.reader.spelling.same(&String::from_utf8_lossy(label), &field.name) {
                let (name, label) = (&field.name, excerpt(label));
                return Err(damaged(format_args!(
                    "CSV header does not conform to the schema: expected `{name}` but found {label}."
                )));
            }
        }
        Ok(())
    }
}

struct CsvPrinter {
    printer: FieldPrinter,
    fields: Fields,
    has_header: bool,
}

impl RowPrinter for CsvPrinter {
    fn header(&self) -> Option<Vec<u8>> {
        let mut header = Vec::new();
        self.printer.print_names(&self.fields, &mut header);
        self.has_header.then_some(header)
    }

    fn print(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        self.printer.print_fields(&self.fields, columns.iter().map(|column| column.at(row)), out);
        out.len() > start
    }
}
