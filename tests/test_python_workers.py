"""What UDFs see in a worker. Spark's own answers for each Python API are in conformance/udfs."""

import os
import time
import zipfile
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pyspark import SparkFiles, TaskContext
from pyspark.sql import Row
from pyspark.sql import functions as F

import firesteel

VALUES = {
    "boolean": [True, False],
    "tinyint": [-128, 127],
    "bigint": [-(2**63), 2**63 - 1],
    "float": [0.5, float("-inf")],
    "decimal(38,10)": [Decimal("-0.0000000001"), Decimal("9" * 28 + ".5000000000")],
    "string": ["", "größe 😀\0"],
    "binary": [b"", b"\xff\0"],
    "date": [date.min, date.max],
    "timestamp": [datetime(1969, 12, 31, 23, 59, 59, 999_999), datetime(2400, 2, 29)],
    "timestamp_ntz": [datetime.min, datetime.max],
    "interval day to second": [timedelta(days=-3, microseconds=1), timedelta(0)],
    "array<array<int>>": [[], [[1, None], None, []]],
    "map<string,array<date>>": [{}, {"a": None, "b": [date(2024, 2, 29)]}],
    "struct<count: int, s: struct<t: string>>": [Row(count=None, s=None), Row(count=1, s=Row(t="x"))],
}


@pytest.fixture(autouse=True)
def _in_cpython(spark):
    spark.conf.set("spark.firesteel.udf.compile", "false")


@pytest.mark.parametrize("over_arrow", [True, False])
@pytest.mark.parametrize("kind", VALUES)
def test_every_type_goes_to_python_and_back(spark, kind, over_arrow):
    values = [None, *VALUES[kind]] * 400  # more than one tile
    frame = spark.createDataFrame([(value,) for value in values], f"x {kind}")
    same, text = F.udf(lambda x: x, kind, useArrow=over_arrow), F.udf(lambda x: repr(x), useArrow=over_arrow)
    assert frame.select(same("x"), text("x")).collect() == [(value, repr(value)) for value in values]


def test_a_struct_is_a_real_row(spark):
    def inspect(row):
        return repr((type(row) is Row, row.a, row["count"], callable(row.count), row.asDict(), hasattr(row, "b")))

    frame = spark.range(1).select(F.udf(inspect)(F.struct(F.lit(1).alias("a"), F.lit(2).alias("count"))))
    assert frame.first()[0] == "(True, 1, 2, True, {'a': 1, 'count': 2}, False)"


@pytest.mark.parametrize("over_arrow", [True, False])
def test_row_udfs_follow_the_process_time_zone(spark, monkeypatch, over_arrow):
    clocks_go_back = 1730613600
    seconds = [0, clocks_go_back - 1800, clocks_go_back + 1800, clocks_go_back + 10**6]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        as_spark = (lambda s: datetime.fromtimestamp(s, UTC).astimezone().replace(tzinfo=None)) if over_arrow else None
        expected = [repr((as_spark or datetime.fromtimestamp)(second)) for second in seconds]
        frame = spark.createDataFrame([(s,) for s in seconds], "s long").select(F.timestamp_seconds("s").alias("t"))
        noon = F.udf(lambda: datetime(2024, 7, 1, 12), "timestamp", useArrow=over_arrow)
        rows = frame.select(F.udf(lambda t: repr(t), useArrow=over_arrow)("t"), F.unix_seconds(noon())).collect()
    time.tzset()
    assert rows == [(text, datetime(2024, 7, 1, 16, tzinfo=UTC).timestamp()) for text in expected]


@pytest.mark.parametrize(("limit", "sizes"), [(None, {10_000, 5_000}), (7_000, {7_000, 4_000}), (0, {25_000})])
def test_batches_hold_max_records_per_batch(spark, limit, sizes):
    if limit is not None:
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", limit)
    size = F.arrow_udf(lambda ids: pa.repeat(len(ids), len(ids)), "long")
    assert {row[0] for row in spark.range(25_000, numPartitions=1).select(size("id")).collect()} == sizes


