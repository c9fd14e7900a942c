//! What row code is given, and the Rust functions that it calls.
//!
//! Nothing may unwind through compiled code, so a helper that can stop returns zero and leaves the
//! reason in the frame. Each is called only by code that was given this frame.

use std::panic::{AssertUnwindSafe, catch_unwind};

use firesteel_ir::{Machine, OutputBuffer, Program, Stop};

/// The status of code that a helper stopped.
pub(super) const STOPPED: u64 = u64::MAX;

#[repr(C)]
pub(super) struct Frame {
    pub params: *const u64,
    pub constants: *const u64,
    /// Where operands pass between the code and Rust.
    pub words: *mut u64,
    pub machine: *mut Machine,
    pub outputs: *mut OutputBuffer,
    pub state: *mut u64,
    pub partition: u64,
    pub interrupt: *const bool,
    pub record_bytes: u64,
    /// The row at which the code stopped.
    pub row: u64,
    program: *const Program,
    pub stop: Option<Stop>,
}

impl Frame {
    pub fn new(
        program: &Program,
        params: &[u64],
        constants: &[u64],
        words: &mut [u64],
        machine: &mut Machine,
    ) -> Frame {
        Frame {
            params: params.as_ptr(),
            constants: constants.as_ptr(),
            words: words.as_mut_ptr(),
            outputs: machine.outputs.as_mut_ptr(),
            state: machine.state.as_mut_ptr(),
            partition: machine.partition,
            interrupt: machine.interrupt.as_ptr(),
            record_bytes: machine.groups.record_words() as u64 * 8,
            machine,
            row: 0,
            program,
            stop: None,
        }
    }

    #[inline(always)]
    fn guarded(&mut self, work: impl FnOnce(&mut Machine) -> u64) -> u64 {
        // SAFETY: the frame lives only during a run, which has the machine to itself.
        let machine = unsafe { &mut *self.machine };
        catch_unwind(AssertUnwindSafe(|| work(machine))).unwrap_or_else(|payload| {
            self.stop = Some(Stop::from_unwind(payload));
            0
        })
    }
}

pub(super) extern "C" fn allocate(frame: &mut Frame, bytes: u64) -> u64 {
    frame.guarded(|machine| machine.memory.scratch.allocate(bytes as usize))
}

pub(super) extern "C" fn reserve(frame: &mut Frame, output: u64, bytes: u64) -> u64 {
    frame.guarded(|machine| {
        machine.outputs[output as usize].reserve(bytes as usize);
        1
    })
}

pub(super) extern "C" fn find_group(frame: &mut Frame, key_words: u64) -> u64 {
    // SAFETY: the code stored the key there.
    let key = unsafe { std::slice::from_raw_parts(frame.words, key_words as usize) };
    frame.guarded(|machine| machine.groups.find(key))
}

pub(super) extern "C" fn call_routine(frame: &mut Frame, routine: u64, args: u64, results: u64) -> u64 {
    // SAFETY: the code stored the arguments and zeroed the results, and the program outlives the run.
    let (program, words) =
        unsafe { (&*frame.program, std::slice::from_raw_parts_mut(frame.words, (args + results) as usize)) };
    frame.guarded(|machine| {
        let (args, results) = words.split_at_mut(args as usize);
        (program.routines[routine as usize].body)(&mut machine.memory, args, results);
        1
    })
}

pub(super) unsafe extern "C" fn copy(to: *mut u8, from: *const u8, length: u64) -> u64 {
    // SAFETY: the program vouches for both ranges.
    unsafe { std::ptr::copy(from, to, length as usize) };
    0
}
