//! Writes the Variant encoding, with each number and offset as narrow as it can be.

use std::cell::Cell;
use std::hash::BuildHasher;

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{FIRST_LONG_ID, PRIMITIVES, STRING_ID, TRUE_ID, basic};

const VERSION: u8 = 1;
const KEPT_BYTES: usize = 16 << 10;
const DUPLICATE_KEY: Fault =
    Fault::new("Runtime", "VARIANT_DUPLICATE_KEY", "Failed to build variant because of a duplicate object key.");

thread_local!(static SPARE: Cell<Option<Box<Writer>>> = const { Cell::new(None) });

/// Takes a value's parts in order: after `open`, each member is announced and then written, until `close`.
#[derive(Default)]
pub struct Writer {
    value: Vec<u8>,
    /// Of every container that is open.
    members: Vec<Member>,
    header: Vec<u8>,
    dictionary: Dictionary,
}

#[derive(Clone, Copy)]
struct Member {
    key: usize,
    start: usize,
}

pub struct Opened {
    basic_type: u8,
    start: usize,
    first_member: usize,
}

/// The keys of all objects, numbered in the order in which they first appear.
#[derive(Default)]
struct Dictionary {
    text: Vec<u8>,
    ends: Vec<usize>,
    ids: HashTable<usize>,
    hasher: RandomState,
}

impl Writer {
    /// Puts the value that `write` makes and then its metadata in `out`, and gives the value's length.
    pub fn encode<E>(out: &mut Vec<u8>, write: impl FnOnce(&mut Writer) -> Result<(), E>) -> Result<usize, E> {
        let mut writer = SPARE.take().unwrap_or_default();
        write(&mut writer)?;
        out.extend_from_slice(&writer.value);
        writer.dictionary.drain(out);
        let length = writer.value.len();
        writer.value.clear();
        SPARE.set((out.len() <= KEPT_BYTES).then_some(writer));
        Ok(length)
    }

    pub fn null(&mut self) {
        self.primitive(0);
    }

    pub fn boolean(&mut self, value: bool) {
        self.primitive(TRUE_ID + u8::from(!value));
    }

    pub fn long(&mut self, value: i64) {
        let bytes = (65 - (value ^ (value >> 63)).leading_zeros()).div_ceil(8).next_power_of_two();
        self.primitive(FIRST_LONG_ID + bytes.ilog2() as u8);
        write_number(value as usize, bytes as u8, &mut self.value);
    }

    pub fn text(&mut self, text: &[u8]) {
        if text.len() < 64 {
            self.value.push((text.len() as u8) << 2 | basic::SHORT_STRING);
        } else {
            self.primitive(STRING_ID);
            write_number(text.len(), 4, &mut self.value);
        }
        self.value.extend_from_slice(text);
    }

    /// A decimal takes the narrowest form that holds its digits.
    pub fn scalar(&mut self, value: &Datum, data_type: &DataType) {
        let (number, tail) = match (value, data_type) {
            (Datum::Null, _) => return self.null(),
            (Datum::Bool(value), _) => return self.boolean(*value),
            (Datum::Int(value), _) if data_type.is_integral() => return self.long(*value),
            (Datum::Bytes(text), DataType::String) => return self.text(text),
            (Datum::Bytes(bytes), _) => (bytes.len() as i128, &bytes[..]),
            (Datum::Float(value), DataType::Float) => ((*value as f32).to_bits().into(), &[][..]),
            (Datum::Float(value), _) => (value.to_bits().into(), &[][..]),
            _ => (value.as_wide().unwrap_or_default(), &[][..]),
        };
        let scale = if let DataType::Decimal { scale, .. } = data_type { Some(*scale) } else { None };
        let holds = |(of, _): &(DataType, usize)| match (of, scale) {
            (DataType::Decimal { precision, .. }, Some(scale)) => super::precision_of(number, scale) <= *precision,
            _ => of == data_type,
        };
        let id = PRIMITIVES.iter().position(holds).unwrap_or_default();
        self.primitive(id as u8);
        self.value.extend(scale.into_iter().chain(number.to_le_bytes()).take(PRIMITIVES[id].1));
        self.value.extend_from_slice(tail);
    }

