//! Subqueries in expressions.

use firesteel_functions::Column;
use firesteel_plan::{Dependence, Operator, Plan};
use firesteel_syntax::{Expression, Relation};
use firesteel_types::{DataType, Error, Field, Result};

use super::steps::Step;
use super::{Block, Value, exprs_of, texts_of};
use crate::analyzed::{Analyzed, Output};
use crate::builtins::fields_of;
use crate::errors::{quoted_type, type_mismatch};
use crate::plans;

impl Block<'_, '_> {
    pub(super) fn scalar_subquery(&mut self, query: &Relation) -> Result<Value> {
        let plan = self.subquery(query)?;
        let [column] = plan.columns() else {
            return Err(Error::analysis(
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                format!("Scalar subquery must return only one column, but got {}.", plan.columns().len()),
            ));
        };
        let (column, text) = (column.as_nullable(), format!("scalarsubquery({})", self.outer_names(&plan)));
        self.depend_on(plan, Dependence::Scalar, column, text)
    }

    pub(super) fn exists(&mut self, query: &Relation) -> Result<Value> {
        let plan = self.subquery(query)?;
        let text = format!("exists({})", self.outer_names(&plan));
        self.depend_on(plan, Dependence::Exists, Column::new(Field::new("exists", DataType::Boolean, false)), text)
    }

    pub(super) fn in_subquery(&mut self, values: &[Expression], query: &Relation) -> Result<Value> {
        let (values, plan) = (self.values(values)?, self.subquery(query)?);
        let text = format!("({} IN (listquery({})))", texts_of(&values), self.outer_names(&plan));
        let (mut wanted, width) = (exprs_of(&values), plan.columns().len());
        if let [record] = wanted.as_slice()
            && width > 1
            && matches!(record.data_type(), DataType::Struct(_))
        {
            wanted = fields_of(record).into_iter().map(|(_, field)| field).collect();
        }
        if wanted.len() != width {
            let detail = format!("The left side has {} values, but the subquery has {width} columns.", wanted.len());
            return Err(type_mismatch("IN_SUBQUERY_LENGTH_MISMATCH", &text, &detail));
        }
        let mut listed = vec![];
        for (value, column) in wanted.iter_mut().zip(plan.columns()) {
            let types = [value.data_type(), &column.field.data_type];
            let common = self.builtins.common_type(types).ok_or_else(|| {
                let detail = format!("{} cannot be compared with {}.", quoted_type(types[0]), quoted_type(types[1]));
                type_mismatch("IN_SUBQUERY_DATA_TYPE_MISMATCH", &text, &detail)
            })?;
            *value = self.builtins.cast(value.clone(), &common)?;
            listed.push(Output::new(column.field.name.clone(), self.builtins.cast(column.expr(), &common)?, None));
        }
        let found = Column::new(Field::new("in", DataType::Boolean, true));
        self.depend_on(Analyzed::sealed(plan, listed).plan, Dependence::In(wanted), found, text)
    }

    fn subquery(&mut self, query: &Relation) -> Result<Plan> {
        let subquery = self.analyzer.correlated(&self.scope, |analyzer| analyzer.relation(query))?.plan;
        self.plan = plans::expose_among(self.plan.clone(), &self.scope.hidden, &subquery.reads());
        Ok(subquery)
    }

    fn depend_on(&mut self, subquery: Plan, dependence: Dependence, column: Column, text: String) -> Result<Value> {
        let operator = Operator::Dependent(dependence);
        let is_repeated = |step: &&Step| {
            step.operator == operator && step.subquery.as_ref().is_some_and(|known| plans::equivalent(known, &subquery))
        };
        if let Some(step) = self.steps.iter().take(self.key_steps).find(is_repeated) {
            return Ok(Value::new(step.columns[0].expr(), text));
        }
        let value = Value::new(column.expr(), text);
        self.add_step(Step { subquery: Some(subquery), ..Step::new(operator, vec![column]) })?;
        Ok(value)
    }

    /// The input's columns that the subquery reads, which Spark shows in its name.
    fn outer_names(&self, subquery: &Plan) -> String {
        let read = subquery.reads();
        let outer = self.scope.attributes.iter().filter(|attribute| read.contains(&attribute.column.id));
        outer.map(|attribute| &**attribute.name()).collect::<Vec<_>>().join(", ")
    }
}
