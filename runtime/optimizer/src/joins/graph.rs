//! A tree of joins, taken apart into tables and conditions and put together in a better order.

use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::with_stack;
use foldhash::HashMap;

use super::JoinKey;
use super::estimate::Estimator;
use super::existence::without_repeats;
use crate::build::{conjuncts, definitions, filter, join, mark_of};

/// Holding this few rows costs nothing, so the written order stays, and with it Spark's order of rows.
pub(super) const FEW_ROWS: f64 = 4096.0;

#[derive(Default)]
pub(super) struct Graph {
    pub tables: Vec<Table>,
    conditions: Vec<Expr>,
}

pub(super) struct Table {
    pub plan: Plan,
    /// How it is joined, if it is the right input of a left, semi, anti or mark join.
    attachment: Option<Attachment>,
}

struct Attachment {
    kind: JoinKind,
    conditions: Vec<Expr>,
    mark: Option<Column>,
    /// The first table of the join's left input.
    anchor: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strategy {
    /// Always the join with the smallest result next.
    Smallest,
    /// Spark's: as written, but a table that some condition links goes before a cross join.
    Written,
}

impl Graph {
    pub fn of(plan: &Plan, strategy: Strategy) -> Graph {
        let mut graph = Graph::default();
        graph.add(plan, strategy);
        graph
    }

    fn add(&mut self, plan: &Plan, strategy: Strategy) {
        use JoinKind::*;
        let anchor = self.tables.len();
        with_stack(|| match plan.operator() {
            _ if !is_in_graph(plan) => self.tables.push(Table { plan: plan.clone(), attachment: None }),
            Operator::Join { kind, condition } => {
                let right = plan.inputs()[1].clone();
                self.add(&plan.inputs()[0], strategy);
                let conditions = conjuncts(condition);
                match (*kind, strategy) {
                    (Inner, Strategy::Smallest) => self.add(&right, strategy),
                    (Inner, Strategy::Written) => self.tables.push(Table { plan: right, attachment: None }),
                    (kind, _) => {
                        let attachment = Attachment { kind, conditions, mark: mark_of(plan).cloned(), anchor };
                        return self.tables.push(Table { plan: right, attachment: Some(attachment) });
                    }
                }
                self.conditions.extend(conditions);
            }
            other => {
                self.add(&plan.inputs()[0], strategy);
                self.conditions.extend(if let Operator::Filter(condition) = other {
                    condition.conjuncts()
                } else {
                    Vec::new()
                });
            }
        });
    }

    /// Whether another order could have a key that can fail computed for rows that were never joined.
    pub fn has_failing_key(&self) -> bool {
        let attached =
            self.tables.iter().flat_map(|table| &table.attachment).flat_map(|attachment| &attachment.conditions);
        let is_equality = |test: &&Expr| test.is_call("=") || test.is_call("<=>");
        self.tables.len() > 2 && attached.chain(self.conditions.iter().filter(is_equality)).any(Expr::can_fail)
    }

