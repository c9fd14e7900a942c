//! Writes values as JSON, with no blanks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firesteel_library::json::{Malformed, Reader, Token, write_string};
use firesteel_types::{Config, DataType, Error, Options, Result};

use crate::records::{Scalar, Source, TimeFormats};

pub struct Printer {
    root: Node,
    times: TimeFormats,
    omits_nulls: bool,
}

struct Node {
    data_type: DataType,
    is_integral: bool,
    /// For a struct's field, like `"name":`.
    label: Vec<u8>,
    /// The same with padding, if it fits: a block of fixed size is copied without a call.
    short_label: Option<[u8; 16]>,
    /// A struct's fields, an array's element, or a map's key and value.
    inner: Vec<Node>,
}

impl Node {
    fn new(data_type: &DataType, name: &str) -> Result<Node> {
        let inner = match data_type {
            DataType::Struct(fields) => {
                fields.iter().map(|field| Node::new(&field.data_type, &field.name)).collect::<Result<_>>()?
            }
            DataType::Array { element, .. } => vec![Node::new(element, "")?],
            DataType::Map { key, .. } if key.is_nested() => {
                return Err(Error::unsupported(format_args!("JSON for a map whose keys are {key}")));
            }
            DataType::Map { key, value, .. } => vec![Node::new(key, "")?, Node::new(value, "")?],
            _ => Vec::new(),
        };
        let label = label(name);
        let short_label = (label.len() <= 16).then(|| std::array::from_fn(|at| label.get(at).copied().unwrap_or(0)));
        Ok(Node { data_type: data_type.clone(), is_integral: data_type.is_integral(), label, short_label, inner })
    }
}

/// A key as it is written, like `"name":`.
pub fn label(name: &str) -> Vec<u8> {
    let mut label = Vec::new();
    write_string(name.as_bytes(), &mut label);
    label.push(b':');
    label
}

impl Printer {
    pub fn new(data_type: &DataType, options: &Options, config: &Config) -> Result<Printer> {
        if options.flag("pretty", false)? {
            return Err(Error::unsupported("the option `pretty`"));
        }
        Ok(Printer {
            root: Node::new(data_type, "")?,
            times: TimeFormats::for_writing(options, config)?,
            omits_nulls: options.flag_or("ignoreNullFields", config, "spark.sql.jsonGenerator.ignoreNullFields")?,
        })
    }

    pub fn print<'a>(&self, value: impl Source<'a>, out: &mut Vec<u8>) {
        self.value(&self.root, value, value.scalar(&self.root.data_type), out);
    }

    /// Prints a struct that is given as its fields.
    pub fn print_fields<'a>(&self, fields: impl Iterator<Item = impl Source<'a>>, out: &mut Vec<u8>) {
        self.object(&self.root, fields, out);
    }

    #[inline(always)]
    fn value<'a>(&self, node: &Node, value: impl Source<'a>, scalar: Option<Scalar>, out: &mut Vec<u8>) {
        let data_type = &node.data_type;
        match scalar {
            None => self.nested(node, value, out),
            Some(Scalar::Null) => out.extend_from_slice(b"null"),
            Some(Scalar::Bytes(text)) if matches!(data_type, DataType::String) => write_string(text, out),
            Some(Scalar::Bytes(bytes)) => write_string(STANDARD.encode(bytes).as_bytes(), out),
            Some(Scalar::Int(time)) if !node.is_integral => quoted(out, |out| self.times.write(time, data_type, out)),
            Some(number) => write_number(number, data_type, out),
        }
    }

    fn nested<'a>(&self, node: &Node, value: impl Source<'a>, out: &mut Vec<u8>) {
        match (&node.data_type, &node.inner[..]) {
            (DataType::Array { .. }, [inner]) => {
                out.push(b'[');
                for element in value.parts() {
                    self.value(inner, element, element.scalar(&inner.data_type), out);
                    out.push(b',');
                }
                close(b']', out);
            }
            (DataType::Map { .. }, [keys, values]) => {
                out.push(b'{');
                for mut entry in value.parts().map(Source::parts) {
                    let (Some(key), Some(value)) = (entry.next(), entry.next()) else { continue };
                    match key.scalar(&keys.data_type).unwrap_or(Scalar::Null) {
                        Scalar::Bytes(text) => write_string(String::from_utf8_lossy(text).as_bytes(), out),
                        // As in Spark, a date or time as a key shows the number that holds it.
                        number => quoted(out, |out| number.write_number(&keys.data_type, out)),
                    }
                    out.push(b':');
                    self.value(values, value, value.scalar(&values.data_type), out);
                    out.push(b',');
                }
                close(b'}', out);
            }
            _ => self.object(node, value.parts(), out),
        }
    }

    fn object<'a>(&self, node: &Node, fields: impl Iterator<Item = impl Source<'a>>, out: &mut Vec<u8>) {
        out.push(b'{');
        for (node, field) in node.inner.iter().zip(fields) {
            let scalar = field.scalar(&node.data_type);
            if !(self.omits_nulls && matches!(scalar, Some(Scalar::Null))) {
                let end = out.len() + node.label.len();
                match &node.short_label {
                    Some(block) => out.extend_from_slice(block),
                    None => out.extend_from_slice(&node.label),
                }
                out.truncate(end);
                self.value(node, field, scalar, out);
                out.push(b',');
            }
        }
        close(b'}', out);
    }
}

