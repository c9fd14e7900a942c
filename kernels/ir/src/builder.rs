//! Builds programs, sharing repeated operations on the way.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use crate::control::{Handler, Scope};
use crate::{
    Address, Binary, Bounds, ByteMask, Code, Constant, Context, Element, Failure, Fold, Memory, Op, OutputId, Program,
    Reg, Routine, Scan, Statement, Type, Unary, Var,
};

/// Methods take `&self`, so calls nest: `b.add(b.mul(x, 2), 1)`. A type error is a panic.
pub struct Builder(pub(crate) RefCell<State>);

#[derive(Default)]
pub(crate) struct State {
    pub code: Code,
    pub constants: Vec<Constant>,
    pub routines: Vec<Arc<Routine>>,
    pub failures: Vec<Failure>,
    pub scopes: Vec<Scope>,
    pub handlers: Vec<Handler>,
    /// Follows the message of each error that is raised.
    pub note: String,
    /// Repeatable operations whose registers are in scope.
    pub known: HashMap<(Op, Type), Reg>,
    /// See [`Builder::origin`].
    pub origins: Vec<Option<Op>>,
    pub bounds: Vec<Bounds>,
    params: u32,
}

/// A register, a variable's present value, or a Rust literal.
pub trait Operand: Copy {
    fn reg(self, b: &Builder) -> Reg;
}

impl Operand for Reg {
    fn reg(self, _: &Builder) -> Reg {
        self
    }
}

impl Operand for Var {
    fn reg(self, b: &Builder) -> Reg {
        b.get(self)
    }
}

impl Operand for bool {
    fn reg(self, b: &Builder) -> Reg {
        b.op(Op::Literal(self.into()), Type::Bool)
    }
}

impl Operand for i64 {
    fn reg(self, b: &Builder) -> Reg {
        b.op(Op::Literal(self as u64), Type::Int)
    }
}

impl Operand for f64 {
    fn reg(self, b: &Builder) -> Reg {
        b.op(Op::Literal(self.to_bits()), Type::Float)
    }
}

impl Default for Builder {
    fn default() -> Builder {
        Builder(RefCell::new(State { scopes: vec![Scope::default()], ..State::default() }))
    }
}

macro_rules! binary_methods {
    ($($name:ident => $op:ident,)*) => {$(
        pub fn $name(&self, a: impl Operand, b: impl Operand) -> Reg {
            self.binary(Binary::$op, a.reg(self), b.reg(self))
        }
    )*};
}

/// Values.
impl Builder {
    pub fn reg(&self, value: impl Operand) -> Reg {
        value.reg(self)
    }

    pub fn zero(&self, of: Type) -> Reg {
        self.op(Op::Literal(0), of)
    }

    pub fn type_of(&self, reg: Reg) -> Type {
        self.0.borrow().code.type_of(reg)
    }

    /// The register's bits, if they are known while building.
    pub fn known(&self, reg: Reg) -> Option<u64> {
        if let Some(Op::Literal(bits)) = self.0.borrow().origins[reg.index()] { Some(bits) } else { None }
    }

    pub fn known_bool(&self, reg: Reg) -> Option<bool> {
        self.known(reg).map(|bits| bits != 0)
    }

    pub fn known_int(&self, reg: Reg) -> Option<i64> {
        self.known(reg).map(|bits| bits as i64)
    }

    /// The operation that makes `reg`, if that is a literal or works on other registers alone.
    pub(crate) fn origin(&self, reg: Reg) -> Option<Op> {
        self.0.borrow().origins[reg.index()].clone()
    }

    pub fn bounds(&self, reg: Reg) -> Bounds {
        self.0.borrow().bounds[reg.index()]
    }

    pub fn row(&self) -> Reg {
        self.op(Op::Row, Type::Int)
    }

    /// The next parameter; they are numbered from zero.
    pub fn param(&self) -> Reg {
        self.param_of(Type::Int)
    }

