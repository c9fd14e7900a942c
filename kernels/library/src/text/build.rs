//! New strings and lists made of other strings' pieces.

use firesteel_ir::{Builder, Element, Operand, Reg, SPILL_BYTES, Var};
use firesteel_values::{Bytes, BytesBuilder, List, ListBuilder, Shape, Value};

use super::search::for_each_piece;
use super::{ByteSet, CharSet, char_at, char_count, choose_bytes, for_each_char_reversed, slice_between, slice_chars};

/// Padding up to this long is cut from a constant.
const READY_REPEATS: usize = 64;

pub fn concat(b: &Builder, parts: &[Bytes]) -> Bytes {
    if let [only] = parts {
        return only.clone();
    }
    let length = parts.iter().fold(b.reg(0), |length, part| b.add(length, part.length));
    let address = b.allocate(b.add(length, SPILL_BYTES));
    parts.iter().fold(address, |to, part| {
        b.copy_spilling(to, part.address, part.length);
        b.add(to, part.length)
    });
    Bytes::new(b, address, length).with_ascii(parts.iter().fold(b.reg(true), |all, part| b.and(all, part.ascii)))
}

/// Leaves out NULL elements.
pub fn join(b: &Builder, pieces: &List, separator: &Bytes) -> Bytes {
    let joiner = Joiner::new(b, separator);
    pieces.for_each(b, |_, piece, _| joiner.push(b, &piece));
    joiner.bytes(b)
}

/// Pieces with a separator between each two.
pub struct Joiner {
    joined: BytesBuilder,
    separator: Bytes,
    /// How much of the separator goes before the next piece.
    gap: Var,
    ascii: Var,
}

impl Joiner {
    pub fn new(b: &Builder, separator: &Bytes) -> Joiner {
        Joiner {
            joined: BytesBuilder::new(b, 64),
            separator: separator.clone(),
            gap: b.var(0),
            ascii: b.var(separator.ascii),
        }
    }

    /// Leaves out a NULL.
    pub fn push(&self, b: &Builder, piece: &Value) {
        b.when(piece.valid, || {
            self.joined.push(b, &self.separator.slice(b, 0, self.gap));
            self.joined.push(b, piece.bytes());
            b.set(self.gap, self.separator.length);
            b.set(self.ascii, b.and(self.ascii, piece.bytes().ascii));
        })
    }

    pub fn bytes(&self, b: &Builder) -> Bytes {
        self.joined.bytes(b).with_ascii(b.get(self.ascii))
    }
}

/// Empty unless `times` is positive.
pub fn repeat(b: &Builder, text: &Bytes, times: impl Operand) -> Bytes {
    let times = b.max(b.reg(times), 0);
    // No memory limit allows the largest size.
    let length = b.select(b.mul_overflows(text.length, times), i64::MAX, b.mul(text.length, times));
    let Some(short) = text.literal.as_ref().filter(|literal| (1..=8).contains(&literal.len())) else {
        return repeat_to(b, text, length);
    };
    let ready = Bytes::literal(b, short.repeat(READY_REPEATS));
    choose_bytes(b, b.le(length, ready.length), || ready.slice(b, 0, length), || repeat_to(b, text, length))
}

fn repeat_to(b: &Builder, text: &Bytes, length: Reg) -> Bytes {
    let (address, filled) = (b.allocate(length), b.var(b.min(text.length, length)));
    b.copy(address, text.address, filled);
    b.repeat(|done| {
        let step = b.min(filled, b.sub(length, filled));
        b.exit_if(b.le(step, 0), done);
        b.copy(b.add(address, filled), address, step);
        b.increment(filled, step);
    });
    Bytes::new(b, address, length).with_ascii(text.ascii)
}

