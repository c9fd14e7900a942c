"""Tables, views and the statements that change them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

PARTITIONED = (
    "CREATE TABLE t (a INT COMMENT 'x', p INT, q STRING) USING parquet PARTITIONED BY (p, q)",
    "INSERT INTO t VALUES (1, 1, 'x'), (2, 1, 'y/z'), (3, 2, 'x')",
)


@contextmanager
def scratch_database(spark: SparkSession) -> Iterator[None]:
    with TemporaryDirectory() as folder:
        spark.sql(f"CREATE DATABASE scratch LOCATION '{folder}/scratch'")
        spark.sql("USE scratch")
        try:
            yield
        finally:
            spark.sql("USE default")
            spark.sql("DROP DATABASE scratch CASCADE")


def run(spark: SparkSession, *statements: str) -> DataFrame:
    """Return the rows of the last statement, run with the others in a database of their own."""
    with scratch_database(spark):
        *_, last = (spark.sql(statement) for statement in statements)
        return spark.createDataFrame(last.collect(), last.schema)


def case_insert_forms(spark):
    return run(
        spark,
        *PARTITIONED,
        "INSERT INTO t PARTITION (p = '3', q) SELECT 4L, 'w'",
        "INSERT INTO t (q, p) VALUES ('v', 4)",
        "WITH s AS (SELECT 5 p, 'u' q, 6 a) INSERT INTO t BY NAME SELECT * FROM s",
        "SELECT * FROM t",
    )


def case_overwrite_everything(spark):
    return run(spark, *PARTITIONED, "INSERT OVERWRITE t VALUES (9, 9, 'n')", "TABLE t")


def case_overwrite_one_partition(spark):
    return run(spark, *PARTITIONED, "INSERT OVERWRITE t PARTITION (p = 1, q = 'x') VALUES (9)", "TABLE t")


def case_overwrite_partition_with_nothing(spark):
    return run(spark, *PARTITIONED, "INSERT OVERWRITE t PARTITION (p = 1, q = 'x') SELECT 9 WHERE false", "TABLE t")


def case_overwrite_under_a_prefix(spark):
    return run(spark, *PARTITIONED, "INSERT OVERWRITE t PARTITION (p = 1, q) VALUES (9, 'n')", "TABLE t")


def case_show_partitions(spark):
    return run(spark, *PARTITIONED, "SHOW PARTITIONS t")


def case_describe_ordered(spark):
    return run(spark, *PARTITIONED, "DESCRIBE t")


def case_truncate(spark):
    return run(spark, *PARTITIONED, "CACHE TABLE t", "TRUNCATE TABLE t", "TABLE t")


def case_cache_sees_inserts(spark):
    return run(spark, *PARTITIONED, "CACHE TABLE t", "INSERT INTO t VALUES (4, 4, 'n')", "TABLE t")


def case_create_as_select_moves_partitions_last(spark):
    return run(spark, "CREATE TABLE T USING parquet PARTITIONED BY (P) AS SELECT '01' p, 2 a", "TABLE t")


def case_rename_and_add_columns(spark):
    changes = ("ALTER TABLE t RENAME TO u", "ALTER TABLE u ADD COLUMNS (b STRING)", "CREATE TABLE t LIKE u")
    create = "CREATE TABLE t USING parquet AS SELECT 1 a"
    return run(spark, create, *changes, "INSERT INTO t VALUES (4, 'b')", "TABLE u UNION ALL TABLE t")


def case_view_follows_its_table(spark):
    view = "CREATE VIEW v (total) AS SELECT sum(a) s FROM t"
    return run(spark, *PARTITIONED, view, "INSERT INTO t VALUES (4, 4, 'n')", "TABLE v")


def case_view_keeps_its_database(spark):
    return run(spark, *PARTITIONED, "CREATE VIEW v AS SELECT a FROM t", "USE default", "TABLE scratch.v")


def case_varchar_drops_only_blanks(spark):
    return run(
        spark, "CREATE TABLE t (s VARCHAR(3)) USING parquet", "INSERT INTO t VALUES ('ab   '), (NULL)", "TABLE t"
    )


def case_varchar_too_long(spark):
    return run(spark, "CREATE TABLE t (s VARCHAR(3)) USING parquet", "INSERT INTO t VALUES ('abcd')")


def case_unsafe_insert(spark):
    return run(spark, *PARTITIONED, "INSERT INTO t VALUES ('1', 1, 'x')")


def case_too_few_columns(spark):
    return run(spark, *PARTITIONED, "INSERT INTO t VALUES (1)")


def case_table_exists(spark):
    return run(spark, *PARTITIONED, "CREATE TABLE t (a INT) USING parquet")


def case_name_that_leaves_the_warehouse(spark):
    return run(spark, "CREATE TABLE `/tmp/t` (a INT) USING parquet")


def case_drop_view_of_a_table(spark):
    return run(spark, *PARTITIONED, "DROP VIEW t")


def case_database_not_empty(spark):
    return run(spark, *PARTITIONED, "DROP DATABASE scratch")


def case_recursive_view(spark):
    return run(spark, "CREATE VIEW v AS SELECT 1 a", "CREATE OR REPLACE VIEW v AS SELECT a FROM v")


def case_functions(spark):
    return run(
        spark,
        "CREATE FUNCTION plus(x INT, y INT DEFAULT 1) RETURNS INT RETURN x + y",
        "CREATE FUNCTION twice(x INT) RETURNS TABLE (n INT) RETURN VALUES (1), (2) |> SELECT col1 * x",
        "SELECT plus(n) a, scratch.plus(y => 5, x => n) b FROM twice(10)",
    )


def case_external_table_outlives_its_name(spark, tmp):
    spark.sql("SELECT 1 a, 2 p").write.partitionBy("p").parquet(f"{tmp}/t")
    create = f"CREATE TABLE t USING parquet LOCATION '{tmp}/t'"
    return run(spark, create, "DROP TABLE t", create, "MSCK REPAIR TABLE t", "INSERT INTO t VALUES (3, 4)", "TABLE t")


def case_save_as_table_modes(spark):
    with scratch_database(spark):
        spark.sql("SELECT 1 a, 'x' b").write.saveAsTable("saved")
        spark.sql("SELECT 2 a, 'y' b").write.mode("overwrite").partitionBy("a").saveAsTable("saved")
        spark.sql("SELECT 3 a, 'z' b").write.mode("append").partitionBy("a").saveAsTable("saved")
        spark.sql("SELECT 4 a").write.mode("ignore").saveAsTable("saved")
        spark.sql("SELECT 'w' a, 5 b").write.insertInto("saved")
        return spark.createDataFrame(spark.table("saved").collect())


def steps(spark: SparkSession, *statements: str) -> DataFrame:
    """Return each statement with its rows or its error's condition, run in a database of their own."""

    def outcome(statement: str) -> str:
        try:
            return str(sorted(str(tuple(row)) for row in spark.sql(statement).collect()))
        except PySparkException as error:
            return re.findall(r"\[([A-Z_]+)", str(error))[0]

    with scratch_database(spark):
        rows = [(position, text.partition(" '/")[0], outcome(text)) for position, text in enumerate(statements)]
        return spark.createDataFrame(rows, "position int, statement string, outcome string")


