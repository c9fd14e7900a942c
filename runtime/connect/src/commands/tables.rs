//! Creating, changing and dropping tables. A managed table's folder is in the warehouse, and goes with it.

use std::path::Path;

use firesteel_analyzer::{Source, Table};
use firesteel_files::{FileTable, Named, SaveMode, is_glob, local_path};
use firesteel_syntax::{IfExists, Relation, RelationKind, TableChange, TableDefinition, ViewScope};
use firesteel_types::{Error, ErrorClass, Field, Fields, Result, Spelling, quote_name};

use super::destination::Destination;
use super::partitions::{Folders, folders_on_disk, partition_names};
use super::{names, set_properties};
use crate::request::Request;

impl Request<'_> {
    pub(super) fn has_table(&self, name: &[String]) -> bool {
        let catalog = self.catalog();
        catalog.view(name).is_some() || catalog.table(name).is_some()
    }

    /// A table that is not a view, and where its rows are.
    pub(super) fn stored_table(&self, name: &[String]) -> Result<(Table, Destination)> {
        let catalog = self.catalog();
        let table = catalog.view(name).is_none().then(|| names::table(&catalog, name)).transpose()?;
        let Some(table @ Table { source: Source::Files { format, location, options, partition_by, .. }, .. }) = table
        else {
            let message = format!("This operation expects a table but {} is a view.", quote_name(name));
            return Err(Error::analysis("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message));
        };
        let (format, path, options) = (format.clone(), Some(location.clone()), options.clone());
        let mut to = Destination { format, path, options, partition_by: partition_by.clone(), ..Default::default() };
        let mut table = table.clone();
        if to.is_delta() {
            let logged = self.delta_table(&to)?;
            (table.fields, to.partition_by) = (logged.fields().clone(), logged.partition_names());
        }
        Ok((table, to))
    }

    pub(super) fn create_table(&self, definition: TableDefinition) -> Result<()> {
        let definition = self.with_model(definition)?;
        let catalog = self.catalog();
        let (database, own) = names::qualified(&catalog, &definition.name)?;
        names::check_new_name(&own)?;
        let replaced = match (catalog.table(&definition.name), definition.existing) {
            (None, _) => None,
            (Some(table @ Table { source: Source::Files { .. }, .. }), IfExists::Replace) => managed_folder(table),
            (Some(_), IfExists::Ignore) => return Ok(()),
            (Some(_), _) => return Err(names::table_exists(&definition.name)),
        };
        let (paths, options): (Vec<_>, _) =
            definition.options.into_iter().partition(|(key, _)| key.eq_ignore_ascii_case("path"));
        let given = definition.location.or(paths.into_iter().next().map(|(_, path)| path));
        let folder = match &given {
            Some(path) => local_path(path)?,
            None => self.database_folder(names::database(&catalog, &database)?)?.join(&own),
        };
        let (location, managed) = (folder.display().to_string(), given.is_none());
        let may_overwrite = replaced == Some(&location) || !managed && definition.existing == IfExists::Replace;
        if !may_overwrite && (managed || definition.query.is_some()) {
            check_unused(&folder, &definition.name)?;
        }
        let format = definition.format.unwrap_or_else(|| self.default_format());
        let mut to = Destination {
            format,
            path: Some(location.clone()),
            options,
            partition_by: definition.partition_by,
            ..Destination::default()
        };
        let (is_delta, is_declared) = (to.is_delta(), !definition.fields.is_empty());
        let rows = definition.query.as_ref().map(|query| self.analyze(query)).transpose()?;
        let fields = match &rows {
            Some(_) if !definition.fields.is_empty() => {
                return Err(Error::analysis("", "A table made from a query takes its columns from the query."));
            }
            Some(rows) => rows.fields(),
            None if !is_declared => self.discover(&mut to)?,
            None => definition.fields.into(),
        };
        let fields = arranged(&fields, &mut to, Spelling::of(self.config()))?;
        let has_rows = rows.is_some();
        let replacing = to.clone().with_option("overwriteSchema", "true");
        match rows {
            // As in Spark, a dynamic overwrite keeps the other partitions that an external table finds.
            Some(rows) if !managed && !is_delta => self.write(&rows, &to, SaveMode::Overwrite)?,
            Some(rows) => self.write(&rows, &replacing.overwriting_all(), SaveMode::Overwrite)?,
            None if managed || is_unused(&folder) && !is_glob(&folder) || is_delta && is_declared && may_overwrite => {
                self.write_nothing(&fields, &replacing)?;
            }
            None if to.partition_by.is_empty() => to.partition_by = partition_names(&folder, &fields),
            None => {}
        }
        let written = || if has_rows { folders_on_disk(&to) } else { Folders::new() };
        let named = Named::new((!managed && to.has_partition_folders()).then(written));
        let Destination { format, options, partition_by, .. } = to;
        // A Delta write's options are for that write alone.
        let options = if is_delta { vec![] } else { options };
        let source = Source::Files { format, location: location.clone(), options, partition_by, managed, named };
        let table = Table { fields, source, comment: definition.comment, properties: definition.properties };
        self.session
            .edit_catalog(|catalog| names::database_mut(catalog, &database).map(|it| it.tables.insert(&own, table)))?;
        // The old rows may lie under the new table's own folder, or the reverse.
        let is_apart = |old: &&String| !folder.starts_with(old) && !Path::new(old).starts_with(&folder);
        replaced.filter(is_apart).map_or(Ok(()), |old| self.remove_folder(old))
    }

    /// Fills in what `LIKE` copies.
    fn with_model(&self, mut definition: TableDefinition) -> Result<TableDefinition> {
        let Some(model) = definition.like.take() else { return Ok(definition) };
        definition.fields = self.analyze(&Relation::table(model.clone()))?.fields().to_vec();
        if let Ok((_, stored)) = self.stored_table(&model) {
            definition.partition_by = stored.partition_by;
            if definition.format.is_none() {
                (definition.format, definition.options) = (Some(stored.format), stored.options);
            }
        }
        Ok(definition)
    }

    /// The columns of the files that are already in a table's folder.
    fn discover(&self, to: &mut Destination) -> Result<Fields> {
        let options = to.options.iter().cloned().collect();
        let found = FileTable::open(&to.format, to.path.as_slice(), &options, None, self.config())?;
        to.partition_by =
            if to.target().is_some_and(|path| is_glob(path.as_ref())) { vec![] } else { found.partition_names() };
        Ok(found.fields().clone())
    }

    /// Leaves the folder with no rows, in the table's format.
    fn write_nothing(&self, fields: &Fields, to: &Destination) -> Result<()> {
        let nothing = self.analyze(&RelationKind::Local { fields: fields.clone(), batches: [].into() }.into())?;
        self.write(&nothing, &to.clone().overwriting_all(), SaveMode::Overwrite)
    }

    pub(super) fn truncate(&self, name: &[String]) -> Result<()> {
        let (table, to) = self.truncatable(name)?;
        self.write_nothing(&table.fields, &to)
    }

    pub(super) fn truncatable(&self, name: &[String]) -> Result<(Table, Destination)> {
        let (table, to) = self.stored_table(name)?;
        if managed_folder(&table).is_none() {
            return Err(Error::analysis(
                "CANNOT_TRUNCATE_EXTERNAL_TABLE",
                format!("TRUNCATE TABLE is not allowed on the external table {}.", quote_name(name)),
            ));
        }
        Ok((table, to))
    }

    pub(super) fn drop_table(&self, name: &[String], if_exists: bool, view: bool) -> Result<()> {
        let catalog = self.catalog();
        if let (Some(_), [.., own]) = (catalog.view(name), name) {
            self.drop_temporary_view(own, if name.len() == 1 { ViewScope::Temporary } else { ViewScope::Global });
            return Ok(());
        }
        let table = match names::table(&catalog, name) {
            Err(_) if if_exists => return Ok(()),
            found => found?,
        };
        if view && matches!(table.source, Source::Files { .. }) {
            let message =
                format!("DROP VIEW requires a view, but {} is a table. Use DROP TABLE instead.", quote_name(name));
            return Err(Error::analysis("WRONG_COMMAND_FOR_OBJECT_TYPE", message));
        }
        self.uncache_if_readable(name.to_vec());
        self.unlist(name)?;
        managed_folder(table).map_or(Ok(()), |folder| self.remove_folder(folder))
    }

    fn unlist(&self, name: &[String]) -> Result<()> {
        self.session.edit_catalog(|catalog| {
            let (database, own) = names::qualified(catalog, name)?;
            names::database_mut(catalog, &database).map(|database| drop(database.tables.remove(&own)))
        })
    }

    pub(super) fn remove_folder(&self, folder: &str) -> Result<()> {
        let removed = std::fs::remove_dir_all(folder);
        self.refresh_path(folder);
        removed.or_else(|error| {
            if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(io_error(folder, error)) }
        })
    }

    pub(super) fn alter_table(&self, name: &[String], change: TableChange) -> Result<()> {
        let catalog = self.catalog();
        if let (Some(view), [own], TableChange::Rename(new_name)) = (catalog.view(name), name, &change) {
            self.create_temporary_view(new_name, ViewScope::Temporary, IfExists::Fail, view.clone())?;
            self.session.edit_catalog(|catalog| catalog.temp_views.remove(own));
            return Ok(());
        }
        let mut table = names::table(&catalog, name)?.clone();
        let (database, mut own) = names::qualified(&catalog, name)?;
        match change {
            TableChange::Rename(new_name) => {
                own = new_name.last().map(|own| own.to_lowercase()).unwrap_or_default();
                self.move_table(&mut table, &database, &new_name)?;
                self.unlist(name)?;
            }
            TableChange::AddColumns(added) => {
                let mut to = self.stored_table(name)?.1;
                if to.is_delta() {
                    return Err(Error::unsupported("ADD COLUMNS on a Delta table"));
                }
                table.fields = arranged(&[&table.fields[..], &added].concat(), &mut to, Spelling::of(self.config()))?;
            }
            TableChange::Comment(comment) => table.comment = comment,
            TableChange::ColumnComment { column, comment } => {
                let (position, mut fields) = (self.position_of(&column, &table.fields)?, table.fields.to_vec());
                fields[position] = fields[position].clone().with_metadata_text("comment", &comment);
                table.fields = fields.into();
            }
            TableChange::SetProperties(properties) => set_properties(&mut table.properties, properties),
            TableChange::UnsetProperties(keys) => table.properties.retain(|(key, _)| !keys.contains(key)),
        }
        self.session.edit_catalog(|catalog| {
            names::database_mut(catalog, &database).map(|it| drop(it.tables.insert(&own, table)))
        })
    }

    /// Checks a table's new name, and gives a managed table's folder that name.
    fn move_table(&self, table: &mut Table, database: &str, new_name: &[String]) -> Result<()> {
        let catalog = self.catalog();
        let (new_database, own) = names::qualified(&catalog, new_name)?;
        names::check_new_name(&own)?;
        if new_name.len() > 1 && new_database != database {
            return Err(Error::analysis("", "A table cannot be renamed into another database."));
        }
        if names::database(&catalog, database)?.tables.get(&own).is_some() {
            return Err(names::table_exists(new_name));
        }
        if let Source::Files { location, managed: true, .. } = &mut table.source {
            let folder = Path::new(location).with_file_name(&own);
            check_unused(&folder, new_name)?;
            std::fs::rename(&location, &folder).map_err(|error| io_error(location, error))?;
            self.refresh_path(&std::mem::replace(location, folder.display().to_string()));
        }
        Ok(())
    }
}

