//! The row back end: machine code from Cranelift, for programs with loops, strings and lists.
//!
//! Code holds no address of a parameter, constant or routine, so equal code is compiled once.

mod bytes;
mod emit;
mod loops;
mod memory;
mod parked;
mod runtime;
mod shared;
mod speculate;
mod values;

use std::ops::Range;
use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use firesteel_ir::{Code, Halt, Machine, Program, Statement};
use parking_lot::Mutex;

use runtime::{Frame, STOPPED};
pub(crate) use shared::SharedCode;

/// A word may be read across the end of a string, but not across a multiple of this.
pub(crate) const PAGE_BYTES: u64 = 4096;
pub(crate) static PREFIX_MASKS: [u64; 9] =
    [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff, u64::MAX];

pub(crate) struct RowCode {
    /// Returns zero, [`STOPPED`], or one more than the index of a failure.
    entry: Entry,
    /// The most operands of any failure, call or lookup.
    exchanged_words: usize,
    module: Mutex<Option<JITModule>>,
}

type Entry = unsafe extern "C" fn(frame: *mut Frame, start: u64, end: u64) -> u64;

impl RowCode {
    /// None if Cranelift does not know this processor, or the code is past its limits.
    fn compile(code: &Code) -> Option<RowCode> {
        let parked = parked::choose(code);
        // On a wide kernel the optimizer lengthens lives again, and triples the time to compile.
        let host = if parked.is_empty() { &OPTIMIZING } else { &PLAIN };
        let mut module = JITModule::new(JITBuilder::with_isa((**host).clone()?, default_libcall_names()));
        let mut context = module.make_context();
        emit::function(code, &parked, &mut context.func, module.target_config());
        let id = module.declare_anonymous_function(&context.func.signature).ok()?;
        if let Err(error) = module.define_function(id, &mut context) {
            use cranelift_codegen::CodegenError::{CodeTooLarge, ImplLimitExceeded};
            assert!(
                matches!(error, cranelift_module::ModuleError::Compilation(CodeTooLarge | ImplLimitExceeded)),
                "{error:?}"
            );
            return None;
        }
        module.finalize_definitions().ok()?;
        // SAFETY: `emit::function` gave the function this signature, in the host's C convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        let mut exchanged_words = 0;
        Statement::walk(&code.body, &mut |statement| {
            let mut words = if let Statement::Call { results, .. } = statement { results.len() } else { 0 };
            statement.for_each_operand(|_| words += 1);
            exchanged_words = words.max(exchanged_words);
        });
        Some(RowCode { entry, exchanged_words, module: Mutex::new(Some(module)) })
    }

    /// # Safety
    /// As for [`firesteel_ir::interpret`], and `program` has the code that this was compiled from.
    pub unsafe fn run(
        &self,
        program: &Program,
        params: &[u64],
        rows: Range<usize>,
        machine: &mut Machine,
    ) -> Result<(), Halt> {
        machine.prepare(&program.code);
        machine.memory.scratch.reset();
        let constants: Vec<u64> = program.constants.iter().map(|bytes| (**bytes).as_ref().as_ptr() as u64).collect();
        let mut words = vec![0; self.exchanged_words];
        let mut frame = Frame::new(program, params, &constants, &mut words, machine);
        // SAFETY: the caller's contract, and all that the frame points to outlives the call.
        let status = unsafe { (self.entry)(&mut frame, rows.start as u64, rows.end as u64) };
        let stop = match status {
            0 => return Ok(()),
            STOPPED => frame.stop.take().expect("a helper that stops says why"),
            // SAFETY: the code left the failure's operands in `words`, and its row's memory is untouched.
            failure => unsafe { program.failures[failure as usize - 1].stop(&words) },
        };
        Err(Halt { row: frame.row as usize, stop })
    }
}

impl Drop for RowCode {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().take() {
            // SAFETY: `entry` is reached only through `self`, so the code is not running.
            unsafe { module.free_memory() };
        }
    }
}

static OPTIMIZING: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| host("speed"));
static PLAIN: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| host("none"));

fn host(opt_level: &str) -> Option<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let chosen = [
        ("opt_level", opt_level),
        ("enable_verifier", "false"),
        ("is_pic", "false"),
        ("use_colocated_libcalls", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in chosen {
        flags.set(name, value).ok()?;
    }
    let host = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    (host.pointer_bits() == 64).then_some(host)
}
