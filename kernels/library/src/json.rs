//! JSON text: a pull reader with the leniencies of Jackson, which Spark uses, and string escaping.
//!
//! After [`Token::Object`], call [`Reader::next_key`] and then [`Reader::value`] for each field.
//! After [`Token::Array`], call [`Reader::next_element`] until it gives None.

use std::borrow::Cow;

use crate::number::write_text;

/// Jackson's limit. It also bounds the recursion of whatever follows the nesting.
const MAX_DEPTH: usize = 1000;

/// What is taken beyond strict JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Leniency {
    pub single_quotes: bool,
    pub unquoted_keys: bool,
    pub comments: bool,
    pub leading_zeros: bool,
    /// `NaN`, `Infinity`, `+INF` and their kin.
    pub non_numbers: bool,
    /// A backslash before any character.
    pub any_escape: bool,
    /// Control characters inside strings.
    pub raw_controls: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Null,
    Bool(bool),
    /// An optional minus sign and digits.
    Int(&'a str),
    /// Text that Rust parses as a float.
    Float(&'a str),
    String(Text<'a>),
    Array,
    Object,
}

/// The inside of a string, with its escapes checked but not yet decoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Text<'a> {
    raw: &'a [u8],
    /// A whole word, because a token with padding in it is slow to copy.
    escapes: usize,
}

#[derive(Clone)]
pub struct Reader<'a> {
    input: &'a [u8],
    position: usize,
    token_start: usize,
    depth: usize,
    /// Whether an array or object has just opened, so that no comma is due.
    is_fresh: bool,
    leniency: Leniency,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(input: &'a [u8], leniency: Leniency) -> Reader<'a> {
        Reader { input, position: 0, token_start: 0, depth: 0, is_fresh: false, leniency }
    }

    /// Reads on from `position`, as if inside an array or object.
    pub fn resume(&mut self, position: usize) {
        (self.position, self.depth) = (position.min(self.input.len()), 1);
    }

    /// The offset after what has been read. After an error, that of the byte at fault.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The offset of the last value's first token.
    pub fn token_start(&self) -> usize {
        self.token_start
    }

    /// Whether only blanks are left.
    #[inline]
    pub fn is_finished(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Token<'a>, Malformed> {
        let first = self.peek().ok_or(Malformed)?;
        self.token_start = self.position;
        self.is_fresh = matches!(first, b'{' | b'[');
        match first {
            b'"' => self.string(first).map(Token::String),
            b'0'..=b'9' | b'-' => self.number(),
            b'{' | b'[' if self.depth < MAX_DEPTH => {
                (self.position, self.depth) = (self.position + 1, self.depth + 1);
                Ok(if first == b'{' { Token::Object } else { Token::Array })
            }
            b'\'' if self.leniency.single_quotes => self.string(first).map(Token::String),
            _ => self.word(),
        }
    }

    /// None once the object has closed.
    #[inline(always)]
    pub fn next_key(&mut self) -> Result<Option<Text<'a>>, Malformed> {
        if !self.continues(b'}')? {
            return Ok(None);
        }
        let key = self.key()?;
        self.expect(b':').map(|()| Some(key))
    }

    /// A key alone, without what separates it from others or from its value.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Text<'a>, Malformed> {
        match self.peek() {
            Some(quote @ b'"') => self.string(quote),
            Some(quote @ b'\'') if self.leniency.single_quotes => self.string(quote),
            _ if self.leniency.unquoted_keys => {
                let raw = self.take_while(|byte| is_word_byte(byte) || b"@#*+-".contains(&byte));
                Some(Text { raw, escapes: 0 }).filter(|_| !raw.is_empty()).ok_or(Malformed)
            }
            _ => Err(Malformed),
        }
    }

    /// Passes the next key if it is spelled exactly as `label`, like `"name":`. It spares [`Reader::next_key`].
    #[inline(always)]
    pub fn eat_key(&mut self, label: &[u8]) -> bool {
        let gap = match (self.is_fresh, &self.input[self.position..]) {
            (true, _) => 0,
            (false, [b',', b' ', ..]) => 2,
            (false, [b',', ..]) => 1,
            _ => return false,
        };
        let is_next = self.input[self.position + gap..].starts_with(label);
        if is_next {
            (self.position, self.is_fresh) = (self.position + gap + label.len(), false);
        }
        is_next
    }

    /// None once the array has closed.
    #[inline]
    pub fn next_element(&mut self) -> Result<Option<Token<'a>>, Malformed> {
        if self.has_element()? { self.value().map(Some) } else { Ok(None) }
    }

    /// Whether an array goes on, with the next [`Reader::value`].
    #[inline(always)]
    pub fn has_element(&mut self) -> Result<bool, Malformed> {
        self.continues(b']')
    }

    /// Reads the rest of the value that `token`, the last one read, began, and gives all its text.
    pub fn skip(&mut self, token: Token) -> Result<&'a [u8], Malformed> {
        let start = self.token_start;
        match token {
            Token::Array => {
                while let Some(element) = self.next_element()? {
                    self.skip(element)?;
                }
            }
            Token::Object => {
                while self.next_key()?.is_some() {
                    self.value().and_then(|value| self.skip(value))?;
                }
            }
            _ => {}
        }
        Ok(&self.input[start..self.position])
    }

    #[inline(always)]
    fn continues(&mut self, closer: u8) -> Result<bool, Malformed> {
        let is_fresh = std::mem::take(&mut self.is_fresh);
        if self.peek() == Some(closer) {
            (self.position, self.depth) = (self.position + 1, self.depth.saturating_sub(1));
            return Ok(false);
        }
        if is_fresh { Ok(true) } else { self.expect(b',').map(|()| true) }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<(), Malformed> {
        (self.peek() == Some(byte)).then(|| self.position += 1).ok_or(Malformed)
    }

    /// The next byte after blanks and comments.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.input.get(self.position)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.position += 1,
                b'/' if self.leniency.comments && self.skip_comment() => {}
                byte => return Some(byte),
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> bool {
        let length = match &self.input[self.position..] {
            [_, b'/', rest @ ..] => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()) + 2),
            [_, b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|end| end + 4),
            _ => None,
        };
        length.map(|length| self.position += length).is_some()
    }

    #[inline(always)]
    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.input[self.position..];
        let taken = &rest[..rest.iter().position(|byte| !test(*byte)).unwrap_or(rest.len())];
        self.position += taken.len();
        taken
    }

    #[inline(always)]
    fn eat(&mut self, bytes: &[u8]) -> bool {
        let found = self.input.get(self.position).is_some_and(|byte| bytes.contains(byte));
        self.position += usize::from(found);
        found
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<&'a [u8], Malformed> {
        Some(self.take_while(|byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty()).ok_or(Malformed)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Token<'a>, Malformed> {
        self.eat(b"-");
        match self.digits() {
            Err(Malformed) => return self.word(),
            Ok([b'0', rest @ ..]) if !rest.is_empty() && !self.leniency.leading_zeros => {
                return self.fail_at(self.position - rest.len() - 1);
            }
            Ok(_) => {}
        }
        let whole_end = self.position;
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        if self.depth == 0 && self.input.get(self.position).is_some_and(|next| !next.is_ascii_whitespace()) {
            return Err(Malformed);
        }
        // SAFETY: every byte since the token's start was checked to be ASCII.
        let text = unsafe { std::str::from_utf8_unchecked(&self.input[self.token_start..self.position]) };
        Ok(if self.position == whole_end { Token::Int(text) } else { Token::Float(text) })
    }

    /// Works on a copy, so that a caller's reader need not lie in memory.
    #[inline(always)]
    fn word(&mut self) -> Result<Token<'a>, Malformed> {
        let mut copy = self.clone();
        let token = copy.read_word();
        self.position = copy.position;
        token
    }

    fn read_word(&mut self) -> Result<Token<'a>, Malformed> {
        self.eat(b"+");
        self.take_while(is_word_byte);
        match &self.input[self.token_start..self.position] {
            b"null" => Ok(Token::Null),
            b"true" => Ok(Token::Bool(true)),
            b"false" => Ok(Token::Bool(false)),
            word => {
                let known = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"]
                    .into_iter()
                    .find(|known| known.as_bytes() == word);
                known.filter(|_| self.leniency.non_numbers).map(Token::Float).ok_or(Malformed)
            }
        }
    }

    #[inline(always)]
    fn string(&mut self, quote: u8) -> Result<Text<'a>, Malformed> {
        self.position += 1;
        self.rest_of_string(quote)
    }

    /// Reads from within a string through its closing `quote`.
    #[inline(always)]
    pub fn rest_of_string(&mut self, quote: u8) -> Result<Text<'a>, Malformed> {
        let start = self.position;
        let (end, escapes) = match short_plain_length(self.input, start, quote) {
            Some(length) => (start + length, 0),
            None => string_end(self.input, start, quote, self.leniency),
        };
        if escapes == MALFORMED {
            return self.fail_at(end);
        }
        self.position = end + 1;
        Ok(Text { raw: &self.input[start..end], escapes })
    }

    #[inline(always)]
    fn fail_at<T>(&mut self, position: usize) -> Result<T, Malformed> {
        self.position = position;
        Err(Malformed)
    }
}

