//! Numbers to and from text.

mod java_digits;

use std::io::Write;

use firesteel_ir::{Builder, Element, Operand, Reg, Unary};
use firesteel_values::Bytes;

use crate::text::{ByteSet, Case, HIGH_BITS};

pub const MAX_PADDED_WIDTH: usize = 24;
const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: i64 = 0x3030_3030_3030_3030;
/// Added to a byte, sets its high bit unless it is at most nine.
const PAST_NINE: i64 = 0x7676_7676_7676_7676;
const TENS: i64 = 0x000F_000F_000F_000F;

/// Decimal digits, after a minus sign if `value` is negative.
pub fn int_text(b: &Builder, value: Reg) -> Bytes {
    padded_int_text(b, value, 0)
}

/// With zeros after the sign to make `width` bytes, which is at most [`MAX_PADDED_WIDTH`].
pub fn padded_int_text(b: &Builder, value: Reg, width: usize) -> Bytes {
    const ROOM: i64 = MAX_PADDED_WIDTH as i64 + 8;
    let (address, word_index, digits) = (b.allocate(ROOM), b.var(ROOM / 8), b.var(0));
    (1..=width.div_ceil(8) as i64).for_each(|back| b.store(b.at(Element::I64, address, ROOM / 8 - back), ZEROS));
    // The most negative value's magnitude is right when read as unsigned.
    let rest = b.var(b.abs(value));
    b.repeat(|done| {
        let quotient = b.div_unsigned(rest, EIGHT_DIGITS as i64);
        b.set(digits, spread_digits(b, b.sub(rest, b.mul(quotient, EIGHT_DIGITS as i64))));
        b.increment(word_index, -1);
        b.store(b.at(Element::I64, address, word_index), b.or(digits, ZEROS));
        b.set(rest, quotient);
        b.exit_if(b.eq(quotient, 0), done);
    });
    let leading_zeros = b.shr(b.unary(Unary::TrailingZeros, b.or(digits, 1i64 << 56)), 3);
    let sign = b.count_if(b.lt(value, 0));
    let start = b.sub(b.add(b.mul(word_index, 8), leading_zeros), sign);
    let start = if width > 1 { b.min(start, ROOM - width as i64) } else { start };
    b.when(b.lt(value, 0), || b.store(b.at(Element::U8, address, start), i64::from(b'-')));
    Bytes::new(b, b.add(address, start), b.sub(ROOM, start)).with_ascii(b.reg(true))
}

/// Each of eight digits in a byte, the first in the lowest. Each product and shift is an exact division.
fn spread_digits(b: &Builder, value: Reg) -> Reg {
    let halvings = [(109_951_163, 40, -1, 10_000, 32), (10_486, 20, 0x7F_0000_007F, 100, 16), (103, 10, TENS, 10, 8)];
    halvings.into_iter().fold(value, |parts, (inverse, shift, mask, unit, bits): (i64, i64, i64, i64, i64)| {
        let upper = b.and(b.shr_unsigned(b.mul(parts, inverse), shift), mask);
        b.or(upper, b.shl(b.sub(parts, b.mul(upper, unit)), bits))
    })
}

/// The reverse of [`spread_digits`], from ASCII.
fn gather_digits(b: &Builder, word: Reg) -> Reg {
    let doublings = [(0x0F0F_0F0F_0F0F_0F0F, 10, 8), (0x00FF_00FF_00FF_00FF, 100, 16), (0xFFFF_0000_FFFF, 10_000, 32)];
    doublings.into_iter().fold(word, |parts, (mask, unit, bits): (i64, i64, i64)| {
        b.shr_unsigned(b.mul(b.and(parts, mask), (unit << bits) + 1), bits)
    })
}

/// An optional sign and the ASCII digits after it, at the start of a text.
pub struct ParsedInt {
    pub value: Reg,
    pub digits: Reg,
    /// The offset after the last digit.
    pub end: Reg,
    pub overflows: Reg,
}

