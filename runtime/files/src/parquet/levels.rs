//! Turns repetition and definition levels into Arrow's offsets and validity, 64 entries at a time.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use firesteel_types::Result;

use crate::error::damaged;

/// A leaf's entries for one batch. An entry is a value, or marks a NULL or an empty list on the way to one.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub entries: usize,
    /// Empty where no list takes its offsets from this leaf.
    pub repetition: Vec<u8>,
    /// Empty where every entry is a value.
    pub definition: Vec<u8>,
}

/// The levels that the elements of a list have, or for the default, the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth {
    pub repetition: u8,
    pub definition: u8,
}

impl Levels {
    /// Of the `slots` values at `depth`, those with at least the level `defined` are not NULL.
    pub fn nulls(&self, depth: Depth, defined: u8, slots: usize) -> Result<Option<NullBuffer>> {
        if self.definition.is_empty() || defined <= depth.definition {
            return Ok(None);
        }
        let valid = self.starts(Depth { definition: defined, ..depth });
        if count_ones(&valid) == slots {
            return Ok(None);
        }
        let starts = self.starts(depth);
        if count_ones(&starts) != slots {
            return Err(damaged("the columns of a row group differ in length"));
        }
        if slots == self.entries {
            return Ok(Some(NullBuffer::new(BooleanBuffer::new(valid.into(), 0, slots))));
        }
        let mut bits = BooleanBufferBuilder::new(slots);
        for (&starts, &valid) in starts.iter().zip(&valid) {
            if starts == valid {
                bits.append_n(starts.count_ones() as usize, true);
            } else {
                set_bits(starts).for_each(|bit| bits.append(valid >> bit & 1 == 1));
            }
        }
        Ok(Some(NullBuffer::new(bits.finish())))
    }

    /// The offsets of the lists at `depth`, whose elements lie at `inner`.
    pub fn offsets(&self, depth: Depth, inner: Depth) -> Result<OffsetBuffer<i32>> {
        if i32::try_from(self.entries).is_err() {
            return Err(damaged("a few rows hold more than 2^31 elements"));
        }
        let (starts, elements) = (self.starts(depth), self.starts(inner));
        let mut offsets = vec![0; count_ones(&starts) + 1];
        dispatch!(Level::new(), _simd => count_elements(&starts, &elements, &mut offsets));
        // SAFETY: each offset is a running count, so they rise from zero, and the last fits in an `i32`.
        Ok(unsafe { OffsetBuffer::new_unchecked(offsets.into()) })
    }

    /// A bit for each entry: whether a value at `depth` begins there.
    fn starts(&self, depth: Depth) -> Vec<u64> {
        let mut words = vec![u64::MAX; self.entries.div_ceil(64)];
        if let Some(last) = words.last_mut() {
            *last >>= self.entries.wrapping_neg() % 64;
        }
        dispatch!(Level::new(), simd => self.keep_starts(simd, depth, &mut words));
        words
    }

    #[inline(always)]
    fn keep_starts<S: Simd>(&self, simd: S, depth: Depth, words: &mut [u64]) {
        for (word, levels) in words.iter_mut().zip(self.repetition.chunks(64)) {
            *word &= !at_least(simd, levels, depth.repetition + 1);
        }
        for (word, levels) in words.iter_mut().zip(self.definition.chunks(64)) {
            *word &= at_least(simd, levels, depth.definition);
        }
    }
}

/// How many of `levels` are at least `level`.
pub fn count_at_least(levels: &[u8], level: u8) -> usize {
    #[inline(always)]
    fn count<S: Simd>(simd: S, levels: &[u8], level: u8) -> usize {
        let mut total = 0;
        for levels in levels.chunks(64) {
            total += at_least(simd, levels, level).count_ones() as usize;
        }
        total
    }
    dispatch!(Level::new(), simd => count(simd, levels, level))
}

/// The number of entries before the start of row `rows`, or all of them, and how many rows start among them.
pub fn span_of_rows(repetition: &[u8], rows: usize) -> (usize, usize) {
    #[inline(always)]
    fn span<S: Simd>(simd: S, repetition: &[u8], rows: usize) -> (usize, usize) {
        let mut seen = 0;
        for (index, levels) in repetition.chunks(64).enumerate() {
            let starts = !at_least(simd, levels, 1) & u64::MAX >> (64 - levels.len());
            if seen + starts.count_ones() as usize > rows {
                return (index * 64 + set_bits(starts).nth(rows - seen).unwrap_or(0) as usize, rows);
            }
            seen += starts.count_ones() as usize;
        }
        (repetition.len(), seen)
    }
    dispatch!(Level::new(), simd => span(simd, repetition, rows))
}

#[inline(always)]
fn count_elements(starts: &[u64], elements: &[u64], offsets: &mut [i32]) {
    let (mut before, mut list) = (0, 0);
    for (&starts, &elements) in starts.iter().zip(elements) {
        for bit in set_bits(starts) {
            offsets[list] = (before + (elements & ((1 << bit) - 1)).count_ones()) as i32;
            list += 1;
        }
        before += elements.count_ones();
    }
    offsets[list] = before as i32;
}

/// A bit for each of up to 64 levels.
#[inline(always)]
fn at_least<S: Simd>(simd: S, levels: &[u8], level: u8) -> u64 {
    match levels.first_chunk() {
        Some(levels) => u8x64::load_array_ref(simd, levels).simd_ge(level).to_bitmask(),
        None => levels.iter().rev().fold(0, |bits, &found| bits << 1 | u64::from(found >= level)),
    }
}

fn count_ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

#[inline(always)]
fn set_bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then_some(word.trailing_zeros());
        word &= word.wrapping_sub(1);
        bit
    })
}
