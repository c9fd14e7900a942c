//! Analysis of relations, from the leaves up.

mod columns;
mod common_tables;
mod joins;
mod missing;
mod nearest;
mod partitioning;
mod pivot;
mod python;
mod rearrange;
mod reshape;
mod rows;
mod set_operations;
mod sources;
mod statistics;
mod table_functions;

use std::rc::Rc;

use firesteel_functions::with_seeds_of;
use firesteel_plan::{Operator, Plan};
use firesteel_syntax::{Relation, RelationKind};
use firesteel_types::{DataType, Result, with_stack};

pub use rearrange::assign;

use crate::analyzed::Analyzed;
use crate::block::Clauses;
use crate::scope::Scope;
use crate::{Analyzer, plans};

impl Analyzer<'_> {
    pub(crate) fn relation(&mut self, relation: &Relation) -> Result<Analyzed> {
        self.grow(1)?;
        let mut analyze = || with_stack(|| self.dispatch(relation)).map_err(|error| relation.origin().locate(error));
        // A DataFrame is analyzed anew for each action, and must draw the same random values in all of them.
        let mut analyzed = match relation.plan_id() {
            Some(plan_id) => with_seeds_of(plan_id, analyze)?,
            None => analyze()?,
        };
        if let Some(cached) = relation.plan_id().and_then(|plan_id| self.catalog.plan_when_cached(plan_id)) {
            analyzed.plan = as_when_cached(analyzed.plan, cached);
        }
        self.register(relation, &analyzed.scope);
        Ok(analyzed)
    }

    /// Lets `df["a"]` find the relation's columns.
    pub(crate) fn register(&mut self, relation: &Relation, scope: &Rc<Scope>) {
        if let Some(plan_id) = relation.plan_id() {
            let uses = self.frames.entry(plan_id).or_default();
            if !uses.last().is_some_and(|last| Rc::ptr_eq(last, scope)) {
                uses.push(scope.clone());
            }
        }
    }

    fn dispatch(&mut self, relation: &Relation) -> Result<Analyzed> {
        use RelationKind::*;
        let plan_id = relation.plan_id();
        match relation.kind() {
            OneRow => plans::one_row().map(Analyzed::of),
            Local { fields, batches } => Ok(Analyzed::fresh(Operator::Local(batches.clone()), vec![], fields)),
            Values(rows) => self.values(rows),
            Range { start, end, step, partitions } => sources::range(*start, *end, *step, *partitions),
            Table { name, options } => {
                self.with_first_views(plan_id, |analyzer| analyzer.table(name, options, plan_id))
            }
            Read { format, paths, schema, options } => self.read(format.as_deref(), paths, schema, options, plan_id),
            Checkpointed(id) => self.checkpoint(id),
            TableFunction { name, args } => self.table_function(name, args),
            PythonTable { function, args } => self.python_table(function, args),

            Project { .. } | Aggregate { .. } | Having { .. } | Qualify { .. } => {
                self.select(relation, Clauses::default())
            }
            Filter { input, condition } => self.filter(input, condition),
            Sort { input, order, global } => self.sort(input, order, *global),
            Limit { input, count } => {
                self.counted(input, count, "limit", |rows| Operator::Limit { skip: 0, fetch: Some(rows) })
            }
            Offset { input, count } => {
                self.counted(input, count, "offset", |skip| Operator::Limit { skip, fetch: None })
            }
            Tail { input, count } => self.counted(input, count, "tail", Operator::Tail),
            Distinct(input) => self.distinct(input, plan_id.is_some()),
            Deduplicate { input, columns } => self.deduplicate(input, columns),
            Observe { input, name, metrics } => self.observe(input, name, metrics),

            Pivot(pivot) => self.pivot(pivot, plan_id),
            Unpivot(unpivot) => self.unpivot(unpivot),
            Transpose { input, index } => self.transpose(input, index, plan_id),
            LateralView { input, generator, outer, alias, columns } => {
                self.lateral_view(input, generator, *outer, alias.as_ref(), columns)
            }
            Join(join) => self.join(join),
            AsOfJoin(join) => self.as_of_join(join),
            NearestJoin { join, ranking, count, similarity } => self.nearest_join(join, ranking, *count, *similarity),
            Zip { left, right } => self.zip(left, right),
            SetOperation(operation) => self.set_operation(operation),
            With { tables, recursive, body } => {
                self.with_first_views(plan_id, |analyzer| analyzer.with(tables, *recursive, body))
            }

            Sample { input, lower, upper, with_replacement, seed, ordered } => {
                let input = self.relation(input)?;
                let input = if *ordered { partitioning::in_fixed_order(&input) } else { input };
                self.sample(&input, *lower..*upper, *with_replacement, *seed)
            }
            Repartition { input, partitions, shuffle } => {
                partitioning::repartition(&self.relation(input)?, (*partitions).into(), *shuffle)
            }
            RepartitionBy { input, keys, partitions } => {
                let input = self.relation(input)?;
                self.repartition_by(&input, keys, partitions.map(i64::from))
            }
            Hint { input, name, parameters } => self.hint(input, name, parameters),

            Alias { input, name } => Ok(self.relation(input)?.qualified(std::slice::from_ref(name))),
            NameColumns { input, names } => columns::name_columns(&self.relation(input)?, names),
            Rename { input, renames } => self.rename(input, renames),
            WithColumns { input, columns } => self.with_columns(input, columns),
            Drop { input, columns, names } => self.drop_columns(input, columns, names),
            ToSchema { input, fields } => self.conform_to_schema(input, fields),
            Parse { input, format, schema, options } => self.parse(input, format, schema, options, plan_id),
            Missing { input, columns, action } => self.missing(input, columns, action),
            Statistic { input, statistic } => self.statistic(input, statistic, plan_id),

            PythonMap { input, function } => self.python_map(input, function),
            PythonGroups { inputs, function } => self.python_groups(inputs, function),
        }
    }
}

/// A cached DataFrame keeps the clock readings and views that it had when it was cached.
fn as_when_cached(plan: Plan, cached: &Plan) -> Plan {
    let types = |plan: &Plan| -> Vec<(DataType, bool)> {
        plan.fields().iter().map(|field| (field.data_type.clone(), field.nullable)).collect()
    };
    if plans::equivalent(&plan, cached) || types(&plan) != types(cached) {
        return plan;
    }
    plans::copy_as(cached, plan.columns())
}
