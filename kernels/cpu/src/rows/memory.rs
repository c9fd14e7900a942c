//! The operations of row code that touch memory.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use cranelift_frontend::Variable;
use firesteel_ir::{
    Address, Element, Fold, Groups, Machine, Op, OutputBuffer, OutputId, Reg, SPILL_BYTES, Statement, Type,
};

use super::emit::{Emitter, FLAGS, machine_type};
use super::runtime::{self, Frame};

const SCRATCH_NEXT: i32 = offset_of!(Machine, memory.scratch.next) as i32;
const SCRATCH_END: i32 = offset_of!(Machine, memory.scratch.end) as i32;
const SCRATCH_START: i32 = offset_of!(Machine, memory.scratch.start) as i32;
const SLOTS: i32 = offset_of!(Machine, groups.slots_address) as i32;
const SHIFT: i32 = offset_of!(Machine, groups.shift) as i32;
const INDEX_MASK: i32 = offset_of!(Machine, groups.index_mask) as i32;
const RECORDS: i32 = offset_of!(Machine, groups.records_address) as i32;

/// More would not stay in registers, and would slow their allocation.
const MOST_TOTALS: usize = 64;

/// A word of the one record, held in a variable.
#[derive(Clone, Copy)]
pub(super) struct Total {
    record: Reg,
    word: u32,
    variable: Variable,
}

