//! Rewrites an analyzed plan into one that the engine can run, and run quickly.
//!
//! Each pass walks the plan once. None lets an expression that can fail see a row that it would not
//! see in Spark, and none moves an expression that is not deterministic.

mod build;
mod collecting;
mod constants;
mod distinct;
mod early_aggregates;
mod fields;
mod filters;
mod first_rows;
mod grouping_sets;
mod joins;
mod limits;
mod partial;
mod projections;
mod prune;
mod python;
mod settled_order;
mod sharing;
mod sorts;
mod subqueries;
mod totals;

use firesteel_plan::{Operator, Plan};
use firesteel_types::{Config, Result};

pub use joins::{JoinBounds, JoinCondition, JoinKey, within_key_range};

/// The result has the same output columns.
pub fn optimize(plan: &Plan, config: &Config) -> Result<Plan> {
    let output = plan.columns();
    let mut plan = sorts::remove_unneeded(&constants::fold_all(plan)?);
    plan = settled_order::settle(&subqueries::remove(&plan)?, config)?;
    plan = filters::push_down(&fields::read_early(&plan));
    plan = prune::to_columns(&plan, output)?;
    plan = sharing::share_repeated(&plan);
    let estimator = &mut joins::Estimator::default();
    plan = build::bottom_up(&plan, &mut |plan| {
        let plan = collecting::rewrite(totals::rewrite(plan, estimator), estimator);
        grouping_sets::rewrite(first_rows::rewrite(plan, estimator), estimator, config)
    })?;
    if build::contains(&plan, |operator| matches!(operator, Operator::Join { .. })) {
        plan = prune::to_columns(&joins::order(&plan), output)?;
        plan = build::bottom_up(&plan, &mut |plan| early_aggregates::rewrite(plan, estimator, config))?;
        plan = prune::to_columns(&plan, output)?;
    }
    build::bottom_up(&plan, &mut |plan| {
        Ok(limits::push_down(distinct::rewrite(python::extract(plan)?, estimator, config)?))
    })
}
