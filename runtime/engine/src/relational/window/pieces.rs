//! Cuts sorted rows between window partitions.

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_types::{Batches, Result};

use crate::relational::keys::Order;
use crate::relational::store::{Held, Store};

/// Runs of whole window partitions.
pub(super) struct Pieces {
    store: Arc<Store>,
    partition: Order,
    input: std::iter::Fuse<Batches>,
    /// Rows whose last window partition may go on in the input, and the last batch of them.
    pending: Held,
    last: Option<RecordBatch>,
}

impl Pieces {
    pub fn new(store: Arc<Store>, partition: Order, input: Batches) -> Pieces {
        Pieces { store, partition, input: input.fuse(), pending: Held::default(), last: None }
    }

    fn next_piece(&mut self) -> Result<Option<Held>> {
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
        Ok((whole.rows > 0).then_some(whole))
    }
}

impl Iterator for Pieces {
    type Item = Result<Held>;

    fn next(&mut self) -> Option<Result<Held>> {
        self.next_piece().transpose()
    }
}
