//! Operators without an input.

use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use firesteel_files::{FileTable, Leaves, ScanRequest};
use firesteel_plan::Plan;
use firesteel_types::{Batches, Result};

use crate::parallel::cores;
use crate::rows::{BATCH_ROWS, Form, Rows, batch_of, lazily, schema_of, slices};

/// Fewer rows than this are not worth a second thread.
const PARTITION_ROWS: usize = 2 * BATCH_ROWS;

/// Several partitions a core, so that a slow one does not hold up the rest.
pub(crate) fn partitions_for(rows: usize) -> usize {
    (rows / PARTITION_ROWS).clamp(1, cores() * 4)
}

/// One call in CPython can last for minutes, so even a few rows go to every core.
pub(crate) fn partitions_for_python(rows: usize) -> usize {
    partitions_for(rows).max(cores().min(rows))
}

pub(crate) fn local(batches: &[RecordBatch]) -> Rows {
    shared_out(batches, partitions_for(batches.iter().map(RecordBatch::num_rows).sum()), BATCH_ROWS)
}

/// `count` even partitions of slices that have at most `rows` rows.
pub(crate) fn shared_out(batches: &[RecordBatch], count: usize, rows: usize) -> Rows {
    let partition = |share: Vec<RecordBatch>| -> Batches {
        Box::new(share.into_iter().flat_map(move |batch| slices(batch, rows)).map(Ok))
    };
    Rows { partitions: even_shares(batches, count).map(partition).collect() }
}

pub(crate) fn even_shares(batches: &[RecordBatch], count: usize) -> impl Iterator<Item = Vec<RecordBatch>> {
    let (total, mut shares) = (batches.iter().map(RecordBatch::num_rows).sum::<usize>(), vec![Vec::new(); count]);
    let (mut share, mut before) = (0, 0);
    for batch in batches {
        let first = before;
        while before < first + batch.num_rows() {
            let share_end = total * (share + 1) / count;
            let end = share_end.min(first + batch.num_rows());
            shares[share].push(batch.slice(before - first, end - before));
            (share, before) = (share + usize::from(end == share_end), end);
        }
    }
    shares.into_iter()
}

pub(crate) fn range_rows(start: i64, end: i64, step: i64) -> u128 {
    let span = (i128::from(end) - i128::from(start)) * i128::from(step.signum());
    (span.max(0) as u128).div_ceil(u128::from(step.unsigned_abs().max(1)))
}

pub(crate) fn range(plan: &Plan, start: i64, end: i64, step: i64, partitions: Option<usize>) -> Rows {
    let total = range_rows(start, end, step);
    let count = partitions.unwrap_or_else(|| partitions_for(total as usize)) as u128;
    let (schema, is_read) = (schema_of(plan.columns()), !plan.columns().is_empty());
    let partition = |index: u128| -> Batches {
        let (schema, last) = (schema.clone(), (total * (index + 1) / count) as u64);
        Box::new(((total * index / count) as u64..last).step_by(BATCH_ROWS).map(move |first| {
            let rows = (last - first).min(BATCH_ROWS as u64) as usize;
            let first = start.wrapping_add((first as i64).wrapping_mul(step));
            let values = || {
                Int64Array::from_iter_values((0..rows).map(|row| first.wrapping_add((row as i64).wrapping_mul(step))))
            };
            batch_of(&schema, is_read.then(|| Arc::new(values()) as _).into_iter().collect(), rows)
        }))
    };
    Rows { partitions: (0..count).map(partition).collect() }
}

pub(crate) fn scan(table: &Arc<FileTable>, fields: &[usize], form: Form) -> Result<Rows> {
    let columns = fields.iter().map(|field| (*field, Leaves::All)).collect();
    let request = ScanRequest { columns, for_kernel: form == Form::Any, ..ScanRequest::default() };
    Ok(Rows { partitions: table.scan(&request)?.into_iter().map(|split| lazily(move || split.read())).collect() })
}
