//! From a name and typed arguments to a typed call: overloads, implicit casts and Spark's errors.

use std::fmt::Display;
use std::sync::Arc;

use firesteel_library::decimal::to_float;
use firesteel_types::{Config, DataType, Datum, Error, Field, Result};

use super::declaration::{Errors, Implementation};
use super::{Function, Param, Promotion, as_decimal, common_type, fold, registry, same_type};
use crate::casts::convert;
use crate::expr::Place;
use crate::{Call, Column, Expr, ExprKind};

/// Resolves a call of a scalar function or an operator.
pub fn call(name: &str, args: Vec<Expr>, config: &Config) -> Result<Expr> {
    Resolving::select(name, args, config)?.finish()
}

/// The parameters of a lambda that takes `count` of them and follows the arguments `before`.
/// Their names are for the caller to replace.
pub fn lambda_parameters(name: &str, before: &[Expr], count: usize, config: &Config) -> Result<Vec<Field>> {
    let (name, functions) = declarations(name)?;
    let takes_lambda = |function: &&&Function| matches!(function.param(before.len()), Some(Param::Lambda(_)));
    let Some((function, rule)) =
        functions.iter().find(takes_lambda).and_then(|function| Some((*function, function.lambda_rule?)))
    else {
        let message =
            format!("A lambda function should only be used in a higher order function, and `{name}` takes none here.");
        return Err(Error::analysis("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", message));
    };
    let mut call = Resolving::new(name, function, before.to_vec(), config);
    if before.first().is_some_and(|list| *list.data_type() == DataType::Null) {
        return Err(call.wrong_type(0, function.params[0].describe()));
    }
    call.coerce_arguments()?;
    let fields = rule(&mut call, count)?;
    if fields.len() == count { Ok(fields) } else { Err(wrong_lambda(fields.len(), count)) }
}

/// Puts the call as the user wrote it in a type error, which otherwise names only the function.
pub fn with_call_text(error: Error, text: &str) -> Error {
    match error.message.split_once(MISMATCH).filter(|_| error.condition.starts_with("DATATYPE_MISMATCH")) {
        Some((_, reason)) => Error { message: format!("Cannot resolve \"{text}{MISMATCH}{reason}"), ..error },
        None => error,
    }
}

const MISMATCH: &str = "\" due to data type mismatch: ";

/// A call of a function that is declared `plain`, with arguments that need no cast or check.
pub(crate) fn exact(name: &str, args: Vec<Expr>, data_type: DataType, nullable: bool, detail: i64) -> Expr {
    let (_, functions) = registry().named(name).expect("a declared function");
    let function = functions[0];
    let call = Call {
        function,
        mode: Mode::Ansi,
        time_zone: Arc::default(),
        detail,
        errors: function.errors,
        place: Place::default(),
    };
    Expr::new(ExprKind::Call(call), args, data_type, nullable)
}

