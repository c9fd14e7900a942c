//! Finds the type that holds every value seen so far.

use firesteel_library::json::{Leniency, Malformed, Reader, Token};
use firesteel_types::{Config, DataType, Field, Options, Result};
use foldhash::HashMap;

use crate::records::TimeFormats;
use crate::records::values::integer;

pub struct Inference {
    leniency: Leniency,
    primitives_as_strings: bool,
    prefers_decimal: bool,
    drops_nulls: bool,
    /// Present if strings may be timestamps.
    times: Option<TimeFormats>,
}

pub enum Inferred {
    /// `Null` until something is seen.
    Scalar(DataType),
    Struct(HashMap<Box<[u8]>, Inferred>),
    Array(Box<Inferred>),
}

impl Default for Inferred {
    fn default() -> Inferred {
        Inferred::Scalar(DataType::Null)
    }
}

impl Inference {
    pub fn new(options: &Options, config: &Config) -> Result<Inference> {
        Ok(Inference {
            leniency: super::leniency(options)?,
            primitives_as_strings: options.flag("primitivesAsString", false)?,
            prefers_decimal: options.flag("prefersDecimal", false)?,
            drops_nulls: options.flag("dropFieldIfAllNull", false)?,
            times: options
                .flag("inferTimestamp", false)?
                .then(|| TimeFormats::for_reading(options, config))
                .transpose()?,
        })
    }

    /// Takes in the first value of `text`. One that is malformed changes nothing.
    pub fn add_value(&self, so_far: &mut Inferred, text: &[u8]) -> Result<(), Malformed> {
        self.run(text, |pass, token| pass.widen(so_far, token))
    }

    /// Takes in a file's record, which must be an object or an array of them.
    pub fn add_rows(&self, so_far: &mut Inferred, record: &[u8]) -> Result<(), Malformed> {
        self.run(record, |pass, token| pass.widen_rows(so_far, token))
    }

    fn run<'a>(
        &self,
        text: &'a [u8],
        widen: impl FnOnce(&mut Pass<'a, '_>, Token<'a>) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let reader = Reader::new(text, self.leniency);
        let mut pass = Pass { inference: self, unchecked: Some(reader.clone()), reader };
        if pass.reader.is_finished() {
            return Ok(());
        }
        pass.reader.value().and_then(|token| widen(&mut pass, token))
    }

    /// With fields in order of their names. `None` for a struct with no fields.
    pub fn settle(&self, inferred: Inferred) -> Option<DataType> {
        match inferred {
            Inferred::Scalar(DataType::Null) => (!self.drops_nulls).then_some(DataType::String),
            Inferred::Scalar(data_type) => Some(data_type),
            Inferred::Array(element) => Some(DataType::array(self.settle(*element)?, true)),
            Inferred::Struct(members) => {
                let named = members.into_iter().filter(|(name, _)| !name.is_empty());
                let field = |(name, inner): (Box<[u8]>, _)| {
                    Some(Field::new(String::from_utf8_lossy(&name), self.settle(inner)?, true))
                };
                let mut fields: Vec<_> = named.filter_map(field).collect();
                fields.sort_by(|left, right| left.name.encode_utf16().cmp(right.name.encode_utf16()));
                (!fields.is_empty()).then(|| DataType::Struct(fields.into()))
            }
        }
    }

    #[inline]
    fn scalar_type(&self, token: Token) -> DataType {
        match token {
            Token::Null => DataType::Null,
            Token::String(text) => match (&*text.bytes(), &self.times) {
                ([], _) => DataType::Null,
                (text, _) if self.prefers_decimal && decimal_type(text).is_some() => {
                    decimal_type(text).unwrap_or(DataType::String)
                }
                (text, Some(times)) if times.is_plainly_timestamp(text) => DataType::Timestamp,
                _ => DataType::String,
            },
            _ if self.primitives_as_strings => DataType::String,
            Token::Int(text) if integer(text.as_bytes()).is_some() => DataType::Long,
            Token::Float(_) if !self.prefers_decimal => DataType::Double,
            Token::Int(text) | Token::Float(text) => decimal_type(text.as_bytes()).unwrap_or(DataType::Double),
            Token::Bool(_) => DataType::Boolean,
            Token::Array | Token::Object => DataType::String,
        }
    }
}

/// One record's widening of a type.
struct Pass<'a, 'i> {
    inference: &'i Inference,
    reader: Reader<'a>,
    /// The record from its start, until it is known to be sound. Most records change nothing, and need no check.
    unchecked: Option<Reader<'a>>,
}

