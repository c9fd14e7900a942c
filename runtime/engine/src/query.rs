//! One query: its settings, memory, report and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::RecordBatch;
use firesteel_ir::Machine;
use firesteel_optimizer::optimize;
use firesteel_plan::Plan;
use firesteel_types::{Batches, Config, Error, Result};

use crate::memory::Pool;
use crate::python::spread::spread_for_python;
use crate::report::Recorder;
use crate::rows::Rows;
use crate::{Engine, Report, memory};

/// Clones share everything, so one can cancel from another thread. After an error it is spent.
#[derive(Clone)]
pub struct Query(Arc<Shared>);

struct Shared {
    engine: Engine,
    config: Config,
    interrupt: Arc<AtomicBool>,
    memory_limit: usize,
    pool: Arc<Pool>,
    recorder: Recorder,
}

impl Query {
    pub(crate) fn new(engine: Engine, config: Config) -> Query {
        let memory_limit = config.memory().unwrap_or_else(memory::default_limit);
        let pool = Pool::new(memory_limit - engine.caches.shrink_to(memory::cache_share(memory_limit)));
        Query(Arc::new(Shared {
            engine,
            config,
            interrupt: Arc::default(),
            memory_limit,
            pool,
            recorder: Recorder::default(),
        }))
    }

    /// The rows of an analyzed plan, in order and in the form of `DataType::to_arrow`.
    pub fn collect(&self, plan: &Plan) -> Result<Vec<RecordBatch>> {
        let partitions = self.for_each_partition(plan, |_, batches| batches.collect::<Result<Vec<_>>>())?;
        Ok(partitions.into_iter().flatten().filter(|batch| batch.num_rows() > 0).collect())
    }

    /// Hands each partition of an analyzed plan to `consume`, on all cores.
    pub(crate) fn for_each_partition<T: Send>(
        &self,
        plan: &Plan,
        consume: impl Fn(usize, Batches) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.0.recorder.timed(|| self.run(plan)?.consume(self, consume))
    }

    /// The partitions of an analyzed plan.
    pub(crate) fn run(&self, plan: &Plan) -> Result<Rows> {
        self.execute(&spread_for_python(self, optimize(plan, self.config())?))
    }

    pub fn cancel(&self) {
        self.0.interrupt.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.interrupt.load(Ordering::Relaxed)
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// What has run so far.
    pub fn report(&self) -> Report {
        Report { operators: self.operator_reports(), peak_memory: self.peak_memory(), ..self.0.recorder.report() }
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.0.recorder
    }

    pub(crate) fn memory_limit(&self) -> usize {
        self.0.memory_limit
    }

    /// What operators reserve their memory from: the limit, less what is cached.
    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.0.pool
    }

    pub(crate) fn peak_memory(&self) -> usize {
        self.0.pool.peak()
    }

    pub(crate) fn machine(&self, partition: usize) -> Machine {
        let mut machine = Machine::new(self.0.memory_limit, self.0.interrupt.clone());
        machine.begin_partition(partition);
        machine
    }
}
