//! The builder's branches, loops and failures.
//!
//! A register made inside a block cannot be read after it; carry results out in variables.

use crate::builder::push;
use crate::{Builder, Detail, Failure, Fault, Label, Op, Operand, Reg, Statement, Type, Unary, Var};

#[derive(Default)]
pub(crate) struct Scope {
    kind: ScopeKind,
    pub statements: Vec<Statement>,
    /// The entries of the builder's table that end with this scope.
    pub known: Vec<(Op, Type)>,
}

#[derive(Default)]
enum ScopeKind {
    #[default]
    Body,
    Then(Reg),
    Else(Reg, Vec<Statement>),
    Block(Label),
    Loop(Label),
}

/// Which failures [`Builder::catching`] turns into a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Catch {
    Errors,
    Replays,
}

pub(crate) type Handler = (Catch, Label);

/// Each `begin_` opens a scope that `end` closes. The methods with closures do both.
impl Builder {
    pub fn begin_if(&self, condition: impl Operand) {
        let condition = condition.reg(self);
        assert_eq!(self.type_of(condition), Type::Bool, "type of a condition");
        self.open(ScopeKind::Then(condition));
    }

    pub fn begin_else(&self) {
        let Scope { kind: ScopeKind::Then(condition), statements, .. } = self.close() else {
            panic!("else without if")
        };
        self.open(ScopeKind::Else(condition, statements));
    }

    pub fn begin_block(&self) -> Label {
        let label = self.new_label();
        self.open(ScopeKind::Block(label));
        label
    }

    pub fn begin_loop(&self) -> Label {
        let label = self.new_label();
        self.open(ScopeKind::Loop(label));
        label
    }

    pub fn end(&self) {
        let Scope { kind, mut statements, .. } = self.close();
        match kind {
            ScopeKind::Body => panic!("end without begin"),
            ScopeKind::Then(condition) => self.emit_if(condition, statements, Vec::new()),
            ScopeKind::Else(condition, then) => self.emit_if(condition, then, statements),
            ScopeKind::Block(label) => {
                statements.pop_if(|last| *last == Statement::Exit(label));
                self.emit(Statement::Block(label, statements));
            }
            ScopeKind::Loop(label) => self.emit(Statement::Loop(label, statements)),
        }
    }

    pub fn when<R>(&self, condition: impl Operand, then: impl FnOnce() -> R) -> R {
        self.begin_if(condition);
        self.ending(then())
    }

    pub fn branch(&self, condition: impl Operand, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.begin_if(condition);
        then();
        self.begin_else();
        otherwise();
        self.end();
    }

    /// Like `select`, but runs only the side that is chosen.
    pub fn choose(&self, condition: impl Operand, then: impl FnOnce() -> Reg, otherwise: impl FnOnce() -> Reg) -> Reg {
        let condition = condition.reg(self);
        if let Some(known) = self.known_bool(condition) {
            return if known { then() } else { otherwise() };
        }
        self.begin_if(condition);
        let result = self.var(then());
        self.begin_else();
        self.set(result, otherwise());
        self.end();
        self.get(result)
    }

    pub fn block<R>(&self, body: impl FnOnce(Label) -> R) -> R {
        self.ending(body(self.begin_block()))
    }

    /// Repeats `body` until something exits it.
    pub fn repeat<R>(&self, body: impl FnOnce(Label) -> R) -> R {
        self.ending(body(self.begin_loop()))
    }

    /// Runs `body` for each index from `start` up to `end`. `again` on its label takes the next.
    pub fn for_range<R>(&self, start: impl Operand, end: impl Operand, body: impl FnOnce(Reg, Label) -> R) -> R {
        let (next, end) = (self.var(start), end.reg(self));
        self.repeat(|label| {
            let index = self.get(next);
            self.exit_if(self.ge(index, end), label);
            self.set(next, self.add(index, 1));
            body(index, label)
        })
    }

    pub fn exit(&self, label: Label) {
        self.emit(Statement::Exit(label));
    }

    pub fn exit_if(&self, condition: impl Operand, label: Label) {
        self.when(condition, || self.exit(label));
    }

    pub fn again(&self, label: Label) {
        self.emit(Statement::Again(label));
    }

    pub fn again_if(&self, condition: impl Operand, label: Label) {
        self.when(condition, || self.again(label));
    }

    /// Whether the current block has already jumped, so that what follows is dropped.
    pub fn has_jumped(&self) -> bool {
        self.0.borrow_mut().scope().statements.last().is_some_and(Statement::is_jump)
    }

    /// The assignments with which the current block ends so far, in order.
    pub(crate) fn last_assignments(&self) -> Vec<(Var, Reg)> {
        let state = &mut *self.0.borrow_mut();
        let statements = &state.scope().statements;
        let first = statements.iter().rposition(|statement| assignment(statement).is_none()).map_or(0, |at| at + 1);
        statements[first..].iter().filter_map(assignment).collect()
    }

    fn ending<R>(&self, result: R) -> R {
        self.end();
        result
    }

    fn emit_if(&self, condition: Reg, then: Vec<Statement>, otherwise: Vec<Statement>) {
        match self.known_bool(condition) {
            Some(known) => {
                (if known { then } else { otherwise }).into_iter().for_each(|statement| self.emit(statement))
            }
            None if then.is_empty() && otherwise.is_empty() => {}
            None if then.is_empty() => self.emit(Statement::If(self.not(condition), otherwise, then)),
            None if sets_same_variables(&then, &otherwise) => self.emit_selects(condition, then, otherwise),
            None => self.emit(Statement::If(condition, then, otherwise)),
        }
    }

