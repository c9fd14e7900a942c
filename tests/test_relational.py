"""Joins, sorts and windows on more rows than the recorded cases have, in memory and spilled."""

import random
import sqlite3
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PySparkException
from pyspark.sql import Window
from pyspark.sql import functions as F

import firesteel

# Two tables are large enough for joins to be reordered, and for their inputs to change sides.
ROWS = {"big": 9000, "wide": 5000, "mid": 300, "tiny": 12}
SMALL_MEMORY = "16m"

pytestmark = pytest.mark.filterwarnings("ignore:WARN WindowExpression")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Parquet files, and the same rows in SQLite, whose integer and NULL rules are Spark's."""
    folder, rng, database = tmp_path_factory.mktemp("tables"), random.Random(1), sqlite3.connect(":memory:")
    for name, count in ROWS.items():
        rows = [
            (n, *(rng.randrange(top) if rng.random() < 0.9 else None for top in (count, 300, 9))) for n in range(count)
        ]
        pq.write_table(pa.table(list(zip(*rows, strict=True)), names=["id", "a", "b", "v"]), folder / f"{name}.parquet")
        database.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, a, b, v)")
        database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?)", rows)
        database.execute(f"CREATE INDEX {name}_a ON {name} (a)")
    yield folder, database
    database.close()


def random_test(rng, aliases):
    one, other, table = rng.choice(aliases), rng.choice(aliases), rng.choice(list(ROWS))
    negated = rng.choice(["", "NOT "])
    return rng.choice(
        [
            f"{one}.v < {rng.randrange(2, 9)}",
            f"{one}.v + 1 > {other}.v",
            f"({one}.v IS NULL OR {other}.b > 100)",
            f"({one}.v = 1 AND {other}.b < 200 OR {one}.v > 4 AND {other}.b > 50)",
            f"{negated}EXISTS (SELECT 1 FROM {table} s WHERE s.a = {one}.a AND s.v <> {other}.v)",
            f"({one}.v = 3 OR {negated}EXISTS (SELECT 1 FROM {table} s WHERE s.id = {other}.b AND s.v > 3))",
            f"{one}.v {negated}IN (SELECT s.v FROM {table} s WHERE s.a = {other}.b)",
            f"{one}.v >= (SELECT count(*) FROM {table} s WHERE s.a = {other}.a)",
            f"{one}.b > (SELECT min(s.b) FROM tiny s WHERE s.v < {other}.v)",
        ]
    )


def random_query(rng):
    aliases, source = ["t0"], f"{rng.choice(list(ROWS))} t0"
    for alias in ("t1", "t2", "t3")[: rng.randint(1, 3)]:
        kind = rng.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        condition = f"{alias}.{rng.choice(['id', 'a'])} = {rng.choice(aliases)}.{rng.choice(['id', 'a', 'b'])}"
        aliases.append(alias)
        condition += rng.choice(["", "", f" AND {rng.choice(aliases)}.v < 6", f" AND {alias}.v >= t0.v"])
        source += f" {kind} JOIN {rng.choice(list(ROWS))} {alias} ON {condition}"
    tests = " AND ".join(random_test(rng, aliases) for _ in range(rng.randrange(3))) or "true"
    totals = ", ".join(f"count({alias}.id), sum({alias}.b)" for alias in aliases)
    return f"SELECT t0.v, count(*), {totals} FROM {source} WHERE {tests} GROUP BY t0.v"


@pytest.mark.parametrize("seed", range(2))
def test_random_joins_and_subqueries(spark, tables, seed):
    (folder, database), rng = tables, random.Random(seed)
    for name in ROWS:
        spark.read.parquet(str(folder / f"{name}.parquet")).createOrReplaceTempView(name)
    for query in (random_query(rng) for _ in range(25)):
        assert Counter(map(tuple, spark.sql(query).collect())) == Counter(database.execute(query)), query


def scrambled(spark, count):
    """Rows with a text key that repeats, and that is the same for a third of them."""
    key = F.expr("if(id % 3 = 0, 'most common key', string(id * 7919 % 50021 + 100000000000000))")
    return spark.range(count).select("id", key.alias("key"))


def scrambled_key(n):
    return "most common key" if n % 3 == 0 else str(n * 7919 % 50021 + 100000000000000)


def column(frame, name):
    return frame.toArrow()[name].to_pylist()


@pytest.mark.parametrize("memory", ["1g", SMALL_MEMORY])
def test_sort_keeps_ties_in_input_order(spark, memory):
    spark.conf.set("spark.firesteel.memory", memory)
    ordered = scrambled(spark, 400_000).orderBy(F.desc("key"))
    expected = sorted(range(400_000), key=scrambled_key, reverse=True)
    assert column(ordered, "id") == expected
    assert (firesteel.report(spark).bytes_spilled > 0) == (memory == SMALL_MEMORY)
    assert column(ordered.offset(5).limit(1000), "id") == expected[5:1005]


