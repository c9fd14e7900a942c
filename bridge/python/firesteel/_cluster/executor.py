"""The kernel behind a stand-in, in one of Spark's own Python workers."""

import gc
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql.types import DataType, StructField, StructType, UserDefinedType, _has_type
from pyspark.util import PythonEvalType

from firesteel._bytecode import describe
from firesteel._native import Failure, Kernel
from firesteel._portable.stand_in import Run, StandIn
from firesteel._report import Report, Udf


class Call(NamedTuple):
    name: str
    #: The functions, innermost first.
    chain: list[Callable[..., Any]]
    eval_type: int
    arguments: list[DataType]
    keywords: list[str | None]
    returns: DataType


class Signature(NamedTuple):
    """A call as `Kernel` takes it, with its types as JSON."""

    name: str
    eval_type: int
    arguments: str
    keywords: list[str | None]
    returns: str


def as_kernel(udf: StandIn, types: list[DataType], keywords: list[str | None], in_python: Run) -> Run:
    # Named as the engine names a chain.
    name = reduce(lambda inner, outer: f"{outer}({inner})", udf.names)
    kernel = compile_kernel(Call(name, udf.chain, udf.eval_type, types, keywords, udf.returns), udf.conf, in_python)
    _spare_the_collector()
    run = in_python if isinstance(kernel, str) else kernel.run
    if not udf.outcomes:
        return run
    replayed = 0

    def run_and_tell(columns: Sequence[pa.Array]) -> pa.Array:
        nonlocal replayed
        result = run(columns)
        so_far = Udf(name, False, kernel) if isinstance(kernel, str) else Report.from_json(kernel.report()).udfs[0]
        batch = Udf(name, so_far.compiled, so_far.reason, len(result), so_far.rows_replayed - replayed)
        udf.outcomes.add({name: vars(batch)})
        replayed = so_far.rows_replayed
        return result

    return run_and_tell


@cache
def _spare_the_collector() -> None:
    """Spark collects garbage after every task, and takes 40 ms to walk what the imports have left."""
    gc.freeze()


def compile_kernel(call: Call, conf: dict[str, str], replay: Run | None) -> Kernel | str:
    """The kernel, or why there is none."""
    if not call.arguments:
        return "it has no arguments"
    arguments = StructType([StructField("", kind) for kind in call.arguments])
    if _has_type(arguments, UserDefinedType) or _has_type(call.returns, UserDefinedType):
        return "it takes or returns a user-defined type"
    signature = Signature(call.name, call.eval_type, arguments.json(), call.keywords, call.returns.json())
    try:
        return Kernel(
            describe(call.chain, by_batch=call.eval_type == PythonEvalType.SQL_SCALAR_PANDAS_UDF),
            signature,
            conf,
            replay,
        )
    except Failure as failure:
        return str(failure.args[-1])
    except Exception as refusal:
        return str(refusal)