    /// Only a fragment has parameters that are not integers.
    pub fn param_of(&self, of: Type) -> Reg {
        let index = self.0.borrow().params;
        self.0.borrow_mut().params += 1;
        self.op(Op::Param(index), of)
    }

    /// The address of read-only bytes. Pass an `Arc<[u8]>` to share a large table.
    pub fn constant(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Reg {
        self.shared_constant(Arc::new(bytes))
    }

    pub(crate) fn shared_constant(&self, bytes: Constant) -> Reg {
        let index = push(&mut self.0.borrow_mut().constants, bytes);
        self.op(Op::Constant(index), Type::Int)
    }

    pub fn partition(&self) -> Reg {
        self.op(Op::Context(Context::Partition), Type::Int)
    }

    /// The address of new words that start at zero and last through a partition.
    pub fn state(&self, words: u32) -> Reg {
        let first = self.0.borrow().code.state_words;
        self.0.borrow_mut().code.state_words += words;
        self.add(self.op(Op::Context(Context::State), Type::Int), i64::from(first) * 8)
    }

    binary_methods! {
        add => Add, sub => Subtract, mul => Multiply, div => Divide, rem => Remainder,
        div_unsigned => DivideUnsigned, rem_unsigned => RemainderUnsigned, mul_high => MultiplyHigh,
        add_overflows => AddOverflows, sub_overflows => SubtractOverflows, mul_overflows => MultiplyOverflows,
        and => And, or => Or, xor => Xor,
        shl => ShiftLeft, shr => ShiftRight, shr_unsigned => ShiftRightUnsigned,
        lt => Less, le => LessOrEqual, lt_unsigned => LessUnsigned,
    }

    pub fn eq(&self, a: impl Operand, b: impl Operand) -> Reg {
        let (a, b) = (a.reg(self), b.reg(self));
        if self.type_of(a) == Type::Bool { self.not(self.xor(a, b)) } else { self.binary(Binary::Equal, a, b) }
    }

    pub fn ne(&self, a: impl Operand, b: impl Operand) -> Reg {
        self.not(self.eq(a, b))
    }

    pub fn gt(&self, a: impl Operand, b: impl Operand) -> Reg {
        self.lt(b, a)
    }

    pub fn ge(&self, a: impl Operand, b: impl Operand) -> Reg {
        self.le(b, a)
    }

    /// Whether `low <= value <= high`, for integers.
    pub fn within(&self, value: impl Operand, low: i64, high: i64) -> Reg {
        let value = value.reg(self);
        let (above, below) = (self.ge(value, low), self.le(value, high));
        if self.known(above).is_some() || self.known(below).is_some() || low > high {
            return self.and(above, below);
        }
        self.lt_unsigned(self.sub(value, low), high.wrapping_sub(low).wrapping_add(1))
    }

    pub fn not(&self, value: impl Operand) -> Reg {
        self.unary(Unary::Not, value)
    }

    /// Wraps for integers.
    pub fn neg(&self, value: impl Operand) -> Reg {
        let value = value.reg(self);
        if self.type_of(value) == Type::Float { self.unary(Unary::Negate, value) } else { self.sub(0, value) }
    }

    /// Wraps for integers.
    pub fn abs(&self, value: impl Operand) -> Reg {
        let value = value.reg(self);
        if self.type_of(value) == Type::Float {
            self.unary(Unary::Abs, value)
        } else {
            self.select(self.lt(value, 0), self.neg(value), value)
        }
    }

    pub fn min(&self, a: impl Operand, b: impl Operand) -> Reg {
        self.select(self.lt(b, a), b, a)
    }

    pub fn max(&self, a: impl Operand, b: impl Operand) -> Reg {
        self.select(self.lt(a, b), b, a)
    }

    pub fn is_nan(&self, value: impl Operand) -> Reg {
        self.ne(value, value)
    }

    /// One for true, zero for false.
    pub fn count_if(&self, condition: impl Operand) -> Reg {
        self.select(condition, 1, 0)
    }

    /// The integer quotient rounded down, and the remainder with the divisor's sign.
    pub fn floor_div_mod(&self, a: impl Operand, b: impl Operand) -> (Reg, Reg) {
        let (a, b) = (a.reg(self), b.reg(self));
        let quotient = self.div(a, b);
        let rest = self.sub(a, self.mul(quotient, b));
        let rounded_up = match self.known_int(b) {
            Some(1..) => self.lt(rest, 0),
            _ => self.and(self.ne(rest, 0), self.lt(self.xor(rest, b), 0)),
        };
        (self.sub(quotient, self.count_if(rounded_up)), self.add(rest, self.select(rounded_up, b, 0)))
    }

    pub(crate) fn op(&self, op: Op, result: Type) -> Reg {
        let state = &mut *self.0.borrow_mut();
        let key = (op, result);
        if let Some(reg) = state.known.get(&key) {
            return *reg;
        }
        let op = key.0.clone();
        let reg = state.new_reg(result);
        if result == Type::Int {
            state.bounds[reg.index()] = state.bounds_of(&op);
        }
        if matches!(op, Op::Literal(_) | Op::Unary(..) | Op::Binary(..) | Op::Select(..)) {
            state.origins[reg.index()] = Some(op.clone());
        }
        if op.is_invariant() {
            state.code.invariants.push((reg, op));
            state.known.insert(key, reg);
            return reg;
        }
        if op.is_repeatable() {
            state.scope().known.push(key.clone());
            state.known.insert(key, reg);
        }
        state.emit(Statement::Let(reg, op));
        reg
    }
}

/// Variables, memory and effects.
impl Builder {
    /// A variable that is not yet set.
    pub fn declare(&self, of: Type) -> Var {
        Var(push(&mut self.0.borrow_mut().code.vars, of))
    }

