//! The operators that a block's expressions need below them.

use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Error, Result};
use foldhash::HashSet;

use super::Block;
use crate::plans;

/// An operator that keeps its input's columns and appends `columns`, as [`plans::extend`] takes it.
pub struct Step {
    pub operator: Operator,
    pub subquery: Option<Plan>,
    pub columns: Vec<Column>,
    /// Which of the rows to keep afterwards.
    pub keep: Option<Expr>,
}

impl Step {
    pub fn new(operator: Operator, columns: Vec<Column>) -> Step {
        Step { operator, subquery: None, columns, keep: None }
    }

    pub fn map_expressions(&mut self, change: &mut impl FnMut(&Expr) -> Expr) {
        self.operator = self.operator.map_expressions(change);
        self.subquery = self.subquery.as_ref().map(|plan| plans::map_expressions(plan, change));
        self.keep = self.keep.as_ref().map(change);
    }

    pub fn reads(&self) -> HashSet<ColumnId> {
        let inner = self.subquery.iter().flat_map(Plan::nodes).map(Plan::operator);
        let exprs = inner.chain([&self.operator]).flat_map(Operator::expressions).chain(self.keep.clone());
        plans::columns_read(&exprs.collect::<Vec<_>>())
    }

    fn stack_on(self, input: Plan) -> Plan {
        let plan = plans::extend(input, self.operator, self.subquery, &self.columns);
        self.keep.into_iter().fold(plan, |plan, keep| plans::then(plan, Operator::Filter(keep)))
    }

    /// Takes in another window's calls if it has the same partitioning and order, or else gives it back.
    fn absorb(&mut self, mut other: Step) -> Option<Step> {
        match (&mut self.operator, &mut other.operator) {
            (
                Operator::Window { partition, order, calls },
                Operator::Window { partition: p, order: o, calls: more },
            ) if partition == p && order == o => {
                calls.append(more);
                self.columns.append(&mut other.columns);
                None
            }
            _ => Some(other),
        }
    }
}

impl Block<'_, '_> {
    /// The input, with every column that these expressions read.
    pub fn plan_for(&mut self, exprs: &[Expr]) -> Plan {
        if self.has_steps() {
            self.build_steps(plans::columns_read(exprs));
        }
        self.plan.clone()
    }

    /// Like [`Self::plan_for`], over another plan with the input's columns.
    pub fn plan_over(&mut self, input: Plan, expr: &Expr) -> Plan {
        self.plan = input;
        self.plan_for(std::slice::from_ref(expr))
    }

    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    /// The two sides of the join that this block is over, each with the subqueries that read only it.
    pub fn join_inputs(&mut self) -> (Plan, Plan) {
        let (mut left, mut right) = (self.plan.inputs()[0].clone(), self.plan.inputs()[1].clone());
        for step in std::mem::take(&mut self.steps) {
            let reads = step.reads();
            let reads_any = |columns: &[Column]| columns.iter().any(|column| reads.contains(&column.id));
            let waits = self.steps.iter().any(|earlier| reads_any(&earlier.columns));
            match (waits, reads_any(left.columns()), reads_any(right.columns())) {
                (false, _, false) => left = step.stack_on(left),
                (false, false, true) => right = step.stack_on(right),
                _ => self.steps.push(step),
            }
        }
        (left, right)
    }

    pub(super) fn add_step(&mut self, step: Step) -> Result<()> {
        if !self.lambdas.is_empty() {
            let reads = step.reads();
            if self.lambdas.iter().any(|parameter| reads.contains(&parameter.id)) {
                return Err(Error::unsupported("a subquery or window function that reads a lambda's parameter"));
            }
        }
        self.steps.push(step);
        Ok(())
    }

    /// An expression that can be read several times. A random one is computed once, into a column.
    pub(super) fn repeatable(&mut self, expr: Expr) -> Expr {
        if expr.is_deterministic() || !self.lambdas.is_empty() {
            return expr;
        }
        let column = Column::holding("value", &expr);
        self.steps.push(Step::new(Operator::Project(vec![expr]), vec![column.clone()]));
        column.expr()
    }

    /// Builds the steps that give the wanted columns, and those that they read.
    pub(super) fn build_steps(&mut self, mut wanted: HashSet<ColumnId>) {
        let mut needed = vec![];
        for step in std::mem::take(&mut self.steps).into_iter().rev() {
            if step.columns.iter().any(|column| wanted.contains(&column.id)) {
                let reads = step.reads();
                wanted.extend(&reads);
                needed.push((step, reads));
            } else {
                self.steps.push(step);
            }
        }
        self.steps.reverse();

        // Windows wait for as long as nothing reads them, so that those with one ordering share a sort.
        let (mut plan, mut waiting, mut awaited) = (self.plan.clone(), Vec::<Step>::new(), HashSet::default());
        for (step, reads) in needed.into_iter().rev() {
            if !reads.is_disjoint(&awaited) {
                plan = waiting.drain(..).fold(plan, |plan, window| window.stack_on(plan));
                awaited.clear();
            }
            if matches!(step.operator, Operator::Window { .. }) && step.keep.is_none() {
                awaited.extend(step.columns.iter().map(|column| column.id));
                let alone = waiting.iter_mut().try_fold(step, |step, window| window.absorb(step));
                waiting.extend(alone);
            } else {
                plan = step.stack_on(plan);
            }
        }
        self.plan = waiting.into_iter().fold(plan, |plan, window| window.stack_on(plan));
    }
}
