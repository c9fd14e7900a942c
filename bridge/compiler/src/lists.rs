//! Lists. One stays a plain value until some code changes it or must hold it in a loop or another list;
//! from the next pass on, every list made at its site lives in scratch memory.

use firesteel_ir::{Address, Element, Reg, Type};

use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::kind::Kind;
use crate::natives::json_node;
use crate::value::{Atom, Key, Py, Site, Source, View};

/// The words of a list's header. The last two belong to a list of hashes, for its index.
pub const ITEMS: u32 = 0;
pub const LENGTH: u32 = 1;
const CAPACITY: u32 = 2;
pub const INDEX: u32 = 3;
pub const INDEXED: u32 = 4;
const HEADER_BYTES: i64 = 40;
const FIRST_CAPACITY: i64 = 8;

/// Making and reading.
impl Emitter<'_> {
    pub fn new_list(&self, items: Vec<Py>) -> Flow<Py> {
        self.settle_list(Py::Fixed(self.site.get(), items.into()))
    }

    /// A list that was just made, in the form that its site calls for.
    pub fn settle_list(&self, list: Py) -> Flow<Py> {
        let site = list.list_site().expect("a list");
        self.note_made(site);
        if self.hints.borrow().lists.contains_key(&site) { self.copy_to_memory(&list, site) } else { Ok(list) }
    }

    fn copy_to_memory(&self, list: &Py, site: Site) -> Flow<Py> {
        let (b, length) = (self.b, self.length(list));
        list.parts().iter().try_for_each(|item| self.admit(site, item).map(drop))?;
        let (capacity, header) = (b.max(length, FIRST_CAPACITY), b.allocate(HEADER_BYTES));
        let items = b.allocate(b.mul(capacity, self.item_bytes(site)));
        for (word, value) in [(ITEMS, items), (LENGTH, length), (CAPACITY, capacity), (INDEXED, b.reg(0))] {
            b.store(self.word(header, word), value);
        }
        match list {
            Py::Fixed(_, fixed) => {
                (0..).zip(fixed.iter()).try_for_each(|(at, item)| self.put(site, items, b.reg(at), item))?
            }
            // A path that ends here has only shown the list to be empty.
            _ => self.for_each_item(list, |at, item| _ = self.put(site, items, at, &item)),
        }
        Ok(Py::Heap(site, header))
    }

    /// Of a list or a record.
    pub fn length(&self, list: &Py) -> Reg {
        match list {
            Py::View(view) => view.length,
            Py::Heap(_, header) => self.b.load(self.word(*header, LENGTH)),
            other => self.b.reg(other.parts().len() as i64),
        }
    }

    /// Of a list or a record. `index` is in range.
    pub fn item(&self, list: &Py, index: Reg) -> Flow<Py> {
        let b = self.b;
        match list {
            Py::View(View { source: Source::Table(table), start, .. }) => table.item(self, b.add(*start, index)),
            Py::View(View { source: Source::Values(list), start, site, .. }) => {
                self.value_list_item(*list, *site, b.add(*start, index))
            }
            Py::View(View { source: Source::Json, start, .. }) => Ok(json_node(self, b.add(*start, index))),
            Py::Heap(site, header) => {
                let kind = self.item_kind(*site);
                if kind.is_empty() {
                    return Err(self.replay());
                }
                let address = b.add(b.load(self.word(*header, ITEMS)), b.mul(index, self.item_bytes(*site)));
                let mut words = 0..;
                Ok(self.assemble(&kind, &mut |of| {
                    let word = b.load(self.typed_word(address, words.next().unwrap_or_default(), of));
                    if of == Type::Bool { b.ne(word, 0) } else { word }
                }))
            }
            other => match b.known(index) {
                Some(index) => other.parts().get(index as usize).cloned().ok_or_else(|| self.replay()),
                None => {
                    let cases: Vec<_> = (0..).zip(other.parts()).map(|(at, item)| (b.eq(index, at), item)).collect();
                    self.choose(&cases, &|item| Ok(Py::clone(item)))
                }
            },
        }
    }

    /// A new list of a range that lies inside `list`.
    pub fn slice(&self, list: &Py, start: Reg, length: Reg) -> Flow<Py> {
        let (b, site) = (self.b, self.site.get());
        if let Py::View(view) = list {
            return self.settle_list(Py::View(View { site, start: b.add(view.start, start), length, ..view.clone() }));
        }
        let known = b.known(start).zip(b.known(length)).filter(|_| !matches!(list, Py::Heap(..)));
        match known.and_then(|(start, length)| list.parts().get(start as usize..start.saturating_add(length) as usize))
        {
            Some(items) => self.new_list(items.to_vec()),
            None => self.call_model("copied_range", [list.clone(), Py::Int(start), Py::Int(length)]),
        }
    }

    pub fn word(&self, address: Reg, word: u32) -> Address {
        self.typed_word(address, word, Type::Int)
    }

    fn typed_word(&self, address: Reg, word: u32, of: Type) -> Address {
        Address {
            offset: word * 8,
            ..self.b.at(if of == Type::Float { Element::F64 } else { Element::I64 }, address, 0)
        }
    }

    fn item_kind(&self, site: Site) -> Kind {
        self.hints.borrow().lists.get(&site).cloned().unwrap_or_default()
    }

    fn item_bytes(&self, site: Site) -> i64 {
        self.hints.borrow().lists.get(&site).map_or(0, |kind| kind.word_types().len() as i64 * 8)
    }
}

