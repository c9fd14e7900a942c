//! The scalar operations and their exact meaning. None traps, so any can run speculatively.

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of a boolean, or of each bit of an integer.
    Not,
    /// These eight take and give floats.
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Truncate,
    RoundEven,
    /// The nearest 32-bit float.
    RoundToSingle,
    ToFloat,
    /// Towards zero, saturating, with NaN as 0.
    ToInt,
    ToBits,
    FromBits,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// These four take integers, which wrap, or floats. An integer quotient rounds towards zero.
    Add,
    Subtract,
    Multiply,
    /// Integer division by zero, in any of its forms, gives zero.
    Divide,
    Remainder,
    DivideUnsigned,
    RemainderUnsigned,
    /// The upper half of the unsigned 128-bit product.
    MultiplyHigh,
    AddOverflows,
    SubtractOverflows,
    MultiplyOverflows,
    /// These three take booleans or integers.
    And,
    Or,
    Xor,
    /// Shifts use the low six bits of the count.
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    /// These three take integers or floats, and are false for NaN.
    Equal,
    Less,
    LessOrEqual,
    LessUnsigned,
}

/// A pure function of one or two floats.
#[derive(Debug)]
pub struct MathFunction {
    /// The C library's name for it, by which a GPU finds its own.
    pub name: &'static str,
    /// Tells apart implementations of one function, like `platform` and `fdlibm`.
    pub library: &'static str,
    /// A function of one argument ignores the second.
    pub evaluate: extern "C" fn(f64, f64) -> f64,
}

impl PartialEq for MathFunction {
    fn eq(&self, other: &MathFunction) -> bool {
        (self.name, self.library) == (other.name, other.library)
    }
}

impl Eq for MathFunction {}

impl std::hash::Hash for MathFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.name, self.library).hash(state);
    }
}

impl Unary {
    pub const ALL: [Unary; 16] = {
        use Unary::*;
        [
            Not,
            Negate,
            Abs,
            Sqrt,
            Floor,
            Ceil,
            Truncate,
            RoundEven,
            RoundToSingle,
            ToFloat,
            ToInt,
            ToBits,
            FromBits,
            LeadingZeros,
            TrailingZeros,
            CountOnes,
        ]
    };

    /// None if the operation does not take `operand`.
    pub fn result_type(self, operand: Type) -> Option<Type> {
        use Unary::*;
        match (self, operand) {
            (Not, Type::Bool | Type::Int) | (LeadingZeros | TrailingZeros | CountOnes, Type::Int) => Some(operand),
            (Negate | Abs | Sqrt | Floor | Ceil | Truncate | RoundEven | RoundToSingle, Type::Float) => Some(operand),
            (ToFloat | FromBits, Type::Int) => Some(Type::Float),
            (ToInt | ToBits, Type::Float) => Some(Type::Int),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn evaluate(self, operand: Type, bits: u64) -> u64 {
        let float = f64::from_bits(bits);
        match self {
            Unary::Not if operand == Type::Bool => bits ^ 1,
            Unary::Not => !bits,
            Unary::Negate => (-float).to_bits(),
            Unary::Abs => float.abs().to_bits(),
            Unary::Sqrt => float.sqrt().to_bits(),
            Unary::Floor => float.floor().to_bits(),
            Unary::Ceil => float.ceil().to_bits(),
            Unary::Truncate => float.trunc().to_bits(),
            Unary::RoundEven => float.round_ties_even().to_bits(),
            Unary::RoundToSingle => f64::from(float as f32).to_bits(),
            Unary::ToFloat => (bits as i64 as f64).to_bits(),
            Unary::ToInt => float as i64 as u64,
            Unary::ToBits | Unary::FromBits => bits,
            Unary::LeadingZeros => bits.leading_zeros().into(),
            Unary::TrailingZeros => bits.trailing_zeros().into(),
            Unary::CountOnes => bits.count_ones().into(),
        }
    }
}

impl Binary {
    pub const ALL: [Binary; 21] = {
        use Binary::*;
        [
            Add,
            Subtract,
            Multiply,
            Divide,
            Remainder,
            DivideUnsigned,
            RemainderUnsigned,
            MultiplyHigh,
            AddOverflows,
            SubtractOverflows,
            MultiplyOverflows,
            And,
            Or,
            Xor,
            ShiftLeft,
            ShiftRight,
            ShiftRightUnsigned,
            Equal,
            Less,
            LessOrEqual,
            LessUnsigned,
        ]
    };

    pub fn is_division(self) -> bool {
        matches!(self, Binary::Divide | Binary::Remainder | Binary::DivideUnsigned | Binary::RemainderUnsigned)
    }

    /// None if the operation does not take two of `operands`.
    pub fn result_type(self, operands: Type) -> Option<Type> {
        use Binary::*;
        match (self, operands) {
            (Equal | Less | LessOrEqual, Type::Int | Type::Float) => Some(Type::Bool),
            (LessUnsigned | AddOverflows | SubtractOverflows | MultiplyOverflows, Type::Int) => Some(Type::Bool),
            (Add | Subtract | Multiply | Divide, Type::Float) | (And | Or | Xor, Type::Bool) | (_, Type::Int) => {
                Some(operands)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn evaluate(self, operands: Type, a: u64, b: u64) -> u64 {
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        let (i, j) = (a as i64, b as i64);
        let floats = operands == Type::Float;
        match self {
            Binary::Add if floats => (x + y).to_bits(),
            Binary::Subtract if floats => (x - y).to_bits(),
            Binary::Multiply if floats => (x * y).to_bits(),
            Binary::Divide if floats => (x / y).to_bits(),
            Binary::Equal if floats => (x == y).into(),
            Binary::Less if floats => (x < y).into(),
            Binary::LessOrEqual if floats => (x <= y).into(),
            Binary::Add => a.wrapping_add(b),
            Binary::Subtract => a.wrapping_sub(b),
            Binary::Multiply => a.wrapping_mul(b),
            Binary::Divide | Binary::Remainder | Binary::DivideUnsigned | Binary::RemainderUnsigned if b == 0 => 0,
            Binary::Divide => i.wrapping_div(j) as u64,
            Binary::Remainder => i.wrapping_rem(j) as u64,
            Binary::DivideUnsigned => a / b,
            Binary::RemainderUnsigned => a % b,
            Binary::MultiplyHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            // Spelled with bit operations, which vectorise.
            Binary::AddOverflows => ((a ^ a.wrapping_add(b)) & (b ^ a.wrapping_add(b))) >> 63,
            Binary::SubtractOverflows => ((a ^ b) & (a ^ a.wrapping_sub(b))) >> 63,
            Binary::MultiplyOverflows => i.checked_mul(j).is_none().into(),
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::ShiftLeft => a << (b & 63),
            Binary::ShiftRight => (i >> (b & 63)) as u64,
            Binary::ShiftRightUnsigned => a >> (b & 63),
            Binary::Equal => (a == b).into(),
            Binary::Less => (i < j).into(),
            Binary::LessOrEqual => (i <= j).into(),
            Binary::LessUnsigned => (a < b).into(),
        }
    }
}
