"""Stages whose output for one batch of input is larger than memory."""

import pytest
from pyspark.sql import functions as F


@pytest.fixture
def small(spark):
    spark.conf.set("spark.firesteel.memory", "8m")
    return spark


def ids(spark, rows):
    return spark.range(rows, numPartitions=1)


def test_a_wide_explode_keeps_its_rows_in_order(small):
    sizes = [30_000 if n % 97 == 50 else n % 3 for n in range(5_000)]
    exploded = ids(small, 5_000).selectExpr("id", "posexplode(array_repeat(id, int(if(id % 97 = 50, 30000, id % 3))))")
    table = exploded.toArrow()
    assert (
        table["id"].to_pylist() == table["col"].to_pylist() == [n for n, size in enumerate(sizes) for _ in range(size)]
    )
    assert table["pos"].to_pylist() == [at for size in sizes for at in range(size)]


def test_counters_and_random_streams_survive_a_fresh_start(small):
    marks = ["monotonically_increasing_id() AS n", "rand(1) AS r"]
    table = ids(small, 5_000).selectExpr(*marks, "repeat(string(id), 1000) AS text").toArrow()
    assert table.select(["n", "r"]) == ids(small, 5_000).selectExpr(*marks).toArrow()
    assert table["text"].to_pylist() == [str(n) * 1000 for n in range(5_000)]


def test_many_long_columns(small):
    columns = ids(small, 600).selectExpr(*(f"id + {k} AS c{k}" for k in range(40))).localCheckpoint()
    table = columns.selectExpr(*(f"repeat(string(c{k}), {10_000 if k == 20 else 1})" for k in range(40))).toArrow()
    for k in (0, 20, 39):
        assert table[k].to_pylist() == [str(n + k) * (10_000 if k == 20 else 1) for n in range(600)]


def test_the_copies_of_one_row_fill_several_batches(small):
    lists = ids(small, 2).selectExpr("sequence(id, id + 1499) AS all").selectExpr("all", "explode(all) AS one")
    table = lists.toArrow()
    assert table["one"].to_pylist() == [*range(1500), *range(1, 1501)]
    assert table["all"].to_pylist() == [list(range(1500))] * 1500 + [list(range(1, 1501))] * 1500
    assert max(batch.nbytes for batch in table.to_batches()) < 2_000_000


def test_a_replay_in_a_later_piece(small):
    def repeated(n):
        return [n] * 400 if n != 4_000 else [len(str(n**9))]

    got = ids(small, 4_100).select(F.explode(F.udf(repeated, "array<long>")("id"))).toArrow()[0].to_pylist()
    assert got == [value for n in range(4_100) for value in repeated(n)]
    assert small.client.report().udfs[0].rows_replayed == 1


def test_an_iterators_rows_wait_on_disk(small):
    rows = small.range(400_000).selectExpr("id", "string(id)").toLocalIterator()
    assert small.client.report().bytes_spilled > 4_000_000
    assert next(rows) == (0, "0")
    assert small.range(3).count() == 3
    assert list(rows) == [(n, str(n)) for n in range(1, 400_000)]
    assert list(small.range(0).toLocalIterator()) == []