/// `count` characters of `fill` over and over. Empty if `fill` is, or `count` is not positive.
pub fn pad(b: &Builder, fill: &Bytes, count: impl Operand) -> Bytes {
    let (count, width) = (b.max(b.reg(count), 0), char_count(b, fill));
    if b.known_int(width) == Some(1) {
        return repeat(b, fill, count);
    }
    slice_chars(b, &repeat(b, fill, b.add(b.div(count, width), 1)), 0, count)
}

/// Replaces the first `limit` of `old`, or all if that is negative. An empty `old` changes nothing.
pub fn replace(b: &Builder, text: &Bytes, old: &Bytes, new: &Bytes, limit: impl Operand) -> Bytes {
    let limit = b.reg(limit);
    if b.known_int(limit).is_some_and(|limit| limit < 0) {
        match (old.literal.as_deref(), new.literal.as_deref()) {
            (Some(old @ [0..128]), Some([])) => return ByteSet::of(old).remove(b, text),
            (Some(old @ [0..128]), Some([new @ 0..128])) => return ByteSet::of(old).substitute(b, text, *new),
            _ => {}
        }
    }
    let replace_pieces = || {
        let replaced = BytesBuilder::new(b, b.add(text.length, b.mul(new.length, 2)));
        let rest = for_each_piece(b, text, old, limit, |piece| {
            replaced.push(b, &piece);
            replaced.push(b, new);
        });
        replaced.push(b, &rest);
        replaced.bytes(b).with_ascii(b.and(text.ascii, new.ascii))
    };
    choose_bytes(b, b.eq(old.length, 0), || text.clone(), replace_pieces)
}

/// Cuts at the first `limit` separators, or at all if that is negative. The separator is not empty.
pub fn split(b: &Builder, text: &Bytes, separator: &Bytes, limit: impl Operand) -> List {
    let pieces = ListBuilder::new(b, Shape::Bytes, 16);
    let rest = for_each_piece(b, text, separator, b.reg(limit), |piece| pieces.push(b, &Value::of(b, piece)));
    pieces.push(b, &Value::of(b, rest));
    pieces_of(b, text, &pieces)
}

/// The pieces between characters of `separators` that are not empty.
pub fn words(b: &Builder, text: &Bytes, separators: &CharSet) -> List {
    let (words, next) = (ListBuilder::new(b, Shape::Bytes, 16), b.var(0));
    let word_before =
        |end: Reg| b.when(b.lt(next, end), || words.push(b, &Value::of(b, slice_between(b, text, next, end))));
    separators.first_bytes().for_each_offset(b, text, |offset, label| {
        let end = b.var(b.add(offset, 1));
        b.when(b.ge(text.byte(b, offset), 0x80), || {
            let character = char_at(b, text, offset);
            b.again_if(b.not(separators.test(b, &character)), label);
            b.set(end, b.add(offset, character.length));
        });
        word_before(offset);
        b.set(next, end);
    });
    word_before(text.length);
    pieces_of(b, text, &words)
}

fn pieces_of(b: &Builder, text: &Bytes, pieces: &ListBuilder) -> List {
    let ascii = text.ascii;
    pieces.list(b).map(Shape::Bytes, move |b, piece| Value::of(b, piece.bytes().clone().with_ascii(ascii)))
}

pub fn reverse_chars(b: &Builder, text: &Bytes) -> Bytes {
    let by_chars = || {
        let reversed = BytesBuilder::at_most(b, text.length);
        for_each_char_reversed(b, text, |character, _| reversed.push(b, &character));
        reversed.bytes(b)
    };
    choose_bytes(b, super::is_ascii(b, text), || reverse_bytes(b, text), by_chars)
}

pub fn reverse_bytes(b: &Builder, text: &Bytes) -> Bytes {
    let (address, last) = (b.allocate(text.length), b.sub(text.length, 1));
    b.for_range(0, text.length, |index, _| {
        b.store(b.at(Element::U8, address, b.sub(last, index)), text.byte(b, index))
    });
    Bytes::new(b, address, text.length).with_ascii(text.ascii)
}
