//! The partitions of tables, each a folder like `year=2024/month=1`. An external table has only those it was told of.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use arrow::array::AsArray;
use firesteel_analyzer::{Source, Table};
use firesteel_files::{folder_name, local_path};
use firesteel_syntax::{Insert, Partition, PartitionChange, Relation, RelationKind};
use firesteel_types::{DataType, Error, Field, Result, quote_name};

use super::destination::Destination;
use super::tables::{io_error, managed_folder};
use crate::request::Request;

pub type Folders = BTreeSet<String>;

impl Request<'_> {
    /// Those with the values that `chosen` gives.
    pub(super) fn partitions(&self, name: &[String], chosen: &Partition) -> Result<Folders> {
        let (table, to) = self.partitioned_table(name)?;
        let wanted = self.folder_names(chosen, &table, &to)?;
        let mut folders = registered(&table).unwrap_or_else(|| folders_on_disk(&to));
        folders.retain(|folder| lies_in(folder, &wanted));
        Ok(folders)
    }

    pub(super) fn change_partitions(&self, name: &[String], change: PartitionChange) -> Result<()> {
        match change {
            PartitionChange::Add { partitions, if_not_exists } => partitions
                .iter()
                .try_for_each(|(partition, location)| self.add_partition(name, partition, location, if_not_exists)),
            PartitionChange::Drop { partitions, if_exists } => self.drop_partitions(name, &partitions, if_exists),
            PartitionChange::Truncate(partition) => {
                let to = self.truncatable(name)?.1;
                for folder in self.existing(name, &[partition], false)?.iter().map(|folder| root(&to).join(folder)) {
                    self.remove_folder(&folder.display().to_string())?;
                    create_folder(&folder)?;
                }
                self.refresh_path(to.target().unwrap_or_default());
                Ok(())
            }
            PartitionChange::Recover { adds, drops } => {
                let to = self.stored_table(name)?.1;
                if !to.has_partition_folders() {
                    let message = format!("The table {} has no partitions to recover.", quote_name(name));
                    return Err(Error::analysis("NOT_A_PARTITIONED_TABLE", message));
                }
                let found = folders_on_disk(&to);
                self.register(name, |folders| {
                    folders.retain(|folder| !drops || found.contains(folder));
                    folders.extend(found.into_iter().filter(|_| adds));
                })
            }
        }
    }

    fn add_partition(
        &self,
        name: &[String],
        partition: &Partition,
        location: &Option<String>,
        may_exist: bool,
    ) -> Result<()> {
        let (table, to) = self.partitioned_table(name)?;
        let parts = self.folder_names(partition, &table, &to)?;
        if parts.len() < to.partition_by.len() {
            return Err(Error::analysis("", format!("A partition needs values of {}.", to.partition_by.join(", "))));
        }
        let (folder, own) = (root(&to).join(parts.join("/")), parts.join("/"));
        if location.as_deref().map(local_path).transpose()?.is_some_and(|given| given != folder) {
            return Err(Error::unsupported(format_args!("a partition anywhere but in {}", folder.display())));
        }
        if !may_exist && self.partitions(name, &vec![])?.contains(&own) {
            let message = format!("The partition {own} already exists in the table {}.", quote_name(name));
            return Err(Error::analysis("PARTITIONS_ALREADY_EXIST", message));
        }
        create_folder(&folder)?;
        self.register(name, |folders| folders.extend([own]))
    }

    /// An external table's files stay.
    fn drop_partitions(&self, name: &[String], partitions: &[Partition], if_exists: bool) -> Result<()> {
        let dropped = self.existing(name, partitions, if_exists)?;
        if let Some(location) = managed_folder(&self.stored_table(name)?.0) {
            dropped.iter().try_for_each(|folder| self.remove_folder(&format!("{location}/{folder}")))?;
        }
        self.register(name, |folders| folders.retain(|folder| !dropped.contains(folder)))
    }

    fn existing(&self, name: &[String], partitions: &[Partition], may_be_absent: bool) -> Result<Folders> {
        let mut all = Folders::new();
        for partition in partitions {
            let found = self.partitions(name, partition)?;
            if found.is_empty() && !may_be_absent {
                let message = format!("The partition cannot be found in the table {}.", quote_name(name));
                return Err(Error::analysis("PARTITIONS_NOT_FOUND", message));
            }
            all.extend(found);
        }
        Ok(all)
    }

    /// Runs an insert's write, and tells an external table of the partitions that it made or removed.
    pub(super) fn registering(&self, insert: &Insert, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let (table, to) = self.stored_table(&insert.table)?;
        if registered(&table).is_none() {
            return write();
        }
        let files = || self.folders_within(&insert.partition, &table, &to).map(|folders| files_in(&to, folders));
        let before = files()?;
        write()?;
        let after = files()?;
        self.register(&insert.table, |folders| {
            for (folder, _) in before.difference(&after) {
                folders.remove(folder);
            }
            folders.extend(after.difference(&before).map(|(folder, _)| folder.clone()));
        })
    }

    /// The folders on disk that have the values which `partition` fixes.
    pub(super) fn folders_within(&self, partition: &Partition, table: &Table, to: &Destination) -> Result<Folders> {
        let fixed = partition.iter().filter(|(_, value)| value.is_some()).cloned().collect();
        let names = self.folder_names(&fixed, table, to)?;
        Ok(folders_on_disk(to).into_iter().filter(|folder| lies_in(folder, &names)).collect())
    }

    fn register(&self, name: &[String], change: impl FnOnce(&mut Folders)) -> Result<()> {
        if let Source::Files { location, named, .. } = &self.stored_table(name)?.0.source {
            named.change_partitions(change);
            self.refresh_path(location);
        }
        Ok(())
    }

    fn partitioned_table(&self, name: &[String]) -> Result<(Table, Destination)> {
        let (table, to) = self.stored_table(name)?;
        if !to.has_partition_folders() {
            let message = format!("The table {} has no partitions to manage.", quote_name(name));
            return Err(Error::analysis("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", message));
        }
        Ok((table, to))
    }

    /// Like `month=1` for each value, in the table's order.
    fn folder_names(&self, partition: &Partition, table: &Table, to: &Destination) -> Result<Vec<String>> {
        let mut fixed = self.fixed_values(partition, &table.fields, &to.partition_by)?;
        if fixed.len() < partition.len() {
            return Err(Error::analysis("EMPTY_PARTITION_VALUE", "Each partition column named needs a value."));
        }
        fixed.sort_by_key(|(position, _)| *position);
        let texts = fixed.iter().map(|(_, value)| value.clone().cast(DataType::String)).collect();
        let row = self.rows(&self.analyze(&Relation::from(RelationKind::OneRow).project(texts))?)?;
        let texts = row.batches.iter().flat_map(|batch| batch.columns()).flat_map(|text| text.as_string::<i32>());
        Ok(fixed
            .iter()
            .zip(texts)
            .map(|((position, _), text)| folder_name(&table.fields[*position].name, text))
            .collect())
    }
}

