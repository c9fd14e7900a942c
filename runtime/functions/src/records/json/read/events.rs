//! JSON as a series of events that can be read on after a syntax error, from just where Jackson would be.

use firesteel_library::json::{Malformed, Reader, Text, Token};

#[derive(Clone, Copy, PartialEq)]
pub enum Event<'a> {
    /// Nothing has been read, the text is over, or a key's value was at fault.
    Nothing,
    Key,
    /// A string in double quotes, which is examined only when it is wanted or passed.
    Quote,
    Value(Token<'a>),
    EndArray,
    EndObject,
}

pub struct Events<'a> {
    pub reader: Reader<'a>,
    pub current: Event<'a>,
    /// A key's value is read along with it.
    after_key: Event<'a>,
    is_inside_string: bool,
    scopes: Vec<Scope<'a>>,
    /// Jackson's reader of bytes, for files, takes the byte that ends a bad word or number. That of characters does not.
    reads_bytes: bool,
}

struct Scope<'a> {
    is_object: bool,
    has_members: bool,
    key: Option<Text<'a>>,
}

/// Jackson's limit.
const MAX_DEPTH: usize = 1000;

impl<'a> Events<'a> {
    pub fn new(reader: Reader<'a>, reads_bytes: bool) -> Events<'a> {
        let (current, after_key) = (Event::Nothing, Event::Nothing);
        Events { reader, current, after_key, is_inside_string: false, scopes: Vec::new(), reads_bytes }
    }

    /// After an error, `current` stays as it was, unless a key had been read.
    pub fn next(&mut self) -> Result<Event<'a>, Malformed> {
        if self.current == Event::Key {
            let value = std::mem::replace(&mut self.after_key, Event::Nothing);
            return self.enter(value);
        }
        if self.is_inside_string {
            self.string()?;
        }
        let next = self.reader.peek();
        let Some(scope) = self.scopes.last_mut() else {
            let value = if next.is_some() { self.value()? } else { Event::Nothing };
            return self.enter(value);
        };
        let is_object = scope.is_object;
        if matches!(next, Some(b']' | b'}') | None) {
            self.expect(if is_object { b'}' } else { b']' })?;
            return Ok(self.leave());
        }
        if std::mem::replace(&mut scope.has_members, true) {
            self.expect(b',')?;
        }
        if is_object { self.member() } else { self.value().and_then(|value| self.enter(value)) }
    }

    /// The key that the current event belongs to.
    pub fn key(&self) -> Option<Text<'a>> {
        self.scopes.iter().rev().nth(self.is_at_opening().into())?.key
    }

    /// If an array or object has just opened, reads to its end.
    pub fn skip_children(&mut self) -> Result<(), Malformed> {
        let mut open = usize::from(self.is_at_opening());
        while open > 0 {
            match self.next()? {
                Event::Value(Token::Array | Token::Object) => open += 1,
                Event::EndArray | Event::EndObject => open -= 1,
                Event::Nothing => return Err(Malformed),
                _ => {}
            }
        }
        Ok(())
    }

    /// The text of the current [`Event::Quote`].
    pub fn string(&mut self) -> Result<Text<'a>, Malformed> {
        self.is_inside_string = false;
        self.reader.rest_of_string(b'"').inspect_err(|_| self.pass_byte())
    }

    /// Goes to `position`, and takes it to lie within a string.
    pub fn resume_in_string(&mut self, position: usize) {
        self.reader.resume(position);
        self.is_inside_string = true;
    }

    /// Closes the innermost array or object, whose last byte has been read.
    pub fn leave(&mut self) -> Event<'a> {
        self.current =
            if self.scopes.pop().is_some_and(|it| it.is_object) { Event::EndObject } else { Event::EndArray };
        self.current
    }

    fn is_at_opening(&self) -> bool {
        matches!(self.current, Event::Value(Token::Array | Token::Object))
    }

    fn enter(&mut self, value: Event<'a>) -> Result<Event<'a>, Malformed> {
        self.current = value;
        if self.is_at_opening() {
            self.scopes.push(Scope { is_object: value == Event::Value(Token::Object), has_members: false, key: None });
        }
        if self.scopes.len() > MAX_DEPTH { Err(Malformed) } else { Ok(value) }
    }

    fn member(&mut self) -> Result<Event<'a>, Malformed> {
        let key = self.reader.key().inspect_err(|_| self.pass_byte())?;
        if let Some(scope) = self.scopes.last_mut() {
            scope.key = Some(key);
        }
        self.current = Event::Key;
        self.expect(b':')?;
        self.after_key = self.value()?;
        Ok(Event::Key)
    }

    fn value(&mut self) -> Result<Event<'a>, Malformed> {
        let first = self.reader.peek().ok_or(Malformed)?;
        if first == b'"' {
            self.resume_in_string(self.reader.position() + 1);
            return Ok(Event::Quote);
        }
        self.reader.resume(self.reader.position());
        self.reader.value().map(Event::Value).inspect_err(|_| {
            if self.reads_bytes || !first.is_ascii_alphanumeric() || self.reader.position() == self.reader.token_start()
            {
                self.pass_byte();
            }
        })
    }

    /// Takes the next byte even if it is another.
    fn expect(&mut self, byte: u8) -> Result<(), Malformed> {
        let found = self.reader.peek();
        self.pass_byte();
        if found == Some(byte) { Ok(()) } else { Err(Malformed) }
    }

    fn pass_byte(&mut self) {
        self.reader.resume(self.reader.position() + 1);
    }
}
