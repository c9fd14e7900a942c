//! Finds a value among many constants: the list of an `IN`, the keys of a literal map, a literal array.

use firesteel_ir::{Builder, Reg};
use firesteel_library::text::word_of;
use firesteel_types::Datum;
use firesteel_values::{Bytes, List, Shape, Value, constant, equal, less};

use super::Site;

/// From this many constants on, a table of them beats testing each.
const FEWEST_SEARCHED: usize = 16;
/// Most strings that are not there should find an empty bucket.
const BUCKETS_PER_STRING: usize = 4;
const MULTIPLIER: i64 = 0x5851_F42D_4C95_7F2D;

/// A constant and its position.
type Entry<'a> = (&'a Datum, i64);

/// The position among `constants` of the first that equals `sought`, or -1.
/// None unless they are many, and all integers or all bytes.
pub(crate) fn search_constants<'a>(
    b: &Builder,
    constants: impl Iterator<Item = &'a Datum>,
    sought: &Value,
) -> Option<Reg> {
    let (mut sorted, shape): (Vec<Entry>, _) =
        (constants.zip(0..).filter(|(key, _)| !key.is_null()).collect(), sought.shape(b));
    if !is_searched(sorted.len(), &shape) {
        return None;
    }
    sorted.sort_by_key(|(key, _)| (key.as_int(), key.as_bytes()));
    sorted.dedup_by_key(|(key, _)| *key);
    Some(if shape == Shape::Int { by_halving(b, &sorted, sought) } else { by_hash(b, sorted, sought) })
}

/// With no loop, so that it runs on tiles.
fn by_halving(b: &Builder, sorted: &[Entry], sought: &Value) -> Reg {
    let (table, mut left, mut start) = (table_of(b, sorted, Shape::Int), sorted.len() as i64, b.reg(0));
    let part = |index: Reg, field: usize| table.get(b, index).fields()[field].clone();
    while left > 1 {
        let middle = b.add(start, left / 2);
        start = b.select(less(b, sought, &part(middle, 0)), start, middle);
        left -= left / 2;
    }
    b.select(b.and(sought.valid, equal(b, sought, &part(start, 0))), part(start, 1).reg(), -1)
}

fn by_hash(b: &Builder, mut entries: Vec<Entry>, sought: &Value) -> Reg {
    let buckets = (entries.len() * BUCKETS_PER_STRING).next_power_of_two();
    let shift = i64::from(64 - buckets.ilog2());
    let bucket_of = |(key, _): &Entry| (hash_of_constant(key.as_bytes().unwrap_or_default()) as u64 >> shift) as usize;
    entries.sort_by_cached_key(bucket_of);
    let in_buckets: Vec<usize> = entries.iter().map(bucket_of).collect();
    let starts = (0..=buckets).map(|bucket| Datum::Int(in_buckets.partition_point(|own| *own < bucket) as i64));
    let starts = constant(b, &Datum::List(starts.collect()), &Shape::list(Shape::Int));
    let (table, position) = (table_of(b, &entries, Shape::Bytes), b.var(-1));
    b.when(sought.valid, || {
        let bucket = b.shr_unsigned(hash_of(b, sought.bytes()), shift);
        let [start, end] = [bucket, b.add(bucket, 1)].map(|bucket| starts.list().get(b, bucket).reg());
        b.for_range(start, end, |index, _| {
            let entry = table.get(b, index);
            b.set(position, b.select(equal(b, sought, &entry.fields()[0]), entry.fields()[1].reg(), position));
        });
    });
    b.get(position)
}

fn table_of(b: &Builder, entries: &[Entry], key: Shape) -> List {
    let entries = entries.iter().map(|(key, position)| Datum::Struct(vec![(*key).clone(), Datum::Int(*position)]));
    constant(b, &Datum::List(entries.collect()), &Shape::list(Shape::of_fields([key, Shape::Int]))).list().clone()
}

/// Only the upper bits are good.
fn hash_of(b: &Builder, text: &Bytes) -> Reg {
    let mix = |hash: Reg, word: Reg| b.mul(b.add(b.xor(hash, b.shr(hash, 29)), word), MULTIPLIER);
    let hash = b.var(mix(mix(text.length, text.word(b, 0)), text.word(b, 8)));
    b.for_range(2, b.shr(b.add(text.length, 7), 3), |index, _| {
        b.set(hash, mix(b.get(hash), text.word(b, b.mul(index, 8))));
    });
    b.get(hash)
}

/// What [`hash_of`] gives.
fn hash_of_constant(text: &[u8]) -> i64 {
    let words = (0..text.len().div_ceil(8).max(2)).map(|index| text.chunks(8).nth(index).map_or(0, word_of));
    words.fold(text.len() as i64, |hash, word| (hash ^ (hash >> 29)).wrapping_add(word).wrapping_mul(MULTIPLIER))
}

fn is_searched(count: usize, shape: &Shape) -> bool {
    count >= FEWEST_SEARCHED && matches!(shape, Shape::Int | Shape::Bytes)
}

/// An argument that is a literal array, long enough to be searched and not scanned.
#[derive(Clone, Copy)]
pub(crate) struct ConstantList<'a>(&'a [Datum]);

impl<'a> ConstantList<'a> {
    pub fn of(b: &Site<'a>, position: usize) -> Option<ConstantList<'a>> {
        let (items, element) = (b.literal(position)?.as_items()?, b.arg_type(position).element()?);
        is_searched(items.iter().filter(|item| !item.is_null()).count(), &element.shape())
            .then_some(ConstantList(items))
    }

    /// Of the first element that equals `sought`, or -1. NULLs equal each other.
    pub fn position(self, b: &Builder, sought: &Value) -> Reg {
        let first_null = self.0.iter().position(Datum::is_null).map_or(-1, |at| at as i64);
        b.select(sought.valid, search_constants(b, self.0.iter(), sought).expect("a searched list"), first_null)
    }

    /// For each element, whether no earlier one equals it.
    pub fn firsts(self) -> impl Iterator<Item = bool> {
        let mut seen = foldhash::HashSet::default();
        self.0.iter().map(move |item| seen.insert(item))
    }

    pub fn has_null(self) -> bool {
        self.0.iter().any(Datum::is_null)
    }
}
