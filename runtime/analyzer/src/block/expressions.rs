//! Resolves one expression, and spells its name.

use firesteel_functions::{self as functions, CastMode, Column, Expr};
use firesteel_syntax::{self as syntax, Expression, ExpressionKind, Origin};
use firesteel_types::{DataType, Error, ErrorClass, Field, Result, with_stack};

use super::{Block, Clause, Value, exprs_of};
use crate::errors::{quoted_type, type_mismatch, unresolved_column};

impl Block<'_, '_> {
    pub fn value(&mut self, expression: &Expression) -> Result<Value> {
        let origin = expression.origin();
        let value = with_stack(|| self.resolve(expression)).map_err(|error| origin.locate(error))?;
        Ok(if *origin == Origin::Unknown { value } else { Value { expr: value.expr.placed(origin), ..value } })
    }

    pub fn expr(&mut self, expression: &Expression) -> Result<Expr> {
        Ok(self.value(expression)?.expr)
    }

    /// Expands stars.
    pub fn exprs(&mut self, expressions: &[Expression]) -> Result<Vec<Expr>> {
        Ok(exprs_of(&self.values(expressions)?))
    }

    pub fn condition(&mut self, expression: &Expression) -> Result<Expr> {
        let Value { expr, text, .. } = self.value(expression)?;
        if matches!(expr.data_type(), DataType::Boolean | DataType::Null) {
            return self.builtins.cast(expr, &DataType::Boolean);
        }
        let detail = format!("A condition must be \"BOOLEAN\", not {}.", quoted_type(expr.data_type()));
        Err(expression.origin().locate(match self.clause {
            Clause::On => {
                Error::analysis("JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", format!("\"{text}\" is invalid. {detail}"))
            }
            _ => type_mismatch("FILTER_NOT_BOOLEAN", &text, &detail),
        }))
    }

    fn resolve(&mut self, expression: &Expression) -> Result<Value> {
        use ExpressionKind::*;
        if let Some(key) = self.key_hidden_by_alias(expression) {
            return Ok(key);
        }
        match expression.kind() {
            Literal(value, data_type) => Ok(self.literal(Expr::literal(value.clone(), data_type.clone()))),
            TypedLiteral(text, data_type) => self.typed_literal(text, data_type),
            Column { name, plan_id } => self.column(name, *plan_id),
            LambdaVariable(name) => {
                let parameter = self.lambda_parameter(&name[0]).ok_or_else(|| unresolved_column(name, &self.scope))?;
                self.fields_of(parameter, &name[1..])
            }
            Call(call) => self.call(call),
            Python { function, args } => self.python_call(function, args, None),
            Cast { value, to, mode } => self.cast(value, to, *mode),
            Alias { value, names, metadata } => {
                let [name] = names.as_slice() else {
                    return Err(Error::analysis(
                        "MULTI_ALIAS_WITHOUT_GENERATOR",
                        "Only a generator takes several aliases.",
                    ));
                };
                let value = self.value(value)?;
                let (text, metadata) = (format!("{} AS {name}", value.text), metadata.clone().or(value.metadata));
                let metadata = metadata.filter(|metadata| &**metadata != "{}");
                Ok(Value { name: Some(name.as_str().into()), metadata, ..Value::new(value.expr, text) })
            }
            Extract { value, key } => {
                let (value, key) = (self.value(value)?, self.value(key)?);
                self.extract(value, key)
            }
            UpdateField { target, path, value } => self.update_field(target, path, value.as_ref()),
            Window { function, window } => self.window(function, window),
            ScalarSubquery(query) => self.scalar_subquery(query),
            Exists(query) => self.exists(query),
            InSubquery { values, query } => self.in_subquery(values, query),
            Ordinal(position) => Ok(self.literal(Expr::int(*position as i32))),
            Star { .. } | Regex { .. } => {
                match <[Value; 1]>::try_from(self.values(std::slice::from_ref(expression))?) {
                    Ok([only]) => Ok(only),
                    Err(_) => {
                        Err(Error::analysis("INVALID_USAGE_OF_STAR_OR_REGEX", "Invalid usage of '*' in an expression."))
                    }
                }
            }
            Lambda { .. } => Err(Error::analysis(
                "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                "A lambda function should only be used in a higher order function.",
            )),
            NamedArgument(name, _) => {
                let message = format!("This function does not take named arguments, but got `{name}`.");
                Err(Error::analysis("NAMED_PARAMETERS_NOT_SUPPORTED", message))
            }
            SortOrder(_) | TableArgument { .. } | PartitionId(_) => {
                let message = format!(
                    "A sort order or a table is not a value, so it cannot stand here in {}.",
                    self.clause.name()
                );
                Err(Error::analysis("UNSUPPORTED_EXPR_FOR_OPERATOR", message))
            }
        }
    }