impl Pass<'_, '_> {
    fn widen_rows(&mut self, so_far: &mut Inferred, token: Token) -> Result<(), Malformed> {
        match token {
            Token::Object | Token::Null => self.widen(so_far, token),
            Token::Array => {
                while let Some(element) = self.reader.next_element()? {
                    self.widen_rows(so_far, element)?;
                }
                Ok(())
            }
            _ => Err(Malformed),
        }
    }

    fn widen(&mut self, so_far: &mut Inferred, token: Token) -> Result<(), Malformed> {
        match (&mut *so_far, token) {
            (Inferred::Struct(members), Token::Object) => {
                while let Some(key) = self.reader.next_key()? {
                    let (key, value) = (key.bytes(), self.reader.value()?);
                    match members.get_mut(&*key) {
                        Some(member) => self.widen(member, value)?,
                        None => {
                            self.check()?;
                            self.widen(members.entry(key.into()).or_default(), value)?;
                        }
                    }
                }
            }
            (Inferred::Array(inner), Token::Array) => {
                while let Some(element) = self.reader.next_element()? {
                    self.widen(inner, element)?;
                }
            }
            (Inferred::Scalar(DataType::Null), Token::Object | Token::Array) => {
                self.check()?;
                *so_far = if token == Token::Object {
                    Inferred::Struct(HashMap::default())
                } else {
                    Inferred::Array(Box::default())
                };
                self.widen(so_far, token)?;
            }
            _ => {
                self.reader.skip(token)?;
                let found = self.inference.scalar_type(token);
                let is_known =
                    matches!(so_far, Inferred::Scalar(known) if *known == found || *known == DataType::String);
                if !is_known && found != DataType::Null {
                    let mut widened = match so_far {
                        Inferred::Scalar(known) => Inferred::Scalar(known.clone()),
                        _ => Inferred::Scalar(DataType::String),
                    };
                    widened.absorb(Inferred::Scalar(found));
                    if !matches!((&*so_far, &widened), (Inferred::Scalar(old), Inferred::Scalar(new)) if old == new) {
                        self.check()?;
                        *so_far = widened;
                    }
                }
            }
        }
        Ok(())
    }

    fn check(&mut self) -> Result<(), Malformed> {
        let Some(mut reader) = self.unchecked.take() else { return Ok(()) };
        reader.value().and_then(|token| reader.skip(token)).map(drop)
    }
}

impl Inferred {
    /// A struct of one string.
    pub fn of_text_field(name: &str) -> Inferred {
        Inferred::Struct([(name.as_bytes().into(), Inferred::Scalar(DataType::String))].into_iter().collect())
    }

    pub fn absorb(&mut self, other: Inferred) {
        match (&mut *self, other) {
            (_, Inferred::Scalar(DataType::Null)) => {}
            (Inferred::Scalar(DataType::Null), other) => *self = other,
            (Inferred::Scalar(ours), Inferred::Scalar(theirs)) => *ours = common_type(ours, &theirs),
            (Inferred::Array(ours), Inferred::Array(theirs)) => ours.absorb(*theirs),
            (Inferred::Struct(ours), Inferred::Struct(theirs)) => {
                theirs.into_iter().for_each(|(name, member)| ours.entry(name).or_default().absorb(member));
            }
            _ => *self = Inferred::Scalar(DataType::String),
        }
    }
}

fn common_type(left: &DataType, right: &DataType) -> DataType {
    let digits = |data_type: &DataType| match *data_type {
        DataType::Long => Some((20, 0)),
        DataType::Decimal { precision, scale } => Some((precision - scale, scale)),
        _ => None,
    };
    match digits(left).zip(digits(right)).map(|(left, right)| (left.0.max(right.0), left.1.max(right.1))) {
        _ if left == right => left.clone(),
        Some((whole, scale)) if whole + scale <= DataType::MAX_PRECISION => DataType::decimal(whole + scale, scale),
        _ if left.is_numeric() && right.is_numeric() => DataType::Double,
        _ => DataType::String,
    }
}

/// The narrowest decimal that holds a number written without an exponent.
fn decimal_type(text: &[u8]) -> Option<DataType> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, fraction) = unsigned.split_at(unsigned.iter().position(|&byte| byte == b'.').unwrap_or(unsigned.len()));
    let fraction = fraction.get(1..).unwrap_or_default();
    let precision = (whole.iter().skip_while(|&&digit| digit == b'0').count() + fraction.len()).max(1);
    let is_number = whole.len() + fraction.len() > 0 && whole.iter().chain(fraction).all(u8::is_ascii_digit);
    (is_number && precision <= DataType::MAX_PRECISION.into())
        .then(|| DataType::decimal(precision as u8, fraction.len() as u8))
}
