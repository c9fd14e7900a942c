//! A stable sample sort. Rows are dealt into ranges of keys that each fit in the processor's cache, and
//! each range is sorted when it is read. Unlike a merge, every step uses all cores.

mod ranges;
pub(super) mod top_k;
mod words;

use arrow::array::{RecordBatch, UInt32Array};
use firesteel_functions::Expr;
use firesteel_plan::{Plan, SortKey};
use firesteel_types::{Batches, Result};

use self::ranges::{KeyRange, Sampled};
use self::words::Words;
use super::computed::Computed;
use super::keys::Order;
use super::store::{BATCH_BYTES, Held, MAX_BUCKETS, Store, bytes_of};
use super::{batches_of, chain, first_columns, repartition, rows_at};
use crate::Query;
use crate::parallel::cores;
use crate::rows::{BATCH_ROWS, Rows, lazily};
use crate::sources::partitions_for;

/// The bytes for each row that sorting takes beside its keys.
const ENTRY_BYTES: usize = 32;
/// Ranges have about this many rows, as long as that makes no more than [`MOST_SMALL_RANGES`].
const RANGE_ROWS: usize = 2 * BATCH_ROWS;
const MOST_SMALL_RANGES: usize = 256;

pub(super) fn all(query: &Query, input: &Plan, keys: &[SortKey]) -> Result<Rows> {
    let mut computed = Computed::over(input);
    let order = computed.order(keys);
    Ok(first_columns(sorted(query, computed.execute(query)?, &order, &order)?, input.columns().len()))
}

pub(super) fn each_partition(query: &Query, input: &Plan, keys: &[SortKey]) -> Result<Rows> {
    let mut computed = Computed::over(input);
    let (order, rows, query) = (computed.order(keys), computed.execute(query)?, query.clone());
    let sort =
        move |_, batches| Ok(chain(sorted(&query, Rows { partitions: vec![batches] }, &order, &order)?.partitions));
    Ok(first_columns(rows.map(sort), input.columns().len()))
}

/// The rows of `input` sorted by `keys`, so that equal ones are neighbours in one partition, and the
/// keys' positions. A key that is not one of the input's columns comes after them.
pub(crate) fn grouped(query: &Query, input: &Plan, keys: &[Expr]) -> Result<(Rows, Vec<usize>)> {
    let mut computed = Computed::over(input);
    let order = computed.grouping(keys);
    // Python can take long over one small group, so every core gets some.
    let rows = sorted_into(query, computed.execute(query)?, &order, &order, cores())?;
    Ok((rows, order.0.iter().map(|key| key.position).collect()))
}

/// Rows that are equal in `together`, which `order` starts with, come out in the same partition.
pub(super) fn sorted(query: &Query, rows: Rows, order: &Order, together: &Order) -> Result<Rows> {
    sorted_into(query, rows, order, together, 1)
}

/// In at least `fewest` partitions, if the keys allow.
fn sorted_into(query: &Query, rows: Rows, order: &Order, together: &Order, fewest: usize) -> Result<Rows> {
    if order.0.is_empty() {
        return Ok(Rows { partitions: vec![chain(rows.partitions)] });
    }
    let store = Store::new(query, "A sort");
    let input = Sampled::read(query, &store, rows, together)?;
    let (rows, bytes) = input.parts.iter().fold((0, 0), |(rows, bytes), part| (rows + part.rows, bytes + part.bytes));
    let to_fit_memory = (bytes + rows * ENTRY_BYTES).div_ceil(store.bucket_bytes()).min(MAX_BUCKETS);
    let ranges = input.into_ranges(to_fit_memory.max((rows / RANGE_ROWS).min(MOST_SMALL_RANGES)).max(fewest), true)?;
    let sort = |KeyRange { rows, has_one_key }| {
        if has_one_key && together.0.len() == order.0.len() {
            return rows.read();
        }
        let (query, order) = (query.clone(), order.clone());
        lazily(move || {
            let reserved = Store::new(&query, "A sort").require(rows.bytes + rows.rows * ENTRY_BYTES)?;
            let Some(batch) = rows.into_batch()? else { return Ok(batches_of(Vec::new())) };
            Ok(Box::new(in_order(batch, &order)?.inspect(move |_| _ = &reserved)))
        })
    };
    let partitions = ranges.into_iter().filter(|range| range.rows.rows > 0).map(sort).collect();
    Ok(repartition::coalesce(Rows { partitions }, partitions_for(rows).max(fewest)))
}

/// At most `count` ranges of about equal size, in order but not sorted inside.
pub(super) fn ranges(query: &Query, rows: Rows, order: &Order, count: usize) -> Result<Rows> {
    let store = Store::new(query, "A repartition");
    let ranges = Sampled::read(query, &store, rows, order)?.into_ranges(count, false)?;
    Ok(Held::read_all(ranges.into_iter().map(|range| range.rows).collect()))
}

fn in_order(batch: RecordBatch, order: &Order) -> Result<Batches> {
    let sorted = positions(&batch, order)?;
    let batch_rows = (BATCH_BYTES * sorted.len() / bytes_of(&batch).max(1)).clamp(1, BATCH_ROWS);
    let starts = (0..sorted.len()).step_by(batch_rows);
    Ok(Box::new(starts.map(move |start| rows_at(&batch, &sorted.slice(start, batch_rows.min(sorted.len() - start))))))
}

/// The rows of `batch` in order, with ties as they were.
fn positions(batch: &RecordBatch, order: &Order) -> Result<UInt32Array> {
    Ok(Words::new(&order.arrays(batch), batch.num_rows(), order)?.into_sorted().into())
}
