//! Keeps long-lived registers and variables on the stack in a wide kernel.
//!
//! Register allocation takes time for each value in each block that it lives through. A kernel over hundreds of
//! columns has thousands of both, and could hold few of those values in machine registers anyway.

use cranelift_codegen::ir::{InstBuilder, StackSlot, StackSlotData, StackSlotKind, Value, types};
use cranelift_frontend::Variable;
use firesteel_ir::{Code, Op, Reg, Statement};

use super::emit::{Emitter, machine_type};

/// A register that is read this many statements after it was set is long-lived.
const LONG_LIFE: usize = 100;
/// With no more of them than this, none is parked.
const FEW_LONG_LIVED: usize = 200;
/// Cranelift keeps an entry for each of its variables in each block.
const FEW_VARIABLES: usize = 1000;

/// Where a variable of the kernel is kept.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Variable(Variable),
    Stack(StackSlot, types::Type),
}

/// The registers to park: none unless the kernel is wide.
pub(super) fn choose(code: &Code) -> Vec<Reg> {
    let found = long_lived(code);
    if found.len() > FEW_LONG_LIVED { found } else { Vec::new() }
}

impl Emitter<'_> {
    pub fn choose_homes(&mut self, parked: &[Reg]) {
        let are_few = self.code.vars.len() <= FEW_VARIABLES;
        for of in self.code.vars.iter().copied().map(machine_type) {
            let home = if are_few { Home::Variable(self.f.declare_var(of)) } else { Home::Stack(self.slot(), of) };
            self.vars.push(home);
        }
        for reg in parked {
            self.parked[reg.index()] = Some(self.slot());
        }
        if !parked.is_empty() {
            let slot = self.slot();
            self.f.ins().stack_store(types::I64, self.frame, slot, 0);
            self.parked_frame = Some(slot);
        }
    }

    fn slot(&mut self) -> StackSlot {
        self.f.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3))
    }

    pub fn read(&mut self, home: Home) -> Value {
        match home {
            Home::Variable(variable) => self.f.use_var(variable),
            Home::Stack(slot, of) => self.f.ins().stack_load(types::I64, of, slot, 0),
        }
    }

    pub fn write(&mut self, home: Home, value: Value) {
        match home {
            Home::Variable(variable) => self.f.def_var(variable, value),
            Home::Stack(slot, _) => _ = self.f.ins().stack_store(types::I64, value, slot, 0),
        }
    }

    /// The address of the frame.
    pub fn frame(&mut self) -> Value {
        self.parked_frame.map_or(self.frame, |slot| self.f.ins().stack_load(types::I64, types::I64, slot, 0))
    }

    pub fn is_parked(&self, reg: Reg) -> bool {
        self.parked[reg.index()].is_some()
    }

    /// For a register that has just been set.
    pub fn park(&mut self, reg: Reg) {
        if let Some(slot) = self.parked[reg.index()] {
            let value = self.reg(reg);
            self.f.ins().stack_store(types::I64, value, slot, 0);
            (self.displaced[reg.index()], self.negations[reg.index()]) = (None, None);
        }
    }

    /// Each use of a parked register comes after this, in the same block.
    pub fn fetch(&mut self, reg: Reg) {
        if let Some(slot) = self.parked[reg.index()] {
            let of = machine_type(self.code.type_of(reg));
            self.regs[reg.index()] = Some(self.f.ins().stack_load(types::I64, of, slot, 0));
        }
    }
}

fn long_lived(code: &Code) -> Vec<Reg> {
    let (mut set_at, mut position, mut found) = (vec![None::<usize>; code.regs.len()], 0, Vec::new());
    let mut note = |statement: &Statement| {
        position += 1;
        statement.for_each_operand(|reg| {
            if set_at[reg.index()].take_if(|set_at| position - *set_at > LONG_LIFE).is_some() {
                found.push(reg);
            }
        });
        match statement {
            Statement::Let(_, Op::Literal(_)) => {}
            Statement::Let(reg, _) => set_at[reg.index()] = Some(position),
            Statement::Call { results, .. } => results.iter().for_each(|reg| set_at[reg.index()] = Some(position)),
            _ => {}
        }
    };
    code.invariants.iter().for_each(|(reg, op)| note(&Statement::Let(*reg, op.clone())));
    Statement::walk(&code.body, &mut note);
    found
}
