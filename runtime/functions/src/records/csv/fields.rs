//! Reads a field's text as a value of a given type, and finds the type that a column's texts share.

use firesteel_library::number::{parse_java_double, parse_java_float};
use firesteel_types::{Config, DataType, Options, Result};

use super::Form;
use crate::records::values::integer;
use crate::records::{Scalar, TimeFormats};

#[derive(Clone)]
pub struct FieldParser {
    null: Vec<u8>,
    /// What an empty pair of quotes stands for.
    empty: Vec<u8>,
    specials: [(Vec<u8>, f64); 3],
    times: TimeFormats,
    infers_dates: bool,
}

impl FieldParser {
    pub fn new(options: &Options, config: &Config) -> Result<FieldParser> {
        let text = |name, default| Vec::from(options.get(name).unwrap_or(default));
        let times = TimeFormats::for_reading(options, config)?;
        Ok(FieldParser {
            null: text("nullValue", ""),
            empty: text("emptyValue", ""),
            specials: [
                (text("nanValue", "NaN"), f64::NAN),
                (text("positiveInf", "Inf"), f64::INFINITY),
                (text("negativeInf", "-Inf"), f64::NEG_INFINITY),
            ],
            infers_dates: options.flag("preferDate", true)? && !times.is_legacy,
            times,
        })
    }

    /// What a token stands for, or `None` for NULL.
    #[inline(always)]
    pub fn content<'a>(&'a self, text: &'a [u8], form: Form) -> Option<&'a [u8]> {
        let text = match text {
            [] if form == Form::Bare => return None,
            [] => &self.empty,
            _ => text,
        };
        (text.len() != self.null.len() || *text != self.null).then_some(text)
    }

    /// `None` if `text` is not a value of the type.
    #[inline(always)]
    pub fn parse<'a>(&self, text: &'a [u8], data_type: &DataType) -> Option<Scalar<'a>> {
        Some(match data_type {
            DataType::String | DataType::Binary => Scalar::Bytes(text),
            DataType::Long => Scalar::Int(integer(text)?),
            DataType::Integer => Scalar::Int(i32::try_from(integer(text)?).ok()?.into()),
            DataType::Double => Scalar::Float(self.special(text).or_else(|| parse_java_double(text))?),
            _ => return self.parse_rarer(text, data_type),
        })
    }

    fn parse_rarer(&self, text: &[u8], data_type: &DataType) -> Option<Scalar<'static>> {
        Some(match data_type {
            DataType::Byte => Scalar::Int(i8::try_from(integer(text)?).ok()?.into()),
            DataType::Short => Scalar::Int(i16::try_from(integer(text)?).ok()?.into()),
            DataType::Float => Scalar::Float(self.special(text).or_else(|| parse_java_float(text).map(f64::from))?),
            DataType::Boolean if text.eq_ignore_ascii_case(b"true") => Scalar::Bool(true),
            DataType::Boolean if text.eq_ignore_ascii_case(b"false") => Scalar::Bool(false),
            DataType::Decimal { precision, scale } => Scalar::decimal(text, *precision, *scale)?,
            DataType::Null => Scalar::Null,
            _ => Scalar::Int(self.times.parse(text, data_type)?),
        })
    }

    #[inline(always)]
    fn special(&self, text: &[u8]) -> Option<f64> {
        self.specials.iter().find(|(spelling, _)| spelling == text).map(|(_, value)| *value)
    }

    /// Widens a column's type, at first `Null`, to hold `text`. As in Spark, no narrower type is tried.
    pub fn widen(&self, so_far: &mut DataType, text: Option<&[u8]>) {
        use DataType::{Boolean, Date, Decimal, Double, Integer, Long, Null, String, Timestamp};
        let Some(text @ [_, ..]) = text else { return };
        let fits = |data_type: &DataType| match data_type {
            Date => self.infers_dates && self.times.is_plainly_date(text),
            Timestamp => self.times.is_plainly_timestamp(text),
            _ => self.parse(text, data_type).is_some(),
        };
        let first_of = |types: &[DataType]| types.iter().find(|data_type| fits(data_type)).cloned();
        let found = match so_far {
            String => return,
            Integer | Long | Double | Date | Timestamp | Boolean if fits(so_far) => return,
            Null | Integer | Long => first_of(&[Integer, Long]).or_else(|| whole_decimal(text)),
            Decimal { .. } => whole_decimal(text),
            _ => None,
        };
        let found = found.or_else(|| match so_far {
            Null => first_of(&[Double, Date, Timestamp, Boolean]),
            Date => first_of(&[Timestamp]),
            _ => first_of(&[Double]),
        });
        *so_far = self.common_type(so_far, &found.unwrap_or(String));
    }

    pub fn common_type(&self, left: &DataType, right: &DataType) -> DataType {
        use DataType::{Date, Decimal, Double, Integer, Long, Null, Timestamp};
        let digits = |data_type: &DataType| match data_type {
            Integer => 10,
            Decimal { precision, .. } => *precision,
            _ => 20,
        };
        match (left, right) {
            (Null, only) | (only, Null) => only.clone(),
            _ if left == right => left.clone(),
            (Date, Timestamp) | (Timestamp, Date) if self.times.reads_dates_as_timestamps() => Timestamp,
            _ if !left.is_numeric() || !right.is_numeric() => DataType::String,
            (Double, _) | (_, Double) => Double,
            (Integer, Long) | (Long, Integer) => Long,
            _ => DataType::decimal(digits(left).max(digits(right)), 0),
        }
    }
}

/// The decimal type of a number that has no fraction and no exponent.
pub fn whole_decimal(text: &[u8]) -> Option<DataType> {
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let digits = digits.strip_suffix(b".").unwrap_or(digits);
    let precision = digits.iter().skip_while(|&&digit| digit == b'0').count().max(1);
    let is_whole = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    (is_whole && precision <= DataType::MAX_PRECISION.into()).then(|| DataType::decimal(precision as u8, 0))
}
