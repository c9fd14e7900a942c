//! Finds the held rows that have a streamed row's keys.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow::array::ArrayRef;
use firesteel_types::Result;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::coding::{Codes, Coding, Keys};
use crate::relational::distinct::ABSENT;

/// No held row, or no group of them.
pub(super) const NONE: u32 = u32::MAX;
/// So many entries can be read from any place in [`Repeats::rows`].
pub(super) const BLOCK: usize = 8;

/// Held rows with the same keys are a group, which has the number of one of them.
pub(super) struct Index {
    coding: Coding,
    groups: Groups,
    /// None if each row is a group by itself.
    pub repeats: Option<Repeats>,
}

/// The group of each code.
enum Groups {
    /// Ends with an entry for all codes past the rest.
    Direct(Vec<u32>),
    Hashed(HashTable<(u64, u32)>, RandomState),
}

pub(super) struct Repeats {
    /// Group by group, and in order within each unless the join has bounds.
    pub rows: Vec<u32>,
    /// Where each group starts among `rows`, and then where the last ends.
    starts: Vec<u32>,
}

impl Index {
    pub fn new(keys: &Keys, columns: &[ArrayRef], rows: usize) -> Result<Index> {
        let (coding, Codes { codes, count }) = Coding::new(keys, columns, rows)?;
        let coded = (0..).zip(&codes).filter(|(_, code)| **code != ABSENT);
        let (groups, group_count) = if count <= most_direct_codes(rows) as u64 {
            let mut groups = vec![NONE; count as usize + 1];
            coded.clone().for_each(|(row, code)| groups[*code as usize] = row);
            let group_count = groups.iter().filter(|group| **group != NONE).count();
            (Groups::Direct(groups), group_count)
        } else {
            let (mut groups, hasher) = (HashTable::<(u64, u32)>::with_capacity(rows), RandomState::default());
            for (row, code) in coded.clone() {
                let entry =
                    groups.entry(hasher.hash_one(code), |known| known.0 == *code, |known| hasher.hash_one(known.0));
                entry.or_insert((*code, row));
            }
            let group_count = groups.len();
            (Groups::Hashed(groups, hasher), group_count)
        };
        let repeats = (group_count < coded.count()).then(|| Repeats::new(&groups.of(&codes)));
        Ok(Index { coding, groups, repeats })
    }

    /// For each of `rows` streamed rows, the group with its keys, or [`NONE`].
    pub fn groups(&self, keys: &Keys, columns: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        Ok(self.groups.of(&self.coding.codes(keys, columns, rows)?))
    }
}

/// An array is faster than hashing even if it is mostly empty, until filling it takes too long.
fn most_direct_codes(rows: usize) -> usize {
    // For each cache that the array can fit: its codes, and how many of them one row is worth.
    let caches = [(1 << 17, 1024), (1 << 21, 128), (usize::MAX, 6)];
    caches.into_iter().map(|(codes, per_row)| codes.min(rows * per_row)).fold(1, usize::max)
}

impl Groups {
    fn of(&self, codes: &[u64]) -> Vec<u32> {
        match self {
            Groups::Direct(groups) => {
                codes.iter().map(|code| groups[(groups.len() as u64 - 1).min(*code) as usize]).collect()
            }
            Groups::Hashed(groups, hasher) => {
                let find = |code: &u64| groups.find(hasher.hash_one(code), |known| known.0 == *code);
                codes.iter().map(|code| find(code).map_or(NONE, |found| found.1)).collect()
            }
        }
    }
}

impl Repeats {
    /// `groups` has the group of each held row.
    fn new(groups: &[u32]) -> Repeats {
        let grouped = groups.iter().enumerate().filter(|(_, group)| **group != NONE);
        let (mut starts, mut through) = (vec![0; groups.len() + 1], 0);
        grouped.clone().for_each(|(_, group)| starts[*group as usize] += 1);
        for end in &mut starts {
            through += *end;
            *end = through;
        }
        let mut rows = vec![0; through as usize + BLOCK];
        for (row, group) in grouped.rev() {
            starts[*group as usize] -= 1;
            rows[starts[*group as usize] as usize] = row as u32;
        }
        Repeats { rows, starts }
    }

    /// Where a group lies among [`Repeats::rows`].
    pub fn span(&self, group: u32) -> Range<u32> {
        self.starts[group as usize]..self.starts[group as usize + 1]
    }

    /// Of every group in turn, with an empty one for each number that is no group's.
    pub fn spans(&self) -> impl Iterator<Item = Range<u32>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub fn members(&self, span: Range<u32>) -> &[u32] {
        &self.rows[span.start as usize..span.end as usize]
    }
}
