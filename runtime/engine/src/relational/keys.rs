//! Spark's equality and order on Arrow arrays: NaN is the largest number and equals itself, -0.0
//! equals 0.0, and a NULL inside a struct or array is the smallest value.
//!
//! Sorts and joins see each key as [`integers`] if it can be, and else as [`bytes`].

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, RecordBatch};
use arrow::array::{make_array, make_comparator};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::{SortOptions, partition};
use arrow::datatypes::{DECIMAL64_MAX_PRECISION, DataType, Date32Type, Decimal32Type, Decimal128Type, Float32Type};
use arrow::datatypes::{Float64Type, Int8Type, Int16Type, Int32Type, IntervalUnit, IntervalYearMonthType};
use arrow::row::{RowConverter, SortField};
use firesteel_types::Result;

/// Columns to sort by, the most significant first.
#[derive(Clone)]
pub(super) struct Order(pub Vec<Key>);

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub position: usize,
    pub descending: bool,
    pub nulls_first: bool,
    /// Whether it is there to bring equal values together, and so is likely to have many.
    pub repeats: bool,
}

impl Order {
    pub fn grouping(positions: impl Iterator<Item = usize>) -> Order {
        Order(positions.map(|position| Key { position, descending: false, nulls_first: true, repeats: true }).collect())
    }

    pub fn then(&self, next: &Order) -> Order {
        Order([&self.0[..], &next.0].concat())
    }

    pub fn arrays(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.0.iter().map(|key| batch.column(key.position).clone()).collect()
    }

    /// The runs of rows whose keys are equal.
    pub fn runs(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        equal_runs(&self.arrays(batch), batch.num_rows())
    }

    /// How many of the first rows of `next` go on with the run that `before` ends in. Both are sorted.
    pub fn continued_rows(&self, before: &RecordBatch, next: &RecordBatch) -> Result<usize> {
        let last = before.slice(before.num_rows() - 1, 1);
        let mut continued = next.num_rows();
        for (last, next) in self.arrays(&last).iter().zip(self.arrays(next)) {
            if !last.data_type().is_null() {
                let compare = make_comparator(&normalized(last)?, &normalized(&next)?, SortOptions::default())?;
                continued = (0..continued).find(|row| compare(0, *row).is_ne()).unwrap_or(continued);
            }
        }
        Ok(continued)
    }
}

/// The runs of neighbours, among `rows` rows, whose `keys` are equal.
pub(crate) fn equal_runs(keys: &[ArrayRef], rows: usize) -> Result<Vec<Range<usize>>> {
    let keys = keys.iter().filter(|key| !key.data_type().is_null()).map(normalized).collect::<Result<Vec<_>>>()?;
    Ok(if keys.is_empty() { (rows > 0).then_some(0..rows).into_iter().collect() } else { partition(&keys)?.ranges() })
}

/// Integers that compare as the values do, if 64 bits are enough. A NULL's is arbitrary.
pub(super) fn integers(array: &dyn Array) -> Option<ScalarBuffer<i64>> {
    fn each<T: ArrowPrimitiveType>(array: &dyn Array, widen: impl Fn(T::Native) -> i64) -> ScalarBuffer<i64> {
        array.as_primitive::<T>().values().iter().map(|value| widen(*value)).collect()
    }
    Some(match array.data_type() {
        DataType::Null => vec![0; array.len()].into(),
        DataType::Boolean => array.as_boolean().values().iter().map(i64::from).collect(),
        DataType::Int8 => each::<Int8Type>(array, i64::from),
        DataType::Int16 => each::<Int16Type>(array, i64::from),
        DataType::Int32 => each::<Int32Type>(array, i64::from),
        DataType::Date32 => each::<Date32Type>(array, i64::from),
        DataType::Interval(IntervalUnit::YearMonth) => each::<IntervalYearMonthType>(array, i64::from),
        DataType::Float32 => each::<Float32Type>(array, |value| ordered_bits(value.into())),
        DataType::Float64 => each::<Float64Type>(array, ordered_bits),
        DataType::Decimal32(..) => each::<Decimal32Type>(array, i64::from),
        DataType::Decimal128(..=DECIMAL64_MAX_PRECISION, _) => each::<Decimal128Type>(array, |value| value as i64),
        DataType::Int64
        | DataType::Decimal64(..)
        | DataType::Timestamp(..)
        | DataType::Time64(_)
        | DataType::Duration(_) => {
            let data = array.to_data();
            ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
        }
        _ => return None,
    })
}

fn ordered_bits(value: f64) -> i64 {
    let bits = normalized_float(value).to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The least and greatest of the `values` that are not NULL.
pub(super) fn ends(values: &[i64], nulls: Option<&NullBuffer>) -> Option<(i64, i64)> {
    let widen = |(least, greatest): (i64, i64), value: i64| (least.min(value), greatest.max(value));
    let (least, greatest) = match nulls {
        Some(nulls) => nulls.valid_indices().map(|row| values[row]).fold((i64::MAX, i64::MIN), widen),
        None => values.iter().copied().fold((i64::MAX, i64::MIN), widen),
    };
    (least <= greatest).then_some((least, greatest))
}

/// Bytes that compare as the values do. A NULL's are arbitrary.
pub(super) fn bytes(array: &ArrayRef) -> Result<BinaryArray> {
    match array.data_type() {
        DataType::Utf8 => Ok(array.as_string::<i32>().clone().into()),
        DataType::Binary => Ok(array.as_binary().clone()),
        _ => encoded(std::slice::from_ref(array)),
    }
}

/// For each row, bytes that compare as its values do, with NULL as the smallest.
pub(super) fn encoded(arrays: &[ArrayRef]) -> Result<BinaryArray> {
    let arrays = arrays.iter().map(normalized).collect::<Result<Vec<_>>>()?;
    let converter = RowConverter::new(arrays.iter().map(|array| SortField::new(array.data_type().clone())).collect())?;
    Ok(converter.convert_columns(&arrays)?.try_into_binary()?)
}

/// Gives floats that Spark holds equal the same bits, at any depth.
pub(super) fn normalized(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Float32 => {
            Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| normalized_float(x.into()) as f32))
        }
        DataType::Float64 => Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(normalized_float)),
        nested if holds_floats(nested) => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| Ok(normalized(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array.clone(),
    })
}

fn normalized_float(value: f64) -> f64 {
    // Adding zero turns -0.0 into 0.0.
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

fn holds_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) | DataType::Map(item, _) => holds_floats(item.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| holds_floats(field.data_type())),
        other => other.is_floating(),
    }
}