impl<'a> Text<'a> {
    /// The text where it lies, if it needs no decoding.
    #[inline]
    pub fn plain(self) -> Option<&'a [u8]> {
        (self.escapes == 0).then_some(self.raw)
    }

    #[inline(always)]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        if self.escapes > 0 { Cow::Owned(self.decoded()) } else { Cow::Borrowed(self.raw) }
    }

    #[inline(never)]
    fn decoded(self) -> Vec<u8> {
        let mut decoded = Vec::with_capacity(self.raw.len());
        self.write(&mut decoded);
        decoded
    }

    /// Writes the decoded text. A lone surrogate becomes `?`, as in Java.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let mut rest = self.raw;
        while self.escapes > 0
            && let Some(backslash) = memchr::memchr(b'\\', rest)
        {
            out.extend_from_slice(&rest[..backslash]);
            let letter = rest[backslash + 1];
            rest = &rest[backslash + 2..];
            if letter != b'u' {
                out.push(SHORT_ESCAPES.iter().find(|(known, _)| *known == letter).map_or(letter, |(_, byte)| *byte));
                continue;
            }
            let units = [hexadecimal(rest), rest[4..].strip_prefix(b"\\u").and_then(hexadecimal)];
            let character = char::decode_utf16(units.into_iter().flatten()).next().and_then(Result::ok).unwrap_or('?');
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            rest = &rest[character.len_utf16() * 6 - 2..];
        }
        out.extend_from_slice(rest);
    }
}

