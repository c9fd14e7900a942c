"""`check.py --engine accelerated` or `--engine spark` on a classic session, where its own are Connect's."""

import os
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

import firesteel

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
import check  # noqa: E402

os.environ["PYSPARK_PYTHON"] = sys.executable
with tempfile.TemporaryDirectory() as warehouse:
    conf = {
        "sql.shuffle.partitions": 1,
        "sql.warehouse.dir": warehouse,
        "ui.enabled": False,
        "ui.showConsoleProgress": False,
        "log.level": "OFF",
    }
    builder = SparkSession.builder.master("local[1]").config(map={f"spark.{key}": conf[key] for key in conf})

    def open_classic(engine):
        spark = builder.getOrCreate()
        if engine == "accelerated":
            firesteel.accelerate(spark)
        return spark

    check.engines.open_session = open_classic
    sys.exit(check.main())
