//! Runs accumulators over frames, in one kernel and in linear time.
//!
//! A running record takes in rows as the frame's end passes them. When the start passes the record's
//! first row, a short frame starts again. A long one instead keeps a record for each of its suffixes,
//! and until the start has passed them all, a result is a suffix merged with the running record.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use firesteel_functions::Column;
use firesteel_ir::{Builder, Element, Reg, Type};
use firesteel_plan::{Accumulation, Accumulator, Frame};
use firesteel_types::{DataType, Result, Shape};
use firesteel_values::{Input, Output, Value};
use foldhash::HashMap;

use super::frames::{Bounds, Edge, Sorted};
use crate::Query;
use crate::chunk::Chunk;
use crate::kernel::{Variants, finish_arrays, take_buffers};
use crate::relational::computed::Computed;
use crate::relational::keys::encoded;

/// Frames up to this long are added up from their first row, as Spark does, so that floats round alike.
const SHORT_FRAME_ROWS: i64 = 128;

/// One accumulation, with its expressions as positions of columns.
pub(super) struct Framed {
    accumulator: Accumulator,
    argument: usize,
    shape: Shape,
    filter: Option<usize>,
    is_distinct: bool,
    bounds: Bounds,
    result: DataType,
}

pub(super) struct Accumulations {
    all: Vec<Framed>,
    /// Takes, for each accumulation, its argument, its frames' starts and ends, any filter, and
    /// if it is DISTINCT, where each row's value was last seen.
    kernel: Variants<Vec<Output>>,
}

impl Accumulations {
    pub fn new(all: Vec<Framed>) -> Accumulations {
        Accumulations { kernel: Variants::new(all.iter().flat_map(Framed::input_shapes)), all }
    }

    pub fn apply(&self, query: &Query, sorted: &Sorted) -> Result<Vec<ArrayRef>> {
        if self.all.is_empty() {
            return Ok(Vec::new());
        }
        let (batch, mut arrays) = (sorted.batch, Vec::new());
        for alike in self.all.chunk_by(|a, b| a.bounds == b.bounds) {
            let frames = sorted.frames(&alike[0].bounds)?;
            let edges = [frames.starts, frames.ends].map(|edges| Arc::new(Int64Array::from(edges)) as ArrayRef);
            for framed in alike {
                arrays.push(batch.column(framed.argument).clone());
                arrays.extend(edges.clone());
                arrays.extend(framed.filter.map(|filter| batch.column(filter).clone()));
                arrays.extend(framed.is_distinct.then(|| framed.last_seen(batch)).transpose()?);
            }
        }
        let bound = self.kernel.bind(query, &Chunk::new(&arrays, batch.num_rows()), |b, mut inputs| {
            let build = |framed: &Framed| {
                let own = inputs.split_off(..framed.input_shapes().count()).expect("its inputs");
                let output = Output::new(b, &framed.result.to_arrow())?;
                output.write(b, &framed.build(b, own));
                Ok(output)
            };
            self.all.iter().map(build).collect()
        })?;
        let mut machine = query.machine(0);
        bound.run(&mut machine).map_err(|halt| query.halted(halt))?;
        finish_arrays(&bound.kernel.made, &take_buffers(&mut machine), batch.num_rows())
    }
}

impl Framed {
    pub fn new(accumulation: &Accumulation, frame: &Frame, output: &Column, computed: &mut Computed) -> Framed {
        Framed {
            is_distinct: accumulation.distinct,
            accumulator: accumulation.accumulator,
            argument: computed.position(&accumulation.argument),
            shape: accumulation.argument.data_type().shape(),
            filter: accumulation.filter.as_ref().map(|filter| computed.position(filter)),
            bounds: Bounds::new(frame, computed),
            result: output.field.data_type.clone(),
        }
    }

    fn input_shapes(&self) -> impl Iterator<Item = Shape> + use<> {
        let optional = [self.filter.map(|_| Shape::Bool), self.is_distinct.then_some(Shape::Int)];
        [self.shape.clone(), Shape::Int, Shape::Int].into_iter().chain(optional.into_iter().flatten())
    }

