"""Turns acceleration on for a classic or a Connect session of Apache Spark."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyspark import cloudpickle
from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from firesteel import _portable
from firesteel._cluster.classic import accelerate_classic


def accelerate(spark: Any) -> None:
    if "_firesteel" in vars(spark):
        return
    cloudpickle.register_pickle_by_value(_portable)
    if "_client" in vars(spark):
        from firesteel._cluster.connect import Connect  # which a classic job need not import gRPC for

        spark._firesteel = Connect(spark.client)
    else:
        spark._firesteel = accelerate_classic(spark)


def accelerate_every_session(conf: Mapping[str, str], py_files: Sequence[Path]) -> None:
    """Accelerate each session that a script's builder gives it, with these defaults."""

    def accelerating(build: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def build_accelerated(builder: Any) -> Any:
            spark = build(builder.config(map={**conf, **builder._options}))
            if "_firesteel" not in vars(spark):
                for path in map(str, py_files):
                    spark.addArtifacts(path, pyfile=True) if is_remote() else spark.sparkContext.addPyFile(path)
            accelerate(spark)
            return spark

        return build_accelerated

    for name in ("getOrCreate", "create"):
        setattr(SparkSession.Builder, name, accelerating(getattr(SparkSession.Builder, name)))
