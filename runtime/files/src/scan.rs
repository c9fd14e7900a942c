//! What a query asks of a table, and the pieces of work that answer it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, RecordBatchOptions};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{Field as ArrowField, Schema, SchemaRef};
use firesteel_types::{Batches, DataType, Datum, Field, Result, conform};
use rayon::prelude::*;

use crate::builder::Builder;
use crate::error::in_file;
use crate::format::{Piece, RowStream, Rows, Wanted};
use crate::predicate::Summary;
use crate::source::{Member, Origin};
use crate::{FileTable, Predicate};

/// With fewer files than this, waking other threads costs more than cutting them up.
const FILES_WORTH_THREADS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScanRequest {
    /// The batches' columns: a position for [`crate::FileTable::field`], and what is read of it. May be empty.
    pub columns: Vec<(usize, Leaves)>,
    /// All must hold. Rows that fail them can still be returned.
    pub predicates: Vec<Predicate>,
    /// Allows what is quickest to decode: a string or binary may be an `Int32` dictionary, which can differ from batch
    /// to batch, a decimal may have 32 or 64 bits, and an unread struct field is a `NullArray`. Otherwise every column
    /// has the form of `DataType::to_arrow`, and an unread struct field may be all NULL.
    pub for_kernel: bool,
}

/// The parts of a value that a query reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Leaves {
    All,
    /// Only whether it is NULL and, for an array or map, its length.
    Outline,
    /// These fields of a struct, by position.
    Fields(Vec<(usize, Leaves)>),
    /// This of each element of an array, or of each entry of a map, which is a struct of key and value.
    Elements(Box<Leaves>),
}

impl Leaves {
    /// What is read of each of a struct's `count` fields.
    pub(crate) fn of_fields(&self, count: usize) -> Vec<Option<&Leaves>> {
        let Leaves::Fields(chosen) = self else {
            return vec![(*self != Leaves::Outline).then_some(&Leaves::All); count];
        };
        let mut fields = vec![None; count];
        for (position, leaves) in chosen {
            fields[*position] = Some(if fields[*position].is_some() { &Leaves::All } else { leaves });
        }
        fields
    }

    pub(crate) fn of_elements(&self) -> Option<&Leaves> {
        match self {
            Leaves::Outline => None,
            Leaves::Elements(leaves) => Some(leaves),
            _ => Some(&Leaves::All),
        }
    }
}

/// A run of rows from one file, which any thread can read, any number of times.
#[derive(Clone)]
pub struct Split {
    scan: Arc<Scan>,
    member: usize,
    piece: Arc<dyn Piece>,
}

struct Scan {
    table: Arc<FileTable>,
    /// Each column's position in the table, and in `wanted` if it is stored in the files.
    columns: Vec<(usize, Option<usize>)>,
    wanted: Arc<Wanted>,
}

impl FileTable {
    /// The splits that may hold matching rows, in file order.
    pub fn scan(self: &Arc<Self>, request: &ScanRequest) -> Result<Vec<Split>> {
        let scan = Arc::new(Scan::new(self, request));
        let splits_of = |index: usize| -> Result<Vec<Split>> {
            let member = &self.members[index];
            if !scan.may_match(member, None, &request.predicates) {
                return Ok(Vec::new());
            }
            let pieces = self.pieces(member)?.into_iter();
            let splits = pieces.map(|piece| Split { scan: Arc::clone(&scan), member: index, piece });
            Ok(splits
                .filter(|split| scan.may_match(split.member(), Some(&*split.piece), &request.predicates))
                .collect())
        };
        let members = 0..self.members.len();
        let splits: Result<Vec<_>> = if members.len() < FILES_WORTH_THREADS {
            members.map(splits_of).collect()
        } else {
            members.into_par_iter().map(splits_of).collect()
        };
        Ok(splits?.into_iter().flatten().collect())
    }
}

impl Scan {
    fn new(table: &Arc<FileTable>, request: &ScanRequest) -> Scan {
        let mut stored: Vec<(usize, Leaves)> = Vec::new();
        let mut slots = vec![None; table.stored.len()];
        let columns = request.columns.iter().map(|(position, leaves)| {
            let Origin::Stored(field) = table.origin(*position) else { return (*position, None) };
            let slot = *slots[field].get_or_insert(stored.len());
            match stored.get_mut(slot) {
                Some((_, earlier)) => *earlier = Leaves::All,
                None => stored.push((field, leaves.clone())),
            }
            (*position, Some(slot))
        });
        let columns = columns.collect();
        let wanted = Wanted { fields: Arc::clone(&table.stored), columns: stored, for_kernel: request.for_kernel };
        Scan { table: Arc::clone(table), columns, wanted: Arc::new(wanted) }
    }

    fn may_match(&self, member: &Member, piece: Option<&dyn Piece>, predicates: &[Predicate]) -> bool {
        predicates.iter().all(|predicate| self.table.summary(member, piece, &predicate.path).may_pass(&predicate.test))
    }
}

