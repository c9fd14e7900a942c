//! Runs a stage over one partition.
//!
//! A kernel stops before the first row that a UDF cannot answer. The rest of that partition then
//! takes the same steps unfused, where CPython can patch rows. So rows keep their order and count once.
//! Where their order does not matter, a few such rows are only set aside, and the kernel goes on.
//!
//! A kernel whose output grows too large for a batch starts again with fewer rows.

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_functions::{Column, Expr};
use firesteel_ir::Machine;
use firesteel_types::{Batches, Result};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::compute::{Computed, TooLarge};
use super::{Sink, Source, Stage, Step};
use crate::chunk::Chunk;
use crate::python::scalar::{ScalarStage, Udf};
use crate::report::Entry;
use crate::rows::{BATCH_ROWS, MOST_BATCH_BYTES, lazily, rebatch};

const MOST_BYTES_SET_ASIDE: usize = 8 << 20;
const MOST_BYTES_POSTPONED: usize = 128 << 10;
/// Fewer rows than this take less time in CPython than another trip does, or starting another worker.
const TRIP_ROWS: usize = 16_384;

/// Rows that several partitions set aside, each under its partition's number.
#[derive(Default)]
pub(crate) struct Postponed(Mutex<Vec<(usize, Chunk)>>);

impl Postponed {
    /// Runs that finish these rows, made in the same way whichever thread took which partition.
    pub fn runs(&self, stage: &Arc<Stage>) -> Vec<Run> {
        let (mut chunks, mut runs) = (std::mem::take(&mut *self.0.lock()), Vec::<Run>::new());
        chunks.sort_by_key(|(partition, _)| *partition);
        for (partition, chunk) in chunks {
            match runs.last_mut().filter(|run| run.rows_set_aside() < TRIP_ROWS) {
                Some(run) => run.set_aside.push(chunk),
                None => runs.push(Run { set_aside: vec![chunk], ..Run::new(stage, partition, Source::default()) }),
            }
        }
        runs
    }
}

pub(crate) struct Run {
    stage: Arc<Stage>,
    pub partition: usize,
    source: Source,
    /// The rest of a chunk whose output was too large for one batch.
    unread: Option<Chunk>,
    /// How many input rows to take at once.
    most_rows: usize,
    unsent: Batches,
    /// The input rows that are finished.
    done: usize,
    /// Those of them that still have to replay.
    set_aside: Vec<Chunk>,
    postponed: Option<Arc<Postponed>>,
}

pub(super) struct Unfused {
    before: Arc<Stage>,
    udfs: Arc<ScalarStage>,
    after: Arc<Stage>,
}

impl Run {
    pub fn new(stage: &Arc<Stage>, partition: usize, source: Source) -> Run {
        Run {
            stage: stage.clone(),
            partition,
            source,
            unread: None,
            most_rows: usize::MAX,
            unsent: Box::new(std::iter::empty()),
            done: 0,
            set_aside: Vec::new(),
            postponed: None,
        }
    }

    /// Leaves the rows that it sets aside, if they are few, to be finished with those of other partitions.
    pub fn postponing(self, postponed: &Arc<Postponed>) -> Run {
        Run { postponed: self.stage.ignores_partitions().then(|| postponed.clone()), ..self }
    }

    fn bytes_set_aside(&self) -> usize {
        self.set_aside.iter().map(Chunk::bytes).sum()
    }

    fn rows_set_aside(&self) -> usize {
        self.set_aside.iter().map(|chunk| chunk.rows).sum()
    }

    /// Runs the next batch. An aggregate's results stay in the machine's groups.
    pub fn advance(&mut self, machine: &mut Machine) -> Result<Option<RecordBatch>> {
        self.stage.query.check_cancelled()?;
        if let Some(batch) = self.unsent.next() {
            return batch.map(Some);
        }
        let Some(chunk) = self.unread.take().map(Ok).or_else(|| self.source.chunks.next()).transpose()? else {
            let is_little = self.rows_set_aside() < TRIP_ROWS && self.bytes_set_aside() < MOST_BYTES_POSTPONED;
            if let Some(postponed) = self.postponed.as_ref().filter(|_| is_little) {
                postponed.0.lock().extend(self.set_aside.drain(..).map(|chunk| (self.partition, chunk)));
            }
            if self.set_aside.is_empty() {
                return Ok(None);
            }
            self.go_on_unfused(None)?;
            return self.advance(machine);
        };
        let has_room = self.bytes_set_aside() < MOST_BYTES_SET_ASIDE;
        let may_skip = has_room && self.source.has_every_leaf() && self.stage.takes_rows_in_any_order();
        let mut skipped = Vec::new();
        let (piece, computed) = self.process_some(&chunk, may_skip.then_some(&mut skipped), machine)?;
        let (done, must_replay) = (computed.done, computed.done < piece.rows);
        self.done += done;
        if !skipped.is_empty() {
            self.set_aside.push(chunk.pick(&skipped.into())?);
        }
        let batches = self.stage.assemble_batches(piece, computed);
        if must_replay {
            let rest = std::mem::take(&mut self.source).resume(self.done, chunk.slice(done..chunk.rows));
            self.go_on_unfused(Some(rest))?;
        } else if done < chunk.rows {
            self.unread = Some(chunk.slice(done..chunk.rows));
        }
        self.unsent = batches;
        self.unsent.next().transpose()
    }

