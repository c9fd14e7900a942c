"""A gRPC channel in name only: its calls hand bytes to the engine in this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from google.protobuf.message import Message
from pyspark.errors.exceptions import connect as errors
from pyspark.sql.connect.client import DefaultChannelBuilder

from firesteel._engine import Engine
from firesteel._native import Failure

Decode = Callable[[bytes], Message]

EXCEPTIONS: dict[str, type[errors.SparkConnectGrpcException]] = {
    "Analysis": errors.AnalysisException,
    "Parse": errors.ParseException,
    "Arithmetic": errors.ArithmeticException,
    "ArrayIndexOutOfBounds": errors.ArrayIndexOutOfBoundsException,
    "DateTime": errors.DateTimeException,
    "NumberFormat": errors.NumberFormatException,
    "IllegalArgument": errors.IllegalArgumentException,
    "NoSuchElement": errors.SparkNoSuchElementException,
    "UnsupportedOperation": errors.UnsupportedOperationException,
    "Runtime": errors.SparkRuntimeException,
    "Spark": errors.SparkException,
}


class ChannelBuilder(DefaultChannelBuilder):
    def __init__(self, engine: Engine, session_id: str) -> None:
        super().__init__(f"sc://firesteel/;session_id={session_id}")
        self._channel = Channel(engine, session_id)

    @property
    def userAgent(self) -> str:
        return "firesteel"

    def toChannel(self) -> Any:
        return self._channel


class Channel:
    """The part of `grpc.Channel` that PySpark's stubs use."""

    def __init__(self, engine: Engine, session_id: str) -> None:
        self._engine, self._session_id = engine, session_id
        engine.sessions.add(session_id)

    def unary_unary(self, path: str, response_deserializer: Decode, **_: object) -> Callable[..., Message | None]:
        method = path.rpartition("/")[2]

        def call(request: Message, **_: object) -> Message:
            if method == "AnalyzePlan":
                self._engine.share_environment()
            with spark_errors():
                return response_deserializer(self._engine.server.call(method, request.SerializeToString()))

        def execute(request: Message, **_: object) -> None:
            """How a checkpoint that is garbage collected frees its rows."""
            with spark_errors():
                self._engine.server.execute(request.SerializeToString(), lambda: None, False)

        return execute if method == "ExecutePlan" else call

    def unary_stream(self, path: str, **_: object) -> None:
        """Plans and artifacts do not go through the stubs: see `Client.run` and `Client.add_artifacts`."""

    stream_unary = unary_stream

    def close(self) -> None:
        self._engine.release(self._session_id)


@contextmanager
def spark_errors() -> Iterator[None]:
    """Raise the engine's failures as PySpark's exceptions."""
    try:
        yield
    except Failure as failure:
        kind, condition, text = failure.args
        if kind == "Python":
            preamble = "\n  An exception was thrown from the Python worker. Please see the stack trace below.\n"
            raise errors.PythonException(preamble + text) from None
        raise EXCEPTIONS[kind](text, errorClass=condition or None, messageParameters={}) from None


def unsupported(what: str) -> Exception:
    """The error for something that only Apache Spark's JVM can do."""
    condition = "UNSUPPORTED_BY_FIRESTEEL"
    text = (
        f"[{condition}] firesteel does not support {what}. Run this job on Apache Spark, "
        "where firesteel.accelerate(spark) still compiles its UDFs."
    )
    return errors.UnsupportedOperationException(text, errorClass=condition, messageParameters={})
