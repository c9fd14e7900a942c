//! The Python objects that PySpark makes of Arrow values, for a row UDF or for `collect`.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::*;
use arrow_pyarrow::ToPyArrow;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, ffi, intern};

use super::{EPOCH_ORDINAL, MICROS_PER_SECOND, local_time};

type Value<'py> = Bound<'py, PyAny>;

/// Values are made a column at a time, and should still be in the cache when their rows are.
const ROWS_AT_ONCE: usize = 1024;

pub struct Style<'py> {
    /// Whether to follow a UDF without Arrow, whose datetimes say which of two equal clock readings they are.
    pub pickled: bool,
    /// `bytes` or `bytearray`.
    pub bytes_type: Value<'py>,
    /// Whether a `Row` also holds its fields as attributes, which costs memory and spares `Row.__getattr__`.
    pub quick_fields: bool,
}

pub struct Reader<'py> {
    py: Python<'py>,
    style: Style<'py>,
    row_type: Bound<'py, PyType>,
}

impl<'py> Reader<'py> {
    pub fn new(style: Style<'py>) -> PyResult<Reader<'py>> {
        static ROW: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = style.bytes_type.py();
        Ok(Reader { py, style, row_type: ROW.import(py, "pyspark.sql.types", "Row")?.clone() })
    }

    pub fn values(&self, array: &dyn Array) -> PyResult<Vec<Value<'py>>> {
        self.column(array, None)
    }

    /// One `Row` for each of the `count` rows of `columns`.
    pub fn rows(&self, names: &Bound<'py, PyList>, columns: &[ArrayRef], count: usize) -> PyResult<Vec<Value<'py>>> {
        let mut rows = Vec::with_capacity(count);
        for start in (0..count).step_by(ROWS_AT_ONCE) {
            let length = ROWS_AT_ONCE.min(count - start);
            let columns: Vec<_> = columns.iter().map(|column| column.slice(start, length)).collect();
            rows.append(&mut self.structs(names, &columns, length, None)?);
        }
        Ok(rows)
    }

    /// Values under a NULL of an enclosing struct, `hidden`, are arbitrary and so are not converted.
    fn column(&self, array: &dyn Array, hidden: Option<&NullBuffer>) -> PyResult<Vec<Value<'py>>> {
        let py = self.py;
        let nulls = NullBuffer::union(array.logical_nulls().as_ref(), hidden);
        let slots = Slots { py, array, nulls: nulls.as_ref() };
        let class = |module: &str, name: &str| py.import(module)?.getattr(name);
        match array.data_type() {
            DataType::Boolean => slots.each(|row| array.as_boolean().value(row).into_bound_py_any(py)),
            DataType::Int8 => slots.numbers::<Int8Type>(),
            DataType::Int16 => slots.numbers::<Int16Type>(),
            DataType::Int32 => slots.numbers::<Int32Type>(),
            DataType::Int64 => slots.numbers::<Int64Type>(),
            DataType::Float32 => slots.numbers::<Float32Type>(),
            DataType::Float64 => slots.numbers::<Float64Type>(),
            DataType::Interval(IntervalUnit::YearMonth) => slots.numbers::<IntervalYearMonthType>(),
            DataType::Utf8 => {
                let strings = array.as_string::<i32>();
                slots.each(|row| Ok(PyString::new(py, strings.value(row)).into_any()))
            }
            DataType::Binary => {
                let strings = array.as_binary::<i32>();
                slots.each(|row| self.style.bytes_type.call1((PyBytes::new(py, strings.value(row)),)))
            }
            DataType::Decimal128(..) => {
                let (decimal, numbers) = (class("decimal", "Decimal")?, array.as_primitive::<Decimal128Type>());
                slots.each(|row| decimal.call1((numbers.value_as_string(row),)))
            }
            DataType::Date32 => {
                let from_ordinal = class("datetime", "date")?.getattr("fromordinal")?;
                slots.primitives::<Date32Type>(|days| from_ordinal.call1((i64::from(days) + EPOCH_ORDINAL,)))
            }
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                let datetime = class("datetime", "datetime")?;
                slots.primitives::<TimestampMicrosecondType>(|micros| {
                    datetime.call1((PyBytes::new(py, &self.datetime_state(micros, zone.is_some())?),))
                })
            }
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                let elements = self.elements(lists.values(), lists.offsets())?;
                slots.ranges(lists.offsets(), |range| Ok(PyList::new(py, &elements[range])?.into_any()))
            }
            DataType::Map(..) => {
                let maps = array.as_map();
                let keys = self.elements(maps.keys(), maps.offsets())?;
                let values = self.elements(maps.values(), maps.offsets())?;
                slots.ranges(maps.offsets(), |mut range| {
                    let map = PyDict::new(py);
                    range.try_for_each(|entry| map.set_item(&keys[entry], &values[entry]))?;
                    Ok(map.into_any())
                })
            }
            DataType::Struct(fields) => {
                let names = PyList::new(py, fields.iter().map(|field| PyString::intern(py, field.name())))?;
                self.structs(&names, array.as_struct().columns(), array.len(), nulls.as_ref())
            }
            _ => array.to_data().to_pyarrow(py)?.call_method0("to_pylist")?.extract(),
        }
    }

    fn elements(&self, child: &ArrayRef, offsets: &OffsetBuffer<i32>) -> PyResult<Vec<Value<'py>>> {
        let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        self.values(&child.slice(first, last - first))
    }

    fn structs(
        &self,
        names: &Bound<'py, PyList>,
        columns: &[ArrayRef],
        count: usize,
        nulls: Option<&NullBuffer>,
    ) -> PyResult<Vec<Value<'py>>> {
        let py = self.py;
        let is_flat = !columns.iter().any(|column| column.data_type().is_nested());
        let columns = columns.iter().map(|column| self.column(column, nulls)).collect::<PyResult<Vec<_>>>()?;
        let new_tuple = py.get_type::<PyTuple>().getattr(intern!(py, "__new__"))?;
        let template = PyDict::new(py);
        template.set_item(intern!(py, "__fields__"), names)?;
        let mut attributes = Vec::new();
        for (name, column) in names.iter().zip(&columns).filter(|_| self.style.quick_fields) {
            // `Row`'s own attributes, and then the first field of a name, win.
            let text = name.cast::<PyString>()?;
            if !(text.to_str()?.starts_with("__") || self.row_type.hasattr(text)? || template.contains(&name)?) {
                template.set_item(&name, py.None())?;
                attributes.push((name, column));
            }
        }
        each(py, count, nulls, |index| {
            let row =
                new_tuple.call1((&self.row_type, PyTuple::new(py, columns.iter().map(|values| &values[index]))?))?;
            let state = template.copy()?;
            attributes.iter().try_for_each(|(name, values)| state.set_item(name, &values[index]))?;
            // SAFETY: both objects are alive and this thread holds the GIL. `Row.__setattr__` would refuse `__dict__`.
            if unsafe { ffi::PyObject_GenericSetDict(row.as_ptr(), state.as_ptr(), std::ptr::null_mut()) } != 0 {
                return Err(PyErr::fetch(py));
            }
            if is_flat {
                // Such a row is in no cycle, and CPython spares its collector a plain tuple of plain values likewise.
                // SAFETY: both objects are alive and collectable, and either can be freed when it is not tracked.
                unsafe {
                    ffi::PyObject_GC_UnTrack(row.as_ptr().cast());
                    ffi::PyObject_GC_UnTrack(state.as_ptr().cast());
                }
            }
            Ok(row)
        })
    }

    /// A naive datetime as pickles hold it, which is the quickest way to make one through the stable ABI.
    fn datetime_state(&self, micros: i64, is_instant: bool) -> PyResult<[u8; 10]> {
        let seconds = micros.div_euclid(MICROS_PER_SECOND);
        let offset = if is_instant { local_time::offset_at(seconds) } else { 0 };
        let fold = is_instant && self.style.pickled && local_time::is_repeated(seconds, offset);
        let clock = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(SignedDuration::from_secs(seconds + offset));
        let clock = clock.ok().filter(|clock| clock.year() >= 1).ok_or_else(|| {
            PyValueError::new_err(format!("the timestamp {seconds} s from 1970 is out of range for a datetime"))
        })?;
        let [century, year] = clock.year().to_be_bytes();
        let [_, high, middle, low] = (micros.rem_euclid(MICROS_PER_SECOND) as u32).to_be_bytes();
        let [month, day, hour, minute, second] =
            [clock.month(), clock.day(), clock.hour(), clock.minute(), clock.second()].map(|part| part as u8);
        Ok([century, year, month | (u8::from(fold) << 7), day, hour, minute, second, high, middle, low])
    }
}

