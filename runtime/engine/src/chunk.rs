//! A kernel's input: columns in any Arrow form, which remember how they were bound.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use firesteel_types::{Batches, Result, Shape};
use firesteel_values::BoundColumn;

use crate::gather::gather;

pub(crate) type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

#[derive(Clone)]
pub(crate) struct Chunk {
    pub rows: usize,
    pub columns: Vec<Arc<ChunkColumn>>,
}

pub(crate) struct ChunkColumn {
    pub array: ArrayRef,
    /// Of the buffers, which a slice shares with its neighbours.
    pub bytes: usize,
    bound: OnceLock<Arc<BoundColumn>>,
}

impl Chunk {
    pub fn new(arrays: &[ArrayRef], rows: usize) -> Chunk {
        Chunk { rows, columns: arrays.iter().cloned().map(ChunkColumn::new).collect() }
    }

    pub fn of(batch: &RecordBatch) -> Chunk {
        Chunk::new(batch.columns(), batch.num_rows())
    }

    pub fn all_of(batches: Batches) -> Chunks {
        Box::new(batches.map(|batch| Ok(Chunk::of(&batch?))))
    }

    pub fn slice(&self, rows: Range<usize>) -> Chunk {
        if rows.len() == self.rows {
            return self.clone();
        }
        let columns = self.columns.iter().map(|column| ChunkColumn::new(column.array.slice(rows.start, rows.len())));
        Chunk { rows: rows.len(), columns: columns.collect() }
    }

    pub fn pick(&self, rows: &UInt32Array) -> Result<Chunk> {
        let arrays = self.columns.iter().map(|column| gather(&column.array, rows)).collect::<Result<Vec<_>>>()?;
        Ok(Chunk::new(&arrays, rows.len()))
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.bytes).sum()
    }
}

impl ChunkColumn {
    pub fn new(array: ArrayRef) -> Arc<ChunkColumn> {
        Arc::new(ChunkColumn { bytes: array.get_buffer_memory_size(), array, bound: OnceLock::new() })
    }

    pub fn bound(&self, shape: &Shape) -> Result<Arc<BoundColumn>> {
        if let Some(bound) = self.bound.get() {
            return Ok(bound.clone());
        }
        let bound = Arc::new(BoundColumn::new(&self.array, shape, false)?);
        Ok(self.bound.get_or_init(|| bound).clone())
    }
}