    /// A value that is no object or array, and so names no key.
    pub fn encoded(&mut self, value: &[u8]) {
        self.value.extend_from_slice(value);
    }

    pub fn open(&mut self, basic_type: u8) -> Opened {
        Opened { basic_type, start: self.value.len(), first_member: self.members.len() }
    }

    /// Announces a member, which has a key if it is an object's.
    pub fn member(&mut self, key: Option<&[u8]>) {
        self.members.push(Member { key: key.map_or(0, |key| self.dictionary.id(key)), start: self.value.len() });
    }

    pub fn close(&mut self, Opened { basic_type, start, first_member }: Opened) -> Result<(), Fault> {
        let Writer { value, members, header, dictionary } = self;
        let (own, size) = (&mut members[first_member..], value.len() - start);
        let (is_large, offset_width) = (own.len() > u8::MAX.into(), width_of(size));
        let (mut details, mut id_width) = (u8::from(is_large) << 2, 0);
        if basic_type == basic::OBJECT {
            own.sort_unstable_by(|a, b| dictionary.key(a.key).iter().cmp(dictionary.key(b.key)));
            if own.windows(2).any(|pair| pair[0].key == pair[1].key) {
                return Err(DUPLICATE_KEY);
            }
            id_width = width_of(own.iter().map(|member| member.key).max().unwrap_or(0));
            details = (details | (id_width - 1)) << 2;
        }
        header.clear();
        header.push((details | (offset_width - 1)) << 2 | basic_type);
        write_number(own.len(), if is_large { 4 } else { 1 }, header);
        own.iter().for_each(|member| write_number(member.key, id_width, header));
        own.iter().for_each(|member| write_number(member.start - start, offset_width, header));
        write_number(size, offset_width, header);
        value.extend_from_slice(header);
        value.copy_within(start..start + size, start + header.len());
        value[start..start + header.len()].copy_from_slice(header);
        members.truncate(first_member);
        Ok(())
    }

    fn primitive(&mut self, id: u8) {
        self.value.push(id << 2 | basic::PRIMITIVE);
    }
}

impl Dictionary {
    fn id(&mut self, key: &[u8]) -> usize {
        let hash = self.hasher.hash_one(key);
        if let Some(id) = self.ids.find(hash, |id| self.key(*id) == key) {
            return *id;
        }
        let Dictionary { text, ends, ids, hasher } = self;
        text.extend_from_slice(key);
        ends.push(text.len());
        *ids.insert_unique(hash, ends.len() - 1, |id| hasher.hash_one(key_in(text, ends, *id))).get()
    }

    fn key(&self, id: usize) -> &[u8] {
        key_in(&self.text, &self.ends, id)
    }

    fn drain(&mut self, out: &mut Vec<u8>) {
        let width = width_of(self.text.len().max(self.ends.len()));
        out.push((width - 1) << 6 | VERSION);
        write_number(self.ends.len(), width, out);
        write_number(0, width, out);
        self.ends.drain(..).for_each(|end| write_number(end, width, out));
        out.append(&mut self.text);
        self.ids.clear();
    }
}

fn key_in<'a>(text: &'a [u8], ends: &[usize], id: usize) -> &'a [u8] {
    &text[id.checked_sub(1).map_or(0, |before| ends[before])..ends[id]]
}

fn width_of(greatest: usize) -> u8 {
    (greatest.max(1).ilog2() / 8 + 1) as u8
}

/// Copies a whole word, which takes no call, and drops the excess.
#[inline]
fn write_number(number: usize, width: u8, out: &mut Vec<u8>) {
    out.extend_from_slice(&number.to_le_bytes());
    out.truncate(out.len() - size_of::<usize>() + usize::from(width));
}
