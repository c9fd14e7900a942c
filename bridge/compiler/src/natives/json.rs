//! Natives for `json`. A document is parsed once into nodes, which lists and dicts then read in place.

use std::borrow::Cow;

use firesteel_ir::{Arena, Element, Memory, Reg, Type, Unary};
use firesteel_library::json::{Leniency, Malformed, Reader, Text, Token};
use firesteel_library::number::write_text;
use firesteel_library::routine::{self, Args};
use firesteel_library::text::write_char;
use firesteel_values::Bytes;

use super::{Known, Str, data, natives, str_result};
use crate::emitter::Emitter;
use crate::value::{Py, Site, Source, View};

/// A node is two words: its tag under a length, and a value or an address. Nodes are aligned, and numbered by
/// their address. An object's keys come first, and then its values.
type Node = [u64; 2];
const NODE_BYTES: usize = size_of::<Node>();
const TAG_BITS: i64 = 3;
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy)]
enum Tag {
    Null,
    Bool,
    Int,
    Float,
    Str,
    List,
    Object,
}

enum Problem {
    Malformed = 1,
    /// CPython would accept it, or might.
    Unusual = 2,
}

natives! {
    /// A list of the document's one value, or None if it is malformed.
    fn parse_json(e, text: Str) {
        let (b, text) = (e.b, [text.address, text.length]);
        let [node, problem] = b.call("parse_json", &text, [Type::Int; 2], |memory, args, results| {
            // SAFETY: the arguments are those of a `Bytes`.
            let text = unsafe { Memory::bytes(args[0], args[1]) };
            match Parser::document(text, &mut memory.scratch) {
                Ok(node) => results[0] = node,
                Err(problem) => results[1] = problem as u64,
            }
        });
        e.replay_if(b.eq(problem, Problem::Unusual as i64))?;
        Ok(Py::optional(b, b.eq(problem, 0), nodes(node, b.reg(1))))
    }

    fn json_string(e, text: Str, only_ascii: Known) {
        let body = move |args: &Args, out: &mut Vec<u8>| write_string(&args.text(0), only_ascii != 0, out);
        str_result(e, &routine::write(e.b, "python_json_string", &[data(&text)], body))
    }
}

fn nodes(start: Reg, length: Reg) -> Py {
    Py::View(View { site: Site::ROOT.borrowed(), source: Source::Json, start, length })
}

pub fn json_node(e: &Emitter, number: Reg) -> Py {
    let b = e.b;
    let [head, value] = [0, 1].map(|word| b.read(b.at(Element::I64, b.mul(number, NODE_BYTES as i64), word)));
    let (tag, length) = (b.and(head, (1 << TAG_BITS) - 1), b.shr(head, TAG_BITS));
    let alternatives = [
        (Tag::Null, Py::NONE),
        (Tag::Bool, Py::Bool(b.ne(value, 0))),
        (Tag::Int, Py::Int(value)),
        (Tag::Float, Py::Float(b.unary(Unary::FromBits, value))),
        // Code that only some alternative runs may be run for all, so a text that is not there must be empty.
        (Tag::Str, Py::Str(Bytes::new(b, value, b.select(b.eq(tag, Tag::Str as i64), length, 0)))),
        (Tag::List, nodes(value, length)),
        (
            Tag::Object,
            e.model_record("builtins.dict", [nodes(value, length), nodes(b.add(value, length), length), Py::NONE]),
        ),
    ];
    Py::union(alternatives.into_iter().map(|(own, value)| (b.eq(tag, own as i64), value)).collect())
}

fn node(tag: Tag, length: usize, value: u64) -> Node {
    [(length as u64) << TAG_BITS | tag as u64, value]
}

impl From<Malformed> for Problem {
    fn from(_: Malformed) -> Problem {
        Problem::Malformed
    }
}

struct Parser<'a> {
    reader: Reader<'a>,
    arena: &'a mut Arena,
    /// The items of the lists and objects that are still open.
    pending: Vec<Node>,
}

