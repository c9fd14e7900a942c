"""Which UDFs can have a stand-in, and what Spark is given in their place."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyspark
from pyspark.sql.types import DataType, UserDefinedType
from pyspark.util import PythonEvalType

from firesteel._native import VERSION
from firesteel._portable.basics import arrow_type
from firesteel._portable.stand_in import ML_TYPES, StandIn

EVAL_TYPES = (
    PythonEvalType.SQL_BATCHED_UDF,
    PythonEvalType.SQL_ARROW_BATCHED_UDF,
    PythonEvalType.SQL_SCALAR_PANDAS_UDF,
)
# With this on, a row UDF with Arrow is converted by rules that a stand-in does not have.
LEGACY_CONVERSION = "spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled"
# The worker of PySpark 4.1 counts the rows of an Arrow UDF by its first argument.
NEEDS_AN_ARGUMENT = pyspark.__version__.startswith("4.1.")


@dataclass(frozen=True)
class Substitute:
    """Unpickles as a `StandIn`."""

    name: str
    command: bytes
    eval_type: int
    outcomes: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return StandIn, (self.name, self.command, self.eval_type, VERSION, self.outcomes)


def obstacle(eval_type: int, returns: DataType, *, legacy_conversion: bool) -> str | None:
    """Why a UDF can have no stand-in, whatever its arguments are."""
    if eval_type not in EVAL_TYPES:
        return "only row UDFs and scalar pandas UDFs are accelerated"
    if eval_type == PythonEvalType.SQL_ARROW_BATCHED_UDF and legacy_conversion:
        return f"{LEGACY_CONVERSION} is on"
    try:
        arrow_type(returns)
    except TypeError:
        return f"it returns {returns.simpleString()}"
    return None


def any_arguments_will_do(function: Callable[..., Any] | None) -> bool:
    """Whether a stand-in is right for every call. It cannot tell a user's own types from what they are stored as."""
    if any(kind.__name__ not in ML_TYPES.values() for kind in UserDefinedType.__subclasses__()):
        return False
    return not NEEDS_AN_ARGUMENT or (function is not None and _requires_an_argument(function))


def _requires_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # it has no signature
        pass
    return False
