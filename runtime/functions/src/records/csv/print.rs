//! Spells fields, with quotes where Spark puts them.

use firesteel_types::{Config, DataType, Field, Options, Result};

use super::Dialect;
use crate::records::{Scalar, Source, TimeFormats};

pub struct FieldPrinter {
    dialect: Dialect,
    quote: u8,
    /// The bytes that may call for quotes.
    is_special: [bool; 256],
    /// Whether a number can go out unexamined.
    numbers_are_plain: bool,
    quotes_all: bool,
    quotes_quotes: bool,
    null: Vec<u8>,
    empty: Vec<u8>,
    times: TimeFormats,
}

impl FieldPrinter {
    pub fn new(options: &Options, config: &Config) -> Result<FieldPrinter> {
        let dialect = Dialect::new(options, true)?;
        // With quoting turned off, Spark quotes with the zero byte.
        let quote = dialect.quote.unwrap_or(0);
        let line_end = dialect.line_end.as_ref().map_or(b'\n', |end| end.as_bytes()[0]);
        let specials = [dialect.delimiter[0], quote, b'\n', b'\r', line_end];
        let quotes_all = options.flag("quoteAll", false)?;
        Ok(FieldPrinter {
            quote,
            is_special: std::array::from_fn(|byte| specials.contains(&(byte as u8))),
            numbers_are_plain: !quotes_all
                && !specials.iter().any(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)),
            quotes_all,
            quotes_quotes: options.flag("escapeQuotes", true)?,
            null: options.get("nullValue").unwrap_or_default().into(),
            empty: options.get("emptyValue").unwrap_or("\"\"").into(),
            times: TimeFormats::for_writing(options, config)?,
            dialect,
        })
    }

    pub fn print_fields<'a>(&self, fields: &[Field], values: impl Iterator<Item = impl Source<'a>>, out: &mut Vec<u8>) {
        for (position, (field, value)) in fields.iter().zip(values).enumerate() {
            match value.scalar(&field.data_type) {
                Some(scalar) => self.print(position, scalar, &field.data_type, out),
                None => {
                    let mut text = Vec::new();
                    self.write_inner(value, &field.data_type, b"", &mut text);
                    self.print(position, Scalar::Bytes(&text), &DataType::String, out);
                }
            }
        }
    }

    pub fn print_names(&self, fields: &[Field], out: &mut Vec<u8>) {
        for (position, field) in fields.iter().enumerate() {
            self.print(position, Scalar::Bytes(field.name.as_bytes()), &DataType::String, out);
        }
    }

    /// Appends the field at `position` of its record, after a delimiter unless it is the first.
    #[inline(always)]
    fn print(&self, position: usize, value: Scalar, data_type: &DataType, out: &mut Vec<u8>) {
        if position > 0 {
            self.dialect.delimiter.iter().for_each(|&byte| out.push(byte));
        }
        let start = out.len();
        match (value, data_type) {
            (Scalar::Null, _) if self.null.is_empty() && !self.quotes_all => return,
            (Scalar::Null, _) => out.extend_from_slice(&self.null),
            (Scalar::Bytes(text), DataType::String) => match self.trimmed(text) {
                [] if !self.quotes_all || self.empty == [self.quote; 2] => return out.extend_from_slice(&self.empty),
                [] => out.extend_from_slice(&self.empty),
                text => out.extend_from_slice(text),
            },
            _ => self.write_unquoted(value, data_type, out),
        }
        let is_plain = self.numbers_are_plain && data_type.is_numeric() && !matches!(value, Scalar::Null);
        if !is_plain && self.needs_quotes(position, &out[start..]) {
            let text = out.split_off(start);
            self.write_quoted(&text, out);
        }
    }

    #[inline(always)]
    fn write_unquoted(&self, value: Scalar, data_type: &DataType, out: &mut Vec<u8>) {
        match (value, data_type) {
            (Scalar::Null, _) => out.extend_from_slice(&self.null),
            (Scalar::Bytes(text), DataType::String) => out.extend_from_slice(text),
            (Scalar::Bytes(bytes), _) => {
                let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
                out.extend(format!("[{}]", pairs.join(" ")).bytes());
            }
            (Scalar::Int(time), _) if !data_type.is_integral() => self.times.write(time, data_type, out),
            (number, _) => number.write_number(data_type, out),
        }
    }

    /// Writes a nested value or a part of one, like `{a -> [1, 2]}`, after `gap` unless it is a NULL without text.
    fn write_inner<'a>(&self, value: impl Source<'a>, data_type: &DataType, gap: &[u8], out: &mut Vec<u8>) {
        let scalar = value.scalar(data_type);
        if !(self.null.is_empty() && matches!(scalar, Some(Scalar::Null))) {
            out.extend_from_slice(gap);
        }
        if let Some(scalar) = scalar {
            return self.write_unquoted(scalar, data_type, out);
        }
        let [open, close] = if let DataType::Array { .. } = data_type { *b"[]" } else { *b"{}" };
        out.push(open);
        for (position, part) in value.parts().enumerate() {
            let gap: &[u8] = if position > 0 { b" " } else { b"" };
            out.extend((position > 0).then_some(b','));
            match data_type {
                DataType::Array { element, .. } => self.write_inner(part, element, gap, out),
                DataType::Struct(fields) => self.write_inner(part, &fields[position].data_type, gap, out),
                DataType::Map { key: keys, value: values, .. } => {
                    let mut entry = part.parts();
                    let (Some(key), Some(value)) = (entry.next(), entry.next()) else { continue };
                    self.write_inner(key, keys, gap, out);
                    out.extend_from_slice(b" ->");
                    self.write_inner(value, values, b" ", out);
                }
                _ => {}
            }
        }
        out.push(close);
    }

    fn trimmed<'a>(&self, mut text: &'a [u8]) -> &'a [u8] {
        while let (true, [..=b' ', rest @ ..]) = (self.dialect.trims_start, text) {
            text = rest;
        }
        while let (true, [rest @ .., ..=b' ']) = (self.dialect.trims_end, text) {
            text = rest;
        }
        text
    }

    fn needs_quotes(&self, position: usize, text: &[u8]) -> bool {
        let is_comment = position == 0 && text.first() == Some(&self.dialect.comment.unwrap_or(b'#'));
        let matters = |(at, &byte): (usize, &u8)| match byte {
            _ if !self.is_special[usize::from(byte)] => false,
            _ if byte == self.quote => self.quotes_quotes || at == 0,
            _ if byte == self.dialect.delimiter[0] => text[at..].starts_with(&self.dialect.delimiter),
            _ => true,
        };
        let has_special = text.iter().fold(false, |found, &byte| found | self.is_special[usize::from(byte)]);
        self.quotes_all || is_comment || (has_special && text.iter().enumerate().any(matters))
    }

    fn write_quoted(&self, text: &[u8], out: &mut Vec<u8>) {
        let Dialect { escape, escape_of_escape, line_end, .. } = &self.dialect;
        out.push(self.quote);
        for &byte in text {
            match (byte, line_end) {
                _ if byte == self.quote => out.extend([escape.unwrap_or(0), byte]),
                _ if Some(byte) == *escape => out.extend([escape_of_escape.unwrap_or(byte), byte]),
                (b'\n', Some(end)) if end == "\r\n" && out.last() != Some(&b'\r') => out.extend(b"\r\n"),
                _ => out.push(byte),
            }
        }
        out.push(self.quote);
    }
}
