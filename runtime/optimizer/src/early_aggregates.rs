//! Aggregates the large input of a join before the join, where that leaves far fewer rows to carry the
//! other input's columns and to be grouped by them.

use firesteel_functions::{Column, Expr, is_orderable};
use firesteel_plan::{Accumulation, JoinKind, Operator, Plan};
use firesteel_types::{Config, DataType, Result};

use crate::build::{Ids, aggregate, below_projections, conjuncts, copies, definitions, ids, is_pure, join};
use crate::build::{passed, reads_only, select, substitute};
use crate::joins::{Estimator, holding_the_smaller};
use crate::partial::{LEAST_ROWS, can_merge, merged};

/// Groups by several texts are slow to find, so it pays to shrink their input this many times.
const LEAST_GAIN_FOR_TEXTS: f64 = 2.5;
/// For other keys it takes more, and groups that fit the processor's cache.
const LEAST_GAIN: f64 = 16.0;
const FEW_GROUPS: f64 = 32_000.0;
/// A join that keeps a smaller share of its input had better go first.
const LEAST_KEPT: f64 = 0.5;

/// Looks at the top of `plan` only, whose joins are in their final order.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator, config: &Config) -> Result<Plan> {
    let Some((joined, Operator::Aggregate { keys, accumulations })) = without_projections(&plan) else {
        return Ok(plan);
    };
    let (Operator::Join { kind: JoinKind::Inner, condition }, [large, small]) = (joined.operator(), joined.inputs())
    else {
        return Ok(plan);
    };
    let own = ids(large.columns());
    if !accumulations.iter().all(can_merge) || !arguments(&accumulations).all(|expr| reads_only(expr, &own)) {
        return Ok(plan);
    }
    let read: Ids = Expr::columns_of(keys.iter().chain(condition)).into_iter().collect();
    let early_keys: Vec<_> = large.columns().iter().filter(|column| read.contains(&column.id)).map(passed).collect();
    // Grouping would turn -0.0 into 0.0, which a key that is computed from it can tell.
    let is_exact = |data_type: &DataType| is_orderable(data_type) && !data_type.contains(&DataType::is_floating);
    if early_keys.is_empty() || !early_keys.iter().all(|(_, key)| is_exact(key.data_type())) {
        return Ok(plan);
    }
    let (large_rows, joined_rows) = (estimator.rows(large), estimator.rows(joined));
    let groups = estimator.groups(&early_keys.iter().map(|(_, key)| key.clone()).collect::<Vec<_>>(), large_rows);
    let texts = keys.iter().filter(|key| *key.data_type() == DataType::String && !reads_only(key, &own)).count();
    let gain = large_rows.min(joined_rows) / groups;
    let pays = (texts > 1 && gain >= LEAST_GAIN_FOR_TEXTS) || (groups <= FEW_GROUPS && gain >= LEAST_GAIN);
    if !pays || large_rows < LEAST_ROWS || joined_rows < large_rows * LEAST_KEPT {
        return Ok(plan);
    }
    let mut input = large.clone();
    // What can fail must still see only the rows that have a match.
    if arguments(&accumulations).any(Expr::can_fail) {
        if !small.nodes().all(|node| is_cheap_to_repeat(node.operator())) {
            return Ok(plan);
        }
        input = join(JoinKind::Semi, input, small.clone(), conjuncts(condition), None);
    }
    let (key_columns, results) = plan.columns().split_at(keys.len());
    let parts = copies(results);
    let early = aggregate(input, early_keys, parts.iter().cloned().zip(accumulations.clone()).collect());
    let joined = join(JoinKind::Inner, rewrite(early, estimator, config)?, small.clone(), conjuncts(condition), None);
    let keys = key_columns.iter().cloned().zip(keys).collect();
    let late = merged(holding_the_smaller(joined, estimator), keys, &accumulations, [&parts, results], config)?;
    Ok(select(late, plan.columns()))
}

/// If `plan` is an aggregate, what lies below the projections under it, and the same aggregate right over that.
fn without_projections(plan: &Plan) -> Option<(&Plan, Operator)> {
    let Operator::Aggregate { .. } = plan.operator() else { return None };
    let (projections, joined) = below_projections(&plan.inputs()[0]);
    let mut operator = plan.operator().clone();
    matches!(joined.operator(), Operator::Join { .. }).then_some(())?;
    [plan, joined].iter().chain(&projections).all(|node| is_pure(node.operator())).then_some(())?;
    for projection in projections {
        let exprs = projection.operator().expressions();
        let value = |(column, expr): (&Column, &Expr)| (column.id, expr.clone());
        let values = definitions(projection.columns(), &exprs).map(value).collect();
        operator = operator.map_expressions(&mut |expr| substitute(expr, &values));
    }
    (!operator.expressions().iter().any(Expr::calls_python)).then_some((joined, operator))
}

fn arguments(accumulations: &[Accumulation]) -> impl Iterator<Item = &Expr> {
    accumulations.iter().flat_map(|accumulation| accumulation.filter.iter().chain([&accumulation.argument]))
}

fn is_cheap_to_repeat(operator: &Operator) -> bool {
    use Operator::*;
    matches!(operator, Scan { .. } | Cached { .. } | Local(_) | Range { .. } | Filter(_) | Project(_))
        && is_pure(operator)
        && !operator.expressions().iter().any(Expr::calls_python)
}
