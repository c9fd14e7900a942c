//! Small steps for walking plans and putting them together.

use std::sync::Arc;

use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_plan::{Accumulation, Accumulator, CachedTable, JoinKind, Operator, Plan};
use firesteel_types::{DataType, Datum, Result, with_stack};
use foldhash::{HashMap, HashSet};

pub(crate) type Ids = HashSet<ColumnId>;

/// A column and the expression that computes it.
pub(crate) type Definition = (Column, Expr);

/// Passes each node through `change`, inputs first. `change` keeps a node's columns.
pub(crate) fn bottom_up(plan: &Plan, change: &mut dyn FnMut(Plan) -> Result<Plan>) -> Result<Plan> {
    let inputs = plan.inputs().iter().map(|input| with_stack(|| bottom_up(input, change))).collect::<Result<_>>()?;
    change(with_inputs(plan, inputs))
}

/// `plan` itself if these are its inputs already.
pub(crate) fn with_inputs(plan: &Plan, inputs: Vec<Plan>) -> Plan {
    let is_same = inputs.iter().zip(plan.inputs()).all(|(new, old)| new.address() == old.address());
    if is_same { plan.clone() } else { plan.with_inputs(inputs) }
}

pub(crate) fn contains(plan: &Plan, test: impl Fn(&Operator) -> bool) -> bool {
    plan.nodes().any(|node| test(node.operator()))
}

/// Whether it gives the same rows each time, and has no other effect.
pub(crate) fn is_pure(operator: &Operator) -> bool {
    !matches!(operator, Operator::Observe { .. } | Operator::PythonMap(_) | Operator::PythonGroups { .. })
        && operator.expressions().iter().all(Expr::is_deterministic)
}

/// Whether the projections at the top of `plan` can.
pub(crate) fn can_fail(plan: &Plan) -> bool {
    below_projections(plan).0.iter().any(|projection| projection.operator().expressions().iter().any(Expr::can_fail))
}

/// Whether it only reads rows that are in memory, and computes little from them.
pub(crate) fn is_free_to_repeat(plan: &Plan) -> bool {
    plan.nodes().all(|node| match node.operator() {
        Operator::Project(exprs) => exprs.iter().all(|expr| expr.is_cheap() && expr.is_deterministic()),
        operator => matches!(operator, Operator::Cached { .. } | Operator::Local(_) | Operator::Range { .. }),
    })
}

/// The projections at the top of `plan`, from the top down, and what is below them.
pub(crate) fn below_projections(mut plan: &Plan) -> (Vec<&Plan>, &Plan) {
    let mut projections = Vec::new();
    while let Operator::Project(_) = plan.operator() {
        projections.push(plan);
        plan = &plan.inputs()[0];
    }
    (projections, plan)
}

pub(crate) fn ids(columns: &[Column]) -> Ids {
    columns.iter().map(|column| column.id).collect()
}

pub(crate) fn reads_only(expr: &Expr, columns: &Ids) -> bool {
    expr.columns().iter().all(|id| columns.contains(id))
}

pub(crate) fn reads_any(expr: &Expr, columns: &Ids) -> bool {
    expr.columns().iter().any(|id| columns.contains(id))
}

pub(crate) fn substitute(expr: &Expr, values: &HashMap<ColumnId, Expr>) -> Expr {
    if values.is_empty() { expr.clone() } else { expr.substitute(|id| values.get(&id).cloned()) }
}

pub(crate) fn conjuncts(condition: &Option<Expr>) -> Vec<Expr> {
    condition.as_ref().map_or_else(Vec::new, Expr::conjuncts)
}

/// Whether the operator's output starts with its first input's columns, whatever those are.
pub(crate) fn passes_input(operator: &Operator) -> bool {
    use Operator::*;
    matches!(
        operator,
        Filter(_)
            | Explode { .. }
            | Window { .. }
            | Sort(_)
            | Limit { .. }
            | Tail(_)
            | Repartition(_)
            | SortWithinPartitions(_)
            | Observe { .. }
            | PythonScalar(_)
            | PythonTable { .. }
    )
}

/// What an operator that passes its input on adds to it.
pub(crate) fn added_columns(plan: &Plan) -> &[Column] {
    &plan.columns()[plan.inputs()[0].columns().len()..]
}

/// `operator` in the place of `plan`'s, over an input that may have other columns.
pub(crate) fn moved(plan: &Plan, operator: Operator, input: Plan) -> Plan {
    let columns =
        if passes_input(&operator) { [input.columns(), added_columns(plan)].concat() } else { plan.columns().to_vec() };
    Plan::new(operator, [&[input], &plan.inputs()[1..]].concat(), columns)
}

/// An operator that outputs its input's columns and then `added`.
pub(crate) fn above(input: Plan, operator: Operator, added: &[Column]) -> Plan {
    let columns = [input.columns(), added].concat();
    Plan::new(operator, vec![input], columns)
}

