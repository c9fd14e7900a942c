//! Holds the library's IR to Rust's standard library, `fancy-regex` and `jiff`, on seeded random input.

mod calendar;
mod integers;
mod numbers;
mod regex;
mod text;

use std::sync::{Arc, Mutex};

use firesteel_ir::{Builder, Machine, interpret};
use firesteel_values::{Data, Datum, RecordReader, Shape, Value, constant, store_record};

/// Checks a kernel on each row of arguments against what `expected` gives for it.
#[track_caller]
fn check<const N: usize, R: Into<Data>>(
    name: &str,
    rows: &[[Datum; N]],
    kernel: impl FnOnce(&Builder, &[Value]) -> R,
    expected: impl Fn(&[Datum; N]) -> Datum,
) {
    let shape_of = |datum: &Datum| if datum.as_int().is_some() { Shape::Int } else { Shape::Bytes };
    let table = Datum::List(rows.iter().map(|row| Datum::Struct(row.to_vec())).collect());
    let b = Builder::default();
    let table = constant(&b, &table, &Shape::list(Shape::of_fields(rows[0].iter().map(shape_of))));
    let result = Value::of(&b, kernel(&b, table.list().get(&b, b.row()).fields()));

    let (shape, results) = (result.shape(&b), Arc::new(Mutex::new(Vec::new())));
    let (record, sink) = (b.allocate(shape.record_bytes()), results.clone());
    store_record(&b, record, &result);
    b.call_for_effect("collect", &[record], move |_, args| {
        // SAFETY: the record was stored above.
        sink.lock().unwrap().push(unsafe { RecordReader::new(&shape, args[0]) }.to_datum())
    });
    // SAFETY: the kernel has no parameters, and reads one element of the table for each row.
    unsafe { interpret(&b.finish().unwrap(), &[], 0..rows.len(), &mut Machine::default()) }.unwrap();
    for (row, result) in rows.iter().zip(results.lock().unwrap().iter()) {
        assert_eq!(*result, expected(row), "{name} of {:?}", row.each_ref().map(|arg| (arg.as_str(), arg.as_int())));
    }
}

fn random_text(random: &mut fastrand::Rng, letters: &str, most: usize) -> Datum {
    let letters: Vec<char> = letters.chars().collect();
    Datum::text((0..random.usize(..=most)).map(|_| letters[random.usize(..letters.len())]).collect::<String>())
}

fn str_of(datum: &Datum) -> &str {
    datum.as_str().unwrap()
}

fn int_of(datum: &Datum) -> i64 {
    datum.as_int().unwrap()
}
