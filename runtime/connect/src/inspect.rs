//! `AnalyzePlan`: questions about a plan that do not run it.

use std::collections::BTreeSet;

use bytes::Bytes;
use firesteel_analyzer::{equivalent, semantic_hash};
use firesteel_functions::SPARK_VERSION;
use firesteel_plan::{Operator, Plan};
use firesteel_syntax::parse_data_type;
use firesteel_types::{DataType, Error, ExplainMode, Field, Result};

use crate::request::Request;
use crate::wire::proto::analyze_plan_request::{Analyze, explain};
use crate::wire::proto::analyze_plan_response::{self as answer, Result as Answer};
use crate::wire::{encode_type, malformed, proto};

impl Request<'_> {
    pub fn inspect(&self, question: Analyze) -> Result<proto::AnalyzePlanResponse> {
        let plan = |plan: Option<proto::Plan>| self.plan(&root(plan)?);
        let schema = |plan: Plan| DataType::Struct(plan.fields());
        let answer = match question {
            Analyze::Schema(it) => Answer::Schema(answer::Schema { schema: encode_type(&schema(plan(it.plan)?)) }),
            Analyze::TreeString(it) => {
                let levels = it.level.filter(|levels| *levels > 0).map_or(usize::MAX, |levels| levels as usize);
                Answer::TreeString(answer::TreeString { tree_string: schema(plan(it.plan)?).tree_string(levels) })
            }
            Analyze::Explain(it) => {
                let mode = explain_mode(it.explain_mode());
                Answer::Explain(answer::Explain { explain_string: self.explain(&plan(it.plan)?, mode)? })
            }
            Analyze::IsLocal(it) => {
                Answer::IsLocal(answer::IsLocal { is_local: matches!(plan(it.plan)?.operator(), Operator::Local(_)) })
            }
            Analyze::IsStreaming(it) => plan(it.plan).map(|_| Answer::IsStreaming(Default::default()))?,
            Analyze::InputFiles(it) => Answer::InputFiles(answer::InputFiles { files: input_files(&plan(it.plan)?) }),
            Analyze::SparkVersion(_) => {
                Answer::SparkVersion(answer::SparkVersion { version: SPARK_VERSION.to_owned() })
            }
            Analyze::DdlParse(it) => {
                Answer::DdlParse(answer::DdlParse { parsed: encode_type(&parse_data_type(&it.ddl_string)?) })
            }
            Analyze::JsonToDdl(it) => {
                Answer::JsonToDdl(answer::JsonToDdl { ddl_string: json_to_ddl(&it.json_string)? })
            }
            Analyze::SameSemantics(it) => {
                let result = equivalent(&plan(it.target_plan)?, &plan(it.other_plan)?);
                Answer::SameSemantics(answer::SameSemantics { result })
            }
            Analyze::SemanticHash(it) => {
                Answer::SemanticHash(answer::SemanticHash { result: semantic_hash(&plan(it.plan)?) as i32 })
            }
            Analyze::Persist(it) => {
                let relation = self.decoder().relation(&it.relation)?;
                self.cache(&self.analyze(&relation)?, relation.plan_id(), it.storage_level)?;
                Answer::Persist(Default::default())
            }
            Analyze::Unpersist(it) => {
                self.uncache(&self.plan(&it.relation)?);
                Answer::Unpersist(Default::default())
            }
            Analyze::GetStorageLevel(it) => {
                let storage_level = Some(self.storage_level(&self.plan(&it.relation)?));
                Answer::GetStorageLevel(answer::GetStorageLevel { storage_level })
            }
        };
        Ok(proto::AnalyzePlanResponse {
            session_id: self.session.id.clone(),
            result: Some(answer),
            ..Default::default()
        })
    }
}

fn root(plan: Option<proto::Plan>) -> Result<Bytes> {
    match plan.and_then(|plan| plan.op_type) {
        Some(proto::plan::OpType::Root(relation)) => Ok(relation),
        _ => Err(malformed("it should hold a relation")),
    }
}

fn explain_mode(mode: explain::ExplainMode) -> ExplainMode {
    match mode {
        explain::ExplainMode::Unspecified | explain::ExplainMode::Simple => ExplainMode::Simple,
        explain::ExplainMode::Extended => ExplainMode::Extended,
        explain::ExplainMode::Codegen => ExplainMode::Codegen,
        explain::ExplainMode::Cost => ExplainMode::Cost,
        explain::ExplainMode::Formatted => ExplainMode::Formatted,
    }
}

fn json_to_ddl(json: &str) -> Result<String> {
    let DataType::Struct(fields) = DataType::from_json(json)? else {
        return Err(Error::analysis("INVALID_SCHEMA.NON_STRUCT_TYPE", "Only a struct can be written as DDL."));
    };
    Ok(fields.iter().map(Field::to_ddl).collect::<Vec<_>>().join(","))
}

fn input_files(plan: &Plan) -> Vec<String> {
    let files =
        |node: &Plan| if let Operator::Scan { table, .. } = node.operator() { table.input_files() } else { vec![] };
    plan.nodes().flat_map(files).collect::<BTreeSet<_>>().into_iter().collect()
}
