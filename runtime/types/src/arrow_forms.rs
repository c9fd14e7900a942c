//! From the many forms that Arrow data arrives in to Spark's types and the one form of each.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, Int64Array, ListArray, MapArray, RecordBatch, RecordBatchOptions,
    StructArray, make_array, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{self as arrow_types, DataType as Arrow, Int64Type, IntervalMonthDayNanoType, TimeUnit};
use arrow::error::ArrowError;

use crate::data_type::VARIANT_MARK;
use crate::{DataType, Error, ErrorClass, Field, Fields, Result, arrow_schema};

/// Turns an array of any Arrow type that can hold `to` into the form of [`DataType::to_arrow`].
/// Struct fields match by position. An array that is already in that form is returned as it is.
pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    convert(array, &to.to_arrow()).map_err(|cause| {
        let message = format!("Cannot read Arrow data of type {} as \"{}\": {cause}", array.data_type(), to.sql());
        Error::new(ErrorClass::Runtime, "ARROW_TYPE_MISMATCH", message)
    })
}

/// [`conform`] for each column.
pub fn conform_batch(batch: &RecordBatch, fields: &[Field]) -> Result<RecordBatch> {
    if batch.num_columns() != fields.len() {
        let message = format!("Expected {} columns of Arrow data but got {}.", fields.len(), batch.num_columns());
        return Err(Error::new(ErrorClass::Runtime, "ARROW_TYPE_MISMATCH", message));
    }
    let columns = batch.columns().iter().zip(fields).map(|(array, field)| conform(array, &field.data_type));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(arrow_schema(fields), columns.collect::<Result<_>>()?, &options)?)
}

pub fn fields_from_arrow(fields: &arrow_types::Fields) -> Result<Fields> {
    let convert = |field: &arrow_types::FieldRef| {
        Ok(Field::new(field.name().as_str(), DataType::from_arrow(field.data_type())?, field.is_nullable()))
    };
    fields.iter().map(convert).collect()
}

impl DataType {
    /// An unsigned integer becomes the next wider signed type, as in Spark's Parquet reader.
    pub fn from_arrow(from: &Arrow) -> Result<DataType> {
        Ok(match from {
            Arrow::Null => DataType::Null,
            Arrow::Boolean => DataType::Boolean,
            Arrow::Int8 => DataType::Byte,
            Arrow::Int16 | Arrow::UInt8 => DataType::Short,
            Arrow::Int32 | Arrow::UInt16 => DataType::Integer,
            Arrow::Int64 | Arrow::UInt32 => DataType::Long,
            Arrow::UInt64 => DataType::decimal(20, 0),
            Arrow::Float16 | Arrow::Float32 => DataType::Float,
            Arrow::Float64 => DataType::Double,
            Arrow::Decimal32(precision, scale)
            | Arrow::Decimal64(precision, scale)
            | Arrow::Decimal128(precision, scale)
            | Arrow::Decimal256(precision, scale) => DataType::checked_decimal((*precision).into(), (*scale).into())?,
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
            Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => DataType::Binary,
            Arrow::Date32 | Arrow::Date64 => DataType::Date,
            Arrow::Timestamp(_, Some(_)) => DataType::Timestamp,
            Arrow::Timestamp(_, None) => DataType::TimestampNtz,
            Arrow::Time32(_) | Arrow::Time64(_) => DataType::Time { precision: 6 },
            Arrow::Duration(_) => DataType::DAY_TO_SECOND,
            Arrow::Interval(arrow_types::IntervalUnit::YearMonth) => DataType::YEAR_TO_MONTH,
            Arrow::Interval(arrow_types::IntervalUnit::MonthDayNano) => DataType::CalendarInterval,
            Arrow::List(element)
            | Arrow::LargeList(element)
            | Arrow::ListView(element)
            | Arrow::LargeListView(element)
            | Arrow::FixedSizeList(element, _) => {
                DataType::array(DataType::from_arrow(element.data_type())?, element.is_nullable())
            }
            Arrow::Map(entry, _) => match DataType::from_arrow(entry.data_type())? {
                DataType::Struct(parts) if parts.len() == 2 => {
                    DataType::map(parts[0].data_type.clone(), parts[1].data_type.clone(), parts[1].nullable)
                }
                _ => return Err(unsupported_arrow(from)),
            },
            Arrow::Struct(fields) if fields.len() == 2 && fields[1].metadata().contains_key(VARIANT_MARK) => {
                DataType::Variant
            }
            Arrow::Struct(fields) => DataType::Struct(fields_from_arrow(fields)?),
            Arrow::Dictionary(_, values) => DataType::from_arrow(values)?,
            Arrow::RunEndEncoded(_, values) => DataType::from_arrow(values.data_type())?,
            _ => return Err(unsupported_arrow(from)),
        })
    }
}

