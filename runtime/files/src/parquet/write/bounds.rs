//! The least and greatest value of a chunk, by which readers skip it.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use parquet::basic::Type as Physical;
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use crate::parquet::runs::head;

/// As in Spark, bounds that together are longer than this are left out.
const MAX_TEXT_BYTES: usize = 4096;

/// Only the fields for the leaf's type are used.
#[derive(Default)]
pub struct Bounds {
    /// Booleans and decimals too.
    integers: Option<[i128; 2]>,
    floats: Option<[f64; 2]>,
    nans: usize,
    texts: Option<[Vec<u8>; 2]>,
    /// The first eight bytes of `texts`, as numbers that are ordered as they are.
    heads: [u64; 2],
}

impl Bounds {
    pub fn add_integers<T: Copy + Ord + Into<i128>>(&mut self, values: &[T]) {
        let Some(&first) = values.first() else { return };
        let widen = |[least, most]: [T; 2], value: &T| [least.min(*value), most.max(*value)];
        let [least, most] = dispatch!(Level::new(), _simd => values.iter().fold([first; 2], widen)).map(Into::into);
        self.integers = Some(self.integers.map_or([least, most], |known| [known[0].min(least), known[1].max(most)]));
    }

    pub fn add_floats<T: Copy + Into<f64>>(&mut self, values: &[T]) {
        let [mut least, mut most] = self.floats.unwrap_or([f64::INFINITY, f64::NEG_INFINITY]);
        let mut nans = 0;
        for value in values.iter().map(|value| (*value).into()) {
            least = if value < least { value } else { least };
            most = if value > most { value } else { most };
            nans += usize::from(value.is_nan());
        }
        self.nans += nans;
        // The format wants both zeros within bounds that hold either.
        let widened = [if least == 0.0 { -0.0 } else { least }, if most == 0.0 { 0.0 } else { most }];
        self.floats = Some(widened).filter(|_| least <= most);
    }

    /// Adds `bytes[range]`.
    #[inline(always)]
    pub fn add_text(&mut self, bytes: &[u8], range: Range<usize>) {
        let head = head(bytes, range.clone()).swap_bytes();
        if head <= self.heads[0] || head >= self.heads[1] {
            self.add_outer_text(head, &bytes[range]);
        }
    }

    fn add_outer_text(&mut self, head: u64, text: &[u8]) {
        // A text that is cut here is too long for either bound to be written, whatever else it is compared with.
        let text = &text[..text.len().min(MAX_TEXT_BYTES + 1)];
        let Some([least, most]) = &mut self.texts else {
            (self.texts, self.heads) = (Some([text.to_vec(), text.to_vec()]), [head; 2]);
            return;
        };
        if head >= self.heads[1] && text > &most[..] {
            text.clone_into(most);
            self.heads[1] = head;
        } else if head <= self.heads[0] && text < &least[..] {
            text.clone_into(least);
            self.heads[0] = head;
        }
    }

    pub fn into_statistics(self, leaf: &ColumnDescriptor, nulls: usize) -> Statistics {
        fn of<T>(bounds: Option<[T; 2]>, leaf: &ColumnDescriptor, nulls: usize) -> ValueStatistics<T> {
            let (least, most) = bounds.map(|[least, most]| (least, most)).unzip();
            ValueStatistics::new(least, most, None, Some(nulls as u64), false)
                .with_backwards_compatible_min_max(leaf.sort_order().is_signed())
        }
        let Bounds { integers, floats, texts, .. } = self;
        let nans = Some(self.nans as u64);
        match leaf.physical_type() {
            Physical::BOOLEAN => of(integers.map(|ends| ends.map(|end| end != 0)), leaf, nulls).into(),
            Physical::INT32 => of(integers.map(|ends| ends.map(|end| end as i32)), leaf, nulls).into(),
            Physical::INT64 => of(integers.map(|ends| ends.map(|end| end as i64)), leaf, nulls).into(),
            Physical::FLOAT => {
                of(floats.map(|ends| ends.map(|end| end as f32)), leaf, nulls).with_nan_count(nans).into()
            }
            Physical::DOUBLE => of(floats, leaf, nulls).with_nan_count(nans).into(),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                let stored = |end: i128| end.to_be_bytes()[16 - leaf.type_length() as usize..].to_vec().into();
                Statistics::FixedLenByteArray(of(integers.map(|ends| ends.map(stored)), leaf, nulls))
            }
            Physical::BYTE_ARRAY | Physical::INT96 => {
                let texts = texts.filter(|[least, most]| least.len() + most.len() <= MAX_TEXT_BYTES);
                of(texts.map(|ends| ends.map(ByteArray::from)), leaf, nulls).into()
            }
        }
    }
}
