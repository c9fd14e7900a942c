"""Joins on intervals, with enough rows that not every pair is tried."""

from functools import reduce

from pyspark.sql import functions as F

KINDS = ("inner", "left", "right", "full", "left semi", "left anti")


def tables(spark, as_type="{}", points=400, ranges=120):
    """Some values are NULL, and the ranges overlap, nest, repeat or are empty."""
    t, low, high = (as_type.format(name) for name in ("t", "low", "high"))
    spark.range(points).selectExpr("id", "id % 3 g", "IF(id % 17 = 0, NULL, pmod(hash(id), 600) - 300) t").selectExpr(
        "id", "g", f"{t} t"
    ).createOrReplaceTempView("p")
    spark.range(ranges).selectExpr(
        "id n",
        "IF(id % 29 = 0, NULL, id % 2) h",
        "IF(id % 13 = 0, NULL, pmod(hash(id DIV 2, 1), 600) - 300) low",
        "IF(id % 11 = 0, NULL, pmod(hash(id DIV 2, 1), 600) - 302 + IF(id = 50, 200, id % 9)) high",
    ).selectExpr("n", "h", f"{low} low", f"{high} high").createOrReplaceTempView("r")


def digests(spark, condition, kinds=KINDS):
    def digest(kind):
        sides = "p.id" if kind.startswith("left ") else "p.id, r.n"
        return f"SELECT '{kind}' kind, count(*) n, sum(hash({sides})) h FROM p {kind} JOIN r ON {condition}"

    return spark.sql(" UNION ALL ".join(map(digest, kinds)))


def case_between(spark):
    tables(spark)
    return digests(spark, "t BETWEEN low AND high")


def case_held_side_has_the_points(spark):
    tables(spark, points=100, ranges=900)
    return digests(spark, "low < t AND high > t")


def case_with_a_key_and_another_test(spark):
    tables(spark)
    return digests(spark, "g = h AND t >= low AND id > n AND t < high")


def case_overlap(spark):
    tables(spark)
    return digests(spark, "t - 3 <= high AND low <= t + 2")


def case_open_ends(spark):
    tables(spark)
    conditions = (
        "t >= low AND (t < high OR high IS NULL)",
        "(low IS NULL OR low <= t) AND (high IS NULL OR t <= high)",
        "(t >= low OR t IS NULL) AND (t IS NULL OR high IS NULL OR high > t)",
        "(t >= low OR high IS NULL) AND t < low + 9",
    )
    return reduce(lambda a, b: a.union(b), (digests(spark, each, ["full", "left anti"]) for each in conditions))


def case_equal_or_both_null(spark):
    tables(spark)
    conditions = (
        "t = low OR (t IS NULL AND low IS NULL)",
        "(low IS NULL AND t IS NULL) OR low = t",
        "t = low OR (t IS NULL AND high IS NULL)",
        "t = low OR low IS NULL",
        "int(t) = bigint(low) OR (int(t) IS NULL AND low IS NULL)",
    )
    return reduce(lambda a, b: a.union(b), (digests(spark, each) for each in conditions))


def case_floats(spark):
    tables(spark, "CASE {0} DIV 20 WHEN 0 THEN {0} * 0D WHEN 9 THEN double('NaN') ELSE {0} / 8 END")
    return digests(spark, "t BETWEEN low AND high")


def case_strings(spark):
    tables(spark, "concat(IF({0} > 100, 'é', ''), date_add(DATE '2020-01-01', int({0})))")
    return digests(spark, "t BETWEEN low AND high")


def case_times(spark):
    tables(spark, "timestamp_seconds({} * 60)")
    return digests(spark, "t >= low AND t < low + INTERVAL 5 MINUTES")


def case_long_decimals(spark):
    tables(spark, "CAST({} * 1e20BD AS DECIMAL(30, 2))")
    return digests(spark, "t BETWEEN low AND high", ["inner"])


def case_mixed_types(spark):
    tables(spark)
    return digests(spark, "t / 2 BETWEEN CAST(low AS DECIMAL(9, 1)) AND smallint(high)", ["inner", "left anti"])


def case_exists(spark):
    tables(spark, points=100, ranges=900)
    return spark.sql("SELECT sum(id) FROM p WHERE id = 7 OR EXISTS (SELECT 1 FROM r WHERE t > low AND t < high)")


def case_a_bound_that_would_fail_where_it_is_not_reached(spark):
    tables(spark)
    return digests(spark, "low * 1D + t IS NOT NULL AND low > t + 700 AND high * 9000000000000000000 < t", ["left"])


def case_a_failure_before_the_bounds_raises(spark):
    tables(spark)
    return digests(spark, "1 / (id - n) > 0 AND t + 5000 BETWEEN low AND high", ["left"])


def case_frames(spark):
    tables(spark)
    p, r = spark.table("p"), spark.table("r")
    return p.join(F.broadcast(r), p.t.between(r.low, r.high)).groupBy("g").agg(F.sum("n"))
