//! Has the stage below an operator compute its expressions, so that the operator reads only columns.

use firesteel_functions::{Column, Expr};
use firesteel_plan::{Operator, Plan, SortKey};
use firesteel_types::Result;
use foldhash::HashSet;

use super::keys::{Key, Order};
use crate::Query;
use crate::rows::Rows;

/// An input's columns, then one for each expression asked for.
pub(super) struct Computed<'a> {
    input: &'a Plan,
    exprs: Vec<Expr>,
    /// The positions that have been given out.
    pub used: HashSet<usize>,
}

impl Computed<'_> {
    pub fn over(input: &Plan) -> Computed<'_> {
        Computed { input, exprs: Vec::new(), used: HashSet::default() }
    }

    /// The position of the column that holds `expr`.
    pub fn position(&mut self, expr: &Expr) -> usize {
        let columns = self.input.columns();
        let held = expr.as_column().and_then(|id| columns.iter().position(|column| column.id == id));
        let position = held.unwrap_or_else(|| {
            let known = self.exprs.iter().position(|known| known == expr);
            columns.len()
                + known.unwrap_or_else(|| {
                    self.exprs.push(expr.clone());
                    self.exprs.len() - 1
                })
        });
        self.used.insert(position);
        position
    }

    pub fn order(&mut self, keys: &[SortKey]) -> Order {
        let key = |key: &SortKey| Key {
            position: self.position(&key.expr),
            descending: key.descending,
            nulls_first: key.nulls_first,
            repeats: false,
        };
        Order(keys.iter().map(key).collect())
    }

    pub fn grouping(&mut self, keys: &[Expr]) -> Order {
        Order::grouping(keys.iter().map(|key| self.position(key)))
    }

    pub fn plan(&self) -> Plan {
        if self.exprs.is_empty() {
            return self.input.clone();
        }
        let passed = self.input.columns().iter();
        let exprs = passed.clone().map(Column::expr).chain(self.exprs.iter().cloned()).collect();
        let columns = passed.cloned().chain(self.exprs.iter().map(|expr| Column::holding("key", expr))).collect();
        Plan::new(Operator::Project(exprs), vec![self.input.clone()], columns)
    }

    pub fn execute(&self, query: &Query) -> Result<Rows> {
        query.execute(&self.plan())
    }
}
