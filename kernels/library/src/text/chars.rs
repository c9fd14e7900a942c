//! Code points: counting, slicing, walking, decoding and encoding.

use firesteel_ir::{Builder, Element, Label, Operand, Reg, Unary};
use firesteel_values::Bytes;

use super::bytes::{ByteSet, HIGH_BITS, slice_between, slice_from};

pub fn char_count(b: &Builder, text: &Bytes) -> Reg {
    if let Some(literal) = &text.literal {
        return b.reg(literal.iter().filter(|byte| **byte & 0xC0 != 0x80).count() as i64);
    }
    let scan = || b.sub(text.length, ByteSet::CONTINUATIONS.count(b, text));
    b.choose(text.ascii, || text.length, scan)
}

/// How many bytes of `word` do not start a character.
fn continuations(b: &Builder, word: Reg) -> Reg {
    b.unary(Unary::CountOnes, b.and(b.and(word, b.not(b.shl(word, 1))), HIGH_BITS))
}

fn is_continuation(b: &Builder, byte: Reg) -> Reg {
    b.eq(b.and(byte, 0xC0), 0x80)
}

/// Where the character of this index starts, or the text's length. `index` is not negative.
pub fn char_offset(b: &Builder, text: &Bytes, index: impl Operand) -> Reg {
    let index = b.reg(index);
    if b.known_int(index) == Some(0) {
        return index;
    }
    let scan = || {
        // Each step goes forward by no more bytes than there are characters left to pass.
        let (offset, left) = (b.var(0), b.var(index));
        b.repeat(|done| {
            let step = b.min(b.min(left, 8), b.sub(text.length, offset));
            b.exit_if(b.le(step, 0), done);
            let word = b.prefix(b.add(text.address, offset), step);
            b.set(left, b.add(b.sub(left, step), continuations(b, word)));
            b.increment(offset, step);
        });
        b.repeat(|done| {
            b.exit_if(b.ge(offset, text.length), done);
            b.exit_if(b.not(is_continuation(b, text.byte(b, offset))), done);
            b.increment(offset, 1);
        });
        b.get(offset)
    };
    b.choose(text.ascii, || b.min(index, text.length), scan)
}

/// Up to `count` characters from the one at `start`. Neither is negative.
pub fn slice_chars(b: &Builder, text: &Bytes, start: impl Operand, count: impl Operand) -> Bytes {
    let rest = slice_from(b, text, char_offset(b, text, start));
    rest.slice(b, 0, char_offset(b, &rest, count))
}

/// The character that starts at `offset`, which is in range.
pub fn char_at(b: &Builder, text: &Bytes, offset: impl Operand) -> Bytes {
    let offset = b.reg(offset);
    if b.known_bool(text.ascii) == Some(true) {
        return text.slice(b, offset, 1);
    }
    let lead = text.byte(b, offset);
    let is_ascii = b.lt(lead, 0x80);
    let wide = || {
        let width =
            [0xC0, 0xE0, 0xF0].iter().fold(b.reg(1), |width, &bound| b.add(width, b.count_if(b.ge(lead, bound))));
        b.min(width, b.sub(text.length, offset))
    };
    text.slice(b, offset, b.choose(is_ascii, || b.reg(1), wide)).with_ascii(is_ascii)
}

/// Where the character that ends at `end` starts. `end` is positive.
pub fn char_start_before(b: &Builder, text: &Bytes, end: impl Operand) -> Reg {
    let start = b.var(b.sub(end, 1));
    b.when(b.not(text.ascii), || {
        b.repeat(|done| {
            b.exit_if(b.or(b.le(start, 0), b.not(is_continuation(b, text.byte(b, start)))), done);
            b.increment(start, -1);
        })
    });
    b.get(start)
}

/// The number of the first character of `text`, which is not empty.
pub fn code_point(b: &Builder, text: &Bytes) -> Reg {
    let lead = text.byte(b, 0);
    let decode = || {
        let (word, width) = (text.word(b, 0), char_at(b, text, 0).length);
        let bits = (1..4).fold(b.and(lead, b.shr(0x7F, width)), |bits, index| {
            b.or(b.shl(bits, 6), b.and(b.shr(word, index * 8), 0x3F))
        });
        b.shr(bits, b.mul(b.sub(4, width), 6))
    };
    b.choose(b.or(text.ascii, b.lt(lead, 0x80)), || lead, decode)
}

/// `point` is from 0 to 0x10FFFF.
pub fn from_code_point(b: &Builder, point: Reg) -> Bytes {
    let is_ascii = b.lt(point, 0x80);
    let extra =
        b.add(b.add(b.count_if(b.not(is_ascii)), b.count_if(b.ge(point, 0x800))), b.count_if(b.ge(point, 0x10000)));
    let spread =
        (0..4).fold(b.reg(0), |word, index| b.or(b.shl(word, 8), b.or(b.and(b.shr(point, index * 6), 0x3F), 0x80)));
    let lead_bits = b.and(b.shr(0xF80, extra), 0xFF);
    let encoded = b.or(b.shr(spread, b.mul(b.sub(3, extra), 8)), lead_bits);
    let address = b.allocate(8);
    b.store(b.at(Element::I64, address, 0), b.select(is_ascii, point, encoded));
    Bytes::new(b, address, b.add(extra, 1)).with_ascii(is_ascii)
}

/// Calls `body` with each character and the loop's label.
pub fn for_each_char<R>(b: &Builder, text: &Bytes, body: impl FnOnce(Bytes, Label) -> R) -> R {
    let next = b.var(0);
    b.repeat(|label| {
        b.exit_if(b.ge(next, text.length), label);
        let character = char_at(b, text, next);
        b.increment(next, character.length);
        body(character, label)
    })
}

pub fn for_each_char_reversed<R>(b: &Builder, text: &Bytes, body: impl FnOnce(Bytes, Label) -> R) -> R {
    let next = b.var(text.length);
    b.repeat(|label| {
        let end = b.get(next);
        b.exit_if(b.le(end, 0), label);
        let start = char_start_before(b, text, end);
        b.set(next, start);
        body(slice_between(b, text, start, end), label)
    })
}