fn declarations(name: &str) -> Result<(&'static str, &'static [&'static Function])> {
    registry().named(name).ok_or_else(|| Error::unsupported(format_args!("the function `{name}`")))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Ansi,
    Legacy,
    /// As ANSI, with NULL in place of an error.
    Try,
}

/// A call whose type is being worked out.
pub(crate) struct Resolving {
    /// As called, in lower case.
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub config: Config,
    pub mode: Mode,
    /// Reaches the body as [`super::Site::detail`].
    pub detail: i64,
    /// A rule clears this where the types or literals at hand rule out the declared errors.
    pub may_fail: bool,
    /// As declared, unless the types call for others.
    pub errors: Errors,
    /// What a cast converts to.
    pub target: DataType,
    pub(super) function: &'static Function,
}

impl Resolving {
    pub fn new(name: &'static str, function: &'static Function, args: Vec<Expr>, config: &Config) -> Resolving {
        let session = if config.ansi() { Mode::Ansi } else { Mode::Legacy };
        let mode = if function.try_name == Some(name) { Mode::Try } else { session };
        Resolving {
            name,
            args,
            config: config.clone(),
            mode,
            detail: 0,
            may_fail: true,
            errors: function.errors,
            target: DataType::Null,
            function,
        }
    }

    /// Picks the declaration and casts the arguments to its parameters.
    pub(super) fn select(name: &str, mut args: Vec<Expr>, config: &Config) -> Result<Resolving> {
        let (name, functions) = declarations(name)?;
        let function = overload(functions, &args, config).ok_or_else(|| wrong_count(name, functions, args.len()))?;
        args.extend_from_slice(function.defaults_after(args.len()));
        let mut call = Resolving::new(name, function, args, config);
        call.coerce_arguments()?;
        Ok(call)
    }

    fn coerce_arguments(&mut self) -> Result<()> {
        for position in 0..self.args.len() {
            let param = self.function.param(position).unwrap_or(Param::Any);
            if matches!(param, Param::Lambda(_)) && !matches!(self.args[position].kind(), ExprKind::Lambda(_)) {
                // A plain expression where a lambda belongs is one that ignores its parameters.
                self.args[position] = Expr::lambda(Vec::new(), self.arg(position));
            }
            match param.coerce(self.type_of(position), self.config.ansi()) {
                Some(target) => self.cast_arg(position, &target)?,
                None if param == Param::Orderable => return Err(self.unordered(self.type_of(position))),
                None => return Err(self.wrong_type(position, param.describe())),
            }
            if matches!(param, Param::Constant(_)) {
                self.constant(position)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Expr> {
        let function = self.function;
        let data_type = self.apply_type_rule()?;
        match &function.implementation {
            Implementation::Rewrite(rule) => rule(&mut self),
            Implementation::Strict(_) | Implementation::Lazy(_) => Ok(self.into_expr(data_type)),
            _ => Err(Error::internal(format_args!("`{}` is not a scalar function", self.name))),
        }
    }

    pub fn apply_type_rule(&mut self) -> Result<DataType> {
        match &self.function.type_rule {
            Some(rule) => rule(self),
            None => Ok(self.args.first().map_or(DataType::Null, |first| first.data_type().clone())),
        }
    }

    pub fn into_expr(self, data_type: DataType) -> Expr {
        let Resolving { function, args, detail, .. } = self;
        let errors = if self.may_fail { self.errors } else { Errors::Never };
        let (mode, time_zone) =
            if function.reads_settings { (self.mode, self.config.time_zone()) } else { (Mode::Ansi, "") };
        let call = Call { function, mode, time_zone: time_zone.into(), detail, errors, place: Place::default() };
        let nullable = function.nullability.map_or_else(|| args.iter().any(Expr::nullable), |rule| rule(&args));
        let nullable = nullable || call.turns_errors_to_null();
        Expr::new(ExprKind::Call(call), args, data_type, nullable)
    }
}

/// What rules use.
impl Resolving {
    pub fn type_of(&self, position: usize) -> &DataType {
        self.args[position].data_type()
    }

    pub fn arg(&self, position: usize) -> Expr {
        self.args[position].clone()
    }

    /// Resolves another function under the same settings.
    pub fn call(&self, name: &str, args: impl IntoIterator<Item = Expr>) -> Result<Expr> {
        call(name, args.into_iter().collect(), &self.config)
    }

    /// A call in this one's mode of a function with no type rule, whose arguments need no cast.
    pub fn internal(&self, name: &str, args: impl IntoIterator<Item = Expr>, result: DataType) -> Expr {
        let (name, functions) = registry().named(name).expect("a declared function");
        let call = Resolving::new(name, functions[0], args.into_iter().collect(), &self.config);
        Resolving { mode: self.mode, detail: self.detail, ..call }.into_expr(result)
    }

    /// Resolves a function of a list and of a lambda over its elements, or a map's keys and values.
    pub fn call_each<const N: usize>(
        &self,
        name: &str,
        list: Expr,
        body: impl FnOnce([Expr; N]) -> Result<Expr>,
    ) -> Result<Expr> {
        self.call_with_lambda(name, vec![list], body)
    }

    /// Resolves a function of `args` and then a lambda.
    pub fn call_with_lambda<const N: usize>(
        &self,
        name: &str,
        mut args: Vec<Expr>,
        body: impl FnOnce([Expr; N]) -> Result<Expr>,
    ) -> Result<Expr> {
        let parameters: Vec<_> =
            lambda_parameters(name, &args, N, &self.config)?.into_iter().map(Column::new).collect();
        let body = body(std::array::from_fn(|index| parameters[index].expr()))?;
        args.push(Expr::lambda(parameters, body));
        self.call(name, args)
    }

    /// An implicit cast. A number literal that widens to a long or a double stays a literal.
    pub fn cast(&self, value: &Expr, to: &DataType) -> Result<Expr> {
        let from = value.data_type();
        match (value.kind(), to) {
            _ if from == to => Ok(value.clone()),
            (ExprKind::Lambda(parameters), _) => Ok(Expr::lambda(parameters.clone(), self.cast(&value.args()[0], to)?)),
            (ExprKind::Literal(number), DataType::Long) if from.is_integral() => {
                Ok(Expr::literal(number.clone(), DataType::Long))
            }
            (ExprKind::Literal(number @ (Datum::Int(_) | Datum::Wide(_))), DataType::Double) if from.is_numeric() => {
                let (_, scale) = as_decimal(from).unwrap_or_default();
                Ok(Expr::double(to_float(number.as_wide().unwrap_or_default(), scale.into())))
            }
            _ => convert(value, to, if self.config.ansi() { Mode::Ansi } else { Mode::Legacy }, &self.config),
        }
    }

    pub fn cast_arg(&mut self, position: usize, to: &DataType) -> Result<()> {
        if !same_type(self.type_of(position), to) {
            self.args[position] = self.cast(&self.args[position], to)?;
        }
        Ok(())
    }

    /// The type that all of `types` meet in.
    pub fn meet<'a>(&self, types: impl IntoIterator<Item = &'a DataType>, promotion: Promotion) -> Option<DataType> {
        let ansi = self.config.ansi();
        let mut types: Vec<_> = types.into_iter().collect();
        if !ansi {
            // Two types that do not meet each other may both meet text.
            types.sort_by_key(|data_type| **data_type != DataType::String);
        }
        types.into_iter().try_fold(DataType::Null, |all, next| common_type(&all, next, promotion, ansi))
    }

    /// Casts the arguments at `positions` to the type that they meet in, and gives it.
    pub fn unify(&mut self, positions: impl Iterator<Item = usize> + Clone, promotion: Promotion) -> Result<DataType> {
        let types = || positions.clone().map(|position| self.type_of(position));
        let Some(common) = self.meet(types(), promotion) else {
            let mut names: Vec<_> = types().map(|data_type| format!("\"{}\"", data_type.sql())).collect();
            names.dedup();
            let reason =
                format!("Input to `{}` should all be the same type, but it's [{}].", self.name, names.join(", "));
            return Err(self.mismatch("DATA_DIFF_TYPES", reason));
        };
        positions.into_iter().try_for_each(|position| self.cast_arg(position, &common))?;
        Ok(common)
    }

    /// Computes an argument that must be the same for every row, and leaves a literal in its place.
    pub fn constant(&mut self, position: usize) -> Result<Datum> {
        let Some(value) = fold(&self.args[position])? else {
            let reason = format!(
                "The {} input should be a foldable \"{}\" expression.",
                ordinal(position),
                self.type_of(position).sql()
            );
            return Err(self.mismatch("NON_FOLDABLE_INPUT", reason));
        };
        self.args[position] = Expr::literal(value.clone(), self.type_of(position).clone());
        Ok(value)
    }

    /// A `DATATYPE_MISMATCH` error of this sub-condition.
    pub fn mismatch(&self, condition: &str, reason: impl Display) -> Error {
        let name = self.name.trim_start_matches('$');
        Error::analysis(format!("DATATYPE_MISMATCH.{condition}"), format!("Cannot resolve \"{name}{MISMATCH}{reason}"))
    }

    pub fn wrong_type(&self, position: usize, required: impl Display) -> Error {
        let (place, given) = (ordinal(position), self.type_of(position).sql());
        match &self.args[..] {
            [left, right] if self.function.is_infix() && same_type(left.data_type(), right.data_type()) => self
                .mismatch(
                    "BINARY_OP_WRONG_TYPE",
                    format!("the binary operator requires the input type \"{required}\", not \"{given}\"."),
                ),
            [_, _] if self.function.is_infix() => self.different_operands(),
            _ => self.mismatch(
                "UNEXPECTED_INPUT_TYPE",
                format!("The {place} parameter requires the \"{required}\" type, however it has the type \"{given}\"."),
            ),
        }
    }

    pub fn different_operands(&self) -> Error {
        let [left, right] = [0, 1].map(|position| self.type_of(position).sql());
        let reason = format!(
            "the left and right operands of the binary operator have incompatible types (\"{left}\" and \"{right}\")."
        );
        self.mismatch("BINARY_OP_DIFF_TYPES", reason)
    }

    pub fn unordered(&self, data_type: &DataType) -> Error {
        self.mismatch(
            "INVALID_ORDERING_TYPE",
            format!("The `{}` does not support ordering on type \"{}\".", self.name, data_type.sql()),
        )
    }

    pub fn out_of_range(&self, parameter: &str, range: &str) -> Error {
        self.mismatch("VALUE_OUT_OF_RANGE", format!("The `{parameter}` must be between {range}."))
    }

    /// `expected` is like `2` or `2n (n > 0)`.
    pub fn wrong_count(&self, expected: &str) -> Error {
        count_error(self.name, expected, self.args.len())
    }
}

impl Call {
    pub(crate) fn fails(&self) -> bool {
        matches!(
            (self.errors, self.mode),
            (Errors::Always, Mode::Legacy) | (Errors::Always | Errors::UnderAnsi | Errors::NullUnlessAnsi, Mode::Ansi)
        )
    }

    pub(super) fn turns_errors_to_null(&self) -> bool {
        self.errors != Errors::Never
            && (self.mode == Mode::Try || (self.mode, self.errors) == (Mode::Legacy, Errors::NullUnlessAnsi))
    }
}

/// The declaration that fits best, even if it does not fit; None if none takes so many arguments.
pub(super) fn overload(functions: &[&'static Function], args: &[Expr], config: &Config) -> Option<&'static Function> {
    let mut candidates = functions.iter().copied().filter(|function| function.takes(args.len()));
    if functions.len() == 1 {
        return candidates.next();
    }
    let ansi = config.ansi();
    candidates.min_by_key(|function| {
        let pairs =
            || args.iter().enumerate().filter_map(|(position, arg)| Some((function.param(position)?, arg.data_type())));
        let misfits = pairs().filter(|(param, given)| param.coerce(given, ansi).is_none()).count();
        (misfits, pairs().filter(|(param, given)| !param.accepts(given) && **given != DataType::Null).count())
    })
}

fn wrong_count(name: &str, functions: &[&Function], given: usize) -> Error {
    let least = functions.iter().map(|function| function.required).min().unwrap_or_default();
    let most = functions.iter().map(|function| function.params.len()).max().unwrap_or_default();
    let expected = match least {
        _ if functions.iter().any(|function| function.rest.is_some()) => format!("at least {least}"),
        _ if least == most => least.to_string(),
        _ => format!(
            "{:?}",
            (least..=most).filter(|count| functions.iter().any(|function| function.takes(*count))).collect::<Vec<_>>()
        ),
    };
    count_error(name, &expected, given)
}

fn count_error(name: &str, expected: &str, given: usize) -> Error {
    let message = format!("The `{name}` requires {expected} parameters but the actual number is {given}.");
    Error::analysis("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message)
}

fn wrong_lambda(expected: usize, given: usize) -> Error {
    let message =
        format!("Invalid lambda function call. A higher order function expects {expected} arguments, but got {given}.");
    Error::analysis("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", message)
}

fn ordinal(position: usize) -> String {
    ["first", "second", "third"].get(position).map_or_else(|| format!("{}th", position + 1), |word| (*word).to_owned())
}
