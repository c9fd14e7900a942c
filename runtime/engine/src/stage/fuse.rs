//! Finds the longest chain of operators that one kernel can run.

use std::sync::Arc;

use firesteel_functions::{Column, Expr};
use firesteel_ir::Program;
use firesteel_plan::{Operator, Plan};
use firesteel_types::Result;

use super::{Sink, Stage, Step};
use crate::aggregate::{self, Aggregation};
use crate::placement::Placement;
use crate::python::scalar::Udf;
use crate::report::Entry;
use crate::rows::{Form, Rows};
use crate::{Query, StageReport};

/// An outer explode or an expand repeats the code after it; a stage holds at most this many copies.
const MAX_COPIES: usize = 16;
/// Compile time grows faster than a kernel's length.
const MAX_STEPS: usize = 256;

pub(crate) struct Fused {
    pub source: Plan,
    /// First to last, without the aggregate.
    pub steps: Vec<Step>,
    pub sink: Sink,
    /// The operators, last to first.
    pub operators: Vec<Plan>,
}

/// What the steps taken so far rule out below them.
struct Above {
    has_udfs: bool,
    is_deterministic: bool,
    copies: usize,
    is_wide: bool,
}

impl Fused {
    /// None if `plan` is not an operator that kernels run.
    pub fn ending_at(query: &Query, plan: &Plan) -> Option<Fused> {
        let mut fused = Fused {
            source: plan.clone(),
            steps: Vec::new(),
            sink: Sink::Rows(plan.columns().to_vec()),
            operators: Vec::new(),
        };
        let mut above = Above { has_udfs: false, is_deterministic: true, copies: 1, is_wide: false };
        if let Operator::Aggregate { keys, accumulations } = plan.operator() {
            let aggregation = Aggregation::new(keys, accumulations, plan.columns());
            above.is_deterministic = aggregation.exprs().all(Expr::is_deterministic);
            fused.sink = Sink::Aggregate(Arc::new(aggregation));
            fused.descend();
        }
        let most = if query.config().native() { MAX_STEPS } else { 1 };
        while fused.operators.len() < most
            && let Some(step) = step_for(query, &fused.source)
            && !fused.would_repeat_a_large_value_of(&step)
            && (above.admit(&step) || fused.operators.is_empty())
        {
            fused.steps.push(step);
            fused.descend();
        }
        fused.steps.reverse();
        (!fused.operators.is_empty()).then_some(fused)
    }

    /// One row's copies of a text or a list can fill several batches only if it is the stage's input.
    fn would_repeat_a_large_value_of(&self, step: &Step) -> bool {
        let (Sink::Rows(output), Step::Project(_) | Step::Udfs(_)) = (&self.sink, step) else { return false };
        let is_carried =
            |made: &Column| made.field.data_type.shape().is_indirect() && output.iter().any(|it| it.id == made.id);
        self.steps.iter().any(|later| matches!(later, Step::Explode { .. }))
            && step.columns().into_iter().any(is_carried)
    }

    fn descend(&mut self) {
        let input = self.source.inputs()[0].clone();
        self.operators.push(std::mem::replace(&mut self.source, input));
    }

    pub fn execute(self, query: &Query, form: Form) -> Result<Rows> {
        let reads_cache = matches!(self.source.operator(), Operator::Cached { .. });
        let stage = Arc::new(Stage { placement: query.placement()?, reads_cache, form, ..self.stage(query) });
        let sources = stage.sources(&self.source)?;
        if !stage.is_trivial() {
            query.recorder().add_stage(&stage.report);
        }
        self.udfs().for_each(|udf| query.recorder().add_udf(&udf.report));
        match &self.sink {
            Sink::Aggregate(aggregation) if self.steps.is_empty() && aggregation.has_groups_apart_in(&self.source) => {
                Ok(aggregate::execute_apart(query, aggregation, &stage, sources))
            }
            Sink::Aggregate(aggregation) => aggregate::execute(query, aggregation, &stage, sources),
            Sink::Rows(_) => Ok(Rows {
                partitions: sources
                    .into_iter()
                    .enumerate()
                    .map(|(index, source)| stage.batches(index, source))
                    .collect(),
            }),
        }
    }

