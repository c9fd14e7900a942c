"""Delta tables, held to what the `deltalake` package writes and reads."""

import datetime
import json
import os
import struct
import zlib

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark.errors import PySparkException

SCHEMA = "id long, day string"


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "my table")


def write(spark, path, rows, mode="error", schema=SCHEMA, **options):
    spark.createDataFrame(rows, schema).write.save(path, "delta", mode, **options)


def read(spark, path, **options):
    return sorted(map(tuple, spark.read.load(path, "delta", **options).collect()))


def log_entry(path, version):
    return f"{path}/_delta_log/{version:020}.json"


def commit(path, version, *actions):
    with open(log_entry(path, version), "w") as entry:
        entry.writelines(json.dumps(action) + "\n" for action in actions)


def test_save_modes_and_versions(spark, path):
    for n, mode in enumerate(["error", "append", "ignore", "overwrite"]):
        write(spark, path, [(n, "mon")], mode)
    with pytest.raises(PySparkException, match="PATH_ALREADY_EXISTS"):
        write(spark, path, [(9, "mon")])
    assert read(spark, path) == [(3, "mon")]
    assert read(spark, path, versionAsOf=1) == [(0, "mon"), (1, "mon")]
    assert DeltaTable(path).to_pyarrow_table(engine="datafusion").to_pylist() == [{"id": 3, "day": "mon"}]
    with pytest.raises(PySparkException, match="DELTA_VERSION_NOT_FOUND"):
        read(spark, path, versionAsOf=3)


def test_travel_to_a_time(spark, path):
    for version in range(2):
        write(spark, path, [(version, "mon")], "overwrite")
    for version in range(2):
        os.utime(log_entry(path, version), (datetime.datetime(2024, 1 + version, 1).timestamp(),) * 2)
    assert read(spark, path, timestampAsOf="2024-01-15") == [(0, "mon")]
    with pytest.raises(PySparkException, match="before the earliest"):
        read(spark, path, timestampAsOf="2023-01-01")


def test_partitions_are_replaced_one_by_one(spark, path):
    write(spark, path, [(1, "a/b é%"), (2, "it's"), (3, None), (4, "tue")], partitionBy="day")
    write(spark, path, [(20, "it's"), (30, None)], "overwrite", partitionOverwriteMode="dynamic")
    write(spark, path, [(40, "tue")], "overwrite", replaceWhere="day = 'tue'")
    assert read(spark, path) == [(1, "a/b é%"), (20, "it's"), (30, None), (40, "tue")]


def test_the_schema_is_enforced(spark, path):
    write(spark, path, [(1, "mon")])
    write(spark, path, [(2,)], "append", "ID int")
    with pytest.raises(PySparkException, match="DELTA_FAILED_TO_MERGE_FIELDS"):
        write(spark, path, [("3",)], "append", "id string")
    with pytest.raises(PySparkException, match="mergeSchema"):
        write(spark, path, [(3, True)], "append", "id long, ok boolean")
    write(spark, path, [(3, True)], "append", "id long, ok boolean", mergeSchema=True)
    assert read(spark, path) == [(1, "mon", None), (2, None, None), (3, None, True)]
    write(spark, path, [("x",)], "overwrite", "id string", overwriteSchema=True)
    assert read(spark, path) == [("x",)]


def test_nested_rows_and_overwriting_the_source(spark, path):
    at = datetime.datetime(2024, 1, 2, 3, 4, 5)
    schema = "id long, s struct<xs: array<int>>, m map<string, double>, at timestamp, wall timestamp_ntz"
    write(spark, path, [(1, ([1, None],), {"a": 0.5}, at, at)], schema=schema)
    frame = spark.read.load(path, "delta")
    frame.withColumn("id", frame.id + 1).write.save(path, "delta", "overwrite")
    assert read(spark, path) == [(2, ([1, None],), {"a": 0.5}, at, at)]


def test_files_are_skipped_by_the_log(spark, path):
    write_deltalake(path, pa.table({"id": [1, 2]}))
    os.remove(DeltaTable(path).file_uris()[0])
    write_deltalake(path, pa.table({"id": [10, 11]}), mode="append")
    frame = spark.read.load(path, "delta")
    assert frame.where("id > 10").collect() == [(11,)]
    with pytest.raises(PySparkException, match="FILE_NOT_EXIST"):
        frame.collect()


def test_column_mapping(spark, path):
    rows = [{"id": 1, "s": {"x": 5}, "day": "mon"}, {"id": 2, "s": None, "day": "tue"}]
    write_deltalake(
        path, pa.Table.from_pylist(rows), partition_by="day", configuration={"delta.columnMapping.mode": "name"}
    )
    assert spark.read.load(path, "delta").orderBy("id").toArrow().to_pylist() == rows


