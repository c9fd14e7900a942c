//! Classes, attributes and cells.

use crate::description::{Constant, Entity, Id, Member, Text};
use crate::emitter::Emitter;
use crate::flow::{Dead, Flow, Place};
use crate::natives;
use crate::value::{Atom, Class, Py, Site};

impl Emitter<'_> {
    /// Of a value that is not a union. Functions, classes and opaque values have none.
    pub fn class_of(&self, value: &Py) -> Option<Id> {
        let model = |name| Some(self.program.model(name));
        match value {
            Py::Atom(Atom::None) => model("types.NoneType"),
            Py::Atom(Atom::Entity(id)) => match self.program.entity(*id) {
                Entity::Object { class, .. } => *class,
                _ => None,
            },
            Py::Bool(_) => model("builtins.bool"),
            Py::Int(_) => model("builtins.int"),
            Py::Float(_) => model("builtins.float"),
            Py::Str(_) => model("builtins.str"),
            Py::Bytes(_) => model("builtins.bytes"),
            Py::Fixed(..) | Py::View(_) | Py::Heap(..) => model("builtins.list"),
            Py::Record(Class::Declared(class) | Class::Instance(class), _) => Some(*class),
            Py::Record(Class::Row(_), _) => model("pyspark.sql.types.Row"),
            Py::Record(Class::Generator(_) | Class::Counting(_), _) => model("Iterator"),
            Py::Atom(_) | Py::Record(..) | Py::Union(_) => None,
        }
    }

    /// A name for messages.
    pub fn describe(&self, value: &Py) -> String {
        let entity = if let Py::Atom(Atom::Entity(id)) = value { Some(*id) } else { self.class_of(value) };
        match entity.map(|id| self.program.entity(id)) {
            Some(Entity::Class(class)) => class.name.to_string(),
            Some(Entity::Object { name, .. } | Entity::Opaque(name) | Entity::Member(_, name)) => name.to_string(),
            _ if matches!(value, Py::Atom(Atom::Unknown)) => "the message of a built-in exception".into(),
            _ => "a function".into(),
        }
    }

    pub fn attribute(&self, owner: &Py, name: &str) -> Flow<Py> {
        self.split(owner, &|owner| {
            if let Some(found) = self.find_attribute(owner, name)? {
                return Ok(found);
            }
            match self.method(owner, "__getattr__") {
                Some(fallback) if self.really_has(owner, name) != Some(true) => {
                    self.call(&fallback, &vec![self.text(name)].into())
                }
                // What CPython's own code makes of a value without the attribute is not known.
                _ if self.is_in_model() && self.really_has(owner, name) == Some(false) => Err(self.replay()),
                _ => Err(self.missing(owner, name, "AttributeError")),
            }
        })
    }

    fn is_in_model(&self) -> bool {
        self.callers.borrow().last().is_some_and(|caller| self.program.is_model(*caller))
    }

    /// For a built-in type, whether CPython's has the attribute.
    pub fn really_has(&self, owner: &Py, name: &str) -> Option<bool> {
        let names = self.program.class(self.class_of(owner)?)?.real_names.as_ref()?;
        Some(names.iter().any(|real| **real == *name))
    }

    fn missing(&self, owner: &Py, name: &str, exception: &str) -> Dead {
        match self.really_has(owner, name) {
            Some(false) => self.raise_new(exception),
            _ => self.unsupported(format_args!("{}.{name}", self.describe(owner))),
        }
    }

    pub fn find_attribute(&self, owner: &Py, name: &str) -> Flow<Option<Py>> {
        let program = self.program;
        let member = self.class_of(owner).and_then(|class| program.member(class, name));
        if !matches!(member, Some(Member::Property(_) | Member::Descriptor))
            && let Some(own) = self.own_attribute(owner, name)?
        {
            return Ok(Some(own));
        }
        Ok(Some(match member {
            Some(Member::Value(value)) => self.constant(value),
            Some(Member::Method(function)) => Py::record(Class::Method, [self.constant(function), owner.clone()]),
            Some(Member::ClassMethod(function)) => Py::record(
                Class::Method,
                [self.constant(function), Py::entity(self.class_of(owner).unwrap_or_default())],
            ),
            Some(Member::Property(getter)) => self.call(&self.constant(getter), &vec![owner.clone()].into())?,
            Some(Member::Descriptor) | None => return Ok(None),
        }))
    }

    pub fn own_attribute(&self, owner: &Py, name: &str) -> Flow<Option<Py>> {
        let part = |names: &[Text], parts: &[Py]| parts.get(names.iter().position(|other| **other == *name)?).cloned();
        Ok(match owner {
            Py::Atom(Atom::Entity(id)) => match self.program.entity(*id) {
                Entity::Natives => Some(Py::Atom(Atom::Native(natives::named(name)))),
                Entity::Object { attributes, .. } => attributes.get(name).map(|value| self.held_by(*id, value)),
                Entity::Class(class) if name == "__name__" => Some(self.text(&class.name)),
                Entity::Class(_) => match self.program.member(*id, name) {
                    Some(Member::Value(value) | Member::Method(value)) => Some(self.held_by(*id, value)),
                    Some(Member::ClassMethod(function)) => {
                        Some(Py::record(Class::Method, [self.constant(function), owner.clone()]))
                    }
                    _ => None,
                },
                _ => None,
            },
            Py::Record(Class::Declared(class), parts) => {
                self.program.bases(*class).find_map(|base| base.fields.as_ref()).and_then(|names| part(names, parts))
            }
            Py::Record(Class::Instance(_), cell) => {
                let held = self.load_cell(&cell[0])?;
                let found = self.split(&held, &|attributes| match attributes {
                    Py::Record(Class::Attributes(names), parts) => Ok(part(names, parts).unwrap_or(Py::UNBOUND)),
                    _ => Err(self.replay()),
                })?;
                if found.is_unbound() {
                    return Ok(None);
                }
                self.replay_if(self.is_one_of(&found, Py::is_unbound))?;
                Some(self.narrow(&found))
            }
            _ => None,
        })
    }

    /// An attribute of a captured object, class or module, which some other row might assign.
    fn held_by(&self, owner: Id, value: &Constant) -> Py {
        let is_data = !matches!(value, Constant::Entity(_));
        self.findings.borrow_mut().read_captured_object |= is_data && !self.program.is_model(owner);
        self.constant(value)
    }

    /// A method of the value's class, bound to it.
    pub fn method(&self, owner: &Py, name: &str) -> Option<Py> {
        let Member::Method(function) = self.program.member(self.class_of(owner)?, name)? else { return None };
        Some(Py::record(Class::Method, [self.constant(function), owner.clone()]))
    }

    pub fn special_method(&self, owner: &Py, name: &str) -> Flow<Py> {
        self.method(owner, name).ok_or_else(|| self.missing(owner, name, "TypeError"))
    }

    /// Calls a special method of the first operand with the others.
    pub fn special(&self, name: &str, operands: &[Py]) -> Flow<Py> {
        self.split(&operands[0], &|owner| match (owner, operands.get(1)) {
            // Models index tuples all the time.
            (Py::Record(Class::Declared(class), items), Some(Py::Int(index)))
                if *class == self.tuple_class
                    && name == "__getitem__"
                    && let Some(item) = self.b.known(*index).and_then(|index| items.get(index as usize)) =>
            {
                Ok(item.clone())
            }
            _ => self.call(&self.special_method(owner, name)?, &operands[1..].to_vec().into()),
        })
    }

    pub fn store_attribute(&self, owner: &Py, name: &Text, value: &Py) -> Flow<Py> {
        self.split(owner, &|owner| match owner {
            Py::Record(Class::Instance(class), cell) if self.stores_plainly(*class, name) => {
                let changed = self.split(&self.load_cell(&cell[0])?, &|attributes| {
                    let Py::Record(Class::Attributes(names), parts) = attributes else { return Err(self.replay()) };
                    let (mut names, mut parts) = (names.to_vec(), parts.to_vec());
                    if let Some(index) = names.iter().position(|other| other == name) {
                        parts[index] = value.clone();
                    } else {
                        names.push(name.clone());
                        parts.push(value.clone());
                    }
                    Ok(Py::record(Class::Attributes(names.into()), parts))
                })?;
                self.store_cell(&cell[0], &changed)
            }
            Py::Atom(Atom::Entity(_)) => {
                Err(self.refuse(format_args!("assignment to the captured attribute {}", &**name)))
            }
            _ => Err(self.unsupported(format_args!("assignment to {}.{}", self.describe(owner), &**name))),
        })
    }

    fn stores_plainly(&self, class: Id, name: &str) -> bool {
        let is_managed = matches!(self.program.member(class, name), Some(Member::Property(_) | Member::Descriptor));
        // A model's own attributes start with an underscore; assigning another would mean something in pandas.
        let is_foreign = self.program.is_model(class) && !name.starts_with('_');
        !is_managed && !is_foreign && self.program.member(class, "__setattr__").is_none()
    }

    /// `value` where it is bound. Elsewhere this raises `exception`.
    pub fn bound(&self, value: &Py, exception: &str) -> Flow<Py> {
        if !matches!(value, Py::Union(_) | Py::Atom(Atom::Unbound)) {
            return Ok(value.clone());
        }
        self.divert(self.is_one_of(value, Py::is_unbound), || self.raise_new(exception))?;
        Ok(self.narrow(value))
    }

    pub fn new_cell(&self, value: Py) -> Py {
        let mut site = self.site.get();
        while self.state().cell(site).is_some() {
            site = site.with(());
        }
        self.state().set(Place::Cell(site), value);
        self.note_made(site);
        Py::Atom(Atom::Cell(site))
    }

    pub fn load_cell(&self, cell: &Py) -> Flow<Py> {
        self.split(cell, &|cell| {
            let value = match cell {
                Py::Atom(Atom::Cell(site)) => self.state().cell(*site).cloned(),
                captured => captured.parts().first().cloned(),
            };
            value.ok_or_else(|| self.replay())
        })
    }

    pub fn store_cell(&self, cell: &Py, value: &Py) -> Flow<Py> {
        self.split(cell, &|cell| {
            let site = if let Py::Atom(Atom::Cell(site)) = cell { *site } else { Site::CAPTURED };
            self.check_may_change(site)?;
            self.state().set(Place::Cell(site), value.clone());
            Ok(Py::NONE)
        })
    }
}
