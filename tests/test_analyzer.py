"""What a DataFrame keeps from when it was made, and plans far larger than the conformance cases."""

import functools
import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException, UnsupportedOperationException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def ids(frame: DataFrame) -> list[int]:
    return sorted(row.id for row in frame.collect())


def test_a_cached_frame_keeps_its_random_values(spark: SparkSession) -> None:
    drawn = spark.sql("SELECT id, rand() AS draw FROM range(20)").cache()
    assert drawn.collect() == drawn.collect()
    assert drawn.join(drawn.alias("again"), ["id", "draw"]).count() == 20


def test_a_cached_frame_outlives_its_files(spark: SparkSession, tmp_path: Path) -> None:
    spark.range(3).write.parquet(str(tmp_path / "rows"))
    cached = spark.read.parquet(str(tmp_path / "rows")).cache()
    cached.createOrReplaceTempView("cached")
    assert cached.count() == 3
    shutil.rmtree(tmp_path / "rows")
    assert ids(cached.where("id > 0")) == ids(spark.sql("SELECT * FROM cached WHERE id > 0")) == [1, 2]


def test_a_frame_reads_the_files_that_are_there_now(spark: SparkSession, tmp_path: Path) -> None:
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "a.parquet")
    frame = spark.read.parquet(str(tmp_path))
    assert ids(frame) == [1, 2]
    pq.write_table(pa.table({"id": [7, 8, 9]}), tmp_path / "a.parquet")
    assert ids(frame) == [7, 8, 9]


def test_a_query_keeps_the_view_that_it_was_made_from(spark: SparkSession) -> None:
    spark.range(2).createOrReplaceTempView("numbers")
    raised = spark.sql("SELECT id + 1 AS id FROM numbers")
    raised.createOrReplaceTempView("numbers")
    assert ids(raised) == ids(spark.table("numbers")) == [1, 2]
    spark.catalog.dropTempView("numbers")
    assert ids(raised) == [1, 2]


def test_sampling_with_replacement_draws_the_fraction(spark: SparkSession) -> None:
    sample = spark.range(10_000).sample(withReplacement=True, fraction=2.5, seed=1)
    drawn, distinct = sample.agg(F.count("*"), F.count_distinct("id")).collect()[0]
    # Five standard deviations around 10,000 * 2.5 and 10,000 * (1 - exp(-2.5)).
    assert abs(drawn - 25_000) < 800
    assert abs(distinct - 9_179) < 140


def test_an_arrow_table_function_is_refused_in_a_lateral_join(spark: SparkSession) -> None:
    @F.arrow_udtf(returnType="n long")
    class Echo:
        def eval(self, numbers: pa.Array) -> Iterator[pa.Table]:
            yield pa.table({"n": numbers})

    with pytest.raises(AnalysisException, match="LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED"):
        spark.range(3).lateralJoin(Echo(F.col("id").outer())).collect()


def test_a_chain_of_columns_that_each_read_the_last_twice(spark: SparkSession) -> None:
    frame = spark.range(1, 2).toDF("c0")
    for n in range(300):
        frame = frame.withColumn(f"c{n + 1}", (F.col(f"c{n}") + F.col(f"c{n}")) % 1009)
    assert frame.collect()[0].c300 == pow(2, 300, 1009)


def test_thousands_of_columns(spark: SparkSession) -> None:
    wide = spark.range(1).selectExpr(*(f"id + {n} AS c{n}" for n in range(5_000)))
    renamed = wide.withColumnsRenamed({f"c{n}": f"d{n}" for n in range(5_000)})
    assert renamed.select(*reversed(renamed.columns)).select("d4999", "d0").collect() == [(4_999, 0)]


def test_a_union_of_hundreds_of_frames(spark: SparkSession) -> None:
    parts = [spark.range(n, n + 1) for n in range(200)]
    assert ids(functools.reduce(DataFrame.unionByName, parts)) == list(range(200))


def test_a_condition_of_hundreds_of_terms(spark: SparkSession) -> None:
    odd = functools.reduce(lambda either, n: either | (F.col("id") == n), range(1, 1_000, 2), F.lit(False))
    assert ids(spark.range(6).where(odd)) == [1, 3, 5]


def test_variants_are_refused_where_they_cannot_go(spark: SparkSession, tmp_path: Path) -> None:
    variants = spark.sql("SELECT parse_json('[1]') AS v")
    with pytest.raises(UnsupportedOperationException, match="VARIANT column `v`"):
        variants.write.parquet(str(tmp_path / "rows"))
    with pytest.raises(UnsupportedOperationException, match="Python functions"):
        variants.select(F.udf(lambda v: v.toJson())("v")).collect()
