//! `cache`, `persist` and `checkpoint`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_analyzer::{Qualified, analyze_qualified};
use firesteel_plan::Plan;
use firesteel_syntax::{Expression, Name, Relation};
use firesteel_types::Result;

use crate::request::Request;
use crate::wire::local_fields;
use crate::wire::proto::StorageLevel;

const NOT_STORED: StorageLevel =
    StorageLevel { use_disk: false, use_memory: false, use_off_heap: false, deserialized: false, replication: 1 };
const MEMORY_AND_DISK: StorageLevel =
    StorageLevel { use_disk: true, use_memory: true, deserialized: true, ..NOT_STORED };

impl Request<'_> {
    pub fn cache(&self, plan: &Plan, plan_id: Option<i64>, level: Option<StorageLevel>) -> Result<()> {
        let table = self
            .session
            .edit_catalog(|catalog| catalog.cache(plan, plan_id).map(|()| catalog.cached(plan).cloned()))?;
        let mut levels = self.session.storage_levels.lock();
        levels.retain(|(table, _)| table.strong_count() > 0);
        levels.extend(table.map(|table| (Arc::downgrade(&table), level.unwrap_or(MEMORY_AND_DISK))));
        Ok(())
    }

    pub fn storage_level(&self, plan: &Plan) -> StorageLevel {
        let Some(table) = self.catalog().cached(plan).map(Arc::downgrade) else { return NOT_STORED };
        let levels = self.session.storage_levels.lock();
        levels.iter().find(|(known, _)| known.ptr_eq(&table)).map_or(MEMORY_AND_DISK, |(_, level)| *level)
    }

    pub fn uncache(&self, plan: &Plan) {
        if let Some(table) = self.session.edit_catalog(|catalog| catalog.uncache(plan)) {
            self.session.engine.release(&table);
        }
    }

    /// For a table or view that is about to go, and may already be broken.
    pub(super) fn uncache_if_readable(&self, name: Name) {
        let caches_anything = self.session.storage_levels.lock().iter().any(|(table, _)| table.strong_count() > 0);
        if caches_anything && let Ok(plan) = self.analyze(&Relation::table(name)) {
            self.uncache(&plan);
        }
    }

    pub(super) fn clear_cache(&self) {
        let tables = std::mem::take(&mut *self.session.storage_levels.lock());
        tables.iter().filter_map(|(table, _)| table.upgrade()).for_each(|table| self.session.engine.release(&table));
        self.session.edit_catalog(|catalog| catalog.clear_cache());
    }

    pub(super) fn cache_table(&self, name: Name, lazy: bool, level: Option<StorageLevel>) -> Result<()> {
        let table = Relation::table(name);
        self.cache(&self.analyze(&table)?, None, level)?;
        if !lazy {
            self.rows(&self.analyze(&table.project(vec![Expression::call("count", vec![Expression::int(1)])]))?)?;
        }
        Ok(())
    }

    pub(super) fn refresh_table(&self, name: Name) -> Result<()> {
        let table = Relation::table(name);
        let stale = self.analyze(&table)?;
        self.session.edit_catalog(|catalog| catalog.refresh_files_of(&stale));
        let plan = self.analyze(&table)?;
        let level = self.storage_level(&plan);
        if level != NOT_STORED {
            self.uncache(&plan);
            self.cache(&plan, None, Some(level))?;
        }
        Ok(())
    }

    pub(super) fn refresh_path(&self, path: &str) {
        self.session.edit_catalog(|catalog| catalog.refresh_path(path));
    }

    /// Keeps the relation's rows, which unlike a cache are never computed again, and gives their id.
    pub fn checkpoint(&self, relation: &Relation) -> Result<String> {
        let Qualified { plan, qualifiers } = analyze_qualified(relation, &self.catalog(), self.config(), self)?;
        Ok(self.name_checkpoint(Qualified { plan: self.query().checkpoint(&self.start(&plan)?)?, qualifiers }))
    }

    /// The same for rows from the client. `schema` is as in a `LocalRelation`.
    pub fn keep(&self, batches: &[RecordBatch], schema: Option<&str>) -> Result<String> {
        Ok(self.name_checkpoint(self.query().keep(batches, &local_fields(schema, batches.first())?)?.into()))
    }

    fn name_checkpoint(&self, rows: Qualified) -> String {
        let id = uuid::Uuid::new_v4().to_string();
        self.session.edit_catalog(|catalog| catalog.checkpoints.insert(&id, rows));
        id
    }
}
