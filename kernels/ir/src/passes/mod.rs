//! Rewrites that every program goes through.

mod dead_code;
mod knowledge;
mod refold;

use crate::Program;
pub(crate) use refold::rebuild_into;

/// Each round can expose more to the next; almost all is found in the first two.
const ROUNDS: usize = 3;

pub(crate) fn simplify(mut program: Program) -> Program {
    for round in 0..ROUNDS {
        dead_code::remove(&mut program);
        let facts = refold::Facts::of(&program.code);
        // The first rebuild also renumbers, so that equal kernels have equal code.
        if round > 0 && facts.is_empty() {
            return program;
        }
        program = refold::rebuild(&program, facts);
    }
    dead_code::remove(&mut program);
    program
}
