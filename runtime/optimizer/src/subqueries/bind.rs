//! Computes a correlated plan for all outer values at once, with those values as extra columns.
//! This is the method of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

use firesteel_functions::{Column, ColumnId, Comparison, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::{Error, Field, Result, with_stack};
use foldhash::HashMap;

use crate::build::substitute;
use crate::build::{Definition, Ids, aggregate, conjuncts, define, extend, filter, ids, join, mark_of, moved};
use crate::build::{nullable_copy, or_result_of_no_rows, passed, project, reads_any, reads_only};
use crate::limits::limit_each;

pub(super) struct Binder {
    /// The outer columns that the subquery reads.
    pub outer: Vec<Column>,
    outer_ids: Ids,
    outer_rows: Plan,
    domains: usize,
    /// By address, with the plan to keep that from being used again.
    correlated: HashMap<usize, (Plan, bool)>,
}

/// A plan's columns, and among them one that stands for each outer column.
pub(super) struct Bound {
    pub plan: Plan,
    stand_ins: Vec<Column>,
}

impl Bound {
    /// The conditions under which a row belongs to these outer values.
    pub fn matches(&self, outer: impl Iterator<Item = Expr>) -> Vec<Expr> {
        let matches = |(outer, stand_in): (Expr, &Column)| {
            outer.compare(if stand_in.field.nullable { Comparison::Same } else { Comparison::Equal }, &stand_in.expr())
        };
        outer.zip(&self.stand_ins).map(matches).collect()
    }

    fn exprs(&self) -> impl Iterator<Item = Expr> {
        self.stand_ins.iter().map(Column::expr)
    }
}

impl Binder {
    pub fn new(left: &Plan, right: &Plan) -> Binder {
        let mut read = right.reads();
        let outer: Vec<_> = left.columns().iter().filter(|column| read.remove(&column.id)).cloned().collect();
        // Earlier subqueries' joins keep every outer row, and are not worth computing again.
        let mut outer_rows = left;
        while let Operator::Project(_) | Operator::Join { kind: JoinKind::Left | JoinKind::Mark, .. } =
            outer_rows.operator()
            && ids(outer_rows.inputs()[0].columns()).is_superset(&ids(&outer))
        {
            outer_rows = &outer_rows.inputs()[0];
        }
        Binder {
            outer_ids: ids(&outer),
            outer,
            outer_rows: outer_rows.clone(),
            domains: 0,
            correlated: HashMap::default(),
        }
    }

    pub fn is_correlated(&mut self, plan: &Plan) -> bool {
        if let Some((_, known)) = self.correlated.get(&plan.address()) {
            return *known;
        }
        let is_correlated =
            Expr::columns_of(&plan.operator().expressions()).iter().any(|id| self.outer_ids.contains(id))
                || plan.inputs().iter().any(|input| with_stack(|| self.is_correlated(input)));
        self.correlated.insert(plan.address(), (plan.clone(), is_correlated));
        is_correlated
    }

    /// How many of the outer plan's operators have been copied into the subquery.
    pub fn repeated_operators(&self) -> usize {
        if self.domains == 0 { 0 } else { self.domains * self.outer_rows.nodes().count() }
    }

    /// The distinct outer values.
    fn domain(&mut self) -> Bound {
        self.domains += 1;
        let keys: Vec<_> = self.outer.iter().map(|column| (nullable_copy(column), column.expr())).collect();
        let plan = aggregate(self.outer_rows.clone(), keys, Vec::new());
        Bound { stand_ins: plan.columns().to_vec(), plan }
    }

    fn values(&self, stand_ins: impl Iterator<Item = Expr>) -> HashMap<ColumnId, Expr> {
        self.outer.iter().map(|column| column.id).zip(stand_ins).collect()
    }

    pub fn bind(&mut self, plan: &Plan) -> Result<Bound> {
        with_stack(|| match plan.operator() {
            _ if !self.is_correlated(plan) => {
                let domain = self.domain();
                Ok(Bound { plan: join(JoinKind::Inner, plan.clone(), domain.plan, Vec::new(), None), ..domain })
            }
            Operator::Filter(condition) if let Some(bound) = self.by_equalities(&plan.inputs()[0], condition) => {
                Ok(bound)
            }
            Operator::Aggregate { keys, .. } if keys.is_empty() => {
                let domain = self.domain();
                let outer: Vec<_> = domain.exprs().collect();
                Ok(Bound { plan: self.join_totals(domain.plan, &outer, plan)?, ..domain })
            }
            Operator::Join { kind, condition } => self.bind_join(plan, *kind, condition),
            Operator::Union => self.bind_union(plan),
            _ => self.bind_step(plan),
        })
    }

    /// If a filter equates each outer column with an inner value, that value stands for it and no domain is needed.
    fn by_equalities(&mut self, input: &Plan, condition: &Expr) -> Option<Bound> {
        if self.is_correlated(input) || !condition.is_deterministic() {
            return None;
        }
        let (mut tests, inner) = (condition.conjuncts(), ids(input.columns()));
        let inner_value = |test: &Expr, outer: &Column| {
            let (Comparison::Equal, x, y) = test.as_comparison()? else { return None };
            let mut ways = [(x, y), (y, x)].into_iter();
            ways.find(|(x, y)| x.as_column() == Some(outer.id) && reads_only(y, &inner)).map(|(_, value)| value.clone())
        };
        let mut stand_in = |outer: &Column| {
            let (position, value) =
                tests.iter().enumerate().find_map(|(at, test)| Some((at, inner_value(test, outer)?)))?;
            tests.remove(position);
            Some((Column::new(Field { nullable: false, ..outer.field.clone() }), value))
        };
        let definitions: Vec<Definition> = self.outer.iter().map(&mut stand_in).collect::<Option<_>>()?;
        let (later, first): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| reads_any(test, &self.outer_ids));
        let not_null = definitions.iter().map(|(_, value)| value.is_not_null());
        let input = filter(input.clone(), first.into_iter().chain(not_null));
        let stand_ins: Vec<_> = definitions.iter().map(|(column, _)| column.clone()).collect();
        let values = self.values(stand_ins.iter().map(Column::expr));
        Some(Bound {
            plan: filter(extend(input, definitions), later.iter().map(|test| substitute(test, &values))),
            stand_ins,
        })
    }

    /// Adds the results of an aggregate without keys to `rows`, in which `outer` are the outer values.
    pub fn join_totals(&mut self, rows: Plan, outer: &[Expr], totals: &Plan) -> Result<Plan> {
        let Operator::Aggregate { accumulations, .. } = totals.operator() else {
            unreachable!("totals are an aggregate")
        };
        let results: Vec<_> = totals.columns().iter().map(nullable_copy).collect();
        let grouped =
            self.bind_step(&Plan::new(totals.operator().clone(), totals.inputs().to_vec(), results.clone()))?;
        let conditions = grouped.matches(outer.iter().cloned());
        let results =
            results.iter().zip(accumulations).map(|(result, of)| or_result_of_no_rows(result.expr(), of.accumulator));
        Ok(extend(
            join(JoinKind::Left, rows, grouped.plan, conditions, None),
            totals.columns().iter().cloned().zip(results).collect(),
        ))
    }

    /// An operator with one input.
    fn bind_step(&mut self, plan: &Plan) -> Result<Bound> {
        let Bound { plan: input, stand_ins } = self.bind(&plan.inputs()[0])?;
        let exprs = || stand_ins.iter().map(Column::expr);
        let values = self.values(exprs());
        let with_stand_ins = |operator| Plan::new(operator, vec![input.clone()], [&stand_ins, plan.columns()].concat());
        let plan = match plan.operator().map_expressions(&mut |expr| substitute(expr, &values)) {
            Operator::Project(own) => with_stand_ins(Operator::Project(exprs().chain(own).collect())),
            Operator::Expand(rows) => {
                with_stand_ins(Operator::Expand(rows.into_iter().map(|row| exprs().chain(row).collect()).collect()))
            }
            Operator::Aggregate { keys, accumulations } => {
                with_stand_ins(Operator::Aggregate { keys: exprs().chain(keys).collect(), accumulations })
            }
            Operator::Window { partition, order, calls } => {
                moved(plan, Operator::Window { partition: exprs().chain(partition).collect(), order, calls }, input)
            }
            Operator::Limit { skip, fetch } => limit_each(input, exprs().collect(), skip, fetch),
            Operator::Repartition(_) | Operator::SortWithinPartitions(_) => input,
            step @ (Operator::Filter(_)
            | Operator::Explode { .. }
            | Operator::Sort(_)
            | Operator::PythonTable { table: None, .. }) => moved(plan, step, input),
            _ => return Err(Error::unsupported("a correlated subquery around a Python function of a table or group")),
        };
        Ok(Bound { plan, stand_ins })
    }

    fn bind_join(&mut self, plan: &Plan, kind: JoinKind, condition: &Option<Expr>) -> Result<Bound> {
        let (left, right) = (&plan.inputs()[0], &plan.inputs()[1]);
        let (binds_left, binds_right) = match (kind, self.is_correlated(left), self.is_correlated(right)) {
            (JoinKind::Full, ..) => (true, true),
            (JoinKind::Right, is_correlated, _) | (JoinKind::Inner, is_correlated, true) => (is_correlated, true),
            (_, _, is_correlated) => (true, is_correlated),
        };
        let mut side = |plan: &Plan, binds| {
            if binds { self.bind(plan) } else { Ok(Bound { plan: plan.clone(), stand_ins: Vec::new() }) }
        };
        let (left, right) = (side(left, binds_left)?, side(right, binds_right)?);
        let mut stand_ins = if kind == JoinKind::Right || !binds_left { &right } else { &left }.stand_ins.clone();
        let values = self.values(stand_ins.iter().map(Column::expr));
        let own = conjuncts(condition).into_iter().map(|test| substitute(&test, &values));
        let conditions = right.matches(left.exprs()).into_iter().chain(own).collect();
        let mut joined = join(kind, left.plan.clone(), right.plan.clone(), conditions, mark_of(plan));
        if kind == JoinKind::Full {
            let padded = |column: &Column| column.expr().with_type(column.field.data_type.clone(), true);
            let pairs = left.stand_ins.iter().zip(&right.stand_ins);
            let either: Vec<_> =
                pairs.map(|(left, right)| define("outer", padded(left).or_else(&padded(right)))).collect();
            stand_ins = either.iter().map(|(column, _)| column.clone()).collect();
            joined = extend(joined, either);
        }
        Ok(Bound { plan: joined, stand_ins })
    }

    fn bind_union(&mut self, plan: &Plan) -> Result<Bound> {
        let mut bind = |input: &Plan| {
            let bound = self.bind(input)?;
            Ok(project(bound.plan, bound.stand_ins.iter().chain(input.columns()).map(passed)))
        };
        let inputs = plan.inputs().iter().map(&mut bind).collect::<Result<_>>()?;
        let stand_ins: Vec<_> = self.outer.iter().map(nullable_copy).collect();
        Ok(Bound { plan: Plan::new(Operator::Union, inputs, [&stand_ins, plan.columns()].concat()), stand_ins })
    }
}
