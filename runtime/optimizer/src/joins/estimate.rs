//! Guesses how many rows a plan has, from what files say of their columns.

use firesteel_functions::{ColumnId, Comparison, Expr};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::{Datum, with_stack};
use foldhash::HashMap;

use super::JoinKey;
use crate::build::{conjuncts, ids};

/// The share of rows that pass an equality, and any other test, when nothing more is known.
const EQUAL_SHARE: f64 = 0.1;
const OTHER_SHARE: f64 = 0.33;
const NULL_SHARE: f64 = 0.05;
const ELEMENTS_IN_A_LIST: f64 = 4.0;
const SPARSE_GAP: f64 = 32.0;
/// How deep a condition is looked into.
const DEPTH: u32 = 4;

#[derive(Default)]
pub(crate) struct Estimator {
    /// By address, with the plan to keep that from being used again.
    rows: HashMap<usize, (Plan, f64)>,
    columns: HashMap<ColumnId, Spread>,
}

/// A column's values where it is made, before any filter.
#[derive(Clone, Copy)]
struct Spread {
    rows: f64,
    distinct: Option<f64>,
    /// The least and greatest, if they are whole numbers.
    range: Option<(f64, f64)>,
    /// The address of the plan that makes it.
    table: usize,
    /// After filters, the most rows that are left of that table, and the most values of this column.
    rows_left: f64,
    values_left: f64,
}

impl Spread {
    fn unknown(table: usize, rows: f64) -> Spread {
        Spread { rows, distinct: None, range: None, table, rows_left: rows, values_left: rows }
    }

    fn most_distinct(&self) -> f64 {
        self.distinct.unwrap_or(self.rows)
    }
}

impl Estimator {
    /// At least 1.
    pub fn rows(&mut self, plan: &Plan) -> f64 {
        if let Some((_, rows)) = self.rows.get(&plan.address()) {
            return *rows;
        }
        let inputs: Vec<_> = plan.inputs().iter().map(|input| with_stack(|| self.rows(input))).collect();
        let rows = self.rows_over(plan, &inputs).clamp(1.0, 1e30);
        for column in plan.columns() {
            self.columns.entry(column.id).or_insert(Spread::unknown(plan.address(), rows));
        }
        self.rows.insert(plan.address(), (plan.clone(), rows));
        rows
    }

    fn rows_over(&mut self, plan: &Plan, inputs: &[f64]) -> f64 {
        match plan.operator() {
            Operator::Local(batches) => batches.iter().map(|batch| batch.num_rows() as f64).sum(),
            Operator::Range { start, end, step, .. } => (*end as f64 - *start as f64) / *step as f64,
            Operator::Scan { table, fields } => {
                let rows = (table.estimate().rows as f64).max(1.0);
                for (column, field) in plan.columns().iter().zip(fields) {
                    let hints = table.hints(*field);
                    let [min, max] = [hints.min, hints.max].map(|end| Some(end?.as_int()? as f64));
                    let range = min.zip(max);
                    let limits = hints
                        .distinct
                        .map(|distinct| distinct as f64)
                        .into_iter()
                        .chain(range.map(|(min, max)| max - min + 1.0));
                    let distinct = limits.reduce(f64::min).map(|distinct| distinct.clamp(1.0, rows));
                    self.columns.insert(column.id, Spread { distinct, range, ..Spread::unknown(plan.address(), rows) });
                }
                rows
            }
            Operator::Cached { table, .. } if let Some(rows) = table.checkpointed_rows => rows as f64,
            Operator::Cached { table, fields } => {
                let rows = with_stack(|| self.rows(&table.plan));
                self.derive(
                    plan,
                    &fields.iter().map(|field| table.plan.columns()[*field].expr()).collect::<Vec<_>>(),
                    None,
                );
                rows
            }
            Operator::Project(exprs) => {
                self.derive(plan, exprs, None);
                inputs[0]
            }
            Operator::Filter(condition) => {
                let rows = inputs[0] * self.share(&condition.conjuncts(), DEPTH);
                self.narrow(plan, condition, rows.max(1.0));
                rows
            }
            Operator::Explode { .. } => inputs[0] * ELEMENTS_IN_A_LIST,
            Operator::Expand(rows) => inputs[0] * rows.len() as f64,
            Operator::Aggregate { keys, .. } | Operator::PythonAggregate { keys, .. } => {
                let rows = self.groups(keys, inputs[0]);
                self.derive(plan, keys, Some(rows));
                rows
            }
            Operator::Join { kind, condition } => {
                let left = ids(plan.inputs()[0].columns());
                self.join_rows(*kind, [inputs[0], inputs[1]], &conjuncts(condition), |id| left.contains(&id))
            }
            Operator::Union => {
                let rows = inputs.iter().sum();
                self.derive(
                    plan,
                    &plan.inputs()[0].columns().iter().map(|column| column.expr()).collect::<Vec<_>>(),
                    Some(rows),
                );
                rows
            }
            Operator::Limit { fetch: Some(most), .. } | Operator::Tail(most) => inputs[0].min(*most as f64),
            _ => inputs[0],
        }
    }

