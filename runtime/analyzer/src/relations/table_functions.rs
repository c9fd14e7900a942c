//! Functions in a `FROM` clause, and `LATERAL VIEW`.

use std::rc::Rc;

use firesteel_functions::{fold, is_missing};
use firesteel_plan::JoinKind;
use firesteel_syntax::{Expression, ExpressionKind, FunctionBody, Relation, SqlFunction};
use firesteel_types::{DataType, Error, Field, Fields, Result, quote_name};

use super::{joins, partitioning, sources};
use crate::analyzed::{Analyzed, Output};
use crate::block::{Clause, Value, exprs_of};
use crate::errors::wrong_argument_count;
use crate::{Analyzer, Function, plans};

impl Analyzer<'_> {
    pub(super) fn table_function(&mut self, name: &[String], args: &[Expression]) -> Result<Analyzed> {
        match (self.catalog.function(name, |functions| &functions.table), name) {
            (Some(Function::PythonTable(function)), _) => return self.python_table(function, args),
            (Some(Function::Sql(function)), _) => {
                if let FunctionBody::Table { query, returns } = &function.body {
                    return Ok(self.sql_table(function, query, returns.as_ref(), args)?.qualified(name));
                }
            }
            (_, [own]) if own.eq_ignore_ascii_case("range") => return self.range(args),
            (_, [own]) if is_missing(&own.to_lowercase()) => {
                return Err(Error::unsupported(format_args!("the function `{own}`")));
            }
            (_, [own]) => {
                let one_row = Analyzed::of(plans::one_row()?);
                let mut block = self.block(&one_row, Clause::Other("a table function"));
                if let Some(values) = block.generator(&Expression::call(own, args.to_vec()), false, &[])? {
                    return Ok(Analyzed::sealed(block.plan_for(&exprs_of(&values)), outputs(values)));
                }
            }
            _ => {}
        }
        let message = format!("Could not resolve {} to a table-valued function.", quote_name(name));
        Err(Error::analysis("UNRESOLVABLE_TABLE_VALUED_FUNCTION", message))
    }

    fn range(&mut self, args: &[Expression]) -> Result<Analyzed> {
        let mut number = |arg: &Expression| {
            let value = self.standalone(arg)?;
            let number = fold(&self.builtins.cast(value.expr, &DataType::Long)?)?;
            number.and_then(|number| number.as_int()).ok_or_else(|| {
                let message = format!("The function `range` needs constant numbers, but got \"{}\".", value.text);
                Error::analysis("NON_FOLDABLE_ARGUMENT", message)
            })
        };
        match args.iter().map(&mut number).collect::<Result<Vec<_>>>()?[..] {
            [end] => sources::range(0, end, 1, None),
            [start, end] => sources::range(start, end, 1, None),
            [start, end, step] => sources::range(start, end, step, None),
            [start, end, step, partitions] => {
                sources::range(start, end, step, Some(partitioning::positive(partitions)?))
            }
            _ => Err(wrong_argument_count("range", "[1, 2, 3, 4]", args.len())),
        }
    }

    pub(crate) fn sql_table(
        &mut self,
        function: &SqlFunction,
        query: &Relation,
        returns: Option<&Fields>,
        args: &[Expression],
    ) -> Result<Analyzed> {
        let one_row = Analyzed::of(plans::one_row()?);
        let mut block = self.block(&one_row, Clause::Other("a table function"));
        let (parameters, _) = block.bind(function, args)?;
        let source = block.plan_for(&parameters.attributes.iter().map(|it| it.expr.clone()).collect::<Vec<_>>());
        let caller = self.enter(&function.name, "CYCLIC_FUNCTION_REFERENCE", Some(parameters))?;
        let body = self.relation(query);
        self.leave(caller);
        let body = body?;
        let fields = returns.map_or_else(|| body.plan.fields().to_vec(), |fields| fields.to_vec());
        if fields.len() != body.attributes().len() {
            let (name, declared, given) = (quote_name(&function.name), fields.len(), body.attributes().len());
            let message = format!("The function {name} declares {declared} columns, but its body gives {given}.");
            return Err(Error::analysis("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", message));
        }
        let output = |(value, field): (_, Field)| {
            Ok(Output::new(field.name, self.builtins.cast(value, &field.data_type)?, None))
        };
        let outputs = body.exprs().into_iter().zip(fields).map(output).collect::<Result<_>>()?;
        let plan = if plans::is_one_row(&source) {
            body.plan
        } else {
            joins::lateral(JoinKind::Inner, source, body.plan, None)?
        };
        Ok(Analyzed::sealed(plan, outputs))
    }

    pub(super) fn lateral_view(
        &mut self,
        input: &Relation,
        generator: &Expression,
        outer: bool,
        alias: Option<&String>,
        names: &[String],
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let mut block = self.block(&input, Clause::Other("LATERAL VIEW"));
        let Some(values) = block.generator(generator, outer, names)? else {
            let name =
                if let ExpressionKind::Call(call) = generator.kind() { call.name.as_str() } else { "The expression" };
            block.value(generator)?;
            let message = format!("{name} is not a generator, so it cannot stand in a LATERAL VIEW.");
            return Err(generator.origin().locate(Error::analysis("UNSUPPORTED_GENERATOR.NOT_GENERATOR", message)));
        };
        let plan = block.plan_for(&exprs_of(&values));
        let mut generated = outputs(values);
        for output in &mut generated {
            Rc::make_mut(&mut output.attribute).qualifier = alias.map(|alias| [alias.clone()].into());
        }
        Ok(input.project_from(plan, [input.kept(), generated].concat()))
    }
}

fn outputs(values: Vec<Value>) -> Vec<Output> {
    values.into_iter().map(|value| Output::new(value.output_name(), value.expr, None)).collect()
}
