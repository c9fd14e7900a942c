//! `ExecutePlan`: queries, and the commands that DataFrame methods send.

use bytes::Bytes;
use firesteel_analyzer::{Function, View};
use firesteel_syntax::{IfExists, Statement, ViewScope, parse_table_name};
use firesteel_types::{Batches, DataType, Error, Fields, Result};
use firesteel_values::datums_of;
use prost::Message;

use crate::request::Request;
use crate::results::{Rows, for_client};
use crate::wire::proto::command::CommandType;
use crate::wire::proto::execute_plan_response::{ObservedMetrics, ResponseType, SqlCommandResult};
use crate::wire::proto::plan::OpType;
use crate::wire::proto::relation::RelType;
use crate::wire::{self, decode, encode_literal, encode_local_relation, encode_type, proto, required};
use crate::{Delivery, Response};

impl Request<'_> {
    pub fn execute(&self, plan: proto::Plan, delivery: Delivery) -> Result<Response> {
        let mut message = proto::ExecutePlanResponse { session_id: self.session.id.clone(), ..Default::default() };
        let mut batches: Batches = Box::new(std::iter::empty());
        match required(plan.op_type)? {
            OpType::Root(relation) => {
                let (fields, rows) = self.relation_rows(&relation, delivery)?;
                batches = for_client(&fields, rows);
                message.schema = encode_type(&DataType::Struct(fields));
            }
            OpType::Command(command) => message.response_type = self.command(required(command.command_type)?)?,
            OpType::CompressedOperation(_) => return Err(Error::unsupported("compressed plans")),
        }
        message.observed_metrics = self.observed_metrics()?;
        Ok(Response { message: message.encode_to_vec(), batches })
    }

    fn relation_rows(&self, relation: &Bytes, delivery: Delivery) -> Result<(Fields, Batches)> {
        let message: proto::Relation = decode(relation)?;
        let rows = match required(message.rel_type)? {
            RelType::ShowString(it) => {
                let table = self.shown(&self.plan(&it.input)?, it.num_rows, it.truncate)?;
                Rows::texts("show_string", [if it.vertical { table.vertical() } else { table.grid() }])
            }
            RelType::HtmlString(it) => {
                Rows::texts("html_string", [self.shown(&self.plan(&it.input)?, it.num_rows, it.truncate)?.html()])
            }
            RelType::Catalog(it) => {
                self.catalog_call(required(it.cat_type)?, message.common.unwrap_or_default().plan_id())
            }
            _ if delivery == Delivery::Gradual => {
                let plan = self.plan(relation)?;
                return Ok((plan.fields(), self.query().collect_for_later(&self.start(&plan)?)?));
            }
            _ => self.rows(&self.plan(relation)?),
        }?;
        Ok((rows.fields, Box::new(rows.batches.into_iter().map(Ok))))
    }

    fn command(&self, command: CommandType) -> Result<Option<ResponseType>> {
        match command {
            CommandType::SqlCommand(it) => return self.sql_command(&it.input),
            CommandType::CheckpointCommand(it) => {
                let relation = Some(proto::CachedRemoteRelation {
                    relation_id: self.checkpoint(&self.decoder().relation(&it.relation)?)?,
                });
                return Ok(Some(ResponseType::CheckpointCommandResult(proto::CheckpointCommandResult { relation })));
            }
            CommandType::RemoveCachedRemoteRelationCommand(it) => {
                let id = required(it.relation)?.relation_id;
                self.session.edit_catalog(|catalog| catalog.checkpoints.remove(&id));
                self.session.engine.release_unread();
            }
            CommandType::CreateDataframeView(it) => {
                let scope = if it.is_global { ViewScope::Global } else { ViewScope::Temporary };
                let existing = if it.replace { IfExists::Replace } else { IfExists::Fail };
                let name = parse_table_name(&it.name).map_err(|_| {
                    Error::analysis("INVALID_VIEW_NAME", format!("{} is not a valid name for a view.", it.name))
                })?;
                let input = self.decoder().relation(&it.input)?;
                self.create_temporary_view(
                    &name,
                    scope,
                    existing,
                    View::Frame(self.analyze(&input)?, input.plan_id()),
                )?;
            }
            CommandType::RegisterFunction(it) => {
                let function = Function::Python(wire::python_udf(&it)?);
                self.session.edit_catalog(|catalog| catalog.functions.scalar.insert(&it.function_name, function));
            }
            CommandType::RegisterTableFunction(it) => {
                let function = Function::PythonTable(wire::python_udtf(&it)?);
                self.session.edit_catalog(|catalog| catalog.functions.table.insert(&it.function_name, function));
            }
            CommandType::WriteOperation(it) => self.write_operation(it)?,
            CommandType::WriteOperationV2(it) => self.write_to(it)?,
            refused => return Err(Error::unsupported(feature_of(&refused))),
        }
        Ok(None)
    }

    /// A query is only checked, and the client sends it again to run it. Any other statement runs now.
    fn sql_command(&self, input: &Bytes) -> Result<Option<ResponseType>> {
        match self.decoder().sql_command(input)? {
            // With its plan id, so that the analyzer remembers which views it reads now.
            Statement::Query(_) => self.plan(input).map(|_| None),
            statement => {
                let relation = encode_local_relation(&self.statement(statement)?)?;
                Ok(Some(ResponseType::SqlCommandResult(SqlCommandResult { relation })))
            }
        }
    }

    fn observed_metrics(&self) -> Result<Vec<ObservedMetrics>> {
        let mut observed = vec![];
        for (name, row) in self.query().observations() {
            let mut metrics = ObservedMetrics { name, ..ObservedMetrics::default() };
            for (field, column) in row.schema_ref().fields().iter().zip(row.columns()) {
                let data_type = DataType::from_arrow(field.data_type())?;
                metrics.keys.push(field.name().clone());
                if data_type.contains(&|part| *part == DataType::Variant) {
                    return Err(Error::unsupported("a variant as an observed metric"));
                }
                metrics.values.extend(datums_of(column)?.iter().map(|value| encode_literal(value, &data_type)));
            }
            observed.push(metrics);
        }
        Ok(observed)
    }
}

fn feature_of(command: &CommandType) -> &'static str {
    match command {
        CommandType::WriteStreamOperationStart(_)
        | CommandType::StreamingQueryCommand(_)
        | CommandType::StreamingQueryManagerCommand(_)
        | CommandType::StreamingQueryListenerBusCommand(_) => "streaming; firesteel.accelerate runs it on Apache Spark",
        CommandType::GetResourcesCommand(_) | CommandType::CreateResourceProfileCommand(_) => "resource profiles",
        CommandType::RegisterDataSource(_) => "Python data sources",
        CommandType::MergeIntoTableCommand(_) => "mergeInto",
        CommandType::MlCommand(_) => "Spark ML",
        CommandType::PipelineCommand(_) => "declarative pipelines",
        _ => "external commands and Spark Connect extensions",
    }
}
