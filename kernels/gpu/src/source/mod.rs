//! A kernel's source text. It is printed once, in the part of WGSL that is nearly C; `to_cuda`
//! respells that, and each dialect adds its own few primitives.
//!
//! Every integer, address and float is a `W` of 64 bits. Users' text is never printed: it reaches a
//! kernel as constants.

mod entry;
mod row;

use std::sync::LazyLock;

use firesteel_ir::{Binary, Program, Type, Unary, snake_case};
use regex::Regex;

use crate::Api;
use crate::analysis::Analysis;
use crate::batch::KEY_DISGUISE;

/// Threads in a workgroup, which takes this many rows at a time.
pub(crate) const LANES: usize = 256;
/// Stands for reading and writing 32-bit floats among the operations that a self-test checks.
pub(crate) const SINGLES: &str = "singles";

/// The header's first words. Then come the parameters, the constants' addresses, each output's place
/// among the results, and each tile's first element for each counter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Header {
    Rows,
    /// Zero while outputs are only counted.
    Writing,
    /// Zero, which a compiler cannot know.
    Zero,
    Workgroups,
    /// The address of each row's first element within its tile, for each counter.
    Offsets,
    Scratch,
    ScratchBytes,
    /// A power of two.
    Slots,
    /// How many copies of each group the table may hold, to spread the threads that update it.
    Replicas,
    Partition,
}

impl Header {
    pub const ALL: [Header; 10] = {
        use Header::*;
        [Rows, Writing, Zero, Workgroups, Offsets, Scratch, ScratchBytes, Slots, Replicas, Partition]
    };
}

/// Why a batch is given back: bits of the results' first word.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flag {
    Failed = 1,
    Routine = 2,
    Scratch = 4,
    Table = 8,
    TooLong = 16,
}

/// Where things lie in the header.
pub(crate) struct Positions {
    pub constants: usize,
    pub outputs: usize,
    pub tiles: usize,
}

impl Positions {
    /// The parameters are those of `Code::params`, in that order.
    pub const PARAMS: usize = Header::ALL.len();

    pub fn of(program: &Program) -> Positions {
        let constants = Positions::PARAMS + program.code.params().count();
        let outputs = constants + program.constants.len();
        Positions { constants, outputs, tiles: outputs + program.code.outputs.len() }
    }
}

pub(crate) fn print(program: &Program, analysis: &Analysis, api: Api) -> String {
    let positions = Positions::of(program);
    let mut shared = format!("const LANES = {LANES}lu;\nconst KEY_DISGUISE = {KEY_DISGUISE:#x}lu;\n");
    for word in Header::ALL {
        shared += &format!("const HEADER_{} = {}lu;\n", snake_case(word).to_uppercase(), word as usize);
    }
    for flag in [Flag::Failed, Flag::Routine, Flag::Scratch, Flag::Table, Flag::TooLong] {
        shared += &format!("const FLAG_{} = {}u;\n", snake_case(flag).to_uppercase(), flag as u32);
    }
    shared += include_str!("runtime.wgsl");
    shared += &row::print(program, analysis, &positions);
    shared += &entry::print(analysis, &positions);
    match api {
        Api::Cuda => include_str!("primitives.cu").replace("// The kernel's own functions go here.", &to_cuda(&shared)),
        Api::Wgpu => {
            let (floats, table) = (!analysis.float_operations.is_empty(), analysis.key_words > 0);
            let parts = [
                (floats, include_str!("floats.wgsl")),
                (true, include_str!("primitives.wgsl")),
                (table, include_str!("table.wgsl")),
                (table && floats, include_str!("table_floats.wgsl")),
                (true, &shared),
            ];
            parts.iter().filter(|(needed, _)| *needed).map(|(_, text)| *text).collect()
        }
    }
}

/// The text as the members of a C++ struct, one of which exists for each thread.
fn to_cuda(wgsl: &str) -> String {
    static RESPELLINGS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (r"(?m)^fn (\w+)\((.*)\) -> (\w+) \{", "__device__ $3 $1($2) {"),
            (r"(?m)^fn ", "__device__ void "),
            (r"(?m)^const ", "static constexpr auto "),
            (r"(?m)^var<private> (\w+): (\w+);", "$2 $1 = 0;"),
            (r"(\w+): (W|u32|bool)\b", "$2 $1"),
            (r"\blet ", "const auto "),
            (r"\bvar ", "auto "),
            (r"\bloop \{", "for (;;) {"),
            (r"([0-9a-f])lu\b", "${1}ull"),
        ];
        rules
            .into_iter()
            .map(|(pattern, replacement)| (Regex::new(pattern).expect("a fixed pattern"), replacement))
            .collect()
    });
    RESPELLINGS
        .iter()
        .fold(wgsl.to_owned(), |text, (pattern, replacement)| pattern.replace_all(&text, *replacement).into_owned())
}

/// The function that computes a unary or binary operation on this type.
pub(crate) fn function_name(op: impl std::fmt::Debug, of: Type) -> String {
    format!("{}_{}", snake_case(op), snake_case(of))
}

/// The function's name, if it needs the device's floating point. The others work on the bits.
pub(crate) fn unary_on_floats(op: Unary, of: Type) -> Option<String> {
    let works_on_bits = matches!(op, Unary::Negate | Unary::Abs | Unary::ToBits);
    (op == Unary::ToFloat || (of == Type::Float && !works_on_bits)).then(|| function_name(op, of))
}

pub(crate) fn binary_on_floats(op: Binary, of: Type) -> Option<String> {
    (op.result_type(of) == Some(Type::Float)).then(|| function_name(op, of))
}
