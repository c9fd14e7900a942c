//! `LIKE`. Text between `%` signs is searched for inline; a pattern with `_` is a regular expression.

use firesteel_ir::{Builder, Fault, Reg};
use firesteel_library::regex::Regex;
use firesteel_library::routine::Args;
use firesteel_library::text::{self, slice_between, slice_from};
use firesteel_types::{DataType, Datum, Error, Result};
use firesteel_values::{Bytes, Value, equal_bytes};

use super::regexes::compile;
use super::{computed, fault, settle};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Shown, Site};

/// More parts than this make less code as a table.
const MOST_INLINE_PARTS: usize = 8;
/// Up to this length, trying each place of a part's first byte is quicker than setting up a search.
const SHORT_TEXT_BYTES: usize = 256;

/// The parts between `%` signs, with None for each `_`.
type Parts = Vec<Vec<Option<char>>>;

pub(super) fn declare(r: &mut Registry) {
    let params = [Text, Text, Constant(&Text)];
    r.function("like", params).defaults([Expr::text("\\")]).typed(type_like).shown(show).fails().body(like);
    r.function("ilike", params).at_least(2).shown(|call| format!("ilike({})", call.texts[..2].join(", "))).rewrite(
        |call| {
            let [text, pattern] = [0, 1].map(|position| call.call("lower", [call.arg(position)]));
            call.call("like", [text?, pattern?].into_iter().chain(call.args.get(2).cloned()))
        },
    );
}

fn show(call: &Shown) -> String {
    let escape = if call.texts[2] == "\\" { String::new() } else { format!(" ESCAPE '{}'", call.texts[2]) };
    format!("{} LIKE {}{escape}", call.texts[0], call.texts[1])
}

fn type_like(call: &mut Resolving) -> Result<DataType> {
    let escape = call.constant(2)?;
    let Some([escape]) = escape.as_str().and_then(|text| <[char; 1]>::try_from(text.chars().collect::<Vec<_>>()).ok())
    else {
        return Err(Error::analysis("INVALID_ESCAPE_CHAR", "`EscapeChar` should be a string literal of length one."));
    };
    call.detail = escape as i64;
    call.may_fail = settle(call, 1)?.is_none_or(|pattern| parse(pattern.as_str().unwrap_or_default(), escape).is_err());
    Ok(DataType::Boolean)
}

fn like(b: &Site, args: [Value; 3]) -> Value {
    let (text, escape) = (args[0].bytes(), char::from_u32(b.detail() as u32).unwrap_or_default());
    let Some(parts) = b.literal(1).and_then(Datum::as_str).and_then(|pattern| parse(pattern, escape).ok()) else {
        return computed(b, &args[..2], move |args: &Args| -> Result<bool, Fault> {
            let (text, pattern) = (args.text(0), args.text(1));
            if !pattern.contains(['_', escape]) {
                return Ok(matches_plain(text.as_bytes(), pattern.as_bytes()));
            }
            Ok(matches(&text, &parse(&pattern, escape)?))
        });
    };
    let plain: Option<Vec<String>> = parts.iter().map(|part| part.iter().copied().collect()).collect();
    let matches = match plain.filter(|plain| plain.len() <= MOST_INLINE_PARTS) {
        Some(plain) => {
            in_order(b, text, &plain.iter().map(|part| Bytes::literal(b, part.as_bytes())).collect::<Vec<_>>())
        }
        None => regex_of(&parts).expect("escaped text and wildcards").is_match(b, text),
    };
    Value::of(b, matches)
}

fn parse(pattern: &str, escape: char) -> Result<Parts, Fault> {
    let invalid = |condition, reason: &str| {
        fault("Analysis", condition, format!("The format is invalid: '{pattern}'. The escape character {reason}."))
    };
    let (mut parts, mut part, mut rest) = (Vec::new(), Vec::new(), pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            _ if character == escape => match rest.next() {
                Some(escaped) if ['_', '%', escape].contains(&escaped) => part.push(Some(escaped)),
                Some(other) => {
                    return Err(invalid(
                        "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                        &format!("is not allowed to precede '{other}'"),
                    ));
                }
                None => return Err(invalid("INVALID_FORMAT.ESC_AT_THE_END", "is not allowed to end with")),
            },
            '%' => parts.push(std::mem::take(&mut part)),
            '_' => part.push(None),
            _ => part.push(Some(character)),
        }
    }
    parts.push(part);
    Ok(parts)
}

/// For a pattern that differs from row to row, which is not worth compiling.
fn matches(text: &str, parts: &Parts) -> bool {
    fn after<'a>(text: &'a str, part: &[Option<char>]) -> Option<&'a str> {
        let mut rest = text.chars();
        let is_there = part.iter().all(|wanted| rest.next().is_some_and(|found| wanted.is_none_or(|it| it == found)));
        is_there.then_some(rest.as_str())
    }
    fn suffixes(text: &str) -> impl Iterator<Item = &str> {
        text.char_indices().map(|(at, _)| &text[at..]).chain([""])
    }
    let [first, middle @ .., last] = &parts[..] else { return after(text, &parts[0]) == Some("") };
    let past = |text, part: &Vec<_>| suffixes(text).find_map(|suffix| after(suffix, part));
    let rest = after(text, first).and_then(|rest| middle.iter().try_fold(rest, past));
    rest.is_some_and(|rest| suffixes(rest).any(|suffix| after(suffix, last) == Some("")))
}

/// As [`matches`], for a pattern with no `_` and no escape, which need not be parsed.
fn matches_plain(text: &[u8], pattern: &[u8]) -> bool {
    fn past<'a>(text: &'a [u8], part: &[u8]) -> Option<&'a [u8]> {
        let Some(first) = part.first() else { return Some(text) };
        let start = match text.len() <= SHORT_TEXT_BYTES {
            true => memchr::memchr_iter(*first, text).find(|start| text[*start..].starts_with(part)),
            false => memchr::memmem::find(text, part),
        };
        Some(&text[start? + part.len()..])
    }
    let mut parts = pattern.split(|byte| *byte == b'%');
    let (Some(first), Some(last)) = (parts.next(), parts.next_back()) else { return text == pattern };
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, past)).is_some()
}

fn regex_of(parts: &Parts) -> Result<Regex, Fault> {
    let piece =
        |piece: &Option<char>| piece.map_or_else(|| ".".to_owned(), |literal| format!(r"\x{{{:X}}}", literal as u32));
    let parts: Vec<String> = parts.iter().map(|part| part.iter().map(piece).collect()).collect();
    compile(&format!(r"(?s)\A{}\z", parts.join(".*")))
}

/// Whether `text` starts with the first part, ends with the last, and has the others in between.
fn in_order(b: &Builder, text: &Bytes, parts: &[Bytes]) -> Reg {
    let [first, middle @ .., last] = parts else { return equal_bytes(b, text, &parts[0]) };
    let fits = b.ge(text.length, b.add(first.length, last.length));
    let has_ends = b.and(fits, b.and(text::starts_with(b, text, first), text::ends_with(b, text, last)));
    if middle.is_empty() {
        return has_ends;
    }
    let matches = b.var(false);
    b.block(|done| {
        b.exit_if(b.not(has_ends), done);
        let mut rest = slice_between(b, text, first.length, b.sub(text.length, last.length));
        for part in middle {
            let offset = text::find(b, &rest, part, 0);
            b.exit_if(b.lt(offset, 0), done);
            rest = slice_from(b, &rest, b.add(offset, part.length));
        }
        b.set(matches, true);
    });
    b.get(matches)
}