    /// How many groups `keys` make of `rows` rows of a plan that has been estimated.
    pub fn groups(&self, keys: &[Expr], rows: f64) -> f64 {
        // Keys from one table together have no more values than it has rows.
        let mut tables: Vec<(usize, f64, f64)> = Vec::new();
        for key in keys {
            let spread = self.spread(key).unwrap_or(Spread::unknown(key.address(), rows * EQUAL_SHARE));
            let values = spread.most_distinct().min(spread.values_left);
            match tables.iter_mut().find(|(table, ..)| *table == spread.table) {
                Some((_, product, most)) => (*product, *most) = (*product * values, most.max(spread.rows_left)),
                None => tables.push((spread.table, values, spread.rows_left)),
            }
        }
        tables.iter().map(|(_, product, most)| product.min(*most)).product::<f64>().min(rows).max(1.0)
    }

    /// Notes what is left of the columns of a filter that passes `rows` rows.
    fn narrow(&mut self, filter: &Plan, condition: &Expr, rows: f64) {
        for column in filter.columns() {
            self.columns.entry(column.id).and_modify(|spread| spread.rows_left = spread.rows_left.min(rows));
        }
        for test in condition.conjuncts().iter().filter(|test| test.is_call("=") || test.is_call("in")) {
            if let [tested, values @ ..] = test.args()
                && values.iter().all(|value| value.as_literal().is_some())
                && let Some(spread) = tested.as_column().and_then(|id| self.columns.get_mut(&id))
            {
                spread.values_left = values.len() as f64;
            }
        }
    }

    /// Whether files say how many values a column has, as opposed to its being taken to have one for each row.
    pub fn knows_values(&self, column: &Expr) -> bool {
        self.spread(column).is_some_and(|spread| spread.distinct.is_some())
    }

    /// Whether files say that most of a column's values lie far from any other.
    pub fn is_sparse(&self, column: &Expr) -> bool {
        let spread = self.spread(column).and_then(|spread| Some((spread.range?, spread.most_distinct())));
        spread.is_some_and(|((least, greatest), values)| greatest - least > values * SPARSE_GAP)
    }

    /// Gives the first of a plan's columns the spreads of `exprs`, as of a new table of `rows` if those are given.
    fn derive(&mut self, plan: &Plan, exprs: &[Expr], rows: Option<f64>) {
        for (column, expr) in
            plan.columns().iter().zip(exprs).filter(|(column, expr)| expr.as_column() != Some(column.id))
        {
            if let Some(spread) = self.spread(expr) {
                self.columns.insert(
                    column.id,
                    Spread { rows: rows.map_or(spread.rows, |rows| rows.max(spread.most_distinct())), ..spread },
                );
            }
        }
    }

    /// A function of one column is taken to have as many values as that column.
    fn spread(&self, expr: &Expr) -> Option<Spread> {
        match expr.columns()[..] {
            [] => Some(Spread { distinct: Some(1.0), ..Spread::unknown(0, 1.0) }),
            [id] => {
                let is_widened = || {
                    expr.is_call("cast") && expr.data_type().is_integral() && expr.args()[0].data_type().is_integral()
                };
                let spread = *self.columns.get(&id)?;
                Some(Spread { range: spread.range.filter(|_| expr.as_column().is_some() || is_widened()), ..spread })
            }
            _ => None,
        }
    }

