//! Runs kernels on the CPU: without loops on SIMD tiles, otherwise as row code from Cranelift, and
//! on the interpreter when there is too little work to pay for either.

mod rows;
mod tiles;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use fearless_simd::Level;
use firesteel_ir::{Halt, Machine, Op, Program, Statement, interpret};

use rows::SharedCode;
use tiles::Tiles;

/// Up to this many rows and bytes in all, rows go one by one. So floats are added in their order, and
/// small results match Spark's to the last digit.
const FEW_ROWS: usize = 1024;
const FEW_BYTES: usize = 256 << 10;

/// A program, ready to run on any thread. It is compiled when that first pays.
pub struct Executable {
    program: Program,
    backend: Backend,
    rows_seen: AtomicUsize,
    /// Whether a single row can run for long.
    unbounded: bool,
    tiles: OnceLock<Option<Tiles>>,
    row_code: OnceLock<Arc<SharedCode>>,
}

/// How to run a program. What a back end cannot take goes to the next in this list.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    /// Whichever is quickest for the program and the number of rows.
    Auto,
    Tiles(Level),
    RowCode,
    Interpreter,
}

impl Backend {
    /// Each way to run a program that this machine has.
    pub fn all() -> Vec<Backend> {
        let mut levels = vec![Level::new(), Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx512().and(Level::new().as_avx2()).map(Level::Avx2));
        [Backend::Auto, Backend::RowCode, Backend::Interpreter]
            .into_iter()
            .chain(levels.into_iter().map(Backend::Tiles))
            .collect()
    }
}

impl Executable {
    pub fn new(program: Program, backend: Backend) -> Executable {
        let unbounded = program.code.any_statement(|statement| matches!(statement, Statement::Let(_, Op::Interrupted)));
        Executable {
            program,
            backend,
            rows_seen: AtomicUsize::new(0),
            unbounded,
            tiles: OnceLock::new(),
            row_code: OnceLock::new(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether to go on after a row that stopped it costs no more than a few rows do.
    pub fn resumes_cheaply(&self) -> bool {
        !self.tiles().is_some_and(Tiles::beats_row_code)
    }

    /// `bytes` is about how much input the rows hold.
    ///
    /// # Safety
    /// As for [`interpret`].
    pub unsafe fn run(
        &self,
        params: &[u64],
        rows: Range<usize>,
        bytes: usize,
        machine: &mut Machine,
    ) -> Result<(), Halt> {
        let program = &self.program;
        let backend = self.backend_for(rows.len(), bytes);
        // SAFETY: each back end does what the interpreter would, under the caller's contract.
        unsafe {
            if let Backend::Tiles(level) = backend
                && let Some(tiles) = self.tiles()
            {
                return tiles.run(level, program, params, rows, machine);
            }
            if !matches!(backend, Backend::Interpreter)
                && let Some(code) = self.row_code().compiled(&program.code)
            {
                return code.run(program, params, rows, machine);
            }
            let (start, outcome) = (Instant::now(), interpret(program, params, rows, machine));
            self.row_code.get().into_iter().for_each(|code| code.note_interpreted(start.elapsed()));
            outcome
        }
    }

    fn backend_for(&self, rows: usize, bytes: usize) -> Backend {
        let Backend::Auto = self.backend else { return self.backend };
        let rows_seen = self.rows_seen.fetch_add(rows, Ordering::Relaxed) + rows;
        if rows_seen <= FEW_ROWS && bytes <= FEW_BYTES && !self.unbounded {
            if self.row_code().pays() { Backend::RowCode } else { Backend::Interpreter }
        } else if self.tiles().is_some_and(Tiles::beats_row_code) {
            Backend::Tiles(Level::new())
        } else {
            Backend::RowCode
        }
    }

    fn row_code(&self) -> &SharedCode {
        self.row_code.get_or_init(|| SharedCode::of(&self.program.code))
    }

    fn tiles(&self) -> Option<&Tiles> {
        self.tiles.get_or_init(|| Tiles::of(&self.program)).as_ref()
    }
}
