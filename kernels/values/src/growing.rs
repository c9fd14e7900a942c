//! Lists and strings that a row builds piece by piece, in scratch memory.

use firesteel_ir::{Builder, Element, Operand, Reg, SPILL_BYTES, Var};

use crate::{Bytes, List, Shape, Value, record_at, store_record};

/// Items of one size that move to a larger allocation when they outgrow theirs.
#[derive(Clone, Copy)]
struct Growing {
    address: Var,
    length: Var,
    /// None where the first allocation is known to be enough.
    capacity: Option<Var>,
    item_bytes: i64,
}

impl Growing {
    fn new(b: &Builder, capacity: Reg, item_bytes: i64, grows: bool) -> Growing {
        let address = b.var(allocate(b, capacity, item_bytes));
        Growing { address, length: b.var(0), capacity: grows.then(|| b.var(capacity)), item_bytes }
    }

    /// Adds `items` and returns the index of the first.
    fn extend(&self, b: &Builder, items: Reg) -> Reg {
        let start = b.get(self.length);
        let end = b.add(start, items);
        if let Some(capacity) = self.capacity {
            b.when(b.gt(end, capacity), || {
                b.set(capacity, b.add(end, start));
                let moved = allocate(b, capacity, self.item_bytes);
                b.copy(moved, self.address, b.mul(start, self.item_bytes));
                b.set(self.address, moved);
            });
        }
        b.set(self.length, end);
        start
    }
}

fn allocate(b: &Builder, items: impl Operand, item_bytes: i64) -> Reg {
    b.allocate(b.add(b.mul(items, item_bytes), SPILL_BYTES))
}

#[derive(Clone)]
pub struct ListBuilder {
    records: Growing,
    element: Shape,
}

impl ListBuilder {
    /// Starts with room for `capacity` elements and grows as needed.
    pub fn new(b: &Builder, element: Shape, capacity: impl Operand) -> ListBuilder {
        ListBuilder { records: Growing::new(b, b.reg(capacity), element.record_bytes(), true), element }
    }

    /// Never grows: the caller pushes at most `capacity` elements.
    pub fn at_most(b: &Builder, element: Shape, capacity: impl Operand) -> ListBuilder {
        ListBuilder { records: Growing::new(b, b.reg(capacity), element.record_bytes(), false), element }
    }

    pub fn push(&self, b: &Builder, value: &Value) {
        let index = self.records.extend(b, b.reg(1));
        store_record(b, record_at(b, self.records.address, index, &self.element), value);
    }

    /// The elements so far; later pushes do not disturb them.
    pub fn list(&self, b: &Builder) -> List {
        List::of_records(b.get(self.records.address), b.get(self.records.length), self.element.clone())
    }
}

#[derive(Clone, Copy)]
pub struct BytesBuilder(Growing);

impl BytesBuilder {
    /// Starts with room for `capacity` bytes and grows as needed.
    pub fn new(b: &Builder, capacity: impl Operand) -> BytesBuilder {
        BytesBuilder(Growing::new(b, b.reg(capacity), 1, true))
    }

    /// Never grows: the caller pushes at most `capacity` bytes.
    pub fn at_most(b: &Builder, capacity: impl Operand) -> BytesBuilder {
        BytesBuilder(Growing::new(b, b.reg(capacity), 1, false))
    }

    pub fn push(&self, b: &Builder, bytes: &Bytes) {
        let start = self.0.extend(b, bytes.length);
        b.copy_spilling(b.add(self.0.address, start), bytes.address, bytes.length);
    }

    pub fn push_byte(&self, b: &Builder, byte: impl Operand) {
        let index = self.0.extend(b, b.reg(1));
        b.store(b.at(Element::U8, self.0.address, index), byte);
    }

    /// Pushes without a branch, so it needs room for the byte either way.
    pub fn push_byte_if(&self, b: &Builder, condition: Reg, byte: impl Operand) {
        let index = b.get(self.0.length);
        self.push_byte(b, byte);
        b.set(self.0.length, b.add(index, b.count_if(condition)));
    }

    /// The bytes so far; later pushes do not disturb them.
    pub fn bytes(&self, b: &Builder) -> Bytes {
        Bytes::new(b, self.0.address, self.0.length)
    }
}
