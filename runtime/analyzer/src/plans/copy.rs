//! Copies of a plan with other column ids, and comparison that looks past ids.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;
use std::ops::ControlFlow;

use firesteel_functions::{Column, ColumnId, Expr, ExprKind, Rewriter};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Result, with_stack};
use foldhash::{HashMap, HashSet};

/// The same plan with a new id for every column that it defines, so that it can be joined with the original.
pub fn copy(plan: &Plan) -> Plan {
    Renaming::default().plan(plan)
}

/// A copy whose output columns have the ids of `columns`.
pub fn copy_as(plan: &Plan, columns: &[Column]) -> Plan {
    let ids = plan.columns().iter().zip(columns).map(|(old, new)| (old.id, new.id)).collect();
    Renaming { ids }.plan(plan)
}

/// Whether two plans give the same rows because they differ only in the ids and names of columns, or in when
/// they were made.
pub fn equivalent(a: &Plan, b: &Plan) -> bool {
    Renaming::default().match_up(a, b).is_continue()
}

/// Equal for equivalent plans.
pub fn semantic_hash(plan: &Plan) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for part in plan.nodes() {
        discriminant(part.operator()).hash(&mut hasher);
        part.columns().iter().for_each(|column| column.field.data_type.hash(&mut hasher));
        if let Operator::Range { start, end, step, .. } = part.operator() {
            (start, end, step).hash(&mut hasher);
        }
        let mut seen = HashSet::default();
        Expr::walk(&part.operator().expressions(), |expr| {
            let first_sight = !expr.is_now() && seen.insert(expr);
            if first_sight {
                (expr.as_literal(), expr.as_call()).hash(&mut hasher);
            }
            first_sight
        });
    }
    hasher.finish()
}

/// Changes every expression of every operator.
pub fn map_expressions(plan: &Plan, change: &mut impl FnMut(&Expr) -> Expr) -> Plan {
    with_stack(|| {
        let inputs = plan.inputs().iter().map(|input| map_expressions(input, change)).collect();
        Plan::new(plan.operator().map_expressions(change), inputs, plan.columns().to_vec())
    })
}

/// Replaces the topmost parts for which `replacement` gives a plan. Gives nothing if there is none.
pub fn replace_parts(plan: &Plan, replacement: &mut impl FnMut(&Plan) -> Result<Option<Plan>>) -> Result<Option<Plan>> {
    if let Some(new) = replacement(plan)? {
        return Ok(Some(new));
    }
    let mut inputs = None;
    for (at, input) in plan.inputs().iter().enumerate() {
        if let Some(new) = with_stack(|| replace_parts(input, replacement))? {
            inputs.get_or_insert_with(|| plan.inputs().to_vec())[at] = new;
        }
    }
    Ok(inputs.map(|inputs| plan.with_inputs(inputs)))
}

#[derive(Default)]
struct Renaming {
    ids: HashMap<ColumnId, ColumnId>,
}

impl Renaming {
    fn plan(&mut self, plan: &Plan) -> Plan {
        let inputs = plan.inputs().iter().map(|input| with_stack(|| self.plan(input))).collect();
        let (ids, mut rewriter) = (&mut self.ids, Rewriter::default());
        let operator = plan.operator().map_expressions(&mut |expr| {
            rewriter.replace(expr, &mut |node| {
                let id = ids.get(&node.as_column()?)?;
                Some(Expr::new(ExprKind::Column(*id), vec![], node.data_type().clone(), node.nullable()))
            })
        });
        let renamed = |column: &Column| {
            let id = *ids.entry(column.id).or_insert_with(|| Column::new(column.field.clone()).id);
            Column { id, field: column.field.clone() }
        };
        Plan::new(operator, inputs, plan.columns().iter().map(renamed).collect())
    }

    /// Learns which column of `b` each column of `a` is, and breaks at the first difference.
    fn match_up(&mut self, a: &Plan, b: &Plan) -> ControlFlow<()> {
        require(discriminant(a.operator()) == discriminant(b.operator()))?;
        require(a.inputs().len() == b.inputs().len() && a.columns().len() == b.columns().len())?;
        require(a.columns().iter().zip(b.columns()).all(|(a, b)| a.field.data_type == b.field.data_type))?;
        for (a, b) in a.inputs().iter().zip(b.inputs()) {
            with_stack(|| self.match_up(a, b))?;
        }
        let mut theirs = b.operator().expressions().into_iter();
        let mut matched = HashMap::default();
        let translated = a.operator().map_expressions(&mut |ours| {
            theirs.next().filter(|theirs| self.same(ours, theirs, &mut matched)).unwrap_or_else(|| ours.clone())
        });
        require(super::share_rows(a, b) || translated == *b.operator())?;
        self.pair(a.columns(), b.columns());
        ControlFlow::Continue(())
    }

    fn same(&mut self, a: &Expr, b: &Expr, matched: &mut HashMap<Expr, Expr>) -> bool {
        let alike = match (a.kind(), b.kind()) {
            (ExprKind::Column(a), ExprKind::Column(b)) => return self.ids.get(a).unwrap_or(a) == b,
            _ if matched.get(a) == Some(b) || a.is_now() && b.is_now() => return true,
            (ExprKind::Lambda(a), ExprKind::Lambda(b)) => {
                self.pair(a, b);
                a.len() == b.len()
            }
            (a, b) => a == b,
        };
        let same = alike
            && (a.data_type(), a.args().len()) == (b.data_type(), b.args().len())
            && a.args().iter().zip(b.args()).all(|(a, b)| with_stack(|| self.same(a, b, matched)));
        if same {
            matched.insert(a.clone(), b.clone());
        }
        same
    }

    fn pair(&mut self, a: &[Column], b: &[Column]) {
        self.ids.extend(a.iter().zip(b).map(|(a, b)| (a.id, b.id)));
    }
}

fn require(holds: bool) -> ControlFlow<()> {
    if holds { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
