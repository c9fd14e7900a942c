//! Checks that a program is well formed:
//!
//! - a register is read only inside the block that set it, after it was set;
//! - every operand has the type that its operation takes;
//! - a jump names a block or loop around it, `Again` a loop, and nothing follows it;
//! - no replay can follow an effect of the same row, so a replayed row counts once.

use crate::{Address, Element, Failure, Fold, Label, Op, Program, Reg, Statement, Type};

pub fn verify(program: &Program) -> Result<(), String> {
    let mut verifier =
        Verifier { program, in_scope: vec![false; program.code.regs.len()], labels: Vec::new(), after_effect: false };
    for (reg, _) in &program.code.invariants {
        verifier.in_scope[reg.index()] = true;
    }
    verifier.block(&program.code.body)
}

struct Verifier<'a> {
    program: &'a Program,
    in_scope: Vec<bool>,
    /// Each enclosing label, and whether it is a loop's.
    labels: Vec<(Label, bool)>,
    after_effect: bool,
}

impl Verifier<'_> {
    fn block(&mut self, statements: &[Statement]) -> Result<(), String> {
        let mut defined: Vec<Reg> = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let fault = |what: &str| Err(format!("{what}: {}", crate::printer::headline(self.program, statement)));
            let mut visible = true;
            statement.for_each_operand(|reg| visible &= self.in_scope[reg.index()]);
            if !visible {
                return fault("a register is read outside its block");
            }
            if !self.is_well_typed(statement) {
                return fault("wrong operand type");
            }
            if statement.is_jump() && index + 1 < statements.len() {
                return fault("statements follow a jump");
            }
            let first_new = defined.len();
            match statement {
                Statement::Let(reg, _) => defined.push(*reg),
                Statement::Call { results, .. } => defined.extend(results),
                Statement::Exit(label) if !self.labels.iter().any(|(open, _)| open == label) => {
                    return fault("no such block");
                }
                Statement::Again(label) if !self.labels.contains(&(*label, true)) => return fault("no such loop"),
                Statement::Fail(failure, _)
                    if self.after_effect && self.program.failures[*failure as usize] == Failure::Replay =>
                {
                    return fault("a replay follows an effect");
                }
                Statement::If(_, then, otherwise) => {
                    self.block(then)?;
                    self.block(otherwise)?;
                }
                Statement::Block(label, body) | Statement::Loop(label, body) => {
                    let is_loop = matches!(statement, Statement::Loop(..));
                    if is_loop {
                        Statement::walk(body, &mut |inner| self.after_effect |= is_effect(inner));
                    }
                    self.labels.push((*label, is_loop));
                    self.block(body)?;
                    self.labels.pop();
                }
                _ => {}
            }
            self.after_effect |= is_effect(statement);
            defined[first_new..].iter().for_each(|reg| self.in_scope[reg.index()] = true);
        }
        defined.iter().for_each(|reg| self.in_scope[reg.index()] = false);
        Ok(())
    }

    fn is_well_typed(&self, statement: &Statement) -> bool {
        let code = &self.program.code;
        let of = |reg: &Reg| code.type_of(*reg);
        let ints = |regs: &[Reg]| regs.iter().all(|reg| of(reg) == Type::Int);
        let holds = |at: &Address, value: &Reg| ints(&[at.base, at.index]) && at.element.loads_as() == of(value);
        match statement {
            Statement::Let(reg, op) => match op {
                Op::Unary(op, a) => op.result_type(of(a)) == Some(of(reg)),
                Op::Binary(op, a, b) => of(a) == of(b) && op.result_type(of(a)) == Some(of(reg)),
                Op::Select(condition, a, b) => of(condition) == Type::Bool && of(a) == of(reg) && of(b) == of(reg),
                Op::Math(_, a, b) => of(a) == Type::Float && of(b) == Type::Float,
                Op::Read(at) | Op::Load(at) => holds(at, reg),
                Op::Prefix { from, length } | Op::Scan { from, length, .. } => ints(&[*from, *length]),
                Op::Get(var) => code.vars[var.index()] == of(reg),
                Op::Allocate(bytes) => ints(&[*bytes]),
                Op::Group(key) => ints(key),
                other => !other.is_invariant(),
            },
            Statement::Set(var, value) => code.vars[var.index()] == of(value),
            Statement::If(condition, ..) => of(condition) == Type::Bool,
            Statement::Fail(_, operands) => ints(operands),
            Statement::Store(at, value) => at.element != Element::Bit && holds(at, value),
            Statement::Copy { to, from, length, .. } => ints(&[*to, *from, *length]),
            Statement::Append(output, value) => code.outputs[output.index()].loads_as() == of(value),
            Statement::AppendBytes { output, from, length } => {
                code.outputs[output.index()] == Element::U8 && ints(&[*from, *length])
            }
            Statement::Accumulate { fold, record, value, .. } => {
                ints(&[*record]) && (of(value) == Type::Int || (*fold, of(value)) == (Fold::Add, Type::Float))
            }
            Statement::Block(..)
            | Statement::Loop(..)
            | Statement::Exit(_)
            | Statement::Again(_)
            | Statement::Call { .. } => true,
        }
    }
}

fn is_effect(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Append(..)
            | Statement::AppendBytes { .. }
            | Statement::Accumulate { .. }
            | Statement::Let(_, Op::Group(_))
    )
}
