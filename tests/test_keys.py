"""Sorts, joins and groups on keys of every kind, held to what plain Python makes of the same rows."""

import datetime
import functools
import itertools
import math
import random
from collections import Counter, defaultdict
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F

pytestmark = pytest.mark.filterwarnings("ignore:WARN WindowExpression")

LONG = 2**63
TEXTS = ["", "a", "a\0", "é", "shared start", "shared start, and", "shared start, and more" * 3, "\U0001f600"]
KINDS = {
    "flag": (pa.bool_(), lambda rng: rng.random() < 0.5),
    "small": (pa.int32(), lambda rng: rng.randrange(-40, 40)),
    "sparse": (pa.int64(), lambda rng: rng.randrange(-300, 300) * 10**12),
    "extreme": (pa.int64(), lambda rng: rng.choice([-LONG, LONG - 1, -1, 0, 1, rng.randrange(500)])),
    "real": (pa.float64(), lambda rng: rng.choice([0.0, -0.0, math.nan, -math.inf, rng.randrange(-99, 99) / 7])),
    "day": (pa.date32(), lambda rng: datetime.date(1969, 12, 1) + datetime.timedelta(rng.randrange(90))),
    "money": (pa.decimal128(9, 2), lambda rng: Decimal(rng.randrange(-200, 200)) / 100),
    "huge": (pa.decimal128(30, 0), lambda rng: Decimal(rng.randrange(-50, 50) * 10**25)),
    "word": (pa.string(), lambda rng: rng.choice(TEXTS)),
    "text": (pa.string(), lambda rng: "https://" + rng.choice(TEXTS) + str(rng.randrange(200))),
    "items": (pa.list_(pa.int32()), lambda rng: [rng.choice([None, 1, 2, 3]) for _ in range(rng.randrange(4))]),
}


def random_rows(seed, count):
    rng = random.Random(seed)
    return [
        {"id": n, **{name: make(rng) if rng.random() < 0.9 else None for name, (_, make) in KINDS.items()}}
        for n in range(count)
    ]


def frame_of(spark, rows):
    schema = pa.schema({"id": pa.int64(), **{name: kind for name, (kind, _) in KINDS.items()}})
    return spark.createDataFrame(pa.Table.from_pylist(rows, schema))


@pytest.fixture(scope="module")
def many_rows():
    """Enough for a sort to deal them into ranges, and for aggregates to be rewritten."""
    return random_rows(1, 140_000)


def ranked(value):
    """Python sorts and compares this as Spark does `value`."""
    if isinstance(value, list):
        return (1, tuple(map(ranked, value)))
    return (0,) if value is None else (2,) if value != value else (1, value)


def dense_ranks(values):
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    return [ranks[value] for value in values]


def ids_of(frame):
    return frame.toArrow()["id"].to_pylist()


def test_sorts(spark, many_rows):
    rng, frame = random.Random(2), frame_of(spark, many_rows).cache()
    ranks = {name: dense_ranks([ranked(row[name]) for row in many_rows]) for name in KINDS}
    for first in KINDS:
        keys = [(name, rng.random() < 0.5, rng.random() < 0.5) for name in [first, *rng.sample(list(KINDS), 2)]]
        expected = list(range(len(many_rows)))
        for name, descending, nulls_first in reversed(keys):
            expected.sort(key=ranks[name].__getitem__, reverse=descending)
            expected.sort(key=[rank == 0 for rank in ranks[name]].__getitem__, reverse=nulls_first)
        ways = [f"{'desc' if down else 'asc'}_nulls_{'first' if early else 'last'}" for _, down, early in keys]
        ordered = frame.orderBy(*(getattr(F, way)(name) for way, (name, _, _) in zip(ways, keys, strict=True)))
        assert ids_of(ordered.select("id")) == expected, keys
        assert ids_of(ordered.limit(700)) == expected[:700], keys


def matching_pairs(left, right, keys, compares_more):
    def key_of(row):
        can_match = all(null_safe or row[name] is not None for name, null_safe in keys)
        return can_match and tuple(ranked(row[name]) for name, _ in keys)

    held = defaultdict(list)
    for row in filter(key_of, right):
        held[key_of(row)].append(row["id"])
    pairs = ((row["id"], other) for row in left for other in held[key_of(row)])
    return [(a, b) for a, b in pairs if not compares_more or (a + b) % 11 == 0]


@pytest.mark.parametrize("sizes", [(5000, 90), (90, 5000)])
def test_joins(spark, sizes):
    rng, rows = random.Random(3), [random_rows(seed, count) for seed, count in enumerate(sizes)]
    left, right = (frame_of(spark, side).cache().alias(name) for side, name in zip(rows, "lr", strict=True))
    lone_keys = [[name] for name in KINDS]
    for names in [*lone_keys, ["small", "word"], ["flag", "day", "word"], ["extreme", "real"], ["sparse", "items"]]:
        keys, compares_more = [(name, rng.random() < 0.4) for name in names], rng.random() < 0.5
        tests = [f"l.{name} {'<=>' if null_safe else '='} r.{name}" for name, null_safe in keys]
        on = F.expr(" AND ".join(tests + ["(l.id + r.id) % 11 = 0"] * compares_more))
        pairs = matching_pairs(*rows, keys, compares_more)
        only_left, only_right = (set(range(sizes[side])) - {pair[side] for pair in pairs} for side in (0, 1))
        padded = pairs + [(a, None) for a in only_left]
        for how, expected in {"inner": pairs, "left": padded, "full": padded + [(None, b) for b in only_right]}.items():
            found = left.join(right, on, how).select("l.id", "r.id").collect()
            assert Counter(map(tuple, found)) == Counter(expected), (how, on)
        assert sorted(ids_of(left.join(right, on, "semi"))) == sorted({a for a, _ in pairs}), on
        assert sorted(ids_of(left.join(right, on, "anti"))) == sorted(only_left), on


