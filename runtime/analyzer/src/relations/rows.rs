//! Relations that choose or order rows and keep the columns.

use std::sync::Arc;

use firesteel_functions::{Column, Expr, fold};
use firesteel_plan::{CachedTable, Operator, Plan};
use firesteel_syntax::RelationKind::{Aggregate, Filter, Having, Project, Qualify};
use firesteel_syntax::{Expression, Relation, SortOrder};
use firesteel_types::{DataType, Error, Result, with_stack};

use super::set_operations::refuse_incomparable;
use crate::analyzed::Analyzed;
use crate::block::{Clause, Clauses};
use crate::errors::{not_among_columns, quoted_type};
use crate::{Analyzer, plans};

impl Analyzer<'_> {
    pub(super) fn filter(&mut self, source: &Relation, condition: &Expression) -> Result<Analyzed> {
        let input = self.relation(source)?;
        let mut block = self.block(&input, Clause::Where);
        let resolved = match block.condition(condition) {
            Ok(resolved) => resolved,
            Err(error) => {
                return self.over_groups(source, Clauses { having: vec![condition], ..Clauses::default() }, error);
            }
        };
        let plan = block.plan_for(std::slice::from_ref(&resolved));
        Ok(input.continued(plans::then(plan, Operator::Filter(resolved))))
    }

    pub(super) fn sort(&mut self, source: &Relation, order: &[SortOrder], global: bool) -> Result<Analyzed> {
        let clauses = Clauses { order: Some((order, global)), ..Clauses::default() };
        let is_sql_clause = matches!(source.kind(), Aggregate { .. } | Having { .. } | Qualify { .. });
        if is_sql_clause && source.plan_id().is_none() {
            return self.select(source, clauses);
        }
        let input = self.relation(source)?;
        let mut block = self.block(&input, Clause::OrderBy);
        let keys = match block.order_by(order, &input.exprs()) {
            Ok(keys) => keys,
            Err(error) => return self.over_groups(source, clauses, error),
        };
        let plan = block.plan_for(&keys.iter().map(|key| key.expr.clone()).collect::<Vec<_>>());
        let operator = if global { Operator::Sort(keys) } else { Operator::SortWithinPartitions(keys) };
        Ok(input.continued(plans::then(plan, operator)))
    }

    /// A filter or sort that its input's columns do not resolve may still read the groups of an aggregate below,
    /// as in `agg(..).orderBy(max("a"))`. If not, the first `error` stands.
    fn over_groups<'r>(
        &mut self,
        mut source: &'r Relation,
        mut clauses: Clauses<'r>,
        error: Error,
    ) -> Result<Analyzed> {
        while let Filter { input, condition } = source.kind() {
            clauses.having.insert(0, condition);
            source = input;
        }
        match source.kind() {
            Aggregate { .. } => self.select(source, clauses).or(Err(error)),
            Project { .. } if clauses.having.is_empty() => self.select(source, clauses).or(Err(error)),
            _ => Err(error),
        }
    }

    /// `LIMIT`, `OFFSET` and `tail`.
    pub(super) fn counted(
        &mut self,
        input: &Relation,
        count: &Expression,
        clause: &str,
        operator: impl FnOnce(usize) -> Operator,
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let value = self.standalone(count)?;
        let invalid = |kind: &str, detail: String| {
            let message = format!("The {clause} expression \"{}\" is invalid. It must {detail}.", value.text);
            Error::analysis(format!("INVALID_LIMIT_LIKE_EXPRESSION.{kind}"), message)
        };
        let rows = fold(&value.expr)?.ok_or_else(|| invalid("IS_UNFOLDABLE", "be a constant".into()))?;
        if *value.expr.data_type() != DataType::Integer {
            return Err(invalid("DATA_TYPE", format!("be an integer, not {}", quoted_type(value.expr.data_type()))));
        }
        let rows = rows.as_int().ok_or_else(|| invalid("IS_NULL", "not be null".into()))?;
        let rows = usize::try_from(rows).map_err(|_| invalid("IS_NEGATIVE", "be at least 0".into()))?;
        Ok(input.then(operator(rows)))
    }

    pub(super) fn deduplicate(&mut self, input: &Relation, names: &[String]) -> Result<Analyzed> {
        let input = self.relation(input)?;
        if names.is_empty() {
            return Ok(input.then(Operator::Limit { skip: 0, fetch: Some(1) }));
        }
        let mut is_key = vec![false; input.attributes().len()];
        for name in names {
            let positions = input.scope.positions(name, self.spelling);
            if positions.is_empty() {
                return Err(not_among_columns(name, &input.scope));
            }
            positions.into_iter().for_each(|at| is_key[at] = true);
        }
        let old = input.plan.columns();
        let new: Vec<_> = (old.iter().zip(&is_key))
            .map(|(column, is_key)| if *is_key { column.clone() } else { Column::new(column.field.clone()) })
            .collect();
        let (keys, others): (Vec<usize>, Vec<usize>) = (0..old.len()).partition(|at| is_key[*at]);
        refuse_incomparable(keys.iter().map(|at| &old[*at]))?;
        let operator = Operator::Aggregate {
            keys: keys.iter().map(|at| old[*at].expr()).collect(),
            accumulations: others.iter().map(|at| plans::first(&old[*at])).collect(),
        };
        let columns = keys.iter().chain(&others).map(|at| new[*at].clone()).collect();
        let grouped = Plan::new(operator, vec![input.plan.clone()], columns);
        let in_order: Vec<Expr> = new.iter().map(Column::expr).collect();
        Ok(input.deduplicated(Plan::new(Operator::Project(in_order), vec![grouped], new)))
    }

    pub(super) fn observe(&mut self, input: &Relation, name: &str, metrics: &[Expression]) -> Result<Analyzed> {
        let mut input = self.relation(input)?;
        if input.plan.nodes().any(|node| may_differ(node.operator())) {
            let table = Arc::new(CachedTable::of(self.catalog.prepare(&input.plan)?));
            let kept = Operator::Cached { table, fields: (0..input.attributes().len()).collect() };
            input.plan = Plan::new(kept, vec![], input.plan.columns().to_vec());
        }
        let mut block = self.block(&input, Clause::Select);
        let items = block.select_list(metrics)?;
        let measured = plans::copy(&unobserved(&block.finish_aggregate(vec![], items)?.plan)?);
        let operator = Operator::Observe { name: name.to_owned() };
        Ok(input.continued(plans::extend(input.plan.clone(), operator, Some(measured), &[])))
    }
}

/// Whether Python could give other rows when the metrics read them a second time.
fn may_differ(operator: &Operator) -> bool {
    matches!(operator, Operator::PythonMap(_) | Operator::PythonGroups { .. })
        || operator.expressions().iter().any(|expr| expr.calls_python() && !expr.is_deterministic())
}

/// Without this, each observation would take all the earlier ones a second time.
fn unobserved(plan: &Plan) -> Result<Plan> {
    let changed = plans::replace_parts(plan, &mut |part| match part.operator() {
        Operator::Observe { .. } => with_stack(|| unobserved(&part.inputs()[0])).map(Some),
        _ => Ok(None),
    })?;
    Ok(changed.unwrap_or_else(|| plan.clone()))
}
