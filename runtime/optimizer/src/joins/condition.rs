//! Finds the keys and the bounds in a join's condition.

use firesteel_functions::{ColumnId, Comparison, Expr};
use firesteel_plan::Plan;
use firesteel_types::DataType;

use crate::build::ids;

pub struct JoinCondition {
    pub keys: Vec<JoinKey>,
    /// The rest, which is tested on rows whose keys match.
    pub residual: Option<Expr>,
    pub bounds: Option<JoinBounds>,
}

/// Two inequalities of the residual, as in `BETWEEN`.
pub struct JoinBounds {
    /// The right side is at most the left.
    pub floor: JoinBound,
    /// The right side is at least the left.
    pub ceiling: JoinBound,
}

pub struct JoinBound {
    /// Over the left input, and over the right.
    pub sides: [Expr; 2],
    /// For each side, whether NULL there meets the bound, as in `t < until OR until IS NULL`.
    pub is_open: [bool; 2],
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
        let (comparison, sides, alternatives) = across(conjunct, is_left)?;
        let values = sides.each_ref().map(before_widening);
        let are_both_null = |test: &Expr| {
            let tested: Option<Vec<_>> = test.conjuncts().iter().map(tested_for_null).collect();
            tested.is_some_and(|tested| tested == values || tested.iter().rev().eq(&values))
        };
        let null_safe = comparison == Comparison::Same || !alternatives.is_empty();
        let is_key =
            matches!(comparison, Comparison::Equal | Comparison::Same) && alternatives.iter().all(are_both_null);
        is_key.then_some(JoinKey { sides, null_safe })
    }
}

impl JoinBounds {
    fn of(conjuncts: &[Expr], is_left: impl Fn(ColumnId) -> bool) -> Option<JoinBounds> {
        let (mut floor, mut ceiling) = (None, None);
        for conjunct in conjuncts {
            match JoinBound::of(conjunct, &is_left) {
                Some((Comparison::Greater | Comparison::GreaterOrEqual, bound)) if floor.is_none() => {
                    floor = Some(bound)
                }
                Some((Comparison::Less | Comparison::LessOrEqual, bound)) if ceiling.is_none() => ceiling = Some(bound),
                // It has to see the pairs that a later bound would rule out.
                _ if conjunct.can_fail() || !conjunct.is_deterministic() => break,
                _ => {}
            }
        }
        Some(JoinBounds { floor: floor?, ceiling: ceiling? })
    }
}

impl JoinBound {
    fn of(conjunct: &Expr, is_left: impl Fn(ColumnId) -> bool) -> Option<(Comparison, JoinBound)> {
        let (comparison, sides, alternatives) = across(conjunct, is_left)?;
        let tested: Vec<_> = alternatives.iter().map(tested_for_null).collect::<Option<_>>()?;
        let values = sides.each_ref().map(before_widening);
        let is_bound = sides[0].data_type() == sides[1].data_type() && tested.iter().all(|each| values.contains(each));
        let is_open = values.map(|value| tested.contains(&value));
        is_bound.then_some((comparison, JoinBound { sides, is_open }))
    }
}

fn tested_for_null(test: &Expr) -> Option<Expr> {
    test.is_call("isnull").then(|| before_widening(&test.args()[0]))
}

/// The same, without a cast that is NULL just where its operand is.
fn before_widening(expr: &Expr) -> Expr {
    let is_wide = matches!(expr.data_type(), DataType::Long | DataType::Double);
    match expr.args() {
        [operand] if expr.is_call("cast") && is_wide && operand.data_type().is_integral() => operand.clone(),
        _ => expr.clone(),
    }
}

/// A comparison of an expression over the left input with one over the right, in that order,
/// and whatever else the conjunct has joined to it by OR.
fn across(conjunct: &Expr, is_left: impl Fn(ColumnId) -> bool) -> Option<(Comparison, [Expr; 2], Vec<Expr>)> {
    let mut alternatives = conjunct.disjuncts();
    let compared = alternatives.remove(alternatives.iter().position(|each| each.as_comparison().is_some())?);
    let (comparison, x, y) = compared.as_comparison().filter(|_| conjunct.is_deterministic())?;
    let reads_left = |expr: &Expr| {
        let mut sides = expr.columns().into_iter().map(&is_left);
        sides.next().filter(|first| sides.all(|side| side == *first))
    };
    match (reads_left(x)?, reads_left(y)?) {
        (true, false) => Some((comparison, [x.clone(), y.clone()], alternatives)),
        (false, true) => Some((comparison.flipped(), [y.clone(), x.clone()], alternatives)),
        _ => None,
    }
}
