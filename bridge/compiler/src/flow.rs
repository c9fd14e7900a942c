//! Branches, joins, loops and exceptions, with the variables of every call in progress.
//!
//! Code is built along one path at a time. A path that jumps leaves its state at the join or loop that it
//! jumps to, and unwinds with [`Dead`] to the branch that it came from.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use firesteel_ir::{Label, Mark, Reg, Var};
use foldhash::HashMap;

use crate::description::HandlerEntry;
use crate::emitter::Emitter;
use crate::kind::Kind;
use crate::value::{Atom, Py, Site};

/// The most registers of one value that a loop changes.
const MAX_CARRIED_WORDS: usize = 1000;

/// The path has ended in a jump or a replay.
pub struct Dead;

pub type Flow<T> = Result<T, Dead>;

#[derive(Clone, Default)]
pub struct State {
    /// For each call, its variables and then its operand stack.
    pub frames: Vec<Rc<Vec<Py>>>,
    /// Oldest first.
    pub cells: Rc<Vec<(Site, Py)>>,
    /// The conditions that this path has passed.
    pub facts: Vec<Fact>,
}

type Fact = (Reg, bool);

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Slot { frame: usize, index: usize },
    Cell(Site),
}

#[derive(Default)]
pub struct Control<'a> {
    pub state: RefCell<State>,
    pub handler: Cell<Option<Handler<'a>>>,
    pub open_loops: Cell<usize>,
    joins: RefCell<Vec<Join>>,
    /// For each open branch or loop, the place before it.
    scopes: RefCell<Vec<Mark>>,
    implied: RefCell<HashMap<Fact, Vec<Fact>>>,
}

#[derive(Clone, Copy)]
pub struct Handler<'a> {
    pub join: JoinId,
    pub entry: HandlerEntry,
    pub frame: usize,
    pub locals: usize,
    pub live: &'a [usize],
}

#[derive(Clone, Copy)]
pub struct JoinId(usize);

pub struct Join {
    /// The state when it was opened, whose frames and cells last past it.
    pub before: State,
    depth: usize,
    /// Where its block must start. Starting late keeps more registers in scope after it.
    start: Option<Mark>,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    pub label: Label,
    pub state: State,
    pub value: Py,
}

pub struct Loop {
    label: Label,
    site: Site,
    header: State,
    carried: Vec<(Place, Kind, Vec<Var>)>,
}

impl State {
    fn get(&self, place: Place) -> Option<&Py> {
        match place {
            Place::Slot { frame, index } => self.frames.get(frame)?.get(index),
            Place::Cell(site) => self.cell(site),
        }
    }

    pub fn cell(&self, site: Site) -> Option<&Py> {
        self.cells.iter().rfind(|(other, _)| *other == site).map(|(_, value)| value)
    }

    pub fn set(&mut self, place: Place, value: Py) {
        match place {
            Place::Slot { frame, index } => Rc::make_mut(&mut self.frames[frame])[index] = value,
            Place::Cell(site) => match Rc::make_mut(&mut self.cells).iter_mut().rfind(|(other, _)| *other == site) {
                Some(cell) => cell.1 = value,
                None => Rc::make_mut(&mut self.cells).push((site, value)),
            },
        }
    }

    fn places(&self) -> impl Iterator<Item = (Place, &Py)> {
        let slots = self.frames.iter().enumerate().flat_map(|(frame, values)| {
            values.iter().enumerate().map(move |(index, value)| (Place::Slot { frame, index }, value))
        });
        slots.chain(self.cells.iter().map(|(site, value)| (Place::Cell(*site), value)))
    }
}

