"""Give an unchanged script this engine wherever it asks classic PySpark for a session or a context."""

import os
from collections.abc import Mapping
from typing import Any

import pyspark.sql
import pyspark.util

from firesteel import _classic_frames
from firesteel._context import Context
from firesteel._engine import Engine
from firesteel._session import SparkSession, open_session


class Sessions:
    """Opens sessions only when asked: a UDF that is defined before the first one runs without Arrow, as on Spark."""

    def __init__(self, engine: Engine, conf: Mapping[str, str]) -> None:
        self._unused_engines = [engine]
        self.conf, self._observers = dict(conf), engine.observers
        self._current: SparkSession | None = None

    def create(self, options: Mapping[str, Any]) -> SparkSession:
        engine = self._unused_engines.pop() if self._unused_engines else Engine(self._observers)
        self._current = open_session(engine, {**self.conf, **options})
        return self._current

    def get_or_create(self, options: Mapping[str, Any]) -> SparkSession:
        if self._current is None or self._current.is_stopped:
            return self.create(options)
        self._current.configure(options)
        return self._current

    def context(self, conf: pyspark.SparkConf | None = None, name: str | None = None) -> Context:
        options = dict(conf.getAll() if conf else []) | ({"spark.app.name": name} if name else {})
        return self.get_or_create(options).sparkContext


class OldContext:
    """`SQLContext` and `HiveContext`, whose methods have since moved to the session and its catalog."""

    def __init__(self, session: SparkSession) -> None:
        self.sparkSession, self._sc = session, session.sparkContext
        self.setConf, self.getConf = session.conf.set, session.conf.get
        self.registerFunction, self.dropTempTable = session.udf.register, session.catalog.dropTempView

    def registerDataFrameAsTable(self, df: pyspark.sql.DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def __getattr__(self, name: str) -> Any:
        catalog = self.sparkSession.catalog
        return getattr(catalog if hasattr(catalog, name) else self.sparkSession, name)


def install(sessions: Sessions) -> None:
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"

    def new_context(cls: type, master: object = None, appName: str | None = None, *rest: Any, **more: Any) -> Context:
        confs = [value for value in (*rest, more.get("conf")) if isinstance(value, pyspark.SparkConf)]
        return sessions.context(next(iter(confs), None), appName)

    def new_conf(conf: pyspark.SparkConf, loadDefaults: bool = True, *_: object, **__: object) -> None:
        conf._jconf, conf._conf = None, dict(sessions.conf) if loadDefaults else {}

    def new_thread(thread: Any, target: Any, *args: Any, session: Any = None, **more: Any) -> None:
        session = session or sessions.get_or_create({})
        start_thread(thread, target, *args, session=session, **more)

    def thread_target(given: Any) -> Any:
        session: Any = sessions.get_or_create({})
        return inherit(session)(given) if callable(given) else inherit(given)

    def old_context(*_: object, **__: object) -> OldContext:
        return OldContext(sessions.get_or_create({}))

    start_thread, inherit = pyspark.InheritableThread.__init__, pyspark.inheritable_thread_target
    classic = pyspark.sql.SparkSession
    replacements: list[tuple[Any, str, object]] = [
        (classic.Builder, "getOrCreate", lambda builder: sessions.get_or_create(builder._options)),
        (classic.Builder, "create", lambda builder: sessions.create(builder._options)),
        (classic, "__new__", staticmethod(lambda *_, **__: sessions.get_or_create({}))),
        (pyspark.SparkConf, "__init__", new_conf),
        (pyspark.InheritableThread, "__init__", new_thread),
        (pyspark, "inheritable_thread_target", thread_target),
        (pyspark.util, "inheritable_thread_target", thread_target),
        (pyspark.sql.SQLContext, "__new__", staticmethod(old_context)),
        (pyspark.sql.SQLContext, "getOrCreate", staticmethod(old_context)),
        *_classic_frames.REPLACEMENTS,
    ]
    if hasattr(pyspark, "SparkContext"):
        replacements += [
            (pyspark.SparkContext, "__new__", staticmethod(new_context)),
            (pyspark.SparkContext, "getOrCreate", staticmethod(sessions.context)),
            (pyspark.SparkContext, "setSystemProperty", staticmethod(sessions.conf.__setitem__)),
        ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
