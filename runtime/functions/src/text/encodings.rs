//! Text to and from bytes: character sets, Base64 and Base32.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};
use firesteel_ir::Fault;
use firesteel_library::routine::{Args, decode};
use firesteel_types::{DataType, Result};

use super::radix::write_unhex;
use super::{Compiled, TEXT_OR_BINARY, computed, fault, invalid_parameter, settle, written};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving};

const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub(super) fn declare(r: &mut Registry) {
    r.function("encode", [Text, Text]).returns(DataType::Binary).nullable().fails().body(|b, args| {
        let charset = Compiled::new(b, 1, Charset::named);
        written(b, &args, move |args, out| charset.get(args)?.encode(&args.text(0), out))
    });
    r.function("$decode", [Binary, Text]).returns(DataType::String).nullable().fails().body(|b, args| {
        let charset = Compiled::new(b, 1, Charset::named);
        written(b, &args, move |args, out| charset.get(args)?.decode(args.bytes(0), out))
    });
    r.function("decode", [Any, Any]).rest(Any).rewrite(decode_or_match);

    r.function("base64", [Binary]).returns(DataType::String).body(|b, args| written(b, &args, write_base64));
    r.function("unbase64", [Text]).returns(DataType::Binary).fails().body(|b, args| {
        written(b, &args, |args, out| {
            read_base64(without_spare_padding(args.bytes(0)), out).ok_or_else(|| malformed(args, "base64"))
        })
    });
    r.function("to_base32", [Binary]).returns(DataType::String).body(|b, args| written(b, &args, write_base32));
    r.function("from_base32", [Text]).returns(DataType::Binary).body(|b, args| written(b, &args, read_base32));
    r.function("to_binary", [Text, Constant(&Text)])
        .with_try("try_to_binary")
        .at_least(1)
        .typed(type_to_binary)
        .nullable()
        .fails()
        .body_of_all(|b, args| written(b, args, to_binary));

    r.function("is_valid_utf8", [TEXT_OR_BINARY])
        .typed(|call| original_bytes(call, DataType::Boolean))
        .nullable()
        .body(|b, args| computed(b, &args, |args| std::str::from_utf8(args.bytes(0)).is_ok()));
    r.function("make_valid_utf8", [Text]).rewrite(|call| Ok(call.arg(0)));
    r.function("validate_utf8", [TEXT_OR_BINARY])
        .with_try("try_validate_utf8")
        .typed(|call| original_bytes(call, DataType::String))
        .nullable()
        .fails()
        .body(|b, args| written(b, &args, validate));
}

/// With more than two arguments, `decode` is Oracle's: a value, pairs of key and result, and a default.
fn decode_or_match(call: &mut Resolving) -> Result<Expr> {
    if call.args.len() == 2 {
        return call.call("$decode", call.args.clone());
    }
    let mut branches = Vec::new();
    for pair in call.args[1..].chunks(2) {
        if let [key, _] = pair {
            branches.push(call.call("<=>", [call.arg(0), key.clone()])?);
        }
        branches.extend(pair.last().cloned());
    }
    call.call("when", branches)
}

/// A cast to text repairs its bytes, so a test of them must look behind it.
fn original_bytes(call: &mut Resolving, result: DataType) -> Result<DataType> {
    if call.args[0].is_call("cast") && *call.args[0].args()[0].data_type() == DataType::Binary {
        call.args[0] = call.args[0].args()[0].clone();
    }
    Ok(result)
}

fn validate(args: &Args, out: &mut Vec<u8>) -> Result<(), Fault> {
    let invalid = |_| {
        fault(
            "IllegalArgument",
            "INVALID_UTF8_STRING",
            format!("Invalid UTF8 byte sequence found in string: {}.", args.bytes(0).escape_ascii()),
        )
    };
    std::str::from_utf8(args.bytes(0)).map(|text| out.extend(text.bytes())).map_err(invalid)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Charset {
    Ascii,
    Latin1,
    Utf8,
    Utf16,
    Utf16Big,
    Utf16Little,
    Utf32,
}

const CHARSETS: [(&str, Charset); 7] = [
    ("US-ASCII", Charset::Ascii),
    ("ISO-8859-1", Charset::Latin1),
    ("UTF-8", Charset::Utf8),
    ("UTF-16", Charset::Utf16),
    ("UTF-16BE", Charset::Utf16Big),
    ("UTF-16LE", Charset::Utf16Little),
    ("UTF-32", Charset::Utf32),
];

impl Charset {
    fn named(name: &str) -> Result<Charset, Fault> {
        CHARSETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, charset)| *charset).ok_or_else(
            || {
                let known = CHARSETS.map(|(known, _)| known).join(", ");
                invalid_parameter(
                    "INVALID_PARAMETER_VALUE.CHARSET",
                    "charset",
                    format_args!("expects one of {known}, but got {name}"),
                )
            },
        )
    }

    fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), Fault> {
        match self {
            Charset::Ascii if !text.is_ascii() => return Err(self.malformed()),
            Charset::Ascii | Charset::Utf8 => out.extend(text.bytes()),
            Charset::Latin1 => {
                return text
                    .chars()
                    .try_for_each(|letter| u8::try_from(letter).map(|byte| out.push(byte)))
                    .map_err(|_| self.malformed());
            }
            Charset::Utf16 | Charset::Utf16Big => {
                let mark = (self == Charset::Utf16 && !text.is_empty()).then_some(0xFEFF);
                out.extend(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes));
            }
            Charset::Utf16Little => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Charset::Utf32 => out.extend(text.chars().flat_map(|letter| u32::from(letter).to_be_bytes())),
        }
        Ok(())
    }

    fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
            (units, []) => char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok).collect(),
            _ => None,
        };
        let utf32 = |bytes: &[u8], unit: fn([u8; 4]) -> u32| match bytes.as_chunks() {
            (units, []) => units.iter().copied().map(unit).map(char::from_u32).collect(),
            _ => None,
        };
        let text: Option<String> = match (self, bytes) {
            (Charset::Ascii, _) => bytes.is_ascii().then(|| decode(bytes).into_owned()),
            (Charset::Latin1, _) => Some(bytes.iter().copied().map(char::from).collect()),
            (Charset::Utf8, _) => String::from_utf8(bytes.to_vec()).ok(),
            (Charset::Utf16, [0xFF, 0xFE, units @ ..]) | (Charset::Utf16Little, units) => {
                utf16(units, u16::from_le_bytes)
            }
            (Charset::Utf16, [0xFE, 0xFF, units @ ..] | units) | (Charset::Utf16Big, units) => {
                utf16(units, u16::from_be_bytes)
            }
            (Charset::Utf32, [0xFF, 0xFE, 0, 0, units @ ..]) => utf32(units, u32::from_le_bytes),
            (Charset::Utf32, [0, 0, 0xFE, 0xFF, units @ ..] | units) => utf32(units, u32::from_be_bytes),
        };
        text.map(|text| out.extend(text.bytes())).ok_or_else(|| self.malformed())
    }

    fn malformed(self) -> Fault {
        let name = CHARSETS[self as usize].0;
        fault("Runtime", "MALFORMED_CHARACTER_CODING", format!("Invalid value found when coding with {name}."))
    }
}

