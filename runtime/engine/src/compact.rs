//! Makes cached columns smaller without loss, since a simple kernel's time is the bytes that it reads.
//!
//! Integers and decimals take the narrowest type that holds them, and strings with few distinct values become
//! dictionaries. A column only ever widens from batch to batch, so that it has few layouts.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, ListArray, StringArray, StructArray, UInt8Array};
use arrow::compute::{max, min};
use arrow::datatypes::{
    ArrowNumericType, DataType, Decimal32Type, Decimal64Type, Decimal128Type, DecimalType, Field, Int8Type, Int16Type,
    Int32Type, Int64Type,
};
use firesteel_types::Result;
use firesteel_values::MAX_NARROW_DIGITS;
use foldhash::HashMap;
use parking_lot::Mutex;

/// Smaller batches are left as they are.
const MIN_ROWS: usize = 4096;
/// In `Compactor::least_bytes`, a string leaf that has had too many distinct values.
const PLAIN: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Compactor {
    /// For each leaf, by its path, the width that an earlier batch needed.
    least_bytes: Mutex<HashMap<Vec<usize>, usize>>,
}

impl Compactor {
    pub fn compact(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        self.children(columns, &[])
    }

    fn children(&self, arrays: &[ArrayRef], parent: &[usize]) -> Result<Vec<ArrayRef>> {
        arrays.iter().enumerate().map(|(index, array)| self.array(array, &[parent, &[index]].concat())).collect()
    }

    fn array(&self, array: &ArrayRef, path: &[usize]) -> Result<ArrayRef> {
        let retyped =
            |field: &Arc<Field>, child: &ArrayRef| Arc::new(Field::new(field.name(), child.data_type().clone(), true));
        Ok(match array.data_type() {
            _ if array.len() < MIN_ROWS => array.clone(),
            DataType::Int64 => self.narrow::<Int64Type>(array, path),
            DataType::Int32 => self.narrow::<Int32Type>(array, path),
            &DataType::Decimal128(digits @ ..=MAX_NARROW_DIGITS, scale) => {
                self.narrow_decimal(array, digits, scale, path)?
            }
            DataType::Utf8 if self.widen(path, 0) != PLAIN => dictionary(array.as_string()).unwrap_or_else(|| {
                self.widen(path, PLAIN);
                array.clone()
            }),
            DataType::Struct(fields) if !fields.is_empty() => {
                let children = self.children(array.as_struct().columns(), path)?;
                let fields = fields.iter().zip(&children).map(|(field, child)| retyped(field, child)).collect();
                Arc::new(StructArray::try_new(fields, children, array.nulls().cloned())?)
            }
            DataType::List(item) => {
                let list = array.as_list::<i32>();
                let (first, last) = (list.offsets()[0], list.offsets()[list.len()]);
                let values =
                    self.array(&list.values().slice(first as usize, (last - first) as usize), &[path, &[0]].concat())?;
                let offsets = arrow::buffer::OffsetBuffer::from_lengths(list.offsets().lengths());
                Arc::new(ListArray::try_new(retyped(item, &values), offsets, values, list.nulls().cloned())?)
            }
            _ => array.clone(),
        })
    }

    fn widen(&self, path: &[usize], bytes: usize) -> usize {
        let mut least_bytes = self.least_bytes.lock();
        let least = least_bytes.entry(path.to_vec()).or_default();
        *least = bytes.max(*least);
        *least
    }

    fn narrow_decimal(&self, array: &ArrayRef, digits: u8, scale: i8, path: &[usize]) -> Result<ArrayRef> {
        const SHORT_DIGITS: u8 = Decimal32Type::MAX_PRECISION;
        let values = array.as_primitive::<Decimal128Type>();
        let is_short = scale <= SHORT_DIGITS as i8
            && [min(values), max(values)].iter().flatten().all(|end| end.abs() < 10i128.pow(SHORT_DIGITS.into()));
        Ok(if self.widen(path, if is_short { 4 } else { 8 }) == 4 {
            let short = values.unary::<_, Decimal32Type>(|value| value as i32);
            Arc::new(short.with_precision_and_scale(digits.min(SHORT_DIGITS), scale)?)
        } else {
            Arc::new(values.unary::<_, Decimal64Type>(|value| value as i64).with_precision_and_scale(digits, scale)?)
        })
    }

    fn narrow<T: ArrowNumericType<Native: Into<i64>>>(&self, array: &ArrayRef, path: &[usize]) -> ArrayRef {
        let values = array.as_primitive::<T>();
        let ends = [min(values), max(values)].map(|end| end.map_or(0, Into::into));
        let bits = ends.map(|end| 65 - (end ^ (end >> 63)).leading_zeros() as usize);
        match self.widen(path, bits[0].max(bits[1]).div_ceil(8).next_power_of_two()) {
            bytes if bytes >= size_of::<T::Native>() => array.clone(),
            1 => Arc::new(values.unary::<_, Int8Type>(|value| value.into() as i8)),
            2 => Arc::new(values.unary::<_, Int16Type>(|value| value.into() as i16)),
            _ => Arc::new(values.unary::<_, Int32Type>(|value| value.into() as i32)),
        }
    }
}

/// None if one byte cannot number the distinct values.
pub(crate) fn dictionary(strings: &StringArray) -> Option<ArrayRef> {
    let (mut codes, mut distinct) = (HashMap::default(), Vec::new());
    let mut keys = Vec::with_capacity(strings.len());
    for index in 0..strings.len() {
        let text = strings.value(index);
        let code = *codes.entry(text).or_insert_with(|| {
            distinct.push(text);
            distinct.len() - 1
        });
        keys.push(u8::try_from(code).ok()?);
    }
    let keys = UInt8Array::new(keys.into(), strings.nulls().cloned());
    Some(Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from(distinct)))))
}
