//! One compiled UDF by itself, for Apache Spark's own Python workers. Rows replay in this same process.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, RecordBatch, make_array};
use arrow_pyarrow::PyArrowType;
use firesteel_engine::{CompiledUdf, Engine, PreparedStage, Query, Task, TaskContext};
use firesteel_functions::{Column, Expr, ExprKind, PythonCall};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{
    Batches, Config, DataType, Error, EvalType, Fields, PythonUdf, Result, TableAnalysis, TableAnalyzer, TableArgument,
    conform_batch,
};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::server::failure;
use crate::threads::without_panic;

type Arrays = Vec<PyArrowType<ArrayData>>;

#[pyclass(frozen)]
pub struct Kernel {
    host: Arc<Host>,
    query: Query,
    stage: PreparedStage,
    arguments: Fields,
}

/// The engine's way to Python when it is Python that called the engine.
struct Host {
    compiled: Arc<dyn CompiledUdf>,
    replay: Py<PyAny>,
    /// What `replay` raised, so that Spark shows the user's own exception.
    raised: Arc<Mutex<Option<PyErr>>>,
}

#[derive(FromPyObject)]
pub struct Signature {
    name: String,
    eval_type: i32,
    /// A struct type as JSON.
    arguments: String,
    keywords: Vec<Option<String>>,
    returns: String,
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(
        description: &str,
        signature: Signature,
        conf: HashMap<String, String>,
        replay: Py<PyAny>,
    ) -> PyResult<Kernel> {
        without_panic(|| Kernel::compile(description, signature, conf, replay)).map_err(failure)
    }

    fn run(&self, py: Python<'_>, columns: Arrays) -> PyResult<PyArrowType<ArrayData>> {
        let outcome = py.detach(|| without_panic(|| self.evaluate(columns)));
        outcome.map_err(|error| self.host.raised.lock().take().unwrap_or_else(|| failure(error)))
    }

    fn report(&self) -> PyResult<String> {
        serde_json::to_string(&self.query.report()).map_err(|error| failure(Error::internal(error)))
    }
}

impl Kernel {
    fn compile(description: &str, udf: Signature, conf: HashMap<String, String>, replay: Py<PyAny>) -> Result<Kernel> {
        let mut config = Config::default();
        conf.iter().try_for_each(|(key, value)| config.set(key, value))?;
        let (DataType::Struct(fields), Some(eval_type)) =
            (DataType::from_json(&udf.arguments)?, EvalType::from_code(udf.eval_type))
        else {
            return Err(Error::internal("Not the signature of a UDF."));
        };
        let return_type = DataType::from_json(&udf.returns)?;
        let function = PythonUdf {
            name: udf.name,
            command: description.as_bytes().into(),
            eval_type,
            return_type: return_type.clone(),
            deterministic: true,
        };
        let call = PythonCall { chain: vec![Arc::new(function)], keywords: udf.keywords };
        let types: Vec<_> = fields.iter().map(|field| field.data_type.clone()).collect();
        let compiled = firesteel_workers::inline(description, &call, &types, &config)
            .map_err(|reason| Error::analysis("", reason))?;
        let host = Arc::new(Host { compiled, replay, raised: Arc::default() });
        let arguments: Vec<_> = fields.iter().cloned().map(Column::new).collect();
        let call = Expr::new(ExprKind::Python(call), arguments.iter().map(Column::expr).collect(), return_type, true);
        let columns = arguments.iter().cloned().chain([Column::holding("", &call)]).collect();
        let input = Plan::new(Operator::Local([].into()), vec![], arguments);
        let query = Engine::new(host.clone()).query(&config);
        let stage = query.prepare(&Plan::new(Operator::PythonScalar(vec![call]), vec![input], columns))?;
        Ok(Kernel { host, query, stage, arguments: fields })
    }

    fn evaluate(&self, columns: Arrays) -> Result<PyArrowType<ArrayData>> {
        let with_results = self.stage.apply(batch_of(columns, &self.arguments)?)?;
        Ok(with_results.column(self.arguments.len()).to_data().into())
    }
}

fn batch_of(columns: Arrays, fields: &Fields) -> Result<RecordBatch> {
    conform_batch(&RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", make_array(column.0))))?, fields)
}

impl firesteel_engine::Python for Host {
    fn compile(&self, _: &PythonCall, _: &[DataType], _: &Config) -> Result<Arc<dyn CompiledUdf>, String> {
        Ok(self.compiled.clone())
    }

    fn open(&self, task: Task, input: Batches, context: TaskContext) -> Result<Batches> {
        let Task::Scalar(calls) = task else { return Err(Error::internal("A kernel replays only scalar calls.")) };
        let (replay, raised) = (Python::attach(|py| self.replay.clone_ref(py)), self.raised.clone());
        Ok(Box::new(input.map(move |batch| {
            let batch = batch?;
            let arguments: Arrays =
                calls[0].arguments.iter().map(|column| batch.column(*column).to_data().into()).collect();
            let results = Python::attach(|py| replay.bind(py).call1((arguments,))?.extract::<PyArrowType<ArrayData>>());
            let results = results.map_err(|error| {
                *raised.lock() = Some(error);
                Error::cancelled()
            })?;
            batch_of(vec![results], &context.output)
        })))
    }
}

impl TableAnalyzer for Host {
    fn analyze_table(&self, _: &PythonUdf, _: &[TableArgument], _: &Config) -> Result<TableAnalysis> {
        Err(Error::internal("A kernel has no table functions."))
    }
}
