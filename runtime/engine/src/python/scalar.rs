//! Scalar UDFs outside a fused kernel. Those that compile try their own kernel and leave CPython
//! only the rows that it cannot answer; the others share one trip to a worker.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, MutableArrayData, RecordBatch, make_array};
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::datatypes::{DataType, SchemaRef};
use firesteel_functions::{Column, Expr, ExprKind, PythonCall};
use firesteel_ir::{Builder, Catch};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{Batches, Error, Field, Result};
use firesteel_values::{Input, Output, Slot, Value};
use parking_lot::Mutex;

use super::{CompiledUdf, ScalarCall, Task, TaskContext};
use crate::chunk::Chunk;
use crate::kernel::{Variants, finish_arrays, take_buffers};
use crate::report::Entry;
use crate::rows::{Rows, batch_of, rebatch, schema_of};
use crate::stage::Projection;
use crate::{Query, UdfReport};

/// One call, and the column that it makes.
#[derive(Clone)]
pub(crate) struct Udf {
    pub column: Column,
    pub expr: Expr,
    /// Or why it stays in Python.
    pub compiled: Result<Arc<dyn CompiledUdf>, String>,
    pub report: Entry<UdfReport>,
}

impl Udf {
    /// The calls of an `Operator::PythonScalar`.
    pub fn all_of(query: &Query, plan: &Plan) -> Vec<Udf> {
        let Operator::PythonScalar(calls) = plan.operator() else { return Vec::new() };
        let columns = &plan.columns()[plan.columns().len() - calls.len()..];
        columns.iter().zip(calls).map(|(column, expr)| Udf::new(query, column, expr)).collect()
    }

    fn new(query: &Query, column: &Column, expr: &Expr) -> Udf {
        let (config, call) = (query.config(), call_of(expr));
        let types: Vec<_> = expr.args().iter().map(|argument| argument.data_type().clone()).collect();
        let compiled = match (config.native(), config.compile_udfs()) {
            (false, _) => Err("spark.native.enabled is false".to_owned()),
            (_, false) => Err("spark.firesteel.udf.compile is false".to_owned()),
            _ => query.engine().python().compile(call, &types, config),
        };
        let name = call
            .chain
            .iter()
            .map(|udf| udf.name.clone())
            .reduce(|inner, outer| format!("{outer}({inner})"))
            .unwrap_or_default();
        let report = UdfReport {
            name,
            compiled: compiled.is_ok(),
            reason: compiled.as_ref().err().cloned(),
            ..UdfReport::default()
        };
        Udf { column: column.clone(), expr: expr.clone(), compiled, report: Entry::new(report.into()) }
    }

    pub fn emit(&self, b: &Builder, arguments: &[Value], nulls_exact: bool) -> Result<Value, String> {
        self.compiled.as_ref().map_err(Clone::clone)?.emit(b, arguments, nulls_exact)
    }

    fn count_replays(&self, rows: usize) {
        let mut report = self.report.lock();
        report.rows_replayed += rows as u64;
        report.reason = report.reason.take().or_else(|| Some(self.compiled.as_ref().ok()?.gap()?.to_owned()));
    }

    /// Whether the function can tell where one batch ends and the next begins.
    pub fn sees_batches(&self) -> bool {
        !call_of(&self.expr).chain.iter().all(|udf| udf.eval_type.is_by_row())
    }
}

fn call_of(expr: &Expr) -> &PythonCall {
    let ExprKind::Python(call) = expr.kind() else { unreachable!("the optimizer puts only calls here") };
    call
}

pub(crate) fn execute(query: &Query, plan: &Plan) -> Result<Rows> {
    let input = &plan.inputs()[0];
    let (rows, udfs) = (query.execute(input)?, Udf::all_of(query, plan));
    udfs.iter().for_each(|udf| query.recorder().add_udf(&udf.report));
    let stage = Arc::new(ScalarStage::new(query, input.columns(), udfs));
    Ok(rows.map(move |partition, batches| stage.run(partition, batches)))
}

/// Adds a column to its input for each UDF.
pub(crate) struct ScalarStage {
    query: Query,
    udfs: Vec<Udf>,
    /// The calls that stay in Python, if there are any.
    interpreted: Option<Trip>,
    compiled: Vec<Attempt>,
    schema: SchemaRef,
}

/// Some calls, with what CPython needs to answer them.
struct Trip {
    udfs: Vec<Udf>,
    arguments: Projection,
    calls: Vec<ScalarCall>,
    argument_fields: Vec<Field>,
}

