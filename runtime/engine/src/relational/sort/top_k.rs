//! The first rows of a sort, without sorting the rest.

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::concat_batches;
use firesteel_functions::Column;
use firesteel_plan::{Plan, SortKey};
use firesteel_types::{Batches, Result};

use super::positions;
use super::ranges::places;
use crate::Query;
use crate::gather::widen;
use crate::relational::computed::Computed;
use crate::relational::keys::{Key, Order, integers};
use crate::relational::{batches_of, first_columns, rows_at};
use crate::rows::{Form, Rows, slices};

/// Past this many rows, sorting everything is as fast, and can spill.
pub(crate) const MOST_ROWS: usize = 16 * 1024;
/// Rows are looked at in runs of this many, so that a bound is soon known and their words stay in the cache.
const RUN_ROWS: usize = 8 * 1024;

/// The first `count` rows of `input` in order.
pub(crate) fn execute(query: &Query, input: &Plan, keys: &[SortKey], count: usize) -> Result<Rows> {
    let mut computed = Computed::over(input);
    let (order, plan) = (computed.order(keys), computed.plan());
    let best_of = |partitions: &mut dyn Iterator<Item = Batches>| {
        let mut best = Best { order: &order, columns: plan.columns(), count, rows: Vec::new(), last: None };
        for batch in partitions.flatten() {
            slices(batch?, RUN_ROWS).try_for_each(|run| best.add(run))?;
        }
        best.cut().map(|()| batches_of(best.rows))
    };
    let rows = query.execute_as(&plan, Form::Any)?;
    let mut each = rows.consume(query, |_, batches| best_of(&mut std::iter::once(batches)))?;
    if each.len() > 1 {
        each = vec![best_of(&mut each.into_iter())?];
    }
    Ok(first_columns(Rows { partitions: each }, input.columns().len()))
}

/// Rows that include the first `count` of those added, with ties in the order in which they came.
struct Best<'a> {
    order: &'a Order,
    columns: &'a [Column],
    count: usize,
    rows: Vec<RecordBatch>,
    /// The keys that a new row has to come before, once there are `count` rows.
    last: Option<Vec<ArrayRef>>,
}

impl Best<'_> {
    fn add(&mut self, mut batch: RecordBatch) -> Result<()> {
        if let Some(last) = &self.last {
            // The first key alone mostly decides.
            if let Some(close) = self.not_after_by_integer(&batch, &last[0]) {
                batch = kept_rows(&batch, &close)?;
            }
            batch = kept_rows(&batch, &self.before(&batch, last)?)?;
        }
        if batch.num_rows() > 0 {
            self.rows.push(Form::Plain.batch(self.columns, batch.columns().to_vec(), batch.num_rows())?);
        }
        if self.rows.iter().map(RecordBatch::num_rows).sum::<usize>() > 2 * self.count {
            self.cut()?;
        }
        Ok(())
    }

    /// True at least for the rows whose first key is not after `bound`, if that is an integer.
    fn not_after_by_integer(&self, batch: &RecordBatch, bound: &ArrayRef) -> Option<BooleanBuffer> {
        let Key { position, descending, nulls_first, .. } = self.order.0[0];
        let bound = integers(bound).filter(|_| bound.logical_null_count() == 0)?[0];
        let values = integers(batch.column(position))?;
        let (least, greatest) = if descending { (bound, i64::MAX) } else { (i64::MIN, bound) };
        let close = BooleanBuffer::collect_bool(values.len(), |row| (least <= values[row]) & (values[row] <= greatest));
        let nulls = batch.column(position).logical_nulls().filter(|_| nulls_first);
        Some(nulls.map_or(close.clone(), |nulls| &close | &!nulls.inner()))
    }

    fn before(&self, batch: &RecordBatch, bound: &[ArrayRef]) -> Result<BooleanBuffer> {
        let plain = |key: &Key| widen(batch.column(key.position), &self.columns[key.position].field.data_type);
        let places = places(&self.order.0.iter().map(plain).collect::<Result<Vec<_>>>()?, bound, self.order)?;
        Ok(places.iter().map(|place| *place == 0).collect())
    }

    /// Leaves the first `count` rows, in order.
    fn cut(&mut self) -> Result<()> {
        let Some(first) = self.rows.first() else { return Ok(()) };
        let all = concat_batches(first.schema_ref(), &self.rows)?;
        let best = rows_at(&all, &positions(&all, self.order)?.slice(0, self.count.min(all.num_rows())))?;
        let is_full = best.num_rows() == self.count && !self.order.0.is_empty();
        self.last = is_full.then(|| self.order.arrays(&best.slice(self.count - 1, 1)));
        self.rows = vec![best];
        Ok(())
    }
}

fn kept_rows(batch: &RecordBatch, kept: &BooleanBuffer) -> Result<RecordBatch> {
    rows_at(batch, &UInt32Array::from_iter_values(kept.set_indices_u32()))
}
