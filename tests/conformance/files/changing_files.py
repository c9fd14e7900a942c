"""What frames, views and caches hold once the files under them have changed."""

import shutil

from pyspark.sql import functions as F


def written(spark, tmp):
    path = str(tmp / "t")
    spark.sql("SELECT * FROM VALUES (1, 'a'), (2, 'b') t(v, p)").write.partitionBy("p").parquet(path)
    return path


def append(spark, path):
    spark.sql("SELECT 3 v, 'c' p").write.mode("append").partitionBy("p").parquet(path)


def settled(spark, frame):
    """Its rows, in a frame that outlives the caches."""
    rows = spark.createDataFrame(frame.collect(), frame.schema)
    spark.catalog.clearCache()
    return rows


def case_a_frame_keeps_its_files(spark, tmp):
    frame = spark.read.parquet(path := written(spark, tmp))
    frame.count()
    append(spark, path)
    return frame


def case_new_rows_stay_new_after_they_are_appended(spark, tmp):
    spark.range(2).write.parquet(path := str(tmp / "t"))
    new = spark.range(4).join(spark.read.parquet(path), "id", "left_anti")
    new.write.mode("append").parquet(path)
    return new


def case_a_view_keeps_its_files(spark, tmp):
    spark.read.parquet(path := written(spark, tmp)).createOrReplaceTempView("kept")
    append(spark, path)
    return spark.table("kept")


def case_a_refreshed_view_takes_new_files(spark, tmp):
    spark.read.parquet(path := written(spark, tmp)).createOrReplaceTempView("refreshed")
    append(spark, path)
    spark.sql("REFRESH TABLE refreshed")
    return spark.table("refreshed")


def case_a_cache_follows_a_write_to_its_path_by_another_session(spark, tmp):
    frame = spark.read.parquet(path := written(spark, tmp)).cache()
    frame.count()
    append(spark.newSession(), path)
    return settled(spark, frame)


def case_a_cache_ignores_a_write_below_its_path(spark, tmp):
    path = written(spark, tmp)
    raised = spark.read.parquet(path).where("p = 'a'").selectExpr("v + 10 AS v").cache()
    raised.count()
    raised.write.mode("overwrite").parquet(f"{path}/p=a")
    return settled(spark, raised)


def case_a_cache_outlives_its_files(spark, tmp):
    (tmp / "in.csv").write_text("1\n")
    frame = spark.read.csv(str(tmp / "in*.csv")).cache()
    frame.count()
    (tmp / "in.csv").unlink()
    frame.write.csv(str(tmp / "out"))
    return settled(spark, frame)


def case_a_file_of_the_same_size_and_time(spark, tmp):
    def read():
        return spark.read.csv(str(tmp / "a.csv"), header=True, inferSchema=True)

    (tmp / "a.csv").write_text("a\n1\n")
    (tmp / "b.csv").write_text("b\nx\n")
    shutil.copystat(tmp / "b.csv", tmp / "a.csv")
    read().count()
    shutil.copy2(tmp / "b.csv", tmp / "a.csv")
    return read()


def case_overwriting_a_link_leaves_its_target(spark, tmp):
    (tmp / "current").symlink_to(path := written(spark, tmp))
    spark.sql("SELECT 3 v").write.mode("overwrite").parquet(str(tmp / "current"))
    now = spark.read.parquet(str(tmp / "current")).withColumn("p", F.lit((tmp / "current").is_symlink()).cast("string"))
    return spark.read.parquet(path).union(now)


def case_appending_through_a_link(spark, tmp):
    (tmp / "current").symlink_to(path := written(spark, tmp))
    append(spark, str(tmp / "current"))
    return spark.read.parquet(path)