    pub fn udfs(&self) -> impl Iterator<Item = &Udf> {
        self.steps.iter().flat_map(|step| if let Step::Udfs(udfs) = step { &udfs[..] } else { &[] })
    }

    /// Whether there is a kernel at all.
    pub fn computes(&self, query: &Query) -> bool {
        !self.stage(query).is_trivial()
    }

    /// The kernel for input that may have NULLs anywhere, unless a UDF has to know where they are.
    fn program(&self, query: &Query) -> Result<Option<Program>> {
        Ok(self.stage(query).general_kernel()?.map(|(program, _)| program))
    }

    /// Where the stage would run and why, for `explain`.
    pub fn device(&self, query: &Query) -> Result<String> {
        let reason = query.placement_reason();
        let Placement::Named(device) = query.placement()? else { return Ok(format!("cpu, because {reason}")) };
        Ok(match self.program(query)?.map_or(Ok(()), |program| device.accepts(&program, true)) {
            Ok(()) => format!(
                "{} ({}), because {reason}, uploading what it reads and downloading its results",
                device.api().name(),
                device.name()
            ),
            Err(declined) => format!("cpu, because {}", declined.reason),
        })
    }

    /// The kernel's IR, and its source for a device that is named, for `explain`.
    pub fn code(&self, query: &Query) -> Result<String> {
        let Some(program) = self.program(query)? else { return Ok("Built for each batch's NULLs.".to_owned()) };
        let source =
            if let Placement::Named(device) = query.placement()? { device.api().source(&program).ok() } else { None };
        Ok(format!("{program}{}", source.unwrap_or_default()))
    }

    /// What a scan below the stage reads, for `explain`.
    pub fn scan_request(&self, query: &Query, fields: &[usize]) -> Result<firesteel_files::ScanRequest> {
        self.stage(query).scan_request(fields)
    }

    pub(super) fn stage(&self, query: &Query) -> Stage {
        let names: Vec<_> = self.operators.iter().rev().map(|plan| crate::explain::name_of(plan.operator())).collect();
        let (description, reason) = (names.join(", "), query.placement_reason());
        let report = StageReport { description, device: "cpu", reason, ..StageReport::default() };
        Stage::new(
            query,
            self.source.columns().to_vec(),
            self.steps.clone(),
            self.sink.clone(),
            Entry::new(report.into()),
        )
    }
}

fn step_for(query: &Query, plan: &Plan) -> Option<Step> {
    let columns = plan.columns();
    Some(match plan.operator() {
        Operator::Project(exprs) => {
            let changed = columns.iter().zip(exprs).filter(|(column, expr)| expr.as_column() != Some(column.id));
            Step::Project(changed.map(|(column, expr)| (column.clone(), expr.clone())).collect())
        }
        Operator::Filter(condition) => Step::Filter(condition.clone()),
        Operator::Explode { list, outer } => {
            let [position, element] = columns.last_chunk()?.clone();
            Step::Explode { list: list.clone(), outer: *outer, position, element }
        }
        Operator::Expand(projections) => Step::Expand(columns.to_vec(), projections.clone()),
        Operator::PythonScalar(_) => {
            Step::Udfs(Some(Udf::all_of(query, plan)).filter(|udfs| udfs.iter().all(|udf| udf.compiled.is_ok()))?)
        }
        _ => return None,
    })
}

impl Above {
    /// A row that replays starts again from the stage's input, so it must have had no effect and
    /// must give the same values the second time. Each copy of a step would have a random stream of its own.
    fn admit(&mut self, step: &Step) -> bool {
        // A wide step runs in bands, which it can do only as a stage of its own.
        self.is_wide |= !step.cut().is_empty();
        let multiplies_rows = matches!(step, Step::Explode { .. } | Step::Expand(..));
        let had_udfs = self.has_udfs;
        self.has_udfs |= matches!(step, Step::Udfs(_));
        self.is_deterministic &= step.exprs().into_iter().all(Expr::is_deterministic);
        self.copies *= match step {
            Step::Explode { outer: true, .. } => 2,
            Step::Expand(_, projections) => projections.len(),
            _ => 1,
        };
        let is_repeated = self.has_udfs || self.copies > 1;
        let is_sound = !(had_udfs && multiplies_rows) && (self.is_deterministic || !is_repeated);
        is_sound && !self.is_wide && self.copies <= MAX_COPIES
    }
}