/// A compiled call. Its kernel gives the values, and whether each row must replay.
struct Attempt {
    trip: Trip,
    variants: Variants<Result<[Output; 2], String>>,
}

impl ScalarStage {
    pub fn new(query: &Query, input: &[Column], udfs: Vec<Udf>) -> ScalarStage {
        let (compiled, interpreted): (Vec<Udf>, Vec<Udf>) = udfs.iter().cloned().partition(|udf| udf.compiled.is_ok());
        let attempt = |udf: Udf| {
            let trip = Trip::new(query, input, vec![udf]);
            Attempt {
                variants: Variants::exact(trip.argument_fields.iter().map(|field| field.data_type.shape())),
                trip,
            }
        };
        ScalarStage {
            query: query.clone(),
            interpreted: (!interpreted.is_empty()).then(|| Trip::new(query, input, interpreted)),
            compiled: compiled.into_iter().map(attempt).collect(),
            schema: schema_of(&input.iter().chain(udfs.iter().map(|udf| &udf.column)).cloned().collect::<Vec<_>>()),
            udfs,
        }
    }

    pub fn run(self: &Arc<Self>, partition: usize, mut input: Batches) -> Result<Batches> {
        let keeps_batches = self.udfs.iter().any(|udf| udf.compiled.is_ok() && udf.sees_batches());
        if keeps_batches {
            input = rebatch(input, self.query.config().max_records_per_batch(), usize::MAX);
        }
        let stage = self.clone();
        let Some(trip) = &self.interpreted else {
            return Ok(Box::new(input.map(move |batch| stage.complete(partition, &batch?, Vec::new()))));
        };
        // The worker takes input ahead of its answers. Rows wait here for theirs, and go on as soon as they have them.
        let waiting = Arc::new(Mutex::new(VecDeque::new()));
        let (sent, sender) = (waiting.clone(), self.clone());
        let arguments =
            input.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)).map(move |batch| {
                let batch = batch?;
                sent.lock().push_back(batch.clone());
                sender.interpreted.as_ref().expect("checked above").arguments(&batch)
            });
        let mut answers = trip.open(&self.query, partition, Box::new(arguments))?;
        let mut answered: Vec<RecordBatch> = Vec::new();
        let mut next = move || loop {
            let have = answered.iter().map(RecordBatch::num_rows).sum::<usize>();
            let is_ready = |batch: &mut RecordBatch| have >= if keeps_batches { batch.num_rows() } else { 1 };
            let ready = waiting.lock().pop_front_if(is_ready);
            if let Some(batch) = ready {
                let (rows, all) = (have.min(batch.num_rows()), concat_batches(&answered[0].schema(), &answered)?);
                answered = Vec::from_iter((have > rows).then(|| all.slice(rows, have - rows)));
                if rows < batch.num_rows() {
                    waiting.lock().push_front(batch.slice(rows, batch.num_rows() - rows));
                }
                let results = all.slice(0, rows).columns().to_vec();
                return stage.complete(partition, &batch.slice(0, rows), results).map(Some);
            }
            match answers.next().transpose()? {
                Some(answer) => answered.extend((answer.num_rows() > 0).then_some(answer)),
                None if have == 0 && waiting.lock().is_empty() => return Ok(None),
                None => return Err(Error::internal("a UDF's answers do not match its rows")),
            }
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    /// `interpreted` holds the results of the calls that stayed in Python.
    fn complete(&self, partition: usize, batch: &RecordBatch, interpreted: Vec<ArrayRef>) -> Result<RecordBatch> {
        let (mut interpreted, mut compiled) = (interpreted.into_iter(), self.compiled.iter());
        let mut columns = batch.columns().to_vec();
        for udf in &self.udfs {
            udf.report.lock().rows += batch.num_rows() as u64;
            let result = match udf.compiled {
                Ok(_) => compiled.next().map(|attempt| attempt.evaluate(&self.query, partition, batch)).transpose()?,
                Err(_) => interpreted.next(),
            };
            columns.extend(result);
        }
        batch_of(&self.schema, columns, batch.num_rows())
    }
}

