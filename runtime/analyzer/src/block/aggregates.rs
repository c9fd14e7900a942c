//! Calls of aggregate functions, each an expression over the columns of primitive accumulations.

use firesteel_functions::{self as functions, AggregateCall, Column, Expr, Kind, Part, WithinGroup};
use firesteel_plan::{Accumulation, Operator, Plan, WindowCall};
use firesteel_syntax::{Call, Expression, ExpressionKind};
use firesteel_types::{DataType, Error, Field, Result};
use foldhash::{HashMap, HashSet};

use super::calls::Callee;
use super::grouping::GroupingCall;
use super::windows::{Over, sort_text};
use super::{Block, Clause, Value};
use crate::{Function, plans};

/// What a block's aggregate calls need computed for each group.
#[derive(Default)]
pub struct Aggregates {
    pub accumulations: Vec<(Accumulation, Column)>,
    known: HashMap<Accumulation, Expr>,
    pub python: Vec<(Expr, Column)>,
    pub grouping_calls: Vec<GroupingCall>,
    keys: HashSet<Expr>,
    called: bool,
    inside_call: bool,
}

impl Aggregates {
    pub fn is_inside_call(&self) -> bool {
        self.inside_call
    }

    pub fn set_keys(&mut self, keys: &[Expr]) {
        (self.keys, self.called) = (keys.iter().cloned().collect(), true);
    }

    pub fn is_key(&self, expr: &Expr) -> bool {
        self.keys.contains(expr)
    }

    /// The expressions over the input's rows.
    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        let primitive = self.accumulations.iter().flat_map(|(it, _)| [&it.argument].into_iter().chain(&it.filter));
        primitive.chain(self.python.iter().map(|(call, _)| call))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.accumulations.iter().map(|(_, column)| column).chain(self.python.iter().map(|(_, column)| column))
    }

    pub fn python_column(&mut self, call: Expr) -> Expr {
        let known = self.python.iter().position(|(known, _)| *known == call).unwrap_or_else(|| {
            self.python.push((call.clone(), Column::holding("aggregate", &call)));
            self.python.len() - 1
        });
        self.python[known].1.expr()
    }

    pub fn column(&mut self, accumulation: Accumulation, field: Field) -> Expr {
        let add = |accumulation: &Accumulation| {
            let column = Column::new(field);
            self.accumulations.push((accumulation.clone(), column.clone()));
            column.expr()
        };
        self.known.entry(accumulation).or_insert_with_key(add).clone()
    }

    pub fn plan(&self, input: Plan, keys: Vec<Expr>, mut columns: Vec<Column>) -> Result<Plan> {
        let operator = match (self.accumulations.as_slice(), self.python.as_slice()) {
            (own, []) => Operator::Aggregate { keys, accumulations: own.iter().map(|(it, _)| it.clone()).collect() },
            ([], python) => {
                Operator::PythonAggregate { keys, calls: python.iter().map(|(it, _)| it.clone()).collect() }
            }
            _ => {
                let message =
                    "A Python aggregate function cannot be invoked together with built-in aggregate functions.";
                return Err(Error::analysis("INVALID_PANDAS_UDF_PLACEMENT", message));
            }
        };
        columns.extend(self.columns().cloned());
        Ok(Plan::new(operator, vec![input], columns))
    }
}

impl Block<'_, '_> {
    pub fn is_aggregate(&self) -> bool {
        self.aggregates.called
    }

    /// A built-in aggregate function over the groups.
    pub fn aggregate(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        self.accumulate(name, AggregateCall { args, ..AggregateCall::default() }, None, None)
    }

    pub fn count_distinct(&mut self, value: Expr) -> Result<Expr> {
        self.accumulate(
            "count",
            AggregateCall { args: vec![value], distinct: true, ..AggregateCall::default() },
            None,
            None,
        )
    }

    pub(super) fn window_aggregate(&mut self, name: &str, args: Vec<Expr>, over: &Over) -> Result<Expr> {
        self.accumulate(name, AggregateCall { args, ..AggregateCall::default() }, None, Some(over))
    }

    /// The function before `OVER`, if it is not a ranking function.
    pub(super) fn aggregate_over(&mut self, function: &Expression, over: &Over) -> Result<Value> {
        match function.kind() {
            ExpressionKind::Python { function, args } if function.eval_type.is_aggregate() => {
                return self.python_call(function, args, Some(over));
            }
            ExpressionKind::Call(call) => match self.analyzer.callee(call) {
                Callee::Builtin(Kind::Aggregate) => return self.aggregate_call(call, Some(over)),
                Callee::Defined(Function::Python(function)) if function.eval_type.is_aggregate() => {
                    return self.python_call(function, &call.args, Some(over));
                }
                _ => {}
            },
            _ => {}
        }
        let message = format!("Expression \"{}\" not supported within a window function.", self.value(function)?.text);
        Err(Error::analysis("UNSUPPORTED_EXPR_FOR_WINDOW", message))
    }

