//! The one memory limit, and how it is shared out.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use firesteel_types::{Error, ErrorClass};

/// Used where the machine's memory cannot be read.
const ASSUMED_BYTES: usize = 8 << 30;

/// 60% of what the machine or the cgroup has; the rest is for Python workers and batches in flight.
pub(crate) fn default_limit() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        let number = |path: &str, position: usize| {
            std::fs::read_to_string(path).ok()?.split_whitespace().nth(position)?.parse::<usize>().ok()
        };
        let machine = number("/proc/meminfo", 1).map(|kibibytes| kibibytes << 10);
        let cgroups =
            [number("/sys/fs/cgroup/memory.max", 0), number("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0)];
        cgroups.into_iter().flatten().fold(machine.unwrap_or(ASSUMED_BYTES), usize::min) / 5 * 3
    });
    *LIMIT
}

/// The most that cached tables hold in memory.
pub(crate) fn cache_share(limit: usize) -> usize {
    limit / 2
}

/// The most that a write holds of rows that are not yet in their files.
pub(crate) fn writer_share(limit: usize) -> usize {
    limit / 8
}

/// Counts the memory that a query's operators hold.
pub(crate) struct Pool {
    room: usize,
    reserved: AtomicUsize,
    peak: AtomicUsize,
}

/// Bytes of a pool, which are given back when it is dropped.
pub(crate) struct Reservation {
    pool: Arc<Pool>,
    bytes: AtomicUsize,
}

impl Pool {
    pub fn new(room: usize) -> Arc<Pool> {
        Arc::new(Pool { room, reserved: 0.into(), peak: 0.into() })
    }

    /// For memory that is needed whether or not there is room.
    pub fn reserve(self: &Arc<Pool>, bytes: usize) -> Reservation {
        let reservation = Reservation { pool: self.clone(), bytes: 0.into() };
        reservation.resize(bytes);
        reservation
    }

    /// None if there is no room.
    pub fn try_reserve(self: &Arc<Pool>, bytes: usize) -> Option<Reservation> {
        (self.reserved() + bytes <= self.room).then(|| self.reserve(bytes))
    }

    pub fn reserved(&self) -> usize {
        self.reserved.load(Ordering::Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Ordering::Relaxed)
    }
}

impl Reservation {
    pub fn resize(&self, bytes: usize) {
        // Atomic addition wraps, so this also subtracts.
        let change = bytes.wrapping_sub(self.bytes.swap(bytes, Ordering::Relaxed));
        let reserved = self.pool.reserved.fetch_add(change, Ordering::Relaxed).wrapping_add(change);
        self.pool.peak.fetch_max(reserved, Ordering::Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// The error for what cannot be spilled; `what` names the operator.
pub(crate) fn exhausted(what: &str, limit: usize) -> Error {
    let message = format!("{what} needs more memory than spark.firesteel.memory allows ({} MB).", limit >> 20);
    Error::new(ErrorClass::Spark, "UNABLE_TO_ACQUIRE_MEMORY", message)
}
