//! Numbers the distinct values of a column of bytes.

use std::hash::{BuildHasher, Hasher};

use arrow::array::{Array, BinaryArray};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The number of a NULL, and of a value that is not among the distinct ones.
pub(super) const ABSENT: u64 = u64::MAX;

pub(super) struct Distinct {
    values: BinaryArray,
    table: HashTable<Entry>,
    hasher: RandomState,
    /// For each number, the first row that has it.
    pub first_rows: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u64,
    row: u32,
    number: u32,
}

impl Distinct {
    /// Also returns each row's number. They count up in order of first appearance.
    pub fn of(values: BinaryArray) -> (Distinct, Vec<u64>) {
        let (hasher, mut table, mut first_rows) = (RandomState::default(), HashTable::<Entry>::new(), Vec::new());
        let number = |(row, value): (usize, Option<&[u8]>)| {
            let Some(value) = value else { return ABSENT };
            let hash = hash_of(&hasher, value);
            let is_same = |entry: &Entry| entry.hash == hash && are_equal(values.value(entry.row as usize), value);
            if let Some(entry) = table.find(hash, is_same) {
                return entry.number.into();
            }
            let entry = Entry { hash, row: row as u32, number: first_rows.len() as u32 };
            first_rows.push(entry.row);
            table.insert_unique(hash, entry, |entry| entry.hash);
            entry.number.into()
        };
        let numbers = values.iter().enumerate().map(number).collect();
        (Distinct { values, table, hasher, first_rows }, numbers)
    }

    /// The number of each of `values`. It goes over them in short loops, whose waits for memory overlap.
    pub fn numbers(&self, values: &BinaryArray) -> Vec<u64> {
        let hashes: Vec<u64> = (0..values.len()).map(|row| hash_of(&self.hasher, values.value(row))).collect();
        let likely = |hash: &u64| self.table.find(*hash, |entry| entry.hash == *hash).copied();
        let likely: Vec<Option<Entry>> = hashes.iter().map(likely).collect();
        let number = |(value, likely): (Option<&[u8]>, Option<Entry>)| {
            let (value, likely) = value.zip(likely)?;
            let is_same = |entry: &Entry| are_equal(self.values.value(entry.row as usize), value);
            Some(if is_same(&likely) { likely.number } else { self.table.find(likely.hash, is_same)?.number })
        };
        values.iter().zip(likely).map(|row| number(row).map_or(ABSENT, u64::from)).collect()
    }
}

fn hash_of(hasher: &RandomState, value: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(value);
    hasher.finish()
}

/// Spares the call to `memcmp` for the usual lengths of a key.
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}
