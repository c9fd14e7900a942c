//! Partial aggregates waiting to be merged, in memory while that lasts and then on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::RecordBatch;
use firesteel_types::Result;
use parking_lot::Mutex;

use crate::Query;
use crate::memory::Reservation;
use crate::spill::{SpillFile, Spilled};

/// Many groups are split by hash into this many buckets, each of which is merged by itself.
pub(super) const BUCKETS: usize = 64;

/// A partition, then a count that only rises: pieces merge in the order of their rows.
pub(super) type Order = (usize, usize);

pub(super) struct Piece {
    pub order: Order,
    /// None if its groups are of any bucket.
    pub bucket: Option<usize>,
    pub rows: usize,
    states: States,
}

enum States {
    InMemory { batch: RecordBatch, _reserved: Reservation },
    OnDisk(Arc<SpillFile>, Spilled),
}

pub(super) struct Pieces {
    query: Query,
    pieces: Mutex<Vec<Piece>>,
    drains: AtomicUsize,
    bytes: AtomicUsize,
    file: Mutex<Option<Arc<SpillFile>>>,
}

impl Pieces {
    pub fn new(query: &Query) -> Pieces {
        Pieces {
            query: query.clone(),
            pieces: Mutex::default(),
            drains: 0.into(),
            bytes: 0.into(),
            file: Mutex::default(),
        }
    }

    pub fn next_order(&self, partition: usize) -> Order {
        (partition, self.drains.fetch_add(1, Ordering::Relaxed))
    }

    pub fn add(&self, order: Order, bucket: Option<usize>, batch: RecordBatch) -> Result<()> {
        let (rows, bytes) = (batch.num_rows(), batch.get_array_memory_size());
        // The operators above need memory too while they read the result.
        let fits = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.query.memory_limit() / 4;
        let states = if fits && let Some(reserved) = self.query.pool().try_reserve(bytes) {
            States::InMemory { batch, _reserved: reserved }
        } else {
            let file = SpillFile::shared(&mut self.file.lock())?;
            let place = file.write(&self.query, &batch)?;
            States::OnDisk(file, place)
        };
        self.pieces.lock().push(Piece { order, bucket, rows, states });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.lock().is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// The pieces so far, in order.
    pub fn take(&self) -> Vec<Piece> {
        let mut pieces = std::mem::take(&mut *self.pieces.lock());
        pieces.sort_by_key(|piece| piece.order);
        pieces
    }
}

impl Piece {
    pub fn into_batch(self) -> Result<RecordBatch> {
        match self.states {
            States::InMemory { batch, .. } => Ok(batch),
            States::OnDisk(file, place) => file.read(&place),
        }
    }
}
