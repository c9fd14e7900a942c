"""PySpark's Connect client, less the work that only a network needs."""

import atexit
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.connect import proto
from pyspark.sql.connect.client.core import ConfigResult, SparkConnectClient
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.metrics import ExecutionInfo

from firesteel._channel import ChannelBuilder, spark_errors, unsupported
from firesteel._engine import Engine
from firesteel._native import Batch
from firesteel._observers import Observer
from firesteel._progress import Progress
from firesteel._report import Report

READS = ("get", "get_with_default", "get_option")
# An iterator makes this many rows at a time.
GRADUAL_ROWS = 1024
# The types of columns that `Batch.rows` converts as PySpark would.
PLAIN_TYPES = (
    types.NullType,
    types.BooleanType,
    types.NumericType,
    types.StringType,
    types.BinaryType,
    types.DatetimeType,
    types.DayTimeIntervalType,
)


class Client(SparkConnectClient):
    def __init__(self, engine: Engine, session_id: str) -> None:
        super().__init__(ChannelBuilder(engine, session_id), use_reattachable_execute=False)
        self.engine = engine
        self.progress_handlers: list[Any] = []
        self._dropped_plans: list[int] = []
        self._internal_stub.ExecutePlan = lambda *_, **__: [self.thread_local.response]
        # PySpark asks for the same settings and type names in every query. Any change of state forgets them.
        self._settings: dict[bytes, ConfigResult] = {}
        self._parsed_types: dict[str, bytes] = {}

    def run(
        self, request: proto.ExecutePlanRequest, observations: dict[str, Any], gradual: bool = False
    ) -> tuple[list[Any], Iterator[Batch]]:
        """What `_execute_and_fetch_as_iterator` yields before the batches, and those as the engine gave them."""
        self._stub  # noqa: B018  (raises if the session is stopped)
        self.engine.share_environment()
        while self._dropped_plans:
            self.engine.server.forget(self._session_id, self._dropped_plans.pop())
        self._tell(lambda observer: observer.before(self, request.plan))
        progress = Progress(self.report, self.progress_handlers, request.operation_id)
        try:
            with spark_errors():
                message, batches = self.engine.server.execute(request.SerializeToString(), progress.update, gradual)
        except BaseException:
            # After Ctrl-C, or whatever else a signal handler raises, the query is still running.
            self.interrupt_operation(request.operation_id)
            raise
        finally:
            progress.finish()
            if request.plan.HasField("command"):
                self._forget_answers()
        self._tell(lambda observer: observer.after(self, request.plan))
        response = proto.ExecutePlanResponse.FromString(message)
        if response.WhichOneof("response_type") or response.observed_metrics:
            # PySpark's own code reads such a response, which it gets back from the stub.
            self.thread_local.response = response
            return list(super()._execute_and_fetch_as_iterator(request, observations)), _read(batches)
        schemas = [_data_type(response.schema.SerializeToString())] if request.plan.HasField("root") else []
        return schemas, _read(batches)

    def remembering(self, frame: DataFrame) -> DataFrame:
        """`frame`, whose files and views the engine keeps as it first saw them for as long as the frame is in use."""
        weakref.finalize(frame._plan, self._dropped_plans.append, frame._plan._plan_id)
        return frame

    def _tell(self, event: Callable[[Observer], None]) -> None:
        if self.engine.observers and not getattr(self.thread_local, "observing", False):
            self.thread_local.observing = True
            try:
                for observer in self.engine.observers:
                    event(observer)
            finally:
                self.thread_local.observing = False

    def report(self) -> Report:
        return Report.from_json(self.engine.server.report(self._session_id))

    def rows(self, frame: DataFrame, gradual: bool = False) -> Iterator[list[types.Row]]:
        """Run the query, and make its rows a batch at a time: in Rust, unless a type needs PySpark."""
        request = self._execute_plan_request_with_metadata()
        request.plan.root.CopyFrom(frame._plan.plan(self))
        items, batches = self.run(request, frame._plan.observations, gradual)
        if gradual:
            batches = (
                batch.slice(at, at + GRADUAL_ROWS) for batch in batches for at in range(0, len(batch), GRADUAL_ROWS)
            )
        schema = next(item for item in items if isinstance(item, types.StructType))
        frame._execution_info = ExecutionInfo([], [])
        frame._execution_info._operation_id = request.operation_id  # which the constructor takes only from 4.2
        as_bytes = frame._get_binary_as_bytes()
        if all(_is_plain(field.dataType) for field in schema):
            return (batch.rows(schema.fieldNames(), bytes if as_bytes else bytearray) for batch in batches)
        tables = (pa.Table.from_batches([batch.to_pyarrow()]) for batch in batches)
        return (ArrowTableToRowsConversion.convert(table, schema, binary_as_bytes=as_bytes) for table in tables)

    def _execute_plan_request_with_metadata(self, operation_id: str | None = None) -> proto.ExecutePlanRequest:
        operation_id = operation_id or str(uuid.uuid4())
        return proto.ExecutePlanRequest(session_id=self._session_id, operation_id=operation_id, tags=self.get_tags())

    def _execute_and_fetch_as_iterator(
        self, req: proto.ExecutePlanRequest, observations: dict[str, Any], progress: Any = None
    ) -> Iterator[Any]:
        items, batches = self.run(req, observations)
        yield from items
        yield from map(Batch.to_pyarrow, batches)

    def _execute(self, req: proto.ExecutePlanRequest) -> None:
        self.run(req, {})

    def config(self, operation: proto.ConfigRequest.Operation) -> ConfigResult:
        if operation.WhichOneof("op_type") not in READS:
            try:
                return super().config(operation)
            finally:
                self._forget_answers()
        known, key = self._settings, operation.SerializeToString()
        if key not in known:
            known[key] = super().config(operation)
        return known[key]

    def parse_type(self, ddl: str) -> types.DataType:
        known = self._parsed_types
        if ddl not in known:
            known[ddl] = pickle.dumps(self._analyze(method="ddl_parse", ddl_string=ddl).parsed)
        copy: types.DataType = pickle.loads(known[ddl])  # because types can be changed in place
        return copy

    def _forget_answers(self) -> None:
        """New dicts, so that an answer which another thread is still fetching lands in the old ones."""
        self._settings, self._parsed_types = {}, {}

    def add_artifacts(self, *paths: str, pyfile: bool, archive: bool, file: bool) -> None:
        if not (pyfile or archive or file):
            raise unsupported("JVM artifacts")
        for path in paths:
            location, _, alias = path.partition("#") if archive else (path, "", "")
            source = local_path(location)
            if archive:
                self.engine.add_archive(source, alias or source.name)
            else:
                self.engine.add_file(source, importable=pyfile)

    def register_progress_handler(self, handler: Any) -> None:
        if handler not in self.progress_handlers:
            self.progress_handlers.append(handler)

    def remove_progress_handler(self, handler: Any) -> None:
        self.progress_handlers.remove(handler)

    def clear_progress_handlers(self) -> None:
        self.progress_handlers.clear()

    def _cleanup_ml_cache(self) -> None:
        """There is none."""

    def close(self) -> None:
        super().close()
        self._forget_answers()
        atexit.unregister(self._on_exit)


def client_of(spark: Any) -> Client:
    if not isinstance(client := vars(spark).get("_client"), Client):
        raise ValueError("This is not a firesteel session.")
    return client


def local_path(path: str) -> Path:
    url = urlparse(path)
    if url.scheme not in ("", "file"):
        raise unsupported(f"files at {url.scheme}:// addresses")
    return Path(unquote(url.path) if url.scheme else path)


def _read(batches: Iterator[Batch]) -> Iterator[Batch]:
    with spark_errors():
        yield from batches


@lru_cache(maxsize=64)
def _data_type(message: bytes) -> types.DataType:
    return proto_schema_to_pyspark_data_type(proto.DataType.FromString(message))


def _is_plain(data_type: types.DataType) -> bool:
    if isinstance(data_type, types.ArrayType):
        return _is_plain(data_type.elementType)
    if isinstance(data_type, types.MapType):
        return _is_plain(data_type.keyType) and _is_plain(data_type.valueType)
    if isinstance(data_type, types.StructType):
        distinct = len(set(data_type.names)) == len(data_type.names)
        return distinct and all(_is_plain(field.dataType) for field in data_type)
    return isinstance(data_type, PLAIN_TYPES)
