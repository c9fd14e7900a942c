//! Natives for `json`. A document is parsed once into nodes, which lists and dicts then read in place.

use std::cell::RefCell;

use firesteel_ir::{Arena, Element, Memory, Reg, Type, Unary};
use firesteel_library::json::{Leniency, Malformed, Reader, Text, Token};
use firesteel_library::number::{write_int, write_java_double};
use firesteel_library::routine::{self, Args};
use firesteel_library::text::write_char;
use firesteel_values::{Bytes, Data};

use super::format::write_repr;
use super::{Items, Known, Str, data, natives, str_result};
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

const TAGS: [Tag; 7] = [Tag::Null, Tag::Bool, Tag::Int, Tag::Float, Tag::Str, Tag::List, Tag::Object];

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
            match PENDING.with_borrow_mut(|pending| parse(text, pending, &mut memory.scratch)) {
                Ok(node) => results[0] = node,
                Err(problem) => results[1] = problem as u64,
            }
        });
        e.replay_if(b.eq(problem, Problem::Unusual as i64))?;
        Ok(Py::optional(b, b.eq(problem, 0), nodes(node, b.reg(1))))
    }

    fn json_string(e, text: Str, only_ascii: Known) {
        let body = move |args: &Args, out: &mut Vec<u8>| write_string(args.bytes(0), only_ascii != 0, out);
        str_result(e, &routine::write(e.b, "python_json_string", &[data(&text)], body))
    }

    /// The text of a list from `parse_json`, or of a dict if the `items` are its keys.
    fn json_text(e, items: Items, is_object: Known, comma: Str, colon: Str, only_ascii: Known, sorts_keys: Known) {
        let Py::View(View { source: Source::Json, start, length, .. }) = items else { return Err(e.replay()) };
        let tag = if is_object == 0 { Tag::List } else { Tag::Object };
        let body = move |args: &Args, out: &mut Vec<u8>| {
            let (comma, colon) = (args.bytes(2), args.bytes(3));
            let style = Style { comma, colon, only_ascii: only_ascii != 0, sorts_keys: sorts_keys != 0 };
            // SAFETY: the items are nodes of a parsed document.
            unsafe { style.write(node(tag, args.int(1) as usize, args.int(0) as u64), out) }
        };
        let args = [Data::Scalar(start), Data::Scalar(length), data(&comma), data(&colon)];
        str_result(e, &routine::write(e.b, "python_json_text", &args, body))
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

impl From<Malformed> for Problem {
    fn from(_: Malformed) -> Problem {
        Problem::Malformed
    }
}

/// A list or an object whose items are being read.
#[derive(Clone, Copy)]
struct Open {
    /// The position of its first item among the pending nodes.
    first: usize,
    is_object: bool,
}

thread_local! {
    /// The items of all that is open. Before each one's items, a node holds what is open around it.
    static PENDING: RefCell<Vec<Node>> = const { RefCell::new(Vec::new()) };
}

/// Returns the number of the document's node. With no recursion, the reader stays in registers.
fn parse(text: &[u8], pending: &mut Vec<Node>, arena: &mut Arena) -> Result<u64, Problem> {
    let mut reader = Reader::new(text, Leniency { non_numbers: true, ..Leniency::default() });
    pending.clear();
    let (mut open, mut depth) = (Open { first: 0, is_object: false }, 0);
    loop {
        let token = reader.value()?;
        pending.push(match token {
            Token::String(text) => string(text, arena)?,
            Token::Null => node(Tag::Null, 0, 0),
            Token::Bool(value) => node(Tag::Bool, 0, value.into()),
            Token::Int(digits) => node(Tag::Int, 0, digits.parse::<i64>().map_err(|_| Problem::Unusual)? as u64),
            Token::Float(text) => node(Tag::Float, 0, float(text)?.to_bits()),
            Token::Array | Token::Object if depth == MAX_DEPTH => return Err(Problem::Unusual),
            Token::Array | Token::Object => {
                let outer = [open.first as u64, open.is_object.into()];
                (open, depth) =
                    (Open { first: pending.len() + 1, is_object: matches!(token, Token::Object) }, depth + 1);
                outer
            }
        });
        loop {
            if depth == 0 {
                return if reader.is_finished() { Ok(store(arena, pending, 1)) } else { Err(Problem::Malformed) };
            } else if !open.is_object && reader.has_element()? {
                break;
            } else if open.is_object
                && let Some(key) = reader.next_key()?
            {
                break pending.push(string(key, arena)?);
            }
            let closed = close(&pending[open.first..], open.is_object, arena)?;
            pending.truncate(open.first);
            let [first, is_object] = std::mem::replace(&mut pending[open.first - 1], closed);
            (open, depth) = (Open { first: first as usize, is_object: is_object != 0 }, depth - 1);
        }
    }
}

fn close(items: &[Node], is_object: bool, arena: &mut Arena) -> Result<Node, Problem> {
    match is_object {
        true if repeats_a_key(items.as_chunks().0) => Err(Problem::Unusual),
        true => Ok(node(Tag::Object, items.len() / 2, store(arena, items, 2))),
        false => Ok(node(Tag::List, items.len(), store(arena, items, 1))),
    }
}

#[inline(always)]
fn string(text: Text, arena: &mut Arena) -> Result<Node, Problem> {
    if let Some(bytes) = text.plain() {
        return Ok(node(Tag::Str, bytes.len(), bytes.as_ptr() as u64));
    }
    std::hint::cold_path();
    // The reader writes `?` for half of a surrogate pair, which Python keeps.
    let bytes = Some(text.bytes()).filter(|bytes| !bytes.contains(&b'?')).ok_or(Problem::Unusual)?;
    Ok(node(Tag::Str, bytes.len(), arena.copy(&bytes)))
}

fn node(tag: Tag, length: usize, value: u64) -> Node {
    [(length as u64) << TAG_BITS | tag as u64, value]
}

/// Copies rows of `width` nodes to the arena column by column, and returns the number of the first.
#[inline(always)]
fn store(arena: &mut Arena, nodes: &[Node], width: usize) -> u64 {
    let number = arena.allocate((nodes.len() + 1) * NODE_BYTES).div_ceil(NODE_BYTES as u64);
    for (index, node) in nodes.iter().enumerate() {
        let place = number as usize + index % width * (nodes.len() / width) + index / width;
        // SAFETY: the allocation has room for the nodes after its first aligned address.
        unsafe { ((place * NODE_BYTES) as *mut Node).write(*node) };
    }
    number
}

fn float(text: &str) -> Result<f64, Problem> {
    match text {
        "+Infinity" | "+INF" | "-INF" => Err(Problem::Malformed),
        _ => text.parse().map_err(|_| Problem::Unusual),
    }
}

fn repeats_a_key(entries: &[[Node; 2]]) -> bool {
    // SAFETY: a key's node has the address and length of text in the document or the arena.
    let key = |[key, _]: &[Node; 2]| unsafe { Memory::bytes(key[1], key[0] >> TAG_BITS) };
    // Most keys differ in their length or their last byte, which a bit for each shows.
    let (mut seen, mut shared) = (0u64, 0u64);
    for key in entries.iter().map(key) {
        let bit = 1 << ((key.len() * 29 + usize::from(*key.last().unwrap_or(&0))) % 64);
        (seen, shared) = (seen | bit, shared | seen & bit);
    }
    match entries.len() {
        _ if shared == 0 => false,
        ..=16 => (1..entries.len()).any(|at| entries[..at].iter().any(|earlier| key(earlier) == key(&entries[at]))),
        count => entries.iter().map(key).collect::<foldhash::HashSet<_>>().len() < count,
    }
}

/// How `json.dumps` was asked to write.
struct Style<'a> {
    comma: &'a [u8],
    colon: &'a [u8],
    only_ascii: bool,
    sorts_keys: bool,
}

