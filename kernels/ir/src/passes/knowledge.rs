//! What is known at one point of a program while it is rebuilt: which conditions hold, and which
//! registers the variables hold.

use foldhash::HashMap;

use crate::{Binary, Op, Reg, Unary, Var};

#[derive(Default)]
pub(super) struct Knowledge {
    truths: HashMap<Reg, bool>,
    held: HashMap<Var, Reg>,
    /// How to take back each change, oldest first.
    undo: Vec<Change>,
    /// The variable of each assignment so far.
    assigned: Vec<Var>,
}

enum Change {
    Truth(Reg),
    Held(Var, Option<Reg>),
}

/// The start of a block.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    undo: usize,
    assigned: usize,
}

impl Knowledge {
    pub fn truth(&self, condition: Reg) -> Option<bool> {
        self.truths.get(&condition).copied()
    }

    /// Takes it that `condition` has `value`, with what follows for the conditions it is made of.
    pub fn assume(&mut self, condition: Reg, value: bool, op_of: impl Fn(Reg) -> Option<Op>) {
        let mut pending = vec![(condition, value)];
        while let Some((condition, value)) = pending.pop() {
            if self.truths.contains_key(&condition) {
                continue;
            }
            self.truths.insert(condition, value);
            self.undo.push(Change::Truth(condition));
            match (op_of(condition), value) {
                (Some(Op::Unary(Unary::Not, inner)), _) => pending.push((inner, !value)),
                (Some(Op::Binary(Binary::And, a, b)), true) | (Some(Op::Binary(Binary::Or, a, b)), false) => {
                    pending.extend([(a, value), (b, value)])
                }
                _ => {}
            }
        }
    }

    pub fn held(&self, var: Var) -> Option<Reg> {
        self.held.get(&var).copied()
    }

    pub fn hold(&mut self, var: Var, value: Reg) {
        self.undo.push(Change::Held(var, self.held.insert(var, value)));
    }

    pub fn assign(&mut self, var: Var, value: Reg) {
        self.hold(var, value);
        self.assigned.push(var);
    }

    pub fn forget(&mut self, var: Var) {
        self.undo.extend(self.held.remove(&var).map(|old| Change::Held(var, Some(old))));
    }

    pub fn mark(&self) -> Mark {
        Mark { undo: self.undo.len(), assigned: self.assigned.len() }
    }

    /// Goes back to what was known at `mark`, for code that the statements since cannot reach.
    pub fn rewind(&mut self, mark: Mark) {
        for change in self.undo.drain(mark.undo..).rev() {
            match change {
                Change::Truth(condition) => _ = self.truths.remove(&condition),
                Change::Held(var, Some(old)) => _ = self.held.insert(var, old),
                Change::Held(var, None) => _ = self.held.remove(&var),
            }
        }
    }

    /// Keeps what is known whichever of the statements since `mark` ran.
    pub fn join(&mut self, mark: Mark) {
        self.rewind(mark);
        for index in mark.assigned..self.assigned.len() {
            self.forget(self.assigned[index]);
        }
    }
}