    pub fn var(&self, initial: impl Operand) -> Var {
        let initial = initial.reg(self);
        let var = self.declare(self.type_of(initial));
        self.set(var, initial);
        var
    }

    pub fn get(&self, var: Var) -> Reg {
        let of = self.0.borrow().code.vars[var.index()];
        self.op(Op::Get(var), of)
    }

    pub fn set(&self, var: Var, value: impl Operand) {
        let value = value.reg(self);
        assert_eq!(self.0.borrow().code.vars[var.index()], self.type_of(value), "type of a variable");
        self.emit(Statement::Set(var, value));
    }

    pub fn increment(&self, var: Var, by: impl Operand) {
        self.set(var, self.add(var, by));
    }

    /// The place of the `index`th of the elements at `base`.
    pub fn at(&self, element: Element, base: impl Operand, index: impl Operand) -> Address {
        Address { element, base: base.reg(self), index: index.reg(self), stride: element.bytes(), offset: 0 }
    }

    /// Loads from memory that will not change again, such as an input or a finished string.
    pub fn read(&self, at: Address) -> Reg {
        self.op(Op::Read(at), at.element.loads_as())
    }

    pub fn load(&self, at: Address) -> Reg {
        self.op(Op::Load(at), at.element.loads_as())
    }

    /// See [`Op::Prefix`].
    pub fn prefix(&self, from: impl Operand, length: impl Operand) -> Reg {
        let (from, length) = (from.reg(self), length.reg(self));
        if self.known_int(length).is_some_and(|length| length <= 0) {
            self.reg(0)
        } else {
            self.op(Op::Prefix { from, length }, Type::Int)
        }
    }

    /// See [`Op::Scan`].
    pub fn scan(&self, scan: Scan, set: ByteMask, from: Reg, length: Reg) -> Reg {
        self.op(Op::Scan { scan, set: Arc::new(set), from, length }, Type::Int)
    }

    pub fn store(&self, at: Address, value: impl Operand) {
        self.emit(Statement::Store(at, value.reg(self)));
    }

    pub fn copy(&self, to: impl Operand, from: impl Operand, length: impl Operand) {
        self.emit(Statement::Copy { to: to.reg(self), from: from.reg(self), length: length.reg(self), spills: false });
    }