pub fn managed_folder(table: &Table) -> Option<&String> {
    if let Source::Files { location, managed: true, .. } = &table.source { Some(location) } else { None }
}

fn is_unused(folder: &Path) -> bool {
    !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

fn check_unused(folder: &Path, table: &[String]) -> Result<()> {
    if is_unused(folder) {
        return Ok(());
    }
    let (table, folder) = (quote_name(table), folder.display());
    let message = format!(
        "Cannot create the table {table}, as its location '{folder}' already exists. Pick another name, or remove it first."
    );
    Err(Error::new(ErrorClass::Runtime, "LOCATION_ALREADY_EXISTS", message))
}

pub fn io_error(folder: &str, cause: std::io::Error) -> Error {
    Error::new(ErrorClass::Spark, "FAILED_FILE_OPERATION", format!("Cannot change the folder '{folder}': {cause}."))
}

/// A table's columns: all nullable and, outside Delta, the partition columns last. Those are respelled as they are.
fn arranged(fields: &[Field], to: &mut Destination, spelling: Spelling) -> Result<Fields> {
    spelling.refuse_duplicates(fields)?;
    let nullable = |field: &Field| Field { data_type: field.data_type.as_nullable(), nullable: true, ..field.clone() };
    let mut fields: Vec<Field> = fields.iter().map(nullable).collect();
    let has_folders = to.has_partition_folders();
    for name in &mut to.partition_by {
        let position = spelling.field(&fields, name).ok_or_else(|| {
            let message = format!("The partition column {} is not defined in the table.", quote_name(&[&name]));
            Error::analysis("COLUMN_NOT_DEFINED_IN_TABLE", message)
        })?;
        *name = fields[position].name.to_string();
        fields[position..].rotate_left(has_folders.into());
    }
    Ok(fields.into())
}