impl ParsedInt {
    /// Whether all of `text` was one integer that fits 64 bits.
    pub fn is_whole(&self, b: &Builder, text: &Bytes) -> Reg {
        b.and(b.and(b.gt(self.digits, 0), b.eq(self.end, text.length)), b.not(self.overflows))
    }
}

pub fn parse_int(b: &Builder, text: &Bytes) -> ParsedInt {
    let (value, digits, end, overflows) = (b.var(0), b.var(text.length), b.var(text.length), b.var(false));
    b.block(|done| {
        // Most are only digits, and then nothing has to wait for a search for their end.
        let accept = |words: &[Reg]| {
            let strays = words.iter().fold(b.reg(0), |strays, word| b.or(strays, b.or(*word, b.add(*word, PAST_NINE))));
            b.when(b.eq(b.and(strays, HIGH_BITS), 0), || {
                let join = |upper, word: &Reg| b.add(b.mul(upper, EIGHT_DIGITS as i64), gather_digits(b, *word));
                b.set(value, words.iter().fold(b.reg(0), join));
                b.exit(done);
            })
        };
        let first_digits = |word: Reg| b.shl(b.xor(word, ZEROS), b.mul(text.length, -8));
        let word_at = |offset: Reg| b.read(b.at(Element::I64, b.add(text.address, offset), 0));
        b.when(b.within(text.length, 1, 8), || accept(&[first_digits(text.word(b, 0))]));
        b.when(b.within(text.length, 9, 16), || {
            accept(&[first_digits(word_at(b.reg(0))), b.xor(word_at(b.sub(text.length, 8)), ZEROS)])
        });
        let any = parse_any_int(b, text);
        for (var, part) in [(value, any.value), (digits, any.digits), (end, any.end), (overflows, any.overflows)] {
            b.set(var, part);
        }
    });
    ParsedInt { value: b.get(value), digits: b.get(digits), end: b.get(end), overflows: b.get(overflows) }
}

fn parse_any_int(b: &Builder, text: &Bytes) -> ParsedInt {
    let first = b.and(text.word(b, 0), 255);
    let negative = b.eq(first, i64::from(b'-'));
    let start = b.count_if(b.or(negative, b.eq(first, i64::from(b'+'))));
    let end = ByteSet::DIGITS.skip(b, text, start);
    // After the odd digits, eight at a time.
    let odd = b.and(b.sub(end, start), 7);
    let first_digits = b.shl(b.prefix(b.add(text.address, start), odd), b.mul(odd, -8));
    let (magnitude, overflows) = (b.var(gather_digits(b, first_digits)), b.var(false));
    let eights = b.add(text.address, b.add(start, odd));
    b.for_range(0, b.shr(b.sub(end, start), 3), |index, _| {
        b.set(overflows, b.or(overflows, b.lt_unsigned(i64::MAX / EIGHT_DIGITS as i64, magnitude)));
        let digits = gather_digits(b, b.read(b.at(Element::I64, eights, index)));
        b.set(magnitude, b.add(b.mul(magnitude, EIGHT_DIGITS as i64), digits));
    });
    let too_large = b.lt_unsigned(b.add(i64::MAX, b.count_if(negative)), magnitude);
    ParsedInt {
        value: b.select(negative, b.neg(magnitude), magnitude),
        digits: b.sub(end, start),
        end,
        overflows: b.or(overflows, too_large),
    }
}

/// The last `width` digits of `value`, which is not negative, as the bytes of a word. At most eight.
pub fn digits_word(b: &Builder, value: impl Operand, width: u32) -> Reg {
    let (mut rest, mut word) = (b.reg(value), b.reg(0));
    for _ in 0..width {
        // Exact below 2^32.
        let quotient = b.shr_unsigned(b.mul(rest, 0xCCCC_CCCD), 35);
        word = b.or(b.shl(word, 8), b.or(b.sub(rest, b.mul(quotient, 10)), i64::from(b'0')));
        rest = quotient;
    }
    word
}

