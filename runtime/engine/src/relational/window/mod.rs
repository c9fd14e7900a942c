//! Window functions. The input is sorted, and worked on in batches of whole window partitions.

mod accumulate;
mod frames;
mod pieces;
mod positions;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use firesteel_functions::{Column, Expr};
use firesteel_plan::{Operator, Plan, SortKey, WindowCall};
use firesteel_types::{Batches, Result};
use foldhash::HashSet;

use self::accumulate::{Accumulations, Framed};
use self::frames::{Bounds, Sorted};
use self::pieces::Pieces;
use super::computed::Computed;
use super::keys::Order;
use super::sort;
use super::store::{Held, Store};
use crate::Query;
use crate::python::window::PythonWindow;
use crate::rows::{Rows, batch_of, lazily, schema_of};

struct Window {
    query: Query,
    partition: Order,
    order: Order,
    calls: Vec<Call>,
    accumulations: Accumulations,
    /// The positions of the columns that the keys and calls read.
    read: HashSet<usize>,
    input_width: usize,
    schema: SchemaRef,
}

/// A [`WindowCall`] with its expressions as positions of columns.
enum Call {
    RowNumber,
    Rank,
    DenseRank,
    PartitionSize,
    Offset {
        argument: usize,
        offset: i64,
        ignore_nulls: bool,
    },
    Nth {
        argument: usize,
        n: i64,
        ignore_nulls: bool,
        bounds: Bounds,
    },
    /// The next of the window's accumulations.
    Accumulate,
    Python {
        function: PythonWindow,
        arguments: Vec<usize>,
        bounds: Bounds,
    },
}

pub(super) fn execute(
    query: &Query,
    plan: &Plan,
    partition: &[Expr],
    order: &[SortKey],
    calls: &[WindowCall],
) -> Result<Rows> {
    let input = &plan.inputs()[0];
    let (mut computed, mut framed, input_width) = (Computed::over(input), Vec::new(), input.columns().len());
    let is_sorted = is_sorted_for(input, partition, order);
    let (partition, order) = (computed.grouping(partition), computed.order(order));
    let calls = calls.iter().zip(&plan.columns()[input_width..]);
    let calls = calls
        .map(|(call, output)| Call::new(query, call, output, &mut computed, &mut framed))
        .collect::<Result<_>>()?;
    let mut rows = computed.execute(query)?;
    match (is_sorted, partition.0.is_empty()) {
        (true, _) => {}
        (false, false) => rows = sort::sorted(query, rows, &partition.then(&order), &partition)?,
        (false, true) => {
            if !order.0.is_empty() {
                rows = sort::sorted(query, rows, &order, &order)?;
            }
            rows = Held::read_all(vec![Held::concat(Store::new(query, "A window").hold_all(rows)?)]);
        }
    }
    let (query, accumulations, schema) = (query.clone(), Accumulations::new(framed), schema_of(plan.columns()));
    let window =
        Arc::new(Window { query, partition, order, calls, accumulations, read: computed.used, input_width, schema });
    Ok(rows.map(move |_, batches| {
        let (window, store) = (window.clone(), Arc::new(Store::new(&window.query, "A window partition")));
        Ok(Box::new(Pieces::new(store.clone(), window.partition.clone(), batches).flat_map(move |piece| {
            let (window, store) = (window.clone(), store.clone());
            lazily(move || window.extend(piece?, &store))
        })))
    }))
}

/// Whether an earlier window has left the rows of `plan` as a sort for this one would.
fn is_sorted_for(mut plan: &Plan, partition: &[Expr], order: &[SortKey]) -> bool {
    while let Operator::Project(_) | Operator::Filter(_) | Operator::PythonScalar(_) = plan.operator() {
        plan = &plan.inputs()[0];
    }
    let Operator::Window { partition: earlier_partition, order: earlier_order, .. } = plan.operator() else {
        return false;
    };
    let mut keys = partition.iter().chain(order.iter().map(|key| &key.expr));
    earlier_partition == partition && earlier_order.starts_with(order) && keys.all(Expr::is_deterministic)
}

impl Call {
    fn new(
        query: &Query,
        call: &WindowCall,
        output: &Column,
        computed: &mut Computed,
        framed: &mut Vec<Framed>,
    ) -> Result<Call> {
        Ok(match *call {
            WindowCall::RowNumber => Call::RowNumber,
            WindowCall::Rank => Call::Rank,
            WindowCall::DenseRank => Call::DenseRank,
            WindowCall::PartitionSize => Call::PartitionSize,
            WindowCall::Offset { ref argument, offset, ignore_nulls } => {
                Call::Offset { argument: computed.position(argument), offset, ignore_nulls }
            }
            WindowCall::Nth { ref argument, n, ignore_nulls, ref frame } => Call::Nth {
                argument: computed.position(argument),
                n,
                ignore_nulls,
                bounds: Bounds::new(frame, computed),
            },
            WindowCall::Accumulate { ref accumulation, ref frame } => {
                framed.push(Framed::new(accumulation, frame, output, computed));
                Call::Accumulate
            }
            WindowCall::Python { ref call, ref frame } => Call::Python {
                function: PythonWindow::new(query, call)?,
                arguments: call.args().iter().map(|argument| computed.position(argument)).collect(),
                bounds: Bounds::new(frame, computed),
            },
        })
    }
}

impl Window {
    /// Adds the calls' columns to `piece`. Only the columns that they read have to be in memory together.
    fn extend(self: Arc<Self>, piece: Held, store: &Store) -> Result<Batches> {
        let (read, _reserved) = piece.join_columns(&self.read, store)?;
        let (results, mut done) = (self.apply(&read)?, 0);
        Ok(Box::new(piece.read().map(move |batch| {
            let (batch, start) = (batch?, done);
            done += batch.num_rows();
            let own = results.iter().map(|result| result.slice(start, batch.num_rows()));
            batch_of(
                &self.schema,
                batch.columns()[..self.input_width].iter().cloned().chain(own).collect(),
                batch.num_rows(),
            )
        })))
    }

    /// `batch` holds whole window partitions, sorted.
    fn apply(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let sorted = Sorted::new(batch, &self.partition, &self.order)?;
        let mut accumulated = self.accumulations.apply(&self.query, &sorted)?.into_iter();
        let mut columns = Vec::new();
        for call in &self.calls {
            columns.push(match *call {
                Call::RowNumber => positions::row_number(&sorted),
                Call::Rank => positions::rank(&sorted, false)?,
                Call::DenseRank => positions::rank(&sorted, true)?,
                Call::PartitionSize => positions::partition_size(&sorted),
                Call::Offset { argument, offset, ignore_nulls } => {
                    positions::offset(&sorted, batch.column(argument), offset, ignore_nulls)?
                }
                Call::Nth { argument, n, ignore_nulls, ref bounds } => {
                    positions::nth(&sorted.frames(bounds)?, batch.column(argument), n, ignore_nulls)?
                }
                Call::Accumulate => accumulated.next().expect("a column for each accumulation"),
                Call::Python { ref function, ref arguments, ref bounds } => {
                    let (frames, arguments) = (sorted.frames(bounds)?, batch.project(arguments)?);
                    function.apply(&sorted.partitions, [&frames.starts, &frames.ends], arguments.columns().to_vec())?
                }
            });
        }
        Ok(columns)
    }
}
