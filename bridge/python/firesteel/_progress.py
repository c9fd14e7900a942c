"""What a user sees of a slow query: a progress bar while it runs, and a hint afterwards."""

import sys
import time
from collections.abc import Callable, Sequence

from pyspark.sql.connect.shell.progress import StageInfo

from firesteel._report import Report, Udf

QUIET_SECONDS = 1.0
REDRAW_SECONDS = 0.2
BAR_WIDTH = 30
SLOW_SECONDS = 2.0


class Progress:
    """Follows one request. The bar shows on a terminal or in a notebook; handlers are PySpark's."""

    _hinted = False

    def __init__(self, report: Callable[[], Report], handlers: Sequence[Callable[..., None]], operation: str) -> None:
        self._report, self._handlers, self._operation = report, handlers, operation
        self._start = self._updated = time.perf_counter()
        self._drawn = 0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    def update(self) -> None:
        if time.perf_counter() - self._updated < REDRAW_SECONDS:
            return
        self._updated, report = time.perf_counter(), self._report()
        self._notify(report, done=False)
        if self.seconds > QUIET_SECONDS and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            filled = BAR_WIDTH * report.partitions_done // max(report.partitions, 1)
            counts = f"{report.partitions_done}/{report.partitions} partitions, {self.seconds:.0f} s"
            self._draw(f"[{'=' * filled:{BAR_WIDTH}}] {counts}")

    def finish(self) -> None:
        if self._drawn:
            self._draw("")
        if self._handlers:
            self._notify(self._report(), done=True)
        if self.seconds > SLOW_SECONDS and not Progress._hinted:
            self._hint(max(self._report().udfs, key=lambda udf: udf.seconds, default=None))

    def _hint(self, udf: Udf | None) -> None:
        if udf and udf.fallback and udf.seconds > self.seconds / 2:
            Progress._hinted = True
            print(f"firesteel: most of this query's time went to {udf.name} in Python: {udf.fallback}", file=sys.stderr)

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._drawn}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def _notify(self, report: Report, *, done: bool) -> None:
        stage = StageInfo(0, report.partitions, report.partitions_done, num_bytes_read=0, done=done)
        for handler in self._handlers:
            handler(stages=[stage], inflight_tasks=int(not done), operation_id=self._operation, done=done)
