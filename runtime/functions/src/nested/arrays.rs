//! Making, cutting and joining arrays. Most results are views, so no element is copied.

use firesteel_ir::{Builder, Detail, Fault, Reg};
use firesteel_library::sort::Order;
use firesteel_types::{DataType, Field, Result};
use firesteel_values::{List, Shape, Value, choose, compare, record_at, store_record};

use super::access::INDEX_OF_ZERO;
use super::lambdas::{first_nullable, with_default_lambda};
use super::{contains_null, element_of, generated, list_of, meet_elements, present, refuse_length};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Promotion, Registry, Resolving, Site, Stream, element_where, select_value};

pub(super) fn declare(r: &mut Registry) {
    // A list of this length, with each struct at the index that is its first field, and NULL elsewhere.
    r.function("$placed", [Array, Exact(&Long)]).on_lists().body(|b, [rows, length]| {
        let (rows, length, shape) = (rows.list(), length.reg(), rows.list().element.clone());
        let null = Value::null(b, &shape);
        let records = List::view(length, shape.clone(), move |_, _| null.clone()).copy_records(b);
        rows.for_each(b, |_, row, _| {
            let index = row.fields()[0].reg();
            b.when(b.lt_unsigned(index, length), || store_record(b, record_at(b, records, index, &shape), &row));
        });
        List::of_records(records, length, shape)
    });
    r.function("array", [])
        .rest(Any)
        .typed(|call| {
            Ok(DataType::array(
                call.unify(0..call.args.len(), Promotion::WithText)?,
                call.args.iter().any(Expr::nullable),
            ))
        })
        .never_null()
        .cheap()
        .body_of_all(|b, values| list_of(b, element_of(b.result()).shape(), values.to_vec()));
    r.function("array_repeat", [Any, Exact(&Int)])
        .grows()
        .typed(|call| Ok(DataType::array(call.type_of(0).clone(), call.args[0].nullable())))
        .nullable_if(|args| args[1].nullable())
        .sees_nulls()
        .body(|b, [item, count]| {
            let length = b.select(count.valid, b.max(count.reg(), 0), 0);
            Value::new(count.valid, generated(b, length, item.shape(b), move |_, _| item.clone()))
        });
    r.function("concat", [Array])
        .rest(Array)
        .typed(|call| call.unify(0..call.args.len(), Promotion::WithText))
        .on_lists()
        .body_of_all(|b, lists| joined(b, &lists.iter().map(|list| list.list().clone()).collect::<Vec<_>>()));
    r.function("flatten", [ArrayOf(&Array)])
        .typed(|call| Ok(element_of(call.type_of(0))))
        .nullable_if(|args| args[0].nullable() || contains_null(args[0].data_type()))
        .stream(flattened);
    r.function("reverse", [Array]).cheap().body(|b, [list]| {
        let (list, last) = (list.list().clone(), b.sub(list.list().length, 1));
        List::view(list.length, list.element.clone(), move |b, index| list.get(b, b.sub(last, index)))
    });
    r.function("slice", [Array, Int, Int]).typed(type_slice).fails().cheap().body(slice);
    r.function("arrays_zip", []).rest(Array).typed(type_zip).on_lists().body_of_all(|b, lists| {
        let lists: Vec<_> = lists.iter().map(|list| list.list().clone()).collect();
        let length = lists.iter().fold(b.reg(0), |longest, list| b.max(longest, list.length));
        List::view(length, element_of(b.result()).shape(), move |b, index| {
            Value::of(
                b,
                lists.iter().map(|list| element_where(b, b.lt(index, list.length), list, index)).collect::<Vec<_>>(),
            )
        })
    });
    declare_inserts(r);
    declare_sorts(r);
}

fn declare_inserts(r: &mut Registry) {
    r.function("array_insert", [Array, Int, Any])
        .typed(|call| Ok(DataType::array(meet_elements(call, &[0], &[2], Promotion::Tightest)?, true)))
        .nullable_if(|args| args[..2].iter().any(Expr::nullable))
        .sees_nulls()
        .fails()
        .body(|b, [list, position, item]| {
            let valid = b.and(list.valid, position.valid);
            let position = b.select(valid, position.reg(), 1);
            b.fail_if(b.eq(position, 0), &INDEX_OF_ZERO);
            let inserted = inserted(
                b,
                list.list(),
                b.add(position, b.select(b.lt(position, 0), b.add(list.list().length, 1), -1)),
                item,
            );
            refuse_length(b, inserted.length);
            Value::new(valid, inserted)
        });
    for (name, at_end) in [("array_append", true), ("array_prepend", false)] {
        r.function(name, [Array, Any])
            .typed(|call| Ok(DataType::array(meet_elements(call, &[0], &[1], Promotion::Tightest)?, true)))
            .nullable_if(first_nullable)
            .sees_nulls()
            .body(move |b, [list, item]| {
                Value::new(list.valid, inserted(b, list.list(), b.select(at_end, list.list().length, 0), item))
            });
    }
}