impl<'a> Parser<'a> {
    fn document(text: &'a [u8], arena: &'a mut Arena) -> Result<u64, Problem> {
        let reader = Reader::new(text, Leniency { non_numbers: true, ..Leniency::default() });
        let mut parser = Parser { reader, arena, pending: Vec::with_capacity(32) };
        let first = parser.reader.value()?;
        let value = parser.value(first, 0)?;
        if parser.reader.is_finished() { Ok(store(parser.arena, 1, [value].iter())) } else { Err(Problem::Malformed) }
    }

    fn value(&mut self, token: Token, depth: usize) -> Result<Node, Problem> {
        let first = self.pending.len();
        let made = match token {
            _ if depth > MAX_DEPTH => return Err(Problem::Unusual),
            Token::Null => node(Tag::Null, 0, 0),
            Token::Bool(value) => node(Tag::Bool, 0, value.into()),
            Token::Int(digits) => node(Tag::Int, 0, digits.parse::<i64>().map_err(|_| Problem::Unusual)? as u64),
            Token::Float("+Infinity" | "+INF" | "-INF") => return Err(Problem::Malformed),
            Token::Float(text) => node(Tag::Float, 0, text.parse::<f64>().map_err(|_| Problem::Unusual)?.to_bits()),
            Token::String(text) => self.string(text)?,
            Token::Array => {
                while let Some(element) = self.reader.next_element()? {
                    let element = self.value(element, depth + 1)?;
                    self.pending.push(element);
                }
                let items = &self.pending[first..];
                node(Tag::List, items.len(), store(self.arena, items.len(), items.iter()))
            }
            Token::Object => {
                while let Some(key) = self.reader.next_key()? {
                    let token = self.reader.value()?;
                    let entry = [self.string(key)?, self.value(token, depth + 1)?];
                    self.pending.extend(entry);
                }
                let items = &self.pending[first..];
                if repeats_a_key(items) {
                    return Err(Problem::Unusual);
                }
                let keys_then_values = items.iter().step_by(2).chain(items.iter().skip(1).step_by(2));
                node(Tag::Object, items.len() / 2, store(self.arena, items.len(), keys_then_values))
            }
        };
        self.pending.truncate(first);
        Ok(made)
    }

    fn string(&mut self, text: Text) -> Result<Node, Problem> {
        match text.bytes() {
            Cow::Borrowed(bytes) => Ok(node(Tag::Str, bytes.len(), bytes.as_ptr() as u64)),
            // The reader writes this for half of a surrogate pair, which Python keeps.
            Cow::Owned(bytes) if bytes.contains(&b'?') => Err(Problem::Unusual),
            Cow::Owned(bytes) => Ok(node(Tag::Str, bytes.len(), self.arena.copy(&bytes))),
        }
    }
}

/// Returns the number of the first of `count` nodes.
fn store<'n>(arena: &mut Arena, count: usize, nodes: impl Iterator<Item = &'n Node>) -> u64 {
    let first = arena.allocate((count + 1) * NODE_BYTES).div_ceil(NODE_BYTES as u64);
    for (number, node) in (first..).zip(nodes.take(count)) {
        // SAFETY: the allocation has room for `count` nodes after its first aligned address.
        unsafe { ((number as usize * NODE_BYTES) as *mut Node).write(*node) };
    }
    first
}

fn repeats_a_key(entries: &[Node]) -> bool {
    // SAFETY: a key's node has the address and length of text in the document or the arena.
    let keys = entries.iter().step_by(2).map(|key| unsafe { Memory::bytes(key[1], key[0] >> TAG_BITS) });
    if entries.len() <= 32 {
        return keys.clone().enumerate().any(|(at, key)| keys.clone().take(at).any(|earlier| earlier == key));
    }
    keys.collect::<foldhash::HashSet<_>>().len() * 2 < entries.len()
}

fn write_string(text: &str, only_ascii: bool, out: &mut Vec<u8>) {
    out.push(b'"');
    for character in text.chars() {
        match "\"\\\x08\x0C\n\r\t".find(character) {
            Some(index) => out.extend([b'\\', br#""\bfnrt"#[index]]),
            None if character < ' ' || only_ascii && character > '~' => character
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| write_text(format_args!("\\u{unit:04x}"), out)),
            None => write_char(character, out),
        }
    }
    out.push(b'"');
}
