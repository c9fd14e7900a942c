"""Settings, printed tables, limits and refusals. The printed tables are Apache Spark 4.3's."""

import pytest
from pyspark.errors import IllegalArgumentException, SparkNoSuchElementException, UnsupportedOperationException
from pyspark.sql import Observation
from pyspark.sql import functions as F

WIDE = """\
+----------+----+-------+--------------------+
|      a\\nb|   n|      b|                   l|
+----------+----+-------+--------------------+
|中文a\\n\\tb|NULL|[01 02]|abcdefghijklmnopq...|
+----------+----+-------+--------------------+
only showing top 1 row
"""


def test_show_escapes_truncates_and_aligns_wide_characters(spark, capsys):
    spark.sql("SELECT '中文a\\n\\tb' `a\nb`, NULL n, X'0102' b, 'abcdefghijklmnopqrstuvwxyz' l FROM range(3)").show(1)
    assert capsys.readouterr().out == WIDE


def test_show_vertically(spark, capsys):
    spark.sql("SELECT '中文a' ab, NULL n").show(vertical=True)
    assert capsys.readouterr().out == "-RECORD 0----\n ab  | 中文a \n n   | NULL  \n\n"


def test_html_keeps_text_as_text(spark):
    spark.conf.set("spark.sql.repl.eagerEval.enabled", "true")
    html = spark.sql("SELECT '<b>&' AS `<i>`")._repr_html_()
    assert html == "<table border='1'>\n<tr><th>&lt;i&gt;</th></tr>\n<tr><td>&lt;b&gt;&amp;</td></tr>\n</table>\n"


def test_struct_fields_that_share_a_name_keep_their_values(spark):
    assert tuple(spark.sql("SELECT named_struct('a', 1, 'a', 2)").first()[0]) == (1, 2)


def test_observed_metrics_reach_the_client_from_a_write(spark):
    seen = Observation()
    frame = spark.range(4).observe(seen, F.count("*").alias("n"), F.max(F.array("id")).alias("top"))
    frame.write.format("noop").mode("overwrite").save()
    assert seen.get == {"n": 4, "top": [3]}


def test_sql_and_conf_change_the_same_settings(spark):
    spark.sql("SET spark.sql.ansi.enabled = FALSE")
    assert spark.conf.get("spark.sql.ansi.enabled") == "false"
    spark.sql("RESET spark.sql.ansi.enabled")
    assert spark.conf.get("spark.sql.ansi.enabled") == "true"
    with pytest.raises(SparkNoSuchElementException, match="SQL_CONF_NOT_FOUND"):
        spark.conf.get("never.set")


def test_a_bad_time_zone_is_refused_and_the_old_one_stays(spark):
    with pytest.raises(IllegalArgumentException, match="INVALID_CONF_VALUE.TIME_ZONE"):
        spark.conf.set("spark.sql.session.timeZone", "Mars/Olympus")
    assert spark.conf.get("spark.sql.session.timeZone") == "UTC"


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE", "MERGE"),
        ("SELECT 'a' COLLATE UNICODE", "collation UNICODE"),
        ("SELECT CAST(NULL AS GEOMETRY(0))", "GEOMETRY"),
        ("CREATE TABLE t (a INT) STORED AS ORC", "STORED"),
        ("SET spark.sql.legacy.timeParserPolicy = EXCEPTION", "timeParserPolicy"),
        ("SELECT sentences('a', 'th')", "Thai"),
        (f"SELECT 1 FROM range(1) GROUP BY CUBE ({', '.join(['id'] * 13)})", "4096 grouping sets"),
    ],
)
def test_what_is_missing_is_refused_by_name(spark, statement, named):
    with pytest.raises(UnsupportedOperationException, match=named):
        spark.sql(statement).collect()
