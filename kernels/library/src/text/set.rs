//! Sets of characters, and trimming by them.

use std::ops::RangeInclusive;

use firesteel_ir::{Builder, Element, Operand, Reg};
use firesteel_values::Bytes;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::{ByteSet, SHORT_CHARS, char_at, char_start_before, code_point, contains, slice_between};
use crate::Memo;
use crate::routine::decode;

/// The bytes that start a character outside ASCII.
const LEADS: RangeInclusive<u8> = 0xC2..=0xF4;

/// Characters that are known while building.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CharSet(ClassUnicode);

impl CharSet {
    pub fn of(characters: &str) -> CharSet {
        CharSet::of_ranges(characters.chars().map(|character| (character, character)))
    }

    pub fn of_ranges(ranges: impl IntoIterator<Item = (char, char)>) -> CharSet {
        CharSet(ClassUnicode::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last))))
    }

    /// A class in the `regex` crate's syntax, like `[\p{Nd}&&\p{Age=14.0}]`.
    pub fn class(class: &str) -> Option<CharSet> {
        static CLASSES: Memo<String, Option<CharSet>> = Memo::empty();
        CLASSES.get_or_make(class, || match regex_syntax::parse(class).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => Some(CharSet(class)),
            HirKind::Class(Class::Bytes(class)) => class.to_unicode_class().map(CharSet),
            HirKind::Literal(literal) => Some(CharSet::of(&decode(&literal.0))),
            _ => None,
        })
    }

    pub fn union(mut self, other: &CharSet) -> CharSet {
        self.0.union(&other.0);
        self
    }

    pub fn intersection(mut self, other: &CharSet) -> CharSet {
        self.0.intersect(&other.0);
        self
    }

    pub fn complement(mut self) -> CharSet {
        self.0.negate();
        self
    }

    /// Adds each character's other cases, by simple case folding.
    pub fn with_other_cases(mut self) -> CharSet {
        self.0.case_fold_simple();
        self
    }

    pub fn ranges(&self) -> impl Iterator<Item = (char, char)> {
        self.0.iter().map(|range| (range.start(), range.end()))
    }

    pub fn has(&self, character: char) -> bool {
        self.range_from(character).is_some_and(|(first, _)| first <= character)
    }

    /// The first range that does not end before `character`.
    fn range_from(&self, character: char) -> Option<(char, char)> {
        let ranges = self.0.ranges();
        ranges.get(ranges.partition_point(|range| range.end() < character)).map(|range| (range.start(), range.end()))
    }

    pub(crate) fn only(&self) -> Option<char> {
        self.range_from('\0').filter(|(first, last)| first == last && self.0.ranges().len() == 1).map(|(only, _)| only)
    }

    /// For each character of one or two bytes, 1 if it is in the set.
    pub fn short_members(&self) -> Vec<u8> {
        let mut members = vec![0; SHORT_CHARS as usize];
        for (first, last) in self.ranges().take_while(|(first, _)| *first < SHORT_CHARS) {
            members[first as usize..(last as usize + 1).min(SHORT_CHARS as usize)].fill(1);
        }
        members
    }

    /// The bytes that its characters start with, and perhaps more of those that start wide ones.
    pub(crate) fn first_bytes(&self) -> ByteSet {
        let exact = self.ascii_bytes().union(self.leads(|(first, _), (_, highest)| first <= highest));
        if exact.fits_vectors() { exact } else { exact.union(ByteSet::of(&LEADS.collect::<Vec<_>>())) }
    }

    /// The first bytes of wide characters that pass `test`. It is given the first range that does not
    /// end before the characters which start with the byte, and the range of those.
    fn leads(&self, test: impl Fn((char, char), (char, char)) -> bool) -> ByteSet {
        let passes = |lead: &u8| {
            let (bits, shift, least) = match *lead {
                ..0xE0 => (lead & 0x1F, 6, 0x80),
                0xE0..0xF0 => (lead & 0xF, 12, 0x800),
                _ => (lead & 7, 18, 0x1_0000),
            };
            let lowest = char::from_u32((u32::from(bits) << shift).max(least)).unwrap_or_default();
            let last = ((u32::from(bits) + 1) << shift) - 1;
            let highest = char::from_u32(last).unwrap_or(if *lead == 0xED { '\u{D7FF}' } else { char::MAX });
            self.range_from(lowest).is_some_and(|range| test(range, (lowest, highest)))
        };
        ByteSet::of(&LEADS.filter(passes).collect::<Vec<_>>())
    }

    pub(crate) fn ascii_bytes(&self) -> ByteSet {
        let ranges = self.ranges().take_while(|(first, _)| first.is_ascii());
        ranges.fold(ByteSet::default(), |all, (first, last)| {
            all.union(ByteSet::range(first as u8, last.min('\x7F') as u8))
        })
    }

    /// The bytes of the set's characters, if it holds all or none of those past ASCII.
    pub(crate) fn as_bytes(&self) -> Option<ByteSet> {
        match self.ranges().last() {
            Some((..='\u{80}', char::MAX)) => Some(self.ascii_bytes().union(ByteSet::NON_ASCII)),
            Some((_, '\u{80}'..)) => None,
            _ => Some(self.ascii_bytes()),
        }
    }

    /// Whether the first character of `text`, which is not empty, is in the set.
    pub fn test(&self, b: &Builder, text: &Bytes) -> Reg {
        let lead = text.byte(b, 0);
        match self.as_bytes() {
            Some(bytes) => bytes.test(b, lead),
            None => b.choose(
                b.or(text.ascii, b.lt(lead, 0x80)),
                || self.ascii_bytes().test(b, lead),
                || self.test_point(b, code_point(b, text)),
            ),
        }
    }

    fn test_point(&self, b: &Builder, point: Reg) -> Reg {
        let by_table = || b.ne(b.read(b.at(Element::U8, b.constant(self.short_members()), point)), 0);
        b.choose(b.lt(point, SHORT_CHARS as i64), by_table, || self.search(b, point))
    }

    /// A code point is in the set if an odd number of its ranges' bounds are not above it.
    fn search(&self, b: &Builder, point: Reg) -> Reg {
        let mut bounds: Vec<u32> = self.ranges().flat_map(|(first, last)| [first as u32, last as u32 + 1]).collect();
        bounds.resize((bounds.len() + 1).next_power_of_two(), u32::MAX);
        let table = b.constant(bounds.iter().flat_map(|bound| bound.to_le_bytes()).collect::<Vec<u8>>());
        let (passed, step) = (b.var(0), b.var(bounds.len() as i64 / 2));
        b.repeat(|done| {
            let bound = b.read(b.at(Element::U32, table, b.sub(b.add(passed, step), 1)));
            b.increment(passed, b.select(b.le(bound, point), step, 0));
            b.set(step, b.shr(step, 1));
            b.exit_if(b.eq(step, 0), done);
        });
        b.ne(b.and(passed, 1), 0)
    }

    /// The offset of the first character from `start` on that is not in the set, or the text's length.
    pub fn skip(&self, b: &Builder, text: &Bytes, start: impl Operand) -> Reg {
        if let Some(bytes) = self.as_bytes() {
            return bytes.skip(b, text, start);
        }
        // A scan also passes the wide characters whose first byte settles that they are in the set.
        let settled = self.leads(|(first, last), (lowest, highest)| first <= lowest && highest <= last);
        let wide = self.ascii_bytes().union(settled).union(ByteSet::CONTINUATIONS);
        let passed = if settled != ByteSet::default() && wide.fits_vectors() { wide } else { self.ascii_bytes() };
        let next = b.var(start);
        b.repeat(|done| {
            b.set(next, passed.skip(b, text, next));
            b.exit_if(b.ge(next, text.length), done);
            b.exit_if(b.or(text.ascii, b.lt(text.byte(b, next), 0x80)), done);
            let character = char_at(b, text, next);
            b.exit_if(b.not(self.test_point(b, code_point(b, &character))), done);
            b.increment(next, character.length);
        });
        b.get(next)
    }

    /// Whether every character of `text` is in the set.
    pub fn covers(&self, b: &Builder, text: &Bytes) -> Reg {
        // A loop over a text's characters asks this of each.
        let of_one = || self.ascii_bytes().test(b, text.byte(b, 0));
        b.choose(b.eq(text.length, 1), of_one, || b.eq(self.skip(b, text, 0), text.length))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    Start,
    End,
    Both,
}

