//! Upper and lower case.

use std::sync::LazyLock;

use firesteel_ir::Builder;
use firesteel_values::Bytes;

use super::bytes::{HIGH_BITS, map_words};
use super::{ByteSet, CharMap, choose_bytes, write_char};
use crate::routine;

const UPPER_LETTERS: ByteSet = ByteSet::range(b'A', b'Z');
const LOWER_LETTERS: ByteSet = ByteSet::range(b'a', b'z');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Upper,
    Lower,
}

/// Unicode's full mapping without a locale: `ß` becomes `SS`, and a final `Σ` becomes `ς`.
pub fn change_case(b: &Builder, text: &Bytes, case: Case) -> Bytes {
    let changed = change_ascii_case(b, text, case);
    let unicode = || {
        let change = move |args: &routine::Args, out: &mut Vec<u8>| change_wide_case(args.bytes(0), case, out);
        routine::write(b, "change_case", &[changed.clone().into()], change).bytes().clone()
    };
    choose_bytes(b, changed.ascii, || changed.clone(), unicode)
}

/// Changes only ASCII letters. The result's `ascii` is exact.
pub fn change_ascii_case(b: &Builder, text: &Bytes, case: Case) -> Bytes {
    let letters = if case == Case::Upper { LOWER_LETTERS } else { UPPER_LETTERS };
    let seen = b.var(0);
    let changed = map_words(b, text, |word| {
        b.set(seen, b.or(seen, word));
        b.xor(word, b.shr_unsigned(letters.marks(b, word), 2))
    });
    changed.with_ascii(b.eq(b.and(seen, HIGH_BITS), 0))
}

/// An ASCII text with each letter in lower case if it follows another, and else in upper.
pub fn capitalize_ascii_runs(b: &Builder, text: &Bytes) -> Bytes {
    let carried = b.var(0);
    let changed = map_words(b, text, |word| {
        let letters = LOWER_LETTERS.union(UPPER_LETTERS).marks(b, word);
        let firsts = b.and(letters, b.not(b.or(b.shl(letters, 8), carried)));
        b.set(carried, b.shr_unsigned(letters, 56));
        b.xor(b.or(word, b.shr_unsigned(letters, 2)), b.shr_unsigned(firsts, 2))
    });
    changed.with_ascii(b.reg(true))
}

fn change_wide_case(text: &[u8], case: Case, out: &mut Vec<u8>) {
    static UPPER: LazyLock<CharMap> =
        LazyLock::new(|| CharMap::new(|from, out| from.to_uppercase().for_each(|to| write_char(to, out))));
    static LOWER: LazyLock<CharMap> =
        LazyLock::new(|| CharMap::new(|from, out| from.to_lowercase().for_each(|to| write_char(to, out))));
    let has_sigma = || memchr::memchr_iter("Σ".as_bytes()[1], text).any(|at| text[..=at].ends_with("Σ".as_bytes()));
    match case {
        Case::Upper => UPPER.write_wide(text, out),
        // Only sigma depends on its neighbours.
        Case::Lower if has_sigma() => out.extend(routine::decode(text).to_lowercase().bytes()),
        Case::Lower => LOWER.write_wide(text, out),
    }
}
