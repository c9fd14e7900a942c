//! `SHOW` and `DESCRIBE`.

use firesteel_analyzer::{CATALOG_NAME, Catalog, Functions, GLOBAL_DATABASE, Source, Table};
use firesteel_syntax::{DECLARED_TEXT_TYPE, Listing, Name, Options, Relation};
use firesteel_types::{Datum, Field, Fields, Result, quote_if_needed, quote_text};

use super::{names, pairs};
use crate::request::Request;
use crate::results::{Rows, optional_text};

const DESCRIPTION: &str = "col_name string not null, data_type string not null, comment string";
const FACTS: &str = "info_name string not null, info_value string";

/// A table or view. A temporary view has no `table`, and a local one no database.
pub struct Entry {
    pub database: Option<String>,
    pub name: String,
    pub table: Option<Table>,
}

impl Entry {
    pub fn kind(&self) -> &'static str {
        match self.table.as_ref().map(|table| &table.source) {
            None => "TEMPORARY",
            Some(Source::View { .. }) => "VIEW",
            Some(Source::Files { managed: true, .. }) => "MANAGED",
            Some(Source::Files { .. }) => "EXTERNAL",
        }
    }

    pub fn is_view(&self) -> bool {
        matches!(self.kind(), "TEMPORARY" | "VIEW")
    }

    pub fn partition_by(&self) -> &[String] {
        match self.table.as_ref().map(|table| &table.source) {
            Some(Source::Files { partition_by, .. }) => partition_by,
            _ => &[],
        }
    }
}

