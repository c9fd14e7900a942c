//! `cache()`: a plan's rows, kept in the form that kernels read fastest, or on disk past the limit.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use arrow::array::{ArrayRef, RecordBatch};
use firesteel_plan::{CachedTable, Plan};
use firesteel_types::{Batches, Result};
use parking_lot::Mutex;

use crate::chunk::{Chunk, Chunks};
use crate::compact::Compactor;
use crate::rows::{Form, MOST_BATCH_BYTES, Rows, rebatch};
use crate::spill::{SpillFile, Spilled};
use crate::{Query, memory};

/// Large enough that a kernel's cost for each batch does not show.
pub(crate) const CACHED_BATCH_ROWS: usize = 128 * 1024;
const MOST_BYTES_WAITING: usize = 256 << 20;

/// The tables that have been computed, least recently used first.
#[derive(Default)]
pub(crate) struct Caches(Mutex<Vec<(Weak<CachedTable>, Arc<CachedRows>)>>);

pub(crate) struct CachedRows {
    partitions: Vec<Vec<Stored>>,
    pub count: usize,
    bytes_in_memory: usize,
}

#[derive(Clone)]
enum Stored {
    InMemory(Chunk),
    OnDisk(Arc<SpillFile>, Spilled),
}

impl Caches {
    pub fn release(&self, table: &Arc<CachedTable>) {
        self.0.lock().retain(|(held, _)| held.as_ptr() != Arc::as_ptr(table));
    }

    /// Forgets tables, least recently used first, until the rest fit; returns the bytes that those hold.
    /// Checkpoints stay, because they cannot be computed again.
    pub fn shrink_to(&self, bytes: usize) -> usize {
        let mut tables = self.0.lock();
        tables.retain(|(table, _)| table.strong_count() > 0);
        let mut held: usize = tables.iter().map(|(_, rows)| rows.bytes_in_memory).sum();
        tables.retain(|(table, rows)| {
            let stays = held <= bytes || table.upgrade().is_some_and(|table| table.checkpointed_rows.is_some());
            held -= if stays { 0 } else { rows.bytes_in_memory };
            stays
        });
        held.min(bytes)
    }

    pub fn insert(&self, table: &Arc<CachedTable>, rows: Arc<CachedRows>) {
        self.0.lock().push((Arc::downgrade(table), rows));
    }

    fn find(&self, table: &Arc<CachedTable>) -> Option<Arc<CachedRows>> {
        let mut tables = self.0.lock();
        let position = tables.iter().position(|(held, _)| held.as_ptr() == Arc::as_ptr(table))?;
        tables[position..].rotate_left(1);
        tables.last().map(|(_, rows)| rows.clone())
    }
}

impl Query {
    /// The rows of `table`, computed now if this is its first use.
    pub(crate) fn cached(&self, table: &Arc<CachedTable>) -> Result<Arc<CachedRows>> {
        let caches = &self.engine().caches;
        if let Some(rows) = caches.find(table) {
            return Ok(rows);
        }
        let input = self.run(&table.plan)?;
        let compactor = Compactor::default();
        let rows = self.store(input, |columns| compactor.compact(columns))?;
        caches.insert(table, rows.clone());
        Ok(rows)
    }

    /// Holds `input` in memory, in the form that `kept` gives its columns, as far as the cache has room.
    pub(crate) fn store(
        &self,
        input: Rows,
        kept: impl Fn(&[ArrayRef]) -> Result<Vec<ArrayRef>> + Sync,
    ) -> Result<Arc<CachedRows>> {
        let share = memory::cache_share(self.memory_limit());
        self.store_within(share - self.engine().caches.shrink_to(share), input, kept)
    }

    /// As [`Query::collect`], but all except a little waits on disk until it is read.
    pub fn collect_for_later(&self, plan: &Plan) -> Result<Batches> {
        let room = MOST_BYTES_WAITING.min(self.memory_limit() / 8);
        let stored =
            self.recorder().timed(|| self.store_within(room, self.run(plan)?, |columns| Ok(columns.to_vec())))?;
        let rows = stored.rows(plan, &Vec::from_iter(0..plan.columns().len()), Form::Plain);
        Ok(Box::new(rows.partitions.into_iter().flatten()))
    }

    fn store_within(
        &self,
        room: usize,
        input: Rows,
        kept: impl Fn(&[ArrayRef]) -> Result<Vec<ArrayRef>> + Sync,
    ) -> Result<Arc<CachedRows>> {
        let (held, count) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let partitions = input.consume(self, |_, batches| {
            let mut file = None;
            let store = |batch: Result<RecordBatch>| {
                let batch = batch?;
                count.fetch_add(batch.num_rows(), Ordering::Relaxed);
                let chunk = Chunk::new(&kept(batch.columns())?, batch.num_rows());
                let with_chunk = |held: usize| Some(held + chunk.bytes()).filter(|total| *total <= room);
                if held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_chunk).is_ok() {
                    return Ok(Stored::InMemory(chunk));
                }
                let file = SpillFile::shared(&mut file)?;
                Ok(Stored::OnDisk(file.clone(), file.write(self, &batch)?))
            };
            rebatch(batches, CACHED_BATCH_ROWS, MOST_BATCH_BYTES).map(store).collect()
        })?;
        Ok(Arc::new(CachedRows { partitions, count: count.into_inner(), bytes_in_memory: held.into_inner() }))
    }
}

impl CachedRows {
    /// These fields, in the partitions that the table was computed in.
    pub fn partitions(&self, fields: &[usize]) -> Vec<Chunks> {
        self.partitions.iter().map(|stored| read(stored.to_vec(), fields)).collect()
    }

    /// These fields, in about `count` even runs, for a reader to which partitions mean nothing.
    pub fn runs(&self, fields: &[usize], count: usize) -> Vec<Chunks> {
        let all: Vec<_> = self.partitions.iter().flatten().cloned().collect();
        all.chunks(all.len().div_ceil(count).max(1)).map(|run| read(run.to_vec(), fields)).collect()
    }

    pub fn rows(&self, plan: &Plan, fields: &[usize], form: Form) -> Rows {
        let restore = |chunks: Chunks| -> Batches {
            let plan = plan.clone();
            Box::new(chunks.map(move |chunk| {
                let Chunk { columns, rows } = chunk?;
                form.batch(plan.columns(), columns.iter().map(|held| held.array.clone()).collect(), rows)
            }))
        };
        Rows { partitions: self.partitions(fields).into_iter().map(restore).collect() }
    }
}

fn read(stored: Vec<Stored>, fields: &[usize]) -> Chunks {
    let fields = fields.to_vec();
    Box::new(stored.into_iter().map(move |stored| {
        let whole = match stored {
            Stored::InMemory(chunk) => chunk,
            Stored::OnDisk(file, place) => Chunk::of(&file.read(&place)?),
        };
        Ok(Chunk { rows: whole.rows, columns: fields.iter().map(|field| whole.columns[*field].clone()).collect() })
    }))
}
