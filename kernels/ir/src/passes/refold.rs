//! Builds a program again knowing what only the whole of it shows, so that more constants fold.

use foldhash::HashMap;

use super::knowledge::Knowledge;
use crate::{Builder, Code, Element, Label, Op, Program, Reg, Statement, Var};

pub(super) struct Facts {
    vars: Vec<Values>,
    outputs: Vec<Values>,
    /// How many jumps leave each block. One that none leaves dissolves.
    exits: Vec<u32>,
    has_idle_block: bool,
}

/// What is ever put in a variable or an output.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    None,
    Only(u64),
    Many,
}

impl Facts {
    pub fn of(code: &Code) -> Facts {
        let literals: HashMap<Reg, u64> = code
            .invariants
            .iter()
            .filter_map(|(reg, op)| if let Op::Literal(bits) = op { Some((*reg, *bits)) } else { None })
            .collect();
        let add = |values: &mut Values, reg: &Reg| {
            let value = literals.get(reg).map_or(Values::Many, |bits| Values::Only(*bits));
            *values = if *values == Values::None || *values == value { value } else { Values::Many };
        };
        let (mut vars, mut outputs) = (vec![Values::None; code.vars.len()], vec![Values::None; code.outputs.len()]);
        let mut exits = vec![0; code.labels as usize];
        Statement::walk(&code.body, &mut |statement| match statement {
            Statement::Set(var, value) => add(&mut vars[var.index()], value),
            Statement::Append(output, value) if code.outputs[output.index()] == Element::Bit => {
                add(&mut outputs[output.index()], value)
            }
            Statement::Exit(label) => exits[label.index()] += 1,
            _ => {}
        });
        let has_idle_block = code
            .any_statement(|statement| matches!(statement, Statement::Block(label, _) if exits[label.index()] == 0));
        Facts { vars, outputs, exits, has_idle_block }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_idle_block
            && !self.outputs.contains(&Values::Only(1))
            && !self.vars.iter().any(|values| matches!(values, Values::Only(_)))
    }
}

pub(super) fn rebuild(old: &Program, facts: Facts) -> Program {
    let b = Builder::default();
    {
        let state = &mut *b.0.borrow_mut();
        state.code.outputs.clone_from(&old.code.outputs);
        state.code.state_words = old.code.state_words;
    }
    Rebuilder::run(&b, old, facts, &|_| None);
    b.into_program()
}

/// Builds `old` where `b` stands, with the invariants that `given` replaces, and returns what `results` have become.
pub(crate) fn rebuild_into(
    b: &Builder,
    old: &Program,
    given: &dyn Fn(&Op) -> Option<Reg>,
    results: &[Reg],
) -> Vec<Reg> {
    let rebuilder = Rebuilder::run(b, old, Facts::of(&old.code), given);
    // With these inputs, the code may always leave before its results are made.
    let result = |reg: &Reg| if b.has_jumped() { b.zero(old.code.type_of(*reg)) } else { rebuilder.reg(*reg) };
    results.iter().map(result).collect()
}

struct Rebuilder<'a> {
    b: &'a Builder,
    old: &'a Program,
    facts: Facts,
    regs: Vec<Reg>,
    vars: Vec<Option<Var>>,
    /// In terms of the new registers and variables.
    known: Knowledge,
    labels: Vec<Label>,
}

