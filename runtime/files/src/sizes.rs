//! The bytes of the rows that an array shows. Arrow's own measures count all of what a slice was cut from.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType as ArrowType;

use crate::byte_column::texts_of;

pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| array_bytes(column)).sum()
}

/// For an array in the form of `DataType::to_arrow`.
pub fn array_bytes(array: &dyn Array) -> usize {
    let span = |offsets: &[i32]| (offsets[offsets.len() - 1] - offsets[0]) as usize;
    let list = |offsets: &[i32], elements: &dyn Array| {
        size_of_val(offsets) + array_bytes(&elements.slice(offsets[0] as usize, span(offsets)))
    };
    match (array.data_type(), texts_of(array)) {
        (_, Some((offsets, _))) => size_of_val(&offsets[..]) + span(&offsets),
        (ArrowType::Struct(_), _) => array.as_struct().columns().iter().map(|field| array_bytes(field)).sum(),
        (ArrowType::List(_), _) => list(array.as_list().offsets(), array.as_list::<i32>().values()),
        (ArrowType::Map(..), _) => list(array.as_map().offsets(), array.as_map().entries()),
        (other, _) => array.len() * other.primitive_width().unwrap_or(1),
    }
}
