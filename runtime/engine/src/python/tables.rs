//! Python functions of whole partitions and groups, and table functions.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, filter_record_batch, interleave};
use arrow::datatypes::{Int64Type, SchemaRef};
use firesteel_functions::{Column, Expr, ExprKind};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Batches, DataType, Datum, Error, Field, Fields, PythonUdf, Result, arrow_schema};
use parking_lot::Mutex;

use super::{ScalarCall, Task, TaskContext};
use crate::Query;
use crate::relational::{equal_runs, grouped};
use crate::report::UdfReport;
use crate::rows::{BATCH_ROWS, Rows, batch_of, rebatch, schema_of};

/// Each group gives a batch of its own, and these are gathered up to this size.
const BATCH_BYTES: usize = 4 << 20;

pub(crate) fn execute(query: &Query, plan: &Plan) -> Result<Rows> {
    let input = &plan.inputs()[0];
    match plan.operator() {
        Operator::PythonMap(function) => {
            let runner = Runner::new(query, Task::Map(function.clone()), input.fields(), plan.fields());
            Ok(query.execute(input)?.map(move |partition, batches| runner.open(partition, batches)))
        }
        Operator::PythonGroups { function, keys, widths } => map_groups(query, plan, function, keys, widths),
        Operator::PythonAggregate { keys, calls } => aggregate(query, plan, keys, calls),
        Operator::PythonTable { call, table, keys } => table_function(query, plan, call, *table, keys),
        _ => Err(Error::internal("Not a Python function of tables.")),
    }
}

/// Cogrouped inputs are stacked, each with NULLs for the other's columns, so that one sort groups both.
fn map_groups(
    query: &Query,
    plan: &Plan,
    function: &Arc<PythonUdf>,
    keys: &[Vec<Expr>],
    widths: &[usize],
) -> Result<Rows> {
    let inputs = plan.inputs();
    let widen = |(position, input): (usize, &Plan)| {
        let is_first = Expr::literal(Datum::Bool(position == 0), DataType::Boolean);
        let mut exprs = unnamed([&is_first].into_iter().chain(&keys[position]));
        for (other, side) in inputs.iter().enumerate() {
            let null = |column: &Column| Expr::literal(Datum::Null, column.field.data_type.clone());
            let value = |column: &Column| if other == position { column.expr() } else { null(column) };
            exprs.extend(
                side.columns()[..widths[other]].iter().map(|column| (column.field.name.clone(), value(column))),
            );
        }
        project(input, exprs)
    };
    let mut widened: Vec<Plan> = inputs.iter().enumerate().map(widen).collect();
    if widened.len() > 1 {
        let nullable = |column: &Column| Column::new(Field { nullable: true, ..column.field.clone() });
        let columns: Vec<Column> = widened[0].columns().iter().map(nullable).collect();
        widened = vec![Plan::new(Operator::Union, widened, columns)];
    }
    let (rows, fields) = in_groups(query, &widened[0], 1..1 + keys[0].len())?;

    let keys = 2..2 + keys[0].len();
    let sides = widths.iter().scan(keys.end, |next, width| {
        let start = std::mem::replace(next, *next + width);
        Some(start..*next)
    });
    let task = Task::Groups { function: function.clone(), sides: sides.collect(), keys };
    let runner = Runner::new(query, task, fields, plan.fields());
    Ok(rows.map(move |partition, batches| Ok(rebatch(runner.open(partition, batches)?, BATCH_ROWS, BATCH_BYTES))))
}

