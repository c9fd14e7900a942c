//! What a session has named: views, tables, functions and cached plans. Nothing here is stored on disk.

mod cache;
mod memory;
mod namespace;

use std::sync::Arc;

use firesteel_files::Named;
use firesteel_plan::Plan;
use firesteel_syntax::{Options, PythonUdtf, Relation, SqlFunction};
use firesteel_types::{DataType, Datum, Error, Fields, PythonUdf, Result, quote_name};

pub use cache::CachedPlans;
pub use namespace::Namespace;

/// The name of the one catalog.
pub const CATALOG_NAME: &str = "spark_catalog";
pub const DEFAULT_DATABASE: &str = "default";
/// The database that global temporary views appear in.
pub const GLOBAL_DATABASE: &str = "global_temp";

/// Cheap to clone, so a query works from a copy.
#[derive(Clone, Debug)]
pub struct Catalog {
    pub temp_views: Namespace<View>,
    pub global_views: Namespace<View>,
    /// The temporary functions.
    pub functions: Functions,
    pub databases: Namespace<Database>,
    pub current_database: String,
    pub variables: Namespace<(Datum, DataType)>,
    /// What `RelationKind::Checkpointed` reads.
    pub checkpoints: Namespace<Qualified>,
    pub cached: CachedPlans,
    pub(crate) memory: Arc<memory::Memory>,
}

#[derive(Clone, Debug)]
pub enum View {
    /// Made from the DataFrame with this plan id, whose names were resolved then.
    Frame(Plan, Option<i64>),
    Query(Definition),
}

/// A plan whose columns keep the table names or aliases that they had.
#[derive(Clone, Debug)]
pub struct Qualified {
    pub plan: Plan,
    /// For each column, or else empty.
    pub qualifiers: Vec<Vec<String>>,
}

impl From<Plan> for Qualified {
    fn from(plan: Plan) -> Qualified {
        Qualified { plan, qualifiers: Vec::new() }
    }
}

/// A view made by SQL. Its names are resolved at each use, in the database that was current when it was made.
#[derive(Clone, Debug)]
pub struct Definition {
    pub query: Relation,
    pub(crate) database: String,
}

/// A scalar function and a table function may have the same name.
#[derive(Clone, Debug, Default)]
pub struct Functions {
    pub scalar: Namespace<Function>,
    pub table: Namespace<Function>,
}

#[derive(Clone, Debug)]
pub enum Function {
    Python(Arc<PythonUdf>),
    PythonTable(PythonUdtf),
    Sql(Arc<SqlFunction>),
}

#[derive(Clone, Debug, Default)]
pub struct Database {
    pub location: String,
    pub comment: Option<String>,
    pub properties: Options,
    pub tables: Namespace<Table>,
    pub functions: Functions,
}

/// A table or a permanent view.
#[derive(Clone, Debug)]
pub struct Table {
    /// With the partition columns last. A Delta table's log overrules these.
    pub fields: Fields,
    pub source: Source,
    pub comment: Option<String>,
    pub properties: Options,
}

#[derive(Clone, Debug)]
pub enum Source {
    Files { format: String, location: String, options: Options, partition_by: Vec<String>, managed: bool, named: Named },
    View { text: String, definition: Definition },
}

impl Default for Catalog {
    fn default() -> Catalog {
        let mut databases = Namespace::default();
        databases.insert(DEFAULT_DATABASE, Database::default());
        Catalog {
            temp_views: Namespace::default(),
            global_views: Namespace::default(),
            functions: Functions::default(),
            databases,
            current_database: DEFAULT_DATABASE.to_owned(),
            variables: Namespace::default(),
            checkpoints: Namespace::default(),
            cached: Arc::default(),
            memory: Arc::default(),
        }
    }
}

impl Catalog {
    pub fn define(&self, query: Relation) -> Definition {
        Definition { query, database: self.current_database.clone() }
    }

    /// Splits the name of a table or permanent function into its database and its own name.
    pub fn qualify<'a>(&'a self, name: &'a [String]) -> Result<(&'a str, &'a str)> {
        match name {
            [own] => Ok((&self.current_database, own)),
            [database, own] => Ok((database, own)),
            [catalog, database, own] if catalog.eq_ignore_ascii_case(CATALOG_NAME) => Ok((database, own)),
            _ => Err(Error::analysis(
                "REQUIRES_SINGLE_PART_NAMESPACE",
                format!("{CATALOG_NAME} requires a single-part namespace, but got {}.", quote_name(name)),
            )),
        }
    }

    /// The temporary view with this name, local or global. It hides a table of the same name.
    pub fn view(&self, name: &[String]) -> Option<&View> {
        match name {
            [own] => self.temp_views.get(own),
            [database, own] if database.eq_ignore_ascii_case(GLOBAL_DATABASE) => self.global_views.get(own),
            _ => None,
        }
    }

    pub fn table(&self, name: &[String]) -> Option<&Table> {
        let (database, own) = self.qualify(name).ok()?;
        self.databases.get(database)?.tables.get(own)
    }

    /// A temporary function hides a permanent one. `kind` picks the scalar or the table functions.
    pub fn function(&self, name: &[String], kind: fn(&Functions) -> &Namespace<Function>) -> Option<&Function> {
        let temporary = if let [own] = name { kind(&self.functions).get(own) } else { None };
        temporary.or_else(|| {
            let (database, own) = self.qualify(name).ok()?;
            kind(&self.databases.get(database)?.functions).get(own)
        })
    }
}

/// A variable's name may come after `session` or `system.session`.
pub fn without_session(name: &[String]) -> &[String] {
    let starts_with =
        |words: &&[&str]| words.len() < name.len() && words.iter().zip(name).all(|(a, b)| a.eq_ignore_ascii_case(b));
    &name[[&["system", "session"][..], &["session"]].into_iter().find(starts_with).map_or(0, <[_]>::len)..]
}
