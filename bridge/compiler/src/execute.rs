//! Runs one call's blocks and instructions.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use firesteel_types::with_stack;

use crate::calls::Arguments;
use crate::description::{Block, Code, Constant, End, Id, Instruction};
use crate::emitter::Emitter;
use crate::flow::{Dead, Flow, Handler, JoinId, Loop};
use crate::value::{Atom, Class, Py, Site};

/// The body of the loop that takes a generator's items.
pub type Consumer<'a> = &'a dyn Fn(Py) -> Flow<()>;

struct Activation<'a, 'c> {
    e: &'c Emitter<'a>,
    id: Id,
    code: &'a Code,
    is_model: bool,
    frame: usize,
    site: Cell<Site>,
    outer_handler: Option<Handler<'a>>,
    returns: JoinId,
    /// For each block, the open join or loop that a jump to it means.
    targets: RefCell<Vec<Option<Target>>>,
    consumer: Option<Consumer<'c>>,
}

#[derive(Clone)]
enum Target {
    Join(JoinId),
    Loop(Rc<Loop>),
}

impl Emitter<'_> {
    /// Inlines `code` with these variables. A generator hands what it yields to `consumer`.
    pub fn run(&self, id: Id, locals: Vec<Py>, consumer: Option<Consumer>) -> Flow<Py> {
        let (code, line) = (self.program.code(id), self.line.get());
        self.callers.borrow_mut().push(id);
        let result = self.join(|returns| {
            let frame = self.state().frames.len();
            self.state().frames.push(Rc::new(locals));
            let activation = Activation {
                e: self,
                id,
                code,
                is_model: self.program.is_model(id),
                frame,
                site: Cell::new(self.site.get().with(id)),
                outer_handler: self.control.handler.get(),
                returns,
                targets: RefCell::new(vec![None; code.blocks.len()]),
                consumer,
            };
            activation.enter(0)
        });
        self.callers.borrow_mut().pop();
        self.line.set(line);
        result
    }
}

