//! The log that Spark's streaming writer keeps in its folder. Files that it does not name are from failed batches.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use foldhash::HashSet;

/// The names of the committed files, or `None` if no stream wrote `folder`. Each name holds a UUID.
pub fn committed_files(folder: &Path) -> io::Result<Option<HashSet<OsString>>> {
    let Ok(batches) = fs::read_dir(folder.join("_spark_metadata")) else { return Ok(None) };
    let mut names = HashSet::default();
    for batch in batches {
        let batch = batch?;
        if !batch.file_name().as_encoded_bytes()[0].is_ascii_digit() {
            continue;
        }
        // The first line is the format's version.
        for line in fs::read_to_string(batch.path())?.lines().skip(1) {
            let entry: serde_json::Value = serde_json::from_str(line)?;
            names.extend(entry["path"].as_str().and_then(|path| Path::new(path).file_name()).map(OsString::from));
        }
    }
    Ok(Some(names))
}
