//! Cached plans. As in Spark, a cache serves every query that holds an equivalent plan, however it was written.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use firesteel_files::FileTable;
use firesteel_plan::{CachedTable, Operator, Plan};
use firesteel_types::{Field, Result, with_stack};
use foldhash::HashMap;

use super::{Catalog, View};
use crate::plans;

#[derive(Clone, Debug)]
pub struct Entry {
    /// As analyzed. The table's own plan may read other caches.
    plan: Plan,
    outline: u64,
    plan_id: Option<i64>,
    table: Arc<CachedTable>,
}

impl Catalog {
    /// Makes an analyzed plan ready to run: cached parts read the cache, and scans read the files that are there now.
    pub fn prepare(&self, plan: &Plan) -> Result<Plan> {
        let mut outlines = Outlines::default();
        let prepared = plans::replace_parts(plan, &mut |part| match self.entry(part, &mut outlines) {
            Some(Entry { table, .. }) => {
                let operator = Operator::Cached { table: table.clone(), fields: (0..part.columns().len()).collect() };
                Ok(Some(Plan::new(operator, vec![], part.columns().to_vec())))
            }
            None => refreshed_scan(part, |_| true),
        })?;
        Ok(prepared.unwrap_or_else(|| plan.clone()))
    }

    /// From now on every query that holds this plan reads the cache. `plan_id` is the DataFrame's.
    pub fn cache(&mut self, plan: &Plan, plan_id: Option<i64>) -> Result<()> {
        if self.cached(plan).is_none() {
            let table = Arc::new(CachedTable::of(self.prepare(plan)?));
            let entry = Entry { plan: plan.clone(), outline: Outlines::default().of(plan), plan_id, table };
            Arc::make_mut(&mut self.cached).push(entry);
        }
        Ok(())
    }

    pub fn cached(&self, plan: &Plan) -> Option<&Arc<CachedTable>> {
        self.entry(plan, &mut Outlines::default()).map(|entry| &entry.table)
    }

    pub fn uncache(&mut self, plan: &Plan) -> Option<Arc<CachedTable>> {
        let table = self.cached(plan)?.clone();
        Arc::make_mut(&mut self.cached).retain(|entry| !Arc::ptr_eq(&entry.table, &table));
        Some(table)
    }

    pub fn clear_cache(&mut self) {
        self.cached = Arc::default();
    }

    /// Forgets what is known of the files at or under `path`. What was cached from them is computed again when it
    /// is next read, or is no longer cached if they are gone.
    pub fn refresh_path(&mut self, path: &str) {
        let refresh = |plan: &Plan| plans::replace_parts(plan, &mut |part| refreshed_scan(part, |it| it.reads(path)));
        self.memory.rows.0.lock().clear();
        self.memory.tables.0.lock().retain(|_, table| !table.reads(path));
        for view in self.temp_views.values_mut().chain(self.global_views.values_mut()) {
            // A view whose files are gone reports that when it is used.
            if let View::Frame(plan) = view
                && let Ok(Some(refreshed)) = refresh(plan)
            {
                *plan = refreshed;
            }
        }
        for entry in Arc::unwrap_or_clone(std::mem::take(&mut self.cached)) {
            match refresh(&entry.plan) {
                Ok(None) => Arc::make_mut(&mut self.cached).push(entry),
                Ok(Some(plan)) => drop(self.cache(&plan, entry.plan_id)),
                Err(_) => {}
            }
        }
    }

    /// The plan that this DataFrame had when it was cached.
    pub(crate) fn plan_when_cached(&self, plan_id: i64) -> Option<&Plan> {
        self.cached.iter().find(|entry| entry.plan_id == Some(plan_id)).map(|entry| &entry.plan)
    }

    /// The files of a table, as they were when it was cached.
    pub(crate) fn cached_files(&self, location: &str, fields: &[Field]) -> Option<&Arc<FileTable>> {
        let names_match =
            |table: &FileTable| table.fields().iter().map(|it| &it.name).eq(fields.iter().map(|it| &it.name));
        self.cached.iter().find_map(|entry| match entry.plan.operator() {
            Operator::Scan { table, .. } if table.reads(location) && names_match(table) => Some(table),
            _ => None,
        })
    }

    fn entry(&self, plan: &Plan, outlines: &mut Outlines) -> Option<&Entry> {
        self.cached.iter().find(|entry| entry.outline == outlines.of(plan) && plans::equivalent(plan, &entry.plan))
    }
}

fn refreshed_scan(plan: &Plan, wanted: impl Fn(&FileTable) -> bool) -> Result<Option<Plan>> {
    match plan.operator() {
        Operator::Scan { table, fields } if wanted(table) => Ok(table.refreshed()?.map(|table| {
            let operator = Operator::Scan { table: Arc::new(table), fields: fields.clone() };
            Plan::new(operator, vec![], plan.columns().to_vec())
        })),
        _ => Ok(None),
    }
}

/// Hashes of the kinds and widths of operators, which rule out most plans without a full comparison.
#[derive(Default)]
struct Outlines(HashMap<usize, u64>);

impl Outlines {
    fn of(&mut self, plan: &Plan) -> u64 {
        let address = plan.address();
        if let Some(outline) = self.0.get(&address) {
            return *outline;
        }
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        (std::mem::discriminant(plan.operator()), plan.columns().len()).hash(&mut hasher);
        plan.inputs().iter().for_each(|input| hasher.write_u64(with_stack(|| self.of(input))));
        *self.0.entry(address).or_insert(hasher.finish())
    }
}
