//! Writing a frame to a folder. Files are staged out of sight, synced, and then swapped in.

mod commit;
mod output;
mod staging;
mod task;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::datatypes::SchemaRef;
use firesteel_functions::records::holds;
use firesteel_types::{Batches, Config, DataType, Error, Fields, Result, Spelling, arrow_schema};
use uuid::Uuid;

use self::commit::Change;
pub(crate) use self::commit::{complete_journal, is_journal};
pub(crate) use self::output::Output;
use self::output::Syncs;
use self::staging::Staging;
pub(crate) use self::staging::is_staged;
use self::task::Task;
use crate::error::failed_write;
use crate::format::{self, FileWriter};
use crate::partition_values::ValueText;
use crate::{DeltaCommit, Options, delta, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SaveMode {
    ErrorIfExists,
    Append,
    Overwrite,
    Ignore,
}

#[derive(Clone, Debug)]
pub struct WriteRequest {
    pub format: String,
    /// If absent, the option `path`.
    pub path: Option<String>,
    pub mode: SaveMode,
    pub options: Options,
    /// Names among `fields`, as the user typed them.
    pub partition_by: Vec<String>,
    /// Partition folders, like `year=2024/month=1`, that a dynamic overwrite replaces even if it has no rows for them.
    pub emptied: Vec<String>,
    pub fields: Fields,
}

/// Whether an overwrite replaces only the partitions that it has rows for.
pub fn overwrites_dynamically(options: &Options, config: &Config) -> Result<bool> {
    let chosen = options.choice("partitionOverwriteMode", &[("static", false), ("dynamic", true)])?;
    Ok(chosen.unwrap_or(config.get("spark.sql.sources.partitionOverwriteMode") == Some("DYNAMIC")))
}

/// What the writing of one partition may hold in memory.
pub struct Memory<'a> {
    pub room: usize,
    /// Is told the bytes that are held, after each batch.
    pub report: &'a dyn Fn(usize),
}

/// A write in progress. Readers see none of it until [`Write::commit`]; dropping it leaves the target as it was.
pub struct Write {
    /// `None` for the format `noop`, which computes the rows and drops them.
    job: Option<Job>,
}

struct Job {
    target: PathBuf,
    ending: Ending,
    emptied: Vec<String>,
    staging: Staging,
    writer: Box<dyn FileWriter>,
    /// Makes this write's file names its own.
    id: Uuid,
    fields: Fields,
    /// The positions of the columns that go into folder names, and of those that go into files.
    in_folders: Vec<usize>,
    in_files: Vec<usize>,
    stored: SchemaRef,
    value_text: ValueText,
    max_rows_per_file: usize,
    files_written: AtomicUsize,
    syncs: Syncs,
}

impl Job {
    /// Rows on their way to a Delta table are only passing through.
    fn syncs(&self) -> Option<Syncs> {
        matches!(self.ending, Ending::Swap(_)).then(|| self.syncs.clone())
    }
}

/// What becomes of the staged files.
enum Ending {
    Swap(Change),
    /// They are handed to a Delta table's log.
    Log {
        request: WriteRequest,
        is_dynamic: bool,
        merges_schema: bool,
    },
}

impl Write {
    /// Checks the request. `None` means that the mode is `Ignore` and the target exists.
    pub fn begin(request: &WriteRequest, config: &Config) -> Result<Option<Write>> {
        let WriteRequest { mode, options, fields, .. } = request;
        let name = format::short_name(&request.format);
        if name == "noop" {
            return Ok(Some(Write { job: None }));
        }
        let format = format::named(&name, options, config)?;
        let path = request.path.as_deref().or(options.get("path"));
        let target = paths::local(path.ok_or_else(|| paths::bad_path("", "a write needs a path"))?)?;
        let is_delta = name == delta::FORMAT;
        let (mut in_folders, mut in_files) = place_columns(request, Spelling::of(config))?;
        if is_delta {
            (in_folders, in_files) = (Vec::new(), (0..fields.len()).collect());
        }
        let stored: Fields = in_files.iter().map(|&position| fields[position].clone()).collect();
        format::refuse_unheld_types(&*format, &name, &stored)?;
        let writer =
            if is_delta { Box::new(delta::ArrowStreams(arrow_schema(&stored))) } else { format.writer(&stored)? };
        let is_dynamic = overwrites_dynamically(options, config)?;
        let max_rows = options.number("maxRecordsPerFile")?.or(config.integer("spark.sql.files.maxRecordsPerFile"));
        let exists = if is_delta { delta::is_table(&target) } else { target.exists() };
        let ending = match mode {
            SaveMode::Ignore if exists => return Ok(None),
            SaveMode::ErrorIfExists if exists => return Err(commit::already_exists(&target)),
            _ if is_delta => {
                let by_default = config.get("spark.databricks.delta.schema.autoMerge.enabled") == Some("true");
                let merges_schema = options.flag("mergeSchema", by_default)?;
                Ending::Log { request: request.clone(), is_dynamic, merges_schema }
            }
            SaveMode::Ignore => Ending::Swap(Change::CreateIfAbsent),
            SaveMode::ErrorIfExists => Ending::Swap(Change::Create),
            SaveMode::Append => Ending::Swap(Change::Add),
            SaveMode::Overwrite if is_dynamic && !in_folders.is_empty() => Ending::Swap(Change::ReplacePartitions),
            SaveMode::Overwrite => Ending::Swap(Change::ReplaceAll),
        };
        // As in Spark, overwriting a link replaces the link. Anything else goes to the folder that it points to.
        let target = match (&ending, target.parent().zip(target.file_name())) {
            (Ending::Swap(Change::ReplaceAll), Some((parent, own))) => parent.canonicalize().map(|it| it.join(own)),
            _ => target.canonicalize(),
        }
        .unwrap_or(target);
        let job = Job {
            value_text: ValueText::new(options, config)?,
            staging: Staging::create(&target).map_err(|cause| failed_write(&target, cause))?,
            target,
            ending,
            emptied: request.emptied.clone(),
            writer,
            id: Uuid::new_v4(),
            fields: fields.clone(),
            in_folders,
            in_files,
            stored: arrow_schema(&stored),
            max_rows_per_file: max_rows.filter(|&rows| rows > 0).map_or(usize::MAX, |rows| rows as usize),
            files_written: AtomicUsize::new(0),
            syncs: Syncs::default(),
        };
        Ok(Some(Write { job: Some(job) }))
    }

