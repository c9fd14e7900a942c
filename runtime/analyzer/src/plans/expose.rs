//! Brings up a column that a projection dropped, or that a scan reads only on demand.

use std::rc::Rc;

use firesteel_files::FileTable;
use firesteel_functions::{Column, ColumnId};
use firesteel_plan::{Dependence, JoinKind, Operator, Plan};
use firesteel_types::with_stack;
use foldhash::HashSet;

use super::first;
use crate::scope::Attribute;

/// The plan with the column among its output, and what the column is there.
pub fn expose(plan: &Plan, id: ColumnId) -> Option<(Plan, Column)> {
    lift(plan, &|plan| Some((plan.clone(), plan.columns().iter().find(|column| column.id == id)?.clone())))
}

/// Exposes only the `attributes` that are `read`, since a plan with more columns no longer matches its cache.
pub fn expose_among(plan: Plan, attributes: &[Rc<Attribute>], read: &HashSet<ColumnId>) -> Plan {
    let wanted = attributes.iter().map(|attribute| attribute.column.id).filter(|id| read.contains(id));
    wanted.fold(plan, |plan, id| expose(&plan, id).map_or(plan, |(plan, _)| plan))
}

/// The plan with a hidden field of its scan among its output, and that column.
pub fn expose_file_field(plan: &Plan, position: fn(&FileTable) -> usize) -> Option<(Plan, Column)> {
    let holder = |plan: &Plan| {
        let (operator, inputs, added) = match plan.operator() {
            Operator::Scan { table, fields } => {
                let hidden = position(table);
                if let Some(at) = fields.iter().position(|field| *field == hidden) {
                    return Some((plan.clone(), plan.columns()[at].clone()));
                }
                let fields = fields.iter().copied().chain([hidden]).collect();
                (Operator::Scan { table: table.clone(), fields }, vec![], table.field(hidden).clone())
            }
            Operator::Union => {
                let (inputs, added): (Vec<_>, Vec<_>) = (plan.inputs().iter())
                    .map(|input| with_stack(|| with_field_last(input, position)))
                    .collect::<Option<_>>()?;
                (Operator::Union, inputs, added.into_iter().next()?.field)
            }
            _ => return None,
        };
        let added = Column::new(added);
        Some((Plan::new(operator, inputs, [plan.columns(), std::slice::from_ref(&added)].concat()), added))
    };
    lift(plan, &holder)
}

fn with_field_last(plan: &Plan, position: fn(&FileTable) -> usize) -> Option<(Plan, Column)> {
    let (exposed, column) = expose_file_field(plan, position)?;
    let columns = [plan.columns(), &[Column::new(column.field.clone())]].concat();
    let exprs = plan.columns().iter().chain([&column]).map(Column::expr).collect();
    Some((Plan::new(Operator::Project(exprs), vec![exposed], columns), column))
}

/// Finds the nearest part that `holder` accepts, and passes that part's column up through the operators above it.
fn lift(plan: &Plan, holder: &impl Fn(&Plan) -> Option<(Plan, Column)>) -> Option<(Plan, Column)> {
    if let Some(found) = holder(plan) {
        return Some(found);
    }
    let sides = match plan.operator() {
        Operator::Join { kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Mark, .. } => 1,
        Operator::Join { .. } | Operator::Dependent(Dependence::Lateral { .. }) => 2,
        Operator::Project(_)
        | Operator::Filter(_)
        | Operator::Explode { .. }
        | Operator::Expand(_)
        | Operator::Aggregate { .. }
        | Operator::Window { .. }
        | Operator::Dependent(_)
        | Operator::Sort(_)
        | Operator::SortWithinPartitions(_)
        | Operator::Limit { .. }
        | Operator::Tail(_)
        | Operator::Repartition(_)
        | Operator::Observe { .. }
        | Operator::PythonTable { .. } => 1,
        _ => 0,
    };
    let (side, (input, mut column)) =
        (0..sides).find_map(|side| Some((side, with_stack(|| lift(&plan.inputs()[side], holder))?)))?;
    let mut inputs = plan.inputs().to_vec();
    let old_input = std::mem::replace(&mut inputs[side], input);
    let mut operator = plan.operator().clone();
    let columns = match &mut operator {
        Operator::Project(exprs) => {
            exprs.push(column.expr());
            [plan.columns(), std::slice::from_ref(&column)].concat()
        }
        Operator::Expand(projections) => {
            projections.iter_mut().for_each(|exprs| exprs.push(column.expr()));
            [plan.columns(), std::slice::from_ref(&column)].concat()
        }
        Operator::Aggregate { accumulations, .. } => {
            accumulations.push(first(&column));
            column = Column::new(column.as_nullable().field);
            [plan.columns(), std::slice::from_ref(&column)].concat()
        }
        Operator::Join { kind, .. } | Operator::Dependent(Dependence::Lateral { kind, .. }) if sides == 2 => {
            kind.columns(&inputs[0], &inputs[1])
        }
        _ => [inputs[0].columns(), &plan.columns()[old_input.columns().len()..]].concat(),
    };
    let column = columns.iter().find(|lifted| lifted.id == column.id)?.clone();
    Some((Plan::new(operator, inputs, columns), column))
}
