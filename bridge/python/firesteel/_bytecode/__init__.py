"""Describes Python functions to the UDF compiler: their bytecode and every value that it can reach."""

import functools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any

from .arrow_unicode import arrow_tables
from .captures import Captures
from .instructions import Refusal
from .library import load_library
from .numpy_functions import own_functions

SUPPORTED_PYTHONS = ((3, 11), (3, 12), (3, 13), (3, 14))


def describe(functions: Sequence[Callable[..., Any]], *, by_batch: bool = False) -> str:
    """Return two lines of JSON: the library of models, then `functions` (a chain, innermost first)."""
    if sys.implementation.name != "cpython" or sys.version_info[:2] not in SUPPORTED_PYTHONS:
        raise Refusal(f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]} is not compiled")
    library = load_library()
    captures = Captures(library.names, first_id=library.size)
    chain = [captures.constant(function) for function in functions]
    tables = {f"arrow_{name}": table for name, table in arrow_tables().items()} if by_batch else {}
    settings = {name: captures.constant(value) for name, value in (_settings() | tables).items()}
    described: dict[str, Any] = {"chain": chain, "settings": settings, "entities": captures.finish()}
    described |= {"instructions": captures.instructions, "writes": captures.writes}
    return library.text + "\n" + json.dumps(described, separators=(",", ":"))


def _settings() -> dict[str, Any]:
    """Return what else in this process can change a function's answer."""
    decimal = sys.modules.get("decimal")
    pandas = sys.modules.get("pandas")
    locale = sys.modules.get("_locale")
    return {
        "python_minor": sys.version_info[1],
        "process_zone": _process_zone(),
        "hash_seed_is_zero": not sys.flags.hash_randomization,
        "default_decimal_context": decimal is None or _is_default_context(decimal),
        "default_locale": locale is None or locale.setlocale(locale.LC_TIME) in ("C", "POSIX", "C.UTF-8"),
        "is_pandas_3": _version("pandas") >= (3,) and (pandas is None or pandas.get_option("future.infer_string")),
        "numpy_own_functions": own_functions() if "numpy" in sys.modules else None,
        **{package: _version(package) for package in ("numpy", "pandas")},
    }


def _process_zone() -> str | None:
    name = os.environ.get("TZ", os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]).lstrip(":")
    if not name:
        return "UTC" if time.tzname == ("UTC", "UTC") else None
    # The C library reads an offset like UTC+3 with the sign opposite to everyone else's.
    return name if name == "UTC" or "/" in name else None


def _is_default_context(decimal: Any) -> bool:
    context = decimal.getcontext()
    traps = {signal for signal, trapped in context.traps.items() if trapped}
    usual = {decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow}
    return (context.prec, context.rounding, context.capitals, traps) == (28, decimal.ROUND_HALF_EVEN, 1, usual)


@functools.cache
def _version(package: str) -> tuple[int, ...]:
    """Return the major and minor version of an installed package, or (), without importing it."""
    found = next(iter(metadata.distributions(name=package)), None)
    return tuple(map(int, re.findall("[0-9]+", found.version)[:2])) if found else ()