fn aggregate(query: &Query, plan: &Plan, keys: &[Expr], calls: &[Expr]) -> Result<Rows> {
    let arguments = calls.iter().flat_map(Expr::args);
    let input = project(&plan.inputs()[0], unnamed(keys.iter().chain(arguments)));
    let (rows, fields) = in_groups(query, &input, 0..keys.len())?;
    let mut next = 1 + keys.len();
    let calls = calls.iter().map(|call| scalar_call(call, &mut next)).collect::<Result<_>>()?;
    let runner = Runner::new(query, Task::Aggregate(calls), fields, plan.fields()[keys.len()..].into());
    let (schema, key_columns) = (schema_of(plan.columns()), Vec::from_iter(1..=keys.len()));
    Ok(rows.map(move |partition, batches| {
        let (kept, key_columns) = (Kept::default(), key_columns.clone());
        let batches = kept.watch(batches, move |batch| {
            Ok(filter_record_batch(&batch.project(&key_columns)?, batch.column(0).as_boolean())?)
        });
        let schema = schema.clone();
        let with_keys = move |results: RecordBatch| {
            let columns = kept.take(results.num_rows())?.columns().iter().chain(results.columns()).cloned().collect();
            batch_of(&schema, columns, results.num_rows())
        };
        Ok(Box::new(
            rebatch(runner.open(partition, batches)?, BATCH_ROWS, BATCH_BYTES).map(move |results| with_keys(results?)),
        ))
    }))
}

fn table_function(query: &Query, plan: &Plan, call: &Expr, table: Option<usize>, keys: &[Expr]) -> Result<Rows> {
    let input = &plan.inputs()[0];
    let passed_on: Vec<Expr> = input.columns().iter().map(Column::expr).collect();
    let projected = project(input, unnamed(call.args().iter().chain(&passed_on).chain(keys)));
    let sent = 1 + call.args().len();
    let width = projected.columns().len();
    let (rows, fields) = with_marks(query.execute(&projected)?, &projected, (width - keys.len()..width).collect());
    let results = [&[Field::new("", DataType::Long, false)], &plan.fields()[passed_on.len()..]].concat();
    let task = Task::Table { call: scalar_call(call, &mut 1)?, table };
    let runner = Runner::new(query, task, fields[..sent].into(), results.into());
    let (schema, passed_on) = (schema_of(plan.columns()), Vec::from_iter(sent..sent + passed_on.len()));
    Ok(rows.map(move |partition, batches| {
        let (kept, passed_on) = (Kept::default(), passed_on.clone());
        let batches = kept.watch(batches, move |batch| Ok(batch.project(&passed_on)?));
        let arguments = batches.map(move |batch| Ok(batch?.project(&Vec::from_iter(0..sent))?));
        let (schema, mut previous) = (schema.clone(), None);
        let join = move |results: Result<RecordBatch>| kept.join(&mut previous, &results?, &schema);
        Ok(Box::new(runner.open(partition, Box::new(arguments))?.map(join).filter_map(Result::transpose)))
    }))
}

/// A part of each batch that went to Python, kept to be put beside the results.
#[derive(Clone, Default)]
struct Kept(Arc<Mutex<VecDeque<RecordBatch>>>);

impl Kept {
    fn watch(&self, batches: Batches, part: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + 'static) -> Batches {
        let kept = self.clone();
        Box::new(batches.map(move |batch| {
            let batch = batch?;
            kept.0.lock().push_back(part(&batch)?);
            Ok(batch)
        }))
    }

    /// The first `rows` rows that have not been taken.
    fn take(&self, rows: usize) -> Result<RecordBatch> {
        let mut queue = self.0.lock();
        let all = concat_batches(queue[0].schema_ref(), queue.iter())?;
        *queue = [all.slice(rows, all.num_rows() - rows)].into();
        Ok(all.slice(0, rows))
    }

    /// Puts the input row that the first column of `results` names in that column's place. See [`Task::Table`].
    fn join(
        &self,
        previous: &mut Option<RecordBatch>,
        results: &RecordBatch,
        schema: &SchemaRef,
    ) -> Result<Option<RecordBatch>> {
        let mut queue = self.0.lock();
        if results.num_rows() == 0 {
            *previous = queue.pop_front();
            return Ok(None);
        }
        let sources: Vec<&RecordBatch> = previous.iter().chain(queue.front()).collect();
        let locate = |row: &i64| match usize::try_from(*row) {
            Ok(row) => (sources.len() - 1, row),
            Err(_) => (0, sources[0].num_rows() - 1),
        };
        let rows: Vec<_> = results.column(0).as_primitive::<Int64Type>().values().iter().map(locate).collect();
        let passed_on = (0..sources[0].num_columns()).map(|column| {
            Ok(interleave(&sources.iter().map(|batch| &**batch.column(column)).collect::<Vec<&dyn Array>>(), &rows)?)
        });
        let columns = passed_on.chain(results.columns()[1..].iter().cloned().map(Ok)).collect::<Result<_>>()?;
        batch_of(schema, columns, rows.len()).map(Some)
    }
}