def case_external_table_has_the_partitions_it_was_told_of(spark, tmp):
    rows = spark.range(4).selectExpr("id AS a", "id % 2 AS p", "if(id < 3, 'x', 'y z') AS q")
    rows.write.partitionBy("p", "q").parquet(f"{tmp}/t")
    changes = [
        f"CREATE TABLE t (a LONG, p INT, q STRING) USING parquet PARTITIONED BY (p, q) LOCATION '{tmp}/t'",
        "ALTER TABLE t ADD PARTITION (q = 'x', p = '01')",
        "ALTER TABLE t ADD PARTITION (p = 1, q = 'x')",
        "ALTER TABLE t ADD IF NOT EXISTS PARTITION (p = 1, q = 'x') PARTITION (p = 4, q = 'empty')",
        "INSERT INTO t VALUES (9, 0, 'x'), (8, 5, 'n')",
        "SHOW PARTITIONS t PARTITION (q = 'x')",
        "MSCK REPAIR TABLE t",
        "ALTER TABLE t DROP PARTITION (p = 1, q = 'x')",
        "TRUNCATE TABLE t PARTITION (p = 5)",
        "ALTER TABLE t RECOVER PARTITIONS",
        "INSERT OVERWRITE t VALUES (1, 1, 'only')",
    ]
    return steps(spark, *(step for change in changes for step in (change, "TABLE t", "SHOW PARTITIONS t")))


