//! Turning rows into columns and back: pivot, unpivot and transpose.

use std::sync::Arc;

use firesteel_functions::{Column, Expr, fold};
use firesteel_plan::{Operator, Plan, SortKey};
use firesteel_syntax::{Expression, Pivot, Relation, Unpivot};
use firesteel_types::{DataType, Datum, Error, Field, Result, Shape, quote_name};
use foldhash::HashMap;

use crate::analyzed::{Analyzed, Output};
use crate::block::{Block, Cells, Clause, Value, exprs_of};
use crate::builtins::Builtins;
use crate::errors::quoted_type;
use crate::scope::Scope;
use crate::{Analyzer, plans};

/// From this many values on, a pivot searches for a row's column instead of testing each.
const FEWEST_PLACED: usize = 8;

impl Analyzer<'_> {
    pub(super) fn pivot(&mut self, pivot: &Pivot, plan_id: Option<i64>) -> Result<Analyzed> {
        let input = self.relation(&pivot.input)?;
        self.pivot_over(&input, pivot, plan_id)
    }

    pub(super) fn pivot_over(&mut self, input: &Analyzed, pivot: &Pivot, plan_id: Option<i64>) -> Result<Analyzed> {
        let values = self.pivot_values(input, pivot, plan_id)?;
        let mut block = self.block(input, Clause::GroupBy);
        let column = block.value(&pivot.column)?;
        let keys = pivot.keys.as_ref().map(|keys| block.values(keys)).transpose()?;
        let cells = block.pivot_cells(&pivot.aggregates)?;
        let keys = keys.unwrap_or_else(|| {
            let used = plans::columns_read(cells.inputs().chain([&column.expr]));
            input.attributes().iter().filter(|it| !used.contains(&it.column.id)).map(Value::of).collect()
        });
        let is_placed =
            values.len() >= FEWEST_PLACED && matches!(column.expr.data_type().shape(), Shape::Int | Shape::Bytes);
        let cells = match cells.are_numbers_or_booleans() {
            true => cells,
            false if is_placed && cells.are_values_of_rows() => block.cells_without_nulls(&cells),
            false => return spread(block, keys, &column.expr, values, &cells),
        };
        // Like Spark, first aggregate by the pivot column too. A cell with no rows is then NULL, even for a count.
        let width = keys.len();
        let grouped = block.finish_cells([keys, vec![column]].concat(), cells)?;
        let columns: Vec<_> = grouped.attributes().iter().map(Value::of).collect();
        let (keys, column, cells) = (columns[..width].to_vec(), &columns[width].expr, &columns[width + 1..]);
        let mut block = self.block(&grouped, Clause::Select);
        if is_placed {
            return place(block, keys, column, values, cells);
        }
        let cells = block.finished_cells(cells)?;
        spread(block, keys, column, values, &cells)
    }

    /// Each value with the name of its column.
    fn pivot_values(&mut self, input: &Analyzed, pivot: &Pivot, plan_id: Option<i64>) -> Result<Vec<(String, Expr)>> {
        let values = match pivot.values.as_slice() {
            [] => self.distinct_values(input, &pivot.column, plan_id)?,
            values => values.iter().map(|value| self.standalone(value)).collect::<Result<_>>()?,
        };
        let labelled = |value: Value| {
            let Some(label) = fold(&self.builtins.cast(value.expr.clone(), &DataType::String)?)? else {
                let message = format!("Literal expressions required for pivot values, found \"{}\".", value.text);
                return Err(Error::analysis("NON_LITERAL_PIVOT_VALUES", message));
            };
            Ok((value.name.as_deref().or(label.as_str()).unwrap_or("null").to_owned(), value.expr))
        };
        values.into_iter().map(labelled).collect()
    }

    fn distinct_values(&mut self, input: &Analyzed, column: &Expression, plan_id: Option<i64>) -> Result<Vec<Value>> {
        let mut block = self.block(input, Clause::GroupBy);
        let column = block.value(column)?;
        let data_type = column.expr.data_type().clone();
        let distinct = block.finish_aggregate(vec![column.clone()], vec![column.clone()])?;
        let rows = self.sorted_rows(distinct.plan, "spark.sql.pivotMaxValues", plan_id)?.map_err(|limit| {
            let message = format!(
                "The pivot column \"{}\" has more than {limit} distinct values. Set spark.sql.pivotMaxValues higher.",
                column.text
            );
            Error::analysis("", message)
        })?;
        Ok(rows.iter().map(|row| Value::new(Expr::literal(row[0].clone(), data_type.clone()), String::new())).collect())
    }

    /// The plan's rows in the order of its first column, or the limit that `setting` gives if there are more.
    fn sorted_rows(&self, plan: Plan, setting: &str, plan_id: Option<i64>) -> Result<Result<Arc<[Vec<Datum>]>, usize>> {
        let limit = self.limit(setting);
        let order = vec![SortKey { expr: plan.columns()[0].expr(), descending: false, nulls_first: true }];
        let sorted = plans::then(plan, Operator::Sort(order));
        let limited = plans::then(sorted, Operator::Limit { skip: 0, fetch: Some(limit.saturating_add(1)) });
        let rows = self.catalog.memory.rows.get_or_find(plan_id, || self.rows(&limited).map(Arc::from))?;
        Ok(if rows.len() > limit { Err(limit) } else { Ok(rows) })
    }

    pub(super) fn unpivot(&mut self, unpivot: &Unpivot) -> Result<Analyzed> {
        let input = self.relation(&unpivot.input)?;
        let builtins = self.builtins;
        let mut block = self.block(&input, Clause::Other("UNPIVOT"));
        let ids = unpivot.ids.as_ref().map(|ids| block.values(ids)).transpose()?;
        let mut groups = vec![];
        for (columns, label) in unpivot.values.iter().flatten() {
            match (block.values(columns)?, unpivot.value_names.len()) {
                (values, 1) if columns.len() == 1 => {
                    groups.extend(values.into_iter().map(|it| (vec![it], label.clone())))
                }
                (values, _) => groups.push((values, label.clone())),
            }
        }
        let others = |taken: Vec<&Value>| {
            let taken = plans::columns_read(taken.into_iter().map(|value| &value.expr));
            input.attributes().iter().filter(|it| !taken.contains(&it.column.id)).map(Value::of).collect::<Vec<_>>()
        };
        let ids = ids.unwrap_or_else(|| others(groups.iter().flat_map(|(values, _)| values).collect()));
        if unpivot.values.is_none() {
            groups = others(ids.iter().collect()).into_iter().map(|value| (vec![value], None)).collect();
        }
        let value_fields = unpivot_fields(builtins, &groups, &unpivot.value_names)?;
        let projection = |(values, label): &(Vec<Value>, Option<String>)| {
            let names: Vec<_> = values.iter().map(Value::output_name).collect();
            let label = Expr::text(&label.clone().unwrap_or_else(|| names.join("_")));
            let values = values.iter().zip(&value_fields).map(|(it, to)| builtins.cast(it.expr.clone(), &to.data_type));
            ids.iter().map(|id| id.expr.clone()).chain([label]).map(Ok).chain(values).collect::<Result<Vec<_>>>()
        };
        let projections = groups.iter().map(projection).collect::<Result<Vec<_>>>()?;
        let plan = block.plan_for(&projections.concat());
        let id_fields =
            ids.iter().map(|id| Field::new(id.output_name(), id.expr.data_type().clone(), id.expr.nullable()));
        let label = Field::new(unpivot.variable_name.as_str(), DataType::String, false);
        let fields: Vec<_> = id_fields.chain([label]).chain(value_fields).collect();
        let mut expanded = Analyzed::fresh(Operator::Expand(projections), vec![plan], &fields);
        let kept = ids.iter().zip(expanded.plan.columns()).map(|(id, column)| id.held_in(column.clone()));
        expanded.scope = Scope::new(kept.chain(expanded.attributes()[ids.len()..].to_vec()).collect(), vec![], None);
        if unpivot.include_nulls {
            return Ok(expanded);
        }
        let present = |value: &Expr| builtins.call("isnotnull", vec![value.clone()]);
        let terms = expanded.exprs()[ids.len() + 1..].iter().map(present).collect::<Result<_>>()?;
        Ok(builtins.combine("or", terms)?.map_or(expanded.clone(), |any| expanded.then(Operator::Filter(any))))
    }

    pub(super) fn transpose(
        &mut self,
        input: &Relation,
        index: &[Expression],
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let builtins = self.builtins;
        let invalid_index = |reason: &str| {
            Error::analysis("TRANSPOSE_INVALID_INDEX_COLUMN", format!("Invalid index column for TRANSPOSE: {reason}."))
        };
        let index = match index {
            [] => input.exprs().into_iter().next().ok_or_else(|| invalid_index("there is no column"))?,
            [index] => self.block(&input, Clause::Other("transpose")).expr(index)?,
            _ => return Err(invalid_index("there must be at most one")),
        };
        if index.data_type().is_nested() {
            return Err(invalid_index("it must be of an atomic type"));
        }
        let others: Vec<_> = input.attributes().iter().filter(|attribute| attribute.expr != index).collect();
        let data_type = match others.as_slice() {
            [] => DataType::String,
            _ => {
                builtins.common_type_without_strings(others.iter().map(|it| it.expr.data_type())).ok_or_else(|| {
                    let message = "Transpose requires non-index columns to share a least common type.";
                    Error::analysis("TRANSPOSE_NO_LEAST_COMMON_TYPE", message)
                })?
            }
        };
        let labelled = input.then(Operator::Filter(builtins.call("isnotnull", vec![index.clone()])?));
        let mut exprs = vec![Ok(index.clone()), builtins.cast(index, &DataType::String)];
        exprs.extend(others.iter().map(|attribute| builtins.cast(attribute.expr.clone(), &data_type)));
        let outputs = exprs.into_iter().map(|expr| Ok(Output::new("cell", expr?, None))).collect::<Result<_>>()?;
        let cells = labelled.project(outputs).plan;
        let rows = self.sorted_rows(cells, "spark.sql.transposeMaxValues", plan_id)?.map_err(|limit| {
            let message = format!("Cannot transpose more than {limit} rows. Set spark.sql.transposeMaxValues higher.");
            Error::analysis("TRANSPOSE_EXCEED_ROW_LIMIT", message)
        })?;
        let field = |row: &Vec<Datum>| Field::new(row[1].as_str().unwrap_or_default(), data_type.clone(), true);
        let fields: Vec<_> =
            [Field::new("key", DataType::String, false)].into_iter().chain(rows.iter().map(field)).collect();
        let turned = |(at, column): (usize, &Column)| {
            [Datum::text(&column.field.name)].into_iter().chain(rows.iter().map(|row| row[at + 2].clone())).collect()
        };
        let turned: Vec<_> = others.iter().map(|attribute| &attribute.column).enumerate().map(turned).collect();
        plans::local(&fields, &turned).map(Analyzed::of)
    }
}

