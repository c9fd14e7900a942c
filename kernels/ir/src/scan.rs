//! Looking through bytes for those of a set, which processors do many bytes at a time.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// The offset of the first byte in the set, or else the length.
    First,
    /// How many bytes are in the set.
    Count,
    /// A bit for each of the first 64 bytes that is in the set.
    Marks,
}

/// A bit for each byte, the first in the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteMask(pub [u64; 4]);

impl Scan {
    pub fn evaluate(self, set: &ByteMask, bytes: &[u8]) -> u64 {
        let mut members = bytes.iter().map(|byte| set.has(*byte));
        match self {
            Scan::First => members.position(|is_member| is_member).unwrap_or(bytes.len()) as u64,
            Scan::Count => members.map(u64::from).sum(),
            Scan::Marks => (0..64).zip(members).map(|(offset, is_member)| u64::from(is_member) << offset).sum(),
        }
    }
}

impl ByteMask {
    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub fn complement(self) -> ByteMask {
        ByteMask(self.0.map(|word| !word))
    }

    /// The first and last byte of each run.
    pub fn ranges(&self) -> Vec<(u8, u8)> {
        let mut ranges: Vec<(u8, u8)> = Vec::new();
        for byte in (0..=255).filter(|byte| self.has(*byte)) {
            match ranges.last_mut() {
                Some((_, last)) if *last + 1 == byte => *last = byte,
                _ => ranges.push((byte, byte)),
            }
        }
        ranges
    }
}
