//! The tile back end: each operation runs over a few hundred rows that stay in the first-level cache.
//!
//! Branches become masks, a boolean is one bit a row, and effects come last. A tile in which a row
//! fails is handed to the interpreter before it has had any, so tiles know nothing of errors.

mod effects;
mod estimates;
mod lanes;
mod lower;
mod prefetch;
mod reduce;
mod roots;
mod run;

use firesteel_ir::{Address, Binary, Element, Fold, MathFunction, Op, OutputId, Program, Type, Unary};

/// The rows whose booleans fill one word.
const BLOCK: usize = 64;
const TILE_BLOCKS: usize = 8;
const TILE: usize = BLOCK * TILE_BLOCKS;

/// With more operations than this that go one lane at a time, row code is quicker.
const MAX_SCALAR_STEPS: usize = 8;

pub(crate) struct Tiles {
    /// Run once, on one block: the values that are the same in every row.
    prologue: Vec<Step>,
    steps: Vec<Step>,
    values: Vec<ValueInfo>,
    /// The words of memory that the values take.
    words: usize,
}

/// An index into [`Tiles::values`].
type Id = usize;

/// The rows that are active; None for all.
type Mask = Option<Id>;

#[derive(Clone, Copy)]
struct ValueInfo {
    of: Type,
    uniform: bool,
    /// The first of its words in memory. Values whose lives do not overlap share them.
    word: usize,
}

#[derive(Clone)]
struct Step {
    results: Vec<Id>,
    work: Work,
    operands: Vec<Id>,
    mask: Mask,
    /// The only rows that read its result. A tile without any skips the step.
    needed_by: Mask,
}

impl Step {
    fn new(results: Vec<Id>, work: Work, operands: Vec<Id>, mask: Mask) -> Step {
        Step { results, work, operands, mask, needed_by: None }
    }

    fn inputs(&self) -> impl Iterator<Item = &Id> {
        self.operands.iter().chain(&self.mask).chain(&self.needed_by)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Work {
    /// An invariant, or the one record of an aggregate without keys.
    Broadcast(Op),
    Row,
    Unary(Unary),
    Binary(Binary),
    /// Of two integers that fit 32 bits.
    SmallMultiply,
    Select,
    Math(&'static MathFunction),
    /// A read at the row's own index; the operand is the base.
    Column(Shape),
    /// The operands are the base and the index.
    Gather(Shape),
    Prefix,
    Call(u32),
    /// Gives the tile up if the mask has a row.
    Bail,
    /// Finds the record of each row in the mask.
    Lookup,
    /// Folds the operand into the records that the last lookup found.
    FoldGroups(Fold, u32),
    /// The operands are the one record and the value; `small` if a tile's sum fits 64 bits.
    Reduce {
        fold: Fold,
        word: u32,
        small: bool,
    },
    /// A `Reduce` of one for each row in the mask.
    ReduceCount(Fold, u32),
    Append(OutputId, Element),
    AppendBytes(OutputId),
}

/// An [`Address`] without its registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    element: Element,
    stride: u32,
    offset: u32,
}

impl From<Address> for Shape {
    fn from(Address { element, stride, offset, .. }: Address) -> Shape {
        Shape { element, stride, offset }
    }
}

impl Tiles {
    /// None if the program has a loop or works on scratch memory.
    pub fn of(program: &Program) -> Option<Tiles> {
        lower::lower(program)
    }

    pub fn beats_row_code(&self) -> bool {
        self.steps.iter().filter(|step| matches!(step.work, Work::Gather(_) | Work::Prefix)).count() <= MAX_SCALAR_STEPS
    }
}
