//! Decides which branches to run on both sides. Data often makes a branch unpredictable, and a
//! misprediction costs as much as dozens of simple operations.

use firesteel_ir::{Code, Op, Statement, Type, Unary};

/// The most work, in simple operations, that is done for rows that do not need it.
const BUDGET: u32 = 24;

/// Whether these blocks are cheap and safe to run for rows that would skip them.
pub(super) fn is_worthwhile(code: &Code, blocks: &[&[Statement]]) -> bool {
    let mut left = BUDGET;
    blocks.iter().all(|block| spend(code, block, &mut left).is_some())
}

fn spend(code: &Code, statements: &[Statement], left: &mut u32) -> Option<()> {
    for statement in statements {
        let cost = match statement {
            Statement::Let(_, Op::Get(_) | Op::Row) => 0,
            Statement::Let(_, Op::Unary(Unary::Sqrt | Unary::ToInt, _)) => 6,
            Statement::Let(reg, Op::Binary(op, _, divisor)) if op.is_division() => {
                let is_literal =
                    code.invariants.iter().any(|(held, op)| held == divisor && matches!(op, Op::Literal(_)));
                if is_literal || code.type_of(*reg) == Type::Float { 5 } else { return None }
            }
            Statement::Let(_, Op::Unary(..) | Op::Binary(..) | Op::Select(..)) | Statement::Set(..) => 1,
            Statement::Accumulate { .. } => 3,
            Statement::If(_, then, otherwise) => {
                if !Statement::always_fails(then) {
                    spend(code, then, left)?;
                }
                spend(code, otherwise, left)?;
                1
            }
            _ => return None,
        };
        *left = left.checked_sub(cost)?;
    }
    Some(())
}
