"""What Spark's Python worker knows about a call and does not pass to an Arrow UDF, read from its running frames."""

import inspect
from collections.abc import Callable
from types import FrameType
from typing import Any

from pyspark import TaskContext
from pyspark.sql.types import DataType

from firesteel._portable.basics import FLAGS

SWITCHES = ("spark.native.enabled", "spark.firesteel.udf.compile")
ZONE = "spark.sql.session.timeZone"


def settings() -> dict[str, str]:
    """The query's settings that bear on a UDF. Call it while the UDF is unpickled."""
    frame = _frame_of("read_single_udf")
    sent = frame.f_locals["runner_conf"] if frame else {}
    sent = getattr(sent, "_conf", sent)  # a plain dict in PySpark 4.1
    task = TaskContext.get()
    ours = {key: task and task.getLocalProperty(key) for key in (*SWITCHES, "spark.firesteel.device")}
    sparks = {key: sent[key] for key in (ZONE, *FLAGS.values()) if key in sent}
    return sparks | {key: value for key, value in ours.items() if value}


def previous_in_chain() -> tuple[Callable[..., Any], DataType] | None:
    """The UDF whose results go straight to the one that is being unpickled, with its declared type."""
    frame = _frame_of("read_single_udf")
    if not frame or "f" not in frame.f_locals:
        return None
    # Spark's own `chain` takes no keywords, which two UDFs that it would not have chained may use.
    frame.f_globals["chain"] = lambda inner, outer: lambda *args, **kwargs: outer(inner(*args, **kwargs))
    return frame.f_locals["f"], frame.f_locals["return_type"]


def rows_in_batch() -> int:
    """For a call with no arguments to count. Only PySpark 4.2 and later can make one."""
    frame = _frame_of("func")
    assert frame
    return len(frame.f_locals["batch"])


def _frame_of(function: str) -> FrameType | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != function:
        frame = frame.f_back
    return frame
