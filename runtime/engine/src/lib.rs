//! Runs typed plans. Chains of row operators become kernel stages, joins, sorts and windows
//! move whole rows, and Python is reached only through the [`Python`] trait.

mod aggregate;
mod cache;
mod checkpoint;
mod chunk;
mod compact;
mod execute;
mod explain;
mod gather;
mod kernel;
mod memory;
mod parallel;
mod placement;
mod profile;
mod python;
mod query;
mod relational;
mod report;
mod rows;
mod sources;
mod spill;
mod stage;
mod write;

use std::sync::Arc;

use firesteel_plan::CachedTable;
use firesteel_types::Config;

pub use placement::{DeviceReport, devices};
pub use profile::OperatorReport;
pub use python::*;
pub use query::Query;
pub use report::{Entry, Report, StageReport, UdfReport};
pub use stage::PreparedStage;

/// What outlives a query: the way to Python, and the cached tables.
#[derive(Clone)]
pub struct Engine {
    python: Arc<dyn Python>,
    caches: Arc<cache::Caches>,
}

impl Engine {
    pub fn new(python: Arc<dyn Python>) -> Engine {
        Engine { python, caches: Arc::default() }
    }

    pub fn python(&self) -> &Arc<dyn Python> {
        &self.python
    }

    pub fn query(&self, config: &Config) -> Query {
        Query::new(self.clone(), config.clone())
    }

    /// Frees the rows of the cached tables and checkpoints that no plan reads any longer.
    pub fn release_unread(&self) {
        self.caches.shrink_to(usize::MAX);
    }

    /// Frees a cached table's rows. A plan that still reads it computes them again.
    pub fn release(&self, table: &Arc<CachedTable>) {
        self.caches.release(table);
    }
}