/// What is known on this path.
impl Emitter<'_> {
    pub fn state(&self) -> RefMut<'_, State> {
        self.control.state.borrow_mut()
    }

    pub fn frame(&self, frame: usize) -> RefMut<'_, Vec<Py>> {
        RefMut::map(self.state(), |state| Rc::make_mut(&mut state.frames[frame]))
    }

    /// Unbinds the variables that will not be read again, so that joins need not carry them.
    pub fn forget_dead(&self, frame: usize, locals: usize, live: &[usize]) {
        let state = &mut *self.state();
        for index in (0..locals).filter(|index| !live.contains(index)) {
            if !state.frames[frame][index].is_unbound() {
                state.set(Place::Slot { frame, index }, Py::UNBOUND);
            }
        }
    }

    fn known_from(&self, facts: &[Fact], condition: Reg) -> Option<bool> {
        self.b.known_bool(condition).or_else(|| facts.iter().rfind(|(reg, _)| *reg == condition).map(|fact| fact.1))
    }

    pub fn known(&self, condition: Reg) -> Option<bool> {
        self.known_from(&self.control.state.borrow().facts, condition)
    }

    fn assume(&self, fact: Fact) {
        if self.known(fact.0).is_none() {
            self.state().facts.push(fact);
            let implied = self.control.implied.borrow().get(&fact).cloned();
            implied.into_iter().flatten().for_each(|fact| self.assume(fact));
        }
    }

    pub fn note_implication(&self, fact: Fact, consequences: impl IntoIterator<Item = Fact>) {
        if self.b.known(fact.0).is_none() {
            self.control.implied.borrow_mut().entry(fact).or_default().extend(consequences);
        }
    }

    pub fn negate(&self, condition: Reg) -> Reg {
        let negated = self.b.not(condition);
        [true, false].into_iter().for_each(|value| self.note_implication((negated, value), [(condition, !value)]));
        negated
    }

    /// `value` without the alternatives that this path has ruled out.
    pub fn narrow(&self, value: &Py) -> Py {
        self.narrow_by(&self.control.state.borrow().facts, value)
    }

    pub fn narrow_by(&self, facts: &[Fact], value: &Py) -> Py {
        let Py::Union(alternatives) = value else { return value.clone() };
        let mut possible = Vec::new();
        for alternative in alternatives.iter() {
            match self.known_from(facts, alternative.0) {
                Some(true) => return alternative.1.clone(),
                Some(false) => {}
                None => possible.push(alternative.clone()),
            }
        }
        if possible.is_empty() { value.clone() } else { Py::union(possible) }
    }

    /// Whether `value` is an alternative that passes `test`. A branch on the answer narrows the value.
    pub fn is_one_of(&self, value: &Py, test: impl Fn(&Py) -> bool) -> Reg {
        let alternatives = self.narrow(value).alternatives(self.b);
        let (passing, failing): (Vec<_>, Vec<_>) = alternatives.iter().partition(|(_, value)| test(value));
        if failing.is_empty() {
            return self.b.reg(true);
        }
        let any = passing.iter().fold(self.b.reg(false), |any, (flag, _)| self.b.or(any, *flag));
        self.note_implication((any, true), failing.iter().map(|(flag, _)| (*flag, false)));
        self.note_implication((any, false), passing.iter().map(|(flag, _)| (*flag, false)));
        any
    }
}

/// Forward jumps.
impl Emitter<'_> {
    /// Takes `path` if `condition` holds, and otherwise goes on.
    pub fn divert(&self, condition: Reg, path: impl FnOnce() -> Dead) -> Flow<()> {
        match self.known(condition) {
            Some(true) => return Err(path()),
            Some(false) => return Ok(()),
            None => {}
        }
        let (state, handler, line) = (self.state().clone(), self.control.handler.get(), self.line.get());
        self.control.scopes.borrow_mut().push(self.b.mark());
        self.b.begin_if(condition);
        self.assume((condition, true));
        path();
        self.b.end();
        self.control.scopes.borrow_mut().pop();
        *self.state() = state;
        self.control.handler.set(handler);
        self.line.set(line);
        self.assume((condition, false));
        Ok(())
    }

    /// Runs `body` inside a branch or loop that was opened on the builder. It must not jump out, or change a variable.
    pub fn in_foreign_scope<T>(&self, body: impl FnOnce() -> T) -> T {
        let state = self.state().clone();
        self.control.scopes.borrow_mut().push(self.b.mark());
        let result = body();
        self.control.scopes.borrow_mut().pop();
        *self.state() = state;
        result
    }

    /// Builds `body` once, in a loop over the indexes and items of `list`.
    pub fn for_each_item(&self, list: &Py, body: impl FnOnce(Reg, Py)) {
        self.b.for_range(0, self.length(list), |at, _| {
            self.in_foreign_scope(|| self.item(list, at).map(|item| body(at, item)).ok());
        });
    }

    /// Runs `paths`, and goes on with those that [`Emitter::arrive`] at the join that it is given.
    pub fn join(&self, paths: impl FnOnce(JoinId) -> Dead) -> Flow<Py> {
        let (id, depth) = (JoinId(self.control.joins.borrow().len()), self.control.scopes.borrow().len());
        let (handler, site) = (self.control.handler.get(), self.site.get());
        self.control.joins.borrow_mut().push(Join {
            before: self.state().clone(),
            depth,
            start: None,
            edges: Vec::new(),
        });
        paths(id);
        self.control.handler.set(handler);
        self.site.set(site);
        let mut join = self.control.joins.borrow_mut().pop().expect("the join pushed above");
        let start = join.start.ok_or(Dead)?;
        if join.edges.len() == 1 && self.b.take_back_exit(join.edges[0].label) {
            let edge = join.edges.remove(0);
            *self.state() = edge.state;
            return Ok(edge.value);
        }
        for outer in self.control.joins.borrow_mut().iter_mut().filter(|outer| outer.depth == depth) {
            outer.start = outer.start.map(|own| own.min(start));
        }
        Ok(self.merge_edges(join, start))
    }

    pub fn arrive(&self, id: JoinId, value: Py) -> Dead {
        let join = &mut self.control.joins.borrow_mut()[id.0];
        let scope = self.control.scopes.borrow().get(join.depth).copied();
        join.start.get_or_insert_with(|| scope.unwrap_or_else(|| self.b.mark()));
        let (mut state, label) = (self.state().clone(), self.b.new_label());
        state.frames.truncate(join.before.frames.len());
        join.edges.push(Edge { label, state, value });
        self.b.exit(label);
        Dead
    }

    pub fn arrive_with(&self, id: JoinId, value: Flow<Py>) -> Dead {
        value.map_or(Dead, |value| self.arrive(id, value))
    }

    /// The result of `body` for whichever of `cases` holds. The last holds if no other does.
    pub fn choose<T>(&self, cases: &[(Reg, T)], body: &dyn Fn(&T) -> Flow<Py>) -> Flow<Py> {
        let Some(((_, last), others)) = cases.split_last() else { return Err(self.replay()) };
        self.join(|join| {
            for (condition, case) in others {
                if self.divert(*condition, || self.arrive_with(join, body(case))).is_err() {
                    return Dead;
                }
            }
            self.arrive_with(join, body(last))
        })
    }

    /// The result of `body` for whichever alternative `value` is.
    pub fn split(&self, value: &Py, body: &dyn Fn(&Py) -> Flow<Py>) -> Flow<Py> {
        match self.narrow(value) {
            Py::Union(alternatives) => {
                // These mostly raise, and the last path's registers stay in scope if it alone goes on.
                let mut alternatives = alternatives.to_vec();
                alternatives.sort_by_key(|(_, value)| !matches!(value, Py::Atom(_)));
                self.choose(&alternatives, body)
            }
            only => body(&only),
        }
    }

    pub fn raise(&self, exception: Py) -> Dead {
        let Some(handler) = self.control.handler.get() else { return self.replay() };
        self.forget_dead(handler.frame, handler.locals, handler.live);
        {
            let mut frame = self.frame(handler.frame);
            frame.truncate(handler.locals + handler.entry.depth);
            frame.extend(handler.entry.takes_place.then_some(Py::NONE));
            frame.push(exception);
        }
        self.arrive(handler.join, Py::NONE)
    }

    /// Raises a built-in exception. Code that reads its message is replayed.
    pub fn raise_new(&self, class: &str) -> Dead {
        self.raise(self.model_record(&format!("builtins.{class}"), [Py::Atom(Atom::Unknown)]))
    }
}

