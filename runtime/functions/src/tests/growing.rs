//! Grows random expressions from the declarations alone.

use firesteel_types::{Config, DataType};

use super::samples::{Sampler, types};
use crate::framework::{Function, Kind, Param, registry};
use crate::{CastMode, Column, Expr, call, cast, lambda_parameters, lookup, names};

const ATTEMPTS: usize = 60;
const DEEPEST: u32 = 6;

/// Each scalar declaration under each of its names, in a fixed order.
pub fn scalar_declarations() -> Vec<(&'static str, &'static Function)> {
    let mut names: Vec<_> =
        names().filter(|name| lookup(name) == Some(Kind::Scalar)).chain(["cast", "$element", "$lookup"]).collect();
    // It draws a vector with no seed, so no two runs agree.
    names.retain(|name| *name != "aes_encrypt");
    names.sort_unstable();
    let declarations = names
        .into_iter()
        .flat_map(|name| registry().named(name).unwrap().1.iter().map(move |function| (name, *function)));
    declarations.filter(|(name, function)| !function.aliases.contains(name)).collect()
}

pub struct Grower {
    pub sampler: Sampler,
    pub config: Config,
    /// Columns, and then expressions that have passed, so that the first to fail is a smallest one.
    pub pool: Vec<Expr>,
    pub declarations: Vec<(&'static str, &'static Function)>,
}

impl Grower {
    /// None if no arguments that were tried pass the function's type rule.
    pub fn grow(&mut self, name: &str, function: &Function) -> Option<Expr> {
        (0..ATTEMPTS).find_map(|_| self.attempt(name, function, &[]))
    }

    /// `parameters` are those of the lambda that the call is for.
    fn attempt(&mut self, name: &str, function: &Function, parameters: &[Expr]) -> Option<Expr> {
        let count = self
            .sampler
            .random
            .usize(function.required..=function.params.len() + if function.rest.is_some() { 3 } else { 0 });
        let mut args = Vec::new();
        for position in 0..count {
            args.push(match function.param(position)? {
                Param::Lambda(result) => self.lambda(name, &args, *result).filter(|_| parameters.is_empty())?,
                param => self.argument(param, &args, parameters)?,
            });
        }
        let grown = match function.target {
            Some(target) => {
                let mode = *self.sampler.pick(&[CastMode::Session, CastMode::Try]);
                cast(&args[0], &self.type_for(target)?, mode, &self.config)
            }
            None => call(name, args, &self.config),
        };
        let grown = grown.inspect_err(|error| assert_ne!(error.condition, "INTERNAL_ERROR", "{name}: {error}")).ok()?;
        Some(grown).filter(|grown| grown.depth() <= DEEPEST && self.stays_small(grown))
    }

    /// A function that makes a list or text of some given length gets only small numbers as they come.
    fn stays_small(&self, expr: &Expr) -> bool {
        let is_small = |arg: &Expr| !arg.data_type().is_numeric() || (!self.sampler.extreme && arg.depth() <= 2);
        !matches!(expr.data_type(), DataType::Array { .. } | DataType::String | DataType::Binary)
            || expr.is_call("cast")
            || expr.args().iter().all(is_small)
    }

    fn type_for(&mut self, param: Param) -> Option<DataType> {
        self.sampler.random.choice(types().into_iter().filter(|of| param.accepts(of)).collect::<Vec<_>>())
    }

    fn argument(&mut self, param: Param, before: &[Expr], parameters: &[Expr]) -> Option<Expr> {
        // Many functions want arguments of one type, or an element of the first.
        let related: Vec<_> = before
            .iter()
            .flat_map(|arg| [Some(arg.data_type().clone()), arg.data_type().element()])
            .flatten()
            .collect();
        let related =
            self.sampler.random.choice(related).filter(|of| param.accepts(of) && self.sampler.random.u8(..4) > 0);
        let fitting: Vec<_> = parameters.iter().filter(|parameter| param.accepts(parameter.data_type())).collect();
        if !fitting.is_empty() && self.sampler.random.u8(..3) > 0 {
            return self.sampler.random.choice(fitting).cloned();
        }
        let of = related.or_else(|| self.type_for(param))?;
        if matches!(param, Param::Constant(_)) || self.sampler.random.u8(..5) == 0 {
            return Some(Expr::literal(self.sampler.datum(&of), of));
        }
        let candidates: Vec<_> = self.pool.iter().filter(|expr| *expr.data_type() == of).collect();
        let reach = if self.sampler.random.bool() { candidates.len() } else { candidates.len().min(2) };
        self.sampler.random.choice(&candidates[..reach]).map(|expr| (*expr).clone())
    }

    fn lambda(&mut self, name: &str, before: &[Expr], result: Param) -> Option<Expr> {
        let first = self.sampler.random.usize(..3);
        let fields =
            (0..3).find_map(|step| lambda_parameters(name, before, (first + step) % 3 + 1, &self.config).ok())?;
        let columns: Vec<_> = fields.into_iter().map(Column::new).collect();
        let parameters: Vec<_> = columns.iter().map(Column::expr).collect();
        let body = (0..ATTEMPTS).find_map(|_| {
            let (name, function) = *self.sampler.pick(&self.declarations);
            let reads_parameter = |body: &Expr| body.any(|part| parameters.contains(part));
            self.attempt(name, function, &parameters)
                .filter(|body| result.accepts(body.data_type()) && reads_parameter(body))
        })?;
        Some(Expr::lambda(columns, body))
    }
}
