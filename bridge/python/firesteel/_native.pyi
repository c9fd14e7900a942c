from collections.abc import Callable, Iterator, Sequence
from typing import Any, final

import pyarrow as pa
from pyspark.sql.types import Row

from firesteel._cluster.executor import Signature
from firesteel._portable.stand_in import Run

VERSION: str

class Failure(Exception):
    """A failed request. Its arguments are the error's class, its condition and its text."""

class Abandoned(BaseException):
    """The engine wants no more of this task's output."""

@final
class Server:
    def __init__(self, python: str, module_path: str) -> None:
        """Start an engine whose workers run `python` with `module_path` as PYTHONPATH."""
    def set_environment(self, environment: str) -> None:
        """Give the workers this JSON with every later task."""
    def call(self, method: str, request: bytes) -> bytes: ...
    def execute(self, request: bytes, waiting: Callable[[], None], gradual: bool) -> tuple[bytes, Iterator[Batch]]:
        """The response with its batches. `waiting` is called many times a second until then."""
    def keep(self, session_id: str, batches: list[pa.RecordBatch], schema: str | None) -> str:
        """Copy the rows into a checkpoint, and return its id."""
    def forget(self, session_id: str, plan_id: int) -> None:
        """Drop what the session remembers of a plan that no DataFrame holds any longer."""
    def report(self, session_id: str) -> str | None: ...
    def close(self) -> None: ...

@final
class Batch:
    @staticmethod
    def concat(batches: Sequence[Batch]) -> Batch: ...
    def __len__(self) -> int: ...
    def size_in_bytes(self) -> int: ...
    def slice(self, start: int, stop: int) -> Batch: ...
    def rows_where(self, column: int) -> list[int]:
        """The rows at which a boolean column is true."""
    def to_pyarrow(self) -> pa.RecordBatch: ...
    def array(self, column: int, zone: str) -> pa.Array:
        """A view of one column, with its instants labelled with `zone`."""
    def values(self, column: int, *, pickled: bool, bytes_type: type) -> list[Any]:
        """One column as a row UDF sees it."""
    def rows(self, names: list[str], bytes_type: type) -> list[Row]: ...

@final
class Link:
    """A worker's end of its link to the engine."""

    def next_task(self) -> bytes: ...
    def receive(self) -> Batch | None: ...
    def send(self, columns: Sequence[pa.Array], rows: int) -> None: ...
    def finish(self, answer: str) -> None: ...
    def fail(self, traceback: str) -> None: ...

@final
class Kernel:
    """One compiled UDF. `replay` answers the rows that it cannot."""

    def __init__(self, description: str, signature: Signature, conf: dict[str, str], replay: Run | None) -> None: ...
    def run(self, columns: Sequence[pa.Array]) -> pa.Array: ...
    def report(self) -> str:
        """Of all the runs so far, as JSON."""

def devices() -> list[tuple[str, bool, str]]:
    """For each GPU API: its name, whether it can be used, and the device or why there is none."""

def array_of(values: list[Any], data_type: pa.DataType, *, pickled: bool) -> pa.Array | None:
    """`values` as an array, unless one of them needs coercing."""

def as_unpickled(results: pa.Array) -> pa.Array:
    """The results of a UDF without Arrow, with their maps in the order that Spark gives them."""
