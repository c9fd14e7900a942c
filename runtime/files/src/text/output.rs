//! Writes lines of text, encoded and compressed as the options say.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_functions::records::csv::line_end;
use firesteel_types::Result;
use flate2::write::{GzEncoder, ZlibEncoder};

use super::charset::Charset;
use crate::Options;
use crate::cells::Cells;
use crate::format::{Encoder, FileWriter, codec};
use crate::write::Output;

const BUFFER_BYTES: usize = 256 << 10;

/// Spells rows in UTF-8, without their line ends.
pub trait RowPrinter: Send + Sync + 'static {
    fn header(&self) -> Option<Vec<u8>> {
        None
    }

    /// False if the row gets no line.
    fn print(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) -> bool;
}

#[derive(Clone, Copy)]
enum Codec {
    None,
    Gzip,
    Deflate,
    Zstd,
}

pub struct LineWriter<P> {
    printer: Arc<P>,
    extension: String,
    codec: Codec,
    charset: Charset,
    line_end: String,
}

impl<P: RowPrinter> LineWriter<P> {
    pub fn boxed(printer: P, extension: &str, options: &Options) -> Result<Box<dyn FileWriter>> {
        let (codec, suffix) = codec(
            options.get("compression").or(options.get("codec")).unwrap_or("none"),
            &[
                ("none", (Codec::None, "")),
                ("uncompressed", (Codec::None, "")),
                ("gzip", (Codec::Gzip, ".gz")),
                ("deflate", (Codec::Deflate, ".deflate")),
                ("zstd", (Codec::Zstd, ".zst")),
            ],
        )?;
        Ok(Box::new(LineWriter {
            printer: Arc::new(printer),
            extension: format!(".{extension}{suffix}"),
            codec,
            charset: Charset::new(options)?,
            line_end: line_end(options)?.unwrap_or_else(|| "\n".into()),
        }))
    }
}

impl<P: RowPrinter> FileWriter for LineWriter<P> {
    fn extension(&self) -> String {
        self.extension.clone()
    }

    fn start(&self, output: Output) -> io::Result<Box<dyn Encoder>> {
        let mut sink = match self.codec {
            Codec::None => Sink::Plain(output),
            Codec::Gzip => Sink::Gzip(GzEncoder::new(output, Default::default())),
            Codec::Deflate => Sink::Deflate(ZlibEncoder::new(output, Default::default())),
            Codec::Zstd => Sink::Zstd(zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?),
        };
        sink.writer().write_all(self.charset.mark())?;
        let line_end = self.line_end.clone().into_bytes();
        let buffer = self.printer.header().map(|header| [&header[..], &line_end].concat()).unwrap_or_default();
        Ok(Box::new(LineEncoder { printer: Arc::clone(&self.printer), charset: self.charset, line_end, buffer, sink }))
    }
}

enum Sink {
    Plain(Output),
    Gzip(GzEncoder<Output>),
    Deflate(ZlibEncoder<Output>),
    Zstd(zstd::Encoder<'static, Output>),
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Sink::Plain(writer) => writer,
            Sink::Gzip(writer) => writer,
            Sink::Deflate(writer) => writer,
            Sink::Zstd(writer) => writer,
        }
    }
}

struct LineEncoder<P> {
    printer: Arc<P>,
    charset: Charset,
    line_end: Vec<u8>,
    buffer: Vec<u8>,
    sink: Sink,
}

impl<P> LineEncoder<P> {
    fn empty_buffer(&mut self) -> io::Result<()> {
        self.sink.writer().write_all(&self.charset.encode(&self.buffer))?;
        self.buffer.clear();
        Ok(())
    }
}

impl<P: RowPrinter> Encoder for LineEncoder<P> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns: Vec<_> = batch.columns().iter().map(|column| Cells::new(column)).collect();
        for row in 0..batch.num_rows() {
            if self.printer.print(&columns, row, &mut self.buffer) {
                self.line_end.iter().for_each(|&byte| self.buffer.push(byte));
            }
            if self.buffer.len() >= BUFFER_BYTES {
                self.empty_buffer()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<Output> {
        self.empty_buffer()?;
        match self.sink {
            Sink::Plain(output) => Ok(output),
            Sink::Gzip(writer) => writer.finish(),
            Sink::Deflate(writer) => writer.finish(),
            Sink::Zstd(writer) => writer.finish(),
        }
    }
}
