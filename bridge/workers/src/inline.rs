//! The UDF compiler's code in the form that the engine inlines into its kernels.

use std::sync::Arc;

use firesteel_compiler::{Call, Compiled, compile};
use firesteel_engine::CompiledUdf;
use firesteel_functions::PythonCall;
use firesteel_ir::Builder;
use firesteel_types::{Config, DataType, EvalType};
use firesteel_values::Value;

/// Compiles `call` from what `firesteel._bytecode` says of its functions, or says why it stays in Python.
pub fn inline(
    description: &str,
    call: &PythonCall,
    arguments: &[DataType],
    config: &Config,
) -> Result<Arc<dyn CompiledUdf>, String> {
    let outermost = &call.chain[call.chain.len() - 1];
    let call = Call {
        eval_type: outermost.eval_type,
        arguments: arguments.to_vec(),
        keywords: call.keywords.clone(),
        return_type: outermost.return_type.clone(),
    };
    Ok(Arc::new(Inlined { code: compile(description, &call, config)?, eval_type: call.eval_type }))
}

struct Inlined {
    code: Compiled,
    eval_type: EvalType,
}

impl CompiledUdf for Inlined {
    fn emit(&self, b: &Builder, arguments: &[Value], nulls_exact: bool) -> Result<Value, String> {
        self.code.emit(b, arguments, nulls_exact)
    }

    fn replays_whole_batch(&self) -> bool {
        !self.eval_type.is_by_row()
    }

    fn gap(&self) -> Option<&str> {
        self.code.gap()
    }
}
