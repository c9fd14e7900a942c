"""Which files a path names, what partition folders mean, and Parquet read as a wider or older type."""

import datetime
import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

FOLDER_VALUES = ["7", "007", "-3000000000", "99999999999999999999", "1.5", "1e3", "1d", "NaN", "true", "2024-02-29"]
FOLDER_VALUES += ["2024-2-3", "2024-02", "2024-02-29 10%3A30%3A00", "2024-02-29T10%3A30%3A00", "%C3%A9%zz", "é +x"]


def put(path, columns=None, metadata=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"n": [1]}, metadata=metadata), path, **options)
    return str(path)


def names(frame):
    return frame.select(F.substring_index(F.input_file_name(), "/", -1).alias("name"))


def case_type_of_each_folder_value(spark, tmp):
    put(tmp.joinpath(*(f"c{n}={value}" for n, value in enumerate(FOLDER_VALUES)), "a.parquet"))
    return spark.read.parquet(str(tmp))


def case_folder_values_of_mixed_types(spark, tmp):
    null = "f=__HIVE_DEFAULT_PARTITION__"
    put(tmp / "a=1/b=1/c=3000000000/d=2024-02-29/e=1" / null / "g=007/a.parquet")
    put(tmp / "a=3000000000/b=1.5/c=1.5/d=2024-02-29 10%3A30%3A00/e=99999999999999999999" / null / "g=x/a.parquet")
    return spark.read.parquet(str(tmp))


def case_given_schema_types_the_folders(spark, tmp):
    put(tmp / "code=007/ok=true/a.parquet")
    return spark.read.schema("OK boolean, code string, n long").parquet(str(tmp))


def case_column_in_both_file_and_folder(spark, tmp):
    put(tmp / "k=5/a.parquet", {"k": ["inner"], "n": [1]})
    return spark.read.parquet(str(tmp))


def case_base_path(spark, tmp):
    put(tmp / "y=1/m=2/a.parquet")
    return (
        spark.read.option("basePath", str(tmp))
        .parquet(str(tmp / "y=1"))
        .crossJoin(spark.read.parquet(str(tmp / "y=1")))
    )


def case_folders_of_different_depth_raises(spark, tmp):
    put(tmp / "y=1/m=2/a.parquet")
    put(tmp / "y=2/a.parquet")
    return spark.read.parquet(str(tmp))


def case_plain_subfolders_and_hidden_files(spark, tmp):
    for name in ["top.parquet", "sub/deep.parquet", "sub/skip.pq", "_hidden.parquet", ".dot/x.parquet"]:
        put(tmp / name)
    deep = spark.read.parquet(str(tmp), recursiveFileLookup=True, pathGlobFilter="*.parquet")
    return names(spark.read.parquet(str(tmp))).union(names(deep))


def case_glob_with_braces_and_sets(spark, tmp):
    for name in ["a1", "a2", "b1", "c1", "a b é"]:
        put(tmp / f"{name}.parquet")
    return names(spark.read.parquet(f"file://{tmp}/{{a,b}}[^2]*"))


def case_empty_folder_raises(spark, tmp):
    return spark.read.parquet(str(tmp))


def case_file_metadata(spark, tmp):
    return spark.read.parquet(put(tmp / "a b.parquet")).select(
        "n", "_metadata.file_name", F.col("_metadata.file_size") > 0
    )


def case_folder_names_as_written(spark, tmp):
    at = datetime.datetime(2024, 1, 2, 3, 4, 5, 600000, datetime.UTC)
    row = (1, "../a/b:c%é d", True, 1e7, Decimal("1.50"), at.date(), at)
    frame = spark.createDataFrame(
        [row], "n int, `s=t` string, b boolean, x double, m decimal(5,2), d date, at timestamp"
    )
    frame.write.partitionBy(frame.columns[1:]).parquet(str(tmp / "out"))
    return spark.createDataFrame(
        [(str(part.parent.relative_to(tmp)),) for part in tmp.rglob("part*.parquet")], "path string"
    )


def case_no_rows_keep_their_schema(spark, tmp):
    spark.createDataFrame([], "n int, xs array<string>").write.parquet(str(tmp / "out"))
    return spark.read.parquet(str(tmp / "out"))


def case_intervals_round_trip(spark, tmp):
    spark.sql("SELECT array(INTERVAL '1-2' YEAR TO MONTH) AS a, INTERVAL '3 04' DAY TO HOUR AS b").write.parquet(
        str(tmp / "out")
    )
    return spark.read.parquet(str(tmp / "out")).selectExpr("CAST(a AS STRING)", "b")


