//! Joins what a kernel computed with the columns that its stage only passes on, in batches of a bounded size.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use firesteel_types::{Batches, Result};

use super::compute::Computed;
use super::{Sink, Stage, Step};
use crate::chunk::Chunk;
use crate::gather::gather;
use crate::parallel::cores;
use crate::rows::MOST_BATCH_BYTES;

impl Stage {
    /// The bytes that each computed buffer of a batch may take, and likewise all that it repeats of its input.
    pub(super) fn batch_room(&self) -> usize {
        MOST_BATCH_BYTES.min(self.query.memory_limit() / (8 * cores()))
    }

    /// At least one batch.
    pub(super) fn assemble_batches(self: &Arc<Stage>, chunk: Chunk, computed: Computed) -> Batches {
        let (stage, spans) = (self.clone(), self.spans(&chunk, &computed));
        Box::new(spans.into_iter().map(move |rows| stage.assemble(&chunk, &computed, rows)))
    }

    pub(super) fn assemble(&self, chunk: &Chunk, computed: &Computed, rows: Range<usize>) -> Result<RecordBatch> {
        let columns = match &self.sink {
            Sink::Rows(columns) if !rows.is_empty() => columns,
            _ => return Ok(RecordBatch::new_empty(self.schema.clone())),
        };
        let input_rows = computed.input_rows.as_ref().filter(|_| self.repeats_rows() || computed.rows != chunk.rows);
        let input_rows = input_rows.map(|input_rows| input_rows.slice(rows.start, rows.len()));
        let part = |array: &ArrayRef| {
            if array.len() == rows.len() { array.clone() } else { array.slice(rows.start, rows.len()) }
        };
        let mut arrays = computed.arrays.iter();
        let arrays = self.output.iter().map(|(_, origin)| match (origin, &input_rows) {
            (None, _) => Ok(part(arrays.next().expect("an output for each computed column"))),
            (Some(origin), None) => Ok(part(&chunk.columns[*origin].array)),
            (Some(origin), Some(input_rows)) => gather(&chunk.columns[*origin].array, input_rows),
        });
        self.form.batch(columns, arrays.collect::<Result<_>>()?, rows.len())
    }

    fn repeats_rows(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Explode { .. } | Step::Expand(..)))
    }

    /// Cuts the output rows where the copies of input rows would pass [`Stage::batch_room`].
    fn spans(&self, chunk: &Chunk, computed: &Computed) -> Vec<Range<usize>> {
        let (room, whole) = (self.batch_room(), 0..computed.rows);
        let Some(input_rows) = computed.input_rows.as_ref().filter(|_| self.repeats_rows()) else { return vec![whole] };
        let passed_on = || self.output.iter().filter_map(|(_, origin)| Some(&*chunk.columns[(*origin)?].array));
        let bytes = |rows: Range<usize>| passed_on().map(|array| bytes_in(array, rows.clone())).sum::<usize>();
        if !has_run_longer_than(input_rows.values(), (room / bytes(0..chunk.rows).max(1)).max(1)) {
            return vec![whole];
        }
        let runs = input_rows.values().chunk_by(u32::eq);
        let sizes = runs.flat_map(|run| std::iter::repeat_n(bytes(run[0] as usize..run[0] as usize + 1), run.len()));
        let (mut spans, mut start, mut held) = (Vec::new(), 0, 0);
        for (row, size) in sizes.enumerate() {
            if held + size > room && row > start {
                spans.push(start..row);
                (start, held) = (row, 0);
            }
            held += size;
        }
        spans.push(start..computed.rows);
        spans
    }
}

/// `rows` are in order. The answer is seldom yes, so all are compared without a branch.
fn has_run_longer_than(rows: &[u32], length: usize) -> bool {
    rows.get(length..).unwrap_or_default().iter().zip(rows).fold(false, |any, (later, row)| any | (later == row))
}

/// About what a plain copy of these rows takes.
fn bytes_in(array: &dyn Array, rows: Range<usize>) -> usize {
    let between = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let own = rows.len() * array.data_type().primitive_width().unwrap_or(size_of::<i32>());
    own + match array.data_type() {
        DataType::Utf8 => between(array.as_string::<i32>().offsets()).len(),
        DataType::Binary => between(array.as_binary::<i32>().offsets()).len(),
        DataType::List(_) => bytes_in(array.as_list::<i32>().values(), between(array.as_list::<i32>().offsets())),
        DataType::Map(..) => bytes_in(array.as_map().entries(), between(array.as_map().offsets())),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| bytes_in(field, rows.clone())).sum(),
        DataType::Dictionary(..) => {
            let entries = array.as_any_dictionary().values();
            rows.len() * bytes_in(entries, 0..entries.len()) / entries.len().max(1)
        }
        _ => 0,
    }
}
