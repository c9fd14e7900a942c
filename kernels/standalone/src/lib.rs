//! Kernels by themselves: Arrow in, Arrow out, with no plans or Python.
//!
//! A closure describes one row with a [`Builder`], and a [`Runner`] runs it over batches on all
//! cores. `examples/baskets.rs` is a whole program.

mod error;

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema};
use firesteel_cpu::Executable;
use firesteel_gpu::DeviceKernel;
use firesteel_ir::Machine;
use firesteel_values::{BoundColumn, Grouping, Input, Output, Params};
use rayon::prelude::*;

pub use error::Error;
pub use firesteel_cpu::Backend;
pub use firesteel_gpu::{Api, Device, Traffic};
pub use firesteel_ir::{self as ir, Builder};
pub use firesteel_library as library;
pub use firesteel_values::{self as values, Accumulator, Shape, Value};

pub struct Runner {
    backend: Backend,
    device: Option<&'static Device>,
    traffic: Mutex<Traffic>,
}

/// Takes one row of results. A body may call it under a branch to filter, or in a loop to explode.
pub type Emit<'a> = &'a dyn Fn(&[Value]);

/// One result of [`Runner::aggregate`].
pub struct Aggregate {
    pub accumulator: Accumulator,
    pub input: Shape,
    pub result: DataType,
}

impl Runner {
    /// # Safety
    /// Kernels are not checked while they run: each body given to this runner must keep every index
    /// into a list or string in range, and write only UTF-8 to a `Utf8` column.
    pub unsafe fn new(backend: Backend) -> Runner {
        Runner { backend, device: None, traffic: Mutex::default() }
    }

    /// Runs bodies on a device. What that cannot do is an error, and never falls back to the CPU.
    pub fn on(self, device: &'static Device) -> Runner {
        Runner { device: Some(device), ..self }
    }

    /// What the device's batches have cost so far, added up over threads.
    pub fn traffic(&self) -> Traffic {
        *self.traffic.lock().expect("no panic under this lock")
    }

    /// One batch of `types` for each of `batches`. `body` is given the values of a row's columns.
    pub fn map(
        &self,
        batches: &[RecordBatch],
        types: &[DataType],
        body: impl Fn(&Builder, &[Value], Emit),
    ) -> Result<Vec<RecordBatch>, Error> {
        let bound = self.bind(batches, self.device, |b, row| {
            let outputs = types.iter().map(|data_type| Output::new(b, data_type)).collect::<Result<Vec<_>, _>>()?;
            let emitted = b.state(1);
            body(b, row, &|values| {
                outputs.iter().zip(values).for_each(|(output, value)| output.write(b, value));
                b.accumulate(ir::Fold::Add, emitted, 0, 1);
            });
            Ok(outputs)
        })?;
        let run = |batch: &Bound<Vec<Output>>| {
            let mut machine = Machine::default();
            self.run(batch, &mut machine)?;
            let rows = machine.state[0] as usize;
            finish(&batch.kernel.made, &mut machine, rows)
        };
        bound.par_iter().map(run).collect()
    }

    /// A row for each group: the `keys`, then the `aggregates`. `body` emits the same, unaggregated.
    pub fn aggregate(
        &self,
        batches: &[RecordBatch],
        keys: &[DataType],
        aggregates: &[Aggregate],
        body: impl Fn(&Builder, &[Value], Emit),
    ) -> Result<RecordBatch, Error> {
        let grouping = Grouping::new(
            keys.iter().map(Shape::of_arrow).collect(),
            aggregates.iter().map(|each| (each.accumulator, each.input.clone())),
        );
        let bound = self.bind(batches, self.device, |b, row| {
            body(b, row, &|values| {
                let record = grouping.find(b, &values[..keys.len()]);
                for (position, value) in values[keys.len()..].iter().enumerate() {
                    grouping.update(b, record, position, value, b.reg(true));
                }
            });
            Ok(())
        })?;
        let fill = |batches: &[Bound<()>], types: &[DataType], finished| {
            let mut machine = Machine { groups: grouping.table(), ..Machine::default() };
            batches.iter().try_for_each(|batch| self.run(batch, &mut machine))?;
            self.write_groups(&grouping, &mut machine, types, finished)
        };
        let states: Vec<DataType> = grouping.partial_shapes().iter().map(Shape::to_arrow).collect();
        let each_thread = bound.par_chunks(bound.len().div_ceil(rayon::current_num_threads()).max(1));
        let partials = each_thread.map(|batches| fill(batches, &states, false)).collect::<Result<Vec<_>, _>>()?;
        let merges = self.bind(&partials, None, |b, row| {
            grouping.merge(b, row);
            Ok(())
        })?;
        fill(&merges, &keys.iter().chain(aggregates.iter().map(|each| &each.result)).cloned().collect::<Vec<_>>(), true)
    }

