//! Strings put together from others.

use firesteel_ir::{Detail, Fault};
use firesteel_library::text::{self, Joiner, char_count, choose_bytes, slice_chars};
use firesteel_types::{DataType, Datum};
use firesteel_values::{Bytes, Shape, Slot, Value};

use super::{from_units, literal_bytes, units};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Site, or_null};

const INVALID_INDEX: Fault = Fault::new(
    "ArrayIndexOutOfBounds",
    "INVALID_ARRAY_INDEX",
    "The index {} is out of bounds. The array has {} elements. Use the SQL function `get()` to tolerate accessing element at invalid index and return NULL instead.",
);

pub(super) fn declare(r: &mut Registry) {
    for (kind, fill) in [(Text, Expr::text(" ")), (Binary, Expr::literal(Datum::Bytes([0].into()), DataType::Binary))] {
        r.function("concat", []).rest(kind).returns(kind.default_type()).body_of_all(|b, parts| {
            text::concat(b, &parts.iter().map(|part| part.bytes().clone()).collect::<Vec<_>>())
        });
        r.function("elt", [Int, kind]).rest(kind).returns(kind.default_type()).nullable().fails_under_ansi().lazy(pick);
        for (name, is_left) in [("lpad", true), ("rpad", false)] {
            r.function(name, [kind, Int, kind]).defaults([fill.clone()]).body(move |b, args| padded(b, args, is_left));
        }
    }
    r.function("concat_ws", [Text])
        .rest(OneOf(&[Text, ArrayOf(&Text)]))
        .sees_nulls()
        .nullable_if(|args| args[0].nullable())
        .body_of_all(|b, args| {
            or_null(b, args[0].valid, &Shape::Bytes, || Value::of(b, separated(b, args[0].bytes(), &args[1..])))
        });
    r.function("repeat", [Text, Int]).grows().body(|b, [text, times]| text::repeat(b, text.bytes(), times.reg()));
    r.function("space", [Int])
        .grows()
        .returns(DataType::String)
        .body(|b, [times]| text::repeat(b, &literal_bytes(b, " "), times.reg()));
    r.function("reverse", [Text]).body(|b, [text]| text::reverse_chars(b, text.bytes()));
    r.function("reverse", [Binary]).body(|b, [bytes]| text::reverse_bytes(b, bytes.bytes()));
    r.function("quote", [Text]).nullable().body(|b, [text]| {
        let quote = literal_bytes(b, "'");
        text::concat(b, &[quote.clone(), text::replace(b, text.bytes(), &quote, &literal_bytes(b, "\\'"), -1), quote])
    });
}

/// Computes only the argument that the first one picks.
fn pick(b: &Site) -> Value {
    let (index, picked, count) = (b.eval(0), Slot::holding(b, &b.null()), b.expr.args().len() as i64 - 1);
    let is_outside = b.and(index.valid, b.not(b.within(index.reg(), 1, count)));
    b.fail_with(b.and(is_outside, b.ansi()), &INVALID_INDEX, || {
        vec![Detail::Int(index.reg()), Detail::Int(b.reg(count))]
    });
    for position in 1..=count {
        let is_picked = b.and(index.valid, b.eq(index.reg(), position));
        b.when(is_picked, || b.emitter.scoped(|| picked.set(b, &b.eval(position as usize))));
    }
    picked.get(b)
}

fn padded(b: &Site, [text, width, fill]: [Value; 3], is_left: bool) -> Bytes {
    let (text, width, fill) = (units(b, &text), width.reg(), units(b, &fill));
    let missing = b.sub(width, char_count(b, &text));
    let lengthened = || {
        let padding = text::pad(b, &fill, missing);
        text::concat(b, &if is_left { [padding, text.clone()] } else { [text.clone(), padding] })
    };
    from_units(b, choose_bytes(b, b.gt(missing, 0), lengthened, || slice_chars(b, &text, 0, b.max(width, 0))))
}

/// Leaves out NULLs, and takes each element of an array.
fn separated(b: &Site, separator: &Bytes, parts: &[Value]) -> Bytes {
    let joiner = Joiner::new(b, separator);
    for part in parts {
        match part.shape(b) {
            Shape::Bytes => joiner.push(b, part),
            _ => b.when(part.valid, || part.list().for_each(b, |_, element, _| joiner.push(b, &element))),
        }
    }
    joiner.bytes(b)
}
