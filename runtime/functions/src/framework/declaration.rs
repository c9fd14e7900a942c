//! One entry for each function: all that the analyzer, the back ends, the docs and the fuzzer know of it.
//!
//! ```text
//! r.function("pmod", [Numeric, Numeric]).typed(widest).null_unless_ansi().cheap().body(|b, [x, n]| ..);
//! ```
//!
//! Unless it says otherwise, a function has the type of its first argument, is NULL if any argument
//! is, is deterministic, cannot fail, and is shown as `name(arguments)`.

use std::hash::{Hash, Hasher};

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum, Field, Result};
use firesteel_values::Value;

use super::site::Outcome;
use super::{Aggregating, Generator, Param, Registry, Resolving, Shown, Site, Stream};
use crate::Expr;

pub(crate) struct Function {
    pub name: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "only the generated docs read it"))]
    pub subject: &'static str,
    pub aliases: Vec<&'static str>,
    /// The name of the form that gives NULL in place of an error.
    pub try_name: Option<&'static str>,
    pub params: Vec<Param>,
    /// What any further arguments must be.
    pub rest: Option<Param>,
    pub required: usize,
    /// For the last parameters.
    pub defaults: Vec<Expr>,
    /// What a cast converts to.
    pub target: Option<Param>,
    pub type_rule: Option<Box<TypeRule>>,
    pub lambda_rule: Option<LambdaRule>,
    pub nullability: Option<fn(&[Expr]) -> bool>,
    pub errors: Errors,
    pub sees_nulls: bool,
    pub cheap: bool,
    pub on_lists: bool,
    pub conditional: bool,
    pub grows: bool,
    pub deterministic: bool,
    pub reads_settings: bool,
    pub form: Form,
    pub stream: Option<StreamBody>,
    pub implementation: Implementation,
}

type TypeRule = dyn Fn(&mut Resolving) -> Result<DataType> + Send + Sync;
/// From the arguments before a lambda and its number of parameters, all that it may take.
type LambdaRule = fn(&mut Resolving, usize) -> Result<Vec<Field>>;
type StreamBody = for<'a> fn(&Site<'a>) -> Stream<'a>;
type Rule<Call, Made> = Box<dyn Fn(&mut Call) -> Result<Made> + Send + Sync>;
type AggregateRule = dyn Fn(&mut Aggregating) -> Result<Expr> + Send + Sync;
pub(super) type StrictBody = dyn Fn(&Site, Vec<Value>) -> Result<Value> + Send + Sync;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Errors {
    Never,
    Always,
    /// The body asks whether ANSI mode is on, and fails only if so.
    UnderAnsi,
    /// The body's errors become NULL when ANSI mode is off.
    NullUnlessAnsi,
}

pub(crate) enum Form {
    Call,
    Named(&'static str),
    Capitals,
    Infix,
    Custom(fn(&Shown) -> String),
}

pub(crate) enum Implementation {
    Strict(Box<StrictBody>),
    Lazy(Box<dyn Fn(&Site) -> Value + Send + Sync>),
    Rewrite(Rule<Resolving, Expr>),
    Aggregate(Box<AggregateRule>),
    Generator(Rule<Resolving, Generator>),
}

/// A declaration of `N` parameters in the making. The method that gives it a body ends it.
#[must_use]
pub(crate) struct Declaring<'r, const N: usize> {
    registry: &'r mut Registry,
    function: Function,
}

impl Registry {
    /// Several declarations may share a name. A call takes the first of those that fit with the
    /// fewest implicit casts. A name that starts with `$` is not for users.
    pub fn function<const N: usize>(&mut self, name: &'static str, params: [Param; N]) -> Declaring<'_, N> {
        Declaring { function: Function::new(name, self.subject, &params), registry: self }
    }

    /// A conversion between types that are not nested. The body finds the exact target in [`Site::result`].
    pub fn cast(&mut self, from: Param, to: Param) -> Declaring<'_, 1> {
        self.function("cast", [from]).with(|function| function.target = Some(to))
    }
}

