//! Walks the pages of one leaf in one row group.

use std::sync::Arc;

use bytes::Bytes;
use firesteel_types::{Error, Result};
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::levels::{Levels, count_at_least, span_of_rows};
use super::runs::{self, cut_short};
use super::snappy;
use super::source::Source;
use super::values::Values;
use crate::error::damaged;

/// How much a batch takes of a column.
#[derive(Clone, Copy, Debug)]
pub enum Amount {
    /// Found from the repetition levels.
    Rows(usize),
    /// Known beforehand, so that repetition levels need no decoding.
    Entries(usize),
}

pub struct Column {
    pages: SerializedPageReader<Source>,
    /// If so, `pages` leaves them compressed.
    is_snappy: bool,
    /// Those in pages not yet opened, by the footer's count.
    entries_left: usize,
    max_repetition: u8,
    max_definition: u8,
    page: PageLevels,
    /// What the last `read` found.
    pub levels: Levels,
    /// None for a leaf that is read only for the outline of what holds it.
    pub values: Option<Values>,
}

#[derive(Default)]
struct PageLevels {
    at: usize,
    entries: usize,
    repetition: Vec<u8>,
    definition: Vec<u8>,
    /// Every entry is a value, and `definition` is not filled.
    is_full: bool,
}

impl Column {
    pub fn new(source: &Arc<Source>, chunk: &ColumnChunkMetaData, values: Option<Values>) -> Result<Column> {
        let codec = chunk.compression_codec();
        if matches!(codec, CompressionCodec::BROTLI | CompressionCodec::LZO) {
            return Err(Error::unsupported(format_args!("Parquet compressed with {codec:?}")));
        }
        if chunk.dictionary_page_offset().unwrap_or(0) < 0 || chunk.data_page_offset().min(chunk.compressed_size()) < 0
        {
            return Err(damaged("a column lies outside the file"));
        }
        let is_snappy = codec == CompressionCodec::SNAPPY;
        let undone_by_crate = if is_snappy { CompressionCodec::UNCOMPRESSED } else { codec };
        let described = chunk.clone().into_builder().set_compression_codec(undone_by_crate).build().map_err(damaged)?;
        Ok(Column {
            pages: SerializedPageReader::new(Arc::clone(source), &described, 0, None).map_err(damaged)?,
            is_snappy,
            entries_left: usize::try_from(chunk.num_values()).map_err(damaged)?,
            max_repetition: chunk.column_descr().max_rep_level() as u8,
            max_definition: chunk.column_descr().max_def_level() as u8,
            page: PageLevels::default(),
            levels: Levels::default(),
            values,
        })
    }

    /// Replaces `levels` with the next batch's, and adds its values to `values`.
    pub fn read(&mut self, amount: Amount) -> Result<()> {
        self.levels.entries = 0;
        self.levels.repetition.clear();
        self.levels.definition.clear();
        match amount {
            Amount::Entries(entries) => self.read_entries(entries),
            Amount::Rows(rows) => self.read_rows(rows),
        }
    }

    fn read_entries(&mut self, entries: usize) -> Result<()> {
        while self.levels.entries < entries {
            if !self.has_entries(false)? {
                return Err(cut_short());
            }
            self.take((self.page.entries - self.page.at).min(entries - self.levels.entries), entries)?;
        }
        Ok(())
    }

    /// A row may go on in the next page, so it ends only where another starts or the column does.
    fn read_rows(&mut self, mut rows: usize) -> Result<()> {
        while self.has_entries(true)? {
            let repetition = &self.page.repetition[self.page.at..self.page.entries];
            let (entries, started) = span_of_rows(repetition, rows);
            let reached_next_row = entries < repetition.len();
            self.levels.repetition.extend_from_slice(&repetition[..entries]);
            self.take(entries, 0)?;
            rows -= started;
            if reached_next_row {
                break;
            }
        }
        if rows == 0 && self.levels.repetition.first() == Some(&0) { Ok(()) } else { Err(cut_short()) }
    }

