//! Holds an operator's input: in memory while there is room, and then on disk.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, NullArray, RecordBatch, UInt32Array};
use arrow::compute::concat_batches;
use arrow::datatypes::{Field, Fields, Schema};
use firesteel_types::{Batches, Result};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::rows_at;
use crate::gather::copy_of;
use crate::memory::Reservation;
use crate::parallel::cores;
use crate::rows::{BATCH_ROWS, Rows, batch_of, rebatch};
use crate::spill::{SpillFile, Spilled};
use crate::{Query, memory};

/// Where a batch that is put together stops growing.
pub(super) const BATCH_BYTES: usize = 4 << 20;
/// A batch that is dealt out should have this many rows for each bucket, so that a piece is worth its upkeep.
const PIECE_ROWS: usize = 512;
pub(super) const MAX_BUCKETS: usize = 4096;

pub(super) struct Store {
    query: Query,
    operator: &'static str,
    file: Mutex<Option<Arc<SpillFile>>>,
}

/// Batches in order.
#[derive(Default)]
pub(super) struct Held {
    places: Vec<Place>,
    pub rows: usize,
    pub bytes: usize,
}

enum Place {
    Memory { batch: RecordBatch, _reserved: Reservation },
    Disk(Arc<SpillFile>, Spilled),
}

impl Store {
    pub fn new(query: &Query, operator: &'static str) -> Store {
        Store { query: query.clone(), operator, file: Mutex::default() }
    }

    /// How much input a thread works on at once. The work takes a few times as much memory.
    pub fn bucket_bytes(&self) -> usize {
        (self.query.memory_limit() / (12 * cores())).clamp(1 << 20, 256 << 20)
    }

    /// Accounts for `bytes` that have to be in memory together.
    pub fn require(&self, bytes: usize) -> Result<Reservation> {
        self.check_room(bytes).map(|()| self.query.pool().reserve(bytes))
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        let limit = self.query.memory_limit();
        if bytes > limit { Err(memory::exhausted(self.operator, limit)) } else { Ok(()) }
    }

    pub fn push(&self, held: &mut Held, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let bytes = bytes_of(&batch);
        held.rows += batch.num_rows();
        held.bytes += bytes;
        // The rest is left for the work on what is held, and for the operators around this one.
        let has_room = self.query.pool().reserved() + bytes <= self.query.memory_limit() / 3;
        held.places.push(if has_room && let Some(reserved) = self.query.pool().try_reserve(bytes) {
            Place::Memory { batch, _reserved: reserved }
        } else {
            let file = SpillFile::shared(&mut self.file.lock())?;
            let place = file.write(&self.query, &batch)?;
            Place::Disk(file, place)
        });
        Ok(())
    }

    fn hold(&self, batches: Batches) -> Result<Held> {
        let mut held = Held::default();
        for batch in rebatch(batches, BATCH_ROWS, BATCH_BYTES) {
            self.push(&mut held, batch?)?;
        }
        Ok(held)
    }

    /// Reads each partition, on all cores.
    pub fn hold_all(&self, rows: Rows) -> Result<Vec<Held>> {
        rows.consume(&self.query, |_, batches| self.hold(batches))
    }

    /// Deals rows out to `count` buckets, keeping their order. `targets` gives a batch's buckets, row by row.
    pub fn scatter(
        &self,
        rows: Rows,
        count: usize,
        targets: impl Fn(&RecordBatch) -> Result<Vec<u32>> + Sync,
    ) -> Result<Vec<Held>> {
        let each_partition = rows.consume(&self.query, |_, batches| {
            let mut buckets = Held::several(count);
            for batch in rebatch(batches, (count * PIECE_ROWS).clamp(BATCH_ROWS, 8 * BATCH_ROWS), BATCH_BYTES) {
                let batch = batch?;
                for (bucket, members) in buckets.iter_mut().zip(members(&targets(&batch)?, count)) {
                    if !members.is_empty() {
                        self.push(bucket, rows_at(&batch, &members)?)?;
                    }
                }
            }
            Ok(buckets)
        })?;
        Ok(Held::merge_buckets(each_partition, count))
    }
}

