//! `describe`, `summary` and `DataFrame.stat`.

use firesteel_functions::{CastMode, Expr};
use firesteel_plan::{Accumulation, Accumulator, JoinKind, Operator, Plan, SortKey};
use firesteel_syntax::{Expression, ExpressionKind, Pivot, Relation, Statistic, parse_column_name};
use firesteel_types::{DataType, Datum, Error, ErrorClass, Field, Result};

use crate::analyzed::{Analyzed, Output};
use crate::block::{Block, Clause, Value};
use crate::errors::{illegal_argument, quoted_type};
use crate::{Analyzer, plans};

const DESCRIBED: [&str; 5] = ["count", "mean", "stddev", "min", "max"];
const SUMMARIZED: [&str; 8] = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"];

impl Analyzer<'_> {
    pub(super) fn statistic(
        &mut self,
        source: &Relation,
        statistic: &Statistic,
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let input = self.relation(source)?;
        let all = || input.attributes().iter().map(Value::of).collect();
        match statistic {
            Statistic::Summary(names) if names.is_empty() => self.summary(&input, all(), &SUMMARIZED),
            Statistic::Summary(names) => {
                self.summary(&input, all(), &names.iter().map(String::as_str).collect::<Vec<_>>())
            }
            Statistic::Describe(names) => {
                let columns = if names.is_empty() { all() } else { self.named_columns(&input, names)? };
                self.summary(&input, columns, &DESCRIBED)
            }
            Statistic::Crosstab(rows, columns) => self.crosstab(source, &input, rows, columns, plan_id),
            Statistic::Covariance(a, b) => self.of_pair(&input, [a, b], "covar_samp", "cov", 0.0),
            Statistic::Correlation(a, b) => self.of_pair(&input, [a, b], "corr", "corr", f64::NAN),
            Statistic::Quantiles { columns, probabilities, relative_error } => {
                self.quantiles(&input, columns, probabilities, *relative_error)
            }
            Statistic::FrequentItems { columns, support } => self.frequent_items(&input, columns, *support),
            Statistic::SampleBy { column, fractions, seed } => self.sample_by(&input, column, fractions, *seed),
        }
    }

    fn summary(&mut self, input: &Analyzed, mut columns: Vec<Value>, statistics: &[&str]) -> Result<Analyzed> {
        columns.retain(|column| column.expr.data_type().is_numeric() || *column.expr.data_type() == DataType::String);
        let mut block = self.block(input, Clause::Select);
        let mut cells = vec![];
        for statistic in statistics {
            cells.push(Expr::text(statistic));
            for column in &columns {
                let cell = summary_cell(&mut block, statistic, column.expr.clone())?;
                cells.push(block.builtins.cast(cell, &DataType::String)?);
            }
        }
        let cells =
            block.finish_aggregate(vec![], cells.into_iter().map(|cell| Value::named("cell", cell)).collect())?;
        let rows = cells.exprs().chunks(columns.len() + 1).map(<[Expr]>::to_vec).collect();
        let names = ["summary".into()].into_iter().chain(columns.iter().map(Value::output_name));
        let fields: Vec<_> = names.map(|name| Field::new(name, DataType::String, true)).collect();
        Ok(Analyzed::fresh(Operator::Expand(rows), vec![cells.plan], &fields))
    }

    fn crosstab(
        &mut self,
        source: &Relation,
        input: &Analyzed,
        rows: &str,
        columns: &str,
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let label = |name: &str| -> Result<Expression> {
            let column = Expression::from(ExpressionKind::Column { name: parse_column_name(name)?, plan_id: None });
            Ok(Expression::call("coalesce", vec![column.cast(DataType::String), Expression::text("null")]))
        };
        let pivot = Pivot {
            input: source.clone(),
            keys: Some(vec![label(rows)?.alias(&format!("{rows}_{columns}"))]),
            column: Expression::call("replace", vec![label(columns)?, Expression::text("`"), Expression::text("")]),
            values: vec![],
            aggregates: vec![Expression::call("count", vec![Expression::int(1)])],
        };
        let counts = self.pivot_over(input, &pivot, plan_id)?;
        let mut outputs = counts.kept();
        for cell in &mut outputs[1..] {
            let count = self.builtins.call("coalesce", vec![cell.expr.clone(), Expr::long(0)])?;
            *cell = Output::new(cell.attribute.name().clone(), count, None);
        }
        Ok(counts.project(outputs))
    }

    fn numeric_columns(&mut self, input: &Analyzed, names: &[String], statistic: &str) -> Result<Vec<Expr>> {
        let as_double = |column: Value| match column.expr.data_type() {
            numeric if numeric.is_numeric() => Ok(column.expr),
            other => Err(illegal_argument(format_args!(
                "{statistic} needs numbers, but column {} is of type {}.",
                column.text,
                quoted_type(other)
            ))),
        };
        let columns = self.named_columns(input, names)?;
        columns.into_iter().map(|column| self.builtins.cast(as_double(column)?, &DataType::Double)).collect()
    }

    /// Unlike the SQL functions, these count NULL as 0.
    fn of_pair(
        &mut self,
        input: &Analyzed,
        names: [&String; 2],
        function: &str,
        name: &str,
        of_none: f64,
    ) -> Result<Analyzed> {
        let builtins = self.builtins;
        let or = |value: Expr, otherwise: f64| builtins.call("coalesce", vec![value, Expr::double(otherwise)]);
        let columns = self.numeric_columns(input, &names.map(String::clone), name)?;
        let mut block = self.block(input, Clause::Select);
        let result = block.aggregate(function, columns.into_iter().map(|it| or(it, 0.0)).collect::<Result<_>>()?)?;
        block.finish_aggregate(vec![], vec![Value::named(name, or(result, of_none)?)])
    }

    fn quantiles(&mut self, input: &Analyzed, names: &[String], probabilities: &[f64], error: f64) -> Result<Analyzed> {
        let list = |items| Expr::literal(Datum::List(items), DataType::array(DataType::Double, false));
        let probabilities = list(probabilities.iter().copied().map(Datum::Float).collect());
        let accuracy = Expr::int(((1.0 / error).ceil() as i32).max(1));
        let columns = self.numeric_columns(input, names, "approxQuantile")?;
        let columns = columns.into_iter().map(|column| self.nan_as_null(column)).collect::<Result<Vec<_>>>()?;
        let mut block = self.block(input, Clause::Select);
        let quantiles = |column| {
            let found = block.aggregate("percentile_approx", vec![column, probabilities.clone(), accuracy.clone()])?;
            block.builtins.call("coalesce", vec![found, list(vec![])])
        };
        let lists = columns.into_iter().map(quantiles).collect::<Result<_>>()?;
        let result = Value::named("approx_quantile", block.builtins.call("array", lists)?);
        block.finish_aggregate(vec![], vec![result])
    }

    /// The `1 / support` commonest values, among which is every value with at least that share of the rows.
    fn frequent_items(&mut self, input: &Analyzed, names: &[String], support: f64) -> Result<Analyzed> {
        if !(1e-4..=1.0).contains(&support) {
            return Err(illegal_argument(format_args!("Support must be in [1e-4, 1], but got {support}.")));
        }
        let mut result = plans::one_row()?;
        for (name, column) in names.iter().zip(self.named_columns(input, names)?) {
            let mut block = self.block(input, Clause::Select);
            let count = Value::named("count", block.aggregate("count", vec![Expr::int(1)])?);
            let counts = plans::copy(&block.finish_aggregate(vec![column.clone()], vec![column, count])?.plan);
            let [item, count] = [0, 1].map(|at| counts.columns()[at].expr());
            let commonest = Operator::Sort(vec![SortKey { expr: count, descending: true, nulls_first: false }]);
            let limit = Operator::Limit { skip: 0, fetch: Some((1.0 / support) as usize) };
            let top: Plan = plans::then(plans::then(counts, commonest), limit);
            let list = DataType::array(item.data_type().clone(), item.nullable());
            let collect =
                Accumulation { accumulator: Accumulator::Collect, argument: item, filter: None, distinct: false };
            let operator = Operator::Aggregate { keys: vec![], accumulations: vec![collect] };
            let items = Analyzed::fresh(operator, vec![top], &[Field::new(format!("{name}_freqItems"), list, false)]);
            result = plans::join(JoinKind::Inner, result, items.plan, None);
        }
        Ok(Analyzed::of(result))
    }

    fn sample_by(
        &mut self,
        input: &Analyzed,
        column: &Expression,
        fractions: &[(Expression, f64)],
        seed: Option<i64>,
    ) -> Result<Analyzed> {
        let builtins = self.builtins;
        let draw = self.random(seed)?;
        let mut block = self.block(input, Clause::Other("sampleBy"));
        let column = block.expr(column)?;
        let mut branches = vec![];
        for (stratum, fraction) in fractions {
            if !(0.0..=1.0).contains(fraction) {
                return Err(illegal_argument(format_args!("Fractions must be in [0, 1], but got {fraction}.")));
            }
            branches
                .extend([builtins.call("<=>", vec![column.clone(), block.expr(stratum)?])?, Expr::double(*fraction)]);
        }
        let fraction = match branches.is_empty() {
            true => Expr::double(0.0),
            false => builtins.call("when", [branches, vec![Expr::double(0.0)]].concat())?,
        };
        let (plan, draw) = plans::define(block.plan_for(&[column]), draw);
        Ok(input.continued(plans::then(plan, Operator::Filter(builtins.call("<", vec![draw, fraction])?))))
    }
}

fn summary_cell(block: &mut Block, statistic: &str, column: Expr) -> Result<Expr> {
    let number = match column.data_type() {
        DataType::String => block.builtins.cast_as(CastMode::Try, column.clone(), &DataType::Double)?,
        _ => column.clone(),
    };
    let percent = statistic.strip_suffix('%').and_then(|percent| percent.parse::<f64>().ok());
    if let Some(percent) = percent.filter(|percent| (0.0..=100.0).contains(percent)) {
        let is_decimal = matches!(number.data_type(), DataType::Decimal { .. });
        let number = if is_decimal { block.builtins.cast(number, &DataType::Double)? } else { number };
        return block.aggregate("percentile_approx", vec![number, Expr::double(percent / 100.0)]);
    }
    match statistic.to_lowercase().as_str() {
        name @ ("mean" | "stddev") => block.aggregate(name, vec![number]),
        name @ ("count" | "min" | "max" | "approx_count_distinct") => block.aggregate(name, vec![column]),
        "count_distinct" => block.count_distinct(column),
        _ => {
            let message = format!("The statistic '{statistic}' is not recognized.");
            Err(Error::new(ErrorClass::IllegalArgument, "UNRECOGNIZED_STATISTIC", message))
        }
    }
}
