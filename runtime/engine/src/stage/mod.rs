//! A stage: a chain of row operators, perhaps ending in an aggregate, that runs as one kernel.

mod bands;
mod compute;
mod device;
mod emit;
mod fuse;
mod output;
mod prepared;
mod run;
mod source;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_types::Result;
use foldhash::HashMap;

pub(crate) use fuse::Fused;
pub use prepared::PreparedStage;
pub(crate) use run::{Postponed, Run};
pub(crate) use source::Source;

use crate::aggregate::Aggregation;
use crate::chunk::Chunk;
use crate::kernel::Variants;
use crate::placement::Placement;
use crate::python::scalar::Udf;
use crate::report::Entry;
use crate::rows::{Form, schema_of};
use crate::{Query, StageReport};

#[derive(Clone)]
pub(crate) enum Step {
    Project(Vec<(Column, Expr)>),
    Filter(Expr),
    Explode {
        list: Expr,
        outer: bool,
        position: Column,
        element: Column,
    },
    Expand(Vec<Column>, Vec<Vec<Expr>>),
    /// Compiled calls. No step before this one makes several rows of one.
    Udfs(Vec<Udf>),
}

#[derive(Clone)]
pub(crate) enum Sink {
    Rows(Vec<Column>),
    Aggregate(Arc<Aggregation>),
}

pub(crate) struct Stage {
    query: Query,
    input: Vec<Column>,
    steps: Vec<Step>,
    sink: Sink,
    /// The columns of a [`Sink::Rows`], each with its place in the input if it is only passed on.
    output: Vec<(Column, Option<usize>)>,
    schema: SchemaRef,
    form: Form,
    variants: Variants<Option<emit::Results>>,
    /// The same work with the last UDFs on their own, for what follows a replay.
    unfused: OnceLock<run::Unfused>,
    bands: OnceLock<Vec<bands::Band>>,
    report: Entry<StageReport>,
    placement: Placement,
    reads_cache: bool,
    rows_on_device: AtomicU64,
}

impl Stage {
    pub fn new(query: &Query, input: Vec<Column>, steps: Vec<Step>, sink: Sink, report: Entry<StageReport>) -> Stage {
        let mut origins: HashMap<ColumnId, usize> =
            input.iter().enumerate().map(|(index, column)| (column.id, index)).collect();
        for step in &steps {
            match step {
                Step::Project(columns) => {
                    let renamed: Vec<_> = columns
                        .iter()
                        .filter_map(|(column, expr)| Some((column.id, *origins.get(&expr.as_column()?)?)))
                        .collect();
                    origins.extend(renamed);
                }
                other => other.columns().iter().for_each(|column| _ = origins.remove(&column.id)),
            }
        }
        let columns = if let Sink::Rows(columns) = &sink { &columns[..] } else { &[] };
        Stage {
            query: query.clone(),
            output: columns.iter().map(|column| (column.clone(), origins.get(&column.id).copied())).collect(),
            schema: schema_of(columns),
            form: Form::Plain,
            variants: Variants::new(input.iter().map(|column| column.field.data_type.shape())),
            unfused: OnceLock::new(),
            bands: OnceLock::new(),
            input,
            steps,
            sink,
            report,
            placement: Placement::Cpu,
            reads_cache: false,
            rows_on_device: AtomicU64::new(0),
        }
    }

    /// Whether each input row gives exactly one output row.
    fn keeps_rows(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Project(_) | Step::Udfs(_)))
    }

    /// Whether columns are only picked and renamed, which takes no kernel.
    fn is_trivial(&self) -> bool {
        matches!(self.sink, Sink::Rows(_))
            && self.keeps_rows()
            && self.output.iter().all(|(_, origin)| origin.is_some())
    }
}

impl Step {
    /// The columns that this step makes.
    fn columns(&self) -> Vec<&Column> {
        match self {
            Step::Project(columns) => columns.iter().map(|(column, _)| column).collect(),
            Step::Filter(_) => Vec::new(),
            Step::Explode { position, element, .. } => vec![position, element],
            Step::Expand(columns, _) => columns.iter().collect(),
            Step::Udfs(udfs) => udfs.iter().map(|udf| &udf.column).collect(),
        }
    }

    /// What the kernel evaluates for this step, leaving out the UDFs themselves.
    fn exprs(&self) -> Vec<&Expr> {
        match self {
            Step::Project(columns) => columns.iter().map(|(_, expr)| expr).collect(),
            Step::Filter(expr) | Step::Explode { list: expr, .. } => vec![expr],
            Step::Expand(_, projections) => projections.iter().flatten().collect(),
            Step::Udfs(udfs) => udfs.iter().flat_map(|udf| udf.expr.args()).collect(),
        }
    }
}

/// Evaluates expressions over batches, by a kernel. Any thread can use it.
pub(crate) struct Projection(Arc<Stage>);

impl Projection {
    pub fn new(query: &Query, input: &[Column], exprs: &[Expr]) -> Projection {
        let computed: Vec<_> = exprs.iter().map(|expr| (Column::holding("", expr), expr.clone())).collect();
        let sink = Sink::Rows(computed.iter().map(|(column, _)| column.clone()).collect());
        Projection(Arc::new(Stage::new(query, input.to_vec(), vec![Step::Project(computed)], sink, Entry::default())))
    }

    /// A column for each expression; one that is just an input's column is not copied.
    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let (chunk, mut machine) = (Chunk::of(batch), self.0.query.machine(0));
        let Ok(computed) = self.0.process(&chunk, None, usize::MAX, &mut machine)? else {
            unreachable!("it had all room")
        };
        self.0.assemble(&chunk, &computed, 0..computed.rows)
    }
}