impl Style<'_> {
    /// # Safety
    /// The node is of a document that this row parsed.
    unsafe fn write(&self, [head, value]: Node, out: &mut Vec<u8>) {
        let length = head >> TAG_BITS;
        // SAFETY: a node's value and length say where its text or its items are, which last until the row ends.
        let text = |[head, value]: Node| unsafe { Memory::bytes(value, head >> TAG_BITS) };
        // SAFETY: as above.
        let item = |at: u64| unsafe { (((value + at) * NODE_BYTES as u64) as *const Node).read() };
        // SAFETY: the items are of the same document.
        let write_item = |at: u64, out: &mut Vec<u8>| unsafe { self.write(item(at), out) };
        match TAGS[(head & ((1 << TAG_BITS) - 1)) as usize] {
            Tag::Null => out.extend(b"null"),
            Tag::Bool => out.extend(if value == 0 { &b"false"[..] } else { b"true" }),
            Tag::Int => write_int(value as i64, out),
            Tag::Float => match f64::from_bits(value) {
                finite if finite.is_finite() => write_repr(finite, out),
                other => write_java_double(other, out),
            },
            Tag::Str => write_string(text([head, value]), self.only_ascii, out),
            Tag::List => self.write_each(b"[]", 0..length, out, write_item),
            Tag::Object => {
                let write_entry = |at: u64, out: &mut Vec<u8>| {
                    write_item(at, out);
                    out.extend(self.colon);
                    write_item(length + at, out);
                };
                if !self.sorts_keys {
                    return self.write_each(b"{}", 0..length, out, write_entry);
                }
                let mut order: Vec<u64> = (0..length).collect();
                order.sort_unstable_by_key(|at| text(item(*at)));
                self.write_each(b"{}", order.into_iter(), out, write_entry);
            }
        }
    }

    fn write_each(
        &self,
        [opening, closing]: &[u8; 2],
        places: impl Iterator<Item = u64>,
        out: &mut Vec<u8>,
        write: impl Fn(u64, &mut Vec<u8>),
    ) {
        out.push(*opening);
        for (count, at) in places.enumerate() {
            out.extend(if count > 0 { self.comma } else { &[] });
            write(at, out);
        }
        out.push(*closing);
    }
}

fn write_string(text: &[u8], only_ascii: bool, out: &mut Vec<u8>) {
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte) & (*byte != b'"') & (*byte != b'\\');
    let (plain, rest) = text.split_at(text.iter().take_while(|byte| is_plain(byte)).count());
    out.push(b'"');
    out.extend_from_slice(plain);
    for character in routine::decode(rest).chars() {
        match character {
            '"' | '\\' => out.extend([b'\\', character as u8]),
            '\x08' | '\t' | '\n' | '\x0C' | '\r' => out.extend([b'\\', b"btn fr"[character as usize - 8]]),
            _ if character < ' ' || only_ascii && character > '~' => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    out.extend(b"\\u");
                    out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(*unit >> shift & 15)]));
                }
            }
            _ => write_char(character, out),
        }
    }
    out.push(b'"');
}
