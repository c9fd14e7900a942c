//! What running a plan gives: partitions that have not been read yet.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field as ArrowField, Schema, SchemaRef};
use firesteel_functions::Column;
use firesteel_types::{Batches, Field, Result, arrow_schema};

use crate::Query;
use crate::gather::widen;

/// The rows in a batch that an operator makes.
pub(crate) const BATCH_ROWS: usize = 32 * 1024;
/// Where a batch of large rows stops growing, far from Arrow's 2 GiB of offsets.
pub(crate) const MOST_BATCH_BYTES: usize = 64 << 20;

/// The Arrow types in which an operator takes its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Those of `DataType::to_arrow`.
    Plain,
    /// Also narrower integers and dictionaries of strings, which can differ from batch to batch.
    Any,
}

impl Form {
    /// A batch in this form, of `arrays` in any.
    pub fn batch(self, columns: &[Column], mut arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        if self == Form::Plain {
            for (array, column) in arrays.iter_mut().zip(columns) {
                *array = widen(array, &column.field.data_type)?;
            }
        }
        let field = |(array, column): (&ArrayRef, &Column)| {
            ArrowField::new(&*column.field.name, array.data_type().clone(), true)
        };
        batch_of(&Arc::new(Schema::new(arrays.iter().zip(columns).map(field).collect::<Vec<_>>())), arrays, rows)
    }
}

/// Partitions in order. Columns have the [`Form`] that was asked for and match a plan's by
/// position; the names in a batch's schema mean nothing. There may be no partition at all.
pub(crate) struct Rows {
    pub partitions: Vec<Batches>,
}

impl Rows {
    /// Wraps each partition. `wrap` runs when its partition is first read.
    pub fn map(self, wrap: impl Fn(usize, Batches) -> Result<Batches> + Send + Sync + 'static) -> Rows {
        let wrap = Arc::new(wrap);
        let partitions = self.partitions.into_iter().enumerate().map(|(index, batches)| {
            let wrap = wrap.clone();
            lazily(move || wrap(index, batches))
        });
        Rows { partitions: partitions.collect() }
    }

    /// Reads the partitions on all cores.
    pub fn consume<T: Send>(
        self,
        query: &Query,
        consume: impl Fn(usize, Batches) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        query.map_parallel(self.partitions, |index, batches| {
            let query = query.clone();
            consume(index, Box::new(batches.map(move |batch| query.check_cancelled().and(batch))))
        })
    }
}

/// An iterator that is opened when it is first read, on the thread that reads it.
pub(crate) fn lazily<T: Send + 'static>(
    open: impl FnOnce() -> Result<Box<dyn Iterator<Item = Result<T>> + Send>> + Send + 'static,
) -> Box<dyn Iterator<Item = Result<T>> + Send> {
    Box::new(
        std::iter::once(open).flat_map(|open| open().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))),
    )
}

pub(crate) fn schema_of(columns: &[Column]) -> SchemaRef {
    arrow_schema(&columns.iter().map(|column| column.field.clone()).collect::<Vec<Field>>())
}

/// A batch, which knows its rows even without columns.
pub(crate) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// A batch in slices of at most `rows` rows.
pub(crate) fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows()).step_by(rows).map(move |start| batch.slice(start, rows.min(batch.num_rows() - start)))
}

/// The same rows in batches of `rows`. One has fewer only if it is the last or has reached `bytes`.
pub(crate) fn rebatch(mut input: Batches, rows: usize, bytes: usize) -> Batches {
    let mut rest: Option<RecordBatch> = None;
    Box::new(std::iter::from_fn(move || {
        let (mut parts, mut missing, mut held) = (Vec::new(), rows, 0);
        while missing > 0 && held < bytes {
            let batch = match rest.take().map(Ok).or_else(|| input.next()) {
                Some(Ok(batch)) => batch,
                Some(error) => return Some(error),
                None => break,
            };
            let taken = missing.min(batch.num_rows());
            rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            parts.extend((taken > 0).then(|| batch.slice(0, taken)));
            missing -= taken;
            held += batch.get_array_memory_size() / batch.num_rows().max(1) * taken;
        }
        Some(arrow::compute::concat_batches(&parts.first()?.schema(), &parts).map_err(Into::into))
    }))
}
