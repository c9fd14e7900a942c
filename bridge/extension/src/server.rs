//! The engine as the user's process sees it: Spark Connect messages in, messages and Arrow batches out.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow_pyarrow::PyArrowType;
use firesteel_connect::{Delivery, Response};
use firesteel_types::{Batches, Error};
use firesteel_workers::Workers;
use parking_lot::Mutex;
use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;

use crate::batch::Batch;
use crate::threads::{Threads, without_panic};

pyo3::create_exception!(_native, Failure, PyException, "A failed request: its error's class, condition and text.");

pub fn failure(error: Error) -> PyErr {
    Failure::new_err((format!("{:?}", error.class), error.condition.clone(), error.to_string()))
}

/// For each GPU API: its name, whether it can be used, and the device or why there is none.
#[pyfunction]
pub fn devices(py: Python<'_>) -> Vec<(&'static str, bool, String)> {
    let devices = py.detach(firesteel_engine::devices);
    devices.into_iter().map(|device| (device.api, device.usable, device.description)).collect()
}

#[pyclass(frozen)]
pub struct Server {
    sessions: Arc<firesteel_connect::Server>,
    workers: Arc<Workers>,
    threads: Threads,
    process: u32,
}

#[pymethods]
impl Server {
    #[new]
    fn new(python: PathBuf, module_path: String) -> PyResult<Server> {
        let workers = Arc::new(Workers::new(python, module_path));
        let sessions = Arc::new(firesteel_connect::Server::new(workers.clone()));
        Ok(Server { sessions, workers, threads: Threads::default(), process: std::process::id() })
    }

    fn set_environment(&self, environment: String) {
        self.workers.set_environment(environment);
    }

    fn call(&self, py: Python<'_>, method: String, request: &[u8]) -> PyResult<Vec<u8>> {
        let (sessions, request, may_be_slow) = (self.sessions()?, request.to_vec(), method == "AnalyzePlan");
        let call = move || sessions.call(&method, &request);
        let response =
            if may_be_slow { self.threads.run(py, call, || Ok(()))? } else { py.detach(|| without_panic(call)) };
        response.map_err(failure)
    }

    fn execute(
        &self,
        py: Python<'_>,
        request: &[u8],
        waiting: Bound<'_, PyAny>,
        gradual: bool,
    ) -> PyResult<(Vec<u8>, Results)> {
        let (sessions, request) = (self.sessions()?, request.to_vec());
        let delivery = if gradual { Delivery::Gradual } else { Delivery::AtOnce };
        let response =
            self.threads.run(py, move || sessions.execute(&request, delivery), || waiting.call0().map(drop))?;
        let Response { message, batches } = response.map_err(failure)?;
        Ok((message, Results(batches.into())))
    }

    fn keep(
        &self,
        py: Python<'_>,
        session_id: String,
        batches: PyArrowType<Vec<RecordBatch>>,
        schema: Option<String>,
    ) -> PyResult<String> {
        let sessions = self.sessions()?;
        let keep = move || sessions.keep(&session_id, &batches.0, schema.as_deref());
        self.threads.run(py, keep, || Ok(()))?.map_err(failure)
    }

    fn forget(&self, py: Python<'_>, session_id: &str, plan_id: i64) {
        py.detach(|| self.sessions.forget(session_id, plan_id));
    }

    fn report(&self, py: Python<'_>, session_id: &str) -> Option<String> {
        py.detach(|| self.sessions.report(session_id))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| {
            self.sessions.interrupt_all();
            self.workers.close();
        });
    }
}

/// The batches of a query that has run.
#[pyclass(frozen)]
pub struct Results(Mutex<Batches>);

#[pymethods]
impl Results {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&self) -> PyResult<Option<Batch>> {
        without_panic(|| self.0.lock().next().transpose()).map(|batch| batch.map(Batch)).map_err(failure)
    }
}

impl Server {
    /// A forked process has none of the engine's threads, and would wait for them for ever.
    fn sessions(&self) -> PyResult<Arc<firesteel_connect::Server>> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("A firesteel session cannot be used in a forked process."));
        }
        Ok(self.sessions.clone())
    }
}
