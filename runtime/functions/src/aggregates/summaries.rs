//! Aggregates that boil a group down in Rust: histograms, bitmaps and vector sums.

use firesteel_ir::{Element, Fault, Unary};
use firesteel_types::{DataType, Datum, Field, Result};

use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::*;
use crate::framework::{Aggregating, Registry};
use crate::nested::{DIMENSION_MISMATCH, VECTOR};

const BITMAP_BITS: i64 = 32_768;
const BITMAP_BYTES: usize = BITMAP_BITS as usize / 8;

pub(super) fn declare(r: &mut Registry) {
    r.function(
        "histogram_numeric",
        [OneOf(&[Numeric, Date, Timestamp, TimestampNtz, YearMonth, DayTime]), Constant(&Int)],
    )
    .aggregate(histogram);
    r.function("$histogram", [Array, Int])
        .nullable()
        .on_datums(|_, args| Ok(merge_bins(items(&args[0]), args[1].as_int().unwrap_or_default() as usize)));

    for name in ["vector_sum", "vector_avg"] {
        r.function(name, [VECTOR]).aggregate(move |call| {
            let args = [call.collect(call.arg(0)), Expr::boolean(name == "vector_avg")];
            Ok(call.internal("$add_vectors", args, DataType::array(DataType::Float, false)))
        });
    }
    r.function("$add_vectors", [Array, Boolean])
        .nullable()
        .fails()
        .on_datums(|_, args| add_vectors(items(&args[0]), args[1] == Datum::Bool(true)));
    declare_bitmaps(r);
}

fn declare_bitmaps(r: &mut Registry) {
    r.function("bitmap_bucket_number", [Long]).cheap().body(|b, [x]| {
        b.select(b.gt(x.reg(), 0), b.add(b.div(b.sub(x.reg(), 1), BITMAP_BITS), 1), b.div(x.reg(), BITMAP_BITS))
    });
    r.function("bitmap_bit_position", [Long])
        .cheap()
        .body(|b, [x]| b.rem(b.select(b.gt(x.reg(), 0), b.sub(x.reg(), 1), b.neg(x.reg())), BITMAP_BITS));
    r.function("bitmap_count", [Exact(&Binary)]).returns(DataType::Long).body(|b, [bitmap]| {
        let (bitmap, count) = (bitmap.bytes(), b.var(0));
        b.for_range(0, bitmap.length, |index, _| {
            b.increment(count, b.unary(Unary::CountOnes, b.read(b.at(Element::U8, bitmap.address, index))))
        });
        b.get(count)
    });
    r.function("bitmap_construct_agg", [Long]).aggregate(|call| {
        call.distinct = true;
        Ok(call.internal("$bitmap_of", [call.collect(call.arg(0))], DataType::Binary))
    });
    r.function("$bitmap_of", [Array]).fails().on_datums(|_, args| {
        const OUTSIDE: Fault = Fault::new(
            "ArrayIndexOutOfBounds",
            "INVALID_BITMAP_POSITION",
            "A bitmap position is out of bounds. The bitmap has 32768 bits.",
        );
        let mut bitmap = [0; BITMAP_BYTES];
        for position in items(&args[0]).iter().filter_map(Datum::as_int) {
            *bitmap.get_mut(position as usize / 8).ok_or(OUTSIDE)? |= 1 << (position % 8);
        }
        Ok(Datum::Bytes(bitmap.into()))
    });
    for name in ["bitmap_or_agg", "bitmap_and_agg"] {
        r.function(name, [Exact(&Binary)]).aggregate(move |call| {
            Ok(call.internal(
                "$merge_bitmaps",
                [call.collect(call.arg(0)), Expr::boolean(name == "bitmap_and_agg")],
                DataType::Binary,
            ))
        });
    }
    r.function("$merge_bitmaps", [Array, Boolean]).on_datums(|_, args| {
        let intersects = args[1] == Datum::Bool(true);
        let mut merged = [if intersects { u8::MAX } else { 0 }; BITMAP_BYTES];
        for bitmap in items(&args[0]).iter().filter_map(Datum::as_bytes) {
            for (byte, other) in merged.iter_mut().zip(bitmap.iter().chain(std::iter::repeat(&0))) {
                *byte = if intersects { *byte & other } else { *byte | other };
            }
        }
        Ok(Datum::Bytes(merged.into()))
    });
}

