//! Reads JSON as a given type. A value that does not fit makes its field NULL, and the rest of the record is kept.

mod events;
mod salvage;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use firesteel_library::json::{Leniency, Malformed, Reader, Token};
use firesteel_types::{Config, DataType, Error, Field, Options, Result};
use foldhash::HashMap;

use super::base64;
use super::write::{copy_compactly, label};
use crate::records::values::{Discard, integer};
use crate::records::{Scalar, Sink, TimeFormats, excerpt};

pub struct Parser {
    leniency: Leniency,
    times: TimeFormats,
    /// Whether an object read as a string keeps its text, as in a file, or is written anew, as by `from_json`.
    keeps_text: bool,
}

/// A type, prepared for reading.
pub enum Layout {
    Scalar(DataType),
    Struct(Members),
    Array(Box<Layout>),
    Map(Box<Layout>),
}

pub struct Members {
    /// A field without a layout stays NULL.
    fields: Vec<(Field, Option<Layout>)>,
    /// For each field, like `"name":`.
    labels: Vec<Vec<u8>>,
    positions: HashMap<Box<[u8]>, usize>,
    /// For the start of an object and then for each field, the field that last came next. Records mostly agree.
    successors: Vec<AtomicUsize>,
}

/// What reading one record came to.
pub enum Outcome {
    Sound,
    /// Its values were pushed, with NULL for some.
    Partial(Flaw),
    /// The sink may hold parts of it. Once it is rid of them, the record may still be salvaged.
    Failed(Flaw),
}

pub struct Flaw {
    /// The offset in the record.
    pub at: usize,
    /// The value that did not fit, by its length, and its field. `None` if the record is not JSON of the right kind.
    value: Option<(usize, Arc<str>, DataType)>,
}

impl Layout {
    pub fn new(data_type: &DataType) -> Result<Layout> {
        Ok(match data_type {
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| Ok((field.clone(), Some(Layout::new(&field.data_type)?))));
                Layout::of_fields(members.collect::<Result<_>>()?)
            }
            DataType::Array { element, .. } => Layout::Array(Box::new(Layout::new(element)?)),
            DataType::Map { key, value, .. } if **key == DataType::String => Layout::Map(Box::new(Layout::new(value)?)),
            DataType::Map { .. } => {
                let message =
                    format!("Input schema \"{}\" can only contain STRING as a key type for a MAP.", data_type.sql());
                return Err(Error::analysis("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", message));
            }
            _ => Layout::Scalar(data_type.clone()),
        })
    }

    pub fn of_fields(fields: Vec<(Field, Option<Layout>)>) -> Layout {
        let positions =
            fields.iter().enumerate().map(|(position, (field, _))| (field.name.as_bytes().into(), position));
        let successors = (0..=fields.len()).map(AtomicUsize::new).collect();
        let labels = fields.iter().map(|(field, _)| label(&field.name)).collect();
        Layout::Struct(Members { labels, positions: positions.collect(), successors, fields })
    }
}

impl Members {
    /// Reads the key that follows the field before `after`. None at the end, and `Some(None)` for an unknown key.
    #[inline(always)]
    fn next(&self, reader: &mut Reader, after: usize) -> Result<Option<Option<usize>>, Malformed> {
        let guess = self.successors[after].load(Ordering::Relaxed);
        if self.labels.get(guess).is_some_and(|label| reader.eat_key(label)) {
            return Ok(Some(Some(guess)));
        }
        let Some(key) = reader.next_key()? else { return Ok(None) };
        let found = self.positions.get(&*key.bytes()).copied();
        if let Some(found) = found.filter(|found| *found != guess) {
            self.successors[after].store(found, Ordering::Relaxed);
        }
        Ok(Some(found))
    }
}

impl Flaw {
    pub fn describe(&self, record: &[u8], line_start: usize) -> String {
        let column = String::from_utf8_lossy(&record[line_start..self.at]).chars().count() + 1;
        match &self.value {
            Some((length, name, data_type)) => {
                let value = excerpt(&record[self.at..self.at + length]);
                format!("{value} in column {column}, `{name}`, is not of the type {data_type}")
            }
            None => format!("{} stops being a JSON record at column {column}", excerpt(&record[line_start..])),
        }
    }
}

impl Parser {
    pub fn new(options: &Options, config: &Config, keeps_text: bool) -> Result<Parser> {
        Ok(Parser {
            leniency: super::leniency(options)?,
            times: TimeFormats::for_reading(options, config)?,
            keeps_text,
        })
    }

