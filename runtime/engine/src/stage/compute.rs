//! Runs a stage's kernel over one chunk.

use std::time::Instant;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::Buffer;
use firesteel_ir::{Halt, Machine, Stop};
use firesteel_types::Result;

use super::emit::Results;
use super::{Stage, Step};
use crate::chunk::Chunk;
use crate::kernel::{finish_arrays, take_buffers};

/// A kernel's results for the first rows of a chunk.
#[derive(Default)]
pub(super) struct Computed {
    /// For each output column that is not only passed on.
    pub arrays: Vec<ArrayRef>,
    /// Where each output row came from, unless they are the input's.
    pub input_rows: Option<UInt32Array>,
    pub rows: usize,
    /// The input rows that are finished: all, unless the next must replay.
    pub done: usize,
    /// Of the largest buffer.
    pub most_bytes: usize,
}

/// The output of a chunk has passed its room, and is dropped.
pub(super) struct TooLarge {
    pub fitting_rows: usize,
}

impl Stage {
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
}