/// In lines of 76 characters, as MIME has it.
fn write_base64(args: &Args, out: &mut Vec<u8>) {
    for (index, chunk) in args.bytes(0).chunks(57).enumerate() {
        let mut line = [0; 76];
        let length = STANDARD.encode_slice(chunk, &mut line).expect("57 bytes make 76 characters");
        out.extend_from_slice(if index == 0 { b"" } else { b"\r\n" });
        out.extend_from_slice(&line[..length]);
    }
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

fn without_spare_padding(text: &[u8]) -> &[u8] {
    let end = text.iter().position(|byte| *byte == b'=').unwrap_or(text.len());
    if text.len() - end < 2 || text[end..].iter().any(|byte| *byte != b'=') {
        return text;
    }
    let symbols = text[..end].iter().filter(|byte| is_base64(byte)).count();
    if symbols % 4 == 0 { text } else { &text[..end] }
}

/// Passes over what is not in the alphabet. Padding may be left out, but not cut short.
fn read_base64(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let symbols: Vec<u8> = text.iter().copied().filter(is_base64).collect();
    (!symbols.ends_with(b"=") || symbols.len().is_multiple_of(4)).then(|| LENIENT.decode_vec(symbols, out).ok())?
}

fn write_base32(args: &Args, out: &mut Vec<u8>) {
    for chunk in args.bytes(0).chunks(5) {
        let bits = chunk.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte)) << (8 * (5 - chunk.len()));
        let symbol = |index: usize| {
            if index * 5 < chunk.len() * 8 { BASE32[(bits >> (35 - 5 * index)) as usize & 31] } else { b'=' }
        };
        out.extend((0..8).map(symbol));
    }
}

/// Passes over what is not in the alphabet, in either case, and stops at padding.
fn read_base32(args: &Args, out: &mut Vec<u8>) {
    let symbols = args.bytes(0).iter().take_while(|byte| **byte != b'=');
    let (mut bits, mut count) = (0_usize, 0);
    for value in symbols.filter_map(|symbol| BASE32.iter().position(|known| known.eq_ignore_ascii_case(symbol))) {
        (bits, count) = (bits << 5 | value, count + 5);
        if count >= 8 {
            count -= 8;
            out.push((bits >> count) as u8);
        }
    }
}

fn type_to_binary(call: &mut Resolving) -> Result<DataType> {
    let format = settle(call, 1)?.and_then(|format| format.as_str().map(str::to_ascii_lowercase));
    if call.name == "to_binary" && format.is_some_and(|format| !["hex", "utf-8", "utf8", "base64"].contains(&&*format))
    {
        return Err(
            call.mismatch("INVALID_ARG_VALUE", "The fmt value must be one of 'hex', 'utf-8', 'utf8', or 'base64'.")
        );
    }
    Ok(DataType::Binary)
}

fn to_binary(args: &Args, out: &mut Vec<u8>) -> Result<(), Fault> {
    let (text, format) =
        (args.bytes(0), if args.count() == 2 { args.text(1).to_ascii_lowercase() } else { "hex".into() });
    let converted = match &*format {
        "hex" => write_unhex(text, out),
        "base64" if text.iter().all(|byte| is_base64(byte) || byte.is_ascii_whitespace()) => read_base64(text, out),
        "utf-8" | "utf8" => return Charset::Utf8.encode(&args.text(0), out),
        _ => None,
    };
    converted.ok_or_else(|| malformed(args, &format))
}

fn malformed(args: &Args, format: &str) -> Fault {
    let message = format!(
        "The value '{}' ('{format}') cannot be converted to \"BINARY\" because it is malformed. Use `try_to_binary` to tolerate malformed input and return NULL instead.",
        args.text(0)
    );
    fault("IllegalArgument", "CONVERSION_INVALID_INPUT", message)
}