    /// Writes one partition's batches, in the form of `DataType::to_arrow`. Threads may call this side by side.
    pub fn write_partition(&self, partition: usize, mut batches: Batches, memory: &Memory) -> Result<()> {
        let Some(job) = &self.job else { return batches.try_for_each(|batch| batch.map(drop)) };
        let mut task = Task::new(job, partition, memory.room);
        for batch in batches {
            task.write(batch?).map_err(|cause| failed_write(&job.target, cause))?;
            (memory.report)(task.held_bytes());
        }
        task.finish().map_err(|cause| failed_write(&job.target, cause))
    }

    pub fn commit(self) -> Result<()> {
        let Some(job) = &self.job else { return Ok(()) };
        if job.in_folders.is_empty() && job.files_written.load(Ordering::Relaxed) == 0 {
            Task::new(job, 0, 0).write_schema_alone().map_err(|cause| failed_write(&job.target, cause))?;
        }
        job.syncs.wait().map_err(|cause| failed_write(&job.target, cause))?;
        match &job.ending {
            Ending::Swap(change) => {
                let data_files = job.files_written.load(Ordering::Relaxed);
                commit::commit(&job.staging, &job.target, *change, &job.emptied, data_files)
            }
            Ending::Log { request, is_dynamic, merges_schema } => {
                job.staging.verify().map_err(|cause| failed_write(&job.target, cause))?;
                delta::log()?.commit(&DeltaCommit {
                    table: &job.target,
                    rows: &job.staging.new_files(),
                    mode: request.mode,
                    partition_by: &request.partition_by,
                    options: &request.options,
                    merges_schema: *merges_schema,
                    overwrites_schema: request.options.flag("overwriteSchema", false)?,
                    is_dynamic: *is_dynamic,
                })
            }
        }
    }
}

impl fmt::Debug for Write {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Write").field(&self.job.as_ref().map(|job| &job.target)).finish()
    }
}

/// The positions of the partition columns, and of the others.
fn place_columns(request: &WriteRequest, spelling: Spelling) -> Result<(Vec<usize>, Vec<usize>)> {
    let fields = &request.fields;
    // Spark lets the columns of a CSV file share a name.
    if !(request.format.eq_ignore_ascii_case("csv") && request.partition_by.is_empty()) {
        spelling.refuse_duplicates(fields)?;
    }
    let whole = DataType::Struct(fields.clone());
    if whole.contains(&|inner| matches!(inner, DataType::Struct(fields) if fields.is_empty())) {
        let message =
            format!("The {} datasource does not support writing empty or nested empty schemas.", request.format);
        return Err(Error::analysis("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", message));
    }
    let place = |name: &String| {
        let position = spelling.field(fields, name).ok_or_else(|| {
            let message = format!("Partition column `{name}` not found in schema {whole}.");
            Error::analysis("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", message)
        })?;
        let data_type = &fields[position].data_type;
        if data_type.is_nested() || *data_type == DataType::Null || !holds(data_type) {
            let message = format!("Cannot use \"{}\" for partition column.", data_type.sql());
            return Err(Error::analysis("INVALID_PARTITION_COLUMN_DATA_TYPE", message));
        }
        Ok(position)
    };
    let in_folders = request.partition_by.iter().map(place).collect::<Result<Vec<_>>>()?;
    spelling.refuse_duplicates(&in_folders.iter().map(|&position| fields[position].clone()).collect::<Vec<_>>())?;
    let in_files: Vec<_> = (0..fields.len()).filter(|position| !in_folders.contains(position)).collect();
    if in_files.is_empty() {
        return Err(Error::analysis(
            "ALL_PARTITION_COLUMNS_NOT_ALLOWED",
            "Cannot use all columns for partition columns.",
        ));
    }
    Ok((in_folders, in_files))
}
