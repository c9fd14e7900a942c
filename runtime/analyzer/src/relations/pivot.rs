//! Pivot: a column of aggregates for each value of another column.

use firesteel_functions::{Expr, fold};
use firesteel_syntax::{Expression, Pivot};
use firesteel_types::{DataType, Datum, Error, Result, Shape};
use foldhash::HashMap;

use crate::analyzed::Analyzed;
use crate::block::{Block, Cells, Clause, Value, exprs_of};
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
