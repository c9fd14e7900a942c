//! Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary keys and booleans.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use firesteel_types::{Error, Result};

use crate::error::damaged;

/// Short runs are written at this fixed length, which costs less than measuring them.
const SLACK: usize = 32;

/// An integer that runs are decoded into.
pub trait Unpacked: Copy + Default {
    const BITS: usize;
    fn from_bits(bits: u32) -> Self;
}

impl Unpacked for u8 {
    const BITS: usize = 8;
    fn from_bits(bits: u32) -> u8 {
        bits as u8
    }
}

impl Unpacked for i32 {
    const BITS: usize = 32;
    fn from_bits(bits: u32) -> i32 {
        bits as i32
    }
}

/// Decodes `count` values of `width` bits to the start of `out`, which only ever grows, so that reuse clears nothing.
pub fn decode<T: Unpacked>(bytes: &[u8], width: usize, count: usize, out: &mut Vec<T>) -> Result<()> {
    if width > T::BITS {
        return Err(damaged("a bit width is too large"));
    }
    if out.len() < count + SLACK {
        out.try_reserve(count + SLACK - out.len()).map_err(damaged)?;
        out.resize(count + SLACK, T::default());
    }
    // The first arm has constant shifts, for the commonest width of levels.
    dispatch!(Level::new(), _simd => match width {
        1 => decode_runs(bytes, 1, count, out),
        _ => decode_runs(bytes, width, count, out),
    })
    .ok_or_else(cut_short)
}

/// Whether the first `count` values are one run of `value`, as the levels of a page without NULLs are.
pub fn is_one_run(bytes: &[u8], value: u8, count: usize) -> bool {
    let mut at = 0;
    varint(bytes, &mut at).is_some_and(|header| header & 1 == 0 && header >> 1 >= count as u64)
        && bytes.get(at) == Some(&value)
}

#[inline(always)]
fn decode_runs<T: Unpacked>(bytes: &[u8], width: usize, count: usize, out: &mut [T]) -> Option<()> {
    let (mut at, mut filled) = (0, 0);
    while filled < count {
        let header = varint(bytes, &mut at)?;
        let length = (header >> 1) as u32 as usize;
        if header & 1 == 0 {
            let value = T::from_bits((word(bytes, at) & low_bits(width)) as u32);
            let length = length.min(count - filled);
            if length <= SLACK {
                out[filled..filled + SLACK].fill(value);
            } else {
                out[filled..filled + length].fill(value);
            }
            at += width.div_ceil(8);
            filled += length;
        } else {
            let length = (length * 8).min(count - filled);
            let groups = out[filled..filled + length.next_multiple_of(8)].as_chunks_mut().0;
            if width <= 8 {
                unpack_narrow(&bytes[at..], width, groups);
            } else {
                unpack_wide(&bytes[at..], width, groups);
            }
            at += (length * width).div_ceil(8);
            filled += length;
        }
    }
    (at <= bytes.len()).then_some(())
}

/// Eight values fit in a word, where three halvings move each into a byte of its own.
#[inline(always)]
fn unpack_narrow<T: Unpacked>(bytes: &[u8], width: usize, groups: &mut [[T; 8]]) {
    let fours = low_bits(4 * width);
    let twos = low_bits(2 * width) * 0x1_0000_0001;
    let ones = low_bits(width) * 0x1_0001_0001_0001;
    for (index, group) in groups.iter_mut().enumerate() {
        let bits = word(bytes, index * width);
        let bits = (bits & fours) | (bits >> (4 * width) & fours) << 32;
        let bits = (bits & twos) | (bits >> (2 * width) & twos) << 16;
        let bits = (bits & ones) | (bits >> width & ones) << 8;
        *group = bits.to_le_bytes().map(|byte| T::from_bits(byte.into()));
    }
}

