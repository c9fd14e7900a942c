//! Drops the columns that nothing reads, and the work that only they need.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use firesteel_functions::{Column, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::{Result, arrow_schema, with_stack};

use crate::build::{Ids, above, added_columns, ids, mark_of, moved, select};
use crate::projections::Chain;

/// Just these of the plan's columns, in this order.
pub(crate) fn to_columns(plan: &Plan, columns: &[Column]) -> Result<Plan> {
    if let Operator::Project(_) = plan.operator() {
        let chain = Chain::new(plan, columns);
        return Ok(chain.over(prune(chain.input, &chain.reads)?));
    }
    Ok(select(prune(plan, &ids(columns))?, columns))
}

/// Just the plan's columns that are in `needed`.
fn to_needed(plan: &Plan, needed: &Ids) -> Result<Plan> {
    let mut seen = Ids::default();
    let columns = plan.columns().iter().filter(|column| needed.contains(&column.id) && seen.insert(column.id));
    to_columns(plan, &columns.cloned().collect::<Vec<_>>())
}

/// The plan's columns that are in `needed`, and any that are not worth dropping.
fn prune(plan: &Plan, needed: &Ids) -> Result<Plan> {
    with_stack(|| match plan.operator() {
        Operator::Project(_) => to_needed(plan, needed),
        _ if plan.inputs().is_empty() => prune_source(plan, needed),
        _ => prune_operator(plan, needed),
    })
}

/// The `items` whose column is needed.
fn kept<T: Clone>(items: &[T], columns: &[Column], needed: &Ids) -> Vec<T> {
    items.iter().zip(columns).filter(|(_, column)| needed.contains(&column.id)).map(|(item, _)| item.clone()).collect()
}

fn prune_source(plan: &Plan, needed: &Ids) -> Result<Plan> {
    let all = plan.columns();
    let columns = kept(all, all, needed);
    let operator = match plan.operator() {
        _ if columns.len() == all.len() => return Ok(plan.clone()),
        Operator::Scan { table, fields } => Operator::Scan { table: table.clone(), fields: kept(fields, all, needed) },
        Operator::Cached { table, fields } => {
            Operator::Cached { table: table.clone(), fields: kept(fields, all, needed) }
        }
        Operator::Local(batches) => {
            let positions = kept(&(0..all.len()).collect::<Vec<_>>(), all, needed);
            Operator::Local(batches.iter().map(|batch| batch.project(&positions)).collect::<Result<_, _>>()?)
        }
        other => other.clone(),
    };
    Ok(Plan::new(operator, Vec::new(), columns))
}

fn prune_operator(plan: &Plan, needed: &Ids) -> Result<Plan> {
    let (operator, all, input) = (plan.operator(), plan.columns(), &plan.inputs()[0]);
    let read_by = |operator: &Operator| Expr::columns_of(&operator.expressions()).into_iter().collect::<Ids>();
    let needed_below = |operator: &Operator| {
        let mut read = read_by(operator);
        read.extend(all.iter().map(|column| column.id).filter(|id| needed.contains(id)));
        read
    };
    let computing = |operator: Operator, columns: Vec<Column>| {
        let input = prune(input, &read_by(&operator))?;
        Ok(Plan::new(operator, vec![input], columns))
    };
    let keys_and_kept = |keys: usize| [&all[..keys], &kept(&all[keys..], &all[keys..], needed)].concat();
    match operator {
        Operator::Aggregate { keys, .. } if keys.is_empty() && kept(all, all, needed).is_empty() => one_row(),
        Operator::Aggregate { keys, accumulations } => {
            let accumulations = kept(accumulations, &all[keys.len()..], needed);
            computing(Operator::Aggregate { keys: keys.clone(), accumulations }, keys_and_kept(keys.len()))
        }
        Operator::PythonAggregate { .. } => computing(operator.clone(), all.to_vec()),
        Operator::Expand(rows) => {
            computing(Operator::Expand(rows.iter().map(|row| kept(row, all, needed)).collect()), kept(all, all, needed))
        }
        Operator::Window { partition, order, calls } => {
            let added = added_columns(plan);
            let calls = kept(calls, added, needed);
            if calls.is_empty() {
                return prune(input, needed);
            }
            let window = Operator::Window { partition: partition.clone(), order: order.clone(), calls };
            Ok(above(to_needed(input, &needed_below(&window))?, window, &kept(added, added, needed)))
        }
        Operator::Join { kind: JoinKind::Mark, .. } if mark_of(plan).is_none_or(|mark| !needed.contains(&mark.id)) => {
            prune(input, needed)
        }
        Operator::Join { .. } => {
            let below = needed_below(operator);
            let inputs = plan.inputs().iter().map(|input| to_needed(input, &below)).collect::<Result<_>>()?;
            Ok(Plan::new(operator.clone(), inputs, kept(all, all, needed)))
        }
        Operator::Union => {
            let inputs = plan.inputs().iter().map(|input| to_columns(input, &kept(input.columns(), all, needed)));
            Ok(Plan::new(Operator::Union, inputs.collect::<Result<_>>()?, kept(all, all, needed)))
        }
        Operator::Filter(_) | Operator::Explode { .. } | Operator::PythonScalar(_) => {
            Ok(moved(plan, operator.clone(), prune(input, &needed_below(operator))?))
        }
        Operator::Sort(_)
        | Operator::SortWithinPartitions(_)
        | Operator::Repartition(_)
        | Operator::Limit { .. }
        | Operator::Tail(_)
        | Operator::PythonTable { .. } => Ok(moved(plan, operator.clone(), to_needed(input, &needed_below(operator))?)),
        _ => {
            let inputs = plan.inputs().iter().map(|input| to_columns(input, input.columns()));
            Ok(plan.with_inputs(inputs.collect::<Result<_>>()?))
        }
    }
}

fn one_row() -> Result<Plan> {
    let options = RecordBatchOptions::new().with_row_count(Some(1));
    let row = RecordBatch::try_new_with_options(arrow_schema(&[]), Vec::new(), &options)?;
    Ok(Plan::new(Operator::Local(Arc::new([row])), Vec::new(), Vec::new()))
}
