"""The worker's life: one task after another, until the engine closes the link and thereby ends the process."""

import faulthandler
import gc
import importlib
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark import TaskContext

from firesteel._accumulator import end_task
from firesteel._bytecode.library import load_library
from firesteel._engine import ignore_pysparks_warnings, use_spark_files
from firesteel._native import Abandoned, Link
from firesteel._worker import analysis, groups, scalars, tables
from firesteel._worker.task import Task

WORK: dict[str, Callable[[Task], str | None]] = {
    "scalar": scalars.run,
    "map": groups.map_partition,
    "groups": groups.map_groups,
    "aggregate": groups.aggregate,
    "window": groups.window,
    "table": tables.run,
    "analyze": analysis.analyze_table_function,
    "describe": analysis.describe_functions,
}
# Rows come and go by the thousand, and the default of 700 would have the collector walk each of them.
GC_THRESHOLD = 50_000


def serve(link: Link) -> None:
    faulthandler.enable()
    ignore_pysparks_warnings()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    load_library()  # while the user's process is still importing PySpark
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    started_with, environment = dict(os.environ), b""
    while True:
        if not (request := link.next_task()):
            link.finish("ready")
            continue
        wanted, description, pickles = request.split(b"\n", 2)
        try:
            if wanted != environment:
                _enter(json.loads(wanted), started_with)
                environment = wanted
            answer = _run(Task(link, json.loads(description), pickles))
            end_task(counts=True)
        except Abandoned:
            end_task(counts=True)
            link.finish("")
        except BaseException as error:
            end_task(counts=False)
            link.fail(_users_traceback(error))
        else:
            link.finish(answer or "")


def _run(task: Task) -> str | None:
    context = TaskContext._getOrCreate()
    context._partitionId = context._taskAttemptId = task.description.get("partition", 0)
    context._stageId, context._attemptNumber, context._cpus = 0, 0, 1
    context._localProperties, context._resources = {}, {}
    try:
        return WORK[task.description["work"]](task)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _enter(environment: dict[str, Any], started_with: dict[str, str]) -> None:
    """Follow the user's process. Variables that it lacks but the engine set for us, like thread counts, stay."""
    defaults = {name: value for name, value in started_with.items() if name.endswith(("_THREADS", "HASHSEED"))}
    os.environ.clear()
    os.environ.update(defaults | environment["variables"])
    time.tzset()
    os.chdir(environment["folder"])
    sys.path[:] = environment["path"]
    importlib.invalidate_caches()
    if environment["files"]:
        use_spark_files(environment["files"])


def _users_traceback(error: BaseException) -> str:
    """The traceback without the worker's own frames."""
    report = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parent)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).encode(errors="backslashreplace").decode()
