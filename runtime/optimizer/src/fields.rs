//! Takes the fields that are read out of a struct where it is made, if a join, sort or window would
//! otherwise carry all of it. Pruning then drops the struct, and a scan reads only those fields.

use firesteel_functions::{Column, ColumnId, Expr, Rewriter};
use firesteel_plan::{Operator, Plan};
use firesteel_types::with_stack;
use foldhash::HashMap;

use crate::build::{Definition, Ids, extend, ids, moved, nullable_copy, passes_input, select};

#[derive(Default)]
struct Fields {
    /// By the column that they are read from.
    of: HashMap<ColumnId, Vec<Definition>>,
    columns: HashMap<Expr, Column>,
}

pub(crate) fn read_early(plan: &Plan) -> Plan {
    let (carriers, output) = (plan.nodes().filter(|node| moves_rows(node.operator())), ids(plan.columns()));
    let nested = carriers.flat_map(Plan::columns).filter(|column| column.field.data_type.is_nested());
    let carried: Ids = nested.map(|column| column.id).filter(|id| !output.contains(id)).collect();
    if carried.is_empty() {
        return plan.clone();
    }
    let (exprs, mut fields) =
        (plan.nodes().flat_map(|node| node.operator().expressions()).collect::<Vec<_>>(), Fields::default());
    Expr::walk(&exprs, |expr| {
        let Some(source) = source_of(expr).filter(|source| carried.contains(source)) else { return true };
        fields.columns.entry(expr.clone()).or_insert_with(|| {
            let column = nullable_copy(&Column::holding("field", expr));
            fields.of.entry(source).or_default().push((column.clone(), expr.clone()));
            column
        });
        false
    });
    if fields.of.is_empty() { plan.clone() } else { select(fields.rewrite(plan), plan.columns()) }
}

fn moves_rows(operator: &Operator) -> bool {
    use Operator::*;
    matches!(operator, Join { .. } | Sort(_) | SortWithinPartitions(_) | Window { .. } | Repartition(_))
}

/// The column that a path of one or more fields starts at.
fn source_of(expr: &Expr) -> Option<ColumnId> {
    let parent = |expr| Expr::as_field(expr).or_else(|| expr.as_field_of_elements()).map(|(parent, _)| parent);
    std::iter::successors(parent(expr), |expr| parent(expr)).last()?.as_column()
}

impl Fields {
    /// The plan's columns, and the fields that are read of each.
    fn rewrite(&self, plan: &Plan) -> Plan {
        let mut inputs: Vec<_> = plan.inputs().iter().map(|input| with_stack(|| self.rewrite(input))).collect();
        let mut rewriter = Rewriter::default();
        let mut operator = plan
            .operator()
            .map_expressions(&mut |expr| rewriter.replace(expr, &mut |expr| self.columns.get(expr).map(Column::expr)));
        let mut sources = Ids::default();
        let own = plan
            .columns()
            .iter()
            .filter(|column| sources.insert(column.id))
            .filter_map(|column| self.of.get(&column.id));
        let given: Ids = inputs.iter().flat_map(Plan::columns).map(|column| column.id).collect();
        let (passed, new): (Vec<_>, Vec<_>) =
            own.flatten().cloned().partition(|(column, _)| given.contains(&column.id));
        let with_passed = || plan.columns().iter().chain(passed.iter().map(|(column, _)| column)).cloned().collect();
        match &mut operator {
            Operator::Project(exprs) => exprs.extend(passed.iter().map(|(column, _)| column.expr())),
            Operator::Join { .. } => {}
            other if passes_input(other) => return extend(moved(plan, operator, inputs.swap_remove(0)), new),
            _ => {
                if let Operator::Union | Operator::PythonMap(_) | Operator::PythonGroups { .. } = operator {
                    inputs =
                        inputs.into_iter().zip(plan.inputs()).map(|(new, old)| select(new, old.columns())).collect();
                    operator = plan.operator().clone();
                }
                return extend(Plan::new(operator, inputs, plan.columns().to_vec()), [passed, new].concat());
            }
        }
        extend(Plan::new(operator, inputs, with_passed()), new)
    }
}
