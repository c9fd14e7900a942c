//! Variants from and to JSON text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firesteel_ir::Fault;
use firesteel_library::calendar::{Pattern, Purpose, Zone};
use firesteel_library::json::{Leniency, Malformed, Reader, Token, write_string};
use firesteel_library::number::write_text;
use firesteel_library::routine::decode;
use firesteel_types::{DataType, Datum, with_stack};
use foldhash::HashSet;

use super::Variant;
use crate::records::{Scalar, excerpt};
use crate::text::fault;
use crate::time::{write_date, write_timestamp};

pub fn parse(text: &[u8]) -> Result<Variant, Fault> {
    let mut reader = Reader::new(text, Leniency::default());
    reader.value().and_then(|token| read(&mut reader, token)).map_err(|Malformed| {
        let message =
            format!("The text {} is not JSON, or repeats a key. Use `try_parse_json` for NULL.", excerpt(text));
        fault("Spark", "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message)
    })
}

fn read(reader: &mut Reader, token: Token) -> Result<Variant, Malformed> {
    Ok(match token {
        Token::Null => Variant::Null,
        Token::Bool(value) => Variant::Scalar(Datum::Bool(value), DataType::Boolean),
        Token::String(text) => Variant::Scalar(Datum::text(decode(&text.bytes())), DataType::String),
        Token::Int(text) | Token::Float(text) => number(text).ok_or(Malformed)?,
        Token::Array => {
            let mut items = Vec::new();
            while let Some(token) = reader.next_element()? {
                items.push(with_stack(|| read(reader, token))?);
            }
            Variant::Array(items)
        }
        Token::Object => {
            let (mut fields, mut seen) = (Vec::new(), HashSet::default());
            while let Some(key) = reader.next_key()? {
                let token = reader.value().ok().filter(|_| seen.insert(key.bytes())).ok_or(Malformed)?;
                fields.push((decode(&key.bytes()).into_owned(), with_stack(|| read(reader, token))?));
            }
            Variant::Object(fields)
        }
    })
}

/// A long if it can be, or else a decimal if it has no exponent, or else a double.
fn number(text: &str) -> Option<Variant> {
    let decimal = || {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let unscaled: i128 = format!("{whole}{fraction}").parse().ok()?;
        let most = DataType::MAX_PRECISION;
        let fits = unscaled.unsigned_abs() < 10_u128.pow(most.into()) && fraction.len() <= most.into();
        fits.then(|| Variant::decimal(unscaled, fraction.len() as u8))
    };
    let long = text.parse().ok().map(|value| Variant::Scalar(Datum::Int(value), DataType::Long));
    long.or_else(decimal).or_else(|| Some(Variant::Scalar(Datum::Float(text.parse().ok()?), DataType::Double)))
}

impl Variant {
    pub(super) fn to_json(&self, zone: &Zone) -> String {
        let mut out = Vec::new();
        self.write_json(zone, &mut out);
        decode(&out).into_owned()
    }

    fn write_json(&self, zone: &Zone, out: &mut Vec<u8>) {
        let (brackets, members): (_, Vec<_>) = match self {
            Variant::Null => return out.extend(b"null"),
            Variant::Scalar(value, data_type) => return write_scalar(value, data_type, zone, out),
            Variant::Array(items) => (b"[]", items.iter().map(|item| (None, item)).collect()),
            Variant::Object(fields) => (b"{}", fields.iter().map(|(key, value)| (Some(key), value)).collect()),
        };
        out.push(brackets[0]);
        for (position, (key, member)) in members.into_iter().enumerate() {
            out.extend((position > 0).then_some(b','));
            if let Some(key) = key {
                write_string(key.as_bytes(), out);
                out.push(b':');
            }
            with_stack(|| member.write_json(zone, out));
        }
        out.push(brackets[1]);
    }
}

fn write_scalar(value: &Datum, data_type: &DataType, zone: &Zone, out: &mut Vec<u8>) {
    let mut quoted = Vec::new();
    match (value, data_type) {
        (Datum::Bool(value), _) => return write_text(format_args!("{value}"), out),
        (Datum::Wide(unscaled), DataType::Decimal { scale, .. }) => {
            return out.extend(plain(*unscaled, *scale).bytes());
        }
        (Datum::Float(value), _) if value.is_finite() => return Scalar::Float(*value).write_number(data_type, out),
        (Datum::Float(value), _) => Scalar::Float(*value).write_number(data_type, &mut quoted),
        (Datum::Bytes(bytes), DataType::Binary) => quoted = STANDARD.encode(bytes).into_bytes(),
        (Datum::Int(days), DataType::Date) => write_date(*days, &mut quoted),
        (Datum::Int(local), DataType::TimestampNtz) => write_timestamp(*local, &mut quoted),
        (Datum::Int(instant), DataType::Timestamp) => {
            write_timestamp(zone.local(*instant), &mut quoted);
            Pattern::compile("xxx", Purpose::Format).iter().for_each(|it| it.format(*instant, zone, &mut quoted));
        }
        (Datum::Int(value), _) => return write_text(format_args!("{value}"), out),
        _ => return write_string(value.as_bytes().unwrap_or_default(), out),
    }
    write_string(&quoted, out);
}

/// A decimal with no exponent.
pub fn plain(unscaled: i128, scale: u8) -> String {
    let digits = format!("{:01$}", unscaled.unsigned_abs(), usize::from(scale) + 1);
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
    format!("{}{whole}{}{fraction}", if unscaled < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
}
