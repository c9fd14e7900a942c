//! Functions defined by `CREATE FUNCTION .. RETURN`, whose bodies are inlined.

use std::rc::Rc;

use firesteel_functions::Column;
use firesteel_syntax::{Expression, ExpressionKind, SqlFunction};
use firesteel_types::{DataType, Error, Result, quote_name};

use super::{Block, Clause, Value, texts_of};
use crate::errors::{did_you_mean, wrong_argument_count};
use crate::scope::{Attribute, Scope};

impl Block<'_, '_> {
    pub(super) fn sql_function(
        &mut self,
        function: &SqlFunction,
        body: &Expression,
        returns: Option<&DataType>,
        args: &[Expression],
    ) -> Result<Value> {
        let (parameters, args) = self.bind(function, args)?;
        let caller = self.analyzer.enter(&function.name, "CYCLIC_FUNCTION_REFERENCE", Some(parameters))?;
        let scope = std::mem::take(&mut self.scope);
        let (aliases, hidden_lambdas) = (std::mem::take(&mut self.aliases), self.hidden_lambdas);
        self.hidden_lambdas = self.lambdas.len();
        let result = self.in_clause(Clause::Other("the body of a function"), |block| block.expr(body));
        (self.scope, self.aliases, self.hidden_lambdas) = (scope, aliases, hidden_lambdas);
        self.analyzer.leave(caller);
        let result = returns.into_iter().try_fold(result?, |result, to| self.builtins.cast(result, to))?;
        Ok(Value::new(result, format!("{}({})", function.name.join("."), texts_of(&args))))
    }

    /// The scope in which the parameters stand for the arguments, and those given in the parameters' order.
    pub fn bind(&mut self, function: &SqlFunction, args: &[Expression]) -> Result<(Rc<Scope>, Vec<Value>)> {
        let qualifier: Rc<[String]> = function.name.as_slice().into();
        let (mut attributes, mut values) = (vec![], vec![]);
        for (parameter, arg) in function.parameters.iter().zip(self.match_arguments(function, args)?) {
            let value = match (arg, &parameter.default) {
                (Some(arg), _) => self.value(arg)?,
                (None, Some(default)) => self.analyzer.standalone(default)?,
                (None, None) if args.iter().any(|arg| matches!(arg.kind(), ExpressionKind::NamedArgument(..))) => {
                    let message = format!(
                        "Cannot invoke routine {} because the parameter named {} is required.",
                        quote_name(&function.name),
                        quote_name(&[&parameter.name])
                    );
                    return Err(Error::analysis("REQUIRED_PARAMETER_NOT_FOUND", message));
                }
                (None, None) => return Err(wrong_count(function, args.len())),
            };
            let expr = self.builtins.cast(value.expr.clone(), &parameter.data_type)?;
            let mut attribute = Attribute::new(Column::holding(parameter.name.as_str(), &expr));
            (attribute.expr, attribute.qualifier) = (self.repeatable(expr), Some(qualifier.clone()));
            attributes.push(Rc::new(attribute));
            values.extend(arg.and(Some(value)));
        }
        Ok((Scope::new(attributes, vec![], None), values))
    }

    fn match_arguments<'e>(
        &self,
        function: &SqlFunction,
        args: &'e [Expression],
    ) -> Result<Vec<Option<&'e Expression>>> {
        let names = || function.parameters.iter().map(|parameter| parameter.name.as_str());
        let refuse = |condition: &str, problem: String| {
            Error::analysis(condition, format!("Cannot invoke routine {}: {problem}", quote_name(&function.name)))
        };
        let (mut matched, mut by_name) = (vec![None; function.parameters.len()], false);
        for (position, arg) in args.iter().enumerate() {
            let (at, value) = match arg.kind() {
                ExpressionKind::NamedArgument(name, value) => {
                    by_name = true;
                    let at = names().position(|it| self.analyzer.spelling.same(it, name)).ok_or_else(|| {
                        let suggestion = did_you_mean(std::slice::from_ref(name), names().map(|it| vec![it]));
                        refuse("UNRECOGNIZED_PARAMETER_NAME", format!("it has no parameter `{name}`.{suggestion}"))
                    })?;
                    (at, value)
                }
                _ if by_name => {
                    let problem = "a positional argument follows a named one.".to_owned();
                    return Err(refuse("UNEXPECTED_POSITIONAL_ARGUMENT", problem));
                }
                _ => (position, arg),
            };
            if matched.get_mut(at).ok_or_else(|| wrong_count(function, args.len()))?.replace(value).is_some() {
                let problem = format!("the parameter `{}` is given twice.", function.parameters[at].name);
                return Err(refuse("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", problem));
            }
        }
        Ok(matched)
    }
}

fn wrong_count(function: &SqlFunction, given: usize) -> Error {
    wrong_argument_count(&function.name.join("."), &function.parameters.len().to_string(), given)
}
