//! Routines whose result has any shape. Those written against [`Datum`] are the easy way to give a function a Rust
//! body, but each call allocates.

use firesteel_ir::{Builder, Fault, Memory, Reg, Type};

use crate::record_writer::RecordPlan;
use crate::{Bytes, Data, Datum, RecordReader, RecordWriter, Shape, Value, load_record, store_record};

/// Calls `body` for each row, NULL arguments included. A fault that it returns fails the row.
pub fn call_on_datums(
    b: &Builder,
    name: &'static str,
    args: &[Value],
    result: &Shape,
    body: impl Fn(&[Datum]) -> Result<Datum, Fault> + Send + Sync + 'static,
) -> Value {
    let (shape, record) = stored(b, &Value::of(b, Data::Struct(args.to_vec())));
    call_writing(b, name, &[record], result, move |args, writer| {
        // SAFETY: the record was stored above.
        let args = unsafe { RecordReader::new(&shape, args[0]) }.to_datum();
        body(args.as_items().unwrap_or_default()).map(|datum| writer.set_datum(&datum))
    })
}

/// The text that `body` writes for `value`. Nothing is allocated for each row.
pub fn call_printer(
    b: &Builder,
    name: &'static str,
    value: &Value,
    body: impl Fn(RecordReader, &mut Vec<u8>) + Send + Sync + 'static,
) -> Value {
    let (shape, record) = stored(b, value);
    let [address, length] = b.call(name, &[record], [Type::Int; 2], move |memory, args, results| {
        memory.draft.clear();
        // SAFETY: the record was stored above.
        body(unsafe { RecordReader::new(&shape, args[0]) }, &mut memory.draft);
        results.copy_from_slice(&[memory.scratch.copy(&memory.draft), memory.draft.len() as u64]);
    });
    Value::of(b, Bytes::new(b, address, length))
}

fn stored(b: &Builder, value: &Value) -> (Shape, Reg) {
    let shape = value.shape(b);
    let record = b.allocate(shape.record_bytes());
    store_record(b, record, value);
    (shape, record)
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
