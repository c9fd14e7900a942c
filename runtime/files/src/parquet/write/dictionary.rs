//! Numbers the distinct values of a chunk, for as long as that pays.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::bounds::Bounds;
use super::values::Values;
use crate::parquet::runs::head;

/// Spark's limit.
const MAX_BYTES: usize = 1 << 20;
/// A dictionary is given up if, when it has this many entries, hardly any value has come twice.
const SAMPLED_ENTRIES: usize = 4096;
/// The table is kept this empty, because a value that is not in its first slot costs a mispredicted branch.
const SLOTS_PER_ENTRY: usize = 4;
const LEAST_SLOTS: usize = 1024;
const VACANT: u16 = u16::MAX;

#[derive(Default)]
pub struct Dictionary {
    /// A hash table of keys, with linear probing.
    slots: Vec<u16>,
    entries: Vec<Entry>,
    plain: Vec<u8>,
    /// How many values earlier pages had.
    values_seen: usize,
}

struct Entry {
    /// The first eight bytes, which are most often all.
    head: u64,
    /// In `plain`.
    start: u32,
    length: u32,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The entries by their keys, in the plain encoding.
    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    pub fn held_bytes(&self) -> usize {
        self.plain.len() + size_of_val(&self.slots[..]) + size_of_val(&self.entries[..])
    }

    /// `None` if the values are better written plain. New texts widen `bounds`.
    pub fn keys(&mut self, values: &Values, count: usize, bounds: &mut Bounds) -> Option<Vec<u16>> {
        self.make_room();
        let evenly = |width: usize| (0..count).map(move |at| at * width..at * width + width);
        match values {
            Values::Bits(_) => None,
            // These arms have constant widths.
            Values::Fixed { bytes, width: 4 } => self.keys_of(bytes, evenly(4), count, None),
            Values::Fixed { bytes, width: 8 } => self.keys_of(bytes, evenly(8), count, None),
            Values::Fixed { bytes, width } => self.keys_of(bytes, evenly(*width), count, None),
            Values::Texts(texts) => self.keys_of(&texts.bytes, texts.ranges(), count, Some(bounds)),
        }
    }

    #[inline(always)]
    fn keys_of(
        &mut self,
        bytes: &[u8],
        ranges: impl Iterator<Item = Range<usize>>,
        count: usize,
        mut text_bounds: Option<&mut Bounds>,
    ) -> Option<Vec<u16>> {
        let mut keys = vec![0; count];
        for (index, (key, range)) in keys.iter_mut().zip(ranges).enumerate() {
            let (head, value) = (head(bytes, range.clone()), &bytes[range]);
            *key = match self.find(head, value) {
                Ok(key) => key,
                Err(slot) => self.add(slot, head, value, index, text_bounds.as_deref_mut())?,
            };
        }
        self.values_seen += count;
        Some(keys)
    }

    /// The value's key, or else the slot for it.
    #[inline(always)]
    fn find(&self, head: u64, value: &[u8]) -> Result<u16, usize> {
        // This product spreads a range of integers over the slots with hardly a collision.
        let hash = if value.len() <= 8 { head } else { FixedState::default().hash_one(value) };
        let mut slot = (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - self.slots.len().trailing_zeros())) as usize;
        loop {
            let key = self.slots[slot];
            let entry = self.entries.get(usize::from(key)).ok_or(slot)?;
            if (entry.head == head) & (entry.length as usize == value.len())
                && (value.len() <= 8 || self.value(entry) == value)
            {
                return Ok(key);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    /// Adds the value at `index` of its page.
    #[inline(never)]
    fn add(&mut self, slot: usize, head: u64, value: &[u8], index: usize, bounds: Option<&mut Bounds>) -> Option<u16> {
        let key = Some(self.len() as u16).filter(|key| *key != VACANT)?;
        let rarely_repeats = self.len() == SAMPLED_ENTRIES && self.values_seen + index < SAMPLED_ENTRIES * 104 / 100;
        if rarely_repeats || self.plain.len() + value.len() > MAX_BYTES {
            return None;
        }
        if let Some(bounds) = bounds {
            bounds.add_text(value, 0..value.len());
            self.plain.extend_from_slice(&(value.len() as u32).to_le_bytes());
        }
        self.entries.push(Entry { head, start: self.plain.len() as u32, length: value.len() as u32 });
        self.plain.extend_from_slice(value);
        self.slots[slot] = key;
        self.make_room();
        Some(key)
    }

    fn make_room(&mut self) {
        if self.len() * SLOTS_PER_ENTRY < self.slots.len() {
            return;
        }
        self.slots = vec![VACANT; LEAST_SLOTS.max(self.slots.len() * 4)];
        for (key, entry) in self.entries.iter().enumerate() {
            if let Err(slot) = self.find(entry.head, self.value(entry)) {
                self.slots[slot] = key as u16;
            }
        }
    }

    fn value(&self, entry: &Entry) -> &[u8] {
        &self.plain[entry.start as usize..][..entry.length as usize]
    }
}
