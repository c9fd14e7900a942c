//! Finished code that other programs take in.

use std::sync::Arc;

use crate::passes::{rebuild_into, simplify};
use crate::{Builder, Op, Program, Reg, Routine, Statement};

/// A program whose parameters are its inputs. It has no outputs, groups or state.
pub struct Fragment {
    program: Program,
    results: Vec<Reg>,
}

impl Builder {
    /// None if no row reaches its end.
    pub fn finish_fragment(self, results: &[Reg]) -> Option<Fragment> {
        // A call at the end keeps the results alive, and shows what they have become.
        let keeper = Arc::new(Routine { name: "results", has_effects: true, body: Box::new(|_, _, _| {}) });
        self.call_routine(keeper, results, &[]);
        let mut program = simplify(self.into_program());
        let Statement::Call { args: results, .. } = program.code.body.pop()? else { return None };
        Some(Fragment { program, results })
    }

    /// Builds `fragment` here with these inputs, and returns its results.
    pub fn inline(&self, fragment: &Fragment, inputs: &[Reg]) -> Vec<Reg> {
        let input = |op: &Op| if let Op::Param(index) = op { Some(inputs[*index as usize]) } else { None };
        rebuild_into(self, &fragment.program, &input, &fragment.results)
    }
}
