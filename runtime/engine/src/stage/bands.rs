//! Cuts a wide projection, or many UDFs, into bands of columns, each with a small kernel of its own.
//!
//! One kernel for hundreds of columns is slow to compile and outgrows the processor's caches. Bands that treat their
//! columns alike also share their machine code.

use arrow::array::ArrayRef;
use firesteel_functions::{ColumnId, Expr};
use firesteel_ir::Machine;
use firesteel_types::Result;
use foldhash::HashMap;

use super::compute::{Computed, TooLarge};
use super::{Sink, Stage, Step};
use crate::chunk::Chunk;
use crate::placement::Placement;
use crate::report::Entry;

/// A step is cut if it computes more than this many sets of columns that share no input.
const MOST_EXPRESSIONS_UNCUT: usize = 32;
const MOST_UDFS_UNCUT: usize = 8;
const EXPRESSIONS_PER_BAND: usize = 4;

pub(super) struct Band {
    /// Places in the input of the whole stage.
    inputs: Vec<usize>,
    stage: Stage,
}

impl Step {
    /// Steps that together compute what this one does. Empty unless it is wide.
    pub(super) fn cut(&self) -> Vec<Step> {
        match self {
            Step::Project(columns) => independent_sets(columns, |(_, expr)| expr, MOST_EXPRESSIONS_UNCUT)
                .chunks(EXPRESSIONS_PER_BAND)
                .map(|sets| Step::Project(sets.concat()))
                .collect(),
            Step::Udfs(udfs) => {
                independent_sets(udfs, |udf| &udf.expr, MOST_UDFS_UNCUT).into_iter().map(Step::Udfs).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Stage {
    /// Empty unless the stage is just a wide step, on the CPU.
    pub(super) fn bands(&self) -> &[Band] {
        self.bands.get_or_init(|| {
            let ([step], Sink::Rows(_)) = (&self.steps[..], &self.sink) else { return Vec::new() };
            let steps = if matches!(self.placement, Placement::Named(_)) { Vec::new() } else { step.cut() };
            let place = |id: ColumnId| self.input.iter().position(|column| column.id == id);
            let band = |step: Step| {
                let inputs: Vec<usize> = Expr::columns_of(step.exprs()).into_iter().filter_map(place).collect();
                let input = inputs.iter().map(|place| self.input[*place].clone()).collect();
                let sink = Sink::Rows(step.columns().into_iter().cloned().collect());
                Band { inputs, stage: Stage::new(&self.query, input, vec![step], sink, Entry::default()) }
            };
            steps.into_iter().map(band).collect()
        })
    }

    /// As [`Stage::process`]. The rows that are done are those before the first that any band must replay.
    pub(super) fn compute_bands(
        &self,
        chunk: &Chunk,
        room: usize,
        machine: &mut Machine,
    ) -> Result<Result<Computed, TooLarge>> {
        let (mut arrays, mut rows, mut most_bytes) = (HashMap::<ColumnId, ArrayRef>::default(), chunk.rows, 0);
        for Band { inputs, stage } in self.bands() {
            let columns = inputs.iter().map(|place| chunk.columns[*place].clone()).collect();
            let computed = match stage.compute(&Chunk { rows: chunk.rows, columns }, None, room, machine)? {
                Ok(computed) if computed.done > 0 => computed,
                nothing => return Ok(nothing),
            };
            arrays.extend(stage.computed_columns().zip(computed.arrays));
            (rows, most_bytes) = (rows.min(computed.done), most_bytes.max(computed.most_bytes));
        }
        let arrays = self.computed_columns().map(|id| arrays[&id].clone()).collect();
        Ok(Ok(Computed { arrays, input_rows: None, rows, done: rows, most_bytes }))
    }

    fn computed_columns(&self) -> impl Iterator<Item = ColumnId> {
        self.output.iter().filter(|(_, origin)| origin.is_none()).map(|(column, _)| column.id)
    }
}

/// The `items` that compute something, in sets that read no input in common and so repeat no work.
/// Empty unless there are more than `few` sets.
fn independent_sets<T: Clone>(items: &[T], expr_of: fn(&T) -> &Expr, few: usize) -> Vec<Vec<T>> {
    if items.len() <= few || !items.iter().map(expr_of).all(Expr::is_deterministic) {
        return Vec::new();
    }
    let computed = || items.iter().filter(|item| expr_of(item).as_column().is_none()).enumerate();
    // Each item points to an earlier one of its set, and the first to itself.
    let (mut earlier, mut first_reader) = (Vec::new(), HashMap::default());
    let first_of = |earlier: &[usize], mut index: usize| {
        while earlier[index] != index {
            index = earlier[index];
        }
        index
    };
    for (index, item) in computed() {
        earlier.push(index);
        for id in expr_of(item).columns() {
            let [own, other] = [index, *first_reader.entry(id).or_insert(index)].map(|at| first_of(&earlier, at));
            earlier[own.max(other)] = own.min(other);
        }
    }
    let mut sets = vec![Vec::new(); earlier.len()];
    computed().for_each(|(index, item)| sets[first_of(&earlier, index)].push(item.clone()));
    sets.retain(|set| !set.is_empty());
    if sets.len() > few { sets } else { Vec::new() }
}
