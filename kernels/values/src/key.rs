//! Values as a fixed number of words that are equal exactly when the values are, for grouping.
//!
//! A string of up to 15 bytes lies in its two words. A longer one, or an encoded list, is interned.

use firesteel_ir::{Builder, Element, Groups, Memory, Reg, Type, Unary};

use crate::record::word_at;
use crate::{
    Bytes, Content, Data, Datum, RecordReader, Shape, Value, Wide, call_on_datums, call_printer, choose,
    normalize_float,
};

const INLINE_BYTES: i64 = 15;
/// The top byte of a string's second word is its length if it is inline, or one of these.
const INTERNED: i64 = 254;
const NULL: i64 = 255;
const TAG_SHIFT: i64 = crate::packed::LENGTH_SHIFT;
/// Below an interned string's tag lie some bits of its hash, and its length.
const HASH_BITS: i64 = 0xff_ffff << 32;
const LENGTH_BITS: i64 = 0xffff_ffff;
const FLAGS_PER_WORD: usize = 64;

pub fn key_words(shapes: &[Shape]) -> u32 {
    let (words, flags) = count(shapes);
    words + flags.div_ceil(FLAGS_PER_WORD as u32)
}

/// The words of data, and the bits of validity and of booleans that are packed after them.
fn count(shapes: &[Shape]) -> (u32, u32) {
    let each = shapes.iter().map(|shape| match shape {
        Shape::Bool => (0, 2),
        Shape::Int | Shape::Float => (1, 1),
        Shape::Wide => (2, 1),
        Shape::Bytes | Shape::List(_) => (2, 0),
        Shape::Struct(fields) => {
            let (words, flags) = count(fields);
            (words, flags + 1)
        }
    });
    each.fold((0, 0), |total, part| (total.0 + part.0, total.1 + part.1))
}

pub fn pack_key(b: &Builder, values: &[Value]) -> Vec<Reg> {
    let (mut words, mut flags) = (Vec::new(), Vec::new());
    values.iter().for_each(|value| pack(b, value, &mut words, &mut flags));
    let pack_flags = |flags: &[Reg]| {
        (0..).zip(flags).fold(b.reg(0), |word, (bit, flag)| b.or(word, b.select(*flag, 1i64 << bit, 0)))
    };
    words.extend(flags.chunks(FLAGS_PER_WORD).map(pack_flags));
    words
}

fn pack(b: &Builder, value: &Value, words: &mut Vec<Reg>, flags: &mut Vec<Reg>) {
    let or_zero = |word| b.select(value.valid, word, 0);
    match &value.data {
        Data::Bytes(bytes) => return words.extend(pack_bytes(b, value.valid, bytes)),
        Data::List(_) => {
            let encoded = call_printer(b, "encode_key", value, encode);
            return words.extend(pack_bytes(b, encoded.valid, encoded.bytes()));
        }
        _ => flags.push(value.valid),
    }
    match &value.data {
        Data::Scalar(reg) => match b.type_of(*reg) {
            Type::Bool => flags.push(value.is_true(b)),
            Type::Int => words.push(or_zero(*reg)),
            Type::Float => words.push(or_zero(b.unary(Unary::ToBits, normalize_float(b, *reg)))),
        },
        Data::Wide(wide) => words.extend([wide.low, wide.high].map(or_zero)),
        _ => (0..value.fields().len()).for_each(|index| pack(b, &value.field(b, index), words, flags)),
    }
}

fn pack_bytes(b: &Builder, valid: Reg, bytes: &Bytes) -> [Reg; 2] {
    if let Some([first, second]) = bytes.packed_pair(b) {
        return [b.select(valid, first, 0), b.select(valid, second, NULL << TAG_SHIFT)];
    }
    let bytes = bytes.slice(b, 0, b.select(valid, bytes.length, 0));
    let tag = b.shl(b.select(valid, bytes.length, NULL), TAG_SHIFT);
    let (first, second) = (b.var(bytes.word(b, 0)), b.var(b.or(bytes.word(b, 8), tag)));
    b.when(b.gt(bytes.length, INLINE_BYTES), || {
        let [address, hash] =
            b.call("intern", &[bytes.address, bytes.length], [Type::Int; 2], |memory, args, results| {
                // SAFETY: the arguments are a string's address and length.
                (results[0], results[1]) = memory.intern(unsafe { Memory::bytes(args[0], args[1]) });
            });
        b.set(first, address);
        b.set(second, b.or(b.or(bytes.length, b.and(hash, HASH_BITS)), INTERNED << TAG_SHIFT));
    });
    [b.get(first), b.get(second)]
}

/// Hashes keys alike in every machine, where the addresses of interned strings differ.
pub struct KeyHasher {
    /// For each word, whether it is the first of a string.
    starts_string: Vec<bool>,
}

impl KeyHasher {
    pub fn new(shapes: &[Shape]) -> KeyHasher {
        fn add(shape: &Shape, starts_string: &mut Vec<bool>) {
            match shape {
                Shape::Struct(fields) => fields.iter().for_each(|field| add(field, starts_string)),
                Shape::Bytes | Shape::List(_) => starts_string.extend([true, false]),
                flat => starts_string.extend((0..count(std::slice::from_ref(flat)).0).map(|_| false)),
            }
        }
        let mut starts_string = Vec::new();
        shapes.iter().for_each(|shape| add(shape, &mut starts_string));
        starts_string.resize(key_words(shapes) as usize, false);
        KeyHasher { starts_string }
    }

