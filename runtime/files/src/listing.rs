//! Finds the data files under the paths that a reader was given.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_types::{Config, Error, ErrorClass, Result};
use glob::Pattern;

use crate::error::{FILE_IS_GONE, in_file, unreadable};
use crate::partition_values::ValueText;
use crate::stream_log::committed_files;
use crate::{Options, paths, write};

/// One version of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DataFile {
    pub path: PathBuf,
    pub size: u64,
    pub modified_nanos: i128,
    /// Unlike the other time, a copy cannot keep this one. A new link changes it too.
    pub changed_nanos: i128,
    /// The content of one that is not on disk.
    pub held: Option<Bytes>,
}

pub trait Content: Read + Seek + Send {}

impl<T: Read + Seek + Send> Content for T {}

impl DataFile {
    pub fn new(path: PathBuf, metadata: &Metadata) -> DataFile {
        let changed_nanos = nanos(metadata.ctime(), metadata.ctime_nsec());
        DataFile { path, size: metadata.len(), modified_nanos: modified_nanos(metadata), changed_nanos, held: None }
    }

    pub fn in_memory(content: Bytes) -> DataFile {
        DataFile { path: "records".into(), size: content.len() as u64, held: Some(content), ..DataFile::default() }
    }

    pub fn content(&self) -> Result<Box<dyn Content>> {
        Ok(match &self.held {
            Some(content) => Box::new(io::Cursor::new(content.clone())),
            None => Box::new(self.open()?),
        })
    }

    /// Fails if the file is no longer this version.
    pub fn open(&self) -> Result<File> {
        let file = File::open(&self.path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if (metadata.len(), modified_nanos(&metadata)) != (self.size, self.modified_nanos) {
            return Err(Error::new(ErrorClass::Spark, FILE_IS_GONE, "It changed after the query began."));
        }
        Ok(file)
    }

    /// Zero unless the name is like `part-00007-...`.
    pub fn part_number(&self) -> u32 {
        let number = |name: &str| name.strip_prefix("part-")?.split(['-', '.']).next()?.parse().ok();
        number(&self.name()).unwrap_or(0)
    }

    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }
}

fn modified_nanos(metadata: &Metadata) -> i128 {
    nanos(metadata.mtime(), metadata.mtime_nsec())
}

fn nanos(seconds: i64, fraction: i64) -> i128 {
    i128::from(seconds) * 1_000_000_000 + i128::from(fraction)
}

/// Parquet files that hold a folder's schema and no rows, the most trusted first.
pub const SUMMARIES: [&str; 2] = ["_common_metadata", "_metadata"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// The folders that were named, or that hold the files that were named.
    pub roots: Vec<PathBuf>,
    /// At every depth, in order of their paths under each root.
    pub files: Vec<Arc<DataFile>>,
    /// Those named as in [`SUMMARIES`].
    pub summaries: Vec<Arc<DataFile>>,
}

impl Listing {
    pub fn of(patterns: &[PathBuf], options: &Options, config: &Config) -> Result<Listing> {
        let filter = Filter::new(options, config)?;
        let mut listing = Listing::default();
        for pattern in patterns {
            if !pattern.exists() {
                // A glob may go through the folder of a commit without listing it.
                let folder = paths::fixed_prefix(pattern);
                write::complete_journal(&folder).map_err(|error| in_file(unreadable(error), &folder))?;
            }
            for root in paths::expand(pattern)? {
                if root == *pattern || !write::is_staged(&root) {
                    listing.add_root(&root).map_err(|error| in_file(unreadable(error), &root))?;
                }
            }
        }
        listing.files.retain(|file| filter.keeps(file));
        if let [folder] = patterns
            && let Some(committed) = committed_files(folder).map_err(|error| in_file(unreadable(error), folder))?
        {
            listing.files.retain(|file| file.path.file_name().is_some_and(|name| committed.contains(name)));
        }
        Ok(listing)
    }

    fn add_root(&mut self, root: &Path) -> io::Result<()> {
        let mut metadata = fs::metadata(root)?;
        if !metadata.is_dir() {
            self.roots.extend(root.parent().map(Path::to_owned));
            if !is_hidden(root) {
                self.files.push(Arc::new(DataFile::new(root.to_owned(), &metadata)));
            }
            return Ok(());
        }
        self.roots.push(root.to_owned());
        // A write may swap the folder in the middle of the walk, which then saw a part of each version.
        loop {
            let before = self.files.len();
            let walked = self.add_folder(root);
            let inode = std::mem::replace(&mut metadata, fs::metadata(root)?).ino();
            if inode == metadata.ino() {
                return walked;
            }
            self.files.truncate(before);
        }
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        if entries.iter().any(|entry| write::is_journal(&entry.file_name())) {
            write::complete_journal(folder)?;
            entries = fs::read_dir(folder)?.collect::<io::Result<_>>()?;
        }
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            if is_hidden(&path) {
                if SUMMARIES.iter().any(|name| path.ends_with(name)) && path.is_file() {
                    self.summaries.push(Arc::new(DataFile::new(path.clone(), &fs::metadata(path)?)));
                }
                continue;
            }
            let metadata = match if entry.file_type()?.is_symlink() { fs::metadata(&path) } else { entry.metadata() } {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            if metadata.is_dir() {
                self.add_folder(&path)?;
            } else if metadata.is_file() {
                self.files.push(Arc::new(DataFile::new(path, &metadata)));
            }
        }
        Ok(())
    }
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with('_') && !name.contains('=')) || name.starts_with('.') || name.ends_with("._COPYING_")
}

struct Filter {
    names: Option<Vec<Pattern>>,
    after_micros: Option<i64>,
    before_micros: Option<i64>,
}

impl Filter {
    fn new(options: &Options, config: &Config) -> Result<Filter> {
        Ok(Filter {
            names: options.get("pathGlobFilter").map(paths::patterns).transpose()?,
            after_micros: ValueText::instant_option(options, "modifiedAfter", config)?,
            before_micros: ValueText::instant_option(options, "modifiedBefore", config)?,
        })
    }

    fn keeps(&self, file: &DataFile) -> bool {
        let modified = (file.modified_nanos / 1000) as i64;
        self.names.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(&file.name())))
            && self.after_micros.is_none_or(|after| modified > after)
            && self.before_micros.is_none_or(|before| modified < before)
    }
}
