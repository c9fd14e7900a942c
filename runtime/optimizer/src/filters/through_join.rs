//! Moves filters into a join's condition and inputs, and narrows its kind where they allow.

use firesteel_functions::{Comparison, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::DataType;
use foldhash::HashSet;

use super::conditions::{never_null, rejects_nulls, simplified, weakened};
use super::{Conjunct, filter, stop};
use crate::build::{
    Ids, below_projections, can_fail, extend, ids, join, mark_of, reads_any, reads_only, select, substitute,
};
use crate::projections::join_among_projections;
use crate::subqueries::has_one_row;

pub(super) fn push(plan: &Plan, kind: JoinKind, condition: &Option<Expr>, mut above: Vec<Conjunct>) -> Plan {
    use JoinKind::*;
    if matches!(kind, RightSemi | RightAnti | RightMark) || condition.as_ref().is_some_and(|on| !on.is_deterministic())
    {
        return stop(plan, above);
    }
    let sides = [0, 1].map(|side| ids(plan.inputs()[side].columns()));
    let mark = mark_of(plan);
    let kind = narrowed(kind, &sides, mark.map(|mark| mark.expr()), &mut above);
    let mut on: Vec<_> = Conjunct::all_of(condition.iter().flat_map(simplified)).collect();
    if kind == Inner {
        on.append(&mut above);
    }

    // Whether each input can take a test from the condition, and one from above the join.
    let takes = [
        (matches!(kind, Inner | Right | Semi), matches!(kind, Left | Semi | Anti | Mark)),
        (matches!(kind, Inner | Left | Semi | Anti | Mark), kind == Right),
    ];
    let mut below = [Vec::new(), Vec::new()];
    // In Spark these are filters of the left input's rows, and guard what follows them as filters do.
    let is_filter = matches!(kind, Semi | Anti) || kind == Inner && has_one_row(&plan.inputs()[1]);
    let mut after = Vec::new();
    if is_filter
        && kind == Inner
        && let Some(first) = on.iter().position(|test| reads_any(&test.expr, &sides[1]))
    {
        after.extend(on.extract_if(first.., |test| test.expr.can_fail() && reads_only(&test.expr, &sides[0])));
    }
    for ((below, columns), (takes_on, takes_above)) in below.iter_mut().zip(&sides).zip(takes) {
        for (conjuncts, _) in [(&mut on, takes_on), (&mut above, takes_above)].into_iter().filter(|(_, takes)| *takes) {
            below.extend(conjuncts.extract_if(.., |conjunct| reads_only(&conjunct.expr, columns)));
        }
    }
    on.retain(|conjunct| !conjunct.is_spare);
    above.append(&mut after);
    for (side, other) in [(0, 1), (1, 0)] {
        if takes[side].0 && can_fail(&plan.inputs()[side]) {
            let known = below[other].iter().map(|test| test.expr.clone()).chain(passed_tests(&plan.inputs()[other]));
            let carried = carried_over(known, &on, &sides[side]);
            below[side].extend(Conjunct::all_of(carried));
        }
    }
    for ((below, columns), _) in below.iter_mut().zip(&sides).zip(takes).filter(|(_, (takes_on, _))| *takes_on) {
        add_implied(below, &on, columns);
    }

    let [left, right] = below;
    let (left, right) = (super::push(&plan.inputs()[0], left), super::push(&plan.inputs()[1], right));
    let on: Vec<_> = on.into_iter().map(|conjunct| conjunct.expr).collect();
    let joined = if is_filter && !on.is_empty() && can_fail(&left) {
        join_among_projections(left, &Expr::columns_of(&on), |left| join(kind, left, right, on.clone(), None))
    } else {
        join(kind, left, right, on, mark.filter(|_| kind == Mark))
    };
    let settled_mark = mark.filter(|_| kind != Mark).map(|mark| (mark.clone(), Expr::boolean(kind == Semi)));
    select(filter(extend(joined, settled_mark.into_iter().collect()), above), plan.columns())
}

/// An outer join need not pad rows that a filter drops, and a filter on a mark makes a semi or anti join.
fn narrowed(kind: JoinKind, sides: &[Ids; 2], mark: Option<Expr>, above: &mut Vec<Conjunct>) -> JoinKind {
    use JoinKind::*;
    if let Some(mark) = mark {
        let narrower = [(mark.negated(), Anti), (mark, Semi)].into_iter().find_map(|(test, kind)| {
            above.remove(above.iter().position(|conjunct| conjunct.expr == test)?);
            Some(kind)
        });
        return narrower.unwrap_or(kind);
    }
    let needs = |side: usize| above.iter().any(|conjunct| rejects_nulls(&conjunct.expr, &sides[side]));
    match kind {
        Left if needs(1) => Inner,
        Right if needs(0) => Inner,
        Full => [[Full, Right], [Left, Inner]][usize::from(needs(0))][usize::from(needs(1))],
        _ => kind,
    }
}

/// The tests of the filter under the projections at the top of `plan`, in terms of its columns where they can be.
fn passed_tests(plan: &Plan) -> Vec<Expr> {
    let (projections, below) = below_projections(plan);
    let Operator::Filter(condition) = below.operator() else { return Vec::new() };
    projections.into_iter().rfold(condition.conjuncts(), |tests, projection| {
        let columns = projection.operator().expressions().into_iter().zip(projection.columns());
        let renamed = columns.filter_map(|(expr, column)| Some((expr.as_column()?, column.expr()))).collect();
        tests.iter().map(|test| substitute(test, &renamed)).collect()
    })
}

/// What the tests `known` of one input's keys say of the equal keys among the other's `columns`.
fn carried_over(known: impl Iterator<Item = Expr>, on: &[Conjunct], columns: &Ids) -> Vec<Expr> {
    let comparisons = on.iter().filter_map(|test| test.expr.as_comparison());
    let pairs = comparisons.filter(|(how, ..)| *how == Comparison::Equal).flat_map(|(_, a, b)| [(a, b), (b, a)]);
    // Floats that are equal can still be told apart, as 0.0 from -0.0.
    let equal = pairs.filter(|(_, own)| !own.data_type().contains(&DataType::is_floating));
    let equal = equal.filter(|(_, own)| own.as_column().is_some_and(|id| columns.contains(&id)));
    let keys = equal.filter_map(|(other, own)| Some((other.as_column()?, own.clone()))).collect();
    let harmless = known.filter(|test| test.is_deterministic() && !test.can_fail());
    harmless.map(|test| substitute(&test, &keys)).filter(|test| reads_only(test, columns)).collect()
}

/// Adds what the condition demands of one input's `columns` alone.
fn add_implied(below: &mut Vec<Conjunct>, on: &[Conjunct], columns: &Ids) {
    let mut known: HashSet<Expr> = below.iter().map(|conjunct| conjunct.expr.clone()).collect();
    for Conjunct { expr, .. } in on {
        let tested = never_null(expr).into_iter().filter(|(id, column)| column.nullable() && columns.contains(id));
        let not_null = tested.map(|(_, column)| Conjunct { expr: column.is_not_null(), is_spare: true });
        let implied = not_null.chain(Conjunct::all_of(weakened(expr, columns)));
        below.extend(implied.filter(|conjunct| known.insert(conjunct.expr.clone())));
    }
}
