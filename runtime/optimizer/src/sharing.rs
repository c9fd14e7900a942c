//! Computes an aggregate that occurs several times only once, as a cached table that ends with the query.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use firesteel_functions::{Column, ColumnId, Expr, ExprKind};
use firesteel_plan::{CachedTable, Operator, Plan};
use firesteel_types::{DataType, Field, with_stack};
use foldhash::HashMap;

use crate::build::{cached, is_pure, substitute, with_inputs};
use crate::joins::Estimator;

/// Less input than this is read again in less time than it takes to keep the result.
const LEAST_INPUT_ROWS: f64 = 50_000.0;

pub(crate) fn share_repeated(plan: &Plan) -> Plan {
    if plan.nodes().filter(|node| matches!(node.operator(), Operator::Aggregate { .. })).count() < 2 {
        return plan.clone();
    }
    let mut classes = Classes::default();
    classes.classify(plan);
    classes.count(plan);
    classes.share(plan)
}

/// Plans that are the same but for the ids of their columns.
struct Class {
    operator: Operator,
    /// Whether it gives the same rows each time, and has no other effect.
    is_pure: bool,
    /// Whether it aggregates enough rows.
    is_costly: bool,
    input_rows: f64,
    occurrences: usize,
    table: Option<Arc<CachedTable>>,
}

/// A node's kind, expressions and inputs' classes, and for each column its place among the inputs'.
type Signature = (Discriminant<Operator>, Vec<Expr>, Vec<usize>, Vec<Option<Expr>>);

#[derive(Default)]
struct Classes {
    all: Vec<Class>,
    by_signature: HashMap<Signature, Vec<usize>>,
    by_address: HashMap<usize, usize>,
    /// The ids that stand for a node's first input column, its second, and so on.
    places: Vec<ColumnId>,
    estimator: Estimator,
}

impl Classes {
    fn classify(&mut self, plan: &Plan) -> usize {
        let inputs: Vec<_> = plan.inputs().iter().map(|input| with_stack(|| self.classify(input))).collect();
        let given: Vec<_> = plan.inputs().iter().flat_map(Plan::columns).collect();
        let new_place = || Column::new(Field::new("", DataType::Null, true)).id;
        self.places.resize_with(self.places.len().max(given.len()), new_place);
        let place = |(column, place): (&&Column, &ColumnId)| {
            (column.id, Expr::new(ExprKind::Column(*place), Vec::new(), column.field.data_type.clone(), true))
        };
        let places: HashMap<_, _> = given.iter().zip(&self.places).map(place).collect();
        let operator = plan.operator().map_expressions(&mut |expr| substitute(expr, &places));
        let (exprs, columns) =
            (operator.expressions(), plan.columns().iter().map(|column| places.get(&column.id).cloned()));

        let of_inputs = || inputs.iter().map(|input| &self.all[*input]);
        let is_pure = of_inputs().all(|input| input.is_pure) && is_pure(&operator);
        let input_rows =
            if inputs.is_empty() { self.estimator.rows(plan) } else { of_inputs().map(|input| input.input_rows).sum() };
        // Above a join, the rows can be far more than the aggregate's.
        let is_costly = match operator {
            Operator::Aggregate { .. } => input_rows >= LEAST_INPUT_ROWS,
            _ => inputs.len() == 1 && self.all[inputs[0]].is_costly,
        };
        let alike = self.by_signature.entry((discriminant(&operator), exprs, inputs, columns.collect())).or_default();
        let class = alike.iter().copied().find(|class| self.all[*class].operator == operator).unwrap_or_else(|| {
            self.all.push(Class { operator, is_pure, is_costly, input_rows, occurrences: 0, table: None });
            alike.push(self.all.len() - 1);
            self.all.len() - 1
        });
        self.by_address.insert(plan.address(), class);
        class
    }

    /// What lies inside a shared plan occurs only once for all of its uses.
    fn count(&mut self, plan: &Plan) {
        let class = &mut self.all[self.by_address[&plan.address()]];
        class.occurrences += 1;
        if !class.is_shared() {
            plan.inputs().iter().for_each(|input| with_stack(|| self.count(input)));
        }
    }

    fn share(&mut self, plan: &Plan) -> Plan {
        let class = self.by_address[&plan.address()];
        let table = match self.all[class].table.clone() {
            Some(table) => table,
            None => {
                let plan =
                    with_inputs(plan, plan.inputs().iter().map(|input| with_stack(|| self.share(input))).collect());
                if !self.all[class].is_shared() {
                    return plan;
                }
                self.all[class].table.insert(Arc::new(CachedTable::of(plan))).clone()
            }
        };
        cached(&table, plan.columns())
    }
}

impl Class {
    fn is_shared(&self) -> bool {
        self.occurrences > 1 && self.is_pure && self.is_costly
    }
}