/// An array's rows, with those that become `None`.
struct Slots<'a, 'py> {
    py: Python<'py>,
    array: &'a dyn Array,
    nulls: Option<&'a NullBuffer>,
}

impl<'py> Slots<'_, 'py> {
    fn each(&self, convert: impl Fn(usize) -> PyResult<Value<'py>>) -> PyResult<Vec<Value<'py>>> {
        each(self.py, self.array.len(), self.nulls, convert)
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        convert: impl Fn(T::Native) -> PyResult<Value<'py>>,
    ) -> PyResult<Vec<Value<'py>>> {
        let values = self.array.as_primitive::<T>().values();
        self.each(|row| convert(values[row]))
    }

    fn numbers<T: ArrowPrimitiveType<Native: IntoPyObject<'py>>>(&self) -> PyResult<Vec<Value<'py>>> {
        self.primitives::<T>(|number| number.into_bound_py_any(self.py))
    }

    /// `convert` gets each row's range among the elements of these rows alone.
    fn ranges(
        &self,
        offsets: &[i32],
        convert: impl Fn(std::ops::Range<usize>) -> PyResult<Value<'py>>,
    ) -> PyResult<Vec<Value<'py>>> {
        self.each(|row| convert((offsets[row] - offsets[0]) as usize..(offsets[row + 1] - offsets[0]) as usize))
    }
}

fn each<'py>(
    py: Python<'py>,
    count: usize,
    nulls: Option<&NullBuffer>,
    convert: impl Fn(usize) -> PyResult<Value<'py>>,
) -> PyResult<Vec<Value<'py>>> {
    let mut values = Vec::with_capacity(count);
    for row in 0..count {
        values.push(if nulls.is_some_and(|nulls| nulls.is_null(row)) {
            py.None().into_bound(py)
        } else {
            convert(row)?
        });
    }
    Ok(values)
}
