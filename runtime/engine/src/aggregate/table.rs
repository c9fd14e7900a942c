//! One thread's groups, and the kernels that merge states into them and write them out.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use firesteel_ir::{Builder, Element, Machine};
use firesteel_types::{Batches, Result};
use firesteel_values::{Input, Output};

use super::Aggregation;
use super::pieces::{BUCKETS, Order, Piece, Pieces};
use crate::chunk::Chunk;
use crate::kernel::{Kernel, Variants, finish_arrays, take_buffers};
use crate::rows::{BATCH_ROWS, batch_of, schema_of};
use crate::{Query, memory};

/// A table with more groups than this is written out bucket by bucket.
const UNSPLIT_GROUPS: usize = 16 * 1024;
/// Records are dealt into buckets in runs of this size, which stay in the processor's cache meanwhile.
const DRAINED_BYTES: usize = 4 << 20;
/// About the most that one batch of groups holds in strings and lists.
const BATCH_BYTES: usize = 64 << 20;

pub(super) struct Kernels {
    query: Query,
    pub aggregation: Arc<Aggregation>,
    merge: Variants<()>,
    states: Writer,
    results: Writer,
}

/// A kernel that turns records into rows of `schema`, built at first use.
struct Writer {
    schema: SchemaRef,
    finishes: bool,
    kernel: OnceLock<Result<Kernel<Vec<Output>>>>,
}

impl Kernels {
    pub fn new(query: &Query, aggregation: &Arc<Aggregation>) -> Kernels {
        let shapes = aggregation.grouping.partial_shapes();
        let fields: Vec<Field> = shapes.iter().map(|shape| Field::new("", shape.to_arrow(), true)).collect();
        Kernels {
            query: query.clone(),
            aggregation: aggregation.clone(),
            merge: Variants::new(shapes),
            states: Writer { schema: Arc::new(Schema::new(fields)), finishes: false, kernel: OnceLock::new() },
            results: Writer { schema: schema_of(&aggregation.output), finishes: true, kernel: OnceLock::new() },
        }
    }

    fn emit_merge(&self, b: &Builder, inputs: &[Input]) {
        self.aggregation.grouping.merge(b, &inputs.iter().map(|input| input.read(b, b.row())).collect::<Vec<_>>());
    }

    /// The kernel's parameters are the address of the records, and of the indexes of those to write.
    fn emit_write(&self, b: &Builder, writer: &Writer) -> Result<Vec<Output>> {
        let (records, indexes) = (b.param(), b.param());
        let index = b.read(b.at(Element::U32, indexes, b.row()));
        let values = self.aggregation.grouping.read(b, records, index, writer.finishes);
        Ok(Output::write_row(b, &values, writer.schema.fields().iter().map(|field| field.data_type()))?)
    }
}

pub(super) struct Table {
    kernels: Arc<Kernels>,
    pub machine: Machine,
}

impl Table {
    pub fn new(kernels: &Arc<Kernels>) -> Table {
        let groups = kernels.aggregation.grouping.table();
        Table { kernels: kernels.clone(), machine: Machine { groups, ..kernels.query.machine(0) } }
    }

    pub fn merging(kernels: &Arc<Kernels>, pieces: Vec<Piece>) -> Result<Table> {
        let (query, mut table) = (&kernels.query, Table::new(kernels));
        for piece in pieces {
            query.check_cancelled()?;
            let bound = kernels.merge.bind(query, &Chunk::of(&piece.into_batch()?), |b, inputs| {
                kernels.emit_merge(b, inputs);
                Ok(())
            })?;
            bound.run(&mut table.machine).map_err(|halt| query.halted(halt))?;
            if table.machine.group_bytes() > query.memory_limit() {
                return Err(memory::exhausted("An aggregate", query.memory_limit()));
            }
        }
        Ok(table)
    }

    pub fn groups(&self) -> usize {
        self.machine.groups.count()
    }

    /// Moves the groups out as pieces, by bucket if there are many or `split` is set.
    pub fn drain(&mut self, pieces: &Pieces, order: Order, split: bool) -> Result<()> {
        let (kernels, groups) = (self.kernels.clone(), self.groups());
        let run_groups = (DRAINED_BYTES / (self.machine.groups.record_words() * 8)).max(UNSPLIT_GROUPS);
        for first in (0..groups).step_by(run_groups) {
            let run = first as u32..groups.min(first + run_groups) as u32;
            let buckets =
                if split || groups > UNSPLIT_GROUPS { self.by_bucket(run) } else { vec![(None, run.collect())] };
            for (bucket, indexes) in buckets {
                for indexes in indexes.chunks(self.batch_rows()) {
                    pieces.add(order, bucket, self.write(&kernels.states, indexes)?)?;
                }
            }
        }
        let Machine { groups, memory, .. } = Table::new(&kernels).machine;
        (self.machine.groups, self.machine.memory) = (groups, memory);
        Ok(())
    }

    fn by_bucket(&self, run: Range<u32>) -> Vec<(Option<usize>, Vec<u32>)> {
        let empty = |bucket| (Some(bucket), Vec::with_capacity(run.len() / BUCKETS * 5 / 4));
        let (mut buckets, hasher): (Vec<_>, _) =
            ((0..BUCKETS).map(empty).collect(), self.kernels.aggregation.grouping.hasher());
        for (index, record) in run.clone().zip(self.machine.groups.records().skip(run.start as usize)) {
            buckets[hasher.hash(record) as usize % BUCKETS].1.push(index);
        }
        buckets
    }

    pub fn into_results(mut self) -> Batches {
        let (kernels, groups, rows) = (self.kernels.clone(), self.groups(), self.batch_rows());
        Box::new((0..groups).step_by(rows).map(move |first| {
            self.write(&kernels.results, &(first as u32..groups.min(first + rows) as u32).collect::<Vec<_>>())
        }))
    }

    fn batch_rows(&self) -> usize {
        let bytes_per_group = self.machine.memory.kept.bytes_held() / self.groups().max(1);
        (BATCH_BYTES / bytes_per_group.max(1)).clamp(1, BATCH_ROWS)
    }

    fn write(&mut self, writer: &Writer, indexes: &[u32]) -> Result<RecordBatch> {
        let query = &self.kernels.query;
        let kernel = writer.kernel.get_or_init(|| Kernel::build(query, |b| self.kernels.emit_write(b, writer)));
        let kernel = kernel.as_ref().map_err(Clone::clone)?;
        let (params, bytes) =
            ([self.machine.groups.records_address, indexes.as_ptr() as u64], self.machine.memory.kept.bytes_held());
        // SAFETY: these are the parameters of `emit_write`, and each index is of one of the records.
        unsafe { kernel.run(&params, indexes.len(), bytes, &mut self.machine) }.map_err(|halt| query.halted(halt))?;
        batch_of(
            &writer.schema,
            finish_arrays(&kernel.made, &take_buffers(&mut self.machine), indexes.len())?,
            indexes.len(),
        )
    }
}