def case_overwrite_of_some_partitions_leaves_the_unknown_ones(spark, tmp):
    spark.range(3).selectExpr("id AS a", "id AS p", "'x' AS q").write.partitionBy("p", "q").parquet(f"{tmp}/t")
    return steps(
        spark,
        f"CREATE TABLE t (a LONG, p INT, q STRING) USING parquet PARTITIONED BY (p, q) LOCATION '{tmp}/t'",
        "ALTER TABLE t ADD PARTITION (p = 0, q = 'x') PARTITION (p = 1, q = 'x')",
        "INSERT OVERWRITE t PARTITION (p = 0, q) SELECT 7, 'k'",
        "TABLE t",
        "MSCK REPAIR TABLE t",
        "TABLE t",
    )


def case_truncated_partition_stays(spark):
    changes = ["TRUNCATE TABLE t PARTITION (p = 1)", "ALTER TABLE t DROP PARTITION (p = 2, q = 'x')"]
    looks = ("TABLE t", "SHOW PARTITIONS t")
    return steps(spark, *PARTITIONED, *(step for change in changes for step in (change, *looks)))


def case_values_that_do_not_fit_their_column(spark):
    return steps(
        spark,
        "CREATE TABLE t (a TINYINT, d DECIMAL(3,1), v VARCHAR(2)) USING parquet",
        "INSERT INTO t VALUES (1000, 1, 'a')",
        "INSERT INTO t VALUES (1, 1e10, 'a')",
        "INSERT INTO t VALUES (1, 1, 'abc')",
        "INSERT INTO t VALUES (int(NULL), double('nan'), 'ab  ')",
        "MSCK REPAIR TABLE t",
        "TABLE t",
    )


def case_altering_views_and_comments(spark):
    return steps(
        spark,
        "CREATE TABLE t USING parquet AS SELECT 1 AS a",
        "CREATE VIEW v AS TABLE t",
        "ALTER VIEW v AS SELECT a + 1 AS b FROM t",
        "TABLE v",
        "ALTER TABLE t ALTER COLUMN a COMMENT 'one'",
        "COMMENT ON TABLE t IS 'ones'",
        "ALTER DATABASE scratch SET DBPROPERTIES ('k' = 'v')",
        "DESCRIBE t",
    )


def case_session_variables(spark):
    return steps(
        spark,
        "DECLARE n = 5",
        "DECLARE n INT",
        "DECLARE OR REPLACE VARIABLE s STRING DEFAULT 'a'",
        "SELECT n, session.n + 1, system.session.s",
        "SELECT n FROM VALUES (1) AS t(n)",
        "SET VAR n = '7', s = s || 'b'",
        "SELECT count(*), s FROM (SELECT * FROM range(10) LIMIT n)",
        "SET VAR (n, s) = (SELECT max(id), 'z' FROM range(3))",
        "SET VAR (n) = (SELECT id FROM range(3))",
        "SET VAR nope = 1",
        "EXECUTE IMMEDIATE 'SELECT :a + :n' USING 1 AS a, n",
        "EXECUTE IMMEDIATE 'SELECT ? + 1, ?' INTO n, s USING (n, 'y')",
        "SELECT n, s",
        "DROP TEMPORARY VARIABLE n",
        "DROP TEMPORARY VARIABLE n",
        "DROP TEMPORARY VARIABLE IF EXISTS s",
    )


