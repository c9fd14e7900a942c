"""Rows that CPython has to answer count once, however many they are."""

from collections import Counter

import pytest
from pyspark.sql import functions as F

import firesteel

ROWS = 150_000


@pytest.mark.parametrize("one_in", [3, 100, 40_000])
@pytest.mark.parametrize("through_text", [False, True])
def test_an_aggregate_takes_each_replayed_row_once(spark, one_in, through_text):
    def residue(n):
        digits = int(str(n) + "1") if through_text else n
        return (digits * 2**62 if n % one_in == 2 else digits) % 97

    rows = spark.range(0, ROWS, 1, 2).where("id % 7 > 0")
    got = rows.groupBy(F.udf(residue, "long")("id")).count().collect()
    kept = [n for n in range(ROWS) if n % 7]
    assert dict(got) == Counter(map(residue, kept))
    udf = firesteel.report(spark).udfs[0]
    assert (udf.rows, udf.rows_replayed) == (len(kept), sum(n % one_in == 2 for n in kept))


def grown_text(n):
    text = ""
    for step in range(n):
        text = f"{text},{step}"
    return len(text)


def grown_list(n):
    steps = []
    for step in range(n):
        steps = steps + [step]
    return len(steps)


@pytest.mark.parametrize("function", [grown_text, grown_list])
def test_a_value_that_a_loop_copies_over_and_over_stays_within_memory(spark, function):
    spark.conf.set("spark.firesteel.memory", "64m")
    sizes = [10, 20_000]
    got = spark.createDataFrame(zip(sizes), "n int").select(F.udf(function, "int")("n")).collect()
    assert [size for (size,) in got] == list(map(function, sizes))
    assert firesteel.report(spark).udfs[0].rows_replayed == 1
