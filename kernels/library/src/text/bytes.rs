//! Tests and maps over bytes, many at a time.

use std::sync::Arc;

use firesteel_ir::{Address, Builder, ByteMask, Element, Label, Operand, Reg, Scan, Unary};
use firesteel_values::{Bytes, BytesBuilder, Value, choose};

pub(crate) const ONES: i64 = 0x0101_0101_0101_0101;
pub(crate) const HIGH_BITS: i64 = ONES.wrapping_mul(0x80);

/// A set with more ranges than this is looked up a byte at a time.
const MAX_WORD_RANGES: usize = 5;
const MAX_VECTOR_RANGES: usize = 10;

/// Whether every byte is below 128.
pub fn is_ascii(b: &Builder, text: &Bytes) -> Reg {
    let scan = || b.eq(ByteSet::NON_ASCII.find(b, text, 0), text.length);
    b.choose(text.ascii, || b.reg(true), scan)
}

pub fn slice_from(b: &Builder, text: &Bytes, start: impl Operand) -> Bytes {
    slice_between(b, text, start, text.length)
}

pub fn slice_between(b: &Builder, text: &Bytes, start: impl Operand, end: impl Operand) -> Bytes {
    text.slice(b, start, b.sub(end, start))
}

/// The bytes of whichever side `condition` picks. The other side does not run.
pub fn choose_bytes(
    b: &Builder,
    condition: impl Operand,
    then: impl FnOnce() -> Bytes,
    otherwise: impl FnOnce() -> Bytes,
) -> Bytes {
    choose(b, condition, || Value::of(b, then()), || Value::of(b, otherwise())).bytes().clone()
}

/// Calls `body` with each offset and its word. The last word is padded with zeros, and may be all padding.
fn for_each_word(b: &Builder, text: &Bytes, body: impl Fn(Reg, Reg)) {
    // A whole word is a plain load, which costs a fraction of a padded one.
    let (next, tail) = (b.var(0), b.and(text.length, !7));
    b.repeat(|done| {
        let start = b.get(next);
        b.exit_if(b.ge(start, tail), done);
        b.set(next, b.add(start, 8));
        body(start, b.read(word_at(b, text.address, start)));
    });
    body(tail, text.word(b, tail));
}

/// A copy of `text` with each word changed.
pub(crate) fn map_words(b: &Builder, text: &Bytes, change: impl Fn(Reg) -> Reg) -> Bytes {
    // An allocation is rounded up to whole words.
    let copy = b.allocate(b.add(text.length, 1));
    for_each_word(b, text, |start, word| b.store(word_at(b, copy, start), change(word)));
    Bytes::new(b, copy, text.length)
}

/// Up to eight bytes as the word that a load of them gives.
pub fn word_of(bytes: &[u8]) -> i64 {
    bytes.iter().rev().fold(0, |word, byte| word << 8 | i64::from(*byte))
}

fn word_at(b: &Builder, address: Reg, offset: Reg) -> Address {
    Address { stride: 1, ..b.at(Element::I64, address, offset) }
}

/// The high bit of each byte of `word` that is zero.
pub(crate) fn zero_bytes(b: &Builder, word: Reg) -> Reg {
    b.and(b.not(b.or(b.add(b.and(word, !HIGH_BITS), !HIGH_BITS), word)), HIGH_BITS)
}

/// The offset of the first byte that has its high bit in `marks`, or eight.
pub(crate) fn first_mark(b: &Builder, marks: Reg) -> Reg {
    b.shr(b.unary(Unary::TrailingZeros, marks), 3)
}

/// Bytes that are known while building.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByteSet {
    pub(crate) ascii: u128,
    pub(crate) high: u128,
}

impl ByteSet {
    pub const DIGITS: ByteSet = ByteSet::range(b'0', b'9');
    pub const NON_ASCII: ByteSet = ByteSet { ascii: 0, high: u128::MAX };

    /// The bytes of UTF-8 that do not start a character.
    pub const CONTINUATIONS: ByteSet = ByteSet { ascii: 0, high: u64::MAX as u128 };

    /// From `first` to `last`, both ASCII.
    pub const fn range(first: u8, last: u8) -> ByteSet {
        ByteSet { ascii: (u128::MAX >> (127 - last)) & (u128::MAX << first), high: 0 }
    }

    pub fn of(bytes: &[u8]) -> ByteSet {
        let mut halves = [0; 2];
        bytes.iter().for_each(|byte| halves[usize::from(byte >> 7)] |= 1 << (byte & 127));
        ByteSet { ascii: halves[0], high: halves[1] }
    }

    pub fn union(self, other: ByteSet) -> ByteSet {
        ByteSet { ascii: self.ascii | other.ascii, high: self.high | other.high }
    }

    pub fn complement(self) -> ByteSet {
        ByteSet { ascii: !self.ascii, high: !self.high }
    }

    pub fn overlaps(self, other: ByteSet) -> bool {
        self.ascii & other.ascii != 0 || self.high & other.high != 0
    }

    fn mask(self) -> ByteMask {
        ByteMask([self.ascii, self.ascii >> 64, self.high, self.high >> 64].map(|part| part as u64))
    }

