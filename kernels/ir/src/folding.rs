//! The builder's operations on values, with all that can be worked out while building.

use crate::builder::State;
use crate::{Binary, Bounds, Builder, MathFunction, Op, Operand, Reg, Type, Unary};

impl Builder {
    pub fn unary(&self, op: Unary, value: impl Operand) -> Reg {
        let value = value.reg(self);
        let operand = self.type_of(value);
        let result = op.result_type(operand).unwrap_or_else(|| panic!("{op:?} of {operand:?}"));
        match self.origin(value) {
            Some(Op::Literal(bits)) => self.op(Op::Literal(op.evaluate(operand, bits)), result),
            Some(Op::Unary(Unary::Not, inner)) if op == Unary::Not => inner,
            _ => self.op(Op::Unary(op, value), result),
        }
    }

    pub fn binary(&self, op: Binary, a: Reg, b: Reg) -> Reg {
        let (operands, other) = (self.type_of(a), self.type_of(b));
        let result = op
            .result_type(operands)
            .filter(|_| operands == other)
            .unwrap_or_else(|| panic!("{op:?} of {operands:?} and {other:?}"));
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.op(Op::Literal(op.evaluate(operands, a, b)), result),
            (None, Some(bits)) if (op, operands) == (Binary::Divide, Type::Float) && has_exact_inverse(bits) => {
                self.mul(a, 1.0 / f64::from_bits(bits))
            }
            (Some(_), None) if commutes(op) && operands != Type::Float => self.binary(op, b, a),
            _ => self.identity(op, operands, a, b).unwrap_or_else(|| self.op(Op::Binary(op, a, b), result)),
        }
    }

    /// The result of an operation that needs no work. Floats have none, because of NaN and -0.0.
    fn identity(&self, op: Binary, operands: Type, a: Reg, b: Reg) -> Option<Reg> {
        use Binary::*;
        let ones = if operands == Type::Bool { 1 } else { u64::MAX };
        let is_negation = |a, b| self.origin(a) == Some(Op::Unary(Unary::Not, b));
        match (op, self.known(b)) {
            _ if operands == Type::Float => None,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned, Some(0)) => Some(a),
            (Multiply | Divide | DivideUnsigned, Some(1)) => Some(a),
            (And | Multiply, Some(0)) => Some(b),
            (And, Some(bits)) if bits == ones => Some(a),
            (Or, Some(bits)) if bits == ones => Some(b),
            (And | Or, _) if a == b => Some(a),
            (And | Or, _) if operands == Type::Bool && (is_negation(a, b) || is_negation(b, a)) => {
                Some(self.reg(op == Or))
            }
            (Equal | LessOrEqual | Less, _) if a == b => Some(self.reg(op != Less)),
            (Equal, Some(_))
                if let Some(Op::Select(condition, x, y)) = self.origin(a)
                    && self.known(x).and(self.known(y)).is_some() =>
            {
                Some(self.select(condition, self.eq(x, b), self.eq(y, b)))
            }
            _ if let Some(known) = Bounds::decide(op, self.bounds(a), self.bounds(b)) => Some(self.reg(known)),
            (AddOverflows, Some(step)) if step as i64 > 0 => Some(self.gt(a, i64::MAX - step as i64)),
            (SubtractOverflows, Some(step)) if step as i64 > 0 => Some(self.lt(a, i64::MIN + step as i64)),
            _ => None,
        }
    }

    pub fn select(&self, condition: impl Operand, a: impl Operand, b: impl Operand) -> Reg {
        let (condition, a, b) = (condition.reg(self), a.reg(self), b.reg(self));
        let result = self.type_of(a);
        assert_eq!((self.type_of(condition), self.type_of(b)), (Type::Bool, result), "operands of select");
        match (self.origin(condition), self.known_bool(a), self.known_bool(b)) {
            (Some(Op::Literal(0)), ..) => b,
            (Some(Op::Literal(_)), ..) => a,
            _ if a == b => a,
            (Some(Op::Unary(Unary::Not, inner)), ..) => self.select(inner, b, a),
            (_, Some(true), _) if result == Type::Bool => self.or(condition, b),
            (_, Some(false), _) if result == Type::Bool => self.and(self.not(condition), b),
            (_, _, Some(false)) if result == Type::Bool => self.and(condition, a),
            (_, _, Some(true)) if result == Type::Bool => self.or(self.not(condition), a),
            _ => self.op(Op::Select(condition, a, b), result),
        }
    }

    /// For a function of one argument, pass it twice.
    pub fn math(&self, function: &'static MathFunction, a: impl Operand, b: impl Operand) -> Reg {
        let (a, b) = (a.reg(self), b.reg(self));
        match self.known(a).zip(self.known(b)) {
            Some((a, b)) => self.reg((function.evaluate)(f64::from_bits(a), f64::from_bits(b))),
            None => self.op(Op::Math(function, a, b), Type::Float),
        }
    }
}

impl State {
    /// Also sees a magnitude and a remainder, whose parts' bounds alone do not show theirs.
    pub(crate) fn bounds_of(&self, op: &Op) -> Bounds {
        let bounds = |reg: Reg| self.bounds[reg.index()];
        let parts = |reg: Reg, wanted: Binary| match self.origins[reg.index()] {
            Some(Op::Binary(op, a, b)) if op == wanted => Some((a, b)),
            _ => None,
        };
        let whole = Bounds::of(op, bounds);
        match *op {
            Op::Select(condition, negated, value)
                if let Some((zero, inner)) = parts(negated, Binary::Subtract)
                    && (inner, bounds(zero)) == (value, Bounds { low: 0, high: 0 })
                    && [Some((value, zero)), Some((value, negated))].contains(&parts(condition, Binary::Less))
                    && whole.low > i64::MIN =>
            {
                Bounds { low: 0, ..whole }
            }
            Op::Binary(Binary::Subtract, value, product)
                if let Some((quotient, divisor)) = parts(product, Binary::Multiply)
                    && parts(quotient, Binary::Divide) == Some((value, divisor)) =>
            {
                Bounds::of(&Op::Binary(Binary::Remainder, value, divisor), bounds)
            }
            _ => whole,
        }
    }
}

/// Whether the float is a power of two, like its inverse.
fn has_exact_inverse(bits: u64) -> bool {
    let float = f64::from_bits(bits);
    bits << 12 == 0 && float.is_normal() && (1.0 / float).is_normal()
}

fn commutes(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Add | Multiply | MultiplyHigh | AddOverflows | MultiplyOverflows | And | Or | Xor | Equal)
}
