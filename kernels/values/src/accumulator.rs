//! The primitive aggregates. Each is declared once, as IR over words of a record that start at zero,
//! and serves partial, final and window aggregation alike.

use firesteel_ir::{Builder, Element, Fold, Reg, Type, Unary};

use crate::record::word_at;
use crate::{Data, Shape, Value, Wide, compare, kept, load_record, moments, normalize_float};

/// Each skips NULL input unless it says otherwise, and gives NULL when it has seen nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accumulator {
    /// An `Int`, never NULL.
    Count,
    /// Of floats, a `Float`. Of integers of either width, their exact sum as a `Wide`, which is
    /// `i128::MIN` once it has passed 128 bits.
    Sum,
    /// Of floats.
    Product,
    /// In the order of `compare`, for any shape.
    Min,
    Max,
    /// These two take NULL like any other value; a filter leaves it out.
    First,
    Last,
    /// Of a two-field struct, the struct whose second field is least or greatest, and not NULL.
    MinBy,
    MaxBy,
    /// A list of every value in order of arrival, NULL ones too. Never NULL.
    Collect,
    BitAnd,
    BitOr,
    BitXor,
    /// Of floats, a struct of floats that is never NULL: the count, the mean, and the sums of
    /// the deviations' powers from the second up to this one (at most the fourth).
    Moments(u8),
    /// Of a struct of two floats x and y, a struct of floats that is never NULL: the count, each
    /// mean, and the sums of the deviations' products xy, xx and yy.
    CoMoments,
}

const SUM_OVERFLOWED: i128 = i128::MIN;

impl Accumulator {
    /// The words of state for input of this shape.
    pub fn words(self, input: &Shape) -> u32 {
        match self {
            Accumulator::Count => 1,
            Accumulator::Sum => 3,
            Accumulator::Product => 2,
            Accumulator::Collect => kept::LIST_WORDS,
            Accumulator::Moments(_) | Accumulator::CoMoments => self.moment_count(),
            _ if self.folds(input) => 2,
            _ => kept::value_words(&self.state_shape(input)),
        }
    }

    /// The shape of what [`Accumulator::state`] gives and [`Accumulator::merge`] takes.
    pub fn state_shape(self, input: &Shape) -> Shape {
        match self {
            Accumulator::Count => Shape::Int,
            Accumulator::Sum if *input != Shape::Float => Shape::Wide,
            // The wrapper tells a NULL that was seen from none seen.
            Accumulator::First | Accumulator::Last => Shape::of_fields([input.clone()]),
            Accumulator::Collect => Shape::list(input.clone()),
            Accumulator::Moments(_) | Accumulator::CoMoments => {
                Shape::of_fields((0..self.moment_count()).map(|_| Shape::Float))
            }
            _ => input.clone(),
        }
    }

    /// Takes in `value` if `active`. The state is the words from `word` of `record`.
    pub fn update(self, b: &Builder, record: Reg, word: u32, value: &Value, active: Reg) {
        let counts = b.and(active, value.valid);
        let address = b.add(record, i64::from(word) * 8);
        match self {
            Accumulator::Count => b.accumulate(Fold::Add, record, word, b.count_if(counts)),
            Accumulator::Sum => sum(b, record, word, value, counts),
            Accumulator::First | Accumulator::Last => {
                self.keep_best(b, address, &Value::new(active, Data::Struct(vec![value.clone()])))
            }
            Accumulator::Product => b.when(counts, || {
                let so_far = self.state(b, record, word, &Shape::Float);
                b.store(
                    word_at(b, Element::F64, address, 1),
                    b.mul(b.select(so_far.valid, so_far.reg(), 1.0), value.reg()),
                );
                b.store(word_at(b, Element::I64, address, 0), 1);
            }),
            Accumulator::Collect => b.when(active, || kept::push(b, address, value)),
            Accumulator::Moments(_) => b.when(counts, || moments::update(b, address, self.moment_count(), value.reg())),
            Accumulator::CoMoments => {
                let (x, y) = (value.field(b, 0), value.field(b, 1));
                b.when(b.and(active, b.and(x.valid, y.valid)), || moments::update_pair(b, address, x.reg(), y.reg()));
            }
            _ if self.folds(&value.shape(b)) => {
                b.accumulate(Fold::Or, record, word, b.count_if(counts));
                b.accumulate(self.fold(), record, word + 1, b.select(counts, self.encode(b, value.reg()), 0));
            }
            _ => self.keep_best(b, address, &value.clone().only_if(b, active)),
        }
    }

    /// Takes in another record's state, whose rows came after this one's.
    pub fn merge(self, b: &Builder, record: Reg, word: u32, state: &Value) {
        let (address, always) = (b.add(record, i64::from(word) * 8), b.reg(true));
        match self {
            Accumulator::Count => b.accumulate(Fold::Add, record, word, state.reg()),
            Accumulator::First | Accumulator::Last => self.keep_best(b, address, state),
            Accumulator::Collect => state.list().for_each(b, |_, element, _| kept::push(b, address, &element)),
            Accumulator::Moments(_) => moments::merge(b, address, state),
            Accumulator::CoMoments => moments::merge_pairs(b, address, state),
            _ => self.update(b, record, word, state, always),
        }
    }

