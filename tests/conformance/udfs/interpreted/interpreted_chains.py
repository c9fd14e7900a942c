"""What a UDF gets from another: the raw result if Spark chains the two, and otherwise the declared type."""

import datetime
import random

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F


def shown(**options):
    return F.udf(lambda value: f"{type(value).__name__} {value!r}", "string", **options)


def pair(n):
    return n, n + 1


def case_chain_across_projections(spark):
    pairs = spark.range(2).select(F.udf(pair, "array<long>")("id").alias("p"))
    return pairs.select(shown()("p").alias("r"))


def case_chain_of_a_compiled_and_an_interpreted_udf(spark):
    half, evaluated = F.udf(lambda n: n / 2, "double"), F.udf(lambda n: eval("n"), "double")
    return spark.range(3).select(shown()(evaluated("id")).alias("a"), evaluated(half("id")).alias("b"))


def case_inner_result_need_not_fit_its_type(spark):
    inner, outer = F.udf(lambda n: {"n": n}, "long"), F.udf(lambda found: found["n"] + 1, "long")
    return spark.range(3).select(outer(inner("id")).alias("r"))


def case_chain_of_registered_udfs(spark):
    spark.udf.register("chained_pair", F.udf(pair, "array<long>", useArrow=False))
    spark.udf.register("chained_dict", F.udf(lambda n: dict.fromkeys("zebra", n), "map<string,long>", useArrow=False))
    spark.udf.register("chained_shown", shown(useArrow=False))
    return spark.sql("SELECT chained_shown(chained_pair(id)) a, chained_shown(chained_dict(id)) b FROM range(2)")


def case_chain_from_a_call_without_arguments(spark):
    spark.udf.register("chained_constant", F.udf(lambda: (1, 2), "array<long>"))
    spark.udf.register("chained_shown", shown())
    constant = F.udf(lambda: 7, "string")
    numbers = spark.range(2).select(F.expr("chained_shown(chained_constant())").alias("a"))
    return numbers.withColumn("b", shown()(constant()))


def case_chain_from_a_view_and_from_a_registered_udf(spark):
    spark.udf.register("chained_pair", F.udf(pair, "array<long>"))
    spark.range(2).select("id", F.udf(lambda n: eval("n"), "string")("id").alias("v")).createOrReplaceTempView("links")
    reflect = F.udf(lambda value: eval("repr(value)"))
    return spark.table("links").select(shown()("v").alias("a"), reflect(F.expr("chained_pair(id)")).alias("b"))


def case_udfs_of_different_kinds_are_not_chained(spark):
    pickled = F.udf(pair, "array<long>", useArrow=False)
    by_arrow = F.arrow_udf(lambda n: pc.add(n, 1), "double")
    to_float, to_int = F.pandas_udf(lambda n: n * 1.0, "long"), F.pandas_udf(lambda n: n.astype(str), "string")
    by_row = F.udf(lambda n: n + 1, "long")
    return spark.range(2).select(
        shown()(pickled("id")).alias("a"),
        shown()(by_arrow("id")).alias("b"),
        to_int(to_float(by_row(n="id"))).alias("c"),
    )


def case_batch_udf_reads_a_row_udfs_instants_in_the_sessions_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    instant = F.udf(lambda n: datetime.datetime(2024, 1, 1, n), "timestamp")
    by_pandas = F.pandas_udf(lambda ts: ts.dt.hour, "int")
    by_arrow = F.arrow_udf(lambda ts: pc.hour(ts).cast(pa.int32()), "int")
    naive = F.pandas_udf(lambda n: pd.to_datetime(n, unit="h"), "timestamp")
    return spark.range(2).select(
        by_pandas(instant("id")).alias("a"), by_arrow(instant("id")).alias("b"), naive("id").alias("c")
    )


def case_registered_pickled_udf_sees_maps_in_java_order(spark):
    spark.udf.register("entries", F.udf(lambda value: repr(value), useArrow=False))
    words = "map('one', 1, 'two', 2, 'three', 3, 'four', 4, 'é😀', 5)"
    numbers = "map(-1L, 1, 70000L, 2, 5000000000L, 3, 3L, 4)"
    return spark.sql(f"SELECT entries({words}) a, entries(array(named_struct('m', {numbers}))) b")


def case_cached_results_are_not_computed_again(spark):
    drawn = F.udf(lambda n: random.random(), "double").asNondeterministic()
    frame = spark.range(5).select(F.udf(lambda n: n + 1, "long")("id").alias("n"), drawn("id").alias("x")).cache()
    is_stable = frame.collect() == frame.collect()
    frame.unpersist()
    return spark.range(1).select(F.lit(is_stable).alias("stable"))
