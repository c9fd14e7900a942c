//! Functions that reduce an array to one value, taking its elements as they are made.

use firesteel_types::{DataType, Result};
use firesteel_values::{Bytes, BytesBuilder, Slot, Value, equal, less};

use super::lambdas::first_nullable;
use super::{contains_null, element_of, keep, meet_elements};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{ConstantList, Promotion, Registry, Resolving, Site, select_value};

pub(super) fn declare(r: &mut Registry) {
    r.function("size", [OneOf(&[Array, Map])]).alias("cardinality").rewrite(|call| {
        let size = call.internal("$size", [call.arg(0)], DataType::Integer);
        let null_is_negative = !call.config.ansi() && call.config.flag("spark.sql.legacy.sizeOfNull");
        Ok(if null_is_negative { size.or_else(&Expr::int(-1)) } else { size })
    });
    r.function("array_size", [Array]).rewrite(|call| Ok(call.internal("$size", [call.arg(0)], DataType::Integer)));
    r.function("$size", [Any]).plain().cheap().lazy(|b| {
        if !b.emitter.streams(b.arg(0)) {
            let list = b.eval(0);
            return Value::new(list.valid, list.list().length);
        }
        let (elements, count) = (b.stream(0), b.var(0));
        let valid = elements.valid;
        elements.each(|_, _| b.increment(count, 1));
        Value::new(valid, b.get(count))
    });

    r.function("array_contains", [Array, Any])
        .typed(type_contains)
        .nullable_if(|args| args.iter().any(Expr::nullable) || contains_null(args[0].data_type()))
        .lazy(|b| {
            let (position, known) = find(b, true);
            Value::new(known, b.ge(position, 0))
        });
    r.function("array_position", [Array, Any])
        .typed(|call| meet_elements(call, &[0], &[1], Promotion::Tightest).map(|_| DataType::Long))
        .lazy(|b| {
            let (position, known) = find(b, false);
            Value::new(known, b.add(position, 1))
        });
    r.function("array_remove", [Array, Any])
        .typed(|call| meet_elements(call, &[0], &[1], Promotion::Tightest).map(|_| call.type_of(0).clone()))
        .on_lists()
        .body(|b, [list, item]| keep(b, &list, |_, element| b.not(b.and(element.valid, equal(b, element, &item)))));
    r.function("array_compact", [Array])
        .typed(|call| Ok(DataType::array(element_of(call.type_of(0)), false)))
        .nullable_if(first_nullable)
        .on_lists()
        .body(|b, [list]| keep(b, &list, |_, element| element.valid));
    for (name, least) in [("array_min", true), ("array_max", false)] {
        r.function(name, [Array]).typed(|call| meet_elements(call, &[0], &[], Promotion::Tightest)).nullable().lazy(
            move |b| {
                let (elements, best) = (b.stream(0), Slot::holding(b, &b.null()));
                elements.each(|_, next| {
                    let so_far = best.get(b);
                    let beats = if least { less(b, &next, &so_far) } else { less(b, &so_far, &next) };
                    let replaces = b.and(next.valid, b.or(b.not(so_far.valid), beats));
                    if b.result().is_nested() {
                        b.when(replaces, || best.set(b, &next))
                    } else {
                        best.set(b, &select_value(b, replaces, &next, &so_far))
                    }
                });
                best.get(b)
            },
        );
    }
    r.function("array_join", [ArrayOf(&Text), Exact(&Text), Exact(&Text)])
        .at_least(2)
        .returns(DataType::String)
        .lazy(join);
}

fn type_contains(call: &mut Resolving) -> Result<DataType> {
    if *call.type_of(1) == DataType::Null {
        return Err(
            call.mismatch("NULL_TYPE", format!("Null typed values cannot be used as arguments of `{}`.", call.name))
        );
    }
    meet_elements(call, &[0], &[1], Promotion::WithoutText).map(|_| DataType::Boolean)
}

/// The first position of the second argument in the first, or -1, and whether that is known.
fn find(b: &Site, null_may_match: bool) -> (firesteel_ir::Reg, firesteel_ir::Reg) {
    if let Some(constants) = ConstantList::of(b, 0) {
        let item = b.eval(1);
        let position = constants.position(b, &item);
        return (position, b.and(item.valid, b.or(b.ge(position, 0), !(null_may_match && constants.has_null()))));
    }
    let elements = b.stream(0);
    let item = b.emitter.eval_if_it_fails(elements.valid, b.arg(1));
    let (position, known) = elements.search(b, b.arg(0).can_fail(), |_, element| {
        Value::new(b.or(element.valid, !null_may_match), b.and(element.valid, equal(b, &element, &item)))
    });
    (position, b.and(known, item.valid))
}

/// NULL elements are left out, unless a third argument stands in for them.
fn join(b: &Site) -> Value {
    const FIRST_CAPACITY: i64 = 64;
    let elements = b.stream(0);
    let others: Vec<_> = b.expr.args()[1..].iter().map(|arg| b.emitter.eval_if_it_fails(elements.valid, arg)).collect();
    let valid = others.iter().fold(elements.valid, |valid, other| b.and(valid, other.valid));
    let (text, separator, gap) = (BytesBuilder::new(b, FIRST_CAPACITY), others[0].bytes(), b.var(0));
    elements.each(|_, element| {
        let element = others
            .get(1)
            .map_or_else(|| element.clone(), |stand_in| select_value(b, element.valid, &element, stand_in));
        b.when(element.valid, || {
            text.push(b, &Bytes::new(b, separator.address, gap));
            text.push(b, element.bytes());
            b.set(gap, separator.length);
        });
    });
    Value::new(valid, text.bytes(b))
}
