//! Bump allocation with a limit.

use std::mem::MaybeUninit;

use crate::Stop;

/// Compiled code bumps `next` itself, so the first two fields keep their place.
#[repr(C)]
pub struct Arena {
    pub next: u64,
    pub end: u64,
    /// Where `next` returns to at a reset.
    pub start: u64,
    chunks: Vec<Box<[MaybeUninit<u64>]>>,
    limit: usize,
}

const FIRST_CHUNK_BYTES: usize = 16 << 10;

impl Arena {
    pub fn new(limit: usize) -> Arena {
        // An empty allocation still gets an aligned address that is not null.
        Arena { next: 8, end: 8, start: 8, chunks: Vec::new(), limit }
    }

    /// The address of `bytes` unset bytes, aligned to eight. Past the limit, stops the kernel.
    #[inline]
    pub fn allocate(&mut self, bytes: usize) -> u64 {
        if bytes as u64 > self.end - self.next {
            self.add_chunk(bytes);
        }
        let address = self.next;
        self.next += bytes.next_multiple_of(8) as u64;
        address
    }

    #[cold]
    fn add_chunk(&mut self, bytes: usize) {
        let room = self.limit.saturating_sub(self.bytes_held());
        if bytes > room {
            Stop::OutOfMemory.raise();
        }
        let words = self.bytes_held().max(FIRST_CHUNK_BYTES).min(room).max(bytes).div_ceil(8);
        let mut chunk = Box::new_uninit_slice(words);
        self.start = chunk.as_mut_ptr() as u64;
        self.next = self.start;
        self.end = self.start + words as u64 * 8;
        self.chunks.push(chunk);
    }

    /// Copies `bytes` in and returns their address.
    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) -> u64 {
        let address = self.allocate(bytes.len());
        // SAFETY: the allocation is new and as long as `bytes`.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        address
    }

    /// Ends every allocation, and keeps the newest chunk for the next ones.
    #[inline]
    pub fn reset(&mut self) {
        self.next = self.start;
        if self.chunks.len() > 1 {
            self.chunks.drain(..self.chunks.len() - 1);
        }
    }

    #[inline]
    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn bytes_held(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len() * 8).sum()
    }
}
