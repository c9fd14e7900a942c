//! Sort keys as 64-bit words, and a radix sort over them.
//!
//! Each integer key is cut down to the bits that its range needs, and neighbouring keys share a word.
//! A text gives seven bytes at a time, and only the rows that still tie look further.

use std::cmp::Ordering;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::take;
use firesteel_types::Result;

use crate::relational::distinct::Distinct;
use crate::relational::keys::{Key, Order, bytes, ends, integers};

const TEXT_BYTES: usize = 7;
/// Fewer entries are sorted faster by comparing them.
const LEAST_RADIX_ENTRIES: usize = 1024;
/// The counters for a digit this wide stay in the first-level cache.
const DIGIT_BITS: u32 = 11;

/// The keys of some rows. Words compare only with others of the same `Words`.
pub(super) struct Words {
    rows: usize,
    /// The most significant first. Keys that are the same in all rows have none.
    levels: Vec<Level>,
}

struct Level {
    words: Vec<u64>,
    /// How many bits of each word are taken.
    bits: u32,
    text: Option<Text>,
}

struct Text {
    values: BinaryArray,
    nulls: Option<NullBuffer>,
    key: Key,
    /// How many bytes all values start with.
    shared: usize,
}

/// Entries whose keys are equal before `level`, and in the first `depth` words of its text.
struct Ties {
    entries: Range<usize>,
    level: usize,
    depth: usize,
}

impl Words {
    /// `arrays` are the keys of `order`.
    pub fn new(arrays: &[ArrayRef], rows: usize, order: &Order) -> Result<Words> {
        let mut words = Words { rows, levels: Vec::new() };
        for (array, key) in arrays.iter().zip(&order.0) {
            let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
            match integers(array) {
                Some(values) => words.add_integers(&values, nulls.as_ref(), key),
                None if key.repeats => words.add_ranks(bytes(array)?, nulls.as_ref(), key)?,
                None => words.levels.push(Text::new(bytes(array)?, nulls, *key).into_level()),
            }
        }
        Ok(words)
    }

    fn add_integers(&mut self, values: &[i64], nulls: Option<&NullBuffer>, key: &Key) {
        let Some((least, greatest)) = ends(values, nulls) else { return };
        let origin = if key.descending { greatest } else { least };
        let bits = bits_of(greatest.abs_diff(least));
        match nulls {
            None => self.add(bits, values.iter().map(|value| value.abs_diff(origin))),
            Some(nulls) => {
                self.add(1, nulls.iter().map(|is_valid| u64::from(is_valid == key.nulls_first)));
                self.add(
                    bits,
                    values.iter().zip(nulls).map(|(value, valid)| value.abs_diff(origin) * u64::from(valid)),
                );
            }
        }
    }

    /// Sorts only the distinct values, and takes their ranks for the key.
    fn add_ranks(&mut self, values: BinaryArray, nulls: Option<&NullBuffer>, key: &Key) -> Result<()> {
        let (distinct, numbers) = Distinct::of(values.clone());
        let values = take(&values, &UInt32Array::from(distinct.first_rows), None)?.as_binary().clone();
        let (rows, ascending) = (values.len(), Key { descending: false, ..*key });
        let sorted = Words { rows, levels: vec![Text::new(values, None, ascending).into_level()] }.into_sorted();
        let mut ranks = vec![0; rows];
        (0..).zip(sorted).for_each(|(rank, number)| ranks[number as usize] = rank);
        let rank = |number: &u64| ranks.get(*number as usize).copied().unwrap_or(0);
        self.add_integers(&numbers.iter().map(rank).collect::<Vec<_>>(), nulls, key);
        Ok(())
    }

    fn add(&mut self, bits: u32, values: impl Iterator<Item = u64>) {
        match self.levels.last_mut() {
            _ if bits == 0 => {}
            Some(level) if level.bits + bits <= u64::BITS => {
                level.words.iter_mut().zip(values).for_each(|(word, value)| *word = *word << bits | value);
                level.bits += bits;
            }
            _ => self.levels.push(Level { words: values.collect(), bits, text: None }),
        }
    }