fn unpack_wide<T: Unpacked>(bytes: &[u8], width: usize, groups: &mut [[T; 8]]) {
    /// A group of 32-bit values, and a word read from within its last.
    const WINDOW: usize = 40;
    fn unpack<T: Unpacked, const WIDTH: usize>(bytes: &[u8], groups: &mut [[T; 8]]) {
        for (index, group) in groups.iter_mut().enumerate() {
            let padded;
            let window = match bytes.get(index * WIDTH..).and_then(<[u8]>::first_chunk::<WINDOW>) {
                Some(window) => window,
                None => {
                    padded = zero_padded(bytes, index * WIDTH);
                    &padded
                }
            };
            for (lane, value) in group.iter_mut().enumerate() {
                let bit = lane * WIDTH;
                *value = T::from_bits((word(window, bit / 8) >> (bit % 8) & low_bits(WIDTH)) as u32);
            }
        }
    }
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width if $width <= T::BITS => unpack::<T, $width>(bytes, groups),)*
                _ => unreachable!("`decode` checks the width"),
            }
        };
    }
    by_width!(9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
}

/// Appends `values`, which have at most 16 bits.
pub fn encode<T: Copy + Eq + Into<u64>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    // A multiple of eight, since only the last packed run may end inside a group.
    let worthwhile = if width <= 2 { 64 } else { 8 };
    let (mut written, mut at) = (0, 0);
    while let Some(ahead) = values.get(at..at + worthwhile) {
        let value = ahead[0];
        if ahead.iter().fold(false, |differs, other| differs | (*other != value)) {
            at += worthwhile;
            continue;
        }
        let length = values[at..].iter().take_while(|other| **other == value).count();
        put_packed(&values[written..at], width, out);
        put_repeated(value.into(), length, width, out);
        at += length;
        written = at;
    }
    put_packed(&values[written..], width, out);
}

pub fn put_repeated(value: u64, count: usize, width: usize, out: &mut Vec<u8>) {
    put_varint(count as u64 * 2, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn put_packed<T: Copy + Into<u64>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    let groups = values.len().div_ceil(8);
    put_varint(groups as u64 * 2 + 1, out);
    let start = out.len();
    out.resize(start + groups * width + 16, 0);
    let pack = |values: &[T]| values.iter().rev().fold(0, |bits, value| bits << width | (*value).into());
    let mut put = |group: usize, low: &[T], high: &[T]| {
        let bits = u128::from(pack(low)) | u128::from(pack(high)) << (4 * width);
        out[start + group * width..][..16].copy_from_slice(&bits.to_le_bytes());
    };
    let (whole, rest) = values.as_chunks::<8>();
    whole.iter().enumerate().for_each(|(group, values)| put(group, &values[..4], &values[4..]));
    let (low, high) = rest.split_at(rest.len().min(4));
    put(whole.len(), low, high);
    out.truncate(start + groups * width);
}

/// The bits that numbers up to `highest` need.
pub fn bit_width(highest: usize) -> usize {
    (usize::BITS - highest.leading_zeros()) as usize
}

#[inline(always)]
fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}

/// The eight bytes at `at`, with zeros for any past the end.
#[inline(always)]
pub fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(chunk) => *chunk,
        None => zero_padded(bytes, at),
    })
}

/// The first eight bytes of `bytes[range]`, with zeros for any that it lacks.
#[inline(always)]
pub fn head(bytes: &[u8], range: Range<usize>) -> u64 {
    word(bytes, range.start) & u64::MAX.unbounded_shr(64 - 8 * range.len().min(8) as u32)
}

#[cold]
fn zero_padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0))
}

#[inline(always)]
pub fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    if let Some(&byte @ ..0x80) = bytes.get(*at) {
        *at += 1;
        return Some(byte.into());
    }
    let mut value = 0;
    for shift in (0..10).map(|byte| byte * 7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[cold]
pub fn cut_short() -> Error {
    damaged("a page ends before its values do")
}
