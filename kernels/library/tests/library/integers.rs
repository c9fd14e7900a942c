use firesteel_library::number::{float_remainder, padded_int_text, parse_int, write_fixed};
use firesteel_values::{Datum, Value};

use crate::{check, int_of, random_text, str_of};

/// Of every number of digits, and on each side of each power of ten.
fn integers() -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(5);
    let near_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
    let all = near_powers.chain((0..2000).map(|_| random.i64(0..) >> random.u32(..64)));
    all.flat_map(|value| [value, -value]).chain([i64::MIN, i64::MAX]).collect()
}

#[test]
fn integers_as_text() {
    let rows: Vec<_> = integers().into_iter().map(|value| [Datum::Int(value)]).collect();
    for width in [0, 1, 2, 8, 9, 17, 24] {
        check(
            "padded",
            &rows,
            |b, x| padded_int_text(b, x[0].reg(), width),
            |[n]| Datum::text(format!("{:0width$}", int_of(n))),
        );
    }
}

#[test]
fn integers_from_text() {
    let mut random = fastrand::Rng::with_seed(6);
    let spelled =
        integers().into_iter().flat_map(|value| [format!("{value}"), format!("{value:+}"), format!("{value:030}0")]);
    let garbled = (0..4000).map(|_| random_text(&mut random, "00112233445566778899-/:é", 22));
    let rows: Vec<_> = spelled
        .chain(["9223372036854775808", "-9223372036854775809", "18446744073709551617"].map(String::from))
        .map(Datum::text)
        .chain(garbled)
        .map(|text| [text])
        .collect();
    let kernel = |b: &_, x: &[Value]| {
        let parsed = parse_int(b, x[0].bytes());
        vec![Value::new(parsed.is_whole(b, x[0].bytes()), parsed.value)]
    };
    check("parse", &rows, kernel, |[text]| Datum::Struct(vec![str_of(text).parse().map_or(Datum::Null, Datum::Int)]));
}

#[test]
fn floats_with_fixed_places() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..50_000 {
        // Few bits make ties.
        let value = (random.u64(..) >> random.u32(..64)) as f64 * 2f64.powi(random.i32(-80..4));
        let (places, mut written) = (random.usize(..21), Vec::new());
        write_fixed(value, places, &mut written);
        assert_eq!(String::from_utf8(written).unwrap(), format!("{value:.places$}"));
    }
}

#[test]
fn remainders_of_floats() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..200_000 {
        let divisor = (random.f64() - 0.5) * 2f64.powi(random.i32(-1070..1020) >> random.u32(..9));
        let near_multiple = divisor * (random.i64(..) >> random.u32(..64)) as f64;
        for dividend in [near_multiple, near_multiple.next_down(), near_multiple.next_up(), random.f64() * 1e6] {
            let (found, expected) = (float_remainder(dividend, divisor), dividend % divisor);
            assert!(
                found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()),
                "{dividend:e} % {divisor:e}"
            );
        }
    }
}
