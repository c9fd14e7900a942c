//! A select list with the clauses that share its aggregates and windows.

use std::rc::Rc;

use firesteel_functions::{Column, ColumnId, Expr, is_orderable};
use firesteel_plan::{Operator, SortKey};
use firesteel_syntax::{Expression, ExpressionKind, Grouping, Relation, RelationKind, SortOrder};
use firesteel_types::{Error, Field, Result};
use foldhash::HashSet;

use super::grouping::Groups;
use super::{Block, Clause, Value, exprs_of};
use crate::analyzed::{Analyzed, Output};
use crate::errors::{quoted_type, type_mismatch};
use crate::scope::Attribute;
use crate::{Analyzer, plans};

/// The clauses above a select list that are analyzed together with it.
#[derive(Clone, Default)]
pub struct Clauses<'r> {
    pub having: Vec<&'r Expression>,
    pub qualify: Vec<&'r Expression>,
    /// The keys, and whether the order is global.
    pub order: Option<(&'r [SortOrder], bool)>,
}

/// What is computed after grouping, in this order.
#[derive(Default)]
pub(super) struct Results {
    having: Option<Expr>,
    qualify: Option<Expr>,
    pub items: Vec<Value>,
    order: Vec<SortKey>,
    within_partitions: bool,
}

impl Results {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let items = self.items.iter_mut().map(|item| &mut item.expr);
        items.chain(&mut self.having).chain(&mut self.qualify).chain(self.order.iter_mut().map(|key| &mut key.expr))
    }
}

impl Analyzer<'_> {
    pub(crate) fn select<'r>(&mut self, relation: &'r Relation, mut clauses: Clauses<'r>) -> Result<Analyzed> {
        let analyzed = match relation.kind() {
            RelationKind::Qualify { input, condition } => {
                clauses.qualify.push(condition);
                self.select(input, clauses)
            }
            RelationKind::Having { input, condition } => {
                clauses.having.push(condition);
                self.select(input, clauses)
            }
            RelationKind::Aggregate { input, grouping, outputs } => {
                self.query(input, outputs, Some(grouping), &clauses)
            }
            RelationKind::Project { input, expressions } => self.query(input, expressions, None, &clauses),
            _ => self.query(relation, &[Expression::star()], None, &clauses),
        }?;
        self.register(relation, &analyzed.scope);
        Ok(analyzed)
    }

    fn query(
        &mut self,
        input: &Relation,
        items: &[Expression],
        grouping: Option<&Grouping>,
        clauses: &Clauses,
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let mut block = self.block(&input, Clause::Select);
        let keys = grouping.map(|grouping| block.keys_before_select_list(grouping)).transpose()?;
        block.add_items(items)?;
        let groups = keys.map(|keys| block.groups(keys)).transpose()?;
        let mut all = |clause, conditions: &[&Expression]| {
            let resolve =
                |block: &mut Block| conditions.iter().map(|it| block.condition(it)).collect::<Result<Vec<_>>>();
            block.in_clause(clause, resolve).map(Expr::all)
        };
        let (having, qualify) = (all(Clause::Having, &clauses.having)?, all(Clause::Qualify, &clauses.qualify)?);
        let (order, global) = clauses.order.unwrap_or((&[], true));
        let selected = if order.is_empty() { vec![] } else { exprs_of(&block.items) };
        let order = block.in_clause(Clause::OrderGroups, |block| block.order_by(order, &selected))?;
        let results =
            Results { having, qualify, items: std::mem::take(&mut block.items), order, within_partitions: !global };
        let groups = groups.or_else(|| block.is_aggregate().then(Groups::default));
        block.finish(groups, results)
    }
}

impl Block<'_, '_> {
    /// Resolves a list in which stars and generators may stand, and each item may read the aliases before it.
    pub fn select_list(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        self.add_items(expressions)?;
        self.aliases.clear();
        Ok(std::mem::take(&mut self.items))
    }

    fn add_items(&mut self, expressions: &[Expression]) -> Result<()> {
        for expression in expressions {
            let generated = self.generator_item(expression).map_err(|error| expression.origin().locate(error))?;
            let values = generated.map_or_else(|| self.values(std::slice::from_ref(expression)), Ok)?;
            for value in values {
                if let (ExpressionKind::Alias { .. }, Some(name)) = (expression.kind(), &value.name) {
                    self.aliases
                        .entry(self.analyzer.spelling.key(name).into_owned())
                        .or_default()
                        .push(self.items.len());
                }
                self.items.push(value);
            }
        }
        Ok(())
    }

