//! Turns subqueries into joins.
//!
//! Correlated filters and projections at a subquery's top move into the join's condition and above
//! it. What is correlated further down is computed for all outer values at once, by [`Binder`].

mod bind;
mod negation;

use std::sync::Arc;

use firesteel_functions::{Column, ColumnId, Comparison, Expr};
use firesteel_plan::{Accumulator, CachedTable, Dependence, JoinKind, Operator, Plan};
use firesteel_types::{DataType, Error, ErrorClass, Field, Result, with_stack};
use foldhash::HashMap;

use self::bind::Binder;
use self::negation::Unknown;
use crate::build::{
    Definition, Ids, accumulation, aggregate, below_projections, cached, conjuncts, contains, define, definitions,
    extend,
};
use crate::build::{filter, ids, join, moved, nullable_copy, passed, project, reads_any, reads_only, select};
use crate::build::{substitute, with_inputs};

/// A subquery may compute its outer rows a second time, which would double the plan with each subquery in a row.
const MOST_REPEATED_OPERATORS: usize = 100;

pub(crate) fn remove(plan: &Plan) -> Result<Plan> {
    if !contains(plan, |operator| matches!(operator, Operator::Dependent(_))) {
        return Ok(plan.clone());
    }
    rewrite(plan, &negation::unknowns(plan))
}

fn rewrite(plan: &Plan, unknowns: &HashMap<ColumnId, Unknown>) -> Result<Plan> {
    let plan = filtered_first(plan);
    let inputs =
        plan.inputs().iter().map(|input| with_stack(|| rewrite(input, unknowns))).collect::<Result<Vec<_>>>()?;
    let Operator::Dependent(dependence) = plan.operator() else { return Ok(with_inputs(&plan, inputs)) };
    let (left, right) = (&inputs[0], &inputs[1]);
    let added = &plan.columns()[left.columns().len()..];
    let mut binder = Binder::new(left, right);
    let mut joined = as_join(left.clone(), right, dependence, added, unknowns, &mut binder)?;
    if binder.repeated_operators() > MOST_REPEATED_OPERATORS && stands_alone(left) {
        let kept = cached(&Arc::new(CachedTable::of(left.clone())), left.columns());
        joined = as_join(kept.clone(), right, dependence, added, unknowns, &mut Binder::new(&kept, right))?;
    }
    Ok(select(joined, plan.columns()))
}

/// Whether it reads no column of an enclosing query.
fn stands_alone(plan: &Plan) -> bool {
    plan.reads().is_subset(&plan.nodes().flat_map(Plan::columns).map(|column| column.id).collect::<Ids>())
}

fn as_join(
    left: Plan,
    right: &Plan,
    dependence: &Dependence,
    added: &[Column],
    unknowns: &HashMap<ColumnId, Unknown>,
    binder: &mut Binder,
) -> Result<Plan> {
    Ok(match dependence {
        Dependence::Scalar => {
            let single = if has_one_row(right) { right.clone() } else { as_one_row(right) };
            extend(with_one_row(left, &single, binder)?, vec![(added[0].clone(), single.columns()[0].expr())])
        }
        Dependence::Exists => {
            let Lifted { plan, conditions, .. } = Lifted::new(right, binder)?;
            join(JoinKind::Mark, left, plan, conditions, Some(&added[0]))
        }
        Dependence::In(wanted) => {
            let lifted = Lifted::new(right, binder)?;
            let equal =
                |(wanted, column): (&Expr, &Column)| wanted.compare(Comparison::Equal, &lifted.value(&column.expr()));
            let equalities = wanted.iter().zip(right.columns()).map(equal).collect();
            is_among(left, lifted, equalities, &added[0], *unknowns.get(&added[0].id).unwrap_or(&Unknown::False))
        }
        Dependence::Lateral { kind, condition } => lateral(left, right, *kind, condition, binder)?,
    })
}

