//! What a stage reads. From files and from the cache it takes columns in whatever form is cheapest.

use arrow::array::new_empty_array;
use firesteel_files::{Leaves, Predicate, ScanRequest, Split, Test};
use firesteel_functions::{Comparison, Expr};
use firesteel_ir::{Builder, Program};
use firesteel_plan::{Operator, Plan};
use firesteel_types::{DataType, Error, Result};
use firesteel_values::{BoundColumn, Input, Parts};

use super::{Sink, Stage, Step};
use crate::chunk::{Chunk, Chunks};
use crate::parallel::cores;
use crate::rows::{Form, lazily};

/// Enough for the cores to finish together, and few enough that their partial results cost nothing.
const CACHE_RUNS_PER_CORE: usize = 8;

/// One partition of input.
pub(crate) struct Source {
    pub chunks: Chunks,
    /// The same rows with the leaves that the kernel does not read, which CPython might.
    whole: Option<Split>,
}

impl Source {
    pub fn of(chunks: Chunks) -> Source {
        Source { chunks, whole: None }
    }

    pub(super) fn has_every_leaf(&self) -> bool {
        self.whole.is_none()
    }

    /// The rows after the first `done`, of which `unfinished` are those already taken from `chunks`.
    pub(super) fn resume(self, mut done: usize, unfinished: Chunk) -> Source {
        let Some(whole) = self.whole else {
            return Source::of(Box::new(std::iter::once(Ok(unfinished)).chain(self.chunks)));
        };
        Source::of(Box::new(read(whole).map(move |chunk| {
            let chunk = chunk?;
            let skipped = done.min(chunk.rows);
            done -= skipped;
            Ok(chunk.slice(skipped..chunk.rows))
        })))
    }
}

impl Default for Source {
    fn default() -> Source {
        Source::of(Box::new(std::iter::empty()))
    }
}

fn read(split: Split) -> Chunks {
    Chunk::all_of(lazily(move || split.read()))
}

impl Stage {
    pub(super) fn sources(&self, plan: &Plan) -> Result<Vec<Source>> {
        let partitions = match plan.operator() {
            Operator::Scan { table, fields } if self.query.config().native() => {
                let request = self.scan_request(fields)?;
                let is_pruned = request.columns.iter().any(|(_, leaves)| *leaves != Leaves::All);
                let may_replay = self.steps.iter().any(|step| matches!(step, Step::Udfs(_)));
                let whole = ScanRequest {
                    columns: fields.iter().map(|field| (*field, Leaves::All)).collect(),
                    ..request.clone()
                };
                let mut whole = if is_pruned && may_replay { table.scan(&whole)? } else { Vec::new() }.into_iter();
                return Ok(table
                    .scan(&request)?
                    .into_iter()
                    .map(|split| Source { chunks: read(split), whole: whole.next() })
                    .collect());
            }
            Operator::Cached { table, fields } if self.ignores_partitions() => {
                self.query.cached(table)?.runs(fields, cores() * CACHE_RUNS_PER_CORE)
            }
            Operator::Cached { table, fields } => self.query.cached(table)?.partitions(fields),
            _ => self.query.execute_as(plan, Form::Any)?.partitions.into_iter().map(Chunk::all_of).collect(),
        };
        Ok(partitions.into_iter().map(Source::of).collect())
    }

    pub(super) fn ignores_partitions(&self) -> bool {
        let Sink::Aggregate(aggregation) = &self.sink else { return false };
        self.steps.iter().flat_map(Step::exprs).chain(aggregation.exprs()).all(Expr::is_deterministic)
    }

    /// The kernel for input that may have NULLs anywhere, and what it reads of each column.
    pub(super) fn general_kernel(&self) -> Result<Option<(Program, Vec<Parts>)>> {
        let b = Builder::default();
        let input = |data_type: &DataType| {
            Ok(Input::new(
                &b,
                &BoundColumn::new(&new_empty_array(&data_type.to_arrow()), &data_type.shape(), true)?.layout,
            ))
        };
        let inputs = self.input.iter().map(|column| input(&column.field.data_type)).collect::<Result<Vec<_>>>()?;
        if self.emit(&b, &inputs)?.is_none() {
            return Ok(None);
        }
        let program = b.finish().map_err(Error::internal)?;
        let parts = Input::parts_read(&inputs, &program.code);
        Ok(Some((program, parts)))
    }

