//! Builds an array of strings or binaries, copying short values without a call to `memcpy`.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use firesteel_types::{Error, Result};

/// A value up to this long is copied as one block, with whatever follows it.
const BLOCK: usize = 32;

#[derive(Clone, Debug)]
pub struct ByteColumn {
    /// They may wrap; `into_array` refuses such a column.
    offsets: Vec<i32>,
    bytes: Vec<u8>,
}

impl Default for ByteColumn {
    fn default() -> ByteColumn {
        ByteColumn { offsets: vec![0], bytes: Vec::new() }
    }
}

impl ByteColumn {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where a value lies in [`Self::bytes`].
    #[inline]
    pub fn range(&self, index: usize) -> Range<usize> {
        self.offsets[index] as usize..self.offsets[index + 1] as usize
    }

    /// Adds `source[range]`.
    #[inline(always)]
    pub fn push_from(&mut self, source: &[u8], range: Range<usize>) {
        append_block(source, range, &mut self.bytes);
        self.offsets.push(self.bytes.len() as i32);
    }

    /// Adds `count` values that each follow four bytes of length. Gives the bytes that they took, if `source` has them.
    pub fn push_prefixed(&mut self, source: &[u8], count: usize) -> Option<usize> {
        // Local vectors keep their lengths in registers.
        let (mut offsets, mut bytes) = (std::mem::take(&mut self.offsets), std::mem::take(&mut self.bytes));
        let mut at = 0;
        let outcome = (0..count).try_for_each(|_| {
            let start = at + 4;
            at = start + u32::from_le_bytes(*source.get(at..)?.first_chunk()?) as usize;
            (at <= source.len()).then(|| {
                append_block(source, start..at, &mut bytes);
                offsets.push(bytes.len() as i32);
            })
        });
        (self.offsets, self.bytes) = (offsets, bytes);
        outcome.map(|()| at)
    }

    pub fn truncate(&mut self, len: usize) {
        self.offsets.truncate(len + 1);
        self.bytes.truncate(self.offsets[self.len()] as u32 as usize);
    }

    /// Lets the last values be copied from here as blocks too. Nothing may be pushed afterwards.
    pub fn pad(&mut self) {
        self.bytes.extend_from_slice(&[0; BLOCK]);
    }

    /// Takes the values, and leaves room for about as many again.
    pub fn take(&mut self) -> ByteColumn {
        let mut next = ByteColumn::default();
        next.offsets.reserve(self.len() + self.len() / 8);
        next.bytes.reserve(self.bytes.len() + self.bytes.len() / 8 + BLOCK);
        std::mem::replace(self, next)
    }

    /// Puts an empty value at each NULL.
    pub fn spread(&mut self, nulls: &NullBuffer) {
        let mut next = 0;
        let ends = nulls.iter().map(|is_valid| {
            next += usize::from(is_valid);
            self.offsets[next]
        });
        self.offsets = std::iter::once(0).chain(ends).collect();
    }

    /// In text, bytes that are not UTF-8 become U+FFFD, as Spark shows them.
    pub fn into_array(self, is_text: bool, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        if i32::try_from(self.bytes.len()).is_err() {
            return Err(Error::unsupported("more than 2 GB of text in one batch of a column"));
        }
        let is_utf8 = is_text && self.is_utf8();
        // SAFETY: each offset is the length that `bytes` had after a push, which never falls and fits in an `i32`.
        let offsets = unsafe { OffsetBuffer::new_unchecked(self.offsets.into()) };
        let array = BinaryArray::try_new(offsets, self.bytes.into(), nulls)?;
        if is_utf8 {
            let (offsets, bytes, nulls) = array.into_parts();
            // SAFETY: the parts come from a valid array, and `is_utf8` checked the text and its boundaries.
            Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }))
        } else if is_text {
            let texts =
                (0..array.len()).map(|row| array.is_valid(row).then(|| String::from_utf8_lossy(array.value(row))));
            Ok(Arc::new(texts.collect::<StringArray>()))
        } else {
            Ok(Arc::new(array))
        }
    }

    fn is_utf8(&self) -> bool {
        self.bytes.is_ascii()
            || simdutf8::basic::from_utf8(&self.bytes)
                .is_ok_and(|text| self.offsets.iter().all(|&offset| text.is_char_boundary(offset as usize)))
    }
}

/// Appends `source[range]`.
#[inline(always)]
pub fn append_block(source: &[u8], range: Range<usize>, out: &mut Vec<u8>) {
    let end = out.len() + range.len();
    match source[range.start..].first_chunk::<BLOCK>() {
        Some(block) if range.len() <= BLOCK => {
            out.extend_from_slice(block);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&source[range]),
    }
}

/// The offsets and bytes of an array of strings or binaries.
pub fn texts_of(array: &dyn Array) -> Option<(OffsetBuffer<i32>, Buffer)> {
    let strings =
        array.as_string_opt().map(|strings: &StringArray| (strings.offsets().clone(), strings.values().clone()));
    strings
        .or_else(|| array.as_binary_opt().map(|bytes: &BinaryArray| (bytes.offsets().clone(), bytes.values().clone())))
}
