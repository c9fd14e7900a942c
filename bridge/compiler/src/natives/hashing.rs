//! Natives for dicts and sets.
//!
//! Keys are found by a 64-bit hash of our own, which equal keys share. A model checks the key that it finds,
//! and replays the row in the rare case that it is another. CPython's hashes matter only for a set's order.

use std::hash::BuildHasher;

use firesteel_ir::{Builder, Element, Memory, Reg, Type, Unary};
use firesteel_library::routine::{self, Args};
use firesteel_library::text::word_of;
use firesteel_values::{Bytes, Data};

use super::objects::list_of_words;
use super::{Any, Int, Items, Str, data, natives};
use crate::description::{Constant, Id, Member, Program};
use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::lists::{INDEX, INDEXED, ITEMS, LENGTH};
use crate::value::{Class, Py, Source, View};

const NONE_HASH: i64 = 0x2545_F491_4F6C_DD1D;
const MULTIPLIER: i64 = 0x5851_F42D_4C95_7F2D;
/// Up to this many hashes are searched one by one.
const MAX_UNINDEXED: usize = 8;
/// A text up to this long is hashed inline, as two words.
const MAX_WORD_HASHED: usize = 16;

natives! {
    /// Raises TypeError for a list, a dict or a set.
    fn hash_of(e, key: Any) { hash_of(e, &key).map(Py::Int) }

    /// Whether `table_position` can search the list.
    fn is_indexed(e, list: Items) {
        let Py::View(View { source: Source::Table(table), length, .. }) = list else { return Ok(e.bool(false)) };
        let is_long = e.b.known(length).is_none_or(|length| length as usize > MAX_UNINDEXED);
        Ok(e.bool(is_long && table.make_index(e.program)))
    }

    /// The first position of a captured list whose item has this hash, or -1.
    fn table_position(e, list: Items, hash: Int) {
        let Py::View(View { source: Source::Table(table), start, length, .. }) = list else { return Err(e.replay()) };
        let find = move |hash: u64, start: usize, length: usize| {
            table.position(hash as i64, start..start + length).map_or(-1, |at| (at - start) as i64)
        };
        if let [Some(hash), Some(start), Some(length)] = [hash, start, length].map(|reg| e.b.known(reg)) {
            return Ok(e.int(find(hash, start as usize, length as usize)));
        }
        let [position] = e.b.call("table_position", &[hash, start, length], [Type::Int], move |_, args, results| {
            results[0] = find(args[0], args[1] as usize, args[2] as usize) as u64;
        });
        Ok(Py::Int(position))
    }

    /// The position of `hash` in a list of distinct ints, or -1.
    fn hash_position(e, hashes: Items, hash: Int) {
        let Py::Heap(_, header) = hashes else { return Ok(e.int(-1)) };
        let [position] = e.b.call("hash_position", &[header, hash], [Type::Int], |memory, args, results| {
            // SAFETY: the first argument is the header of a live list of ints.
            results[0] = unsafe { position_of_hash(memory, args[0] as *mut u64, args[1]) };
        });
        Ok(Py::Int(position))
    }

    /// CPython's hash of a str when `PYTHONHASHSEED` is 0.
    fn python_str_hash(e, text: Str) {
        Ok(Py::Int(routine::compute(e.b, "python_str_hash", &[data(&text)], |args| str_hash(&args.text(0))).reg()))
    }

    /// The order in which CPython iterates a set that was given, one by one, items with these hashes.
    fn set_order(e, hashes: Items) {
        let (b, length) = (e.b, e.length(&hashes));
        let words = b.allocate(b.mul(length, 8));
        e.for_each_item(&hashes, |at, hash| {
            e.as_int(&hash).into_iter().for_each(|hash| b.store(b.at(Element::I64, words, at), hash));
        });
        let body = |args: &Args, out: &mut Vec<u8>| {
            let hashes: Vec<u64> = args.bytes(0).as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
            out.extend(set_order(&hashes).flat_map(|position| (position as u64).to_le_bytes()));
        };
        let order = routine::write(b, "set_order", &[Data::Bytes(Bytes::new(b, words, b.mul(length, 8)))], body);
        list_of_words(e, order.bytes().address, length)
    }
}