    pub(super) fn aggregate_call(&mut self, call: &Call, over: Option<&Over>) -> Result<Value> {
        let resolve = |block: &mut Self| {
            let args = match call.args.as_slice() {
                [only] if !call.distinct && call.name.eq_ignore_ascii_case("count") && is_plain_star(only) => {
                    vec![Value::new(Expr::int(1), "1".to_owned())]
                }
                args => block.values(args)?,
            };
            let filter = call.filter.as_ref().map(|filter| block.value(filter)).transpose()?;
            let order = call.within_group.iter().map(|key| block.value(&key.value)).collect::<Result<Vec<_>>>()?;
            Ok((args, filter, order))
        };
        let (args, filter, order) = if over.is_some() { resolve(self) } else { self.inside_aggregate(resolve) }?;
        if over.is_none() && self.reads_only_outer_query(&args) {
            return Err(Error::unsupported("an aggregate of the enclosing query's columns inside a subquery"));
        }
        let is_ordered_list = !order.is_empty() && call.name.eq_ignore_ascii_case("string_agg");
        let (args, mut text) = self.spell(if is_ordered_list { "listagg" } else { &call.name }, args, call.distinct);
        let (mut within_group, mut order_texts) = (vec![], vec![]);
        for (value, key) in order.into_iter().zip(&call.within_group) {
            order_texts.push(match call.name.to_lowercase().as_str() {
                "listagg" | "string_agg" => sort_text(&value.text, key),
                // Spark shows the direction of `mode` reversed.
                name if key.descending != (name == "mode") => format!("{} DESC", value.text),
                _ => value.text,
            });
            within_group.push(WithinGroup {
                expr: value.expr,
                descending: key.descending,
                nulls_first: key.nulls_first,
            });
        }
        if !order_texts.is_empty() {
            text += &format!(" WITHIN GROUP (ORDER BY {})", order_texts.join(", "));
        }
        if let Some(filter) = &filter {
            text += &format!(" FILTER (WHERE {})", filter.text);
            if *filter.expr.data_type() != DataType::Boolean {
                let message = format!("The FILTER expression \"{}\" is not of type boolean.", filter.text);
                return Err(Error::analysis("INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", message));
            }
        }
        match over {
            None => self.allow_aggregate(&text)?,
            Some(_) if call.distinct => {
                let message = format!("Distinct window functions are not supported: \"{text}\".");
                return Err(Error::analysis("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", message));
            }
            Some(_) => {}
        }
        let resolved = AggregateCall { args, distinct: call.distinct, ignore_nulls: call.ignore_nulls, within_group };
        let expr = self.accumulate(&call.name, resolved, filter.map(|filter| filter.expr), over);
        Ok(Value::new(expr.map_err(|error| functions::with_call_text(error, &text))?, text))
    }

    /// In SQL, such an aggregate is over the enclosing query's groups.
    fn reads_only_outer_query(&self, args: &[Value]) -> bool {
        if self.analyzer.outer.is_empty() || self.clause != Clause::Where {
            return false;
        }
        let read = plans::columns_read(args.iter().map(|arg| &arg.expr));
        !read.is_empty() && self.scope.attributes.iter().all(|attribute| !read.contains(&attribute.column.id))
    }

    pub(super) fn accumulate(
        &mut self,
        name: &str,
        call: AggregateCall,
        filter: Option<Expr>,
        over: Option<&Over>,
    ) -> Result<Expr> {
        if let Some(over) = over.filter(|over| over.is_whole_partition() && self.collects(name, &call)) {
            return self.once_for_each_partition(name, call, filter, over);
        }
        let (config, mut failure) = (self.builtins.config, None);
        let expr = functions::aggregate(name, call, config, &mut |part: Part| {
            let Part { accumulator, argument, filter: own_filter, distinct, field } = part;
            let filter = Expr::all(filter.iter().cloned().chain(own_filter));
            let accumulation = Accumulation { accumulator, argument, filter, distinct };
            let Some(over) = over else { return self.aggregates.column(accumulation, field) };
            let call = WindowCall::Accumulate { accumulation, frame: over.frame.clone() };
            self.window_column(over, call, field.clone()).unwrap_or_else(|error| {
                failure = Some(error);
                Column::new(field).expr()
            })
        });
        failure.map_or(expr, Err)
    }

    /// Resolves the arguments of an aggregate call, which read the rows and not the groups.
    pub(super) fn inside_aggregate<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.aggregates.inside_call, true);
        let resolved = resolve(self);
        self.aggregates.inside_call = outer;
        resolved
    }

    pub(super) fn allow_aggregate(&mut self, text: &str) -> Result<()> {
        if self.aggregates.inside_call {
            let message =
                format!("The aggregate function \"{text}\" cannot be the argument of another. Use a subquery.");
            return Err(Error::analysis("NESTED_AGGREGATE_FUNCTION", message));
        }
        if self.clause != Clause::Select && !self.clause.follows_select_list() {
            return Err(self.clause.refuse("aggregate", text));
        }
        self.aggregates.called = true;
        Ok(())
    }
}

fn is_plain_star(expression: &Expression) -> bool {
    matches!(expression.kind(), ExpressionKind::Star { target, except, .. } if target.is_empty() && except.is_empty())
}
