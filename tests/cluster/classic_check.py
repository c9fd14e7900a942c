"""`check.py` on an accelerated classic session, where the others are all Connect's."""

import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

import firesteel

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
import check  # noqa: E402

with tempfile.TemporaryDirectory() as warehouse:
    conf = {"sql.shuffle.partitions": 1, "sql.warehouse.dir": warehouse, "ui.enabled": False, "log.level": "OFF"}
    builder = SparkSession.builder.master("local[1]").config(map={f"spark.{key}": conf[key] for key in conf})

    def open_classic(engine):
        spark = builder.getOrCreate()
        firesteel.accelerate(spark)
        return spark

    check.engines.open_session = open_classic
    sys.exit(check.main())
