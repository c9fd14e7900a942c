//! The memory that one thread's kernels work on, shared by the interpreter and the CPU back end.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hashbrown::HashTable;

use crate::{Arena, Code, Groups, Stop};

pub struct Machine {
    pub memory: Memory,
    pub groups: Groups,
    pub outputs: Vec<OutputBuffer>,
    /// An output that has to grow past this many bytes stops the kernel, so that its caller can give it fewer rows.
    pub output_room: usize,
    pub partition: u64,
    pub state: Vec<u64>,
    pub interrupt: Arc<AtomicBool>,
}

/// What a routine may allocate from.
pub struct Memory {
    /// Lasts until the row ends.
    pub scratch: Arena,
    /// Lasts as long as the groups, whose records may point into it.
    pub kept: Arena,
    /// Where a routine writes bytes before it knows how many.
    pub draft: Vec<u8>,
    /// The address, length and hash of each.
    interned: HashTable<(u64, u64, u64)>,
    hasher: foldhash::fast::FixedState,
}

/// A growing byte buffer, aligned to 16. Compiled code appends through the first two fields.
#[repr(C)]
pub struct OutputBuffer {
    pub next: u64,
    pub end: u64,
    storage: Vec<u128>,
    /// The size to grow to at first.
    expected: usize,
    room: usize,
    limit: usize,
}

impl Machine {
    /// `limit` bounds each of scratch memory, kept memory and an output, in bytes.
    pub fn new(limit: usize, interrupt: Arc<AtomicBool>) -> Machine {
        let memory = Memory {
            scratch: Arena::new(limit),
            kept: Arena::new(limit),
            draft: Vec::new(),
            interned: HashTable::new(),
            hasher: Default::default(),
        };
        let (groups, output_room) = (Groups::new(0, 0), usize::MAX);
        Machine { memory, groups, outputs: Vec::new(), output_room, partition: 0, state: Vec::new(), interrupt }
    }

    pub fn begin_partition(&mut self, index: usize) {
        self.partition = index as u64;
        self.state.fill(0);
    }

    /// Makes room for the outputs and state of `code`.
    pub fn prepare(&mut self, code: &Code) {
        let limit = self.memory.scratch.limit();
        self.outputs.resize_with(code.outputs.len(), || OutputBuffer::new(limit));
        self.outputs.iter_mut().for_each(|output| output.room = self.output_room);
        if self.state.len() < code.state_words as usize {
            self.state.resize(code.state_words as usize, 0);
        }
    }

    /// The bytes that grow with the groups.
    pub fn group_bytes(&self) -> usize {
        self.groups.bytes_held() + self.memory.kept.bytes_held() + self.memory.interned.allocation_size()
    }
}

impl Default for Machine {
    fn default() -> Machine {
        Machine::new(isize::MAX as usize, Arc::default())
    }
}

impl Memory {
    /// # Safety
    /// `length` bytes at `address` stay readable and unchanged for `'a`. Any address will do for none.
    #[inline]
    pub unsafe fn bytes<'a>(address: u64, length: u64) -> &'a [u8] {
        // SAFETY: the caller vouches for the range.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) } }
    }

    /// The address of a kept copy of `bytes`, the same for equal bytes, and their hash, which is
    /// the same in every machine of this process.
    pub fn intern(&mut self, bytes: &[u8]) -> (u64, u64) {
        let hash = self.hasher.hash_one(bytes);
        // SAFETY: each entry is a range of `kept`, which is never reset.
        let is_same = |&(address, length, _): &(u64, u64, u64)| unsafe { Memory::bytes(address, length) } == bytes;
        if let Some((address, ..)) = self.interned.find(hash, is_same) {
            return (*address, hash);
        }
        let address = self.kept.copy(bytes);
        self.interned.insert_unique(hash, (address, bytes.len() as u64, hash), |(.., hash)| *hash);
        (address, hash)
    }
}

impl OutputBuffer {
    fn new(limit: usize) -> OutputBuffer {
        let storage = Vec::new();
        let start = storage.as_ptr() as u64;
        OutputBuffer { next: start, end: start, storage, expected: 256, room: usize::MAX, limit }
    }

    fn written(&self) -> usize {
        (self.next - self.storage.as_ptr() as u64) as usize
    }

    /// Saves growing step by step to about this many bytes.
    pub fn expect(&mut self, bytes: usize) {
        self.expected = bytes.max(self.expected).min(self.limit);
    }

    /// Makes `bytes` more bytes writable at `next`. Past the limit, stops the kernel.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        if bytes as u64 > self.end - self.next {
            self.grow(bytes);
        }
    }

    #[cold]
    fn grow(&mut self, bytes: usize) {
        let written = self.written();
        let needed = written.saturating_add(bytes);
        if needed > self.room {
            Stop::OutputFull.raise();
        }
        if needed > self.limit {
            Stop::OutOfMemory.raise();
        }
        let mut storage = Vec::<u128>::with_capacity(needed.max(written * 2).max(self.expected).div_ceil(16));
        // SAFETY: both allocations hold at least `written` bytes.
        unsafe {
            std::ptr::copy_nonoverlapping(self.storage.as_ptr().cast::<u8>(), storage.as_mut_ptr().cast(), written)
        };
        let start = storage.as_mut_ptr() as u64;
        (self.next, self.end) = (start + written as u64, start + storage.capacity() as u64 * 16);
        self.storage = storage;
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        // SAFETY: the room was just reserved.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), self.next as *mut u8, bytes.len()) };
        self.next += bytes.len() as u64;
    }

    /// Empties the buffer, returning its storage and how many bytes of it were written.
    pub fn take(&mut self) -> (Vec<u128>, usize) {
        let written = self.written();
        self.extend(&[0; 16][..written.next_multiple_of(16) - written]);
        let mut storage = std::mem::replace(self, OutputBuffer::new(self.limit)).storage;
        self.expect(written + written / 8);
        // SAFETY: the words were written, the last with the padding above.
        unsafe { storage.set_len(written.div_ceil(16)) };
        (storage, written)
    }
}
