"""Ways of writing a job that lean on how Spark resolves and names things."""

import datetime

from pyspark.sql import Observation, Window
from pyspark.sql import functions as F


def orders(spark):
    rows = [
        (1, "ana", datetime.date(2024, 1, 1), 10.0, ["a", "b"], ("x", 1)),
        (2, "ana", datetime.date(2024, 1, 3), 20.0, ["b"], ("y", 2)),
        (3, "ben", datetime.date(2024, 1, 3), None, [], ("x", None)),
        (4, None, datetime.date(2024, 1, 9), 5.0, None, None),
    ]
    schema = "id int, who string, day date, total double, tags array<string>, shop struct<name: string, tier: int>"
    return spark.createDataFrame(rows, schema)


def case_join_own_aggregate_on_condition(spark):
    o = orders(spark)
    last = o.groupBy("who").agg(F.max("day").alias("last"))
    return o.join(last, (o.who == last.who) & (o.day == last.last)).select(last.who, "id")


def case_select_original_after_join_to_own_aggregate(spark):
    o = orders(spark)
    last = o.groupBy("who").agg(F.max("day").alias("last"))
    return o.join(last, o.who == last.who).select(o.id, o["total"], last["last"])


def case_shared_key_after_join_to_own_aggregate_raises(spark):
    o = orders(spark)
    last = o.groupBy("who").agg(F.max("day").alias("last"))
    return o.join(last, o.who == last.who, "left").select(o.who, "last")


def case_star_after_join_to_own_aggregate(spark):
    o = orders(spark)
    last = o.groupBy("who").agg(F.max("day").alias("last"))
    return o.join(last, "who").select(o["*"], "last")


def case_drop_after_join_to_own_aggregate(spark):
    o = orders(spark).select("id", "who")
    counts = o.groupBy("who").count()
    return o.join(counts, o.who == counts.who, "left").drop(counts.who)


def case_merged_key_of_the_original(spark):
    o = orders(spark)
    return o.select((o.id * 2).alias("other"), o.id).join(o.where("id > 2"), "id", "left").select(o.id)


def case_original_frame_as_right_side_of_using(spark):
    o = orders(spark)
    return o.where("id > 0").join(o, "who", "left").select(o.who)


def case_aliased_frames_by_attribute(spark):
    o = orders(spark)
    a, b = o.alias("a"), o.alias("b")
    return a.join(b, a.id == b.id + 1).select(a.id, b["id"], b.shop["name"], a["a.who"])


def case_second_join_reads_the_first_frame(spark):
    o = orders(spark)
    people = spark.createDataFrame([("ana", 1), ("ben", 2)], "who string, id int")
    return o.join(people, o.who == people.who).join(spark.range(3), people.id == F.lit(1)).select(o.id, people.id)


def case_replaced_column_by_frame_raises(spark):
    o = orders(spark)
    return o.withColumn("total", o.total * 2).select(o.total)


def case_filled_column_by_frame(spark):
    o = orders(spark)
    return o.fillna(0).where(o.total < 1).select("id")


def case_group_by_aliases_and_fields(spark):
    o = orders(spark)
    return o.groupBy(F.month("day").alias("month"), "shop.name", o.id % 2, o.id.cast("long") > 2, o.shop.tier).count()


def case_group_by_cast_and_literal(spark):
    return orders(spark).groupBy(F.col("id").cast("boolean"), F.lit(2)).agg(F.sum("total").cast("int"))


def case_aggregate_reads_its_own_alias(spark):
    return orders(spark).groupBy("who").agg(F.sum("total").alias("s"), (F.col("s") / F.count("id")).alias("mean"))


def case_aggregate_of_a_shadowed_column(spark):
    return orders(spark).groupBy("who").agg(F.sum("total").alias("total"), F.avg("total").alias("mean"))


def case_aggregate_by_dictionary(spark):
    return orders(spark).agg({"*": "count", "total": "mean", "id": "stddev"})


def case_count_distinct_star(spark):
    return orders(spark).select("who", "day").agg(F.countDistinct("*"), F.count(F.col("*")), F.count(F.lit(None)))


def case_sort_by_the_aggregate_itself_ordered(spark):
    return orders(spark).groupBy("who").agg(F.sum("total")).orderBy(F.sum("total").desc())


def case_sort_by_generated_name_ordered(spark):
    return orders(spark).groupBy("who").sum("total").orderBy("sum(total)")


def case_sort_by_the_grouping_expression_ordered(spark):
    return orders(spark).groupBy(F.dayofmonth("day")).count().orderBy(F.dayofmonth("day").desc())


def case_filter_by_the_grouping_expression(spark):
    return orders(spark).groupBy(F.dayofmonth("day").alias("d")).count().where(F.dayofmonth("day") > 2)


def case_sort_by_aggregate_after_filter_ordered(spark):
    totals = orders(spark).groupBy("who").agg(F.sum("total").alias("s"))
    return totals.where(totals.s > 1).orderBy(F.max("id").desc())


def case_sort_by_grouping_of_cube_ordered(spark):
    return orders(spark).cube("who").count().orderBy(F.grouping("who").desc(), "who")


def case_window_over_window(spark):
    w = Window.orderBy("id")
    return orders(spark).select("id", F.sum((F.lag("who").over(w) != F.col("who")).cast("int")).over(w).alias("run"))


def case_window_ordered_by_literal(spark):
    return orders(spark).coalesce(1).select("id", F.row_number().over(Window.orderBy(F.lit(1))).alias("n"))


