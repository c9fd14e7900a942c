//! Aggregation in two phases. Each thread's stage kernel fills a table of its own; the tables are
//! written out as pieces of Arrow states, and another kernel merges the pieces.

mod pieces;
mod table;

use std::sync::Arc;

use firesteel_functions::{Column, Emitter, Expr};
use firesteel_ir::Builder;
use firesteel_plan::{Accumulation, Operator, Partitioning, Plan};
use firesteel_types::{Batches, Result};
use firesteel_values::{Accumulator, Grouping};

use crate::Query;
use crate::parallel::cores;
use crate::relational::coalesce;
use crate::rows::{Rows, lazily};
use crate::sources::partitions_for;
use crate::stage::{Postponed, Run, Source, Stage};
use pieces::{BUCKETS, Piece, Pieces};
use table::{Kernels, Table};

/// A table with at most this many groups is written out after each partition. The pieces are then
/// the same whichever thread took which partition, and so are the last digits of a sum of floats.
const FEW_GROUPS: usize = 1024;
/// Up to this many partial rows are merged by one thread.
const SERIAL_MERGE_ROWS: usize = 64 * 1024;
/// Merging this much of a collected list costs about as much as merging a row.
const ROW_BYTES: usize = 32;

pub(crate) struct Aggregation {
    keys: Vec<Expr>,
    accumulations: Vec<Accumulation>,
    pub grouping: Grouping,
    output: Vec<Column>,
}

impl Aggregation {
    pub fn new(keys: &[Expr], accumulations: &[Accumulation], output: &[Column]) -> Aggregation {
        let shape = |expr: &Expr| expr.data_type().shape();
        let accumulators =
            accumulations.iter().map(|accumulation| (accumulation.accumulator, shape(&accumulation.argument)));
        let grouping = Grouping::new(keys.iter().map(shape).collect(), accumulators);
        Aggregation { keys: keys.to_vec(), accumulations: accumulations.to_vec(), grouping, output: output.to_vec() }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let inputs = self
            .accumulations
            .iter()
            .flat_map(|accumulation| accumulation.filter.iter().chain([&accumulation.argument]));
        self.keys.iter().chain(inputs)
    }

    /// Builds the end of a stage's kernel: the row is taken into its group.
    pub fn emit_update(&self, b: &Builder, emitter: &Emitter) -> Result<()> {
        let keys = self.keys.iter().map(|key| emitter.value(key)).collect::<Result<Vec<_>>>()?;
        let record = self.grouping.find(b, &keys);
        for (position, Accumulation { argument, filter, .. }) in self.accumulations.iter().enumerate() {
            let active = filter
                .as_ref()
                .map_or(Ok(b.reg(true)), |filter| emitter.value(filter).map(|value| value.is_true(b)))?;
            let update =
                |active| emitter.value(argument).map(|value| self.grouping.update(b, record, position, &value, active));
            if filter.is_some() && (argument.can_fail() || !argument.is_cheap()) {
                b.when(active, || emitter.scoped(|| update(b.reg(true))))?;
            } else {
                update(active)?;
            }
        }
        Ok(())
    }

    /// Whether `input` has all the rows of each group in one partition.
    pub fn has_groups_apart_in(&self, input: &Plan) -> bool {
        let Operator::Repartition(Partitioning::Range { order, .. }) = input.operator() else { return false };
        order.iter().all(|key| key.expr.as_column().is_some() && self.keys.contains(&key.expr))
    }

    pub fn depends_on_order(&self) -> bool {
        use Accumulator::*;
        self.accumulations.iter().any(|each| matches!(each.accumulator, First | Last | MinBy | MaxBy | Collect))
    }
}

pub(crate) fn execute(
    query: &Query,
    aggregation: &Arc<Aggregation>,
    stage: &Arc<Stage>,
    sources: Vec<Source>,
) -> Result<Rows> {
    aggregate(query, &Arc::new(Kernels::new(query, aggregation)), stage, sources.into_iter().enumerate().collect())
}

/// For sources of which no two have a key in common, so that nothing has to be merged.
pub(crate) fn execute_apart(
    query: &Query,
    aggregation: &Arc<Aggregation>,
    stage: &Arc<Stage>,
    sources: Vec<Source>,
) -> Rows {
    let kernels = Arc::new(Kernels::new(query, aggregation));
    let partitions = sources.into_iter().enumerate().map(|source| {
        let (query, kernels, stage) = (query.clone(), kernels.clone(), stage.clone());
        lazily(move || {
            Ok(Box::new(aggregate(&query, &kernels, &stage, vec![source])?.partitions.into_iter().flatten()))
        })
    });
    coalesce(Rows { partitions: partitions.collect() }, partitions_for(usize::MAX))
}