/// Reads the value that `token` begins and writes it anew, as Jackson copies one: a fraction goes through a double.
pub fn copy_compactly(reader: &mut Reader, token: Token, out: &mut Vec<u8>) -> Result<(), Malformed> {
    match token {
        Token::String(text) => write_in_basic_plane(&text.bytes(), out),
        Token::Float(text) => write_number(Scalar::Float(text.parse().map_err(|_| Malformed)?), &DataType::Double, out),
        Token::Array => {
            out.push(b'[');
            while let Some(element) = reader.next_element()? {
                copy_compactly(reader, element, out)?;
                out.push(b',');
            }
            close(b']', out);
        }
        Token::Object => {
            out.push(b'{');
            while let Some(key) = reader.next_key()? {
                write_in_basic_plane(&key.bytes(), out);
                out.push(b':');
                reader.value().and_then(|value| copy_compactly(reader, value, out))?;
                out.push(b',');
            }
            close(b'}', out);
        }
        Token::Null | Token::Bool(_) | Token::Int(_) => out.extend_from_slice(reader.skip(token)?),
    }
    Ok(())
}

/// Where Jackson writes bytes, it spells a character of four bytes as two escapes.
fn write_in_basic_plane(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    write_string(text, out);
    if text.iter().all(|byte| *byte < 0xF0) {
        return;
    }
    for character in String::from_utf8_lossy(&out.split_off(start)).chars() {
        match character.encode_utf16(&mut [0; 2]) {
            [high, low] => out.extend(format!("\\u{high:04X}\\u{low:04X}").bytes()),
            _ => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
}

#[inline(always)]
fn write_number(number: Scalar, data_type: &DataType, out: &mut Vec<u8>) {
    match number {
        Scalar::Float(value) if !value.is_finite() => quoted(out, |out| number.write_number(data_type, out)),
        _ => number.write_number(data_type, out),
    }
}

/// Makes a JSON string of what `write` appends.
fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(b'"');
    write(out);
    if out[start + 1..].iter().fold(false, |found, &byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        let text = out.split_off(start);
        return write_string(&text[1..], out);
    }
    out.push(b'"');
}

/// Takes the place of the comma after the last item.
#[inline(always)]
fn close(bracket: u8, out: &mut Vec<u8>) {
    match out.last_mut() {
        Some(last @ b',') => *last = bracket,
        _ => out.push(bracket),
    }
}
