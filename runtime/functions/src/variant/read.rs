//! Reads the Variant encoding. Any bytes may come from outside, so every offset is checked.

use firesteel_ir::Fault;
use firesteel_library::routine::Args;
use firesteel_types::{DataType, Datum, with_stack};

use super::{PRIMITIVES, TRUE_ID, Variant, basic, precision_of};

/// Unlike a `Fault`, it costs nothing to pass up.
pub struct Corrupt;

impl From<Corrupt> for Fault {
    fn from(_: Corrupt) -> Fault {
        Fault::new("Runtime", "MALFORMED_VARIANT", "The bytes of a variant are malformed.")
    }
}

#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// May go on past the value's end.
    value: &'a [u8],
    /// The dictionary of keys.
    metadata: &'a [u8],
}

pub enum Leaf<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal { unscaled: i128, scale: u8 },
    Bytes(&'a [u8]),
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

    /// For a routine whose first two arguments are a variant's parts.
    pub fn in_args(args: &Args<'a>) -> Encoded<'a> {
        Encoded { value: args.bytes(0), metadata: args.bytes(1) }
    }

    pub fn to_datum(self) -> Result<Datum, Corrupt> {
        Ok(Datum::Struct(vec![Datum::Bytes(self.bytes()?.into()), Datum::Bytes(self.metadata.into())]))
    }

    /// The value alone, which needs the same metadata.
    pub fn bytes(self) -> Result<&'a [u8], Corrupt> {
        self.value.get(..self.size()?).ok_or(Corrupt)
    }

    pub fn basic_type(self) -> Result<u8, Corrupt> {
        Ok(self.header()?.0)
    }

    /// An object's values with their keys, in the order of those, or an array's. Nothing for any other value.
    pub fn members(self) -> Result<Vec<(Option<&'a str>, Encoded<'a>)>, Corrupt> {
        let Some(container) = self.container()? else { return Ok(Vec::new()) };
        let member = |index: usize| {
            let key = |key| std::str::from_utf8(key?).map_err(|_| Corrupt);
            let key = (container.id_width > 0).then(|| self.key(&container, index)).map(key).transpose()?;
            Ok((key, self.member(&container, index)?))
        };
        (0..container.count).map(member).collect()
    }

    pub fn field(self, key: &str) -> Result<Option<Encoded<'a>>, Corrupt> {
        let Some(object) = self.container()?.filter(|container| container.id_width > 0) else { return Ok(None) };
        for index in 0..object.count {
            if self.key(&object, index)? == key.as_bytes() {
                return self.member(&object, index).map(Some);
            }
        }
        Ok(None)
    }

    pub fn element(self, index: usize) -> Result<Option<Encoded<'a>>, Corrupt> {
        let array = self.container()?.filter(|container| container.id_width == 0 && index < container.count);
        array.map(|array| self.member(&array, index)).transpose()
    }

    pub fn decode(self) -> Result<Variant, Corrupt> {
        let Some((leaf, data_type)) = self.leaf()? else {
            let (members, decode) = (self.members()?.into_iter(), |member: Encoded| with_stack(|| member.decode()));
            if self.basic_type()? == basic::ARRAY {
                return members.map(|(_, value)| decode(value)).collect::<Result<_, _>>().map(Variant::Array);
            }
            let field = |(key, value): (Option<&str>, _)| Ok((key.unwrap_or_default().to_owned(), decode(value)?));
            return members.map(field).collect::<Result<_, _>>().map(Variant::Object);
        };
        let value = match leaf {
            Leaf::Null => return Ok(Variant::Null),
            Leaf::Decimal { unscaled, scale } => {
                let data_type = DataType::decimal(precision_of(unscaled, scale), scale);
                return Ok(Variant::Scalar(Datum::Wide(unscaled), data_type));
            }
            Leaf::Bool(value) => Datum::Bool(value),
            Leaf::Int(value) => Datum::Int(value),
            Leaf::Float(value) => Datum::Float(value),
            Leaf::Bytes(bytes) => Datum::Bytes(bytes.into()),
        };
        Ok(Variant::Scalar(value, data_type.clone()))
    }

    /// None for an object or an array.
    pub fn leaf(self) -> Result<Option<(Leaf<'a>, &'static DataType)>, Corrupt> {
        let ((basic_type, id), bytes) = (self.header()?, self.bytes()?.get(1..).ok_or(Corrupt)?);
        let (data_type, bytes) = match basic_type {
            basic::SHORT_STRING => (&DataType::String, bytes),
            basic::PRIMITIVE => match &PRIMITIVES[usize::from(id)] {
                (data_type @ (DataType::Binary | DataType::String), width) => (data_type, &bytes[*width..]),
                (data_type, _) => (data_type, bytes),
            },
            _ => return Ok(None),
        };
        let leaf = match data_type {
            DataType::Null => Leaf::Null,
            DataType::Decimal { precision, .. } => decimal(signed(&bytes[1..]), bytes[0], *precision)?,
            DataType::Boolean => Leaf::Bool(id == TRUE_ID),
            DataType::Double => Leaf::Float(f64::from_bits(signed(bytes) as u64)),
            DataType::Float => Leaf::Float(f32::from_bits(signed(bytes) as u32).into()),
            DataType::String if !bytes.is_ascii() && std::str::from_utf8(bytes).is_err() => return Err(Corrupt),
            DataType::Binary | DataType::String => Leaf::Bytes(bytes),
            _ => Leaf::Int(signed(bytes) as i64),
        };
        Ok(Some((leaf, data_type)))
    }

    fn member(self, container: &Container, index: usize) -> Result<Encoded<'a>, Corrupt> {
        Ok(Encoded { value: self.value.get(container.start_of(index, self.value)?..).ok_or(Corrupt)?, ..self })
    }

    fn header(self) -> Result<(u8, u8), Corrupt> {
        self.value.first().map(|first| (first & 3, first >> 2)).ok_or(Corrupt)
    }

    fn size(self) -> Result<usize, Corrupt> {
        if let Some(container) = self.container()? {
            return container.start_of(container.count, self.value);
        }
        let (basic_type, details) = self.header()?;
        Ok(1 + match (basic_type, PRIMITIVES.get(usize::from(details))) {
            (basic::SHORT_STRING, _) => usize::from(details),
            (_, Some((DataType::Binary | DataType::String, width))) => width + unsigned(self.value, 1, *width)?,
            (_, primitive) => primitive.ok_or(Corrupt)?.1,
        })
    }

    fn container(self) -> Result<Option<Container>, Corrupt> {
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

    fn key(self, object: &Container, index: usize) -> Result<&'a [u8], Corrupt> {
        let id = unsigned(self.value, object.ids + index * object.id_width, object.id_width)?;
        let width = unsigned(self.metadata, 0, 1)? / 64 + 1;
        let number = |index: usize| unsigned(self.metadata, 1 + index * width, width);
        let (count, start, end) = (number(0)?, number(id + 1)?, number(id + 2)?);
        let keys = self.metadata.get(1 + (count + 2) * width..).filter(|_| id < count);
        keys.and_then(|keys| keys.get(start..end)).ok_or(Corrupt)
    }
}

impl Container {
    /// The member past the last starts at the container's end.
    fn start_of(&self, index: usize, value: &[u8]) -> Result<usize, Corrupt> {
        let place = |index: usize| self.offsets + index * self.offset_width;
        Ok(place(self.count + 1) + unsigned(value, place(index), self.offset_width)?)
    }
}

/// Spark reads a decimal without the zeros at its end.
fn decimal(mut unscaled: i128, mut scale: u8, precision: u8) -> Result<Leaf<'static>, Corrupt> {
    if scale > precision || unscaled.unsigned_abs() >= 10_u128.pow(precision.into()) {
        return Err(Corrupt);
    }
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    Ok(Leaf::Decimal { unscaled, scale })
}

fn unsigned(bytes: &[u8], start: usize, width: usize) -> Result<usize, Corrupt> {
    let bytes = bytes.get(start..start + width).ok_or(Corrupt)?;
    Ok(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn signed(bytes: &[u8]) -> i128 {
    let sign = bytes.last().map_or(0, |last| -i128::from(last >> 7));
    bytes.iter().rev().fold(sign, |number, byte| number << 8 | i128::from(*byte))
}
