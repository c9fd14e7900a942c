//! The first or last rows.

use std::collections::VecDeque;

use arrow::array::RecordBatch;
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Batches, Result};

use super::sort::top_k;
use super::store::{Held, Store};
use super::{batches_of, chain};
use crate::Query;
use crate::parallel::cores;
use crate::rows::Rows;

pub(super) fn head(query: &Query, input: &Plan, skip: usize, fetch: Option<usize>) -> Result<Rows> {
    let end = fetch.map_or(usize::MAX, |fetch| skip.saturating_add(fetch));
    let batches = match input.operator() {
        _ if fetch == Some(0) => return Ok(Rows { partitions: Vec::new() }),
        Operator::Sort(keys) if end <= top_k::MOST_ROWS => {
            chain(top_k::execute(query, &input.inputs()[0], keys, end)?.partitions)
        }
        _ => at_least(query, query.execute(input)?, end)?.read(),
    };
    Ok(Rows { partitions: vec![between(batches, skip, end)] })
}

/// Reads the first partition, which mostly has enough rows, and then as many at once as there are cores.
fn at_least(query: &Query, rows: Rows, count: usize) -> Result<Held> {
    let (store, mut held) = (Store::new(query, "A limit"), Held::default());
    let (mut partitions, mut at_once) = (rows.partitions.into_iter(), 1);
    while held.rows < count && partitions.len() > 0 {
        let next = partitions.by_ref().take(at_once).map(|batches| between(batches, 0, count - held.rows));
        let parts = store.hold_all(Rows { partitions: next.collect() })?;
        held.append(Held::concat(parts));
        at_once = cores();
    }
    Ok(held)
}

pub(super) fn tail(query: &Query, input: &Plan, count: usize) -> Result<Rows> {
    let ends = query.execute(input)?.consume(query, |_, batches| {
        let (mut last, mut rows) = (VecDeque::<RecordBatch>::new(), 0);
        for batch in batches {
            let batch = batch?;
            rows += batch.num_rows();
            last.push_back(batch);
            while let Some(early) = last.pop_front_if(|early| rows - early.num_rows() >= count) {
                rows -= early.num_rows();
            }
        }
        Ok(Vec::from(last))
    })?;
    let batches = ends.concat();
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    Ok(Rows { partitions: vec![between(batches_of(batches), rows.saturating_sub(count), rows)] })
}

/// The rows from `start` up to `end`. Nothing after them is read.
fn between(mut batches: Batches, start: usize, end: usize) -> Batches {
    let mut before = 0;
    Box::new(std::iter::from_fn(move || {
        let batch = if before < end { batches.next()? } else { return None };
        Some(batch.map(|batch| {
            let [first, last] = [start, end].map(|row| row.saturating_sub(before).min(batch.num_rows()));
            before += batch.num_rows();
            batch.slice(first, last - first)
        }))
    }))
}
