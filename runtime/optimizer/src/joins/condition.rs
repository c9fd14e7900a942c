//! Finds the keys and the bounds in a join's condition.

use firesteel_functions::{ColumnId, Comparison, Expr};
use firesteel_plan::Plan;

use crate::build::ids;

pub struct JoinCondition {
    pub keys: Vec<JoinKey>,
    /// The rest, which is tested on rows whose keys match.
    pub residual: Option<Expr>,
    pub bounds: Option<JoinBounds>,
}

/// Two inequalities of the residual, as in `BETWEEN`. Each has a side over the left input, and one over the right.
pub struct JoinBounds {
    /// The right side is at most the left.
    pub floor: [Expr; 2],
    /// The right side is at least the left.
    pub ceiling: [Expr; 2],
}

pub struct JoinKey {
    /// Over the left input, and over the right.
    pub sides: [Expr; 2],
    /// Whether NULL matches NULL.
    pub null_safe: bool,
}

impl JoinCondition {
    pub fn split(condition: Option<&Expr>, left: &Plan) -> JoinCondition {
        let (left, mut keys, mut residual) = (ids(left.columns()), Vec::new(), Vec::new());
        for conjunct in condition.into_iter().flat_map(Expr::conjuncts) {
            match JoinKey::of(&conjunct, |column| left.contains(&column)) {
                Some(key) => keys.push(key),
                None => residual.push(conjunct),
            }
        }
        let bounds = JoinBounds::of(&residual, |column| left.contains(&column));
        JoinCondition { keys, residual: Expr::all(residual), bounds }
    }
}

impl JoinKey {
    pub(super) fn of(conjunct: &Expr, is_left: impl Fn(ColumnId) -> bool) -> Option<JoinKey> {
        let (comparison @ (Comparison::Equal | Comparison::Same), sides) = across(conjunct, is_left)? else {
            return None;
        };
        Some(JoinKey { sides, null_safe: comparison == Comparison::Same })
    }
}

impl JoinBounds {
    fn of(conjuncts: &[Expr], is_left: impl Fn(ColumnId) -> bool) -> Option<JoinBounds> {
        let (mut floor, mut ceiling) = (None, None);
        for conjunct in conjuncts {
            let compared =
                across(conjunct, &is_left).filter(|(_, [left, right])| left.data_type() == right.data_type());
            match compared {
                Some((Comparison::Greater | Comparison::GreaterOrEqual, sides)) if floor.is_none() => {
                    floor = Some(sides)
                }
                Some((Comparison::Less | Comparison::LessOrEqual, sides)) if ceiling.is_none() => ceiling = Some(sides),
                // It has to see the pairs that a later bound would rule out.
                _ if conjunct.can_fail() || !conjunct.is_deterministic() => break,
                _ => {}
            }
        }
        Some(JoinBounds { floor: floor?, ceiling: ceiling? })
    }
}

/// A comparison of an expression over the left input with one over the right, in that order.
fn across(conjunct: &Expr, is_left: impl Fn(ColumnId) -> bool) -> Option<(Comparison, [Expr; 2])> {
    let (comparison, x, y) = conjunct.as_comparison().filter(|_| conjunct.is_deterministic())?;
    let reads_left = |expr: &Expr| {
        let mut sides = expr.columns().into_iter().map(&is_left);
        sides.next().filter(|first| sides.all(|side| side == *first))
    };
    match (reads_left(x)?, reads_left(y)?) {
        (true, false) => Some((comparison, [x.clone(), y.clone()])),
        (false, true) => Some((comparison.flipped(), [y.clone(), x.clone()])),
        _ => None,
    }
}
