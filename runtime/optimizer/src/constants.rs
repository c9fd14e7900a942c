//! Computes constant expressions once, before any row.

use firesteel_functions::{Expr, ExprKind, Rewriter, value_of};
use firesteel_plan::Plan;
use firesteel_types::Result;

use crate::build::bottom_up;

pub(crate) fn fold_all(plan: &Plan) -> Result<Plan> {
    let mut rewriter = Rewriter::default();
    bottom_up(plan, &mut |plan| {
        let mut is_changed = false;
        let operator = plan.operator().map_expressions(&mut |expr| {
            let folded =
                if expr.as_column().is_some() { expr.clone() } else { rewriter.transform(expr, &mut fold_call) };
            is_changed |= folded.address() != expr.address();
            folded
        });
        Ok(if is_changed { Plan::new(operator, plan.inputs().to_vec(), plan.columns().to_vec()) } else { plan })
    })
}

pub(crate) fn fold(expr: &Expr) -> Expr {
    expr.transform(fold_call)
}

/// A call that fails stays, to fail only if a row reaches it. So does one that grows, which a kernel makes faster.
fn fold_call(expr: Expr) -> Expr {
    let is_settled = |arg: &Expr| matches!(arg.kind(), ExprKind::Literal(_) | ExprKind::Lambda(_));
    let is_foldable =
        expr.as_call().is_some_and(|call| !call.grows()) && expr.args().iter().all(is_settled) && expr.is_constant();
    match is_foldable.then(|| value_of(&expr)) {
        Some(Ok(value)) => Expr::literal(value, expr.data_type().clone()),
        _ => expr,
    }
}
