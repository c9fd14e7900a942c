//! Natives for types, records and lists, and those that ask about the compilation itself.

use firesteel_ir::{Element, Reg};
use firesteel_library::sort::sorted_positions;
use firesteel_types::DataType;
use firesteel_values::{List, Shape, Value};

use super::{Any, Bool, Int, Items, Known, Literal, One, natives};
use crate::description::{Constant, Entity, Id, Member};
use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::value::{Atom, Class, Py, Source, View};

natives! {
    /// For a row whose values the model does not handle.
    fn replay(e) { Err(e.replay()) }

    /// For a use that the model does not handle, whatever the values.
    fn unsupported(e, construct: Literal) { Err(e.unsupported(construct)) }

    fn setting(e, name: Literal) { Ok(e.program.setting(&name).map_or(Py::NONE, |value| e.constant(value))) }

    /// Whether a number or a text is the same in every row.
    fn is_constant(e, value: Any) {
        let is_known = matches!(value, Py::Bool(reg) | Py::Int(reg) | Py::Float(reg) if e.b.known(reg).is_some());
        Ok(e.bool(is_known || value.literal().is_some()))
    }

    fn in_loop(e) { Ok(e.bool(e.control.open_loops.get() > 0)) }

    /// Names this place, for `want` and `is_wanted`.
    fn token(e) { Ok(Py::Fixed(e.site.get(), [].into())) }

    fn is_wanted(e, token: Items) {
        Ok(e.bool(token.list_site().is_some_and(|site| e.is_wanted(site))))
    }

    /// Starts again, knowing that the work skipped at `token` is needed.
    fn want(e, token: Items) {
        token.list_site().into_iter().for_each(|site| e.want(site));
        Err(e.replay())
    }

    /// Calls `function` for one element of a batch.
    fn isolated(e, function: Any, arguments: Items) {
        e.isolated(|| e.call(&function, &arguments.parts().to_vec().into()))
    }

    fn type_of(e, value: Any) {
        let mut classes: Vec<Id> = Vec::new();
        for (flag, alternative) in value.alternatives(e.b) {
            match reported_class(e, &alternative) {
                Some(class) if classes.contains(&class) => {}
                Some(class) => classes.push(class),
                None => e.divert(flag, || e.unsupported(format_args!("the type of {}", e.describe(&alternative))))?,
            }
        }
        let flag = |class: Id| e.is_one_of(&value, |value| reported_class(e, value) == Some(class));
        let alternatives: Vec<_> = classes.into_iter().map(|class| (flag(class), Py::entity(class))).collect();
        if alternatives.is_empty() { Err(e.replay()) } else { Ok(Py::union(alternatives)) }
    }

    /// `classes` is a class, or a tuple of such.
    fn is_instance(e, value: Any, classes: One) {
        let mut wanted = Vec::new();
        let is_unknown = classes.contains(&mut |part| match part {
            Py::Atom(Atom::Entity(id)) if e.program.class(*id).is_some() => { wanted.push(*id); false }
            other => !matches!(other, Py::Record(class, _) if *class == Class::Declared(e.tuple_class)),
        });
        if is_unknown {
            return Err(e.unsupported(format_args!("isinstance with {}", e.describe(&classes))));
        }
        // A model that hides its class may stand for a subclass of what the user asks about.
        let is_for_user = e.callers.borrow().iter().nth_back(1).is_some_and(|caller| !e.program.is_model(*caller));
        let is_hidden = |value: &Py| is_for_user && e.class_of(value).is_some() && reported_class(e, value).is_none();
        let is_unknown = |(_, value): &&(Reg, Py)| is_opaque(e, value) || is_hidden(value);
        for (flag, opaque) in value.alternatives(e.b).iter().filter(is_unknown) {
            e.divert(*flag, || e.unsupported(e.describe(opaque)))?;
        }
        let inherits = |class| wanted.iter().any(|base| e.program.inherits(class, *base));
        Ok(Py::Bool(e.is_one_of(&value, |value| e.class_of(value).is_some_and(inherits))))
    }

    /// Whether every type that the value can have, in any row, is one of `classes`.
    fn is_always(e, value: Any, classes: Items) {
        let is_listed = |class| classes.parts().iter().any(|listed| listed.is_same(&Py::entity(class)));
        Ok(e.bool(value.alternatives(e.b).iter().all(|(_, value)| e.class_of(value).is_some_and(is_listed))))
    }

    /// `function(value)`, built apart for each type that the value can have.
    fn for_each_type(e, function: Any, value: One) { e.call(&function, &vec![value].into()) }

    fn attribute(e, owner: Any, name: Literal) { e.attribute(&owner, &name) }

    fn has_attribute(e, owner: One, name: Literal) {
        let is_field = matches!(&owner, Py::Record(Class::Row(names), _) if names.iter().any(|field| **field == *name));
        match e.really_has(&owner, &name) {
            _ if is_field || e.find_attribute(&owner, &name)?.is_some() => Ok(e.bool(true)),
            Some(has) => Ok(e.bool(has)),
            None => Err(e.unsupported(format_args!("hasattr of {}", e.describe(&owner)))),
        }
    }

    /// What `vars(owner).get(name)` gives, for an object that the function made.
    fn instance_attribute(e, owner: One, name: Literal) {
        match &owner {
            Py::Record(Class::Instance(class), _) if !e.program.is_model(*class) => {
                Ok(e.own_attribute(&owner, &name)?.unwrap_or(Py::NONE))
            }
            _ => Err(e.replay()),
        }
    }

    fn has_method(e, owner: Any, name: Literal) {
        Ok(Py::Bool(e.is_one_of(&owner, |owner| e.method(owner, &name).is_some())))
    }

    /// Calls a special method of the first of `operands`, as an operator would.
    fn special(e, name: Literal, operands: Items) { e.special(&name, operands.parts()) }

    /// A record of a class, or a tuple, from a record or a list of known length.
    fn make(e, class: One, fields: Items) {
        match (class, &fields) {
            (Py::Atom(Atom::Entity(class)), Py::Record(_, parts) | Py::Fixed(_, parts)) => {
                Ok(Py::Record(Class::Declared(class), parts.clone()))
            }
            _ => Err(e.unsupported("a record whose number of fields is not known")),
        }
    }

    fn make_row(e, names: Items, fields: Items) {
        let name = |name: &Py| Some(name.literal_text()?.to_owned().into());
        let names = names.parts().iter().map(name).collect::<Option<_>>();
        let names = names.ok_or_else(|| e.unsupported("a Row whose names are not known"))?;
        Ok(Py::record(Class::Row(names), fields.parts().iter().cloned()))
    }

    fn field_names(e, row: Items) {
        let Py::Record(Class::Row(names), _) = row else { return Err(e.unsupported("a Row with no names")) };
        Ok(e.tuple(names.iter().map(|name| e.text(name))))
    }

    /// Whether `key` is a constant str or int, and the list is fixed and holds only other such constants.
    fn is_new_constant(e, list: Items, key: Any) {
        let is_constant = |value: &Py| {
            value.literal().is_some() || matches!(value, Py::Int(reg) if e.b.known(*reg).is_some())
        };
        let are_others = |keys: &[Py]| keys.iter().all(|other| is_constant(other) && !other.is_same(&key));
        Ok(e.bool(is_constant(&key) && matches!(&list, Py::Fixed(_, keys) if are_others(keys))))
    }

    fn length(e, items: Items) { Ok(Py::Int(e.length(&items))) }

    fn item(e, items: Items, index: Int) { e.item(&items, index) }

    fn slice(e, items: Items, start: Int, length: Int) { e.slice(&items, start, length) }

    /// Whether the items are held apart, so that each can have a type of its own.
    fn is_fixed(e, items: Items) { Ok(e.bool(matches!(items, Py::Fixed(..) | Py::Record(..)))) }

    fn is_growing(e, items: Items) { Ok(e.bool(matches!(items, Py::Heap(..)))) }

    fn is_json(e, items: Items) { Ok(e.bool(matches!(items, Py::View(View { source: Source::Json, .. })))) }

    fn appended(e, list: Items, item: Any) { e.appended(&list, &item) }

    fn append(e, list: Items, item: Any) { e.append(&list, &item).map(|()| Py::NONE) }

    fn set_item(e, list: Items, index: Int, item: Any) { e.set_item(&list, index, &item).map(|()| Py::NONE) }

    fn shift(e, list: Items, to: Int, from: Int, count: Int, length: Int) {
        e.shift(&list, [to, from, count, length]).map(|()| Py::NONE)
    }

    /// An iterable of integers. Pass `polls` unless the size of the row bounds their number.
    fn counting(_e, start: Int, stop: Int, step: Int, polls: Known) {
        Ok(Py::record(Class::Counting(polls != 0), [start, stop, step].map(Py::Int)))
    }

    /// An iterable of the positions of a list or a record, each of them constant if its items are held apart.
    fn positions(e, items: Items) {
        Ok(match &items {
            Py::Fixed(_, parts) | Py::Record(_, parts) => e.tuple((0..parts.len() as i64).map(|at| e.int(at))),
            _ => Py::record(Class::Counting(false), [e.int(0), Py::Int(e.length(&items)), e.int(1)]),
        })
    }

    /// The positions below `length`, sorted stably by `goes_before(later, earlier)`.
    /// If that raises, the row is replayed.
    fn sorted_positions(e, length: Int, goes_before: Any) {
        let positions = sorted_positions(e.b, length, |later, earlier| {
            let arguments = vec![Py::Int(later), Py::Int(earlier)].into();
            e.in_foreign_scope(|| e.isolated(|| e.truth(&e.call(&goes_before, &arguments)?))).unwrap_or_else(|_| e.b.reg(false))
        });
        list_of_words(e, positions, length)
    }

    /// Like `x if condition else y` for two numbers of one type, without a branch.
    fn select(e, condition: Bool, x: One, y: One) {
        match (&x, &y) {
            (Py::Bool(x), Py::Bool(y)) => Ok(Py::Bool(e.b.select(condition, *x, *y))),
            (Py::Int(x), Py::Int(y)) => Ok(Py::Int(e.b.select(condition, *x, *y))),
            (Py::Float(x), Py::Float(y)) => Ok(Py::Float(e.b.select(condition, *x, *y))),
            _ => e.choose(&[(condition, x), (condition, y)], &|chosen| Ok(chosen.clone())),
        }
    }
}

pub(super) fn list_of_words(e: &Emitter, address: Reg, length: Reg) -> Flow<Py> {
    let list = List::view(length, Shape::Int, move |b, index| Value::of(b, b.load(b.at(Element::I64, address, index))));
    e.lift_list(list, &DataType::Long, e.site.get())
}

fn is_opaque(e: &Emitter, value: &Py) -> bool {
    match value {
        Py::Atom(Atom::Entity(id)) => {
            matches!(e.program.entity(*id), Entity::Opaque(_) | Entity::Object { class: None, .. })
        }
        other => matches!(other, Py::Atom(Atom::Unknown)),
    }
}

/// A model that only holds values of a built-in type in another way names that type, or None to hide its own.
fn reported_class(e: &Emitter, value: &Py) -> Option<Id> {
    let class = e.class_of(value)?;
    match e.program.member(class, "_reported_class") {
        Some(Member::Value(Constant::Entity(reported))) => Some(*reported),
        Some(_) => None,
        None => Some(class),
    }
}
