//! Rebuilds a stack of projections with as few layers as it needs, so that Python calls that do not
//! depend on each other share one.
//!
//! A column is still computed once, in its own layer, unless Spark's inlining shows: if its one use
//! is under a condition it must not fail for other rows, and if it is a Python call that is passed to
//! another, that one must get its value uncoerced.

use firesteel_functions::{Column, ColumnId, Expr, ExprKind};
use firesteel_plan::{Operator, Plan};
use foldhash::{HashMap, HashSet};

use crate::build::{Definition, Ids, definitions, filter, passed, project, select, substitute};
use crate::python::can_chain;

/// Bounds the nesting of branches that inlining makes.
const MOST_INLINED: u32 = 16;

pub(crate) struct Chain<'a> {
    /// The first operator below the projections, and the columns read from it or from them.
    pub input: &'a Plan,
    pub reads: Ids,
    outputs: &'a [Column],
    /// Each before those that read it.
    definitions: Vec<Definition>,
}

#[derive(Clone, Copy)]
enum Use {
    /// One, in a place where it is inlined, this many definitions deep.
    Inlined(u32),
    Other,
}

impl<'a> Chain<'a> {
    /// The projections at the top of `plan`, as far as `outputs` need them.
    pub fn new(plan: &'a Plan, outputs: &'a [Column]) -> Chain<'a> {
        let mut uses: HashMap<_, _> = outputs.iter().map(|column| (column.id, Use::Other)).collect();
        let (mut input, mut all, mut defined) = (plan, Vec::new(), Ids::default());
        while let Operator::Project(exprs) = input.operator() {
            let layer = all.len();
            let new = definitions(input.columns(), exprs).filter(|(column, _)| defined.insert(column.id));
            all.extend(new.map(|(column, expr)| (column, expr.clone())));
            all[layer..].reverse();
            input = &input.inputs()[0];
        }
        inline_python_arguments(all.iter_mut().rev());
        let mut needed = Vec::new();
        for (column, expr) in &all {
            let Some(&used) = uses.get(&column.id) else { continue };
            let depth = if let (Use::Inlined(depth), true) = (used, expr.is_deterministic()) { depth } else { 0 };
            note_uses(expr, depth, &mut uses);
            needed.push((*column, expr, depth > 0));
        }
        let (mut inlined, mut definitions) = (HashMap::default(), Vec::new());
        for (column, expr, is_inlined) in needed.into_iter().rev() {
            let expr = substitute(expr, &inlined);
            if is_inlined {
                inlined.insert(column.id, expr);
            } else {
                definitions.push((column.clone(), expr));
            }
        }
        Chain { input, reads: uses.into_keys().collect(), outputs, definitions }
    }

    /// `input` stands in for the chain's own.
    pub fn over(&self, input: Plan) -> Plan {
        layered(input, &self.definitions, self.outputs)
    }
}

/// Filters `plan` by each test in turn. Of the columns that the projections at its top compute, a test
/// comes after those that it reads and before the others, which it may guard.
pub(crate) fn filter_among_projections(plan: Plan, tests: Vec<Expr>) -> Plan {
    if tests.is_empty() || !matches!(plan.operator(), Operator::Project(_)) {
        return filter(plan, tests);
    }
    let Chain { input, definitions: mut later, .. } = Chain::new(&plan, plan.columns());
    if !later.iter().all(|(_, expr)| expr.is_deterministic()) {
        return filter(plan, tests);
    }
    let (mut input, mut waiting) = (input.clone(), Vec::new());
    for test in tests {
        let now = take_needed(&mut later, &test.columns());
        if !now.is_empty() {
            input = extended(filter(input, waiting.drain(..)), &now);
        }
        waiting.push(test);
    }
    layered(filter(input, waiting), &later, plan.columns())
}

/// The same for a `join` that passes on some rows of `plan`, and has these columns in its condition.
pub(crate) fn join_among_projections(plan: Plan, read: &[ColumnId], join: impl FnOnce(Plan) -> Plan) -> Plan {
    let Chain { input, definitions: mut later, .. } = Chain::new(&plan, plan.columns());
    if !later.iter().all(|(_, expr)| expr.is_deterministic()) {
        return join(plan);
    }
    let now = take_needed(&mut later, read);
    extended(join(extended(input.clone(), &now)), &later)
}

