//! What makes a folder a table of the catalog.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

/// Stands for one table, and equals only its own clones. Every plan that reads the table shares it, so views and
/// caches follow the table's partitions.
#[derive(Clone, Debug)]
pub struct Named(Arc<Mutex<Option<BTreeSet<String>>>>);

impl Named {
    /// With `partitions`, which are folders under the table's own, any others there are not its rows.
    pub fn new(partitions: Option<BTreeSet<String>>) -> Named {
        Named(Arc::new(Mutex::new(partitions)))
    }

    pub fn partitions(&self) -> Option<BTreeSet<String>> {
        self.0.lock().clone()
    }

    /// Does nothing for a table that takes every folder.
    pub fn change_partitions(&self, change: impl FnOnce(&mut BTreeSet<String>)) {
        if let Some(partitions) = &mut *self.0.lock() {
            change(partitions);
        }
    }
}

impl PartialEq for Named {
    fn eq(&self, other: &Named) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Named {}
