//! Errors as PySpark users meet them: an exception class, Spark's condition and a short message.

use std::fmt;

use arrow::error::ArrowError;
use firesteel_ir::Fault;
use serde::Deserialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exception that PySpark raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum ErrorClass {
    Analysis,
    Parse,
    Arithmetic,
    ArrayIndexOutOfBounds,
    DateTime,
    NumberFormat,
    IllegalArgument,
    NoSuchElement,
    UnsupportedOperation,
    /// `SparkRuntimeException`.
    Runtime,
    /// A plain `SparkException`.
    Spark,
    /// User code raised; the message is its traceback.
    Python,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub class: ErrorClass,
    /// Spark's error condition, like `DIVIDE_BY_ZERO`. Empty where there is none.
    pub condition: String,
    pub message: String,
}

impl Error {
    pub fn new(class: ErrorClass, condition: impl Into<String>, message: impl Into<String>) -> Error {
        Error { class, condition: condition.into(), message: message.into() }
    }

    pub fn analysis(condition: impl Into<String>, message: impl Into<String>) -> Error {
        Error::new(ErrorClass::Analysis, condition, message)
    }

    /// Refuses something that Spark has and firesteel lacks; `what` names it.
    pub fn unsupported(what: impl fmt::Display) -> Error {
        Error::new(
            ErrorClass::UnsupportedOperation,
            "UNSUPPORTED_BY_FIRESTEEL",
            format!("firesteel does not support {what}."),
        )
    }

    /// A fault of firesteel's own.
    pub fn internal(message: impl fmt::Display) -> Error {
        Error::new(ErrorClass::Spark, "INTERNAL_ERROR", message.to_string())
    }

    pub fn cancelled() -> Error {
        Error::new(ErrorClass::Spark, "OPERATION_CANCELED", "Operation has been canceled.")
    }

    /// Turns what `catch_unwind` caught into the failure of one query.
    pub fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Error {
        Error::internal(format!("firesteel panicked: {}", firesteel_ir::panic_message(&*payload)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.condition.is_empty() {
            write!(out, "[{}] ", self.condition)?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Error {
        match error {
            ArrowError::OffsetOverflowError(_) => Error::unsupported(
                "more than 2 GiB of text, or 2 billion elements, in a column of rows that it has to hold together",
            ),
            _ => Error::internal(error),
        }
    }
}

/// A fault's class is the name of an [`ErrorClass`].
impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        let class = serde_json::from_value(fault.class.into()).unwrap_or(ErrorClass::Spark);
        Error::new(class, fault.condition, fault.message)
    }
}
