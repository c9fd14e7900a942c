"""Joins, set operations, subqueries, lateral views and SQL functions."""

from pyspark.sql import functions as F


def crew(spark):
    frame = spark.createDataFrame(
        [
            (1, "Anouk", 10, None, 90),
            (2, "Bao", 10, 1, 60),
            (3, "Ciro", 20, 1, 60),
            (4, "Dara", None, 2, 45),
            (5, "Emil", 40, 2, None),
        ],
        "id int, name string, ship int, boss int, pay int",
    )
    frame.createOrReplaceTempView("crew")
    return frame


def ships(spark):
    frame = spark.createDataFrame([(10, "Tern"), (20, "Skua"), (30, "Auk"), (None, "Hulk")], "ship long, name string")
    frame.createOrReplaceTempView("ships")
    return frame


def case_inner_join_puts_the_key_first(spark):
    return crew(spark).join(ships(spark), "ship")


def case_left_join_with_extra_condition(spark):
    c, s = crew(spark), ships(spark)
    return c.join(s, (c.ship == s.ship) & (c.pay > 60), "left").drop(s.ship)


def case_right_join_on_names(spark):
    return crew(spark).drop("name").join(ships(spark), ["ship"], "right")


def case_full_join_merges_the_key(spark):
    return crew(spark).select("id", "ship").join(ships(spark), "ship", "full")


def case_semi_and_anti_join(spark):
    c, s = crew(spark), ships(spark)
    aboard = c.join(s, "ship", "left_semi").withColumn("state", F.lit("aboard"))
    return aboard.union(c.join(s, "ship", "left_anti").withColumn("state", F.lit("ashore")))


def case_null_safe_join(spark):
    c, s = crew(spark), ships(spark)
    return c.join(F.broadcast(s), c.ship.eqNullSafe(s.ship)).select(c.name, s["name"].alias("vessel"))


def case_cross_and_range_join(spark):
    bands = spark.createDataFrame([(0, 50, "low"), (50, 80, "mid")], "lo int, hi int, band string")
    banded = crew(spark).join(bands, (F.col("pay") >= F.col("lo")) & (F.col("pay") < F.col("hi")), "left")
    return banded.select("name", "band").crossJoin(spark.range(2))


def case_self_join_with_aliases(spark):
    frame = crew(spark)
    joined = frame.alias("w").join(frame.alias("b"), F.col("w.boss") == F.col("b.id"), "left")
    return joined.select("w.*", F.col("b.name").alias("boss_name"))


def case_join_back_to_own_aggregate(spark):
    frame = crew(spark)
    best = frame.groupBy("ship").agg(F.max("pay").alias("pay"))
    return frame.join(best, ["ship", "pay"]).select(frame.name, "pay")


def case_ambiguous_name_raises(spark):
    return crew(spark).join(ships(spark), "ship").select("name")


def case_union_is_by_position_and_widens(spark):
    return crew(spark).select("ship", "name").union(ships(spark).toDF("a", "b")).union(ships(spark)).distinct()


def case_union_by_name_with_missing_columns(spark):
    return crew(spark).select("name", "pay").unionByName(ships(spark), allowMissingColumns=True)


def case_union_of_different_widths_raises(spark):
    return crew(spark).union(ships(spark))


def case_intersect_and_except(spark):
    a = spark.createDataFrame([(1,), (1,), (1,), (2,), (None,), (None,), (3,)], "v int")
    b = spark.createDataFrame([(1,), (1,), (None,), (4,)], "v int")
    parts = {"and": a.intersect(b), "and_all": a.intersectAll(b), "minus": a.subtract(b), "minus_all": a.exceptAll(b)}
    first, *rest = (part.withColumn("op", F.lit(op)) for op, part in parts.items())
    for part in rest:
        first = first.union(part)
    return first


def case_drop_duplicates_on_subset(spark):
    return crew(spark).dropDuplicates(["boss"]).select("boss")


def case_correlated_scalar_subquery(spark):
    crew(spark), ships(spark)
    return spark.sql(
        """SELECT name, (SELECT count(*) FROM crew c WHERE c.ship = s.ship) AS hands,
                  (SELECT max(pay) FROM crew) AS top FROM ships s"""
    )


def case_exists_and_in_subqueries(spark):
    crew(spark), ships(spark)
    return spark.sql(
        """SELECT name FROM crew c
           WHERE NOT EXISTS (SELECT 1 FROM crew d WHERE d.boss = c.id) AND ship IN (SELECT ship FROM ships)"""
    )


def case_not_in_with_a_null_keeps_nothing(spark):
    crew(spark), ships(spark)
    return spark.sql("SELECT name FROM crew WHERE ship NOT IN (SELECT ship FROM ships)")


def case_ctes_with_parameters(spark):
    crew(spark), ships(spark)
    return spark.sql(
        """WITH paid AS (SELECT * FROM crew WHERE pay >= :least),
                bill (ship, total) AS (SELECT ship, sum(pay) FROM paid GROUP BY 1)
           SELECT /*+ BROADCAST(ships) */ name, total FROM bill JOIN ships USING (ship) WHERE name <> :skip""",
        args={"least": 50, "skip": "Skua"},
    )


def case_lateral_views(spark):
    return spark.sql(
        """SELECT t.id, p.place, p.word, letter
           FROM VALUES (1, array('ab', 'c')), (2, array()), (3, NULL) AS t (id, words)
           LATERAL VIEW OUTER posexplode(words) p AS place, word
           LATERAL VIEW OUTER explode(split(word, '')) l AS letter"""
    )


def case_scalar_sql_function_with_default(spark):
    crew(spark)
    spark.sql(
        """CREATE OR REPLACE TEMPORARY FUNCTION with_bonus(pay INT, share DOUBLE DEFAULT 0.25) RETURNS DOUBLE
           RETURN coalesce(pay, 0) * (1 + share)"""
    )
    return spark.sql("SELECT name, with_bonus(pay) AS usual, with_bonus(pay, 0.5) AS festive FROM crew")


def case_table_sql_function(spark):
    crew(spark), ships(spark)
    spark.sql(
        """CREATE OR REPLACE TEMPORARY FUNCTION hands_of(wanted BIGINT) RETURNS TABLE (hand STRING, wage INT)
           RETURN SELECT name, pay FROM crew WHERE ship = wanted"""
    )
    return spark.sql("SELECT s.name, h.* FROM ships s, LATERAL hands_of(s.ship) h")


def stock(spark):
    return spark.createDataFrame([(1, "a", 10), (2, "b", 20), (2, "c", None)], "k int, s string, v int")


def case_checkpoint_keeps_aliases(spark):
    joined = stock(spark).alias("a").join(stock(spark).alias("b"), "k").localCheckpoint()
    return joined.select(F.col("a.s").alias("first"), F.col("b.s").alias("second"), "k")


def case_column_of_a_frame_through_its_view(spark):
    frame = stock(spark)
    frame.createOrReplaceTempView("stock_seen")
    return spark.sql("SELECT * FROM stock_seen").where(frame.k > 1).select(frame["s"])


def case_frame_joined_to_its_view(spark):
    frame = stock(spark)
    frame.createOrReplaceTempView("stock_joined")
    totals = spark.sql("SELECT k AS key, sum(v) AS total FROM stock_joined GROUP BY k")
    return frame.join(totals, frame.k == totals.key).select(frame.s, totals.total)


def case_using_a_column_that_was_selected_twice(spark):
    return stock(spark).select("k", "k", "s").join(stock(spark).drop("s"), "k")
