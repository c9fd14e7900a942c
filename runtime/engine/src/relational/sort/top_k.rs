//! The first rows of a sort, without sorting the rest.

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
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
use crate::relational::keys::Order;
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
            // The first key alone mostly decides. A row that ties in it has place 1.
            if last.len() > 1 {
                batch = self.placed_before(&batch, &last[..1], 2)?;
            }
            batch = self.placed_before(&batch, last, 1)?;
        }
        if batch.num_rows() > 0 {
            self.rows.push(Form::Plain.batch(self.columns, batch.columns().to_vec(), batch.num_rows())?);
        }
        if self.rows.iter().map(RecordBatch::num_rows).sum::<usize>() > 2 * self.count {
            self.cut()?;
        }
        Ok(())
    }

    fn placed_before(&self, batch: &RecordBatch, bound: &[ArrayRef], place: u32) -> Result<RecordBatch> {
        let keys = self.order.0[..bound.len()].iter();
        let keys = keys.map(|key| widen(batch.column(key.position), &self.columns[key.position].field.data_type));
        let places = places(&keys.collect::<Result<Vec<_>>>()?, bound, self.order)?;
        let kept = BooleanBuffer::collect_bool(places.len(), |row| places[row] < place);
        rows_at(batch, &UInt32Array::from_iter_values(kept.set_indices_u32()))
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