    /// For each row, the last one before it with the same argument and filter, or -1.
    fn last_seen(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let columns = [self.argument].into_iter().chain(self.filter).map(|position| batch.column(position).clone());
        let keys = encoded(&columns.collect::<Vec<_>>())?;
        let mut seen = HashMap::default();
        let rows = (0..).zip(&keys).map(|(row, key)| seen.insert(key, row).unwrap_or(-1));
        Ok(Arc::new(Int64Array::from(rows.collect::<Vec<i64>>())))
    }

    /// This row's result.
    fn build(&self, b: &Builder, inputs: &[Input]) -> Value {
        let [start, end] = [1, 2].map(|input| inputs[input].read(b, b.row()).reg());
        let records = Records { b, framed: self, inputs, start, words: self.accumulator.words(&self.shape) };
        let (running, cursors) = (b.state(records.words), b.state(3));
        // The running record holds the rows from `first` up to `next`. Row 0's suffix would be at `suffixes`.
        let [first, next, suffixes] = [0, 1, 2].map(|word| b.at(Element::I64, cursors, word));
        let keeps_suffixes =
            self.bounds.start != Edge::Unbounded && self.accumulator != Accumulator::Collect && !self.is_distinct;

        b.when(b.gt(start, b.load(first)), || {
            let restart_at = b.var(start);
            if keeps_suffixes {
                b.when(b.and(b.lt(start, b.load(next)), b.gt(b.sub(end, start), SHORT_FRAME_ROWS)), || {
                    b.store(suffixes, records.suffixes(start, end));
                    b.set(restart_at, end);
                });
            }
            records.clear(running);
            b.store(first, b.get(restart_at));
            b.store(next, b.get(restart_at));
        });
        b.for_range(b.load(next), end, |row, _| records.update(running, row));
        b.store(next, end);

        let result = b.var(running);
        if keeps_suffixes {
            b.when(b.lt(start, b.load(first)), || {
                let merged = b.state(records.words);
                records.clear(merged);
                records.merge(merged, records.at(b.load(suffixes), start));
                records.merge(merged, running);
                b.set(result, merged);
            });
        }
        self.accumulator.finish(b, records.state(b.get(result)))
    }
}

/// Builds the code that works on one accumulation's records.
struct Records<'a> {
    b: &'a Builder,
    framed: &'a Framed,
    inputs: &'a [Input],
    /// Of this row's frame.
    start: Reg,
    words: u32,
}

impl Records<'_> {
    fn at(&self, base: Reg, index: Reg) -> Reg {
        self.b.add(base, self.b.mul(index, i64::from(self.words) * 8))
    }

    fn clear(&self, record: Reg) {
        (0..i64::from(self.words)).for_each(|word| self.b.store(self.b.at(Element::I64, record, word), 0));
    }

    fn update(&self, record: Reg, row: Reg) {
        let b = self.b;
        let mut active = self.framed.filter.map_or(b.reg(true), |_| self.inputs[3].read(b, row).is_true(b));
        if self.framed.is_distinct {
            let last_seen = self.inputs[self.inputs.len() - 1].read(b, row).reg();
            active = b.and(active, b.lt(last_seen, self.start));
        }
        self.framed.accumulator.update(b, record, 0, &self.inputs[0].read(b, row), active);
    }

    fn state(&self, record: Reg) -> Value {
        self.framed.accumulator.state(self.b, record, 0, &self.framed.shape)
    }

    fn merge(&self, record: Reg, later: Reg) {
        self.framed.accumulator.merge(self.b, record, 0, &self.state(later));
    }

    /// Makes a record for the rows from each row of a frame to its end. Returns where row 0's would be.
    fn suffixes(&self, start: Reg, end: Reg) -> Reg {
        let (b, count) = (self.b, self.b.sub(end, start));
        let [memory] =
            b.call("allocate_suffixes", &[self.at(b.reg(0), count)], [Type::Int], |memory, args, results| {
                results[0] = memory.kept.allocate(args[0] as usize);
            });
        let base = self.at(memory, b.neg(start));
        b.for_range(0, count, |done, _| {
            let row = b.sub(b.sub(end, 1), done);
            let record = self.at(base, row);
            self.clear(record);
            self.update(record, row);
            b.when(b.gt(done, 0), || self.merge(record, self.at(base, b.add(row, 1))));
        });
        base
    }
}
