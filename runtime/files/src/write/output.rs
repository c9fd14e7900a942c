//! A staged file, which goes to disk while more of it, and the next one, is still being encoded.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

const BUFFER_BYTES: usize = 128 << 10;
/// A file is synced after each so many bytes, so that the sync at its end finds little left to do.
const SYNC_BYTES: usize = 8 << 20;
/// With more syncs under way than this, writers wait for the disk.
const MOST_SYNCS: usize = 8;

pub struct Output {
    file: BufWriter<File>,
    /// None for a file that need not survive a crash.
    syncs: Option<Syncs>,
    since_sync: usize,
}

/// The syncs of one write that are under way, each on a thread that only waits.
#[derive(Clone, Default)]
pub struct Syncs(Arc<Mutex<VecDeque<JoinHandle<io::Result<()>>>>>);

impl Output {
    pub fn create(path: &Path, syncs: Option<Syncs>) -> io::Result<Output> {
        Ok(Output { file: BufWriter::with_capacity(BUFFER_BYTES, File::create_new(path)?), syncs, since_sync: 0 })
    }

    /// The file is durable once [`Syncs::wait`] has returned.
    pub fn close(self) -> io::Result<()> {
        let file = self.file.into_inner()?;
        self.syncs.map_or(Ok(()), |syncs| syncs.start(move || file.sync_all()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(syncs) = self.syncs.as_ref().filter(|_| self.since_sync >= SYNC_BYTES) {
            self.since_sync = 0;
            let file = self.file.get_ref().try_clone()?;
            syncs.start(move || file.sync_all())?;
        }
        self.file.write(bytes).inspect(|written| self.since_sync += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Syncs {
    pub fn start(&self, sync: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
        self.wait_for_all_but(MOST_SYNCS - 1)?;
        let sync = thread::Builder::new().spawn(sync)?;
        self.0.lock().push_back(sync);
        Ok(())
    }

    pub fn wait(&self) -> io::Result<()> {
        self.wait_for_all_but(0)
    }

    fn wait_for_all_but(&self, count: usize) -> io::Result<()> {
        let mut syncs = self.0.lock();
        while syncs.len() > count
            && let Some(oldest) = syncs.pop_front()
        {
            oldest.join().map_err(|_| io::Error::other("a sync was cut short"))??;
        }
        Ok(())
    }
}