    /// Builds one kernel for each run of batches whose columns have the same layout.
    fn bind<T>(
        &self,
        batches: &[RecordBatch],
        device: Option<&'static Device>,
        build: impl Fn(&Builder, &[Value]) -> Result<T, Error>,
    ) -> Result<Vec<Bound<T>>, Error> {
        let mut bound: Vec<Bound<T>> = Vec::new();
        for batch in batches {
            let bind = |array: &ArrayRef| BoundColumn::new(array, &Shape::of_arrow(array.data_type()), false);
            let columns = batch.columns().iter().map(bind).collect::<Result<Vec<_>, _>>()?;
            let is_alike = |earlier: &&Bound<T>| {
                earlier.columns.iter().map(|column| &column.layout).eq(columns.iter().map(|column| &column.layout))
            };
            let kernel = match bound.iter().rfind(is_alike) {
                Some(earlier) => earlier.kernel.clone(),
                None => {
                    let b = Builder::default();
                    let row: Vec<Value> =
                        columns.iter().map(|column| Input::new(&b, &column.layout).read(&b, b.row())).collect();
                    let made = build(&b, &row)?;
                    let executable = self.compile(b)?;
                    let on_device =
                        device.map(|device| DeviceKernel::new(device, executable.program(), true)).transpose();
                    Arc::new(Kernel {
                        executable,
                        on_device: on_device.map_err(|declined| Error::Declined(declined.reason))?,
                        made,
                    })
                }
            };
            bound.push(Bound { kernel, columns, rows: batch.num_rows(), bytes: batch.get_array_memory_size() });
        }
        Ok(bound)
    }

    fn run<T>(&self, Bound { kernel, columns, rows, bytes }: &Bound<T>, machine: &mut Machine) -> Result<(), Error> {
        let Some(on_device) = &kernel.on_device else {
            let params = Params::of(columns).words(&kernel.executable.program().code);
            // SAFETY: the kernel was built for these columns, and the maker of the runner vouches for its body.
            return Ok(unsafe { kernel.executable.run(&params, 0..*rows, *bytes, machine) }?);
        };
        let mut traffic = Traffic::default();
        // SAFETY: as above.
        let outcome = unsafe { on_device.run(&Vec::from_iter(columns), *rows, machine, &mut traffic) };
        *self.traffic.lock().expect("no panic under this lock") += traffic;
        outcome.map_err(|declined| Error::Declined(declined.reason))
    }

    fn write_groups(
        &self,
        grouping: &Grouping,
        machine: &mut Machine,
        types: &[DataType],
        finished: bool,
    ) -> Result<RecordBatch, Error> {
        let (b, groups) = (Builder::default(), machine.groups.count());
        let outputs = Output::write_row(&b, &grouping.read(&b, b.param(), b.row(), finished), types.iter())?;
        // SAFETY: the kernel reads one of the machine's records for each row.
        unsafe { self.compile(b)?.run(&[machine.groups.records_address], 0..groups, 0, machine)? };
        finish(&outputs, machine, groups)
    }

    fn compile(&self, b: Builder) -> Result<Executable, Error> {
        Ok(Executable::new(b.finish().map_err(Error::Malformed)?, self.backend))
    }
}

/// A batch with the kernel that was built for it.
struct Bound<T> {
    kernel: Arc<Kernel<T>>,
    columns: Vec<BoundColumn>,
    rows: usize,
    bytes: usize,
}

struct Kernel<T> {
    executable: Executable,
    on_device: Option<DeviceKernel>,
    made: T,
}

fn finish(outputs: &[Output], machine: &mut Machine, rows: usize) -> Result<RecordBatch, Error> {
    let buffers: Vec<_> = machine.outputs.iter_mut().map(Output::take_buffer).collect();
    let arrays = outputs.iter().map(|output| output.finish(&buffers, rows)).collect::<Result<Vec<_>, _>>()?;
    let fields: Vec<Field> = (0..)
        .zip(&arrays)
        .map(|(index, array)| Field::new(format!("_{index}"), array.data_type().clone(), true))
        .collect();
    Ok(RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields)),
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}
