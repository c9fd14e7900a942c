//! Runs a stage's batch on its device or else on the CPU, and reports which.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use arrow::array::ArrayData;
use arrow::datatypes::DataType;
use firesteel_gpu::Traffic;
use firesteel_ir::{Halt, Machine};

use super::Stage;
use crate::chunk::{Chunk, ChunkColumn};
use crate::gather::copy_of;
use crate::kernel::Bound;
use crate::placement::{Offer, Offload, Placement};

impl Stage {
    /// `room` is for each output on the CPU, in bytes.
    pub(super) fn run_kernel<T>(
        &self,
        bound: &Bound<T>,
        offload: &Offload,
        room: usize,
        machine: &mut Machine,
    ) -> Result<(), Halt> {
        let mut traffic = Traffic::default();
        let offer = offload.offer(self.placement, bound, self.reads_cache, machine, &mut traffic);
        self.report_offer(&offer, bound.rows as u64, traffic);
        if let Offer::Taken(_) = offer {
            return Ok(());
        }
        let start = Instant::now();
        machine.output_room = room;
        let outcome = bound.run(machine);
        machine.output_room = usize::MAX;
        offload.note_cpu(self.placement, bound.kernel.program(), start.elapsed(), bound.rows);
        outcome
    }

    /// A stage's device is where most of its rows ran.
    fn report_offer(&self, offer: &Offer, rows: u64, traffic: Traffic) {
        let mut report = self.report.lock();
        report.bytes_to_device += traffic.bytes_to_device as u64;
        report.bytes_from_device += traffic.bytes_from_device as u64;
        let taken = if let Offer::Taken(_) = offer { rows } else { 0 };
        let is_mostly_on_device = (self.rows_on_device.fetch_add(taken, Relaxed) + taken) * 2 >= report.rows + rows;
        match offer {
            Offer::Taken(api) if is_mostly_on_device => report.device = api.name(),
            Offer::Declined(reason) => report.reason = format!("rows ran on the CPU because {reason}"),
            _ => {}
        }
        if !is_mostly_on_device {
            report.device = "cpu";
        }
    }

    /// For a device, a copy of each column that is a small slice of its buffers, which are uploaded whole.
    pub(super) fn trimmed<'a>(&self, chunk: &'a Chunk) -> Cow<'a, Chunk> {
        if !matches!(self.placement, Placement::Named(_)) {
            return Cow::Borrowed(chunk);
        }
        let columns = chunk.columns.iter().map(|column| {
            let copy = is_mostly_unused(&column.array.to_data()).then(|| copy_of(&column.array).ok()).flatten();
            copy.map_or_else(|| column.clone(), ChunkColumn::new)
        });
        Cow::Owned(Chunk { rows: chunk.rows, columns: columns.collect() })
    }
}

fn is_mostly_unused(data: &ArrayData) -> bool {
    let used = || (data.buffer::<i32>(0)[data.len()] - data.buffer::<i32>(0)[0]) as usize;
    match data.data_type() {
        DataType::Utf8 | DataType::Binary => used() < data.buffers()[1].len() / 2,
        DataType::List(_) | DataType::Map(..) => used() < data.child_data()[0].len() / 2,
        DataType::Struct(_) => data.child_data().iter().any(is_mostly_unused),
        _ => false,
    }
}