/// Groups by the keys, with the cells once for each labelled value of the pivot column.
fn spread(
    mut block: Block,
    keys: Vec<Value>,
    column: &Expr,
    values: Vec<(String, Expr)>,
    cells: &Cells,
) -> Result<Analyzed> {
    let (mut items, builtins) = (keys.clone(), block.builtins);
    for (label, value) in values {
        let selected = builtins.binary("<=>", column, &builtins.cast(value, column.data_type())?)?;
        items.extend(labelled(&label, block.cells_where(cells, &selected)));
    }
    block.finish_aggregate(keys, items)
}

/// As [`spread`], for `cells` of which a group has one row for each value. A row finds its place by one search.
fn place(
    mut block: Block,
    keys: Vec<Value>,
    column: &Expr,
    values: Vec<(String, Expr)>,
    cells: &[Value],
) -> Result<Analyzed> {
    let (mut items, builtins) = (keys.clone(), block.builtins);
    let constant = |(_, value): &(String, Expr)| {
        Ok(fold(&builtins.cast(value.clone(), column.data_type())?)?.unwrap_or(Datum::Null))
    };
    let constants: Vec<Datum> = values.iter().map(constant).collect::<Result<_>>()?;
    // Places count from one, as `array_position` does, and the last is for NULL.
    let last = constants.len() as i64 + 1;
    let firsts = constants.iter().enumerate().rev().map(|(index, constant)| (constant, index as i64 + 1));
    let places: HashMap<&Datum, i64> = firsts.chain([(&Datum::Null, last)]).collect();
    let all = Expr::literal(Datum::List(constants.clone()), DataType::array(column.data_type().clone(), true));
    let position = builtins.call("array_position", vec![all, column.clone()])?.or_else(&Expr::long(last));
    let row = builtins.call("struct", [position].into_iter().chain(exprs_of(cells)).collect())?;
    let placed = builtins.call("$placed", vec![block.aggregate("collect_list", vec![row])?, Expr::long(last + 1)])?;
    for ((label, _), constant) in values.iter().zip(&constants) {
        let row = builtins.call("get", vec![placed.clone(), Expr::int(places[constant] as i32)])?;
        let cell = |(index, cell): (usize, &Value)| Value::named(&cell.output_name(), row.field(index + 1));
        items.extend(labelled(label, cells.iter().enumerate().map(cell).collect()));
    }
    block.finish_aggregate(keys, items)
}

