//! Constants in kernels, and datums to and from Arrow by the same roads that kernels take.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use firesteel_ir::{Arena, Builder, Machine, Program, interpret};

use crate::record_writer::RecordPlan;
use crate::{Argument, BoundColumn, Bytes, Data, Datum, Input, List, Output, Params, Shape, Value, Wide};
use crate::{RecordReader, load_record, record_at, store_record};

/// Panics if `datum` is not of `shape`.
pub fn constant(b: &Builder, datum: &Datum, shape: &Shape) -> Value {
    let data = match (datum, shape) {
        (Datum::Null, _) => return Value::null(b, shape),
        (Datum::Bool(value), Shape::Bool) => Data::Scalar(b.reg(*value)),
        (Datum::Int(value), Shape::Int) => Data::Scalar(b.reg(*value)),
        (Datum::Float(value), Shape::Float) => Data::Scalar(b.reg(*value)),
        (Datum::Int(value), Shape::Wide) => Data::Wide(Wide::literal(b, (*value).into())),
        (Datum::Wide(value), Shape::Wide) => Data::Wide(Wide::literal(b, *value)),
        (Datum::Bytes(bytes), Shape::Bytes) => Data::Bytes(Bytes::literal(b, bytes.clone())),
        (Datum::Struct(fields), Shape::Struct(shapes)) => {
            Data::Struct(fields.iter().zip(shapes.iter()).map(|(field, shape)| constant(b, field, shape)).collect())
        }
        (Datum::List(items), Shape::List(element)) => {
            let array = array_of(items, &element.to_arrow()).expect("a constant under 2 GiB");
            Data::List(constant_list(b, &array, element).expect("an array made for this shape"))
        }
        _ => panic!("{datum:?} is not of the shape {shape:?}"),
    };
    Value::of(b, data)
}

/// The rows of `array` as a constant list, without a copy.
pub fn constant_list(b: &Builder, array: &dyn Array, element: &Shape) -> Result<List, ArrowError> {
    struct Shared(Buffer);
    impl AsRef<[u8]> for Shared {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    let column = BoundColumn::new(array, element, false)?;
    let regs = column.arguments.iter().map(|argument| match argument {
        Argument::Buffer(buffer) => Ok(b.constant(Shared(buffer.clone()))),
        Argument::IsAscii(..) => Ok(b.reg(argument.word() as i64)),
        Argument::Addresses(..) => Err(ArrowError::InvalidArgumentError("a constant cannot hold string views".into())),
    });
    let mut regs = regs.collect::<Result<Vec<_>, _>>()?.into_iter();
    let input =
        Input::with_arguments(&column.layout, &mut 0, &mut || regs.next().expect("a register for each argument"));
    Ok(input.range(b.reg(0), b.reg(array.len() as i64)))
}

/// Panics if a datum is not of the type's shape.
pub fn array_of(datums: &[Datum], data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let (b, shape) = (Builder::default(), Shape::of_arrow(data_type));
    let output = Output::new(&b, data_type)?;
    output.write(&b, &load_record(&b, record_at(&b, b.param(), b.row(), &shape), &shape));
    let mut arena = Arena::new(usize::MAX);
    let records = RecordPlan::new(&shape).write_all(&mut arena, datums);
    // SAFETY: the kernel reads one of the records for each row.
    let mut machine = unsafe { run(&b.finish().map_err(ArrowError::ComputeError)?, &[records], datums.len())? };
    output.finish(&machine.outputs.iter_mut().map(Output::take_buffer).collect::<Vec<_>>(), datums.len())
}

pub fn datums_of(array: &dyn Array) -> Result<Vec<Datum>, ArrowError> {
    let (b, shape) = (Builder::default(), Shape::of_arrow(array.data_type()));
    let column = BoundColumn::new(array, &shape, false)?;
    let record = b.allocate(shape.record_bytes());
    store_record(&b, record, &Input::new(&b, &column.layout).read(&b, b.row()));
    let datums = Arc::new(Mutex::new(Vec::with_capacity(array.len())));
    let found = datums.clone();
    b.call_for_effect("collect_datum", &[record], move |_, args| {
        // SAFETY: the record was stored above.
        found.lock().expect("one thread").push(unsafe { RecordReader::new(&shape, args[0]) }.to_datum());
    });
    let program = b.finish().map_err(ArrowError::ComputeError)?;
    // SAFETY: the kernel was built for this column's layout.
    unsafe { run(&program, &Params::of([&column]).words(&program.code), array.len())? };
    Ok(std::mem::take(&mut datums.lock().expect("one thread")))
}

unsafe fn run(program: &Program, params: &[u64], rows: usize) -> Result<Machine, ArrowError> {
    let mut machine = Machine::default();
    // SAFETY: the caller vouches for the parameters.
    unsafe { interpret(program, params, 0..rows, &mut machine) }
        .map_err(|halt| ArrowError::ComputeError(format!("{halt:?}")))?;
    Ok(machine)
}
