//! Routines whose result has any shape. Those written against [`Datum`] are the easy way to give a function a Rust
//! body, but each call allocates.

use firesteel_ir::{Builder, Fault, Memory, Reg, Type};

use crate::record_writer::RecordPlan;
use crate::{Bytes, Data, Datum, RecordWriter, Shape, Value, Wide, load_record, store_record};

/// Calls `body` for each row, NULL arguments included. A fault that it returns fails the row.
pub fn call_on_datums(
    b: &Builder,
    name: &'static str,
    args: &[Value],
    result: &Shape,
    body: impl Fn(&[Datum]) -> Result<Datum, Fault> + Send + Sync + 'static,
) -> Value {
    let args = Value::of(b, Data::Struct(args.to_vec()));
    let shape = args.shape(b);
    let record = b.allocate(shape.record_bytes());
    store_record(b, record, &args);
    call_writing(b, name, &[record], result, move |args, writer| {
        // SAFETY: the record was stored above.
        let args = unsafe { read_datum(&shape, args[0]) };
        body(args.as_items().unwrap_or_default()).map(|datum| writer.set_datum(&datum))
    })
}

/// Calls `body` for each row, to write what it reads from `text`. A fault that it returns fails the row.
pub fn call_parser(
    b: &Builder,
    name: &'static str,
    text: &Bytes,
    result: &Shape,
    body: impl Fn(&[u8], &mut RecordWriter) -> Result<(), Fault> + Send + Sync + 'static,
) -> Value {
    call_writing(b, name, &[text.address, text.length], result, move |args, writer| {
        // SAFETY: the arguments are those of a `Bytes`.
        body(unsafe { Memory::bytes(args[0], args[1]) }, writer)
    })
}

fn call_writing(
    b: &Builder,
    name: &'static str,
    args: &[Reg],
    result: &Shape,
    body: impl Fn(&[u64], &mut RecordWriter) -> Result<(), Fault> + Send + Sync + 'static,
) -> Value {
    let plan = RecordPlan::new(result);
    let [address, fault_length] = b.call(name, args, [Type::Int, Type::Int], move |memory, args, results| {
        let mut writer = RecordWriter::new(&mut memory.scratch, &plan);
        match body(args, &mut writer) {
            Ok(()) => results[0] = writer.address(),
            Err(fault) => {
                let text = fault.encode();
                results.copy_from_slice(&[memory.scratch.copy(text.as_bytes()), text.len() as u64]);
            }
        }
    });
    b.when(b.ne(fault_length, 0), || b.fail_as_reported(address, fault_length));
    load_record(b, address, result)
}

/// # Safety
/// `record` is the address of a live record of `shape`.
pub unsafe fn read_datum(shape: &Shape, record: u64) -> Datum {
    // SAFETY: the caller vouches for the record, and so for what it points to.
    unsafe {
        let word = |index: u64| ((record + index * 8) as *const u64).read();
        match shape {
            _ if word(0) == 0 => Datum::Null,
            Shape::Bool => Datum::Bool(word(1) != 0),
            Shape::Int => Datum::Int(word(1) as i64),
            Shape::Float => Datum::Float(f64::from_bits(word(1))),
            Shape::Wide => Datum::Wide(Wide::join(word(1), word(2))),
            Shape::Bytes => Datum::Bytes(Memory::bytes(word(1), word(2)).into()),
            Shape::Struct(fields) => {
                let mut next = record + 8;
                let mut read = |field: &Shape| {
                    let datum = read_datum(field, next);
                    next += field.record_bytes() as u64;
                    datum
                };
                Datum::Struct(fields.iter().map(&mut read).collect())
            }
            Shape::List(element) => {
                let size = element.record_bytes() as u64;
                Datum::List((0..word(2)).map(|index| read_datum(element, word(1) + index * size)).collect())
            }
        }
    }
}
