//! Builds an array of any type a value at a time, and can take back the values of a bad record.

use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, ListArray, MapArray, NullArray, StructArray,
    make_array,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType as ArrowType;
use firesteel_functions::records::{Scalar, Sink};
use firesteel_types::{DataType, Datum, Error, Result};

use crate::byte_column::ByteColumn;

/// A value that is pushed must suit the type.
#[derive(Debug)]
pub struct Builder {
    data_type: ArrowType,
    kind: Kind,
    len: usize,
    null_rows: Vec<u32>,
    ints: Vec<i64>,
    floats: Vec<f64>,
    wides: Vec<i128>,
    bytes: ByteColumn,
    /// A struct's fields, or the one builder of a list's elements, whose ends are in `ints`.
    pub children: Vec<Builder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Int,
    Float,
    Decimal,
    Bytes,
    Struct,
    List,
}

impl Builder {
    pub fn new(data_type: &DataType) -> Builder {
        Builder::of_arrow(data_type.to_arrow())
    }

    fn of_arrow(data_type: ArrowType) -> Builder {
        let child = |field: &arrow::datatypes::FieldRef| Builder::of_arrow(field.data_type().clone());
        let (kind, children) = match &data_type {
            ArrowType::Float32 | ArrowType::Float64 => (Kind::Float, Vec::new()),
            ArrowType::Decimal128(..) => (Kind::Decimal, Vec::new()),
            ArrowType::Utf8 | ArrowType::Binary => (Kind::Bytes, Vec::new()),
            ArrowType::Struct(fields) => (Kind::Struct, fields.iter().map(child).collect()),
            ArrowType::List(element) | ArrowType::Map(element, _) => (Kind::List, vec![child(element)]),
            _ => (Kind::Int, Vec::new()),
        };
        let (null_rows, ints, floats, wides, bytes) = Default::default();
        Builder { data_type, kind, len: 0, null_rows, ints, floats, wides, bytes, children }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn push_int(&mut self, value: i64) {
        self.ints.push(value);
        self.len += 1;
    }

    #[inline]
    fn push_float(&mut self, value: f64) {
        self.floats.push(value);
        self.len += 1;
    }

    #[inline]
    fn push_decimal(&mut self, unscaled: i128) {
        self.wides.push(unscaled);
        self.len += 1;
    }

    /// Adds `source[range]`.
    #[inline]
    pub fn push_bytes(&mut self, source: &[u8], range: std::ops::Range<usize>) {
        self.bytes.push_from(source, range);
        self.len += 1;
    }

    fn push_null(&mut self) {
        self.null_rows.push(self.len as u32);
        match self.kind {
            Kind::Int => self.push_int(0),
            Kind::Float => self.push_float(0.0),
            Kind::Decimal => self.push_decimal(0),
            Kind::Bytes => self.push_bytes(&[], 0..0),
            Kind::Struct => self.end_struct(),
            Kind::List => self.end_list(),
        }
    }

    pub fn push_datum(&mut self, value: &Datum) {
        match value {
            Datum::Null => self.push_null(),
            Datum::Bool(value) => self.push_int(i64::from(*value)),
            Datum::Int(value) if self.kind == Kind::Decimal => self.push_decimal(i128::from(*value)),
            Datum::Int(value) => self.push_int(*value),
            Datum::Float(value) => self.push_float(*value),
            Datum::Wide(value) => self.push_decimal(*value),
            Datum::Bytes(bytes) => self.push_bytes(bytes, 0..bytes.len()),
            Datum::Struct(fields) => {
                self.children.iter_mut().zip(fields).for_each(|(child, field)| child.push_datum(field));
                self.end_struct();
            }
            Datum::List(elements) => {
                elements.iter().for_each(|element| self.children[0].push_datum(element));
                self.end_list();
            }
        }
    }

    /// Keeps the first `len` values, and no part of an unfinished one.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.null_rows.truncate(self.null_rows.partition_point(|&row| (row as usize) < len));
        self.ints.truncate(len);
        self.floats.truncate(len);
        self.wides.truncate(len);
        self.bytes.truncate(len);
        let inner = if self.kind == Kind::List { self.ints.last().map_or(0, |&end| end as usize) } else { self.len };
        self.children.iter_mut().for_each(|child| child.truncate(inner));
    }