pub(crate) fn empty(columns: &[Column]) -> Plan {
    Plan::new(Operator::Local(Arc::new([])), Vec::new(), columns.to_vec())
}

pub(crate) fn is_empty(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Local(batches) if batches.is_empty())
}

pub(crate) fn filter(input: Plan, conjuncts: impl IntoIterator<Item = Expr>) -> Plan {
    match Expr::all(conjuncts) {
        Some(condition) => above(input, Operator::Filter(condition), &[]),
        None => input,
    }
}

pub(crate) fn define(name: &str, expr: Expr) -> Definition {
    (Column::holding(name, &expr), expr)
}

pub(crate) fn passed(column: &Column) -> Definition {
    (column.clone(), column.expr())
}

/// What a projection computes, as opposed to passing on.
pub(crate) fn definitions<'a>(
    columns: &'a [Column],
    exprs: &'a [Expr],
) -> impl Iterator<Item = (&'a Column, &'a Expr)> {
    columns.iter().zip(exprs).filter(|(column, expr)| expr.as_column() != Some(column.id))
}

pub(crate) fn project(input: Plan, definitions: impl IntoIterator<Item = Definition>) -> Plan {
    let (columns, exprs) = definitions.into_iter().unzip();
    Plan::new(Operator::Project(exprs), vec![input], columns)
}

/// The input's columns, then these.
pub(crate) fn extend(input: Plan, definitions: Vec<Definition>) -> Plan {
    if definitions.is_empty() {
        return input;
    }
    project(input.clone(), input.columns().iter().map(passed).chain(definitions))
}

/// Just these of the input's columns, in this order.
pub(crate) fn select(input: Plan, columns: &[Column]) -> Plan {
    if input.columns().iter().map(|column| column.id).eq(columns.iter().map(|column| column.id)) {
        return input;
    }
    match input.operator() {
        Operator::Join { .. } => Plan::new(input.operator().clone(), input.inputs().to_vec(), columns.to_vec()),
        _ => project(input, columns.iter().map(passed)),
    }
}

pub(crate) fn aggregate(input: Plan, keys: Vec<Definition>, results: Vec<(Column, Accumulation)>) -> Plan {
    let ((mut columns, keys), (results, accumulations)): ((Vec<_>, _), (Vec<_>, _)) =
        (keys.into_iter().unzip(), results.into_iter().unzip());
    columns.extend(results);
    Plan::new(Operator::Aggregate { keys, accumulations }, vec![input], columns)
}

pub(crate) fn accumulation(accumulator: Accumulator, argument: Expr, filter: Option<Expr>) -> Accumulation {
    Accumulation { accumulator, argument, filter, distinct: false }
}

/// `result`, or where that is NULL what the accumulator gives for no rows.
pub(crate) fn or_result_of_no_rows(result: Expr, accumulator: Accumulator) -> Expr {
    let nothing = match (accumulator, result.data_type()) {
        (Accumulator::Count, _) => Datum::Int(0),
        (Accumulator::Collect, _) => Datum::List(Vec::new()),
        (Accumulator::Moments(_) | Accumulator::CoMoments, DataType::Struct(fields)) => {
            Datum::Struct(vec![Datum::Float(0.0); fields.len()])
        }
        _ => return result,
    };
    result.or_else(&Expr::literal(nothing, result.data_type().clone()))
}

/// Columns like these, but others.
pub(crate) fn copies(columns: &[Column]) -> Vec<Column> {
    columns.iter().map(|column| Column::new(column.field.clone())).collect()
}

/// All of a table, as `columns`.
pub(crate) fn cached(table: &Arc<CachedTable>, columns: &[Column]) -> Plan {
    let fields = (0..columns.len()).collect();
    Plan::new(Operator::Cached { table: table.clone(), fields }, Vec::new(), columns.to_vec())
}

/// A column like `column`, but another and nullable.
pub(crate) fn nullable_copy(column: &Column) -> Column {
    Column::new(column.as_nullable().field)
}

/// A join with all its columns. A mark join is given its `mark`.
pub(crate) fn join(kind: JoinKind, left: Plan, right: Plan, conjuncts: Vec<Expr>, mark: Option<&Column>) -> Plan {
    let mut columns = kind.columns(&left, &right);
    columns.extend(mark.cloned());
    Plan::new(Operator::Join { kind, condition: Expr::all(conjuncts) }, vec![left, right], columns)
}

/// The column that a join outputs beside its inputs'.
pub(crate) fn mark_of(join: &Plan) -> Option<&Column> {
    let Operator::Join { kind: JoinKind::Mark | JoinKind::RightMark, .. } = join.operator() else { return None };
    let given: Ids = join.inputs().iter().flat_map(Plan::columns).map(|column| column.id).collect();
    join.columns().iter().find(|column| !given.contains(&column.id))
}