def test_deletion_vectors(spark, path):
    write_deltalake(path, pa.table({"id": range(6)}), configuration={"delta.enableDeletionVectors": "true"})
    with open(log_entry(path, 0)) as entry:
        (add,) = [action["add"] for action in map(json.loads, entry) if "add" in action]
    # A magic number, then one 64-bit Roaring bitmap with one container that lists rows 1 and 3.
    bitmap = struct.pack("<IQI IIHHI 2H", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 3)
    with open(f"{path}/deleted.bin", "wb") as file:
        file.write(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": f"file://{path}/deleted.bin", "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 2}
    commit(path, 1, {"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}})
    assert read(spark, path) == [(0,), (2,), (4,), (5,)]
    assert spark.read.load(path, "delta").count() == 4


def test_an_unknown_feature_is_refused(spark, path):
    write(spark, path, [(1, "mon")])
    features = {"readerFeatures": ["teleportation"], "writerFeatures": ["teleportation"]}
    commit(path, 1, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(PySparkException, match="teleportation"):
        read(spark, path)


def test_a_plain_folder_is_not_a_table(spark, path):
    spark.range(1).write.parquet(path)
    with pytest.raises(PySparkException, match="is not a Delta table"):
        read(spark, path)


@pytest.mark.parametrize(
    "condition",
    [
        "at >= '2024-05-01' AND at < '2024-05-02'",
        "wall BETWEEN '2024-05-01' AND '2024-05-01 23:59:59.5' AND NOT day <=> date'2024-04-30'",
        '`it\'s` = "id" AND (id IN (2L, 9) OR price > 2.5) AND day IS NOT NULL',
        "date_sub('2024-05-02', 1) <= day AND ratio >= 0 AND flag",
    ],
)
def test_replace_where_is_sparks_sql(spark, path, condition):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")

    def rows(*values):
        return spark.sql(f"""
            SELECT int(id), timestamp(t) AS at, cast(t AS timestamp_ntz) AS wall, date(t) AS day, 'id' AS `it's`,
                cast(id AS decimal(5, 2)) AS price, -double(id % 1) AS ratio, true AS flag
            FROM VALUES {", ".join(map(str, values))} AS given(id, t)""").write.partitionBy("day")

    rows((1, "2024-04-30 22:00"), (2, "2024-05-01 12:00"), (3, "2024-05-01 22:00")).save(path, "delta")
    rows((9, "2024-05-01 23:00")).save(path, "delta", "overwrite", replaceWhere=condition)
    assert [row[0] for row in read(spark, path)] == [1, 9]


def test_a_replace_where_that_the_library_would_misread_is_refused(spark, path):
    write(spark, path, [(2, "mon"), (3, "mon")])
    with pytest.raises(PySparkException, match="replaceWhere"):
        write(spark, path, [(3, "tue")], "overwrite", replaceWhere="id / 2 = 1.5")
    assert read(spark, path) == [(2, "mon"), (3, "mon")]


@pytest.fixture(params=["managed", "external"])
def save(request, spark, tmp_path):
    """Saves rows as the table `lake.t`, which is partitioned by its first column."""
    spark.sql("CREATE DATABASE lake LOCATION :folder", {"folder": str(tmp_path / "lake")})
    place = {"path": str(tmp_path / "outside")} if request.param == "external" else {}

    def save_rows(values, mode, columns="day, id", **options):
        frame = spark.sql(f"SELECT * FROM VALUES {values} AS given({columns})")
        frame.write.saveAsTable("lake.t", "delta", mode, **place, **options)
        return sorted(map(tuple, spark.table("lake.t").collect()))

    save_rows("('mon', 1), ('tue', 2)", "append", partitionBy="day")
    yield save_rows
    spark.catalog.dropDatabase("lake", cascade=True)


def test_a_named_table_is_written_as_its_path_is(save):
    assert save("('mon', 3)", "overwrite", partitionOverwriteMode="dynamic") == [("mon", 3), ("tue", 2)]
    assert save("('tue', 4)", "overwrite", replaceWhere="day = 'tue'") == [("mon", 3), ("tue", 4)]
    assert save("('wed', 5, true)", "append", "day, id, ok", mergeSchema=True)[1:] == [
        ("tue", 4, None),
        ("wed", 5, True),
    ]
    assert save("(6)", "overwrite", "n", overwriteSchema=True) == [(6,)]


def test_statements_on_a_named_table(spark, save):
    def after(statement):
        spark.sql(statement)
        return sorted(map(tuple, spark.table("lake.t").collect()))

    save("('tue', 4)", "overwrite", replaceWhere="day = 'tue'")
    assert after("INSERT INTO lake.t VALUES ('wed', 5)") == [("mon", 1), ("tue", 4), ("wed", 5)]
    assert after("INSERT OVERWRITE lake.t PARTITION (day = 'mon') SELECT 1 WHERE false") == [("tue", 4), ("wed", 5)]
    assert after("INSERT OVERWRITE lake.t VALUES ('sun', 7)") == [("sun", 7)]
    assert after("CREATE OR REPLACE TABLE lake.t USING delta AS SELECT 'x' AS other") == [("x",)]
