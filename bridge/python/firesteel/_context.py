"""The part of `SparkContext` that DataFrame jobs use."""

from __future__ import annotations

import getpass
import os
import threading
import time
import uuid
from typing import TYPE_CHECKING, Any, Self

import pyspark
from pyspark import SparkConf, cloudpickle
from pyspark.accumulators import AccumulatorParam, AddingAccumulatorParam

from firesteel._accumulator import Accumulator
from firesteel._broadcast import Broadcast
from firesteel._channel import unsupported
from firesteel._client import local_path

if TYPE_CHECKING:
    from firesteel._session import SparkSession


class Context:
    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._engine = session._client.engine
        self.applicationId = f"firesteel-{session.session_id}"
        self.defaultParallelism = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.master = f"local[{self.defaultParallelism}]"
        self.uiWebUrl = None
        self.startTime = time.time_ns() // 1_000_000
        self._properties = threading.local()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance(sc, pyspark.SparkContext)` true."""
        return getattr(pyspark, "SparkContext", Context)

    @property
    def appName(self) -> str | None:
        return self._session.conf.get("spark.app.name", "pyspark-shell")

    @property
    def version(self) -> str:
        return self._session.version

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(list(self._session.conf.getAll.items()))

    _conf = property(getConf)

    def sparkUser(self) -> str:
        return getpass.getuser()

    def setLocalProperty(self, key: str, value: str) -> None:
        vars(self._properties)[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return vars(self._properties).get(key)

    def cancelAllJobs(self) -> None:
        self._session.interruptAll()

    def addPyFile(self, path: str) -> None:
        self._engine.add_file(local_path(path), importable=True)

    def addFile(self, path: str, recursive: bool = False) -> None:
        self._engine.add_file(local_path(path))

    def addArchive(self, path: str) -> None:
        self._session.addArtifacts(path, archive=True)

    def broadcast(self, value: object) -> Broadcast:
        path = self._engine.files / f".broadcast-{uuid.uuid4()}"
        path.write_bytes(cloudpickle.dumps(value))
        broadcast = Broadcast(path)
        broadcast.value = value
        return broadcast

    def accumulator(self, value: Any, accum_param: AccumulatorParam[Any] | None = None) -> Accumulator:
        if accum_param is None and not isinstance(value, int | float | complex):
            raise TypeError(f"No default accumulator param for type {type(value)}")
        folder = self._engine.files / f".accumulator-{uuid.uuid4()}"
        folder.mkdir()
        return Accumulator(folder, value, accum_param or AddingAccumulatorParam(type(value)()))

    def stop(self) -> None:
        self._session.stop()

    def _advise(self, *args: object, **kwargs: object) -> None:
        """Accept what only concerns Spark's logs, its web pages or where it keeps checkpoints."""

    setLogLevel = setJobGroup = setJobDescription = setCheckpointDir = _advise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(getattr(pyspark, "SparkContext", None), name):
            raise unsupported(f"SparkContext.{name}")
        raise AttributeError(f"firesteel's SparkContext has no attribute {name!r}")