    pub fn state(self, b: &Builder, record: Reg, word: u32, input: &Shape) -> Value {
        let address = b.add(record, i64::from(word) * 8);
        let load = |element, word| b.load(word_at(b, element, address, word));
        let seen = || b.ne(load(Element::I64, 0), 0);
        match self {
            Accumulator::Count => Value::of(b, load(Element::I64, 0)),
            Accumulator::Sum | Accumulator::Product if *input == Shape::Float => {
                Value::new(seen(), load(Element::F64, 1))
            }
            Accumulator::Sum => Value::new(seen(), Wide { low: load(Element::I64, 1), high: load(Element::I64, 2) }),
            Accumulator::Collect => Value::of(b, kept::list(b, address, input)),
            Accumulator::Moments(_) | Accumulator::CoMoments => Value::of(
                b,
                Data::Struct((0..self.moment_count()).map(|word| Value::of(b, load(Element::F64, word))).collect()),
            ),
            _ if self.folds(input) => Value::new(seen(), self.decode(b, load(Element::I64, 1), input)),
            _ => load_record(b, address, &self.state_shape(input)),
        }
    }

    /// The result for a state.
    pub fn finish(self, b: &Builder, state: Value) -> Value {
        if matches!(self, Accumulator::First | Accumulator::Last) { state.field(b, 0) } else { state }
    }

    fn moment_count(self) -> u32 {
        if let Accumulator::Moments(order) = self { u32::from(order.max(2)) + 1 } else { 6 }
    }

    /// Whether the state is a "seen" word and one word that a [`Fold`] updates.
    fn folds(self, input: &Shape) -> bool {
        use Accumulator::*;
        matches!(self, Min | Max | BitAnd | BitOr | BitXor) && matches!(input, Shape::Bool | Shape::Int | Shape::Float)
    }

    fn fold(self) -> Fold {
        match self {
            Accumulator::BitAnd | Accumulator::BitOr => Fold::Or,
            Accumulator::BitXor => Fold::Xor,
            _ => Fold::MaxUnsigned,
        }
    }

    /// What an integer is XORed with so that the fold does this accumulator's job from zero.
    fn mask(self) -> i64 {
        match self {
            Accumulator::Max => i64::MIN,
            Accumulator::Min => i64::MAX,
            Accumulator::BitAnd => -1,
            _ => 0,
        }
    }

    fn encode(self, b: &Builder, value: Reg) -> Reg {
        let ordered = match b.type_of(value) {
            Type::Bool => b.count_if(value),
            Type::Int => value,
            Type::Float => {
                flip_negative(b, b.unary(Unary::ToBits, b.select(b.is_nan(value), normalize_float(b, value), value)))
            }
        };
        b.xor(ordered, self.mask())
    }

    fn decode(self, b: &Builder, word: Reg, shape: &Shape) -> Reg {
        let ordered = b.xor(word, self.mask());
        match shape {
            Shape::Bool => b.ne(ordered, 0),
            Shape::Float => b.unary(Unary::FromBits, flip_negative(b, ordered)),
            _ => ordered,
        }
    }

    /// Replaces the kept value if `candidate` is not NULL and beats it.
    fn keep_best(self, b: &Builder, address: Reg, candidate: &Value) {
        let rank = |value: &Value| match self {
            Accumulator::MinBy | Accumulator::MaxBy => value.field(b, 1),
            _ => value.clone(),
        };
        b.when(rank(candidate).valid, || {
            let best = load_record(b, address, &candidate.shape(b));
            let order = || compare(b, &rank(candidate).non_null(b), &rank(&best).non_null(b));
            let beats = || match self {
                Accumulator::First => b.reg(false),
                Accumulator::Min => b.lt(order(), 0),
                Accumulator::Max => b.gt(order(), 0),
                // On a tie these take the later row.
                Accumulator::MinBy => b.le(order(), 0),
                Accumulator::MaxBy => b.ge(order(), 0),
                _ => b.reg(true),
            };
            b.when(b.choose(best.valid, beats, || b.reg(true)), || kept::replace(b, address, candidate));
        });
    }
}

/// Maps a float's bits to an integer of the same order, and back.
fn flip_negative(b: &Builder, bits: Reg) -> Reg {
    b.xor(bits, b.shr_unsigned(b.shr(bits, 63), 1))
}

fn sum(b: &Builder, record: Reg, word: u32, value: &Value, counts: Reg) {
    b.accumulate(Fold::Or, record, word, b.count_if(counts));
    match value.data {
        Data::Scalar(addend) => {
            let of = b.type_of(addend);
            let fold = if of == Type::Float { Fold::Add } else { Fold::AddWide };
            b.accumulate(fold, record, word + 1, b.select(counts, addend, b.zero(of)));
        }
        _ => b.when(counts, || {
            let (low, high) = (word_at(b, Element::I64, record, word + 1), word_at(b, Element::I64, record, word + 2));
            let (total, addend, marker) =
                (Wide { low: b.load(low), high: b.load(high) }, value.wide(b), Wide::literal(b, SUM_OVERFLOWED));
            let overflowed =
                b.or(total.add_overflows(b, addend), b.or(total.equals(b, marker), addend.equals(b, marker)));
            let total = Wide::select(b, overflowed, marker, total.plus(b, addend));
            b.store(low, total.low);
            b.store(high, total.high);
        }),
    }
}
