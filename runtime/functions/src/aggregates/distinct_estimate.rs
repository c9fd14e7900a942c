//! `approx_count_distinct`: HyperLogLog++ with Spark's hash. A group keeps the distinct pairs of register and rank.

use std::sync::LazyLock;

use firesteel_ir::Unary;
use firesteel_types::{DataType, Datum, Error, ErrorClass, Result};
use firesteel_values::Accumulator::Collect;

use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Aggregating, Registry, Shown};

/// The low bits of a register's code, which hold the rank that a hash offers it.
const RANK_BITS: i64 = 6;

/// The tables start at this many bits of register index.
const LEAST_INDEX_BITS: i64 = 4;

const LINEAR_UP_TO: [f64; 15] =
    [10., 20., 40., 80., 220., 400., 900., 1800., 3100., 6500., 15500., 20000., 50000., 120000., 350000.];

pub(super) fn declare(r: &mut Registry) {
    r.function("approx_count_distinct", [Any, Constant(&Double)])
        .defaults([Expr::double(0.05)])
        .shown(Shown::first_argument_only)
        .aggregate(count_distinct);
    r.function("$register_code", [Long]).cheap().body(|b, [hash]| {
        let (hash, index_bits) = (hash.reg(), b.detail());
        let rank = b.add(b.unary(Unary::LeadingZeros, b.or(b.shl(hash, index_bits), 1 << (index_bits - 1))), 1);
        b.or(b.shl(b.shr_unsigned(hash, 64 - index_bits), RANK_BITS), rank)
    });
    r.function("$estimate_distinct", [Array]).body_of_all(|b, codes| {
        let index_bits = b.detail();
        b.on_datums(codes, move |args| {
            Ok(Datum::Int(estimate(args[0].as_items().unwrap_or_default(), index_bits).round() as i64))
        })
    });
}

fn count_distinct(call: &mut Aggregating) -> Result<Expr> {
    let error = call.args[1].as_literal().and_then(Datum::as_float).unwrap_or_default();
    let index_bits = (2.0 * (1.106 / error).log2()).ceil();
    if !(LEAST_INDEX_BITS as f64..=30.0).contains(&index_bits) {
        return Err(Error::new(
            ErrorClass::IllegalArgument,
            "",
            "The relative error of `approx_count_distinct` must be between 0.00004 and 0.39.",
        ));
    }
    (call.detail, call.distinct) = (index_bits as i64, true);
    let code = call.internal("$register_code", [call.call("xxhash64", [call.arg(0)])?], DataType::Long);
    let codes = call.accumulate_where(Collect, code, super::all_present(&call.args[..1]));
    Ok(call.internal("$estimate_distinct", [codes], DataType::Long))
}

fn estimate(codes: &[Datum], index_bits: i64) -> f64 {
    let mut codes: Vec<_> = codes.iter().filter_map(Datum::as_int).collect();
    codes.sort_unstable_by(|x, y| y.cmp(x));
    codes.dedup_by_key(|code| *code >> RANK_BITS);
    let (registers, table) = ((1i64 << index_bits) as f64, (index_bits - LEAST_INDEX_BITS) as usize);
    let empty = registers - codes.len() as f64;
    let filled: f64 = codes.iter().map(|code| 0.5f64.powi((code % (1 << RANK_BITS)) as i32)).sum();
    let alpha = [0.673, 0.697, 0.709].get(table).copied().unwrap_or(0.7213 / (1.0 + 1.079 / registers));
    let (raw, linear) = (alpha * registers * registers / (filled + empty), registers * (registers / empty).ln());
    if empty > 0.0 && (LINEAR_UP_TO.get(table).is_some_and(|most| linear <= *most) || raw <= 2.5 * registers) {
        return linear;
    }
    raw - BIASES.get(table).filter(|_| raw < 5.0 * registers).map_or(0.0, |points| bias(raw, points))
}

/// For each number of index bits, raw estimates with their measured bias.
static BIASES: LazyLock<Vec<Vec<(f64, f64)>>> = LazyLock::new(|| {
    let point = |text: &str| text.split_once(':').and_then(|(raw, bias)| raw.parse().ok().zip(bias.parse().ok()));
    let tables = include_str!("distinct_bias.txt").split("\n\n").skip(1);
    tables.map(|table| table.split_whitespace().filter_map(point).collect()).collect()
});

/// The mean over the six nearest points.
fn bias(raw: f64, points: &[(f64, f64)]) -> f64 {
    const NEIGHBOURS: usize = 6;
    let distance = |at: usize| (raw - points[at].0).abs();
    let mut first = points.partition_point(|(known, _)| *known < raw).saturating_sub(NEIGHBOURS - 1);
    while first + NEIGHBOURS < points.len() && distance(first + NEIGHBOURS) < distance(first) {
        first += 1;
    }
    let nearest = &points[first..points.len().min(first + NEIGHBOURS)];
    nearest.iter().map(|(_, bias)| bias).sum::<f64>() / nearest.len() as f64
}