/// Blocks.
impl<'a> Activation<'a, '_> {
    fn jump(&self, block: usize) -> Dead {
        let target = self.targets.borrow()[block].clone();
        let Some(target) = target else { return self.enter(block) };
        self.forget_dead(block);
        match target {
            Target::Join(join) => self.e.arrive(join, Py::NONE),
            Target::Loop(target) => self.e.again(&target),
        }
    }

    fn forget_dead(&self, block: usize) {
        self.e.forget_dead(self.frame, self.code.locals, &self.code.blocks[block].live);
    }

    fn enter(&self, index: usize) -> Dead {
        let block = &self.code.blocks[index];
        with_stack(|| {
            if !block.is_loop || matches!(block.end, End::For(_)) {
                return self.with_joins(index, &block.joins);
            }
            self.forget_dead(index);
            self.e.site.set(self.site.get().with(index));
            self.e.repeat(|target| {
                if !self.is_model {
                    self.e.b.poll_interrupt();
                }
                self.with_target(index, Target::Loop(target), || self.with_joins(index, &block.joins))
            })
        })
    }

    fn with_target(&self, block: usize, target: Target, body: impl FnOnce() -> Dead) -> Dead {
        let outer = self.targets.borrow_mut()[block].replace(target);
        body();
        self.targets.borrow_mut()[block] = outer;
        Dead
    }

    /// Runs a block, and after it each of `joins` that something jumps to.
    fn with_joins(&self, index: usize, joins: &[usize]) -> Dead {
        let Some((&last, earlier)) = joins.split_last() else { return self.block(index).unwrap_or(Dead) };
        let joined = self.e.join(|join| self.with_target(last, Target::Join(join), || self.with_joins(index, earlier)));
        joined.map_or(Dead, |_| self.enter(last))
    }

    fn handler(&self, block: &Block) -> Option<Handler<'a>> {
        let Some(entry) = block.handler else { return self.outer_handler };
        let Some(Target::Join(join)) = self.targets.borrow()[entry.block] else { return None };
        let live = &self.code.blocks[entry.block].live;
        Some(Handler { join, entry, frame: self.frame, locals: self.code.locals, live })
    }

    fn locate(&self, block: usize, position: usize) {
        self.e.site.set(self.site.get().with((block, position)));
        if let Some(line) = self.code.blocks[block].lines.get(position) {
            self.e.line.set(Some((self.id, *line)));
            if self.code.writes.contains(&(block, position)) {
                self.e.findings.borrow_mut().writes_reached.insert((self.id, block, position));
            }
        }
    }

    fn block(&self, index: usize) -> Flow<Dead> {
        let (e, block) = (self.e, &self.code.blocks[index]);
        e.count_steps(block.instructions.len() + 1)?;
        e.control.handler.set(self.handler(block));
        let instructions = e.program.instructions(self.id);
        for (position, instruction) in block.instructions.iter().enumerate() {
            self.locate(index, position);
            self.instruction(&instructions[*instruction as usize])?;
        }
        self.locate(index, block.instructions.len());
        Ok(match block.end {
            End::Jump([target]) => self.jump(target),
            End::Branch([then, otherwise]) => {
                let condition = e.truth(&self.pop())?;
                // The side that goes on in this scope keeps its registers, so the one that ends goes aside.
                if self.ends_at_once(otherwise) && !self.ends_at_once(then) {
                    e.divert(e.negate(condition), || self.jump(otherwise))?;
                    self.jump(then)
                } else {
                    e.divert(condition, || self.jump(then))?;
                    self.jump(otherwise)
                }
            }
            End::For([body, done]) => {
                self.for_loop(index, body)?;
                self.jump(done)
            }
            End::Return => e.arrive(self.returns, self.pop()),
            End::Raise => e.raise(e.exception(&self.pop(), self.is_model)?),
        })
    }

    fn ends_at_once(&self, block: usize) -> bool {
        matches!(self.code.blocks[block].end, End::Raise)
    }

    fn for_loop(&self, header: usize, body: usize) -> Flow<()> {
        let e = self.e;
        let iterable = std::mem::replace(e.frame(self.frame).last_mut().expect("an iterable"), Py::NONE);
        self.forget_dead(header);
        let iteration = |item: Py| {
            let (site, line) = (self.site.replace(e.site.get()), e.line.get());
            let next = e.join(|next| {
                self.push(item);
                self.with_target(header, Target::Join(next), || self.jump(body))
            });
            self.site.set(site);
            e.line.set(line);
            next.map(drop)
        };
        match e.element_of_batch(&iterable)? {
            Some(element) => self.comprehension_over_batch(|| iteration(element))?,
            None => e.iterate(&iterable, &iteration)?,
        }
        self.pop();
        Ok(())
    }

    /// A loop over a batch is compiled only if all that it does is to put one item for each row in a new list.
    fn comprehension_over_batch(&self, iteration: impl FnOnce() -> Flow<()>) -> Flow<()> {
        let e = self.e;
        let before = e.frame(self.frame).clone();
        let list = before.len() - 2;
        if self.is_model || list < self.code.locals || !matches!(&before[list], Py::Fixed(_, items) if items.is_empty())
        {
            return Err(e.unsupported("a loop over the rows of a batch"));
        }
        e.isolated(iteration)?;
        let after = e.frame(self.frame).clone();
        match after[list].parts() {
            [item] if before[..list].iter().zip(&after).all(|(before, after)| before.is_same(after)) => {
                e.frame(self.frame)[list] = e.model_record("Elements", [item.clone()]);
                Ok(())
            }
            _ => Err(e.unsupported("a comprehension that does not give one item for each row")),
        }
    }
}

/// Instructions.
impl Activation<'_, '_> {
    fn push(&self, value: Py) {
        self.e.frame(self.frame).push(value);
    }

    fn pop(&self) -> Py {
        self.e.frame(self.frame).pop().expect("an operand")
    }

    fn pop_many(&self, count: usize) -> Vec<Py> {
        let mut frame = self.e.frame(self.frame);
        let start = frame.len() - count;
        frame.split_off(start)
    }

    fn pop_two(&self) -> (Py, Py) {
        let top = self.pop();
        (self.pop(), top)
    }

    fn index_at(&self, depth: usize) -> usize {
        self.e.state().frames[self.frame].len() - depth
    }

    fn slot(&self, index: usize) -> Py {
        self.e.state().frames[self.frame][index].clone()
    }

