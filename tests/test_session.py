"""`firesteel.session`, `report` and `verify`."""

import pyarrow as pa
import pyspark.sql
import pytest
from pyspark.errors import AnalysisException, ArithmeticException, PySparkException, UnsupportedOperationException
from pyspark.sql import Row
from pyspark.sql import functions as F

import firesteel
from firesteel._verify.comparison import compare, fetch
from firesteel._verify.rows import unmatched

NAN = float("nan")


def test_sessions_are_independent_and_stop():
    with firesteel.session() as spark:
        spark.conf.set("spark.sql.ansi.enabled", False)
        assert isinstance(spark, pyspark.sql.SparkSession) and pyspark.sql.SparkSession.active() is spark
        other, clone = spark.newSession(), spark.cloneSession()
        assert [each.conf.get("spark.sql.ansi.enabled") for each in (spark, other, clone)] == ["false", "true", "false"]
    with pytest.raises(PySparkException, match="NO_ACTIVE_SESSION"):
        spark.range(1).collect()
    assert other.range(2).count() == 2


def test_a_setting_changed_by_sql_is_seen_at_once(spark):
    assert spark.conf.get("spark.sql.ansi.enabled") == "true"
    spark.sql("SET spark.sql.ansi.enabled = false")
    assert spark.conf.get("spark.sql.ansi.enabled") == "false"


def test_errors_are_pysparks_with_their_condition(spark):
    with pytest.raises(ArithmeticException) as raised:
        spark.range(1).select(1 / F.col("id")).collect()
    assert raised.value.getCondition() == "DIVIDE_BY_ZERO"
    with pytest.raises(AnalysisException, match=r"^\[UNRESOLVED_COLUMN"):
        spark.range(1).select("nope").collect()
    with pytest.raises(UnsupportedOperationException, match="RDDs.*accelerate"):
        spark.range(1).rdd.collect()


def test_collect_gives_the_rows_that_pysparks_own_conversion_gives(spark):
    frame = spark.sql(
        """SELECT 1.50 AS n, X'00' AS b, TIMESTAMP '1969-12-31 23:59:59.5' AS t, INTERVAL 3 DAY AS i, NULL AS z,
                  array(named_struct('a', map(1, DATE '2024-02-29')), NULL) AS xs, 1 AS n"""
    )
    for as_bytes in (True, False):
        spark.conf.set("spark.sql.execution.pyspark.binaryAsBytes", as_bytes)
        by_pyspark = repr(list(type(frame).toLocalIterator.__wrapped__(frame)))
        assert repr(frame.collect()) == repr(list(frame.toLocalIterator())) == by_pyspark
    assert spark.range(2).select().collect() == [Row(), Row()]


def test_a_thousand_chained_calls(spark):
    frame = spark.range(1)
    for _ in range(1000):
        frame = frame.withColumn("id", F.col("id") + 1)
    assert frame.first().id == 1000


def test_the_report_prints_as_a_table(spark):
    spark.range(10).select(F.udf(lambda n: eval("n"), "long")("id").alias("n")).agg(F.sum("n")).collect()
    report = firesteel.report(spark)
    assert [(udf.name, udf.compiled, udf.rows) for udf in report.udfs] == [("<lambda>", False, 10)]
    assert "\n<lambda>  Python  10 " in str(report) and "<td>&lt;lambda&gt;</td>" in report._repr_html_()


def test_verify_leaves_the_settings_as_they_were(spark):
    outcome = firesteel.verify(spark.range(5).select(F.sqrt("id")), repeat=2)
    assert outcome and outcome.rows == 5 and len(outcome.native_seconds) == len(outcome.other_seconds) == 2
    assert spark.conf.get("spark.native.enabled") == "true"


def test_verify_tells_python_errors_apart(spark):
    def plan_of(function):
        return spark.range(1).select(F.udf(function, "long")("id"))._plan.to_proto(spark.client)

    def agrees_with(function):
        return compare(plan_of(lambda n: 1 // n), spark.client, lambda _: fetch(spark.client, plan_of(function)))

    assert agrees_with(lambda n: 2 % n)
    assert "KeyError" in agrees_with(lambda n: {}[n]).problem


@pytest.mark.parametrize(
    ("left", "right", "only_left", "only_right"),
    [
        ([1, 1, None], [None, 1], [1], []),
        ([1, 2], [2, None], [1], [None]),
        ([NAN, 1.0, 2.0], [2.0 + 1e-12, NAN, 1.0], [], []),
        ([1.0, 1.0, 5.0], [1.0 + 1e-12, 5.001], [1.0, 5.0], [5.001]),
        ([[{"x": 0.1 + 0.2}], []], [None, [{"x": 0.3}]], [[]], [None]),
    ],
)
def test_rows_are_compared_as_multisets_with_a_float_tolerance(left, right, only_left, only_right):
    found = unmatched(pa.table({"v": left}), pa.table({"v": right}))
    assert found == ([(value,) for value in only_left], [(value,) for value in only_right])


def test_a_frame_draws_the_same_random_values_in_each_action(spark):
    for make in (lambda: spark.range(9).selectExpr("rand()", "uuid()"), lambda: spark.sql("SELECT rand(), rand()")):
        frame = make()
        assert frame.collect() == frame.collect() != make().collect()
        assert len(set(frame.first())) == 2


def test_a_new_session_has_the_builders_settings(spark):
    spark.configure({"spark.sql.ansi.enabled": False})
    spark.conf.set("spark.sql.caseSensitive", True)
    with spark.newSession() as other:
        assert (other.conf.get("spark.sql.ansi.enabled"), other.conf.get("spark.sql.caseSensitive")) == (
            "false",
            "false",
        )