    fn literal(&self, literal: Expr) -> Value {
        let zone = self.builtins.config.time_zone();
        let text = literal.as_literal().map(|value| functions::literal_text(value, literal.data_type(), zone));
        Value::new(literal, text.unwrap_or_default())
    }

    fn typed_literal(&self, text: &str, data_type: &DataType) -> Result<Value> {
        let value = functions::fold(&self.builtins.cast_as(CastMode::Try, Expr::text(text), data_type)?)?;
        let value = value.filter(|value| !value.is_null()).ok_or_else(|| {
            let message = format!("The value of the typed literal {} is invalid: '{text}'.", quoted_type(data_type));
            Error::new(ErrorClass::Parse, "INVALID_TYPED_LITERAL", message)
        })?;
        Ok(self.literal(Expr::literal(value, data_type.clone())))
    }

    /// A cast of a column or an alias takes its name, and a cast to a nested type does not show in a name.
    fn cast(&mut self, operand: &Expression, to: &DataType, mode: syntax::CastMode) -> Result<Value> {
        let value = self.value(operand)?;
        let (mode, word) = match mode {
            syntax::CastMode::Session => (CastMode::Session, "CAST"),
            syntax::CastMode::Legacy => (CastMode::Legacy, "CAST"),
            syntax::CastMode::Ansi => (CastMode::Ansi, "CAST"),
            syntax::CastMode::Try => (CastMode::Try, "TRY_CAST"),
        };
        let text = match self.in_python_call {
            true => format!("{}({} as {to})", word.to_lowercase(), value.text),
            false => format!("{word}({} AS {})", value.text, to.sql()),
        };
        let expr =
            self.builtins.cast_as(mode, value.expr, to).map_err(|error| functions::with_call_text(error, &text))?;
        let named = value.source.is_some() || matches!(operand.kind(), ExpressionKind::Alias { .. });
        let text = if to.is_nested() && !self.in_python_call { value.text } else { text };
        Ok(Value { cast_of: value.name.filter(|_| named), ..Value::new(expr, text) })
    }

    pub(super) fn extract(&self, value: Value, key: Value) -> Result<Value> {
        let expr = functions::extract(&value.expr, &key.expr, self.builtins.config);
        let (subscript, dotted) = (format!("{}[{}]", value.text, key.text), format!("{}.{}", value.text, key.text));
        let expr = expr.map_err(|error| functions::with_call_text(error, &subscript))?;
        let is_field = match value.expr.data_type() {
            DataType::Array { .. } => *expr.data_type() != value.expr.data_type().element().unwrap_or(DataType::Null),
            other => matches!(other, DataType::Struct(_)),
        };
        let metadata = expr.as_field().and_then(|(record, at)| match record.data_type() {
            DataType::Struct(fields) => fields[at].metadata.clone(),
            _ => None,
        });
        Ok(Value { metadata, ..Value::new(expr, if is_field { dotted } else { subscript }) })
    }

    fn update_field(&mut self, target: &Expression, path: &[String], value: Option<&Expression>) -> Result<Value> {
        let target = self.value(target)?;
        let value = value.map(|value| self.value(value)).transpose()?;
        let change =
            value.as_ref().map_or_else(|| "dropfield()".to_owned(), |value| format!("WithField({})", value.text));
        let text = format!("update_fields({}, {change})", target.text);
        let expr = functions::update_field(&target.expr, path, value.as_ref().map(|it| &it.expr), self.builtins.config);
        Ok(Value::new(expr.map_err(|error| functions::with_call_text(error, &text))?, text))
    }

    /// A lambda that is the next argument of the function `name`.
    pub(super) fn lambda(
        &mut self,
        name: &str,
        before: &[Value],
        names: &[String],
        body: &Expression,
    ) -> Result<Value> {
        let spelling = self.analyzer.spelling;
        if names.iter().enumerate().any(|(at, name)| names[..at].iter().any(|other| spelling.same(name, other))) {
            let message = format!("The lambda function has duplicate arguments ({}).", names.join(", "));
            return Err(Error::analysis("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", message));
        }
        let fields = functions::lambda_parameters(name, &exprs_of(before), names.len(), self.builtins.config)?;
        let depth = self.lambdas.len();
        for (field, name) in fields.into_iter().zip(names) {
            let field = Field { name: name.as_str().into(), ..field };
            let parameter = self.lambda_parameters.entry((depth, field.clone())).or_insert_with(|| Column::new(field));
            self.lambdas.push(parameter.clone());
        }
        let body = self.value(body);
        let (parameters, body) = (self.lambdas.split_off(depth), body?);
        let text = format!("lambdafunction({}{})", body.text, ", namedlambdavariable()".repeat(parameters.len()));
        Ok(Value::new(Expr::lambda(parameters, body.expr), text))
    }
}
