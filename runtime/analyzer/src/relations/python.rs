//! Python functions that take or give whole tables.

use std::sync::Arc;

use firesteel_functions::{Column, Expr, ExprKind, PythonCall, fold};
use firesteel_plan::{Operator, Partitioning, Plan, SortKey};
use firesteel_syntax::{Expression, ExpressionKind, PythonUdtf, Relation, SortOrder, parse_expression};
use firesteel_types::{DataType, Error, Fields, PythonUdf, Result, TableArgument};
use foldhash::HashSet;

use crate::analyzed::{Analyzed, Output};
use crate::block::{Clause, split_keyword};
use crate::errors::illegal_argument;
use crate::{Analyzer, plans};

/// The rows that a table function is called on, and how they must arrive.
#[derive(Default)]
struct TableInput {
    position: Option<usize>,
    partition: Vec<Expression>,
    order: Vec<SortOrder>,
    single_partition: bool,
    /// The fields of the row that is passed.
    select: Vec<Expression>,
}

impl Analyzer<'_> {
    pub(super) fn python_map(&mut self, input: &Relation, function: &Arc<PythonUdf>) -> Result<Analyzed> {
        let input = self.relation(input)?;
        Ok(Analyzed::fresh(Operator::PythonMap(function.clone()), vec![input.plan], result_fields(function)?))
    }

    pub(super) fn python_groups(
        &mut self,
        inputs: &[(Relation, Vec<Expression>)],
        function: &Arc<PythonUdf>,
    ) -> Result<Analyzed> {
        let (mut plans, mut keys, mut widths) = (vec![], vec![], vec![]);
        for (input, expressions) in inputs {
            let input = self.relation(input)?;
            let mut block = self.block(&input, Clause::GroupBy);
            keys.push(block.exprs(expressions)?);
            let plan = block.plan_for(&keys[plans.len()]);
            let own: HashSet<_> = input.plan.columns().iter().map(|column| column.id).collect();
            let added = plan.columns().iter().filter(|column| !own.contains(&column.id));
            let columns: Vec<_> = input.plan.columns().iter().chain(added).cloned().collect();
            plans.push(Plan::new(Operator::Project(columns.iter().map(Column::expr).collect()), vec![plan], columns));
            widths.push(input.attributes().len());
        }
        if keys.iter().any(|side| side.len() != keys[0].len()) {
            return Err(illegal_argument("Cogroup keys must have same size."));
        }
        Ok(Analyzed::fresh(
            Operator::PythonGroups { function: function.clone(), keys, widths },
            plans,
            result_fields(function)?,
        ))
    }

    pub(super) fn python_table(&mut self, function: &PythonUdtf, args: &[Expression]) -> Result<Analyzed> {
        let (keywords, args): (Vec<_>, Vec<_>) = args.iter().map(split_keyword).unzip();
        let (source, mut input) = self.table_input(&args)?;
        let mut udf = PythonUdf {
            name: function.name.clone(),
            command: function.command.clone(),
            eval_type: function.eval_type,
            return_type: function.return_type.clone().unwrap_or(DataType::Null),
            deterministic: function.deterministic,
        };
        let resolve = |analyzer: &mut Self, input: &TableInput| {
            let row = Expression::call("struct", input.select.clone());
            let args = args.iter().enumerate().map(|(at, arg)| if Some(at) == input.position { &row } else { *arg });
            let mut block = analyzer.block(&source, Clause::Other("a table function"));
            let values = args.map(|arg| block.expr(arg)).collect::<Result<Vec<_>>>()?;
            let (keys, order) = (block.exprs(&input.partition)?, block.order_by(&input.order, &source.exprs())?);
            let plan = block.plan_for(&[values.as_slice(), &keys].concat());
            Ok::<_, Error>((plan, values, keys, order))
        };
        if function.return_type.is_none() {
            let (_, values, ..) = resolve(self, &input)?;
            self.ask_for_schema(&mut udf, &values, &keywords, &mut input)?;
        }
        let (plan, values, keys, order) = resolve(self, &input)?;
        let plan = self.arrange(plan, &keys, order, input.single_partition);
        let columns: Vec<_> = result_fields(&udf)?.iter().cloned().map(Column::new).collect();
        let data_type = udf.return_type.clone();
        let call =
            Expr::new(ExprKind::Python(PythonCall { chain: vec![Arc::new(udf)], keywords }), values, data_type, true);
        let width = plan.columns().len();
        let called = plans::extend(plan, Operator::PythonTable { call, table: input.position, keys }, None, &columns);
        let called = Analyzed::of(called);
        let results: Vec<Output> = called.kept().split_off(width);
        Ok(Analyzed::sealed(called.plan, results))
    }

    /// With no `TABLE` argument, the function is called on one row.
    fn table_input(&mut self, args: &[&Expression]) -> Result<(Analyzed, TableInput)> {
        let mut found = None;
        for (at, arg) in args.iter().enumerate() {
            if let ExpressionKind::TableArgument { table, partition, order, single_partition } = arg.kind() {
                let input = TableInput {
                    position: Some(at),
                    partition: partition.clone(),
                    order: order.clone(),
                    single_partition: *single_partition,
                    select: vec![Expression::star()],
                };
                if found.replace((self.relation(table)?, input)).is_some() {
                    let message = "A table-valued function takes at most one table argument.";
                    return Err(Error::analysis("TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS", message));
                }
            }
        }
        found.map_or_else(|| Ok((Analyzed::of(plans::one_row()?), TableInput::default())), Ok)
    }

    /// Calls the class's `analyze` method.
    fn ask_for_schema(
        &self,
        udf: &mut PythonUdf,
        values: &[Expr],
        keywords: &[Option<String>],
        input: &mut TableInput,
    ) -> Result<()> {
        let describe = |(at, value): (usize, &Expr)| {
            let array = |datum| firesteel_values::array_of(&[datum], &value.data_type().to_arrow());
            let constant = fold(value)?.map(array).transpose()?;
            let (keyword, data_type) = (keywords[at].clone(), value.data_type().clone());
            Ok(TableArgument { keyword, data_type, constant, is_table: Some(at) == input.position })
        };
        let arguments = values.iter().enumerate().map(describe).collect::<Result<Vec<_>>>()?;
        let answer = self.host.table_analyzer().analyze_table(udf, &arguments, self.config)?;
        udf.return_type = DataType::from_json(&answer.schema_json)?;
        udf.command = answer.command;

        let parse = |text: &String| parse_expression(text, self.config);
        if answer.single_partition || !answer.partition_by.is_empty() {
            if input.single_partition || !input.partition.is_empty() {
                return Err(Error::analysis(
                    "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL",
                    format!("The function {} partitions its table argument itself, so the call may not.", udf.name),
                ));
            }
            input.single_partition = answer.single_partition;
            input.partition = answer.partition_by.iter().map(parse).collect::<Result<_>>()?;
            let key = |(text, ascending, nulls_first): &(String, bool, Option<bool>)| {
                Ok(SortOrder {
                    value: parse(text)?,
                    descending: !ascending,
                    nulls_first: nulls_first.unwrap_or(*ascending),
                })
            };
            input.order = answer.order_by.iter().map(key).collect::<Result<_>>()?;
        }
        if !answer.select.is_empty() {
            let item = |(text, alias): &(String, String)| {
                Ok(if alias.is_empty() { parse(text)? } else { parse(text)?.alias(alias) })
            };
            input.select = answer.select.iter().map(item).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Brings the rows with equal keys together, in order.
    fn arrange(&self, mut plan: Plan, keys: &[Expr], order: Vec<SortKey>, single_partition: bool) -> Plan {
        let ascending = |key: &Expr| SortKey { expr: key.clone(), descending: false, nulls_first: true };
        let by_keys: Vec<_> = keys.iter().map(ascending).collect();
        if single_partition {
            plan = plans::then(plan, Operator::Repartition(Partitioning::Coalesce(1)));
        } else if !keys.is_empty() {
            let ranges = Partitioning::Range { order: by_keys.clone(), partitions: self.default_partitions() };
            plan = plans::then(plan, Operator::Repartition(ranges));
        }
        let order = [by_keys, order].concat();
        if order.is_empty() { plan } else { plans::then(plan, Operator::SortWithinPartitions(order)) }
    }
}

fn result_fields(function: &PythonUdf) -> Result<&Fields> {
    let DataType::Struct(fields) = &function.return_type else {
        let message = format!("The function {} must return a struct, not {}.", function.name, function.return_type);
        return Err(Error::analysis("", message));
    };
    Ok(fields)
}
