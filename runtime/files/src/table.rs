//! A set of files with one schema.

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, LazyLock};

use firesteel_types::{Config, DataType, Datum, Field, Fields, Result, Spelling};

use crate::error::{Tolerance, in_file};
use crate::format::{self, Format, Piece};
use crate::listing::DataFile;
use crate::predicate::compare;
use crate::source::{Contents, Member, Origin, Source};
use crate::{Named, Options, delta, paths};

/// Estimates look at no more files than this, spread evenly.
const SAMPLED_FILES: usize = 16;
/// A guess for formats that do not record their rows.
const BYTES_PER_ROW: u64 = 64;

/// The files that were there when it was opened. Two are equal if they read the same files, or the same
/// table of the catalog, in the same way.
pub struct FileTable {
    source: Source,
    format: Box<dyn Format>,
    fields: Fields,
    origins: Vec<Origin>,
    /// The fields that are read from the files, under the names that they have there.
    pub(crate) stored: Fields,
    pub(crate) members: Vec<Member>,
    pub(crate) tolerance: Tolerance,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub rows: u64,
    pub bytes: u64,
}

/// What footers and folder names say of a column. Good for planning, never for answers.
#[derive(Clone, Debug, Default)]
pub struct ColumnHints {
    pub min: Option<Datum>,
    pub max: Option<Datum>,
    pub distinct: Option<u64>,
}

static HIDDEN_FIELDS: LazyLock<[Field; 2]> = LazyLock::new(|| {
    let metadata = [
        ("file_path", DataType::String),
        ("file_name", DataType::String),
        ("file_size", DataType::Long),
        ("file_block_start", DataType::Long),
        ("file_block_length", DataType::Long),
        ("file_modification_time", DataType::Timestamp),
    ];
    let metadata = metadata.into_iter().map(|(name, data_type)| Field::new(name, data_type, false)).collect();
    [
        Field::new("input_file_name()", DataType::String, false),
        Field::new("_metadata", DataType::Struct(metadata), false),
    ]
});

impl FileTable {
    /// Lists `paths` (files, folders or globs, and the option `path`), and infers the schema unless one is given.
    pub fn open(
        format: &str,
        paths: &[String],
        options: &Options,
        schema: Option<Fields>,
        config: &Config,
    ) -> Result<FileTable> {
        let paths = options.get("path").into_iter().chain(paths.iter().map(String::as_str));
        let mut paths = paths.map(paths::local).collect::<Result<Vec<_>>>()?;
        if options.get("path").is_some() && paths.get(1) == paths.first() {
            paths.remove(0);
        }
        FileTable::resolve(Source { paths, ..Source::new(format, options.clone(), config) }, schema)
    }

    /// A table of the catalog, whose rows are always those in its folder. A Delta table's fields are its log's.
    pub fn of_table(
        format: &str,
        location: &str,
        named: &Named,
        options: Options,
        fields: &Fields,
        config: &Config,
    ) -> Result<FileTable> {
        let source = Source { paths: vec![location.into()], ..Source::new(format, options, config) };
        if delta::is_delta(format) {
            return FileTable::resolve(source, None);
        }
        FileTable::resolve(Source { named: Some(named.clone()), ..source }, Some(fields.clone()))
    }

    /// A table of CSV or JSON records that are given as strings.
    pub fn of_records(
        format: &str,
        records: &[&str],
        options: &Options,
        schema: Option<Fields>,
        config: &Config,
    ) -> Result<FileTable> {
        // A record may hold line breaks, so they are kept apart by a character that Unicode leaves to programs.
        const SEPARATOR: &str = "\u{fdd0}";
        let options = options.clone().with("lineSep", SEPARATOR).with("multiLine", "false").with("encoding", "UTF-8");
        let in_memory = Some(Arc::new(DataFile::in_memory(records.join(SEPARATOR).into())));
        FileTable::resolve(Source { in_memory, ..Source::new(format, options, config) }, schema)
    }

