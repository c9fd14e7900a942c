//! Answers PySpark's Spark Connect requests: decodes each, has it analyzed and run, and encodes the response.

mod commands;
mod execute;
mod inspect;
mod request;
mod results;
mod session;
mod settings;
mod show;
mod wire;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use firesteel_engine::{Engine, Python};
use firesteel_types::{Batches, Error, Result};
use parking_lot::Mutex;
use prost::Message;

use request::Request;
use session::{Session, SharedCatalog};
use wire::proto::interrupt_request::Interrupt;
use wire::{decode, proto};

/// Sessions that share one engine, and their databases, global views and caches. Each is made at its first request.
pub struct Server {
    engine: Engine,
    shared: Arc<Mutex<SharedCatalog>>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
}

pub struct Response {
    /// An `ExecutePlanResponse` that holds no rows.
    pub message: Vec<u8>,
    /// The rows, which reach the client without being serialised. A query has at least one batch.
    pub batches: Batches,
}

/// How the client will take a query's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    AtOnce,
    /// It may lack the memory for all of them.
    Gradual,
}

impl Server {
    pub fn new(python: Arc<dyn Python>) -> Server {
        Server { engine: Engine::new(python), shared: Arc::default(), sessions: Mutex::default() }
    }

    /// Runs an `ExecutePlanRequest` on the calling thread.
    pub fn execute(&self, request: &[u8], delivery: Delivery) -> Result<Response> {
        let message: proto::ExecutePlanRequest = decode(&Bytes::copy_from_slice(request))?;
        let session = self.session(&message.session_id);
        let request = Request::new(&session, message.operation_id().to_owned(), message.tags);
        request.execute(wire::required(message.plan)?, delivery)
    }

    /// Copies rows from the client into a checkpoint of the session, and gives its id.
    pub fn keep(&self, session_id: &str, batches: &[RecordBatch], schema: Option<&str>) -> Result<String> {
        Request::new(&self.session(session_id), String::new(), vec![]).keep(batches, schema)
    }

    /// Answers one of the gRPC methods that take one message and give one.
    pub fn call(&self, method: &str, request: &[u8]) -> Result<Vec<u8>> {
        let request = Bytes::copy_from_slice(request);
        Ok(match method {
            "AnalyzePlan" => {
                let message: proto::AnalyzePlanRequest = decode(&request)?;
                let session = self.session(&message.session_id);
                Request::new(&session, String::new(), vec![]).inspect(wire::required(message.analyze)?)?.encode_to_vec()
            }
            "Config" => {
                let message: proto::ConfigRequest = decode(&request)?;
                self.session(&message.session_id).configure(wire::required(message.operation)?)?.encode_to_vec()
            }
            "Interrupt" => self.interrupt(decode(&request)?).encode_to_vec(),
            "CloneSession" => self.clone_session(decode(&request)?).encode_to_vec(),
            "ReleaseSession" => self.release_session(decode(&request)?).encode_to_vec(),
            _ => return Err(Error::unsupported(format_args!("the Spark Connect call {method}"))),
        })
    }

    /// Frees what is remembered about a DataFrame that the client no longer has.
    pub fn forget(&self, session_id: &str, plan_id: i64) {
        let session = self.sessions.lock().get(session_id).cloned();
        session.inspect(|session| session.catalog().forget(plan_id));
    }

    pub fn interrupt_all(&self) {
        for session in self.sessions.lock().values() {
            session.interrupt(|_| true);
        }
    }

    /// What the session's latest query has run so far, as JSON.
    pub fn report(&self, session_id: &str) -> Option<String> {
        serde_json::to_string(&self.session(session_id).report()?).ok()
    }

    fn session(&self, id: &str) -> Arc<Session> {
        let create = || Arc::new(Session::new(id, self.engine.clone(), self.shared.clone()));
        self.sessions.lock().entry(id.to_owned()).or_insert_with(create).clone()
    }

    fn interrupt(&self, message: proto::InterruptRequest) -> proto::InterruptResponse {
        let interrupted_ids = self.session(&message.session_id).interrupt(|operation| match &message.interrupt {
            Some(Interrupt::OperationId(id)) => operation.id == *id,
            Some(Interrupt::OperationTag(tag)) => operation.tags.contains(tag),
            None => true,
        });
        proto::InterruptResponse { session_id: message.session_id, interrupted_ids, ..Default::default() }
    }

    fn clone_session(&self, message: proto::CloneSessionRequest) -> proto::CloneSessionResponse {
        let new_session_id = message.new_session_id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        self.session(&new_session_id).copy_from(&self.session(&message.session_id));
        proto::CloneSessionResponse { session_id: message.session_id, new_session_id, ..Default::default() }
    }

    fn release_session(&self, message: proto::ReleaseSessionRequest) -> proto::ReleaseSessionResponse {
        let released = self.sessions.lock().remove(&message.session_id);
        if let Some(session) = released {
            session.interrupt(|_| true);
        }
        proto::ReleaseSessionResponse { session_id: message.session_id, ..Default::default() }
    }
}
