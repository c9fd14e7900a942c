//! Variants from and to JSON text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firesteel_ir::Fault;
use firesteel_library::calendar::{Pattern, Purpose, Zone};
use firesteel_library::decimal;
use firesteel_library::json::{Leniency, Malformed, Reader, Token, write_string};
use firesteel_library::number::write_text;
use firesteel_library::routine::decode;
use firesteel_types::{DataType, Datum, with_stack};

use super::write::Writer;
use super::{Variant, basic};
use crate::records::{Scalar, excerpt};
use crate::text::fault;
use crate::time::{write_date, write_timestamp};

pub fn parse(text: &[u8], writer: &mut Writer) -> Result<(), Fault> {
    let mut reader = Reader::new(text, Leniency::default());
    copy_value(&mut reader, writer).map_err(|Malformed| {
        let message =
            format!("The text {} is not JSON, or repeats a key. Use `try_parse_json` for NULL.", excerpt(text));
        fault("Spark", "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message)
    })
}

#[inline(always)]
fn copy_value(reader: &mut Reader, writer: &mut Writer) -> Result<(), Malformed> {
    match reader.value()? {
        Token::Null => writer.null(),
        Token::Bool(value) => writer.boolean(value),
        Token::String(text) => writer.text(decode(&text.bytes()).as_bytes()),
        Token::Int(text) | Token::Float(text) => write_number(text, writer).ok_or(Malformed)?,
        Token::Array => with_stack(|| copy_members(reader, basic::ARRAY, writer))?,
        Token::Object => with_stack(|| copy_members(reader, basic::OBJECT, writer))?,
    }
    Ok(())
}

fn copy_members(reader: &mut Reader, basic_type: u8, writer: &mut Writer) -> Result<(), Malformed> {
    let opened = writer.open(basic_type);
    loop {
        match basic_type {
            basic::OBJECT if let Some(key) = reader.next_key()? => writer.member(Some(decode(&key.bytes()).as_bytes())),
            basic::ARRAY if reader.has_element()? => writer.member(None),
            _ => return writer.close(opened).map_err(|_| Malformed),
        }
        copy_value(reader, writer)?;
    }
}

/// A long if it can be, or else a decimal if it has no exponent, or else a double.
fn write_number(text: &str, writer: &mut Writer) -> Option<()> {
    let decimal = || {
        let (most, fraction) = (DataType::MAX_PRECISION, text.split_once('.').map_or("", |(_, fraction)| fraction));
        let scale = u8::try_from(fraction.len()).ok().filter(|scale| *scale <= most && !text.contains(['e', 'E']))?;
        Some((Datum::Wide(decimal::parse(text.as_bytes(), most, scale).ok()?), DataType::decimal(most, scale)))
    };
    match text.parse() {
        Ok(long) => writer.long(long),
        Err(_) if let Some((unscaled, data_type)) = decimal() => writer.scalar(&unscaled, &data_type),
        Err(_) => writer.scalar(&Datum::Float(text.parse().ok()?), &DataType::Double),
    }
    Some(())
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
            return decimal::write(*unscaled, *scale, out);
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
