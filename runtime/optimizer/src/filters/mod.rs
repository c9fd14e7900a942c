//! Moves filters toward the scans.
//!
//! Conjuncts travel as a list in order of evaluation. One that can fail never overtakes an earlier
//! one, except where Spark's own does: into the side of a join that it reads.

mod conditions;
mod through_join;

use firesteel_functions::{Column, ColumnId, Comparison, Expr, call};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Config, DataType, with_stack};
use foldhash::HashMap;

use self::conditions::{is_never_true, simplified};
use crate::build::with_inputs;
use crate::build::{self, Ids, below_projections, definitions, empty, ids, is_empty, project, reads_only, substitute};
use crate::constants::fold;
use crate::projections::filter_among_projections;

/// Keeps a conjunct from growing with each projection that it passes.
const MOST_SUBSTITUTED_DEPTH: u32 = 8;

#[derive(Clone)]
struct Conjunct {
    expr: Expr,
    /// A test for NULL that a join above makes anyway. Spark adds these, so jobs rely on them to keep
    /// NULL from a UDF. It is dropped unless it has passed something that can fail.
    is_spare: bool,
}

impl Conjunct {
    fn all_of(exprs: impl IntoIterator<Item = Expr>) -> impl Iterator<Item = Conjunct> {
        exprs.into_iter().map(|expr| Conjunct { expr, is_spare: false })
    }

    /// The same test on other columns.
    fn substituted(&self, values: &HashMap<ColumnId, Expr>) -> Vec<Conjunct> {
        let expr = substitute(&self.expr, values);
        let parts = if expr.address() == self.expr.address() { vec![expr] } else { simplified(&fold(&expr)) };
        let is_kept = |part: &Expr| !self.is_spare || part.args().iter().all(|arg| arg.as_column().is_some());
        parts.into_iter().filter(is_kept).map(|expr| Conjunct { expr, is_spare: self.is_spare }).collect()
    }
}

pub(crate) fn push_down(plan: &Plan) -> Plan {
    push(plan, Vec::new())
}

/// The rows of `plan` that pass `conjuncts`, which are deterministic.
fn push(plan: &Plan, conjuncts: Vec<Conjunct>) -> Plan {
    if conjuncts.iter().any(|conjunct| is_never_true(&conjunct.expr)) {
        return empty(plan.columns());
    }
    with_stack(|| match plan.operator() {
        Operator::Filter(condition) => through_filter(plan, condition, conjuncts),
        Operator::Join { kind, condition } => through_join::push(plan, *kind, condition, conjuncts),
        Operator::Union => through_union(plan, &conjuncts),
        Operator::Explode { list, outer: false }
            if list.as_column().is_some() && build::can_fail(&plan.inputs()[0]) =>
        {
            let (mut below, held) = split(conjuncts, &ids(plan.inputs()[0].columns()));
            below.extend(Conjunct::all_of(has_elements(list)));
            over(plan, below, held)
        }
        _ if conjuncts.is_empty() || !plan.operator().expressions().iter().all(Expr::is_deterministic) => {
            stop(plan, conjuncts)
        }
        Operator::Project(exprs) => through_project(plan, exprs, conjuncts),
        Operator::Aggregate { keys, .. } | Operator::PythonAggregate { keys, .. } if !keys.is_empty() => {
            let guards = plan.operator().expressions().iter().any(Expr::can_fail);
            let keys =
                plan.columns().iter().zip(keys).filter(|(_, key)| key.is_cheap() || guards && !key.calls_python());
            through_values(plan, keys.map(|(column, key)| (column.id, key.clone())).collect(), conjuncts)
        }
        Operator::Expand(rows) => {
            let is_shared = |at: usize| rows.iter().all(|row| row[at] == rows[0][at] && row[at].as_column().is_some());
            let shared = plan.columns().iter().enumerate().filter(|(at, _)| !rows.is_empty() && is_shared(*at));
            through_values(plan, shared.map(|(at, column)| (column.id, rows[0][at].clone())).collect(), conjuncts)
        }
        Operator::Window { partition, .. } => {
            let (below, held) = split(conjuncts, &partition.iter().filter_map(Expr::as_column).collect());
            over(plan, below, held)
        }
        Operator::Explode { .. } | Operator::Sort(_) | Operator::SortWithinPartitions(_) | Operator::Repartition(_) => {
            let (below, held) = split(conjuncts, &ids(plan.inputs()[0].columns()));
            over(plan, below, held)
        }
        _ => stop(plan, conjuncts),
    })
}

/// `values` are what some of the plan's columns are in its input.
fn through_values(plan: &Plan, values: HashMap<ColumnId, Expr>, conjuncts: Vec<Conjunct>) -> Plan {
    let (below, held) = split(conjuncts, &values.keys().copied().collect());
    over(plan, below.iter().flat_map(|conjunct| conjunct.substituted(&values)).collect(), held)
}

