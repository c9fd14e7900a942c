//! Picks among values without copying them.

use std::rc::Rc;

use firesteel_ir::{Builder, Reg};
use firesteel_values::{Bytes, Data, List, Shape, Value, Wide, choose};

pub(crate) fn select_value(b: &Builder, condition: Reg, then: &Value, otherwise: &Value) -> Value {
    if let Some(known) = b.known_bool(condition) {
        return if known { then.clone() } else { otherwise.clone() };
    }
    let pick = |then: Reg, otherwise: Reg| b.select(condition, then, otherwise);
    let data = match (&then.data, &otherwise.data) {
        (data, _) if b.known_bool(otherwise.valid) == Some(false) => data.clone(),
        (_, data) if b.known_bool(then.valid) == Some(false) => data.clone(),
        (Data::Scalar(x), Data::Scalar(y)) => pick(*x, *y).into(),
        (Data::Bytes(x), Data::Bytes(y)) => Bytes::new(b, pick(x.address, y.address), pick(x.length, y.length))
            .with_ascii(b.and(x.ascii, y.ascii))
            .into(),
        (Data::Struct(xs), Data::Struct(ys)) => {
            Data::Struct(xs.iter().zip(ys).map(|(x, y)| select_value(b, condition, x, y)).collect())
        }
        (Data::List(xs), Data::List(ys)) => {
            let (xs, ys) = (xs.clone(), ys.clone());
            let (length, element) = (pick(xs.length, ys.length), xs.element.clone());
            List::view(length, element, move |b, index| choose(b, condition, || xs.get(b, index), || ys.get(b, index)))
                .into()
        }
        _ => Wide::select(b, condition, then.wide(b), otherwise.wide(b)).into(),
    };
    Value { valid: pick(then.valid, otherwise.valid), data }
}

/// The value of `body` where `condition` holds. Elsewhere it is NULL, and `body` does not run.
pub(crate) fn or_null(b: &Builder, condition: Reg, shape: &Shape, body: impl FnOnce() -> Value) -> Value {
    choose(b, condition, body, || Value::null(b, shape))
}

/// The element at `index` where `inside` holds, and else NULL. Lists within it stay views.
pub(crate) fn element_where(b: &Builder, inside: Reg, list: &List, index: Reg) -> Value {
    let flat = choose(b, inside, || lengths_only(&list.get(b, index)), || lengths_only(&Value::null(b, &list.element)));
    let source = list.clone();
    with_views(flat, &list.element, Rc::new(move |b| source.get(b, index)))
}

fn lengths_only(value: &Value) -> Value {
    match &value.data {
        Data::List(list) => Value::new(value.valid, list.length),
        Data::Struct(fields) => Value::new(value.valid, fields.iter().map(lengths_only).collect::<Vec<_>>()),
        _ => value.clone(),
    }
}

/// Undoes [`lengths_only`]. `again` is built only to reach an element, which proves that it is safe.
fn with_views(flat: Value, shape: &Shape, again: Rc<dyn Fn(&Builder) -> Value>) -> Value {
    match shape {
        Shape::List(element) => Value::new(
            flat.valid,
            List::view(flat.reg(), Shape::clone(element), move |b, index| again(b).list().get(b, index)),
        ),
        Shape::Struct(shapes) => {
            let field = |(index, field): (usize, &Value)| {
                let again = again.clone();
                with_views(field.clone(), &shapes[index], Rc::new(move |b| again(b).fields()[index].clone()))
            };
            Value::new(flat.valid, flat.fields().iter().enumerate().map(field).collect::<Vec<_>>())
        }
        _ => flat,
    }
}