/// Takes out the definitions of the columns that are `read`, and of those that they read.
fn take_needed(definitions: &mut Vec<Definition>, read: &[ColumnId]) -> Vec<Definition> {
    let mut read: Ids = read.iter().copied().collect();
    for (column, expr) in definitions.iter().rev() {
        read.extend(if read.contains(&column.id) { expr.columns() } else { Vec::new() });
    }
    definitions.extract_if(.., |(column, _)| read.contains(&column.id)).collect()
}

fn extended(input: Plan, definitions: &[Definition]) -> Plan {
    let outputs: Vec<_> = input.columns().iter().chain(definitions.iter().map(|(column, _)| column)).cloned().collect();
    layered(input, definitions, &outputs)
}

/// Projects `outputs`, with each definition in the lowest layer that has the columns that it reads.
fn layered(mut input: Plan, definitions: &[Definition], outputs: &[Column]) -> Plan {
    let (mut layer_of, mut last_read) = (HashMap::default(), HashMap::default());
    let mut layers: Vec<Vec<&Definition>> = Vec::new();
    for definition @ (column, expr) in definitions {
        let read = expr.columns();
        let layer = read.iter().filter_map(|id| layer_of.get(id)).max().map_or(0, |below| below + 1);
        for id in read {
            last_read.entry(id).and_modify(|last| *last = layer.max(*last)).or_insert(layer);
        }
        layer_of.insert(column.id, layer);
        layers.resize_with(layers.len().max(layer + 1), Vec::new);
        layers[layer].push(definition);
    }
    last_read.extend(outputs.iter().map(|column| (column.id, usize::MAX)));
    let Some(top) = layers.pop() else { return select(input, outputs) };
    for (index, layer) in layers.into_iter().enumerate() {
        let alive = input.columns().iter().filter(|column| last_read.get(&column.id).is_some_and(|last| *last > index));
        input = project(input.clone(), alive.map(passed).chain(layer.into_iter().cloned()));
    }
    let top: HashMap<_, _> = top.into_iter().map(|(column, expr)| (column.id, expr)).collect();
    let output = |column: &Column| {
        top.get(&column.id).map_or_else(|| passed(column), |expr| (column.clone(), Expr::clone(expr)))
    };
    project(input, outputs.iter().map(output))
}

/// Puts a Python call in the place of its column wherever that is all that a call of the same type is given.
fn inline_python_arguments<'a, 'b: 'a>(definitions: impl Iterator<Item = &'a mut (&'b Column, Expr)>) {
    let mut calls: HashMap<ColumnId, Expr> = HashMap::default();
    for (column, expr) in definitions {
        let call_behind = |expr: &Expr| calls.get(&expr.as_column()?).cloned();
        if expr.calls_python() {
            *expr = expr.transform(|outer| match outer.args().first().and_then(call_behind) {
                Some(inner) if can_chain(&outer, &inner) => outer.with_args(vec![inner]),
                _ => outer,
            });
        }
        let is_call =
            matches!(expr.kind(), ExprKind::Python(_)) && expr.is_deterministic() && expr.depth() < MOST_INLINED;
        let call = if is_call { Some(expr.clone()) } else { call_behind(expr) };
        calls.extend(call.map(|call| (column.id, call)));
    }
}

/// `depth` is how many definitions deep `expr` is inlined itself.
fn note_uses(expr: &Expr, depth: u32, uses: &mut HashMap<ColumnId, Use>) {
    let (mut pending, mut seen, mut repeated) = (vec![(expr, depth > 0)], HashSet::default(), Vec::new());
    while let Some((expr, inlines)) = pending.pop() {
        match expr.kind() {
            ExprKind::Column(id) => {
                let first = if inlines && depth < MOST_INLINED { Use::Inlined(depth + 1) } else { Use::Other };
                uses.entry(*id).and_modify(|used| *used = Use::Other).or_insert(first);
            }
            ExprKind::Literal(_) => {}
            _ if !seen.insert(expr.address()) => repeated.push(expr),
            ExprKind::Lambda(_) => repeated.push(expr),
            ExprKind::Python(_) => pending.extend(expr.args().iter().map(|arg| (arg, false))),
            ExprKind::Call(call) => {
                let is_conditional = call.is_conditional();
                pending.extend(
                    expr.args().iter().enumerate().map(|(index, arg)| (arg, inlines || (is_conditional && index > 0))),
                );
            }
        }
    }
    uses.extend(Expr::columns_of(repeated).into_iter().map(|id| (id, Use::Other)));
}
