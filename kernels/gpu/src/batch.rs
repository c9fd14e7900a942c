//! Runs one batch on a device and hands the results to a machine.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use firesteel_ir::{Fold, Machine, Program, accumulate};
use firesteel_values::{Argument, BoundColumn, Wide};

use crate::analysis::{Analysis, Cell, Record};
use crate::device::guarded;
use crate::drivers::{Handle, Job, Launch, bytes_of};
use crate::source::{self, Flag, Header, LANES, Positions};
use crate::{Declined, Device};

/// Key words are stored XORed with this, so that zero can mark a free word.
pub(crate) const KEY_DISGUISE: u64 = 0x6a09_e667_f3bc_c909;
const MAX_WORKGROUPS: usize = 2048;
/// Scratch memory for all threads together. Rows that need more run on fewer threads.
const SCRATCH_BYTES: usize = 64 << 20;
const FIRST_SCRATCH_BYTES: usize = 256;
const FIRST_SLOTS: usize = 4096;
const MAX_SLOTS: usize = 1 << 24;
/// While a table has its first size its groups are few, and each has this many copies.
const REPLICAS: usize = 32;
const GROWTH: usize = 8;

/// A program, compiled for a device.
pub struct DeviceKernel {
    device: &'static Device,
    program: Program,
    analysis: Analysis,
    module: Handle,
    constants: Vec<Handle>,
    /// What earlier batches turned out to need.
    scratch_bytes: AtomicUsize,
    slots: AtomicUsize,
}

/// What a batch cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub bytes_to_device: usize,
    pub bytes_from_device: usize,
    pub uploading: Duration,
    /// From each launch until its results are on the host.
    pub running: Duration,
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, more: Traffic) {
        self.bytes_to_device += more.bytes_to_device;
        self.bytes_from_device += more.bytes_from_device;
        self.uploading += more.uploading;
        self.running += more.running;
    }
}

