//! Cuts rows into ranges of keys of about equal size, by a sample of them.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{concat, take_arrays};
use firesteel_types::Result;
use foldhash::quality::FixedState;

use super::ENTRY_BYTES;
use super::words::Words;
use crate::Query;
use crate::relational::keys::{Key, Order, equal_runs};
use crate::relational::store::{BATCH_BYTES, Held, Store, bytes_of};
use crate::rows::{BATCH_ROWS, Rows, rebatch};

/// The most keys that are sampled from a batch, and about the most bytes that their rows may have.
const SAMPLES: usize = 128;
const SAMPLED_BYTES: usize = 128 << 10;

/// An operator's whole input, and a sample of its keys.
pub(super) struct Sampled<'a> {
    store: &'a Store,
    order: &'a Order,
    pub parts: Vec<Held>,
    samples: Vec<Sample>,
}

/// Some of one batch's keys.
struct Sample {
    keys: Vec<ArrayRef>,
    /// The bytes of input that each stands for.
    weights: Vec<f64>,
}

pub(super) struct KeyRange {
    pub rows: Held,
    pub has_one_key: bool,
}

impl<'a> Sampled<'a> {
    pub fn read(query: &Query, store: &'a Store, rows: Rows, order: &'a Order) -> Result<Sampled<'a>> {
        let each_partition = rows.consume(query, |partition, batches| {
            let (mut held, mut samples) = (Held::default(), Vec::new());
            for batch in rebatch(batches, BATCH_ROWS, BATCH_BYTES) {
                let batch = batch?;
                samples.push(Sample::of(&batch, order, (partition, held.rows))?);
                store.push(&mut held, batch)?;
            }
            Ok((held, samples))
        })?;
        let (parts, samples): (Vec<_>, Vec<_>) = each_partition.into_iter().unzip();
        Ok(Sampled { store, order, parts, samples: samples.into_iter().flatten().collect() })
    }

    /// About `count` ranges, in order. With `isolate`, a key that fills a range by itself gets one more.
    pub fn into_ranges(self, count: usize, isolate: bool) -> Result<Vec<KeyRange>> {
        if count <= 1 || self.samples.is_empty() {
            return Ok(vec![KeyRange { rows: Held::concat(self.parts), has_one_key: false }]);
        }
        let (bounds, are_heavy) = self.bounds(count, isolate)?;
        // For each of `Words::places`, its range.
        let (mut range_of, mut has_one_key) = (Vec::new(), vec![false]);
        for is_heavy in are_heavy {
            let range = has_one_key.len() as u32 - 1;
            range_of.extend([range, range + u32::from(is_heavy)]);
            has_one_key.extend(is_heavy.then_some(true).into_iter().chain([false]));
        }
        range_of.push(has_one_key.len() as u32 - 1);
        let ranges = self.store.scatter(Held::read_all(self.parts), has_one_key.len(), |batch| {
            let places = places(&self.order.arrays(batch), &bounds, self.order)?;
            Ok(places.into_iter().map(|place| range_of[place as usize]).collect())
        })?;
        Ok(ranges.into_iter().zip(has_one_key).map(|(rows, has_one_key)| KeyRange { rows, has_one_key }).collect())
    }

    /// The greatest keys of each range but the last, and whether they are isolated.
    fn bounds(&self, count: usize, isolate: bool) -> Result<(Vec<ArrayRef>, Vec<bool>)> {
        let weights: Vec<f64> = self.samples.iter().flat_map(|sample| &sample.weights).copied().collect();
        let keys = stacked(self.samples.iter().map(|sample| &sample.keys[..]))?;
        let sorted = UInt32Array::from(Words::new(&keys, weights.len(), self.order)?.into_sorted());
        let step = weights.iter().sum::<f64>() / count as f64;
        let (mut bounds, mut are_heavy, mut passed, mut ended) = (Vec::new(), Vec::new(), 0.0, 0);
        for equal in equal_runs(&take_arrays(&keys, &sorted, None)?, weights.len())? {
            let equal = &sorted.values()[equal];
            let weight: f64 = equal.iter().map(|sample| weights[*sample as usize]).sum();
            passed += weight;
            let (reached, is_heavy) = (((passed / step + 1e-9) as usize).min(count - 1), isolate && weight >= step);
            if is_heavy || reached > ended {
                bounds.push(equal[0]);
                are_heavy.push(is_heavy);
            }
            ended = reached;
        }
        Ok((take_arrays(&keys, &UInt32Array::from(bounds), None)?, are_heavy))
    }
}

impl Sample {
    /// One key from each stretch of the batch, at a place that no pattern in the input follows.
    fn of(batch: &RecordBatch, order: &Order, seed: (usize, usize)) -> Result<Sample> {
        let (rows, bytes) = (batch.num_rows(), bytes_of(batch));
        let count = (SAMPLED_BYTES * rows / bytes.max(1)).clamp(1, SAMPLES).min(rows);
        let picked = UInt32Array::from_iter_values((0..count).map(|stretch| {
            let (start, end) = (rows * stretch / count, rows * (stretch + 1) / count);
            (start + FixedState::default().hash_one((seed, stretch)) as usize % (end - start)) as u32
        }));
        let weight = (bytes + rows * ENTRY_BYTES) as f64 / count as f64;
        Ok(Sample { keys: take_arrays(&order.arrays(batch), &picked, None)?, weights: vec![weight; count] })
    }
}

/// [`Words::places`] of `keys` among `bounds`. Both have an array for each key of `order`.
pub(super) fn places(keys: &[ArrayRef], bounds: &[ArrayRef], order: &Order) -> Result<Vec<u32>> {
    let all = stacked([bounds, keys].into_iter())?;
    // A batch of the input has too few repeats for ranking them to pay.
    let order = Order(order.0.iter().map(|key| Key { repeats: false, ..*key }).collect());
    Ok(Words::new(&all, all[0].len(), &order)?.places(bounds[0].len()))
}

/// The columns of several lists of rows, one list below the other.
fn stacked<'a>(lists: impl Iterator<Item = &'a [ArrayRef]> + Clone) -> Result<Vec<ArrayRef>> {
    let width = lists.clone().next().map_or(0, <[_]>::len);
    let column = |index: usize| concat(&lists.clone().map(|list| list[index].as_ref()).collect::<Vec<&dyn Array>>());
    Ok((0..width).map(column).collect::<Result<_, _>>()?)
}