    /// `selected` is what a position, or the lone word `ALL`, refers to.
    pub fn order_by(&mut self, order: &[SortOrder], selected: &[Expr]) -> Result<Vec<SortKey>> {
        let mut keys = vec![];
        for SortOrder { value, descending, nulls_first } in order {
            let unnamed = |expr: &Expr| Value::new(expr.clone(), "the sort key".to_owned());
            let values = match value.kind() {
                ExpressionKind::Ordinal(position) => vec![unnamed(at_position(selected, *position, "ORDER")?)],
                _ if order.len() == 1 && self.is_word_all(value)? => selected.iter().map(unnamed).collect(),
                _ => self.values(std::slice::from_ref(value))?,
            };
            for Value { expr, text, .. } in values {
                if !is_orderable(expr.data_type()) {
                    let detail = format!("Values of type {} have no order.", quoted_type(expr.data_type()));
                    return Err(value.origin().locate(type_mismatch("INVALID_ORDERING_TYPE", &text, &detail)));
                }
                keys.push(SortKey { expr, descending: *descending, nulls_first: *nulls_first });
            }
        }
        Ok(keys)
    }

    pub(super) fn is_word_all(&self, expression: &Expression) -> Result<bool> {
        let ExpressionKind::Column { name, plan_id: None } = expression.kind() else { return Ok(false) };
        Ok(matches!(name.as_slice(), [word] if word.eq_ignore_ascii_case("all"))
            && !self.is_input_column(name)?
            && self.selected(&name[0])?.is_none())
    }

    /// Groups by the keys, and computes the items for each group.
    pub fn finish_aggregate(self, keys: Vec<Value>, items: Vec<Value>) -> Result<Analyzed> {
        self.finish(Some(Groups::by(exprs_of(&keys))), Results { items, ..Results::default() })
    }

    fn finish(mut self, groups: Option<Groups>, mut results: Results) -> Result<Analyzed> {
        let input = Analyzed { plan: self.plan.clone(), scope: self.scope.clone() };
        if let Some(groups) = &groups {
            self.group(groups, &mut results)?;
        }
        self.keep_rows(results.having);
        if let Some(qualify) = results.qualify {
            // The windows of the select list see every row too.
            self.plan_for(&[exprs_of(&results.items), vec![qualify.clone()]].concat());
            self.keep_rows(Some(qualify));
        }
        let mut ids = HashSet::default();
        let mut outputs: Vec<_> = results.items.into_iter().map(|item| output(item, &mut ids)).collect();
        let width = outputs.len();
        for key in &mut results.order {
            let at = outputs.iter().position(|output| output.expr == key.expr).unwrap_or_else(|| {
                outputs.push(Output::new("key", key.expr.clone(), None));
                outputs.len() - 1
            });
            key.expr = outputs[at].attribute.expr.clone();
        }
        let plan = self.plan_for(&outputs.iter().map(|output| output.expr.clone()).collect::<Vec<_>>());
        let selected =
            if groups.is_some() { Analyzed::sealed(plan, outputs) } else { input.project_from(plan, outputs) };
        let sorted = match (results.order, results.within_partitions) {
            (order, _) if order.is_empty() => return Ok(selected),
            (order, true) => selected.then(Operator::SortWithinPartitions(order)),
            (order, false) => selected.then(Operator::Sort(order)),
        };
        Ok(if sorted.attributes().len() == width { sorted } else { sorted.project(sorted.kept()[..width].to_vec()) })
    }

    fn keep_rows(&mut self, condition: Option<Expr>) {
        if let Some(condition) = condition {
            self.plan = plans::then(self.plan_for(std::slice::from_ref(&condition)), Operator::Filter(condition));
        }
    }
}

/// A column that is passed on keeps its id, unless the projection already has it.
fn output(item: Value, ids: &mut HashSet<ColumnId>) -> Output {
    let name = item.output_name();
    let Value { expr, metadata, source, .. } = item;
    let Some(source) = source else { return Output::new(name, expr, metadata) };
    let field = Field { metadata, ..Field::new(name, expr.data_type().clone(), expr.nullable()) };
    let attribute: Rc<Attribute> = match expr.as_column() == Some(source.column.id) && ids.insert(source.column.id) {
        true if field == source.column.field => source,
        true => source.moved_to(Column { id: source.column.id, field }),
        false => source.moved_to(Column::new(field)),
    };
    Output { expr, attribute }
}

/// `clause` is `ORDER` or `GROUP`.
pub(super) fn at_position<'i, T>(items: &'i [T], position: i64, clause: &str) -> Result<&'i T> {
    usize::try_from(position - 1).ok().and_then(|at| items.get(at)).ok_or_else(|| {
        let message =
            format!("{clause} BY position {position} is not in select list (valid range is [1, {}]).", items.len());
        Error::analysis(format!("{clause}_BY_POS_OUT_OF_RANGE"), message)
    })
}
