//! Reads an array in the form of `DataType::to_arrow` a value at a time, looking at its type only once.

use arrow::array::{Array, AsArray};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as ArrowType};
use firesteel_functions::records::{Scalar, Source};
use firesteel_types::{DataType, Datum};

use crate::byte_column::texts_of;

pub struct Cells {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Bool(BooleanBuffer),
    Int8(ScalarBuffer<i8>),
    Int16(ScalarBuffer<i16>),
    Int32(ScalarBuffer<i32>),
    Int64(ScalarBuffer<i64>),
    Float32(ScalarBuffer<f32>),
    Float64(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, u8, u8),
    Bytes(OffsetBuffer<i32>, Buffer),
    Struct(Vec<Cells>),
    List(OffsetBuffer<i32>, Box<Cells>),
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    cells: &'a Cells,
    row: usize,
}

impl Cells {
    pub fn new(array: &dyn Array) -> Cells {
        let values = match array.data_type() {
            ArrowType::Null => Values::Struct(Vec::new()),
            ArrowType::Boolean => Values::Bool(array.as_boolean().values().clone()),
            ArrowType::Float32 => Values::Float32(numbers(array)),
            ArrowType::Float64 => Values::Float64(numbers(array)),
            ArrowType::Decimal128(precision, scale) => Values::Decimal(numbers(array), *precision, *scale as u8),
            _ if let Some((offsets, bytes)) = texts_of(array) => Values::Bytes(offsets, bytes),
            ArrowType::Struct(_) => {
                Values::Struct(array.as_struct().columns().iter().map(|field| Cells::new(field)).collect())
            }
            ArrowType::List(_) => {
                Values::List(array.as_list().offsets().clone(), Cells::new(array.as_list::<i32>().values()).into())
            }
            ArrowType::Map(..) => {
                Values::List(array.as_map().offsets().clone(), Cells::new(array.as_map().entries()).into())
            }
            other => match other.primitive_width() {
                Some(1) => Values::Int8(numbers(array)),
                Some(2) => Values::Int16(numbers(array)),
                Some(4) => Values::Int32(numbers(array)),
                _ => Values::Int64(numbers(array)),
            },
        };
        Cells { nulls: array.logical_nulls(), values }
    }

    pub fn at(&self, row: usize) -> Cell<'_> {
        Cell { cells: self, row }
    }

    /// `None` for a struct or list that is not NULL.
    #[inline(always)]
    pub fn scalar(&self, row: usize) -> Option<Scalar<'_>> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Some(Scalar::Null);
        }
        Some(match self.values {
            Values::Bool(ref values) => Scalar::Bool(values.value(row)),
            Values::Int8(ref values) => Scalar::Int(values[row].into()),
            Values::Int16(ref values) => Scalar::Int(values[row].into()),
            Values::Int32(ref values) => Scalar::Int(values[row].into()),
            Values::Int64(ref values) => Scalar::Int(values[row]),
            Values::Float32(ref values) => Scalar::Float(values[row].into()),
            Values::Float64(ref values) => Scalar::Float(values[row]),
            Values::Decimal(ref values, precision, scale) => {
                Scalar::Decimal { unscaled: values[row], precision, scale }
            }
            Values::Bytes(ref offsets, ref bytes) => {
                Scalar::Bytes(&bytes[offsets[row] as usize..offsets[row + 1] as usize])
            }
            Values::Struct(_) | Values::List(..) => return None,
        })
    }

    pub fn datum(&self, row: usize) -> Datum {
        let parts = || self.at(row).parts().map(|part| part.cells.datum(part.row)).collect();
        match (self.scalar(row), &self.values) {
            (Some(scalar), _) => scalar.to_datum(),
            (None, Values::List(..)) => Datum::List(parts()),
            (None, _) => Datum::Struct(parts()),
        }
    }
}

/// The values of an array of numbers, dates or times, by their width alone.
pub fn numbers<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

impl<'a> Source<'a> for Cell<'a> {
    #[inline(always)]
    fn scalar(self, _data_type: &DataType) -> Option<Scalar<'a>> {
        self.cells.scalar(self.row)
    }

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Cell<'a>> {
        let Cell { cells, row } = self;
        let positions = match &cells.values {
            Values::Struct(fields) => 0..fields.len(),
            Values::List(offsets, _) => offsets[row] as usize..offsets[row + 1] as usize,
            _ => 0..0,
        };
        positions.map(move |position| match &cells.values {
            Values::Struct(fields) => fields[position].at(row),
            Values::List(_, elements) => elements.at(position),
            _ => self,
        })
    }
}
