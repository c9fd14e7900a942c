//! Flattens a program without loops into steps under masks.

use firesteel_ir::{Binary, Bounds, Fold, Label, Op, Program, Reg, Statement, Type, Unary};
use foldhash::HashMap;

use super::{BLOCK, Id, Mask, Step, TILE, TILE_BLOCKS, Tiles, ValueInfo, Work};

/// Extra words after a value. Were values a page apart, the processor would take a load from one
/// for a load of what was just stored to another.
const STAGGER: usize = 40;

pub(super) fn lower(program: &Program) -> Option<Tiles> {
    let code = &program.code;
    let mut lowering = Lowering {
        program,
        steps: Vec::new(),
        effects: Vec::new(),
        values: Vec::new(),
        bounds: Vec::new(),
        made_by: Vec::new(),
        shared: HashMap::default(),
        regs: vec![Id::MAX; code.regs.len()],
        vars: vec![None; code.vars.len()],
        exits: HashMap::default(),
        lookup: None,
    };
    for (reg, op) in &code.invariants {
        lowering.define(*reg, op, None)?;
    }
    lowering.statements(&code.body, None)?;
    let Lowering { mut steps, effects, values, .. } = lowering;
    steps.extend(effects);
    Some(assign_memory(without_dead_steps(steps, values.len()), values))
}

struct Lowering<'a> {
    program: &'a Program,
    steps: Vec<Step>,
    effects: Vec<Step>,
    values: Vec<ValueInfo>,
    bounds: Vec<Bounds>,
    /// For each value, the index of its step.
    made_by: Vec<usize>,
    shared: HashMap<(Work, Vec<Id>, Mask, Type), Id>,
    regs: Vec<Id>,
    vars: Vec<Option<Id>>,
    /// The rows that have left each open block.
    exits: HashMap<Label, Mask>,
    /// The register of the one lookup, and its mask.
    lookup: Option<(Reg, Mask)>,
}

/// The rows that reach the end of some statements.
#[derive(Clone, Copy, PartialEq)]
enum Reaching {
    None,
    Rows(Mask),
}

