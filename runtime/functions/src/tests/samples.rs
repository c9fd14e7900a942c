//! Seeded data of every type, in every Arrow layout that a kernel reads.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::compute::{cast, concat, nullif};
use arrow::datatypes::DataType as ArrowType;
use fastrand::Rng;
use firesteel_types::{Config, DataType, Datum, Field};
use firesteel_values::array_of;

use crate::casts::integer_range;
use crate::{Expr, call, value_of};

const FLOATS: [f64; 12] =
    [0.0, -0.0, 1.0, 2.0, -2.5, 0.5, 1.005, 1e-7, 3e38, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[rustfmt::skip]
const TEXTS: [&str; 22] = [
    "", " ", "a", "b,a,,c", "12", " -7 ", "3.75", "1e3", "true", "Straße 7b", "😀é", "%a_", "[a-c]+", "yyyy-MM-dd", "month", "UTC",
    "2024-02-29", "2024-03-10 02:30:00", "$.a", "{\"a\": [1, null]}", "999", "a text that is longer than thirty-two bytes",
];

pub fn types() -> Vec<DataType> {
    use DataType::*;
    let item = Struct([Field::new("n", Integer, true), Field::new("tags", DataType::array(String, true), true)].into());
    let pair = Struct([Field::new("k", Byte, true), Field::new("v", Double, true)].into());
    let mut types =
        vec![Boolean, Byte, Short, Integer, Long, Float, Double, String, Binary, Date, Timestamp, TimestampNtz];
    types.extend([
        DataType::YEAR_TO_MONTH,
        DataType::DAY_TO_SECOND,
        CalendarInterval,
        Variant,
        Time { precision: 6 },
        item.clone(),
    ]);
    types.extend([(5, 2), (18, 0), (38, 10)].map(|(precision, scale)| DataType::decimal(precision, scale)));
    types.extend(
        [Integer, Float, String, item, pair, DataType::array(Integer, true)]
            .map(|element| DataType::array(element, true)),
    );
    types.extend([DataType::map(String, Integer, true), DataType::map(Integer, DataType::array(Double, true), true)]);
    types
}

pub struct Sampler {
    pub random: Rng,
    /// Whether integers reach the ends of their range.
    pub extreme: bool,
}

impl Sampler {
    pub fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.random.usize(..options.len())]
    }

    /// NULL one time in six, at each level.
    pub fn datum(&mut self, of: &DataType) -> Datum {
        if self.random.u8(..6) == 0 { Datum::Null } else { self.present(of) }
    }

    pub fn present(&mut self, of: &DataType) -> Datum {
        match of {
            DataType::Null => Datum::Null,
            DataType::Boolean => Datum::Bool(self.random.bool()),
            DataType::Float => Datum::Float((*self.pick(&FLOATS) as f32).into()),
            DataType::Double => Datum::Float(*self.pick(&FLOATS)),
            DataType::Decimal { precision, .. } => {
                let most = 10i128.pow(self.random.u32(..=if self.extreme { (*precision).into() } else { 3 })) - 1;
                Datum::decimal(self.random.i128(-most..=most), *precision)
            }
            DataType::String | DataType::Binary => Datum::text(self.pick(&TEXTS)),
            DataType::Variant => {
                let text = *self.pick(&["null", "7", "2.50", "\"a\"", "[1, true]", "{\"a\": [1e3, null]}"]);
                value_of(&call("parse_json", vec![Expr::text(text)], &Config::default()).unwrap()).unwrap()
            }
            DataType::Date => Datum::Int(self.random.i64(19_700..19_900)),
            DataType::Timestamp | DataType::TimestampNtz => {
                Datum::Int(self.random.i64(19_700..19_900) * 86_400_000_000 + self.random.i64(0..1 << 37))
            }
            DataType::DayTimeInterval { .. } => Datum::Int(self.random.i64(-40..40) * 5_400_000_000),
            DataType::Time { .. } => Datum::Int(self.random.i64(0..86_400_000_000) * 1000),
            DataType::CalendarInterval => {
                Datum::Struct([3, 9, 0].map(|most| Datum::Int(self.random.i64(-most..=most))).into())
            }
            DataType::Struct(fields) => {
                Datum::Struct(fields.iter().map(|field| self.datum(&field.data_type)).collect())
            }
            DataType::Array { element, .. } => {
                let length = *self.pick(&[0, 1, 2, 2, 2, 3, 4, if element.is_nested() { 5 } else { 30 }]);
                Datum::List((0..length).map(|_| self.datum(element)).collect())
            }
            DataType::Map { key, value, .. } => {
                let mut keys: Vec<_> = (0..self.random.u8(..3)).map(|_| self.present(key)).collect();
                keys.dedup();
                Datum::List(keys.into_iter().map(|key| Datum::Struct(vec![key, self.datum(value)])).collect())
            }
            _ if self.extreme && self.random.u8(..4) == 0 => {
                let (least, most) = integer_range(of);
                Datum::Int(*self.pick(&[least, most, most / 2 + 1]))
            }
            _ => Datum::Int(self.random.i64(-4..12)),
        }
    }

    /// Its NULLs hide values.
    pub fn column(&mut self, of: &DataType, rows: usize) -> ArrayRef {
        let values: Vec<_> = (0..rows).map(|_| self.present(of)).collect();
        let hidden: BooleanArray = (0..rows).map(|_| Some(self.random.u8(..6) == 0)).collect();
        nullif(&array_of(&values, &of.to_arrow()).unwrap(), &hidden).unwrap()
    }

    /// The same rows as a slice of a longer array, with dictionaries, views or large offsets.
    pub fn disguised(&mut self, column: &ArrayRef) -> ArrayRef {
        let longer = concat(&[&column.slice(0, column.len().min(3)), column]).unwrap();
        let longer = cast(&longer, &self.other_layout(column.data_type())).unwrap();
        longer.slice(longer.len() - column.len(), column.len())
    }

    fn other_layout(&mut self, of: &ArrowType) -> ArrowType {
        let dictionary = ArrowType::Dictionary(Box::new(ArrowType::Int32), Box::new(of.clone()));
        match of {
            ArrowType::Utf8 => self.pick(&[dictionary, ArrowType::Utf8View, ArrowType::LargeUtf8]).clone(),
            ArrowType::Binary => self.pick(&[ArrowType::BinaryView, ArrowType::LargeBinary]).clone(),
            ArrowType::Int64 | ArrowType::Int32 => self.pick(&[dictionary, of.clone()]).clone(),
            ArrowType::List(element) => ArrowType::LargeList(Arc::new(
                element.as_ref().clone().with_data_type(self.other_layout(element.data_type())),
            )),
            _ => of.clone(),
        }
    }
}