impl Emitter<'_> {
    /// With `active`, the statement is an accumulation that counts only where that holds.
    pub fn effect(&mut self, statement: &Statement, active: Option<Value>) {
        match *statement {
            Statement::Store(at, value) => {
                let (address, offset) = self.address(at);
                self.store(at.element, address, offset, self.reg(value));
            }
            Statement::Copy { to, from, length, spills } => self.copy(self.reg(to), self.reg(from), length, spills),
            Statement::Append(output, value) => {
                let element = self.code.outputs[output.index()];
                let bytes = self.int(element.bytes().into());
                let address = self.claim(output, bytes, 0);
                self.store(element, address, 0, self.reg(value));
            }
            Statement::AppendBytes { output, from, length } => {
                let address = self.claim(output, self.reg(length), SPILL_BYTES);
                self.copy(address, self.reg(from), length, true);
            }
            Statement::Accumulate { fold, record, word, value } => {
                let (of, value) = (self.code.type_of(value), self.reg(value));
                let zero = self.literal(of, 0);
                let value = active.map_or(value, |active| self.select(active, value, zero));
                self.accumulate(fold, record, word, of, value);
            }
            Statement::Call { routine, ref args, ref results } => self.call_routine(routine, args, results),
            _ => unreachable!("not an effect"),
        }
    }

    pub fn load(&mut self, at: Address) -> Value {
        if at.element == Element::Bit {
            let (base, index) = (self.reg(at.base), self.reg(at.index));
            let byte_index = self.f.ins().ushr_imm_u(index, 3);
            let address = self.f.ins().iadd(base, byte_index);
            let byte = self.f.ins().uload8(types::I32, FLAGS, address, 0);
            let bit = self.f.ins().band_imm_u(index, 7);
            let shifted = self.f.ins().ushr(byte, bit);
            let shifted = self.f.ins().ireduce(types::I8, shifted);
            return self.f.ins().band_imm_u(shifted, 1);
        }
        let (address, offset) = self.address(at);
        let ins = self.f.ins();
        match at.element {
            Element::Bit | Element::U8 => ins.uload8(types::I64, FLAGS, address, offset),
            Element::I8 => ins.sload8(types::I64, FLAGS, address, offset),
            Element::U16 => ins.uload16(types::I64, FLAGS, address, offset),
            Element::I16 => ins.sload16(types::I64, FLAGS, address, offset),
            Element::U32 => ins.uload32(FLAGS, address, offset),
            Element::I32 => ins.sload32(FLAGS, address, offset),
            Element::I64 => ins.load(types::I64, FLAGS, address, offset),
            Element::F64 => ins.load(types::F64, FLAGS, address, offset),
            Element::F32 => {
                let single = ins.load(types::F32, FLAGS, address, offset);
                self.f.ins().fpromote(types::F64, single)
            }
        }
    }

    fn store(&mut self, element: Element, address: Value, offset: i32, value: Value) {
        let value = if element == Element::F32 { self.f.ins().fdemote(types::F32, value) } else { value };
        let ins = self.f.ins();
        match element {
            Element::U8 | Element::I8 => ins.istore8(FLAGS, value, address, offset),
            Element::U16 | Element::I16 => ins.istore16(FLAGS, value, address, offset),
            Element::U32 | Element::I32 => ins.istore32(FLAGS, value, address, offset),
            Element::Bit | Element::I64 | Element::F32 | Element::F64 => ins.store(FLAGS, value, address, offset),
        };
    }

    /// An address, and an offset for the instruction to take.
    fn address(&mut self, at: Address) -> (Value, i32) {
        let ((base, bytes), (index, elements)) = (self.displacement(at.base), self.displacement(at.index));
        let scaled = self.f.ins().imul_imm_s(index, i64::from(at.stride));
        let (address, offset) =
            (self.f.ins().iadd(base, scaled), i64::from(at.offset) + bytes + elements * i64::from(at.stride));
        i32::try_from(offset).map_or_else(|_| (self.f.ins().iadd_imm_s(address, offset), 0), |offset| (address, offset))
    }

    fn machine(&mut self) -> Value {
        self.frame_field(offset_of!(Frame, machine))
    }

    fn word(&mut self, address: Value, offset: i32) -> Value {
        self.f.ins().load(types::I64, FLAGS, address, offset)
    }

    /// Whether fewer than `bytes` lie between `next` and `end`.
    fn lacks_room(&mut self, next: Value, end: Value, bytes: Value) -> Value {
        let room = self.f.ins().isub(end, next);
        self.f.ins().icmp(IntCC::UnsignedGreaterThan, bytes, room)
    }

    pub fn reset_scratch(&mut self) {
        let machine = self.machine();
        let start = self.word(machine, SCRATCH_START);
        self.f.ins().store(FLAGS, start, machine, SCRATCH_NEXT);
    }

    pub fn allocate(&mut self, bytes: Value) -> Value {
        let machine = self.machine();
        let (next, end) = (self.word(machine, SCRATCH_NEXT), self.word(machine, SCRATCH_END));
        let is_full = self.lacks_room(next, end, bytes);
        let bump = |emitter: &mut Self| {
            let padded = emitter.f.ins().iadd_imm_s(bytes, 7);
            let rounded = emitter.f.ins().band_imm_s(padded, -8);
            let after = emitter.f.ins().iadd(next, rounded);
            emitter.f.ins().store(FLAGS, after, machine, SCRATCH_NEXT);
            next
        };
        self.rarely(is_full, bump, |emitter| emitter.call_helper(runtime::allocate as *const (), &[bytes]))
    }

    /// The address of the next `bytes` of an output, after which `spare` more are writable.
    fn claim(&mut self, output: OutputId, bytes: Value, spare: i64) -> Value {
        let field = |offset: usize| (output.index() * size_of::<OutputBuffer>() + offset) as i32;
        let (next_field, end_field) = (field(offset_of!(OutputBuffer, next)), field(offset_of!(OutputBuffer, end)));
        let outputs = self.frame_field(offset_of!(Frame, outputs));
        let (next, end) = (self.word(outputs, next_field), self.word(outputs, end_field));
        let room = self.f.ins().iadd_imm_s(bytes, spare);
        let is_full = self.lacks_room(next, end, room);
        let grow = |emitter: &mut Self| {
            let index = emitter.int(output.0.into());
            emitter.call_helper(runtime::reserve as *const (), &[index, room]);
            emitter.word(outputs, next_field)
        };
        let address = self.rarely(is_full, |_| next, grow);
        let after = self.f.ins().iadd(address, bytes);
        self.f.ins().store(FLAGS, after, outputs, next_field);
        address
    }

    /// Stores registers in the frame's words, and returns their address.
    pub fn pass_words(&mut self, regs: &[Reg]) -> Value {
        let words = self.frame_field(offset_of!(Frame, words));
        for (index, reg) in (0..).zip(regs) {
            let value = self.reg(*reg);
            let value =
                if self.code.type_of(*reg) == Type::Bool { self.f.ins().uextend(types::I64, value) } else { value };
            self.f.ins().store(FLAGS, value, words, index * 8);
        }
        words
    }

    fn call_routine(&mut self, routine: u32, args: &[Reg], results: &[Reg]) {
        let (words, zero) = (self.pass_words(args), self.int(0));
        let offsets = (args.len() as i32 * 8..).step_by(8).zip(results);
        for (offset, _) in offsets.clone() {
            self.f.ins().store(FLAGS, zero, words, offset);
        }
        let counts = [routine as usize, args.len(), results.len()].map(|count| self.int(count as i64));
        self.call_helper(runtime::call_routine as *const (), &counts);
        for (offset, reg) in offsets {
            self.regs[reg.index()] =
                Some(self.f.ins().load(machine_type(self.code.type_of(*reg)), FLAGS, words, offset));
            self.park(*reg);
        }
    }

    /// Tries the key's first slot, and leaves everything else to [`Groups::find`].
    pub fn group(&mut self, key: &[Reg]) -> Value {
        let machine = self.machine();
        let records = self.word(machine, RECORDS);
        if key.is_empty() {
            return records;
        }
        let mut hash = self.int(0);
        for word in key {
            let (word, rotated) = (self.reg(*word), self.f.ins().rotl_imm_u(hash, i64::from(Groups::ROTATION)));
            let mixed = self.f.ins().bxor(rotated, word);
            hash = self.f.ins().imul_imm_s(mixed, Groups::MULTIPLIER as i64);
        }
        let (slots, shift, record_bytes) =
            (self.word(machine, SLOTS), self.word(machine, SHIFT), self.frame_field(offset_of!(Frame, record_bytes)));
        let slot = self.f.ins().ushr(hash, shift);
        let slot = self.f.ins().ishl_imm_u(slot, 2);
        let slot = self.f.ins().iadd(slots, slot);
        let entry = self.f.ins().uload32(FLAGS, slot, 0);

        let (compare, missed, found) = (self.block(), self.f.create_block(), self.block());
        self.f.set_cold_block(missed);
        let result = self.f.append_block_param(found, types::I64);
        self.f.ins().brif(entry, compare, &[], missed, &[]);
        self.enter(compare);
        let index_mask = self.word(machine, INDEX_MASK);
        let entry = self.f.ins().band(entry, index_mask);
        let index = self.f.ins().iadd_imm_s(entry, -1);
        let offset = self.f.ins().imul(index, record_bytes);
        let record = self.f.ins().iadd(records, offset);
        let mut differing = self.int(0);
        for (index, word) in (0..).zip(key) {
            let (word, held) = (self.reg(*word), self.word(record, index * 8));
            let bits = self.f.ins().bxor(word, held);
            differing = self.f.ins().bor(differing, bits);
        }
        self.f.ins().brif(differing, missed, &[], found, &[record.into()]);
        self.enter(missed);
        self.pass_words(key);
        let key_words = self.int(key.len() as i64);
        let record = self.call_helper(runtime::find_group as *const (), &[key_words]);
        self.f.ins().jump(found, &[record.into()]);
        self.enter(found);
        result
    }

    fn accumulate(&mut self, fold: Fold, record: Reg, word: u32, of: Type, value: Value) {
        let mut carry = None;
        self.update(record, word, of, |emitter, old| {
            let ins = emitter.f.ins();
            match fold {
                Fold::Add if of == Type::Float => ins.fadd(old, value),
                Fold::Add => ins.iadd(old, value),
                Fold::MaxUnsigned => ins.umax(old, value),
                Fold::Or => ins.bor(old, value),
                Fold::Xor => ins.bxor(old, value),
                Fold::AddWide => {
                    let (low, carried) = ins.uadd_overflow(old, value);
                    carry = Some(carried);
                    low
                }
            }
        });
        if let Some(carry) = carry {
            let (carry, sign) = (self.f.ins().uextend(types::I64, carry), self.f.ins().sshr_imm_u(value, 63));
            let change = self.f.ins().iadd(carry, sign);
            self.update(record, word + 1, of, |emitter, old| emitter.f.ins().iadd(old, change));
        }
    }

    fn update(&mut self, record: Reg, word: u32, of: Type, change: impl FnOnce(&mut Self, Value) -> Value) {
        if let Some(total) = self.totals.iter().find(|total| (total.record, total.word) == (record, word)).copied() {
            let old = self.f.use_var(total.variable);
            let new = change(self, old);
            return self.f.def_var(total.variable, new);
        }
        let (address, offset) = (self.reg(record), word as i32 * 8);
        let old = self.f.ins().load(machine_type(of), FLAGS, address, offset);
        let new = change(self, old);
        self.f.ins().store(FLAGS, new, address, offset);
    }

    /// Loads the accumulators of the one record, if nothing else in the code can reach that.
    pub fn start_totals(&mut self) {
        let code = self.code;
        let mut lookups = Vec::new();
        Statement::walk(&code.body, &mut |statement| {
            if let Statement::Let(reg, Op::Group(key)) = statement {
                lookups.push((*reg, key.len()));
            }
        });
        let [(record, 0)] = lookups[..] else { return };
        let (mut words, mut escapes) = (Vec::new(), false);
        Statement::walk(&code.body, &mut |statement| match *statement {
            Statement::Accumulate { fold, record: target, word, value } if target == record => {
                words.extend((word..=word + u32::from(fold == Fold::AddWide)).map(|word| (word, code.type_of(value))));
            }
            _ => statement.for_each_operand(|operand| escapes |= operand == record),
        });
        if escapes || words.len() > MOST_TOTALS {
            return;
        }
        let address = self.group(&[]);
        for (word, of) in words {
            if self.totals.iter().all(|total| total.word != word) {
                let (variable, held) = (
                    self.f.declare_var(machine_type(of)),
                    self.f.ins().load(machine_type(of), FLAGS, address, word as i32 * 8),
                );
                self.f.def_var(variable, held);
                self.totals.push(Total { record, word, variable });
            }
        }
    }

    pub fn store_totals(&mut self) {
        let address = self.group(&[]);
        for total in std::mem::take(&mut self.totals) {
            let value = self.f.use_var(total.variable);
            self.f.ins().store(FLAGS, value, address, total.word as i32 * 8);
        }
    }
}