    /// The leaves to read are those whose loads survive in the kernel.
    pub(super) fn scan_request(&self, fields: &[usize]) -> Result<ScanRequest> {
        let mut passed_on = vec![false; fields.len()];
        self.output.iter().filter_map(|(_, origin)| *origin).for_each(|origin| passed_on[origin] = true);
        let types = || self.input.iter().map(|column| &column.field.data_type).zip(&passed_on);
        let can_prune = types().any(|(data_type, passed_on)| data_type.is_nested() && !passed_on);
        let parts = if can_prune { self.general_kernel()?.map(|(_, parts)| parts) } else { None };
        let leaves = types().enumerate().map(|(index, (data_type, passed_on))| match &parts {
            Some(parts) if !passed_on => leaves_of(&parts[index], data_type),
            _ => Leaves::All,
        });
        let filters =
            self.steps.iter().map_while(|step| if let Step::Filter(condition) = step { Some(condition) } else { None });
        let is_text = |data_type: &DataType| matches!(data_type, DataType::String | DataType::Binary);
        Ok(ScanRequest {
            columns: fields.iter().copied().zip(leaves).collect(),
            predicates: filters
                .flat_map(Expr::conjuncts)
                .filter_map(|conjunct| self.predicate(&conjunct, fields))
                .collect(),
            for_kernel: self.form == Form::Any
                || !types().any(|(data_type, passed_on)| *passed_on && data_type.contains(&is_text)),
        })
    }

    fn predicate(&self, condition: &Expr, fields: &[usize]) -> Option<Predicate> {
        let literal = |expr: &Expr| expr.as_literal().filter(|value| !value.is_null()).cloned();
        let args = condition.args();
        let (tested, test) = if let Some((comparison, left, right)) = condition.as_comparison() {
            let (comparison, tested, value) = match literal(right) {
                Some(value) => (comparison, left, value),
                None => (comparison.flipped(), right, literal(left)?),
            };
            let test = match comparison {
                Comparison::Less => Test::Less(value),
                Comparison::LessOrEqual => Test::LessOrEqual(value),
                Comparison::Greater => Test::Greater(value),
                Comparison::GreaterOrEqual => Test::GreaterOrEqual(value),
                _ => Test::In(vec![value]),
            };
            (tested, test)
        } else {
            match condition.as_call()?.name() {
                "in" => (&args[0], Test::In(args[1..].iter().map(literal).collect::<Option<_>>()?)),
                "isnull" => (&args[0], Test::IsNull),
                "isnotnull" => (&args[0], Test::IsNotNull),
                "not" => {
                    let Predicate { path, test: Test::In(mut values) } = self.predicate(&args[0], fields)? else {
                        return None;
                    };
                    let is_plain_equality = matches!(args[0].as_comparison(), Some((Comparison::Equal, ..)));
                    return Some(Predicate { path, test: Test::NotEqual(values.pop().filter(|_| is_plain_equality)?) });
                }
                _ => return None,
            }
        };
        Some(Predicate { path: self.path_of(tested, fields)?, test })
    }

    fn path_of(&self, expr: &Expr, fields: &[usize]) -> Option<Vec<usize>> {
        match expr.as_field() {
            Some((parent, field)) => Some([self.path_of(parent, fields)?, vec![field]].concat()),
            None => Some(vec![fields[self.input.iter().position(|column| Some(column.id) == expr.as_column())?]]),
        }
    }
}

fn leaves_of(parts: &Parts, data_type: &DataType) -> Leaves {
    match (data_type, data_type.element()) {
        _ if !data_type.is_nested() => Leaves::All,
        _ if !parts.children.iter().any(Parts::any) => Leaves::Outline,
        (DataType::Struct(fields), _) => {
            let read = parts.children.iter().zip(fields.iter()).enumerate().filter(|(_, (parts, _))| parts.any());
            Leaves::Fields(read.map(|(index, (parts, field))| (index, leaves_of(parts, &field.data_type))).collect())
        }
        (_, Some(element)) => Leaves::Elements(Box::new(leaves_of(&parts.children[0], &element))),
        (_, None) => Leaves::All,
    }
}
