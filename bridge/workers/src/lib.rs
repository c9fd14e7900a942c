//! The engine's way to CPython: a pool of worker processes, with Arrow batches staged in shared memory.
//!
//! A UDF in a process of its own has no GIL to share and cannot crash the user's process.

mod exchange;
mod inline;
mod link;
mod pool;
mod process;
mod request;
mod staging;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use firesteel_engine::{CompiledUdf, Python, Task, TaskContext};
use firesteel_functions::PythonCall;
use firesteel_types::{
    Batches, Config, DataType, Error, Field, Fields, PythonUdf, Result, TableAnalysis, TableAnalyzer, TableArgument,
    arrow_schema,
};
use parking_lot::Mutex;

use exchange::Exchange;
pub use inline::inline;
pub use link::{Link, Message};
use pool::Pool;
pub use process::link_to_engine;
use request::Request;

/// Each holds on to its function's pickle, so a job that makes functions without end must not keep them all.
const REMEMBERED_CALLS: usize = 256;

type TypedCall = (PythonCall, Vec<DataType>);
type Compiled = Result<Arc<dyn CompiledUdf>, String>;

pub struct Workers {
    pool: Arc<Pool>,
    /// The module path, folder and variables of the user's process, as JSON.
    environment: Mutex<String>,
    compiled: Mutex<HashMap<TypedCall, (Config, Compiled)>>,
}

impl Workers {
    /// Starts one worker, without waiting for it.
    pub fn new(python: PathBuf, module_path: String) -> Workers {
        Workers { pool: Pool::new(python, module_path), environment: Mutex::default(), compiled: Mutex::default() }
    }

    pub fn set_environment(&self, environment: String) {
        *self.environment.lock() = environment;
        self.compiled.lock().clear();
    }

    pub fn close(&self) {
        self.pool.close();
    }

    fn exchange(&self, request: Request, input: Batches) -> Exchange {
        Exchange::new(self.pool.clone(), request.encode(&self.environment.lock()), input)
    }

    fn describe(&self, call: &PythonCall, config: &Config) -> Result<String> {
        self.exchange(Request::describe(call, config)?, Box::new(std::iter::empty())).answer()
    }
}

impl Python for Workers {
    fn compile(&self, call: &PythonCall, arguments: &[DataType], config: &Config) -> Compiled {
        let key = (call.clone(), arguments.to_vec());
        if let Some((_, known)) = self.compiled.lock().get(&key).filter(|(settings, _)| settings == config) {
            return known.clone();
        }
        // A failure to describe it may pass, so it is not remembered.
        let last_line = |error: Error| error.message.trim_end().lines().last().unwrap_or_default().to_owned();
        let compiled = inline(&self.describe(call, config).map_err(last_line)?, call, arguments, config);
        let mut remembered = self.compiled.lock();
        if remembered.len() >= REMEMBERED_CALLS {
            remembered.clear();
        }
        remembered.insert(key, (config.clone(), compiled.clone()));
        compiled
    }

    fn open(&self, task: Task, mut input: Batches, context: TaskContext) -> Result<Batches> {
        // Only a map function can tell that its partition is empty.
        if !matches!(task, Task::Map(_)) {
            let Some(first) = input.next() else { return Ok(input) };
            input = Box::new([first].into_iter().chain(input));
        }
        Ok(self.exchange(Request::run(&task, &context)?, input).results(context))
    }
}

impl TableAnalyzer for Workers {
    fn analyze_table(&self, udf: &PythonUdf, arguments: &[TableArgument], config: &Config) -> Result<TableAnalysis> {
        let fields: Fields =
            arguments.iter().map(|argument| Field::new("", argument.data_type.clone(), true)).collect();
        let value = |argument: &TableArgument| {
            argument.constant.clone().unwrap_or_else(|| new_null_array(&argument.data_type.to_arrow(), 1))
        };
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let row =
            RecordBatch::try_new_with_options(arrow_schema(&fields), arguments.iter().map(value).collect(), &one_row)?;
        let request = Request::analyze(udf, arguments, fields, config)?;
        let answer = self.exchange(request, Box::new([Ok(row)].into_iter())).answer().map_err(|error| {
            let message = format!("Failed to analyze the Python user defined table function: {}", error.message);
            Error::analysis("TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON", message)
        })?;
        let (schema_json, command, single_partition, partition_by, order_by, select): (_, Vec<u8>, _, _, _, _) =
            serde_json::from_str(&answer).map_err(Error::internal)?;
        Ok(TableAnalysis { schema_json, command: command.into(), single_partition, partition_by, order_by, select })
    }
}