    /// Moves `entries` of the page into the batch, which will have about `expected` in all.
    fn take(&mut self, entries: usize, expected: usize) -> Result<()> {
        let mut present = entries;
        let batch = &mut self.levels;
        if !self.page.is_full {
            let definition = &self.page.definition[self.page.at..self.page.at + entries];
            present = count_at_least(definition, self.max_definition);
            batch.definition.resize(batch.entries, self.max_definition);
            batch.definition.extend_from_slice(definition);
        } else if !batch.definition.is_empty() {
            batch.definition.resize(batch.entries + entries, self.max_definition);
        }
        batch.entries += entries;
        self.page.at += entries;
        self.values.as_mut().map_or(Ok(()), |values| values.read(present, expected))
    }

    /// Opens pages until one has entries left.
    fn has_entries(&mut self, with_repetition: bool) -> Result<bool> {
        while self.page.at == self.page.entries {
            if self.entries_left == 0 {
                return Ok(false);
            }
            let (entries, encoding, repetition, definition, values) =
                match self.pages.get_next_page().map_err(damaged)?.ok_or_else(cut_short)? {
                    Page::DictionaryPage { buf, num_values, .. } => {
                        if let Some(values) = &mut self.values {
                            values.set_dictionary(expanded(buf, self.is_snappy)?, num_values as usize)?;
                        }
                        continue;
                    }
                    Page::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, .. } => {
                        let mut buf = expanded(buf, self.is_snappy)?;
                        let repetition = prefixed_levels(&mut buf, rep_level_encoding, self.max_repetition)?;
                        let definition = prefixed_levels(&mut buf, def_level_encoding, self.max_definition)?;
                        (num_values, encoding, repetition, definition, buf)
                    }
                    Page::DataPageV2 {
                        mut buf,
                        num_values,
                        encoding,
                        def_levels_byte_len,
                        rep_levels_byte_len,
                        is_compressed,
                        ..
                    } => {
                        let repetition = split(&mut buf, rep_levels_byte_len)?;
                        let definition = split(&mut buf, def_levels_byte_len)?;
                        (num_values, encoding, repetition, definition, expanded(buf, self.is_snappy && is_compressed)?)
                    }
                };
            let entries = entries as usize;
            self.entries_left = (self.entries_left.checked_sub(entries))
                .ok_or_else(|| damaged("a page holds more values than its column"))?;
            let present = self.open_levels(entries, with_repetition.then_some(&repetition), &definition)?;
            if let Some(decoder) = &mut self.values {
                decoder.open_page(values, encoding, present)?;
            }
        }
        Ok(true)
    }

    /// Gives the number of entries that are values.
    fn open_levels(&mut self, entries: usize, repetition: Option<&Bytes>, definition: &[u8]) -> Result<usize> {
        let width = |max: u8| runs::bit_width(max.into());
        let page = &mut self.page;
        (page.at, page.entries) = (0, entries);
        if let Some(repetition) = repetition {
            runs::decode(repetition, width(self.max_repetition), entries, &mut page.repetition)?;
        }
        page.is_full = self.max_definition == 0 || runs::is_one_run(definition, self.max_definition, entries);
        if page.is_full {
            return Ok(entries);
        }
        runs::decode(definition, width(self.max_definition), entries, &mut page.definition)?;
        Ok(count_at_least(&page.definition[..entries], self.max_definition))
    }
}

fn expanded(page: Bytes, is_snappy: bool) -> Result<Bytes> {
    if !is_snappy || page.is_empty() {
        return Ok(page);
    }
    snappy::decompress(&page).map(Bytes::from).ok_or_else(|| damaged("a page is not valid Snappy"))
}

fn prefixed_levels(page: &mut Bytes, encoding: Encoding, max_level: u8) -> Result<Bytes> {
    if max_level == 0 {
        return Ok(Bytes::new());
    }
    if encoding != Encoding::RLE {
        return Err(Error::unsupported(format_args!("Parquet levels in the encoding {encoding}")));
    }
    let length = runs::word(&split(page, 4)?, 0) as u32;
    split(page, length)
}

fn split(page: &mut Bytes, length: u32) -> Result<Bytes> {
    if length as usize <= page.len() { Ok(page.split_to(length as usize)) } else { Err(cut_short()) }
}
