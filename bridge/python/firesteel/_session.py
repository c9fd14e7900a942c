"""PySpark's Connect `SparkSession` on the engine in this process."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import pyarrow as pa
import pyspark.errors.utils
import pyspark.sql
from pyspark.sql.connect import proto
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRemoteRelation, LocalRelation, LogicalPlan
from pyspark.sql.connect.session import SparkSession as ConnectSession
from pyspark.sql.types import DataType
from pyspark.sql.utils import to_str

from firesteel._adaptations import adapt_pyspark
from firesteel._channel import spark_errors, unsupported
from firesteel._client import Client
from firesteel._context import Context
from firesteel._engine import Engine


def open_session(engine: Engine, conf: Mapping[str, object]) -> SparkSession:
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"  # makes pyspark.sql.functions build Connect columns
    adapt_pyspark()
    session = SparkSession(engine, str(uuid.uuid4()))
    session.configure(conf)
    ConnectSession._active_session.session = ConnectSession._default_session = session
    return session


class SparkSession(ConnectSession):
    _client: Client

    def __init__(self, engine: Engine, session_id: str) -> None:
        self._client = self._firesteel = Client(engine, session_id)
        self._session_id = session_id
        self.release_session_on_close = True
        self._built_with: dict[str, object] = {}

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance(spark, pyspark.sql.SparkSession)` true, which scripts rely on."""
        return pyspark.sql.SparkSession

    @cached_property
    def sparkContext(self) -> Context:
        return Context(self)

    @property
    def readStream(self) -> NoReturn:
        raise unsupported("streaming")

    def sql(self, sqlQuery: str, args: Any = None, **kwargs: Any) -> DataFrame:
        return self._client.remembering(super().sql(sqlQuery, args, **kwargs))  # type: ignore[arg-type]

    def newSession(self) -> SparkSession:
        session = SparkSession(self._client.engine, str(uuid.uuid4()))
        session.configure(self._built_with)
        return session

    def cloneSession(self, new_session_id: str | None = None) -> SparkSession:
        request = proto.CloneSessionRequest(session_id=self._session_id, new_session_id=new_session_id)
        session = SparkSession(self._client.engine, self._client._stub.CloneSession(request).new_session_id)
        session._built_with = dict(self._built_with)
        return session

    def configure(self, conf: Mapping[str, object]) -> None:
        """Apply settings as a builder does, which may set those that are fixed afterwards."""
        if conf:
            self.conf._set_all({key: to_str(value) for key, value in conf.items()}, silent=True)  # type: ignore[misc]
            self._built_with.update(conf)

    def createDataFrame(self, data: Any, *args: Any, **options: Any) -> Any:
        frame: Any = super().createDataFrame(data, *args, **options)
        plan = frame._plan
        while plan._child is not None:
            plan = plan._child
        # Small data stays in the plan, as columns that may be views of what the caller goes on to change.
        if isinstance(plan, LocalRelation) and plan._table is not None and not isinstance(data, list):
            copy = pa.BufferOutputStream()
            with pa.ipc.new_stream(copy, plan._table.schema) as writer:
                writer.write_table(plan._table)
            plan._table = pa.ipc.open_stream(copy.getvalue()).read_all()
        return frame

    def _cache_local_relation(self, local_relation: LocalRelation, *_: int) -> LogicalPlan:  # type: ignore[override]
        """Large data is copied once, and is freed with the last frame that reads it."""
        if self._client.engine.observers:
            return local_relation  # so that a plan holds all that Apache Spark needs to verify it
        table: Any = local_relation._table
        with spark_errors():
            checkpoint = self._client.engine.server.keep(self._session_id, table.to_batches(), local_relation._schema)
        return CachedRemoteRelation(checkpoint, self)

    def _parse_ddl(self, ddl: str) -> DataType:
        return self._client.parse_type(ddl)
