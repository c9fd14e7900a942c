//! Runs a stage over one partition.
//!
//! A kernel stops before the first row that a UDF cannot answer. The rest of that partition then
//! takes the same steps unfused, where CPython can patch rows. So rows keep their order and count once.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use firesteel_functions::{Column, Expr};
use firesteel_ir::{Halt, Machine, Stop};
use firesteel_types::{Batches, Result};
use foldhash::HashSet;

use super::emit::Results;
use super::{Sink, Source, Stage, Step};
use crate::chunk::Chunk;
use crate::gather::gather;
use crate::kernel::{finish_arrays, take_buffers};
use crate::python::scalar::ScalarStage;
use crate::report::Entry;
use crate::rows::lazily;

pub(crate) struct Run {
    stage: Arc<Stage>,
    partition: usize,
    source: Source,
    /// The input rows that are finished.
    done: usize,
}

pub(super) struct Unfused {
    before: Arc<Stage>,
    udfs: Arc<ScalarStage>,
    after: Arc<Stage>,
}

impl Run {
    pub fn new(stage: &Arc<Stage>, partition: usize, source: Source) -> Run {
        Run { stage: stage.clone(), partition, source, done: 0 }
    }

    /// Runs the next batch. An aggregate's results stay in the machine's groups.
    pub fn advance(&mut self, machine: &mut Machine) -> Result<Option<RecordBatch>> {
        self.stage.query.check_cancelled()?;
        let Some(chunk) = self.source.chunks.next().transpose()? else { return Ok(None) };
        let (batch, done) = self.stage.process(&chunk, machine)?;
        self.done += done;
        if done < chunk.rows {
            let stage = self.stage.clone();
            let Unfused { before, udfs, after } = stage.unfused.get_or_init(|| stage.unfuse());
            let rest = std::mem::take(&mut self.source).resume(self.done, chunk.skip(done));
            let patched = udfs.run(self.partition, before.batches(self.partition, rest))?;
            *self = Run::new(after, self.partition, Source::of(Chunk::all_of(patched)));
        }
        Ok(Some(batch))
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

    /// The output for the chunk's first rows, and how many those are: all, unless one must replay.
    pub(super) fn process(&self, chunk: &Chunk, machine: &mut Machine) -> Result<(RecordBatch, usize)> {
        if self.is_trivial() {
            return Ok((self.assemble(chunk, Vec::new(), None, chunk.rows)?, chunk.rows));
        }
        let start = Instant::now();
        let bound = self.variants.bind(&self.query, &self.trimmed(chunk), |b, inputs| self.emit(b, inputs))?;
        let Some(Results { computed, input_rows, offload }) = &bound.kernel.made else {
            return Ok((RecordBatch::new_empty(self.schema.clone()), 0));
        };
        let done = match self.run_kernel(&bound, offload, machine) {
            Ok(()) => chunk.rows,
            Err(Halt { row, stop: Stop::Replay }) => row,
            Err(halt) => return Err(self.query.halted(halt)),
        };
        let buffers = take_buffers(machine);
        let input_rows = input_rows.map(|output| UInt32Array::new(buffers[output.index()].clone().into(), None));
        let rows = input_rows.as_ref().map_or(done, UInt32Array::len);
        let batch = self.assemble(chunk, finish_arrays(computed, &buffers, rows)?, input_rows, rows)?;
        self.record(done, start, machine);
        Ok((batch, done))
    }

    fn assemble(
        &self,
        chunk: &Chunk,
        computed: Vec<ArrayRef>,
        input_rows: Option<UInt32Array>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let only_drops_rows = !self.steps.iter().any(|step| matches!(step, Step::Explode { .. } | Step::Expand(..)));
        let input_rows = input_rows.filter(|_| !(only_drops_rows && rows == chunk.rows));
        let mut computed = computed.into_iter();
        let arrays = self.output.iter().map(|(_, origin)| {
            let Some(origin) = origin else { return Ok(computed.next().expect("an output for each computed column")) };
            let array = &chunk.columns[*origin].array;
            Ok(match &input_rows {
                Some(input_rows) => gather(array, input_rows)?,
                None => array.slice(0, rows),
            })
        });
        let columns = if let Sink::Rows(columns) = &self.sink { &columns[..] } else { &[] };
        self.form.batch(columns, arrays.collect::<Result<_>>()?, rows)
    }

    fn record(&self, rows: usize, start: Instant, machine: &mut Machine) {
        for (index, step) in self.steps.iter().enumerate() {
            let Step::Udfs(udfs) = step else { continue };
            let counter = self.filtered_udfs().position(|counted| counted == index);
            let reached = counter.map_or(rows as u64, |word| std::mem::take(&mut machine.state[word]));
            udfs.iter().for_each(|udf| udf.report.lock().rows += reached);
        }
        let mut report = self.report.lock();
        report.rows += rows as u64;
        report.seconds += start.elapsed().as_secs_f64();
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
