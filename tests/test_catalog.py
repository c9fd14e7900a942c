"""Tables in the warehouse, views, and `spark.catalog`."""

import pytest
from pyspark.errors import AnalysisException, PySparkException


@pytest.fixture
def warehouse(spark, tmp_path):
    """The folder of a database that is current for one test."""
    spark.sql("CREATE DATABASE shop LOCATION :folder", {"folder": str(tmp_path / "shop")})
    spark.catalog.setCurrentDatabase("shop")
    yield tmp_path / "shop"
    spark.catalog.dropDatabase("shop", cascade=True)


def ids(frame):
    return sorted(row[0] for row in frame.collect())


def test_dropping_removes_only_a_managed_tables_files(spark, warehouse, tmp_path):
    spark.range(2).write.saveAsTable("managed")
    spark.range(2).write.option("path", str(tmp_path / "outside")).saveAsTable("external")
    kinds = {table.name: table.tableType for table in spark.catalog.listTables()}
    assert kinds == {"managed": "MANAGED", "external": "EXTERNAL"}
    spark.sql("DROP TABLE managed")
    spark.sql("DROP TABLE external")
    assert not (warehouse / "managed").exists()
    assert ids(spark.read.parquet(str(tmp_path / "outside"))) == [0, 1]


def test_a_new_table_never_takes_over_files_that_it_finds(spark, warehouse):
    spark.range(2).write.parquet(str(warehouse / "t"))
    with pytest.raises(PySparkException, match="LOCATION_ALREADY_EXISTS"):
        spark.range(5).write.mode("overwrite").saveAsTable("t")
    assert ids(spark.read.parquet(str(warehouse / "t"))) == [0, 1]


def test_a_failed_overwrite_leaves_the_table_as_it_was(spark, warehouse):
    spark.range(3).write.saveAsTable("t")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.range(3).selectExpr("1 / (id - 2) AS other").write.mode("overwrite").saveAsTable("t")
    assert (spark.table("t").columns, ids(spark.table("t"))) == (["id"], [0, 1, 2])


def test_a_table_can_be_overwritten_from_itself(spark, warehouse):
    spark.range(3).write.saveAsTable("t")
    spark.sql("INSERT OVERWRITE t SELECT id + 10 FROM t")
    spark.table("t").filter("id > 10").write.mode("overwrite").saveAsTable("t")
    assert ids(spark.table("t")) == [11, 12]


def test_dynamic_overwrite_applies_to_inserts_and_not_to_replacing_a_table(spark, warehouse):
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    rows = spark.range(4).selectExpr("id", "id % 2 AS p")
    rows.write.partitionBy("p").saveAsTable("t")
    rows.filter("id = 1").write.insertInto("t", overwrite=True)
    assert ids(spark.table("t")) == [0, 1, 2]
    rows.filter("id = 3").write.mode("overwrite").partitionBy("p").saveAsTable("t")
    assert ids(spark.table("t")) == [3]


def test_show_create_table_makes_the_same_table_again(spark, warehouse):
    spark.sql("""CREATE TABLE t (`a b` INT COMMENT "it's", p DATE) USING json PARTITIONED BY (p) COMMENT 'x'""")
    statement, columns = spark.catalog.getCreateTableString("t"), spark.catalog.listColumns("t")
    spark.sql("DROP TABLE t")
    spark.sql(statement)
    assert spark.catalog.listColumns("t") == columns
    assert [(c.name, c.description, c.isPartition) for c in columns] == [("a b", "it's", False), ("p", None, True)]


def test_a_query_keeps_the_view_that_it_was_made_from(spark):
    spark.range(2).createOrReplaceTempView("step")
    frame = spark.sql("SELECT id + 1 AS id FROM step")
    frame.createOrReplaceTempView("step")
    assert ids(frame) == [1, 2]
    spark.catalog.dropTempView("step")
    assert ids(frame) == [1, 2]


def test_sessions_share_global_views_and_not_temporary_ones(spark):
    spark.range(1).createTempView("mine")
    spark.range(2).createGlobalTempView("ours")
    with spark.newSession() as other:
        assert ids(other.table("global_temp.ours")) == [0, 1]
        with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
            other.table("mine").collect()
    assert spark.catalog.dropGlobalTempView("ours")


def test_a_checkpoint_outlives_its_source(spark, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "t"))
    kept = spark.read.parquet(str(tmp_path / "t")).checkpoint()
    spark.range(0).write.mode("overwrite").parquet(str(tmp_path / "t"))
    assert ids(kept) == [0, 1, 2]


def test_dropping_partitions_keeps_the_others(spark, warehouse):
    spark.range(6).selectExpr("id", "id % 3 AS p").write.partitionBy("p").saveAsTable("t")
    spark.sql("ALTER TABLE t DROP IF EXISTS PARTITION (p = 0), PARTITION (p = 7)")
    spark.sql("TRUNCATE TABLE t PARTITION (p = '2')")
    assert ids(spark.table("t")) == [1, 4]
    with pytest.raises(AnalysisException, match="PARTITIONS_NOT_FOUND"):
        spark.sql("ALTER TABLE t DROP PARTITION (p = 0)")


def test_an_append_must_match_its_table(spark, warehouse, tmp_path):
    spark.sql("SELECT 1 AS a, 2 AS b").write.saveAsTable("t")
    with pytest.raises(AnalysisException, match="2 columns"):
        spark.sql("SELECT 3 AS a").write.saveAsTable("t", mode="append")
    with pytest.raises(AnalysisException, match="location"):
        spark.sql("SELECT 3 AS a, 4 AS b").write.saveAsTable("t", mode="append", path=str(tmp_path / "elsewhere"))
    assert ids(spark.table("t")) == [1]
