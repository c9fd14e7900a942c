//! Collects one leaf's values from plain and dictionary pages into Arrow arrays.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BooleanArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as ArrowType};
use bytes::{Buf, Bytes};
use firesteel_types::Result;
use parquet::basic::Encoding;

use super::encodings::{Layout, to_plain};
use super::runs::{self, cut_short};
use crate::error::damaged;

/// With this many values for each NULL, they are moved a run at a time.
const RUN_WORTH_COPYING: usize = 16;

/// Where the values of one type are gathered. They are dense until `finish` makes room for NULLs.
pub trait Sink: Send {
    /// Makes the values gathered so far the dictionary.
    fn keep_as_dictionary(&mut self) -> Result<()>;
    /// Adds the first `count` values of `plain`, and gives the bytes that they took.
    fn add_plain(&mut self, plain: &[u8], count: usize) -> Result<usize>;
    /// Adds dictionary entries. The keys have been checked.
    fn add_keys(&mut self, keys: &[i32]) -> Result<()>;
    fn reserve(&mut self, values: usize);
    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

pub struct Values {
    layout: Layout,
    sink: Box<dyn Sink>,
    dictionary_size: usize,
    /// The rest of the page, if it is plain.
    plain: Option<Bytes>,
    keys: Vec<i32>,
    next_key: usize,
    /// The number of values in this batch so far, and in the last.
    gathered: usize,
    last_gathered: usize,
}

impl Values {
    pub fn new(layout: Layout, sink: Box<dyn Sink>) -> Values {
        let keys = Vec::new();
        Values { layout, sink, dictionary_size: 0, plain: None, keys, next_key: 0, gathered: 0, last_gathered: 0 }
    }

    pub fn set_dictionary(&mut self, page: Bytes, count: usize) -> Result<()> {
        if self.gathered + self.last_gathered > 0 {
            return Err(damaged("a dictionary follows values"));
        }
        self.sink.add_plain(&to_plain(page, Encoding::PLAIN, self.layout, count)?, count)?;
        self.dictionary_size = count;
        self.sink.keep_as_dictionary()
    }

    pub fn open_page(&mut self, page: Bytes, encoding: Encoding, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        if !matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY) {
            self.plain = Some(to_plain(page, encoding, self.layout, count)?);
            return Ok(());
        }
        let (&width, packed) = page.split_first().ok_or_else(cut_short)?;
        runs::decode(packed, width.into(), count, &mut self.keys)?;
        (self.plain, self.next_key) = (None, 0);
        let size = self.dictionary_size as u32;
        if u64::from(size) < 1 << width && self.keys[..count].iter().fold(false, |bad, &key| bad | (key as u32 >= size))
        {
            return Err(damaged("a key lies outside its dictionary"));
        }
        Ok(())
    }

    /// Takes `count` values from the open page, for a batch of at most `expected` if that is not zero.
    pub fn read(&mut self, count: usize, expected: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        if self.gathered == 0 {
            self.sink.reserve(if expected > 0 { expected } else { self.last_gathered + self.last_gathered / 8 });
        }
        self.gathered += count;
        match &mut self.plain {
            Some(plain) => self.sink.add_plain(plain, count).map(|used| plain.advance(used)),
            None => {
                self.next_key += count;
                self.sink.add_keys(&self.keys[self.next_key - count..self.next_key])
            }
        }
    }

    /// Ends a batch of `slots` values and NULLs.
    pub fn finish(&mut self, slots: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        self.last_gathered = std::mem::take(&mut self.gathered);
        if self.last_gathered + nulls.as_ref().map_or(0, NullBuffer::null_count) != slots {
            return Err(damaged("the columns of a row group differ in length"));
        }
        self.sink.finish(nulls)
    }

    /// An array of the one value that statistics spell as `bytes`.
    pub fn decode_bound(&mut self, bytes: &[u8]) -> Result<ArrayRef> {
        let length = (bytes.len() as u32).to_le_bytes();
        let prefix: &[u8] = if self.layout == Layout::Prefixed { &length } else { &[] };
        self.sink.add_plain(&[prefix, bytes].concat(), 1)?;
        self.sink.finish(None)
    }
}

/// Appends the values that whole plain values stand for. False if one is out of range.
type Convert<T> = Box<dyn Fn(&[u8], &mut Vec<T>) -> bool + Send>;

/// Values of a fixed width. A boolean is gathered as a byte.
pub struct Numbers<T> {
    width: usize,
    convert: Convert<T>,
    data_type: ArrowType,
    dictionary: Vec<T>,
    values: Vec<T>,
}

impl<T: ArrowNativeType> Numbers<T> {
    pub fn boxed(width: usize, data_type: ArrowType, convert: Convert<T>) -> Box<dyn Sink> {
        Box::new(Numbers { width, convert, data_type, dictionary: Vec::new(), values: Vec::new() })
    }
}

impl<T: ArrowNativeType> Sink for Numbers<T> {
    fn keep_as_dictionary(&mut self) -> Result<()> {
        self.dictionary = std::mem::take(&mut self.values);
        Ok(())
    }

    fn add_plain(&mut self, plain: &[u8], count: usize) -> Result<usize> {
        let plain = plain.get(..count * self.width).ok_or_else(cut_short)?;
        if (self.convert)(plain, &mut self.values) {
            Ok(plain.len())
        } else {
            Err(damaged("a value is out of range for its column's type"))
        }
    }

    fn add_keys(&mut self, keys: &[i32]) -> Result<()> {
        let (dictionary, last) = (&self.dictionary[..], self.dictionary.len().checked_sub(1).ok_or_else(cut_short)?);
        // No key is above `last`, but saying so is cheaper than a branch for each.
        self.values.extend(keys.iter().map(|&key| dictionary[last.min(key as u32 as usize)]));
        Ok(())
    }

    fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let values = spread(std::mem::take(&mut self.values), nulls.as_ref());
        if self.data_type == ArrowType::Boolean {
            let bits = BooleanBuffer::collect_bool(values.len(), |index| values[index] != T::default());
            return Ok(Arc::new(BooleanArray::new(bits, nulls)));
        }
        let data = ArrayData::builder(self.data_type.clone()).len(values.len()).nulls(nulls);
        Ok(make_array(data.add_buffer(Buffer::from_vec(values)).build()?))
    }
}

/// Puts a zero at each NULL, between the `dense` values.
pub fn spread<T: Copy + Default>(mut dense: Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return dense };
    let mut spread = Vec::with_capacity(nulls.len().next_multiple_of(64));
    let mut next = 0;
    if nulls.null_count() * RUN_WORTH_COPYING < nulls.len() {
        for null in (!nulls.inner()).set_indices() {
            let run = null - spread.len();
            spread.extend_from_slice(&dense[next..next + run]);
            spread.push(T::default());
            next += run;
        }
        spread.extend_from_slice(&dense[next..]);
        return spread;
    }
    dense.push(T::default());
    for valid in nulls.inner().bit_chunks().iter_padded().take(nulls.len().div_ceil(64)) {
        if valid == u64::MAX {
            spread.extend_from_slice(&dense[next..next + 64]);
            next += 64;
            continue;
        }
        spread.extend((0..64).map(|bit| {
            let (value, is_valid) = (dense[next], valid >> bit & 1 == 1);
            next += usize::from(is_valid);
            std::hint::select_unpredictable(is_valid, value, T::default())
        }));
    }
    spread.truncate(nulls.len());
    spread
}
