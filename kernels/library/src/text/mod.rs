//! Strings in IR. Offsets count bytes unless a name says characters, which are code points.
//!
//! Text is UTF-8. Malformed text gives some answer, but is never read out of bounds.

mod build;
mod bytes;
mod case;
mod chars;
mod map;
mod search;
mod set;

pub use build::{Joiner, concat, join, pad, repeat, replace, reverse_bytes, reverse_chars, split, words};
pub(crate) use bytes::HIGH_BITS;
pub use bytes::{ByteSet, choose_bytes, is_ascii, slice_between, slice_from, word_of};
pub use case::{Case, capitalize_ascii_runs, change_ascii_case, change_case};
pub use chars::{
    char_at, char_count, char_offset, char_start_before, code_point, for_each_char, for_each_char_reversed,
    from_code_point, slice_chars,
};
pub use map::{CharMap, write_char};
pub use search::{contains, count, ends_with, find, find_last, starts_with};
pub use set::{CharSet, Ends, trim, trim_any};

/// The characters below this take one or two bytes, and are few enough for tables.
const SHORT_CHARS: char = '\u{800}';