    fn instruction(&self, instruction: &Instruction) -> Flow<()> {
        let e = self.e;
        match instruction {
            Instruction::Store(index) => {
                let value = self.pop();
                e.frame(self.frame)[*index] = value;
            }
            Instruction::StoreCell => {
                let (value, cell) = self.pop_two();
                e.store_cell(&cell, &value)?;
            }
            Instruction::StoreAttribute(name) => {
                let (value, owner) = self.pop_two();
                e.store_attribute(&owner, name, &value)?;
            }
            Instruction::Pop => drop(self.pop()),
            Instruction::Swap(depth) => {
                let (top, other) = (self.index_at(1), self.index_at(*depth));
                e.frame(self.frame).swap(top, other);
            }
            Instruction::Unpack => self.pop().parts().iter().rev().for_each(|item| self.push(item.clone())),
            Instruction::Update(model, count, depth) => {
                let mut operands = self.pop_many(*count);
                let index = self.index_at(*depth);
                operands.insert(0, self.slot(index));
                let updated = e.call(&Py::entity(*model), &operands.into())?;
                e.frame(self.frame)[index] = updated;
            }
            other => self.push(self.value(other)?),
        }
        Ok(())
    }

    /// Runs an instruction that pushes one value.
    fn value(&self, instruction: &Instruction) -> Flow<Py> {
        let e = self.e;
        Ok(match instruction {
            Instruction::Constant(Constant::Failing(what)) | Instruction::Unsupported(what) => {
                return Err(e.unsupported(&**what));
            }
            Instruction::Constant(constant) => e.constant(constant),
            Instruction::Load(index) => e.bound(&self.slot(*index), "UnboundLocalError")?,
            Instruction::Take(index) => self.slot(*index),
            Instruction::Copy(depth) => self.slot(self.index_at(*depth)),
            Instruction::MakeCell => e.new_cell(self.pop()),
            Instruction::LoadCell => {
                let value = e.load_cell(&self.pop())?;
                e.replay_if(e.is_one_of(&value, Py::is_unbound))?;
                e.narrow(&value)
            }
            Instruction::Attribute(name) => e.attribute(&self.pop(), name)?,
            Instruction::Binary(operator) | Instruction::InPlace(operator) => {
                let (left, right) = self.pop_two();
                e.binary(*operator, &left, &right, matches!(instruction, Instruction::InPlace(_)))?
            }
            Instruction::Special(name, count) => e.special(name, &self.pop_many(*count))?,
            Instruction::Is => {
                let (left, right) = self.pop_two();
                Py::Bool(e.is(&left, &right)?)
            }
            Instruction::Not => Py::Bool(e.negate(e.truth(&self.pop())?)),
            Instruction::Truth => Py::Bool(e.truth(&self.pop())?),
            Instruction::Tuple(count) => e.tuple(self.pop_many(*count)),
            Instruction::List(count) => e.new_list(self.pop_many(*count))?,
            Instruction::Apply(model, count) => e.call(&Py::entity(*model), &self.pop_many(*count).into())?,
            Instruction::Call(count, names) => {
                let keywords = names.iter().cloned().zip(self.pop_many(names.len())).collect();
                self.call(Arguments { positional: self.pop_many(count - names.len()), keywords })?
            }
            Instruction::CallSpread => {
                let (positional, keywords) = self.pop_two();
                let callee = self.pop_many(2).into_iter().find(|value| !value.is_unbound()).unwrap_or(Py::UNBOUND);
                e.split(&positional, &|positional| e.call(&callee, &e.spread(positional, &keywords)?))?
            }
            Instruction::Attach(part) => {
                let (value, function) = self.pop_two();
                let Py::Record(class @ Class::Closure(_), parts) = function else { panic!("not a new function") };
                let mut parts = parts.to_vec();
                parts[*part] = value;
                Py::record(class, parts)
            }
            Instruction::Yield => {
                self.consumer.expect("a generator has a consumer")(self.pop())?;
                Py::Atom(Atom::None)
            }
            _ => unreachable!("the instruction pushes no single value"),
        })
    }

    fn call(&self, mut arguments: Arguments) -> Flow<Py> {
        let callee = match self.pop_two() {
            (Py::Atom(Atom::Unbound), callee) | (callee, Py::Atom(Atom::Unbound)) => callee,
            (callee, first) => {
                arguments.positional.insert(0, first);
                callee
            }
        };
        self.e.call(&callee, &arguments)
    }
}