fn hash_of(e: &Emitter, key: &Py) -> Flow<Reg> {
    let b = e.b;
    let of_one = |key: &Py| match key {
        _ if key.is_none() => Ok(b.reg(NONE_HASH)),
        Py::Bool(_) | Py::Int(_) => super::take::<Int>(e, key),
        Py::Float(value) => {
            // A NaN is found by its identity, which we do not have.
            e.replay_if(b.is_nan(*value))?;
            let whole = b.unary(Unary::ToInt, *value);
            Ok(b.select(b.eq(b.unary(Unary::ToFloat, whole), *value), whole, b.unary(Unary::ToBits, *value)))
        }
        Py::Str(bytes) | Py::Bytes(bytes) => Ok(match &bytes.literal {
            Some(literal) => b.reg(bytes_hash(literal)),
            None => hash_of_bytes(b, bytes),
        }),
        Py::Record(class, parts)
            if matches!(class, Class::Row(_))
                || e.class_of(key).is_some_and(|class| hashes_by_fields(class, e.program)) =>
        {
            parts.iter().try_fold(b.reg(parts.len() as i64), |hash, part| Ok(combine(b, hash, hash_of(e, part)?)))
        }
        _ if key.list_site().is_some() => Err(e.raise_new("TypeError")),
        _ => Err(e.unsupported(format_args!("{} as a key", e.describe(key)))),
    };
    Ok(e.split(key, &|key| of_one(key).map(Py::Int))?.registers()[0])
}

/// What [`hash_of`] gives for the constant.
pub fn hash_of_constant(constant: &Constant, program: &Program) -> Option<i64> {
    let of_fields = |fields: &[Constant]| {
        fields
            .iter()
            .try_fold(fields.len() as i64, |hash, field| Some(combine_known(hash, hash_of_constant(field, program)?)))
    };
    match constant {
        Constant::None => Some(NONE_HASH),
        Constant::Bool(value) => Some((*value).into()),
        Constant::Int(value) => Some(*value),
        Constant::Float(bits) => {
            let value = f64::from_bits(*bits);
            Some(if value as i64 as f64 == value { value as i64 } else { *bits as i64 })
        }
        Constant::Str(text) => Some(bytes_hash(text.as_bytes())),
        Constant::Bytes(bytes) => Some(bytes_hash(bytes)),
        Constant::Record(class, fields) if hashes_by_fields(*class, program) => of_fields(fields),
        Constant::Row(_, fields) => of_fields(fields),
        _ => None,
    }
}

/// Whether records of the class are equal just when their fields are.
fn hashes_by_fields(class: Id, program: &Program) -> bool {
    matches!(program.member(class, "_hashes_by_fields"), Some(Member::Value(Constant::Bool(true))))
}

fn combine(b: &Builder, hash: Reg, next: Reg) -> Reg {
    b.add(b.mul(b.xor(hash, b.shr(hash, 29)), MULTIPLIER), next)
}

fn hash_of_bytes(b: &Builder, bytes: &Bytes) -> Reg {
    let of_words = || combine(b, combine(b, bytes.length, bytes.word(b, 0)), bytes.word(b, 8));
    let body = |_: &mut Memory, args: &[u64], results: &mut [u64]| {
        // SAFETY: the arguments are those of a `Bytes`.
        results[0] = bytes_hash(unsafe { Memory::bytes(args[0], args[1]) }) as u64;
    };
    let by_routine = || b.call("bytes_hash", &[bytes.address, bytes.length], [Type::Int], body)[0];
    b.choose(b.le(bytes.length, MAX_WORD_HASHED as i64), of_words, by_routine)
}

/// What [`hash_of_bytes`] gives.
fn bytes_hash(bytes: &[u8]) -> i64 {
    if bytes.len() > MAX_WORD_HASHED {
        return foldhash::fast::FixedState::default().hash_one(bytes) as i64;
    }
    let (first, second) = bytes.split_at(bytes.len().min(8));
    combine_known(combine_known(bytes.len() as i64, word_of(first)), word_of(second))
}

fn combine_known(hash: i64, next: i64) -> i64 {
    (hash ^ (hash >> 29)).wrapping_mul(MULTIPLIER).wrapping_add(next)
}