    /// Computes both sides, and sets each variable to the value of the side that `condition` picks.
    fn emit_selects(&self, condition: Reg, then: Vec<Statement>, otherwise: Vec<Statement>) {
        let [then, otherwise] = [then, otherwise].map(|side| {
            let (sets, lets): (Vec<_>, Vec<_>) =
                side.into_iter().partition(|statement| assignment(statement).is_some());
            lets.into_iter().for_each(|statement| self.emit(statement));
            sets.iter().filter_map(assignment).collect::<Vec<_>>()
        });
        let choose = |((var, a), (_, b))| (var, self.select(condition, a, b));
        let chosen: Vec<(Var, Reg)> = then.into_iter().zip(otherwise).map(choose).collect();
        chosen.into_iter().for_each(|(var, value)| self.set(var, value));
    }

    pub fn new_label(&self) -> Label {
        let code = &mut self.0.borrow_mut().code;
        code.labels += 1;
        Label(code.labels - 1)
    }

    fn open(&self, kind: ScopeKind) {
        self.0.borrow_mut().scopes.push(Scope { kind, ..Scope::default() });
    }

    fn close(&self) -> Scope {
        let state = &mut *self.0.borrow_mut();
        let scope = state.scopes.pop().expect("the body is always open");
        for key in &scope.known {
            state.known.remove(key);
        }
        scope
    }
}

fn assignment(statement: &Statement) -> Option<(Var, Reg)> {
    if let Statement::Set(var, value) = *statement { Some((var, value)) } else { None }
}

/// Whether both sides set the same variables, and do little else.
fn sets_same_variables(then: &[Statement], otherwise: &[Statement]) -> bool {
    const MAX_COMPUTED: usize = 4;
    let is_cheap = |statement: &Statement| match statement {
        Statement::Let(_, Op::Binary(op, ..)) => !op.is_division(),
        Statement::Let(_, Op::Unary(op, _)) => *op != Unary::Sqrt,
        other => matches!(other, Statement::Let(_, Op::Select(..))),
    };
    let mut others = then.iter().chain(otherwise).filter(|statement| assignment(statement).is_none()).enumerate();
    let vars = |side: &[Statement]| side.iter().filter_map(assignment).map(|(var, _)| var).collect::<Vec<_>>();
    others.all(|(index, statement)| index < MAX_COMPUTED && is_cheap(statement)) && vars(then) == vars(otherwise)
}

/// Failures. Work for a message belongs in the branch that fails, where it costs other rows nothing.
impl Builder {
    pub fn fail(&self, fault: &Fault, details: &[Detail]) {
        let (mut operands, mut kinds) = (Vec::new(), Vec::new());
        for detail in details {
            let (kind, regs) = match *detail {
                Detail::Int(value) => (Detail::Int(()), vec![value]),
                Detail::Text(address, length) => (Detail::Text((), ()), vec![address, length]),
            };
            kinds.push(kind);
            operands.extend(regs);
        }
        let failure = Failure::Error(fault.with_message(format!("{}{}", fault.message, self.0.borrow().note)), kinds);
        self.raise(failure, operands);
    }

    pub fn fail_if(&self, condition: impl Operand, fault: &Fault) {
        self.when(condition, || self.fail(fault, &[]));
    }

    /// Fails with a fault that a routine wrote as [`Fault::encode`].
    pub fn fail_as_reported(&self, address: Reg, length: Reg) {
        let note = self.0.borrow().note.clone();
        self.raise(Failure::Reported(note), vec![address, length]);
    }

    pub fn replay(&self) {
        self.raise(Failure::Replay, Vec::new());
    }

    pub fn replay_if(&self, condition: impl Operand) {
        self.when(condition, || self.replay());
    }

    /// Belongs in each loop whose length the input's size does not bound.
    pub fn poll_interrupt(&self) {
        self.when(self.op(Op::Interrupted, Type::Bool), || self.raise(Failure::Interrupted, Vec::new()));
    }

    /// Builds `body` so that `note` follows the message of each error in it.
    pub fn noting<R>(&self, note: String, body: impl FnOnce() -> R) -> R {
        let outer = std::mem::replace(&mut self.0.borrow_mut().note, note);
        let result = body();
        self.0.borrow_mut().note = outer;
        result
    }

    /// Builds `body` so that the failures in it of the kind `caught` exit `label` instead.
    pub fn catching<R>(&self, caught: Catch, label: Label, body: impl FnOnce() -> R) -> R {
        self.0.borrow_mut().handlers.push((caught, label));
        let result = body();
        self.0.borrow_mut().handlers.pop();
        result
    }

    pub(crate) fn raise(&self, failure: Failure, operands: Vec<Reg>) {
        let state = &mut *self.0.borrow_mut();
        let kind = match failure {
            Failure::Error(..) | Failure::Reported(_) => Some(Catch::Errors),
            Failure::Replay => Some(Catch::Replays),
            Failure::Interrupted => None,
        };
        let statement = match state.handlers.iter().rfind(|(caught, _)| Some(*caught) == kind) {
            Some((_, label)) => Statement::Exit(*label),
            None => Statement::Fail(push(&mut state.failures, failure), operands),
        };
        state.emit(statement);
    }
}