    /// The rows after the first `bounds` are placed among those, which ascend. A row's place is twice
    /// the number of bounds below it, plus one if it equals a bound.
    pub fn places(&self, bounds: usize) -> Vec<u32> {
        let Some(Level { words, .. }) = self.levels.first() else {
            return vec![u32::from(bounds > 0); self.rows - bounds];
        };
        let positions: Vec<usize> = (0..bounds).collect();
        let place = |row: usize| {
            let below = words[..bounds].partition_point(|bound| *bound < words[row]);
            if words[..bounds].get(below) != Some(&words[row]) {
                return 2 * below as u32;
            }
            match positions[below..].binary_search_by(|bound| self.compare(*bound, row)) {
                Ok(more) => 2 * (below + more) as u32 + 1,
                Err(more) => 2 * (below + more) as u32,
            }
        };
        (bounds..self.rows).map(place).collect()
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        let mut by_level = self.levels.iter().map(|Level { words, text, .. }| {
            words[a].cmp(&words[b]).then_with(|| text.as_ref().map_or(Ordering::Equal, |text| text.compare(a, b)))
        });
        by_level.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The rows in order, with ties as they were.
    pub fn into_sorted(mut self) -> Vec<u32> {
        // An entry is a row's number, below the next 32 bits by which it is sorted.
        let (mut all, mut spare): (Vec<u64>, _) = ((0..self.rows as u64).collect(), Vec::new());
        let row_of = |entry: u64| entry as u32 as usize;
        let levels = self.levels.len();
        let mut pending = Vec::from_iter((levels > 0).then_some(Ties { entries: 0..self.rows, level: 0, depth: 0 }));
        while let Some(Ties { entries, level, depth }) = pending.pop() {
            let Level { words, text, .. } = &mut self.levels[level];
            let (mut start, entries) = (entries.start, &mut all[entries]);
            let widen = |(least, greatest): (u64, u64), word: u64| (least.min(word), greatest.max(word));
            let (least, greatest) = entries.iter().map(|entry| words[row_of(*entry)]).fold((u64::MAX, 0), widen);
            let bits = bits_of(greatest.saturating_sub(least));
            let bits_left = bits.saturating_sub(u32::BITS);
            for entry in entries.iter_mut() {
                *entry = (words[row_of(*entry)] - least) >> bits_left << u32::BITS | row_of(*entry) as u64;
            }
            sort_entries(entries, bits - bits_left, &mut spare);
            for ties in entries.chunk_by(|a, b| a >> u32::BITS == b >> u32::BITS) {
                start += ties.len();
                let entries = start - ties.len()..start;
                match text {
                    _ if ties.len() == 1 => {}
                    _ if bits_left > 0 => pending.push(Ties { entries, level, depth }),
                    Some(text) if text.goes_past(row_of(ties[0]), depth) => {
                        ties.iter().for_each(|entry| words[row_of(*entry)] = text.word(row_of(*entry), depth + 1));
                        pending.push(Ties { entries, level, depth: depth + 1 });
                    }
                    _ if level + 1 < levels => pending.push(Ties { entries, level: level + 1, depth: 0 }),
                    _ => {}
                }
            }
        }
        all.iter().map(|entry| *entry as u32).collect()
    }
}

fn bits_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The entries' low halves ascend already, and their high halves have only `bits` bits.
fn sort_entries(entries: &mut [u64], bits: u32, spare: &mut Vec<u64>) {
    if entries.len() < LEAST_RADIX_ENTRIES || entries.is_sorted() {
        return entries.sort_unstable();
    }
    spare.resize(spare.len().max(entries.len()), 0);
    let passes = bits.div_ceil(DIGIT_BITS);
    let (mut to, mut from) = (&mut spare[..entries.len()], entries);
    for pass in 0..passes {
        let digit = |entry: u64| (entry >> (u32::BITS + pass * DIGIT_BITS)) as usize % (1 << DIGIT_BITS);
        let (mut starts, mut before) = ([0u32; 1 << DIGIT_BITS], 0);
        from.iter().for_each(|entry| starts[digit(*entry)] += 1);
        starts.iter_mut().for_each(|start| (*start, before) = (before, before + *start));
        for entry in from.iter() {
            let place = &mut starts[digit(*entry)];
            to[*place as usize] = *entry;
            *place += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}

impl Text {
    fn new(values: BinaryArray, nulls: Option<NullBuffer>, key: Key) -> Text {
        let text = Text { values, nulls, key, shared: 0 };
        let mut all = (0..text.values.len()).filter_map(|row| text.rest(row));
        let mut shared = all.next().unwrap_or_default();
        while !shared.is_empty()
            && let Some(value) = all.next()
        {
            shared = &shared[..shared.iter().zip(value).take_while(|(a, b)| a == b).count()];
        }
        let shared = shared.len();
        drop(all);
        Text { shared, ..text }
    }

    fn into_level(self) -> Level {
        Level {
            words: (0..self.values.len()).map(|row| self.word(row, 0)).collect(),
            bits: u64::BITS,
            text: Some(self),
        }
    }

    /// What follows the shared bytes.
    fn rest(&self, row: usize) -> Option<&[u8]> {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| &self.values.value(row)[self.shared..])
    }

    /// Seven bytes and then a mark of how many there are, which is never that of a NULL.
    fn word(&self, row: usize, depth: usize) -> u64 {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return if self.key.nulls_first { 0 } else { u64::MAX };
        }
        let (offsets, data) = (self.values.value_offsets(), self.values.value_data());
        let start = offsets[row] as usize + self.shared + depth * TEXT_BYTES;
        let length = offsets[row + 1] as usize - start;
        // Reading into the next value and masking is faster than copying a varying number of bytes.
        let bytes = data[start..]
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| data.get(start + index).copied().unwrap_or_default()));
        let word = u64::from_be_bytes(bytes) & !(u64::MAX >> (8 * length.min(TEXT_BYTES)));
        let word = word | (length.min(TEXT_BYTES + 1) as u64 + 1);
        if self.key.descending { !word } else { word }
    }

    fn goes_past(&self, row: usize, depth: usize) -> bool {
        self.rest(row).is_some_and(|rest| rest.len() > (depth + 1) * TEXT_BYTES)
    }

    /// Of two rows whose first words are equal.
    fn compare(&self, a: usize, b: usize) -> Ordering {
        let order = self.rest(a).cmp(&self.rest(b));
        if self.key.descending { order.reverse() } else { order }
    }
}
