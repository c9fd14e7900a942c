//! Streams rows past held ones that are all in memory.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use firesteel_plan::JoinKind;
use firesteel_types::{Batches, Result};

use super::index::{Index, NONE};
use super::intervals::Intervals;
use super::pairs::{Pairs, Walk, is_found, set_positions};
use super::{Join, Origin, Picked};
use crate::compact::dictionary;
use crate::gather::gather;
use crate::memory::Reservation;
use crate::relational::batches_of;
use crate::relational::store::{Held, bytes_of};
use crate::rows::{BATCH_ROWS, Form, MOST_BATCH_BYTES, Rows, lazily, schema_of, slices};

pub(super) struct HashJoin {
    join: Arc<Join>,
    held: RecordBatch,
    held_row_bytes: usize,
    /// The held columns in the form that is quickest to pick rows from, made at first use.
    compacted: Vec<OnceLock<ArrayRef>>,
    index: Index,
    intervals: Option<Intervals>,
    /// Whether each held row has had a match, if the kind of join needs to know.
    matched: Vec<AtomicBool>,
    _reserved: Reservation,
}

impl HashJoin {
    pub fn new(join: &Arc<Join>, held: Held, reserved: Reservation) -> Result<HashJoin> {
        let held_row_bytes = held.bytes / held.rows.max(1);
        let held = held.into_batch()?.unwrap_or_else(|| RecordBatch::new_empty(schema_of(join.right.columns())));
        let tracked_rows = if join.ends_with_held_rows() { held.num_rows() } else { 0 };
        let mut index = Index::new(&join.right_keys, held.columns(), held.num_rows())?;
        let bounds = join.bounds.as_ref().zip(index.repeats.as_mut());
        Ok(HashJoin {
            join: join.clone(),
            intervals: bounds.and_then(|([_, right], repeats)| Intervals::new(right, &held, repeats)),
            index,
            compacted: vec![OnceLock::new(); held.num_columns()],
            matched: std::iter::repeat_with(AtomicBool::default).take(tracked_rows).collect(),
            held,
            held_row_bytes,
            _reserved: reserved,
        })
    }