impl FileTable {
    /// What is known of the value at `path` in one file, or in one piece of it.
    pub(crate) fn summary(&self, member: &Member, piece: Option<&dyn Piece>, path: &[usize]) -> Summary {
        let Some((&position, steps)) = path.split_first() else { return Summary::default() };
        match (self.origin(position), piece) {
            (Origin::Folder(column), _) => Summary::of_constant(&member.partition[column]),
            (Origin::Stored(field), None) if steps.is_empty() => {
                member.summaries.get(field).cloned().unwrap_or_default()
            }
            (Origin::Stored(field), Some(piece)) => {
                let mut fields: Vec<&Field> = vec![&self.stored[field]];
                for &step in steps {
                    let DataType::Struct(inner) = &fields[fields.len() - 1].data_type else {
                        return Summary::default();
                    };
                    fields.push(&inner[step]);
                }
                piece.summary(&fields)
            }
            _ => Summary::default(),
        }
    }
}

impl Split {
    pub fn read(&self) -> Result<Batches> {
        Ok(Box::new(SplitReader {
            split: self.clone(),
            stream: Some(self.piece.read(&self.scan.wanted).unwrap_or_else(|error| Box::new([Err(error)].into_iter()))),
            next_row: self.piece.rows().map_or(0, |rows| rows.start as usize),
            constants: vec![None; self.scan.columns.len()],
            schema: None,
        }))
    }

    fn member(&self) -> &Member {
        &self.scan.table.members[self.member]
    }
}

impl fmt::Debug for Split {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Split({})", self.member().file.path.display())
    }
}

/// Adds the columns that are the same for a whole file, and says which file an error came from.
struct SplitReader {
    split: Split,
    stream: Option<RowStream>,
    next_row: usize,
    constants: Vec<Option<ArrayRef>>,
    schema: Option<SchemaRef>,
}

impl Iterator for SplitReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        let has_news = |rows: &Result<Rows>| !matches!(rows, Ok(Rows { count: 0, .. }));
        let batch = self.stream.as_mut()?.find(has_news)?.and_then(|rows| self.complete(rows));
        let Err(error) = batch else { return Some(batch) };
        self.stream = None;
        (!self.split.scan.table.tolerance.skips(&error)).then(|| Err(in_file(error, &self.split.member().file.path)))
    }
}

impl SplitReader {
    fn complete(&mut self, rows: Rows) -> Result<RecordBatch> {
        let (scan, member) = (&self.split.scan, self.split.member());
        let mut arrays = Vec::with_capacity(scan.columns.len());
        for (&(position, slot), constant) in scan.columns.iter().zip(&mut self.constants) {
            arrays.push(match (slot, &constant) {
                (Some(slot), _) => {
                    let stored = &scan.wanted.fields[scan.wanted.columns[slot].0].data_type;
                    match &scan.table.field(position).data_type {
                        // Delta can store the fields of a struct under other names.
                        declared if declared != stored => conform(&rows.columns[slot], declared)?,
                        _ => Arc::clone(&rows.columns[slot]),
                    }
                }
                (None, Some(array)) if array.len() >= rows.count => array.slice(0, rows.count),
                (None, _) => {
                    let (value, field) = (scan.table.constant(member, position), scan.table.field(position));
                    Arc::clone(constant.insert(repeat(&value, &field.data_type, rows.count, scan.wanted.for_kernel)?))
                }
            });
        }
        let fits =
            |schema: &SchemaRef| schema.fields().iter().zip(&arrays).all(|(a, b)| a.data_type() == b.data_type());
        let schema = self.schema.take().filter(fits).unwrap_or_else(|| {
            let fields = scan.columns.iter().zip(&arrays).map(|((position, _), array)| {
                ArrowField::new(&*scan.table.field(*position).name, array.data_type().clone(), true)
            });
            Arc::new(Schema::new(fields.collect::<Vec<_>>()))
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows.count));
        let batch = RecordBatch::try_new_with_options(Arc::clone(self.schema.insert(schema)), arrays, &options)?;
        self.next_row += rows.count;
        match &member.kept {
            Some(kept) => {
                // The flags may stop at the last deleted row.
                let is_kept = |row| row >= kept.len() || kept.value(row);
                let flags = BooleanBuffer::collect_bool(rows.count, |row| is_kept(self.next_row - rows.count + row));
                Ok(filter_record_batch(&batch, &flags.into())?)
            }
            None => Ok(batch),
        }
    }
}

fn repeat(value: &Datum, data_type: &DataType, rows: usize, for_kernel: bool) -> Result<ArrayRef> {
    let mut builder = Builder::new(data_type);
    builder.push_datum(value);
    let (one, zeros) = (builder.finish()?, Int32Array::from(vec![0; rows]));
    if for_kernel && *data_type == DataType::String && !value.is_null() {
        return Ok(Arc::new(DictionaryArray::try_new(zeros, one)?));
    }
    Ok(take(&one, &zeros, None)?)
}