impl<'a> Rebuilder<'a> {
    fn run(b: &'a Builder, old: &'a Program, facts: Facts, given: &dyn Fn(&Op) -> Option<Reg>) -> Rebuilder<'a> {
        let code = &old.code;
        let mut regs = vec![Reg(u32::MAX); code.regs.len()];
        for (reg, op) in &code.invariants {
            regs[reg.index()] = given(op).unwrap_or_else(|| match op {
                Op::Constant(index) => b.shared_constant(old.constants[*index as usize].clone()),
                other => b.op(other.clone(), code.type_of(*reg)),
            });
        }
        let (vars, labels) = (vec![None; code.vars.len()], vec![Label(u32::MAX); code.labels as usize]);
        let mut rebuilder = Rebuilder { b, old, facts, regs, vars, known: Knowledge::default(), labels };
        rebuilder.statements(&code.body);
        rebuilder
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.b.has_jumped() {
                return;
            }
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let b = self.b;
        match statement {
            Statement::Let(reg, op) => self.regs[reg.index()] = self.op(*reg, op),
            Statement::Set(var, _) if matches!(self.facts.vars[var.index()], Values::Only(_)) => {}
            Statement::Set(var, value) => {
                let (var, value) = (self.var(*var), self.reg(*value));
                b.set(var, value);
                self.known.assign(var, value);
            }
            Statement::If(condition, then, otherwise) => self.branch(self.reg(*condition), then, otherwise),
            Statement::Block(label, body) => match (self.facts.exits[label.index()], skipped_part(*label, body)) {
                (0, _) => self.statements(body),
                (1, Some((before, condition, then, otherwise))) => {
                    self.statements(before);
                    if !b.has_jumped() {
                        self.branch(self.reg(condition), then, otherwise);
                    }
                }
                _ => {
                    self.labels[label.index()] = b.begin_block();
                    self.scope(body);
                }
            },
            Statement::Loop(label, body) => {
                Statement::walk(body, &mut |inner| {
                    if let Statement::Set(var, _) = inner {
                        self.vars[var.index()].into_iter().for_each(|var| self.known.forget(var));
                    }
                });
                self.labels[label.index()] = b.begin_loop();
                self.scope(body);
            }
            Statement::Exit(label) => b.exit(self.labels[label.index()]),
            Statement::Again(label) => b.again(self.labels[label.index()]),
            Statement::Fail(failure, operands) => {
                b.raise(self.old.failures[*failure as usize].clone(), self.all(operands))
            }
            Statement::Call { routine, args, results } => {
                let types: Vec<_> = results.iter().map(|reg| self.old.code.type_of(*reg)).collect();
                let new = b.call_routine(self.old.routines[*routine as usize].clone(), &self.all(args), &types);
                for (old, new) in results.iter().zip(new) {
                    self.regs[old.index()] = new;
                }
            }
            Statement::Store(at, value) => b.store(at.map_operands(|reg| self.reg(reg)), self.reg(*value)),
            &Statement::Copy { to, from, length, spills } => {
                b.emit(Statement::Copy { to: self.reg(to), from: self.reg(from), length: self.reg(length), spills })
            }
            Statement::Append(output, _) if self.facts.outputs[output.index()] == Values::Only(1) => {}
            Statement::Append(output, value) => b.append(*output, self.reg(*value)),
            Statement::AppendBytes { output, from, length } => {
                b.append_bytes(*output, self.reg(*from), self.reg(*length))
            }
            Statement::Accumulate { fold, record, word, value } => {
                b.accumulate(*fold, self.reg(*record), *word, self.reg(*value))
            }
        }
    }

    fn branch(&mut self, condition: Reg, then: &[Statement], otherwise: &[Statement]) {
        let (b, jumps) = (self.b, |side: &[Statement]| side.last().is_some_and(Statement::is_jump));
        if let Some(known) = b.known_bool(condition) {
            return self.statements(if known { then } else { otherwise });
        }
        if jumps(otherwise) && !jumps(then) {
            return self.branch(b.not(condition), otherwise, then);
        }
        let start = self.known.mark();
        b.begin_if(condition);
        self.assume(condition, true);
        self.statements(then);
        self.known.rewind(start);
        self.assume(condition, false);
        if b.has_jumped() {
            // What comes after a guard knows all that the other side does.
            b.end();
            return self.statements(otherwise);
        }
        b.begin_else();
        self.statements(otherwise);
        b.end();
        self.known.join(start);
        // The branch may have become assignments of selects.
        b.last_assignments().into_iter().for_each(|(var, value)| self.known.hold(var, value));
    }

    fn assume(&mut self, condition: Reg, value: bool) {
        self.known.assume(condition, value, |reg| self.b.origin(reg));
    }

    /// Fills and ends the scope that was just begun.
    fn scope(&mut self, statements: &[Statement]) {
        let start = self.known.mark();
        self.statements(statements);
        self.b.end();
        self.known.join(start);
    }

    fn op(&mut self, reg: Reg, op: &Op) -> Reg {
        let (b, of) = (self.b, self.old.code.type_of(reg));
        match op.map_operands(|reg| self.reg(reg)) {
            Op::Unary(op, a) => b.unary(op, a),
            Op::Binary(op, x, y) => b.binary(op, x, y),
            Op::Select(condition, x, y) => b.select(condition, x, y),
            Op::Math(function, x, y) => b.math(function, x, y),
            Op::Get(var) => match self.facts.vars[var.index()] {
                Values::None => b.zero(of),
                Values::Only(bits) => b.op(Op::Literal(bits), of),
                Values::Many => {
                    let var = self.var(var);
                    let value = self.known.held(var).unwrap_or_else(|| b.get(var));
                    self.known.hold(var, value);
                    value
                }
            },
            other => b.op(other, of),
        }
    }

    fn reg(&self, old: Reg) -> Reg {
        let new = self.regs[old.index()];
        assert_ne!(new.0, u32::MAX, "malformed kernel: a register is read outside its block");
        self.known.truth(new).map_or(new, |truth| self.b.reg(truth))
    }

    fn all(&self, old: &[Reg]) -> Vec<Reg> {
        old.iter().map(|reg| self.reg(*reg)).collect()
    }

    fn var(&mut self, old: Var) -> Var {
        *self.vars[old.index()].get_or_insert_with(|| self.b.declare(self.old.code.vars[old.index()]))
    }
}

type Parts<'a> = (&'a [Statement], Reg, &'a [Statement], &'a [Statement]);

/// If a guard in `body` leaves it: what comes before, its condition, what it does first, and what it skips.
fn skipped_part(label: Label, body: &[Statement]) -> Option<Parts<'_>> {
    body.iter().enumerate().find_map(|(index, statement)| match statement {
        Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
            Some((&body[..index], *condition, then.strip_suffix(&[Statement::Exit(label)])?, &body[index + 1..]))
        }
        _ => None,
    })
}