/// Loops. What an iteration changes is a hint, since it is needed at the top and found at the bottom.
impl Emitter<'_> {
    pub fn repeat(&self, body: impl FnOnce(Rc<Loop>) -> Dead) -> Dead {
        let (b, site) = (self.b, self.site.get());
        let hinted = self.hints.borrow().loops.get(&site).cloned().unwrap_or_default();
        let mut carried = Vec::new();
        for (place, mut kind) in hinted {
            let Some(value) = self.state().get(place).cloned() else { continue };
            let value = self.narrow(&value);
            if self.widen(&mut kind, &value) {
                self.learn_carried(site, place, kind.clone());
            }
            let vars: Vec<Var> = self.flatten(&kind, &value).into_iter().map(|word| b.var(word)).collect();
            carried.push((place, kind, vars));
        }
        self.control.scopes.borrow_mut().push(b.mark());
        let label = b.begin_loop();
        for (place, kind, vars) in &carried {
            let mut vars = vars.iter();
            let value = self.assemble(kind, &mut |_| b.get(*vars.next().expect("a variable for each word")));
            self.state().set(*place, value);
        }
        let header = self.state().clone();
        self.control.open_loops.update(|loops| loops + 1);
        body(Rc::new(Loop { label, site, header, carried }));
        self.control.open_loops.update(|loops| loops - 1);
        b.end();
        self.control.scopes.borrow_mut().pop();
        Dead
    }

    pub fn again(&self, target: &Loop) -> Dead {
        let state = self.state().clone();
        for (place, before) in target.header.places() {
            let carried = target.carried.iter().find(|(other, ..)| *other == place);
            let Some(value) = state.get(place).filter(|value| carried.is_some() || !value.is_same(before)) else {
                continue;
            };
            let value = self.narrow(value);
            let is_newer = |site: &Site| target.header.cell(*site).is_none();
            if value.contains(&mut |part| matches!(part, Py::Atom(Atom::Cell(site)) if is_newer(site))) {
                return self.unsupported("an object or iterator that outlives the iteration that made it");
            }
            let hinted = self
                .hints
                .borrow()
                .loops
                .get(&target.site)
                .and_then(|places| places.iter().find(|(other, _)| *other == place).map(|(_, kind)| kind.clone()));
            let mut kind = hinted.unwrap_or_default();
            let changed = carried.is_none() && self.widen(&mut kind, &self.narrow_by(&target.header.facts, before));
            if self.widen(&mut kind, &value) || changed || carried.is_none() {
                self.learn_carried(target.site, place, kind);
            } else if let Some((_, kind, vars)) = carried {
                vars.iter().zip(self.flatten(kind, &value)).for_each(|(var, word)| self.b.set(*var, word));
            }
        }
        self.b.again(target.label);
        Dead
    }

    fn learn_carried(&self, site: Site, place: Place, kind: Kind) {
        if kind.word_types().len() > MAX_CARRIED_WORDS {
            self.refuse("a value that grows deeper with each iteration");
        }
        self.findings.borrow_mut().learnt = true;
        let mut hints = self.hints.borrow_mut();
        let places = hints.loops.entry(site).or_default();
        places.retain(|(other, _)| *other != place);
        places.push((place, kind));
    }
}
