"""Pivots of enough values that a row's column is searched for."""

from pyspark.sql import functions as F


def readings(spark):
    return spark.range(0, 400, 1, 1).selectExpr(
        "id",
        "nullif(id % 5, 4) AS site",
        "nullif(int(id * 7 % 23), 3) AS slot",
        "concat('é', nullif(id % 19, 2)) AS name",
        "date_add(DATE '2024-02-25', int(id % 11)) AS day",
        "cast(id % 9 / 4 AS decimal(5, 2)) AS step",
        "if(id % 3 = 0, NULL, concat('v', id)) AS text",
    )


def case_values_are_found(spark):
    return readings(spark).where("id < 60").groupBy("site").pivot("slot").sum("id")


def case_a_count_of_no_rows_is_null(spark):
    return readings(spark).where("id < 40").groupBy("site").pivot("name").agg(F.count("text").alias("n"), F.avg("id"))


def case_values_are_cast_and_may_be_absent(spark):
    return readings(spark).groupBy("site").pivot("slot", ["5", 1, 99, 22, 0, -1, 7, 8, 9]).max("id")


def case_a_repeated_value_of_texts(spark):
    return readings(spark).groupBy("site").pivot("slot", [1, 2, 1, 4, 5, 6, 7, 8]).agg(F.max("text")).toDF(*"kabcdefgh")


def case_dates_and_decimals(spark):
    by_day, by_step = (readings(spark).groupBy("site").pivot(name).count() for name in ["day", "step"])
    return by_day.join(by_step, "site")


def case_first_and_last_pass_over_null(spark):
    known = readings(spark).dropna(subset="site")  # Spark's sort moves other rows to make room for a NULL key
    return known.groupBy("site").pivot("name").agg(F.first("text"), F.last("text"), F.min(F.array("id")))


def case_lists_of_no_rows_are_empty(spark):
    return readings(spark).where("id < 30").groupBy("site").pivot("slot").agg(F.collect_list("text"))


def case_no_keys_and_no_rows(spark):
    return readings(spark).where("id < 0").groupBy().pivot("slot", list(range(9))).sum("id")


def case_groups_with_none_of_the_values_stay(spark):
    return readings(spark).groupBy("site").pivot("slot", list(range(50, 70))).agg(F.first("text"))


def case_in_sql(spark):
    readings(spark).select("site", "slot", "id").createOrReplaceTempView("readings")
    return spark.sql("SELECT * FROM readings PIVOT (sum(id) FOR slot IN (0 a, NULL b, 2, 4, 5, 6, 7, 8))")
