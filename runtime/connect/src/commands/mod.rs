//! Statements and calls that change or describe the catalog, the cache or files.

mod caching;
mod catalog_calls;
mod databases;
mod delta;
mod destination;
mod insert;
mod listing;
mod names;
mod partitions;
mod tables;
mod variables;
mod views;
mod write;

use firesteel_files::SaveMode;
use firesteel_syntax::{IfExists, Options, Relation, Statement, ViewScope};
use firesteel_types::{Datum, Result};

use crate::request::Request;
use crate::results::Rows;
use crate::settings::{TIME_ZONE, machine_time_zone};
use destination::Destination;

impl Request<'_> {
    /// Most statements give no rows and no columns.
    pub fn statement(&self, statement: Statement) -> Result<Rows> {
        match statement {
            Statement::Query(query) => return self.rows(&self.analyze(&query)?),
            Statement::Explain { query, mode } => {
                return Rows::texts("plan", [self.explain(&self.analyze(&query)?, mode)?]);
            }
            Statement::Show(listing) => return self.listing(listing),

            Statement::Set { key, value } => return self.set(&key, &value),
            Statement::SetTimeZone(zone) => return self.set(TIME_ZONE, &zone.unwrap_or_else(machine_time_zone)),
            Statement::ShowSettings(Some(key)) => {
                return pairs([(&*key, self.config().get(&key).unwrap_or("<undefined>"))]);
            }
            Statement::ShowSettings(None) => return pairs(self.config().entries()),
            Statement::Reset(Some(key)) => self.session.config.lock().unset(&key),
            Statement::Reset(None) => self.session.config.lock().reset(),

            Statement::UseCatalog(name) => names::check_catalog(&name)?,
            Statement::UseDatabase(name) => self.use_database(&name)?,
            Statement::CreateDatabase(definition) => self.create_database(definition)?,
            Statement::AlterDatabase { name, properties } => self.session.edit_catalog(|catalog| {
                let database = names::database_mut(catalog, &names::database_name(&name)?);
                database.map(|database| set_properties(&mut database.properties, properties))
            })?,
            Statement::DropDatabase { name, if_exists, cascade } => self.drop_database(&name, if_exists, cascade)?,

            Statement::CreateTable(definition) => self.create_table(definition)?,
            Statement::CreateView(definition) => self.create_view(definition)?,
            Statement::AlterView { name, query, text } => self.alter_view(name, query, text)?,
            Statement::DropTable { name, if_exists, view } => self.drop_table(&name, if_exists, view)?,
            Statement::AlterTable { name, change } => self.alter_table(&name, change)?,
            Statement::Truncate(name) => self.truncate(&name)?,
            Statement::Partitions(table, change) => self.change_partitions(&table, change)?,
            Statement::Insert(insert) => self.insert(insert, &[])?,
            Statement::InsertDirectory { path, format, options, query } => {
                let destination = Destination { format, path, options, ..Destination::default() };
                self.write(&self.analyze(&query)?, &destination, SaveMode::Overwrite)?;
            }

            Statement::CreateFunction { function, temporary, existing } => {
                self.create_function(function, temporary, existing)?
            }
            Statement::DropFunction { name, temporary, if_exists } => {
                self.drop_function(&name, temporary, if_exists)?
            }

            Statement::Variable(change) => self.change_variable(change)?,
            Statement::ExecuteImmediate { text, arguments, into } => {
                return self.execute_immediate(text, arguments, into);
            }

            Statement::Cache { name, lazy, query } => {
                if let Some(query) = query {
                    self.create_temporary_view(
                        &name,
                        ViewScope::Temporary,
                        IfExists::Fail,
                        firesteel_analyzer::View::Query(self.catalog().define(query)),
                    )?;
                }
                self.cache_table(name, lazy, None)?;
            }
            Statement::Uncache { name, if_exists: true } if !self.has_table(&name) => {}
            Statement::Uncache { name, .. } => self.uncache(&self.analyze(&Relation::table(name))?),
            Statement::ClearCache => self.clear_cache(),
            Statement::RefreshTable(name) => self.refresh_table(name)?,
            Statement::RefreshPath(path) => self.refresh_path(&path),
        }
        Ok(Rows::default())
    }

    fn set(&self, key: &str, value: &str) -> Result<Rows> {
        self.session.set(key, value)?;
        pairs([(key, value)])
    }
}

fn pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Rows> {
    let rows = pairs.into_iter().map(|(key, value)| [Datum::text(key), Datum::text(value)]);
    Rows::table("key string not null, value string not null", rows)
}

fn set_properties(properties: &mut Options, changed: Options) {
    properties.retain(|(old, _)| changed.iter().all(|(new, _)| new != old));
    properties.extend(changed);
}
