//! Values that depend on a row's place in its partition: Spark's random streams, and its ids.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use firesteel_ir::{Address, Builder, Element, Reg, Type, Unary};
use firesteel_library::sort::gather;
use firesteel_types::{DataType, Datum, Result};
use firesteel_values::{BytesBuilder, Value};

use super::maths::LOG;
use crate::Expr;
use crate::casts::wrap_integer;
use crate::framework::Param::{self, Array, Constant, Exact, Int, Integral, Numeric};
use crate::framework::{Promotion, Registry, Resolving, Shown, Site};

pub(crate) const SEED: Param = Constant(&Exact(&Integral));

pub(super) fn declare(r: &mut Registry) {
    r.function("rand", [SEED])
        .alias("random")
        .at_least(0)
        .typed(|call| take_seed(call, 0).map(|()| DataType::Double))
        .never_null()
        .nondeterministic()
        .body_of_all(|b, _| XorShift::new(b).next_double());
    r.function("randn", [SEED])
        .at_least(0)
        .typed(|call| take_seed(call, 0).map(|()| DataType::Double))
        .never_null()
        .nondeterministic()
        .body_of_all(|b, _| XorShift::new(b).next_gaussian());
    r.function("uniform", [Constant(&Numeric), Constant(&Numeric), SEED]).at_least(2).nondeterministic().rewrite(
        |call| {
            let result =
                call.meet([call.type_of(0), call.type_of(1)], Promotion::WithoutText).unwrap_or(DataType::Double);
            let [low, high] = [0, 1].map(|position| call.cast(&call.args[position], &DataType::Double));
            let (low, draw) = (low?, call.call("rand", call.args.get(2).cloned())?);
            let offset = call.call("*", [call.call("-", [high?, low.clone()])?, draw])?;
            call.cast(&call.call("+", [low, offset])?, &result)
        },
    );
    r.function("randstr", [Constant(&Int), SEED])
        .at_least(1)
        .typed(|call| match call.args[0].as_literal().and_then(Datum::as_int) {
            Some(..0) => Err(call.out_of_range("length", "[0, 2147483647]")),
            _ => take_seed(call, 1).map(|()| DataType::String),
        })
        .nondeterministic()
        .body_of_all(|b, args| {
            let alphabet = b.constant(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
            let (random, text) = (XorShift::new(b), BytesBuilder::at_most(b, args[0].reg()));
            b.for_range(0, args[0].reg(), |_, _| {
                let choice = b.abs(b.rem(wrap_integer(b, random.next(32), &DataType::Integer), 62));
                text.push_byte(b, b.read(b.at(Element::U8, alphabet, choice)));
            });
            text.bytes(b)
        });
    r.function("shuffle", [Array, SEED])
        .shown(Shown::first_argument_only)
        .at_least(1)
        .typed(|call| take_seed(call, 1).map(|()| call.type_of(0).clone()))
        .nondeterministic()
        .on_lists()
        .body_of_all(|b, args| {
            let (list, random) = (args[0].list(), XorShift::new(b));
            let positions = b.allocate(b.mul(list.length, 8));
            let word = |index| b.at(Element::I64, positions, index);
            b.for_range(0, list.length, |index, _| {
                let other = b.rem(random.next(62), b.add(index, 1));
                b.store(word(index), index);
                b.store(word(index), b.load(word(other)));
                b.store(word(other), index);
            });
            gather(list, positions, list.length)
        });

    r.function("spark_partition_id", [])
        .returns(DataType::Integer)
        .capitals()
        .nondeterministic()
        .body(|b, []| b.partition());
    r.function("monotonically_increasing_id", []).returns(DataType::Long).nondeterministic().body(|b, []| {
        let counter = b.at(Element::I64, b.state(1), 0);
        let count = b.load(counter);
        b.store(counter, b.add(count, 1));
        Value::of(b, b.add(b.shl(b.partition(), 33), count))
    });
}

thread_local! {
    static SEEDS: RefCell<fastrand::Rng> = RefCell::default();
}

/// For a call that was given none.
pub fn fresh_seed() -> i64 {
    SEEDS.with_borrow_mut(|seeds| seeds.i64(..))
}

/// Within this process, `resolve` gets the same fresh seeds whenever it has the same `origin`.
pub fn with_seeds_of<T>(origin: i64, resolve: impl FnOnce() -> T) -> T {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let outer = SEEDS.replace(fastrand::Rng::with_seed(HASHER.hash_one(origin)));
    let resolved = resolve();
    SEEDS.set(outer);
    resolved
}

/// Moves the seed at `position`, or a fresh one, into the call's detail.
pub(crate) fn take_seed(call: &mut Resolving, position: usize) -> Result<()> {
    let given = call.args.drain(position..).next();
    call.detail =
        given.as_ref().and_then(Expr::as_literal).map_or_else(fresh_seed, |seed| seed.as_int().unwrap_or_default());
    Ok(())
}

/// Spark's `XORShiftRandom`, seeded for each partition.
struct XorShift<'a> {
    b: &'a Builder,
    /// Zero until it is seeded, and never after.
    state: Address,
}

