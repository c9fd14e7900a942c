//! Builds a kernel once for each layout of its input, and runs it.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::Buffer;
use firesteel_cpu::{Backend, Executable};
use firesteel_ir::{Builder, Halt, Machine, Program, Stop};
use firesteel_types::{Error, Result, Shape};
use firesteel_values::{BoundColumn, Input, Layout, Output, Params};
use parking_lot::Mutex;

use crate::chunk::Chunk;
use crate::{Query, memory};

/// Past this many layouts, every level is given a validity bitmap rather than one more kernel.
const EXACT_VARIANTS: usize = 6;
/// With more columns, chunks seldom agree on which have NULLs, and each kernel is slow to compile.
const NARROW_COLUMNS: usize = 32;

/// A program, and `T`: what its builder needs again to read the results.
pub(crate) struct Kernel<T> {
    executable: Executable,
    pub made: T,
}

impl<T> Kernel<T> {
    pub fn build(query: &Query, build: impl FnOnce(&Builder) -> Result<T>) -> Result<Kernel<T>> {
        let b = Builder::default();
        let made = build(&b)?;
        let backend = if query.config().native() { Backend::Auto } else { Backend::Interpreter };
        Ok(Kernel { executable: Executable::new(b.finish().map_err(Error::internal)?, backend), made })
    }

    pub fn program(&self) -> &Program {
        self.executable.program()
    }

    /// `bytes` is about how much input the rows hold.
    ///
    /// # Safety
    /// `params` are what the kernel was built to be given for `rows` rows.
    pub unsafe fn run(&self, params: &[u64], rows: usize, bytes: usize, machine: &mut Machine) -> Result<(), Halt> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.executable.run(params, 0..rows, bytes, machine) }
    }
}

/// One kernel in as many variants as its input has layouts.
pub(crate) struct Variants<T> {
    shapes: Vec<Shape>,
    most_exact: usize,
    built: Mutex<Vec<Variant<T>>>,
}

type Variant<T> = (Vec<Layout>, Arc<Kernel<T>>);

/// A kernel with the columns that it was built for.
pub(crate) struct Bound<T> {
    pub kernel: Arc<Kernel<T>>,
    pub columns: Vec<Arc<BoundColumn>>,
    pub rows: usize,
    pub bytes: usize,
}

impl<T> Variants<T> {
    pub fn new(shapes: impl IntoIterator<Item = Shape>) -> Variants<T> {
        let shapes: Vec<Shape> = shapes.into_iter().collect();
        let most_exact = if shapes.len() > NARROW_COLUMNS { 1 } else { EXACT_VARIANTS };
        Variants { shapes, most_exact, built: Mutex::default() }
    }

    /// Variants in which a column has a validity bitmap only if it has a NULL.
    pub fn exact(shapes: impl IntoIterator<Item = Shape>) -> Variants<T> {
        Variants { most_exact: usize::MAX, ..Variants::new(shapes) }
    }

    /// The kernel for `chunk`, made by `build` if there is none yet. It reads only rows of `chunk`.
    pub fn bind(
        &self,
        query: &Query,
        chunk: &Chunk,
        build: impl FnOnce(&Builder, &[Input]) -> Result<T>,
    ) -> Result<Bound<T>> {
        let each = || chunk.columns.iter().zip(&self.shapes);
        let mut columns = each().map(|(column, shape)| column.bound(shape)).collect::<Result<Vec<_>>>()?;
        let mut built = self.built.lock();
        let find = |built: &[Variant<T>], columns: &[Arc<BoundColumn>]| {
            let variant =
                built.iter().find(|(layouts, _)| layouts.iter().eq(columns.iter().map(|column| &column.layout)));
            variant.map(|(_, kernel)| kernel.clone())
        };
        if built.len() >= self.most_exact && find(&built, &columns).is_none() {
            columns = each()
                .map(|(column, shape)| Ok(Arc::new(BoundColumn::new(&column.array, shape, true)?)))
                .collect::<Result<_>>()?;
        }
        let kernel = match find(&built, &columns) {
            Some(kernel) => kernel,
            None => {
                let inputs =
                    |b: &Builder| columns.iter().map(|column| Input::new(b, &column.layout)).collect::<Vec<_>>();
                let kernel = Arc::new(Kernel::build(query, |b| build(b, &inputs(b)))?);
                built.push((columns.iter().map(|column| column.layout.clone()).collect(), kernel.clone()));
                kernel
            }
        };
        Ok(Bound { kernel, columns, rows: chunk.rows, bytes: chunk.bytes() })
    }
}

impl<T> Bound<T> {
    pub fn run(&self, machine: &mut Machine) -> Result<(), Halt> {
        // SAFETY: the kernel was built for these columns' layouts, and they are alive.
        unsafe { self.kernel.run(&self.params(), self.rows, self.bytes, machine) }
    }

    /// Goes on after `halt`, and notes in `skipped` the rows that replay, for as long as they are few.
    pub fn skip_replays(&self, mut halt: Halt, skipped: &mut Vec<u32>, machine: &mut Machine) -> Result<(), Halt> {
        let (executable, params) = (&self.kernel.executable, self.params());
        let allowed = |row: usize| if executable.resumes_cheaply() { 8 + row / 8 } else { 2 + row / 8192 };
        while matches!(halt.stop, Stop::Replay) && skipped.len() < allowed(halt.row) {
            skipped.push(halt.row as u32);
            // SAFETY: as for `run`.
            match unsafe { executable.run(&params, halt.row + 1..self.rows, self.bytes, machine) } {
                Ok(()) => return Ok(()),
                Err(next) => halt = next,
            }
        }
        Err(halt)
    }

    fn params(&self) -> Vec<u64> {
        Params::of(self.columns.iter().map(Arc::as_ref)).words(&self.kernel.program().code)
    }
}

/// Empties a machine's outputs.
pub(crate) fn take_buffers(machine: &mut Machine) -> Vec<Buffer> {
    machine.outputs.iter_mut().map(Output::take_buffer).collect()
}

pub(crate) fn finish_arrays(outputs: &[Output], buffers: &[Buffer], rows: usize) -> Result<Vec<ArrayRef>> {
    Ok(outputs.iter().map(|output| output.finish(buffers, rows)).collect::<Result<_, _>>()?)
}

impl Query {
    /// The error for a kernel that stopped.
    pub(crate) fn halted(&self, halt: Halt) -> Error {
        match halt.stop {
            Stop::Error(fault) => fault.into(),
            Stop::Interrupted => Error::cancelled(),
            Stop::OutOfMemory | Stop::OutputFull => memory::exhausted("A kernel stage", self.memory_limit()),
            Stop::Panic(message) => Error::from_panic(Box::new(message)),
            Stop::Replay => Error::internal("a kernel without a UDF asked for a replay"),
        }
    }
}
