//! Typed, nullable, nested values on top of the IR, and their way in from Arrow and out again.
//!
//! A [`Value`] exists only while a kernel is built. It is a bundle of registers: a struct is its
//! leaves, a string an address and a length, a list a length and a way to reach each element.

mod accumulator;
mod bind;
mod compare;
mod constant;
mod datum;
mod grouping;
mod growing;
mod input;
mod kept;
mod key;
mod marshal;
mod moments;
mod output;
mod packed;
mod record;
mod record_reader;
mod record_writer;
mod shape;
mod slot;
mod template;
mod value;
mod wide;

pub use accumulator::Accumulator;
pub use bind::{Argument, BoundColumn, Layout, Params};
pub use compare::{compare, compare_bytes, equal, equal_bytes, equal_or_both_null, less, normalize_float};
pub use constant::{array_of, constant, constant_list, datums_of};
pub use datum::Datum;
pub use grouping::Grouping;
pub use growing::{BytesBuilder, ListBuilder};
pub use input::{Input, Parts};
pub use key::KeyHasher;
pub use marshal::{call_on_datums, call_parser, call_printer};
pub use output::Output;
pub use packed::Packed;
pub use record::{load_record, record_at, store_record};
pub use record_reader::{Content, RecordReader};
pub use record_writer::RecordWriter;
pub use shape::{MAX_NARROW_DIGITS, Shape};
pub use slot::{Slot, choose, null_on_error};
pub use template::{Template, TemplateKey};
pub use value::{Bytes, Data, List, Value};
pub use wide::Wide;