    /// A partition for each streamed one. The last to finish also gives the rows that are only held.
    pub fn run(self, mut streamed: Rows) -> Rows {
        if streamed.partitions.is_empty() {
            streamed.partitions.push(batches_of(Vec::new()));
        }
        let (this, unfinished) = (Arc::new(self), Arc::new(AtomicUsize::new(streamed.partitions.len())));
        let partition = |batches: Batches| -> Batches {
            let (this, at_end, unfinished) = (this.clone(), this.clone(), unfinished.clone());
            let joined = batches.flat_map(move |batch| {
                let this = this.clone();
                lazily(move || Ok(this.stream(batch?)))
            });
            let rest = lazily(move || {
                let is_last = unfinished.fetch_sub(1, Ordering::AcqRel) == 1;
                Ok(if is_last && at_end.join.ends_with_held_rows() {
                    at_end.held_rows()
                } else {
                    batches_of(Vec::new())
                })
            });
            Box::new(joined.chain(rest).filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)))
        };
        Rows { partitions: streamed.partitions.into_iter().map(partition).collect() }
    }

    fn stream(self: Arc<Self>, batch: RecordBatch) -> Batches {
        let pair_bytes = self.held_row_bytes + bytes_of(&batch) / batch.num_rows().max(1);
        let most_pairs = (MOST_BATCH_BYTES / pair_bytes.max(1)).clamp(1, BATCH_ROWS);
        Box::new(slices(batch, most_pairs).flat_map(move |batch| {
            let this = self.clone();
            lazily(move || this.probe(batch, most_pairs))
        }))
    }

    fn probe(self: Arc<Self>, batch: RecordBatch, most_pairs: usize) -> Result<Batches> {
        use JoinKind::*;
        let groups = self.index.groups(&self.join.left_keys, batch.columns(), batch.num_rows())?;
        let output = match self.join.kind {
            Inner | Left | Right | Full => return Ok(self.all_pairs(batch, groups, most_pairs)),
            Semi | Anti | Mark => {
                let has_match = self.has_match(&batch, groups, most_pairs)?;
                let streamed = self.kept_rows(&has_match);
                let mark = (self.join.kind == Mark).then_some(has_match);
                Some(self.pick(&self.join.output, Some(&batch), Pairs { streamed, held: Vec::new() }, mark)?)
            }
            RightSemi | RightAnti | RightMark => self.mark_held(&batch, groups, most_pairs).map(|()| None)?,
        };
        Ok(batches_of(output.into_iter().collect()))
    }

    fn all_pairs(self: Arc<Self>, batch: RecordBatch, groups: Vec<u32>, most_pairs: usize) -> Batches {
        let pads = matches!(self.join.kind, JoinKind::Left | JoinKind::Full);
        if pads && self.index.repeats.is_none() && self.join.residual.is_none() {
            return Box::new(std::iter::once(self.output(&batch, Pairs::of_all(groups))));
        }
        let (mut walk, mut next_row, mut is_done) = (self.walk(&batch, groups), 0, false);
        Box::new(std::iter::from_fn(move || {
            let pairs = (!is_done).then(|| walk.next(&self.index, most_pairs))?;
            is_done = walk.unfinished().is_none();
            Some(self.passing(&batch, pairs).and_then(|pairs| {
                let end = walk.unfinished().unwrap_or(batch.num_rows() as u32);
                self.output(&batch, if pads { pairs.padded(&mut next_row, end) } else { pairs })
            }))
        }))
    }

    fn walk(&self, batch: &RecordBatch, groups: Vec<u32>) -> Walk {
        let bounds = self.intervals.as_ref().zip(self.join.bounds.as_ref());
        Walk::new(&self.index, groups, bounds.and_then(|(intervals, [left, _])| intervals.limits(left, batch)))
    }

    fn output(&self, batch: &RecordBatch, pairs: Pairs) -> Result<RecordBatch> {
        self.note_matches(&pairs.held);
        self.pick(&self.join.output, Some(batch), pairs, None)
    }

    /// Tries each row's first pair, then ever more of those of the rows that still have no match.
    fn has_match(&self, batch: &RecordBatch, groups: Vec<u32>, most_pairs: usize) -> Result<BooleanBuffer> {
        if self.join.residual.is_none() {
            return Ok(is_found(&groups));
        }
        let (mut has_match, mut walk, mut each) = (vec![false; groups.len()], self.walk(batch, groups), 1);
        while walk.unfinished().is_some() {
            let pairs = walk.next_of_each(&self.index, each, |row| !has_match[row as usize]);
            self.passing(batch, pairs)?.streamed.iter().for_each(|row| has_match[*row as usize] = true);
            each = (2 * each).min(most_pairs / walk.unfinished_rows().max(1));
        }
        Ok(has_match.into())
    }

    /// Where keys are all that is compared, one row is marked for its whole group.
    fn mark_held(&self, batch: &RecordBatch, groups: Vec<u32>, most_pairs: usize) -> Result<()> {
        if self.join.residual.is_none() {
            self.note_matches(&groups);
            return Ok(());
        }
        let mut walk = self.walk(batch, groups);
        while walk.unfinished().is_some() {
            let pairs = walk.next(&self.index, most_pairs);
            let is_open = BooleanBuffer::collect_bool(pairs.len(), |pair| !self.is_matched(pairs.held[pair] as usize));
            self.note_matches(&self.passing(batch, pairs.filtered(&is_open))?.held);
        }
        Ok(())
    }

    fn note_matches(&self, held: &[u32]) {
        if !self.matched.is_empty() {
            // Looking first keeps cores from taking a cache line from each other.
            let flags = held.iter().filter_map(|row| self.matched.get(*row as usize));
            flags.filter(|flag| !flag.load(Ordering::Relaxed)).for_each(|flag| flag.store(true, Ordering::Relaxed));
        }
    }

    fn is_matched(&self, held: usize) -> bool {
        self.matched[held].load(Ordering::Relaxed)
    }

    /// The pairs that pass the rest of the condition.
    fn passing(&self, batch: &RecordBatch, pairs: Pairs) -> Result<Pairs> {
        self.join.query.check_cancelled()?;
        let Some((read, kernel)) = self.join.residual.as_ref().filter(|_| !pairs.is_empty()) else { return Ok(pairs) };
        let results = kernel.apply(&self.pick(read, Some(batch), pairs.clone(), None)?)?;
        let results = results.column(0).as_boolean();
        Ok(pairs.filtered(&results.nulls().map_or(results.values().clone(), |nulls| results.values() & nulls.inner())))
    }

    /// What the join gives of the held rows once all the others have streamed past.
    fn held_rows(self: Arc<Self>) -> Batches {
        let marks_groups = self.join.residual.is_none() && !matches!(self.join.kind, JoinKind::Right | JoinKind::Full);
        if let Some(repeats) = self.index.repeats.as_ref().filter(|_| marks_groups) {
            let groups = (0..self.matched.len()).filter(|group| self.is_matched(*group));
            groups.for_each(|group| self.note_matches(repeats.members(repeats.span(group as u32))));
        }
        let (rows, most) = (self.matched.len(), (MOST_BATCH_BYTES / self.held_row_bytes.max(1)).clamp(1, BATCH_ROWS));
        Box::new((0..rows).step_by(most).map(move |start| {
            let has_match = BooleanBuffer::collect_bool(most.min(rows - start), |row| self.is_matched(start + row));
            let held: Vec<u32> = self.kept_rows(&has_match).iter().map(|row| start as u32 + row).collect();
            let mark = (self.join.kind == JoinKind::RightMark).then_some(has_match);
            self.pick(&self.join.output, None, Pairs { streamed: vec![NONE; held.len()], held }, mark)
        }))
    }

    /// Of rows that come out without a partner, those that this kind of join gives.
    fn kept_rows(&self, has_match: &BooleanBuffer) -> Vec<u32> {
        match self.join.kind {
            JoinKind::Mark | JoinKind::RightMark => (0..has_match.len() as u32).collect(),
            JoinKind::Semi | JoinKind::RightSemi => set_positions(has_match),
            _ => set_positions(&!has_match),
        }
    }

    /// The `picked` columns of `pairs`. Without a `streamed` batch, its columns are NULL.
    fn pick(
        &self,
        picked: &Picked,
        streamed: Option<&RecordBatch>,
        pairs: Pairs,
        mark: Option<BooleanBuffer>,
    ) -> Result<RecordBatch> {
        let rows = pairs.len();
        let is_whole = streamed.is_some_and(|batch| pairs.streamed.iter().copied().eq(0..batch.num_rows() as u32));
        let (streamed_rows, held_rows) = (UInt32Array::from(pairs.streamed), nullable(pairs.held));
        let arrays = picked.origins.iter().zip(&picked.columns).map(|(origin, column)| {
            Ok(match (*origin, streamed, &mark) {
                (Origin::Left(position), Some(batch), _) if is_whole => batch.column(position).clone(),
                (Origin::Left(position), Some(batch), _) => gather(batch.column(position), &streamed_rows)?,
                (Origin::Right(position), ..) if held_rows.null_count() < rows => {
                    gather(self.held_column(position, picked.form), &held_rows)?
                }
                (Origin::Mark, _, Some(mark)) => Arc::new(BooleanArray::new(mark.clone(), None)),
                _ => new_null_array(&column.field.data_type.to_arrow(), rows),
            })
        });
        picked.form.batch(&picked.columns, arrays.collect::<Result<_>>()?, rows)
    }

    fn held_column(&self, position: usize, form: Form) -> &ArrayRef {
        let plain = self.held.column(position);
        let compact = || plain.as_string_opt().and_then(dictionary).unwrap_or_else(|| plain.clone());
        if form == Form::Any { self.compacted[position].get_or_init(compact) } else { plain }
    }
}

/// With NULL for [`NONE`].
fn nullable(mut rows: Vec<u32>) -> UInt32Array {
    let has_none = rows.iter().fold(false, |has_none, row| has_none | (*row == NONE));
    let nulls = has_none.then(|| NullBuffer::new(is_found(&rows)));
    if has_none {
        // `gather` reads even the rows that are NULL.
        rows.iter_mut().for_each(|row| *row = if *row == NONE { 0 } else { *row });
    }
    UInt32Array::new(rows.into(), nulls)
}
