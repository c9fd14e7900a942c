//! From an optimized plan to its rows.

use firesteel_plan::{Operator, Plan};
use firesteel_types::{Result, with_stack};

use crate::rows::{Form, Rows};
use crate::stage::Fused;
use crate::{Query, python, relational, sources};

impl Query {
    /// An operator that needs all its input, such as an aggregate, reads it before this returns.
    pub(crate) fn execute(&self, plan: &Plan) -> Result<Rows> {
        self.execute_as(plan, Form::Plain)
    }

    pub(crate) fn execute_as(&self, plan: &Plan, form: Form) -> Result<Rows> {
        self.check_cancelled()?;
        with_stack(|| match Fused::ending_at(self, plan) {
            Some(fused) => {
                let reads_itself = matches!(fused.source.operator(), Operator::Scan { .. } | Operator::Cached { .. });
                let plans = fused.operators.iter().chain(reads_itself.then_some(&fused.source)).cloned().collect();
                self.profiled(plans, || fused.execute(self, form))
            }
            None => self.profiled(vec![plan.clone()], || self.execute_alone(plan, form)),
        })
    }

    /// Runs an operator that no kernel stage takes.
    fn execute_alone(&self, plan: &Plan, form: Form) -> Result<Rows> {
        match plan.operator() {
            Operator::Local(batches) => Ok(sources::local(batches)),
            Operator::Range { start, end, step, partitions } => {
                Ok(sources::range(plan, *start, *end, *step, *partitions))
            }
            Operator::Scan { table, fields } => sources::scan(table, fields, form),
            Operator::Cached { table, fields } => Ok(self.cached(table)?.rows(plan, fields, form)),
            Operator::Observe { name } => {
                for row in self
                    .execute(&plan.inputs()[1])?
                    .consume(self, |_, batches| batches.collect::<Result<Vec<_>>>())?
                    .into_iter()
                    .flatten()
                {
                    self.recorder().observe(name, row);
                }
                self.execute(&plan.inputs()[0])
            }
            Operator::PythonScalar(_) => python::scalar::execute(self, plan),
            Operator::PythonMap(_)
            | Operator::PythonGroups { .. }
            | Operator::PythonAggregate { .. }
            | Operator::PythonTable { .. } => python::tables::execute(self, plan),
            _ => relational::execute(self, plan, form),
        }
    }
}