fn aggregate(query: &Query, kernels: &Arc<Kernels>, stage: &Arc<Stage>, sources: Vec<(usize, Source)>) -> Result<Rows> {
    let (pieces, postponed) = (Pieces::new(query), Arc::new(Postponed::default()));
    let is_single = sources.len() == 1;
    let runs = sources.into_iter().map(|(partition, source)| Run::new(stage, partition, source));
    let runs = runs.map(|run| if is_single { run } else { run.postponing(&postponed) }).collect();
    if let Some(table) = fill(query, kernels, runs, &pieces, is_single)? {
        return Ok(Rows { partitions: vec![table.into_results()] });
    }
    fill(query, kernels, postponed.runs(stage), &pieces, false)?;
    merge(query, kernels, pieces)
}

/// Takes the runs' rows into pieces. A run that `is_single` gives its table instead, if that has all the groups.
fn fill(
    query: &Query,
    kernels: &Arc<Kernels>,
    runs: Vec<Run>,
    pieces: &Pieces,
    is_single: bool,
) -> Result<Option<Table>> {
    if runs.is_empty() {
        return Ok(None);
    }
    let aggregation = &kernels.aggregation;
    // A table's memory doubles as it grows, and again while it is written out.
    let most_bytes = query.memory_limit() / (8 * cores());
    let mut complete = query.share_out(runs, |runs| {
        let (mut table, mut last) = (Table::new(kernels), 0);
        for (_, mut run) in runs {
            let partition = run.partition;
            last = partition;
            table.machine.begin_partition(partition);
            while run.advance(&mut table.machine)?.is_some() {
                if table.machine.group_bytes() > most_bytes {
                    table.drain(pieces, pieces.next_order(partition), false)?;
                }
            }
            if is_single && pieces.is_empty() {
                return Ok(Some(table));
            }
            if table.groups() <= FEW_GROUPS || aggregation.depends_on_order() {
                table.drain(pieces, pieces.next_order(partition), false)?;
            }
        }
        if !aggregation.keys.is_empty() {
            table.drain(pieces, pieces.next_order(last), false)?;
        }
        Ok(None)
    })?;
    Ok(complete.pop().flatten())
}

fn merge(query: &Query, kernels: &Arc<Kernels>, pieces: Pieces) -> Result<Rows> {
    let merged = |pieces: Vec<Piece>| {
        let kernels = kernels.clone();
        lazily(move || Ok(Table::merging(&kernels, pieces)?.into_results()))
    };
    let all = pieces.take();
    let (rows, bytes): (usize, _) = (all.iter().map(|piece| piece.rows).sum(), pieces.bytes());
    if kernels.aggregation.keys.is_empty()
        || (rows <= SERIAL_MERGE_ROWS && all.iter().all(|piece| piece.bucket.is_none()))
    {
        return Ok(Rows { partitions: vec![merged(all)] });
    }
    let (mixed, mut all): (Vec<Piece>, Vec<Piece>) = all.into_iter().partition(|piece| piece.bucket.is_none());
    query.map_parallel(mixed, |_, piece| {
        let order = piece.order;
        Table::merging(kernels, vec![piece])?.drain(&pieces, order, true)
    })?;
    all.extend(pieces.take());
    all.sort_by_key(|piece| piece.order);
    let mut buckets: Vec<Vec<Piece>> = (0..BUCKETS).map(|_| Vec::new()).collect();
    all.into_iter().for_each(|piece| buckets[piece.bucket.unwrap_or_default()].push(piece));
    buckets.retain(|pieces| !pieces.is_empty());
    let (filled, count) = (buckets.len(), partitions_for(rows.max(bytes / ROW_BYTES)).min(buckets.len()));
    let mut partitions: Vec<Vec<Batches>> = (0..count).map(|_| Vec::new()).collect();
    for (bucket, pieces) in buckets.into_iter().enumerate() {
        partitions[bucket * count / filled].push(merged(pieces));
    }
    Ok(Rows {
        partitions: partitions.into_iter().map(|buckets| Box::new(buckets.into_iter().flatten()) as Batches).collect(),
    })
}
