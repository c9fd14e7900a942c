//! Joins, sorts, windows and the other operators that move whole rows.

mod computed;
mod distinct;
mod join;
mod keys;
mod limit;
mod repartition;
mod sort;
mod store;
mod window;

use arrow::array::{RecordBatch, UInt32Array};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Batches, Error, Result};

use crate::Query;
use crate::gather::gather;
use crate::rows::{Form, Rows, batch_of};

pub(crate) use keys::equal_runs;
pub(crate) use repartition::coalesce;
pub(crate) use sort::grouped;

pub(crate) fn execute(query: &Query, plan: &Plan, form: Form) -> Result<Rows> {
    let input = &plan.inputs()[0];
    match plan.operator() {
        Operator::Join { kind, condition } => join::execute(query, plan, *kind, condition.as_ref(), form),
        Operator::Window { partition, order, calls } => window::execute(query, plan, partition, order, calls),
        Operator::Sort(order) => sort::all(query, input, order),
        Operator::SortWithinPartitions(order) => sort::each_partition(query, input, order),
        Operator::Limit { skip, fetch } => limit::head(query, input, *skip, *fetch),
        Operator::Tail(count) => limit::tail(query, input, *count),
        Operator::Repartition(partitioning) => repartition::execute(query, input, partitioning),
        Operator::Union => {
            let inputs = plan.inputs().iter().map(|input| query.execute_as(input, form)).collect::<Result<Vec<_>>>()?;
            Ok(Rows { partitions: inputs.into_iter().flat_map(|rows| rows.partitions).collect() })
        }
        other => Err(Error::internal(format!("the engine cannot run {other:?}"))),
    }
}

/// The partitions' rows, one partition after the other.
fn chain(partitions: Vec<Batches>) -> Batches {
    Box::new(partitions.into_iter().flatten())
}

fn batches_of(batches: Vec<RecordBatch>) -> Batches {
    Box::new(batches.into_iter().map(Ok))
}

fn rows_at(batch: &RecordBatch, positions: &UInt32Array) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(|column| gather(column, positions));
    batch_of(batch.schema_ref(), columns.collect::<Result<_>>()?, positions.len())
}

/// Drops all but the first `count` columns.
fn first_columns(rows: Rows, count: usize) -> Rows {
    let kept: Vec<usize> = (0..count).collect();
    let narrow = |batches: Batches| -> Batches {
        let kept = kept.clone();
        Box::new(batches.map(move |batch| Ok(batch?.project(&kept)?)))
    };
    Rows { partitions: rows.partitions.into_iter().map(narrow).collect() }
}
