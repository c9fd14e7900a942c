//! What a program is made of.

use std::sync::Arc;

use crate::{Binary, ByteMask, Failure, MathFunction, Memory, Scan, Unary};

/// How far past its end a copy that spills may write.
pub const SPILL_BYTES: i64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    /// 64 bits, signed unless an operation says otherwise. Addresses are integers too.
    Int,
    Float,
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A value that is set once, and can be read until the end of the block that set it.
    Reg,
    /// A mutable value that carries results out of blocks. It must be set before it is read.
    Var,
    /// Names a block or loop.
    Label,
    /// A buffer that rows append to.
    OutputId,
}

/// A kernel: its code, and the data and Rust functions that the code names by position.
#[derive(Clone)]
pub struct Program {
    pub code: Code,
    pub constants: Vec<Constant>,
    pub routines: Vec<Arc<Routine>>,
    pub failures: Vec<Failure>,
}

/// All that a back end compiles, and so the key of its cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    /// Values that are the same for every row: literals, parameters and constants' addresses.
    pub invariants: Vec<(Reg, Op)>,
    /// Runs once for each row.
    pub body: Vec<Statement>,
    pub regs: Vec<Type>,
    pub vars: Vec<Type>,
    pub labels: u32,
    pub outputs: Vec<Element>,
    /// Words of [`Context::State`].
    pub state_words: u32,
}

/// Read-only bytes. They hold no addresses, so a device can keep them anywhere.
pub type Constant = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A Rust function that kernels on the CPU call, with each argument and result in one word.
pub struct Routine {
    pub name: &'static str,
    /// Whether a call must stay even if nothing reads its results.
    pub has_effects: bool,
    pub body: Box<RoutineBody>,
}

type RoutineBody = dyn Fn(&mut Memory, &[u64], &mut [u64]) + Send + Sync;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Let(Reg, Op),
    Set(Var, Reg),
    If(Reg, Vec<Statement>, Vec<Statement>),
    Block(Label, Vec<Statement>),
    /// Repeats until something exits it.
    Loop(Label, Vec<Statement>),
    /// Continues after the block or loop.
    Exit(Label),
    /// Continues at the top of the loop.
    Again(Label),
    /// Stops the kernel at this row with the program's failure of this index.
    Fail(u32, Vec<Reg>),
    Call {
        routine: u32,
        args: Vec<Reg>,
        results: Vec<Reg>,
    },
    Store(Address, Reg),
    /// Copies bytes between ranges that may overlap. If it `spills`, they do not, and it may leave
    /// anything in the [`SPILL_BYTES`] after them.
    Copy {
        to: Reg,
        from: Reg,
        length: Reg,
        spills: bool,
    },
    Append(OutputId, Reg),
    AppendBytes {
        output: OutputId,
        from: Reg,
        length: Reg,
    },
    /// Folds a value into a word of a group's record. Rows may do so in any order.
    Accumulate {
        fold: Fold,
        record: Reg,
        word: u32,
        value: Reg,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a value of the register's type.
    Literal(u64),
    /// An integer or address given for each batch. One that is indexed by the row holds every row.
    Param(u32),
    /// The address of the program's constant of this index.
    Constant(u32),
    Context(Context),
    /// The row's position in the batch.
    Row,
    Unary(Unary, Reg),
    Binary(Binary, Reg, Reg),
    Select(Reg, Reg, Reg),
    Math(&'static MathFunction, Reg, Reg),
    /// A load from memory that will not change again.
    Read(Address),
    /// Up to eight of the `length` unchanging bytes at `from`, little-endian and padded with zeros.
    /// Reads nothing if `length` is not positive.
    Prefix {
        from: Reg,
        length: Reg,
    },
    /// Looks through unchanging bytes. Gives zero if `length` is not positive.
    Scan {
        scan: Scan,
        set: Arc<ByteMask>,
        from: Reg,
        length: Reg,
    },
    Load(Address),
    Get(Var),
    /// The address of this many bytes, aligned to eight, that last until the row ends.
    Allocate(Reg),
    /// The address of the record with these key words, made with a zeroed state if it is new.
    /// It holds until the next row or lookup.
    Group(Vec<Reg>),
    /// Whether the query has been cancelled.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    /// The index of the partition that the rows belong to.
    Partition,
    /// The address of words that start at zero and last through a partition.
    State,
}

/// An element at `base + index * stride + offset`; for a bit, the `index`th from `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub element: Element,
    pub base: Reg,
    pub index: Reg,
    pub stride: u32,
    pub offset: u32,
}

/// How a value lies in memory. No alignment is assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// Read from a bitmap, appended as one byte, never stored.
    /// An output of bits that are all true may be left empty.
    Bit,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    I64,
    F32,
    F64,
}

/// Zero is the identity of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Wrapping for integers.
    Add,
    /// Adds a signed integer to the 128 bits in this word and the next.
    AddWide,
    MaxUnsigned,
    Or,
    Xor,
}

impl Element {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        match self {
            Element::Bit | Element::U8 | Element::I8 => 1,
            Element::U16 | Element::I16 => 2,
            Element::U32 | Element::I32 | Element::F32 => 4,
            Element::I64 | Element::F64 => 8,
        }
    }

    pub fn loads_as(self) -> Type {
        match self {
            Element::Bit => Type::Bool,
            Element::F32 | Element::F64 => Type::Float,
            _ => Type::Int,
        }
    }
}