impl Request<'_> {
    pub(super) fn listing(&self, listing: Listing) -> Result<Rows> {
        let catalog = self.catalog();
        let entries = |column: &str, entries: Vec<Entry>| {
            let row = |it: Entry| {
                [Datum::text(it.database.unwrap_or_default()), Datum::text(it.name), Datum::Bool(it.table.is_none())]
            };
            Rows::table(
                &format!("namespace string, {column} string, isTemporary boolean"),
                entries.into_iter().map(row),
            )
        };
        match listing {
            Listing::Catalogs { pattern } => Rows::texts("catalog", matching([CATALOG_NAME], pattern)),
            Listing::Databases { pattern } => {
                Rows::texts("namespace", matching(catalog.databases.iter().map(|it| it.0), pattern))
            }
            Listing::CurrentDatabase => Rows::table(
                "catalog string, namespace string",
                [[CATALOG_NAME, &catalog.current_database].map(Datum::text)],
            ),
            Listing::Tables { database, pattern } => entries("tableName", tables_in(&catalog, database, pattern)?),
            Listing::Views { database, pattern } => entries(
                "viewName",
                tables_in(&catalog, database, pattern)?.into_iter().filter(Entry::is_view).collect(),
            ),
            Listing::Functions { user, system, pattern } => {
                let functions = functions_in(&catalog, &catalog.current_database, user, system, pattern)?.into_iter();
                let prefix =
                    |database: Option<String>| database.map(|it| format!("{CATALOG_NAME}.{it}.")).unwrap_or_default();
                Rows::texts("function", functions.map(|(database, name)| prefix(database) + &name))
            }
            Listing::Columns(name) => Rows::texts("col_name", self.columns_of(name)?.iter().map(|field| &field.name)),
            Listing::Partitions(name, chosen) => Rows::texts("partition", self.partitions(&name, &chosen)?),
            Listing::Properties { table, key } => {
                let mut properties = entry(&catalog, &table)?.table.map(|table| table.properties).unwrap_or_default();
                properties.retain(|(name, _)| key.as_ref().is_none_or(|key| key == name));
                properties.sort();
                pairs(properties.iter().map(|(key, value)| (key.as_str(), value.as_str())))
            }
            Listing::CreateTable(name) => Rows::texts("createtab_stmt", [create_statement(&catalog, &name)?]),
            Listing::Database { name, extended } => self.describe_database(&name, extended),
            Listing::Table { name, extended } => self.describe_table(name, extended),
            Listing::Column { table, column } => {
                let fields = self
                    .analyze(&Relation::table(table).project(vec![
                        firesteel_syntax::ExpressionKind::Column { name: column, plan_id: None }.into(),
                    ]))?
                    .fields();
                let [name, data_type, comment] = description(&fields[0]);
                let comment = if comment.is_null() { Datum::text("NULL") } else { comment };
                let facts = [("col_name", name), ("data_type", data_type), ("comment", comment)];
                Rows::table(FACTS, facts.map(|(name, value)| [Datum::text(name), value]))
            }
            Listing::Query(query) => Rows::table(DESCRIPTION, self.analyze(&query)?.fields().iter().map(description)),
        }
    }

    pub(super) fn columns_of(&self, name: Name) -> Result<Fields> {
        match entry(&self.catalog(), &name)?.table {
            Some(Table { source: Source::Files { .. }, .. }) => Ok(self.stored_table(&name)?.0.fields),
            Some(view) => Ok(view.fields),
            None => Ok(self.analyze(&Relation::table(name))?.fields()),
        }
    }

    fn describe_database(&self, name: &[String], extended: bool) -> Result<Rows> {
        let (name, catalog) = (names::database_name(name)?, self.catalog());
        let database = names::database(&catalog, &name)?;
        let mut facts = vec![
            ("Catalog Name", CATALOG_NAME.to_owned()),
            ("Namespace Name", name),
            ("Comment", database.comment.clone().unwrap_or_default()),
            ("Location", format!("file:{}", self.database_folder(database)?.display())),
        ];
        facts.extend(extended.then(|| ("Properties", listed(&database.properties))));
        Rows::table(FACTS, facts.into_iter().map(|(name, value)| [Datum::text(name), Datum::text(value)]))
    }

    fn describe_table(&self, name: Name, extended: bool) -> Result<Rows> {
        let entry = entry(&self.catalog(), &name)?;
        let fields = self.columns_of(name)?;
        let line = |name: &str, value: &str| [name, value, ""].map(Datum::text);
        let mut rows: Vec<_> = fields.iter().map(description).collect();
        if !entry.partition_by().is_empty() {
            rows.extend([line("# Partition Information", ""), ["# col_name", "data_type", "comment"].map(Datum::text)]);
            rows.extend(
                fields
                    .iter()
                    .filter(|field| entry.partition_by().iter().any(|name| **name == *field.name))
                    .map(description),
            );
        }
        if let (true, Some(table)) = (extended, &entry.table) {
            rows.extend([line("", ""), line("# Detailed Table Information", ""), line("Catalog", CATALOG_NAME)]);
            rows.extend(entry.database.iter().map(|database| line("Database", database)));
            rows.extend([line("Table", &entry.name), line("Type", entry.kind())]);
            rows.extend(table.comment.iter().map(|comment| line("Comment", comment)));
            rows.extend((!table.properties.is_empty()).then(|| line("Table Properties", &listed(&table.properties))));
            match &table.source {
                Source::View { text, .. } => rows.push(line("View Text", text)),
                Source::Files { format, location, .. } => {
                    rows.extend([line("Provider", format), line("Location", &format!("file:{location}"))]);
                }
            }
        }
        Rows::table(DESCRIPTION, rows)
    }
}

pub fn matching<'a>(names: impl IntoIterator<Item = &'a str>, pattern: Option<String>) -> Vec<&'a str> {
    let matches = names::matcher(pattern.as_deref());
    names.into_iter().filter(|name| matches(name)).collect()
}

pub fn entry(catalog: &Catalog, name: &[String]) -> Result<Entry> {
    if let (Some(_), [database @ .., own]) = (catalog.view(name), name) {
        return Ok(Entry { database: database.first().cloned(), name: own.clone(), table: None });
    }
    let (database, own) = names::qualified(catalog, name)?;
    Ok(Entry { database: Some(database), name: own, table: Some(names::table(catalog, name)?.clone()) })
}

