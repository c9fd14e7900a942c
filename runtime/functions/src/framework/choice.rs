//! Picks among values without copying them.

use std::rc::Rc;

use firesteel_ir::{Builder, Reg};
use firesteel_types::Datum;
use firesteel_values::{Bytes, Data, List, Shape, Value, Wide, choose, constant, equal, less};

use super::Site;

/// From this many constants on, halving a sorted table of them beats testing each.
const FEWEST_SEARCHED: usize = 16;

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

/// The position among `constants` of the first that equals `sought`, or -1, by a binary search with no loop.
/// None unless they are many, and all integers or all bytes.
pub(crate) fn search_constants<'a>(
    b: &Builder,
    constants: impl Iterator<Item = &'a Datum>,
    sought: &Value,
) -> Option<Reg> {
    let (mut sorted, shape): (Vec<_>, _) =
        (constants.zip(0..).filter(|(key, _)| !key.is_null()).collect(), sought.shape(b));
    if !is_searched(sorted.len(), &shape) {
        return None;
    }
    sorted.sort_by_key(|(key, _)| (key.as_int(), key.as_bytes()));
    sorted.dedup_by_key(|(key, _)| *key);
    let (mut left, mut start) = (sorted.len() as i64, b.reg(0));
    let entries = sorted.into_iter().map(|(key, position)| Datum::Struct(vec![key.clone(), Datum::Int(position)]));
    let table = constant(b, &Datum::List(entries.collect()), &Shape::list(Shape::of_fields([shape, Shape::Int])));
    let part = |index: Reg, field: usize| table.list().get(b, index).fields()[field].clone();
    while left > 1 {
        let middle = b.add(start, left / 2);
        start = b.select(less(b, sought, &part(middle, 0)), start, middle);
        left -= left / 2;
    }
    Some(b.select(b.and(sought.valid, equal(b, sought, &part(start, 0))), part(start, 1).reg(), -1))
}

fn is_searched(count: usize, shape: &Shape) -> bool {
    count >= FEWEST_SEARCHED && matches!(shape, Shape::Int | Shape::Bytes)
}

/// An argument that is a literal array, long enough to be searched and not scanned.
#[derive(Clone, Copy)]
pub(crate) struct ConstantList<'a>(&'a [Datum]);

impl<'a> ConstantList<'a> {
    pub fn of(b: &Site<'a>, position: usize) -> Option<ConstantList<'a>> {
        let (items, element) = (b.literal(position)?.as_items()?, b.arg_type(position).element()?);
        is_searched(items.iter().filter(|item| !item.is_null()).count(), &element.shape())
            .then_some(ConstantList(items))
    }

    /// Of the first element that equals `sought`, or -1. NULLs equal each other.
    pub fn position(self, b: &Builder, sought: &Value) -> Reg {
        let first_null = self.0.iter().position(Datum::is_null).map_or(-1, |at| at as i64);
        b.select(sought.valid, search_constants(b, self.0.iter(), sought).expect("a searched list"), first_null)
    }

    /// For each element, whether no earlier one equals it.
    pub fn firsts(self) -> impl Iterator<Item = bool> {
        let mut seen = foldhash::HashSet::default();
        self.0.iter().map(move |item| seen.insert(item))
    }

    pub fn has_null(self) -> bool {
        self.0.iter().any(Datum::is_null)
    }
}