def table_after(spark: SparkSession, change: Callable[[], object], name: str = "t") -> DataFrame:
    with scratch_database(spark):
        change()
        return spark.createDataFrame(spark.table(name).collect(), spark.table(name).schema)


def case_struct_fields_go_by_name_or_position(spark):
    other_order = "SELECT named_struct('b', 20, 'a', {}) s"
    return run(
        spark,
        "CREATE TABLE t USING parquet AS SELECT named_struct('a', 1, 'b', 2) s",
        "INSERT INTO t BY NAME " + other_order.format(10),
        "INSERT INTO t (s) " + other_order.format(11),
        "INSERT INTO t " + other_order.format(12),
        "TABLE t",
    )


def case_struct_with_other_fields_by_name(spark):
    create = "CREATE TABLE t USING parquet AS SELECT named_struct('a', 1, 'b', 2) s"
    return run(spark, create, "INSERT INTO t BY NAME SELECT named_struct('b', 20, 'a', 1, 'c', 3) s", "TABLE t")


def case_table_over_a_glob(spark, tmp):
    (tmp / "a.csv").write_text("1\n")
    return run(spark, f"CREATE TABLE t (a INT) USING csv OPTIONS (path '{tmp}/*.csv')", "TABLE t")


def case_static_overwrite_keeps_columns_that_the_table_lacks(spark, tmp):
    spark.sql("SELECT * FROM VALUES (1, 2, 1), (3, 4, 2) t(a, b, p)").write.partitionBy("p").parquet(f"{tmp}/t")
    create = f"CREATE TABLE t (a INT, p INT) USING parquet PARTITIONED BY (p) LOCATION '{tmp}/t'"
    run(spark, create, "MSCK REPAIR TABLE t", "INSERT OVERWRITE t PARTITION (p = 1) SELECT 1 WHERE false", "TABLE t")
    return spark.read.parquet(f"{tmp}/t")


def case_dynamic_overwrite_of_an_external_table(spark, tmp):
    def save():
        for rows in ("(1, 'a'), (2, 'b')", "(3, 'a')"):
            writer = spark.sql(f"SELECT * FROM VALUES {rows} t(v, p)").write.partitionBy("p")
            writer.saveAsTable("t", mode="overwrite", path=f"{tmp}/t", partitionOverwriteMode="dynamic")

    return table_after(spark, save)


def case_rows_are_appended_in_the_tables_own_form(spark):
    def save():
        spark.sql("SELECT 'a' a, 'b' b").write.saveAsTable("t", "csv", sep="|")
        spark.sql("SELECT 'c' a, 'd' b").write.saveAsTable("t", "csv", "append", sep=";", header=True)
        spark.sql("SELECT 'e' a, 'f' b").write.option("header", True).insertInto("t")

    return table_after(spark, save)


def case_view_and_cache_follow_an_external_tables_partitions(spark, tmp):
    def insert():
        spark.sql(f"CREATE TABLE t (a INT, p INT) USING parquet PARTITIONED BY (p) LOCATION '{tmp}'")
        spark.table("t").createOrReplaceTempView("seen_early")
        spark.sql("INSERT INTO t VALUES (1, 1)")
        spark.table("t").cache().count()
        spark.sql("INSERT INTO t VALUES (2, 2)")
        spark.sql("CREATE TABLE both USING parquet AS SELECT * FROM seen_early UNION ALL SELECT * FROM t")
        spark.catalog.dropTempView("seen_early")

    return table_after(spark, insert, "both")
