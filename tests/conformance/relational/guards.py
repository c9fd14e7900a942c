"""Which rows an expression or UDF sees, once Spark has moved filters and merged projections."""

from pyspark.sql import functions as F


def shares(spark, tmp):
    rows = [(1, 12, 4, "7"), (2, 5, 0, "x"), (3, None, 2, None), (4, 9, 3, "30")]
    spark.createDataFrame(rows, "id int, total int, parts int, text string").coalesce(1).write.parquet(str(tmp / "t"))
    return spark.read.parquet(str(tmp / "t"))


def case_later_filter_guards_a_column(spark, tmp):
    return shares(spark, tmp).withColumn("each", F.expr("total div parts")).where("parts != 0 AND each > 1")


def case_later_flag_guards_a_column(spark, tmp):
    parsed = shares(spark, tmp).withColumn("n", F.col("text").cast("int"))
    return parsed.withColumn("is_number", F.col("text").rlike("^[0-9]+$")).where("is_number").select("id", "n")


def case_later_cleaned_text_guards_a_column(spark, tmp):
    parsed = shares(spark, tmp).withColumn("n", F.col("text").cast("int"))
    cleaned = parsed.withColumn("digits", F.regexp_replace("text", "[^0-9]", ""))
    return cleaned.where("digits != '' AND n > 10").select("id", "n", "digits")


def case_later_branch_guards_a_column(spark, tmp):
    each = shares(spark, tmp).withColumn("each", F.expr("total div parts")).withColumn("twice", F.col("each") * 2)
    return each.select("id", F.when(F.col("parts") > 0, F.col("twice")).alias("safe"))


def case_unread_column_is_not_computed(spark, tmp):
    inverse = F.udf(lambda x: 1 / x, "double")
    return shares(spark, tmp).withColumns({"a": F.expr("total div parts"), "b": inverse("parts")}).select("id")


def case_plain_conjunct_goes_before_a_udf(spark, tmp):
    is_small = F.udf(lambda x: 1 / x < 0.3, "boolean")
    return shares(spark, tmp).where(is_small("parts") & (F.col("parts") > 0))


def case_join_key_keeps_null_from_a_udf(spark, tmp):
    doubled = shares(spark, tmp).withColumn("doubled", F.udf(lambda x: x * 2, "int")("total"))
    return doubled.join(spark.createDataFrame([(12,), (9,)], "total int"), "total").select("id", "doubled")


def case_earlier_join_guards_a_key(spark, tmp):
    numeric = shares(spark, tmp).join(spark.range(1, 9000, 3), "id")
    return numeric.join(spark.range(10).toDF("n"), F.col("text").cast("long") == F.col("n")).select("id", "n")


def case_udf_of_both_sides_of_a_join(spark, tmp):
    divides = F.udf(lambda a, b: a is not None and a % b == 0, "boolean")
    return shares(spark, tmp).join(spark.range(2, 5).toDF("n"), divides("total", "n")).select("id", "n")


def case_udf_of_both_sides_of_an_outer_join_raises(spark, tmp):
    return shares(spark, tmp).join(spark.range(2).toDF("n"), F.udf(lambda a, b: a == b, "boolean")("id", "n"), "left")


def case_udfs_chain_across_projections(spark):
    pairs = spark.range(2).select(F.udf(lambda x: (x, x), "array<long>")("id").alias("pair"))
    return pairs.select(F.udf(lambda value: type(value).__name__)("pair").alias("kind"))


def case_udfs_chain_when_the_inner_is_kept(spark):
    pairs = spark.range(2).select(F.udf(lambda x: (x, x), "array<long>")("id").alias("pair"))
    return pairs.withColumn("kind", F.udf(lambda value: type(value).__name__)("pair"))


def case_udf_in_a_lambda(spark):
    return spark.range(2).select(F.transform(F.array("id"), lambda x: F.udf(lambda v: v + 1, "long")(x)).alias("r"))


def case_rows_past_a_limit_raise_nothing(spark, tmp):
    return shares(spark, tmp).selectExpr("id", "total div parts AS each").limit(1)


def inverses(spark):
    return spark.range(3).selectExpr("id", "10 / id AS r")


def case_filter_on_one_key_guards_the_other_side(spark):
    return spark.range(3).where("id > 0").join(inverses(spark), "id")


def case_filter_above_an_outer_join_guards_a_udf_on_its_right(spark):
    inverse = F.udf(lambda n: 10 // n, "long")
    return spark.range(3).join(spark.range(3).withColumn("r", inverse("id")), "id", "left").where("id = 2")


def case_semi_join_guards_a_column(spark):
    return inverses(spark).join(spark.range(1, 3), "id", "semi")


def case_anti_join_guards_a_column(spark):
    return inverses(spark).join(spark.range(1), "id", "anti")


def case_scalar_subquery_guards_a_column(spark):
    return spark.sql("FROM (SELECT id, 10 / id r FROM range(3)) SELECT * WHERE id = (SELECT max(id) FROM range(3))")


def case_scalar_subquery_guards_a_later_test(spark):
    return spark.sql("SELECT * FROM range(3) WHERE id = (SELECT max(id) FROM range(3)) AND 10 / id > 1")


def case_explode_keeps_null_lists_from_a_udf(spark):
    lists = spark.range(3).selectExpr("if(id = 0, NULL, array(id)) AS xs")
    return lists.withColumn("n", F.udf(lambda xs: len(xs), "long")("xs")).select("n", F.explode("xs"))


def case_filter_guards_through_unpivot(spark):
    return inverses(spark).withColumn("q", F.lit(1.0)).unpivot("id", ["r", "q"], "name", "value").where("id > 0")


def case_filter_on_a_computed_key_guards_an_aggregate(spark):
    return spark.range(3).groupBy(F.expr("concat('a', id)").alias("k")).agg(F.expr("sum(10 / id)")).where("k = 'a1'")
