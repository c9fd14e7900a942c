//! What is known of a DataFrame from its first analysis. The client sends a DataFrame's whole plan with every
//! request, but its files should be listed, its pivot values found and its views looked up only once.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_files::FileTable;
use firesteel_types::{Datum, Result};
use parking_lot::Mutex;

use super::{Catalog, Namespace, View};

#[derive(Debug, Default)]
pub struct Memory {
    pub rows: Remembered<Arc<[Vec<Datum>]>, 256>,
    /// The files that were listed. These change answers, as do the views, so none is let go early.
    pub tables: Remembered<Arc<FileTable>, { usize::MAX }>,
    /// The temporary views that a query used, by their quoted names.
    pub views: Remembered<Namespace<View>, { usize::MAX }>,
}

impl Catalog {
    /// For when the client no longer holds the DataFrame.
    pub fn forget(&self, plan_id: i64) {
        self.memory.tables.0.lock().remove(&plan_id);
        self.memory.rows.0.lock().remove(&plan_id);
        self.memory.views.0.lock().remove(&plan_id);
    }
}

/// By plan id. Past the capacity, the oldest DataFrame is forgotten.
#[derive(Debug)]
pub struct Remembered<T, const CAPACITY: usize>(pub(super) Mutex<BTreeMap<i64, T>>);

impl<T, const CAPACITY: usize> Default for Remembered<T, CAPACITY> {
    fn default() -> Self {
        Remembered(Mutex::default())
    }
}

impl<T: Clone, const CAPACITY: usize> Remembered<T, CAPACITY> {
    pub fn get(&self, plan_id: i64) -> Option<T> {
        self.0.lock().get(&plan_id).cloned()
    }

    pub fn insert(&self, plan_id: i64, value: T) {
        let mut known = self.0.lock();
        known.insert(plan_id, value);
        if known.len() > CAPACITY {
            known.pop_first();
        }
    }

    pub fn get_or_find(&self, plan_id: Option<i64>, find: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(plan_id) = plan_id else { return find() };
        self.get(plan_id).map_or_else(|| find().inspect(|found| self.insert(plan_id, found.clone())), Ok)
    }
}