fn items(list: &Datum) -> &[Datum] {
    list.as_items().unwrap_or_default()
}

fn histogram(call: &mut Aggregating) -> Result<Expr> {
    if !matches!(call.args[1].as_literal().and_then(Datum::as_int), Some(2..)) {
        return Err(call.out_of_range("nb", "[2, 2147483647]"));
    }
    let (value, of) = (call.arg(0), call.type_of(0).clone());
    let number = if of.is_numeric() { value } else { retyped(&value, &DataType::Long) };
    let bin = |x: DataType| {
        DataType::array(
            DataType::Struct([Field::new("x", x, true), Field::new("y", DataType::Double, true)].into()),
            true,
        )
    };
    let bins = call.internal(
        "$histogram",
        [call.collect(call.cast(&number, &DataType::Double)?), call.arg(1)],
        bin(DataType::Double),
    );
    Ok(retyped(&call.cast(&bins, &bin(number.data_type().clone()))?, &bin(of)))
}

/// Ben-Haim and Tom-Tov's streaming histogram: each value is a bin, and the closest two merge.
fn merge_bins(values: &[Datum], most: usize) -> Datum {
    let (mut bins, mut random) = (Vec::<(f64, f64)>::new(), java_random(31_183));
    for value in values.iter().filter_map(Datum::as_float) {
        match bins.binary_search_by(|(center, _)| center.total_cmp(&(value + 0.0))) {
            Ok(index) => bins[index].1 += 1.0,
            Err(index) => bins.insert(index, (value + 0.0, 1.0)),
        }
        if bins.len() > most {
            let index = closest_pair(&bins, &mut random);
            let ((left, left_height), (right, right_height)) = (bins[index], bins.remove(index + 1));
            let height = left_height + right_height;
            bins[index] = (left * (left_height / height) + right / height * right_height, height);
        }
    }
    let bin = |(center, height): &(f64, f64)| Datum::Struct(vec![Datum::Float(*center), Datum::Float(*height)]);
    if bins.is_empty() { Datum::Null } else { Datum::List(bins.iter().map(bin).collect()) }
}

/// The first of the two closest bins. Each of several such pairs has an equal chance.
fn closest_pair(bins: &[(f64, f64)], random: &mut impl FnMut() -> f64) -> usize {
    let (mut closest, mut least, mut ties) = (0, f64::INFINITY, 0.0);
    for (index, gap) in bins.windows(2).map(|pair| pair[1].0 - pair[0].0).enumerate() {
        if gap < least {
            (closest, least, ties) = (index, gap, 1.0);
        } else if gap == least {
            ties += 1.0;
            closest = if random() <= 1.0 / ties { index } else { closest };
        }
    }
    closest
}

/// The doubles of `java.util.Random`.
fn java_random(seed: u64) -> impl FnMut() -> f64 {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    let mut state = seed ^ MULTIPLIER;
    let mut next = move |bits: u32| {
        state = state.wrapping_mul(MULTIPLIER).wrapping_add(11) % (1 << 48);
        state >> (48 - bits)
    };
    move || ((next(26) << 27) + next(27)) as f64 / (1u64 << 53) as f64
}

/// Vectors with a NULL element are left out.
fn add_vectors(vectors: &[Datum], averages: bool) -> Result<Datum, Fault> {
    let vectors: Vec<_> = vectors.iter().map(items).filter(|vector| !vector.contains(&Datum::Null)).collect();
    let Some(first) = vectors.first() else { return Ok(Datum::Null) };
    if let Some(other) = vectors.iter().find(|vector| vector.len() != first.len()) {
        return Err(DIMENSION_MISMATCH.with_message(format!(
            "Vectors must have the same dimension, but got {} and {}.",
            first.len(),
            other.len()
        )));
    }
    let divisor = if averages { vectors.len() as f64 } else { 1.0 };
    let total = |index: usize| vectors.iter().filter_map(|vector| vector[index].as_float()).sum::<f64>();
    Ok(Datum::List((0..first.len()).map(|index| Datum::Float(((total(index) / divisor) as f32).into())).collect()))
}
