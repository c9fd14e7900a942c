//! Moves rows between partitions.

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use firesteel_plan::{Partitioning, Plan};
use firesteel_types::Result;

use super::computed::Computed;
use super::store::{Held, Store};
use super::{chain, first_columns, sort};
use crate::Query;
use crate::rows::Rows;

pub(super) fn execute(query: &Query, input: &Plan, partitioning: &Partitioning) -> Result<Rows> {
    let (store, mut computed) = (Store::new(query, "A repartition"), Computed::over(input));
    let rows = match partitioning {
        Partitioning::Coalesce(count) => coalesce(query.execute(input)?, *count),
        Partitioning::RoundRobin(count) => round_robin(query, &store, query.execute(input)?, *count)?,
        Partitioning::By { target, partitions } => {
            let target = computed.position(target);
            Held::read_all(store.scatter(computed.execute(query)?, *partitions, |batch| {
                Ok(batch.column(target).as_primitive::<Int32Type>().values().iter().map(|to| *to as u32).collect())
            })?)
        }
        Partitioning::Range { order, partitions } => {
            let order = computed.order(order);
            sort::ranges(query, computed.execute(query)?, &order, *partitions)?
        }
    };
    Ok(first_columns(rows, input.columns().len()))
}

/// At most `count` partitions, by merging neighbours.
pub(crate) fn coalesce(rows: Rows, count: usize) -> Rows {
    let total = rows.partitions.len();
    let (count, mut partitions) = (count.min(total).max(1), rows.partitions.into_iter());
    let merge = |index| chain(partitions.by_ref().take(total * (index + 1) / count - total * index / count).collect());
    Rows { partitions: (0..count).map(merge).collect() }
}

/// Gives each partition as many rows of a batch as dealing would, but as one slice.
fn round_robin(query: &Query, store: &Store, rows: Rows, count: usize) -> Result<Rows> {
    let each_partition = rows.consume(query, |partition, batches| {
        let (mut buckets, mut next) = (Held::several(count), partition);
        for batch in batches {
            let batch = batch?;
            let (rows, mut start) = (batch.num_rows(), 0);
            for turn in 0..count.min(rows) {
                let length = (rows - turn).div_ceil(count);
                store.push(&mut buckets[(next + turn) % count], batch.slice(start, length))?;
                start += length;
            }
            next += rows;
        }
        Ok(buckets)
    })?;
    Ok(Held::read_all(Held::merge_buckets(each_partition, count)))
}
