//! From what a reader was asked for to a table's files and fields.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::BooleanArray;
use firesteel_types::{Config, Datum, Error, Field, Fields, Result, Spelling};
use parking_lot::Mutex;

use crate::format::Format;
use crate::listing::{DataFile, Listing};
use crate::names::NameIndex;
use crate::predicate::Summary;
use crate::{Named, Options, delta, format, partitions};

/// Each query resolves its tables anew, and inferring a schema can mean reading every byte.
const REMEMBERED_SCHEMAS: usize = 64;

/// What the user asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub format: String,
    pub paths: Vec<PathBuf>,
    /// Read in place of any paths.
    pub in_memory: Option<Arc<DataFile>>,
    /// For a table of the catalog, whose folder is the one path.
    pub named: Option<Named>,
    pub options: Options,
    pub config: Config,
}

/// What was found there.
pub struct Contents {
    pub fields: Fields,
    pub origins: Vec<Origin>,
    pub stored: Fields,
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Stored(usize),
    Folder(usize),
    InputFile,
    Metadata,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub file: Arc<DataFile>,
    pub partition: Arc<[Datum]>,
    /// From a table's log: what is known of each stored field, and which rows have not been deleted.
    pub summaries: Vec<Summary>,
    pub kept: Option<BooleanArray>,
}

impl Origin {
    pub fn folder(&self) -> Option<usize> {
        if let Origin::Folder(column) = self { Some(*column) } else { None }
    }
}

impl Source {
    /// With nothing to read yet.
    pub fn new(format: &str, options: Options, config: &Config) -> Source {
        let (format, config) = (format::short_name(format), config.clone());
        Source { format, paths: Vec::new(), in_memory: None, named: None, options, config }
    }

    pub fn contents(&self, format: &dyn Format, schema: Option<Fields>) -> Result<Contents> {
        let schema = schema.filter(|fields| !fields.is_empty()).map(|fields| nullable(&fields));
        if self.format == delta::FORMAT {
            let contents = delta::contents(self)?;
            return match schema {
                Some(fields) => contents.arranged_as(&fields, self),
                None => Ok(contents),
            };
        }
        let (listing, options) = self.listing()?;
        let mut found = partitions::discover(&listing, schema.as_deref().unwrap_or_default(), &options, &self.config)?;
        // Spark reads larger files first. The numbered parts of a write keep their order, since it may be a sort's.
        found.files.sort_by_cached_key(|(file, _)| (file.part_number(), Reverse(file.size)));
        let spelling = Spelling::of(&self.config);
        let in_folders = |field: &Field| spelling.field(&found.fields, &field.name);
        let stored = match schema {
            Some(given) => given.iter().filter(|field| in_folders(field).is_none()).cloned().collect(),
            None => {
                let mut files: Vec<_> = found.files.iter().map(|(file, _)| Arc::clone(file)).collect();
                files.sort_by_key(|file| Reverse(file.size));
                files.extend(listing.summaries.into_iter().filter(|_| self.format == "parquet"));
                self.infer(format, files)?
            }
        };
        // A column that is in both the files and the folders keeps its place, and takes the folders' values.
        let mut columns: Vec<_> = (stored.iter().enumerate())
            .map(|(position, field)| in_folders(field).map_or(Origin::Stored(position), Origin::Folder))
            .collect();
        let only_in_folders = |column: &usize| spelling.field(&stored, &found.fields[*column].name).is_none();
        columns.extend((0..found.fields.len()).filter(only_in_folders).map(Origin::Folder));
        let fields = columns.iter().filter_map(|origin| match *origin {
            Origin::Stored(position) => Some(stored[position].clone()),
            Origin::Folder(column) => Some(found.fields[column].clone()),
            _ => None,
        });
        let fields = fields.collect();
        let member = |(file, partition)| Member { file, partition, summaries: Vec::new(), kept: None };
        Ok(Contents { fields, origins: columns, stored, members: found.files.into_iter().map(member).collect() })
    }

    /// Also gives the options with which to find its partitions.
    fn listing(&self) -> Result<(Listing, Options)> {
        let (mut paths, mut options) = (self.paths.clone(), self.options.clone());
        if let Some(file) = &self.in_memory {
            let (roots, files) = (vec![PathBuf::new()], vec![Arc::clone(file)]);
            return Ok((Listing { roots, files, ..Listing::default() }, options));
        }
        if let Some(partitions) = self.named.as_ref().and_then(Named::partitions) {
            options = options.with("basePath", &paths[0].to_string_lossy());
            paths = partitions.iter().map(|folder| paths[0].join(folder)).filter(|folder| folder.exists()).collect();
        }
        match Listing::of(&paths, &options, &self.config) {
            Err(error) if self.named.is_some() && error.condition == "PATH_NOT_FOUND" => Ok(Listing::default()),
            listing => listing,
        }
        .map(|listing| (listing, options))
    }

    fn infer(&self, format: &dyn Format, files: Vec<Arc<DataFile>>) -> Result<Fields> {
        type Inferred = (Source, Vec<Arc<DataFile>>, Fields);
        static RECENT: Mutex<VecDeque<Inferred>> = Mutex::new(VecDeque::new());
        if let Some((.., fields)) = RECENT.lock().iter().find(|(source, seen, _)| *seen == files && source == self) {
            return Ok(Arc::clone(fields));
        }
        let fields = format.infer(&files)?.map(|fields| nullable(&fields)).ok_or_else(|| {
            let message = format!("Unable to infer schema for {}. It must be specified manually.", self.format);
            Error::analysis("UNABLE_TO_INFER_SCHEMA", message)
        })?;
        let mut recent = RECENT.lock();
        recent.retain(|(source, ..)| source != self && source.in_memory.is_none());
        recent.truncate(REMEMBERED_SCHEMAS - 1);
        recent.push_front((self.clone(), files, Arc::clone(&fields)));
        Ok(fields)
    }
}

impl Contents {
    /// The same rows under `fields`, each of which must be there with its type.
    pub fn arranged_as(self, fields: &Fields, source: &Source) -> Result<Contents> {
        let index = NameIndex::new(Spelling::of(&source.config), self.fields.iter().map(|field| &*field.name));
        let origin = |field: &Field| match index.find(field)? {
            Some(found) if self.fields[found].data_type.to_arrow() == field.data_type.to_arrow() => {
                Ok(self.origins[found])
            }
            _ => {
                let (name, data_type) = (&field.name, &field.data_type);
                Err(Error::analysis("", format!("{source} has no column `{name}` of type {data_type}. Read it anew.")))
            }
        };
        let origins = fields.iter().map(origin).collect::<Result<_>>()?;
        Ok(Contents { fields: Arc::clone(fields), origins, ..self })
    }
}

/// Spark trusts no file to be free of NULLs.
fn nullable(fields: &[Field]) -> Fields {
    fields
        .iter()
        .map(|field| Field { data_type: field.data_type.as_nullable(), nullable: true, ..field.clone() })
        .collect()
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.paths.first().map(|path| path.display().to_string()).unwrap_or_default();
        write!(out, "{} {first}{}", self.format, if self.paths.len() > 1 { ", ..." } else { "" })
    }
}
