"""Importing PySpark is most of the time to a first answer. This takes out what a job may never need."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes many objects and no garbage, such as imports."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def quick_imports() -> Iterator[None]:
    """PySpark's client, if it is imported in here, loads pandas when it first uses it."""
    with without_collections():
        if "pandas" in sys.modules or "pyspark.sql.connect" in sys.modules:
            yield
            return
        pandas, types = _Deferred("pandas"), _Deferred("pandas.api.types")
        # What PySpark takes as it is imported: a version to check, a class for an annotation and two functions.
        vars(pandas).update(__version__=_pandas_version(), DataFrame=object)
        vars(types).update(
            {name: types.function(name) for name in ("is_datetime64_dtype", "is_timedelta64_dtype")}, __path__=[]
        )
        sys.modules.update({"pandas": pandas, "pandas.api.types": types})
        try:
            yield
        finally:
            _withdraw()


class _Deferred(ModuleType):
    """Stands for a module, which it imports once an attribute is asked of it."""

    def __getattr__(self, name: str) -> Any:
        _withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def function(self, name: str) -> Any:
        return lambda *args: self.__getattr__(name)(*args)


def _withdraw() -> None:
    for name in ("pandas", "pandas.api.types"):
        if isinstance(module := sys.modules.get(name), _Deferred):
            del sys.modules[name]
            vars(module).pop("DataFrame", None)


def _pandas_version() -> str:
    from importlib.metadata import version

    return version("pandas")