    fn resolve(source: Source, schema: Option<Fields>) -> Result<FileTable> {
        let format = format::named(&source.format, &source.options, &source.config)?;
        let contents = source.contents(&*format, schema)?;
        Spelling::of(&source.config).refuse_duplicates(&contents.fields)?;
        format::refuse_unheld_types(&*format, &source.format, &contents.stored)?;
        FileTable::new(source, format, contents)
    }

    fn new(source: Source, format: Box<dyn Format>, contents: Contents) -> Result<FileTable> {
        let Contents { fields, origins, stored, members } = contents;
        let tolerance = Tolerance::new(&source.options, &source.config)?;
        Ok(FileTable { source, format, fields, origins, stored, members, tolerance })
    }

    /// The table that a query reads, if anything has changed. As in Spark, one that was opened by path takes no new
    /// files. Once one of its own is gone, where Spark's would fail, it does.
    pub fn current(&self) -> Result<Option<FileTable>> {
        let restated = |member: &Member| {
            let file = DataFile::new(member.file.path.clone(), &member.file.path.metadata().ok()?);
            Some(Member { file: Arc::new(file), ..member.clone() })
        };
        let Source { named, in_memory, format, .. } = &self.source;
        let keeps_files = named.is_none() && in_memory.is_none() && format != delta::FORMAT;
        match keeps_files.then(|| self.members.iter().map(restated).collect::<Option<Vec<_>>>()).flatten() {
            None => self.relisted(),
            Some(members) if members == self.members => Ok(None),
            Some(members) => {
                let (fields, origins, stored) = (self.fields.clone(), self.origins.clone(), self.stored.clone());
                self.with_contents(Contents { fields, origins, stored, members })
            }
        }
    }

    /// Lists the paths again. If any file changed, gives a table of the present files with the same fields.
    pub fn relisted(&self) -> Result<Option<FileTable>> {
        let contents = self.source.contents(&*self.format, Some(Arc::clone(&self.fields)))?;
        if contents.members == self.members {
            return Ok(None);
        }
        let mut contents = contents.arranged_as(&self.fields, &self.source)?;
        let in_folders = |origins: &[Origin]| origins.iter().map(Origin::folder).collect::<Vec<_>>();
        if self.source.format != delta::FORMAT && in_folders(&contents.origins) == in_folders(&self.origins) {
            // A CSV file's fields go by position, which counts those that folders override.
            (contents.origins, contents.stored) = (self.origins.clone(), Arc::clone(&self.stored));
        }
        self.with_contents(contents)
    }

    fn with_contents(&self, contents: Contents) -> Result<Option<FileTable>> {
        let format = format::named(&self.source.format, &self.source.options, &self.source.config)?;
        FileTable::new(self.source.clone(), format, contents).map(Some)
    }

    /// The files' fields, then the partition folders'.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// The fields that it is partitioned by, outermost first.
    pub fn partition_names(&self) -> Vec<String> {
        let columns = self.origins.iter().zip(self.fields.iter());
        let mut named: Vec<_> = columns.filter_map(|(origin, field)| Some((origin.folder()?, &field.name))).collect();
        named.sort();
        named.into_iter().map(|(_, name)| name.to_string()).collect()
    }

    /// One of [`Self::fields`], or one of the two hidden fields after them.
    pub fn field(&self, position: usize) -> &Field {
        self.fields.get(position).unwrap_or_else(|| &HIDDEN_FIELDS[position - self.fields.len()])
    }

    /// The position of the hidden string that `input_file_name()` gives.
    pub fn input_file_position(&self) -> usize {
        self.fields.len()
    }

    /// The position of the hidden struct `_metadata`.
    pub fn metadata_position(&self) -> usize {
        self.fields.len() + 1
    }

    /// The URI of every file, for `inputFiles()`.
    pub fn input_files(&self) -> Vec<String> {
        self.members.iter().map(|member| format!("file://{}", paths::uri_path(&member.file.path))).collect()
    }

    /// Whether it was opened at `path` or somewhere below.
    pub fn lies_under(&self, path: &str) -> bool {
        let Ok(path) = paths::local(path) else { return false };
        let has_file_there = || self.members.iter().any(|member| member.file.path.starts_with(&path));
        self.source.paths.iter().any(|root| root.starts_with(&path) || paths::is_glob(root) && has_file_there())
    }

