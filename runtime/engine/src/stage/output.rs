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

const MOST_BATCH_BYTES: usize = 64 << 20;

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
        let Sink::Rows(columns) = &self.sink else { return Ok(RecordBatch::new_empty(self.schema.clone())) };
        if rows.is_empty() {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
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
        let (mut spans, mut start) = (Vec::new(), 0);
        if let Some(input_rows) = computed.input_rows.as_ref().filter(|_| self.repeats_rows()) {
            let (room, runs) = (self.batch_room(), || input_rows.values().chunk_by(u32::eq));
            let passed_on = || self.output.iter().filter_map(|(_, origin)| Some(&*chunk.columns[(*origin)?].array));
            let bytes = |rows: Range<usize>| passed_on().map(|array| bytes_in(array, rows.clone())).sum::<usize>();
            // A row with more copies than this is rare, and is found without a branch for each.
            let safe_copies = (room / bytes(0..chunk.rows).max(1)).max(1);
            let later = input_rows.values().get(safe_copies..).unwrap_or_default();
            if later.iter().zip(input_rows.values()).fold(false, |any, (later, row)| any | (later == row)) {
                let (mut end, mut held) = (0, 0);
                for run in runs() {
                    let row_bytes = bytes(run[0] as usize..run[0] as usize + 1);
                    for _ in run {
                        if held + row_bytes > room && end > start {
                            spans.push(start..end);
                            (start, held) = (end, 0);
                        }
                        (end, held) = (end + 1, held + row_bytes);
                    }
                }
            }
        }
        spans.push(start..computed.rows);
        spans
    }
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
