//! Collects values of varying length. For a kernel, a batch from dictionary pages stays a dictionary.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, Decimal128Array, DictionaryArray, Int32Array};
use arrow::buffer::NullBuffer;
use firesteel_types::{DataType, Result};

use super::convert::big_endian;
use super::runs::cut_short;
use super::values::{Sink, spread};
use crate::byte_column::ByteColumn;

pub struct Strings {
    /// The width of every value, where the file gives no lengths.
    width: Option<usize>,
    /// A string, a binary, or a decimal whose digits are multiplied by `factor`.
    data_type: DataType,
    factor: i128,
    keeps_dictionary: bool,
    dictionary: ByteColumn,
    /// Made once, so that every batch shares it.
    dictionary_array: Option<ArrayRef>,
    /// Values not yet looked up. Used only while `values` is empty.
    keys: Vec<i32>,
    values: ByteColumn,
}

impl Strings {
    pub fn boxed(width: Option<usize>, data_type: &DataType, factor: i128, for_kernel: bool) -> Box<dyn Sink> {
        Box::new(Strings {
            width,
            data_type: data_type.clone(),
            factor,
            keeps_dictionary: for_kernel && !data_type.is_numeric(),
            dictionary: ByteColumn::default(),
            dictionary_array: None,
            keys: Vec::new(),
            values: ByteColumn::default(),
        })
    }

    fn look_up(&mut self, keys: &[i32]) {
        for &key in keys {
            self.values.push_from(self.dictionary.bytes(), self.dictionary.range(key as usize));
        }
    }

    fn to_array(&self, values: ByteColumn, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let array = values.into_array(self.data_type == DataType::String, nulls)?;
        let DataType::Decimal { .. } = self.data_type else { return Ok(array) };
        let digits: &BinaryArray = array.as_binary();
        let decimals = Decimal128Array::from_unary(digits, |bytes| big_endian(bytes).wrapping_mul(self.factor));
        Ok(Arc::new(decimals.with_data_type(self.data_type.to_arrow())))
    }
}

impl Sink for Strings {
    fn keep_as_dictionary(&mut self) -> Result<()> {
        self.dictionary = std::mem::take(&mut self.values);
        if self.keeps_dictionary {
            self.dictionary_array = Some(self.to_array(self.dictionary.clone(), None)?);
        }
        self.dictionary.pad();
        Ok(())
    }

    fn add_plain(&mut self, plain: &[u8], count: usize) -> Result<usize> {
        let keys = std::mem::take(&mut self.keys);
        self.look_up(&keys);
        let Some(width) = self.width else { return self.values.push_prefixed(plain, count).ok_or_else(cut_short) };
        let plain = plain.get(..count * width).ok_or_else(cut_short)?;
        (0..count).for_each(|index| self.values.push_from(plain, index * width..(index + 1) * width));
        Ok(plain.len())
    }

    fn add_keys(&mut self, keys: &[i32]) -> Result<()> {
        if self.keeps_dictionary && self.values.len() == 0 {
            self.keys.extend_from_slice(keys);
        } else {
            self.look_up(keys);
        }
        Ok(())
    }

    fn reserve(&mut self, values: usize) {
        if self.keeps_dictionary {
            self.keys.reserve(values);
        }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        if let Some(dictionary) = self.dictionary_array.as_ref().filter(|_| !self.keys.is_empty()) {
            let keys = Int32Array::new(spread(std::mem::take(&mut self.keys), nulls.as_ref()).into(), nulls);
            // SAFETY: `Values::open_page` checked every key against the size of this dictionary.
            return Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, Arc::clone(dictionary)) }));
        }
        let mut values = self.values.take();
        if let Some(nulls) = &nulls {
            values.spread(nulls);
        }
        self.to_array(values, nulls)
    }
}
