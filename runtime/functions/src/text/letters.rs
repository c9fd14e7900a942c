//! Functions that take a string a character at a time.

use firesteel_ir::Element;
use firesteel_library::routine::Args;
use firesteel_library::text::{self, Case, CharSet, change_case, choose_bytes};
use firesteel_types::{DataType, Result};
use firesteel_values::{Bytes, BytesBuilder, Value};

use super::written;
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Site, or_null};

pub(super) fn declare(r: &mut Registry) {
    r.function("upper", [Text]).alias("ucase").body(|b, [text]| change_case(b, text.bytes(), Case::Upper));
    r.function("lower", [Text]).alias("lcase").body(|b, [text]| change_case(b, text.bytes(), Case::Lower));
    r.function("initcap", [Text]).body(initcap);
    r.function("ascii", [Text])
        .returns(DataType::Integer)
        .body(|b, [text]| b.choose(b.eq(text.bytes().length, 0), || b.reg(0), || text::code_point(b, text.bytes())));
    r.function("chr", [Long]).alias("char").returns(DataType::String).body(|b, [code]| {
        let character = text::from_code_point(b, b.and(code.reg(), 255));
        character.slice(b, 0, b.select(b.lt(code.reg(), 0), 0, character.length))
    });
    r.function("translate", [Text, Text, Text]).body(translate);
    r.function("mask", [Text, Constant(&Text), Constant(&Text), Constant(&Text), Constant(&Text)])
        .defaults([Expr::text("X"), Expr::text("x"), Expr::text("n"), Expr::null(DataType::String)])
        .typed(type_mask)
        .sees_nulls()
        .nullable()
        .body(|b, [text, ..]| or_null(b, text.valid, &b.result().shape(), || mask(b, &text)));
}

/// Only a space starts a word.
fn initcap(b: &Site, [text]: [Value; 1]) -> Bytes {
    let ascii = || {
        let (text, changed, starts_word) = (text.bytes(), BytesBuilder::at_most(b, text.bytes().length), b.var(true));
        b.for_range(0, text.length, |index, _| {
            let (byte, lower) = (text.byte(b, index), b.or(text.byte(b, index), 0x20));
            let letter = b.select(starts_word, b.xor(lower, 0x20), lower);
            changed.push_byte(b, b.select(b.within(lower, b'a'.into(), b'z'.into()), letter, byte));
            b.set(starts_word, b.eq(byte, i64::from(b' ')));
        });
        changed.bytes(b).with_ascii(b.reg(true))
    };
    let unicode = || {
        let body = |args: &Args, out: &mut Vec<u8>| {
            for word in args.text(0).split_inclusive(' ') {
                let first = word.chars().next().unwrap_or_default();
                out.extend(title_case(first).bytes());
                let skipped: usize = first.to_lowercase().map(char::len_utf8).sum();
                out.extend(word.to_lowercase().bytes().skip(skipped));
            }
        };
        written(b, std::slice::from_ref(&text), body).bytes().clone()
    };
    choose_bytes(b, text::is_ascii(b, text.bytes()), ascii, unicode)
}

fn title_case(letter: char) -> String {
    match letter {
        'Ǆ'..='ǆ' => "ǅ".into(),
        'Ǉ'..='ǉ' => "ǈ".into(),
        'Ǌ'..='ǌ' => "ǋ".into(),
        'Ǳ'..='ǳ' => "ǲ".into(),
        'ŉ' => letter.to_uppercase().collect(),
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => letter.into(),
        _ => letter.to_uppercase().take(1).chain(letter.to_uppercase().skip(1).flat_map(char::to_lowercase)).collect(),
    }
}

/// A character's first place in `from` counts. One with no counterpart in `to` is dropped.
fn translate(b: &Site, args: [Value; 3]) -> Value {
    const DROPPED: u8 = 0xFF;
    let ascii = |value: &Value| value.bytes().literal.clone().filter(|literal| literal.is_ascii());
    let Some((from, to)) = ascii(&args[1]).zip(ascii(&args[2])) else {
        return written(b, &args, |args, out| {
            let (from, to) = (args.text(1), args.text(2));
            write_mapped(&args.text(0), out, |letter| match from.chars().position(|known| known == letter) {
                Some(index) => to.chars().nth(index).filter(|new| *new != '\0'),
                None => Some(letter),
            })
        });
    };
    let mapped = |byte| match from.iter().position(|known| *known == byte) {
        Some(index) => to.get(index).copied().filter(|new| *new != 0).unwrap_or(DROPPED),
        None => byte,
    };
    let (text, table) = (args[0].bytes(), b.constant((0..=255).map(mapped).collect::<Vec<u8>>()));
    let changed = BytesBuilder::at_most(b, text.length);
    b.for_range(0, text.length, |index, _| {
        let new = b.read(b.at(Element::U8, table, text.byte(b, index)));
        changed.push_byte_if(b, b.ne(new, i64::from(DROPPED)), new);
    });
    Value::of(b, changed.bytes(b).with_ascii(text.ascii))
}

fn write_mapped(text: &str, out: &mut Vec<u8>, map: impl Fn(char) -> Option<char>) {
    for new in text.chars().filter_map(map) {
        match new.is_ascii() {
            true => out.push(new as u8),
            false => out.extend_from_slice(new.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

fn type_mask(call: &mut Resolving) -> Result<DataType> {
    let mut marks = call.args[1..].iter().filter_map(|mark| mark.as_literal()?.as_str());
    match marks.all(|mark| mark.chars().count() == 1) {
        true => Ok(DataType::String),
        false => Err(call.mismatch("INPUT_SIZE_NOT_ONE", "Length of each replacement should be 1.")),
    }
}

fn mask(b: &Site, text: &Value) -> Value {
    let classes = [r"\p{Uppercase}", r"\p{Lowercase}", r"\p{Nd}"].map(CharSet::class);
    let marks = [1, 2, 3, 4].map(|position| b.literal(position)?.as_str()?.chars().next());
    let masked = move |letter| {
        let class = classes.iter().flatten().position(|class| class.has(letter));
        marks[class.unwrap_or(classes.len())].unwrap_or(letter)
    };
    let of_ascii: Vec<char> = ('\0'..='\x7F').map(&masked).collect();
    written(b, std::slice::from_ref(text), move |args, out| {
        write_mapped(&args.text(0), out, |letter| {
            Some(of_ascii.get(letter as usize).map_or_else(|| masked(letter), |it| *it))
        })
    })
}