impl Lowering<'_> {
    /// None if tiles cannot run them.
    fn statements(&mut self, statements: &[Statement], mut mask: Mask) -> Option<Reaching> {
        for statement in statements {
            match self.statement(statement, mask)? {
                Reaching::None => return Some(Reaching::None),
                Reaching::Rows(rest) => mask = rest,
            }
        }
        Some(Reaching::Rows(mask))
    }

    fn statement(&mut self, statement: &Statement, mask: Mask) -> Option<Reaching> {
        match statement {
            Statement::Let(reg, op) => self.define(*reg, op, mask)?,
            Statement::Set(var, value) => {
                let value = self.id(*value)?;
                let merged = self.vars[var.index()].zip(mask).map(|(old, mask)| self.select(mask, value, old));
                self.vars[var.index()] = merged.or(Some(value));
            }
            Statement::If(condition, then, otherwise) => {
                return self.branch(self.id(*condition)?, then, otherwise, mask);
            }
            Statement::Block(label, body) => {
                let exits_before = self.exits.clone();
                let end = self.statements(body, mask)?;
                let left = self.exits.remove(label).map_or(Reaching::None, Reaching::Rows);
                // If no row went further out, all that came in go on.
                return Some(if self.exits == exits_before { Reaching::Rows(mask) } else { self.either(end, left) });
            }
            Statement::Exit(label) => {
                let earlier = self.exits.get(label).map_or(Reaching::None, |rows| Reaching::Rows(*rows));
                let Reaching::Rows(all) = self.either(earlier, Reaching::Rows(mask)) else { return None };
                self.exits.insert(*label, all);
                return Some(Reaching::None);
            }
            Statement::Fail(..) => self.bail(mask),
            Statement::Call { routine, args, results } if !self.program.routines[*routine as usize].has_effects => {
                let operands = self.ids(args)?;
                let ids: Vec<Id> =
                    results.iter().map(|reg| self.value(self.program.code.type_of(*reg), false)).collect();
                results.iter().zip(&ids).for_each(|(reg, id)| self.regs[reg.index()] = *id);
                self.steps.push(Step::new(ids, Work::Call(*routine), operands, mask));
            }
            Statement::Append(output, value) => {
                self.append(Work::Append(*output, self.program.code.outputs[output.index()]), &[*value], mask)?
            }
            Statement::AppendBytes { output, from, length } => {
                self.append(Work::AppendBytes(*output), &[*from, *length], mask)?
            }
            Statement::Accumulate { fold, record, word, value } => {
                self.accumulate(*fold, *record, *word, self.id(*value)?, mask)?
            }
            _ => return None,
        }
        Some(Reaching::Rows(mask))
    }

    fn branch(&mut self, condition: Id, then: &[Statement], otherwise: &[Statement], mask: Mask) -> Option<Reaching> {
        let inverse = self.pure(Work::Unary(Unary::Not), vec![condition], Type::Bool);
        let (taken, other) = (Some(self.both(mask, condition)), Some(self.both(mask, inverse)));
        for (failing, rows, rest) in [(then, taken, otherwise), (otherwise, other, then)] {
            if Statement::always_fails(failing) {
                self.bail(rows);
                return self.statements(rest, mask);
            }
        }
        let ends = (self.statements(then, taken)?, self.statements(otherwise, other)?);
        Some(if ends == (Reaching::Rows(taken), Reaching::Rows(other)) {
            Reaching::Rows(mask)
        } else {
            self.either(ends.0, ends.1)
        })
    }

    fn define(&mut self, reg: Reg, op: &Op, mask: Mask) -> Option<()> {
        let of = self.program.code.type_of(reg);
        let mut regs = Vec::new();
        op.for_each_operand(|operand| regs.push(operand));
        let (operands, first_new) = (self.ids(&regs)?, self.values.len());
        let id = match op {
            Op::Group(key) if !key.is_empty() => {
                self.effects.push(Step::new(Vec::new(), Work::Lookup, operands, mask));
                return self.lookup.replace((reg, mask)).is_none().then_some(());
            }
            Op::Literal(_) | Op::Param(_) | Op::Constant(_) | Op::Context(_) | Op::Group(_) => {
                self.pure(Work::Broadcast(op.clone()), operands, of)
            }
            Op::Row => self.pure(Work::Row, operands, of),
            Op::Unary(op, _) => self.pure(Work::Unary(*op), operands, of),
            Op::Binary(Binary::Multiply, ..) if operands.iter().all(|id| self.bounds[*id].fits(32)) => {
                self.pure(Work::SmallMultiply, operands, of)
            }
            Op::Binary(op, ..) => self.pure(Work::Binary(*op), operands, of),
            Op::Select(..) => self.pure(Work::Select, operands, of),
            Op::Math(function, ..) => self.step(Work::Math(function), operands, mask, of),
            Op::Read(at) => match (self.work_of(operands[0]), self.work_of(operands[1])) {
                (Work::Broadcast(Op::Param(_)), Work::Row) => {
                    self.step(Work::Column((*at).into()), vec![operands[0]], None, of)
                }
                _ => self.step(Work::Gather((*at).into()), operands, mask, of),
            },
            Op::Prefix { .. } => self.step(Work::Prefix, operands, mask, of),
            Op::Get(var) => self.vars[var.index()].unwrap_or_else(|| self.zero(of)),
            Op::Scan { .. } | Op::Load(_) | Op::Allocate(_) | Op::Interrupted => return None,
        };
        if id >= first_new && !self.values[id].uniform && !self.works_on_bits(id) {
            self.steps[self.made_by[id]].needed_by = mask;
        }
        if of == Type::Int && !matches!(op, Op::Get(_)) {
            self.bounds[id] = Bounds::of(op, |operand| self.bounds[self.regs[operand.index()]]);
        }
        self.regs[reg.index()] = id;
        Some(())
    }

    fn accumulate(&mut self, fold: Fold, record: Reg, word: u32, value: Id, mask: Mask) -> Option<()> {
        let covered = self.lookup.filter(|(found, _)| *found == record).map(|(_, rows)| rows);
        // Zero is the identity of every fold.
        let zero = self.zero(self.values[value].of);
        let (work, operands, mask) = if covered.is_some() {
            let masked = mask.filter(|_| covered != Some(mask)).map_or(value, |mask| self.select(mask, value, zero));
            (Work::FoldGroups(fold, word), vec![masked], None)
        } else {
            let record = self.id(record).filter(|record| self.values[*record].uniform)?;
            match self.counted_rows(value, mask) {
                Some(rows) => (Work::ReduceCount(fold, word), vec![record], rows),
                None => {
                    let step = &self.steps[self.made_by[value]];
                    let (value, mask) = match step.operands[..] {
                        [condition, chosen, other] if step.work == Work::Select && other == zero => {
                            (chosen, Some(self.both(mask, condition)))
                        }
                        _ => (value, mask),
                    };
                    (Work::Reduce { fold, word, small: self.bounds[value].fits(52) }, vec![record, value], mask)
                }
            }
        };
        self.effects.push(Step::new(Vec::new(), work, operands, mask));
        Some(())
    }

    /// If `value` is one in some rows and zero in the others, those of them that are in `mask`.
    fn counted_rows(&mut self, value: Id, mask: Mask) -> Option<Mask> {
        let is =
            |id: Id, bits| self.values[id].of == Type::Int && *self.work_of(id) == Work::Broadcast(Op::Literal(bits));
        let step = &self.steps[self.made_by[value]];
        match step.operands[..] {
            [] if is(value, 1) => Some(mask),
            [condition, one, zero] if step.work == Work::Select && is(one, 1) && is(zero, 0) => {
                Some(Some(self.both(mask, condition)))
            }
            _ => None,
        }
    }

    /// Two appends to one output would interleave row by row, which a tile cannot do.
    fn append(&mut self, work: Work, operands: &[Reg], mask: Mask) -> Option<()> {
        let output = |work: &Work| {
            if let Work::Append(output, _) | Work::AppendBytes(output) = work { Some(*output) } else { None }
        };
        let is_first = self.effects.iter().all(|effect| output(&effect.work) != output(&work));
        self.effects.push(Step::new(Vec::new(), work, self.ids(operands)?, mask));
        is_first.then_some(())
    }

    fn bail(&mut self, mask: Mask) {
        self.steps.push(Step::new(Vec::new(), Work::Bail, Vec::new(), mask));
    }

    fn both(&mut self, mask: Mask, condition: Id) -> Id {
        mask.map_or(condition, |mask| self.pure(Work::Binary(Binary::And), vec![mask, condition], Type::Bool))
    }

    fn either(&mut self, a: Reaching, b: Reaching) -> Reaching {
        match (a, b) {
            (Reaching::None, other) | (other, Reaching::None) => other,
            (Reaching::Rows(a), Reaching::Rows(b)) => {
                Reaching::Rows(a.zip(b).map(|(a, b)| self.pure(Work::Binary(Binary::Or), vec![a, b], Type::Bool)))
            }
        }
    }

    fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        let id = self.pure(Work::Select, vec![condition, a, b], self.values[a].of);
        self.bounds[id] = Bounds {
            low: self.bounds[a].low.min(self.bounds[b].low),
            high: self.bounds[a].high.max(self.bounds[b].high),
        };
        id
    }

    fn zero(&mut self, of: Type) -> Id {
        self.pure(Work::Broadcast(Op::Literal(0)), Vec::new(), of)
    }

    fn pure(&mut self, work: Work, operands: Vec<Id>, of: Type) -> Id {
        self.step(work, operands, None, of)
    }

    fn step(&mut self, work: Work, operands: Vec<Id>, mask: Mask, of: Type) -> Id {
        let key = (work.clone(), operands.clone(), mask, of);
        if let Some(id) = self.shared.get(&key) {
            self.steps[self.made_by[*id]].needed_by = None;
            return *id;
        }
        let varies = mask.is_some() || matches!(work, Work::Row | Work::Column(_) | Work::Gather(_) | Work::Prefix);
        let id = self.value(of, !varies && operands.iter().all(|operand| self.values[*operand].uniform));
        self.steps.push(Step::new(vec![id], work, operands, mask));
        self.shared.insert(key, id);
        id
    }

    /// A value for the next step to make.
    fn value(&mut self, of: Type, uniform: bool) -> Id {
        self.values.push(ValueInfo { of, uniform, word: 0 });
        self.bounds.push(Bounds::ANY);
        self.made_by.push(self.steps.len());
        self.values.len() - 1
    }

    /// Such a step costs less than the test of whether to skip it.
    fn works_on_bits(&self, id: Id) -> bool {
        let operands = &self.steps[self.made_by[id]].operands;
        !operands.is_empty() && operands.iter().all(|operand| self.values[*operand].of == Type::Bool)
    }

    fn work_of(&self, id: Id) -> &Work {
        &self.steps[self.made_by[id]].work
    }

    /// None for the address of a group's record, which only accumulators may use.
    fn id(&self, reg: Reg) -> Option<Id> {
        Some(self.regs[reg.index()]).filter(|id| *id != Id::MAX)
    }

    fn ids(&self, regs: &[Reg]) -> Option<Vec<Id>> {
        regs.iter().map(|reg| self.id(*reg)).collect()
    }
}