    fn ranges(self) -> Vec<(u8, u8)> {
        self.mask().ranges()
    }

    /// Whether a scan tests many bytes at once for it.
    pub(crate) fn fits_vectors(self) -> bool {
        self.ranges().len() <= MAX_VECTOR_RANGES
    }

    pub fn test(self, b: &Builder, byte: Reg) -> Reg {
        match (&self.ranges()[..], &self.complement().ranges()[..]) {
            ([], _) => b.reg(false),
            (&[(first, last)], _) if first == last => b.eq(byte, i64::from(first)),
            (&[(first, last)], _) => b.within(byte, first.into(), last.into()),
            (_, [_]) => b.not(self.complement().test(b, byte)),
            _ => {
                let table: Arc<[u8]> = (0..=255).map(|byte| self.mask().has(byte).into()).collect();
                b.ne(b.read(b.at(Element::U8, b.constant(table), byte)), 0)
            }
        }
    }

    fn fits_words(self) -> bool {
        let ascii = ByteSet { high: 0, ..self };
        matches!(self.high, 0 | u128::MAX) && ascii.ranges().len() <= MAX_WORD_RANGES
    }

    /// The high bit of each byte of `word` that is in the set, which holds all or none of the
    /// bytes past ASCII.
    pub(crate) fn marks(self, b: &Builder, word: Reg) -> Reg {
        if self.high != 0 {
            return b.xor(self.complement().marks(b, word), HIGH_BITS);
        }
        let low = b.and(word, !HIGH_BITS);
        let at_least = |bound: u8| b.add(low, ONES.wrapping_mul(0x80 - i64::from(bound)));
        // A byte is in a range if it is past an odd number of bounds.
        let inside = self
            .ranges()
            .iter()
            .fold(b.reg(0), |inside, &(first, last)| b.xor(inside, b.xor(at_least(first), at_least(last + 1))));
        b.and(inside, b.and(b.not(word), HIGH_BITS))
    }

    /// The offset of the first byte from `start` on that is in the set, or else the text's length.
    /// A `start` past the end is given back.
    pub fn find(self, b: &Builder, text: &Bytes, start: impl Operand) -> Reg {
        let start = b.reg(start);
        if self.fits_vectors() {
            let rest = slice_from(b, text, start);
            return b.add(start, b.scan(Scan::First, self.mask(), rest.address, rest.length));
        }
        let next = b.var(start);
        b.repeat(|done| {
            b.exit_if(b.ge(next, text.length), done);
            b.exit_if(self.test(b, text.byte(b, next)), done);
            b.increment(next, 1);
        });
        b.get(next)
    }

    /// Calls `body` with the offset of each byte that is in the set, and the loop's label.
    pub fn for_each_offset(self, b: &Builder, text: &Bytes, body: impl FnOnce(Reg, Label)) {
        // One scan finds many, so that none has to wait for the one before it.
        let marks_from =
            |start: Reg| b.scan(Scan::Marks, self.mask(), b.add(text.address, start), b.sub(text.length, start));
        let (start, marks) = (b.var(0), b.var(marks_from(b.reg(0))));
        b.repeat(|done| {
            b.repeat(|found| {
                b.exit_if(b.ne(marks, 0), found);
                b.increment(start, 64);
                b.exit_if(b.ge(start, text.length), done);
                b.set(marks, marks_from(b.get(start)));
            });
            let offset = b.add(start, b.unary(Unary::TrailingZeros, marks));
            b.set(marks, b.and(marks, b.sub(marks, 1)));
            body(offset, done);
        });
    }

    /// How many bytes of `text` are in the set.
    pub fn count(self, b: &Builder, text: &Bytes) -> Reg {
        b.scan(Scan::Count, self.mask(), text.address, text.length)
    }

    /// The offset of the first byte from `start` on that is not in the set, or else the text's length.
    pub fn skip(self, b: &Builder, text: &Bytes, start: impl Operand) -> Reg {
        self.complement().find(b, text, start)
    }

    /// `text` without the set's bytes.
    pub fn remove(self, b: &Builder, text: &Bytes) -> Bytes {
        let kept = BytesBuilder::at_most(b, text.length);
        b.for_range(0, text.length, |index, _| {
            let byte = text.byte(b, index);
            kept.push_byte_if(b, self.complement().test(b, byte), byte);
        });
        kept.bytes(b).with_ascii(b.or(text.ascii, self.high == u128::MAX))
    }

    /// `text` with the ASCII byte `new` for each of the set's bytes.
    pub fn substitute(self, b: &Builder, text: &Bytes, new: u8) -> Bytes {
        let changed = if self.fits_words() {
            map_words(b, text, |word| {
                let mask = b.mul(b.shr_unsigned(self.marks(b, word), 7), 255);
                b.xor(word, b.and(b.xor(word, ONES * i64::from(new)), mask))
            })
        } else {
            let changed = BytesBuilder::at_most(b, text.length);
            b.for_range(0, text.length, |index, _| {
                let byte = text.byte(b, index);
                changed.push_byte(b, b.select(self.test(b, byte), i64::from(new), byte));
            });
            changed.bytes(b)
        };
        changed.with_ascii(text.ascii)
    }
}
