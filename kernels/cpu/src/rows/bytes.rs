//! The operations of row code on runs of bytes. Each reads whole words or vectors, past the end of
//! its bytes if need be, but never into another page.

use std::sync::LazyLock;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use firesteel_ir::{ByteMask, Reg, SPILL_BYTES, Scan};

use super::emit::{Emitter, FLAGS};
use super::{PAGE_BYTES, PREFIX_MASKS, runtime};

const VECTOR_BYTES: i64 = 16;

/// What is read in place of no bytes, whose address can be anything.
#[repr(align(64))]
struct Nothing([u8; 64]);
static NOTHING: Nothing = Nothing([0; 64]);

impl Emitter<'_> {
    pub fn prefix(&mut self, from: Value, length: Value) -> Value {
        // With a negative length this is eight, of the bytes of `NOTHING`.
        let (address, eight) = (self.readable(from, length), self.int(8));
        let (bytes, crosses) = (self.f.ins().umin(length, eight), self.crosses_page(address, 8));
        let masked_word = |emitter: &mut Self| {
            let masks = emitter.int(PREFIX_MASKS.as_ptr() as i64);
            let f = &mut emitter.f;
            let scaled = f.ins().ishl_imm_u(bytes, 3);
            let entry = f.ins().iadd(masks, scaled);
            let (word, mask) = (f.ins().load(types::I64, FLAGS, address, 0), f.ins().load(types::I64, FLAGS, entry, 0));
            f.ins().band(word, mask)
        };
        self.rarely(crosses, masked_word, |emitter| {
            let (word, unwanted) = emitter.load_ending(types::I64, address, bytes);
            let bits = emitter.f.ins().ishl_imm_u(unwanted, 3);
            emitter.f.ins().ushr(word, bits)
        })
    }

    pub fn copy(&mut self, to: Value, from: Value, length: Reg, spills: bool) {
        let by_call = |emitter: &mut Self| emitter.call(runtime::copy as *const (), &[to, from, emitter.reg(length)]);
        match self.literals[length.index()] {
            // Two loads and two stores, which may overlap.
            Some(bytes @ 1..=16) => {
                let part = 1 << bytes.min(8).ilog2();
                let of = types::Type::int_with_byte_size(part as u16).expect("one to eight bytes");
                self.move_parts(to, from, of, [0, (bytes - part) as i32]);
            }
            // With no branch on the length, which mixed lengths would mispredict.
            _ if spills => {
                let (length, address) = (self.reg(length), self.readable(from, self.reg(length)));
                let is_long = self.f.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, SPILL_BYTES);
                let crosses = self.crosses_page(address, SPILL_BYTES);
                let in_vectors = |emitter: &mut Self| {
                    emitter.move_parts(to, address, types::I8X16, [0, VECTOR_BYTES as i32]);
                    to
                };
                let is_unusual = self.f.ins().bor(is_long, crosses);
                self.rarely(is_unusual, in_vectors, by_call);
            }
            _ => _ = by_call(self),
        }
    }

    fn move_parts(&mut self, to: Value, from: Value, of: types::Type, offsets: [i32; 2]) {
        for (offset, part) in offsets.map(|offset| (offset, self.f.ins().load(of, FLAGS, from, offset))) {
            self.f.ins().store(FLAGS, part, to, offset);
        }
    }

    pub fn scan(&mut self, scan: Scan, set: &ByteMask, from: Value, length: Value) -> Value {
        let (from, zero) = (self.readable(from, length), self.int(0));
        let (length, most) = (self.f.ins().smax(length, zero), self.int(64));
        let length = if scan == Scan::Marks { self.f.ins().umin(length, most) } else { length };
        // Most end in their first vector, which is kept out of the loop.
        let (top, more, after) = (self.block(), self.block(), self.block());
        let [offset, before, result] = [top, top, after].map(|block| self.f.append_block_param(block, types::I64));
        let (found, goes_on) = self.scan_vector(scan, set, from, length);
        let (whole, so_far) = (self.int(VECTOR_BYTES), if scan == Scan::First { zero } else { found });
        self.f.ins().brif(goes_on, top, &[whole.into(), so_far.into()], after, &[found.into()]);
        self.enter(top);
        let (address, left) = (self.f.ins().iadd(from, offset), self.f.ins().isub(length, offset));
        let (found, goes_on) = self.scan_vector(scan, set, address, left);
        let found = if scan == Scan::Marks { self.f.ins().ishl(found, offset) } else { found };
        let total = self.f.ins().iadd(if scan == Scan::First { offset } else { before }, found);
        self.f.ins().brif(goes_on, more, &[], after, &[total.into()]);
        self.enter(more);
        let next = self.f.ins().iadd_imm_s(offset, VECTOR_BYTES);
        self.f.ins().jump(top, &[next.into(), if scan == Scan::First { zero } else { total }.into()]);
        self.enter(after);
        result
    }

    /// The scan of the first vector of `length` bytes, and whether it must go on to the next.
    fn scan_vector(&mut self, scan: Scan, set: &ByteMask, address: Value, length: Value) -> (Value, Value) {
        let (crosses, whole) = (self.crosses_page(address, VECTOR_BYTES), self.int(VECTOR_BYTES));
        let bytes = self.f.ins().umin(length, whole);
        let in_place = |emitter: &mut Self| {
            let vector = emitter.f.ins().load(types::I8X16, FLAGS, address, 0);
            emitter.marks(set, vector)
        };
        let marks = self.rarely(crosses, in_place, |emitter| {
            let (vector, unwanted) = emitter.load_ending(types::I8X16, address, bytes);
            let marks = emitter.marks(set, vector);
            emitter.f.ins().ushr(marks, unwanted)
        });
        let f = &mut self.f;
        if scan == Scan::First {
            // With no mark this is 32.
            let first = f.ins().ctz(marks);
            let first = f.ins().uextend(types::I64, first);
            let found = f.ins().umin(first, length);
            return (found, f.ins().icmp(IntCC::UnsignedGreaterThan, found, whole));
        }
        let one = f.ins().iconst(types::I32, 1);
        let past_end = f.ins().ishl(one, bytes);
        let inside = f.ins().isub(past_end, one);
        let members = f.ins().band(marks, inside);
        let found = if scan == Scan::Count { f.ins().popcnt(members) } else { members };
        (f.ins().uextend(types::I64, found), f.ins().icmp(IntCC::UnsignedGreaterThan, length, whole))
    }

    /// Near the end of a page: the load that ends with the `bytes` at `address`, and how many come before those.
    fn load_ending(&mut self, of: types::Type, address: Value, bytes: Value) -> (Value, Value) {
        let size = self.int(of.bytes().into());
        let unwanted = self.f.ins().isub(size, bytes);
        let start = self.f.ins().isub(address, unwanted);
        (self.f.ins().load(of, FLAGS, start, 0), unwanted)
    }

    /// A bit for each of `bytes` that is in `set`.
    fn marks(&mut self, set: &ByteMask, bytes: Value) -> Value {
        let (inside, outside) = (set.ranges(), set.complement().ranges());
        let is_inverted = outside.len() < inside.len();
        let mut found = None;
        for (first, last) in if is_inverted { outside } else { inside } {
            let within = if first == last {
                let only = self.all_bytes(first);
                self.f.ins().icmp(IntCC::Equal, bytes, only)
            } else {
                // The range is moved to the top of the signed bytes.
                let shift = self.all_bytes(0x7Fu8.wrapping_sub(last));
                let moved = self.f.ins().iadd(bytes, shift);
                let bound = self.all_bytes(0x7Eu8.wrapping_sub(last - first));
                self.f.ins().icmp(IntCC::SignedGreaterThan, moved, bound)
            };
            found = Some(found.map_or(within, |earlier| self.f.ins().bor(earlier, within)));
        }
        let found = found.unwrap_or_else(|| self.all_bytes(0));
        let marks = self.f.ins().vhigh_bits(types::I32, found);
        if is_inverted { self.f.ins().bxor_imm_u(marks, 0xFFFF) } else { marks }
    }

    /// Loaded where it is used. As a constant it would be moved out of loops, and then spilled.
    fn all_bytes(&mut self, byte: u8) -> Value {
        static VECTORS: LazyLock<[u128; 256]> =
            LazyLock::new(|| std::array::from_fn(|byte| u128::MAX / 255 * byte as u128));
        let table = self.int(VECTORS.as_ptr() as i64);
        self.f.ins().load(types::I8X16, FLAGS.with_aligned(), table, i32::from(byte) * VECTOR_BYTES as i32)
    }

    /// An address whose first byte can be read.
    fn readable(&mut self, from: Value, length: Value) -> Value {
        let (nothing, has_bytes) =
            (self.int(NOTHING.0.as_ptr() as i64), self.f.ins().icmp_imm_s(IntCC::SignedGreaterThan, length, 0));
        self.f.ins().select(has_bytes, from, nothing)
    }

    fn crosses_page(&mut self, address: Value, bytes: i64) -> Value {
        let within_page = self.f.ins().band_imm_u(address, PAGE_BYTES as i64 - 1);
        self.f.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, within_page, PAGE_BYTES as i64 - bytes)
    }
}
