//! Splits records into fields, treating stray quotes as Spark's parser does.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::{Dialect, FieldParser};

mod tangled;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    start: u32,
    end: u32,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bare,
    Quoted,
    /// Its text differs from the file's, and lies in the splitter.
    Rewritten,
}

/// What was odd about a record's quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oddities {
    pub unclosed: bool,
    pub stray: bool,
    pub doubled: bool,
}

pub struct Splitter {
    dialect: Dialect,
    /// A bit for each byte of the text: whether a delimiter or line end may start there.
    marks: Vec<u64>,
    /// The last record's.
    pub tokens: Vec<Token>,
    pub oddities: Oddities,
    rewritten: Vec<u8>,
}

impl Splitter {
    pub fn new(dialect: &Dialect) -> Splitter {
        let (marks, tokens, oddities, rewritten) = Default::default();
        Splitter { dialect: dialect.clone(), marks, tokens, oddities, rewritten }
    }

    /// Must come before the records of `text`, which is under 4 GB, are split.
    pub fn prepare(&mut self, text: &[u8]) {
        let [first, second] = self.dialect.line_end.as_ref().map_or(*b"\n\r", |end| [end.as_bytes()[0]; 2]);
        self.marks.clear();
        dispatch!(Level::new(), simd => mark(simd, text, [self.dialect.delimiter[0], first, second], &mut self.marks));
    }

    /// The last record's, with `None` for NULL.
    pub fn fields<'a>(&'a self, text: &'a [u8], parser: &'a FieldParser) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.tokens.iter().map(move |token| parser.content(self.text(text, *token), token.form))
    }

    #[inline]
    pub fn text<'a>(&'a self, text: &'a [u8], token: Token) -> &'a [u8] {
        let (holder, range) = self.locate(text, token);
        &holder[range]
    }

    /// The bytes that hold a token, and where in them.
    #[inline]
    pub fn locate<'a>(&'a self, text: &'a [u8], token: Token) -> (&'a [u8], Range<usize>) {
        (if token.form == Form::Rewritten { &self.rewritten } else { text }, token.start as usize..token.end as usize)
    }

    /// Splits the record at `at`. Gives its end, and the start of the next.
    #[inline]
    pub fn split(&mut self, text: &[u8], mut at: usize) -> (usize, usize) {
        self.tokens.clear();
        self.rewritten.clear();
        self.oddities = Oddities::default();
        let mut quotes_limit = None;
        loop {
            if self.dialect.trims_start {
                at = self.skip_blanks(text, at);
            }
            let end = if self.dialect.quote.is_some() && text.get(at) == self.dialect.quote.as_ref() {
                let spans_lines = self.dialect.spans_lines;
                let limit =
                    *quotes_limit.get_or_insert_with(|| if spans_lines { text.len() } else { self.line_end(text, at) });
                self.quoted(text, at + 1, limit)
            } else {
                let end = self.field_end(text, at);
                self.push(at..at + self.trimmed(&text[at..end]).len(), Form::Bare);
                end
            };
            if !self.is_delimiter(text, end) {
                return (end, end + self.line_end_length(text, end));
            }
            at = end + self.dialect.delimiter.len();
        }
    }

    #[inline]
    fn push(&mut self, range: Range<usize>, form: Form) {
        self.tokens.push(Token { start: range.start as u32, end: range.end as u32, form });
    }

    fn line_end(&self, text: &[u8], mut at: usize) -> usize {
        loop {
            at = self.field_end(text, at);
            if !self.is_delimiter(text, at) {
                return at;
            }
            at += 1;
        }
    }

    /// The next delimiter or line end, or the end of the text.
    #[inline(always)]
    fn field_end(&self, text: &[u8], mut at: usize) -> usize {
        while at < text.len() {
            let marks = self.marks[at / 64] >> (at % 64);
            if marks == 0 {
                at = (at / 64 + 1) * 64;
                continue;
            }
            at += marks.trailing_zeros() as usize;
            if self.ends_field(text, at) {
                return at;
            }
            at += 1;
        }
        text.len()
    }

    #[inline(always)]
    fn ends_field(&self, text: &[u8], at: usize) -> bool {
        self.is_delimiter(text, at) || self.line_end_length(text, at) > 0 || at == text.len()
    }

    #[inline(always)]
    fn is_delimiter(&self, text: &[u8], at: usize) -> bool {
        match &self.dialect.delimiter[..] {
            [only] => text.get(at) == Some(only),
            several => text[at..].starts_with(several),
        }
    }

    /// Zero if no line ends at `at`.
    #[inline(always)]
    fn line_end_length(&self, text: &[u8], at: usize) -> usize {
        match (&self.dialect.line_end, &text[at..]) {
            (None, [b'\r', b'\n', ..]) => 2,
            (None, [b'\r' | b'\n', ..]) => 1,
            (Some(end), rest) if rest.starts_with(end.as_bytes()) => end.len(),
            _ => 0,
        }
    }

    fn skip_blanks(&self, text: &[u8], mut at: usize) -> usize {
        while !self.ends_field(text, at) && text[at] <= b' ' {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn trimmed<'a>(&self, field: &'a [u8]) -> &'a [u8] {
        if !self.dialect.trims_end {
            return field;
        }
        &field[..field.iter().rposition(|&byte| byte > b' ').map_or(0, |last| last + 1)]
    }

    /// Reads a field from after its opening quote, with `limit` as the furthest place for the closing one.
    fn quoted(&mut self, text: &[u8], at: usize, limit: usize) -> usize {
        let (quote, first) = (text[at - 1], self.next_special(text, at..limit));
        let has_return = self.dialect.spans_lines && text[at..first].contains(&b'\r');
        // Without an escape, Spark reads `""` at the end of a line as one quote.
        let ends_oddly = self.dialect.escape.is_none() && at + 1 == limit;
        if first < limit && text[first] == quote && self.ends_field(text, first + 1) && !has_return && !ends_oddly {
            self.push(at..first, Form::Quoted);
            return first + 1;
        }
        self.tangled(text, at, limit)
    }

    /// The first quote or escape within `range`, or its end.
    fn next_special(&self, text: &[u8], range: Range<usize>) -> usize {
        let quote = self.dialect.quote.unwrap_or_default();
        let [escape, escape_of_escape] =
            [self.dialect.escape, self.dialect.escape_of_escape].map(|it| it.unwrap_or(quote));
        memchr::memchr3(quote, escape, escape_of_escape, &text[range.clone()]).map_or(range.end, |at| range.start + at)
    }
}

#[inline(always)]
fn mark<S: Simd>(simd: S, text: &[u8], wanted: [u8; 3], marks: &mut Vec<u64>) {
    let (blocks, rest) = text.as_chunks();
    for block in blocks {
        let block = u8x64::load_array_ref(simd, block);
        marks.push((block.simd_eq(wanted[0]) | block.simd_eq(wanted[1]) | block.simd_eq(wanted[2])).to_bitmask());
    }
    marks.push(rest.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(wanted.contains(byte))));
}
