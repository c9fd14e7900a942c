//! Finds the rows of each row's frame.

use std::cell::OnceCell;
use std::iter::repeat_n;
use std::ops::Range;

use arrow::array::{RecordBatch, make_comparator};
use arrow::compute::SortOptions;
use firesteel_plan::{Bound, Frame};
use firesteel_types::Result;

use crate::relational::computed::Computed;
use crate::relational::keys::{Order, normalized};

/// A batch of whole window partitions, each in order.
pub(super) struct Sorted<'a> {
    pub batch: &'a RecordBatch,
    pub partitions: Vec<Range<usize>>,
    partition: &'a Order,
    order: &'a Order,
    peers: OnceCell<Result<Vec<Range<usize>>>>,
}

/// A [`Frame`] with its expressions as positions of columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bounds {
    pub start: Edge,
    pub end: Edge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    Unbounded,
    FirstRowOnly,
    Rows(i64),
    Peers,
    Value(usize),
}

/// For each row, the batch's rows from a start up to an end. Neither ever moves back.
pub(super) struct Frames {
    pub starts: Vec<i64>,
    pub ends: Vec<i64>,
}

impl Bounds {
    pub fn new(frame: &Frame, computed: &mut Computed) -> Bounds {
        let [start, end] = [&frame.start, &frame.end].map(|bound| match bound {
            Bound::Unbounded => Edge::Unbounded,
            Bound::Rows(ahead) => Edge::Rows(*ahead),
            Bound::FirstRowOnly => Edge::FirstRowOnly,
            Bound::Peers => Edge::Peers,
            Bound::Value(value) => Edge::Value(computed.position(value)),
        });
        Bounds { start, end }
    }
}

impl<'a> Sorted<'a> {
    pub fn new(batch: &'a RecordBatch, partition: &'a Order, order: &'a Order) -> Result<Sorted<'a>> {
        Ok(Sorted { batch, partitions: partition.runs(batch)?, partition, order, peers: OnceCell::new() })
    }

    /// The runs of a partition's rows that sort equal.
    pub fn peers(&self) -> Result<&[Range<usize>]> {
        let peers = self.peers.get_or_init(|| self.partition.then(self.order).runs(self.batch));
        peers.as_deref().map_err(Clone::clone)
    }

    pub fn frames(&self, bounds: &Bounds) -> Result<Frames> {
        let (starts, mut ends) = (self.edges(bounds.start, false)?, self.edges(bounds.end, true)?);
        ends.iter_mut().zip(&starts).for_each(|(end, start)| *end = *start.max(end));
        Ok(Frames { starts, ends })
    }

    fn edges(&self, edge: Edge, is_end: bool) -> Result<Vec<i64>> {
        let mut edges = Vec::with_capacity(self.batch.num_rows());
        let mut edges_of_runs = |runs: &[Range<usize>]| {
            for run in runs {
                edges.extend(repeat_n(if is_end { run.end } else { run.start } as i64, run.len()));
            }
        };
        match edge {
            Edge::Unbounded => edges_of_runs(&self.partitions),
            Edge::Peers => edges_of_runs(self.peers()?),
            Edge::FirstRowOnly => {
                edges.extend(self.partitions.iter().flat_map(|partition| {
                    partition.clone().map(|row| if row == partition.start { row } else { partition.end } as i64)
                }));
            }
            Edge::Rows(ahead) => {
                for partition in &self.partitions {
                    let (start, end) = (partition.start as i64, partition.end as i64);
                    edges.extend(
                        (start..end).map(|row| (row + i64::from(is_end)).saturating_add(ahead).clamp(start, end)),
                    );
                }
            }
            Edge::Value(position) => {
                let key = self.order.0[0];
                let (keys, values) =
                    (normalized(self.batch.column(key.position))?, normalized(self.batch.column(position))?);
                let compare = make_comparator(&keys, &values, SortOptions::new(key.descending, key.nulls_first))?;
                let is_passed =
                    |next, row| if is_end { compare(next, row).is_le() } else { compare(next, row).is_lt() };
                for partition in &self.partitions {
                    let mut next = partition.start;
                    for row in partition.clone() {
                        while next < partition.end && is_passed(next, row) {
                            next += 1;
                        }
                        edges.push(next as i64);
                    }
                }
            }
        }
        Ok(edges)
    }
}