/// Filters a subquery's outer rows before it, so that it is not computed for all of a cross join.
fn filtered_first(plan: &Plan) -> Plan {
    let (Operator::Filter(condition), [dependent]) = (plan.operator(), plan.inputs()) else { return plan.clone() };
    let (Operator::Dependent(_), [left, right], true) =
        (dependent.operator(), dependent.inputs(), condition.is_deterministic())
    else {
        return plan.clone();
    };
    let (outer, mut is_overtaking) = (ids(left.columns()), false);
    // In Spark such a subquery is a value like any other, so a test of it guards the later ones.
    let is_constant = || *dependent.operator() == Operator::Dependent(Dependence::Scalar) && stands_alone(right);
    let (first, rest): (Vec<_>, Vec<_>) = condition.conjuncts().into_iter().partition(|test| {
        let moves = reads_only(test, &outer) && !(is_overtaking && test.can_fail() && is_constant());
        is_overtaking |= !moves;
        moves
    });
    filter(dependent.with_inputs(vec![filter(left.clone(), first), right.clone()]), rest)
}

pub(crate) fn has_one_row(plan: &Plan) -> bool {
    matches!(below_projections(plan).1.operator(), Operator::Aggregate { keys, .. } if keys.is_empty())
}

/// The value of a scalar subquery.
fn as_one_row(plan: &Plan) -> Plan {
    let (count, first) = (Column::new(Field::new("count", DataType::Long, false)), nullable_copy(&plan.columns()[0]));
    let results = vec![
        (count.clone(), accumulation(Accumulator::Count, Expr::int(1), None)),
        (first.clone(), accumulation(Accumulator::First, plan.columns()[0].expr(), None)),
    ];
    let message = "More than one row returned by a subquery used as an expression.";
    let error = Error::new(ErrorClass::Runtime, "SCALAR_SUBQUERY_TOO_MANY_ROWS", message);
    let too_many = count.expr().compare(Comparison::Greater, &Expr::long(1));
    let value = too_many.pick(&Expr::failing(&error, first.field.data_type.clone()), &first.expr());
    project(aggregate(plan.clone(), Vec::new(), results), [define("value", value)])
}

/// Adds the columns of a plan that [`has_one_row`]. An outer row that matches nothing gets the aggregates of no rows.
fn with_one_row(left: Plan, right: &Plan, binder: &mut Binder) -> Result<Plan> {
    if !binder.is_correlated(right) {
        return Ok(join(JoinKind::Inner, left, right.clone(), Vec::new(), None));
    }
    let (projections, totals) = below_projections(right);
    let outer: Vec<_> = binder.outer.iter().map(Column::expr).collect();
    Ok(projections.into_iter().rfold(binder.join_totals(left, &outer, totals)?, keeping_columns))
}

/// The operator of `plan` over `input`, whose columns all stay.
fn keeping_columns(input: Plan, plan: &Plan) -> Plan {
    match plan.operator() {
        Operator::Project(exprs) => extend(
            input,
            definitions(plan.columns(), exprs).map(|(column, expr)| (column.clone(), expr.clone())).collect(),
        ),
        other => moved(plan, other.clone(), input),
    }
}

