//! A plan as text, in the user's own column names: what is read, what is fused, and what stays in Python.

use std::fmt::Write;

use firesteel_files::Leaves;
use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_optimizer::optimize;
use firesteel_plan::{Accumulation, Operator, Plan, SortKey};
use firesteel_types::{DataType, ExplainMode, Result, with_stack};
use foldhash::HashMap;

use crate::Query;
use crate::python::scalar::Udf;
use crate::stage::Fused;

/// Deeper operators are not indented further, so that the text stays linear in the plan.
const MAX_INDENT: usize = 60;

impl Query {
    pub fn explain(&self, plan: &Plan, mode: ExplainMode) -> Result<String> {
        let optimized = optimize(plan, self.config())?;
        let mut printer =
            Printer { query: self, mode, names: HashMap::default(), text: String::new(), shows_stages: false };
        if mode == ExplainMode::Extended {
            printer.section("Analyzed Logical Plan", plan)?;
            printer.section("Optimized Logical Plan", &optimized)?;
        }
        printer.shows_stages = true;
        printer.section("Physical Plan", &optimized)?;
        Ok(printer.text)
    }

    /// A line for each operator of each list.
    pub(crate) fn describe(&self, lists: Vec<&[Plan]>) -> Vec<Vec<String>> {
        let columns = lists.iter().copied().flatten().flat_map(Plan::columns);
        let names = columns.map(|column| (column.id, column.field.name.to_string())).collect();
        let printer =
            Printer { query: self, mode: ExplainMode::Simple, names, text: String::new(), shows_stages: false };
        let line = |plan: &Plan| format!("{} {}", name_of(plan.operator()), printer.detail(plan));
        lists.iter().map(|plans| plans.iter().map(line).collect()).collect()
    }
}

pub(crate) fn name_of(operator: &Operator) -> &'static str {
    match operator {
        Operator::Local(_) => "LocalRelation",
        Operator::Range { .. } => "Range",
        Operator::Scan { .. } => "Scan",
        Operator::Cached { .. } => "InMemoryTableScan",
        Operator::Project(_) => "Project",
        Operator::Filter(_) => "Filter",
        Operator::Explode { .. } => "Explode",
        Operator::Expand(_) => "Expand",
        Operator::Aggregate { .. } => "Aggregate",
        Operator::Window { .. } => "Window",
        Operator::Join { .. } => "Join",
        Operator::Dependent(_) => "Subquery",
        Operator::Union => "Union",
        Operator::Sort(_) => "Sort",
        Operator::Limit { .. } => "Limit",
        Operator::Tail(_) => "Tail",
        Operator::Repartition(_) => "Repartition",
        Operator::SortWithinPartitions(_) => "SortWithinPartitions",
        Operator::Observe { .. } => "Observe",
        Operator::PythonScalar(_) => "UDF",
        Operator::PythonMap(_) => "PythonMap",
        Operator::PythonGroups { .. } => "PythonGroups",
        Operator::PythonAggregate { .. } => "PythonAggregate",
        Operator::PythonTable { .. } => "PythonTableFunction",
    }
}

struct Printer<'a> {
    query: &'a Query,
    mode: ExplainMode,
    names: HashMap<ColumnId, String>,
    text: String,
    shows_stages: bool,
}

