//! One request's way to the analyzer and the engine.

use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use firesteel_analyzer::{Catalog, Host, analyze};
use firesteel_engine::Query;
use firesteel_plan::Plan;
use firesteel_syntax::{Expression, Relation, RelationKind};
use firesteel_types::{Config, ExplainMode, Result, TableAnalyzer};

use crate::results::Rows;
use crate::session::{Operation, Session};
use crate::wire::Decoder;

/// While this lives, the session can interrupt it.
pub struct Request<'a> {
    pub session: &'a Session,
    operation: Arc<Operation>,
}

impl<'a> Request<'a> {
    pub fn new(session: &'a Session, id: String, tags: Vec<String>) -> Request<'a> {
        let config = session.config.lock().for_query();
        let operation = Arc::new(Operation { id, tags, query: session.engine.query(&config) });
        session.running.lock().push(operation.clone());
        Request { session, operation }
    }

    pub fn config(&self) -> &Config {
        self.query().config()
    }

    pub fn query(&self) -> &Query {
        &self.operation.query
    }

    pub fn catalog(&self) -> Catalog {
        self.session.catalog()
    }

    pub fn decoder(&self) -> Decoder<'_> {
        Decoder::new(self.config())
    }

    pub fn analyze(&self, relation: &Relation) -> Result<Plan> {
        analyze(relation, &self.catalog(), self.config(), self)
    }

    /// The plan of an encoded relation.
    pub fn plan(&self, relation: &Bytes) -> Result<Plan> {
        self.analyze(&self.decoder().relation(relation)?)
    }

    /// Builds on an analyzed plan. `build` gets it with its columns in order, whatever their names are.
    pub fn derive(&self, plan: &Plan, build: impl FnOnce(Relation, Vec<Expression>) -> Relation) -> Result<Plan> {
        const INPUT: &str = "input";
        let mut catalog = self.catalog();
        catalog.checkpoints.insert(INPUT, plan.clone().into());
        let names: Vec<String> = (0..plan.columns().len()).map(|position| format!("_c{position}")).collect();
        let columns = names.iter().map(|name| Expression::column(name)).collect();
        let input = RelationKind::NameColumns { input: RelationKind::Checkpointed(INPUT.to_owned()).into(), names };
        analyze(&build(input.into(), columns), &catalog, self.config(), self)
    }

    /// Makes an analyzed plan ready to run, and this request the one that the session reports on.
    pub fn start(&self, plan: &Plan) -> Result<Plan> {
        *self.session.latest_query.lock() = Some(self.query().clone());
        self.catalog().prepare(plan)
    }

    pub fn rows(&self, plan: &Plan) -> Result<Rows> {
        Ok(Rows { fields: plan.fields(), batches: self.query().collect(&self.start(plan)?)? })
    }

    pub fn explain(&self, plan: &Plan, mode: ExplainMode) -> Result<String> {
        self.query().explain(&self.catalog().prepare(plan)?, mode)
    }
}

impl Host for Request<'_> {
    fn collect(&self, plan: Plan) -> Result<Vec<RecordBatch>> {
        self.query().collect(&plan)
    }

    fn table_analyzer(&self) -> &dyn TableAnalyzer {
        self.session.engine.python().as_ref()
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.session.running.lock().retain(|operation| !Arc::ptr_eq(operation, &self.operation));
    }
}