/// A database's tables and views, and then the temporary views.
pub fn tables_in(catalog: &Catalog, database: Option<Name>, pattern: Option<String>) -> Result<Vec<Entry>> {
    let database = database.map_or_else(|| Ok(catalog.current_database.clone()), |name| names::database_name(&name))?;
    let within = |name: &str, table: Option<&Table>| Entry {
        database: Some(database.clone()),
        name: name.to_owned(),
        table: table.cloned(),
    };
    let mut entries: Vec<Entry> = match database.as_str() {
        GLOBAL_DATABASE => catalog.global_views.iter().map(|(name, _)| within(name, None)).collect(),
        _ => {
            names::database(catalog, &database)?.tables.iter().map(|(name, table)| within(name, Some(table))).collect()
        }
    };
    entries.extend(catalog.temp_views.iter().map(|(name, _)| Entry { database: None, ..within(name, None) }));
    let matches = names::matcher(pattern.as_deref());
    entries.retain(|entry| matches(&entry.name));
    Ok(entries)
}

/// The names of functions, each with its database if it is a permanent one.
pub fn functions_in(
    catalog: &Catalog,
    database: &str,
    user: bool,
    system: bool,
    pattern: Option<String>,
) -> Result<Vec<(Option<String>, String)>> {
    let names_in = |functions: &Functions| -> Vec<String> {
        functions.scalar.iter().chain(functions.table.iter()).map(|(name, _)| name.to_owned()).collect()
    };
    let mut functions = vec![];
    if system {
        functions.extend(firesteel_functions::names().map(|name| (None, name.to_string())));
    }
    if user {
        let permanent = names_in(&names::database(catalog, database)?.functions);
        functions.extend(names_in(&catalog.functions).into_iter().map(|name| (None, name)));
        functions.extend(permanent.into_iter().map(|name| (Some(database.to_owned()), name)));
    }
    let matches = names::matcher(pattern.as_deref());
    functions.retain(|(_, name)| matches(name));
    functions.sort();
    functions.dedup();
    Ok(functions)
}

fn description(field: &Field) -> [Datum; 3] {
    let data_type = field.metadata_text(DECLARED_TEXT_TYPE).unwrap_or_else(|| field.data_type.to_string());
    [Datum::text(&field.name), Datum::text(data_type), optional_text(field.comment())]
}

fn listed(properties: &Options) -> String {
    format!("[{}]", properties.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(", "))
}

fn create_statement(catalog: &Catalog, name: &[String]) -> Result<String> {
    let (table, (database, own)) = (names::table(catalog, name)?, names::qualified(catalog, name)?);
    let block = |items: Vec<String>| format!("(\n  {})", items.join(",\n  "));
    let entries = |title: &str, entries: &Options| {
        let entry = |(key, value): &(String, String)| format!("{} = {}", quote_text(key), quote_text(value));
        (!entries.is_empty()).then(|| format!("{title} {}", block(entries.iter().map(entry).collect())))
    };
    let name = format!("{CATALOG_NAME}.{database}.{own}");
    let comment = table.comment.as_deref().map(|comment| format!("COMMENT {}", quote_text(comment)));
    let properties = entries("TBLPROPERTIES", &table.properties);
    let clauses = match &table.source {
        Source::View { text, .. } => {
            let columns = block(table.fields.iter().map(|field| quote_if_needed(&field.name)).collect());
            vec![Some(format!("CREATE VIEW {name} {columns}")), comment, properties, Some(format!("AS {text}"))]
        }
        Source::Files { format, location, options, partition_by, managed, .. } => {
            let columns = block(table.fields.iter().map(Field::to_ddl).collect());
            let keys = partition_by.iter().map(|name| quote_if_needed(name)).collect::<Vec<_>>().join(", ");
            vec![
                Some(format!("CREATE TABLE {name} {columns}\nUSING {format}")),
                entries("OPTIONS", options),
                (!keys.is_empty()).then(|| format!("PARTITIONED BY ({keys})")),
                comment,
                (!managed).then(|| format!("LOCATION {}", quote_text(&format!("file:{location}")))),
                properties,
            ]
        }
    };
    Ok(clauses.into_iter().flatten().map(|clause| clause + "\n").collect())
}
