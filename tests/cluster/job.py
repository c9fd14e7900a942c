"""Compiled, uncompilable and Java UDFs in one query on Apache Spark. Prints JSON for test_cluster.py."""

import json
import sys

from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import firesteel

spark = SparkSession.builder.getOrCreate()
spark.udf.registerJavaFunction("doubled", "Doubler", "long")
spark.udf.register("wide", lambda n: (n << 62) >> 61 if n % 1000 == 7 else 2 * n, "long")


@F.udf("long")
def digit_sum(n):
    return sum(int(digit) for digit in str(n))


@F.udf("long")
def reflective(n):
    return eval("n % 3")


def outcome(frame):
    (row,) = frame.collect()
    return {"row": row.asDict(), "udfs": {udf.name: udf.compiled for udf in firesteel.report(spark).udfs}}


numbers = spark.range(400_000, numPartitions=4).withColumn("marker", F.lit(sys.argv[1]))
sums = numbers.agg(
    F.sum(digit_sum("id")),
    F.sum(reflective("id")),
    F.expr("sum(wide(id))"),
    F.expr("sum(doubled(id, marker))").alias("java"),
)
results = {"sums": outcome(sums)}
vectors = spark.createDataFrame([(Vectors.dense(1.0, 2.5),)], ["v"])
second, scaled = F.udf(lambda v: float(v[1]), "double"), F.udf(lambda v: v * 2, VectorUDT(), useArrow=False)
results["vector"] = outcome(vectors.select(second("v").alias("second"), second(scaled("v")).alias("scaled")))

# Spark sends a function that pickles to over a megabyte as a broadcast of its own.
letters, text = spark.sparkContext.broadcast(["a"]), "x" * 2_000_000
small, large = F.udf(lambda n: letters.value[n]), F.udf(lambda n: len(text[n:]), "int")
results["shared"] = outcome(spark.range(1).select(small("id").alias("small"), large("id").alias("large")))

spark.conf.set("spark.native.enabled", "false")
results["off"] = outcome(spark.range(99, 100).select(digit_sum("id")))
print(json.dumps(results))
