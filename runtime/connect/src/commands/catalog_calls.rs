//! `spark.catalog`. A call that has a SQL statement becomes that statement.

use firesteel_analyzer::{CATALOG_NAME, Catalog};
use firesteel_syntax::{
    DatabaseDefinition, Listing, Name, PartitionChange, Relation, Statement, TableDefinition, ViewScope,
    parse_table_name,
};
use firesteel_types::{Datum, Error, Result};

use super::databases::routine_not_found;
use super::listing::{Entry, entry, functions_in, matching, tables_in};
use super::names;
use crate::request::Request;
use crate::results::{Rows, optional_text};
use crate::wire::proto::catalog::CatType;
use crate::wire::{decode_fields, options, proto};

impl Request<'_> {
    pub fn catalog_call(&self, call: CatType, plan_id: i64) -> Result<Rows> {
        let name = parse_table_name;
        self.statement(match call {
            CatType::SetCurrentCatalog(it) => Statement::UseCatalog(it.catalog_name),
            CatType::SetCurrentDatabase(it) => Statement::UseDatabase(name(&it.db_name)?),
            CatType::CreateDatabase(it) => Statement::CreateDatabase(DatabaseDefinition {
                name: name(&it.db_name)?,
                if_not_exists: it.if_not_exists,
                properties: options(it.properties),
                ..DatabaseDefinition::default()
            }),
            CatType::DropDatabase(it) => {
                Statement::DropDatabase { name: name(&it.db_name)?, if_exists: it.if_exists, cascade: it.cascade }
            }
            CatType::CreateTable(it) => return self.create_table_once(it, plan_id),
            CatType::DropTable(it) => {
                Statement::DropTable { name: name(&it.table_name)?, if_exists: it.if_exists, view: false }
            }
            CatType::DropView(it) => {
                Statement::DropTable { name: name(&it.view_name)?, if_exists: it.if_exists, view: true }
            }
            CatType::DropTempView(it) => {
                return Rows::answer(self.drop_temporary_view(&it.view_name, ViewScope::Temporary));
            }
            CatType::DropGlobalTempView(it) => {
                return Rows::answer(self.drop_temporary_view(&it.view_name, ViewScope::Global));
            }
            CatType::TruncateTable(it) => Statement::Truncate(name(&it.table_name)?),
            CatType::RefreshTable(proto::RefreshTable { table_name })
            | CatType::AnalyzeTable(proto::AnalyzeTable { table_name, .. }) => {
                Statement::RefreshTable(name(&table_name)?)
            }
            CatType::RecoverPartitions(it) => Statement::Partitions(name(&it.table_name)?, PartitionChange::RECOVER),
            CatType::RefreshByPath(it) => Statement::RefreshPath(it.path),
            CatType::CacheTable(it) => {
                return self.cache_table(name(&it.table_name)?, true, it.storage_level).map(|()| Rows::default());
            }
            CatType::UncacheTable(it) => Statement::Uncache { name: name(&it.table_name)?, if_exists: false },
            CatType::ClearCache(_) => Statement::ClearCache,
            CatType::ListPartitions(it) => Statement::Show(Listing::Partitions(name(&it.table_name)?, vec![])),
            CatType::GetTableProperties(it) => {
                Statement::Show(Listing::Properties { table: name(&it.table_name)?, key: None })
            }
            CatType::GetCreateTableString(it) if !it.as_serde => {
                Statement::Show(Listing::CreateTable(name(&it.table_name)?))
            }
            question => return self.catalog_question(question),
        })
    }

    fn create_table_once(&self, call: proto::CreateTable, plan_id: i64) -> Result<Rows> {
        let name = parse_table_name(&call.table_name)?;
        if self.session.created_tables.lock().contains(&plan_id) {
            return self.rows(&self.analyze(&Relation::table(name))?);
        }
        self.create_table(TableDefinition {
            name,
            fields: call.schema.as_ref().map(decode_fields).transpose()?.unwrap_or_default().to_vec(),
            format: call.source,
            location: call.path,
            options: options(call.options),
            comment: call.description.filter(|text| !text.is_empty()),
            ..TableDefinition::default()
        })?;
        self.session.created_tables.lock().insert(plan_id);
        Ok(Rows::default())
    }

    fn catalog_question(&self, question: CatType) -> Result<Rows> {
        let catalog = self.catalog();
        let database = |name: Option<String>| name.as_deref().map(parse_table_name).transpose();
        match question {
            CatType::CurrentCatalog(_) => Rows::texts("value", [CATALOG_NAME]),
            CatType::ListCatalogs(it) => {
                let rows =
                    matching([CATALOG_NAME], it.pattern).into_iter().map(|name| [Datum::text(name), Datum::Null]);
                Rows::table("name string, description string", rows)
            }
            CatType::CurrentDatabase(_) => Rows::texts("value", [&catalog.current_database]),
            CatType::ListDatabases(it) => {
                self.databases(&catalog, &matching(catalog.databases.iter().map(|it| it.0), it.pattern))
            }
            CatType::GetDatabase(it) => {
                self.databases(&catalog, &[&names::database_name(&parse_table_name(&it.db_name)?)?])
            }
            CatType::DatabaseExists(it) => {
                let name = parse_table_name(&it.db_name).and_then(|name| names::database_name(&name));
                Rows::answer(name.is_ok_and(|name| catalog.databases.get(&name).is_some()))
            }
            CatType::ListTables(it) => tables(tables_in(&catalog, database(it.db_name)?, it.pattern)?),
            CatType::ListViews(it) => {
                tables(tables_in(&catalog, database(it.db_name)?, it.pattern)?.into_iter().filter(Entry::is_view))
            }
            CatType::GetTable(it) => tables([entry(&catalog, &full_name(it.db_name, it.table_name)?)?]),
            CatType::TableExists(it) => Rows::answer(self.has_table(&full_name(it.db_name, it.table_name)?)),
            CatType::ListColumns(it) => self.columns(&catalog, full_name(it.db_name, it.table_name)?),
            CatType::IsCached(it) => Rows::answer(
                catalog.cached(&self.analyze(&Relation::table(parse_table_name(&it.table_name)?))?).is_some(),
            ),
            CatType::ListFunctions(it) => {
                let database = it.db_name.as_ref().unwrap_or(&catalog.current_database);
                functions(functions_in(&catalog, database, true, true, it.pattern)?)
            }
            CatType::FunctionExists(it) => {
                Rows::answer(function(&catalog, &full_name(it.db_name, it.function_name)?).is_ok())
            }
            CatType::GetFunction(it) => functions([function(&catalog, &full_name(it.db_name, it.function_name)?)?]),
            _ => Err(Error::unsupported("Hive tables")),
        }
    }

    fn databases(&self, catalog: &Catalog, chosen: &[&str]) -> Result<Rows> {
        let row = |name: &&str| {
            let database = names::database(catalog, name)?;
            let location = format!("file:{}", self.database_folder(database)?.display());
            Ok([name, CATALOG_NAME, database.comment.as_deref().unwrap_or_default(), &location].map(Datum::text))
        };
        let rows: Vec<_> = chosen.iter().map(row).collect::<Result<_>>()?;
        Rows::table("name string, catalog string, description string, locationUri string", rows)
    }

    fn columns(&self, catalog: &Catalog, name: Name) -> Result<Rows> {
        let entry = entry(catalog, &name)?;
        let fields = self.columns_of(name)?;
        let rows = fields.iter().map(|field| {
            let is_partition = entry.partition_by().iter().any(|name| **name == *field.name);
            let [nullable, is_partition, no] = [field.nullable, is_partition, false].map(Datum::Bool);
            let (name, data_type) = (Datum::text(&field.name), Datum::text(field.data_type.to_string()));
            [name, optional_text(field.comment()), data_type, nullable, is_partition, no.clone(), no]
        });
        let schema = "name string, description string, dataType string, \
                      nullable boolean, isPartition boolean, isBucket boolean, isCluster boolean";
        Rows::table(schema, rows)
    }
}