fn without_dead_steps(mut steps: Vec<Step>, values: usize) -> Vec<Step> {
    let mut live = vec![false; values];
    steps.reverse();
    steps.retain(|step| {
        let needed = step.results.is_empty() || step.results.iter().any(|id| live[*id]);
        step.inputs().for_each(|id| live[*id] |= needed);
        needed
    });
    steps.reverse();
    steps
}

fn assign_memory(steps: Vec<Step>, mut values: Vec<ValueInfo>) -> Tiles {
    let mut last_use = vec![0; values.len()];
    for (index, step) in steps.iter().enumerate() {
        step.inputs().chain(&step.results).for_each(|id| last_use[*id] = index);
    }
    let (mut words, mut free) = (0, [Vec::new(), Vec::new()]);
    for (index, step) in steps.iter().enumerate() {
        for id in &step.results {
            let value = &mut values[*id];
            let is_bits = value.of == Type::Bool;
            let reused = if value.uniform { None } else { free[usize::from(is_bits)].pop() };
            value.word = reused.unwrap_or(words);
            if reused.is_none() {
                words += if is_bits {
                    TILE_BLOCKS
                } else if value.uniform {
                    BLOCK
                } else {
                    TILE + STAGGER
                };
            }
        }
        for id in step.inputs().chain(&step.results) {
            if last_use[*id] == index && !values[*id].uniform {
                free[usize::from(values[*id].of == Type::Bool)].push(values[*id].word);
                last_use[*id] = usize::MAX;
            }
        }
    }
    let (prologue, steps) =
        steps.into_iter().partition(|step| step.results.first().is_some_and(|id| values[*id].uniform));
    Tiles { prologue, steps, values, words }
}