def case_with_columns_reads_a_new_column(spark):
    return orders(spark).select("id").withColumns({"a": F.col("id") + 1, "b": F.col("a") + 1})


def case_with_column_of_map_generator_raises(spark):
    return orders(spark).withColumn("entry", F.explode(F.create_map("id", "who")))


def case_generator_in_filter_raises(spark):
    return orders(spark).where(F.explode("tags") == "a")


def case_stack_and_json_tuple(spark):
    pairs = orders(spark).selectExpr("id", "stack(2, 'w', who, 's', shop.name) AS (k, v)")
    return pairs.select("*", F.json_tuple(F.to_json(F.struct("k", "v")), "k", "absent"))


def case_pivot_names(spark):
    return orders(spark).groupBy().pivot("day").agg(F.sum("total"), F.max("shop.tier"), F.max("id").cast("long"))


def case_pivot_of_lists(spark):
    return orders(spark).groupBy("who").pivot("shop.name").agg(F.collect_list("id"))


def case_unpivot_the_rest(spark):
    return orders(spark).select("who", "id", "total").unpivot("who", None, "what", "value")


def case_zipped_arrays_take_names(spark):
    o = orders(spark).withColumn("shops", F.array("shop"))
    return o.select(F.arrays_zip("tags", "shops.tier", F.array("id"), o.tags.alias("again")).alias("z"))


def case_drop_takes_names_literally(spark):
    frame = spark.createDataFrame([(1, 2, (3,))], "`a.b` int, `c d` int, s struct<x: int>")
    return frame.drop("a.b", "`c d`", "s.x")


def case_missing_values_inside_structs(spark):
    return orders(spark).fillna(7, ["shop.tier", "total"]).dropna(subset=["shop.tier"]).select("id", "shop", "total")


def case_fill_unknown_column_raises(spark):
    return orders(spark).fillna(0, ["absent", "total"]).select("total")


def case_replace_with_null_and_nan(spark):
    frame = spark.createDataFrame([(1, float("nan")), (2, 2.0)], "i int, d double")
    return frame.replace(float("nan"), 0.5).replace(2, None)


def case_describe_text_and_dates(spark):
    return orders(spark).describe()


def case_observed_metrics(spark):
    seen = Observation()
    orders(spark).observe(seen, F.count(F.lit(1)).alias("n"), F.max("total")).where("id > 2").collect()
    return spark.createDataFrame([seen.get])


def case_in_subquery_of_frame(spark):
    return orders(spark).where(F.col("id").isin(spark.range(2, 4))).select("id")


def case_time_window_of_dates_by_week(spark):
    return orders(spark).groupBy(F.window("day", "1 week", startTime="4 days").alias("week")).count()


def case_counter_skips_missing_readings(spark):
    readings = spark.createDataFrame([(1, 5), (2, None), (3, 9), (4, 2)], "t int, c int")
    return readings.select("t", F.counter_diff("c").over(Window.orderBy("t")))


def case_ordered_aggregates_are_named(spark):
    ordered = "WITHIN GROUP (ORDER BY id DESC)"
    calls = [
        f"listagg(who) {ordered}",
        f"percentile_cont(0.5) {ordered}",
        f"mode() {ordered}",
        "last(who) IGNORE NULLS",
    ]
    return orders(spark).coalesce(1).selectExpr(*calls)


def case_as_of_join(spark):
    rates = spark.createDataFrame(
        [("ana", 0, 1.5), ("ana", 2, 2.5), ("ben", 9, 3.5)], "who string, since int, rate double"
    )
    return orders(spark).select("id", "who")._joinAsOf(rates, "id", "since", on="who", how="left")


def case_case_sensitive_names(spark):
    spark.conf.set("spark.sql.caseSensitive", "true")
    try:
        frame = spark.range(1).withColumn("ID", F.lit(2)).select("ID", "id")
        return spark.createDataFrame(frame.collect(), "upper int, lower long")
    finally:
        spark.conf.set("spark.sql.caseSensitive", "false")


def case_summary_of_decimals_and_rough_quantiles(spark):
    frame = spark.sql("SELECT * FROM VALUES (1, 100.50), (2, 200.00), (3, 50.25), (4, NULL), (5, 200.00) AS t(n, pay)")
    return frame.summary().withColumn("rough", F.lit(frame.approxQuantile("n", [0.3, 0.5], 0.25)))


def count_in_groups(spark, key):
    rows = spark.range(5).selectExpr("id", "timestamp_seconds(id * 1500) AS at", "named_struct('a', id % 2) AS s")
    shape = rows.groupBy(key).applyInPandas(
        lambda g: g.head(1).assign(n=len(g), m=g.shape[1])[["n", "m"]], "n int, m int"
    )
    return shape.agg(F.sum("n"), F.count("n"))


def case_apply_in_pandas_by_a_field(spark):
    return count_in_groups(spark, "s.a")


def case_apply_in_pandas_by_a_udf(spark):
    return count_in_groups(spark, F.udf(lambda n: n % 3, "long")("id"))


def case_apply_in_pandas_by_a_time_window(spark):
    return count_in_groups(spark, F.window("at", "1 hour"))


def case_keys_of_a_using_join_after_distinct(spark):
    return spark.range(3).alias("a").join(spark.range(2).alias("b"), "id", "left").distinct().select("b.id")


def case_desc_in_an_expression_is_an_alias(spark):
    return spark.range(2).select(F.expr("id desc"))
