//! Cuts a wide projection into bands of columns, each with a small kernel of its own.
//!
//! One kernel for hundreds of columns is slow to compile and outgrows the processor's caches. Bands that treat their
//! columns alike also share their machine code.

use arrow::array::{ArrayRef, RecordBatch};
use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_ir::Machine;
use firesteel_types::Result;
use foldhash::HashMap;

use super::{Sink, Stage, Step};
use crate::chunk::Chunk;
use crate::placement::Placement;
use crate::report::Entry;

/// A projection is cut if it computes more than this many sets of columns that share no input.
const MOST_UNCUT: usize = 32;
const SETS_PER_BAND: usize = 4;

pub(super) struct Band {
    /// Places in the input of the whole stage.
    inputs: Vec<usize>,
    stage: Stage,
}

impl Step {
    pub(super) fn is_wide(&self) -> bool {
        matches!(self, Step::Project(columns) if independent_sets(columns).is_some())
    }
}

impl Stage {
    /// Empty unless the stage is just a wide projection, on the CPU.
    pub(super) fn bands(&self) -> &[Band] {
        self.bands.get_or_init(|| {
            let ([Step::Project(columns)], Sink::Rows(_)) = (&self.steps[..], &self.sink) else { return Vec::new() };
            let sets = independent_sets(columns).filter(|_| !matches!(self.placement, Placement::Named(_)));
            let places: HashMap<ColumnId, usize> =
                self.input.iter().enumerate().map(|(place, column)| (column.id, place)).collect();
            let band = |sets: &[Vec<(Column, Expr)>]| {
                let computed = sets.concat();
                let read = Expr::columns_of(computed.iter().map(|(_, expr)| expr));
                let inputs: Vec<usize> = read.iter().map(|id| places[id]).collect();
                let input = inputs.iter().map(|place| self.input[*place].clone()).collect();
                let sink = Sink::Rows(computed.iter().map(|(column, _)| column.clone()).collect());
                let stage = Stage::new(&self.query, input, vec![Step::Project(computed)], sink, Entry::default());
                Band { inputs, stage }
            };
            sets.unwrap_or_default().chunks(SETS_PER_BAND).map(band).collect()
        })
    }

    pub(super) fn process_bands(&self, chunk: &Chunk, machine: &mut Machine) -> Result<RecordBatch> {
        let mut arrays: HashMap<ColumnId, ArrayRef> = HashMap::default();
        for Band { inputs, stage } in self.bands() {
            let columns = inputs.iter().map(|place| chunk.columns[*place].clone()).collect();
            let (batch, _) = stage.process(&Chunk { rows: chunk.rows, columns }, None, machine)?;
            arrays.extend(stage.output.iter().map(|(column, _)| column.id).zip(batch.columns().iter().cloned()));
        }
        let computed = self.output.iter().filter(|(_, origin)| origin.is_none());
        self.assemble(chunk, computed.map(|(column, _)| arrays[&column.id].clone()).collect(), None, chunk.rows)
    }
}

/// The computed columns, in sets that read no input in common and so repeat no work. None unless they are many.
fn independent_sets(columns: &[(Column, Expr)]) -> Option<Vec<Vec<(Column, Expr)>>> {
    if columns.len() <= MOST_UNCUT || !columns.iter().all(|(_, expr)| expr.is_deterministic()) {
        return None;
    }
    let computed = || columns.iter().filter(|(_, expr)| expr.as_column().is_none()).enumerate();
    // Each column points to an earlier one of its set, and the first to itself.
    let (mut earlier, mut first_reader) = (Vec::new(), HashMap::default());
    let first_of = |earlier: &[usize], mut index: usize| {
        while earlier[index] != index {
            index = earlier[index];
        }
        index
    };
    for (index, (_, expr)) in computed() {
        earlier.push(index);
        for id in Expr::columns_of([expr]) {
            let [own, other] = [index, *first_reader.entry(id).or_insert(index)].map(|at| first_of(&earlier, at));
            earlier[own.max(other)] = own.min(other);
        }
    }
    let mut sets = vec![Vec::new(); earlier.len()];
    computed().for_each(|(index, column)| sets[first_of(&earlier, index)].push(column.clone()));
    sets.retain(|set| !set.is_empty());
    (sets.len() > MOST_UNCUT).then_some(sets)
}
