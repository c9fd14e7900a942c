"""How each engine holds tables and runs a workload."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sinks import Sink
from workload import Workload

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "conformance"))
import engines  # noqa: E402


def open_runner(engine: str, in_memory: bool, conf: dict[str, str], from_sql: bool) -> "Runner":
    rewrites = {"duckdb": DuckDB, "polars": Polars, "rust": Rust}
    return rewrites[engine](in_memory) if engine in rewrites else SparkLike(in_memory, engine, conf, from_sql)


class Runner(ABC):
    wants_gpu = False

    def __init__(self, in_memory: bool):
        self.in_memory = in_memory
        self.folders: dict[str, str] = {}
        self.tables: dict[str, Any] = {}

    def hold(self, folders: dict[str, str]) -> None:
        """Have these tables ready, by name, and no others."""
        for name, _ in self.folders.items() - folders.items():
            del self.folders[name]
            self.release(self.tables.pop(name))
        for name, folder in folders.items() - self.folders.items():
            self.tables[name] = self.load(name, folder)
            self.folders[name] = folder

    def tables_of(self, workload: Workload) -> list:
        return [self.tables[name] for name in workload.tables.split()]

    @abstractmethod
    def load(self, name: str, folder: str) -> Any: ...

    @abstractmethod
    def release(self, table: Any) -> None: ...

    @abstractmethod
    def prepare(self, workload: Workload, path: str) -> Callable | None:
        """The call to time, if the workload is spelled for this engine. It may write to `path`, and return that."""


class SparkLike(Runner):
    def __init__(self, in_memory: bool, engine: str, conf: dict[str, str], from_sql: bool):
        from pyspark.sql import functions

        super().__init__(in_memory)
        os.environ.setdefault("SPARK_DRIVER_MEMORY", "6g")
        self.ours = engine == "firesteel"
        self.spark = engines.open_session(engine, os.cpu_count(), conf if self.ours else {})
        self.functions, self.from_sql = functions, from_sql
        self.wants_gpu = self.ours and conf.get("spark.firesteel.device") in ("cuda", "wgpu")

    def load(self, name: str, folder: str) -> Any:
        table = self.spark.read.parquet(folder)
        table.createOrReplaceTempView(name)
        if self.in_memory:
            table.cache().count()
        return table

    def release(self, table: Any) -> None:
        table.unpersist()

    def prepare(self, workload: Workload, path: str) -> Callable | None:
        tables = self.tables_of(workload)
        if self.ours:
            for key, value in {"spark.firesteel.udf.compile": "true", **workload.conf}.items():
                self.spark.conf.set(key, value)
        if self.from_sql:
            if not workload.sql:
                return None
            self.spark.sql(f"CREATE OR REPLACE TEMP VIEW t AS SELECT * FROM {workload.tables.split()[0]}")
            if workload.udf:
                self.spark.udf.register("f", workload.udf.declare(self.functions))

        def run() -> Any:
            frame = self.spark.sql(workload.sql) if self.from_sql else workload.spark(*tables, self.functions)
            if workload.sink is Sink.PARQUET:
                frame.write.mode("overwrite").parquet(path)
                return path
            return frame.toArrow() if workload.sink is Sink.ARROW else frame.collect()

        return run


class DuckDB(Runner):
    def __init__(self, in_memory: bool):
        import duckdb

        super().__init__(in_memory)
        self.kind = "TABLE" if in_memory else "VIEW"
        self.db = duckdb.connect()
        self.db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def load(self, name: str, folder: str) -> str:
        self.db.execute(f"CREATE {self.kind} {name} AS FROM '{folder}/*.parquet'")
        return name

    def release(self, table: str) -> None:
        self.db.execute(f"DROP {self.kind} {table}")

    def prepare(self, workload: Workload, path: str) -> Callable | None:
        self.db.execute(f"CREATE OR REPLACE VIEW t AS FROM {self.tables_of(workload)[0]}")

        def run() -> Any:
            if workload.sink is Sink.PARQUET:
                self.db.execute(f"COPY ({workload.duckdb}) TO '{path}'")
                return path
            result = self.db.execute(workload.duckdb)
            return result.to_arrow_table() if workload.sink is Sink.ARROW else result.fetchall()

        return workload.duckdb and run


class Polars(Runner):
    def __init__(self, in_memory: bool):
        import polars

        super().__init__(in_memory)
        self.polars = polars

    def load(self, name: str, folder: str) -> Any:
        table = self.polars.scan_parquet(f"{folder}/*.parquet")
        return table.collect().lazy() if self.in_memory else table

    def release(self, table: Any) -> None:
        """A frame goes with its last reference."""

    def prepare(self, workload: Workload, path: str) -> Callable | None:
        tables = self.tables_of(workload)

        def run() -> Any:
            frame = workload.polars(*tables, self.polars)
            if workload.sink is Sink.PARQUET:
                frame.sink_parquet(path, compression="snappy")  # as the others do
                return path
            return frame.collect() if workload.sink is Sink.ARROW else frame.collect().rows()

        return workload.polars and run


class Rust(Runner):
    """Always from memory."""

    def __init__(self, in_memory: bool):
        from rust_loops import RustLoops

        super().__init__(in_memory)
        self.loops = RustLoops()

    def load(self, name: str, folder: str) -> Any:
        import pyarrow.parquet as pq

        return [pq.read_table(file).combine_chunks().to_batches()[0] for file in sorted(Path(folder).glob("*.parquet"))]

    def release(self, table: Any) -> None:
        """Batches go with their last reference."""

    def prepare(self, workload: Workload, path: str) -> Callable | None:
        return self.loops.prepare(workload.name, self.tables_of(workload)[0])
