"""Strings, dates, timestamps, decimals, arithmetic, hashes and casts."""

import datetime
from decimal import Decimal

from pyspark.sql import functions as F


def column(spark, kind, *values):
    return spark.createDataFrame([(value,) for value in values], f"v {kind}")


def texts(spark):
    return column(spark, "string", "  salt marsh ", "o'neil-ROAD 42", "Straße 7b", "a,b,,c,", "\tx\n", "", None)


def days(spark):
    dates = [(2024, 1, 31), (2024, 2, 29), (2023, 1, 1), (2024, 12, 30), (1969, 12, 31)]
    return column(spark, "date", *(datetime.date(*d) for d in dates), None)


def moments(spark):
    times = [(2024, 3, 10, 6, 59, 59, 987654), (2024, 3, 10, 7, 0, 0), (2024, 11, 3, 23, 5, 9), (2001, 1, 1)]
    return column(spark, "timestamp", *(datetime.datetime(*t) for t in times), None)


def money(spark):
    rows = [("19.99", "0.0750", 3), ("-2.50", "1.0000", 7), ("0.05", "0.3333", 1), ("99999999.99", "9.9999", 2)]
    return spark.createDataFrame(
        [(Decimal(a), Decimal(r), n) for a, r, n in rows] + [(None, None, None)],
        "amount decimal(10,2), rate decimal(5,4), n int",
    )


def case_trim_and_letter_case(spark):
    return texts(spark).select(F.trim("v"), F.rtrim("v"), F.upper("v"), F.initcap("v"), F.length("v"))


def case_substrings_and_padding(spark):
    return texts(spark).select(
        F.substring("v", 0, 3),
        F.substring("v", -4, 2),
        F.lpad("v", 9, "*-"),
        F.instr("v", "a"),
        F.substring_index("v", ",", -2),
        F.translate("v", "abc", "12"),
    )


def case_split_keeps_empty_parts(spark):
    return texts(spark).select(F.split("v", ","), F.split("v", r"\s+", 2), F.split_part("v", F.lit(","), F.lit(2)))


def case_regular_expressions(spark):
    return texts(spark).select(
        F.regexp_extract("v", r"(\d+)([a-z])?", 2),
        F.regexp_replace("v", r"(\w+) (\w+)", "$2_$1"),
        F.regexp_extract_all("v", F.lit(r"(?<![a-z])([a-z])")),
        F.col("v").rlike(r"(?i)road|x$"),
    )


def case_concat_and_formatting(spark):
    return money(spark).select(
        F.concat(F.lit("#"), "n"),
        F.concat_ws("/", "n", "amount"),
        F.format_number("amount", 1),
        F.format_string("%03d at %.2f", "n", F.col("rate").cast("double")),
    )


def case_date_parts(spark):
    parts = (F.year, F.quarter, F.month, F.dayofmonth, F.dayofweek, F.dayofyear, F.weekofyear)
    return days(spark).select("v", *(part("v") for part in parts))


def case_date_arithmetic(spark):
    return days(spark).select(
        F.date_add("v", 30),
        F.add_months("v", 1),
        F.last_day("v"),
        F.trunc("v", "month"),
        F.next_day("v", "Mon"),
        F.datediff(F.lit("2024-03-31"), "v"),
        F.months_between(F.lit("2024-03-31"), "v"),
    )


