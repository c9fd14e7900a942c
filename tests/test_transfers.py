"""Rows that are handed to the engine or kept by it: createDataFrame, checkpoints and collect."""

import datetime
import gc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import Row

ROWS = 300_000


@pytest.mark.parametrize("rows", [3, ROWS])
@pytest.mark.parametrize("schema", [None, ["x"], "x double"])
@pytest.mark.parametrize("wrap", [lambda numbers: pd.DataFrame({"x": numbers}, copy=False), lambda numbers: numbers])
def test_a_frame_keeps_the_values_that_it_was_given(spark, rows, schema, wrap):
    numbers = np.arange(rows, dtype="float64")
    frame = spark.createDataFrame(wrap(numbers), schema)
    numbers[:] = 0
    assert frame.toArrow()[0].to_pylist() == list(range(rows))


@pytest.mark.parametrize("memory", ["1g", "16m"])
def test_large_data_comes_back_in_order(spark, memory):
    spark.conf.set("spark.firesteel.memory", memory)
    numbers = pa.array(np.arange(ROWS), mask=np.arange(ROWS) % 7 == 0)
    lists = pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype="int32"), numbers.cast(pa.string()))
    table = pa.table({"n": numbers, "text": numbers.cast(pa.large_string()), "texts": lists})
    table = pa.concat_tables([table.slice(5, 100_000), table.slice(0, 0), table.slice(100_005)])
    assert spark.createDataFrame(table).toArrow().to_pydict() == table.to_pydict()


@pytest.mark.parametrize(("zone", "hour"), [("UTC", 9), ("Asia/Tokyo", 0)])
@pytest.mark.parametrize("missing", [False, True])
def test_missing_numbers_and_times_from_pandas(spark, zone, hour, missing):
    spark.conf.set("spark.sql.session.timeZone", zone)
    times = np.array(["2024-01-02T09", "NaT" if missing else "2024-01-03T09"], "datetime64[us]")
    frame = spark.createDataFrame(pd.DataFrame({"n": [1, 2], "x": [0.5, np.nan if missing else np.inf], "at": times}))
    last = (2, None, None) if missing else (2, np.inf, datetime.datetime(2024, 1, 3, hour))
    assert frame.dtypes == [("n", "bigint"), ("x", "double"), ("at", "timestamp")]
    assert frame.collect() == [(1, 0.5, datetime.datetime(2024, 1, 2, hour)), last]


def test_categories_and_times_from_pandas(spark):
    times = pd.date_range("1969-12-31", periods=ROWS, freq="s", unit="ns")
    words = pd.Categorical(["a", "b", None] * (ROWS // 3))
    rows = spark.createDataFrame(pd.DataFrame({"at": times, "word": words})).tail(2)
    assert rows == [(times[-2].to_pydatetime(), "b"), (times[-1].to_pydatetime(), None)]


def test_a_checkpoint_past_the_limit_goes_to_disk_and_is_never_computed_again(spark):
    spark.conf.set("spark.firesteel.memory", "16m")
    frame = spark.range(1_000_000).selectExpr("id", "uuid() AS u").checkpoint()
    assert spark.client.report().bytes_spilled > 20_000_000
    first = frame.selectExpr("count(DISTINCT u)", "max(u)").first()
    spark.conf.set("spark.firesteel.memory", "8m")
    spark.catalog.clearCache()
    assert first[0] == 1_000_000
    assert frame.selectExpr("count(*)", "max(u)").first() == first


def test_a_view_outlives_the_frame_of_its_checkpoint(spark):
    spark.range(5).localCheckpoint().createTempView("kept")
    gc.collect()
    assert spark.sql("SELECT sum(a.id * b.id) FROM kept a JOIN kept b USING (id)").first() == (30,)


def test_collected_rows_are_ordinary_rows(spark):
    first, second = spark.sql("SELECT id, DATE'2024-01-02' AS day FROM range(2)").collect()
    first.__fields__ = ["n", "when"]
    gc.collect()
    assert gc.isenabled()
    assert (first.n, second.asDict()) == (0, Row(id=1, day=datetime.date(2024, 1, 2)).asDict())
