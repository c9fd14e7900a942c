//! Finds the function that a call names.

use std::sync::Arc;

use firesteel_files::FileTable;
use firesteel_functions::{self as functions, Expr, ExprKind, Kind, PythonCall};
use firesteel_plan::{Bound, Frame, SortKey, WindowCall};
use firesteel_syntax::{Call, Expression, ExpressionKind, FunctionBody};
use firesteel_types::{DataType, Error, Field, PythonUdf, Result, quote_name};

use super::ranking::RANKING_FUNCTIONS;
use super::windows::Over;
use super::{Block, Clause, Value, exprs_of, texts_of};
use crate::errors::did_you_mean;
use crate::{Analyzer, CATALOG_NAME, Function};

/// An argument's name if it has one, and its value.
pub fn split_keyword(arg: &Expression) -> (Option<String>, &Expression) {
    match arg.kind() {
        ExpressionKind::NamedArgument(name, value) => (Some(name.clone()), value),
        _ => (None, arg),
    }
}

/// What a call refers to.
pub enum Callee<'a> {
    Defined(&'a Function),
    Builtin(Kind),
    /// Either one that the analyzer handles itself, or none.
    Other,
}

impl<'a> Analyzer<'a> {
    /// A built-in function wins over one that the user defined.
    pub(crate) fn callee(&self, call: &Call) -> Callee<'a> {
        let builtin = call.qualifier.is_empty().then(|| functions::lookup(&call.name)).flatten();
        let defined = || self.catalog.function(&full_name(call), |functions| &functions.scalar).map(Callee::Defined);
        builtin.map(Callee::Builtin).or_else(defined).unwrap_or(Callee::Other)
    }
}

fn full_name(call: &Call) -> Vec<String> {
    call.qualifier.iter().chain([&call.name]).cloned().collect()
}

impl Block<'_, '_> {
    pub(super) fn call(&mut self, call: &Call) -> Result<Value> {
        let callee = self.analyzer.callee(call);
        if !matches!(callee, Callee::Builtin(Kind::Aggregate)) {
            refuse_aggregate_syntax(call)?;
        }
        match callee {
            Callee::Defined(Function::Python(function)) => self.python_call(function, &call.args, None),
            Callee::Defined(Function::Sql(function))
                if let FunctionBody::Scalar { value, returns } = &function.body =>
            {
                self.sql_function(function, value, returns.as_ref(), &call.args)
            }
            Callee::Builtin(Kind::Aggregate) => self.aggregate_call(call, None),
            Callee::Builtin(Kind::Generator) => {
                let message = format!(
                    "The generator {} cannot be nested in an expression, and must be an item of a select list.",
                    call.name
                );
                let nested = self.clause == Clause::Select;
                let kind = if nested { "NESTED_IN_EXPRESSIONS" } else { "OUTSIDE_SELECT" };
                Err(Error::analysis(format!("UNSUPPORTED_GENERATOR.{kind}"), message))
            }
            _ if call.name.eq_ignore_ascii_case("struct") => self.structure(&call.args),
            _ if call.name.eq_ignore_ascii_case("arrays_zip") => self.arrays_zip(&call.args),
            Callee::Builtin(Kind::Scalar) => self.scalar_call(call),
            _ => self.own_function(call),
        }
    }

    fn scalar_call(&mut self, call: &Call) -> Result<Value> {
        let mut args = Vec::with_capacity(call.args.len());
        for arg in &call.args {
            match arg.kind() {
                ExpressionKind::Lambda { parameters, body } => {
                    args.push(self.lambda(&call.name, &args, parameters, body)?)
                }
                _ => self.add_values(arg, &mut args)?,
            }
        }
        self.apply(&call.name, args)
    }

    fn apply(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        let (exprs, text) = self.spell(name, args, false);
        let expr = self.builtins.call(name, exprs).map_err(|error| functions::with_call_text(error, &text))?;
        Ok(Value::new(self.once_if_of_partition(expr)?, text))
    }

    /// The arguments, and the text of the call.
    pub(super) fn spell(&self, name: &str, args: Vec<Value>, distinct: bool) -> (Vec<Expr>, String) {
        let (exprs, texts): (Vec<_>, Vec<_>) = args.into_iter().map(|arg| (arg.expr, arg.text)).unzip();
        let text = functions::display(name, &texts, &exprs, distinct, self.builtins.config);
        (exprs, text)
    }