    /// None if the conditions that can fail, which [`Strategy::Smallest`] keeps for last, are needed to link tables.
    pub fn build(&self, strategy: Strategy, estimator: &mut Estimator) -> Option<Plan> {
        let mut forest = Forest::new(self, estimator);
        let all = self.conditions.iter().map(|test| (test, forest.tables_of(test)));
        let (mut deferred, mut pending): (Vec<Condition>, Vec<Condition>) =
            all.partition(|(test, _)| strategy == Strategy::Smallest && test.can_fail());
        for joins_left in (1..self.tables.len()).rev() {
            if joins_left == 1 {
                pending.append(&mut deferred);
            }
            let steps = forest.links(&pending).chain(forest.attachments());
            let steps = steps.map(|step| (forest.cost(&step, strategy, estimator), step));
            let best = steps.min_by(|(a, x), (b, y)| a.total_cmp(b).then((x.left, x.right).cmp(&(y.left, y.right))));
            let step = match best {
                Some((_, step)) if strategy == Strategy::Smallest || step.left == 0 => step,
                None if !deferred.is_empty() => return None,
                _ => forest.cross_join(strategy),
            };
            let joined = forest.join(&step, estimator);
            let ready =
                pending.extract_if(.., |(_, tables)| tables.iter().all(|table| forest.tree_of[*table] == joined));
            let is_unused = |test: &Expr| step.kind != JoinKind::Inner || !step.conditions.contains(test);
            let tests = ready.map(|(test, _)| test.clone()).filter(is_unused).collect();
            forest.filter(joined, tests, estimator);
        }
        forest.trees.swap_remove(0).map(|(plan, _)| plan)
    }
}

/// Whether `plan` is a join that can change places with others, or only filters or narrows one.
pub(super) fn is_in_graph(mut plan: &Plan) -> bool {
    use JoinKind::*;
    loop {
        plan = match plan.operator() {
            Operator::Join { kind, condition } => {
                return matches!(kind, Inner | Left | Semi | Anti | Mark)
                    && condition.as_ref().is_none_or(Expr::is_deterministic);
            }
            Operator::Filter(condition) if condition.is_deterministic() => &plan.inputs()[0],
            Operator::Project(exprs) if definitions(plan.columns(), exprs).next().is_none() => &plan.inputs()[0],
            _ => return false,
        }
    }
}

/// A condition and the tables that it reads.
type Condition<'a> = (&'a Expr, Vec<usize>);

/// A join of two trees.
struct Step {
    kind: JoinKind,
    left: usize,
    right: usize,
    conditions: Vec<Expr>,
}

/// The tables as far as they are joined. A tree has the number of its first table.
struct Forest<'a> {
    graph: &'a Graph,
    /// Each with its rows.
    trees: Vec<Option<(Plan, f64)>>,
    tree_of: Vec<usize>,
    table_of: HashMap<ColumnId, usize>,
}

