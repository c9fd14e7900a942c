//! Hands a plan's rows to a write, whose buffers count towards the memory limit.

use firesteel_files::{Memory, Write};
use firesteel_plan::Plan;
use firesteel_types::Result;

use crate::parallel::cores;
use crate::{Query, memory};

impl Query {
    /// Stages the rows of an analyzed plan. The caller commits.
    pub fn write(&self, plan: &Plan, write: &Write) -> Result<()> {
        let room = memory::writer_share(self.memory_limit()) / cores();
        self.for_each_partition(plan, |partition, batches| {
            let reservation = self.pool().reserve(0);
            write.write_partition(partition, batches, &Memory { room, report: &|bytes| reservation.resize(bytes) })
        })?;
        Ok(())
    }
}
