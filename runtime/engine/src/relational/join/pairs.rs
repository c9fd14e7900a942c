//! Pairs of a streamed and a held row whose keys match.

use std::ops::Range;

use arrow::buffer::BooleanBuffer;

use super::index::{BLOCK, Index, NONE};
use super::intervals::Limits;

/// In order of the streamed rows.
#[derive(Clone, Default)]
pub(super) struct Pairs {
    pub streamed: Vec<u32>,
    /// [`NONE`] where a streamed row stands alone.
    pub held: Vec<u32>,
}

impl Pairs {
    /// Each streamed row with its entry in `held`.
    pub fn of_all(held: Vec<u32>) -> Pairs {
        Pairs { streamed: (0..held.len() as u32).collect(), held }
    }

    /// The streamed rows that have an entry in `held`.
    pub fn of_found(held: Vec<u32>) -> Pairs {
        let found = is_found(&held);
        if found.count_set_bits() == held.len() {
            return Pairs::of_all(held);
        }
        let streamed = set_positions(&found);
        Pairs { held: streamed.iter().map(|row| held[*row as usize]).collect(), streamed }
    }

    pub fn len(&self) -> usize {
        self.streamed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.streamed.is_empty()
    }

    pub fn push(&mut self, streamed: u32, held: u32) {
        self.streamed.push(streamed);
        self.held.push(held);
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        self.streamed.iter().copied().zip(self.held.iter().copied())
    }

    pub fn filtered(&self, kept: &BooleanBuffer) -> Pairs {
        let kept = set_positions(kept);
        let pick = |rows: &[u32]| kept.iter().map(|pair| rows[*pair as usize]).collect();
        Pairs { streamed: pick(&self.streamed), held: pick(&self.held) }
    }

    /// Adds each streamed row from `next` up to `end` that has no pair, and moves `next` past all that are here.
    pub fn padded(&self, next: &mut u32, end: u32) -> Pairs {
        let mut all = Pairs::default();
        for (streamed, held) in self.iter() {
            (*next..streamed).for_each(|alone| all.push(alone, NONE));
            all.push(streamed, held);
            *next = streamed + 1;
        }
        (*next..end).for_each(|alone| all.push(alone, NONE));
        *next = end.max(*next);
        all
    }
}

pub(super) fn is_found(held: &[u32]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(held.len(), |row| held[row] != NONE)
}

pub(super) fn set_positions(flags: &BooleanBuffer) -> Vec<u32> {
    let mut positions = Vec::with_capacity(flags.count_set_bits());
    positions.extend(flags.set_indices_u32());
    positions
}

/// Goes through all the held rows that each of some streamed rows matches.
pub(super) struct Walk {
    /// Each streamed row with its group. Where keys are unique, these are the pairs.
    groups: Pairs,
    /// Where keys repeat, the part of each group that has not been given.
    spans: Vec<Range<u32>>,
    /// How many streamed rows are finished.
    done: usize,
}

impl Walk {
    pub fn new(index: &Index, groups: Vec<u32>, limits: Option<Limits>) -> Walk {
        let mut groups = Pairs::of_found(groups);
        let Some(repeats) = &index.repeats else { return Walk { groups, spans: Vec::new(), done: 0 } };
        let mut spans: Vec<_> = groups.held.iter().map(|group| repeats.span(*group)).collect();
        if let Some(limits) = limits {
            spans.iter_mut().zip(&groups.streamed).for_each(|(span, row)| *span = limits.narrow(*row, span.clone()));
            groups = groups.filtered(&BooleanBuffer::collect_bool(spans.len(), |row| !spans[row].is_empty()));
            spans.retain(|span| !span.is_empty());
        }
        Walk { groups, spans, done: 0 }
    }

    /// The first streamed row that has more pairs to come.
    pub fn unfinished(&self) -> Option<u32> {
        self.groups.streamed.get(self.done).copied()
    }

    /// The next pairs in order. Unless keys are unique, there are at most `most`.
    pub fn next(&mut self, index: &Index, most: usize) -> Pairs {
        let Some(repeats) = &index.repeats else { return std::mem::take(&mut self.groups) };
        let mut sizes = self.spans[self.done..].iter().scan(0, |total, span| {
            *total += span.len();
            Some(*total)
        });
        let total = sizes.try_fold(0, |_, total| (total < most).then_some(total)).unwrap_or(most);
        let (mut pairs, mut count) = (Pairs { streamed: vec![0; total + BLOCK], held: vec![0; total + BLOCK] }, 0);
        while count < total {
            // Writing a whole block, and keeping what is wanted of it, takes no branch that depends on the group.
            let span = &mut self.spans[self.done];
            pairs.streamed[count..][..BLOCK].fill(self.groups.streamed[self.done]);
            pairs.held[count..][..BLOCK].copy_from_slice(&repeats.rows[span.start as usize..][..BLOCK]);
            let taken = ((span.end - span.start) as usize).min(BLOCK).min(total - count);
            span.start += taken as u32;
            count += taken;
            self.done += usize::from(span.start == span.end);
        }
        pairs.streamed.truncate(total);
        pairs.held.truncate(total);
        pairs
    }

    /// The next `each` pairs of every streamed row that `is_open`. The others are dropped.
    pub fn next_of_each(&mut self, index: &Index, each: usize, is_open: impl Fn(u32) -> bool) -> Pairs {
        let Some(repeats) = &index.repeats else { return std::mem::take(&mut self.groups) };
        let (mut pairs, mut later) = (Pairs::default(), Walk { groups: Pairs::default(), spans: Vec::new(), done: 0 });
        for ((streamed, group), span) in self.groups.iter().zip(&self.spans).filter(|((row, _), _)| is_open(*row)) {
            let end = span.start + span.len().min(each) as u32;
            repeats.members(span.start..end).iter().for_each(|held| pairs.push(streamed, *held));
            if end < span.end {
                later.groups.push(streamed, group);
                later.spans.push(end..span.end);
            }
        }
        *self = later;
        pairs
    }

    pub fn unfinished_rows(&self) -> usize {
        self.groups.len() - self.done
    }
}
