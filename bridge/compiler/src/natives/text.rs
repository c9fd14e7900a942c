//! Natives for text. Offsets count bytes. Models pass Unicode data, which comes from the running Python, as
//! constants: a class as the first and last character of each range, and a [`Mapping`].

use std::cell::RefCell;
use std::str::Chars;
use std::sync::Arc;

use firesteel_library::Memo;
use firesteel_library::number::write_text;
use firesteel_library::routine::{self, Args};
use firesteel_library::text::{self, Case, CharMap, CharSet, Ends, write_char};
use firesteel_types::DataType;
use firesteel_values::{Bytes, BytesBuilder, Data};
use foldhash::HashMap;

use super::{Any, Int, Items, Known, Octets, Parameter, Str, data, natives, str_result, take};
use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::value::Py;

/// Constant texts longer than this are made by each row, so that compiling never builds a huge one.
const MAX_FOLDED: usize = 4096;

natives! {
    /// The same bytes as a str, on which only byte offsets mean something.
    fn as_str(_e, bytes: Octets) { Ok(Py::Str(bytes)) }

    fn as_bytes(_e, text: Str) { Ok(Py::Bytes(text)) }

    fn size(_e, text: Str) { Ok(Py::Int(text.length)) }

    fn byte(e, text: Str, offset: Int) {
        let known = text.literal.as_ref().zip(e.b.known(offset)).and_then(|(bytes, at)| bytes.get(at as usize));
        Ok(Py::Int(known.map_or_else(|| text.byte(e.b, offset), |byte| e.b.reg(i64::from(*byte)))))
    }

    /// The range must lie inside.
    fn between(e, text: Str, start: Int, end: Int) {
        let range = e.b.known(start).zip(e.b.known(end)).map(|(start, end)| start as usize..end as usize);
        Ok(Py::Str(match text.literal.as_ref().zip(range).and_then(|(bytes, range)| bytes.get(range)) {
            Some(bytes) => e.literal(&bytes.into()),
            None => text::slice_between(e.b, &text, start, end),
        }))
    }

    /// The character at an offset of a text that is ASCII.
    fn ascii_at(e, text: Str, offset: Int) {
        let known = text.literal.as_ref().zip(e.b.known(offset)).and_then(|(bytes, at)| bytes.get(at as usize));
        Ok(Py::Str(match known {
            Some(byte) => e.literal(&[*byte].into()),
            None => text.slice(e.b, offset, 1).with_ascii(e.b.reg(true)),
        }))
    }

    fn is_ascii(e, text: Str) {
        Ok(Py::Bool(if text.literal.is_some() { text.ascii } else { text::is_ascii(e.b, &text) }))
    }

    /// Costs nothing, but false says nothing.
    fn is_known_ascii(_e, text: Str) { Ok(Py::Bool(text.ascii)) }

    fn char_count(e, text: Str) { Ok(Py::Int(text::char_count(e.b, &text))) }

    /// Where the character of an index that is not negative starts, or the size.
    fn char_offset(e, text: Str, index: Int) { Ok(Py::Int(text::char_offset(e.b, &text, index))) }

    fn char_at(e, text: Str, offset: Int) { Ok(Py::Str(text::char_at(e.b, &text, offset))) }

    fn char_start_before(e, text: Str, end: Int) { Ok(Py::Int(text::char_start_before(e.b, &text, end))) }

    fn code_point(e, text: Str) {
        let known = Py::Str(text.clone()).literal_text().and_then(|text| text.chars().next());
        Ok(Py::Int(known.map_or_else(|| text::code_point(e.b, &text), |first| e.b.reg(i64::from(u32::from(first))))))
    }

    fn from_code_point(e, point: Int) { Ok(Py::Str(text::from_code_point(e.b, point))) }

    /// Of a tuple of texts.
    fn concatenate(e, parts: Items) {
        if let Some(open) = parts.parts().iter().position(|part| matches!(part, Py::Union(_))) {
            return e.split(&parts.parts()[open], &|part| {
                let mut parts = parts.parts().to_vec();
                parts[open] = part.clone();
                e.call_native("concatenate", &[e.tuple(parts)])
            });
        }
        let mut parts = parts.parts().iter().map(|part| take::<Str>(e, part)).collect::<Result<Vec<_>, _>>()?;
        parts.retain(|part| e.b.known(part.length) != Some(0));
        Ok(Py::Str(match parts.iter().map(|part| part.literal.as_deref()).collect::<Option<Vec<_>>>() {
            Some(known) if known.iter().all(|part| part.len() <= MAX_FOLDED) => e.literal(&known.concat().into()),
            _ => text::concat(e.b, &parts),
        }))
    }

    fn join(e, separator: Str, pieces: Any) {
        let b = e.b;
        if !e.is_wanted(e.site.get()) {
            return join_constants(e, &separator, &pieces);
        }
        let (joined, gap, ascii) = (BytesBuilder::new(b, 64), b.var(0), b.var(separator.ascii));
        e.iterate(&pieces, &|piece| {
            // CPython looks at types only once it has every piece, so another exception might come first.
            e.replay_if(e.is_one_of(&piece, |piece| !matches!(piece, Py::Str(_))))?;
            let piece = take::<Str>(e, &e.narrow(&piece))?;
            if b.known(separator.length) != Some(0) {
                joined.push(b, &separator.slice(b, 0, gap));
                b.set(gap, separator.length);
            }
            match b.known(piece.length) {
                Some(1) => joined.push_byte(b, piece.byte(b, 0)),
                _ => joined.push(b, &piece),
            }
            b.set(ascii, b.and(ascii, piece.ascii));
            Ok(())
        })?;
        Ok(Py::Str(joined.bytes(b).with_ascii(b.get(ascii))))
    }

    fn repeat(e, text: Str, times: Int) {
        Ok(Py::Str(match text.literal.as_ref().zip(e.b.known(times)) {
            Some((bytes, times)) if bytes.len().max(1).saturating_mul(times as usize) <= MAX_FOLDED => {
                e.literal(&bytes.repeat(times as usize).into())
            }
            _ => text::repeat(e.b, &text, times),
        }))
    }

    fn starts_with(e, text: Str, prefix: Str) {
        let known = text.literal.as_ref().zip(prefix.literal.as_ref()).map(|(text, prefix)| text.starts_with(prefix));
        Ok(Py::Bool(known.map_or_else(|| text::starts_with(e.b, &text, &prefix), |known| e.b.reg(known))))
    }

    fn ends_with(e, text: Str, suffix: Str) { Ok(Py::Bool(text::ends_with(e.b, &text, &suffix))) }

    /// The first offset from `start` on, or -1.
    fn find(e, text: Str, needle: Str, start: Int) {
        if let (Some(text), Some(needle), Some(0)) = (&text.literal, &needle.literal, e.b.known(start)) {
            return Ok(e.int((0..=text.len()).find(|at| text[*at..].starts_with(needle)).map_or(-1, |at| at as i64)));
        }
        Ok(Py::Int(text::find(e.b, &text, &needle, start)))
    }

    fn contains(e, text: Str, needle: Str) {
        let known = text.literal.as_ref().zip(needle.literal.as_ref());
        let known = known.map(|(text, needle)| (0..=text.len()).any(|at| text[at..].starts_with(needle)));
        Ok(Py::Bool(known.map_or_else(|| text::contains(e.b, &text, &needle), |known| e.b.reg(known))))
    }

    fn find_last(e, text: Str, needle: Str) { Ok(Py::Int(text::find_last(e.b, &text, &needle))) }

    /// The needle is not empty.
    fn count(e, text: Str, needle: Str) { Ok(Py::Int(text::count(e.b, &text, &needle))) }

    /// `old` is not empty, and a negative limit is none.
    fn replace(e, text: Str, old: Str, new: Str, limit: Int) {
        Ok(Py::Str(text::replace(e.b, &text, &old, &new, limit)))
    }

    /// The separator is not empty, and a negative limit is none.
    fn split(e, text: Str, separator: Str, limit: Int) {
        let pieces = text::split(e.b, &text, &separator, limit);
        let pieces = pieces.map(DataType::String.shape(), |b, piece| piece.non_null(b));
        e.lift_list(pieces, &DataType::String, e.site.get())
    }

    fn words(e, text: Str, spaces: CharClass) {
        e.lift_list(text::words(e.b, &text, &spaces), &DataType::String, e.site.get())
    }

    fn reverse(e, text: Str) { Ok(Py::Str(text::reverse_chars(e.b, &text))) }

    fn all_in(e, text: Str, set: CharClass) { Ok(Py::Bool(set.covers(e.b, &text))) }

    /// Of a text that is not empty.
    fn starts_in(e, text: Str, set: CharClass) { Ok(Py::Bool(set.test(e.b, &text))) }

    /// The offset of the first character from `start` on that is not in the class, or the size.
    fn skip(e, text: Str, set: CharClass, start: Int) { Ok(Py::Int(set.skip(e.b, &text, start))) }

    /// The offset of the first character from `start` on that is in the class, or the size.
    fn seek(e, text: Str, set: CharClass, start: Int) {
        Ok(Py::Int(CharSet::clone(&set).complement().skip(e.b, &text, start)))
    }

    /// `ends` has 1 for the start and 2 for the end.
    fn trim(e, text: Str, set: CharClass, ends: Known) { Ok(Py::Str(text::trim(e.b, &text, &set, ends_of(ends)))) }

    fn trim_any(e, text: Str, characters: Str, ends: Known) {
        Ok(Py::Str(text::trim_any(e.b, &text, &characters, ends_of(ends))))
    }

    /// Changes only ASCII letters. `is_known_ascii` of the result is exact.
    fn ascii_case(e, text: Str, upper: Known) {
        Ok(Py::Str(match &text.literal {
            Some(bytes) if upper != 0 => e.literal(&bytes.to_ascii_uppercase().into()),
            Some(bytes) => e.literal(&bytes.to_ascii_lowercase().into()),
            None => text::change_ascii_case(e.b, &text, if upper != 0 { Case::Upper } else { Case::Lower }),
        }))
    }

    /// Lower case with the rule for a final sigma.
    fn lower_in_context(e, text: Str) { Ok(Py::Str(text::change_case(e.b, &text, Case::Lower))) }

    /// Changes only the characters outside ASCII.
    fn map_wide_chars(e, text: Str, mapping: Mapping) {
        let body = move |args: &Args, out: &mut Vec<u8>| mapping.write_wide(args.bytes(0), out);
        str_result(e, &routine::write(e.b, "map_wide_chars", &[data(&text)], body))
    }

    /// Of a text that is ASCII.
    fn ascii_title(e, text: Str) { Ok(Py::Str(text::capitalize_ascii_runs(e.b, &text))) }

    /// Maps by `first` each character that does not follow a cased one, and the others by `rest`.
    fn map_words(e, text: Str, cased: CharClass, first: Mapping, rest: Mapping) {
        let short = cased.short_members();
        let body = move |args: &Args, out: &mut Vec<u8>| {
            args.text(0).chars().fold(false, |is_inside, from| {
                if is_inside { &rest } else { &first }.write(from, out);
                short.get(from as usize).map_or_else(|| cased.has(from), |member| *member == 1)
            });
        };
        str_result(e, &routine::write(e.b, "map_words", &[data(&text)], body))
    }

    /// `repr`, which escapes what is not in `printable`.
    fn quote(e, text: Str, printable: CharClass, is_bytes: Known) {
        let body = move |args: &Args, out: &mut Vec<u8>| match args.bytes(0) {
            bytes if is_bytes != 0 => write_quoted(bytes, bytes.iter().map(|byte| char::from(*byte)), &printable, out),
            bytes => write_quoted(bytes, args.text(0).chars(), &printable, out),
        };
        str_result(e, &routine::write(e.b, "python_repr", &[Data::Bytes(text)], body))
    }
}