    pub fn estimate(&self) -> Estimate {
        let bytes: u64 = self.members.iter().map(|member| member.file.size).sum();
        let (mut sampled_rows, mut sampled_bytes) = (0, 0);
        for (member, pieces) in self.sample() {
            let rows_of = |piece: &Arc<dyn Piece>| match piece.rows() {
                Some(rows) => rows.end - rows.start,
                None => piece.bytes(None).div_ceil(BYTES_PER_ROW),
            };
            sampled_rows += pieces.iter().map(rows_of).map(u128::from).sum::<u128>();
            sampled_bytes += u128::from(member.file.size);
        }
        Estimate { rows: (sampled_rows * u128::from(bytes)).checked_div(sampled_bytes).unwrap_or(0) as u64, bytes }
    }

    pub fn hints(&self, position: usize) -> ColumnHints {
        let mut hints = ColumnHints::default();
        let widen = |bound: &mut Option<Datum>, found: Option<Datum>, outward: Ordering| {
            let is_further = |found: &Datum| bound.as_ref().is_none_or(|bound| compare(found, bound) == Some(outward));
            *bound = found.filter(is_further).or(bound.take());
        };
        for (member, pieces) in self.sample() {
            for piece in pieces {
                let summary = self.summary(member, Some(&*piece), &[position]);
                widen(&mut hints.min, summary.min, Ordering::Less);
                widen(&mut hints.max, summary.max, Ordering::Greater);
                hints.distinct = hints.distinct.max(summary.distinct);
            }
        }
        hints
    }

    /// A file that cannot be read is left for the scan to report.
    fn sample(&self) -> impl Iterator<Item = (&Member, Vec<Arc<dyn Piece>>)> {
        let sampled = self.members.iter().step_by(self.members.len().div_ceil(SAMPLED_FILES).max(1));
        sampled.filter_map(|member| Some((member, self.pieces(member).ok()?)))
    }

    pub(crate) fn pieces(&self, member: &Member) -> Result<Vec<Arc<dyn Piece>>> {
        if member.file.size == 0 {
            return Ok(Vec::new());
        }
        match self.format.pieces(&member.file) {
            Err(error) if self.tolerance.skips(&error) => Ok(Vec::new()),
            pieces => pieces.map_err(|error| in_file(error, &member.file.path)),
        }
    }

    pub(crate) fn origin(&self, position: usize) -> Origin {
        match position.checked_sub(self.fields.len()) {
            None => self.origins[position],
            Some(0) => Origin::InputFile,
            Some(_) => Origin::Metadata,
        }
    }

    /// The value of a field that is not stored in the files.
    pub(crate) fn constant(&self, member: &Member, position: usize) -> Datum {
        let file = &member.file;
        match self.origin(position) {
            Origin::Stored(_) => Datum::Null,
            Origin::Folder(column) => member.partition[column].clone(),
            Origin::InputFile => Datum::text(format!("file://{}", paths::uri_path(&file.path))),
            Origin::Metadata => Datum::Struct(vec![
                Datum::text(format!("file:{}", paths::uri_path(&file.path))),
                Datum::text(paths::uri_path(file.name().as_ref().as_ref())),
                Datum::Int(file.size as i64),
                Datum::Int(0),
                Datum::Int(file.size as i64),
                Datum::Int((file.modified_nanos / 1_000_000) as i64 * 1000),
            ]),
        }
    }
}

impl PartialEq for FileTable {
    fn eq(&self, other: &FileTable) -> bool {
        let (ours, theirs) = (&self.source, &other.source);
        (&ours.format, &ours.options, ours.config.time_zone(), &self.fields, &ours.named)
            == (&theirs.format, &theirs.options, theirs.config.time_zone(), &other.fields, &theirs.named)
            && if ours.named.is_some() { ours.paths == theirs.paths } else { self.members == other.members }
    }
}

impl Eq for FileTable {}

impl fmt::Debug for FileTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// One line for `explain`, like `parquet /data/orders (8 files)`.
impl fmt::Display for FileTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({} file{})", self.source, self.members.len(), if self.members.len() == 1 { "" } else { "s" })
    }
}