def case_types_widen(spark, tmp):
    small, day = pa.array([-5], pa.int32()), [datetime.date(2024, 2, 29)]
    columns = {"a": small, "b": small, "c": small, "d": pa.array([0.5], pa.float32()), "e": [Decimal("-1.5")], "f": day}
    schema = "a long, b double, c decimal(12,2), d double, e decimal(30,3), f timestamp_ntz"
    return spark.read.schema(schema).parquet(put(tmp / "a.parquet", columns))


def case_narrower_type_raises(spark, tmp):
    return spark.read.schema("n int").parquet(put(tmp / "a.parquet"))


def case_struct_without_the_wanted_field(spark, tmp):
    return spark.read.schema("s struct<y: int>").parquet(put(tmp / "a.parquet", {"s": [{"x": 1}, None]}))


def case_unmergeable_schemas_raises(spark, tmp):
    put(tmp / "a.parquet")
    put(tmp / "b.parquet", {"n": ["one"]})
    return spark.read.parquet(str(tmp), mergeSchema=True)


def case_nanoseconds_raises(spark, tmp):
    return spark.read.parquet(put(tmp / "a.parquet", {"at": pa.array([1], pa.timestamp("ns"))}))


def case_unsigned_and_fixed_types(spark, tmp):
    columns = {name: pa.array([2**bits - 1], name) for name, bits in [("uint8", 8), ("uint16", 16), ("uint64", 64)]}
    return spark.read.parquet(
        put(tmp / "a.parquet", columns | {"fixed": pa.array([b"ab"], pa.binary(2)), "none": [None]})
    )


def case_julian_timestamps(spark, tmp):
    seconds = [-40_000_000_000, -12_219_400_000, -12_000_000_000, -3_000_000_000, 1_000_000_000]
    footer = {
        "org.apache.spark.version": "3.5.0",
        "org.apache.spark.legacyDateTime": "",
        "org.apache.spark.timeZone": "Europe/Paris",
    }
    columns = {"at": pa.array([n * 1000 for n in seconds], pa.timestamp("ms", "UTC"))}
    return spark.read.parquet(put(tmp / "a.parquet", columns, footer)).select(F.unix_micros("at"))


def case_ignore_corrupt_files(spark, tmp):
    put(tmp / "b.parquet")
    (tmp / "a.parquet").write_text("not Parquet")
    return spark.read.option("ignoreCorruptFiles", True).schema("n long").parquet(str(tmp))


def case_a_partition_named_twice(spark, tmp):
    folders = [put(tmp / f"p={value}" / "a.parquet").removesuffix("/a.parquet") for value in (1, 2)]
    return spark.read.option("basePath", str(tmp)).parquet(*folders, folders[0])


def case_a_file_found_twice_by_recursion(spark, tmp):
    put(tmp / "x" / "a.parquet")
    return spark.read.option("recursiveFileLookup", True).parquet(str(tmp), str(tmp / "x"))


def with_summary(tmp):
    put(tmp / "a.parquet")
    put(tmp / "b.parquet", {"n": [2], "c": ["x"]})
    pq.write_metadata(pa.schema({"b": pa.string(), "n": pa.int64()}), tmp / "_common_metadata")
    return str(tmp)


def case_schema_from_a_summary_file(spark, tmp):
    return spark.read.parquet(with_summary(tmp))


def case_schema_merged_with_a_summary_file(spark, tmp):
    return spark.read.parquet(with_summary(tmp), mergeSchema=True)


def case_only_files_that_a_stream_committed(spark, tmp):
    committed, _ = put(tmp / "a.parquet"), put(tmp / "orphan.parquet", {"n": [2]})
    entry = {"path": f"file://{committed}", "size": (tmp / "a.parquet").stat().st_size, "isDir": False, "action": "add"}
    (tmp / "_spark_metadata").mkdir()
    (tmp / "_spark_metadata" / "0").write_text(
        "v1\n" + json.dumps(entry | {"blockSize": 1 << 25, "modificationTime": 1, "blockReplication": 1})
    )
    return spark.read.parquet(str(tmp))


def case_header_of_the_largest_part(spark, tmp):
    (tmp / "part-00000.csv").write_text("a,b\n1,2\n")
    (tmp / "part-00001.csv").write_text("a,b,c\n30,40,50\n")
    return spark.read.format("com.databricks.spark.csv").load(str(tmp), header=True)


def case_extension_in_capitals(spark, tmp):
    (tmp / "A.CSV.GZ").write_bytes(gzip.compress(b"a\n1\n"))
    return spark.read.csv(str(tmp), header=True)


def case_header_wider_than_a_checked_schema(spark, tmp):
    (tmp / "a.csv").write_text("a,b,c\n1,2,3\n")
    return spark.read.csv(str(tmp), "a int, b int", header=True, enforceSchema=False)
