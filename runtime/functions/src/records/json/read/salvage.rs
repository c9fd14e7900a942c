//! What Spark makes of a record with a syntax error.
//!
//! Spark catches whatever goes wrong while it reads a field, and reads on. After an error inside a nested value it has
//! lost track of the nesting, so the fields that it then finds, and where the record seems to end, follow from exactly
//! where its parser stopped.

use firesteel_library::json::{Malformed, Reader, Token};
use firesteel_types::DataType;

use super::events::{Event, Events};
use super::{Layout, Members, Parser, Pass, base64};
use crate::records::{Scalar, Sink};

impl Parser {
    /// [`Parser::read_rows`] for a record that failed. If false, the sink may hold parts of it.
    #[cold]
    pub fn salvage_rows(&self, record: &[u8], layout: &Layout, sink: &mut impl Sink) -> bool {
        let mut salvage = Salvage::new(self, record);
        let mut read = || match salvage.events.next()? {
            Event::Value(Token::Object) => salvage.read(layout, sink),
            Event::Value(Token::Array) => {
                while salvage.goes_on(Event::EndArray)? {
                    (salvage.events.current == Event::Value(Token::Object)).then_some(()).ok_or(Malformed)?;
                    salvage.read(layout, sink)?;
                }
                Ok(())
            }
            _ => Err(Malformed),
        };
        read().is_ok()
    }

    /// The same for [`Parser::read_value`].
    #[cold]
    pub fn salvage_value(&self, text: &[u8], layout: &Layout, sink: &mut impl Sink) -> bool {
        let mut salvage = Salvage::new(self, text);
        match (salvage.events.next(), layout) {
            (Ok(Event::Value(Token::Object)), Layout::Array(element)) if matches!(**element, Layout::Struct(_)) => {
                sink.element(|sink| salvage.read(element, sink)).map(|()| sink.end_list()).is_ok()
            }
            (Ok(Event::Value(Token::Array | Token::Object)), _) => salvage.read(layout, sink).is_ok(),
            _ => false,
        }
    }
}

struct Salvage<'a, 'p> {
    parser: &'p Parser,
    events: Events<'a>,
}

impl<'a, 'p> Salvage<'a, 'p> {
    fn new(parser: &'p Parser, text: &'a [u8]) -> Salvage<'a, 'p> {
        Salvage { parser, events: Events::new(Reader::new(text, parser.leniency), parser.keeps_text) }
    }

    /// Reads the value at the current event. One that does not fit is an error like any other.
    fn read(&mut self, layout: &Layout, sink: &mut impl Sink) -> Result<(), Malformed> {
        if self.events.current == Event::Key {
            self.events.next()?;
        }
        match (self.events.current, layout) {
            (Event::Value(Token::Object), Layout::Struct(members)) => self.read_struct(members, sink),
            (Event::Value(Token::Object), Layout::Map(values)) => self.read_map(values, sink),
            (Event::Value(Token::Array), Layout::Array(element)) => {
                while self.goes_on(Event::EndArray)? {
                    sink.element(|sink| self.read(element, sink))?;
                }
                sink.end_list();
                Ok(())
            }
            (Event::Value(token @ (Token::Array | Token::Object)), Layout::Scalar(DataType::String)) => {
                let Some(reader) = self.read_soundly(token, layout, sink) else {
                    return self.events.skip_children().and(Err(Malformed));
                };
                self.events.reader = reader;
                self.events.leave();
                Ok(())
            }
            (Event::Value(Token::Array | Token::Object) | Event::EndArray | Event::EndObject, _) => Err(Malformed),
            (Event::Quote, Layout::Scalar(DataType::Binary)) => self.read_binary(sink),
            (Event::Quote, _) => {
                let token = Token::String(self.events.string()?);
                self.read_soundly(token, layout, sink).map(drop).ok_or(Malformed)
            }
            (Event::Value(token), _) => self.read_soundly(token, layout, sink).map(drop).ok_or(Malformed),
            (Event::Nothing | Event::Key, _) => {
                sink.push(Scalar::Null);
                Ok(())
            }
        }
    }

    /// Reads a value in the ordinary way, and if that works gives the reader after it.
    fn read_soundly(&self, token: Token<'a>, layout: &Layout, sink: &mut impl Sink) -> Option<Reader<'a>> {
        let mut pass = Pass { parser: self.parser, reader: self.events.reader.clone(), flaw: None };
        (pass.read(token, layout, sink) == Ok(true)).then_some(pass.reader)
    }

    fn read_struct(&mut self, members: &Members, sink: &mut impl Sink) -> Result<(), Malformed> {
        while self.goes_on(Event::EndObject)? {
            let key = self.events.key().filter(|_| self.events.current != Event::EndArray);
            if let Some(&position) = key.and_then(|key| members.positions.get(&*key.bytes()))
                && let Some(layout) = &members.fields[position].1
            {
                if sink.field(position, |sink| self.read(layout, sink)).is_ok() {
                    continue;
                }
                sink.abandon_field(position);
            }
            self.events.skip_children()?;
        }
        sink.end_struct();
        Ok(())
    }

    fn read_map(&mut self, values: &Layout, sink: &mut impl Sink) -> Result<(), Malformed> {
        let mut fits = true;
        while self.goes_on(Event::EndObject)? {
            let key = self.events.key().map(|key| key.bytes()).unwrap_or_default();
            sink.element(|entry| {
                entry.field(0, |sink| sink.push(Scalar::Bytes(&key)));
                if entry.field(1, |sink| self.read(values, sink)).is_err() {
                    fits = false;
                    entry.abandon_field(1);
                    self.events.skip_children()?;
                }
                entry.end_struct();
                Ok(())
            })?;
        }
        sink.end_list();
        fits.then_some(()).ok_or(Malformed)
    }

    fn read_binary(&mut self, sink: &mut impl Sink) -> Result<(), Malformed> {
        let start = self.events.reader.position();
        let text = self.events.string()?.bytes();
        let after = self.events.reader.position();
        base64::decode(&text).map(|bytes| sink.push(Scalar::Bytes(&bytes))).map_err(|taken| {
            self.events.resume_in_string(if taken > text.len() { after } else { start });
            Malformed
        })
    }

    fn goes_on(&mut self, end: Event) -> Result<bool, Malformed> {
        self.events.next().map(|event| event != end && event != Event::Nothing)
    }
}
