//! Puts staged files in place so that, wherever the process dies, the target holds all its old rows or all the new.
//!
//! The target's next version is put together from hard links and exchanged for it in one system call, which is safe
//! for any reader. Where that cannot be done, the staged files move into the target as a journal, also in one call.
//! Whoever finds a journal completes it, so firesteel's readers keep the guarantee there too.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use firesteel_types::{Error, Result};

use super::output::Syncs;
use super::staging::{self, Staging, is_staged};
use crate::disk::{exchange, sync_folder};
use crate::error::failed_write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Create,
    CreateIfAbsent,
    Add,
    /// Replaces the partition folders that have new files.
    ReplacePartitions,
    ReplaceAll,
}

const ADDING: &str = "_firesteel-add";
const JOURNALS: [(Change, &str); 3] = [
    (Change::ReplaceAll, "_firesteel-replace-all"),
    (Change::ReplacePartitions, "_firesteel-replace-partitions"),
    (Change::Add, ADDING),
];

/// Stands for the new files of a partition that gets none.
const EMPTY: &str = "_firesteel-empty";

/// `data_files` is how many were staged. They have been synced. The partition folders of `emptied` are replaced too.
pub fn commit(staging: &Staging, target: &Path, change: Change, emptied: &[String], data_files: usize) -> Result<()> {
    let (new, failed) = (staging.new_files(), |cause| failed_write(target, cause));
    let emptied: Vec<_> = emptied.iter().filter(|folder| !new.join(folder).exists()).collect();
    for folder in emptied.iter().map(|folder| new.join(folder)) {
        fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(EMPTY))).map_err(failed)?;
    }
    if !put_in_place(staging, target, change, data_files).map_err(failed)? && change == Change::Create {
        return Err(already_exists(target));
    }
    // What is left over here holds no rows, and a folder that someone has written to meanwhile stays.
    for folder in emptied.iter().map(|folder| target.join(folder)) {
        let mut folders = folder.ancestors().take_while(|folder| *folder != target);
        let _ = fs::remove_file(folder.join(EMPTY)).and_then(|()| folders.try_for_each(fs::remove_dir));
    }
    Ok(())
}

pub fn already_exists(target: &Path) -> Error {
    let message = format!(
        "Path file:{} already exists. Set mode as \"overwrite\" to overwrite the existing path.",
        target.display()
    );
    Error::analysis("PATH_ALREADY_EXISTS", message)
}

/// False if the target was to be created, and someone else has done so meanwhile.
fn put_in_place(staging: &Staging, target: &Path, change: Change, data_files: usize) -> io::Result<bool> {
    let (new, parent) = (staging.new_files(), target.parent().unwrap_or(target));
    File::create(new.join("_SUCCESS"))?;
    sync_folders(&new)?;
    staging.verify()?;
    let _held = loop {
        if let Some(held) = staging::lock(target)? {
            break held;
        }
        match step(fs::rename(&new, target)) {
            Err(_) if target.exists() => {}
            renamed => return renamed.and_then(|()| sync_folder(parent)).map(|()| true),
        }
    };
    let Some((_, journal)) = JOURNALS.iter().find(|(journaled, _)| *journaled == change) else { return Ok(false) };
    if !target.is_dir() && change != Change::ReplaceAll {
        return Err(io::Error::other("it is a file, not a folder"));
    }
    replay_journals(target)?;
    if change == Change::Add && data_files <= 1 {
        move_into(&new, target)?;
    } else if let Ok(_held_next) = swap(staging, target, change) {
        sync_folder(parent)?;
        if change != Change::ReplaceAll {
            // Another program may have added files since they were linked. Our write stands whatever comes of this.
            let _ =
                link_tree(&staging.next_version(), target, Some(&*new).filter(|_| change == Change::ReplacePartitions));
        }
        staging.remove_old_version();
    } else {
        step(fs::rename(&new, target.join(journal)))?;
        sync_folder(target)?;
        replay_journals(target)?;
    }
    Ok(true)
}

