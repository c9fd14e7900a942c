//! Reads a row group: matches the wanted fields to the file's leaves, and assembles arrays from their columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, NullArray, StructArray, new_null_array};
use arrow::datatypes::{DataType as ArrowType, Field as ArrowField};
use firesteel_types::{DataType, Error, ErrorClass, Field, Result, Spelling};
use parquet::file::metadata::RowGroupMetaData;

use super::column::{Amount, Column};
use super::convert;
use super::footer::Footer;
use super::julian::Calendar;
use super::levels::Depth;
use super::schema::{Kind, Meaning, Node};
use super::source::Source;
use super::values::Values;
use crate::Leaves;
use crate::error::damaged;
use crate::format::{Rows, Wanted};
use crate::names::NameIndex;

/// A batch's widest column should fit in the second-level cache beside the page that it came from.
const BATCH_BYTES: u64 = 256 << 10;
const BATCH_ROWS: std::ops::RangeInclusive<u64> = 16..=16_384;

pub struct RowGroupReader {
    trees: Vec<Tree>,
    columns: Vec<Column>,
    paces: Vec<Pace>,
    rows_left: usize,
    batch_rows: usize,
}

/// How one array is made. `guide` is a column whose levels show the outline.
enum Tree {
    /// Not in the file, or not read.
    Nulls(ArrowType),
    Leaf {
        column: usize,
        defined: u8,
    },
    Struct {
        guide: usize,
        defined: u8,
        fields: Vec<(Arc<str>, Tree)>,
    },
    List {
        guide: usize,
        defined: u8,
        inner: Depth,
        element: Box<Tree>,
        is_map: bool,
    },
}

/// Where a column learns how many entries a batch has.
#[derive(Clone, Copy)]
enum Pace {
    /// Outside any list, it has one a row.
    Flat,
    OwnLevels,
    /// An earlier column in the same list has as many.
    Like(usize),
}

impl RowGroupReader {
    pub fn new(
        source: Source,
        footer: &Footer,
        group: &RowGroupMetaData,
        wanted: &Wanted,
        spelling: Spelling,
        calendar: Calendar,
    ) -> Result<RowGroupReader> {
        let mut planner = Planner {
            source: Arc::new(source),
            group,
            spelling,
            calendar,
            for_kernel: wanted.for_kernel,
            columns: Vec::new(),
            paces: Vec::new(),
            leader: Pace::Flat,
            widest: 1,
        };
        let index = NameIndex::new(spelling, footer.nodes.iter().map(|node| &*node.name));
        let trees = wanted.columns.iter().map(|(position, leaves)| {
            let field = &wanted.fields[*position];
            planner.plan(index.find(field)?.map(|found| &footer.nodes[found]), &field.data_type, leaves)
        });
        let trees = trees.collect::<Result<_>>()?;
        let rows = u64::try_from(group.num_rows()).map_err(damaged)?;
        let batch_rows =
            (BATCH_BYTES.saturating_mul(rows) / planner.widest).clamp(*BATCH_ROWS.start(), *BATCH_ROWS.end());
        let Planner { columns, paces, .. } = planner;
        Ok(RowGroupReader { trees, columns, paces, rows_left: rows as usize, batch_rows: 1 << batch_rows.ilog2() })
    }

    fn read(&mut self, rows: usize) -> Result<Rows> {
        for (index, pace) in self.paces.iter().enumerate() {
            let amount = match *pace {
                Pace::Flat => Amount::Entries(rows),
                Pace::OwnLevels => Amount::Rows(rows),
                Pace::Like(leader) => Amount::Entries(self.columns[leader].levels.entries),
            };
            self.columns[index].read(amount)?;
        }
        let arrays = self.trees.iter().map(|tree| tree.build(&mut self.columns, Depth::default(), rows));
        Ok(Rows { count: rows, columns: arrays.collect::<Result<_>>()? })
    }
}

impl Iterator for RowGroupReader {
    type Item = Result<Rows>;

    fn next(&mut self) -> Option<Result<Rows>> {
        let rows = self.batch_rows.min(self.rows_left);
        self.rows_left -= rows;
        (rows > 0).then(|| self.read(rows))
    }
}