    /// Takes the values, and leaves the builder empty.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        let len = std::mem::take(&mut self.len);
        let nulls = self.take_nulls(len);
        let mut children = self.children.iter_mut().map(Builder::finish).collect::<Result<Vec<_>>>()?;
        let values = match &self.data_type {
            ArrowType::Null => {
                self.ints.clear();
                return Ok(Arc::new(NullArray::new(len)));
            }
            ArrowType::Boolean => {
                return Ok(Arc::new(BooleanArray::new(self.ints.drain(..).map(|bit| bit != 0).collect(), nulls)));
            }
            ArrowType::Utf8 | ArrowType::Binary => {
                return self.bytes.take().into_array(self.data_type == ArrowType::Utf8, nulls);
            }
            ArrowType::Struct(fields) => {
                return Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), children, nulls, len)?));
            }
            ArrowType::List(field) | ArrowType::Map(field, _) => {
                let (field, elements) = (Arc::clone(field), children.remove(0));
                i32::try_from(elements.len()).map_err(|_| Error::unsupported("2^31 elements in one batch"))?;
                let offsets =
                    OffsetBuffer::new([0].into_iter().chain(self.ints.drain(..).map(|end| end as i32)).collect());
                return Ok(match self.data_type {
                    ArrowType::List(_) => Arc::new(ListArray::try_new(field, offsets, elements, nulls)?),
                    _ => Arc::new(MapArray::try_new(field, offsets, elements.as_struct().clone(), nulls, false)?),
                });
            }
            ArrowType::Float32 => Buffer::from_iter(self.floats.drain(..).map(|value| value as f32)),
            ArrowType::Float64 => Buffer::from_vec(take_with_room(&mut self.floats)),
            ArrowType::Decimal128(..) => Buffer::from_vec(take_with_room(&mut self.wides)),
            other => match other.primitive_width() {
                Some(1) => Buffer::from_iter(self.ints.drain(..).map(|value| value as i8)),
                Some(2) => Buffer::from_iter(self.ints.drain(..).map(|value| value as i16)),
                Some(4) => Buffer::from_vec(self.ints.drain(..).map(|value| value as i32).collect()),
                _ => Buffer::from_vec(take_with_room(&mut self.ints)),
            },
        };
        Ok(make_array(ArrayData::builder(self.data_type.clone()).len(len).nulls(nulls).add_buffer(values).build()?))
    }

    fn take_nulls(&mut self, len: usize) -> Option<NullBuffer> {
        if self.null_rows.is_empty() {
            return None;
        }
        let mut valid = BooleanBufferBuilder::new(len);
        valid.append_n(len, true);
        self.null_rows.drain(..).for_each(|row| valid.set_bit(row as usize, false));
        Some(NullBuffer::new(valid.finish()))
    }
}

impl Sink for Builder {
    #[inline(always)]
    fn push(&mut self, value: Scalar) {
        match value {
            Scalar::Null => self.push_null(),
            Scalar::Bool(value) => self.push_int(value.into()),
            Scalar::Int(value) => self.push_int(value),
            Scalar::Float(value) => self.push_float(value),
            Scalar::Decimal { unscaled, .. } => self.push_decimal(unscaled),
            Scalar::Bytes(bytes) => self.push_bytes(bytes, 0..bytes.len()),
        }
    }

    #[inline(always)]
    fn has_field(&mut self, position: usize) -> bool {
        self.children[position].len > self.len
    }

    #[inline(always)]
    fn field<R>(&mut self, position: usize, fill: impl FnOnce(&mut Self) -> R) -> R {
        if self.has_field(position) {
            self.abandon_field(position);
        }
        fill(&mut self.children[position])
    }

    fn abandon_field(&mut self, position: usize) {
        self.children[position].truncate(self.len);
    }

    #[inline]
    fn end_struct(&mut self) {
        self.len += 1;
        for child in &mut self.children {
            if child.len < self.len {
                child.push_null();
            }
        }
    }

    #[inline(always)]
    fn element<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        fill(&mut self.children[0])
    }

    #[inline]
    fn end_list(&mut self) {
        self.push_int(self.children[0].len as i64);
    }
}

fn take_with_room<T>(values: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(values, Vec::with_capacity(values.len()))
}
