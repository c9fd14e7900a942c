//! Values that an accumulator holds beyond their row, copied with all that they point to.

use firesteel_ir::{Builder, Element, Memory, Reg};

use crate::record::word_at;
use crate::{List, Shape, Value, record_at, store_record};

/// A kept list is an address of records, a length and a capacity.
pub(crate) const LIST_WORDS: u32 = 3;

/// A kept value is its record, then the address and size of a buffer that is used again.
pub(crate) fn value_words(shape: &Shape) -> u32 {
    shape.words() + if shape.is_indirect() { 2 } else { 0 }
}

pub(crate) fn replace(b: &Builder, address: Reg, value: &Value) {
    store_record(b, address, value);
    let shape = value.shape(b);
    if shape.is_indirect() {
        let (ranges, size) = (Ranges::of(&shape), shape.record_bytes() as u64);
        // SAFETY: the record was just stored, and the buffer's two words follow it.
        b.call_for_effect("keep", &[address], move |memory, args| unsafe {
            let [buffer, capacity] = &mut *((args[0] + size) as *mut [u64; 2]);
            let needed = ranges.indirect_bytes(args[0]);
            if needed > *capacity {
                *capacity = needed.max(*capacity * 2);
                *buffer = memory.kept.allocate(*capacity as usize);
            }
            ranges.relocate(args[0], &mut { *buffer });
        });
    }
}

pub(crate) fn push(b: &Builder, address: Reg, value: &Value) {
    let shape = value.shape(b);
    let word = |word| word_at(b, Element::I64, address, word);
    let (length, size) = (b.load(word(1)), shape.record_bytes() as u64);
    b.when(b.eq(length, b.load(word(2))), || {
        // SAFETY: the argument is the address of a kept list.
        b.call_for_effect("grow_kept_list", &[address], move |memory, args| unsafe {
            let [records, length, capacity] = &mut *(args[0] as *mut [u64; 3]);
            *capacity = (*capacity * 2).max(2);
            let moved = memory.kept.allocate((*capacity * size) as usize);
            copy(*records, moved, *length * size);
            *records = moved;
        });
    });
    let record = record_at(b, b.load(word(0)), length, &shape);
    store_record(b, record, value);
    b.store(word(1), b.add(length, 1));
    if shape.is_indirect() {
        let ranges = Ranges::of(&shape);
        // SAFETY: the record was just stored.
        b.call_for_effect("keep_element", &[record], move |memory, args| unsafe {
            ranges.relocate(args[0], &mut memory.kept.allocate(ranges.indirect_bytes(args[0]) as usize));
        });
    }
}

pub(crate) fn list(b: &Builder, address: Reg, element: &Shape) -> List {
    let word = |word| b.load(word_at(b, Element::I64, address, word));
    List::of_records(word(0), word(1), element.clone())
}

/// The strings and lists that lie directly in a record of some shape.
struct Ranges(Vec<Range>);

struct Range {
    /// Of its validity, address and length, in bytes from the record's start.
    offset: u64,
    element_bytes: u64,
    in_element: Ranges,
}

impl Ranges {
    fn of(shape: &Shape) -> Ranges {
        Ranges(match shape {
            Shape::Bytes => vec![Range { offset: 0, element_bytes: 1, in_element: Ranges(Vec::new()) }],
            Shape::List(element) => {
                vec![Range { offset: 0, element_bytes: element.record_bytes() as u64, in_element: Ranges::of(element) }]
            }
            Shape::Struct(fields) => {
                let (mut ranges, mut start) = (Vec::new(), 8);
                for field in fields.iter() {
                    ranges.extend(
                        Ranges::of(field).0.into_iter().map(|range| Range { offset: start + range.offset, ..range }),
                    );
                    start += field.record_bytes() as u64;
                }
                ranges
            }
            _ => Vec::new(),
        })
    }

    /// The room that a copy of all that `record` points to takes. A NULL string or list is emptied.
    unsafe fn indirect_bytes(&self, record: u64) -> u64 {
        let mut total = 0;
        for Range { offset, element_bytes, in_element } in &self.0 {
            // SAFETY: the caller passes a record of this shape.
            let [valid, address, length] = unsafe { &mut *((record + offset) as *mut [u64; 3]) };
            *length *= *valid;
            total += (*length * element_bytes).next_multiple_of(8);
            if !in_element.0.is_empty() {
                // SAFETY: a list's range holds records of its element's shape.
                total += (0..*length)
                    .map(|index| unsafe { in_element.indirect_bytes(*address + index * element_bytes) })
                    .sum::<u64>();
            }
        }
        total
    }

    /// Copies what `record` points to into the [`Ranges::indirect_bytes`] at `next`, and points it there.
    unsafe fn relocate(&self, record: u64, next: &mut u64) {
        for Range { offset, element_bytes, in_element } in &self.0 {
            // SAFETY: as for `indirect_bytes`, which measured the room at `next`.
            unsafe {
                let [_, address, length] = &mut *((record + offset) as *mut [u64; 3]);
                copy(*address, *next, *length * element_bytes);
                *address = *next;
                *next += (*length * element_bytes).next_multiple_of(8);
                if !in_element.0.is_empty() {
                    (0..*length).for_each(|index| in_element.relocate(*address + index * element_bytes, next));
                }
            }
        }
    }
}

unsafe fn copy(from: u64, to: u64, length: u64) {
    if length > 0 {
        // SAFETY: the caller passes two ranges of this length.
        unsafe { std::ptr::copy(Memory::bytes(from, length).as_ptr(), to as *mut u8, length as usize) };
    }
}
