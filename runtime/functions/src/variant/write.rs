//! Writes the Variant encoding, with each number and offset as narrow as it can be.

use firesteel_types::{DataType, Datum, with_stack};
use foldhash::HashMap;

use super::{PRIMITIVES, TRUE_ID, Variant, basic};

const VERSION: u8 = 1;

/// The keys of all objects, numbered in the order in which they first appear.
#[derive(Default)]
struct Dictionary<'a> {
    keys: Vec<&'a str>,
    ids: HashMap<&'a str, usize>,
}

impl Variant {
    pub(super) fn encode(&self) -> Datum {
        let (mut value, mut dictionary) = (Vec::new(), Dictionary::default());
        self.write(&mut dictionary, &mut value);
        Datum::Struct(vec![Datum::Bytes(value.into()), Datum::Bytes(dictionary.encode().into())])
    }

    fn write<'a>(&'a self, dictionary: &mut Dictionary<'a>, out: &mut Vec<u8>) {
        let (basic_type, members): (_, Vec<_>) = match self {
            Variant::Null => return out.push(0),
            Variant::Scalar(value, data_type) => return write_scalar(value, data_type, out),
            Variant::Array(items) => (basic::ARRAY, items.iter().map(|item| (None, item)).collect()),
            Variant::Object(fields) => (basic::OBJECT, fields.iter().map(|(key, it)| (Some(&**key), it)).collect()),
        };
        let (start, mut entries) = (out.len(), Vec::new());
        for (key, member) in members {
            entries.push((key, key.map(|key| dictionary.id(key)), out.len() - start));
            with_stack(|| member.write(dictionary, out));
        }
        entries.sort_by_key(|(key, ..)| *key);
        let (ids, size) = (entries.iter().filter_map(|(_, id, _)| *id), out.len() - start);
        let (id_width, offset_width) = (width_of(ids.clone().max().unwrap_or(0)), width_of(size));
        let is_large = entries.len() > u8::MAX.into();
        let details = match basic_type {
            basic::OBJECT => u8::from(is_large) << 4 | (id_width - 1) << 2,
            _ => u8::from(is_large) << 2,
        };
        let mut header = vec![(details | (offset_width - 1)) << 2 | basic_type];
        write_numbers([entries.len()], if is_large { 4 } else { 1 }, &mut header);
        write_numbers(ids, id_width, &mut header);
        write_numbers(entries.iter().map(|(.., offset)| *offset).chain([size]), offset_width, &mut header);
        out.splice(start..start, header);
    }
}

fn write_scalar(value: &Datum, data_type: &DataType, out: &mut Vec<u8>) {
    let (number, tail) = match (value, data_type) {
        (Datum::Bool(value), _) => return out.push((TRUE_ID + u8::from(!value)) << 2 | basic::PRIMITIVE),
        (Datum::Bytes(text), DataType::String) if text.len() < 64 => {
            out.push((text.len() as u8) << 2 | basic::SHORT_STRING);
            return out.extend_from_slice(text);
        }
        (Datum::Bytes(bytes), _) => (bytes.len() as i128, &bytes[..]),
        (Datum::Float(value), DataType::Float) => ((*value as f32).to_bits().into(), &[][..]),
        (Datum::Float(value), _) => (value.to_bits().into(), &[][..]),
        _ => (value.as_wide().unwrap_or_default(), &[][..]),
    };
    let holds = |(of, width): &(DataType, usize)| match (of, data_type) {
        (DataType::Decimal { precision: most, .. }, DataType::Decimal { precision, .. }) => precision <= most,
        (DataType::Long, DataType::Long) => matches!(number >> (width * 8 - 1), 0 | -1),
        _ => of == data_type,
    };
    let id = PRIMITIVES.iter().position(holds).unwrap_or_default();
    let scale = if let DataType::Decimal { scale, .. } = data_type { Some(*scale) } else { None };
    out.push((id as u8) << 2 | basic::PRIMITIVE);
    out.extend(scale.into_iter().chain(number.to_le_bytes()).take(PRIMITIVES[id].1));
    out.extend_from_slice(tail);
}

impl<'a> Dictionary<'a> {
    fn id(&mut self, key: &'a str) -> usize {
        *self.ids.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }

    fn encode(&self) -> Vec<u8> {
        let (text, mut end) = (self.keys.concat(), 0);
        let width = width_of(text.len().max(self.keys.len()));
        let mut out = vec![(width - 1) << 6 | VERSION];
        write_numbers([self.keys.len(), 0], width, &mut out);
        for key in &self.keys {
            end += key.len();
            write_numbers([end], width, &mut out);
        }
        out.extend(text.bytes());
        out
    }
}

fn width_of(greatest: usize) -> u8 {
    (greatest.max(1).ilog2() / 8 + 1) as u8
}

fn write_numbers(numbers: impl IntoIterator<Item = usize>, width: u8, out: &mut Vec<u8>) {
    numbers.into_iter().for_each(|number| out.extend_from_slice(&number.to_le_bytes()[..width.into()]));
}
