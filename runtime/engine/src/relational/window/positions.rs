//! The window functions that count rows or pick one.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, UInt64Array};
use arrow::compute::take;
use firesteel_types::Result;

use super::frames::{Frames, Sorted};

pub(super) fn row_number(sorted: &Sorted) -> ArrayRef {
    ints(sorted.partitions.iter().flat_map(|partition| 1..partition.len() + 1))
}

pub(super) fn partition_size(sorted: &Sorted) -> ArrayRef {
    ints(sorted.partitions.iter().flat_map(|partition| repeat_n(partition.len(), partition.len())))
}

pub(super) fn rank(sorted: &Sorted, is_dense: bool) -> Result<ArrayRef> {
    let (mut partitions, mut next_rank) = (sorted.partitions.iter().peekable(), 1);
    Ok(ints(sorted.peers()?.iter().flat_map(|peers| {
        let starts_partition = partitions.next_if(|partition| partition.start == peers.start).is_some();
        let rank = if starts_partition { 1 } else { next_rank };
        next_rank = rank + if is_dense { 1 } else { peers.len() };
        repeat_n(rank, peers.len())
    })))
}

fn ints(values: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int32Array::from(values.map(|value| value as i32).collect::<Vec<_>>()))
}

/// `lead` and `lag`.
pub(super) fn offset(sorted: &Sorted, values: &ArrayRef, offset: i64, ignore_nulls: bool) -> Result<ArrayRef> {
    if offset == 0 {
        return Ok(values.clone());
    }
    let counted = &Counted::new(values, ignore_nulls);
    let rows = sorted.partitions.iter().flat_map(|partition| {
        partition.clone().map(move |row| {
            let from = if offset > 0 { counted.before(row + 1) - 1 } else { counted.before(row) };
            counted.row(from.saturating_add(offset)).filter(|found| partition.contains(found))
        })
    });
    pick(values, rows)
}

pub(super) fn nth(frames: &Frames, values: &ArrayRef, n: i64, ignore_nulls: bool) -> Result<ArrayRef> {
    let counted = Counted::new(values, ignore_nulls);
    let rows = frames.starts.iter().zip(&frames.ends).map(|(start, end)| {
        counted.row(counted.before(*start as usize).saturating_add(n - 1)).filter(|found| *found < *end as usize)
    });
    pick(values, rows)
}

fn pick(values: &ArrayRef, rows: impl Iterator<Item = Option<usize>>) -> Result<ArrayRef> {
    Ok(take(values, &rows.map(|row| row.map(|row| row as u64)).collect::<UInt64Array>(), None)?)
}

/// The rows that count: all of them, or those listed.
struct Counted(Option<Listed>);

struct Listed {
    rows: Vec<usize>,
    /// For each row and for the end, how many of `rows` come before it.
    before: Vec<usize>,
}

impl Counted {
    fn new(values: &ArrayRef, ignore_nulls: bool) -> Counted {
        Counted(values.logical_nulls().filter(|_| ignore_nulls).map(|nulls| {
            let through = nulls.iter().scan(0, |count, is_valid| {
                *count += usize::from(is_valid);
                Some(*count)
            });
            Listed { rows: nulls.valid_indices().collect(), before: [0].into_iter().chain(through).collect() }
        }))
    }

    fn before(&self, row: usize) -> i64 {
        self.0.as_ref().map_or(row, |listed| listed.before[row]) as i64
    }

    fn row(&self, index: i64) -> Option<usize> {
        let index = usize::try_from(index).ok()?;
        self.0.as_ref().map_or(Some(index), |listed| listed.rows.get(index).copied())
    }
}
