//! Functions of `VARIANT` values. A kernel holds one as a struct of its two byte strings, value and metadata.

mod casts;
mod json;
mod path;
mod read;
mod schema;
mod write;

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum, Field};
use firesteel_values::Value;

pub(crate) use self::casts::{from_variant, to_variant};
use self::read::Encoded;
use self::write::Writer;
use crate::Generator;
use crate::framework::Param::{self, Text};
use crate::framework::Registry;
use crate::text::{Compiled, written};
use crate::time::session_zone;

/// A decoded value.
enum Variant {
    Null,
    /// Any integer is a `Long`, and a decimal is held wide.
    Scalar(Datum, DataType),
    Array(Vec<Variant>),
    Object(Vec<(String, Variant)>),
}

/// The low two bits of a value's first byte, in Parquet's Variant encoding. The other six depend on them.
mod basic {
    pub const PRIMITIVE: u8 = 0;
    pub const SHORT_STRING: u8 = 1;
    pub const OBJECT: u8 = 2;
    pub const ARRAY: u8 = 3;
}

/// By id, each primitive's type and its bytes after the first. Text and binary go on for as many as those say.
static PRIMITIVES: [(DataType, usize); 17] = [
    (DataType::Null, 0),
    (DataType::Boolean, 0),
    (DataType::Boolean, 0),
    (DataType::Long, 1),
    (DataType::Long, 2),
    (DataType::Long, 4),
    (DataType::Long, 8),
    (DataType::Double, 8),
    (DataType::Decimal { precision: 9, scale: 0 }, 5),
    (DataType::Decimal { precision: 18, scale: 0 }, 9),
    (DataType::Decimal { precision: 38, scale: 0 }, 17),
    (DataType::Date, 4),
    (DataType::Timestamp, 8),
    (DataType::TimestampNtz, 8),
    (DataType::Float, 4),
    (DataType::Binary, 4),
    (DataType::String, 4),
];
const TRUE_ID: u8 = 1;
const FIRST_LONG_ID: u8 = 3;
const STRING_ID: u8 = 16;

pub(crate) fn declare(r: &mut Registry) {
    r.function("parse_json", [Text]).with_try("try_parse_json").returns(DataType::Variant).fails().body(|b, [text]| {
        // The routine gives one string of bytes: the value, the metadata, and the value's length.
        let all = written(b, &[text], |args, out| -> Result<(), Fault> {
            let length = Writer::encode(out, |writer| json::parse(args.bytes(0), writer))?;
            out.extend_from_slice(&(length as u64).to_le_bytes());
            Ok(())
        });
        let (all, end) = (all.bytes(), b.sub(all.bytes().length, 8));
        let length = all.word(b, end);
        let parts = [all.slice(b, 0, length), all.slice(b, length, b.sub(end, length))];
        Value::of(b, parts.map(|part| Value::of(b, part)).to_vec())
    });
    r.function("$variant_json", [Param::Variant]).returns(DataType::String).fails().body(|b, args| {
        let zone = session_zone(b)?;
        Ok(b.on_datums(&args, move |args| Ok(Datum::text(Encoded::of(&args[0]).decode()?.to_json(&zone)))))
    });
    r.function("is_variant_null", [Param::Variant]).returns(DataType::Boolean).never_null().body(|b, [variant]| {
        let value = variant.fields()[0].bytes();
        b.choose(b.and(variant.valid, b.gt(value.length, 0)), || b.eq(value.byte(b, 0), 0), || b.reg(false))
    });
    r.function("is_valid_variant", [Param::Variant])
        .returns(DataType::Boolean)
        .on_datums(|_, args| Ok(Datum::Bool(Encoded::of(&args[0]).decode().is_ok())));
    r.function("$variant_at", [Param::Variant, Text]).nullable().fails().body(|b, [variant, path]| {
        let (steps, parts) = (Compiled::new(b, 1, path::parse), variant.fields());
        let value = written(b, &[parts[0].clone(), parts[1].clone(), path], move |args, out| -> Result<_, Fault> {
            let found = match steps.once() {
                Some(steps) => path::follow(Encoded::in_args(args), steps)?,
                None => path::follow(Encoded::in_args(args), &path::parse(&args.text(2))?)?,
            };
            Ok(found.map(Encoded::bytes).transpose()?.map(|bytes| out.extend_from_slice(bytes)))
        });
        Value::new(value.valid, vec![value.non_null(b), parts[1].clone()])
    });

    let member =
        [("pos", DataType::Integer, false), ("key", DataType::String, true), ("value", DataType::Variant, false)];
    let member = DataType::Struct(member.map(|(name, of, nullable)| Field::new(name, of, nullable)).into());
    r.function("$variant_members", [Param::Variant])
        .returns(DataType::array(member, false))
        .fails()
        .on_datums(|_, args| members(&args[0]));
    for (name, outer) in [("variant_explode", false), ("variant_explode_outer", true)] {
        r.function(name, [Param::Variant]).generator(move |call| {
            Ok(Generator::new(call.call("$variant_members", [call.arg(0)])?, outer, false, true))
        });
    }
    casts::declare(r);
    schema::declare(r);
}

/// The position, key and value of each part of an object or an array.
fn members(variant: &Datum) -> Result<Datum, Fault> {
    let members = (0..).zip(Encoded::of(variant).members()?).map(|(position, (key, value))| {
        Ok(Datum::Struct(vec![Datum::Int(position), key.map_or(Datum::Null, Datum::text), value.to_datum()?]))
    });
    members.collect::<Result<_, _>>().map(Datum::List)
}

/// The least that holds this decimal.
fn precision_of(unscaled: i128, scale: u8) -> u8 {
    unscaled.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1).max(scale)
}