def test_outer_join_whose_matches_span_batches(spark):
    left, right = spark.range(100_000).alias("l"), spark.range(70_000).alias("r")
    on = F.expr("l.id DIV 3 = r.id * 0 AND (l.id = 0 AND r.id = 69999 OR l.id = 2 AND r.id < 2)")
    found = left.join(right, on, "left").limit(5).collect()
    assert found == [(0, 69_999), (1, None), (2, 0), (2, 1), (3, None)]


def test_windows_by_text(spark, many_rows):
    in_order = Window.partitionBy("text", "flag").orderBy(F.desc("id"))
    numbered = frame_of(spark, many_rows).withColumn("n", F.row_number().over(in_order))
    found = numbered.withColumn("total", F.sum("n").over(in_order)).orderBy("id").toArrow()["total"]
    counters = defaultdict(functools.partial(itertools.count, 1))
    places = [next(counters[row["text"], row["flag"]]) for row in reversed(many_rows)]
    assert found.to_pylist() == [n * (n + 1) // 2 for n in reversed(places)]


def test_totals_over_whole_partitions(spark, many_rows, tmp_path):
    frame_of(spark, many_rows).write.parquet(str(tmp_path / "rows"))
    totals = [F.sum("id").over(Window.partitionBy("small")).alias("own"), F.count("word").over(Window.partitionBy())]
    found = spark.read.parquet(str(tmp_path / "rows")).select("id", *totals).orderBy("id").toArrow()
    sums = Counter()
    for row in many_rows:
        sums[row["small"]] += row["id"]
    assert found["own"].to_pylist() == [sums[row["small"]] for row in many_rows]
    assert found[2].unique().to_pylist() == [sum(row["word"] is not None for row in many_rows)]


def summary(rows):
    prices = [row["money"] for row in rows if row["money"] is not None]
    return len(rows), len(prices), sum(prices) if prices else None, max(row["id"] for row in rows)


def test_cube(spark, many_rows):
    names, results = ["flag", "word", "small"], [F.count("*"), F.count("money"), F.sum("money"), F.max("id")]
    frame = frame_of(spark, many_rows)
    groups = defaultdict(list)
    for number, dropped in enumerate(itertools.product([False, True], repeat=3)):
        for row in many_rows:
            groups[*(None if gone else row[name] for name, gone in zip(names, dropped, strict=True)), number].append(
                row
            )
    found = frame.cube(*names).agg(F.grouping_id(), *results).collect()
    assert Counter(map(tuple, found)) == Counter(key + summary(rows) for key, rows in groups.items())
    assert frame.where("id + 1 = 0 OR id + 2 = 0").rollup(*names).agg(*results).collect() == []


@pytest.mark.parametrize("counted", [["small"], ["sparse", "text", "extreme"]])
@pytest.mark.parametrize("is_filtered", [False, True])
def test_distinct_counts_beside_plain_results(spark, many_rows, counted, is_filtered):
    frame = frame_of(spark, many_rows).where("id >= 0" if is_filtered else "true")
    results = [F.count("*"), F.count("money"), F.sum("money"), F.max("id"), *map(F.countDistinct, counted)]
    groups = defaultdict(list)
    for row in many_rows:
        groups[row["word"]].append(row)
    expected = {
        (word, *summary(rows), *(len({row[name] for row in rows} - {None}) for name in counted))
        for word, rows in groups.items()
    }
    assert set(map(tuple, frame.groupBy("word").agg(*results).collect())) == expected


def test_many_lists_keep_their_rows_in_order(spark, many_rows):
    lists = (
        frame_of(spark, many_rows).groupBy("text").agg(F.collect_list(F.struct("id", "word", "items")), F.last("id"))
    )
    expected = defaultdict(list)
    for row in many_rows:
        expected[row["text"]].append((row["id"], row["word"], row["items"]))
    found = {text: (rows, last) for text, rows, last in lists.collect()}
    assert found == {text: (rows, rows[-1][0]) for text, rows in expected.items()}


def test_aggregate_before_a_join_sees_only_matched_rows(spark, tmp_path, capsys):
    spark.range(200_000).selectExpr("id % 100 AS shop", "id % 7 AS n").write.parquet(str(tmp_path / "sales"))
    shops = spark.range(1, 100).selectExpr("id AS shop", "string(id % 3) AS town", "string(id % 2) AS kind")
    joined = spark.read.parquet(str(tmp_path / "sales")).join(shops.union(shops.where("shop < 9")).cache(), "shop")
    totals = joined.groupBy("town", "kind").agg(F.count("*"), F.sum(F.expr("700 DIV shop + n")))
    expected = defaultdict(list)
    for n in range(200_000):
        if shop := n % 100:
            expected[str(shop % 3), str(shop % 2)] += [700 // shop + n % 7] * (2 if shop < 9 else 1)
    assert set(map(tuple, totals.collect())) == {(*key, len(all_), sum(all_)) for key, all_ in expected.items()}
    totals.explain()
    assert capsys.readouterr().out.count("Aggregate") == 2