impl<'a> Forest<'a> {
    fn new(graph: &'a Graph, estimator: &mut Estimator) -> Forest<'a> {
        let mut table_of = HashMap::default();
        for (index, table) in graph.tables.iter().enumerate() {
            let columns = match &table.attachment {
                Some(Attachment { kind, mark, .. }) if *kind != JoinKind::Left => mark.as_slice(),
                _ => table.plan.columns(),
            };
            table_of.extend(columns.iter().map(|column| (column.id, index)));
        }
        let trees = graph.tables.iter().map(|table| Some((table.plan.clone(), estimator.rows(&table.plan)))).collect();
        Forest { graph, trees, tree_of: (0..graph.tables.len()).collect(), table_of }
    }

    fn tables_of(&self, expr: &Expr) -> Vec<usize> {
        expr.columns().iter().filter_map(|id| self.table_of.get(id).copied()).collect()
    }

    fn trees_of(&self, tables: &[usize]) -> Vec<usize> {
        let mut trees: Vec<_> = tables.iter().map(|table| self.tree_of[*table]).collect();
        trees.sort_unstable();
        trees.dedup();
        trees
    }

    fn is_unattached(&self, tree: usize) -> bool {
        self.graph.tables[tree].attachment.is_some()
    }

    fn rows(&self, tree: usize) -> f64 {
        self.trees[tree].as_ref().map_or(0.0, |(_, rows)| *rows)
    }

    /// An inner join for each two trees that have all the tables of some conditions.
    fn links(&self, conditions: &[Condition]) -> impl Iterator<Item = Step> + use<> {
        let mut links: HashMap<(usize, usize), Vec<Expr>> = HashMap::default();
        for (test, tables) in conditions {
            if let [left, right] = self.trees_of(tables)[..]
                && !self.is_unattached(left)
                && !self.is_unattached(right)
            {
                links.entry((left, right)).or_default().push(Expr::clone(test));
            }
        }
        links.into_iter().map(|((left, right), conditions)| Step { kind: JoinKind::Inner, left, right, conditions })
    }

    /// The attachments for whose conditions one tree has all the tables.
    fn attachments(&self) -> impl Iterator<Item = Step> {
        self.graph.tables.iter().enumerate().filter(|(table, _)| self.trees[*table].is_some()).filter_map(
            |(right, table)| {
                let Attachment { kind, conditions, anchor, .. } = table.attachment.as_ref()?;
                let mut needed: Vec<_> =
                    conditions.iter().flat_map(|test| self.tables_of(test)).filter(|table| *table != right).collect();
                needed.extend(needed.is_empty().then_some(*anchor));
                let [left] = self.trees_of(&needed)[..] else { return None };
                (!self.is_unattached(left)).then(|| Step { kind: *kind, left, right, conditions: conditions.clone() })
            },
        )
    }

    fn cost(&self, step: &Step, strategy: Strategy, estimator: &Estimator) -> f64 {
        if strategy == Strategy::Written {
            return 0.0;
        }
        let is_left = |id| self.table_of.get(&id).is_some_and(|table| self.tree_of[*table] == step.left);
        let rows = [self.rows(step.left), self.rows(step.right)];
        let has_key = step.conditions.iter().any(|test| JoinKey::of(test, is_left).is_some());
        if has_key { estimator.join_rows(step.kind, rows, &step.conditions, is_left) } else { rows[0] * rows[1] }
    }

    fn cross_join(&self, strategy: Strategy) -> Step {
        let mut free: Vec<_> =
            (0..self.trees.len()).filter(|tree| self.trees[*tree].is_some() && !self.is_unattached(*tree)).collect();
        if strategy == Strategy::Smallest {
            free.sort_by(|a, b| self.rows(*a).total_cmp(&self.rows(*b)));
        }
        Step { kind: JoinKind::Inner, left: free[0].min(free[1]), right: free[0].max(free[1]), conditions: Vec::new() }
    }

    /// Returns the number of the joined tree.
    fn join(&mut self, step: &Step, estimator: &mut Estimator) -> usize {
        let [left, right] =
            [step.left, step.right].map(|tree| self.trees[tree].take().expect("a tree is joined once").0);
        let mark = self.graph.tables[step.right].attachment.as_ref().and_then(|attachment| attachment.mark.as_ref());
        let plan = without_repeats(join(step.kind, left, right, step.conditions.clone(), mark), estimator);
        let plan = holding_the_smaller(plan, estimator);
        self.tree_of.iter_mut().filter(|tree| **tree == step.right).for_each(|tree| *tree = step.left);
        self.trees[step.left] = Some((plan.clone(), estimator.rows(&plan)));
        step.left
    }

    fn filter(&mut self, tree: usize, conditions: Vec<Expr>, estimator: &mut Estimator) {
        if let Some((plan, rows)) = &mut self.trees[tree] {
            *plan = filter(plan.clone(), conditions);
            *rows = estimator.rows(plan);
        }
    }
}

/// Exchanges a join's inputs if the right, which the engine holds, is the larger.
pub(crate) fn holding_the_smaller(plan: Plan, estimator: &mut Estimator) -> Plan {
    use JoinKind::*;
    let (Operator::Join { kind, condition }, [left, right]) = (plan.operator(), plan.inputs()) else { return plan };
    if estimator.rows(right) <= estimator.rows(left).max(FEW_ROWS) {
        return plan;
    }
    let pairs = [(Left, Right), (Semi, RightSemi), (Anti, RightAnti), (Mark, RightMark)];
    let kind = pairs
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find(|(from, _)| from == kind)
        .map_or(*kind, |(_, to)| to);
    Plan::new(
        Operator::Join { kind, condition: condition.clone() },
        vec![right.clone(), left.clone()],
        plan.columns().to_vec(),
    )
}