/// Leaves the old version in the staging folder, and gives the lock on the new one. On failure nothing has changed.
fn swap(staging: &Staging, target: &Path, change: Change) -> io::Result<Option<File>> {
    let new = staging.new_files();
    // A process whose working folder was exchanged would be left in a deleted one.
    if new.starts_with(target) || std::env::current_dir().is_ok_and(|current| current.starts_with(target)) {
        return Err(io::ErrorKind::ResourceBusy.into());
    }
    let next = if change == Change::ReplaceAll { new.clone() } else { staging.next_version() };
    if change != Change::ReplaceAll {
        link_tree(target, &next, Some(&*new).filter(|_| change == Change::ReplacePartitions))?;
        link_tree(&new, &next, None)?;
        sync_folders(&next)?;
    } else if target.is_dir() {
        fs::set_permissions(&next, fs::metadata(target)?.permissions())?;
    }
    let held = staging::lock(&next)?;
    step(exchange(&next, target)).map(|()| held)
}

/// Links what `to` lacks, but for the partition folders that have files in `replacements`.
fn link_tree(from: &Path, to: &Path, replacements: Option<&Path>) -> io::Result<()> {
    match fs::symlink_metadata(to) {
        Ok(found) if found.is_dir() => {}
        _ => fs::create_dir(to).and_then(|()| fs::set_permissions(to, fs::metadata(from)?.permissions()))?,
    }
    for entry in fs::read_dir(from)? {
        let (name, is_folder) = entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?.is_dir())))?;
        let replacement = replacements.map(|folder| folder.join(&name)).filter(|folder| folder.is_dir());
        if is_staged(name.as_ref()) || replacement.as_deref().map_or(Ok(false), has_files)? {
            continue;
        }
        if is_folder {
            link_tree(&from.join(&name), &to.join(&name), replacement.as_deref())?;
        } else if fs::symlink_metadata(to.join(&name)).is_err() {
            step(fs::hard_link(from.join(&name), to.join(&name)))?;
        }
    }
    Ok(())
}

pub fn is_journal(name: &OsStr) -> bool {
    JOURNALS.iter().any(|(_, journal)| name == *journal)
}

/// Finishes the commit that left a journal in `folder`, if any, or waits for its writer to.
pub fn complete_journal(folder: &Path) -> io::Result<()> {
    if !JOURNALS.iter().any(|(_, journal)| folder.join(journal).exists()) {
        return Ok(());
    }
    let _held = staging::lock(folder)?;
    replay_journals(folder)
}

/// Every step can be repeated: old files go first, and new ones move only once the journal says that this is done.
fn replay_journals(target: &Path) -> io::Result<()> {
    for (change, name) in JOURNALS {
        let journal = target.join(name);
        if !journal.is_dir() {
            continue;
        }
        if change == Change::Add {
            move_into(&journal, target)?;
        } else {
            remove_replaced(target, Some(&*journal).filter(|_| change == Change::ReplacePartitions))?;
            step(fs::rename(&journal, target.join(ADDING)))?;
        }
        sync_folder(target)?;
    }
    Ok(())
}

/// Removes the partition folders that have files in `replacements`, or else everything.
fn remove_replaced(folder: &Path, replacements: Option<&Path>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let (name, is_folder) = entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?.is_dir())))?;
        let path = folder.join(&name);
        match replacements.map(|replacements| replacements.join(&name)) {
            _ if is_journal(&name) || is_staged(name.as_ref()) => {}
            Some(replacement) if !replacement.is_dir() => {}
            Some(replacement) if !has_files(&replacement)? => remove_replaced(&path, Some(&replacement))?,
            _ if is_folder => step(fs::remove_dir_all(path))?,
            _ => step(fs::remove_file(path))?,
        }
    }
    sync_folder(folder)
}

/// Merges the folder `from` into `to`.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let destination = to.join(entry.file_name());
        if entry.file_type()?.is_dir() && destination.is_dir() {
            move_into(&entry.path(), &destination)?;
        } else {
            step(fs::rename(entry.path(), destination))?;
        }
    }
    sync_folder(to)?;
    step(fs::remove_dir(from))
}

fn has_files(folder: &Path) -> io::Result<bool> {
    let is_file = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_type()?.is_file());
    fs::read_dir(folder)?.map(is_file).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}

/// `top` and every folder under it.
fn sync_folders(top: &Path) -> io::Result<()> {
    let (syncs, mut unvisited) = (Syncs::default(), vec![top.to_owned()]);
    while let Some(folder) = unvisited.pop() {
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            unvisited.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
        syncs.start(move || sync_folder(&folder))?;
    }
    step(syncs.wait())
}

/// Marks a change on disk. Tests kill the process after each.
fn step(result: io::Result<()>) -> io::Result<()> {
    #[cfg(test)]
    crate::tests::crashes::count_step();
    result
}
