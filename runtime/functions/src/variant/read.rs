//! Reads the Variant encoding. Any bytes may come from outside, so every offset is checked.

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum, with_stack};

use super::{PRIMITIVES, TRUE_ID, Variant, basic};

const MALFORMED: Fault = Fault::new("Runtime", "MALFORMED_VARIANT", "The bytes of a variant are malformed.");

#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// May go on past the value's end.
    value: &'a [u8],
    /// The dictionary of keys.
    metadata: &'a [u8],
}

/// Where the parts of an object or an array lie. An array's key ids have no width.
struct Container {
    count: usize,
    ids: usize,
    id_width: usize,
    offsets: usize,
    offset_width: usize,
}

impl<'a> Encoded<'a> {
    pub fn of(variant: &'a Datum) -> Encoded<'a> {
        let part = |index: usize| variant.as_items().and_then(|parts| parts[index].as_bytes()).unwrap_or_default();
        Encoded { value: part(0), metadata: part(1) }
    }

    pub fn to_datum(self) -> Result<Datum, Fault> {
        let value = self.value.get(..self.size()?).ok_or(MALFORMED)?;
        Ok(Datum::Struct(vec![Datum::Bytes(value.into()), Datum::Bytes(self.metadata.into())]))
    }

    pub fn is_null(self) -> bool {
        self.value.first() == Some(&0)
    }

    pub fn basic_type(self) -> Result<u8, Fault> {
        Ok(self.header()?.0)
    }

    /// An object's values with their keys, in the order of those, or an array's. Nothing for any other value.
    pub fn members(self) -> Result<Vec<(Option<&'a str>, Encoded<'a>)>, Fault> {
        let Some(container) = self.container()? else { return Ok(Vec::new()) };
        let member = |index: usize| {
            let id = unsigned(self.value, container.ids + index * container.id_width, container.id_width)?;
            let key = (container.id_width > 0).then(|| self.key(id)).transpose()?;
            let value = self.value.get(container.start_of(index, self.value)?..).ok_or(MALFORMED)?;
            Ok((key, Encoded { value, ..self }))
        };
        (0..container.count).map(member).collect()
    }

    pub fn decode(self) -> Result<Variant, Fault> {
        let members = self.members()?.into_iter();
        let decode = |member: Encoded| with_stack(|| member.decode());
        match self.basic_type()? {
            basic::ARRAY => members.map(|(_, value)| decode(value)).collect::<Result<_, _>>().map(Variant::Array),
            basic::OBJECT => members
                .map(|(key, value)| Ok((key.unwrap_or_default().to_owned(), decode(value)?)))
                .collect::<Result<_, _>>()
                .map(Variant::Object),
            _ => self.scalar(),
        }
    }

    fn scalar(self) -> Result<Variant, Fault> {
        let ((basic_type, id), bytes) = (self.header()?, self.value.get(1..self.size()?).ok_or(MALFORMED)?);
        let text = |bytes| std::str::from_utf8(bytes).map(Datum::text).map_err(|_| MALFORMED);
        if basic_type == basic::SHORT_STRING {
            return Ok(Variant::Scalar(text(bytes)?, DataType::String));
        }
        let data_type = PRIMITIVES[usize::from(id)].0.clone();
        let value = match data_type {
            DataType::Null => return Ok(Variant::Null),
            DataType::Decimal { precision, .. } => return decimal(signed(&bytes[1..]), bytes[0], precision),
            DataType::Boolean => Datum::Bool(id == TRUE_ID),
            DataType::Double => Datum::Float(f64::from_bits(signed(bytes) as u64)),
            DataType::Float => Datum::Float(f32::from_bits(signed(bytes) as u32).into()),
            DataType::Binary => Datum::Bytes(bytes[4..].into()),
            DataType::String => text(&bytes[4..])?,
            _ => Datum::Int(signed(bytes) as i64),
        };
        Ok(Variant::Scalar(value, data_type))
    }

    fn header(self) -> Result<(u8, u8), Fault> {
        self.value.first().map(|first| (first & 3, first >> 2)).ok_or(MALFORMED)
    }

    fn size(self) -> Result<usize, Fault> {
        if let Some(container) = self.container()? {
            return container.start_of(container.count, self.value);
        }
        let (basic_type, details) = self.header()?;
        Ok(1 + match (basic_type, PRIMITIVES.get(usize::from(details))) {
            (basic::SHORT_STRING, _) => usize::from(details),
            (_, Some((DataType::Binary | DataType::String, width))) => width + unsigned(self.value, 1, *width)?,
            (_, primitive) => primitive.ok_or(MALFORMED)?.1,
        })
    }

    fn container(self) -> Result<Option<Container>, Fault> {
        let (basic_type, details) = self.header()?;
        let width = |bits: u8| usize::from(bits & 3) + 1;
        let (is_large, id_width) = match basic_type {
            basic::OBJECT => (details & 16 != 0, width(details >> 2)),
            basic::ARRAY => (details & 4 != 0, 0),
            _ => return Ok(None),
        };
        let ids = if is_large { 5 } else { 2 };
        let count = unsigned(self.value, 1, ids - 1)?;
        Ok(Some(Container { count, ids, id_width, offsets: ids + count * id_width, offset_width: width(details) }))
    }

    fn key(self, id: usize) -> Result<&'a str, Fault> {
        let width = unsigned(self.metadata, 0, 1)? / 64 + 1;
        let number = |index: usize| unsigned(self.metadata, 1 + index * width, width);
        let (count, start, end) = (number(0)?, number(id + 1)?, number(id + 2)?);
        let keys = self.metadata.get(1 + (count + 2) * width..).filter(|_| id < count);
        keys.and_then(|keys| std::str::from_utf8(keys.get(start..end)?).ok()).ok_or(MALFORMED)
    }
}

impl Container {
    /// The member past the last starts at the container's end.
    fn start_of(&self, index: usize, value: &[u8]) -> Result<usize, Fault> {
        let place = |index: usize| self.offsets + index * self.offset_width;
        Ok(place(self.count + 1) + unsigned(value, place(index), self.offset_width)?)
    }
}

/// Spark reads a decimal without the zeros at its end.
fn decimal(mut unscaled: i128, mut scale: u8, precision: u8) -> Result<Variant, Fault> {
    if scale > precision || unscaled.unsigned_abs() >= 10_u128.pow(precision.into()) {
        return Err(MALFORMED);
    }
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    Ok(Variant::decimal(unscaled, scale))
}

fn unsigned(bytes: &[u8], start: usize, width: usize) -> Result<usize, Fault> {
    let bytes = bytes.get(start..start + width).ok_or(MALFORMED)?;
    Ok(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn signed(bytes: &[u8]) -> i128 {
    let sign = bytes.last().map_or(0, |last| -i128::from(last >> 7));
    bytes.iter().rev().fold(sign, |number, byte| number << 8 | i128::from(*byte))
}
