//! Takes a column apart into its leaves, and works out their repetition and definition levels.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType as ArrowType;
use parquet::errors::Result;

use crate::parquet::levels::{Depth, Levels};

/// The definition level of an entry that has met no NULL and no empty list so far. At a leaf, that is a value.
pub const OPEN: u8 = u8::MAX;

/// An array within a column, and the entries that lead to it.
pub struct Part<'a> {
    pub array: &'a ArrayRef,
    /// The rows of `array` that the open entries stand for, in order.
    pub reached: &'a BooleanBuffer,
    /// Without repetition levels outside any list, and without definition levels where all entries are open.
    pub levels: &'a Levels,
    depth: Depth,
}

/// Calls `visit` with each leaf, in the order of the file's columns. No NULL is reached there.
pub fn column(array: &ArrayRef, visit: &mut dyn FnMut(Part) -> Result<()>) -> Result<()> {
    let (reached, levels) = (BooleanBuffer::new_set(array.len()), Levels { entries: array.len(), ..Levels::default() });
    Part { array, reached: &reached, levels: &levels, depth: Depth::default() }.optional(visit)
}

impl Part<'_> {
    fn optional(self, visit: &mut dyn FnMut(Part) -> Result<()>) -> Result<()> {
        let depth = Depth { definition: self.depth.definition + 1, ..self.depth };
        let reached = self.array.logical_nulls().map(|nulls| nulls.inner() & self.reached);
        match reached.filter(|reached| reached != self.reached) {
            None => Part { depth, ..self }.required(visit),
            Some(reached) => {
                Part { reached: &reached, levels: &self.closed_outside(&reached), depth, ..self }.required(visit)
            }
        }
    }

    fn required(self, visit: &mut dyn FnMut(Part) -> Result<()>) -> Result<()> {
        match self.array.data_type() {
            ArrowType::Struct(fields) => {
                fields.iter().zip(self.array.as_struct().columns()).try_for_each(|(field, array)| {
                    let part = Part { array, ..self };
                    if field.is_nullable() { part.optional(visit) } else { part.required(visit) }
                })
            }
            ArrowType::List(_) => {
                let list = self.array.as_list::<i32>();
                self.with_elements(list.offsets(), list.values(), |elements| elements.optional(visit))
            }
            ArrowType::Map(..) => {
                let map = self.array.as_map();
                let entries: ArrayRef = Arc::new(map.entries().clone());
                self.with_elements(map.offsets(), &entries, |entries| entries.required(visit))
            }
            _ => visit(self),
        }
    }

    /// The levels once the entries whose rows are not among `valid` have ended here.
    fn closed_outside(&self, valid: &BooleanBuffer) -> Levels {
        let mut levels = self.levels.clone();
        if levels.definition.is_empty() && levels.entries == valid.len() {
            levels.definition.resize(levels.entries, OPEN);
            (!valid).set_indices().for_each(|row| levels.definition[row] = self.depth.definition);
            return levels;
        }
        levels.definition.resize(levels.entries, OPEN);
        for (level, row) in levels.definition.iter_mut().filter(|level| **level == OPEN).zip(self.reached.set_indices())
        {
            *level = if valid.value(row) { OPEN } else { self.depth.definition };
        }
        levels
    }

    /// Makes each open entry as many as its list has elements, or closes it if there are none.
    fn with_elements(&self, offsets: &[i32], values: &ArrayRef, then: impl FnOnce(Part) -> Result<()>) -> Result<()> {
        let depth = Depth { repetition: self.depth.repetition + 1, definition: self.depth.definition + 1 };
        let (first, count) = (offsets[0] as usize, (offsets[offsets.len() - 1] - offsets[0]) as usize);
        let most = self.levels.entries + count;
        let (mut repetition, mut definition) = (vec![depth.repetition; most], vec![OPEN; most]);
        let mut lengths = self.reached.set_indices().map(|row| (offsets[row + 1] - offsets[row]) as usize);
        let (mut entries, mut elements) = (0, 0);
        for outer in 0..self.levels.entries {
            let level = self.levels.definition.get(outer).copied().unwrap_or(OPEN);
            let length = if level == OPEN { lengths.next().unwrap_or(0) } else { 0 };
            repetition[entries] = self.levels.repetition.get(outer).copied().unwrap_or(0);
            definition[entries] = if length > 0 { OPEN } else { level.min(self.depth.definition) };
            entries += length.max(1);
            elements += length;
        }
        repetition.truncate(entries);
        definition.truncate(if elements == entries { 0 } else { entries });
        let reached = if elements == count { BooleanBuffer::new_set(count) } else { self.reached_elements(offsets) };
        let levels = Levels { entries, repetition, definition };
        then(Part { array: &values.slice(first, count), reached: &reached, levels: &levels, depth })
    }

    /// A list under a NULL can still have elements, which are not written.
    fn reached_elements(&self, offsets: &[i32]) -> BooleanBuffer {
        let mut reached = BooleanBufferBuilder::new(0);
        for (ends, is_reached) in offsets.windows(2).zip(self.reached) {
            reached.append_n((ends[1] - ends[0]) as usize, is_reached);
        }
        reached.finish()
    }
}
