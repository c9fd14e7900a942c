//! Checkpoints: rows that are kept as a cached table's are, under the same limit, but are never computed again.

use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_functions::Column;
use firesteel_plan::{CachedTable, Operator, Plan};
use firesteel_types::{Batches, Field, Fields, Result, conform_batch};

use crate::cache::{CACHED_BATCH_ROWS, CachedRows};
use crate::compact::Compactor;
use crate::gather::copy_of;
use crate::rows::{MOST_BATCH_BYTES, batch_of};
use crate::{Query, sources};

impl Query {
    /// Runs an analyzed plan, and gives one that reads its rows.
    pub fn checkpoint(&self, plan: &Plan) -> Result<Plan> {
        let compactor = Compactor::default();
        let rows = self.recorder().timed(|| self.store(self.run(plan)?, |columns| compactor.compact(columns)))?;
        Ok(self.plan_of(rows, plan.columns().to_vec()))
    }

    /// A plan that reads a copy of `batches`, whose owner may go on to change them. They can have any Arrow form.
    pub fn keep(&self, batches: &[RecordBatch], fields: &Fields) -> Result<Plan> {
        let total: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let bytes: usize = batches.iter().map(RecordBatch::get_array_memory_size).sum();
        // They may be for a slow UDF, and are never cut again.
        let count = sources::partitions_for_python(total);
        let slice_rows = (MOST_BATCH_BYTES * total / bytes.max(1)).clamp(1, CACHED_BATCH_ROWS);
        let wanted = fields.clone();
        let copies = sources::shared_out(batches, count, slice_rows).map(move |_, batches| {
            let fields = wanted.clone();
            Ok(Box::new(batches.map(move |batch| own_copy(&batch?, &fields))) as Batches)
        });
        let rows = self.store(copies, |columns| Ok(columns.to_vec()))?;
        Ok(self.plan_of(rows, fields.iter().cloned().map(Column::new).collect()))
    }

    fn plan_of(&self, rows: Arc<CachedRows>, columns: Vec<Column>) -> Plan {
        let plan = Plan::new(Operator::Local(Arc::new([])), Vec::new(), columns.clone());
        let table = Arc::new(CachedTable { plan, checkpointed_rows: Some(rows.count) });
        self.engine().caches.insert(&table, rows);
        Plan::new(Operator::Cached { table, fields: (0..columns.len()).collect() }, Vec::new(), columns)
    }
}

fn own_copy(batch: &RecordBatch, fields: &[Field]) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(copy_of).collect::<Result<_>>()?;
    conform_batch(&batch_of(batch.schema_ref(), columns, batch.num_rows())?, fields)
}