const SHORT_ESCAPES: [(u8, u8); 7] =
    [(b'"', b'"'), (b'\\', b'\\'), (b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t')];

/// Writes `text` in double quotes, escaping only what JSON requires.
pub fn write_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text, b'"'));
        out.extend_from_slice(plain);
        let Some((special, rest)) = rest.split_first() else { return out.push(b'"') };
        match SHORT_ESCAPES.iter().find(|(_, byte)| byte == special) {
            Some((letter, _)) => out.extend([b'\\', *letter]),
            None => write_text(format_args!("\\u{special:04X}"), out),
        }
        text = rest;
    }
}

/// In place of a count of escapes. Unlike a `Result`, two plain words come back in registers.
const MALFORMED: usize = usize::MAX;

/// Where a string's closing quote is and how many escapes come before it, or where it is [`MALFORMED`].
#[inline(never)]
fn string_end(input: &[u8], mut end: usize, quote: u8, leniency: Leniency) -> (usize, usize) {
    let mut escapes = 0;
    loop {
        end += plain_length(&input[end..], quote);
        end += match input[end..] {
            [byte, ..] if byte == quote => return (end, escapes),
            [b'\\', b'u', ref rest @ ..] if hexadecimal(rest).is_some() => 6,
            [b'\\', b'u', ref rest @ ..] => {
                return (end + 2 + rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count(), MALFORMED);
            }
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', byte, ..] if leniency.any_escape || (byte == b'\'' && leniency.single_quotes) => 2,
            [..b' ', ..] if leniency.raw_controls => 1,
            [b'\\', ..] => return (end + 1, MALFORMED),
            _ => return (end, MALFORMED),
        };
        escapes += 1;
    }
}

/// The length of the string at `start` if `quote` ends it within 16 bytes, none of them an escape or a control.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn short_plain_length(input: &[u8], start: usize, quote: u8) -> Option<usize> {
    use std::arch::x86_64::*;
    let from = start.min(input.len().checked_sub(16)?);
    // SAFETY: every x86-64 processor has SSE2, and the input has 16 bytes at `from`.
    let [quotes, others] = unsafe {
        let block = _mm_loadu_si128(input.as_ptr().add(from).cast());
        let equal = |byte: u8| _mm_cmpeq_epi8(block, _mm_set1_epi8(byte as i8));
        let controls = _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(0x1F)), block);
        [_mm_movemask_epi8(equal(quote)), _mm_movemask_epi8(_mm_or_si128(equal(b'\\'), controls))]
    };
    let (length, first_other) =
        ((quotes >> (start - from)).trailing_zeros(), (others >> (start - from)).trailing_zeros());
    (length < first_other).then_some(length as usize)
}

#[cfg(not(target_arch = "x86_64"))]
fn short_plain_length(_: &[u8], _: usize, _: u8) -> Option<usize> {
    None
}

/// How many bytes come before a quote, a backslash or a control character.
#[inline(always)]
fn plain_length(text: &[u8], quote: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let marks = |word: u64| {
        // A borrow can only mark bytes after the first true one.
        let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        (below(word, b' ') | equal(quote) | equal(b'\\')) & (ONES << 7)
    };
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let marks = marks(u64::from_le_bytes(*word));
        if marks != 0 {
            return index * 8 + marks.trailing_zeros() as usize / 8;
        }
    }
    // A loop over the last few bytes would end at a place that cannot be predicted.
    let last = match (text.last_chunk::<8>(), text.first_chunk::<4>().zip(text.last_chunk::<4>())) {
        (Some(last), _) => u64::from_le_bytes(*last),
        (_, Some((first, last))) => u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << 32,
        _ => 0,
    };
    if marks(last) == 0 {
        return text.len();
    }
    words.len() * 8 + tail.iter().take_while(|byte| **byte >= b' ' && **byte != quote && **byte != b'\\').count()
}

fn hexadecimal(text: &[u8]) -> Option<u16> {
    text.get(..4)?.iter().try_fold(0, |value, digit| Some(value << 4 | char::from(*digit).to_digit(16)? as u16))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..)
}
