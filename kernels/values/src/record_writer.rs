//! Lets a routine write its result as a record, straight into an arena.

use firesteel_ir::Arena;

use crate::{Datum, Shape, Wide};

/// A list that grows starts with room for this many elements, and doubles.
const FIRST_CAPACITY: u64 = 4;

/// A shape with the sizes and places of its parts worked out.
pub(crate) struct RecordPlan {
    shape: Shape,
    words: usize,
    /// A struct's fields with their offsets in bytes, or a list's element.
    parts: Vec<(u64, RecordPlan)>,
}

/// Stands at one value of a record, which is NULL until it is set. Writing what is not of its shape panics.
pub struct RecordWriter<'a> {
    arena: &'a mut Arena,
    plan: &'a RecordPlan,
    address: u64,
}

impl RecordPlan {
    pub fn new(shape: &Shape) -> RecordPlan {
        let mut next = 8;
        let placed = |field: &Shape| {
            let offset = next;
            next += field.record_bytes() as u64;
            (offset, RecordPlan::new(field))
        };
        let parts = match shape {
            Shape::Struct(fields) => fields.iter().map(placed).collect(),
            Shape::List(element) => vec![(0, RecordPlan::new(element))],
            _ => Vec::new(),
        };
        RecordPlan { shape: shape.clone(), words: shape.words() as usize, parts }
    }

    /// Returns the address of a new record for each of `datums`.
    pub fn write_all(&self, arena: &mut Arena, datums: &[Datum]) -> u64 {
        let first = arena.allocate(datums.len() * self.words * 8);
        for (index, datum) in datums.iter().enumerate() {
            RecordWriter::cleared(arena, self, first + (index * self.words * 8) as u64).set_datum(datum);
        }
        first
    }
}

impl<'a> RecordWriter<'a> {
    #[inline]
    pub(crate) fn new(arena: &'a mut Arena, plan: &'a RecordPlan) -> RecordWriter<'a> {
        let address = arena.allocate(plan.words * 8);
        RecordWriter::cleared(arena, plan, address)
    }

    #[inline]
    fn cleared(arena: &'a mut Arena, plan: &'a RecordPlan, address: u64) -> RecordWriter<'a> {
        // SAFETY: each caller has just allocated a record of this plan there.
        unsafe { std::ptr::write_bytes(address as *mut u64, 0, plan.words) };
        RecordWriter { arena, plan, address }
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    #[inline(always)]
    fn words(&mut self) -> &mut [u64] {
        // SAFETY: the writer stands at a record of its plan, in the arena that it borrows.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u64, self.plan.words) }
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        // SAFETY: as for `words`.
        unsafe { (self.address as *const u64).read() == 0 }
    }

    pub fn set_null(&mut self) {
        self.words().fill(0);
    }

    /// A boolean, an integer of up to 64 bits, or the bits of a float.
    #[inline(always)]
    pub fn set_word(&mut self, word: u64) {
        assert!(matches!(self.plan.shape, Shape::Bool | Shape::Int | Shape::Float));
        self.words()[..2].copy_from_slice(&[1, word]);
    }

    /// An integer of either width.
    pub fn set_integer(&mut self, value: i128) {
        let [low, high] = Wide::split(value);
        if self.plan.shape == Shape::Wide { self.words().copy_from_slice(&[1, low, high]) } else { self.set_word(low) }
    }

    #[inline(always)]
    pub fn set_bytes(&mut self, bytes: &[u8]) {
        assert!(matches!(self.plan.shape, Shape::Bytes));
        let address = self.arena.copy(bytes);
        self.words()[..3].copy_from_slice(&[1, address, bytes.len() as u64]);
    }

    /// Makes a struct or a list not NULL, with the fields or elements that it has been given.
    #[inline(always)]
    pub fn set_present(&mut self) {
        self.words()[0] = 1;
    }

    #[inline(always)]
    pub fn at_field<R>(&mut self, position: usize, write: impl FnOnce(&mut Self) -> R) -> R {
        assert!(matches!(self.plan.shape, Shape::Struct(_)));
        let (offset, plan) = &self.plan.parts[position];
        self.visit(plan, self.address + offset, write)
    }

    /// Adds a NULL to a list that only this has added to, and stands there for `write`.
    #[inline]
    pub fn at_new_element<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        assert!(matches!(self.plan.shape, Shape::List(_)));
        let element = &self.plan.parts[0].1;
        let (size, mut first, length) = (element.words as u64 * 8, self.words()[1], self.words()[2]);
        if length == 0 || length >= FIRST_CAPACITY && length.is_power_of_two() {
            let moved = self.arena.allocate(((length * 2).max(FIRST_CAPACITY) * size) as usize);
            // SAFETY: the list has `length` records, and the new allocation has room for more.
            unsafe { std::ptr::copy(first as *const u8, moved as *mut u8, (length * size) as usize) };
            first = moved;
        }
        self.words()[1..].copy_from_slice(&[first, length + 1]);
        let address = RecordWriter::cleared(self.arena, element, first + length * size).address;
        self.visit(element, address, write)
    }

    #[inline(always)]
    fn visit<R>(&mut self, plan: &'a RecordPlan, address: u64, write: impl FnOnce(&mut Self) -> R) -> R {
        let outer = (std::mem::replace(&mut self.plan, plan), std::mem::replace(&mut self.address, address));
        let result = write(self);
        (self.plan, self.address) = outer;
        result
    }

    pub(crate) fn set_datum(&mut self, datum: &Datum) {
        match (&self.plan.shape, datum) {
            (_, Datum::Null) => {}
            (Shape::Bool, Datum::Bool(value)) => self.set_word((*value).into()),
            (Shape::Int | Shape::Wide, Datum::Int(value)) => self.set_integer((*value).into()),
            (Shape::Wide, Datum::Wide(value)) => self.set_integer(*value),
            (Shape::Float, Datum::Float(value)) => self.set_word(value.to_bits()),
            (Shape::Bytes, Datum::Bytes(bytes)) => self.set_bytes(bytes),
            (Shape::List(_), Datum::List(items)) => {
                let first = self.plan.parts[0].1.write_all(self.arena, items);
                self.words().copy_from_slice(&[1, first, items.len() as u64]);
            }
            (Shape::Struct(shapes), Datum::Struct(fields)) => {
                self.set_present();
                for (position, field) in fields.iter().enumerate().take(shapes.len()) {
                    self.at_field(position, |writer| writer.set_datum(field));
                }
            }
            (shape, _) => panic!("{datum:?} is not of the shape {shape:?}"),
        }
    }
}
