//! One thread's groups, and the kernels that merge states into them and write them out.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use firesteel_ir::{Builder, Groups, Machine};
use firesteel_types::{Batches, Result};
use firesteel_values::{Input, Output};

use super::Aggregation;
use super::pieces::{BUCKETS, Order, Piece, Pieces};
use crate::chunk::Chunk;
use crate::kernel::{Kernel, Variants, finish_arrays, take_buffers};
use crate::rows::{BATCH_ROWS, MOST_BATCH_BYTES, batch_of, schema_of};
use crate::{Query, memory};

/// A table with more groups than this is written out bucket by bucket.
const UNSPLIT_GROUPS: usize = 16 * 1024;
/// So is one whose groups hold more than this in lists, however few they are.
const UNSPLIT_BYTES: usize = 1 << 20;
/// A bucket's records are written out when it has this many, while they are still in the processor's cache.
const PIECE_GROUPS: usize = 1024;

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

    /// The kernel's parameter is the address of the records.
    fn emit_write(&self, b: &Builder, writer: &Writer) -> Result<Vec<Output>> {
        let values = self.aggregation.grouping.read(b, b.param(), b.row(), writer.finishes);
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

    /// Moves the groups out as pieces, by bucket if they are many or large or `split` is set.
    pub fn drain(&mut self, pieces: &Pieces, order: Order, split: bool) -> Result<()> {
        let kernels = self.kernels.clone();
        let (batch_words, groups) = (self.batch_words(), self.take_groups());
        let is_heavy = groups.count() > 1 && self.machine.memory.kept.bytes_held() > UNSPLIT_BYTES;
        let mut add = |bucket, records: &[u64]| {
            let mut batches = records.chunks(batch_words);
            batches.try_for_each(|records| pieces.add(order, bucket, self.write(&kernels.states, &groups, records)?))
        };
        if split || groups.count() > UNSPLIT_GROUPS || is_heavy {
            let (hasher, mut buckets) = (kernels.aggregation.grouping.hasher(), vec![Vec::new(); BUCKETS]);
            for record in groups.records() {
                let bucket = hasher.hash(record) as usize % BUCKETS;
                buckets[bucket].extend(record.iter().copied());
                if buckets[bucket].len() == PIECE_GROUPS * record.len() {
                    add(Some(bucket), &buckets[bucket])?;
                    buckets[bucket].clear();
                }
            }
            buckets.iter().enumerate().try_for_each(|(bucket, records)| add(Some(bucket), records))?;
        } else {
            add(None, groups.words())?;
        }
        let Machine { groups, memory, .. } = Table::new(&kernels).machine;
        (self.machine.groups, self.machine.memory) = (groups, memory);
        Ok(())
    }

    pub fn into_results(mut self) -> Batches {
        let (kernels, batch_words, groups) = (self.kernels.clone(), self.batch_words(), self.take_groups());
        Box::new((0..groups.words().len()).step_by(batch_words).map(move |first| {
            let rest = &groups.words()[first..];
            self.write(&kernels.results, &groups, &rest[..batch_words.min(rest.len())])
        }))
    }

    fn take_groups(&mut self) -> Groups {
        std::mem::replace(&mut self.machine.groups, Groups::new(0, 0))
    }

    /// The words of as many records as go in one batch.
    fn batch_words(&self) -> usize {
        let bytes_per_group = self.machine.memory.kept.bytes_held() / self.groups().max(1);
        (MOST_BATCH_BYTES / bytes_per_group.max(1)).clamp(1, BATCH_ROWS) * self.machine.groups.record_words()
    }

    /// `records` are some of those of `groups`, or copies of them.
    fn write(&mut self, writer: &Writer, groups: &Groups, records: &[u64]) -> Result<RecordBatch> {
        let (query, rows) = (&self.kernels.query, records.len() / groups.record_words());
        let kernel = writer.kernel.get_or_init(|| Kernel::build(query, |b| self.kernels.emit_write(b, writer)));
        let (kernel, bytes) = (kernel.as_ref().map_err(Clone::clone)?, self.machine.memory.kept.bytes_held());
        // SAFETY: this is the parameter of `emit_write`, and what the records point to is in the machine.
        unsafe { kernel.run(&[records.as_ptr() as u64], rows, bytes, &mut self.machine) }
            .map_err(|halt| query.halted(halt))?;
        batch_of(&writer.schema, finish_arrays(&kernel.made, &take_buffers(&mut self.machine), rows)?, rows)
    }
}