@pytest.mark.parametrize(("how", "rows"), [("inner", 150_000), ("left", 300_000), ("full", 550_000), ("anti", 150_000)])
def test_join_larger_than_memory(spark, how, rows):
    spark.conf.set("spark.firesteel.memory", SMALL_MEMORY)
    left, right = (
        spark.range(*span).select(F.col("id").cast("string").alias("key"), F.col("id").alias(name))
        for name, span in {"l": (0, 300_000), "r": (150_000, 550_000)}.items()
    )
    joined = left.join(right, "key", how).select(
        F.count("*"), F.sum("l"), F.count_if(F.col("key") != F.col("l").cast("string"))
    )
    first, last = {"inner": (150_000, 300_000), "anti": (0, 150_000)}.get(how, (0, 300_000))
    assert tuple(joined.first()) == (rows, sum(range(first, last)), 0)
    assert firesteel.report(spark).bytes_spilled > 0


def test_window_larger_than_memory(spark):
    spark.conf.set("spark.firesteel.memory", SMALL_MEMORY)
    numbered = scrambled(spark, 400_000).withColumn("n", F.row_number().over(Window.partitionBy("key").orderBy("id")))
    seen = Counter()
    expected = [seen.update([key]) or seen[key] for key in map(scrambled_key, range(400_000))]
    assert column(numbered.orderBy("id"), "n") == expected


def test_only_the_columns_that_a_window_reads_have_to_fit(spark):
    spark.conf.set("spark.firesteel.memory", SMALL_MEMORY)
    texts = spark.range(40_000).select("id", F.lpad("id", 1_000, "-").alias("text"))
    numbered = texts.withColumn("n", F.row_number().over(Window.orderBy(F.desc("id")))).toArrow()
    assert numbered["n"].to_pylist() == list(range(1, 40_001))
    assert numbered["text"].to_pylist() == [f"{n:->1000}" for n in reversed(range(40_000))]


def test_window_partition_that_cannot_fit_names_the_setting(spark):
    spark.conf.set("spark.firesteel.memory", SMALL_MEMORY)
    with pytest.raises(PySparkException, match=r"window partition needs more memory than spark\.firesteel\.memory"):
        spark.range(4_000_000).select(F.max("id").over(Window.orderBy("id"))).collect()
    assert spark.range(3).count() == 3


def test_wide_frames(spark):
    frames = (
        Window.orderBy("id").rowsBetween(-30_000, 0),
        Window.orderBy("id").rowsBetween(0, Window.unboundedFollowing),
    )
    sums = spark.range(100_000).select(*(F.sum("id").over(frame).alias(f"s{n}") for n, frame in enumerate(frames)))
    assert column(sums, "s0") == [(max(n - 30_000, 0) + n) * (min(n, 30_000) + 1) // 2 for n in range(100_000)]
    assert column(sums, "s1") == [(n + 99_999) * (100_000 - n) // 2 for n in range(100_000)]


def test_partitions_have_even_sizes(spark):
    rows = spark.range(0, 1000, 1, 3)
    for frame in (rows.repartition(4), rows.repartitionByRange(4, F.desc("id"))):
        sizes = Counter(column(frame.select(F.spark_partition_id().alias("p")), "p"))
        assert sorted(sizes) == [0, 1, 2, 3]
        assert all(240 <= size <= 260 for size in sizes.values())


def test_repeated_aggregate_is_computed_once(spark, capsys):
    totals = spark.range(100_000).groupBy((F.col("id") % 4).alias("k")).agg(F.sum("id").alias("total"))
    best = totals.join(totals.agg(F.max("total").alias("total")), "total")
    assert best.collect() == [(sum(range(3, 100_000, 4)), 3)]
    best.explain()
    assert capsys.readouterr().out.count("InMemoryTableScan") == 2


def test_join_reads_only_the_fields_that_are_used(spark, tmp_path, capsys):
    people = spark.range(5).selectExpr("id", "named_struct('age', id * 10, 'unread', 'text') AS person")
    people.write.parquet(str(tmp_path / "people"))
    ages = spark.read.parquet(str(tmp_path / "people")).join(spark.range(3, 9), "id", "right").select("person.age")
    assert column(ages, "age") == [30, 40, None, None, None, None]
    ages.explain()
    scan = next(line for line in capsys.readouterr().out.splitlines() if "Scan" in line and "person" in line)
    assert "age" in scan
    assert "unread" not in scan


def test_semi_join_on_few_keys_is_not_quadratic(spark):
    rows = spark.range(500_000).select((F.col("id") % 3).alias("k"))
    assert rows.join(rows.where("k > 0"), "k", "semi").count() == 333_333
