//! Where rows are written, and how.

use firesteel_files::local_path;
use firesteel_syntax::{Expression, Options};
use firesteel_types::{Error, Result};

pub const OVERWRITE_MODE: &str = "partitionOverwriteMode";

#[derive(Clone, Default)]
pub struct Destination {
    pub format: String,
    /// If absent, the option `path`.
    pub path: Option<String>,
    pub options: Options,
    pub partition_by: Vec<String>,
    /// See [`firesteel_files::WriteRequest::emptied`].
    pub emptied: Vec<String>,
    /// The rows of a Delta table that an overwrite replaces.
    pub replaced: Option<Expression>,
}

impl Destination {
    pub fn target(&self) -> Option<&str> {
        self.path.as_deref().or(self.option("path"))
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        option(&self.options, name)
    }

    pub fn with_option(mut self, name: &str, value: &str) -> Destination {
        self.options.retain(|(old, _)| !old.eq_ignore_ascii_case(name));
        self.options.push((name.to_owned(), value.to_owned()));
        self
    }

    /// An overwrite replaces only the partitions that it has rows for.
    pub fn overwriting_partitions(self) -> Destination {
        self.with_option(OVERWRITE_MODE, "dynamic")
    }

    /// Takes no notice of the session's mode of overwriting, only of the writer's own.
    pub fn static_unless_asked(self) -> Destination {
        if self.option(OVERWRITE_MODE).is_some() { self } else { self.overwriting_all() }
    }

    pub fn overwriting_all(self) -> Destination {
        self.with_option(OVERWRITE_MODE, "static")
    }

    /// For a table's destination, and the options of a writer.
    pub fn refuse_other_path(&self, options: &Options) -> Result<()> {
        match (self.target(), option(options, "path")) {
            (Some(own), Some(given)) if local_path(own)? != local_path(given)? => {
                let message = format!("The location of the existing table is {own}, which does not match {given}.");
                Err(Error::analysis("", message))
            }
            _ => Ok(()),
        }
    }
}

fn option<'a>(options: &'a Options, name: &str) -> Option<&'a str> {
    options.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}
