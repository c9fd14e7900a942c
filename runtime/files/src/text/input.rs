//! A text file as chunks of whole lines in UTF-8, whatever its compression and encoding.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::records::csv::line_end;
use firesteel_types::{Error, Options, Result};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use memchr::memmem;

use super::charset::{Charset, Decoder};
use crate::error::{damaged, warn};
use crate::listing::{Content, DataFile};

/// A chunk becomes a batch, and stays in the second-level cache while it is parsed.
const CHUNK_BYTES: usize = 512 << 10;
const PIECE_BYTES: u64 = 4 << 20;
pub const MAX_RECORD_BYTES: usize = 1 << 30;

/// How to get lines out of files.
#[derive(Clone, Debug)]
pub struct Framing {
    pub charset: Charset,
    /// By default a line ends with LF, CR or both.
    pub line_end: Option<String>,
    /// Whether a record can span lines, so that a file must be read from its start.
    pub spans_lines: bool,
}

/// The lines of a file that start within `bytes`.
#[derive(Clone, Debug)]
pub struct Span {
    pub file: Arc<DataFile>,
    pub bytes: Range<u64>,
}

impl Framing {
    pub fn new(options: &Options, spans_lines: bool) -> Result<Framing> {
        Ok(Framing { charset: Charset::new(options)?, line_end: line_end(options)?, spans_lines })
    }

    pub fn spans(&self, file: &Arc<DataFile>) -> Vec<Span> {
        let end = self.last_bytes_of_line();
        let can_cut =
            !self.spans_lines && self.charset.is_utf8() && codec(file).is_none() && !end[1..].contains(&end[0]);
        let count = if can_cut { file.size.div_ceil(PIECE_BYTES) } else { 1 };
        let edge = |index: u64| file.size.min(file.size.div_ceil(count) * index);
        (0..count).map(|index| Span { file: Arc::clone(file), bytes: edge(index)..edge(index + 1) }).collect()
    }

    fn last_bytes_of_line(&self) -> &[u8] {
        self.line_end.as_deref().unwrap_or("\n").as_bytes()
    }

    /// The end of the line that `at` lies in, and the start of the next.
    #[inline]
    pub fn line(&self, text: &[u8], at: usize) -> (usize, usize) {
        let found = match &self.line_end {
            Some(end) => memmem::find(&text[at..], end.as_bytes()).map(|found| (at + found, end.len())),
            None => memchr::memchr2(b'\n', b'\r', &text[at..])
                .map(|found| (at + found, 1 + usize::from(text[at + found..].starts_with(b"\r\n")))),
        };
        found.map_or((text.len(), text.len()), |(end, length)| (end, end + length))
    }

    /// The length of the whole lines at the start of `text`, which more text follows.
    fn whole_lines(&self, text: &[u8]) -> usize {
        let end = self.last_bytes_of_line();
        if end.len() > 1 {
            return memmem::find_iter(text, end).last().map_or(0, |found| found + end.len());
        }
        let lone_return = || memchr::memrchr(b'\r', text.split_last()?.1).filter(|_| self.line_end.is_none());
        memchr::memrchr(end[0], text).or_else(lone_return).map_or(0, |found| found + 1)
    }

    /// The start of the first line at or after `offset`, if it is before `limit`.
    fn line_start(&self, file: &mut dyn Content, offset: u64, limit: u64) -> io::Result<u64> {
        let end = self.last_bytes_of_line();
        let mut at = offset.saturating_sub(end.len() as u64);
        let mut file = BufReader::with_capacity(1024, file);
        file.seek(SeekFrom::Start(at))?;
        let mut matched = 0;
        for byte in file.take(limit - at).bytes() {
            let byte = byte?;
            matched = if byte == end[matched] { matched + 1 } else { usize::from(byte == end[0]) };
            at += 1;
            if matched == end.len() {
                break;
            }
        }
        Ok(at)
    }
}

fn codec(file: &DataFile) -> Option<&str> {
    let extension = file.path.extension()?.to_str()?;
    ["gz", "gzip", "deflate", "zst", "zstd", "bz2", "lz4", "snappy"]
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(extension))
}

pub struct Chunks {
    pub span: Span,
    pub framing: Framing,
    input: Box<dyn Read + Send>,
    decoder: Decoder,
    /// Where in the file the input began.
    start: u64,
    /// The current chunk.
    pub text: String,
    /// What was read beyond it.
    rest: Vec<u8>,
    lines_passed: usize,
    pub is_last: bool,
    /// Whether some bytes were not UTF-8, and have U+FFFD in their place.
    has_mended: bool,
    at_start_of_file: bool,
}

