//! The hidden folder where a write keeps its files. Its writer holds a lock on it, so an unlocked one is a leftover.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;

use uuid::Uuid;

const PREFIX: &str = ".firesteel-";
const LARGE_FILE_BYTES: u64 = 1 << 20;
const MOST_KEPT_OPEN: usize = 64;

pub struct Staging {
    path: PathBuf,
    lock: File,
}

impl Staging {
    /// Beside `target`, or inside it if nothing can move between there and its parent, as with a mount point.
    pub fn create(target: &Path) -> io::Result<Staging> {
        let parent = target.parent().ok_or_else(|| io::Error::other("it is the root folder"))?;
        fs::create_dir_all(parent)?;
        sweep(parent);
        let held = if target.is_dir() && !target.is_symlink() { lock(target)? } else { None };
        if held.is_none() {
            return Staging::create_in(parent);
        }
        sweep(target);
        let mut staging = Staging::create_in(target)?;
        let beside = parent.join(fresh_name());
        if fs::rename(&staging.path, &beside).is_ok() {
            staging.path = beside;
        }
        Ok(staging)
    }

    fn create_in(folder: &Path) -> io::Result<Staging> {
        loop {
            let path = folder.join(fresh_name());
            fs::create_dir(&path)?;
            // Until it is locked, another writer can take it for a leftover.
            if let Some(lock) = lock(&path)? {
                let staging = Staging { path, lock };
                fs::create_dir(staging.new_files())?;
                return Ok(staging);
            }
        }
    }

    /// What the write adds, laid out as it will be in the target.
    pub fn new_files(&self) -> PathBuf {
        self.path.join("new")
    }

    /// A place for the target's whole next version.
    pub fn next_version(&self) -> PathBuf {
        self.path.join("next")
    }

    /// A file for passing use, on the target's disk.
    pub fn nameless_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.path)
    }

    /// Removes the target's old version, which a swap left here. Freeing a large file's blocks is slow and happens
    /// when it is last closed, so another thread does that.
    pub fn remove_old_version(&self) {
        let mut large = Vec::new();
        open_large_files(&self.path, &mut large);
        // What cannot be removed now is a leftover for the next write.
        let _ = fs::remove_dir_all(&self.path);
        if !large.is_empty() {
            let _ = thread::Builder::new().spawn(move || drop(large));
        }
    }

    /// Fails if the folder was removed meanwhile, with whatever had been written to it.
    pub fn verify(&self) -> io::Result<()> {
        if is_at(&self.lock, &self.path) { Ok(()) } else { Err(io::Error::other("its staged files were removed")) }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be removed now is a leftover for the next write.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Whether `path` is a staging folder or lies in one.
pub fn is_staged(path: &Path) -> bool {
    path.iter().any(|part| {
        part.to_str().and_then(|part| part.strip_prefix(PREFIX)).is_some_and(|id| Uuid::try_parse(id).is_ok())
    })
}

/// Waits for the lock on whatever is at `path` by then. `None` if nothing is.
pub fn lock(path: &Path) -> io::Result<Option<File>> {
    loop {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        // On a file system without locks, writers to one folder must take turns by themselves.
        let was_interrupted = file.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted);
        if !was_interrupted && is_at(&file, path) {
            return Ok(Some(file));
        }
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::metadata(path)), (Ok(held), Ok(found)) if held.ino() == found.ino())
}

/// The first few under `folder` that have no other name.
fn open_large_files(folder: &Path, opened: &mut Vec<File>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            _ if opened.len() == MOST_KEPT_OPEN => return,
            Ok(found) if found.is_dir() => open_large_files(&entry.path(), opened),
            Ok(found) if found.is_file() && found.len() >= LARGE_FILE_BYTES && found.nlink() == 1 => {
                opened.extend(File::open(entry.path()));
            }
            _ => {}
        }
    }
}

fn fresh_name() -> String {
    format!("{PREFIX}{}", Uuid::new_v4())
}

/// Removes what killed writers left in `folder`. A failure here must not fail a write.
fn sweep(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| is_staged(entry.file_name().as_ref())) {
        let remove = || -> Result<(), TryLockError> {
            let held = File::open(entry.path()).map_err(TryLockError::Error)?;
            held.try_lock()?;
            // Renamed first, so that a writer whose lock we cannot see fails as a whole.
            let doomed = folder.join(fresh_name());
            fs::rename(entry.path(), &doomed).and_then(|()| fs::remove_dir_all(doomed)).map_err(TryLockError::Error)
        };
        let _ = remove();
    }
}