/// The cells of one value of the pivot column, under the names of their columns.
fn labelled(label: &str, cells: Vec<Value>) -> impl Iterator<Item = Value> {
    let several = cells.len() > 1;
    cells.into_iter().map(move |cell| {
        let name = if several { format!("{label}_{}", cell.output_name()) } else { label.to_owned() };
        Value::named(&name, cell.expr)
    })
}

/// The columns that the groups' values are stacked in.
fn unpivot_fields(builtins: Builtins, groups: &[(Vec<Value>, Option<String>)], names: &[String]) -> Result<Vec<Field>> {
    if groups.is_empty() {
        return Err(Error::analysis("UNPIVOT_REQUIRES_VALUE_COLUMNS", "UNPIVOT needs at least one value column."));
    }
    if groups.iter().any(|(values, _)| values.len() != names.len()) {
        let message =
            format!("All unpivot value columns must have the same size as there are names ({}).", names.len());
        return Err(Error::analysis("UNPIVOT_VALUE_SIZE_MISMATCH", message));
    }
    let field = |(at, name): (usize, &String)| {
        let stacked = || groups.iter().map(|(values, _)| &values[at]);
        let Some(data_type) = builtins.common_type_without_strings(stacked().map(|it| it.expr.data_type())) else {
            let typed =
                |it: &Value| format!("{} {}", quote_name(&[it.output_name()]), quoted_type(it.expr.data_type()));
            let types = stacked().map(typed).collect::<Vec<_>>().join(", ");
            let message =
                format!("Unpivot value columns must share a least common type, some types do not: [{types}].");
            return Err(Error::analysis("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", message));
        };
        Ok(Field::new(name.as_str(), data_type, stacked().any(|it| it.expr.nullable())))
    };
    names.iter().enumerate().map(field).collect()
}