struct Planner<'a> {
    source: Arc<Source>,
    group: &'a RowGroupMetaData,
    spelling: Spelling,
    calendar: Calendar,
    for_kernel: bool,
    columns: Vec<Column>,
    paces: Vec<Pace>,
    /// The pace of the next column of the list that is being planned.
    leader: Pace,
    /// The decoded bytes of the largest column.
    widest: u64,
}

impl Planner<'_> {
    fn plan(&mut self, node: Option<&Node>, target: &DataType, leaves: &Leaves) -> Result<Tree> {
        let Some(node) = node.filter(|node| !node.columns.is_empty()) else {
            return Ok(Tree::Nulls(target.to_arrow()));
        };
        let (guide, defined) = (self.columns.len(), node.defined);
        let tree = match (&node.kind, target) {
            (Kind::Leaf(leaf), _) if leaf.meaning == Meaning::AlwaysNull || *target == DataType::Null => {
                return Ok(Tree::Nulls(target.to_arrow()));
            }
            (Kind::Leaf(leaf), _) => {
                let values = convert::values(leaf, target, &self.calendar, self.for_kernel);
                self.open(node.columns.start, Some(values.ok_or_else(|| mismatch(node, target))?))?;
                Tree::Leaf { column: guide, defined }
            }
            (Kind::Struct(nodes), DataType::Struct(fields)) => {
                let index = NameIndex::new(self.spelling, nodes.iter().map(|node| &*node.name));
                let chosen = leaves.of_fields(fields.len());
                let fields = fields.iter().zip(chosen).map(|(field, leaves)| {
                    let tree = match leaves {
                        Some(leaves) => self.plan(index.find(field)?.map(|at| &nodes[at]), &field.data_type, leaves)?,
                        None => self.unread(&field.data_type),
                    };
                    Ok((Arc::clone(&field.name), tree))
                });
                Tree::Struct { guide, defined, fields: fields.collect::<Result<_>>()? }
            }
            (Kind::List { inner, element, is_map }, DataType::Array { .. } | DataType::Map { .. })
                if *is_map == matches!(target, DataType::Map { .. }) =>
            {
                let outer_leader = std::mem::replace(&mut self.leader, Pace::OwnLevels);
                let element = Box::new(self.plan_element(element, target, leaves.of_elements())?);
                self.leader = outer_leader;
                Tree::List { guide, defined, inner: *inner, element, is_map: *is_map }
            }
            _ => return Err(mismatch(node, target)),
        };
        if self.columns.len() == guide {
            self.open_cheapest(node)?;
        }
        Ok(tree)
    }

    fn plan_element(&mut self, element: &Node, list: &DataType, leaves: Option<&Leaves>) -> Result<Tree> {
        match (list, &element.kind) {
            (DataType::Map { key, value, .. }, Kind::Struct(entry)) => {
                // Arrow allows no NULL key, so keys are always read.
                let guide = self.columns.len();
                let key = self.plan(Some(&entry[0]), key, &Leaves::All)?;
                let value = match leaves.and_then(|leaves| leaves.of_fields(2)[1]) {
                    Some(leaves) => self.plan(Some(&entry[1]), value, leaves)?,
                    None => self.unread(value),
                };
                let fields = vec![("key".into(), key), ("value".into(), value)];
                Ok(Tree::Struct { guide, defined: element.defined, fields })
            }
            (DataType::Array { element: target, .. }, _) => match leaves {
                Some(leaves) => self.plan(Some(element), target, leaves),
                None => Ok(self.unread(target)),
            },
            _ => Err(mismatch(element, list)),
        }
    }

    fn unread(&self, data_type: &DataType) -> Tree {
        Tree::Nulls(if self.for_kernel { ArrowType::Null } else { data_type.to_arrow() })
    }

    /// Opens the smallest leaf of `node`, for its levels alone.
    fn open_cheapest(&mut self, node: &Node) -> Result<()> {
        let cheapest = node.columns.clone().min_by_key(|&column| self.group.column(column).compressed_size());
        let cheapest = cheapest.unwrap_or(node.columns.start);
        let is_repeated = self.group.column(cheapest).column_descr().max_rep_level() > 0;
        let leader = std::mem::replace(&mut self.leader, if is_repeated { Pace::OwnLevels } else { Pace::Flat });
        self.open(cheapest, None)?;
        self.leader = leader;
        Ok(())
    }

    fn open(&mut self, column: usize, values: Option<Values>) -> Result<()> {
        let chunk = self.group.column(column);
        let decoded = match values {
            Some(_) => {
                let text = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
                chunk.num_values().saturating_mul(8).max(chunk.uncompressed_size()).max(text)
            }
            None => chunk.num_values(),
        };
        self.widest = self.widest.max(decoded as u64);
        self.paces.push(self.leader);
        if let Pace::OwnLevels = self.leader {
            self.leader = Pace::Like(self.columns.len());
        }
        self.columns.push(Column::new(&self.source, chunk, values)?);
        Ok(())
    }
}