/// Opens one task for each partition, and accounts for it in the query's report.
pub(super) struct Runner {
    task: Task,
    context: TaskContext,
}

impl Runner {
    pub fn new(query: &Query, task: Task, input: Fields, output: Fields) -> Runner {
        let report = Arc::new(Mutex::new(UdfReport { name: task.names(), ..UdfReport::default() }));
        query.recorder().add_udf(&report);
        Runner {
            task,
            context: TaskContext { query: query.clone(), partition: 0, input, output, reports: [report].into() },
        }
    }

    pub fn open(&self, partition: usize, input: Batches) -> Result<Batches> {
        let report = self.context.reports[0].clone();
        let input = input.inspect(move |batch| report.lock().rows += batch.as_ref().map_or(0, |b| b.num_rows() as u64));
        TaskContext { partition, ..self.context.clone() }.open(self.task.clone(), Box::new(input))
    }
}

/// The rows of `plan` with those together, in their order, whose `keys` columns are equal.
fn in_groups(query: &Query, plan: &Plan, keys: Range<usize>) -> Result<(Rows, Fields)> {
    let exprs: Vec<Expr> = plan.columns()[keys].iter().map(Column::expr).collect();
    let (rows, keys) = grouped(query, plan, &exprs)?;
    Ok(with_marks(rows, plan, keys))
}

/// Adds a first column that is true wherever the `keys` columns differ from those of the row before.
fn with_marks(rows: Rows, plan: &Plan, keys: Vec<usize>) -> (Rows, Fields) {
    let fields: Fields = [&[Field::new("", DataType::Boolean, false)], &*plan.fields()].concat().into();
    let schema = arrow_schema(&fields);
    let rows = rows.map(move |_, batches| {
        let (keys, schema, mut last_key) = (keys.clone(), schema.clone(), None::<RecordBatch>);
        let mut mark = move |batch: RecordBatch| {
            let (keys, rows) = (batch.project(&keys)?, batch.num_rows());
            let mut marks = vec![false; rows];
            equal_runs(keys.columns(), rows)?.into_iter().for_each(|run| marks[run.start] = true);
            if let Some(before) = last_key.replace(keys.slice(rows - 1, 1)) {
                let pair = concat_batches(keys.schema_ref(), [&before, &keys.slice(0, 1)])?;
                marks[0] = equal_runs(pair.columns(), 2)?.len() == 2;
            }
            let marks: ArrayRef = Arc::new(BooleanArray::from(marks));
            batch_of(&schema, [&[marks], batch.columns()].concat(), rows)
        };
        let with_rows = batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        Ok(Box::new(with_rows.map(move |batch| mark(batch?))))
    });
    (rows, fields)
}

/// `call` with its arguments in the columns from `next` on, which moves past them.
pub(super) fn scalar_call(call: &Expr, next: &mut usize) -> Result<ScalarCall> {
    let ExprKind::Python(python) = call.kind() else { return Err(Error::internal("Not a Python call.")) };
    let first = std::mem::replace(next, *next + call.args().len());
    Ok(ScalarCall { call: python.clone(), arguments: (first..*next).collect() })
}

fn project(input: &Plan, named: Vec<(Arc<str>, Expr)>) -> Plan {
    let (columns, exprs) = named.into_iter().map(|(name, expr)| (Column::holding(name, &expr), expr)).unzip();
    Plan::new(Operator::Project(exprs), vec![input.clone()], columns)
}

fn unnamed<'a>(exprs: impl Iterator<Item = &'a Expr>) -> Vec<(Arc<str>, Expr)> {
    exprs.map(|expr| (Arc::default(), expr.clone())).collect()
}
