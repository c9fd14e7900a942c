//! Loops in row code. In a short one, counting and the jump back are much of the cost.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use firesteel_ir::{Binary, Label, Op, Reg, Statement};

use super::emit::Emitter;

/// The most statements in a loop whose body is repeated.
const SHORT_LOOP: usize = 24;
const COPIES: i64 = 4;

/// A loop that first tests whether `index` has reached `end`, and then adds one to it.
#[derive(Clone, Copy)]
struct Counter {
    index: Reg,
    end: Reg,
    /// The position of the statement that compares them.
    test: usize,
}

impl Emitter<'_> {
    pub fn repeat(&mut self, label: Label, body: &[Statement]) {
        let (top, after) = (self.block(), self.block());
        self.labels[label.index()] = Some((top, after));
        self.continue_at(top);
        let again = Statement::Again(label);
        let body = body.strip_suffix(std::slice::from_ref(&again)).unwrap_or(body);
        self.statements(body, Some(&again));
        if is_short(body) && self.open {
            match self.counter(body) {
                Some(counter) => self.counted_copies(counter, body, &again),
                None => (1..COPIES).for_each(|_| self.statements(body, Some(&again))),
            }
        }
        self.jump(top);
        self.enter(after);
    }

    /// Each copy's index is a constant away from the first's, so its test and its addresses take no addition.
    fn counted_copies(&mut self, Counter { index, end, test }: Counter, body: &[Statement], again: &Statement) {
        let Statement::Let(is_over, _) = body[test] else { unreachable!("the comparison") };
        let (first, end) = (self.reg(index), self.reg(end));
        let remaining = self.f.ins().isub(end, first);
        for copy in 1..COPIES {
            self.statements(&body[..test], None);
            self.define_displaced(index, first, copy);
            self.regs[is_over.index()] = Some(self.f.ins().icmp_imm_s(IntCC::Equal, remaining, copy));
            self.statements(&body[test + 1..], Some(again));
        }
    }

    pub fn define_displaced(&mut self, reg: Reg, value: Value, by: i64) {
        self.regs[reg.index()] = Some(self.f.ins().iadd_imm_s(value, by));
        self.displaced[reg.index()] = Some((value, by));
    }

    fn counter(&self, body: &[Statement]) -> Option<Counter> {
        let test = body.iter().position(|statement| !matches!(statement, Statement::Let(_, Op::Get(_))))?;
        let [
            Statement::Let(is_over, Op::Binary(Binary::LessOrEqual, end, index)),
            Statement::If(guard, leave, _),
            rest @ ..,
        ] = &body[test..]
        else {
            return None;
        };
        let op_of = |reg: Reg| {
            body.iter().find_map(|statement| match statement {
                Statement::Let(defined, op) if *defined == reg => Some(op),
                _ => None,
            })
        };
        let Op::Get(var) = op_of(*index)? else { return None };
        let sets = |statement: &Statement| match statement {
            Statement::Set(assigned, value) if assigned == var => Some(*value),
            _ => None,
        };
        let mut assignments = 0;
        Statement::walk(body, &mut |statement| assignments += usize::from(sets(statement).is_some()));
        let Op::Binary(Binary::Add, from, step) = op_of(rest.iter().find_map(sets)?)? else { return None };
        let counts = assignments == 1 && from == index && self.literals[step.index()] == Some(1);
        let stops = guard == is_over && leave.last().is_some_and(Statement::is_jump) && op_of(*end).is_none();
        (counts && stops).then_some(Counter { index: *index, end: *end, test })
    }
}

fn is_short(body: &[Statement]) -> bool {
    let mut length = 0;
    Statement::walk(body, &mut |statement| {
        let is_heavy = matches!(
            statement,
            Statement::Loop(..) | Statement::Call { .. } | Statement::Let(_, Op::Group(_) | Op::Scan { .. })
        );
        length += if is_heavy { SHORT_LOOP } else { 1 };
    });
    length < SHORT_LOOP
}