/// Changing.
impl Emitter<'_> {
    /// Sends a list's site to memory if its present form cannot pass through variables, or if `beside` has it
    /// with another length.
    pub fn prepare_to_move<'k>(&self, key: &Key, mut beside: impl Iterator<Item = &'k Key>) {
        match key {
            Key::View(site, Source::Values(list)) if self.value_lists.borrow()[*list].made.is_some() => {
                self.keep_in_memory(*site)
            }
            Key::Fixed(site, _)
                if beside.any(|other| other != key && matches!(other, Key::Fixed(own, _) if own == site)) =>
            {
                self.keep_in_memory(*site)
            }
            _ => {}
        }
    }

    fn keep_in_memory(&self, site: Site) {
        self.hints.borrow_mut().lists.entry(site).or_default();
        let mut findings = self.findings.borrow_mut();
        (findings.learnt, findings.changed_form) = (true, true);
    }

    /// The site and header of a list that is about to change.
    pub fn changeable(&self, list: &Py) -> Flow<(Site, Reg)> {
        let site =
            list.list_site().ok_or_else(|| self.unsupported(format_args!("a change to {}", self.describe(list))))?;
        self.check_may_change(site)?;
        if let Py::Heap(_, header) = list {
            return Ok((site, *header));
        }
        // This pass is lost, but goes on to learn what else it can.
        self.keep_in_memory(site);
        Ok((site, self.b.reg(0)))
    }

    fn admit(&self, site: Site, item: &Py) -> Flow<Kind> {
        if item.contains(&mut |part| matches!(part, Py::Atom(Atom::Cell(_)))) {
            return Err(self.unsupported("a list of objects, closures or iterators"));
        }
        let mut kind = self.item_kind(site);
        if self.widen(&mut kind, &self.narrow(item)) {
            self.findings.borrow_mut().learnt = true;
            self.hints.borrow_mut().lists.insert(site, kind.clone());
        }
        Ok(kind)
    }

    fn put(&self, site: Site, items: Reg, index: Reg, item: &Py) -> Flow<()> {
        let (b, kind) = (self.b, self.admit(site, item)?);
        let address = b.add(items, b.mul(index, self.item_bytes(site)));
        for (word, value) in (0..).zip(self.flatten(&kind, &self.narrow(item))) {
            let of = b.type_of(value);
            b.store(self.typed_word(address, word, of), if of == Type::Bool { b.count_if(value) } else { value });
        }
        Ok(())
    }

    /// `index` is in range.
    pub fn set_item(&self, list: &Py, index: Reg, item: &Py) -> Flow<()> {
        let (site, header) = self.changeable(list)?;
        self.put(site, self.b.load(self.word(header, ITEMS)), index, item)
    }

    pub fn append(&self, list: &Py, item: &Py) -> Flow<()> {
        let (b, (site, header)) = (self.b, self.changeable(list)?);
        let length = b.load(self.word(header, LENGTH));
        b.when(b.eq(length, b.load(self.word(header, CAPACITY))), || {
            let bytes = b.mul(length, self.item_bytes(site));
            let moved = b.allocate(b.mul(bytes, 2));
            b.copy(moved, b.load(self.word(header, ITEMS)), bytes);
            b.store(self.word(header, ITEMS), moved);
            b.store(self.word(header, CAPACITY), b.mul(length, 2));
        });
        b.store(self.word(header, LENGTH), b.add(length, 1));
        self.set_item(list, length, item)
    }

    /// Appends to a list that nothing else refers to yet, which can therefore stay a plain value.
    pub fn appended(&self, list: &Py, item: &Py) -> Flow<Py> {
        match list {
            Py::Fixed(site, items) => Ok(Py::Fixed(*site, items.iter().cloned().chain([self.narrow(item)]).collect())),
            _ => self.append(list, item).map(|()| list.clone()),
        }
    }

    /// Moves `count` items from `from` to `to`, and then makes the list `length` long. It may not grow.
    pub fn shift(&self, list: &Py, [to, from, count, length]: [Reg; 4]) -> Flow<()> {
        let (b, (site, header)) = (self.b, self.changeable(list)?);
        let (items, size) = (b.load(self.word(header, ITEMS)), self.item_bytes(site));
        b.copy(b.add(items, b.mul(to, size)), b.add(items, b.mul(from, size)), b.mul(count, size));
        b.store(self.word(header, LENGTH), length);
        b.store(self.word(header, INDEXED), 0);
        Ok(())
    }
}