/// The rows for each of `count` buckets, given each row's bucket.
fn members(targets: &[u32], count: usize) -> impl Iterator<Item = UInt32Array> + use<> {
    let (mut ends, mut before) = (vec![0; count], 0);
    targets.iter().for_each(|target| ends[*target as usize] += 1);
    ends.iter_mut().for_each(|end| (*end, before) = (before, before + *end));
    let (starts, mut rows) = (ends.clone(), vec![0; targets.len()]);
    for (row, target) in (0..).zip(targets) {
        rows[ends[*target as usize]] = row;
        ends[*target as usize] += 1;
    }
    let rows = UInt32Array::from(rows);
    starts.into_iter().zip(ends).map(move |(start, end)| rows.slice(start, end - start))
}

impl Held {
    pub fn several(count: usize) -> Vec<Held> {
        std::iter::repeat_with(Held::default).take(count).collect()
    }

    /// Joins each partition's `count` buckets into one bucket each.
    pub fn merge_buckets(each_partition: Vec<Vec<Held>>, count: usize) -> Vec<Held> {
        let mut merged = Held::several(count);
        for buckets in each_partition {
            merged.iter_mut().zip(buckets).for_each(|(merged, bucket)| merged.append(bucket));
        }
        merged
    }

    pub fn concat(parts: Vec<Held>) -> Held {
        let mut all = Held::default();
        parts.into_iter().for_each(|part| all.append(part));
        all
    }

    pub fn append(&mut self, other: Held) {
        self.places.extend(other.places);
        self.rows += other.rows;
        self.bytes += other.bytes;
    }

    pub fn is_in_memory(&self) -> bool {
        self.in_memory().count() == self.places.len()
    }

    pub fn in_memory(&self) -> impl Iterator<Item = &RecordBatch> {
        self.places.iter().filter_map(|place| if let Place::Memory { batch, .. } = place { Some(batch) } else { None })
    }

    /// Frees each batch as it is read.
    pub fn read(self) -> Batches {
        Box::new(self.places.into_iter().map(|place| match place {
            Place::Memory { batch, .. } => Ok(batch),
            Place::Disk(file, place) => file.read(&place),
        }))
    }

    /// All the rows in one batch, if there are any.
    pub fn into_batch(self) -> Result<Option<RecordBatch>> {
        let batches = self.read().collect::<Result<Vec<_>>>()?;
        Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches)).transpose()?)
    }

    /// All the rows in one batch whose columns are void except at `kept`, and the memory that is set aside for it.
    /// There has to be a row.
    pub fn join_columns(&self, kept: &HashSet<usize>, store: &Store) -> Result<(RecordBatch, Reservation)> {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for place in &self.places {
            let part = match place {
                Place::Memory { batch, .. } => void_except(batch, kept, |column| Ok(column.clone()))?,
                // The columns of a batch from disk share one buffer, which only a copy lets go.
                Place::Disk(file, place) => void_except(&file.read(place)?, kept, copy_of)?,
            };
            bytes += bytes_of(&part);
            store.check_room(bytes)?;
            parts.push(part);
        }
        Ok((concat_batches(parts[0].schema_ref(), &parts)?, store.require(bytes)?))
    }

    /// A partition for each.
    pub fn read_all(parts: Vec<Held>) -> Rows {
        Rows { partitions: parts.into_iter().map(Held::read).collect() }
    }
}

fn void_except(
    batch: &RecordBatch,
    kept: &HashSet<usize>,
    keep: fn(&ArrayRef) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let (rows, void): (_, ArrayRef) = (batch.num_rows(), Arc::new(NullArray::new(batch.num_rows())));
    let column = |(position, column)| if kept.contains(&position) { keep(column) } else { Ok(void.clone()) };
    let columns: Vec<ArrayRef> = batch.columns().iter().enumerate().map(column).collect::<Result<_>>()?;
    let fields: Fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    batch_of(&Arc::new(Schema::new(fields)), columns, rows)
}

pub(super) fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |column: &Arc<dyn Array>| {
        column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_buffer_memory_size())
    };
    batch.columns().iter().map(bytes).sum()
}
