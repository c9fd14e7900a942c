#!/usr/bin/env python3
"""Run jobs that are several times spark.firesteel.memory, and check their answers and peak memory.

Each job has a process of its own. `peak` is its largest resident size, and `used` is that less
what Python, PySpark and an idle session had before the job.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

import firesteel

ROWS = 30_000_000
TOTAL = ROWS * (ROWS - 1) // 2
FOLDERS = 2000


def table(spark: SparkSession) -> DataFrame:
    """Each number below ROWS once, out of order, with a key of its own of about 40 bytes."""
    numbers = spark.range(ROWS).selectExpr(f"id * 7919 % {ROWS} AS n")
    return numbers.selectExpr("n", "concat('customer-with-a-long-name-number-', n) AS key")


def group_by(spark: SparkSession) -> bool:
    groups = table(spark).groupBy("key").sum("n").toDF("key", "n")
    return groups.selectExpr("count(*)", "sum(n)").first() == (ROWS, TOTAL)


def sort(spark: SparkSession) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        table(spark).orderBy("n").write.parquet(folder, "overwrite")
        seen = 0
        for part in sorted(Path(folder).glob("part-*")):
            for batch in pq.ParquetFile(part).iter_batches(columns=["n"], use_threads=False):
                numbers = batch["n"].to_numpy()
                if numbers[0] != seen or (numbers[1:] - numbers[:-1] != 1).any():
                    return False
                seen += len(numbers)
        return seen == ROWS


def join(spark: SparkSession) -> bool:
    pairs = table(spark).join(table(spark).where("n % 2 = 0").toDF("m", "key"), "key")
    return pairs.selectExpr("count(*)", "count_if(n = m)").first() == (ROWS // 2, ROWS // 2)


def partitioned_write(spark: SparkSession) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        rows = table(spark).selectExpr("*", f"n % {FOLDERS} AS bucket").coalesce(2)
        rows.write.partitionBy("bucket").parquet(folder, "overwrite")
        totals = spark.read.parquet(folder).selectExpr(f"count_if(n % {FOLDERS} = bucket)", "sum(n)").first()
        return totals == (ROWS, TOTAL) and len(list(Path(folder).glob("*/part-*"))) == 2 * FOLDERS


def checkpoint(spark: SparkSession) -> bool:
    kept = table(spark).checkpoint()
    return kept.selectExpr("count_if(substring(key, 34) = string(n))", "sum(n)").first() == (ROWS, TOTAL)


JOBS = {job.__name__: job for job in (group_by, sort, join, partitioned_write, checkpoint)}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(name: str, limit: int) -> dict:
    spark = firesteel.session({"spark.firesteel.memory": f"{limit}m"})
    spark.range(1).collect()
    idle, start = peak_megabytes(), time.perf_counter()
    is_right = JOBS[name](spark)
    return {"is_right": is_right, "seconds": time.perf_counter() - start, "peak": peak_megabytes(), "idle": idle}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-k", default="", help="only jobs whose name matches this regex")
    parser.add_argument("--limit", type=int, default=400, help="in megabytes")
    parser.add_argument("--most", type=float, default=1.2, help="times the limit that a job may use")
    parser.add_argument("--measure", metavar="JOB", help="run one job here, and print JSON")
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args.measure, args.limit)))
        return 0

    print(f"{'':20}{'seconds':>10}{'peak MB':>10}{'used MB':>10}")
    failures = 0
    for name in filter(re.compile(args.k).search, JOBS):
        run = json.loads(subprocess.check_output([sys.executable, *sys.argv, "--measure", name]))
        used = run["peak"] - run["idle"]
        failures += not run["is_right"] or used > args.most * args.limit
        note = "" if run["is_right"] else "the answer is wrong"
        print(f"{name:20}{run['seconds']:10.1f}{run['peak']:10.0f}{used:10.0f}  {note}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
