"""Run unchanged PySpark jobs on one machine, with no JVM.

PySpark is imported only when it is needed, so that the first worker can start up beside it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from firesteel._engine import Engine
from firesteel._launch import quick_imports
from firesteel._native import VERSION as __version__  # noqa: N811
from firesteel._report import Report

if TYPE_CHECKING:
    import pyspark.sql
    from pyspark.sql import DataFrame
    from pyspark.sql.connect.session import SparkSession

    from firesteel._verify.comparison import Verification

    AnySession = SparkSession | pyspark.sql.SparkSession

__all__ = ["Report", "__version__", "accelerate", "report", "session", "verify"]


def session(conf: Mapping[str, object] | None = None) -> SparkSession:
    """Start a new session with these settings, and make it PySpark's active one."""
    engine = Engine()
    with quick_imports():
        from firesteel._session import open_session

    return open_session(engine, conf or {})


def report(spark: AnySession) -> Report:
    """What ran where in the session's last query."""
    if "_firesteel" not in vars(spark):
        raise ValueError("This session is neither firesteel's nor one that firesteel.accelerate was given.")
    found: Report = vars(spark)["_firesteel"].report()
    return found


def accelerate(spark: AnySession) -> None:
    """Compile the Python UDFs of a classic or Connect session of Apache Spark."""
    from firesteel._cluster import driver

    driver.accelerate(spark)


def verify(frame: DataFrame, repeat: int = 0) -> Verification:
    """Compare the frame's rows on the native and the reference path, and time `repeat` more runs of each."""
    from firesteel._client import client_of
    from firesteel._verify.comparison import compare

    client = client_of(frame.sparkSession)
    return compare(frame._plan.to_proto(client), client, repeat=repeat)  # type: ignore[operator]