fn unsupported_arrow(from: &Arrow) -> Error {
    Error::new(ErrorClass::UnsupportedOperation, "UNSUPPORTED_ARROWTYPE", format!("Unsupported arrow type {from}."))
}

fn convert(array: &ArrayRef, to: &Arrow) -> Result<ArrayRef, ArrowError> {
    let cast = |to: &Arrow| cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() });
    Ok(match (array.data_type(), to) {
        (from, _) if from == to => array.clone(),
        (Arrow::Null, _) => new_null_array(to, array.len()),
        (_, Arrow::Null) if array.logical_null_count() == array.len() => new_null_array(to, array.len()),
        (Arrow::Dictionary(_, values), _) => convert(&cast(values)?, to)?,
        (Arrow::RunEndEncoded(_, values), _) => convert(&cast(values.data_type())?, to)?,
        (
            Arrow::LargeList(element)
            | Arrow::ListView(element)
            | Arrow::LargeListView(element)
            | Arrow::FixedSizeList(element, _),
            Arrow::List(_),
        ) => convert(&cast(&Arrow::List(element.clone()))?, to)?,
        (Arrow::List(_), Arrow::List(element)) => {
            let list = array.as_list::<i32>();
            let values = convert(list.values(), element.data_type())?;
            Arc::new(ListArray::try_new(element.clone(), list.offsets().clone(), values, list.nulls().cloned())?)
        }
        (Arrow::Map(..), Arrow::Map(entry, _)) => {
            let map = array.as_map();
            let entries = convert(&(Arc::new(map.entries().clone()) as ArrayRef), entry.data_type())?;
            let entries = entries.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), map.offsets().clone(), entries, map.nulls().cloned(), false)?)
        }
        (Arrow::Struct(from), Arrow::Struct(fields)) if from.len() == fields.len() => {
            let columns = array.as_struct().columns().iter().zip(fields);
            let columns =
                columns.map(|(column, field)| convert(column, field.data_type())).collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, array.nulls().cloned(), array.len())?)
        }
        (Arrow::Interval(arrow_types::IntervalUnit::MonthDayNano), Arrow::Struct(fields)) => {
            let values = array.as_primitive::<IntervalMonthDayNanoType>().values();
            let parts: Vec<ArrayRef> = vec![
                Arc::new(Int32Array::from_iter_values(values.iter().map(|value| value.months))),
                Arc::new(Int32Array::from_iter_values(values.iter().map(|value| value.days))),
                Arc::new(Int64Array::from_iter_values(values.iter().map(|value| value.nanoseconds / 1000))),
            ];
            Arc::new(StructArray::try_new(fields.clone(), parts, array.nulls().cloned())?)
        }
        // Arrow's own cast would shift by the zone, and round times before 1970 upwards.
        (Arrow::Timestamp(unit, _), Arrow::Timestamp(..)) | (Arrow::Duration(unit), Arrow::Duration(_)) => {
            let micros = to_microseconds(cast(&Arrow::Int64)?.as_primitive::<Int64Type>(), *unit)?;
            make_array(micros.into_data().into_builder().data_type(to.clone()).build()?)
        }
        (from, _) if from.is_nested() || to.is_nested() => {
            return Err(ArrowError::CastError("the two are nested differently".to_owned()));
        }
        _ => cast(to)?,
    })
}

fn to_microseconds(ticks: &Int64Array, unit: TimeUnit) -> Result<Int64Array, ArrowError> {
    let scale = |factor: i64| {
        let overflow = || ArrowError::ArithmeticOverflow("a time is out of range".to_owned());
        ticks.try_unary(|tick| tick.checked_mul(factor).ok_or_else(overflow))
    };
    match unit {
        TimeUnit::Second => scale(1_000_000),
        TimeUnit::Millisecond => scale(1_000),
        TimeUnit::Microsecond => Ok(ticks.clone()),
        TimeUnit::Nanosecond => Ok(ticks.unary(|tick| tick.div_euclid(1_000))),
    }
}