    /// The functions that depend on the query around them, or on the session.
    fn own_function(&mut self, call: &Call) -> Result<Value> {
        let name = if call.qualifier.is_empty() { call.name.to_lowercase() } else { String::new() };
        let args = |block: &mut Self| block.values(&call.args);
        let constant = |text: &str, shown: &str| Ok(Value::new(Expr::text(text), format!("{shown}()")));
        match name.as_str() {
            "grouping" | "grouping_id" => args(self).and_then(|args| self.grouping_call(&name, args)),
            "window" | "session_window" => args(self).and_then(|args| self.time_window(&name, &args)),
            "window_time" => args(self).and_then(|args| self.window_time(&args)),
            "current_database" | "current_schema" => {
                constant(&self.analyzer.catalog.current_database, "current_schema")
            }
            "current_catalog" => constant(CATALOG_NAME, &name),
            "current_user" | "session_user" | "user" => constant(&user_name(), &name),
            "input_file_name" => {
                let file = self.file_field(FileTable::input_file_position).map_or_else(|| Expr::text(""), |it| it.expr);
                Ok(Value::new(file, format!("{name}()")))
            }
            "distributed_sequence_id" => Ok(Value::new(self.row_index()?, format!("{name}()"))),
            _ if RANKING_FUNCTIONS.contains(&name.as_str()) => {
                let message = format!("Window function \"{name}\" requires an OVER clause.");
                Err(Error::analysis("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", message))
            }
            _ => Err(self.unknown_function(call)),
        }
    }

    /// A function that SQL may call without brackets.
    pub(super) fn bare_function(&mut self, name: &str) -> Result<Value> {
        let name = if name.eq_ignore_ascii_case("grouping__id") { "grouping_id" } else { name };
        self.call(&Call { name: name.to_owned(), ..Call::default() })
    }

    fn structure(&mut self, args: &[Expression]) -> Result<Value> {
        let values = self.field_values(args)?;
        let field = |(at, value): (usize, &Value)| {
            let name = value.name.clone().unwrap_or_else(|| format!("col{}", at + 1).into());
            let field = Field::new(name, value.expr.data_type().clone(), value.expr.nullable());
            Field { metadata: value.metadata.clone(), ..field }
        };
        let expr = Expr::structure_of(values.iter().enumerate().map(field).collect(), exprs_of(&values));
        Ok(Value::new(expr, format!("struct({})", texts_of(&values))))
    }

    fn arrays_zip(&mut self, args: &[Expression]) -> Result<Value> {
        let values = self.field_values(args)?;
        let names: Vec<_> = values.iter().map(|value| value.name.clone()).collect();
        let Value { expr, text, .. } = self.apply("arrays_zip", values)?;
        let Some(DataType::Struct(fields)) = expr.data_type().element() else { return Ok(Value::new(expr, text)) };
        let rename =
            |(field, name): (&Field, Option<_>)| Field { name: name.unwrap_or(field.name.clone()), ..field.clone() };
        let element = DataType::Struct(fields.iter().zip(names).map(rename).collect());
        Ok(Value::new(expr.with_type(DataType::array(element, false), expr.nullable()), text))
    }

    /// The arguments of a function that names struct fields after them.
    fn field_values(&mut self, args: &[Expression]) -> Result<Vec<Value>> {
        let mut values = vec![];
        for arg in args {
            self.add_values(arg, &mut values)?;
            if let ExpressionKind::Extract { key, .. } = arg.kind()
                && let ExpressionKind::Literal(name, DataType::String) = key.kind()
                && let Some(extracted) = values.last_mut()
            {
                extracted.name = name.as_str().map(Arc::from);
            }
        }
        Ok(values)
    }

    /// The row's position in the whole input, counted from 0.
    fn row_index(&mut self) -> Result<Expr> {
        let id = self.builtins.call("monotonically_increasing_id", vec![])?;
        let order = vec![SortKey { expr: self.repeatable(id), descending: false, nulls_first: true }];
        let over = Over { partition: vec![], order, frame: Frame { start: Bound::Unbounded, end: Bound::Rows(0) } };
        let number = self.window_column(&over, WindowCall::RowNumber, Field::new("index", DataType::Integer, false))?;
        self.builtins.call("-", vec![number, Expr::long(1)])
    }