#[inline]
pub fn write_int(value: i64, out: &mut Vec<u8>) {
    // The sign is taken back without a branch, which mixed signs would mispredict.
    out.push(b'-');
    out.truncate(out.len() - usize::from(value >= 0));
    write_padded(value.unsigned_abs(), 1, out);
}

/// At least `width` digits.
#[inline(always)]
pub fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    if value < EIGHT_DIGITS && width <= 8 { write_short(value, width, out) } else { write_long(value, width, out) }
}

fn write_long(value: u64, width: usize, out: &mut Vec<u8>) {
    write_padded(value / EIGHT_DIGITS, width.saturating_sub(8), out);
    write_short(value % EIGHT_DIGITS, 8, out);
}

/// At most eight digits.
#[inline(always)]
fn write_short(value: u64, width: usize, out: &mut Vec<u8>) {
    // Three halvings put a digit in each byte, the first in the lowest. Each product is an exact division.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7F_0000_007F;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000F_000F_000F_000F;
    let digits = tens | (twos - tens * 10) << 8;
    let dropped = (digits.trailing_zeros() as usize / 8).min(8 - width);
    out.extend_from_slice(&(digits | 0x3030_3030_3030_3030).wrapping_shr(dropped as u32 * 8).to_le_bytes());
    out.truncate(out.len() - dropped);
}

/// A finite float's magnitude with `places` digits after the point, rounded half to even.
pub fn write_fixed(value: f64, places: usize, out: &mut Vec<u8>) {
    const FRACTION_BITS: u32 = 52;
    let bits = value.abs().to_bits();
    // The value is its mantissa over two to this power.
    let shift = 1075 - (bits >> FRACTION_BITS) as i64;
    if !(1..120).contains(&shift) || places > 18 {
        return write_text(format_args!("{:.places$}", value.abs()), out);
    }
    let (mantissa, unit) =
        (u128::from(bits & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS), 10u64.pow(places as u32));
    let (whole, fraction) = ((mantissa >> shift) as u64, (mantissa & ((1 << shift) - 1)) * u128::from(unit));
    let is_odd = if places == 0 { u128::from(whole) } else { fraction >> shift } & 1;
    let digits = ((fraction + (1 << (shift - 1)) - 1 + is_odd) >> shift) as u64;
    write_padded(whole + u64::from(digits == unit), 1, out);
    if places > 0 {
        out.push(b'.');
        write_padded(if digits == unit { 0 } else { digits }, places, out);
    }
}

/// Decimal digits that read back as a finite float's magnitude.
#[derive(Clone, Copy)]
pub struct Digits {
    bytes: [u8; 24],
    length: usize,
    /// The power of ten of the first digit.
    pub exponent: i32,
}

impl Digits {
    /// The fewest that do.
    pub fn of_double(value: f64) -> Digits {
        Digits::read(zmij::Buffer::new().format_finite(value.abs()))
    }

    fn of_float(value: f32) -> Digits {
        Digits::read(zmij::Buffer::new().format_finite(value.abs()))
    }

    fn read(text: &str) -> Digits {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
        let whole_digits = mantissa.find('.').unwrap_or(mantissa.len()) as i32;
        let exponent = exponent.parse().unwrap_or(0) + whole_digits - 1;
        let mut digits = Digits { bytes: [b'0'; 24], length: 0, exponent };
        let mut count = 0;
        for digit in mantissa.bytes().filter(u8::is_ascii_digit) {
            if count == 0 && digit == b'0' {
                digits.exponent -= 1;
                continue;
            }
            digits.bytes[count] = digit;
            count += 1;
            if digit != b'0' {
                digits.length = count;
            }
        }
        if count == 0 { Digits { length: 1, exponent: 0, ..digits } } else { digits }
    }