    /// Pushes a file's record: a struct, or an array of them as so many rows. What follows it is passed over.
    #[inline]
    pub fn read_rows(&self, record: &[u8], layout: &Layout, sink: &mut impl Sink) -> Outcome {
        self.run(record, |pass, token| match token {
            Token::Object => pass.read(token, layout, sink),
            Token::Array => {
                while let Some(element) = pass.reader.next_element()? {
                    if element != Token::Object || !pass.read(element, layout, sink)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            _ => Ok(false),
        })
    }

    /// Pushes one value, or none for a blank text. An object will do for an array of structs.
    pub fn read_value(&self, text: &[u8], layout: &Layout, sink: &mut impl Sink) -> Outcome {
        self.run(text, |pass, token| match (token, layout) {
            (Token::Null, _) => Ok(false),
            (Token::Object, Layout::Array(element)) if matches!(**element, Layout::Struct(_)) => {
                sink.element(|sink| pass.read(token, element, sink)).inspect(|_| sink.end_list())
            }
            _ => pass.read(token, layout, sink),
        })
    }

    #[inline(always)]
    fn run<'a>(
        &self,
        text: &'a [u8],
        read: impl FnOnce(&mut Pass<'a, '_>, Token<'a>) -> Result<bool, Malformed>,
    ) -> Outcome {
        let mut pass = Pass { parser: self, reader: Reader::new(text, self.leniency), flaw: None };
        if pass.reader.is_finished() {
            return Outcome::Sound;
        }
        match pass.reader.value().and_then(|token| read(&mut pass, token)) {
            Ok(true) => pass.flaw.map_or(Outcome::Sound, Outcome::Partial),
            _ => Outcome::Failed(Flaw { at: pass.reader.position().min(text.len()), value: None }),
        }
    }
}

/// The reading of one record.
struct Pass<'a, 'p> {
    parser: &'p Parser,
    reader: Reader<'a>,
    flaw: Option<Flaw>,
}

impl<'a> Pass<'a, '_> {
    /// Reads all of the value that `token` begins. If it does not fit, the sink may hold parts of it.
    #[inline(always)]
    fn read(&mut self, token: Token<'a>, layout: &Layout, sink: &mut impl Sink) -> Result<bool, Malformed> {
        let value = match (token, layout) {
            (Token::String(text), Layout::Scalar(DataType::String)) => {
                sink.push(Scalar::Bytes(&text.bytes()));
                return Ok(true);
            }
            (Token::Int(text), Layout::Scalar(DataType::Long)) => integer(text.as_bytes()).map(Scalar::Int),
            (Token::Int(text), Layout::Scalar(DataType::Integer)) => {
                integer(text.as_bytes()).filter(|&value| i32::try_from(value).is_ok()).map(Scalar::Int)
            }
            (Token::Int(text) | Token::Float(text), Layout::Scalar(DataType::Double)) => {
                text.parse().ok().map(Scalar::Float)
            }
            (Token::Object, Layout::Struct(members)) => return self.read_struct(members, sink).map(|()| true),
            _ => return self.read_rarer(token, layout, sink),
        };
        Ok(value.map(|value| sink.push(value)).is_some())
    }

    fn read_struct(&mut self, members: &Members, sink: &mut impl Sink) -> Result<(), Malformed> {
        let mut after = 0;
        while let Some(found) = members.next(&mut self.reader, after)? {
            let (token, start) = (self.reader.value()?, self.reader.token_start());
            after = found.map_or(after, |position| position + 1);
            let Some((position, (field, Some(layout)))) = found.map(|position| (position, &members.fields[position]))
            else {
                self.reader.skip(token)?;
                continue;
            };
            let fits = if sink.has_field(position) && !self.would_fit(token, layout) {
                self.skip(token)?
            } else {
                sink.field(
                    position,
                    #[inline(always)]
                    |sink| self.read(token, layout, sink),
                )? || {
                    sink.abandon_field(position);
                    false
                }
            };
            if !fits {
                let value = (self.reader.position() - start, Arc::clone(&field.name), field.data_type.clone());
                self.flaw.get_or_insert(Flaw { at: start, value: Some(value) });
            }
        }
        sink.end_struct();
        Ok(())
    }

    /// A repeated key replaces the earlier value only with one that fits.
    #[cold]
    fn would_fit(&self, token: Token<'a>, layout: &Layout) -> bool {
        Pass { parser: self.parser, reader: self.reader.clone(), flaw: None }.read(token, layout, &mut Discard)
            == Ok(true)
    }

    #[inline(never)]
    fn read_rarer(&mut self, token: Token<'a>, layout: &Layout, sink: &mut impl Sink) -> Result<bool, Malformed> {
        let mut fits = true;
        match (token, layout) {
            (Token::Array, Layout::Array(layout)) => {
                while let Some(element) = self.reader.next_element()? {
                    fits =
                        if fits { sink.element(|sink| self.read(element, layout, sink))? } else { self.skip(element)? };
                }
                sink.end_list();
            }
            (Token::Object, Layout::Map(layout)) => {
                while let Some(key) = self.reader.next_key()? {
                    let value = self.reader.value()?;
                    fits = sink.element(|entry| {
                        entry.field(0, |sink| sink.push(Scalar::Bytes(&key.bytes())));
                        let fits =
                            if fits { entry.field(1, |sink| self.read(value, layout, sink)) } else { self.skip(value) };
                        fits.inspect(|_| entry.end_struct())
                    })?;
                }
                sink.end_list();
            }
            (Token::Null, _) | (_, Layout::Scalar(DataType::Null)) => {
                self.skip(token)?;
                sink.push(Scalar::Null);
            }
            (_, Layout::Scalar(DataType::String)) if self.parser.keeps_text => {
                sink.push(Scalar::Bytes(self.reader.skip(token)?))
            }
            (_, Layout::Scalar(DataType::String)) => {
                let mut text = Vec::new();
                copy_compactly(&mut self.reader, token, &mut text)?;
                sink.push(Scalar::Bytes(&text));
            }
            (Token::String(text), Layout::Scalar(DataType::Binary)) => {
                sink.push(Scalar::Bytes(&base64::decode(&text.bytes()).map_err(|_| Malformed)?));
            }
            (Token::Array | Token::Object, _) | (_, Layout::Struct(_) | Layout::Array(_) | Layout::Map(_)) => {
                fits = self.skip(token)?
            }
            (_, Layout::Scalar(data_type)) => {
                fits = self.scalar(token, data_type).map(|value| sink.push(value)).is_some()
            }
        }
        Ok(fits)
    }

    /// Passes over a value, which so does not fit.
    fn skip(&mut self, token: Token) -> Result<bool, Malformed> {
        self.reader.skip(token).map(|_| false)
    }

    fn scalar(&self, token: Token, data_type: &DataType) -> Option<Scalar<'static>> {
        Some(match (token, data_type) {
            (Token::Bool(value), DataType::Boolean) => Scalar::Bool(value),
            // Jackson takes an unsigned byte too.
            (Token::Int(text), DataType::Byte) => {
                Scalar::Int(text.parse::<i8>().or_else(|_| text.parse::<u8>().map(u8::cast_signed)).ok()?.into())
            }
            (Token::Int(text), DataType::Short) => Scalar::Int(text.parse::<i16>().ok()?.into()),
            (Token::Int(seconds), DataType::Timestamp) => {
                Scalar::Int(integer(seconds.as_bytes())?.checked_mul(1_000_000)?)
            }
            (Token::Int(text) | Token::Float(text), DataType::Float) => Scalar::Float(text.parse::<f32>().ok()?.into()),
            (Token::Int(text) | Token::Float(text), &DataType::Decimal { precision, scale }) => {
                Scalar::decimal(text.as_bytes(), precision, scale)?
            }
            (Token::String(text), &DataType::Decimal { precision, scale }) => {
                Scalar::decimal(&text.bytes(), precision, scale)?
            }
            (Token::String(text), DataType::Float | DataType::Double) if self.parser.leniency.non_numbers => {
                Scalar::Float(match &*text.bytes() {
                    b"NaN" => f64::NAN,
                    b"Infinity" | b"+Infinity" | b"+INF" => f64::INFINITY,
                    b"-Infinity" | b"-INF" => f64::NEG_INFINITY,
                    _ => return None,
                })
            }
            (Token::String(text), DataType::Date) => Scalar::Int(self.parser.times.parse_date_or_days(&text.bytes())?),
            (Token::String(text), _) => Scalar::Int(self.parser.times.parse(&text.bytes(), data_type)?),
            _ => return None,
        })
    }
}
