//! Repartitioning, sampling and hints.

use std::ops::Range;

use firesteel_functions::{Column, Expr, is_orderable};
use firesteel_plan::{Operator, Partitioning, SortKey};
use firesteel_syntax::{Expression, ExpressionKind, Relation};
use firesteel_types::{DataType, Datum, Field, Result};

use crate::analyzed::Analyzed;
use crate::block::Clause;
use crate::errors::{illegal_argument, quoted_type, type_mismatch};
use crate::{Analyzer, plans};

/// The largest fraction for sampling with replacement, which lists each count that a row may be drawn.
const MAX_FRACTION: f64 = 1e6;

pub fn repartition(input: &Analyzed, partitions: i64, shuffle: bool) -> Result<Analyzed> {
    let partitions = positive(partitions)?;
    let partitioning = if shuffle { Partitioning::RoundRobin(partitions) } else { Partitioning::Coalesce(partitions) };
    Ok(input.then(Operator::Repartition(partitioning)))
}

/// Sorts each partition, so that the splits of `randomSplit` draw the same number for a row.
pub fn in_fixed_order(input: &Analyzed) -> Analyzed {
    let orderable = input.exprs().into_iter().filter(|expr| is_orderable(expr.data_type()));
    let keys: Vec<_> = orderable.map(|expr| SortKey { expr, descending: false, nulls_first: true }).collect();
    if keys.is_empty() { input.clone() } else { input.then(Operator::SortWithinPartitions(keys)) }
}

pub fn positive(partitions: i64) -> Result<usize> {
    let count = usize::try_from(partitions).ok().filter(|count| *count > 0);
    count.ok_or_else(|| illegal_argument(format_args!("Number of partitions ({partitions}) must be positive.")))
}

impl Analyzer<'_> {
    pub(super) fn repartition_by(
        &mut self,
        input: &Analyzed,
        keys: &[Expression],
        count: Option<i64>,
    ) -> Result<Analyzed> {
        let partitions = count.map_or_else(|| Ok(self.default_partitions()), positive)?;
        let builtins = self.builtins;
        let by_remainder = |number: Expr| {
            let target = builtins.call("pmod", vec![number, Expr::int(partitions.try_into().unwrap_or(i32::MAX))]);
            target.map(|target| Partitioning::By { target, partitions })
        };
        let mut block = self.block(input, Clause::OrderBy);
        let order: Vec<_> = (keys.iter().map(Expression::kind))
            .filter_map(|key| if let ExpressionKind::SortOrder(order) = key { Some(order.clone()) } else { None })
            .collect();
        let partitioning = match keys.first().map(Expression::kind) {
            None => Partitioning::RoundRobin(partitions),
            Some(ExpressionKind::SortOrder(_)) if order.len() == keys.len() => {
                Partitioning::Range { order: block.order_by(&order, &input.exprs())?, partitions }
            }
            Some(ExpressionKind::PartitionId(id)) => {
                let id = block.value(id)?;
                if !matches!(id.expr.data_type(), DataType::Integer | DataType::Null) {
                    let detail =
                        format!("A partition id must be an \"INT\", not {}.", quoted_type(id.expr.data_type()));
                    return Err(type_mismatch("UNEXPECTED_INPUT_TYPE", &id.text, &detail));
                }
                by_remainder(builtins.call("coalesce", vec![id.expr, Expr::int(0)])?)?
            }
            Some(_) => by_remainder(builtins.call("hash", block.exprs(keys)?)?)?,
        };
        let operator = Operator::Repartition(partitioning);
        Ok(input.continued(plans::then(block.plan_for(&operator.expressions()), operator)))
    }

    /// Spark starts from `spark.sql.shuffle.partitions` and merges small partitions down to its number of cores.
    pub(super) fn default_partitions(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.limit("spark.sql.shuffle.partitions").clamp(1, cores)
    }

    /// Hints about joins only advise, and the optimizer goes by its own estimates.
    pub(super) fn hint(&mut self, input: &Relation, name: &str, parameters: &[Expression]) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let (count, keys) = match parameters.first().map(Expression::kind) {
            Some(ExpressionKind::Literal(Datum::Int(count), _)) => (Some(*count), &parameters[1..]),
            _ => (None, parameters),
        };
        let column = |key: &Expression| match key.kind() {
            ExpressionKind::Literal(name, DataType::String) => Expression::column(name.as_str().unwrap_or_default()),
            _ => key.clone(),
        };
        let keys = keys.iter().map(column);
        match (name.to_lowercase().as_str(), count) {
            ("coalesce", Some(count)) => repartition(&input, count, false),
            ("repartition" | "rebalance", _) => self.repartition_by(&input, &keys.collect::<Vec<_>>(), count),
            ("repartition_by_range", _) => {
                let keys: Vec<_> = keys.map(|key| ExpressionKind::SortOrder(key.ascending()).into()).collect();
                self.repartition_by(&input, &keys, count)
            }
            _ => Ok(input),
        }
    }

    /// Without replacement, this keeps the very rows that Spark does from the same partitions.
    pub(super) fn sample(
        &self,
        input: &Analyzed,
        kept: Range<f64>,
        replace: bool,
        seed: Option<i64>,
    ) -> Result<Analyzed> {
        let (fraction, builtins) = (kept.end - kept.start, self.builtins);
        let most = if replace { MAX_FRACTION } else { 1.0 + 1e-6 };
        if !(-1e-6..=most).contains(&fraction) {
            return Err(illegal_argument(format_args!("Sampling fraction ({fraction}) must be from 0 to {most:.0}.")));
        }
        let (plan, draw) = plans::define(input.plan.clone(), self.random(seed)?);
        if !replace {
            let from = builtins.call(">=", vec![draw.clone(), Expr::double(kept.start)])?;
            let condition =
                builtins.call("and", vec![from, builtins.call("<", vec![draw, Expr::double(kept.end)])?])?;
            return Ok(input.continued(plans::then(plan, Operator::Filter(condition))));
        }
        // A row is drawn once for each step of the distribution function that its random number has passed.
        let steps = Expr::literal(Datum::List(poisson_steps(fraction)), DataType::array(DataType::Double, false));
        let list = builtins.call_each("filter", steps, 1, |step| builtins.call("<=", vec![step, draw]))?;
        let explode = Operator::Explode { list, outer: false };
        let added =
            [DataType::Integer, DataType::Double].map(|data_type| Column::new(Field::new("draw", data_type, false)));
        Ok(input.continued(plans::extend(plan, explode, None, &added)))
    }

    pub(super) fn random(&self, seed: Option<i64>) -> Result<Expr> {
        self.builtins.call("rand", vec![Expr::long(seed.unwrap_or_else(firesteel_functions::fresh_seed))])
    }
}

/// The Poisson distribution function at 0, 1, 2 and so on, until what remains is too small for a double.
fn poisson_steps(mean: f64) -> Vec<Datum> {
    let (mut log_mass, mut total) = (-mean, 0.0);
    let counts = 1..=(mean + 10.0 * mean.max(0.0).sqrt() + 20.0) as u32;
    let step = |next_count: u32| {
        total += log_mass.exp();
        log_mass += (mean / f64::from(next_count)).ln();
        Datum::Float(total)
    };
    counts.map(step).collect()
}
