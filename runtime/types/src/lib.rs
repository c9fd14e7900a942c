//! The vocabulary that every runtime crate shares: Spark's types, errors and settings.

mod arrow_forms;
mod config;
mod data_type;
mod error;
mod explain_mode;
pub mod interval_text;
mod options;
mod python;
mod schema_text;
mod settings;
mod spelling;
mod stack;

use arrow::array::RecordBatch;

pub use arrow_forms::{conform, conform_batch, fields_from_arrow};
pub use config::Config;
pub use data_type::{DataType, Field, Fields, IntervalUnit, arrow_schema};
pub use error::{Error, ErrorClass, Result};
pub use explain_mode::ExplainMode;
pub use firesteel_values::{Datum, Shape};
pub use options::Options;
pub use python::{EvalType, PythonUdf, TableAnalysis, TableAnalyzer, TableArgument};
pub use schema_text::{escape_controls, quote_if_needed, quote_name, quote_text};
pub use spelling::Spelling;
pub use stack::with_stack;

/// One partition's rows. Pulling the next batch may block.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;
