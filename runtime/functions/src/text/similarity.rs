//! How alike two strings are, and check digits.

use firesteel_library::routine::Args;
use firesteel_library::text::ByteSet;
use firesteel_types::DataType;
use rapidfuzz::distance::levenshtein;

use super::{computed, written};
use crate::framework::Param::*;
use crate::framework::Registry;

pub(super) fn declare(r: &mut Registry) {
    r.function("levenshtein", [Text, Text, Int]).at_least(2).returns(DataType::Integer).body_of_all(|b, args| {
        computed(b, args, |args| {
            let most = if args.count() == 3 { usize::try_from(args.int(2)).ok() } else { Some(usize::MAX) };
            most.and_then(|most| distance(args, most)).map_or(-1, |distance| distance as i64)
        })
    });
    r.function("jaro_winkler_similarity", [Text, Text])
        .returns(DataType::Double)
        .nullable()
        .body(|b, args| computed(b, &args, |args| jaro_winkler(&args.text(0), &args.text(1))));
    r.function("soundex", [Text]).body(|b, args| written(b, &args, soundex));
    r.function("luhn_check", [Text]).returns(DataType::Boolean).nullable().body(|b, [text]| {
        let (text, sum) = (text.bytes(), b.var(0));
        b.for_range(0, text.length, |index, _| {
            let weighted = b.shl(b.and(text.byte(b, index), 15), b.and(b.add(b.sub(text.length, index), 1), 1));
            b.increment(sum, b.sub(weighted, b.select(b.gt(weighted, 9), 9, 0)));
        });
        let is_number = b.and(b.gt(text.length, 0), b.eq(ByteSet::DIGITS.skip(b, text, 0), text.length));
        b.and(is_number, b.eq(b.rem_unsigned(sum, 10), 0))
    });
}

/// None if it is over `most`.
fn distance(args: &Args, most: usize) -> Option<usize> {
    let (left, right) = (args.bytes(0), args.bytes(1));
    let cutoff = levenshtein::Args::default().score_cutoff(most.min(left.len().max(right.len())));
    if left.is_ascii() && right.is_ascii() {
        return levenshtein::distance_with_args(left, right, &cutoff);
    }
    levenshtein::distance_with_args(args.text(0).chars(), args.text(1).chars(), &cutoff)
}

/// Unlike Winkler's own, the bonus for a shared prefix has no threshold, and half a transposition counts.
fn jaro_winkler(left: &str, right: &str) -> f64 {
    let mut texts = [left, right].map(|text| text.chars().collect::<Vec<_>>());
    texts.sort_by_key(Vec::len);
    let [short, long] = texts;
    let (reach, mut is_taken) = ((long.len() / 2).saturating_sub(1), vec![false; long.len()]);
    let mut matched = Vec::new();
    for (index, letter) in short.iter().enumerate() {
        let mut nearby = index.saturating_sub(reach)..long.len().min(index + reach + 1);
        if let Some(found) = nearby.find(|other| !is_taken[*other] && long[*other] == *letter) {
            is_taken[found] = true;
            matched.push(letter);
        }
    }
    if matched.is_empty() {
        return f64::from(long.is_empty());
    }
    let counterparts = long.iter().zip(is_taken).filter(|(_, is_taken)| *is_taken).map(|(letter, _)| letter);
    let (count, misplaced) = (matched.len() as f64, counterparts.zip(matched).filter(|(a, b)| a != b).count() as f64);
    let jaro = (count / short.len() as f64 + count / long.len() as f64 + (count - misplaced / 2.0) / count) / 3.0;
    let prefix = short.iter().zip(&long).take(4).take_while(|(a, b)| a == b).count();
    jaro + 0.1 * prefix as f64 * (1.0 - jaro)
}

/// Text that does not start with an ASCII letter stays as it is.
fn soundex(args: &Args, out: &mut Vec<u8>) {
    // For A to Z. A 0 parts two equal codes, and a 7 does not.
    const CODES: &[u8; 26] = b"01230127022455012623017202";
    let code = |byte: &u8| {
        if byte.is_ascii_alphabetic() { CODES[usize::from(byte.to_ascii_uppercase() - b'A')] } else { b'0' }
    };
    let Some((first, rest)) = args.bytes(0).split_first().filter(|(first, _)| first.is_ascii_alphabetic()) else {
        return out.extend_from_slice(args.bytes(0));
    };
    let mut last = code(first);
    let codes = rest.iter().map(code).filter(|code| *code != b'7');
    out.push(first.to_ascii_uppercase());
    out.extend(
        codes.filter(|code| std::mem::replace(&mut last, *code) != *code && *code != b'0').chain(*b"000").take(3),
    );
}