/// Keeps an open-addressed table of positions beside a list, and adds what the list has gained since last time.
///
/// # Safety
/// `header` is that of a live list whose items are one word each.
unsafe fn position_of_hash(memory: &mut Memory, header: *mut u64, hash: u64) -> u64 {
    // SAFETY: the caller vouches for the header and the items, and the table is allocated here with this size.
    unsafe {
        let word = |index: u32| &mut *header.add(index as usize);
        let hashes = std::slice::from_raw_parts(*word(ITEMS) as *const u64, *word(LENGTH) as usize);
        if hashes.len() <= MAX_UNINDEXED {
            return hashes.iter().position(|other| *other == hash).map_or(u64::MAX, |at| at as u64);
        }
        let size = |items: usize| (items * 2).next_power_of_two();
        let slots = size(hashes.len());
        if size(*word(INDEXED) as usize) != slots {
            (*word(INDEX), *word(INDEXED)) = (memory.scratch.allocate(slots * 8), 0);
            std::ptr::write_bytes(*word(INDEX) as *mut u64, 0xFF, slots);
        }
        let table = std::slice::from_raw_parts_mut(*word(INDEX) as *mut u64, slots);
        let slot_of = |table: &[u64], hash: u64| {
            let mut slot = (hash.wrapping_mul(MULTIPLIER as u64) >> (64 - slots.ilog2())) as usize;
            while hashes.get(table[slot] as usize).is_some_and(|other| *other != hash) {
                slot = (slot + 1) & (slots - 1);
            }
            slot
        };
        for position in std::mem::replace(word(INDEXED), hashes.len() as u64)..hashes.len() as u64 {
            table[slot_of(table, hashes[position as usize])] = position;
        }
        table[slot_of(table, hash)]
    }
}

/// Follows the probing and growth of CPython's `setobject.c`.
fn set_order(hashes: &[u64]) -> impl Iterator<Item = usize> {
    const LINEAR_PROBES: usize = 9;
    let insert = |table: &mut [Option<usize>], position: usize| {
        let (mask, mut perturbation) = (table.len() - 1, hashes[position] as usize);
        let mut start = perturbation & mask;
        loop {
            let end = if start + LINEAR_PROBES <= mask { start + LINEAR_PROBES } else { start };
            if let Some(free) = table[start..=end].iter_mut().find(|slot| slot.is_none()) {
                return *free = Some(position);
            }
            perturbation >>= 5;
            start = (start * 5 + 1).wrapping_add(perturbation) & mask;
        }
    };
    let mut table = vec![None; 8];
    for used in 1..=hashes.len() {
        insert(&mut table, used - 1);
        if used * 5 >= (table.len() - 1) * 3 {
            let larger = vec![None; (used * if used > 50_000 { 2 } else { 4 } + 1).next_power_of_two()];
            std::mem::replace(&mut table, larger)
                .into_iter()
                .flatten()
                .for_each(|position| insert(&mut table, position));
        }
    }
    table.into_iter().flatten()
}

/// SipHash-1-3 with a key of zeros, over characters of the narrowest width that holds them all.
fn str_hash(text: &str) -> i64 {
    let width = match text.chars().max().map(u32::from) {
        None => return 0,
        Some(..0x100) => 1,
        Some(..0x10000) => 2,
        Some(_) => 4,
    };
    let mut bytes: Vec<u8> =
        text.chars().flat_map(|point| u32::from(point).to_le_bytes().into_iter().take(width)).collect();
    let length = bytes.len();
    bytes.resize(length / 8 * 8 + 7, 0);
    bytes.push(length as u8);
    let mut state: [u64; 4] =
        [0x736F_6D65_7073_6575, 0x646F_7261_6E64_6F6D, 0x6C79_6765_6E65_7261, 0x7465_6462_7974_6573];
    let round = |state: &mut [u64; 4]| {
        for (sum, other, rotation, turns) in [(0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0), (2, 1, 17, 32)] {
            state[sum] = state[sum].wrapping_add(state[other]);
            state[other] = state[other].rotate_left(rotation) ^ state[sum];
            state[sum] = state[sum].rotate_left(turns);
        }
    };
    for word in bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)) {
        state[3] ^= word;
        round(&mut state);
        state[0] ^= word;
    }
    state[2] ^= 0xFF;
    (0..3).for_each(|_| round(&mut state));
    let hash = (state[0] ^ state[1] ^ state[2] ^ state[3]) as i64;
    if hash == -1 { -2 } else { hash }
}
