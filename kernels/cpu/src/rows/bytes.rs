//! The operations of row code on runs of bytes. Each reads whole words or vectors, past the end of
//! its bytes if need be, and calls Rust where that would reach into another page.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{ConstantData, InstBuilder, Value, types};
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
        let address = self.readable(from, length);
        let crosses = self.crosses_page(address, 8);
        let masked_word = |emitter: &mut Self| {
            let (masks, zero, eight) = (emitter.int(PREFIX_MASKS.as_ptr() as i64), emitter.int(0), emitter.int(8));
            let f = &mut emitter.f;
            let bytes = f.ins().smax(length, zero);
            let bytes = f.ins().umin(bytes, eight);
            let scaled = f.ins().ishl_imm_u(bytes, 3);
            let entry = f.ins().iadd(masks, scaled);
            let (word, mask) = (f.ins().load(types::I64, FLAGS, address, 0), f.ins().load(types::I64, FLAGS, entry, 0));
            f.ins().band(word, mask)
        };
        self.rarely(crosses, masked_word, |emitter| emitter.call(runtime::prefix as *const (), &[from, length]))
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
        let length = self.f.ins().smax(length, zero);
        let [offset, count] = [(); 2].map(|()| self.f.declare_var(types::I64));
        [offset, count].into_iter().for_each(|variable| self.f.def_var(variable, zero));
        let (top, after) = (self.block(), self.block());
        self.continue_at(top);
        let start = self.f.use_var(offset);
        let (address, left) = (self.f.ins().iadd(from, start), self.f.ins().isub(length, start));
        let bytes = self.vector_at(address, left);
        let marks = self.marks(set, bytes);
        let whole = self.int(VECTOR_BYTES);
        let (step, one) = (self.f.ins().smin(left, whole), self.int(1));
        let past_end = self.f.ins().ishl(one, step);
        let step = match scan {
            Scan::First => {
                let stops = self.f.ins().bor(marks, past_end);
                self.f.ins().ctz(stops)
            }
            Scan::Count => {
                let inside = self.f.ins().iadd_imm_s(past_end, -1);
                let members = self.f.ins().band(marks, inside);
                let (found, before) = (self.f.ins().popcnt(members), self.f.use_var(count));
                let total = self.f.ins().iadd(before, found);
                self.f.def_var(count, total);
                step
            }
        };
        let next = self.f.ins().iadd(start, step);
        self.f.def_var(offset, next);
        let (is_whole, has_more) =
            (self.f.ins().icmp(IntCC::Equal, step, whole), self.f.ins().icmp(IntCC::SignedGreaterThan, left, whole));
        let goes_on = if scan == Scan::First { self.f.ins().band(is_whole, has_more) } else { has_more };
        self.f.ins().brif(goes_on, top, &[], after, &[]);
        self.enter(after);
        self.f.use_var(if scan == Scan::First { offset } else { count })
    }

    /// A vector that starts with the first `length` bytes at `address`, or is full of them.
    fn vector_at(&mut self, address: Value, length: Value) -> Value {
        let crosses = self.crosses_page(address, VECTOR_BYTES);
        let in_place = |emitter: &mut Self| emitter.f.ins().load(types::I8X16, FLAGS, address, 0);
        self.rarely(crosses, in_place, |emitter| {
            let copy = emitter.call(runtime::vector_prefix as *const (), &[emitter.frame, address, length]);
            emitter.f.ins().load(types::I8X16, FLAGS, copy, 0)
        })
    }

    /// A bit for each of `bytes` that is in `set`.
    fn marks(&mut self, set: &ByteMask, bytes: Value) -> Value {
        let (inside, outside) = (set.ranges(), set.complement().ranges());
        let is_inverted = outside.len() < inside.len();
        let mut found = self.all_bytes(0);
        for (first, last) in if is_inverted { outside } else { inside } {
            let within = if first == last {
                let only = self.all_bytes(first);
                self.f.ins().icmp(IntCC::Equal, bytes, only)
            } else {
                // The range is moved to the bottom of the signed bytes.
                let shift = self.all_bytes(0x80u8.wrapping_sub(first));
                let bound = self.all_bytes((last - first).wrapping_add(0x81));
                let moved = self.f.ins().iadd(bytes, shift);
                self.f.ins().icmp(IntCC::SignedGreaterThan, bound, moved)
            };
            found = self.f.ins().bor(found, within);
        }
        let marks = self.f.ins().vhigh_bits(types::I32, found);
        let marks = self.f.ins().uextend(types::I64, marks);
        if is_inverted { self.f.ins().bnot(marks) } else { marks }
    }

    fn all_bytes(&mut self, byte: u8) -> Value {
        let constant = self.f.func.dfg.constants.insert(ConstantData::from(&[byte; VECTOR_BYTES as usize][..]));
        self.f.ins().vconst(types::I8X16, constant)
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
