"""Changes to PySpark's client that no subclass can make, because PySpark names its own classes."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, wraps
from itertools import chain
from types import CodeType, ModuleType
from typing import NoReturn

import pyspark.errors.utils
from pyspark.cloudpickle import cloudpickle
from pyspark.sql.connect import udf
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import LogicalPlan
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.pandas import functions as pandas_functions
from pyspark.sql.pandas import typehints
from pyspark.sql.types import Row

from firesteel._channel import unsupported
from firesteel._client import Client
from firesteel._deep_plans import seal_chained_calls
from firesteel._launch import without_collections
from firesteel._pandas_columns import view_plain_columns

# The client recurses once or twice for each chained DataFrame call, where classic PySpark does not.
MIN_RECURSION_LIMIT = 10_000


@cache
def adapt_pyspark() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MIN_RECURSION_LIMIT))
    _skip_repeated_work()
    seal_chained_calls()
    view_plain_columns()
    collect_remotely, iterate_remotely = DataFrame.collect, DataFrame.toLocalIterator

    @wraps(collect_remotely)
    def collect(frame: DataFrame) -> list[Row]:
        client = frame._session.client
        if not isinstance(client, Client):
            return collect_remotely(frame)
        batches = client.rows(frame)
        with without_collections():
            return list(chain.from_iterable(batches))

    @wraps(iterate_remotely)
    def iterate(frame: DataFrame, prefetchPartitions: bool = False) -> Iterator[Row]:
        client = frame._session.client
        if not isinstance(client, Client):
            return iterate_remotely(frame)
        return chain.from_iterable(client.rows(frame, gradual=True))

    def read(reader: DataFrameReader, plan: LogicalPlan) -> DataFrame:
        """As on classic Spark, a missing file or table raises where it is read, not at the first action."""
        frame = DataFrame(plan, reader._client)
        if isinstance(client := frame._session.client, Client):
            client.remembering(frame).columns  # noqa: B018
        return frame

    def rdd(frame: DataFrame) -> NoReturn:
        raise unsupported("RDDs")

    DataFrame.collect = collect  # type: ignore[method-assign, assignment]
    DataFrame.toLocalIterator = iterate  # type: ignore[method-assign, assignment]
    DataFrameReader._df = read  # type: ignore[method-assign, assignment]
    DataFrame.rdd = property(rdd)  # type: ignore[method-assign, assignment]


def _skip_repeated_work() -> None:
    # The engine does not read call sites, and capturing them tries to import IPython at every column operator.
    pyspark.errors.utils._enable_debugging_cache = False  # type: ignore[assignment]
    for name, method in list(vars(Column).items()):
        if getattr(method, "__globals__", None) is vars(pyspark.errors.utils):
            setattr(Column, name, method.__wrapped__)
    # Importing the client has checked both, and each new UDF would import pandas to check again.
    for name in ("require_minimum_pandas_version", "require_minimum_pyarrow_version"):
        for module in (udf, pandas_functions, typehints):
            setattr(module, name, lambda: None)
    _remember_submodules()


def _remember_submodules() -> None:
    """Pickling a function that names a package goes through every loaded module. Do so again only after an import."""
    find = cloudpickle._find_imported_submodules

    @lru_cache(maxsize=256)
    def found(code: CodeType, packages: tuple[ModuleType, ...], _imports: tuple[int, str]) -> list[ModuleType]:
        return list(find(code, packages))

    def find_again(code: CodeType, values: Iterable[object]) -> list[ModuleType]:
        packages = tuple(value for value in values if isinstance(value, ModuleType))
        return list(found(code, packages, (len(sys.modules), list(sys.modules)[-1]))) if packages else []

    cloudpickle._find_imported_submodules = find_again
