//! Orders joins by their estimated sizes, and has the engine hold the smaller input of each.

mod condition;
mod estimate;
mod existence;
mod graph;
mod key_range;

use firesteel_plan::Plan;
use firesteel_types::with_stack;

pub use self::condition::{JoinBounds, JoinCondition, JoinKey};
pub(crate) use self::estimate::Estimator;
pub(crate) use self::graph::holding_the_smaller;
use self::graph::{FEW_ROWS, Graph, Strategy, is_in_graph};
pub use self::key_range::within_key_range;
use crate::build::{select, with_inputs};

pub(crate) fn order(plan: &Plan) -> Plan {
    rewrite(plan, &mut Estimator::default())
}

fn rewrite(plan: &Plan, estimator: &mut Estimator) -> Plan {
    if !is_in_graph(plan) {
        let inputs = plan.inputs().iter().map(|input| with_stack(|| rewrite(input, estimator))).collect();
        return holding_the_smaller(with_inputs(plan, inputs), estimator);
    }
    let (mut graph, mut strategy) = (Graph::of(plan, Strategy::Smallest), Strategy::Smallest);
    if graph.has_failing_key() || graph.tables.iter().all(|table| estimator.rows(&table.plan) <= FEW_ROWS) {
        (graph, strategy) = (Graph::of(plan, Strategy::Written), Strategy::Written);
    }
    for table in &mut graph.tables {
        table.plan = with_stack(|| rewrite(&table.plan, estimator));
    }
    let ordered = graph.build(strategy, estimator).or_else(|| graph.build(Strategy::Written, estimator));
    select(ordered.expect("the written order needs no choice"), plan.columns())
}
