//! Shares a few local rows among the cores, as Spark does, where CPython will take them.

use firesteel_functions::{Expr, ExprKind};
use firesteel_plan::{Operator, Plan};
use firesteel_types::with_stack;
use foldhash::HashMap;

use super::scalar::Udf;
use crate::Query;
use crate::sources::{even_shares, partitions_for, partitions_for_python, range_rows};

pub(crate) fn spread_for_python(query: &Query, plan: Plan) -> Plan {
    let mut changed = HashMap::default();
    for node in
        plan.nodes().filter(|node| matches!(node.operator(), Operator::PythonMap(_) | Operator::PythonScalar(_)))
    {
        let source = source_of(node);
        if !changed.contains_key(&source.address())
            && let Some(shared) = shared_out(source)
            && is_interpreted(query, node)
        {
            changed.insert(source.address(), shared);
        }
    }
    if changed.is_empty() || plan.nodes().any(tells_partitions) { plan } else { replaced(&plan, &mut changed) }
}

/// The nearest operator below `node` that does not just keep its input's partitions.
fn source_of(node: &Plan) -> &Plan {
    use Operator::*;
    let mut source = &node.inputs()[0];
    while let Project(_) | Filter(_) | Explode { .. } | PythonScalar(_) = source.operator() {
        source = &source.inputs()[0];
    }
    source
}

fn is_interpreted(query: &Query, node: &Plan) -> bool {
    matches!(node.operator(), Operator::PythonMap(_))
        || Udf::all_of(query, node).iter().any(|udf| udf.compiled.is_err())
}

/// Seeded random numbers and row ids have to be the same in a query that needs the UDF and one that does not.
fn tells_partitions(node: &Plan) -> bool {
    let mut tells = false;
    Expr::walk(&node.operator().expressions(), |part| {
        let is_builtin = !matches!(part.kind(), ExprKind::Python(_));
        tells |= is_builtin && !part.is_deterministic() && part.args().iter().all(Expr::is_deterministic);
        !part.is_deterministic()
    });
    tells
}

/// None unless `source` is local and would leave cores idle.
fn shared_out(source: &Plan) -> Option<Plan> {
    let count_for = |rows: usize| Some(partitions_for_python(rows)).filter(|count| *count > partitions_for(rows));
    let with = |operator, inputs| Plan::new(operator, inputs, source.columns().to_vec());
    match *source.operator() {
        Operator::Range { start, end, step, partitions: None } => {
            let partitions = Some(count_for(range_rows(start, end, step) as usize)?);
            Some(with(Operator::Range { start, end, step, partitions }, Vec::new()))
        }
        Operator::Local(ref batches) => {
            let count = count_for(batches.iter().map(|batch| batch.num_rows()).sum())?;
            let shares = even_shares(batches, count).map(|share| with(Operator::Local(share.into()), Vec::new()));
            Some(with(Operator::Union, shares.collect()))
        }
        _ => None,
    }
}

/// A node that several others read stays one node.
fn replaced(plan: &Plan, done: &mut HashMap<usize, Plan>) -> Plan {
    if let Some(known) = done.get(&plan.address()) {
        return known.clone();
    }
    let made = plan.with_inputs(plan.inputs().iter().map(|input| with_stack(|| replaced(input, done))).collect());
    done.insert(plan.address(), made.clone());
    made
}
