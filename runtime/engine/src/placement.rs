//! Decides whether a kernel's batches run on a device. Whatever a device declines runs on the CPU.
//!
//! `auto` goes by measurement, so that it cannot lose by a wrong estimate. It looks for a GPU only
//! once a kernel has cost more than a cold start would, prepares it in the background while the CPU
//! goes on, and keeps it only for as long as it is quicker.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use firesteel_gpu::{Api, Declined, Device, DeviceKernel, Traffic};
use firesteel_ir::{Machine, Program};
use firesteel_types::{Error, ErrorClass, Result};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::Serialize;

use crate::Query;
use crate::kernel::Bound;
use crate::parallel::cores;

/// About what it takes to open a device, test it and compile a kernel.
const COLD_START: Duration = Duration::from_secs(2);
/// A batch that takes less than this is not worth a launch, nor keeping account of.
const SHORT_BATCH: Duration = Duration::from_micros(200);
/// The batches that a device gets to prove itself, or to decline in a row, before it is dropped.
const TRIAL_BATCHES: usize = 8;
/// Past this many kernels, what is known of them is forgotten.
const REMEMBERED_KERNELS: usize = 4096;

/// What `spark.firesteel.device` asks for.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    Cpu,
    Auto,
    Named(&'static Device),
}

/// One API's device, for `firesteel devices`.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceReport {
    pub api: &'static str,
    pub usable: bool,
    /// Its name and what it cannot do, or why there is none.
    pub description: String,
}

/// Opens and tests each device.
pub fn devices() -> Vec<DeviceReport> {
    let report = |api: Api| DeviceReport {
        api: api.name(),
        usable: api.device().is_ok(),
        description: api.device().map_or_else(|why| why, Device::to_string),
    };
    Api::ALL.map(report).to_vec()
}

impl Query {
    /// Why a stage runs where it does, as long as no device declines it.
    pub(crate) fn placement_reason(&self) -> String {
        match self.config().device() {
            _ if !self.config().native() => "spark.native.enabled is false".to_owned(),
            "auto" => format!("auto tries a GPU after {} s of work and keeps the quicker", COLD_START.as_secs()),
            name => format!("spark.firesteel.device is {name}"),
        }
    }

    pub(crate) fn placement(&self) -> Result<Placement> {
        let name = self.config().device();
        match Api::ALL.into_iter().find(|api| api.name() == name) {
            _ if !self.config().native() || name == "cpu" => Ok(Placement::Cpu),
            None => Ok(Placement::Auto),
            Some(api) => api.device().map(Placement::Named).map_err(|why| {
                Error::new(
                    ErrorClass::IllegalArgument,
                    "DEVICE_NOT_AVAILABLE",
                    format!("spark.firesteel.device is {name}, but {why}."),
                )
            }),
        }
    }
}

/// A kernel's dealings with a device during one query.
#[derive(Default)]
pub(crate) struct Offload {
    kernel: OnceLock<Result<DeviceKernel, Declined>>,
    /// Why the device is no longer asked.
    dropped: OnceLock<String>,
    declined_in_a_row: AtomicUsize,
    history: OnceLock<Arc<History>>,
}

/// What happened to a batch that was offered to a device.
pub(crate) enum Offer {
    NotMade,
    Taken(Api),
    Declined(String),
}

/// How a kernel has fared in this process, in any query.
#[derive(Default)]
struct History {
    cpu: Mutex<Pace>,
    device: Mutex<Pace>,
    preparing: OnceLock<()>,
    ready: OnceLock<&'static Device>,
}

#[derive(Clone, Copy, Default)]
struct Pace {
    time: Duration,
    rows: usize,
    batches: usize,
}

impl Pace {
    fn add(&mut self, time: Duration, rows: usize) {
        *self = Pace { time: self.time + time, rows: self.rows + rows, batches: self.batches + 1 };
    }

    fn seconds_per_row(self) -> f64 {
        self.time.as_secs_f64() / self.rows as f64
    }
}

impl Offload {
    /// With `is_cached`, columns are uploaded once for many queries, so that does not count against the device.
    pub fn offer<T>(
        &self,
        placement: Placement,
        bound: &Bound<T>,
        is_cached: bool,
        machine: &mut Machine,
        traffic: &mut Traffic,
    ) -> Offer {
        let history = self.history.get();
        let device = match (placement, history.and_then(|history| history.ready.get())) {
            (Placement::Named(device), _) | (Placement::Auto, Some(&device)) => device,
            _ => return Offer::NotMade,
        };
        if let Some(history) = history
            && let tried = *history.device.lock()
            && tried.batches >= TRIAL_BATCHES
            && tried.seconds_per_row() > history.cpu.lock().seconds_per_row()
        {
            self.dropped.get_or_init(|| format!("it was quicker than {}", device.name()));
        }
        if let Some(reason) = self.dropped.get() {
            return Offer::Declined(reason.clone());
        }
        let is_named = matches!(placement, Placement::Named(_));
        let kernel = self.kernel.get_or_init(|| DeviceKernel::new(device, bound.kernel.program(), is_named));
        let columns: Vec<_> = bound.columns.iter().map(Arc::as_ref).collect();
        // SAFETY: the kernel was built for these columns, and the stage's machine has its groups.
        let outcome = kernel
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|kernel| unsafe { kernel.run(&columns, bound.rows, machine, traffic) });
        if let Some(history) = history {
            let time = if is_cached { traffic.running } else { traffic.running + traffic.uploading };
            history.device.lock().add(time, if outcome.is_ok() { bound.rows } else { 0 });
        }
        let Err(Declined { reason, lasting }) = outcome else {
            self.declined_in_a_row.store(0, Relaxed);
            return Offer::Taken(device.api());
        };
        if lasting || self.declined_in_a_row.fetch_add(1, Relaxed) >= TRIAL_BATCHES {
            self.dropped.get_or_init(|| reason.clone());
        }
        Offer::Declined(reason)
    }

    /// Takes account of a batch that ran on the CPU.
    pub fn note_cpu(&self, placement: Placement, program: &Program, time: Duration, rows: usize) {
        if !matches!(placement, Placement::Auto) || time < SHORT_BATCH {
            return;
        }
        let history = self.history.get_or_init(|| History::of(program));
        history.cpu.lock().add(time, rows);
        if history.cpu.lock().time / cores() as u32 > COLD_START {
            history.preparing.get_or_init(|| {
                let (history, program) = (history.clone(), program.clone());
                let prepare = move || {
                    let device = Api::ALL.into_iter().find_map(Api::gpu);
                    device
                        .filter(|device| DeviceKernel::new(device, &program, false).is_ok())
                        .map(|device| history.ready.set(device))
                };
                // Without a thread the kernel simply stays on the CPU.
                _ = std::thread::Builder::new().name("firesteel-device".into()).spawn(prepare);
            });
        }
    }
}

impl History {
    fn of(program: &Program) -> Arc<History> {
        static ALL: LazyLock<Mutex<HashMap<u64, Arc<History>>>> = LazyLock::new(Mutex::default);
        let mut all = ALL.lock();
        if all.len() >= REMEMBERED_KERNELS {
            all.clear();
        }
        let key = all.hasher().hash_one(&program.code);
        all.entry(key).or_default().clone()
    }
}
