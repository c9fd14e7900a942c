//! Parquet. The `parquet` crate reads and writes footers and the headers of pages. Pages are decoded here, straight
//! into Spark's types, so that levels are decoded once for a list and not at all where nothing is NULL.

mod column;
mod convert;
mod encodings;
mod footer;
mod julian;
mod levels;
mod read;
mod row_group;
mod runs;
mod schema;
pub mod snappy;
mod source;
mod strings;
mod values;
mod write;

use std::cmp::Reverse;
use std::sync::Arc;

use firesteel_types::{Config, DataType, Error, ErrorClass, Field, Fields, Result, Spelling};
use rayon::prelude::*;

use self::footer::Footer;
use self::row_group::RowGroup;
use self::schema::Typing;
use crate::Options;
use crate::error::{Tolerance, in_file};
use crate::format::{FileWriter, Format, Piece};
use crate::listing::{DataFile, SUMMARIES};
use crate::names::NameIndex;

/// The footer key under which Spark keeps its own schema, with what Parquet's types cannot say.
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";

pub struct Parquet {
    options: Options,
    config: Config,
    /// Whether dates and timestamps, and INT96 timestamps, are Julian in files that do not say.
    unmarked_julian: [bool; 2],
}

impl Parquet {
    pub fn new(options: &Options, config: &Config) -> Result<Parquet> {
        let is_julian = |name| -> Result<bool> {
            let by_default = config.get(&format!("spark.sql.parquet.{name}InRead")) == Some("LEGACY");
            Ok(options.choice(name, &[("CORRECTED", false), ("LEGACY", true)])?.unwrap_or(by_default))
        };
        let unmarked_julian = [is_julian("datetimeRebaseMode")?, is_julian("int96RebaseMode")?];
        Ok(Parquet { options: options.clone(), config: config.clone(), unmarked_julian })
    }

    fn fields_of(&self, file: &Arc<DataFile>) -> Result<Fields> {
        let footer = Footer::of(file).map_err(|error| in_file(error, &file.path))?;
        if let Some(Ok(DataType::Struct(fields))) = footer.value(SPARK_SCHEMA).map(DataType::from_json) {
            return Ok(fields);
        }
        let typing = Typing {
            binary_as_string: self.config.flag("spark.sql.parquet.binaryAsString"),
            infers_ntz: self.config.flag("spark.sql.parquet.inferTimestampNTZ.enabled"),
            nanos_as_long: self.config.flag("spark.sql.legacy.parquet.nanosAsLong"),
        };
        schema::spark_fields(&footer.nodes, typing).map_err(|error| in_file(error, &file.path))
    }
}

impl Format for Parquet {
    fn infer(&self, files: &[Arc<DataFile>]) -> Result<Option<Fields>> {
        let tolerance = Tolerance::new(&self.options, &self.config)?;
        let read = |file: &Arc<DataFile>| match self.fields_of(file) {
            Err(error) if tolerance.skips(&error) => None,
            fields => Some(fields),
        };
        let mut files: Vec<_> = files.iter().filter(|file| file.size > 0).collect();
        let summary = |file: &DataFile| SUMMARIES.iter().rev().position(|name| file.path.ends_with(name));
        if !self.options.flag_or("mergeSchema", &self.config, "spark.sql.parquet.mergeSchema")? {
            files.sort_by_cached_key(|file| (Reverse(summary(file)), &file.path));
            return files.into_iter().find_map(read).transpose();
        }
        files.sort_by_cached_key(|file| (summary(file), &file.path));
        let schemas = files.into_par_iter().filter_map(read).collect::<Result<Vec<_>>>()?;
        let mut schemas = schemas.into_iter();
        let Some(first) = schemas.next() else { return Ok(None) };
        schemas.try_fold(first, |merged, next| merge_fields(&merged, &next, Spelling::of(&self.config))).map(Some)
    }

    fn holds(&self, data_type: &DataType) -> bool {
        !data_type.contains(&|inner| *inner == DataType::CalendarInterval)
    }

    fn pieces(&self, file: &Arc<DataFile>) -> Result<Vec<Arc<dyn Piece>>> {
        RowGroup::all(file, Spelling::of(&self.config), self.unmarked_julian)
    }

    fn writer(&self, fields: &Fields) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(write::ParquetWriter::new(fields, &self.options, &self.config)?))
    }
}

fn merge_fields(left: &Fields, right: &Fields, spelling: Spelling) -> Result<Fields> {
    if left == right {
        return Ok(Arc::clone(left));
    }
    let index = NameIndex::new(spelling, left.iter().map(|field| &*field.name));
    let mut merged = left.to_vec();
    for field in right.iter() {
        match index.find(field)? {
            Some(position) => {
                merged[position].data_type = merge(field, &left[position].data_type, &field.data_type, spelling)?
            }
            None => merged.push(field.clone()),
        }
    }
    Ok(merged.into())
}

fn merge(field: &Field, left: &DataType, right: &DataType, spelling: Spelling) -> Result<DataType> {
    use DataType::{Array, Decimal, Map, Struct};
    Ok(match (left, right) {
        (Struct(left), Struct(right)) => Struct(merge_fields(left, right, spelling)?),
        (Array { element: left, .. }, Array { element: right, .. }) => {
            DataType::array(merge(field, left, right, spelling)?, true)
        }
        (Map { key, value, .. }, Map { key: other_key, value: other_value, .. }) => {
            DataType::map(merge(field, key, other_key, spelling)?, merge(field, value, other_value, spelling)?, true)
        }
        (Decimal { precision, scale }, Decimal { precision: other, scale: other_scale }) if scale == other_scale => {
            DataType::decimal(*precision.max(other), *scale)
        }
        (DataType::Null, only) | (only, DataType::Null) => only.clone(),
        _ if left == right => left.clone(),
        _ => {
            let message =
                format!("Failed merging schemas: `{}` is {left} in one file and {right} in another.", field.name);
            return Err(Error::new(ErrorClass::Spark, "CANNOT_MERGE_SCHEMAS", message));
        }
    })
}