/// Joins while building, as for a pattern made from a list of words, and asks for another pass if it cannot.
fn join_constants(e: &Emitter, separator: &Bytes, pieces: &Py) -> Flow<Py> {
    let (site, literals) = (e.site.get(), RefCell::new(Vec::new()));
    let place = || (e.state().facts.len(), e.control.open_loops.get());
    let start = place();
    e.iterate(pieces, &|piece| {
        match piece.literal_text().filter(|_| place() == start && separator.literal.is_some()) {
            Some(text) => literals.borrow_mut().push(text.as_bytes().to_vec()),
            None => e.want(site),
        }
        Ok(())
    })?;
    let joined = literals.into_inner().join(separator.literal.as_deref().unwrap_or_default());
    Ok(Py::Str(if e.is_wanted(site) { Bytes::new(e.b, 0, e.b.row()) } else { e.literal(&joined.into()) }))
}

fn ends_of(bits: i64) -> Ends {
    match bits {
        1 => Ends::Start,
        2 => Ends::End,
        _ => Ends::Both,
    }
}

enum CharClass {}

impl Parameter for CharClass {
    type Taken = Arc<CharSet>;
    const EXPECTED: &str = "a constant str";

    fn take(_: &Emitter, argument: &Py) -> Option<Arc<CharSet>> {
        static CLASSES: Memo<Vec<u8>, Arc<CharSet>> = Memo::empty();
        let ends = argument.literal()?;
        Some(CLASSES.get_or_make(&ends[..], || {
            let ends: Vec<char> = routine::decode(ends).chars().collect();
            Arc::new(CharSet::of_ranges(ends.chunks_exact(2).map(|range| (range[0], range[1]))))
        }))
    }
}