def test_a_udf_may_keep_more_than_shared_memory_holds(spark):
    @F.arrow_udf("long")
    def late(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        yield from list(batches)

    rows = 10_000_000
    assert spark.range(rows, numPartitions=1).agg(F.sum(late("id"))).first()[0] == rows * (rows - 1) // 2


def test_groups_may_span_batches(spark):
    def summary(key, group):
        return pd.DataFrame({"k": key, "n": len(group), "total": group.id.sum()})

    groups = spark.range(300_000).groupBy((F.col("id") % 3).alias("k"))
    found = groups.applyInPandas(summary, "k long, n long, total long").collect()
    assert sorted(found) == [(k, 100_000, sum(range(k, 300_000, 3))) for k in range(3)]


def test_udfs_side_by_side_share_a_worker_and_an_unread_one_does_not_run(spark):
    pid, unread = F.udf(lambda n: os.getpid(), "int"), F.udf(lambda n: 1 / 0)
    frame = spark.range(1).select(pid("id").alias("a"), pid(F.col("id") + 1).alias("b"), unread("id").alias("c"))
    assert frame.select(F.col("a") == F.col("b")).first()[0]


def test_workers_keep_to_one_thread_and_know_their_partition(spark):
    facts = F.udf(lambda: f"{os.environ['OMP_NUM_THREADS']} {TaskContext.get().partitionId()}")
    threads = os.environ.get("OMP_NUM_THREADS", "1")
    assert [row[0] for row in spark.range(2, numPartitions=2).select(facts()).collect()] == [
        f"{threads} {n}" for n in "01"
    ]


def test_print_reaches_standard_error(capfd):
    with firesteel.session() as spark:
        spark.range(1).select(F.udf(lambda n: print("row", n, end=""))("id")).collect()
    assert capfd.readouterr() == ("", "row 0")


def test_artifacts_and_broadcasts_reach_workers(spark, tmp_path):
    (tmp_path / "added_module.py").write_text("WORD = 'module'")
    (tmp_path / "note.txt").write_text("file")
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as bundle:
        bundle.writestr("zipped_module.py", "WORD = 'zip'")
    spark.sparkContext.addPyFile(str(tmp_path / "added_module.py"))
    spark.addArtifacts(str(tmp_path / "bundle.zip"), pyfile=True)
    spark.addArtifacts(f"{tmp_path}/bundle.zip#unpacked", archive=True)
    spark.addArtifacts(str(tmp_path / "note.txt"), file=True)
    shared = spark.sparkContext.broadcast({"word": "broadcast"})

    def words():
        import added_module
        import zipped_module

        with open(SparkFiles.get("note.txt")) as note:
            unpacked = os.listdir(SparkFiles.get("unpacked"))
            return [added_module.WORD, zipped_module.WORD, note.read(), *unpacked, shared.value["word"]]

    found = spark.range(1).select(F.udf(words, "array<string>")()).first()[0]
    assert found == ["module", "zip", "file", "zipped_module.py", "broadcast"]


@pytest.mark.parametrize("compile_udfs", [True, False])
def test_an_accumulator_counts_each_row_once(spark, compile_udfs):
    spark.conf.set("spark.firesteel.udf.compile", compile_udfs)
    odd = spark.sparkContext.accumulator(100)

    def count(n):
        if n % 2:
            odd.add(1)
        return n

    assert spark.range(1000, numPartitions=3).agg(F.sum(F.udf(count, "long")("id"))).first()[0] == 499_500
    spark.range(10).foreach(lambda row: odd.add(row.id))
    assert odd.value == 100 + 500 + 45


def test_a_submodule_that_is_imported_between_two_queries_reaches_the_worker(spark):
    import wsgiref

    def has_it(_):
        return hasattr(wsgiref, "validate") and wsgiref.validate is not None

    def ask():
        return spark.range(1).select(F.udf(has_it, "boolean")("id")).first()[0]

    assert ask() is False
    import wsgiref.validate

    assert ask() is True


def test_a_limit_does_not_wait_for_a_whole_batch_of_a_slow_udf(spark, tmp_path):
    calls = tmp_path / "calls"

    @F.udf("long", useArrow=False)
    def logged(n):
        time.sleep(0.001)
        with calls.open("a") as file:
            file.write(".")
        return n

    assert spark.range(10**6, numPartitions=1).select(logged("id").alias("n")).where("n > 3").first().n == 4
    assert calls.stat().st_size < 5_000


@pytest.mark.parametrize("is_range", [True, False])
def test_a_few_local_rows_are_shared_among_the_cores(spark, is_range):
    rows, cores = 101, min(spark.sparkContext.defaultParallelism, 101)
    frame = spark.range(rows) if is_range else spark.createDataFrame([(n,) for n in range(rows)], "id long")
    partition = F.udf(lambda n: TaskContext.get().partitionId(), "int")("id")
    expected = [(n, at) for at in range(cores) for n in range(rows * at // cores, rows * (at + 1) // cores)]
    assert frame.select("id", partition).collect() == expected
    assert frame.coalesce(1).select("id", partition).collect() == [(n, 0) for n in range(rows)]
    marked = frame.select(partition, F.rand(1).alias("r"), F.monotonically_increasing_id().alias("n"))
    assert [row[1:] for row in marked.collect()] == marked.select("r", "n").collect()


def test_a_few_small_groups_are_shared_among_the_cores(spark):
    def located(group):
        return group.head(1).assign(at=TaskContext.get().partitionId())

    rows = (
        spark.range(500)
        .select((F.col("id") % 50).alias("key"))
        .groupBy("key")
        .applyInPandas(located, "key long, at int")
        .collect()
    )
    assert sorted(row.key for row in rows) == list(range(50))
    assert len({row.at for row in rows}) >= min(spark.sparkContext.defaultParallelism, 2)
