//! Holds our decoder to what the `parquet` crate's writer was given, over random schemas, encodings and page sizes.

use std::fs::{self, File};
use std::path::Path;

use arrow::array::{AsArray, RecordBatch};
use fastrand::Rng;
use firesteel_types::{DataType, Datum, Field};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::{everything, open, rows};
use crate::builder::Builder;
use crate::parquet::snappy::decompress;
use crate::predicate::Summary;
use crate::{Leaves, Predicate, ScanRequest, Test};

#[test]
fn reads_the_chosen_leaves_of_any_file() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let path = folder.path().join(format!("{seed}.parquet"));
        let (row_type, count) = (random_struct(&mut rng, 3), rng.choice([1, 70, 400]).unwrap());
        let written = write_random(&mut rng, &path, &row_type, count);
        let table = open(&path).unwrap();
        assert_eq!(DataType::Struct(table.fields().clone()), row_type, "seed {seed}");
        assert_eq!(rows(&table, &everything(&table)).unwrap(), written, "seed {seed}");

        let columns: Vec<_> =
            table.fields().iter().map(|field| random_leaves(&mut rng, &field.data_type)).enumerate().collect();
        let chosen = Leaves::Fields(columns.clone());
        let read = rows(&table, &ScanRequest { columns, predicates: Vec::new(), for_kernel: rng.bool() }).unwrap();
        let visible = |rows: &[Datum]| rows.iter().map(|row| masked(row, &chosen)).collect::<Vec<_>>();
        assert_eq!(visible(&read), visible(&written), "seed {seed}");
    }
}

#[test]
fn batches_and_pages_end_in_different_places() {
    let folder = tempfile::tempdir().unwrap();
    let pair = fields([DataType::String, DataType::Long]);
    let row_type = fields([DataType::array(pair, true), DataType::Integer, DataType::String]);
    for seed in 0..4 {
        let path = folder.path().join(format!("{seed}.parquet"));
        let written = write_random(&mut Rng::with_seed(seed), &path, &row_type, 20_000);
        let table = open(&path).unwrap();
        assert!(rows(&table, &ScanRequest { for_kernel: seed % 2 == 0, ..everything(&table) }).unwrap() == written);
    }
}

#[test]
fn statistics_never_skip_a_matching_row() {
    let folder = tempfile::tempdir().unwrap();
    let mut skipped = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let path = folder.path().join(format!("{seed}.parquet"));
        let column_type = random_type(&mut rng, 0);
        let written = write_random(&mut rng, &path, &fields([column_type.clone()]), 12);
        let table = open(&path).unwrap();
        let value = random_value(&mut rng, &column_type, Shape { nulls: 0.0, variety: 4 });
        let with_value = [Test::Less, Test::LessOrEqual, Test::Greater, Test::GreaterOrEqual, Test::NotEqual];
        let tests = with_value.map(|test| test(value.clone()));
        for test in tests.into_iter().chain([Test::In(vec![value]), Test::IsNull, Test::IsNotNull]) {
            let passes = |row: &&Datum| Summary::of_constant(&row.as_items().unwrap()[0]).may_pass(&test);
            let predicates = vec![Predicate { path: vec![0], test: test.clone() }];
            let read = rows(&table, &ScanRequest { predicates, ..everything(&table) }).unwrap();
            assert!(read.iter().filter(passes).eq(written.iter().filter(passes)), "seed {seed}, {test:?}");
            skipped += written.len() - read.len();
        }
    }
    assert!(skipped > 1000, "only {skipped} rows were skipped");
}

#[test]
fn damage_gives_rows_or_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let path = folder.path().join(format!("{seed}.parquet"));
        let row_type = random_struct(&mut rng, 2);
        write_random(&mut rng, &path, &row_type, 60);
        let mut bytes = fs::read(&path).unwrap();
        for _ in 0..3 {
            let at = rng.usize(..bytes.len() / 2);
            bytes[at] = rng.u8(..);
        }
        fs::write(&path, bytes).unwrap();
        if let Err(error) = open(&path).and_then(|table| rows(&table, &everything(&table))) {
            assert!(error.message.contains(&format!("{seed}.parquet")), "seed {seed}: {error}");
        }
    }
}

#[test]
fn snappy_agrees_with_the_snap_crate_on_sound_and_damaged_pages() {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let mut page = Vec::new();
        for _ in 0..rng.usize(..60) {
            let (longest, distance) = (rng.choice([4, 20, 300]).unwrap(), rng.usize(..=page.len()) >> rng.u32(..8));
            for _ in 0..rng.usize(..longest) {
                page.push(if distance > 0 && seed % 8 > 0 { page[page.len() - distance] } else { rng.u8(..) });
            }
            page.push(rng.u8(..));
        }
        let mut compressed = snap::raw::Encoder::new().compress_vec(&page).unwrap();
        assert_eq!(decompress(&compressed), Some(page), "seed {seed}");
        // The length, in the first two bytes, stays.
        if let Some(byte) = rng.choice(2..compressed.len()) {
            compressed[byte] = rng.u8(..);
            let expected = snap::raw::Decoder::new().decompress_vec(&compressed).ok();
            assert_eq!(decompress(&compressed), expected, "seed {seed}");
        }
    }
}

#[derive(Clone, Copy)]
struct Shape {
    nulls: f32,
    variety: u64,
}

