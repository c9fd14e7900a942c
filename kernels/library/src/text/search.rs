//! Finding one string in another.

use firesteel_ir::{Builder, Label, Operand, Reg};
use firesteel_values::{Bytes, Data, equal_bytes};
use memchr::memmem;

use super::bytes::{ByteSet, ONES, first_mark, slice_from, zero_bytes};
use crate::routine;

/// Comparing a longer needle at each candidate could take quadratic time, so a routine finds it.
const MAX_INLINE_NEEDLE: i64 = 64;

pub fn starts_with(b: &Builder, text: &Bytes, prefix: &Bytes) -> Reg {
    equal_bytes(b, &text.slice(b, 0, b.min(text.length, prefix.length)), prefix)
}

pub fn ends_with(b: &Builder, text: &Bytes, suffix: &Bytes) -> Reg {
    equal_bytes(b, &slice_from(b, text, b.max(b.sub(text.length, suffix.length), 0)), suffix)
}

pub fn contains(b: &Builder, text: &Bytes, needle: &Bytes) -> Reg {
    let by_search = || b.ge(find(b, text, needle, 0), 0);
    let Some(literal) = &text.literal else { return by_search() };
    b.choose(b.eq(needle.length, 1), || ByteSet::of(literal).test(b, needle.byte(b, 0)), by_search)
}

/// The first offset from `start` on at which `needle` lies, or -1. `start` is not negative.
pub fn find(b: &Builder, text: &Bytes, needle: &Bytes, start: impl Operand) -> Reg {
    let start = b.reg(start);
    if let Some(only @ [_]) = needle.literal.as_deref() {
        let found = ByteSet::of(only).find(b, text, start);
        return b.select(b.lt(found, text.length), found, -1);
    }
    let by_routine = || {
        let args = [text.clone().into(), needle.clone().into(), Data::Scalar(start)];
        let search = |args: &routine::Args| {
            let found = args.bytes(0).get(args.int(2) as usize..).and_then(|rest| memmem::find(rest, args.bytes(1)));
            found.map_or(-1, |offset| offset as i64 + args.int(2))
        };
        routine::compute(b, "find", &args, search).reg()
    };
    let not_empty =
        || b.choose(b.le(needle.length, MAX_INLINE_NEEDLE), || find_short(b, text, needle, start), by_routine);
    b.choose(b.eq(needle.length, 0), || b.select(b.le(start, text.length), start, -1), not_empty)
}

/// Looks at eight offsets at once for the needle's first and last bytes.
fn find_short(b: &Builder, text: &Bytes, needle: &Bytes, start: Reg) -> Reg {
    let last = b.sub(needle.length, 1);
    let spread = |index: Reg| match (&needle.literal, b.known_int(index)) {
        (Some(literal), Some(index)) => b.mul(i64::from(literal[index as usize]), ONES),
        _ => b.mul(needle.byte(b, index), ONES),
    };
    let (first_bytes, last_bytes, end) = (spread(b.reg(0)), spread(last), b.sub(text.length, last));
    let (next, found) = (b.var(start), b.var(-1));
    b.repeat(|search| {
        let offset = b.get(next);
        let differences =
            b.or(b.xor(text.word(b, offset), first_bytes), b.xor(text.word(b, b.add(offset, last)), last_bytes));
        let marks = zero_bytes(b, differences);
        let candidate = b.add(offset, first_mark(b, marks));
        b.exit_if(b.ge(candidate, end), search);
        b.set(next, candidate);
        b.again_if(b.eq(marks, 0), search);
        let whole = || equal_bytes(b, &text.slice(b, candidate, needle.length), needle);
        b.when(b.choose(b.le(needle.length, 2), || b.reg(true), whole), || {
            b.set(found, candidate);
            b.exit(search);
        });
        b.increment(next, 1);
    });
    b.get(found)
}

/// The last offset at which `needle` lies, or -1.
pub fn find_last(b: &Builder, text: &Bytes, needle: &Bytes) -> Reg {
    let inline = || {
        let offset = b.var(b.max(b.sub(text.length, needle.length), -1));
        b.repeat(|done| {
            b.exit_if(b.lt(offset, 0), done);
            b.exit_if(equal_bytes(b, &text.slice(b, offset, needle.length), needle), done);
            b.increment(offset, -1);
        });
        b.get(offset)
    };
    let by_routine = || {
        let search =
            |args: &routine::Args| memmem::rfind(args.bytes(0), args.bytes(1)).map_or(-1, |offset| offset as i64);
        routine::compute(b, "find_last", &[text.clone().into(), needle.clone().into()], search).reg()
    };
    b.choose(b.le(needle.length, MAX_INLINE_NEEDLE), inline, by_routine)
}

/// How often `needle`, which is not empty, lies in `text` without overlap.
pub fn count(b: &Builder, text: &Bytes, needle: &Bytes) -> Reg {
    if let Some(only @ [_]) = needle.literal.as_deref() {
        return ByteSet::of(only).count(b, text);
    }
    let count = b.var(0);
    for_each_piece(b, text, needle, b.reg(-1), |_| b.increment(count, 1));
    b.get(count)
}

/// Calls `body` with the piece before each of the first `limit` separators, and returns the rest.
/// A negative limit is none. The separator is not empty.
pub(super) fn for_each_piece(
    b: &Builder,
    text: &Bytes,
    separator: &Bytes,
    limit: Reg,
    body: impl FnOnce(Bytes),
) -> Bytes {
    let (next, left) = (b.var(0), b.var(limit));
    let piece_before = |end: Reg, done: Label| {
        if b.known_int(limit).is_none_or(|limit| limit >= 0) {
            b.exit_if(b.eq(left, 0), done);
            b.increment(left, -1);
        }
        let start = b.get(next);
        b.set(next, b.add(end, separator.length));
        body(text.slice(b, start, b.sub(end, start)));
    };
    match separator.literal.as_deref() {
        Some(only @ [_]) => ByteSet::of(only).for_each_offset(b, text, piece_before),
        _ => b.repeat(|done| {
            let end = find(b, text, separator, next);
            b.exit_if(b.lt(end, 0), done);
            piece_before(end, done);
        }),
    }
    slice_from(b, text, b.get(next))
}