/// Names and parameters.
impl<const N: usize> Declaring<'_, N> {
    fn with(mut self, change: impl FnOnce(&mut Function)) -> Self {
        change(&mut self.function);
        self
    }

    pub fn alias(self, name: &'static str) -> Self {
        self.with(|function| function.aliases.push(name))
    }

    pub fn aliases(self, names: &[&'static str]) -> Self {
        self.with(|function| function.aliases.extend(names))
    }

    /// Also declares `name`, which runs as under ANSI and gives NULL in place of an error.
    pub fn with_try(self, name: &'static str) -> Self {
        self.with(|function| function.try_name = Some(name))
    }

    /// Values for the last parameters when a call leaves them out. They show in column names.
    pub fn defaults(self, defaults: impl IntoIterator<Item = Expr>) -> Self {
        self.with(|function| {
            function.defaults = defaults.into_iter().collect();
            function.required = N - function.defaults.len();
        })
    }

    /// Lets a call leave out the parameters after the first `required`.
    pub fn at_least(self, required: usize) -> Self {
        self.with(|function| function.required = required)
    }

    /// Takes any number of further arguments.
    pub fn rest(self, param: Param) -> Self {
        self.with(|function| function.rest = Some(param))
    }

    pub fn lambda(self, rule: LambdaRule) -> Self {
        self.with(|function| function.lambda_rule = Some(rule))
    }
}

/// Types, NULLs and errors.
impl<const N: usize> Declaring<'_, N> {
    pub fn returns(self, data_type: DataType) -> Self {
        self.typed(move |_| Ok(data_type.clone()))
    }

    /// `rule` runs after the parameters' own casts. It may check, cast or replace the arguments.
    pub fn typed(self, rule: impl Fn(&mut Resolving) -> Result<DataType> + Send + Sync + 'static) -> Self {
        self.with(|function| function.type_rule = Some(Box::new(rule)))
    }

    /// The result can be NULL even if no argument is.
    pub fn nullable(self) -> Self {
        self.nullable_if(|_| true)
    }

    pub fn never_null(self) -> Self {
        self.sees_nulls().nullable_if(|_| false)
    }

    pub fn nullable_if(self, rule: fn(&[Expr]) -> bool) -> Self {
        self.with(|function| function.nullability = Some(rule))
    }

    /// The body is given NULL arguments and decides the result's validity itself.
    pub fn sees_nulls(self) -> Self {
        self.with(|function| function.sees_nulls = true)
    }

    /// The body is a few operations that are safe on any data, so it runs through NULLs with no
    /// branch. It must fail only through [`Site::fail_if`] or [`Site::fail_with`].
    pub fn cheap(self) -> Self {
        self.with(|function| function.cheap = true)
    }

    /// Where any argument is NULL, the body is given empty lists and its result is dropped. That
    /// needs no branch, so a list that it gives can be a view. It fails as a cheap body does.
    pub fn on_lists(self) -> Self {
        self.with(|function| function.on_lists = true)
    }

    /// It computes its first argument, and the others only for some rows.
    pub fn conditional(self) -> Self {
        self.with(|function| function.conditional = true)
    }

    /// Its result can be far larger than its arguments.
    pub fn grows(self) -> Self {
        self.with(|function| function.grows = true)
    }

    pub fn fails(self) -> Self {
        self.with(|function| function.errors = Errors::Always)
    }

    /// The body asks [`Site::ansi`], and fails only if so.
    pub fn fails_under_ansi(self) -> Self {
        self.with(|function| function.errors = Errors::UnderAnsi)
    }

    /// The body may always fail. With ANSI mode off, its errors become NULL.
    pub fn null_unless_ansi(self) -> Self {
        self.with(|function| function.errors = Errors::NullUnlessAnsi)
    }

    /// No setting affects the body, so planners may build a call without any.
    pub fn plain(self) -> Self {
        self.with(|function| function.reads_settings = false)
    }

    pub fn nondeterministic(self) -> Self {
        self.with(|function| function.deterministic = false)
    }
}

/// Column names.
impl<const N: usize> Declaring<'_, N> {
    /// Shows this name, whichever was called.
    pub fn shown_as(self, name: &'static str) -> Self {
        self.with(|function| function.form = Form::Named(name))
    }

    /// Shows the first name in capitals, and an alias as it is.
    pub fn capitals(self) -> Self {
        self.with(|function| function.form = Form::Capitals)
    }

    /// Shows `(a + b)`.
    pub fn infix(self) -> Self {
        self.with(|function| function.form = Form::Infix)
    }

    pub fn shown(self, form: fn(&Shown) -> String) -> Self {
        self.with(|function| function.form = Form::Custom(form))
    }
}

