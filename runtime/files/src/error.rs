//! Errors and warnings that name the file.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use firesteel_types::{Config, Error, ErrorClass, Options, Result};
use parking_lot::Mutex;

pub const FAILED_READ: &str = "FAILED_READ_FILE.NO_HINT";
pub const NO_FOOTER: &str = "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER";
pub const FILE_IS_GONE: &str = "FAILED_READ_FILE.FILE_NOT_EXIST";

/// A fault in a file's content. [`in_file`] adds which file.
#[cold]
pub fn damaged(cause: impl Display) -> Error {
    Error::new(ErrorClass::Spark, FAILED_READ, cause.to_string())
}

pub fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::new(ErrorClass::Spark, FILE_IS_GONE, "File does not exist."),
        _ => damaged(error),
    }
}

pub fn in_file(error: Error, path: &Path) -> Error {
    Error { message: format!("Encountered error while reading file {}. {}", path.display(), error.message), ..error }
}

pub fn failed_write(path: &Path, cause: impl Display) -> Error {
    let message = format!("Task failed while writing rows to {}: {cause}.", path.display());
    Error::new(ErrorClass::Spark, "TASK_WRITE_FAILED", message)
}

/// Which files the user asked to pass over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tolerance {
    skips_missing: bool,
    skips_corrupt: bool,
}

impl Tolerance {
    pub fn new(options: &Options, config: &Config) -> Result<Tolerance> {
        let skips = |name| options.flag_or(name, config, &format!("spark.sql.files.{name}"));
        Ok(Tolerance { skips_missing: skips("ignoreMissingFiles")?, skips_corrupt: skips("ignoreCorruptFiles")? })
    }

    pub fn skips(self, error: &Error) -> bool {
        match error.condition.as_str() {
            FILE_IS_GONE => self.skips_missing,
            FAILED_READ | NO_FOOTER => self.skips_corrupt,
            _ => false,
        }
    }
}

/// Tells the user on standard error why rows may not be the ones expected: once for a file, and once on a `topic`
/// for files of one kind in one folder, since they usually share their faults.
pub fn warn(path: &Path, topic: &'static str, advice: impl FnOnce() -> String) {
    static GIVEN: Mutex<BTreeSet<(&str, PathBuf)>> = Mutex::new(BTreeSet::new());
    let kind = path.with_file_name("*").with_extension(path.extension().unwrap_or_default());
    let mut given = GIVEN.lock();
    if !given.contains(&(topic, kind.clone())) && given.insert(("", path.to_owned())) {
        given.insert((topic, kind));
        drop(given);
        // A closed standard error is no reason to fail a query.
        let _ = writeln!(io::stderr(), "firesteel: {}: {}", path.display(), advice());
    }
}
