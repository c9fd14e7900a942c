//! Arrays as sets. Each element stays where it first appears.

use firesteel_ir::{Builder, Reg, Type};
use firesteel_library::sort::Order;
use firesteel_types::{DataType, Datum, Result, Shape};
use firesteel_values::{Data, List, Value, constant, equal_or_both_null, normalize_float};

use super::arrays::joined;
use super::{Words, contains_null, keep, meet_elements};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{ConstantList, Promotion, Registry, Resolving, Site};

/// Up to this length, comparing each element with those before it is quicker than sorting.
const LONGEST_SCANNED: i64 = 24;

pub(super) fn declare(r: &mut Registry) {
    r.function("array_distinct", [Array])
        .typed(|call| meet_elements(call, &[0], &[], Promotion::Tightest).map(|_| call.type_of(0).clone()))
        .on_lists()
        .body(|b, [list]| distinct(b, list.list(), b.reg(0)));
    r.function("array_union", [Array, Array])
        .typed(|call| type_pair(call, |left, right| left || right))
        .on_lists()
        .body(|b, [left, right]| distinct(b, &both(b, &left, &right), b.reg(0)));
    r.function("array_except", [Array, Array]).typed(|call| type_pair(call, |left, _| left)).on_lists().body(
        |b, [left, right]| {
            with_constants(b, &left, &right, false)
                .unwrap_or_else(|| distinct(b, &both(b, &right, &left), right.list().length))
        },
    );
    r.function("array_intersect", [Array, Array])
        .typed(|call| type_pair(call, |left, right| left && right))
        .on_lists()
        .body(|b, [left, right]| {
            if let Some(shared) = with_constants(b, &left, &right, true) {
                return shared;
            }
            let (firsts, start) = (first_positions(b, &both(b, &right, &left)), right.list().length);
            members(b, left.list(), |index, _| {
                // An element of the right is taken once, and then no longer its own first.
                let first = firsts.get(b, b.add(start, index));
                let is_new = b.and(b.lt(first, start), b.eq(firsts.get(b, first), first));
                b.when(is_new, || firsts.set(b, first, -1));
                is_new
            })
        });
    r.function("arrays_overlap", [Array, Array])
        .typed(|call| type_pair(call, |_, _| true).map(|_| DataType::Boolean))
        .nullable_if(|args| args.iter().any(|arg: &Expr| arg.nullable() || contains_null(arg.data_type())))
        .on_lists()
        .body(|b, [left, right]| {
            match (ConstantList::of(b, 0), ConstantList::of(b, 1)) {
                (_, Some(constants)) => return overlaps_constants(b, left.list(), constants),
                (Some(constants), _) => return overlaps_constants(b, right.list(), constants),
                _ => {}
            }
            let (all, start) = (both(b, &left, &right), left.list().length);
            let (firsts, found, saw_null) = (first_positions(b, &all), b.var(false), b.var(false));
            all.for_each(b, |index, element, _| {
                b.set(
                    found,
                    b.or(found, b.and(element.valid, b.and(b.ge(index, start), b.lt(firsts.get(b, index), start)))),
                );
                b.set(saw_null, b.or(saw_null, b.not(element.valid)));
            });
            let has_empty = b.or(b.eq(start, 0), b.eq(start, all.length));
            Value::new(b.or(b.or(found, has_empty), b.not(saw_null)), b.get(found))
        });
}

fn type_pair(call: &mut Resolving, has_null: fn(bool, bool) -> bool) -> Result<DataType> {
    let element = meet_elements(call, &[0, 1], &[], Promotion::Tightest)?;
    Ok(DataType::array(element, has_null(contains_null(call.type_of(0)), contains_null(call.type_of(1)))))
}

fn both(b: &Builder, first: &Value, second: &Value) -> List {
    joined(b, &[first.list().clone(), second.list().clone()])
}

/// Where one side is a long literal, the distinct elements of `left` that are in `right`, or else those that are not.
fn with_constants(b: &Site, left: &Value, right: &Value, are_in_right: bool) -> Option<Value> {
    let left = left.list();
    if let Some(constants) = ConstantList::of(b, 1) {
        let firsts = first_positions(b, left);
        return Some(members(b, left, |index, element| {
            b.and(b.eq(firsts.get(b, index), index), b.eq(b.ge(constants.position(b, element), 0), are_in_right))
        }));
    }
    let (constants, marks) = (ConstantList::of(b, 0)?, Words::new(b, left.length));
    b.for_range(0, left.length, |index, _| marks.set(b, index, 0));
    right.list().for_each(b, |_, element, _| {
        let position = constants.position(b, &element);
        b.when(b.ge(position, 0), || marks.set(b, position, 1));
    });
    let firsts = constant(b, &Datum::List(constants.firsts().map(Datum::Bool).collect()), &Shape::list(Shape::Bool));
    Some(members(b, left, |index, _| {
        b.and(firsts.list().get(b, index).reg(), b.eq(marks.get(b, index), i64::from(are_in_right)))
    }))
}

fn overlaps_constants(b: &Builder, list: &List, constants: ConstantList) -> Value {
    let (found, saw_null) = (b.var(false), b.var(constants.has_null()));
    list.for_each(b, |_, element, _| {
        b.set(found, b.or(found, b.and(element.valid, b.ge(constants.position(b, &element), 0))));
        b.set(saw_null, b.or(saw_null, b.not(element.valid)));
    });
    Value::new(b.or(b.or(found, b.eq(list.length, 0)), b.not(saw_null)), b.get(found))
}

/// The elements from `start` on that appear nowhere before.
fn distinct(b: &Site, list: &List, start: Reg) -> Value {
    let firsts = first_positions(b, list);
    members(b, list, |index, _| b.and(b.ge(index, start), b.eq(firsts.get(b, index), index)))
}

/// The elements that pass `test`.
fn members(b: &Builder, list: &List, test: impl FnOnce(Reg, &Value) -> Reg) -> Value {
    normalized(b, keep(b, &Value::of(b, list.clone()), test))
}

/// With one zero and one NaN, at any depth.
pub(super) fn normalized(b: &Builder, value: Value) -> Value {
    let data = match value.data {
        Data::Scalar(float) if b.type_of(float) == Type::Float => normalize_float(b, float).into(),
        Data::Struct(fields) => Data::Struct(fields.into_iter().map(|field| normalized(b, field)).collect()),
        Data::List(list) => list.map(list.element.clone(), normalized).into(),
        other => other,
    };
    Value { data, ..value }
}

/// For each element, the position of the first that equals it. NULLs equal each other.
pub(super) fn first_positions(b: &Builder, list: &List) -> Words {
    let firsts = Words::new(b, list.length);
    let scan = || {
        list.for_each(b, |index, element, _| {
            firsts.set(b, index, index);
            b.for_range(0, index, |earlier, label| {
                b.when(equal_or_both_null(b, &list.get(b, earlier), &element), || {
                    firsts.set(b, index, earlier);
                    b.exit(label);
                });
            });
        });
    };
    let sort = || {
        let order = Words(Order::ASCENDING.positions(b, list));
        let first = b.var(order.get(b, 0));
        b.for_range(0, list.length, |rank, _| {
            let position = order.get(b, rank);
            b.set(first, b.select(equal_or_both_null(b, &list.get(b, first), &list.get(b, position)), first, position));
            firsts.set(b, position, first);
        });
    };
    let is_short = b.le(list.length, LONGEST_SCANNED);
    if b.known_bool(is_short) == Some(true) {
        scan()
    } else {
        b.branch(is_short, scan, sort)
    }
    firsts
}