impl DeviceKernel {
    /// See [`Device::accepts`].
    pub fn new(device: &'static Device, program: &Program, approximate_math: bool) -> Result<DeviceKernel, Declined> {
        let analysis = device.analyse(program, approximate_math)?;
        let module = device.compile(source::print(program, &analysis, device.api()))?;
        let constants = guarded(|| {
            program
                .constants
                .iter()
                .map(|bytes| device.driver().upload((**bytes).as_ref()))
                .collect::<Result<_, String>>()
        })?;
        let scratch_bytes = if analysis.allocates { FIRST_SCRATCH_BYTES } else { 0 };
        let slots = if analysis.key_words > 0 { FIRST_SLOTS } else { 0 };
        Ok(DeviceKernel {
            device,
            program: program.clone(),
            analysis,
            module,
            constants,
            scratch_bytes: scratch_bytes.into(),
            slots: slots.into(),
        })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Does to `machine` what the CPU would for `rows` rows of `columns`, or else nothing at all.
    ///
    /// # Safety
    /// The program was built for these columns' layouts, and for the machine's groups.
    pub unsafe fn run(
        &self,
        columns: &[&BoundColumn],
        rows: usize,
        machine: &mut Machine,
        traffic: &mut Traffic,
    ) -> Result<(), Declined> {
        let finished = guarded(|| self.attempts(columns, rows, machine.partition, traffic))?;
        // SAFETY: the caller vouches for the groups.
        unsafe { self.deposit(finished, machine) };
        Ok(())
    }

    /// Launches until scratch memory and the table are large enough.
    fn attempts(
        &self,
        columns: &[&BoundColumn],
        rows: usize,
        partition: u64,
        traffic: &mut Traffic,
    ) -> Result<Finished, Declined> {
        let start = Instant::now();
        let (params, mut inputs) = self.upload(columns, traffic)?;
        inputs.extend(self.constants.iter().cloned());
        traffic.uploading += start.elapsed();
        loop {
            let sizes = Sizes::new(rows, self.scratch_bytes.load(Relaxed), self.slots.load(Relaxed));
            let offsets_bytes = (sizes.tiles * LANES * self.analysis.counters * 4).next_multiple_of(8);
            let mut job =
                self.device.driver().begin(&inputs, offsets_bytes + sizes.workgroups * LANES * sizes.scratch_bytes)?;
            let header = self.header(&sizes, partition, &params, job.addresses(), offsets_bytes);
            let start = Instant::now();
            let launched = self.launch(&mut *job, header, &sizes, traffic);
            traffic.running += start.elapsed();
            let flags = match launched? {
                Ok(finished) => return Ok(finished),
                Err(flags) => flags,
            };
            let has = |flag: Flag| flags & flag as u32 != 0;
            let (scratch_bytes, slots) = (sizes.scratch_bytes * GROWTH, sizes.slots * GROWTH);
            let reason = match () {
                () if has(Flag::TooLong) => "a row's loops are too long for the device",
                () if has(Flag::Routine) => "a row needs a routine that runs only on the CPU",
                () if has(Flag::Failed) => "a row fails or needs CPython",
                () if has(Flag::Scratch) && scratch_bytes * LANES > SCRATCH_BYTES => {
                    "a row needs too much memory for the device"
                }
                () if has(Flag::Table) && slots > MAX_SLOTS => "a batch has too many groups for the device",
                () => {
                    self.scratch_bytes.fetch_max(if has(Flag::Scratch) { scratch_bytes } else { 0 }, Relaxed);
                    self.slots.fetch_max(if has(Flag::Table) { slots } else { 0 }, Relaxed);
                    continue;
                }
            };
            return Err(Declined::this_batch(reason));
        }
    }

    /// Each parameter that the program reads, as a word or else as the next of the inputs.
    fn upload(
        &self,
        columns: &[&BoundColumn],
        traffic: &mut Traffic,
    ) -> Result<(Vec<Option<u64>>, Vec<Handle>), Declined> {
        let all: Vec<_> =
            columns.iter().flat_map(|column| (0..column.arguments.len()).map(move |index| (*column, index))).collect();
        let (mut params, mut inputs) = (Vec::new(), Vec::new());
        for (column, index) in self.program.code.params().map(|param| all[param as usize]) {
            match &column.arguments[index] {
                Argument::Buffer(buffer) => {
                    let (memory, sent) = self.device.resident(column, index, buffer)?;
                    traffic.bytes_to_device += sent;
                    inputs.push(memory);
                    params.push(None);
                }
                word @ Argument::IsAscii(..) => params.push(Some(word.word())),
                Argument::Addresses(..) => return Err(Declined::always("string views are read only on the CPU")),
            }
        }
        Ok((params, inputs))
    }

    fn header(
        &self,
        sizes: &Sizes,
        partition: u64,
        params: &[Option<u64>],
        addresses: &[u64],
        offsets_bytes: usize,
    ) -> Vec<u64> {
        let (&work, inputs) = addresses.split_last().expect("the work memory has an address");
        let fixed = Header::ALL.map(|word| match word {
            Header::Rows => sizes.rows as u64,
            Header::Writing | Header::Zero => 0,
            Header::Workgroups => sizes.workgroups as u64,
            Header::Offsets => work,
            Header::Scratch => work + offsets_bytes as u64,
            Header::ScratchBytes => sizes.scratch_bytes as u64,
            Header::Slots => sizes.slots as u64,
            Header::Replicas => (if sizes.slots == FIRST_SLOTS { REPLICAS } else { 1 }) as u64,
            Header::Partition => partition,
        });
        let mut inputs = inputs.iter().copied();
        let mut header = fixed.to_vec();
        header.extend(params.iter().map(|word| word.or_else(|| inputs.next()).unwrap_or_default()));
        header.extend(inputs);
        header.resize(Positions::of(&self.program).tiles, 0);
        header
    }

    /// Counts the outputs if their lengths vary, then writes them. The inner error is the rows' flags.
    fn launch(
        &self,
        job: &mut dyn Job,
        mut header: Vec<u64>,
        sizes: &Sizes,
        traffic: &mut Traffic,
    ) -> Result<Result<Finished, u32>, Declined> {
        let Analysis { counters, counter_of, is_written, totals, key_words, cells, .. } = &self.analysis;
        let mut launch = |header: &[u64], result_words, table_words| {
            traffic.bytes_to_device += header.len() * 8;
            traffic.bytes_from_device += (result_words + table_words) * 8;
            job.launch(&self.module, &Launch { header, workgroups: sizes.workgroups as u32, result_words, table_words })
        };
        let mut lengths = vec![0; *counters];
        if *counters > 0 {
            let [counts, _] = launch(&header, 1 + sizes.tiles * counters, 0)?;
            if counts[0] != 0 {
                return Ok(Err(counts[0] as u32));
            }
            for (index, count) in counts[1..].iter().enumerate() {
                header.push(lengths[index % counters]);
                lengths[index % counters] += count;
            }
            if lengths.iter().any(|length| *length > i32::MAX as u64) {
                return Err(Declined::this_batch("a batch's output is too large for the device"));
            }
        }
        header[Header::Writing as usize] = 1;
        let (mut words, mut outputs, first_output) =
            (1 + sizes.workgroups * totals.len(), Vec::new(), Positions::of(&self.program).outputs);
        for (output, element) in self.program.code.outputs.iter().enumerate() {
            let size = element.bytes() as usize;
            let length = counter_of[output]
                .map_or(if is_written[output] { sizes.rows } else { 0 }, |counter| lengths[counter] as usize);
            header[first_output + output] = (words * 8 / size) as u64;
            outputs.push(words * 8..words * 8 + length * size);
            words += (length * size).div_ceil(8);
        }
        let [results, table] = launch(&header, words, sizes.slots * (1 + key_words + cells.len()))?;
        Ok(if results[0] == 0 {
            Ok(Finished { results, table, outputs, workgroups: sizes.workgroups })
        } else {
            Err(results[0] as u32)
        })
    }

    unsafe fn deposit(&self, Finished { results, table, outputs, workgroups }: Finished, machine: &mut Machine) {
        let Analysis { totals, cells, key_words, .. } = &self.analysis;
        machine.prepare(&self.program.code);
        for (buffer, range) in machine.outputs.iter_mut().zip(outputs) {
            buffer.extend(&bytes_of(&results)[range]);
        }
        for (cell, value) in totals.iter().cycle().zip(&results[1..1 + workgroups * totals.len()]) {
            let record = match cell.record {
                Record::State(word) => machine.state.as_mut_ptr() as u64 + u64::from(word) * 8,
                _ => machine.groups.find(&[]),
            };
            // SAFETY: the program accumulates into this word of this record.
            unsafe { fold_into(record, cell, *value) };
        }
        let mut key = Vec::new();
        for slot in table.chunks_exact(1 + key_words + cells.len()).filter(|slot| slot[0] != 0) {
            key.clear();
            key.extend(slot[1..=*key_words].iter().map(|word| word ^ KEY_DISGUISE));
            let record = machine.groups.find(&key);
            // SAFETY: as above.
            cells
                .iter()
                .zip(&slot[1 + key_words..])
                .for_each(|(cell, value)| unsafe { fold_into(record, cell, *value) });
        }
    }
}

struct Sizes {
    rows: usize,
    tiles: usize,
    workgroups: usize,
    scratch_bytes: usize,
    slots: usize,
}

impl Sizes {
    fn new(rows: usize, scratch_bytes: usize, slots: usize) -> Sizes {
        let tiles = rows.div_ceil(LANES);
        let workgroups = tiles.min(SCRATCH_BYTES / (LANES * scratch_bytes).max(1)).clamp(1, MAX_WORKGROUPS);
        Sizes { rows, tiles, workgroups, scratch_bytes, slots }
    }
}

/// A batch in which no row was flagged.
struct Finished {
    /// The flags, each workgroup's totals, and the outputs.
    results: Vec<u64>,
    table: Vec<u64>,
    /// The bytes of `results` that each output takes.
    outputs: Vec<std::ops::Range<usize>>,
    workgroups: usize,
}

unsafe fn fold_into(record: u64, cell: &Cell, value: u64) {
    let address = record + u64::from(cell.word) * 8;
    // SAFETY: the caller passes a record that has this cell's words.
    unsafe {
        if cell.fold != Fold::AddWide {
            return accumulate(cell.fold, cell.of, address, value);
        }
        let total = &mut *(address as *mut [u64; 2]);
        let addend = if cell.is_high_half { i128::from(value as i64) << 32 } else { i128::from(value) };
        *total = Wide::split(Wide::join(total[0], total[1]).wrapping_add(addend));
    }
}
