//! A leaf's values in the types that Parquet stores.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::{BooleanBuffer, Buffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::filter;
use arrow::datatypes::{ArrowNativeType, DataType as ArrowType};
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use super::bounds::Bounds;
use crate::byte_column::{append_block, texts_of};
use crate::cells::numbers;

pub enum Values {
    Bits(BooleanBuffer),
    /// Already in the plain encoding.
    Fixed {
        bytes: Buffer,
        width: usize,
    },
    Texts(Texts),
}

pub struct Texts {
    pub bytes: Buffer,
    offsets: OffsetBuffer<i32>,
    rows: BooleanBuffer,
}

impl Values {
    /// These `rows` of `array`. Numbers widen `bounds` now, and texts as they are encoded.
    pub fn new(array: &ArrayRef, rows: &BooleanBuffer, leaf: &ColumnDescriptor, bounds: &mut Bounds) -> Result<Values> {
        if let Some((offsets, bytes)) = texts_of(array) {
            return Ok(Values::Texts(Texts { bytes, offsets, rows: rows.clone() }));
        }
        let array = &*filter(array, &rows.clone().into())?;
        Ok(match (array.data_type(), leaf.physical_type()) {
            (ArrowType::Null, _) => integers(Vec::<i32>::new().into(), bounds),
            (ArrowType::Boolean, _) => {
                let bits = array.as_boolean().values();
                let ones = bits.count_set_bits();
                bounds.add_integers(&Vec::from_iter(
                    (ones < bits.len()).then_some(0).into_iter().chain((ones > 0).then_some(1)),
                ));
                Values::Bits(bits.clone())
            }
            (ArrowType::Float32, _) => floats::<f32>(numbers(array), bounds),
            (ArrowType::Float64, _) => floats::<f64>(numbers(array), bounds),
            (ArrowType::Int8, _) => integers(mapped(array, |value: i8| i32::from(value)), bounds),
            (ArrowType::Int16, _) => integers(mapped(array, |value: i16| i32::from(value)), bounds),
            (ArrowType::Time64(_), _) => integers(mapped(array, |nanos: i64| nanos / 1000), bounds),
            (ArrowType::Decimal128(..), Physical::INT32) => integers(mapped(array, |value: i128| value as i32), bounds),
            (ArrowType::Decimal128(..), Physical::INT64) => integers(mapped(array, |value: i128| value as i64), bounds),
            (ArrowType::Decimal128(..), _) => wide_decimals(&numbers(array), leaf.type_length() as usize, bounds),
            (_, Physical::INT32) => integers::<i32>(numbers(array), bounds),
            _ => integers::<i64>(numbers(array), bounds),
        })
    }

    pub fn put_plain(&self, bounds: &mut Bounds, out: &mut Vec<u8>) {
        match self {
            Values::Bits(bits) => out.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]),
            Values::Fixed { bytes, .. } => out.extend_from_slice(bytes),
            Values::Texts(texts) => {
                let bytes = texts.bytes.as_slice();
                out.reserve(texts.byte_count() + 4 * texts.rows.len() + 64);
                for range in texts.ranges() {
                    bounds.add_text(bytes, range.clone());
                    out.extend_from_slice(&(range.len() as u32).to_le_bytes());
                    append_block(bytes, range, out);
                }
            }
        }
    }

    pub fn text_bytes(&self) -> Option<usize> {
        if let Values::Texts(texts) = self { Some(texts.byte_count()) } else { None }
    }
}

impl Texts {
    /// Where each lies in `bytes`.
    #[inline(always)]
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let offsets = &self.offsets[..];
        self.rows.set_indices().map(move |row| offsets[row] as usize..offsets[row + 1] as usize)
    }

    fn byte_count(&self) -> usize {
        self.rows.set_slices().map(|(start, end)| (self.offsets[end] - self.offsets[start]) as usize).sum()
    }
}

fn mapped<T: ArrowNativeType, U: ArrowNativeType>(array: &dyn Array, convert: impl Fn(T) -> U) -> ScalarBuffer<U> {
    numbers::<T>(array).iter().map(|value| convert(*value)).collect()
}

fn integers<T: ArrowNativeType + Ord + Into<i128>>(values: ScalarBuffer<T>, bounds: &mut Bounds) -> Values {
    bounds.add_integers(&values);
    Values::Fixed { bytes: values.into_inner(), width: size_of::<T>() }
}

fn floats<T: ArrowNativeType + Into<f64>>(values: ScalarBuffer<T>, bounds: &mut Bounds) -> Values {
    bounds.add_floats(&values);
    Values::Fixed { bytes: values.into_inner(), width: size_of::<T>() }
}

/// Each as `width` big-endian bytes.
fn wide_decimals(values: &[i128], width: usize, bounds: &mut Bounds) -> Values {
    bounds.add_integers(values);
    let mut bytes = Vec::with_capacity(values.len() * width + 16);
    for value in values {
        bytes.extend_from_slice(&(value << (128 - 8 * width)).to_be_bytes());
        bytes.truncate(bytes.len() - (16 - width));
    }
    Values::Fixed { bytes: bytes.into(), width }
}