impl Op {
    /// Whether equal operands always give an equal result within a row.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self, Op::Load(_) | Op::Get(_) | Op::Allocate(_) | Op::Group(_) | Op::Interrupted)
    }

    pub fn is_invariant(&self) -> bool {
        matches!(self, Op::Literal(_) | Op::Param(_) | Op::Constant(_) | Op::Context(_))
    }

    pub fn for_each_operand(&self, mut visit: impl FnMut(Reg)) {
        match self {
            Op::Literal(_)
            | Op::Param(_)
            | Op::Constant(_)
            | Op::Context(_)
            | Op::Row
            | Op::Get(_)
            | Op::Interrupted => {}
            Op::Unary(_, a) | Op::Allocate(a) => visit(*a),
            Op::Binary(_, a, b)
            | Op::Math(_, a, b)
            | Op::Prefix { from: a, length: b }
            | Op::Scan { from: a, length: b, .. } => [*a, *b].into_iter().for_each(visit),
            Op::Select(a, b, c) => [*a, *b, *c].into_iter().for_each(visit),
            Op::Read(at) | Op::Load(at) => [at.base, at.index].into_iter().for_each(visit),
            Op::Group(words) => words.iter().copied().for_each(visit),
        }
    }

    pub fn map_operands(&self, map: impl Fn(Reg) -> Reg) -> Op {
        match self {
            Op::Unary(op, a) => Op::Unary(*op, map(*a)),
            Op::Binary(op, a, b) => Op::Binary(*op, map(*a), map(*b)),
            Op::Select(a, b, c) => Op::Select(map(*a), map(*b), map(*c)),
            Op::Math(function, a, b) => Op::Math(function, map(*a), map(*b)),
            Op::Read(at) => Op::Read(at.map_operands(map)),
            Op::Load(at) => Op::Load(at.map_operands(map)),
            Op::Prefix { from, length } => Op::Prefix { from: map(*from), length: map(*length) },
            Op::Scan { scan, set, from, length } => {
                Op::Scan { scan: *scan, set: set.clone(), from: map(*from), length: map(*length) }
            }
            Op::Allocate(size) => Op::Allocate(map(*size)),
            Op::Group(words) => Op::Group(words.iter().copied().map(map).collect()),
            other => other.clone(),
        }
    }
}

impl Address {
    pub fn map_operands(self, map: impl Fn(Reg) -> Reg) -> Address {
        Address { base: map(self.base), index: map(self.index), ..self }
    }
}

impl Statement {
    /// Visits the registers that this statement reads, leaving out those of its blocks.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Reg)) {
        match self {
            Statement::Let(_, op) => op.for_each_operand(visit),
            Statement::Set(_, a) | Statement::If(a, ..) | Statement::Append(_, a) => visit(*a),
            Statement::Block(..) | Statement::Loop(..) | Statement::Exit(_) | Statement::Again(_) => {}
            Statement::Fail(_, args) | Statement::Call { args, .. } => args.iter().copied().for_each(visit),
            Statement::Store(at, value) => [at.base, at.index, *value].into_iter().for_each(visit),
            Statement::Copy { to, from, length, .. } => [*to, *from, *length].into_iter().for_each(visit),
            Statement::AppendBytes { from: a, length: b, .. } | Statement::Accumulate { record: a, value: b, .. } => {
                [*a, *b].into_iter().for_each(visit)
            }
        }
    }

    pub fn blocks(&self) -> [&[Statement]; 2] {
        match self {
            Statement::If(_, then, otherwise) => [then, otherwise],
            Statement::Block(_, body) | Statement::Loop(_, body) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// Whether the statement after this one is never reached from it.
    pub fn is_jump(&self) -> bool {
        matches!(self, Statement::Exit(_) | Statement::Again(_) | Statement::Fail(..))
    }

    /// Whether some jump in `statements` goes to a label outside them.
    pub fn can_leave(statements: &[Statement]) -> bool {
        let (mut inside, mut leaves) = (Vec::new(), false);
        Statement::walk(statements, &mut |statement| match statement {
            Statement::Block(label, _) | Statement::Loop(label, _) => inside.push(*label),
            Statement::Exit(label) | Statement::Again(label) => {
                leaves |= !inside.iter().rev().any(|known| known == label)
            }
            _ => {}
        });
        leaves
    }

    /// Whether every path through `statements` ends in a failure.
    pub fn always_fails(statements: &[Statement]) -> bool {
        matches!(statements.last(), Some(Statement::Fail(..))) && !Statement::can_leave(statements)
    }

    /// Visits each of `statements` and all that lies inside it, in order.
    pub fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
        for statement in statements {
            visit(statement);
            for block in statement.blocks() {
                Statement::walk(block, visit);
            }
        }
    }
}

impl Code {
    #[inline]
    pub fn type_of(&self, reg: Reg) -> Type {
        self.regs[reg.index()]
    }

    /// The parameters that the code reads.
    pub fn params(&self) -> impl Iterator<Item = u32> {
        self.invariants.iter().filter_map(|(_, op)| if let Op::Param(index) = op { Some(*index) } else { None })
    }

    pub fn any_statement(&self, test: impl Fn(&Statement) -> bool) -> bool {
        let mut found = false;
        Statement::walk(&self.body, &mut |statement| found |= test(statement));
        found
    }
}
