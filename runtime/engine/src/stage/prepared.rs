//! A stage for a caller that holds the batches and gives them one at a time, as Apache Spark's Python worker does.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use firesteel_plan::Plan;
use firesteel_types::{Error, Result};

use super::{Fused, Source, Stage};
use crate::Query;
use crate::chunk::Chunk;

/// Keeps its kernels from one batch to the next.
pub struct PreparedStage(Arc<Stage>);

impl Query {
    /// The row operators at the top of `plan`. Batches given to the stage take the place of what is below them.
    pub fn prepare(&self, plan: &Plan) -> Result<PreparedStage> {
        let fused = Fused::ending_at(self, plan).ok_or_else(|| Error::internal("No kernel runs this plan."))?;
        fused.udfs().for_each(|udf| self.recorder().add_udf(&udf.report));
        Ok(PreparedStage(Arc::new(Stage { placement: self.placement()?, ..fused.stage(self) })))
    }
}

impl PreparedStage {
    pub fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let source = Source::of(Chunk::all_of(Box::new(std::iter::once(Ok(batch)))));
        Ok(concat_batches(&self.0.schema, &self.0.batches(0, source).collect::<Result<Vec<_>>>()?)?)
    }
}
