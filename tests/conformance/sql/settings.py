"""Settings that change what a query means."""

OPERANDS = "VALUES (1.5::decimal(38,18), 3::decimal(38,18), 7::decimal(38,2), 1.1::decimal(20,10)) AS t(a, b, c, d)"


def case_decimals_keep_their_scale(spark):
    spark.conf.set("spark.sql.decimalOperations.allowPrecisionLoss", "false")
    return spark.sql(f"SELECT a * b, a / b, a + c, a % c, c / 3, d / d, d * d, a div c FROM {OPERANDS}")


def case_decimals_overflow_rather_than_round(spark):
    spark.conf.set("spark.sql.decimalOperations.allowPrecisionLoss", "false")
    return spark.sql(f"SELECT a * 100 * b FROM {OPERANDS}")


def case_legacy_store_assignment(spark, tmp):
    spark.conf.set("spark.sql.storeAssignmentPolicy", "LEGACY")
    spark.sql(f"CREATE TABLE lenient (a INT, b DATE, c DECIMAL(3,1)) USING parquet LOCATION '{tmp}/t'")
    try:
        spark.sql("INSERT INTO lenient VALUES ('1', '2020-01-05', 1.25), ('x', 'y', 1000)")
        spark.sql("INSERT INTO lenient VALUES (12345678901, NULL, true)")
    finally:
        spark.sql("DROP TABLE lenient")
    return spark.read.parquet(str(tmp / "t"))


def case_legacy_flag_at_its_default(spark):
    return spark.sql("SET spark.sql.legacy.createHiveTableByDefault=false")
