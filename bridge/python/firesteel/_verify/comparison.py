"""One query on firesteel's native path and on another side."""

import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from pyspark.errors import PySparkException, PythonException
from pyspark.sql.connect import proto
from pyspark.sql.connect.client import SparkConnectClient
from pyspark.sql.connect.conf import RuntimeConf
from pyspark.sql.types import StructType

from firesteel._verify.rows import RELATIVE_TOLERANCE, Values, unmatched

NATIVE = "spark.native.enabled"
SHOWN_ROWS = 10
RAISED = re.compile(r"^Traceback .*\n(?:[ \t].*\n)+(?:\w+\.)*(\w+)", re.MULTILINE)

Result = tuple[pa.Table, StructType | None]
Side = Callable[[proto.Plan], Result]


@dataclass
class Verification:
    """True if both sides gave the same columns and rows, or raised the same error."""

    against: str
    rows: int = 0
    #: A difference in columns or errors, which leaves no rows to compare.
    problem: str | None = None
    only_native: list[Values] = field(default_factory=list)
    only_other: list[Values] = field(default_factory=list)
    native_seconds: list[float] = field(default_factory=list)
    other_seconds: list[float] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not (self.problem or self.only_native or self.only_other)

    def __repr__(self) -> str:
        tolerance = f"floats to a relative {RELATIVE_TOLERANCE:g}"
        lines = [f"same as {self.against}: {self.rows:,} rows, {tolerance}" if self else f"DIFFERS from {self.against}"]
        if self.problem:
            lines.append(f"  {self.problem}")
        for side, rows in (("native", self.only_native), (self.against, self.only_other)):
            if rows:
                lines.append(f"  {len(rows):,} only on the {side} side ({tolerance}):")
                lines += (f"    {row!r:.300}" for row in rows[:SHOWN_ROWS])
        for side, seconds in (("native", self.native_seconds), (self.against, self.other_seconds)):
            if seconds:
                median, low, high = (1e3 * pick(seconds) for pick in (statistics.median, min, max))
                lines.append(f"  {side}: median {median:.1f} ms, from {low:.1f} to {high:.1f}, {len(seconds)} runs")
        return "\n".join(lines)


def compare(plan: proto.Plan, client: SparkConnectClient, spark: Side | None = None, repeat: int = 0) -> Verification:
    """Compare with `spark`, or else with the reference path. The compared run is the warm-up for `repeat` more."""
    verification = Verification("spark" if spark else "reference")
    sides = [partial(_on_path, client, True), spark or partial(_on_path, client, False)]
    native, other = (_outcome(side, plan) for side in sides)
    if _kind(native) != _kind(other):
        verification.problem = f"native: {_describe(native)}; {verification.against}: {_describe(other)}"
    elif not isinstance(native, PySparkException) and not isinstance(other, PySparkException):
        verification.rows = native[0].num_rows
        verification.only_native, verification.only_other = unmatched(native[0], other[0])
        timed = list(zip(sides, (verification.native_seconds, verification.other_seconds), strict=True))
        for _ in range(repeat):
            for side, seconds in timed:
                start = time.perf_counter()
                side(plan)
                seconds.append(time.perf_counter() - start)
            timed.reverse()
    return verification


def fetch(client: SparkConnectClient, plan: proto.Plan) -> Result:
    table, schema, _ = client.to_table(plan, {})
    return table, schema


def _on_path(client: SparkConnectClient, native: bool, plan: proto.Plan) -> Result:
    conf = RuntimeConf(client)
    before = conf.get(NATIVE, "true")
    conf.set(NATIVE, native)
    try:
        return fetch(client, plan)
    finally:
        conf.set(NATIVE, str(before))


def _outcome(side: Side, plan: proto.Plan) -> Result | PySparkException:
    try:
        return side(plan)
    except PySparkException as error:
        return error


def _kind(outcome: Result | PySparkException) -> object:
    """Return what both sides must agree on, apart from the rows."""
    if not isinstance(outcome, PySparkException):
        return _describe(outcome)
    return type(outcome), outcome.getCondition(), _python_error(outcome)


def _python_error(error: PySparkException) -> str | None:
    """Return the class that the last traceback ends in. Its message may name any of several failing rows."""
    raised = RAISED.findall(str(error)) if isinstance(error, PythonException) else None
    return raised[-1] if raised else None


def _describe(outcome: Result | PySparkException) -> str:
    if isinstance(outcome, PySparkException):
        return f"{_python_error(outcome) or type(outcome).__name__} {str(outcome).strip()!r:.300}"
    return outcome[1].simpleString() if outcome[1] is not None else "no columns"