/// Spark adds this test before an explode, so jobs rely on it to keep empty lists from a UDF.
fn has_elements(list: &Expr) -> Option<Expr> {
    let size = call("size", vec![list.clone()], &Config::default()).ok()?;
    Some(size.compare(Comparison::Greater, &Expr::int(0)))
}

/// Those that read only `columns` and may go first, and the rest.
fn split(conjuncts: Vec<Conjunct>, columns: &Ids) -> (Vec<Conjunct>, Vec<Conjunct>) {
    split_by(conjuncts, |expr, _| reads_only(expr, columns))
}

/// `can_move` is also told whether moving would overtake an earlier conjunct.
fn split_by(conjuncts: Vec<Conjunct>, can_move: impl Fn(&Expr, bool) -> bool) -> (Vec<Conjunct>, Vec<Conjunct>) {
    let mut is_overtaking = false;
    conjuncts.into_iter().partition(|Conjunct { expr, is_spare }| {
        let moves = !(is_overtaking && expr.can_fail()) && can_move(expr, is_overtaking);
        is_overtaking |= !moves && !is_spare;
        moves
    })
}

fn over(plan: &Plan, below: Vec<Conjunct>, held: Vec<Conjunct>) -> Plan {
    filter(with_inputs(plan, vec![push(&plan.inputs()[0], below)]), held)
}

fn stop(plan: &Plan, conjuncts: Vec<Conjunct>) -> Plan {
    filter(with_inputs(plan, plan.inputs().iter().map(push_down).collect()), conjuncts)
}

fn filter(input: Plan, mut conjuncts: Vec<Conjunct>) -> Plan {
    if conjuncts.iter().any(|conjunct| conjunct.expr.can_fail()) {
        conjuncts.sort_by_key(|conjunct| !conjunct.is_spare);
    } else {
        conjuncts.retain(|conjunct| !conjunct.is_spare);
    }
    filter_among_projections(input, conjuncts.into_iter().map(|conjunct| conjunct.expr).collect())
}

fn through_filter(plan: &Plan, condition: &Expr, later: Vec<Conjunct>) -> Plan {
    let mut conjuncts: Vec<_> = Conjunct::all_of(simplified(condition)).chain(later).collect();
    let held = conjuncts.split_off(conjuncts.iter().take_while(|conjunct| conjunct.expr.is_deterministic()).count());
    filter(push(&plan.inputs()[0], conjuncts), held)
}

fn through_union(plan: &Plan, conjuncts: &[Conjunct]) -> Plan {
    let filtered = |input: &Plan| {
        let values =
            plan.columns().iter().map(|column| column.id).zip(input.columns().iter().map(Column::expr)).collect();
        push(input, conjuncts.iter().flat_map(|conjunct| conjunct.substituted(&values)).collect())
    };
    let inputs: Vec<_> = plan.inputs().iter().map(filtered).filter(|input| !is_empty(input)).collect();
    match &inputs[..] {
        [] => empty(plan.columns()),
        [only] => project(only.clone(), plan.columns().iter().cloned().zip(only.columns().iter().map(Column::expr))),
        _ => plan.with_inputs(inputs),
    }
}

/// A conjunct that reads a computed column moves if computing that twice costs little.
fn through_project(plan: &Plan, exprs: &[Expr], conjuncts: Vec<Conjunct>) -> Plan {
    let values: HashMap<_, _> =
        definitions(plan.columns(), exprs).map(|(column, expr)| (column.id, expr.clone())).collect();
    let (below, held) = split_by(conjuncts, |expr, is_overtaking| {
        // It would bring forward the columns that it reads, which the earlier conjunct may guard.
        if is_overtaking && !reads_only(expr, &ids(below_projections(plan).1.columns())) {
            return false;
        }
        let is_small = expr.depth() <= MOST_SUBSTITUTED_DEPTH;
        let mut read = expr.columns().into_iter().filter_map(|id| values.get(&id));
        read.all(|value| value.args().is_empty() || (is_small && is_worth_repeating(value)))
    });
    let mut below: Vec<_> = below.iter().flat_map(|conjunct| conjunct.substituted(&values)).collect();
    let mut guards = Vec::new();
    if values.values().any(Expr::can_fail) {
        // Groups are far fewer than their rows, so those are not tested too.
        if let Operator::Aggregate { .. } = plan.inputs()[0].operator() {
            guards.extend(below.iter().filter(|conjunct| conjunct.is_spare).map(|conjunct| conjunct.expr.clone()));
        } else {
            below.iter_mut().for_each(|conjunct| conjunct.is_spare = false);
        }
    }
    let input = push(&plan.inputs()[0], below);
    if is_empty(&input) {
        return empty(plan.columns());
    }
    filter(with_inputs(plan, vec![build::filter(input, guards)]), held)
}

/// A test is, even a costly one: as a guard it has to come early, and mostly only the filter reads it.
fn is_worth_repeating(value: &Expr) -> bool {
    let is_test = *value.data_type() == DataType::Boolean && !value.calls_python();
    value.is_cheap() || (is_test && value.depth() <= MOST_SUBSTITUTED_DEPTH)
}
