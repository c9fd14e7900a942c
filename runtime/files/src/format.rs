//! What each file format provides, and the list of formats.

use std::io;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use firesteel_types::{Config, DataType, Error, ErrorClass, Field, Fields, Result};

use crate::listing::DataFile;
use crate::parquet::Parquet;
use crate::predicate::Summary;
use crate::text::{Csv, Json, Plain};
use crate::write::Output;
use crate::{Leaves, Options, delta};

/// In lower case, and without the package that older jobs put in front, as in `com.databricks.spark.csv`.
pub fn short_name(name: &str) -> String {
    const PACKAGES: [&str; 3] =
        ["org.apache.spark.sql.execution.datasources.", "org.apache.spark.sql.", "com.databricks.spark."];
    let name = name.to_lowercase();
    let in_package = PACKAGES.iter().find_map(|package| name.strip_prefix(package)?.split('.').next());
    in_package.unwrap_or(&name).to_owned()
}

/// Sets a format up with the user's options.
pub fn named(name: &str, options: &Options, config: &Config) -> Result<Box<dyn Format>> {
    options.refuse_unknown()?;
    match name {
        "parquet" | delta::FORMAT => Ok(Box::new(Parquet::new(options, config)?)),
        "csv" => Ok(Box::new(Csv::new(options, config)?)),
        "json" => Ok(Box::new(Json::new(options, config)?)),
        "text" => Ok(Box::new(Plain::new(options)?)),
        "orc" | "avro" | "xml" | "jdbc" | "kafka" | "binaryfile" | "image" | "libsvm" | "hive" | "iceberg" => {
            Err(Error::unsupported(format_args!("the format {name}")))
        }
        _ => {
            let message = format!("Failed to find the data source: {name}. Make sure the provider name is correct.");
            Err(Error::new(ErrorClass::Spark, "DATA_SOURCE_NOT_FOUND", message))
        }
    }
}

pub trait Format: Send + Sync {
    /// `None` if there is nothing to infer from.
    fn infer(&self, files: &[Arc<DataFile>]) -> Result<Option<Fields>>;

    /// Whether a file can hold a column of this type.
    fn holds(&self, data_type: &DataType) -> bool;

    /// Cuts up a file that is not empty.
    fn pieces(&self, file: &Arc<DataFile>) -> Result<Vec<Arc<dyn Piece>>>;

    /// Prepares to write files with these columns.
    fn writer(&self, fields: &Fields) -> Result<Box<dyn FileWriter>>;
}

/// A run of a file's rows that can be read by itself.
pub trait Piece: Send + Sync {
    /// The bytes that reading takes from disk, for `wanted` or else for everything.
    fn bytes(&self, wanted: Option<&Wanted>) -> u64;

    /// The positions of its rows in the file, where the format records them.
    fn rows(&self) -> Option<std::ops::Range<u64>> {
        None
    }

    /// What is known of the values of a field, given with the struct fields around it, outermost first.
    fn summary(&self, _path: &[&Field]) -> Summary {
        Summary::default()
    }

    fn read(&self, wanted: &Arc<Wanted>) -> Result<RowStream>;
}

/// The part of a scan that files answer.
#[derive(Debug)]
pub struct Wanted {
    /// Every field of the files.
    pub fields: Fields,
    pub columns: Vec<(usize, Leaves)>,
    pub for_kernel: bool,
}

/// A batch of the wanted columns.
pub struct Rows {
    pub count: usize,
    pub columns: Vec<ArrayRef>,
}

pub type RowStream = Box<dyn Iterator<Item = Result<Rows>> + Send>;

pub trait FileWriter: Send + Sync {
    /// Like `.snappy.parquet`.
    fn extension(&self) -> String;

    fn start(&self, output: Output) -> io::Result<Box<dyn Encoder>>;
}

/// One file being written.
pub trait Encoder {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()>;

    /// What `release_memory` would free.
    fn held_bytes(&self) -> usize {
        0
    }

    /// Writes out the rows that it holds.
    fn release_memory(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Output>;
}

pub fn refuse_unheld_types(format: &dyn Format, name: &str, fields: &[Field]) -> Result<()> {
    if let Some(field) = fields.iter().find(|field| field.data_type.contains(&|part| *part == DataType::Variant)) {
        return Err(Error::unsupported(format_args!("the VARIANT column `{}` in a file", field.name)));
    }
    let Some(field) = fields.iter().find(|field| !format.holds(&field.data_type)) else { return Ok(()) };
    let (column, data_type) = (&field.name, field.data_type.sql());
    let message = format!("The {name} datasource doesn't support the column `{column}` of the type \"{data_type}\".");
    Err(Error::analysis("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
}

/// Looks a compression codec up among those that a format writes.
pub fn codec<T: Copy>(name: &str, codecs: &[(&str, T)]) -> Result<T> {
    codecs.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, codec)| *codec).ok_or_else(|| {
        let known: Vec<_> = codecs.iter().map(|(known, _)| *known).collect();
        let message = format!("The codec {name} is not available. Available codecs are {}.", known.join(", "));
        Error::new(ErrorClass::IllegalArgument, "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", message)
    })
}
