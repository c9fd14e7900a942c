//! Relations that add, rename and drop columns.

use std::rc::Rc;

use firesteel_functions::{Column, ColumnId, Expr, Rewriter};
use firesteel_plan::{Operator, Plan};
use firesteel_syntax::{Expression, ExpressionKind, NamedColumn, Relation};
use firesteel_types::{Error, Result, quote_name};
use foldhash::{HashMap, HashSet};

use crate::analyzed::{Analyzed, Output};
use crate::block::{Clause, Value, exprs_of};
use crate::scope::Attribute;
use crate::{Analyzer, plans};

pub fn name_columns(input: &Analyzed, names: &[String]) -> Result<Analyzed> {
    let attributes = input.attributes();
    if attributes.len() != names.len() {
        let message =
            format!("There are {} columns, but {} names: {}.", attributes.len(), names.len(), names.join(", "));
        return Err(Error::analysis("ASSIGNMENT_ARITY_MISMATCH", message));
    }
    Ok(input.project(attributes.iter().zip(names).map(|(attribute, name)| Output::renamed(attribute, name)).collect()))
}

impl Analyzer<'_> {
    pub(super) fn rename(&mut self, input: &Relation, renames: &[(String, String)]) -> Result<Analyzed> {
        let input = self.relation(input)?;
        // Going backwards, each old name takes whatever the later pairs make of its new name.
        let mut final_names: HashMap<_, &String> = HashMap::default();
        for (old, new) in renames.iter().rev() {
            let last = final_names.get(&self.spelling.key(new)).copied().unwrap_or(new);
            final_names.insert(self.spelling.key(old), last);
        }
        let mut outputs = input.kept();
        for (old, new) in final_names {
            for at in input.scope.positions(&old, self.spelling) {
                outputs[at] = Output::renamed(&input.attributes()[at], new);
            }
        }
        Ok(input.project(outputs))
    }

    pub(super) fn with_columns(&mut self, input: &Relation, columns: &[NamedColumn]) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let spelling = self.spelling;
        let mut seen = HashSet::default();
        if let Some(twice) = columns.iter().find(|column| !seen.insert(spelling.key(&column.name))) {
            let message = format!("The column {} already exists. Choose another name.", quote_name(&[&twice.name]));
            return Err(Error::analysis("COLUMN_ALREADY_EXISTS", message));
        }
        let named = |NamedColumn { name, value, metadata }: &NamedColumn| {
            let alias =
                ExpressionKind::Alias { value: value.clone(), names: vec![name.clone()], metadata: metadata.clone() };
            Expression::from(alias)
        };
        let mut block = self.block(&input, Clause::Select);
        let values = block.select_list(&columns.iter().map(named).collect::<Vec<_>>())?;
        if block.is_aggregate() {
            let kept = input.attributes().iter().map(Value::of);
            return block.finish_aggregate(vec![], kept.chain(values).collect());
        }
        let plan = block.plan_for(&exprs_of(&values));
        let mut outputs = input.kept();
        for (column, value) in columns.iter().zip(values) {
            let output = || {
                Output::new(
                    column.name.as_str(),
                    value.expr.clone(),
                    column.metadata.clone().filter(|it| &**it != "{}"),
                )
            };
            let replaced = input.scope.positions(&column.name, spelling);
            replaced.iter().for_each(|at| outputs[*at] = output());
            if replaced.is_empty() {
                outputs.push(output());
            }
        }
        Ok(input.project_from(plan, outputs))
    }

    /// What is not there to drop is passed over.
    pub(super) fn drop_columns(
        &mut self,
        input: &Relation,
        columns: &[Expression],
        names: &[String],
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let positions = names.iter().flat_map(|name| input.scope.positions(name, self.spelling));
        let mut dropped: HashSet<ColumnId> = positions.map(|at| input.attributes()[at].identity).collect();
        let block = self.block(&input, Clause::Other("drop"));
        for column in columns {
            if let ExpressionKind::Column { name, plan_id } = column.kind() {
                dropped.extend(block.whole_column(name, *plan_id)?.map(|attribute| attribute.identity));
            }
        }
        let kept = input.attributes().iter().filter(|attribute| !dropped.contains(&attribute.identity));
        Ok(if dropped.is_empty() { input } else { input.project(kept.map(Output::kept).collect()) })
    }

    pub(super) fn zip(&mut self, left: &Relation, right: &Relation) -> Result<Analyzed> {
        let (left, right) = (self.relation(left)?, self.relation(right)?);
        let base = under_projections(&left.plan).clone();
        if !plans::equivalent(&base, under_projections(&right.plan)) {
            return Err(Error::analysis(
                "ZIP_PLANS_NOT_MERGEABLE",
                "The two DataFrames cannot be zipped, because they are not projections of the same DataFrame.",
            ));
        }
        let outputs = |side: &Analyzed| {
            let exprs = over_base(&side.plan, &base);
            let output = |(expr, attribute): (Expr, &Rc<Attribute>)| Output {
                expr,
                attribute: attribute.moved_to(Column::new(attribute.column.field.clone())),
            };
            exprs.into_iter().zip(side.attributes()).map(output).collect::<Vec<_>>()
        };
        Ok(Analyzed::sealed(base.clone(), [outputs(&left), outputs(&right)].concat()))
    }
}

fn projections(plan: &Plan) -> impl Iterator<Item = &Plan> {
    std::iter::successors(Some(plan), |plan| matches!(plan.operator(), Operator::Project(_)).then(|| &plan.inputs()[0]))
}

fn under_projections(plan: &Plan) -> &Plan {
    projections(plan).last().unwrap_or(plan)
}

/// The plan's columns as expressions over `base`, which is equivalent to what lies under its projections.
fn over_base(plan: &Plan, base: &Plan) -> Vec<Expr> {
    let mut values: Vec<_> = base.columns().iter().map(Column::expr).collect();
    for step in projections(plan).collect::<Vec<_>>().into_iter().rev() {
        if let Operator::Project(exprs) = step.operator() {
            let known: HashMap<_, _> = step.inputs()[0].columns().iter().map(|it| it.id).zip(values).collect();
            let mut rewriter = Rewriter::default();
            let inline = |expr| rewriter.replace(expr, &mut |node| known.get(&node.as_column()?).cloned());
            values = exprs.iter().map(inline).collect();
        }
    }
    values
}
