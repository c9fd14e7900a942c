//! Replacing characters one by one, for routines.

use super::SHORT_CHARS;
use crate::routine::decode;

/// In place of a character whose replacement has another length.
const RESIZED: [u8; 2] = [0xFF; 2];

type Write = dyn Fn(char, &mut Vec<u8>) + Send + Sync;

/// What each character becomes.
pub struct CharMap {
    /// For each character of one or two bytes.
    short: Box<[[u8; 2]]>,
    write_any: Box<Write>,
}

impl CharMap {
    pub fn new(write: impl Fn(char, &mut Vec<u8>) + Send + Sync + 'static) -> CharMap {
        let mut written = Vec::new();
        let entry = |from: char| {
            written.clear();
            write(from, &mut written);
            if written.len() == from.len_utf8() { [written[0], written[written.len() - 1]] } else { RESIZED }
        };
        CharMap { short: ('\0'..SHORT_CHARS).map(entry).collect(), write_any: Box::new(write) }
    }

    #[inline]
    pub fn write(&self, from: char, out: &mut Vec<u8>) {
        match self.short.get(from as usize) {
            None | Some(&RESIZED) => (self.write_any)(from, out),
            Some(bytes) => {
                out.extend_from_slice(bytes);
                out.truncate(out.len() - usize::from(from.is_ascii()));
            }
        }
    }

    /// Writes `text` with the characters outside ASCII replaced.
    pub fn write_wide(&self, text: &[u8], out: &mut Vec<u8>) {
        let (start, mut at) = (out.len(), 0);
        out.extend_from_slice(text);
        // Most keep their length, and are changed in place.
        while let Some(skipped) = first_wide(&text[at..]) {
            at += skipped;
            let changed = match text[at..] {
                [lead @ 0xC2..=0xDF, trail @ 0x80..=0xBF, ..] => {
                    self.short[usize::from(lead & 0x1F) << 6 | usize::from(trail & 0x3F)]
                }
                _ => RESIZED,
            };
            if changed == RESIZED {
                out.truncate(start + at);
                let write = |from: char| if from.is_ascii() { out.push(from as u8) } else { self.write(from, out) };
                return decode(&text[at..]).chars().for_each(write);
            }
            out[start + at..][..2].copy_from_slice(&changed);
            at += 2;
        }
    }
}

#[inline]
pub fn write_char(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

#[inline]
fn first_wide(text: &[u8]) -> Option<usize> {
    let (words, tail) = text.as_chunks::<8>();
    let in_word = |(index, word): (usize, &[u8; 8])| {
        let marks = u64::from_le_bytes(*word) & super::bytes::HIGH_BITS as u64;
        (marks != 0).then(|| index * 8 + marks.trailing_zeros() as usize / 8)
    };
    let in_tail = || Some(words.len() * 8 + tail.iter().position(|byte| !byte.is_ascii())?);
    words.iter().enumerate().find_map(in_word).or_else(in_tail)
}
