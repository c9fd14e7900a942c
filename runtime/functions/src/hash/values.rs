//! `hash` (Murmur3) and `xxhash64`. Each leaf of the arguments is hashed with the hash so far as its seed.

use firesteel_ir::{Builder, Element, Operand, Reg, Unary};
use firesteel_library::routine;
use firesteel_types::{DataType, Error, Result};
use firesteel_values::{Bytes, Data, Value, normalize_float};

use crate::framework::Param::Any;
use crate::framework::{Registry, Resolving, incomparable_part};

const SEED: i64 = 42;

pub(super) fn declare(r: &mut Registry) {
    for (name, hasher, result) in [("hash", MURMUR3, DataType::Integer), ("xxhash64", XXHASH64, DataType::Long)] {
        r.function(name, [Any])
            .rest(Any)
            .typed(move |call| refuse_incomparable(call).map(|()| result.clone()))
            .never_null()
            .body_of_all(move |b, args| {
                let fields = args.iter().zip(b.expr.args());
                let hash = fields.fold(b.reg(SEED), |seed, (value, arg)| hasher.value(b, value, arg.data_type(), seed));
                crate::casts::wrap_integer(b, hash, b.result())
            });
    }
}

fn refuse_incomparable(call: &Resolving) -> Result<(), Error> {
    call.args.iter().find_map(|arg| incomparable_part(arg.data_type())).map_or(Ok(()), |kind| {
        let reason = format!("Input cannot contain elements of the \"{kind}\" type.");
        Err(call.mismatch(&format!("HASH_{kind}_TYPE"), reason))
    })
}

/// Each takes an input and a seed.
#[derive(Clone, Copy)]
struct Hasher {
    int: fn(&Builder, Reg, Reg) -> Reg,
    long: fn(&Builder, Reg, Reg) -> Reg,
    bytes: fn(&Builder, &Bytes, Reg) -> Reg,
}

impl Hasher {
    /// A NULL leaves the seed as it is.
    fn value(self, b: &Builder, value: &Value, data_type: &DataType, seed: Reg) -> Reg {
        b.choose(value.valid, || self.data(b, value, data_type, seed), || seed)
    }

    fn data(self, b: &Builder, value: &Value, data_type: &DataType, seed: Reg) -> Reg {
        use DataType::*;
        match (data_type, &value.data) {
            (Null, _) => seed,
            (Boolean, _) => (self.int)(b, b.count_if(value.reg()), seed),
            (Byte | Short | Integer | Date | YearMonthInterval { .. }, _) => (self.int)(b, value.reg(), seed),
            (Float, _) => {
                let place = b.allocate(8);
                b.store(b.at(Element::F32, place, 0), normalize_float(b, value.reg()));
                (self.int)(b, b.load(b.at(Element::I32, place, 0)), seed)
            }
            (Double, _) => (self.long)(b, b.unary(Unary::ToBits, normalize_float(b, value.reg())), seed),
            (Struct(fields), Data::Struct(values)) => fields
                .iter()
                .zip(values)
                .fold(seed, |seed, (field, value)| self.value(b, value, &field.data_type, seed)),
            // A calendar interval's days are left out.
            (_, Data::Struct(parts)) => (self.int)(b, parts[0].reg(), (self.long)(b, parts[2].reg(), seed)),
            (_, Data::List(list)) => {
                let (hash, element_type) = (b.var(seed), data_type.element().unwrap_or(Null));
                list.for_each(b, |_, element, _| b.set(hash, self.value(b, &element, &element_type, b.get(hash))));
                b.get(hash)
            }
            (_, Data::Wide(_)) => (self.bytes)(b, &shortest_bytes(b, value), seed),
            (_, Data::Bytes(bytes)) => (self.bytes)(b, bytes, seed),
            (_, Data::Scalar(long)) => (self.long)(b, *long, seed),
        }
    }
}

