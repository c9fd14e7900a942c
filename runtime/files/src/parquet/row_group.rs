//! A row group as a piece of a scan, with what its statistics prove.

use std::ops::Range;
use std::sync::Arc;

use firesteel_types::{Field, Result, Spelling};
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;

use super::convert;
use super::footer::Footer;
use super::julian::Calendar;
use super::read::{RowGroupReader, find_leaf};
use super::schema::{Kind, Leaf, Meaning};
use super::source::Source;
use crate::cells::Cells;
use crate::error::damaged;
use crate::format::{Piece, RowStream, Wanted};
use crate::listing::DataFile;
use crate::names::NameIndex;
use crate::predicate::Summary;

pub struct RowGroup {
    file: Arc<DataFile>,
    footer: Arc<Footer>,
    index: usize,
    rows: Range<u64>,
    spelling: Spelling,
    calendar: Calendar,
}

impl RowGroup {
    /// Those of `file` that have rows.
    pub fn all(file: &Arc<DataFile>, spelling: Spelling, unmarked_julian: [bool; 2]) -> Result<Vec<Arc<dyn Piece>>> {
        let footer = Footer::of(file)?;
        let calendar = Calendar::of_file(|key| footer.value(key), unmarked_julian);
        let mut pieces: Vec<Arc<dyn Piece>> = Vec::new();
        let mut start = 0_u64;
        for (index, group) in footer.metadata.row_groups().iter().enumerate() {
            let end = start.checked_add_signed(group.num_rows()).filter(|end| *end >= start);
            let rows = start..end.ok_or_else(|| damaged("a row group has an impossible number of rows"))?;
            start = rows.end;
            if !rows.is_empty() {
                let (file, footer, calendar) = (Arc::clone(file), Arc::clone(&footer), calendar.clone());
                pieces.push(Arc::new(RowGroup { file, footer, index, rows, spelling, calendar }));
            }
        }
        Ok(pieces)
    }

    fn metadata(&self) -> &RowGroupMetaData {
        self.footer.metadata.row_group(self.index)
    }

    /// Old writers compared bytes and unsigned numbers as if they were signed, and INT96 has no agreed order.
    fn has_sound_bounds(&self, column: usize, leaf: &Leaf, statistics: &Statistics) -> bool {
        let is_signed_number = !matches!(leaf.meaning, Meaning::Unsigned(_))
            && matches!(leaf.physical, Physical::INT32 | Physical::INT64 | Physical::FLOAT | Physical::DOUBLE);
        match self.footer.metadata.file_metadata().column_order(column) {
            ColumnOrder::UNKNOWN => false,
            ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED | SortOrder::UNSIGNED) => {
                is_signed_number || (!statistics.is_min_max_deprecated() && leaf.physical != Physical::INT96)
            }
            _ => is_signed_number,
        }
    }
}

impl Piece for RowGroup {
    fn bytes(&self, wanted: Option<&Wanted>) -> u64 {
        let size = |column: usize| self.metadata().column(column).compressed_size().max(0) as u64;
        let Some(wanted) = wanted else { return (0..self.metadata().num_columns()).map(size).sum() };
        let index = NameIndex::new(self.spelling, self.footer.nodes.iter().map(|node| &*node.name));
        let found = wanted.columns.iter().filter_map(|(position, _)| index.find(&wanted.fields[*position]).ok()?);
        found.flat_map(|node| self.footer.nodes[node].columns.clone()).map(size).sum()
    }

    fn rows(&self) -> Option<Range<u64>> {
        Some(self.rows.clone())
    }

    fn summary(&self, path: &[&Field]) -> Summary {
        let node = match find_leaf(&self.footer.nodes, path, self.spelling) {
            Ok(Some(node)) => node,
            Ok(None) => return Summary { has_only_nulls: true, ..Summary::default() },
            Err(_) => return Summary::default(),
        };
        let (Kind::Leaf(leaf), [.., field]) = (&node.kind, path) else { return Summary::default() };
        let column = node.columns.start;
        let Some(statistics) = self.metadata().column(column).statistics() else { return Summary::default() };
        let bound = |bytes: Option<&[u8]>| {
            let bytes =
                bytes.filter(|bytes| leaf.physical != Physical::FIXED_LEN_BYTE_ARRAY || bytes.len() == leaf.width)?;
            let array = convert::values(leaf, &field.data_type, &self.calendar, false)?.decode_bound(bytes).ok()?;
            let value = Cells::new(&array).datum(0);
            // A bound that was cut inside a character no longer compares as it did.
            value.as_bytes().is_none_or(|text| text == bytes).then_some(value)
        };
        let is_float = matches!(leaf.physical, Physical::FLOAT | Physical::DOUBLE);
        let mut summary = Summary {
            hides_nan: is_float && statistics.nan_count_opt() != Some(0),
            has_no_nulls: statistics.null_count_opt() == Some(0),
            has_only_nulls: statistics.null_count_opt() == Some(self.rows.end - self.rows.start),
            distinct: statistics.distinct_count_opt().or_else(|| few_texts(self.metadata().column(column))),
            ..Summary::default()
        };
        let (min, max) = (bound(statistics.min_bytes_opt()), bound(statistics.max_bytes_opt()));
        let is_spoiled =
            [&min, &max].iter().any(|bound| bound.as_ref().and_then(|it| it.as_float()).is_some_and(f64::is_nan));
        if !is_spoiled && self.has_sound_bounds(column, leaf, statistics) {
            (summary.min, summary.max) = (min, max);
        }
        summary
    }

    fn read(&self, wanted: &Arc<Wanted>) -> Result<RowStream> {
        let (source, calendar) = (Source::open(&self.file)?, self.calendar.clone());
        Ok(Box::new(RowGroupReader::new(source, &self.footer, self.metadata(), wanted, self.spelling, calendar)?))
    }
}

/// About how many values a column of texts has, if its dictionary is so small that it must hold them all.
fn few_texts(column: &ColumnChunkMetaData) -> Option<u64> {
    const MOST_BYTES: u64 = 16 << 10;
    const BYTES_OF_A_TEXT: u64 = 10;
    let start = column.dictionary_page_offset().filter(|_| column.column_type() == Physical::BYTE_ARRAY)?;
    let bytes = u64::try_from(column.data_page_offset().checked_sub(start)?).ok()?;
    (1..=MOST_BYTES).contains(&bytes).then(|| bytes.div_ceil(BYTES_OF_A_TEXT))
}
