//! The text form of a program, for `explain`, tests and error messages.

use std::fmt;

use foldhash::HashMap;

use crate::{Address, Failure, Op, Program, Reg, Statement, Type};

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self).block(out, &self.code.body, 0)
    }
}

/// A statement without its blocks.
pub(crate) fn headline(program: &Program, statement: &Statement) -> String {
    Printer::new(program).statement(statement)
}

struct Printer<'a> {
    program: &'a Program,
    /// These print in place of their registers.
    invariants: HashMap<Reg, &'a Op>,
}

impl Printer<'_> {
    fn new(program: &Program) -> Printer<'_> {
        Printer { program, invariants: program.code.invariants.iter().map(|(reg, op)| (*reg, op)).collect() }
    }

    fn block(&self, out: &mut fmt::Formatter<'_>, statements: &[Statement], indent: usize) -> fmt::Result {
        for statement in statements {
            writeln!(out, "{:indent$}{}", "", self.statement(statement))?;
            let [first, second] = statement.blocks();
            self.block(out, first, indent + 2)?;
            if !second.is_empty() {
                writeln!(out, "{:indent$}else", "")?;
                self.block(out, second, indent + 2)?;
            }
        }
        Ok(())
    }

    fn statement(&self, statement: &Statement) -> String {
        let mut operands = Vec::new();
        statement.for_each_operand(|reg| operands.push(reg));
        let operands = self.list(&operands);
        match statement {
            Statement::Let(reg, op) => format!("{} = {}", self.reg(*reg), self.op(op, &operands)),
            Statement::Set(var, _) => format!("v{} := {operands}", var.0),
            Statement::If(..) => format!("if {operands}"),
            Statement::Block(label, _) => format!("block b{}", label.0),
            Statement::Loop(label, _) => format!("loop b{}", label.0),
            Statement::Exit(label) => format!("exit b{}", label.0),
            Statement::Again(label) => format!("again b{}", label.0),
            Statement::Fail(failure, _) => match &self.program.failures[*failure as usize] {
                Failure::Error(fault, _) => format!("fail {}({operands})", fault.condition),
                Failure::Reported(_) => format!("fail({operands})"),
                Failure::Replay => "replay".to_owned(),
                Failure::Interrupted => "stop".to_owned(),
            },
            Statement::Call { routine, results, .. } => {
                format!("({}) = call {}({operands})", self.list(results), self.program.routines[*routine as usize].name)
            }
            Statement::Store(at, value) => format!("store {}, {}", self.address(at), self.reg(*value)),
            Statement::Copy { .. } => format!("copy {operands}"),
            Statement::Append(output, _) | Statement::AppendBytes { output, .. } => {
                format!("append out{}, {operands}", output.0)
            }
            Statement::Accumulate { fold, word, .. } => {
                format!("accumulate.{} word {word} of {operands}", snake_case(fold))
            }
        }
    }

    fn op(&self, op: &Op, operands: &str) -> String {
        match op {
            Op::Unary(op, _) => format!("{} {operands}", snake_case(op)),
            Op::Binary(op, ..) => format!("{} {operands}", snake_case(op)),
            Op::Select(..) => format!("select {operands}"),
            Op::Math(function, ..) => format!("{}.{} {operands}", function.library, function.name),
            Op::Read(at) => format!("read {}", self.address(at)),
            Op::Load(at) => format!("load {}", self.address(at)),
            Op::Prefix { .. } => format!("prefix {operands}"),
            Op::Scan { scan, set, .. } => format!("scan.{} {operands} for {:?}", snake_case(scan), set.ranges()),
            Op::Get(var) => format!("v{}", var.0),
            Op::Allocate(_) => format!("allocate {operands}"),
            Op::Group(_) => format!("group({operands})"),
            Op::Param(index) => format!("param{index}"),
            Op::Constant(index) => format!("constant{index}"),
            Op::Context(context) => snake_case(context),
            Op::Literal(_) | Op::Row | Op::Interrupted => snake_case(op),
        }
    }

    fn address(&self, at: &Address) -> String {
        let stride = if at.stride == at.element.bytes() { String::new() } else { format!(" by {}", at.stride) };
        let offset = if at.offset == 0 { String::new() } else { format!(" + {}", at.offset) };
        format!("{} {}[{}{stride}]{offset}", snake_case(at.element), self.reg(at.base), self.reg(at.index))
    }

    fn list(&self, regs: &[Reg]) -> String {
        regs.iter().map(|reg| self.reg(*reg)).collect::<Vec<_>>().join(", ")
    }

    fn reg(&self, reg: Reg) -> String {
        match (self.invariants.get(&reg), self.program.code.type_of(reg)) {
            (Some(Op::Literal(bits)), Type::Bool) => (*bits != 0).to_string(),
            (Some(Op::Literal(bits)), Type::Int) => (*bits as i64).to_string(),
            (Some(Op::Literal(bits)), Type::Float) => format!("{:?}", f64::from_bits(*bits)),
            (Some(op), _) => self.op(op, ""),
            (None, _) => format!("r{}", reg.0),
        }
    }
}

/// An operation's name in printed code.
pub fn snake_case(name: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{name:?}").chars() {
        if letter.is_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}
