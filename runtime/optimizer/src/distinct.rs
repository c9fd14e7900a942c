//! Rewrites DISTINCT accumulations as two aggregates, of which the first groups by their arguments too.
//!
//! If there are several arguments, each row is first expanded into one for each, told apart by a number.
//! Plain accumulations go with the first argument's rows if their results can be merged, and else get
//! rows of their own. An input that is in memory is instead read once for each.
//!
//! Integers that are only counted are grouped 64 neighbours at a time, with a bit for each. Ids lie close together,
//! so that makes far fewer groups.

use std::collections::BTreeSet;

use firesteel_functions::{CastMode, Column, Comparison, Expr, call, cast};
use firesteel_plan::{Accumulation, Accumulator, JoinKind, Operator, Plan};
use firesteel_types::{Config, DataType, Datum, Field, Result};

use crate::build::{accumulation, aggregate, copies, define, extend, is_free_to_repeat, nullable_copy};
use crate::build::{is_pure, join, or_result_of_no_rows, passed, project, select};
use crate::joins::Estimator;
use crate::partial::{LEAST_ROWS, can_merge, merge};

/// The number of a row that only the plain accumulations take, and of one that its filter leaves out.
const PLAIN: i32 = -1;
const LEFT_OUT: i32 = -2;

/// Looks at the top of `plan` only.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator, config: &Config) -> Result<Plan> {
    let Operator::Aggregate { keys, accumulations } = plan.operator() else { return Ok(plan) };
    if !accumulations.iter().any(|accumulation| accumulation.distinct) {
        return Ok(plan);
    }
    let mut arguments = Vec::new();
    let numbers: Vec<_> = accumulations.iter().map(|accumulation| number(accumulation, &mut arguments)).collect();
    let (input, is_mixed) = (&plan.inputs()[0], numbers.iter().any(|number| *number != numbers[0]));
    if is_mixed && is_pure(plan.operator()) && is_free_to_repeat(input) && estimator.rows(input) >= LEAST_ROWS {
        let parts = separate(&plan, &numbers).into_iter().map(|part| rewrite(part, estimator, config));
        return Ok(select(side_by_side(parts.collect::<Result<_>>()?, keys.len()), plan.columns()));
    }
    let (key_columns, result_columns) = plan.columns().split_at(keys.len());
    let keys: Vec<_> = keys.iter().map(|key| define("key", key.clone())).collect();
    let merges = arguments[0].1.is_none() && accumulations.iter().all(|each| each.distinct || can_merge(each));
    let has_plain_rows = !merges && numbers.contains(&PLAIN);
    let (values, which) = (Values::new(&arguments), Column::new(Field::new("which", DataType::Integer, false)));
    let expanded = expand(extend(plan.inputs()[0].clone(), keys.clone()), &arguments, has_plain_rows, &values, &which);

    let needs_number = arguments.len() > 1 || has_plain_rows || arguments[0].1.is_some();
    let has_number = |number| needs_number.then(|| which.expr().compare(Comparison::Equal, &Expr::int(number)));
    let (mut first_results, mut second_results, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    let (mut value_keys, mut counts) = (values.columns.iter().map(passed).collect::<Vec<_>>(), Vec::new());
    if estimator.rows(input) >= LEAST_ROWS && accumulations.iter().all(|each| suits_bits(each, estimator)) {
        for (key, value) in value_keys.iter_mut().zip(&values.columns) {
            let (word, bit) = word_and_bit(&value.expr(), config)?;
            let bits = Column::new(Field::new("bits", DataType::Long, true));
            counts.push(define("count", call("bit_count", vec![bits.expr()], config)?));
            first_results.push((bits, accumulation(Accumulator::BitOr, bit, None)));
            *key = define("word", word);
        }
    }
    for ((original, column), number) in accumulations.iter().zip(result_columns).zip(numbers) {
        let (accumulator, result) = (original.accumulator, nullable_copy(column));
        if number != PLAIN
            && let Some((count, _)) = counts.get(values.of_argument[number as usize])
        {
            let ((total, sum), output) = merge(accumulator, count, column, config)?;
            second_results.push((total, Accumulation { filter: has_number(number), ..sum }));
            outputs.push(output);
            continue;
        }
        if number != PLAIN {
            let value = &values.columns[values.of_argument[number as usize]];
            outputs.push((column.clone(), result.expr()));
            second_results.push((result, accumulation(accumulator, value.expr(), has_number(number))));
            continue;
        }
        let filter = Expr::all(has_number(if merges { 0 } else { PLAIN }).into_iter().chain(original.filter.clone()));
        let part = Column::new(column.field.clone());
        first_results.push((part.clone(), accumulation(accumulator, original.argument.clone(), filter)));
        let (second, output) = if merges {
            merge(accumulator, &part, column, config)?
        } else {
            let output = (column.clone(), or_result_of_no_rows(result.expr(), accumulator));
            ((result, accumulation(Accumulator::First, part.expr(), has_number(PLAIN))), output)
        };
        second_results.push(second);
        outputs.push(output);
    }
    let first_keys = keys.iter().map(|(key, _)| passed(key)).chain(value_keys);
    let first = aggregate(expanded, first_keys.chain(needs_number.then(|| passed(&which))).collect(), first_results);
    let first = extend(first, counts);
    let second_keys = key_columns.iter().zip(&keys).map(|(column, (key, _))| (column.clone(), key.expr()));
    let second = aggregate(first, second_keys.collect(), second_results);
    Ok(project(second, key_columns.iter().map(passed).chain(outputs)))
}