/// Beside a database's name, a table's is taken as it stands.
fn full_name(database: Option<String>, name: String) -> Result<Name> {
    match database {
        Some(database) => Ok(vec![database, name]),
        None => parse_table_name(&name),
    }
}

/// The built-in, temporary or permanent function that a name means, with its database.
fn function(catalog: &Catalog, name: &[String]) -> Result<(Option<String>, String)> {
    let (database, own) = names::qualified(catalog, name)?;
    let mut candidates = functions_in(catalog, &database, true, true, None)?.into_iter();
    let found =
        candidates.find(|(database, it)| it.eq_ignore_ascii_case(&own) && (name.len() == 1 || database.is_some()));
    found.ok_or_else(|| routine_not_found("UNRESOLVED_ROUTINE", name))
}

fn tables(entries: impl IntoIterator<Item = Entry>) -> Result<Rows> {
    let rows = entries.into_iter().map(|entry| {
        let namespace = Datum::List(entry.database.iter().map(Datum::text).collect());
        let catalog = optional_text(entry.table.as_ref().map(|_| CATALOG_NAME));
        let comment = optional_text(entry.table.as_ref().and_then(|table| table.comment.as_ref()));
        [
            Datum::text(&entry.name),
            catalog,
            namespace,
            comment,
            Datum::text(entry.kind()),
            Datum::Bool(entry.table.is_none()),
        ]
    });
    Rows::table(
        "name string, catalog string, namespace array<string>, description string, tableType string, isTemporary boolean",
        rows,
    )
}

fn functions(functions: impl IntoIterator<Item = (Option<String>, String)>) -> Result<Rows> {
    let rows = functions.into_iter().map(|(database, name)| {
        let namespace = database.as_ref().map_or(Datum::Null, |database| Datum::List(vec![Datum::text(database)]));
        let catalog = optional_text(database.as_ref().map(|_| CATALOG_NAME));
        [Datum::text(name), catalog, namespace, Datum::Null, Datum::Null, Datum::Bool(database.is_none())]
    });
    Rows::table(
        "name string, catalog string, namespace array<string>, description string, className string, isTemporary boolean",
        rows,
    )
}