/// Written as each character and then what it becomes, with a NUL after each pair.
enum Mapping {}

impl Parameter for Mapping {
    type Taken = Arc<CharMap>;
    const EXPECTED: &str = "a constant str";

    fn take(_: &Emitter, argument: &Py) -> Option<Arc<CharMap>> {
        static MAPPINGS: Memo<Vec<u8>, Arc<CharMap>> = Memo::empty();
        let pairs = argument.literal()?;
        Some(MAPPINGS.get_or_make(&pairs[..], || {
            let entry = |mut pair: Chars| (pair.next().unwrap_or_default(), pair.collect());
            let changes: HashMap<char, String> =
                routine::decode(pairs).split_terminator('\0').map(str::chars).map(entry).collect();
            Arc::new(CharMap::new(move |from, out| match changes.get(&from) {
                Some(to) => out.extend_from_slice(to.as_bytes()),
                None => write_char(from, out),
            }))
        }))
    }
}

fn write_quoted(bytes: &[u8], characters: impl Iterator<Item = char>, printable: &CharSet, out: &mut Vec<u8>) {
    let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { b'"' } else { b'\'' };
    out.push(quote);
    for character in characters {
        match (character, u32::from(character)) {
            ('\t', _) => out.extend(br"\t"),
            ('\n', _) => out.extend(br"\n"),
            ('\r', _) => out.extend(br"\r"),
            _ if character == '\\' || character == char::from(quote) => out.extend([b'\\', character as u8]),
            (' '..='~', _) => out.push(character as u8),
            _ if printable.has(character) => write_char(character, out),
            (_, point @ ..0x100) => write_text(format_args!("\\x{point:02x}"), out),
            (_, point @ ..0x10000) => write_text(format_args!("\\u{point:04x}"), out),
            (_, point) => write_text(format_args!("\\U{point:08x}"), out),
        }
    }
    out.push(quote);
}