    fn unknown_function(&self, call: &Call) -> Error {
        let name = full_name(call);
        if self.analyzer.catalog.function(&name, |functions| &functions.table).is_some() {
            let message = format!("{} is a table function. Call it in the FROM clause.", quote_name(&name));
            return Error::analysis("NOT_A_SCALAR_FUNCTION", message);
        }
        let temporary = self.analyzer.catalog.functions.scalar.iter().map(|(name, _)| name);
        let words = functions::names().filter(|name| name.starts_with(char::is_alphabetic));
        let builtin = words.chain(RANKING_FUNCTIONS).map(|name| -> &str { name });
        let suggestion = did_you_mean(&name, builtin.chain(temporary).map(|name| vec![name]));
        let message =
            format!("Cannot resolve routine {}: firesteel has no such function.{suggestion}", quote_name(&name));
        Error::analysis("UNRESOLVED_ROUTINE", message)
    }

    /// A scalar UDF, or an aggregate one over groups or over a window.
    pub(super) fn python_call(
        &mut self,
        function: &Arc<PythonUdf>,
        args: &[Expression],
        over: Option<&Over>,
    ) -> Result<Value> {
        let resolve = |block: &mut Self| {
            let (mut values, mut keywords) = (vec![], vec![]);
            for (keyword, arg) in args.iter().map(split_keyword) {
                block.add_values(arg, &mut values)?;
                if let (Some(keyword), Some(value)) = (&keyword, values.last_mut()) {
                    value.text = format!("{keyword} => {}", value.text);
                }
                keywords.resize(values.len(), keyword);
            }
            Ok((values, keywords))
        };
        let groups = function.eval_type.is_aggregate() && over.is_none();
        let outer = std::mem::replace(&mut self.in_python_call, true);
        let resolved = if groups { self.inside_aggregate(resolve) } else { resolve(self) };
        self.in_python_call = outer;
        let (values, keywords) = resolved?;
        check_keywords(&function.name, &keywords)?;
        let text = format!("{}({})", function.name, texts_of(&values));
        let kind = ExprKind::Python(PythonCall { chain: vec![function.clone()], keywords });
        let call = Expr::new(kind, exprs_of(&values), function.return_type.clone(), true);
        if self.lambdas.iter().any(|parameter| call.columns().contains(&parameter.id)) {
            let message = format!("The feature is not supported: Lambda function with Python UDF \"{text}\".");
            return Err(Error::analysis("UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF", message));
        }
        let expr = match over {
            Some(over) => {
                let field = Field::new(function.name.as_str(), function.return_type.clone(), true);
                self.window_column(over, WindowCall::Python { call, frame: over.frame.clone() }, field)?
            }
            None if groups => self.allow_aggregate(&text).map(|()| self.aggregates.python_column(call))?,
            None => call,
        };
        Ok(Value::new(expr, text))
    }
}

/// As Spark finds it on one machine.
fn user_name() -> String {
    ["SPARK_USER", "USER", "LOGNAME"].iter().find_map(|variable| std::env::var(variable).ok()).unwrap_or_default()
}

fn check_keywords(function: &str, keywords: &[Option<String>]) -> Result<()> {
    let named = keywords.iter().position(Option::is_some).map_or(&[][..], |first| &keywords[first..]);
    for (at, keyword) in named.iter().enumerate() {
        let (condition, problem) = match keyword {
            None => ("UNEXPECTED_POSITIONAL_ARGUMENT", "a positional argument follows a named one".to_owned()),
            Some(name) if named[..at].contains(keyword) => (
                "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                format!("`{name}` is given twice"),
            ),
            Some(_) => continue,
        };
        return Err(Error::analysis(condition, format!("Cannot invoke routine `{function}`: {problem}.")));
    }
    Ok(())
}

fn refuse_aggregate_syntax(call: &Call) -> Result<()> {
    let used = [
        (call.distinct, "DISTINCT"),
        (call.filter.is_some(), "FILTER CLAUSE"),
        (
            call.ignore_nulls == Some(true) && !RANKING_FUNCTIONS.contains(&call.name.to_lowercase().as_str()),
            "IGNORE NULLS",
        ),
        (!call.within_group.is_empty(), "WITHIN GROUP (ORDER BY ...)"),
    ];
    used.into_iter().find(|(used, _)| *used).map_or(Ok(()), |(_, syntax)| {
        let message = format!("Invalid SQL syntax: The function `{}` does not support {syntax}.", call.name);
        Err(Error::analysis("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", message))
    })
}
