//! The reference interpreter: one row at a time, and as dull as it can be.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;

use crate::{Address, Context, Element, Fold, Halt, Label, Machine, Memory, Op, Program, Reg, Statement, Stop, Type};

/// Runs `program` on `rows`.
///
/// # Safety
/// Every address that the program computes from `params` for these rows is valid for its use.
pub unsafe fn interpret(
    program: &Program,
    params: &[u64],
    rows: Range<usize>,
    machine: &mut Machine,
) -> Result<(), Halt> {
    let code = &program.code;
    machine.prepare(code);
    let (regs, vars) = (vec![0; code.regs.len()], vec![0; code.vars.len()]);
    let mut interpreter = Interpreter { program, params, machine, regs, vars, words: Vec::new(), row: rows.start };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for (reg, op) in &code.invariants {
            interpreter.regs[reg.index()] = interpreter.evaluate(op);
        }
        for row in rows {
            interpreter.row = row;
            interpreter.machine.memory.scratch.reset();
            if let Err(Jump::Fail(failure)) = interpreter.run(&code.body) {
                // SAFETY: `words` holds the failing statement's operands, and its row has not ended.
                return Err(unsafe { program.failures[failure as usize].stop(&interpreter.words) });
            }
        }
        Ok(())
    }));
    outcome
        .unwrap_or_else(|payload| Err(Stop::from_unwind(payload)))
        .map_err(|stop| Halt { row: interpreter.row, stop })
}

/// Made only by [`interpret`], whose contract covers each access to memory below.
struct Interpreter<'a> {
    program: &'a Program,
    params: &'a [u64],
    machine: &'a mut Machine,
    regs: Vec<u64>,
    vars: Vec<u64>,
    /// The operands of the current call, lookup or failure.
    words: Vec<u64>,
    row: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Exit(Label),
    Again(Label),
    Fail(u32),
}

impl Interpreter<'_> {
    fn run(&mut self, statements: &[Statement]) -> Result<(), Jump> {
        for statement in statements {
            match statement {
                Statement::Let(reg, op) => self.regs[reg.index()] = self.evaluate(op),
                Statement::Set(var, value) => self.vars[var.index()] = self.get(*value),
                Statement::If(condition, then, otherwise) => {
                    self.run(if self.get(*condition) != 0 { then } else { otherwise })?
                }
                Statement::Block(label, body) => match self.run(body) {
                    Err(jump) if jump != Jump::Exit(*label) => return Err(jump),
                    _ => {}
                },
                Statement::Loop(label, body) => loop {
                    match self.run(body) {
                        Err(jump) if jump == Jump::Exit(*label) => break,
                        Err(jump) if jump != Jump::Again(*label) => return Err(jump),
                        _ => {}
                    }
                },
                Statement::Exit(label) => return Err(Jump::Exit(*label)),
                Statement::Again(label) => return Err(Jump::Again(*label)),
                Statement::Fail(failure, operands) => {
                    self.gather(operands);
                    return Err(Jump::Fail(*failure));
                }
                Statement::Call { routine, args, results } => {
                    self.gather(args);
                    self.words.resize(args.len() + results.len(), 0);
                    let (args, outcome) = self.words.split_at_mut(args.len());
                    (self.program.routines[*routine as usize].body)(&mut self.machine.memory, args, outcome);
                    for (reg, word) in results.iter().zip(outcome) {
                        self.regs[reg.index()] = *word;
                    }
                }
                // SAFETY: see `Interpreter`.
                effect => unsafe { self.write(effect) },
            }
        }
        Ok(())
    }

    unsafe fn write(&mut self, statement: &Statement) {
        // SAFETY: see `Interpreter`; an append first reserves its room.
        unsafe {
            match *statement {
                Statement::Store(at, value) => store(at.element, self.address(at), self.get(value)),
                Statement::Copy { to, from, length, .. } => {
                    std::ptr::copy(self.get(from) as *const u8, self.get(to) as *mut u8, self.get(length) as usize)
                }
                Statement::Append(output, value) => {
                    let (element, value) = (self.program.code.outputs[output.index()], self.get(value));
                    let buffer = &mut self.machine.outputs[output.index()];
                    buffer.reserve(element.bytes() as usize);
                    store(element, buffer.next as *mut u8, value);
                    buffer.next += u64::from(element.bytes());
                }
                Statement::AppendBytes { output, from, length } => {
                    let bytes = Memory::bytes(self.get(from), self.get(length));
                    self.machine.outputs[output.index()].extend(bytes);
                }
                Statement::Accumulate { fold, record, word, value } => accumulate(
                    fold,
                    self.program.code.type_of(value),
                    self.get(record) + u64::from(word) * 8,
                    self.get(value),
                ),
                _ => unreachable!("not a write"),
            }
        }
    }

    #[inline(always)]
    fn evaluate(&mut self, op: &Op) -> u64 {
        let code = &self.program.code;
        match *op {
            Op::Literal(bits) => bits,
            Op::Param(index) => self.params[index as usize],
            Op::Constant(index) => (*self.program.constants[index as usize]).as_ref().as_ptr() as u64,
            Op::Context(Context::Partition) => self.machine.partition,
            Op::Context(Context::State) => self.machine.state.as_mut_ptr() as u64,
            Op::Row => self.row as u64,
            Op::Unary(op, a) => op.evaluate(code.type_of(a), self.get(a)),
            Op::Binary(op, a, b) => op.evaluate(code.type_of(a), self.get(a), self.get(b)),
            Op::Select(condition, a, b) => self.get(if self.get(condition) != 0 { a } else { b }),
            Op::Math(function, a, b) => {
                (function.evaluate)(f64::from_bits(self.get(a)), f64::from_bits(self.get(b))).to_bits()
            }
            Op::Read(at) | Op::Load(at) if at.element == Element::Bit => {
                let index = self.get(at.index);
                // SAFETY: see `Interpreter`.
                (unsafe { load(Element::U8, (self.get(at.base) + index / 8) as *const u8) } >> (index % 8)) & 1
            }
            // SAFETY: see `Interpreter`.
            Op::Read(at) | Op::Load(at) => unsafe { load(at.element, self.address(at)) },
            // SAFETY: see `Interpreter`.
            Op::Prefix { from, length } => unsafe { load_prefix(self.get(from), self.get(length) as i64) },
            Op::Scan { scan, ref set, from, length } => {
                // SAFETY: see `Interpreter`.
                scan.evaluate(set, unsafe { Memory::bytes(self.get(from), (self.get(length) as i64).max(0) as u64) })
            }
            Op::Get(var) => self.vars[var.index()],
            Op::Allocate(bytes) => self.machine.memory.scratch.allocate(self.regs[bytes.index()] as usize),
            Op::Group(ref key) => {
                self.gather(key);
                self.machine.groups.find(&self.words)
            }
            Op::Interrupted => self.machine.interrupt.load(Ordering::Relaxed).into(),
        }
    }

    fn get(&self, reg: Reg) -> u64 {
        self.regs[reg.index()]
    }

    fn gather(&mut self, regs: &[Reg]) {
        self.words.clear();
        self.words.extend(regs.iter().map(|reg| self.regs[reg.index()]));
    }

    fn address(&self, at: Address) -> *mut u8 {
        self.get(at.base).wrapping_add(self.get(at.index).wrapping_mul(at.stride.into())).wrapping_add(at.offset.into())
            as *mut u8
    }
}