/// `text` without the set's characters at its ends.
pub fn trim(b: &Builder, text: &Bytes, set: &CharSet, ends: Ends) -> Bytes {
    match set.as_bytes() {
        // Treating the text as ASCII takes it a byte at a time.
        Some(_) => trim_while(b, &text.clone().with_ascii(b.reg(true)), set, ends).with_ascii(text.ascii),
        None => trim_while(b, text, set, ends),
    }
}

/// `text` without the characters of `characters` at its ends.
pub fn trim_any(b: &Builder, text: &Bytes, characters: &Bytes, ends: Ends) -> Bytes {
    if let Some(literal) = &characters.literal {
        return trim(b, text, &CharSet::of(&decode(literal)), ends);
    }
    let test = |character: &Bytes| contains(b, characters, character);
    let start = b.var(0);
    if ends != Ends::End {
        super::for_each_char(b, text, |character, done| {
            b.exit_if(b.not(test(&character)), done);
            b.increment(start, character.length);
        });
    }
    trim_end(b, text, b.get(start), ends, test)
}

fn trim_while(b: &Builder, text: &Bytes, set: &CharSet, ends: Ends) -> Bytes {
    let start = if ends == Ends::End { b.reg(0) } else { set.skip(b, text, 0) };
    trim_end(b, text, start, ends, |character| set.test(b, character))
}

fn trim_end(b: &Builder, text: &Bytes, start: Reg, ends: Ends, is_trimmed: impl FnOnce(&Bytes) -> Reg) -> Bytes {
    let end = b.var(text.length);
    if ends != Ends::Start {
        b.repeat(|done| {
            b.exit_if(b.le(end, start), done);
            let last = b.max(char_start_before(b, text, end), start);
            b.exit_if(b.not(is_trimmed(&slice_between(b, text, last, end))), done);
            b.set(end, last);
        });
    }
    slice_between(b, text, start, b.get(end))
}