impl<'a> XorShift<'a> {
    fn new(site: &Site<'a>) -> XorShift<'a> {
        let b = site.builder();
        let state = b.at(Element::I64, b.state(1), 0);
        b.when(b.eq(b.load(state), 0), || {
            let [seed] =
                b.call("scramble_seed", &[b.add(b.partition(), site.detail())], [Type::Int], |_, words, result| {
                    let low = murmur3(words[0].swap_bytes(), 0x3c07_4a61);
                    result[0] = u64::from(murmur3(words[0].swap_bytes(), low)) << 32 | u64::from(low);
                });
            b.store(state, seed);
        });
        XorShift { b, state }
    }

    fn next(&self, bits: u32) -> Reg {
        let b = self.b;
        let state = b.load(self.state);
        let state = b.xor(state, b.shl(state, 21));
        let state = b.xor(state, b.shr_unsigned(state, 35));
        let state = b.xor(state, b.shl(state, 4));
        b.store(self.state, state);
        b.and(state, (1 << bits) - 1)
    }

    fn next_double(&self) -> Reg {
        let (b, high) = (self.b, self.next(26));
        b.mul(b.unary(Unary::ToFloat, b.add(b.shl(high, 27), self.next(27))), 0.5f64.powi(53))
    }

    /// Java's polar method, which makes two values at a time.
    fn next_gaussian(&self) -> Reg {
        let b = self.b;
        let (has_spare, spare) = (b.at(Element::I64, b.state(1), 0), b.at(Element::F64, b.state(1), 0));
        let (result, had_spare) = (b.var(b.load(spare)), b.load(has_spare));
        b.store(has_spare, b.xor(had_spare, 1));
        b.repeat(|done| {
            b.exit_if(b.ne(had_spare, 0), done);
            let [x, y] = [(); 2].map(|()| b.sub(b.mul(self.next_double(), 2.0), 1.0));
            let square = b.add(b.mul(x, x), b.mul(y, y));
            b.again_if(b.or(b.ge(square, 1.0), b.eq(square, 0.0)), done);
            let factor = b.unary(Unary::Sqrt, b.div(b.mul(b.math(&LOG, square, square), -2.0), square));
            b.store(spare, b.mul(y, factor));
            b.set(result, b.mul(x, factor));
            b.exit(done);
        });
        b.get(result)
    }
}

/// Of the eight bytes of `word`, lowest first.
fn murmur3(word: u64, seed: u32) -> u32 {
    let mix = |hash: u32, block: u32| {
        (hash ^ block.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593))
            .rotate_left(13)
            .wrapping_mul(5)
            .wrapping_add(0xe654_6b64)
    };
    let hash = mix(mix(seed, word as u32), (word >> 32) as u32) ^ 8;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
