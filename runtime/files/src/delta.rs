//! Delta tables. A library keeps the log; the data files are scanned here, like any other Parquet.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, AsArray, RecordBatch, StructArray};
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use firesteel_types::{DataType, Datum, Error, Field, Fields, Result, conform};

use crate::cells::Cells;
use crate::format::{Encoder, FileWriter};
use crate::listing::DataFile;
use crate::partition_values::ValueText;
use crate::predicate::Summary;
use crate::source::{Contents, Member, Origin, Source};
use crate::write::Output;
use crate::{Options, SaveMode, paths};

pub const FORMAT: &str = "delta";

pub fn is_delta(format: &str) -> bool {
    format.eq_ignore_ascii_case(FORMAT)
}

/// Reads and extends transaction logs.
pub trait DeltaLog: Send + Sync {
    /// The table at a version, at an instant in microseconds, or else as it is now.
    fn snapshot(&self, table: &Path, version: Option<i64>, instant: Option<i64>) -> Result<DeltaSnapshot>;

    fn commit(&self, commit: &DeltaCommit) -> Result<()>;
}

pub struct DeltaSnapshot {
    /// The table's schema as Spark's JSON, and the same with the names that the data files use.
    pub schema: String,
    pub physical_schema: String,
    /// The positions of the partition columns in the schema.
    pub partition_columns: Vec<usize>,
    /// A row for each data file: its `path`; `kept`, a flag for each of its rows or NULL if none is deleted; and the
    /// structs `min` and `max`, with a field for each column, NULL where the log has no sound bound. A partition
    /// column's value is its `min`.
    pub files: RecordBatch,
}

pub struct DeltaCommit<'a> {
    pub table: &'a Path,
    /// A folder of Arrow streams, at least one, that hold the new rows.
    pub rows: &'a Path,
    pub mode: SaveMode,
    pub partition_by: &'a [String],
    pub options: &'a Options,
    pub merges_schema: bool,
    pub overwrites_schema: bool,
    /// Whether an overwrite replaces only the partitions that get new rows.
    pub is_dynamic: bool,
}

static LOG: OnceLock<Box<dyn DeltaLog>> = OnceLock::new();

/// Gives the process its means of using Delta tables. Only the first call counts.
pub fn use_delta_log(log: Box<dyn DeltaLog>) {
    LOG.get_or_init(|| log);
}

pub fn log() -> Result<&'static dyn DeltaLog> {
    LOG.get().map(|log| &**log).ok_or_else(|| Error::unsupported("Delta tables outside Python"))
}

pub fn is_table(path: &Path) -> bool {
    path.join("_delta_log").read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

pub fn contents(source: &Source) -> Result<Contents> {
    let Source { paths, options, config, .. } = source;
    let [path] = &paths[..] else { return Err(paths::bad_path("", "a Delta table is read from one path")) };
    if !path.exists() {
        return Err(paths::not_found(path));
    }
    if !is_table(path) {
        return Err(Error::analysis(
            "DELTA_MISSING_DELTA_TABLE",
            format!("`{}` is not a Delta table.", path.display()),
        ));
    }
    let instant = ValueText::instant_option(options, "timestampAsOf", config)?;
    let snapshot = log()?.snapshot(path, options.number("versionAsOf")?, instant)?;
    let (fields, stored) = (parse_fields(&snapshot.schema)?, parse_fields(&snapshot.physical_schema)?);
    let origin = |position| match snapshot.partition_columns.iter().position(|column| *column == position) {
        Some(column) => Origin::Folder(column),
        None => Origin::Stored(position),
    };
    let origins = (0..fields.len()).map(origin).collect();
    Ok(Contents { members: members(&snapshot, &fields)?, fields, origins, stored })
}

fn parse_fields(json: &str) -> Result<Fields> {
    match DataType::from_json(json)?.as_nullable() {
        DataType::Struct(fields) => Ok(fields),
        other => Err(Error::internal(format_args!("a Delta table's schema is {other}"))),
    }
}

fn members(snapshot: &DeltaSnapshot, fields: &[Field]) -> Result<Vec<Member>> {
    let column = |name| snapshot.files.column_by_name(name).ok_or_else(|| Error::internal("a snapshot lacks a column"));
    let bounds = |bounds: &StructArray| -> Result<Vec<Cells>> {
        let typed = bounds.columns().iter().zip(fields).map(|(bound, field)| conform(bound, &field.data_type));
        typed.map(|bound| Ok(Cells::new(&bound?))).collect()
    };
    let (min, max) = (bounds(column("min")?.as_struct())?, bounds(column("max")?.as_struct())?);
    let kept = column("kept")?.as_list::<i64>();
    let member = |(row, path): (usize, Option<&str>)| {
        let path = PathBuf::from(path.unwrap_or_default());
        // A file that is gone matters only to a scan that cannot skip it.
        let file = match path.metadata() {
            Ok(metadata) => DataFile::new(path, &metadata),
            Err(_) => DataFile { path, size: 1, ..DataFile::default() },
        };
        let known = |bound: &Cells| Some(bound.datum(row)).filter(|bound| *bound != Datum::Null);
        let summary = |(min, max)| Summary { min: known(min), max: known(max), ..Summary::default() };
        Member {
            file: Arc::new(file),
            partition: snapshot.partition_columns.iter().map(|&column| min[column].datum(row)).collect(),
            summaries: min.iter().zip(&max).map(summary).collect(),
            kept: kept.is_valid(row).then(|| kept.value(row).as_boolean().clone()),
        }
    };
    Ok(column("path")?.as_string::<i32>().iter().enumerate().map(member).collect())
}

/// Stages rows for [`DeltaLog::commit`].
pub struct ArrowStreams(pub SchemaRef);

impl FileWriter for ArrowStreams {
    fn extension(&self) -> String {
        ".arrows".into()
    }

    fn start(&self, output: Output) -> io::Result<Box<dyn Encoder>> {
        Ok(Box::new(StreamWriter::try_new(output, &self.0).map_err(io::Error::other)?))
    }
}

impl Encoder for StreamWriter<Output> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        StreamWriter::write(self, batch).map_err(io::Error::other)
    }

    fn finish(self: Box<Self>) -> io::Result<Output> {
        self.into_inner().map_err(io::Error::other)
    }
}
