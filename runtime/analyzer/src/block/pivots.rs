//! The aggregates of a pivot, which are repeated for each of its values.

use firesteel_functions::{Expr, Rewriter};
use firesteel_plan::{Accumulation, Accumulator};
use firesteel_syntax::Expression;
use firesteel_types::{DataType, Error, Result};
use foldhash::{HashMap, HashSet};

use super::aggregates::Aggregates;
use super::{Block, Clause, Value};
use crate::analyzed::Analyzed;
use crate::plans;

pub struct Cells {
    aggregates: Aggregates,
    values: Vec<Value>,
}

impl Cells {
    /// The expressions over the input's rows.
    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        self.aggregates.inputs()
    }

    pub fn are_numbers_or_booleans(&self) -> bool {
        self.values.iter().all(|cell| cell.expr.data_type().is_numeric() || *cell.expr.data_type() == DataType::Boolean)
    }

    /// Whether each cell is the value of one of its rows, and so NULL if it has none.
    pub fn are_values_of_rows(&self) -> bool {
        use Accumulator::*;
        let picks = |(it, _): &(Accumulation, _)| matches!(it.accumulator, First | Last | Min | Max);
        self.aggregates.accumulations.iter().all(picks)
            && self.values.iter().all(|cell| cell.expr.as_column().is_some())
            && !self.inputs().any(Expr::can_fail)
    }
}

impl Block<'_, '_> {
    pub fn pivot_cells(&mut self, expressions: &[Expression]) -> Result<Cells> {
        let values = self.in_clause(Clause::Select, |block| block.values(expressions))?;
        let aggregates = std::mem::take(&mut self.aggregates);
        if !aggregates.python.is_empty() {
            let message = "The feature is not supported: Pandas user defined aggregate function in the PIVOT clause.";
            return Err(Error::analysis("UNSUPPORTED_FEATURE.PANDAS_UDAF_IN_PIVOT", message));
        }
        let computed: HashSet<_> = aggregates.columns().map(|column| column.id).collect();
        if let Some(cell) = values.iter().find(|cell| !plans::columns_read([&cell.expr]).is_subset(&computed)) {
            let message = format!("Aggregate expression required for pivot, but \"{}\" is not one.", cell.text);
            return Err(Error::analysis("", message));
        }
        Ok(Cells { aggregates, values })
    }

    /// The keys and then the cells, once for each group.
    pub fn finish_cells(mut self, keys: Vec<Value>, cells: Cells) -> Result<Analyzed> {
        self.aggregates = cells.aggregates;
        self.finish_aggregate(keys.clone(), [keys, cells.values].concat())
    }

    /// Cells that take values which are already aggregated.
    pub fn finished_cells(&mut self, values: &[Value]) -> Result<Cells> {
        let first =
            |value: &Value| Ok(Value::named(&value.output_name(), self.aggregate("first", vec![value.expr.clone()])?));
        let values = values.iter().map(first).collect::<Result<_>>()?;
        Ok(Cells { aggregates: std::mem::take(&mut self.aggregates), values })
    }

    /// [`Block::cells_where`] for every row.
    pub fn cells_without_nulls(&mut self, cells: &Cells) -> Cells {
        let values = self.cells_where(cells, &Expr::boolean(true));
        Cells { aggregates: std::mem::take(&mut self.aggregates), values }
    }

    /// The cells over the selected rows of each group. As in Spark, `first` and `last` pass over NULL here.
    pub fn cells_where(&mut self, cells: &Cells, selected: &Expr) -> Vec<Value> {
        let mut repeated = HashMap::default();
        for (accumulation, column) in &cells.aggregates.accumulations {
            let skips_nulls = matches!(accumulation.accumulator, Accumulator::First | Accumulator::Last);
            let present = skips_nulls.then(|| accumulation.argument.is_not_null());
            let filter = Expr::all([selected.clone()].into_iter().chain(accumulation.filter.clone()).chain(present));
            let accumulation = Accumulation { filter, ..accumulation.clone() };
            repeated.insert(column.id, self.aggregates.column(accumulation, column.field.clone()));
        }
        let (mut rewriter, mut values) = (Rewriter::default(), cells.values.clone());
        for cell in &mut values {
            cell.expr = rewriter.replace(&cell.expr, &mut |node| repeated.get(&node.as_column()?).cloned());
        }
        values
    }
}
