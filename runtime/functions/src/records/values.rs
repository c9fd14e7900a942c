//! Where parsers put values and printers find them, and the text of numbers.

use firesteel_library::decimal;
use firesteel_library::number::{write_int, write_java_double, write_java_float};
use firesteel_types::{DataType, Datum};
use firesteel_values::{Content, RecordReader, RecordWriter};

#[derive(Clone, Copy, Debug)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    /// An integer, date or time.
    Int(i64),
    Float(f64),
    Decimal {
        unscaled: i128,
        precision: u8,
        scale: u8,
    },
    Bytes(&'a [u8]),
}

/// Takes values of one type, one after another.
pub trait Sink {
    fn push(&mut self, value: Scalar);
    /// Whether the next struct's field has a value.
    fn has_field(&mut self, position: usize) -> bool;
    /// Lets `fill` push the next struct's field. A value that it already has is dropped.
    fn field<R>(&mut self, position: usize, fill: impl FnOnce(&mut Self) -> R) -> R;
    /// Drops whatever part of a value the next struct's field has.
    fn abandon_field(&mut self, position: usize);
    /// Fields without a value are NULL.
    fn end_struct(&mut self);
    /// Lets `fill` push one more element of the next list. A map's are structs of key and value.
    fn element<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R;
    fn end_list(&mut self);
}

/// One value of any type.
pub trait Source<'a>: Copy {
    /// `None` for a struct or list that is not NULL.
    fn scalar(self, data_type: &DataType) -> Option<Scalar<'a>>;
    /// A struct's fields, or a list's elements.
    fn parts(self) -> impl Iterator<Item = Self>;
}

impl Scalar<'_> {
    /// Reads the syntax of Java's `BigDecimal`, with any commas left out.
    pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<Scalar<'static>> {
        let ungrouped = || text.iter().copied().filter(|&byte| byte != b',').collect::<Vec<_>>();
        let parse = |text: &[u8]| decimal::parse(text, precision, scale).ok();
        parse(text).or_else(|| parse(&ungrouped())).map(|unscaled| Scalar::Decimal { unscaled, precision, scale })
    }

    /// Writes a boolean or a number as Java does, and nothing for any other value.
    #[inline(always)]
    pub fn write_number(self, data_type: &DataType, out: &mut Vec<u8>) {
        match self {
            Scalar::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Scalar::Int(value) => write_int(value, out),
            Scalar::Float(value) if matches!(data_type, DataType::Float) => write_java_float(value as f32, out),
            Scalar::Float(value) => write_java_double(value, out),
            Scalar::Decimal { unscaled, scale, .. } => decimal::write_scientific(unscaled, scale, out),
            Scalar::Null | Scalar::Bytes(_) => {}
        }
    }

    pub fn to_datum(self) -> Datum {
        match self {
            Scalar::Null => Datum::Null,
            Scalar::Bool(value) => Datum::Bool(value),
            Scalar::Int(value) => Datum::Int(value),
            Scalar::Float(value) => Datum::Float(value),
            Scalar::Decimal { unscaled, precision, .. } => Datum::decimal(unscaled, precision),
            Scalar::Bytes(bytes) => Datum::Bytes(bytes.into()),
        }
    }
}

/// As Java's `Long.parseLong`.
#[inline(always)]
pub fn integer(text: &[u8]) -> Option<i64> {
    let is_negative = *text.first()? == b'-';
    let digits = &text[usize::from(is_negative)..];
    if !(1..=18).contains(&digits.len()) || digits[0] == b'+' {
        return std::str::from_utf8(text).ok()?.parse().ok();
    }
    let mut value = 0;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        value = value * 10 + i64::from((digit < 10).then_some(digit)?);
    }
    Some(if is_negative { -value } else { value })
}

impl<'a> Source<'a> for RecordReader<'a> {
    #[inline(always)]
    fn scalar(self, data_type: &DataType) -> Option<Scalar<'a>> {
        Some(match (self.content(), data_type) {
            (Content::Null, _) => Scalar::Null,
            (Content::Int(unscaled), &DataType::Decimal { precision, scale }) => {
                Scalar::Decimal { unscaled: unscaled.into(), precision, scale }
            }
            (Content::Wide(unscaled), &DataType::Decimal { precision, scale }) => {
                Scalar::Decimal { unscaled, precision, scale }
            }
            (Content::Bool(value), _) => Scalar::Bool(value),
            (Content::Int(value), _) => Scalar::Int(value),
            (Content::Float(value), _) => Scalar::Float(value),
            (Content::Bytes(bytes), _) => Scalar::Bytes(bytes),
            _ => return None,
        })
    }

    fn parts(self) -> impl Iterator<Item = RecordReader<'a>> {
        RecordReader::parts(self)
    }
}

/// Takes one value, as a kernel reads it.
impl Sink for RecordWriter<'_> {
    #[inline(always)]
    fn push(&mut self, value: Scalar) {
        match value {
            Scalar::Null => {}
            Scalar::Bool(value) => self.set_word(value.into()),
            Scalar::Int(value) => self.set_word(value as u64),
            Scalar::Float(value) => self.set_word(value.to_bits()),
            Scalar::Decimal { unscaled, .. } => self.set_integer(unscaled),
            Scalar::Bytes(bytes) => self.set_bytes(bytes),
        }
    }

    #[inline(always)]
    fn has_field(&mut self, position: usize) -> bool {
        self.at_field(position, |field| !field.is_null())
    }

    #[inline(always)]
    fn field<R>(&mut self, position: usize, fill: impl FnOnce(&mut Self) -> R) -> R {
        if self.has_field(position) {
            self.abandon_field(position);
        }
        self.at_field(position, fill)
    }

    fn abandon_field(&mut self, position: usize) {
        self.at_field(position, RecordWriter::set_null);
    }

    #[inline(always)]
    fn end_struct(&mut self) {
        self.set_present();
    }

    #[inline(always)]
    fn element<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        self.at_new_element(fill)
    }

    fn end_list(&mut self) {
        self.set_present();
    }
}

/// A sink that keeps nothing.
pub struct Discard;

impl Sink for Discard {
    fn push(&mut self, _value: Scalar) {}

    fn has_field(&mut self, _position: usize) -> bool {
        false
    }

    fn field<R>(&mut self, _position: usize, fill: impl FnOnce(&mut Self) -> R) -> R {
        fill(self)
    }

    fn abandon_field(&mut self, _position: usize) {}

    fn end_struct(&mut self) {}

    fn element<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        fill(self)
    }

    fn end_list(&mut self) {}
}
