//! Reading and writing Parquet, CSV, JSON, text and Delta tables. Every call blocks its caller.

mod builder;
mod byte_column;
mod cells;
mod delta;
mod disk;
mod error;
mod format;
mod listing;
mod named;
mod names;
mod parquet;
mod partition_values;
mod partitions;
mod paths;
mod predicate;
mod scan;
mod sizes;
mod source;
mod stream_log;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use delta::{DeltaCommit, DeltaLog, DeltaSnapshot, is_delta, use_delta_log};
pub use firesteel_types::Options;
pub use named::Named;
pub use partitions::folder_name;
pub use paths::{is_glob, local as local_path};
pub use predicate::{Predicate, Test};
pub use scan::{Leaves, ScanRequest, Split};
pub use table::{ColumnHints, Estimate, FileTable};
pub use write::{Memory, SaveMode, Write, WriteRequest, overwrites_dynamically};