fn is_among(left: Plan, right: Lifted, equalities: Vec<Expr>, result: &Column, if_unknown: Unknown) -> Plan {
    let Lifted { plan: right, mut conditions, .. } = right;
    let all_equal = Expr::all(equalities.clone()).expect("IN compares something");
    let matching = [&conditions[..], &equalities].concat();
    if if_unknown == Unknown::False || !all_equal.nullable() {
        return join(JoinKind::Mark, left, right, matching, Some(result));
    }
    let [found, unknown] = ["found", "unknown"].map(|name| Column::new(Field::new(name, DataType::Boolean, false)));
    let inner = ids(right.columns());
    let candidates = match equalities[0].args() {
        // Only whether the value is NULL matters, which leaves few rows to compare.
        [wanted, value] if equalities.len() == 1 && reads_only(value, &inner) => {
            let (read, is_null) = (Expr::columns_of(&conditions), define("is_null", value.is_null()));
            let keys = right.columns().iter().filter(|column| read.contains(&column.id)).map(passed);
            conditions.push(wanted.is_null().or(&is_null.0.expr()));
            aggregate(right.clone(), keys.chain([is_null]).collect(), Vec::new())
        }
        _ => {
            conditions.push(all_equal.is_null());
            right.clone()
        }
    };
    let marked = join(JoinKind::Mark, left, right, matching, Some(&found));
    let marked = join(JoinKind::Mark, marked, candidates, conditions, Some(&unknown));
    let null = Expr::null(DataType::Boolean);
    let otherwise = if if_unknown == Unknown::Null { unknown.expr().and(&null) } else { unknown.expr() };
    extend(marked, vec![(result.clone(), found.expr().or(&otherwise))])
}

fn lateral(left: Plan, right: &Plan, kind: JoinKind, condition: &Option<Expr>, binder: &mut Binder) -> Result<Plan> {
    if condition.is_none() && has_one_row(right) {
        return with_one_row(left, right, binder);
    }
    let lifted = Lifted::new(right, binder)?;
    let on =
        lifted.conditions.iter().cloned().chain(conjuncts(condition).iter().map(|test| lifted.value(test))).collect();
    let matched = define("matched", Expr::boolean(true));
    let was_matched = matched.0.expr().with_type(DataType::Boolean, true);
    let computed = right.columns().iter().filter_map(|column| {
        let value = lifted.values.get(&column.id)?;
        Some((column.clone(), if kind == JoinKind::Inner { value.clone() } else { value.unless_null(&was_matched) }))
    });
    Ok(extend(join(kind, left, extend(lifted.plan.clone(), vec![matched]), on, None), computed.collect()))
}

/// A subquery as a plan that reads no outer column, and expressions over both.
struct Lifted {
    plan: Plan,
    conditions: Vec<Expr>,
    /// The subquery's columns that the plan lacks.
    values: HashMap<ColumnId, Expr>,
}

impl Lifted {
    fn new(plan: &Plan, binder: &mut Binder) -> Result<Lifted> {
        if !binder.is_correlated(plan) {
            return Ok(Lifted { plan: plan.clone(), conditions: Vec::new(), values: HashMap::default() });
        }
        let is_liftable = matches!(plan.operator(), Operator::Project(_) | Operator::Filter(_) | Operator::Sort(_));
        if !is_liftable || !plan.operator().expressions().iter().all(Expr::is_deterministic) {
            let bound = binder.bind(plan)?;
            let conditions = bound.matches(binder.outer.iter().map(Column::expr));
            return Ok(Lifted { plan: bound.plan, conditions, values: HashMap::default() });
        }
        let mut lifted = with_stack(|| Lifted::new(&plan.inputs()[0], binder))?;
        let outer = ids(&binder.outer);
        match plan.operator() {
            Operator::Project(exprs) => {
                let all = definitions(plan.columns(), exprs).map(|(column, expr)| (column.clone(), lifted.value(expr)));
                let (later, now): (Vec<Definition>, _) = all.partition(|(_, expr)| reads_any(expr, &outer));
                lifted.values.extend(later.into_iter().map(|(column, expr)| (column.id, expr)));
                lifted.plan = extend(lifted.plan, now);
            }
            Operator::Filter(condition) => {
                let (later, now): (Vec<_>, Vec<_>) =
                    lifted.value(condition).conjuncts().into_iter().partition(|test| reads_any(test, &outer));
                lifted.conditions.extend(later);
                lifted.plan = filter(lifted.plan, now);
            }
            _ => {}
        }
        Ok(lifted)
    }

    fn value(&self, expr: &Expr) -> Expr {
        substitute(expr, &self.values)
    }
}
