//! Compresses pages.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::GzEncoder;
use parquet::basic::CompressionCodec;

#[derive(Clone, Copy)]
pub enum Codec {
    None,
    Snappy,
    Gzip,
    Lz4,
    Lz4Raw,
    Zstd,
}

/// By Spark's name for each, with what a file's name says of it.
pub const CODECS: &[(&str, (Codec, &str))] = &[
    ("none", (Codec::None, "")),
    ("uncompressed", (Codec::None, "")),
    ("snappy", (Codec::Snappy, ".snappy")),
    ("gzip", (Codec::Gzip, ".gz")),
    ("lz4", (Codec::Lz4, ".lz4hadoop")),
    ("lz4_raw", (Codec::Lz4Raw, ".lz4raw")),
    ("zstd", (Codec::Zstd, ".zstd")),
];

/// The fastest of the ordinary levels.
const ZSTD_LEVEL: i32 = 1;

/// A codec, with the tables that it keeps from page to page.
pub enum Compressor {
    None,
    Snappy(Box<snap::raw::Encoder>, Vec<u8>),
    Gzip,
    Lz4,
    Lz4Raw,
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    pub fn new(codec: Codec) -> io::Result<Compressor> {
        Ok(match codec {
            Codec::None => Compressor::None,
            Codec::Snappy => Compressor::Snappy(Box::new(snap::raw::Encoder::new()), Vec::new()),
            Codec::Gzip => Compressor::Gzip,
            Codec::Lz4 => Compressor::Lz4,
            Codec::Lz4Raw => Compressor::Lz4Raw,
            Codec::Zstd => Compressor::Zstd(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
        })
    }

    pub fn codec(&self) -> CompressionCodec {
        match self {
            Compressor::None => CompressionCodec::UNCOMPRESSED,
            Compressor::Snappy(..) => CompressionCodec::SNAPPY,
            Compressor::Gzip => CompressionCodec::GZIP,
            Compressor::Lz4 => CompressionCodec::LZ4,
            Compressor::Lz4Raw => CompressionCodec::LZ4_RAW,
            Compressor::Zstd(_) => CompressionCodec::ZSTD,
        }
    }

    pub fn compress(&mut self, page: &[u8]) -> io::Result<Bytes> {
        let compressed = match self {
            Compressor::None => page.to_vec(),
            Compressor::Snappy(encoder, room) => {
                room.resize(room.len().max(snap::raw::max_compress_len(page.len())), 0);
                let length = encoder.compress(page, room)?;
                room[..length].to_vec()
            }
            Compressor::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(page)?;
                encoder.finish()?
            }
            // Hadoop's frame gives both lengths first.
            Compressor::Lz4 => {
                let block = lz4_flex::block::compress(page);
                [&(page.len() as u32).to_be_bytes()[..], &(block.len() as u32).to_be_bytes(), &block].concat()
            }
            Compressor::Lz4Raw => lz4_flex::block::compress(page),
            Compressor::Zstd(compressor) => compressor.compress(page)?,
        };
        // Pages wait for the end of their row group, so they keep no spare room.
        Ok(compressed.into_boxed_slice().into())
    }
}
