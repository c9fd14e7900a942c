//! Runs a stage over one partition.
//!
//! A kernel stops before the first row that a UDF cannot answer. The rest of that partition then
//! takes the same steps unfused, where CPython can patch rows. So rows keep their order and count once.
//! Where their order does not matter, a few such rows are only set aside, and the kernel goes on.
//!
//! A kernel whose output grows too large for a batch starts again with fewer rows.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::buffer::Buffer;
use firesteel_functions::{Column, Expr};
use firesteel_ir::{Halt, Machine, Stop};
use firesteel_types::{Batches, Result};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::emit::Results;
use super::output::Computed;
use super::{Sink, Source, Stage, Step};
use crate::cache::CACHED_BATCH_BYTES;
use crate::chunk::Chunk;
use crate::kernel::{finish_arrays, take_buffers};
use crate::python::scalar::{ScalarStage, Udf};
use crate::report::Entry;
use crate::rows::{BATCH_ROWS, lazily, rebatch};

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

/// The output of a chunk has passed its room, and is dropped.
pub(super) struct TooLarge {
    fitting_rows: usize,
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
        let set_aside = rebatch(before.batches(partition, set_aside), BATCH_ROWS, CACHED_BATCH_BYTES);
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

    /// With `skipped`, a few rows that must replay are noted there and passed over. `room` is for each output buffer.
    pub(super) fn process(
        &self,
        chunk: &Chunk,
        mut skipped: Option<&mut Vec<u32>>,
        room: usize,
        machine: &mut Machine,
    ) -> Result<Result<Computed, TooLarge>> {
        if self.is_trivial() {
            return Ok(Ok(Computed { rows: chunk.rows, done: chunk.rows, ..Computed::default() }));
        }
        let start = Instant::now();
        let outcome = match self.bands() {
            [] => self.compute(chunk, skipped.as_deref_mut(), room, machine)?,
            _ => self.compute_bands(chunk, room, machine)?,
        };
        Ok(outcome.inspect(|computed| {
            self.record(computed.done - skipped.map_or(0, |skipped| skipped.len()), start, machine)
        }))
    }

    pub(super) fn compute(
        &self,
        chunk: &Chunk,
        skipped: Option<&mut Vec<u32>>,
        room: usize,
        machine: &mut Machine,
    ) -> Result<Result<Computed, TooLarge>> {
        let bound = self.variants.bind(&self.query, &self.trimmed(chunk), |b, inputs| self.emit(b, inputs))?;
        let Some(Results { computed, input_rows, offload }) = &bound.kernel.made else {
            return Ok(Ok(Computed::default()));
        };
        let outcome = self.run_kernel(&bound, offload, room, machine).or_else(|halt| match skipped {
            Some(skipped) => bound.skip_replays(halt, skipped, machine),
            None => Err(halt),
        });
        let buffers = take_buffers(machine);
        let done = match outcome {
            Ok(()) => chunk.rows,
            Err(Halt { row, stop: Stop::Replay }) => row,
            Err(Halt { row, stop: Stop::OutputFull }) => return Ok(Err(TooLarge { fitting_rows: row })),
            Err(halt) => return Err(self.query.halted(halt)),
        };
        let input_rows = input_rows.map(|output| UInt32Array::new(buffers[output.index()].clone().into(), None));
        let rows = input_rows.as_ref().map_or(done, UInt32Array::len);
        let most_bytes = buffers.iter().map(Buffer::len).max().unwrap_or(0);
        Ok(Ok(Computed { arrays: finish_arrays(computed, &buffers, rows)?, input_rows, rows, done, most_bytes }))
    }

    fn record(&self, rows: usize, start: Instant, machine: &mut Machine) {
        for (index, step) in self.steps.iter().enumerate() {
            let Step::Udfs(udfs) = step else { continue };
            let counter = self.filtered_udfs().position(|counted| counted == index);
            // A kernel that could not be built has made no counter.
            let reached = counter.map_or(rows as u64, |word| machine.state.get_mut(word).map_or(0, std::mem::take));
            udfs.iter().for_each(|udf| udf.report.lock().rows += reached);
        }
        let mut report = self.report.lock();
        report.rows += rows as u64;
        report.seconds += start.elapsed().as_secs_f64();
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
