//! Aggregates in two steps: first over parts of each group, and then over those results.

use firesteel_functions::{CastMode, Column, cast};
use firesteel_plan::{Accumulation, Accumulator, Plan};
use firesteel_types::{Config, DataType, Field, Result};

use crate::build::{Definition, accumulation, aggregate, nullable_copy, or_result_of_no_rows, passed, project};

/// Fewer rows are aggregated in less time than a second step takes to set up.
pub(crate) const LEAST_ROWS: f64 = 50_000.0;

/// Whether results over parts of a group, taken in any order, give that of the whole.
pub(crate) fn can_merge(accumulation: &Accumulation) -> bool {
    use Accumulator::*;
    let mut exprs = accumulation.filter.iter().chain([&accumulation.argument]);
    matches!(accumulation.accumulator, Count | Sum | Min | Max | BitAnd | BitOr | BitXor)
        && !accumulation.distinct
        && exprs.all(|expr| expr.is_deterministic())
}

/// The accumulation of the second step over the column `part`, and what makes `whole` of its result.
pub(crate) fn merge(
    accumulator: Accumulator,
    part: &Column,
    whole: &Column,
    config: &Config,
) -> Result<((Column, Accumulation), Definition)> {
    if accumulator != Accumulator::Count {
        let result = nullable_copy(whole);
        return Ok(((result.clone(), accumulation(accumulator, part.expr(), None)), (whole.clone(), result.expr())));
    }
    let total = Column::new(Field::new("count", DataType::decimal(DataType::MAX_PRECISION, 0), true));
    let count = or_result_of_no_rows(cast(&total.expr(), &DataType::Long, CastMode::Legacy, config)?, accumulator);
    Ok(((total, accumulation(Accumulator::Sum, part.expr(), None)), (whole.clone(), count)))
}

/// The `keys` and the `wholes`, from an input in which `parts` are results of `accumulations`.
pub(crate) fn merged(
    input: Plan,
    keys: Vec<Definition>,
    accumulations: &[Accumulation],
    [parts, wholes]: [&[Column]; 2],
    config: &Config,
) -> Result<Plan> {
    let each = accumulations.iter().zip(parts).zip(wholes);
    let each = each.map(|((accumulation, part), whole)| merge(accumulation.accumulator, part, whole, config));
    let (results, outputs): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
    let key_outputs: Vec<_> = keys.iter().map(|(key, _)| passed(key)).collect();
    Ok(project(aggregate(input, keys, results), key_outputs.into_iter().chain(outputs)))
}
