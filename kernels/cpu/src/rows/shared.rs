//! What all kernels with equal code share, from one query to the next.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use firesteel_ir::{Code, Statement};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::RowCode;

/// Past this many, kernels are forgotten and start again.
const CACHED_KERNELS: usize = 512;
/// About how long Cranelift takes.
const COMPILE_NANOS: i64 = 100_000;
const COMPILE_NANOS_PER_STATEMENT: i64 = 8_000;

pub(crate) struct SharedCode {
    /// How much longer to interpret: until that has cost as much as compiling would.
    patience_nanos: AtomicI64,
    compiled: OnceLock<Option<RowCode>>,
}

impl SharedCode {
    pub fn of(code: &Code) -> Arc<SharedCode> {
        static CACHE: LazyLock<Mutex<HashMap<Code, Arc<SharedCode>>>> = LazyLock::new(Mutex::default);
        let mut cache = CACHE.lock();
        if let Some(shared) = cache.get(code) {
            return shared.clone();
        }
        if cache.len() >= CACHED_KERNELS {
            cache.clear();
        }
        let mut nanos = COMPILE_NANOS;
        Statement::walk(&code.body, &mut |_| nanos += COMPILE_NANOS_PER_STATEMENT);
        let shared = Arc::new(SharedCode { patience_nanos: nanos.into(), compiled: OnceLock::new() });
        cache.insert(code.clone(), shared.clone());
        shared
    }

    /// Whether even a few rows should take compiled code.
    pub fn pays(&self) -> bool {
        self.compiled.get().is_some() || self.patience_nanos.load(Ordering::Relaxed) <= 0
    }

    pub fn note_interpreted(&self, time: Duration) {
        self.patience_nanos.fetch_sub(time.as_nanos() as i64, Ordering::Relaxed);
    }

    /// `code` is what this was made for.
    pub fn compiled(&self, code: &Code) -> Option<&RowCode> {
        self.compiled.get_or_init(|| RowCode::compile(code)).as_ref()
    }
}