    /// See [`Statement::Copy`].
    pub fn copy_spilling(&self, to: Reg, from: Reg, length: Reg) {
        self.emit(Statement::Copy { to, from, length, spills: true });
    }

    /// See [`Op::Allocate`]. A size past the memory limit, or negative, stops the kernel.
    pub fn allocate(&self, bytes: impl Operand) -> Reg {
        self.op(Op::Allocate(bytes.reg(self)), Type::Int)
    }

    pub fn output(&self, element: Element) -> OutputId {
        OutputId(push(&mut self.0.borrow_mut().code.outputs, element))
    }

    pub fn append(&self, output: OutputId, value: impl Operand) {
        self.emit(Statement::Append(output, value.reg(self)));
    }

    pub fn append_bytes(&self, output: OutputId, from: Reg, length: Reg) {
        self.emit(Statement::AppendBytes { output, from, length });
    }

    pub fn group(&self, key: Vec<Reg>) -> Reg {
        self.op(Op::Group(key), Type::Int)
    }

    pub fn accumulate(&self, fold: Fold, record: Reg, word: u32, value: impl Operand) {
        self.emit(Statement::Accumulate { fold, record, word, value: value.reg(self) });
    }

    /// Calls Rust. A boolean is passed as 0 or 1 and a float as its bits; results start at zero.
    /// The call is dropped if nothing reads its results.
    pub fn call<const N: usize>(
        &self,
        name: &'static str,
        args: &[Reg],
        results: [Type; N],
        body: impl Fn(&mut Memory, &[u64], &mut [u64]) + Send + Sync + 'static,
    ) -> [Reg; N] {
        let results =
            self.call_routine(Arc::new(Routine { name, has_effects: false, body: Box::new(body) }), args, &results);
        std::array::from_fn(|index| results[index])
    }

    /// Calls Rust for what it writes to memory.
    pub fn call_for_effect(
        &self,
        name: &'static str,
        args: &[Reg],
        body: impl Fn(&mut Memory, &[u64]) + Send + Sync + 'static,
    ) {
        let body = Box::new(move |memory: &mut Memory, args: &[u64], _: &mut [u64]| body(memory, args));
        self.call_routine(Arc::new(Routine { name, has_effects: true, body }), args, &[]);
    }

    pub fn call_routine(&self, routine: Arc<Routine>, args: &[Reg], results: &[Type]) -> Vec<Reg> {
        let state = &mut *self.0.borrow_mut();
        let routine = push(&mut state.routines, routine);
        let results: Vec<Reg> = results.iter().map(|of| state.new_reg(*of)).collect();
        state.emit(Statement::Call { routine, args: args.to_vec(), results: results.clone() });
        results
    }

    pub(crate) fn emit(&self, statement: Statement) {
        self.0.borrow_mut().emit(statement);
    }

    /// Simplifies and verifies what was built.
    pub fn finish(self) -> Result<Program, String> {
        let program = crate::passes::simplify(self.into_program());
        crate::verify(&program).map_err(|fault| format!("malformed kernel: {fault}"))?;
        Ok(program)
    }

    /// What was built, neither simplified nor verified.
    pub fn into_program(self) -> Program {
        let State { mut code, constants, routines, failures, mut scopes, .. } = self.0.into_inner();
        assert_eq!(scopes.len(), 1, "a block was left open");
        code.body = scopes.remove(0).statements;
        Program { code, constants, routines, failures }
    }
}

impl State {
    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the body is always open")
    }

    pub fn emit(&mut self, statement: Statement) {
        let statements = &mut self.scope().statements;
        if !statements.last().is_some_and(Statement::is_jump) {
            statements.push(statement);
        }
    }

    fn new_reg(&mut self, of: Type) -> Reg {
        self.origins.push(None);
        self.bounds.push(Bounds::ANY);
        Reg(push(&mut self.code.regs, of))
    }
}

/// Returns the index of the new item.
pub(crate) fn push<T>(items: &mut Vec<T>, item: T) -> u32 {
    items.push(item);
    items.len() as u32 - 1
}
