//! Narrows a group of held rows to those that can meet a join's bounds, as in `t BETWEEN low AND high`.
//!
//! Each group is sorted by floor, and the highest ceiling so far is kept beside it. Both then only rise, so two binary
//! searches give a span that has every match. The whole condition is still tested on each pair in that span.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use firesteel_optimizer::JoinBounds;
use firesteel_plan::Plan;

use super::index::Repeats;
use crate::Query;
use crate::relational::keys::integers;
use crate::stage::Projection;

/// In smaller groups it is quicker to test every pair.
const LEAST_GROUP_ROWS: usize = 24;

/// Computes one input's sides of the floor and of the ceiling.
pub(super) struct Sides {
    values: Projection,
    /// The ranks that NULLs take: those that meet every bound, or else those that meet the fewest.
    nulls: [i64; 2],
}

pub(super) struct Intervals {
    /// For each place among [`Repeats::rows`].
    floors: Vec<i64>,
    highest_ceilings: Vec<i64>,
}

/// What the bounds ask of the held rows, for each streamed row.
pub(super) struct Limits<'a> {
    intervals: &'a Intervals,
    highest_floors: Vec<i64>,
    lowest_ceilings: Vec<i64>,
}

impl Sides {
    /// For the left input, and for the right.
    pub fn of(query: &Query, bounds: &JoinBounds, inputs: [&Plan; 2]) -> [Sides; 2] {
        [0, 1].map(|side| {
            let exprs = [&bounds.floor, &bounds.ceiling].map(|bound| bound.sides[side].clone());
            // The left side of a floor is the greater one, and the right side of a ceiling.
            let nulls = [(&bounds.floor, 0), (&bounds.ceiling, 1)]
                .map(|(bound, greater)| if bound.is_open[side] == (side == greater) { i64::MAX } else { i64::MIN });
            Sides { values: Projection::new(query, inputs[side].columns(), &exprs), nulls }
        })
    }

    /// None if a row fails, since only its pairs can tell whether that is an error.
    fn ranks(&self, batch: &RecordBatch) -> Option<[Vec<i64>; 2]> {
        let sides = self.values.apply(batch).ok()?;
        Some([ranks(sides.column(0), self.nulls[0])?, ranks(sides.column(1), self.nulls[1])?])
    }
}

impl Intervals {
    /// Sorts each group, unless that does not pay.
    pub fn new(sides: &Sides, held: &RecordBatch, repeats: &mut Repeats) -> Option<Intervals> {
        let spans: Vec<_> = repeats.spans().filter(|span| !span.is_empty()).collect();
        let pairs: usize = spans.iter().map(|span| span.len() * span.len()).sum();
        if pairs < held.num_rows() * LEAST_GROUP_ROWS {
            return None;
        }
        let [floors, ceilings] = sides.ranks(held)?;
        let mut intervals = Intervals { floors: Vec::new(), highest_ceilings: Vec::new() };
        for span in spans {
            let members = &mut repeats.rows[span.start as usize..span.end as usize];
            let mut sorted: Vec<_> = members.iter().map(|row| (floors[*row as usize], *row)).collect();
            sorted.sort_unstable();
            let mut highest = i64::MIN;
            for (member, (floor, row)) in members.iter_mut().zip(sorted) {
                (*member, highest) = (row, highest.max(ceilings[row as usize]));
                intervals.floors.push(floor);
                intervals.highest_ceilings.push(highest);
            }
        }
        Some(intervals)
    }

    pub fn limits(&self, sides: &Sides, streamed: &RecordBatch) -> Option<Limits<'_>> {
        let [highest_floors, lowest_ceilings] = sides.ranks(streamed)?;
        Some(Limits { intervals: self, highest_floors, lowest_ceilings })
    }
}

impl Limits<'_> {
    /// The part of a group's `span` that the streamed `row` can match.
    pub fn narrow(&self, row: u32, span: Range<u32>) -> Range<u32> {
        let (floor, ceiling) = (self.highest_floors[row as usize], self.lowest_ceilings[row as usize]);
        let places = span.start as usize..span.end as usize;
        let end = self.intervals.floors[places.clone()].partition_point(|held| *held <= floor);
        let start = self.intervals.highest_ceilings[places].partition_point(|held| *held < ceiling);
        span.start + start.min(end) as u32..span.start + end as u32
    }
}

/// Integers in the order of the values. Strings that start alike get the same one.
fn ranks(array: &ArrayRef, null: i64) -> Option<Vec<i64>> {
    let prefix = |text: Option<&str>| {
        let mut word = [0; 8];
        word.iter_mut().zip(text.unwrap_or_default().bytes()).for_each(|(place, byte)| *place = byte);
        i64::from_be_bytes(word) ^ i64::MIN
    };
    let mut ranks: Vec<i64> = match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().map(prefix).collect(),
        _ => integers(array)?.to_vec(),
    };
    if let Some(nulls) = array.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| ranks[row] = null);
    }
    Some(ranks)
}
