//! Loops in row code. In a short one, counting and the jump back are much of the cost.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use firesteel_ir::{Binary, Label, Op, Reg, Statement};

use super::emit::Emitter;

/// The most statements in a loop whose body is repeated.
const SHORT_LOOP: usize = 24;
const COPIES: i64 = 4;
/// Up to this many, the test is half the work, and runs of this length go without it.
const TINY_LOOP: usize = 8;
const UNTESTED_COPIES: i64 = 8;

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
        match self.counter(body) {
            _ if length(body) >= SHORT_LOOP => self.statements(body, Some(&again)),
            Some(counter) => self.counted_copies(counter, body, top, &again),
            None => (0..COPIES).for_each(|_| self.statements(body, Some(&again))),
        }
        self.jump(top);
        self.enter(after);
    }

    /// Each copy's index is a constant away from the first's, so its test and its addresses take no addition.
    fn counted_copies(
        &mut self,
        Counter { index, end, test }: Counter,
        body: &[Statement],
        top: Block,
        again: &Statement,
    ) {
        let Statement::Let(is_over, _) = body[test] else { unreachable!("the comparison") };
        let (gets, guarded, unguarded) = (&body[..test], &body[test + 1..], &body[test + 2..]);
        self.statements(&body[..test + 2], None);
        self.fetch(end);
        let (first, end) = (self.reg(index), self.reg(end));
        let remaining = self.f.ins().isub(end, first);
        let begin_copy = |emitter: &mut Self, copy: i64| {
            emitter.statements(gets, None);
            emitter.define_displaced(index, first, copy);
        };
        if length(unguarded) <= TINY_LOOP {
            let (many, few) = (self.block(), self.block());
            let has_many = self.f.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, remaining, UNTESTED_COPIES);
            self.f.ins().brif(has_many, many, &[], few, &[]);
            self.enter(many);
            for copy in 0..UNTESTED_COPIES {
                begin_copy(self, copy);
                self.statements(unguarded, Some(again));
            }
            self.jump(top);
            self.enter(few);
        }
        for copy in 0..COPIES {
            begin_copy(self, copy);
            self.regs[is_over.index()] = Some(self.f.ins().icmp_imm_s(IntCC::Equal, remaining, copy));
            self.statements(if copy == 0 { unguarded } else { guarded }, Some(again));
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
            Statement::If(guard, leave, stay),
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
        let mut always_run =
            rest.iter().take_while(|statement| !matches!(statement, Statement::If(..) | Statement::Block(..)));
        let Op::Binary(Binary::Add, from, step) = op_of(always_run.find_map(sets)?)? else { return None };
        let goes_on = !rest.last()?.is_jump();
        let counts = goes_on && assignments == 1 && from == index && self.literals[step.index()] == Some(1);
        let stops = guard == is_over
            && stay.is_empty()
            && leave.last().is_some_and(Statement::is_jump)
            && op_of(*end).is_none();
        (counts && stops).then_some(Counter { index: *index, end: *end, test })
    }
}

fn length(body: &[Statement]) -> usize {
    let mut length = 0;
    Statement::walk(body, &mut |statement| {
        let is_heavy = matches!(
            statement,
            Statement::Loop(..) | Statement::Call { .. } | Statement::Let(_, Op::Group(_) | Op::Scan { .. })
        );
        length += if is_heavy { SHORT_LOOP } else { 1 };
    });
    length
}
