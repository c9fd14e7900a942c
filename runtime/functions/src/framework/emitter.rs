//! Turns expressions into IR.

use std::cell::{Cell, RefCell};

use firesteel_ir::{Builder, Reg};
use firesteel_types::{DataType, Error, Result, with_stack};
use firesteel_values::{Data, Slot, Value, constant, null_on_error};
use foldhash::HashMap;

use super::declaration::{Implementation, StrictBody};
use super::invariants::{Once, invariants};
use super::{Site, Stream, or_null};
use crate::{Call, Column, ColumnId, Expr, ExprKind};

/// A view of several lists repeats the code of each, which can double at every step of a chain.
/// After this many in a kernel, such results are copied to memory instead.
const MOST_MERGED_VIEWS: usize = 8;

/// Remembers each value until its scope closes, so that a shared subexpression is computed once.
/// Open a scope with each IR block that expressions are computed in.
pub struct Emitter<'b> {
    pub(super) b: &'b Builder,
    scopes: RefCell<Vec<Scope>>,
    merged_views: Cell<usize>,
    /// The first thing that could not be built. NULL stands in for it until the caller is told.
    error: RefCell<Option<Error>>,
}

#[derive(Default)]
struct Scope {
    columns: HashMap<ColumnId, Value>,
    /// Equal expressions that are not deterministic are told apart by their address.
    values: HashMap<(Expr, usize), Value>,
    onces: HashMap<Expr, Once>,
    /// Set once a column is bound anew, which outdates what outer scopes remember.
    hides_outer: bool,
}

impl<'b> Emitter<'b> {
    pub fn new(b: &'b Builder) -> Emitter<'b> {
        Emitter {
            b,
            scopes: RefCell::new(vec![Scope::default()]),
            merged_views: Cell::new(0),
            error: RefCell::default(),
        }
    }

    /// Holds until the present scope closes.
    pub fn bind(&self, column: ColumnId, value: Value) {
        let rebinds = self.column(column).is_some();
        self.innermost(|scope| {
            if rebinds {
                scope.hides_outer = true;
                scope.values.clear();
                scope.onces.clear();
            }
            scope.columns.insert(column, value);
        });
    }

    pub fn value(&self, expr: &Expr) -> Result<Value> {
        let value = self.eval(expr);
        self.checked(value)
    }

    /// Builds `body` once, in a loop and a scope of its own, with each index and element of an array or
    /// map. No list is made where the expression can stream. Gives whether the list is not NULL.
    pub fn for_each(&self, list: &Expr, body: impl FnOnce(Reg, Value) -> Result<()>) -> Result<Reg> {
        let (stream, mut outcome) = (self.stream(list), Ok(()));
        let valid = stream.valid;
        stream.each(|index, element| outcome = self.scoped(|| body(index, element)));
        outcome.and(self.checked(valid))
    }

    pub fn open_scope(&self) {
        self.scopes.borrow_mut().push(Scope::default());
    }

    pub fn close_scope(&self) {
        self.scopes.borrow_mut().pop();
    }

    pub fn scoped<R>(&self, body: impl FnOnce() -> R) -> R {
        self.open_scope();
        let result = body();
        self.close_scope();
        result
    }

    fn innermost(&self, change: impl FnOnce(&mut Scope)) {
        change(self.scopes.borrow_mut().last_mut().expect("the outermost scope stays open"));
    }

    fn checked<T>(&self, made: T) -> Result<T> {
        self.error.take().map_or(Ok(made), Err)
    }
}

/// What bodies use.
impl Emitter<'_> {
    pub(crate) fn eval(&self, expr: &Expr) -> Value {
        if let Some(value) = self.remembered(expr) {
            return value;
        }
        let value = match self.once(expr) {
            Some(once) => once.get(self.b, || self.scoped(|| self.compute(expr))),
            None => self.compute(expr),
        };
        self.innermost(|scope| drop(scope.values.insert(key(expr), value.clone())));
        value
    }

