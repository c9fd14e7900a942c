//! Natives for `str.translate` with a table that is the same in every row.

use std::collections::BTreeMap;

use firesteel_library::routine::{self, Args};
use firesteel_library::text::{ByteSet, CharMap, write_char};

use super::{Any, Items, Literal, Str, data, natives, str_result};
use crate::emitter::Emitter;
use crate::value::Py;

/// A longer table is searched for each character, which keeps compiling quick.
const MAX_ENTRIES: i64 = 1024;

natives! {
    /// The keys and the values of `str.maketrans`, each added to an empty list.
    fn translation_table(e, keys: Any, values: Any, old: Literal, new: Literal, removed: Literal) {
        let mut entries: Vec<(char, Option<char>)> = Vec::new();
        for (from, to) in old.chars().zip(new.chars().map(Some)).chain(removed.chars().map(|from| (from, None))) {
            match entries.iter_mut().find(|(known, _)| *known == from) {
                Some(entry) => entry.1 = to,
                None => entries.push((from, to)),
            }
        }
        let number = |character: char| e.int(i64::from(u32::from(character)));
        let (mut keys, mut values) = (keys, values);
        for (from, to) in entries {
            (keys, values) = (e.appended(&keys, &number(from))?, e.appended(&values, &to.map_or(Py::NONE, number))?);
        }
        Ok(e.tuple([keys, values]))
    }

    /// None unless the table is constant, and maps numbers of characters to such numbers, texts or None.
    fn translate(e, text: Str, keys: Items, values: Items) {
        let Some(changes) = constant_changes(e, &keys, &values) else { return Ok(Py::NONE) };
        if changes.iter().all(|(from, to)| from.is_ascii() && to.is_empty()) {
            let removed: Vec<u8> = changes.keys().map(|from| *from as u8).collect();
            return Ok(Py::Str(ByteSet::of(&removed).remove(e.b, &text)));
        }
        let map = CharMap::new(move |from, out| match changes.get(&from) {
            Some(to) => out.extend_from_slice(to.as_bytes()),
            None => write_char(from, out),
        });
        let body = move |args: &Args, out: &mut Vec<u8>| args.text(0).chars().for_each(|from| map.write(from, out));
        str_result(e, &routine::write(e.b, "translate", &[data(&text)], body))
    }
}

fn constant_changes(e: &Emitter, keys: &Py, values: &Py) -> Option<BTreeMap<char, String>> {
    let character = |number: &Py| char::from_u32(e.b.known_int(e.as_int(number)?)?.try_into().ok()?);
    let entry = |index: i64| {
        let [from, to] = [keys, values].map(|items| e.item(items, e.b.reg(index)).ok());
        let to = match to? {
            to if to.is_none() => String::new(),
            to @ Py::Str(_) => to.literal_text()?.to_owned(),
            to => character(&to)?.into(),
        };
        Some((character(&from?)?, to))
    };
    (0..e.b.known_int(e.length(keys)).filter(|length| *length <= MAX_ENTRIES)?).map(entry).collect()
}