impl Printer<'_> {
    fn section(&mut self, title: &str, plan: &Plan) -> Result<()> {
        let mut pending = vec![plan];
        while let Some(plan) = pending.pop() {
            self.names.extend(plan.columns().iter().map(|column| (column.id, column.field.name.to_string())));
            pending.extend(plan.inputs());
        }
        let separator = if self.text.is_empty() { "" } else { "\n" };
        self.line(0, &format!("{separator}== {title} =="));
        self.plan(plan, 0)
    }

    fn plan(&mut self, plan: &Plan, depth: usize) -> Result<()> {
        with_stack(|| match self.shows_stages.then(|| Fused::ending_at(self.query, plan)).flatten() {
            Some(fused) if fused.computes(self.query) => self.stage(&fused, depth),
            _ => {
                self.operator(plan, depth, "");
                plan.inputs().iter().try_for_each(|input| self.plan(input, depth + 1))
            }
        })
    }

    fn stage(&mut self, fused: &Fused, depth: usize) -> Result<()> {
        self.line(depth, &format!("Kernel stage on {}", fused.device(self.query)?));
        fused.operators.iter().for_each(|plan| self.operator(plan, depth, "| "));
        if self.mode == ExplainMode::Codegen {
            let code = fused.code(self.query)?;
            code.lines().for_each(|line| self.line(depth, &format!("|   {line}")));
        }
        let Operator::Scan { table, fields } = fused.source.operator() else {
            return self.plan(&fused.source, depth + 1);
        };
        let request = fused.scan_request(self.query, fields)?;
        let mut read = Vec::new();
        for (column, (_, leaves)) in fused.source.columns().iter().zip(&request.columns) {
            leaf_names(&column.field.name, &column.field.data_type, leaves, &mut read);
        }
        let skipping = if request.predicates.is_empty() { "" } else { ", skipping by the filter" };
        self.line(depth + 1, &format!("Scan {table} [{}]{skipping}{}", read.join(", "), self.size_of(&fused.source)));
        Ok(())
    }

    fn operator(&mut self, plan: &Plan, depth: usize, margin: &str) {
        let line = format!("{margin}{} {}{}", name_of(plan.operator()), self.detail(plan), self.size_of(plan));
        self.line(depth, line.trim_end());
        if self.mode == ExplainMode::Formatted {
            let columns = list(plan.columns(), |column| format!("{}: {}", column.field.name, column.field.data_type));
            self.line(depth, &format!("{margin}  Output: {columns}"));
        }
    }

    fn detail(&self, plan: &Plan) -> String {
        let columns = plan.columns();
        let names = |columns: &[Column]| list(columns, |column| column.field.name.to_string());
        let exprs = |exprs: &[Expr]| list(exprs, |expr| self.expr(expr));
        match plan.operator() {
            Operator::Local(_) | Operator::Cached { .. } => names(columns),
            Operator::Range { start, end, step, .. } => format!("({start}, {end}, step={step})"),
            Operator::Scan { table, .. } => format!("{table} {}", names(columns)),
            Operator::Project(computed) => {
                list(columns.iter().zip(computed), |(column, expr)| self.named(column, self.expr(expr)))
            }
            Operator::Filter(condition) => self.expr(condition),
            Operator::Explode { list, outer } => format!("{}{}", if *outer { "outer " } else { "" }, self.expr(list)),
            Operator::Expand(projections) => list(projections, |projection| exprs(projection)),
            Operator::Aggregate { keys, accumulations } => {
                let by = if keys.is_empty() { String::new() } else { format!(" by {}", exprs(keys)) };
                list(accumulations, |accumulation| self.accumulation(accumulation)) + &by
            }
            Operator::Window { partition, order, calls } => {
                format!(
                    "{} by {} order {}",
                    names(&columns[columns.len() - calls.len()..]),
                    exprs(partition),
                    self.order(order)
                )
            }
            Operator::Join { kind, condition } => {
                format!("{kind:?}{}", condition.as_ref().map_or(String::new(), |on| format!(" on {}", self.expr(on))))
            }
            Operator::Sort(order) | Operator::SortWithinPartitions(order) => self.order(order),
            Operator::Limit { skip, fetch } => {
                format!("{} from row {skip}", fetch.map_or("all".to_owned(), |rows| rows.to_string()))
            }
            Operator::Tail(rows) => rows.to_string(),
            Operator::Observe { name } => name.clone(),
            Operator::PythonScalar(_) => list(Udf::all_of(self.query, plan), |udf| match &udf.compiled {
                Ok(compiled) => {
                    let gap = compiled.gap().map_or(String::new(), |gap| format!(", but replays at {gap}"));
                    format!("{}: compiled{gap}", self.expr(&udf.expr))
                }
                Err(reason) => format!("{}: in Python, {reason}", self.expr(&udf.expr)),
            }),
            Operator::PythonMap(function) | Operator::PythonGroups { function, .. } => function.name.clone(),
            Operator::PythonAggregate { keys, calls } => format!("{} by {}", exprs(calls), exprs(keys)),
            Operator::PythonTable { call, .. } => self.expr(call),
            Operator::Dependent(_) | Operator::Union | Operator::Repartition(_) => String::new(),
        }
    }

    fn size_of(&self, plan: &Plan) -> String {
        match plan.operator() {
            Operator::Scan { table, .. } if self.mode == ExplainMode::Cost => {
                let estimate = table.estimate();
                format!(", about {} rows in {:.1} MB", estimate.rows, estimate.bytes as f64 / 1e6)
            }
            _ => String::new(),
        }
    }

    fn accumulation(&self, Accumulation { accumulator, argument, filter, distinct }: &Accumulation) -> String {
        let filter = filter.as_ref().map_or(String::new(), |filter| format!(" where {}", self.expr(filter)));
        let name = format!("{accumulator:?}").to_lowercase();
        format!("{name}({}{}{filter})", if *distinct { "distinct " } else { "" }, self.expr(argument))
    }

    fn order(&self, keys: &[SortKey]) -> String {
        list(keys, |key| format!("{} {}", self.expr(&key.expr), if key.descending { "DESC" } else { "ASC" }))
    }

    fn named(&self, column: &Column, value: String) -> String {
        if value == *column.field.name { value } else { format!("{value} AS {}", column.field.name) }
    }

    fn expr(&self, expr: &Expr) -> String {
        expr.explain(&|id| self.names.get(&id).cloned().unwrap_or_default())
    }

    fn line(&mut self, depth: usize, text: &str) {
        _ = writeln!(self.text, "{:indent$}{text}", "", indent = depth.min(MAX_INDENT) * 2);
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, describe: impl Fn(T) -> String) -> String {
    format!("[{}]", items.into_iter().map(describe).collect::<Vec<_>>().join(", "))
}

fn leaf_names(path: &str, data_type: &DataType, leaves: &Leaves, names: &mut Vec<String>) {
    match (leaves, data_type, data_type.element()) {
        (Leaves::Fields(read), DataType::Struct(fields), _) => {
            read.iter().for_each(|(index, leaves)| {
                leaf_names(&format!("{path}.{}", fields[*index].name), &fields[*index].data_type, leaves, names)
            });
        }
        (Leaves::Elements(leaves), _, Some(element)) => leaf_names(path, &element, leaves, names),
        (Leaves::Outline, ..) => names.push(format!("{path} (outline)")),
        _ => names.push(path.to_owned()),
    }
}
