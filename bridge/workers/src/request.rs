//! A task as a worker reads it: a line of JSON for the environment, one for the work, then the pickles.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;
use firesteel_engine::{ScalarCall, Task, TaskContext};
use firesteel_functions::PythonCall;
use firesteel_types::{Config, DataType, Error, Fields, PythonUdf, Result, TableArgument};
use serde_json::{Value, json};

const REFUSED_SETTINGS: [&str; 2] = [
    "spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled",
    "spark.sql.legacy.execution.pythonUDTF.pandas.conversion.enabled",
];

pub struct Request {
    description: Value,
    pickles: Vec<Arc<[u8]>>,
}

impl Request {
    pub fn run(task: &Task, context: &TaskContext) -> Result<Request> {
        let side = |columns: Range<usize>| {
            let names: Vec<&str> = context.input[columns.clone()].iter().map(|field| &*field.name).collect();
            json!({"columns": Vec::from_iter(columns), "names": names})
        };
        let (mut work, calls) = match task {
            Task::Scalar(calls) => (json!({"work": "scalar"}), calls.clone()),
            Task::Map(function) => {
                (json!({"work": "map", "sides": [side(0..context.input.len())]}), vec![positional(function, 0..0)])
            }
            Task::Groups { function, keys, sides } => {
                let sides: Vec<_> = sides.iter().cloned().map(side).collect();
                (json!({"work": "groups", "sides": sides}), vec![positional(function, keys.clone())])
            }
            Task::Aggregate(calls) => (json!({"work": "aggregate"}), calls.clone()),
            Task::Window(call) => (json!({"work": "window"}), vec![call.clone()]),
            Task::Table { call, table } => {
                let schema = call.call.chain[0].return_type.to_json();
                (json!({"work": "table", "table": table, "schema": schema}), vec![call.clone()])
            }
        };
        let results = calls.iter().flat_map(|call| &call.call.chain).map(|udf| &udf.return_type);
        let mut types = context.input.iter().map(|field| &field.data_type).chain(results);
        if types.any(|of| of.contains(&|part| *part == DataType::Variant)) {
            return Err(Error::unsupported("variants in and out of Python functions"));
        }
        work["partition"] = context.partition.into();
        Request::new(work, &calls, context.query.config())
    }

    /// Asks for the functions' bytecode and captured values, for the UDF compiler.
    pub fn describe(call: &PythonCall, config: &Config) -> Result<Request> {
        Request::new(json!({"work": "describe"}), &[ScalarCall { call: call.clone(), arguments: Vec::new() }], config)
    }

    pub fn analyze(udf: &PythonUdf, arguments: &[TableArgument], fields: Fields, config: &Config) -> Result<Request> {
        let kind = |argument: &TableArgument| match (argument.is_table, &argument.constant) {
            (true, _) => "table",
            (_, Some(_)) => "constant",
            _ => "column",
        };
        let kinds: Vec<_> = arguments.iter().map(kind).collect();
        let mut call = positional(&Arc::new(udf.clone()), 0..arguments.len());
        call.call.keywords = arguments.iter().map(|argument| argument.keyword.clone()).collect();
        let schema = DataType::Struct(fields).to_json();
        Request::new(json!({"work": "analyze", "kinds": kinds, "schema": schema}), &[call], config)
    }

    fn new(mut description: Value, calls: &[ScalarCall], config: &Config) -> Result<Request> {
        if let Some(refused) = REFUSED_SETTINGS.iter().find(|key| config.flag(key)) {
            return Err(Error::unsupported(refused));
        }
        let max_batch_bytes = config.size("spark.sql.execution.arrow.maxBytesPerBatch").filter(|bytes| *bytes > 0);
        description["max_batch_bytes"] = max_batch_bytes.unwrap_or(i32::MAX as usize).into();
        description["max_batch_rows"] = config.max_records_per_batch().into();
        description["zone"] = config.time_zone().into();
        description["conf"] = config.entries().collect();
        description["calls"] = calls.iter().map(describe_call).collect();
        let pickles = calls.iter().flat_map(|call| &call.call.chain).map(|udf| udf.command.clone()).collect();
        Ok(Request { description, pickles })
    }

    pub fn encode(&self, environment: &str) -> Buffer {
        let mut bytes = format!("{environment}\n{}\n", self.description).into_bytes();
        self.pickles.iter().for_each(|pickle| bytes.extend_from_slice(pickle));
        bytes.into()
    }
}

fn positional(function: &Arc<PythonUdf>, columns: Range<usize>) -> ScalarCall {
    let call = PythonCall { chain: vec![function.clone()], keywords: vec![None; columns.len()] };
    ScalarCall { call, arguments: columns.collect() }
}

fn describe_call(ScalarCall { call, arguments }: &ScalarCall) -> Value {
    let sizes: Vec<_> = call.chain.iter().map(|udf| udf.command.len()).collect();
    let (name, eval_type) = (&call.chain[0].name, format!("{:?}", call.chain[0].eval_type));
    json!({"name": name, "eval_type": eval_type, "pickles": sizes, "columns": arguments, "keywords": call.keywords})
}
