//! Reads a record in place, from Rust.

use firesteel_ir::Memory;

use crate::{Datum, Shape, Wide};

#[derive(Clone, Copy)]
pub struct RecordReader<'a> {
    shape: &'a Shape,
    address: u64,
}

/// What a record holds.
pub enum Content<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Wide(i128),
    Bytes(&'a [u8]),
    Struct,
    List,
}

impl<'a> RecordReader<'a> {
    /// # Safety
    /// `address` is that of a record of `shape`, which lives, with all that it points to, as long as the reader.
    pub unsafe fn new(shape: &'a Shape, address: u64) -> RecordReader<'a> {
        RecordReader { shape, address }
    }

    #[inline(always)]
    pub fn content(self) -> Content<'a> {
        match self.shape {
            _ if self.word(0) == 0 => Content::Null,
            Shape::Bool => Content::Bool(self.word(1) != 0),
            Shape::Int => Content::Int(self.word(1) as i64),
            Shape::Float => Content::Float(f64::from_bits(self.word(1))),
            Shape::Wide => Content::Wide(Wide::join(self.word(1), self.word(2))),
            // SAFETY: the words are an address and a length, as `new` requires.
            Shape::Bytes => Content::Bytes(unsafe { Memory::bytes(self.word(1), self.word(2)) }),
            Shape::Struct(_) => Content::Struct,
            Shape::List(_) => Content::List,
        }
    }

    /// A struct's fields or a list's elements. Anything else, and NULL, has none.
    #[inline]
    pub fn parts(self) -> impl ExactSizeIterator<Item = RecordReader<'a>> {
        let (shapes, count, mut next) = match self.shape {
            Shape::Struct(fields) if self.word(0) != 0 => (&fields[..], fields.len(), self.address + 8),
            Shape::List(element) if self.word(0) != 0 => {
                (std::slice::from_ref(&**element), self.word(2) as usize, self.word(1))
            }
            _ => (&[][..], 0, 0),
        };
        (0..count).map(move |index| {
            let part = RecordReader { shape: &shapes[index.min(shapes.len() - 1)], address: next };
            next += part.shape.record_bytes() as u64;
            part
        })
    }

    pub fn to_datum(self) -> Datum {
        match self.content() {
            Content::Null => Datum::Null,
            Content::Bool(value) => Datum::Bool(value),
            Content::Int(value) => Datum::Int(value),
            Content::Float(value) => Datum::Float(value),
            Content::Wide(value) => Datum::Wide(value),
            Content::Bytes(bytes) => Datum::Bytes(bytes.into()),
            Content::Struct => Datum::Struct(self.parts().map(RecordReader::to_datum).collect()),
            Content::List => Datum::List(self.parts().map(RecordReader::to_datum).collect()),
        }
    }

    #[inline(always)]
    fn word(self, index: u64) -> u64 {
        // SAFETY: callers read only the words that the shape has, of the record that `new` was promised.
        unsafe { ((self.address + index * 8) as *const u64).read() }
    }
}
