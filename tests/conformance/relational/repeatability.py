"""Values that are random or depend on order, but must be the same wherever one DataFrame is used."""

import random
import time

from pyspark.sql import Observation, Window
from pyspark.sql import functions as F


def answer(spark, *facts):
    return spark.createDataFrame([facts])


def results_of(frame):
    return len({frame.agg(F.sum(F.hash("*"))).first()[0] for _ in range(4)})


def case_many_groups_keep_their_order(spark):
    keys = spark.range(0, 1_600_000, 1, 16).selectExpr("id div 16 AS k").distinct()
    numbered = keys.withColumn("n", F.monotonically_increasing_id())
    return answer(spark, *map(results_of, [numbered, keys.sample(0.1, 42), keys.limit(1000)]))


def case_an_id_for_each_row_of_an_unpivot(spark):
    pairs = spark.range(0, 3, 1, 1).selectExpr("id", "1 a", "2 b").unpivot("id", ["a", "b"], "k", "v")
    return pairs.withColumn("n", F.monotonically_increasing_id())


def case_ids_as_arguments_of_a_udf(spark):
    same = F.udf(lambda n: n, "long")
    return spark.range(0, 6, 1, 2).select(same(F.monotonically_increasing_id()), same(F.spark_partition_id()))


def drawn():
    return F.udf(lambda: random.getrandbits(30), "long").asNondeterministic()()


def case_metrics_are_of_the_rows_that_come_out(spark):
    observation = Observation()
    rows = spark.range(5).withColumn("r", drawn()).observe(observation, F.sum("r").alias("total")).collect()
    return answer(spark, sum(row.r for row in rows) == observation.get["total"])


def case_a_cached_join_serves_stars_and_subqueries(spark):
    joined = spark.range(3).join(spark.range(3), "id").withColumn("r", drawn()).cache()
    uses = [joined, joined.select(joined["*"]), joined.where("id IN (SELECT * FROM range(9))")]
    distinct = {tuple(sorted(use.collect())) for use in uses}
    joined.unpersist()
    return answer(spark, len(distinct))


def case_a_view_reads_the_clock_anew(spark):
    spark.range(1).select(F.current_timestamp()).createOrReplaceTempView("clock")
    first = spark.table("clock").collect()
    time.sleep(0.01)
    return answer(spark, first == spark.table("clock").collect())


def case_a_sort_survives_a_scalar_subquery_ordered(spark):
    ids = spark.range(10)
    return ids.orderBy(F.desc("id")).withColumn("most", ids.select(F.max("id")).scalar()).limit(3)


def case_collecting_functions_over_whole_partitions(spark):
    rows = spark.range(20_000).selectExpr("id % 3 AS k", "if(id % 3 = 2, NULL, id * id % 101) AS v")
    each = Window.partitionBy("k")
    functions = [F.median("v"), F.percentile_approx("v", 0.9), F.approx_count_distinct("v"), F.mode("v", True)]
    return rows.select("k", F.size(F.collect_set("v").over(each)), *(f.over(each) for f in functions)).distinct()


def case_functions_of_a_whole_partitions_list(spark):
    rows = spark.range(9).selectExpr("id % 2 AS k", "id % 3 AS v")
    seen = F.collect_set("v").over(Window.partitionBy("k"))
    joined = F.array_join(F.sort_array(F.transform(seen, lambda v: v.cast("string"))), "-")
    return rows.select(
        "k", "v", F.size(seen) + F.col("v"), joined.alias("joined"), F.array_contains(seen, F.col("v") + 1)
    )


def case_running_and_sliding_products(spark):
    rows = spark.range(400).selectExpr("id", "if(id % 7 = 0, NULL, 1 + id % 5 / 100) AS factor")
    frames = [Window.orderBy("id"), Window.orderBy("id").rowsBetween(-200, -1), Window.partitionBy("factor")]
    return rows.select("id", *(F.product("factor").over(frame) for frame in frames)).where("id % 133 < 2")
