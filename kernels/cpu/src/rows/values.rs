//! The operations of row code that make a value.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData, MemFlagsData, Value, types};
use firesteel_ir::{Binary, Context, Op, Reg, Type, Unary};

use super::emit::{Emitter, FLAGS, machine_type};
use super::runtime::Frame;

impl Emitter<'_> {
    pub fn define(&mut self, reg: Reg, op: &Op) {
        self.displaced[reg.index()] = None;
        self.negations[reg.index()] = match *op {
            Op::Unary(Unary::Not, inner) if !self.is_parked(inner) => Some(inner),
            _ => None,
        };
        let value = match *op {
            Op::Literal(bits) => {
                self.literals[reg.index()] = Some(bits);
                self.literal(self.code.type_of(reg), bits)
            }
            Op::Param(index) => self.table_entry(offset_of!(Frame, params), index),
            Op::Constant(index) => self.table_entry(offset_of!(Frame, constants), index),
            Op::Context(Context::Partition) => self.frame_field(offset_of!(Frame, partition)),
            Op::Context(Context::State) => self.frame_field(offset_of!(Frame, state)),
            Op::Row => self.f.use_var(self.row),
            Op::Unary(op, a) => self.unary(op, self.code.type_of(a), self.reg(a)),
            Op::Binary(op, a, b) if self.code.type_of(a) == Type::Float => {
                self.float_binary(op, self.reg(a), self.reg(b))
            }
            Op::Binary(Binary::Add, a, b) if self.displaced[a.index()].or(self.displaced[b.index()]).is_some() => {
                let ((a, by_a), (b, by_b)) = (self.displacement(a), self.displacement(b));
                let sum = self.f.ins().iadd(a, b);
                return self.define_displaced(reg, sum, by_a + by_b);
            }
            Op::Binary(op, a, b) if op.is_division() => self.divide(op, self.reg(a), b),
            Op::Binary(op, a, b) => self.int_binary(op, self.reg(a), self.reg(b)),
            Op::Select(condition, a, b) => self.select(self.reg(condition), self.reg(a), self.reg(b)),
            Op::Math(function, a, b) => self.call(function.evaluate as *const (), &[self.reg(a), self.reg(b)]),
            Op::Read(at) | Op::Load(at) => self.load(at),
            Op::Prefix { from, length } => self.prefix(self.reg(from), self.reg(length)),
            Op::Scan { scan, ref set, from, length } => self.scan(scan, set, self.reg(from), self.reg(length)),
            Op::Get(var) => self.read(self.vars[var.index()]),
            Op::Allocate(bytes) => self.allocate(self.reg(bytes)),
            Op::Group(ref key) => self.group(key),
            Op::Interrupted => {
                let flag = self.frame_field(offset_of!(Frame, interrupt));
                self.f.ins().atomic_load(types::I8, MemFlagsData::trusted(), flag)
            }
        };
        self.regs[reg.index()] = Some(value);
    }

    /// A value and a constant that add up to `reg`.
    pub fn displacement(&self, reg: Reg) -> (Value, i64) {
        self.displaced[reg.index()].unwrap_or((self.reg(reg), 0))
    }

    pub fn literal(&mut self, of: Type, bits: u64) -> Value {
        if of == Type::Float {
            self.f.ins().f64const(f64::from_bits(bits))
        } else {
            self.f.ins().iconst(machine_type(of), bits as i64)
        }
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.f.ins().iconst(types::I64, value)
    }

    pub fn frame_field(&mut self, offset: usize) -> Value {
        let frame = self.frame();
        self.f.ins().load(types::I64, FLAGS, frame, offset as i32)
    }

    fn table_entry(&mut self, table: usize, index: u32) -> Value {
        let table = self.frame_field(table);
        self.f.ins().load(types::I64, FLAGS, table, index as i32 * 8)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        // On x86 a select of floats would be compiled to a branch.
        if cfg!(target_arch = "x86_64") && self.f.func.dfg.value_type(a) == types::F64 {
            let wide = self.f.ins().uextend(types::I64, condition);
            let mask = self.f.ins().ineg(wide);
            let mask = self.reinterpret(types::F64, mask);
            if self.is_float_zero(b) {
                return self.f.ins().band(a, mask);
            }
            let differing = self.f.ins().bxor(a, b);
            let change = self.f.ins().band(differing, mask);
            return self.f.ins().bxor(b, change);
        }
        self.f.ins().select(condition, a, b)
    }

    fn is_float_zero(&self, value: Value) -> bool {
        matches!(self.instruction_of(value), Some(InstructionData::UnaryIeee64 { imm, .. }) if imm.bits() == 0)
    }

    fn instruction_of(&self, value: Value) -> Option<InstructionData> {
        let graph = &self.f.func.dfg;
        Some(graph.insts[graph.value_def(value).inst()?])
    }

    pub fn reinterpret(&mut self, to: types::Type, value: Value) -> Value {
        self.f.ins().bitcast(to, MemFlagsData::new(), value)
    }

    fn unary(&mut self, op: Unary, of: Type, a: Value) -> Value {
        if let Some((condition, [x, y])) = self.comparison(a).filter(|_| op == Unary::Not) {
            return self.f.ins().icmp(condition.complement(), x, y);
        }
        let ins = self.f.ins();
        match op {
            Unary::Not if of == Type::Bool => ins.bxor_imm_u(a, 1),
            Unary::Not => ins.bnot(a),
            Unary::Negate => ins.fneg(a),
            Unary::Abs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Truncate => ins.trunc(a),
            Unary::RoundEven => ins.nearest(a),
            Unary::RoundToSingle => {
                let single = ins.fdemote(types::F32, a);
                self.f.ins().fpromote(types::F64, single)
            }
            Unary::ToFloat => ins.fcvt_from_sint(types::F64, a),
            Unary::ToInt => ins.fcvt_to_sint_sat(types::I64, a),
            Unary::ToBits => self.reinterpret(types::I64, a),
            Unary::FromBits => self.reinterpret(types::F64, a),
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::CountOnes => ins.popcnt(a),
        }
    }

    /// The comparison of integers that makes `value`. A branch or select takes one as it is, but not its negation.
    fn comparison(&self, value: Value) -> Option<(IntCC, [Value; 2])> {
        let InstructionData::IntCompare { cond, args, .. } = self.instruction_of(value)? else { return None };
        Some((cond, args))
    }

    fn float_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ins = self.f.ins();
        match op {
            Binary::Add => ins.fadd(a, b),
            Binary::Subtract => ins.fsub(a, b),
            Binary::Multiply => ins.fmul(a, b),
            Binary::Divide => ins.fdiv(a, b),
            Binary::Equal => ins.fcmp(FloatCC::Equal, a, b),
            Binary::Less => ins.fcmp(FloatCC::LessThan, a, b),
            Binary::LessOrEqual => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            _ => unreachable!("the program was verified"),
        }
    }

    fn int_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ins = self.f.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Subtract => ins.isub(a, b),
            Binary::Multiply => ins.imul(a, b),
            Binary::Divide => ins.sdiv(a, b),
            Binary::Remainder => ins.srem(a, b),
            Binary::DivideUnsigned => ins.udiv(a, b),
            Binary::RemainderUnsigned => ins.urem(a, b),
            Binary::MultiplyHigh => ins.umulhi(a, b),
            Binary::AddOverflows => ins.sadd_overflow(a, b).1,
            Binary::SubtractOverflows => ins.ssub_overflow(a, b).1,
            Binary::MultiplyOverflows => ins.smul_overflow(a, b).1,
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::ShiftLeft => ins.ishl(a, b),
            Binary::ShiftRight => ins.sshr(a, b),
            Binary::ShiftRightUnsigned => ins.ushr(a, b),
            Binary::Equal => ins.icmp(IntCC::Equal, a, b),
            Binary::Less => ins.icmp(IntCC::SignedLessThan, a, b),
            Binary::LessOrEqual => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Binary::LessUnsigned => ins.icmp(IntCC::UnsignedLessThan, a, b),
        }
    }

    /// The processor traps on a divisor of zero, and on -1 if the division is signed.
    fn divide(&mut self, op: Binary, a: Value, divisor: Reg) -> Value {
        let b = self.reg(divisor);
        if self.literals[divisor.index()].is_some_and(|bits| bits as i64 > 0) {
            return self.int_binary(op, a, b);
        }
        let is_signed = matches!(op, Binary::Divide | Binary::Remainder);
        let shifted = self.f.ins().iadd_imm_s(b, i64::from(is_signed));
        let traps = self.f.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, shifted, i64::from(is_signed));
        let by_zero_or_minus_one =
            |emitter: &mut Self| if op == Binary::Divide { emitter.f.ins().imul(a, b) } else { emitter.int(0) };
        self.rarely(traps, |emitter| emitter.int_binary(op, a, b), by_zero_or_minus_one)
    }
}
