//! Compiles Python functions, as a worker describes them, into kernel IR.
//!
//! The [`Emitter`] runs bytecode over values whose types are known and whose contents are registers,
//! and builds IR as it goes. It knows numbers, calls, tuples and lists. The rest of Python, and pandas,
//! are models written in Python (`firesteel._bytecode.models`), which it inlines like any helper and
//! which bottom out in [`natives`]. A row that the code cannot answer exactly is replayed in CPython.

mod attributes;
mod calls;
mod description;
mod emitter;
mod execute;
mod flow;
mod iterate;
mod kind;
mod lists;
mod merge;
mod natives;
mod operators;
mod spark;
mod table;
mod value;

use std::sync::Arc;

use firesteel_ir::Builder;
use firesteel_types::{Config, DataType, EvalType};
use firesteel_values::{Template, TemplateKey, Value, load_record};
use foldhash::HashMap;
use parking_lot::Mutex;

use description::Program;
use emitter::{Emitter, Hints, Outcome};
use spark::Signature;

/// Each pass that falls short teaches the next something about a loop or a list; a few are usual.
const MAX_PASSES: usize = 60;

/// How a query calls a chain of UDFs.
#[derive(Clone, Debug)]
pub struct Call {
    pub eval_type: EvalType,
    pub arguments: Vec<DataType>,
    /// For each argument, the name that it is passed by.
    pub keywords: Vec<Option<String>>,
    pub return_type: DataType,
}

type Templates = HashMap<(TemplateKey, bool), Option<Arc<Template>>>;

pub struct Compiled {
    program: Program,
    signature: Signature,
    /// What earlier kernels settled, by what was known of their arguments' NULLs.
    hints: Mutex<HashMap<(Vec<bool>, bool), Hints>>,
    /// The call's code, by the same and by its arguments' forms. Running the bytecode again takes far longer.
    templates: Mutex<Templates>,
    gap: Option<String>,
}

/// Refuses with the reason why the functions stay in Python.
pub fn compile(description: &str, call: &Call, config: &Config) -> Result<Compiled, String> {
    let program = Program::parse(description)?;
    let signature = Signature::new(call, config, &program)?;
    let mut compiled = Compiled { program, signature, hints: Mutex::default(), templates: Mutex::default(), gap: None };
    let b = Builder::default();
    let argument = |of: &DataType| {
        let value = load_record(&b, b.param(), &of.shape());
        if call.eval_type.is_by_row() { value } else { value.non_null(&b) }
    };
    compiled.gap = compiled.settle(&b, &call.arguments.iter().map(argument).collect::<Vec<_>>(), true)?.1;
    Ok(compiled)
}

impl Compiled {
    /// Builds the call inline, and returns its value as the declared type.
    ///
    /// With `nulls_exact`, an argument that may be NULL certainly is in some row of the batch. Without
    /// it, a batch function whose answer depends on that gives an error, and nothing is built.
    pub fn emit(&self, b: &Builder, args: &[Value], nulls_exact: bool) -> Result<Value, String> {
        let nulls_exact = nulls_exact || self.signature.call.eval_type.is_by_row();
        if let Some(template) = self.template(b, args, nulls_exact) {
            return Ok(template.apply(b, args));
        }
        match self.settle(b, args, nulls_exact) {
            Ok((value, _)) => Ok(value),
            Err(reason) if !nulls_exact => Err(reason),
            Err(_) => {
                b.replay_if(b.ge(b.row(), 0));
                Ok(Value::null(b, &self.signature.call.return_type.shape()))
            }
        }
    }

    /// The first construct on some path that is not compiled, so that rows which reach it are replayed.
    pub fn gap(&self) -> Option<&str> {
        self.gap.as_deref()
    }

    fn template(&self, b: &Builder, args: &[Value], nulls_exact: bool) -> Option<Arc<Template>> {
        let key = (TemplateKey::of(b, args)?, nulls_exact);
        let make = || Template::new(b, args, |b, args| Some(self.settle(b, args, nulls_exact).ok()?.0)).map(Arc::new);
        self.templates.lock().entry(key).or_insert_with(make).clone()
    }

    /// Builds the call again and again until a pass has learnt nothing new.
    fn settle(&self, b: &Builder, args: &[Value], nulls_exact: bool) -> Result<(Value, Option<String>), String> {
        let key = (args.iter().map(|arg| b.known_bool(arg.valid) == Some(true)).collect(), nulls_exact);
        let mut hints = self.hints.lock().get(&key).cloned().unwrap_or_default();
        let start = b.mark();
        for pass in 0..MAX_PASSES {
            let emitter = Emitter::new(b, &self.program, &self.signature, hints);
            let value = emitter.call_chain(args, nulls_exact);
            match emitter.finish(value) {
                Outcome::Built { value, gap, hints } => {
                    if pass > 0 {
                        self.hints.lock().insert(key, hints);
                    }
                    return Ok((value, gap));
                }
                Outcome::Again(learnt) => hints = learnt,
                Outcome::Refused(reason) => {
                    b.rewind(start);
                    return Err(reason);
                }
            }
            b.rewind(start);
        }
        Err("a loop in which the types of variables keep changing".into())
    }
}