/// Bodies. One that builds IR gives a `Value`, its data alone, or a `Result` of either.
impl<const N: usize> Declaring<'_, N> {
    pub fn body<R: Outcome>(self, body: impl Fn(&Site, [Value; N]) -> R + Send + Sync + 'static) {
        self.end(Implementation::Strict(Box::new(move |site, args| {
            let Ok(args) = args.try_into() else { panic!("a body that takes {N} arguments") };
            body(site, args).into_value(site)
        })));
    }

    /// For a function whose number of arguments varies.
    pub fn body_of_all<R: Outcome>(self, body: impl Fn(&Site, &[Value]) -> R + Send + Sync + 'static) {
        self.end(Implementation::Strict(Box::new(move |site, args| body(site, &args).into_value(site))));
    }

    /// A Rust body, given the call itself for its types. Each row allocates, and no GPU runs it.
    pub fn on_datums(self, body: fn(&Expr, &[Datum]) -> Result<Datum, Fault>) {
        self.body_of_all(move |site, args| {
            let call = site.expr.clone();
            site.on_datums(args, move |args| body(&call, args))
        });
    }

    /// The body computes those arguments that it needs, where it needs them, and deals with their NULLs.
    pub fn lazy(self, body: impl Fn(&Site) -> Value + Send + Sync + 'static) {
        self.end(Implementation::Lazy(Box::new(body)));
    }

    /// Lets a consumer of this list take its elements as they are made.
    pub fn streams(self, stream: StreamBody) -> Self {
        self.with(|function| function.stream = Some(stream))
    }

    /// A list that is only ever made by streaming.
    pub fn stream(self, stream: StreamBody) {
        self.streams(stream).lazy(move |site| stream(site).collect(site));
    }

    /// The function stands for an expression over others.
    pub fn rewrite(self, rule: impl Fn(&mut Resolving) -> Result<Expr> + Send + Sync + 'static) {
        self.end(Implementation::Rewrite(Box::new(rule)));
    }

    /// An aggregate function, as an expression over primitive accumulators.
    pub fn aggregate(self, rule: impl Fn(&mut Aggregating) -> Result<Expr> + Send + Sync + 'static) {
        self.end(Implementation::Aggregate(Box::new(rule)));
    }

    /// A function that gives rows, as a list to explode.
    pub fn generator(self, rule: impl Fn(&mut Resolving) -> Result<Generator> + Send + Sync + 'static) {
        self.end(Implementation::Generator(Box::new(rule)));
    }

    fn end(self, implementation: Implementation) {
        self.registry.add(Function { implementation, ..self.function });
    }
}

impl Function {
    fn new(name: &'static str, subject: &'static str, params: &[Param]) -> Function {
        Function {
            name,
            subject,
            aliases: Vec::new(),
            try_name: None,
            params: params.to_vec(),
            rest: None,
            required: params.len(),
            defaults: Vec::new(),
            target: None,
            type_rule: None,
            lambda_rule: None,
            nullability: None,
            errors: Errors::Never,
            sees_nulls: false,
            cheap: false,
            on_lists: false,
            conditional: false,
            grows: false,
            deterministic: true,
            reads_settings: true,
            form: Form::Call,
            stream: None,
            implementation: Implementation::Lazy(Box::new(|site| site.null())),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied()).chain(self.try_name)
    }

    pub fn param(&self, position: usize) -> Option<Param> {
        self.params.get(position).copied().or(self.rest)
    }

    pub fn takes(&self, count: usize) -> bool {
        count >= self.required && (count <= self.params.len() || self.rest.is_some())
    }

    /// The defaults that a call with `count` arguments needs.
    pub fn defaults_after(&self, count: usize) -> &[Expr] {
        &self.defaults[self.defaults.len().saturating_sub(self.params.len().saturating_sub(count))..]
    }

    pub fn propagates_null(&self) -> bool {
        !self.sees_nulls && matches!(self.implementation, Implementation::Strict(_))
    }

    pub fn is_infix(&self) -> bool {
        matches!(self.form, Form::Infix)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name)
    }
}
