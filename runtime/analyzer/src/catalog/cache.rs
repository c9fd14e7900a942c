//! Cached plans. As in Spark, a cache serves every query that holds an equivalent plan, however it was written.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use firesteel_files::FileTable;
use firesteel_plan::{CachedTable, Operator, Plan};
use firesteel_types::{Result, with_stack};
use foldhash::HashMap;

use super::{Catalog, View};
use crate::plans;

pub type CachedPlans = Arc<Vec<Entry>>;

#[derive(Clone, Debug)]
pub struct Entry {
    /// As analyzed. The table's own plan may read other caches.
    plan: Plan,
    outline: u64,
    plan_id: Option<i64>,
    table: Arc<CachedTable>,
}

impl Catalog {
    /// Makes an analyzed plan ready to run: cached parts read the cache, and scans read their files as they are now.
    pub fn prepare(&self, plan: &Plan) -> Result<Plan> {
        let (mut outlines, mut current) = (Outlines::default(), HashMap::default());
        let prepared = plans::replace_parts(plan, &mut |part| match self.entry(part, &mut outlines) {
            Some(Entry { table, .. }) => {
                let operator = Operator::Cached { table: table.clone(), fields: (0..part.columns().len()).collect() };
                Ok(Some(Plan::new(operator, vec![], part.columns().to_vec())))
            }
            None => rescanned(part, |table| {
                current.entry(Arc::as_ptr(table)).or_insert_with(|| Ok(table.current()?.map(Arc::new))).clone()
            }),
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

    /// After a change at `path`. As in Spark, only files that are cached from there or from below are listed again.
    pub fn refresh_path(&mut self, path: &str) {
        let cached = self.cached.iter().flat_map(|entry| scanned(&entry.plan));
        self.refresh(&cached.filter(|table| table.lies_under(path)).collect::<Vec<_>>());
    }

    pub fn refresh_files_of(&mut self, plan: &Plan) {
        self.refresh(&scanned(plan).collect::<Vec<_>>());
    }

    /// What was cached from these files is computed again when it is next read, or is no longer cached if they are gone.
    fn refresh(&mut self, stale: &[Arc<FileTable>]) {
        let relisted = |table: &Arc<FileTable>| if stale.contains(table) { table.relisted() } else { Ok(None) };
        let refresh =
            |plan: &Plan| plans::replace_parts(plan, &mut |part| rescanned(part, |it| Ok(relisted(it)?.map(Arc::new))));
        self.memory.rows.0.lock().clear();
        self.memory.tables.0.lock().retain(|_, table| !stale.contains(table));
        for view in self.temp_views.values_mut().chain(self.global_views.values_mut()) {
            // A view whose files are gone reports that when it is used.
            if let View::Frame(plan, _) = view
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

    fn entry(&self, plan: &Plan, outlines: &mut Outlines) -> Option<&Entry> {
        self.cached.iter().find(|entry| entry.outline == outlines.of(plan) && plans::equivalent(plan, &entry.plan))
    }
}

fn scanned(plan: &Plan) -> impl Iterator<Item = Arc<FileTable>> {
    plan.nodes().filter_map(|node| match node.operator() {
        Operator::Scan { table, .. } => Some(table.clone()),
        _ => None,
    })
}

fn rescanned(
    plan: &Plan,
    change: impl FnOnce(&Arc<FileTable>) -> Result<Option<Arc<FileTable>>>,
) -> Result<Option<Plan>> {
    let Operator::Scan { table, fields } = plan.operator() else { return Ok(None) };
    let scan = |table| Plan::new(Operator::Scan { table, fields: fields.clone() }, vec![], plan.columns().to_vec());
    Ok(change(table)?.map(scan))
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