fn write_random(rng: &mut Rng, path: &Path, row_type: &DataType, count: usize) -> Vec<Datum> {
    let shape =
        Shape { nulls: rng.choice([0.0, 0.02, 0.4]).unwrap(), variety: 1 << rng.choice([1, 4, 11, 62]).unwrap() };
    let mut builder = Builder::new(row_type);
    let rows: Vec<_> = (0..count).map(|_| random_present(rng, row_type, shape)).collect();
    rows.iter().for_each(|row| builder.push_datum(row));
    let batch = RecordBatch::from(builder.finish().unwrap().as_struct());
    let mut properties = WriterProperties::builder()
        .set_writer_version(rng.choice([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]).unwrap())
        .set_compression(rng.choice([Compression::UNCOMPRESSED, Compression::SNAPPY]).unwrap())
        .set_dictionary_enabled(rng.bool())
        .set_dictionary_page_size_limit(rng.choice([60, 1 << 20]).unwrap())
        .set_write_batch_size(rng.choice([3, 1000]).unwrap())
        .set_data_page_row_count_limit(rng.usize(1..=count))
        .set_max_row_group_row_count(Some(count.div_ceil(rng.usize(1..4))));
    for column in ArrowSchemaConverter::new().convert(&batch.schema()).unwrap().columns() {
        let encodings: &[Encoding] = match column.physical_type() {
            Physical::BOOLEAN => &[Encoding::RLE],
            Physical::INT32 | Physical::INT64 => &[Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT],
            Physical::BYTE_ARRAY => &[Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY],
            Physical::FIXED_LEN_BYTE_ARRAY => &[Encoding::DELTA_BYTE_ARRAY, Encoding::BYTE_STREAM_SPLIT],
            _ => &[Encoding::BYTE_STREAM_SPLIT],
        };
        let encoding = if rng.bool() { Encoding::PLAIN } else { *rng.choice(encodings).unwrap() };
        properties = properties.set_column_encoding(column.path().clone(), encoding);
    }
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    rows
}

fn fields(types: impl IntoIterator<Item = DataType>) -> DataType {
    DataType::Struct(types.into_iter().enumerate().map(|(n, inner)| Field::new(format!("f{n}"), inner, true)).collect())
}

fn random_struct(rng: &mut Rng, depth: usize) -> DataType {
    fields((0..rng.usize(1..4)).map(|_| random_type(rng, depth)))
}

fn random_type(rng: &mut Rng, depth: usize) -> DataType {
    use DataType::*;
    match rng.usize(..if depth == 0 { 1 } else { 5 }) {
        0 => {
            let decimals = [7, 15, 22, 38].map(|precision| DataType::decimal(precision, 2));
            let others =
                [Boolean, Byte, Short, Integer, Long, Float, Double, String, Binary, Date, Timestamp, TimestampNtz];
            rng.choice(decimals.iter().chain(&others).collect::<Vec<_>>()).unwrap().clone()
        }
        1 => DataType::map(random_type(rng, 0), random_type(rng, depth - 1), true),
        2 => random_struct(rng, depth - 1),
        _ => DataType::array(random_type(rng, depth - 1), true),
    }
}

fn random_value(rng: &mut Rng, data_type: &DataType, shape: Shape) -> Datum {
    if rng.f32() < shape.nulls { Datum::Null } else { random_present(rng, data_type, shape) }
}

fn random_present(rng: &mut Rng, data_type: &DataType, shape: Shape) -> Datum {
    let number = rng.u64(..shape.variety) as i64 - 1;
    match data_type {
        DataType::Boolean => Datum::Bool(number & 1 == 0),
        DataType::Byte => Datum::Int((number as i8).into()),
        DataType::Short => Datum::Int((number as i16).into()),
        DataType::Integer | DataType::Date => Datum::Int((number as i32).into()),
        DataType::Float | DataType::Double => {
            Datum::Float(*[f64::NAN, -0.0, 0.0].get(number as usize).unwrap_or(&f64::from(number as f32)))
        }
        DataType::Decimal { precision, .. } => {
            Datum::decimal((i128::from(number) * 1_000_003) % 10_i128.pow((*precision).into()), *precision)
        }
        DataType::String | DataType::Binary => Datum::text(format!("{number}é").repeat((number as usize) % 7)),
        DataType::Struct(fields) => {
            Datum::Struct(fields.iter().map(|field| random_value(rng, &field.data_type, shape)).collect())
        }
        DataType::Array { element, .. } => {
            Datum::List((0..rng.usize(..5)).map(|_| random_value(rng, element, shape)).collect())
        }
        DataType::Map { key, value, .. } => {
            let length = rng.usize(..3);
            let entry = |_| Datum::Struct(vec![random_present(rng, key, shape), random_value(rng, value, shape)]);
            Datum::List((0..length).map(entry).collect())
        }
        _ => Datum::Int(number),
    }
}

fn random_leaves(rng: &mut Rng, data_type: &DataType) -> Leaves {
    match (rng.usize(..5), data_type, data_type.element()) {
        (0, ..) => Leaves::Outline,
        (2.., DataType::Struct(fields), _) => {
            let chosen = |(n, field): (usize, &Field)| rng.bool().then(|| (n, random_leaves(rng, &field.data_type)));
            Leaves::Fields(fields.iter().enumerate().filter_map(chosen).collect())
        }
        (2.., _, Some(element)) => Leaves::Elements(Box::new(random_leaves(rng, &element))),
        _ => Leaves::All,
    }
}

/// `value` with NULL for whatever `leaves` does not ask for.
fn masked(value: &Datum, leaves: &Leaves) -> Datum {
    let part = |value, leaves: Option<&Leaves>| leaves.map_or(Datum::Null, |leaves| masked(value, leaves));
    match value {
        Datum::Struct(fields) => {
            Datum::Struct(fields.iter().zip(leaves.of_fields(fields.len())).map(|(a, b)| part(a, b)).collect())
        }
        Datum::List(elements) => {
            Datum::List(elements.iter().map(|element| part(element, leaves.of_elements())).collect())
        }
        other => other.clone(),
    }
}