def case_format_patterns(spark):
    patterns = ["yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "d/M/yy h:mm a", "EEE, dd MMM yyyy", "EEEE MMMM", "yyyyMMddHH", "D"]
    return moments(spark).select(*(F.date_format("v", p).alias(f"p{i}") for i, p in enumerate(patterns)))


def case_parse_patterns(spark):
    frame = spark.createDataFrame(
        [("05/03/2024", "7 Mar 2024 01:15 PM", "2024-03-05T10:00:00+05:30"), ("29/02/2024", "soon", None)],
        "a string, b string, c string",
    )
    return frame.select(
        F.to_date("a", "dd/MM/yyyy"), F.try_to_timestamp("b", F.lit("d MMM yyyy hh:mm a")), F.to_timestamp("c")
    )


def case_impossible_date_raises(spark):
    return column(spark, "string", "2023-02-30").select(F.to_date("v", "yyyy-MM-dd"))


def case_epochs_truncation_and_intervals(spark):
    return moments(spark).select(
        F.unix_timestamp("v"),
        F.from_unixtime(F.col("v").cast("long")).alias("text"),
        F.date_trunc("week", "v"),
        (F.col("v") + F.expr("INTERVAL 90 MINUTES")).alias("later"),
        (F.col("v") - F.date_trunc("day", "v")).alias("since_midnight"),
    )


def case_local_time_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    return moments(spark).select(
        F.col("v").cast("string"),
        F.hour("v"),
        F.to_date("v"),
        F.date_trunc("day", "v"),
        F.from_utc_timestamp("v", "Asia/Kolkata"),
    )


def case_decimal_result_types(spark):
    amount, rate = F.col("amount"), F.col("rate")
    return money(spark).select(amount + rate, amount * rate, amount / F.col("n"), amount * 2, amount * 1.5)


def case_decimal_aggregates(spark):
    return money(spark).agg(F.sum("amount"), F.avg("amount"), F.round(F.sum(F.col("amount") * F.col("rate")), 2))


def case_rounding(spark):
    frame = column(spark, "double", 2.5, -2.5, 3.5, 1.005, 2.675, 1250.0, None)
    return frame.select(F.round("v"), F.bround("v"), F.round("v", 2), F.round("v", -2), F.floor("v"), F.ceil("v"))


def case_integer_division_and_math(spark):
    return column(spark, "int", 7, -7, 0, None).selectExpr(
        "v / 2", "v div 2", "v % 3", "pmod(v, 3)", "abs(v)", "pow(v, 2)", "sqrt(v)", "ln(v)", "greatest(v, 1)"
    )


def case_division_by_zero_raises(spark):
    return column(spark, "int", 4, 0).select(F.lit(1) / F.col("v"))


def case_arithmetic_without_ansi(spark):
    spark.conf.set("spark.sql.ansi.enabled", "false")
    return column(spark, "int", 2**31 - 1, 0, 300).selectExpr("v + 1", "6 / v", "6 % v", "CAST(v AS TINYINT)")


def case_digests(spark):
    return texts(spark).select(F.md5("v"), F.sha2("v", 256), F.crc32("v"), F.base64("v"))


def case_hash_and_xxhash(spark):
    frame = money(spark).withColumn("label", F.concat(F.lit("lot "), "n"))
    return frame.select(F.hash("n"), F.hash("label", "amount"), F.xxhash64("n", "label"), F.xxhash64("rate"))


def case_try_casts_from_text(spark):
    frame = column(spark, "string", "42", " 7 ", "3.9", "1e3", "yes", "2024-3-5", "2024-03-05 10:20", "", "NaN")
    kinds = ["int", "double", "decimal(5,1)", "boolean", "date", "timestamp"]
    return frame.select("v", *(F.col("v").try_cast(kind).alias(kind) for kind in kinds))


def case_bad_cast_raises(spark):
    return column(spark, "string", "12", "12.5").select(F.col("v").cast("int"))


def case_doubles_to_text(spark):
    frame = column(spark, "double", 1.0, 0.1, 1e7, 9999999.0, 0.0001, -0.0, 1.5e300, float("inf"), float("nan"))
    return frame.select(F.col("v").cast("string"))


def case_text_compared_with_numbers_and_dates(spark):
    frame = spark.createDataFrame([("10", datetime.date(2024, 5, 1)), ("09", None)], "code string, day date")
    return frame.select(F.col("code") > 9, F.col("code") > "9", F.col("code") + 1, F.col("day") >= "2024-04-30")


def wide(spark):
    texts = (f"IF(id % {n + 2} = 0, NULL, concat(' ', id * {n}, ' ')) c{n}" for n in range(90))
    return spark.range(3000).selectExpr("id", *texts).repartition(2, "id")


def case_wide_projection(spark):
    own = (F.trim(f"c{n}").cast("int" if n % 2 else "string").alias(f"d{n}") for n in range(80))
    linked = (F.concat(f"c{n}", f"c{n + 7}").alias(f"e{n}") for n in range(60, 83))
    frame = wide(spark).where("id % 5 > 0").select("c89", F.lit(1), *own, F.col("c3").alias("same"), *linked, "id")
    return frame.repartition(3, "id").select(F.count("*"), F.sum(F.hash("*")))


def case_wide_aggregate(spark):
    return wide(spark).groupBy(F.col("id") % 2).agg(*(F.max(F.trim(f"c{n}")) for n in range(90)))


def case_many_udfs_of_which_some_replay(spark):
    power = F.udf(lambda text: None if text is None else str(int(text) ** 4), "string")
    trimmed = F.pandas_udf(lambda texts: texts.str.strip(), "string")
    calls = [power(f"c{n}").alias(f"p{n}") for n in range(24)] + [trimmed(f"c{n}").alias(f"t{n}") for n in range(12)]
    frame = wide(spark).select("id", *calls, power(F.col("id").cast("string")), power(F.lit("3")))
    return frame.select(F.count("*"), F.sum(F.hash("*")))


def case_names_of_udfs_over_casts(spark):
    count = F.udf(lambda *values: len(values), "int")
    casts = F.col("id").cast("long"), F.col("id").try_cast("decimal(5,1)"), F.array("id").cast("array<string>")
    return spark.range(1).selectExpr("int(id) id").select(*map(count, casts), count("id").cast("string"))


def against_literals(spark, lists, items, element):
    """Each function that takes a long literal array, on either side, with and without a NULL in it."""
    rows = [(number, each, each[0] if each else None) for number, each in enumerate(lists)]
    frame = spark.createDataFrame(rows, f"n int, xs array<{element}>, x {element}")
    results = []
    for literal in (F.lit(items), F.lit([*items[:5], None, *items, None])):
        for function in (F.array_except, F.array_intersect, F.arrays_overlap):
            results += [function("xs", literal), function(literal, "xs")]
        results += [F.array_contains(literal, F.col("x")), F.array_position(literal, F.col("x"))]
    return frame.select("n", *(result.alias(f"r{at}") for at, result in enumerate(results)))


def case_long_literal_arrays_of_integers(spark):
    lists = [[0, 7, 7, 99, -3], [None, 4], [None], [], None, [99, 98], [*range(40, -5, -1), 3]]
    return against_literals(spark, lists, [(n * 7) % 23 for n in range(1, 30)], "long")


def case_strings_of_every_length_in_a_long_list(spark):
    texts = spark.range(90).selectExpr("concat(repeat('ab', int(id DIV 3)), substr('x\\0', 1, int(id % 3))) s")
    return texts.where(F.col("s").isin([("ab" * n + "x")[: 2 * n + n % 2] for n in range(40)]))


def case_long_literal_arrays_of_strings(spark):
    lists = [["w3", "", "é", "w3", "w20"], [None, "w4", None], ["none"], [], None, [""]]
    return against_literals(spark, lists, [f"w{n % 21}" for n in range(25, 0, -1)] + ["é"], "string")