impl Tree {
    /// The array of the `slots` values at `depth`.
    fn build(&self, columns: &mut [Column], depth: Depth, slots: usize) -> Result<ArrayRef> {
        Ok(match self {
            Tree::Nulls(ArrowType::Null) => Arc::new(NullArray::new(slots)),
            Tree::Nulls(data_type) => new_null_array(data_type, slots),
            Tree::Leaf { column, defined } => {
                let Column { levels, values, .. } = &mut columns[*column];
                let values = values.as_mut().ok_or_else(|| Error::internal("a leaf has no decoder"))?;
                values.finish(slots, levels.nulls(depth, *defined, slots)?)?
            }
            Tree::Struct { guide, defined, fields } => {
                let nulls = columns[*guide].levels.nulls(depth, *defined, slots)?;
                let arrays = fields.iter().map(|(_, tree)| tree.build(columns, depth, slots));
                let arrays = arrays.collect::<Result<Vec<_>>>()?;
                let fields = fields.iter().zip(&arrays).map(|((name, _), array)| field_of(name, array)).collect();
                Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, slots).map_err(damaged)?)
            }
            Tree::List { guide, defined, inner, element, is_map } => {
                let nulls = columns[*guide].levels.nulls(depth, *defined, slots)?;
                let offsets = columns[*guide].levels.offsets(depth, *inner)?;
                let elements = element.build(columns, *inner, offsets[offsets.len() - 1] as usize)?;
                if *is_map {
                    let entries = as_entries(elements.as_struct())?;
                    let field = Arc::new(ArrowField::new("entries", entries.data_type().clone(), false));
                    Arc::new(MapArray::try_new(field, offsets, entries, nulls, false).map_err(damaged)?)
                } else {
                    let field = Arc::new(field_of("element", &elements));
                    Arc::new(ListArray::try_new(field, offsets, elements, nulls).map_err(damaged)?)
                }
            }
        })
    }
}

fn as_entries(pairs: &StructArray) -> Result<StructArray> {
    let fields = vec![field_of("key", pairs.column(0)).with_nullable(false), field_of("value", pairs.column(1))];
    StructArray::try_new(fields.into(), pairs.columns().to_vec(), None).map_err(|_| damaged("a map has a NULL key"))
}

fn field_of(name: &str, array: &ArrayRef) -> ArrowField {
    ArrowField::new(name, array.data_type().clone(), true)
}

fn mismatch(node: &Node, target: &DataType) -> Error {
    let stored = match &node.kind {
        Kind::Leaf(leaf) => leaf.to_string(),
        Kind::Struct(_) => "a struct".into(),
        Kind::List { is_map, .. } => if *is_map { "a map" } else { "a list" }.into(),
    };
    Error::new(
        ErrorClass::Spark,
        "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
        format!(
            "Data type mismatches when reading Parquet column `{}`. Expected Spark type {target}, \
             actual Parquet type {stored}.",
            node.name
        ),
    )
}

/// The leaf that `path` leads to through structs, or `None` if the file lacks it.
pub fn find_leaf<'a>(nodes: &'a [Node], path: &[&Field], spelling: Spelling) -> Result<Option<&'a Node>> {
    let Some((field, rest)) = path.split_first() else { return Ok(None) };
    let Some(found) = NameIndex::new(spelling, nodes.iter().map(|node| &*node.name)).find(field)? else {
        return Ok(None);
    };
    match &nodes[found].kind {
        _ if rest.is_empty() => Ok(Some(&nodes[found])),
        Kind::Struct(inner) => find_leaf(inner, rest, spelling),
        _ => Err(mismatch(&nodes[found], &field.data_type)),
    }
}