    /// Unrelated to the bits by which a table places the key that starts `record`.
    pub fn hash(&self, record: &[u64]) -> u32 {
        let is_address = |word: usize| self.starts_string[word] && record[word + 1] >> TAG_SHIFT == INTERNED as u64;
        let words = (0..self.starts_string.len()).map(|word| if is_address(word) { 0 } else { record[word] });
        (Groups::mix(words.fold(0, Groups::mix), 0) >> 48) as u32
    }
}

/// The values whose key starts `record`.
pub fn unpack_key(b: &Builder, record: Reg, shapes: &[Shape]) -> Vec<Value> {
    let mut reader = Reader { b, record, word: 0, first_flag_word: count(shapes).0, flag: 0 };
    shapes.iter().map(|shape| reader.value(shape)).collect()
}

struct Reader<'a> {
    b: &'a Builder,
    record: Reg,
    word: u32,
    first_flag_word: u32,
    flag: u32,
}

impl Reader<'_> {
    fn value(&mut self, shape: &Shape) -> Value {
        let b = self.b;
        match shape {
            Shape::Bool => Value::new(self.flag(), self.flag()),
            Shape::Int => Value::new(self.flag(), self.word(Element::I64)),
            Shape::Float => Value::new(self.flag(), self.word(Element::F64)),
            Shape::Wide => {
                Value::new(self.flag(), Wide { low: self.word(Element::I64), high: self.word(Element::I64) })
            }
            Shape::Struct(fields) => {
                Value::new(self.flag(), fields.iter().map(|field| self.value(field)).collect::<Vec<_>>())
            }
            Shape::Bytes => {
                let inline = b.add(self.record, i64::from(self.word) * 8);
                let (first, second) = (self.word(Element::I64), self.word(Element::I64));
                let tag = b.shr_unsigned(second, TAG_SHIFT);
                let valid = b.ne(tag, NULL);
                let interned = || Value::of(b, Bytes::new(b, first, b.and(second, LENGTH_BITS)));
                choose(b, b.eq(tag, INTERNED), interned, || {
                    Value::new(valid, Bytes::new(b, inline, b.select(valid, tag, 0)))
                })
            }
            Shape::List(_) => {
                let list = shape.clone();
                let encoded = self.value(&Shape::Bytes);
                call_on_datums(b, "decode_key", &[encoded], shape, move |args| {
                    Ok(decode(&list, &mut args[0].as_bytes().unwrap_or_default()))
                })
            }
        }
    }

    fn word(&mut self, element: Element) -> Reg {
        self.word += 1;
        self.b.read(word_at(self.b, element, self.record, self.word - 1))
    }

    fn flag(&mut self) -> Reg {
        let (b, word, bit) = (self.b, self.flag / FLAGS_PER_WORD as u32, self.flag % FLAGS_PER_WORD as u32);
        self.flag += 1;
        b.ne(b.and(b.read(word_at(b, Element::I64, self.record, self.first_flag_word + word)), 1i64 << bit), 0)
    }
}

fn encode(record: RecordReader, out: &mut Vec<u8>) {
    let content = record.content();
    out.push((!matches!(content, Content::Null)).into());
    match content {
        Content::Null => {}
        Content::Bool(value) => out.push(value.into()),
        Content::Int(value) => out.extend(value.to_le_bytes()),
        Content::Float(value) => out.extend(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes()),
        Content::Wide(value) => out.extend(value.to_le_bytes()),
        Content::Bytes(bytes) => {
            out.extend((bytes.len() as u32).to_le_bytes());
            out.extend_from_slice(bytes);
        }
        Content::Struct => record.parts().for_each(|field| encode(field, out)),
        Content::List => {
            out.extend((record.parts().len() as u32).to_le_bytes());
            record.parts().for_each(|item| encode(item, out));
        }
    }
}

fn decode(shape: &Shape, input: &mut &[u8]) -> Datum {
    fn take<const N: usize>(input: &mut &[u8]) -> [u8; N] {
        let (head, rest) = input.split_first_chunk().expect("a whole encoded key");
        *input = rest;
        *head
    }
    if take(input) == [0] {
        return Datum::Null;
    }
    match shape {
        Shape::Bool => Datum::Bool(take(input) != [0]),
        Shape::Int => Datum::Int(i64::from_le_bytes(take(input))),
        Shape::Float => Datum::Float(f64::from_le_bytes(take(input))),
        Shape::Wide => Datum::Wide(i128::from_le_bytes(take(input))),
        Shape::Bytes => {
            let length = u32::from_le_bytes(take(input)) as usize;
            Datum::Bytes(input.split_off(..length).expect("a whole encoded key").into())
        }
        Shape::Struct(fields) => Datum::Struct(fields.iter().map(|field| decode(field, input)).collect()),
        Shape::List(element) => {
            Datum::List((0..u32::from_le_bytes(take(input))).map(|_| decode(element, input)).collect())
        }
    }
}
