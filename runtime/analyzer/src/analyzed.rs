//! A typed plan together with the names that it offers.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::{Column, Expr};
use firesteel_plan::{Operator, Plan};
use firesteel_types::Field;

use crate::plans;
use crate::scope::{Attribute, Scope};

/// The plan's columns are always the scope's attributes, in the same order.
#[derive(Clone)]
pub struct Analyzed {
    pub plan: Plan,
    pub scope: Rc<Scope>,
}

/// One column of a projection.
#[derive(Clone)]
pub struct Output {
    pub expr: Expr,
    pub attribute: Rc<Attribute>,
}

impl Output {
    pub fn kept(attribute: &Rc<Attribute>) -> Output {
        Output { expr: attribute.expr.clone(), attribute: attribute.clone() }
    }

    pub fn new(name: impl Into<Arc<str>>, expr: Expr, metadata: Option<Arc<str>>) -> Output {
        let field = Field { metadata, ..Field::new(name, expr.data_type().clone(), expr.nullable()) };
        Output { expr, attribute: Rc::new(Attribute::new(Column::new(field))) }
    }

    pub fn renamed(attribute: &Attribute, name: &str) -> Output {
        Output::new(name, attribute.expr.clone(), attribute.column.field.metadata.clone())
    }
}

impl Analyzed {
    /// Offers the plan's columns by their names.
    pub fn of(plan: Plan) -> Analyzed {
        let attributes = plan.columns().iter().map(|column| Rc::new(Attribute::new(column.clone()))).collect();
        Analyzed { plan, scope: Scope::new(attributes, vec![], None) }
    }

    /// An operator whose columns are all new.
    pub fn fresh(operator: Operator, inputs: Vec<Plan>, fields: &[Field]) -> Analyzed {
        Analyzed::of(Plan::new(operator, inputs, fields.iter().cloned().map(Column::new).collect()))
    }

    /// A projection of `plan` that nothing further down can be reached through.
    pub fn sealed(plan: Plan, outputs: Vec<Output>) -> Analyzed {
        let (plan, attributes) = projection(plan, outputs);
        Analyzed { plan, scope: Scope::new(attributes, vec![], None) }
    }

    pub fn attributes(&self) -> &[Rc<Attribute>] {
        &self.scope.attributes
    }

    pub fn exprs(&self) -> Vec<Expr> {
        self.attributes().iter().map(|attribute| attribute.expr.clone()).collect()
    }

    pub fn kept(&self) -> Vec<Output> {
        self.attributes().iter().map(Output::kept).collect()
    }

    pub fn project(&self, outputs: Vec<Output>) -> Analyzed {
        self.project_from(self.plan.clone(), outputs)
    }

    /// `plan` is this one, with columns added that the outputs need.
    pub fn project_from(&self, plan: Plan, outputs: Vec<Output>) -> Analyzed {
        let (plan, attributes) = projection(plan, outputs);
        Analyzed { plan, scope: Scope::new(attributes, self.scope.hidden.clone(), Some(self.scope.clone())) }
    }

    /// Adds an operator that keeps the columns.
    pub fn then(&self, operator: Operator) -> Analyzed {
        self.continued(plans::then(self.plan.clone(), operator))
    }

    /// `plan` is built on this one. Any columns that it added are dropped again.
    pub fn continued(&self, plan: Plan) -> Analyzed {
        let unchanged = plan.columns().len() == self.attributes().len();
        let plan = if unchanged { plan } else { projection(plan, self.kept()).0 };
        Analyzed { plan, scope: self.scope.clone() }
    }

    /// The same attributes, held in the columns of `plan`.
    pub fn moved_to(&self, plan: Plan) -> Analyzed {
        let moved = self.attributes().iter().zip(plan.columns()).map(|(old, column)| old.moved_to(column.clone()));
        Analyzed { scope: Scope::new(moved.collect(), vec![], None), plan }
    }

    /// `plan` keeps one of each group of rows, whose dropped columns a filter or sort may still read.
    pub fn deduplicated(&self, plan: Plan) -> Analyzed {
        let Analyzed { plan, scope } = self.moved_to(plan);
        Analyzed {
            plan,
            scope: Scope::new(scope.attributes.clone(), self.scope.hidden.clone(), self.scope.below.clone()),
        }
    }

    pub fn qualified(self, qualifier: &[String]) -> Analyzed {
        let qualifier: Rc<[String]> = qualifier.into();
        self.each_qualified(|_| Some(qualifier.clone()))
    }

    /// `qualifier` is given each attribute's position.
    pub fn each_qualified(self, qualifier: impl Fn(usize) -> Option<Rc<[String]>>) -> Analyzed {
        let qualify = |(position, attribute): (usize, &Rc<Attribute>)| {
            let mut attribute = Attribute::clone(attribute);
            attribute.qualifier = qualifier(position);
            Rc::new(attribute)
        };
        let attributes = self.attributes().iter().enumerate().map(qualify).collect();
        Analyzed { scope: Scope::new(attributes, vec![], None), plan: self.plan }
    }
}

fn projection(input: Plan, outputs: Vec<Output>) -> (Plan, Vec<Rc<Attribute>>) {
    let columns = outputs.iter().map(|output| output.attribute.column.clone()).collect();
    let (exprs, attributes) = outputs.into_iter().map(|output| (output.expr, output.attribute)).unzip();
    (Plan::new(Operator::Project(exprs), vec![input], columns), attributes)
}