    /// Takes as many of the chunk's first rows as give a batch that fits. One row may take all the memory.
    fn process_some(
        &mut self,
        chunk: &Chunk,
        mut skipped: Option<&mut Vec<u32>>,
        machine: &mut Machine,
    ) -> Result<(Chunk, Computed)> {
        let (state, batch_room) = (machine.state.clone(), self.stage.batch_room());
        loop {
            let piece = chunk.slice(0..chunk.rows.min(self.most_rows));
            let room = if piece.rows > 1 { batch_room } else { usize::MAX };
            match self.stage.process(&piece, skipped.as_deref_mut(), room, machine)? {
                Ok(computed) => {
                    if computed.most_bytes < batch_room / 4 {
                        self.most_rows = self.most_rows.max(2 * piece.rows);
                    }
                    return Ok((piece, computed));
                }
                Err(TooLarge { fitting_rows }) => {
                    self.most_rows = (fitting_rows / 2).max(piece.rows / 64).max(1);
                    machine.state.clone_from(&state);
                }
            }
        }
    }

    fn go_on_unfused(&mut self, rest: Option<Source>) -> Result<()> {
        let (stage, partition) = (self.stage.clone(), self.partition);
        let Unfused { before, udfs, after } = stage.unfused.get_or_init(|| stage.unfuse());
        let set_aside = Source::of(Box::new(std::mem::take(&mut self.set_aside).into_iter().map(Ok)));
        // Each batch is a trip to a worker.
        let set_aside = rebatch(before.batches(partition, set_aside), BATCH_ROWS, MOST_BATCH_BYTES);
        let patched =
            udfs.run(partition, Box::new(set_aside.chain(before.batches(partition, rest.unwrap_or_default()))))?;
        *self = Run::new(after, partition, Source::of(Chunk::all_of(patched)));
        Ok(())
    }
}

impl Stage {
    pub(super) fn batches(self: &Arc<Stage>, partition: usize, source: Source) -> Batches {
        let mut run = Run::new(self, partition, source);
        lazily(move || {
            let mut machine = run.stage.query.machine(partition);
            let batches = std::iter::from_fn(move || run.advance(&mut machine).transpose());
            Ok(Box::new(batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0))))
        })
    }

    fn takes_rows_in_any_order(&self) -> bool {
        let sees_batches = |step: &Step| matches!(step, Step::Udfs(udfs) if udfs.iter().any(Udf::sees_batches));
        matches!(&self.sink, Sink::Aggregate(aggregation) if !aggregation.depends_on_order())
            && !self.steps.iter().any(sees_batches)
    }

    fn unfuse(&self) -> Unfused {
        let last = self.steps.iter().rposition(|step| matches!(step, Step::Udfs(_))).expect("only a UDF replays");
        let (earlier, [Step::Udfs(udfs), later @ ..]) = self.steps.split_at(last) else { unreachable!("found above") };
        let results: Vec<Expr> = match &self.sink {
            Sink::Rows(columns) => columns.iter().map(Column::expr).collect(),
            Sink::Aggregate(aggregation) => aggregation.exprs().cloned().collect(),
        };
        let mut needed: HashSet<_> =
            Expr::columns_of(self.steps[last..].iter().flat_map(Step::exprs).chain(&results)).into_iter().collect();
        let available = self.input.iter().chain(earlier.iter().flat_map(Step::columns));
        let carried: Vec<Column> = available.filter(|column| needed.remove(&column.id)).cloned().collect();
        let with_results = carried.iter().chain(udfs.iter().map(|udf| &udf.column)).cloned().collect();
        let stage = |input, steps: &[Step], sink, report| {
            Arc::new(Stage::new(&self.query, input, steps.to_vec(), sink, report))
        };
        Unfused {
            udfs: Arc::new(ScalarStage::new(&self.query, &carried, udfs.clone())),
            before: stage(self.input.clone(), earlier, Sink::Rows(carried), self.report.clone()),
            after: stage(with_results, later, self.sink.clone(), Entry::default()),
        }
    }
}
