//! Cuts sorted rows between window partitions.

use arrow::array::RecordBatch;
use firesteel_types::{Batches, Result};

use crate::Query;
use crate::memory::Reservation;
use crate::relational::keys::Order;
use crate::relational::store::{Held, Store};

/// Batches of whole window partitions, each with the memory that is set aside for it.
pub(super) struct Pieces {
    store: Store,
    partition: Order,
    input: std::iter::Fuse<Batches>,
    /// Rows whose last window partition may go on in the input, and the last batch of them.
    pending: Held,
    last: Option<RecordBatch>,
}

type Piece = (RecordBatch, Reservation);

impl Pieces {
    pub fn new(query: &Query, partition: Order, input: Batches) -> Pieces {
        let store = Store::new(query, "A window partition");
        Pieces { store, partition, input: input.fuse(), pending: Held::default(), last: None }
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let mut whole = std::mem::take(&mut self.pending);
        while let Some(batch) = self.input.next().transpose()? {
            let rows = batch.num_rows();
            if rows == 0 {
                continue;
            }
            let before = self.last.replace(batch.clone());
            let continued = before.map_or(Ok(rows), |before| self.partition.continued_rows(&before, &batch))?;
            self.store.push(&mut whole, batch.slice(0, continued))?;
            if continued < rows {
                self.store.push(&mut self.pending, batch.slice(continued, rows - continued))?;
                break;
            }
        }
        let reserved = self.store.require(whole.bytes)?;
        Ok(whole.into_batch()?.map(|batch| (batch, reserved)))
    }
}

impl Iterator for Pieces {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Result<Piece>> {
        self.next_piece().transpose()
    }
}
