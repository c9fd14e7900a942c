//! Removes sorts whose order nothing can tell.

use firesteel_functions::Expr;
use firesteel_plan::{Accumulation, Accumulator, Operator, Plan};
use firesteel_types::with_stack;

use crate::build::with_inputs;

pub(crate) fn remove_unneeded(plan: &Plan) -> Plan {
    rewrite(plan, true)
}

fn rewrite(plan: &Plan, order_matters: bool) -> Plan {
    let varies = || !plan.operator().expressions().iter().all(Expr::is_deterministic);
    let input_order_matters = match plan.operator() {
        Operator::Sort(_) if !order_matters => return with_stack(|| rewrite(&plan.inputs()[0], false)),
        Operator::Project(_) | Operator::Filter(_) => order_matters || varies(),
        Operator::Sort(_) | Operator::Join { .. } => varies(),
        Operator::Aggregate { accumulations, .. } => !accumulations.iter().all(ignores_order) || varies(),
        _ => true,
    };
    with_inputs(plan, plan.inputs().iter().map(|input| with_stack(|| rewrite(input, input_order_matters))).collect())
}

fn ignores_order(accumulation: &Accumulation) -> bool {
    use Accumulator::*;
    match accumulation.accumulator {
        Sum => !accumulation.argument.data_type().is_floating(),
        other => matches!(other, Count | Min | Max | BitAnd | BitOr | BitXor),
    }
}
