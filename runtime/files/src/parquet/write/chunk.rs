//! The pages of one leaf in one row group.

use bytes::Bytes;
use parquet::basic::{Encoding, PageType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::bounds::Bounds;
use super::codecs::Compressor;
use super::dictionary::Dictionary;
use super::shred::Part;
use super::values::Values;
use crate::parquet::runs;

/// Room for a page's header, which has no statistics.
const HEADER_BYTES: usize = 32;

pub struct Chunk {
    leaf: ColumnDescPtr,
    pages: Vec<CompressedPage>,
    page_bytes: usize,
    /// Pages use it until one does not fit. The later ones are plain.
    dictionary: Dictionary,
    uses_dictionary: bool,
    entries: usize,
    nulls: usize,
    /// The bytes of all strings, for readers to size their batches by.
    text_bytes: Option<usize>,
    bounds: Bounds,
}

impl Chunk {
    pub fn new(leaf: ColumnDescPtr, uses_dictionary: bool) -> Chunk {
        let (pages, dictionary, bounds) = Default::default();
        Chunk {
            leaf,
            pages,
            page_bytes: 0,
            dictionary,
            uses_dictionary,
            entries: 0,
            nulls: 0,
            text_bytes: None,
            bounds,
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.page_bytes + self.dictionary.held_bytes()
    }

    pub fn add_page(&mut self, leaf: &Part, compressor: &mut Compressor) -> Result<()> {
        let (levels, mut body) = (leaf.levels, Vec::new());
        put_levels(&levels.repetition, levels.entries, self.leaf.max_rep_level() as u8, &mut body);
        put_levels(&levels.definition, levels.entries, self.leaf.max_def_level() as u8, &mut body);
        let values = Values::new(leaf.array, leaf.reached, &self.leaf, &mut self.bounds)?;
        let present = leaf.reached.count_set_bits();
        let encoding = self.put_values(&values, present, &mut body);
        self.entries += levels.entries;
        self.nulls += levels.entries - present;
        self.text_bytes = values.text_bytes().map(|bytes| bytes + self.text_bytes.unwrap_or(0));
        let page = Page::DataPage {
            buf: compressor.compress(&body)?,
            num_values: i32::try_from(levels.entries).map_err(|_| too_large())? as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        i32::try_from(body.len().max(page.buffer().len())).map_err(|_| too_large())?;
        self.page_bytes += page.buffer().len() + HEADER_BYTES;
        self.pages.push(CompressedPage::new(page, body.len()));
        Ok(())
    }

    fn put_values(&mut self, values: &Values, count: usize, body: &mut Vec<u8>) -> Encoding {
        // Some readers want a dictionary's pages before all others, and a dictionary that is not empty.
        self.uses_dictionary &= count + self.dictionary.len() > 0;
        if self.uses_dictionary {
            if let Some(keys) = self.dictionary.keys(values, count, &mut self.bounds) {
                let width = runs::bit_width(self.dictionary.len() - 1).max(1);
                body.push(width as u8);
                runs::encode(&keys, width, body);
                return Encoding::RLE_DICTIONARY;
            }
            self.uses_dictionary = false;
        }
        values.put_plain(&mut self.bounds, body);
        Encoding::PLAIN
    }

    /// The chunk as it lies in a file, and what the footer says of it.
    pub fn finish(mut self, rows: usize, compressor: &mut Compressor) -> Result<(Bytes, ColumnCloseResult)> {
        let has_dictionary = self.pages.first().is_some_and(|page| page.encoding() == Encoding::RLE_DICTIONARY);
        if has_dictionary {
            let (plain, num_values) = (self.dictionary.plain(), self.dictionary.len() as u32);
            let buf = compressor.compress(plain)?;
            self.page_bytes += buf.len() + HEADER_BYTES;
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            self.pages.insert(0, CompressedPage::new(page, plain.len()));
        }
        let kinds = page_kinds(&self.pages);
        let mut sink = TrackedWrite::new(Vec::with_capacity(self.page_bytes));
        let mut writer = SerializedPageWriter::new(&mut sink);
        let written = self.pages.into_iter().map(|page| writer.write_page(page)).collect::<Result<Vec<_>>>()?;
        let bytes = Bytes::from(sink.into_inner()?);
        let first_data_page = written.iter().find(|page| page.page_type == PageType::DATA_PAGE);
        let metadata = ColumnChunkMetaData::builder(self.leaf.clone())
            .set_compression_codec(compressor.codec())
            .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(kinds)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(written.iter().map(|page| page.uncompressed_size as i64).sum())
            .set_num_values(self.entries as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(0))
            .set_data_page_offset(first_data_page.map_or(0, |page| page.offset as i64))
            .set_unencoded_byte_array_data_bytes(self.text_bytes.map(|bytes| bytes as i64))
            .set_statistics(self.bounds.into_statistics(&self.leaf, self.nulls))
            .build()?;
        let (bytes_written, rows_written) = (bytes.len() as u64, rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        Ok((
            bytes,
            ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
        ))
    }
}

/// Their length in bytes, then the levels. Entries that are still open, or not listed, have the level `highest`.
fn put_levels(levels: &[u8], entries: usize, highest: u8, body: &mut Vec<u8>) {
    if highest == 0 {
        return;
    }
    let (start, width) = (body.len(), runs::bit_width(highest.into()));
    body.extend_from_slice(&[0; 4]);
    if levels.is_empty() {
        runs::put_repeated(highest.into(), entries, width, body);
    } else {
        runs::encode(&levels.iter().map(|level| highest.min(*level)).collect::<Vec<_>>(), width, body);
    }
    let length = (body.len() - start - 4) as u32;
    body[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// From these a reader learns that a dictionary lists every value of its chunk.
fn page_kinds(pages: &[CompressedPage]) -> Vec<PageEncodingStats> {
    let kind = |page: &CompressedPage| (page.page_type(), page.encoding());
    let count = |alike: &[CompressedPage]| {
        let (page_type, encoding) = kind(&alike[0]);
        PageEncodingStats { page_type, encoding, count: alike.len() as i32 }
    };
    pages.chunk_by(|left, right| kind(left) == kind(right)).map(count).collect()
}

fn too_large() -> ParquetError {
    ParquetError::General("a few rows hold more than a page's 2 GB".into())
}
