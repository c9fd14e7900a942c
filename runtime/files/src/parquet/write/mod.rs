//! Writes Parquet in the layout that Spark does, with timestamps in microseconds.
//!
//! Each run of a column's rows is taken apart into leaves, and becomes one page of each. The `parquet` crate spells
//! the pages' headers and the footer.

mod bounds;
mod chunk;
mod codecs;
mod dictionary;
mod shred;
mod values;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType as ArrowType, FieldRef, Schema, TimeUnit};
use firesteel_types::{Config, DataType, Error, Fields, Result, arrow_schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use self::chunk::Chunk;
use self::codecs::{CODECS, Codec, Compressor};
use super::SPARK_SCHEMA;
use super::julian::{GREGORIAN_VERSION, VERSION_MARK};
use super::schema::refuse_depth;
use crate::Options;
use crate::format::{Encoder, FileWriter, codec};
use crate::sizes::{array_bytes, batch_bytes};
use crate::write::Output;

/// A row group ends at either limit. The first is Spark's.
const ROW_GROUP_BYTES: usize = 128 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;
/// So does a page.
const PAGE_BYTES: usize = 1 << 20;
const PAGE_ROWS: usize = 16_384;
/// Smaller batches are joined, because short pages compress poorly.
const LEAST_ROWS: usize = 4096;

pub struct ParquetWriter {
    schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    infix: &'static str,
    settings: Settings,
}

#[derive(Clone, Copy)]
struct Settings {
    codec: Codec,
    uses_dictionaries: bool,
    row_group_bytes: usize,
    page_bytes: usize,
}

impl ParquetWriter {
    pub fn new(fields: &Fields, options: &Options, config: &Config) -> Result<ParquetWriter> {
        let named = options.get("compression").or(options.get("parquet.compression"));
        let (codec, infix) =
            codec(named.or(config.get("spark.sql.parquet.compression.codec")).unwrap_or("snappy"), CODECS)?;
        let size = |name, default| Ok::<_, Error>(options.number::<NonZeroUsize>(name)?.map_or(default, usize::from));
        let settings = Settings {
            codec,
            uses_dictionaries: options.flag("parquet.enable.dictionary", true)?,
            row_group_bytes: size("parquet.block.size", ROW_GROUP_BYTES)?,
            page_bytes: size("parquet.page.size", PAGE_BYTES)?,
        };
        let stored = Schema::new(arrow_schema(fields).fields().iter().map(as_stored).collect::<Vec<_>>());
        let converter = ArrowSchemaConverter::new().with_coerce_types(true).schema_root("spark_schema");
        let schema = converter.convert(&stored).map_err(Error::unsupported)?;
        schema.columns().iter().try_for_each(|leaf| refuse_depth(leaf.max_def_level() as usize))?;
        let marks = vec![
            KeyValue::new(SPARK_SCHEMA.into(), DataType::Struct(Arc::clone(fields)).to_json()),
            KeyValue::new(VERSION_MARK.into(), GREGORIAN_VERSION.to_owned()),
        ];
        let properties = WriterProperties::builder().set_key_value_metadata(Some(marks)).build();
        Ok(ParquetWriter { schema, properties: Arc::new(properties), infix, settings })
    }
}

impl FileWriter for ParquetWriter {
    fn extension(&self) -> String {
        format!("{}.parquet", self.infix)
    }

    fn start(&self, output: Output) -> io::Result<Box<dyn Encoder>> {
        let file = SerializedFileWriter::new(output, self.schema.root_schema_ptr(), Arc::clone(&self.properties));
        Ok(Box::new(ParquetEncoder {
            file: file.map_err(cause)?,
            settings: self.settings,
            compressor: Compressor::new(self.settings.codec)?,
            small_batches: Vec::new(),
            small_rows: 0,
            small_bytes: 0,
            chunks: Vec::new(),
            rows_in_group: 0,
        }))
    }
}

struct ParquetEncoder {
    file: SerializedFileWriter<Output>,
    settings: Settings,
    compressor: Compressor,
    small_batches: Vec<RecordBatch>,
    small_rows: usize,
    small_bytes: usize,
    /// The open row group: one for each leaf, or none.
    chunks: Vec<Chunk>,
    rows_in_group: usize,
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if batch.num_rows() >= LEAST_ROWS {
            return self.encode_small_batches().and_then(|()| self.encode(batch)).map_err(cause);
        }
        self.small_batches.push(batch.clone());
        self.small_rows += batch.num_rows();
        self.small_bytes += batch_bytes(batch);
        if self.small_rows >= LEAST_ROWS || self.small_bytes >= PAGE_BYTES {
            self.encode_small_batches().map_err(cause)?;
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.small_bytes + self.chunks.iter().map(Chunk::held_bytes).sum::<usize>()
    }

    fn release_memory(&mut self) -> io::Result<()> {
        self.encode_small_batches().and_then(|()| self.end_row_group()).map_err(cause)
    }

    fn finish(mut self: Box<Self>) -> io::Result<Output> {
        self.release_memory()?;
        self.file.into_inner().map_err(cause)
    }
}

impl ParquetEncoder {
    fn encode_small_batches(&mut self) -> ParquetResult<()> {
        let batches = std::mem::take(&mut self.small_batches);
        (self.small_rows, self.small_bytes) = (0, 0);
        batches.first().map_or(Ok(()), |first| self.encode(&concat_batches(first.schema_ref(), &batches)?))
    }

    fn encode(&mut self, batch: &RecordBatch) -> ParquetResult<()> {
        let group_bytes = self.settings.row_group_bytes;
        for (start, rows) in even_runs(batch.num_rows(), batch_bytes(batch).div_ceil(group_bytes)) {
            self.add_pages(&batch.slice(start, rows))?;
            if self.rows_in_group >= ROW_GROUP_ROWS || self.held_bytes() >= group_bytes {
                self.end_row_group()?;
            }
        }
        Ok(())
    }

    fn add_pages(&mut self, batch: &RecordBatch) -> ParquetResult<()> {
        if self.chunks.is_empty() {
            let start = |leaf| Chunk::new(Arc::clone(leaf), self.settings.uses_dictionaries);
            self.chunks = self.file.schema_descr().columns().iter().map(start).collect();
        }
        let mut first_leaf = 0;
        for column in batch.columns() {
            let mut next_leaf = first_leaf;
            for (start, rows) in even_runs(column.len(), array_bytes(column).div_ceil(self.settings.page_bytes)) {
                next_leaf = first_leaf;
                shred::column(&column.slice(start, rows), &mut |leaf| {
                    next_leaf += 1;
                    self.chunks[next_leaf - 1].add_page(&leaf, &mut self.compressor)
                })?;
            }
            first_leaf = next_leaf;
        }
        self.rows_in_group += batch.num_rows();
        Ok(())
    }

    fn end_row_group(&mut self) -> ParquetResult<()> {
        let rows = std::mem::take(&mut self.rows_in_group);
        if rows == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for chunk in self.chunks.drain(..) {
            let (bytes, description) = chunk.finish(rows, &mut self.compressor)?;
            group.append_column(&bytes, description)?;
        }
        group.close().map(drop)
    }
}

/// The starts and lengths of at least `count` runs that cover `rows` rows, none longer than a page may be.
fn even_runs(rows: usize, count: usize) -> impl Iterator<Item = (usize, usize)> {
    let length = rows.div_ceil(count.max(rows.div_ceil(PAGE_ROWS)).max(1)).max(1);
    (0..rows).step_by(length).map(move |start| (start, length.min(rows - start)))
}

/// Spark stores a time or an interval as another Arrow type would be.
fn as_stored(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        ArrowType::Interval(_) => ArrowType::Int32,
        ArrowType::Duration(_) => ArrowType::Int64,
        ArrowType::Time64(_) => ArrowType::Time64(TimeUnit::Microsecond),
        ArrowType::Struct(fields) => ArrowType::Struct(fields.iter().map(as_stored).collect()),
        ArrowType::List(element) => ArrowType::List(as_stored(element)),
        ArrowType::Map(entry, is_sorted) => ArrowType::Map(as_stored(entry), *is_sorted),
        _ => return Arc::clone(field),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => io::Error::other(inner),
        other => io::Error::other(other),
    }
}
