//! Building and reshaping typed plans, with no regard to names.

mod copy;
mod expose;

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_plan::{Accumulation, Accumulator, JoinKind, Operator, Plan};
use firesteel_types::{Datum, Field, Result, arrow_schema};

pub use copy::{copy, copy_as, equivalent, map_expressions, replace_parts, semantic_hash};
pub use expose::{expose, expose_among, expose_file_field};

/// Adds an operator that keeps the columns.
pub fn then(input: Plan, operator: Operator) -> Plan {
    extend(input, operator, None, &[])
}

/// Adds an operator that keeps the columns and appends `added`. A `Project` or `Expand` need hold only their values.
pub fn extend(input: Plan, operator: Operator, right: Option<Plan>, added: &[Column]) -> Plan {
    let after_kept = |exprs: Vec<Expr>| input.columns().iter().map(Column::expr).chain(exprs).collect();
    let operator = match operator {
        Operator::Project(exprs) => Operator::Project(after_kept(exprs)),
        Operator::Expand(projections) => Operator::Expand(projections.into_iter().map(after_kept).collect()),
        other => other,
    };
    let columns = [input.columns(), added].concat();
    Plan::new(operator, [input].into_iter().chain(right).collect(), columns)
}

/// Appends one computed column, and gives the expression that reads it.
pub fn define(input: Plan, value: Expr) -> (Plan, Expr) {
    let column = Column::holding("value", &value);
    let read = column.expr();
    (extend(input, Operator::Project(vec![value]), None, &[column]), read)
}

pub fn join(kind: JoinKind, left: Plan, right: Plan, condition: Option<Expr>) -> Plan {
    let columns = kind.columns(&left, &right);
    Plan::new(Operator::Join { kind, condition }, vec![left, right], columns)
}

pub fn distinct(input: Plan) -> Plan {
    let columns = input.columns().to_vec();
    let keys = columns.iter().map(Column::expr).collect();
    Plan::new(Operator::Aggregate { keys, accumulations: vec![] }, vec![input], columns)
}

/// The column's value in the first row of each group.
pub fn first(column: &Column) -> Accumulation {
    Accumulation { accumulator: Accumulator::First, argument: column.expr(), filter: None, distinct: false }
}

pub fn local(fields: &[Field], rows: &[Vec<Datum>]) -> Result<Plan> {
    let array = |(at, field): (usize, &Field)| {
        let values: Vec<_> = rows.iter().map(|row| row[at].clone()).collect();
        firesteel_values::array_of(&values, &field.data_type.to_arrow())
    };
    let arrays = fields.iter().enumerate().map(array).collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    let batch = RecordBatch::try_new_with_options(arrow_schema(fields), arrays, &options)?;
    Ok(Plan::new(Operator::Local(Arc::new([batch])), vec![], fields.iter().cloned().map(Column::new).collect()))
}

/// One row with no columns.
pub fn one_row() -> Result<Plan> {
    local(&[], &[vec![]])
}

pub fn is_one_row(plan: &Plan) -> bool {
    plan.columns().is_empty()
        && matches!(plan.operator(), Operator::Local(batches) if matches!(&**batches, [only] if only.num_rows() == 1))
}

/// Whether both are the very same rows in memory, which takes no look at the rows.
pub fn share_rows(a: &Plan, b: &Plan) -> bool {
    matches!((a.operator(), b.operator()), (Operator::Local(a), Operator::Local(b)) if Arc::ptr_eq(a, b))
}

pub fn columns_read<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> foldhash::HashSet<ColumnId> {
    Expr::columns_of(exprs).into_iter().collect()
}
