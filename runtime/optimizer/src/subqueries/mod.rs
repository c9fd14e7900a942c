//! Turns subqueries into joins.
//!
//! Correlated filters and projections at a subquery's top move into the join's condition and above
//! it. What is correlated further down is computed for all outer values at once, by [`Binder`].

mod bind;

use firesteel_functions::{Call, Column, ColumnId, Comparison, Expr};
use firesteel_plan::{Accumulator, Dependence, JoinKind, Operator, Plan};
use firesteel_types::{DataType, Error, ErrorClass, Field, Result, with_stack};
use foldhash::{HashMap, HashSet};

use self::bind::Binder;
use crate::build::{
    Definition, Ids, accumulation, aggregate, below_projections, conjuncts, contains, define, definitions, extend,
};
use crate::build::{filter, ids, join, moved, nullable_copy, passed, project, reads_any, reads_only, select};
use crate::build::{substitute, with_inputs};

pub(crate) fn remove(plan: &Plan) -> Result<Plan> {
    if !contains(plan, |operator| matches!(operator, Operator::Dependent(_))) {
        return Ok(plan.clone());
    }
    rewrite(plan, &negated_columns(plan))
}

/// The columns that a NOT applies to, perhaps through ANDs and ORs.
fn negated_columns(plan: &Plan) -> Ids {
    let roots: Vec<_> = plan.nodes().flat_map(|node| node.operator().expressions()).collect();
    let mut pending: Vec<_> = roots.iter().map(|root| (root, false)).collect();
    let (mut seen, mut negated) = (HashSet::default(), Ids::default());
    while let Some((expr, is_negated)) = pending.pop() {
        negated.extend(expr.as_column().filter(|_| is_negated));
        let negates_args = match expr.as_call().map(Call::name) {
            Some("and" | "or") => is_negated,
            Some("not") => !is_negated,
            Some("=") if expr.args().contains(&Expr::boolean(false)) => !is_negated,
            _ => false,
        };
        if !expr.args().is_empty() && seen.insert((expr.address(), negates_args)) {
            pending.extend(expr.args().iter().map(|arg| (arg, negates_args)));
        }
    }
    negated
}

fn rewrite(plan: &Plan, negated: &Ids) -> Result<Plan> {
    let plan = filtered_first(plan);
    let inputs =
        plan.inputs().iter().map(|input| with_stack(|| rewrite(input, negated))).collect::<Result<Vec<_>>>()?;
    let Operator::Dependent(dependence) = plan.operator() else { return Ok(with_inputs(&plan, inputs)) };
    let (left, right) = (inputs[0].clone(), &inputs[1]);
    let (mut binder, added) = (Binder::new(&left, right), &plan.columns()[left.columns().len()..]);
    let joined = match dependence {
        Dependence::Scalar => {
            let single = if has_one_row(right) { right.clone() } else { as_one_row(right) };
            extend(with_one_row(left, &single, &mut binder)?, vec![(added[0].clone(), single.columns()[0].expr())])
        }
        Dependence::Exists => {
            let Lifted { plan, conditions, .. } = Lifted::new(right, &mut binder)?;
            join(JoinKind::Mark, left, plan, conditions, Some(&added[0]))
        }
        Dependence::In(wanted) => {
            let lifted = Lifted::new(right, &mut binder)?;
            let equal =
                |(wanted, column): (&Expr, &Column)| wanted.compare(Comparison::Equal, &lifted.value(&column.expr()));
            let equalities = wanted.iter().zip(right.columns()).map(equal).collect();
            is_among(left, lifted, equalities, &added[0], negated.contains(&added[0].id))
        }
        Dependence::Lateral { kind, condition } => lateral(left, right, *kind, condition, &mut binder)?,
    };
    Ok(select(joined, plan.columns()))
}

/// Filters a subquery's outer rows before it, so that it is not computed for all of a cross join.
fn filtered_first(plan: &Plan) -> Plan {
    let (Operator::Filter(condition), [dependent]) = (plan.operator(), plan.inputs()) else { return plan.clone() };
    let (Operator::Dependent(_), [left, right], true) =
        (dependent.operator(), dependent.inputs(), condition.is_deterministic())
    else {
        return plan.clone();
    };
    let outer = ids(left.columns());
    let (first, rest): (Vec<_>, Vec<_>) = condition.conjuncts().into_iter().partition(|test| reads_only(test, &outer));
    filter(dependent.with_inputs(vec![filter(left.clone(), first), right.clone()]), rest)
}

fn has_one_row(plan: &Plan) -> bool {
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

/// As in Spark, neither `IN` nor `NOT IN` is ever NULL: both are false if no row is equal but one might be.
fn is_among(left: Plan, right: Lifted, equalities: Vec<Expr>, result: &Column, is_negated: bool) -> Plan {
    let Lifted { plan: right, mut conditions, .. } = right;
    let all_equal = Expr::all(equalities.clone()).expect("IN compares something");
    let matching = [&conditions[..], &equalities].concat();
    if !is_negated || !all_equal.nullable() {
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
    extend(marked, vec![(result.clone(), found.expr().or(&unknown.expr()))])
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