impl Chunks {
    pub fn of_file(file: &Arc<DataFile>, framing: &Framing) -> Result<Chunks> {
        Chunks::open(&Span { file: Arc::clone(file), bytes: 0..file.size }, framing)
    }

    pub fn open(span: &Span, framing: &Framing) -> Result<Chunks> {
        let mut file = span.file.content()?;
        let (Range { mut start, mut end }, size) = (span.bytes.clone(), span.file.size);
        if start > 0 {
            start = framing.line_start(&mut *file, start, end).map_err(damaged)?;
        }
        if start < end && end < size {
            end = framing.line_start(&mut *file, end, size).map_err(damaged)?;
        }
        file.seek(SeekFrom::Start(start)).map_err(damaged)?;
        let input: Box<dyn Read + Send> = match codec(&span.file) {
            None => Box::new(file.take(end - start)),
            Some("gz" | "gzip") => Box::new(MultiGzDecoder::new(file)),
            Some("deflate") => Box::new(ZlibDecoder::new(file)),
            Some("zst" | "zstd") => Box::new(zstd::Decoder::new(file).map_err(damaged)?),
            Some(other) => return Err(Error::unsupported(format_args!("text compressed as .{other}"))),
        };
        Ok(Chunks {
            span: span.clone(),
            framing: framing.clone(),
            input,
            decoder: framing.charset.decoder(),
            start,
            text: String::new(),
            rest: Vec::new(),
            lines_passed: 0,
            is_last: false,
            has_mended: false,
            at_start_of_file: span.bytes.start == 0,
        })
    }

    /// Drops the first `used` bytes of the chunk, and adds more in proportion to what is left. False at the end.
    pub fn advance(&mut self, used: usize) -> Result<bool> {
        if self.is_last {
            return Ok(false);
        }
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        self.lines_passed += count_lines(&bytes[..used]);
        bytes.drain(..used);
        let kept = bytes.len();
        bytes.append(&mut self.rest);
        let cut = loop {
            if bytes.len() > MAX_RECORD_BYTES {
                return Err(Error::unsupported("a record longer than 1 GB"));
            }
            let wanted = CHUNK_BYTES.max(bytes.len() / 2);
            self.is_last = self.decoder.read(&mut self.input, wanted, &mut bytes).map_err(damaged)? < wanted;
            match if self.is_last { bytes.len() - kept } else { self.framing.whole_lines(&bytes[kept..]) } {
                0 if !self.is_last => {}
                length => break kept + length,
            }
        };
        self.rest.extend(bytes.drain(cut..));
        if std::mem::take(&mut self.at_start_of_file) && bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        self.set_text(bytes);
        Ok(true)
    }

    /// For a format whose record is a line, or with `spans_lines` the whole file. False at the end.
    pub fn next_chunk(&mut self) -> Result<bool> {
        let has_more = self.advance(self.text.len())?;
        while self.framing.spans_lines && self.advance(0)? {}
        Ok(has_more)
    }

    /// Those of the chunk that `next_chunk` made.
    pub fn records(&self) -> impl Iterator<Item = Range<usize>> {
        let (text, mut at) = (self.text.as_bytes(), 0);
        std::iter::from_fn(move || {
            let (end, next) =
                if self.framing.spans_lines { (text.len(), text.len()) } else { self.framing.line(text, at) };
            (at < text.len()).then(|| std::mem::replace(&mut at, next)..end)
        })
    }

    fn set_text(&mut self, bytes: Vec<u8>) {
        if simdutf8::basic::from_utf8(&bytes).is_ok() {
            // SAFETY: just checked.
            self.text = unsafe { String::from_utf8_unchecked(bytes) };
            return;
        }
        (self.text, self.has_mended) = (String::from_utf8_lossy(&bytes).into_owned(), true);
        warn(&self.span.file.path, "encoding", || {
            let line = self.line_number(self.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            format!(
                "line {line} has bytes that are not UTF-8. Set the option encoding to the file's, such as \
                 ISO-8859-1 or UTF-16."
            )
        });
    }

    /// Whether this part of the chunk seems to have had bytes that were not UTF-8.
    #[inline]
    pub fn was_mended(&self, part: Range<usize>) -> bool {
        self.has_mended && self.text[part].contains(char::REPLACEMENT_CHARACTER)
    }

    /// The line of the file, counted from 1, that holds byte `at` of the chunk. It reads all that lies before the span.
    pub fn line_number(&self, at: usize) -> usize {
        let before =
            self.span.file.content().map_or(0, |file| BufReader::new(file.take(self.start)).split(b'\n').count());
        before + self.lines_passed + count_lines(&self.text.as_bytes()[..at]) + 1
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