    pub fn join_rows(
        &self,
        kind: JoinKind,
        rows: [f64; 2],
        conjuncts: &[Expr],
        is_left: impl Fn(ColumnId) -> bool,
    ) -> f64 {
        let (mut key_values, mut table_rows, mut tests) = (1.0, 1.0f64, Vec::new());
        for conjunct in conjuncts {
            let Some(key) = JoinKey::of(conjunct, &is_left) else {
                tests.push(conjunct.clone());
                continue;
            };
            let spreads = [0, 1].map(|side| self.spread(&key.sides[side]).unwrap_or(Spread::unknown(0, rows[side])));
            let [left, right] = spreads.map(|spread| spread.most_distinct());
            // A filter on a table with many keys mostly keeps those that the other table uses.
            key_values *= left.min(right).max(left.min(rows[0])).max(right.min(rows[1]));
            table_rows = table_rows.max(spreads[0].rows).max(spreads[1].rows);
        }
        // Several keys together have no more values than their tables have rows.
        let matches = rows[0] * rows[1] / f64::min(key_values, table_rows) * self.share(&tests, DEPTH);
        let [left, right] = rows;
        match kind {
            JoinKind::Inner => matches,
            JoinKind::Left => matches.max(left),
            JoinKind::Right => matches.max(right),
            JoinKind::Full => matches.max(left).max(right),
            JoinKind::Semi => matches.min(left),
            JoinKind::RightSemi => matches.min(right),
            JoinKind::Anti | JoinKind::Mark => left,
            JoinKind::RightAnti | JoinKind::RightMark => right,
        }
        .max(1.0)
    }

    /// The share of rows that pass all of `conjuncts`.
    fn share(&self, conjuncts: &[Expr], depth: u32) -> f64 {
        // For each value that is compared with constants, the part of its range that is left.
        let mut spans: HashMap<&Expr, (f64, f64)> = HashMap::default();
        let mut share = 1.0;
        for conjunct in conjuncts {
            match self.span(conjunct) {
                Some((value, from, to)) => {
                    let span = spans.entry(value).or_insert((0.0, 1.0));
                    *span = (span.0.max(from), span.1.min(to));
                }
                None => share *= self.share_of(conjunct, depth),
            }
        }
        spans.values().fold(share, |share, (from, to)| share * (to - from).max(0.0))
    }

    /// The value that `test` compares with a constant, and the part of its range that passes.
    fn span<'a>(&self, test: &'a Expr) -> Option<(&'a Expr, f64, f64)> {
        let (comparison, x, y) = test.as_comparison()?;
        let (comparison, value, constant) =
            if y.as_literal().is_some() { (comparison, x, y) } else { (comparison.flipped(), y, x) };
        let ((min, max), constant) =
            (self.spread(value)?.range?, constant.as_literal().and_then(Datum::as_int)? as f64);
        let [before, through] = [constant, constant + 1.0].map(|end| (end - min) / (max - min + 1.0));
        match comparison {
            Comparison::Less => Some((value, 0.0, before)),
            Comparison::LessOrEqual => Some((value, 0.0, through)),
            Comparison::Greater => Some((value, through, 1.0)),
            Comparison::GreaterOrEqual => Some((value, before, 1.0)),
            Comparison::Equal | Comparison::Same => None,
        }
    }

    fn share_of(&self, test: &Expr, depth: u32) -> f64 {
        let one_value = |values: &[Expr]| {
            let distinct = values
                .iter()
                .filter(|value| value.as_literal().is_none())
                .filter_map(|value| self.spread(value)?.distinct);
            distinct.reduce(f64::max).map_or(EQUAL_SHARE, f64::recip)
        };
        match test.as_call().map(|call| call.name()).filter(|_| depth > 0) {
            Some("or") => test.disjuncts().iter().map(|branch| self.share(&branch.conjuncts(), depth - 1)).sum(),
            Some("not") => (1.0 - self.share(&test.args()[0].conjuncts(), depth - 1)).max(NULL_SHARE),
            Some("=" | "<=>") => one_value(test.args()),
            Some("in") => one_value(&test.args()[..1]) * (test.args().len() - 1) as f64,
            Some("isnotnull") => 1.0 - NULL_SHARE,
            _ => OTHER_SHARE,
        }
        .min(1.0)
    }
}