impl Destination {
    /// A Delta table's partitions are in its log.
    pub(super) fn has_partition_folders(&self) -> bool {
        !self.partition_by.is_empty() && !self.is_delta()
    }
}

fn registered(table: &Table) -> Option<Folders> {
    if let Source::Files { named, .. } = &table.source { named.partitions() } else { None }
}

fn lies_in(folder: &str, names: &[String]) -> bool {
    names.iter().all(|name| folder.split('/').any(|part| part == name))
}

fn root(to: &Destination) -> PathBuf {
    to.path.clone().unwrap_or_default().into()
}

fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| io_error(&folder.display().to_string(), error))
}

pub fn folders_on_disk(to: &Destination) -> Folders {
    let within = |parent: &String| {
        let folders = partition_folders(&root(to).join(parent));
        folders.into_iter().map(|folder| Path::new(parent).join(folder).display().to_string()).collect::<Vec<_>>()
    };
    to.partition_by.iter().fold([String::new()].into(), |parents: Folders, _| parents.iter().flat_map(within).collect())
}

/// Each with its partition. The folder itself counts, since it may be empty.
fn files_in(to: &Destination, folders: Folders) -> BTreeSet<(String, OsString)> {
    let files = move |folder: String| {
        let entries = root(to).join(&folder).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).chain([".".into()]).map(move |name| (folder.clone(), name))
    };
    folders.into_iter().flat_map(files).collect()
}

/// The `name=value` folders in `folder`, by name, in order.
fn partition_folders(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.contains('=') && !name.starts_with('.'));
    names.sort();
    names
}

/// Those of `fields` that the folders under `folder` are partitioned by.
pub fn partition_names(folder: &Path, fields: &[Field]) -> Vec<String> {
    let (mut folder, mut names) = (folder.to_owned(), vec![]);
    while let Some(first) = partition_folders(&folder).first()
        && let Some(field) =
            fields.iter().find(|field| first.to_lowercase().starts_with(&format!("{}=", field.name.to_lowercase())))
    {
        names.push(field.name.to_string());
        folder.push(first);
    }
    names
}