    /// In ASCII, with no zero at either end unless the value is zero.
    pub fn digits(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Without an exponent, and with at least one digit on each side of the point.
    pub fn write_plain(&self, out: &mut Vec<u8>) {
        let digit =
            |index: i32| usize::try_from(index).ok().and_then(|index| self.digits().get(index)).map_or(b'0', |d| *d);
        out.extend((self.exponent.min(0)..=self.exponent).map(digit));
        out.push(b'.');
        out.extend((self.exponent + 1..(self.length as i32).max(self.exponent + 2)).map(digit));
    }
}

/// As Java 17's `Double.toString`.
pub fn write_java_double(value: f64, out: &mut Vec<u8>) {
    if (1e-3..1e7).contains(&value.abs()) {
        // Here neither Java nor zmij uses an exponent, and they agree.
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    write_java(value, || Digits::of_java_double(value), out);
}

/// As Java 17's `Float.toString`.
pub fn write_java_float(value: f32, out: &mut Vec<u8>) {
    write_java(value.into(), || Digits::of_java_float(value), out);
}

fn write_java(value: f64, digits: impl FnOnce() -> Digits, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend(b"NaN");
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if value.is_infinite() {
        return out.extend(b"Infinity");
    }
    let digits = digits();
    if (-3..7).contains(&digits.exponent) {
        digits.write_plain(out);
    } else {
        Digits { exponent: 0, ..digits }.write_plain(out);
        out.push(b'E');
        write_int(digits.exponent.into(), out);
    }
}

/// Appends formatted text, as `write!` would if that could not fail.
pub fn write_text(text: std::fmt::Arguments, out: &mut Vec<u8>) {
    out.write_fmt(text).expect("a vector takes any text");
}

/// As Java's `Double.parseDouble`.
pub fn parse_java_double(text: &[u8]) -> Option<f64> {
    let text = java_float_text(text)?;
    text.parse().ok().or_else(|| parse_hexadecimal(text))
}

/// As Java's `Float.parseFloat`.
pub fn parse_java_float(text: &[u8]) -> Option<f32> {
    let text = java_float_text(text)?;
    text.parse().ok().or_else(|| parse_hexadecimal(text).map(|value| value as f32))
}

/// Takes off the blanks and the type suffix that Java allows, and refuses the words that only Rust does.
fn java_float_text(text: &[u8]) -> Option<&str> {
    if text.last().is_some_and(u8::is_ascii_digit) && text[0] > b' ' && text.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { std::str::from_utf8_unchecked(text) });
    }
    let text = std::str::from_utf8(text).ok()?.trim_matches(|character| character <= ' ');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match unsigned.bytes().next()? {
        b'0'..=b'9' | b'.' => Some(text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text)),
        _ => matches!(unsigned, "NaN" | "Infinity").then_some(text),
    }
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))?.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok().filter(|_| !mantissa.starts_with('+'))?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32).clamp(-2000, 2000);
    // In two steps, since the whole power of two may not be a double.
    let magnitude = digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Two digits for each byte.
pub fn write_hex(bytes: &[u8], case: Case, out: &mut Vec<u8>) {
    let digits = if case == Case::Upper { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
    let start = out.len();
    out.resize(start + bytes.len() * 2, 0);
    for (pair, byte) in out[start..].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]];
    }
}

/// The C library's `fmod`, which in some versions takes a step for each bit of the quotient.
pub fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    let (x, y) = (dividend.abs(), divisor.abs());
    let quotient = x / y;
    if !(quotient < 4e15 && (1e-290..1e290).contains(&y)) {
        return dividend % divisor;
    }
    // Exact, though rounding may have made the quotient one too many.
    let rest = (-(quotient as i64 as f64)).mul_add(y, x);
    (if rest < 0.0 { rest + y } else { rest }).copysign(dividend)
}
