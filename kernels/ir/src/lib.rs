//! The kernel IR: a structured program for one row, over booleans, 64-bit integers and doubles.
//!
//! A [`Builder`] makes a [`Program`], [`verify`] checks it, and [`interpret`] gives its meaning, to
//! which every back end is held. Nulls, nested values and Arrow are layered on top, elsewhere.

mod arena;
mod bounds;
mod builder;
mod control;
mod folding;
mod fragment;
mod groups;
mod interpreter;
mod machine;
mod marks;
mod operators;
mod passes;
mod printer;
mod program;
mod scan;
mod stop;
mod verifier;

pub use arena::Arena;
pub use bounds::Bounds;
pub use builder::{Builder, Operand};
pub use control::Catch;
pub use fragment::Fragment;
pub use groups::{Groups, GroupsView};
pub use interpreter::{accumulate, interpret, load, load_prefix, store};
pub use machine::{Machine, Memory, OutputBuffer};
pub use marks::{Departure, Mark};
pub use operators::{Binary, MathFunction, Unary};
pub use printer::snake_case;
pub use program::{
    Address, Code, Constant, Context, Element, Fold, Label, Op, OutputId, Program, Reg, Routine, SPILL_BYTES,
    Statement, Type, Var,
};
pub use scan::{ByteMask, Scan};
pub use stop::{Detail, Failure, Fault, Halt, Stop, panic_message};
pub use verifier::verify;
