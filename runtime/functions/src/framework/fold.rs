//! Computes constant expressions with the reference interpreter.

use std::sync::{Arc, OnceLock};

use firesteel_ir::{Builder, Machine, Stop, interpret};
use firesteel_types::{Datum, Error, ErrorClass, Result};
use firesteel_values::{RecordReader, store_record};

use super::Emitter;
use crate::Expr;

/// The scratch memory that computing a constant may take.
const MOST_BYTES: usize = 1 << 30;

/// None unless the expression is the same for every row. An error is the one that each row would raise.
pub fn fold(expr: &Expr) -> Result<Option<Datum>> {
    expr.is_constant().then(|| value_of(expr)).transpose()
}

/// The value of an expression that reads no column.
pub fn value_of(expr: &Expr) -> Result<Datum> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    let (b, shape) = (Builder::default(), expr.data_type().shape());
    let value = Emitter::new(&b).value(expr)?;
    let record = b.allocate(shape.record_bytes());
    store_record(&b, record, &value);
    let result = Arc::new(OnceLock::new());
    let found = result.clone();
    b.call_for_effect("keep_constant", &[record], move |_, args| {
        // SAFETY: the record was stored above.
        found.get_or_init(|| unsafe { RecordReader::new(&shape, args[0]) }.to_datum());
    });
    let program = b.finish().map_err(Error::internal)?;
    // SAFETY: the kernel has no parameters.
    match unsafe { interpret(&program, &[], 0..1, &mut Machine::new(MOST_BYTES, Arc::default())) }
        .map_err(|halt| halt.stop)
    {
        Ok(()) => Ok(result.get().cloned().unwrap_or(Datum::Null)),
        Err(Stop::Error(fault)) => Err(fault.into()),
        Err(Stop::OutOfMemory) => {
            Err(Error::new(ErrorClass::Spark, "UNABLE_TO_ACQUIRE_MEMORY", "A constant is too large to compute."))
        }
        Err(stop) => Err(Error::internal(format_args!("a constant stopped with {stop:?}"))),
    }
}
