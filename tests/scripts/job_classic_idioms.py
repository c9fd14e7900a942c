"""What older jobs call, and what gives other answers on Spark Connect."""

import warnings

import pyspark
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession, SQLContext

warnings.simplefilter("ignore")
SparkContext.setSystemProperty("spark.my.flag", "on")
sc = SparkContext(conf=SparkConf().setMaster("local[1]").set("spark.sql.ansi.enabled", "false"))
sc.setLocalProperty("spark.scheduler.pool", "nightly")
print(isinstance(sc, SparkContext), sc._conf.get("spark.my.flag"), sc.getLocalProperty("spark.scheduler.pool"))

sql = SQLContext(sc)
frame = sql.createDataFrame([(1, None), (None, "x")], "n int, s string")
sql.registerDataFrameAsTable(frame, "things")
print(sql.tableNames(), sql.sql("SELECT n / 0 FROM things").first()[0], sql.read.table("things").count())

print(frame.toJSON().collect(), frame.toJSON().first())
print(frame.fillna({"s": 0}).collect(), frame.fillna(0, []).collect())
print(frame.dropna(subset=[]).count(), frame.dropna("all", subset=[]).count())

thread = pyspark.InheritableThread(target=lambda: print(SparkSession(sc).range(2).count()))
thread.start()
thread.join()
print(pyspark.inheritable_thread_target(frame.count)())