    fn compute(&self, expr: &Expr) -> Value {
        let value = match expr.kind() {
            ExprKind::Literal(datum) => Ok(constant(self.b, datum, &expr.data_type().shape())),
            ExprKind::Call(call) => self.within(call, || match &call.function.implementation {
                Implementation::Strict(body) => self.strict(self.site(expr, call), body),
                Implementation::Lazy(body) => Ok(body(&self.site(expr, call))),
                _ => Err(Error::internal(format_args!("`{}` has no body", call.name()))),
            }),
            _ => Err(Error::internal(format_args!("a kernel cannot compute {expr:?}"))),
        };
        let value = value.unwrap_or_else(|error| {
            self.error.borrow_mut().get_or_insert(error);
            Value::null(self.b, &expr.data_type().shape())
        });
        self.settled(expr, value)
    }

    fn within<R>(&self, call: &Call, build: impl FnOnce() -> R) -> R {
        with_stack(|| if call.fails() { self.b.noting(call.place.note(), build) } else { build() })
    }

    /// Also makes room, ahead of the call's loop, for what its lambdas need compute only once.
    fn site<'a>(&'a self, expr: &'a Expr, call: &'a Call) -> Site<'a> {
        let lambdas = expr.args().iter().filter(|arg| matches!(arg.kind(), ExprKind::Lambda(_)));
        for part in lambdas.flat_map(invariants).filter(|part| !self.is_at_hand(part)) {
            let once = Once::new(self.b, &part);
            self.innermost(|scope| drop(scope.onces.insert(part, once)));
        }
        Site::new(self, expr, call)
    }

    /// The value where `needed` holds. Elsewhere it is arbitrary, and raises no error.
    pub(crate) fn eval_where(&self, needed: Reg, expr: &Expr) -> Value {
        if self.is_free(expr) || self.b.known_bool(needed) == Some(true) {
            return self.eval(expr);
        }
        or_null(self.b, needed, &expr.data_type().shape(), || self.scoped(|| self.eval(expr)))
    }

    /// Like [`Emitter::eval_where`], for a value that most rows need: it branches only to hold back errors.
    pub(crate) fn eval_if_it_fails(&self, needed: Reg, expr: &Expr) -> Value {
        if expr.can_fail() { self.eval_where(needed, expr) } else { self.eval(expr) }
    }

    /// Whether a row that does not need this value may as well compute it.
    pub(crate) fn is_free(&self, expr: &Expr) -> bool {
        (expr.is_cheap() && !expr.can_fail() && expr.is_deterministic()) || self.remembered(expr).is_some()
    }

    /// The value of a lambda's body. It may take fewer parameters than there are `args`.
    pub(crate) fn apply(&self, lambda: &Expr, args: &[Value]) -> Value {
        let ExprKind::Lambda(parameters) = lambda.kind() else { panic!("not a lambda") };
        self.scoped(|| {
            parameters.iter().zip(args).for_each(|(parameter, arg)| self.bind(parameter.id, arg.clone()));
            self.eval(&lambda.args()[0])
        })
    }

    /// A lambda as a function that a list view can keep. None unless it is cheap and cannot fail.
    pub(crate) fn detach(&self, lambda: &Expr) -> Option<impl Fn(&Builder, &[Value]) -> Value + use<>> {
        if !self.is_free(lambda) {
            return None;
        }
        let captured: Vec<_> =
            lambda.columns().into_iter().map(|id| Some((id, self.column(id)?))).collect::<Option<_>>()?;
        if captured.iter().any(|(_, value)| matches!(value.data, Data::List(_))) {
            return None;
        }
        // A view is built too late to report an error, so the lambda is first built here and dropped.
        let ExprKind::Lambda(parameters) = lambda.kind() else { return None };
        let stand_in = |parameter: &Column| Value::null(self.b, &parameter.field.data_type.shape()).non_null(self.b);
        self.b.when(false, || self.apply(lambda, &parameters.iter().map(stand_in).collect::<Vec<_>>()));
        let lambda = lambda.clone();
        Some(move |b: &Builder, args: &[Value]| {
            let emitter = Emitter::new(b);
            captured.iter().for_each(|(id, value)| emitter.bind(*id, value.clone()));
            emitter.apply(&lambda, args)
        })
    }

    /// Whether the elements of `list` would be made in the loop that takes them.
    pub(crate) fn streams(&self, list: &Expr) -> bool {
        list.as_call().is_some_and(|call| call.function.stream.is_some()) && !self.is_at_hand(list)
    }

    pub(crate) fn stream<'a>(&'a self, list: &'a Expr) -> Stream<'a> {
        match list.as_call().and_then(|call| Some((call, call.function.stream?))) {
            Some((call, stream)) if !self.is_at_hand(list) => with_stack(|| stream(&self.site(list, call))),
            _ => Stream::of(self.b, &self.eval(list)),
        }
    }

    /// See [`MOST_MERGED_VIEWS`].
    fn settled(&self, expr: &Expr, value: Value) -> Value {
        let has_list = |expr: &Expr| {
            expr.data_type().contains(&|part| matches!(part, DataType::Array { .. } | DataType::Map { .. }))
        };
        if expr.args().len() < 2 || expr.as_structure().is_some() || !has_list(expr) {
            return value;
        }
        let is_source =
            |arg: &&Expr| !matches!(arg.kind(), ExprKind::Literal(_) | ExprKind::Lambda(_)) && has_list(arg);
        let merged = expr.args().iter().filter(is_source).count().saturating_sub(1);
        self.merged_views.set(self.merged_views.get() + merged);
        if merged > 0 && self.merged_views.get() > MOST_MERGED_VIEWS {
            Slot::holding(self.b, &value).get(self.b)
        } else {
            value
        }
    }

    fn column(&self, id: ColumnId) -> Option<Value> {
        self.scopes.borrow().iter().rev().find_map(|scope| scope.columns.get(&id).cloned())
    }

    fn remembered(&self, expr: &Expr) -> Option<Value> {
        if let Some(id) = expr.as_column() {
            return self.column(id);
        }
        let key = key(expr);
        self.find(|scope| scope.values.get(&key))
    }

    fn once(&self, expr: &Expr) -> Option<Once> {
        if expr.is_cheap() { None } else { self.find(|scope| scope.onces.get(expr)) }
    }

    fn is_at_hand(&self, expr: &Expr) -> bool {
        self.remembered(expr).is_some() || self.once(expr).is_some()
    }

    fn find<T: Clone>(&self, look: impl Fn(&Scope) -> Option<&T>) -> Option<T> {
        let scopes = self.scopes.borrow();
        look(scopes.iter().rev().find(|scope| scope.hides_outer || look(scope).is_some())?).cloned()
    }

    fn strict(&self, mut site: Site, body: &StrictBody) -> Result<Value> {
        let (b, function, shape) = (self.b, site.call.function, site.result().shape());
        let (mut valid, mut args) = (b.reg(true), Vec::new());
        for arg in site.expr.args() {
            // As in Spark, an argument after a NULL one raises nothing.
            let value = self.eval_if_it_fails(valid, arg);
            if !function.sees_nulls {
                valid = b.and(valid, value.valid);
            }
            args.push(if function.sees_nulls { value } else { value.non_null(b) });
        }
        if b.known_bool(valid) == Some(false) {
            return Ok(Value::null(b, &shape));
        }
        let is_unguarded = function.cheap || function.on_lists;
        if is_unguarded {
            site.valid = valid;
        }
        let emptied = |value: Value| match &value.data {
            Data::List(list) if function.on_lists => {
                Value::new(value.valid, list.slice(b, 0, b.select(valid, list.length, 0)))
            }
            _ => value,
        };
        let args = args.into_iter().map(emptied).collect();
        let mut error = None;
        let run = || body(&site, args).map_err(|found| error = Some(found)).unwrap_or_else(|()| site.null());
        let catches = site.call.turns_errors_to_null();
        let run = || if catches { null_on_error(b, &shape, run) } else { run() };
        let value = if is_unguarded { emptied(run()).only_if(b, valid) } else { or_null(b, valid, &shape, run) };
        error.map_or(Ok(value), Err)
    }
}

fn key(expr: &Expr) -> (Expr, usize) {
    (expr.clone(), if expr.is_deterministic() { 0 } else { expr.address() })
}