/// As Java's `BigInteger.toByteArray`.
fn shortest_bytes(b: &Builder, wide: &Value) -> Bytes {
    let body = |args: &routine::Args, out: &mut Vec<u8>| {
        let value = args.wide(0);
        out.extend_from_slice(&value.to_be_bytes()[((value ^ (value >> 127)).leading_zeros() as usize - 1) / 8..]);
    };
    routine::write(b, "shortest_bytes", std::slice::from_ref(&wide.data), body).bytes().clone()
}

/// Only the low 32 bits of its registers count.
const MURMUR3: Hasher = Hasher {
    int: |b, value, seed| murmur_finish(b, murmur_mix(b, seed, value), 4),
    long: |b, value, seed| murmur_finish(b, murmur_mix(b, murmur_mix(b, seed, value), b.shr(value, 32)), 8),
    bytes: |b, bytes, seed| {
        let hash = b.var(seed);
        let mix_each = |element, start: Reg, end: Reg| {
            b.for_range(start, end, |index, _| {
                b.set(hash, murmur_mix(b, b.get(hash), b.read(b.at(element, bytes.address, index))))
            })
        };
        mix_each(Element::I32, b.reg(0), b.shr(bytes.length, 2));
        // Unlike the standard, Spark mixes each last byte by itself, and signed.
        mix_each(Element::I8, b.and(bytes.length, !3), bytes.length);
        murmur_finish(b, b.get(hash), bytes.length)
    },
};

const LOW_HALF: i64 = 0xFFFF_FFFF;

fn murmur_mix(b: &Builder, hash: Reg, word: Reg) -> Reg {
    let rotate = |value, bits| b.or(b.shl(value, bits), b.shr_unsigned(b.and(value, LOW_HALF), 32 - bits));
    let word = b.mul(rotate(b.mul(word, 0xCC9E_2D51), 15), 0x1B87_3593);
    b.add(b.mul(rotate(b.xor(hash, word), 13), 5), 0xE654_6B64)
}

fn murmur_finish(b: &Builder, hash: Reg, length: impl Operand) -> Reg {
    let fold = |value, bits| b.xor(value, b.shr_unsigned(b.and(value, LOW_HALF), bits));
    fold(b.mul(fold(b.mul(fold(b.xor(hash, length), 16), 0x85EB_CA6B), 13), 0xC2B2_AE35), 16)
}

const PRIMES: [i64; 5] = [
    0x9E37_79B1_85EB_CA87_u64 as i64,
    0xC2B2_AE3D_27D4_EB4F_u64 as i64,
    0x1656_67B1_9E37_79F9,
    0x85EB_CA77_C2B2_AE63_u64 as i64,
    0x27D4_EB2F_1656_67C5,
];

const XXHASH64: Hasher = Hasher {
    int: |b, value, seed| {
        let hash = b.xor(b.add(seed, PRIMES[4] + 4), b.mul(b.and(value, LOW_HALF), PRIMES[0]));
        avalanche(b, b.add(b.mul(rotate(b, hash, 23), PRIMES[1]), PRIMES[2]))
    },
    long: |b, value, seed| {
        let hash = b.xor(b.add(seed, PRIMES[4] + 8), b.mul(rotate(b, b.mul(value, PRIMES[1]), 31), PRIMES[0]));
        avalanche(b, b.add(b.mul(rotate(b, hash, 27), PRIMES[0]), PRIMES[3]))
    },
    bytes: |b, bytes, seed| {
        let body = |args: &routine::Args| twox_hash::XxHash64::oneshot(args.int(1) as u64, args.bytes(0)) as i64;
        routine::compute(b, "xxhash64", &[bytes.clone().into(), seed.into()], body).reg()
    },
};

fn rotate(b: &Builder, value: Reg, bits: i64) -> Reg {
    b.or(b.shl(value, bits), b.shr_unsigned(value, 64 - bits))
}

fn avalanche(b: &Builder, hash: Reg) -> Reg {
    let fold = |value, bits| b.xor(value, b.shr_unsigned(value, bits));
    fold(b.mul(fold(b.mul(fold(hash, 33), PRIMES[1]), 29), PRIMES[2]), 32)
}
