//! What one `SparkSession` remembers between requests.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use firesteel_analyzer::{CachedPlans, Catalog, DEFAULT_DATABASE, Database, Namespace, View};
use firesteel_engine::{Engine, Query, Report};
use firesteel_plan::CachedTable;
use firesteel_types::Config;
use parking_lot::Mutex;

use crate::settings::machine_defaults;
use crate::wire::proto::StorageLevel;

/// What `persist` was given. It is only ever reported back.
type StorageLevels = Arc<Mutex<Vec<(Weak<CachedTable>, StorageLevel)>>>;

pub struct Session {
    pub id: String,
    pub engine: Engine,
    pub config: Mutex<Config>,
    pub storage_levels: StorageLevels,
    /// The plan ids of `createTable` calls that have run. The same plan, sent again, reads the table.
    pub created_tables: Mutex<HashSet<i64>>,
    pub running: Mutex<Vec<Arc<Operation>>>,
    pub latest_query: Mutex<Option<Query>>,
    catalog: Mutex<Catalog>,
    shared: Arc<Mutex<SharedCatalog>>,
}

/// A request that is being answered.
pub struct Operation {
    pub id: String,
    pub tags: Vec<String>,
    pub query: Query,
}

/// The part of the catalog that all of a server's sessions see.
pub struct SharedCatalog {
    databases: Namespace<Database>,
    global_views: Namespace<View>,
    cached: CachedPlans,
    storage_levels: StorageLevels,
}

impl Default for SharedCatalog {
    fn default() -> SharedCatalog {
        let mut databases = Namespace::default();
        let comment = Some("default database".to_owned());
        databases.insert(DEFAULT_DATABASE, Database { comment, ..Database::default() });
        SharedCatalog {
            databases,
            global_views: Namespace::default(),
            cached: Arc::default(),
            storage_levels: Arc::default(),
        }
    }
}

impl Session {
    pub fn new(id: &str, engine: Engine, shared: Arc<Mutex<SharedCatalog>>) -> Session {
        let storage_levels = shared.lock().storage_levels.clone();
        Session {
            id: id.to_owned(),
            engine,
            config: Mutex::new(machine_defaults()),
            storage_levels,
            created_tables: Mutex::default(),
            running: Mutex::default(),
            latest_query: Mutex::default(),
            catalog: Mutex::default(),
            shared,
        }
    }

    pub fn copy_from(&self, other: &Session) {
        let (config, catalog) = (other.config.lock().clone(), other.catalog());
        *self.config.lock() = config;
        *self.catalog.lock() = catalog;
    }

    /// A copy of the catalog as it is now.
    pub fn catalog(&self) -> Catalog {
        self.edit_catalog(|catalog| catalog.clone())
    }

    /// Other requests wait meanwhile, so `edit` must not run a query.
    pub fn edit_catalog<T>(&self, edit: impl FnOnce(&mut Catalog) -> T) -> T {
        let (mut catalog, mut shared) = (self.catalog.lock(), self.shared.lock());
        (catalog.databases, catalog.global_views) = (shared.databases.clone(), shared.global_views.clone());
        catalog.cached = shared.cached.clone();
        let result = edit(&mut catalog);
        (shared.databases, shared.global_views) = (catalog.databases.clone(), catalog.global_views.clone());
        shared.cached = std::mem::take(&mut catalog.cached);
        result
    }

    /// Cancels the running operations that are `chosen`, and gives their ids.
    pub fn interrupt(&self, chosen: impl Fn(&Operation) -> bool) -> Vec<String> {
        let running = self.running.lock();
        let cancelled =
            running.iter().filter(|operation| chosen(operation)).inspect(|operation| operation.query.cancel());
        cancelled.map(|operation| operation.id.clone()).filter(|id| !id.is_empty()).collect()
    }

    pub fn report(&self) -> Option<Report> {
        self.latest_query.lock().as_ref().map(Query::report)
    }
}