fn declare_sorts(r: &mut Registry) {
    const DEFAULT_COMPARATOR: &str = "lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS NULL)), 0, \
        (IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, (IF((namedlambdavariable() < namedlambdavariable()), -1, \
        (IF((namedlambdavariable() > namedlambdavariable()), 1, 0)))))))))), namedlambdavariable(), namedlambdavariable())";
    let orderable =
        |call: &mut Resolving| meet_elements(call, &[0], &[], Promotion::Tightest).map(|_| call.type_of(0).clone());
    r.function("sort_array", [Array, Constant(&Exact(&Boolean))])
        .defaults([Expr::boolean(true)])
        .typed(orderable)
        .on_lists()
        .body(|b, [list, ascending]| {
            let ascending = b.known_bool(ascending.reg()) == Some(true);
            Order { descending: !ascending, nulls_first: ascending }.sort(b, list.list())
        });
    r.function("array_sort", [Array])
        .typed(orderable)
        .shown(|call| with_default_lambda(call, 2, DEFAULT_COMPARATOR))
        .on_lists()
        .body(|b, [list]| Order { descending: false, nulls_first: false }.sort(b, list.list()));
    r.function("$compare", [Any, Any])
        .returns(DataType::Integer)
        .never_null()
        .body(|b, [x, y]| b.min(b.max(compare(b, &x, &y), -1), 1));
}

/// A view of the lists one after another.
pub(super) fn joined(b: &Builder, lists: &[List]) -> List {
    if let [list] = lists {
        return list.clone();
    }
    let (left, right) = lists.split_at(lists.len() / 2);
    let (left, right) = (joined(b, left), joined(b, right));
    List::view(b.add(left.length, right.length), left.element.clone(), move |b, index| {
        let (is_left, later) = (b.lt(index, left.length), b.sub(index, left.length));
        if holds_lists(&left.element) {
            return select_value(
                b,
                is_left,
                &element_where(b, is_left, &left, index),
                &element_where(b, b.not(is_left), &right, later),
            );
        }
        choose(b, is_left, || left.get(b, index), || right.get(b, later))
    })
}

fn holds_lists(shape: &Shape) -> bool {
    matches!(shape, Shape::List(_)) || matches!(shape, Shape::Struct(fields) if fields.iter().any(holds_lists))
}

/// A view with `item` at `place`. NULLs fill the gap if that lies before the start or past the end.
fn inserted(b: &Builder, list: &List, place: Reg, item: Value) -> List {
    let (list, at, moved_by) = (list.clone(), b.max(place, 0), b.sub(1, b.min(place, 0)));
    List::view(b.add(b.max(list.length, at), moved_by), list.element.clone(), move |b, index| {
        let source = b.sub(index, b.select(b.gt(index, at), moved_by, 0));
        select_value(b, b.eq(index, at), &item, &element_where(b, b.lt_unsigned(source, list.length), &list, source))
    })
}

/// A NULL element makes the whole NULL, so elements that may be are looked over first.
fn flattened<'a>(site: &Site<'a>) -> Stream<'a> {
    let b = site.builder();
    if !contains_null(site.arg_type(0)) {
        return site.stream(0).flatten(b);
    }
    let outer = site.eval(0);
    let complete = b.var(true);
    present(b, &outer).for_each(b, |_, inner, _| b.set(complete, b.and(complete, inner.valid)));
    Stream::of(b, &outer.only_if(b, complete)).flatten(b)
}

fn type_slice(call: &mut Resolving) -> Result<DataType> {
    let literal = |position: usize| call.args[position].as_literal().and_then(|value| value.as_int());
    call.may_fail = !matches!((literal(1), literal(2)), (Some(..=-1 | 1..), Some(0..)));
    Ok(call.type_of(0).clone())
}

fn slice(b: &Site, [list, start, length]: [Value; 3]) -> List {
    const ZERO_START: Fault = Fault::new(
        "Runtime",
        "INVALID_PARAMETER_VALUE.START",
        "The value of parameter(s) `start` in `slice` is invalid: Expects a positive or a negative value for `start`, but got 0.",
    );
    const NEGATIVE_LENGTH: Fault = Fault::new(
        "Runtime",
        "INVALID_PARAMETER_VALUE.LENGTH",
        "The value of parameter(s) `length` in `slice` is invalid: Expects `length` greater than or equal to 0, but got {}.",
    );
    let (list, start, length) = (list.list(), start.reg(), length.reg());
    b.fail_if(b.eq(start, 0), &ZERO_START);
    b.fail_with(b.lt(length, 0), &NEGATIVE_LENGTH, || vec![Detail::Int(length)]);
    let first = b.add(start, b.select(b.lt(start, 0), list.length, -1));
    let first = b.select(b.lt_unsigned(first, list.length), first, list.length);
    list.slice(b, first, b.min(b.max(length, 0), b.sub(list.length, first)))
}

/// The fields are named by position. The analyzer renames those whose argument has a name.
fn type_zip(call: &mut Resolving) -> Result<DataType> {
    let fields =
        (0..call.args.len()).map(|position| Field::new(position.to_string(), element_of(call.type_of(position)), true));
    Ok(DataType::array(DataType::Struct(fields.collect()), false))
}