/// The register that holds the element at `address`.
///
/// # Safety
/// The element is readable.
#[inline(always)]
pub unsafe fn load(element: Element, address: *const u8) -> u64 {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match element {
            Element::Bit | Element::U8 => address.read().into(),
            Element::I8 => (address as *const i8).read() as u64,
            Element::U16 => (address as *const u16).read_unaligned().into(),
            Element::I16 => (address as *const i16).read_unaligned() as u64,
            Element::U32 => (address as *const u32).read_unaligned().into(),
            Element::I32 => (address as *const i32).read_unaligned() as u64,
            Element::F32 => f64::from((address as *const f32).read_unaligned()).to_bits(),
            Element::I64 | Element::F64 => (address as *const u64).read_unaligned(),
        }
    }
}

/// # Safety
/// The element is writable.
#[inline(always)]
pub unsafe fn store(element: Element, address: *mut u8, bits: u64) {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match element {
            Element::Bit | Element::U8 | Element::I8 => address.write(bits as u8),
            Element::U16 | Element::I16 => (address as *mut u16).write_unaligned(bits as u16),
            Element::U32 | Element::I32 => (address as *mut u32).write_unaligned(bits as u32),
            Element::F32 => (address as *mut f32).write_unaligned(f64::from_bits(bits) as f32),
            Element::I64 | Element::F64 => (address as *mut u64).write_unaligned(bits),
        }
    }
}

/// The meaning of `Op::Prefix`.
///
/// # Safety
/// `length` bytes at `from` are readable.
#[inline]
pub unsafe fn load_prefix(from: u64, length: i64) -> u64 {
    // SAFETY: at most `length` bytes are read.
    let bytes = unsafe { Memory::bytes(from, length.clamp(0, 8) as u64) };
    bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
}

/// The meaning of `Statement::Accumulate`.
///
/// # Safety
/// `address` is a word of a group's record, followed by another for `Fold::AddWide`.
#[inline(always)]
pub unsafe fn accumulate(fold: Fold, value_type: Type, address: u64, value: u64) {
    // SAFETY: the caller vouches for the address.
    let word = unsafe { &mut *(address as *mut u64) };
    match fold {
        Fold::Add => *word = crate::Binary::Add.evaluate(value_type, *word, value),
        Fold::MaxUnsigned => *word = value.max(*word),
        Fold::Or => *word |= value,
        Fold::Xor => *word ^= value,
        Fold::AddWide => {
            let (low, carry) = word.overflowing_add(value);
            *word = low;
            // SAFETY: as above.
            let high = unsafe { &mut *((address + 8) as *mut u64) };
            *high = high.wrapping_add((value as i64 >> 63) as u64).wrapping_add(carry.into());
        }
    }
}