impl Trip {
    fn new(query: &Query, input: &[Column], udfs: Vec<Udf>) -> Trip {
        let mut arguments: Vec<Expr> = Vec::new();
        let mut position = |argument: &Expr| {
            arguments.iter().position(|known| known == argument).unwrap_or_else(|| {
                arguments.push(argument.clone());
                arguments.len() - 1
            })
        };
        let call = |udf: &Udf| ScalarCall {
            call: call_of(&udf.expr).clone(),
            arguments: udf.expr.args().iter().map(&mut position).collect(),
        };
        let calls = udfs.iter().map(call).collect();
        let field =
            |(index, argument): (usize, &Expr)| Field::new(format!("_{index}"), argument.data_type().clone(), true);
        let argument_fields = arguments.iter().enumerate().map(field).collect();
        Trip { udfs, arguments: Projection::new(query, input, &arguments), calls, argument_fields }
    }

    fn arguments(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.arguments.apply(batch)
    }

    fn open(&self, query: &Query, partition: usize, arguments: Batches) -> Result<Batches> {
        let output = self.udfs.iter().map(|udf| udf.column.field.clone()).collect();
        let (input, reports) = (self.argument_fields.clone().into(), self.udfs.iter().map(|udf| udf.report.clone()));
        let context = TaskContext { query: query.clone(), partition, input, output, reports: reports.collect() };
        context.open(Task::Scalar(self.calls.clone()), arguments)
    }
}

impl Attempt {
    fn evaluate(&self, query: &Query, partition: usize, batch: &RecordBatch) -> Result<ArrayRef> {
        let (udf, arguments, rows) = (&self.trip.udfs[0], self.trip.arguments(batch)?, batch.num_rows());
        let bound = self.variants.bind(query, &Chunk::of(&arguments), |b, inputs| self.emit(b, inputs))?;
        let outputs = match &bound.kernel.made {
            Ok(outputs) => outputs,
            Err(reason) => {
                udf.report.lock().reason = Some(reason.clone());
                return self.replay(query, partition, arguments);
            }
        };
        let mut machine = query.machine(partition);
        bound.run(&mut machine).map_err(|halt| query.halted(halt))?;
        let [values, replays] = &finish_arrays(outputs, &take_buffers(&mut machine), rows)?[..] else {
            unreachable!("two outputs")
        };
        let replays = BooleanArray::from(replays.to_data());
        if replays.true_count() == 0 {
            return Ok(values.clone());
        }
        if udf.compiled.as_ref().is_ok_and(|compiled| compiled.replays_whole_batch()) {
            return self.replay(query, partition, arguments);
        }
        let patches = self.replay(query, partition, filter_record_batch(&arguments, &replays)?)?;
        let sides = [values.to_data(), patches.to_data()];
        let (mut patched, mut done, mut used) = (MutableArrayData::new(sides.iter().collect(), false, rows), 0, 0);
        for (start, end) in replays.values().set_slices() {
            patched.try_extend(0, done, start)?;
            patched.try_extend(1, used, used + end - start)?;
            (done, used) = (end, used + end - start);
        }
        patched.try_extend(0, done, rows)?;
        Ok(make_array(patched.freeze()))
    }

    fn emit(&self, b: &Builder, inputs: &[Input]) -> Result<Result<[Output; 2], String>> {
        let udf = &self.trip.udfs[0];
        let result_type = &udf.column.field.data_type;
        let arguments: Vec<Value> =
            self.trip.calls[0].arguments.iter().map(|position| inputs[*position].read(b, b.row())).collect();
        let (result, replays) = (Slot::holding(b, &Value::null(b, &result_type.shape())), b.var(true));
        let built = b.block(|replayed| {
            result.set(b, &b.catching(Catch::Replays, replayed, || udf.emit(b, &arguments, true))?);
            b.set(replays, false);
            Ok(())
        });
        let outputs = [Output::new(b, &result_type.to_arrow())?, Output::new(b, &DataType::Boolean)?];
        outputs[0].write(b, &result.get(b));
        outputs[1].write(b, &Value::of(b, b.get(replays)));
        Ok(built.map(|()| outputs))
    }

    fn replay(&self, query: &Query, partition: usize, arguments: RecordBatch) -> Result<ArrayRef> {
        self.trip.udfs[0].count_replays(arguments.num_rows());
        let answers =
            self.trip.open(query, partition, Box::new(std::iter::once(Ok(arguments))))?.collect::<Result<Vec<_>>>()?;
        Ok(arrow::compute::concat(&answers.iter().map(|answer| answer.column(0).as_ref()).collect::<Vec<_>>())?)
    }
}