fn suits_bits(Accumulation { accumulator, argument, distinct, .. }: &Accumulation, estimator: &Estimator) -> bool {
    let counts_integers = *accumulator == Accumulator::Count && argument.data_type().is_integral();
    !distinct || counts_integers && !estimator.is_sparse(argument)
}

/// Which 64 neighbours an integer is among, and its bit there.
fn word_and_bit(value: &Expr, config: &Config) -> Result<(Expr, Expr)> {
    let [wide, low] = [DataType::Long, DataType::Integer].map(|to| cast(value, &to, CastMode::Legacy, config));
    let one = Expr::literal(Datum::Int(1), DataType::Long);
    // A shift takes its distance modulo 64.
    Ok((call("shiftright", vec![wide?, Expr::int(6)], config)?, call("shiftleft", vec![one, low?], config)?))
}

/// An aggregate by the same keys for each of the `numbers` of the accumulations. The first has the keys' columns.
fn separate(plan: &Plan, numbers: &[i32]) -> Vec<Plan> {
    let Operator::Aggregate { keys, accumulations } = plan.operator() else { return Vec::new() };
    let (key_columns, result_columns) = plan.columns().split_at(keys.len());
    let part = |(index, wanted): (usize, &i32)| {
        let columns = if index == 0 { key_columns.to_vec() } else { copies(key_columns) };
        let results = result_columns.iter().cloned().zip(accumulations.iter().cloned());
        let results = results.zip(numbers).filter(|(_, number)| *number == wanted).map(|(result, _)| result);
        aggregate(plan.inputs()[0].clone(), columns.into_iter().zip(keys.clone()).collect(), results.collect())
    };
    numbers.iter().collect::<BTreeSet<_>>().into_iter().enumerate().map(part).collect()
}

/// Joins aggregates that have the same groups on their first `keys` columns.
fn side_by_side(parts: Vec<Plan>, keys: usize) -> Plan {
    let joined = parts.into_iter().reduce(|all, part| {
        let pairs = all.columns()[..keys].iter().zip(part.columns());
        let on = pairs.map(|(ours, theirs)| ours.expr().compare(Comparison::Same, &theirs.expr())).collect();
        join(JoinKind::Inner, all, part, on, None)
    });
    joined.expect("there is an accumulation")
}

/// An argument and its filter.
type Argument<'a> = (&'a Expr, &'a Option<Expr>);

/// The columns that hold the arguments. Those of one type share one, which keeps the groups' keys short.
#[derive(Default)]
struct Values {
    columns: Vec<Column>,
    of_argument: Vec<usize>,
}

impl Values {
    fn new(arguments: &[Argument]) -> Values {
        let Values { mut columns, mut of_argument } = Values::default();
        for (argument, _) in arguments {
            let known = columns.iter().position(|column| column.field.data_type == *argument.data_type());
            of_argument.push(known.unwrap_or(columns.len()));
            columns.extend(known.is_none().then(|| nullable_copy(&Column::holding("value", argument))));
        }
        Values { columns, of_argument }
    }
}

fn number<'a>(accumulation: &'a Accumulation, arguments: &mut Vec<Argument<'a>>) -> i32 {
    if !accumulation.distinct {
        return PLAIN;
    }
    let argument = (&accumulation.argument, &accumulation.filter);
    arguments.iter().position(|known| *known == argument).unwrap_or_else(|| {
        arguments.push(argument);
        arguments.len() - 1
    }) as i32
}

fn expand(input: Plan, arguments: &[Argument], has_plain: bool, values: &Values, which: &Column) -> Plan {
    let Values { columns: values, of_argument } = values;
    let null = |value: &Column| Expr::null(value.field.data_type.clone());
    let row = |own: Option<(usize, Expr)>, number: Expr| {
        let value = |(index, value)| own.clone().filter(|own| own.0 == index).map_or_else(|| null(value), |own| own.1);
        let given = input.columns().iter().map(Column::expr);
        given.chain(values.iter().enumerate().map(value)).chain([number]).collect::<Vec<_>>()
    };
    let argument_row = |(index, (argument, filter)): (usize, &Argument)| {
        let (number, index) = (Expr::int(index as i32), of_argument[index]);
        match filter {
            Some(filter) => row(
                Some((index, filter.pick(argument, &null(&values[index])))),
                filter.pick(&number, &Expr::int(LEFT_OUT)),
            ),
            None => row(Some((index, Expr::clone(argument))), number),
        }
    };
    let mut rows: Vec<_> = arguments.iter().enumerate().map(argument_row).collect();
    rows.extend(has_plain.then(|| row(None, Expr::int(PLAIN))));
    let columns = [input.columns(), values, std::slice::from_ref(which)].concat();
    let operator = if rows.len() == 1 { Operator::Project(rows.remove(0)) } else { Operator::Expand(rows) };
    Plan::new(operator, vec![input], columns)
}
