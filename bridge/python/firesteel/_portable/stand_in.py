"""What `accelerate` puts in a UDF's place: a scalar Arrow UDF that runs the original as a kernel where it can."""

import pickle
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, cast

import pyarrow as pa
from pyspark import AccumulatorParam
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType, _has_type
from pyspark.util import PythonEvalType

from firesteel._portable import java_maps, series, spark_worker
from firesteel._portable.basics import Settings, arrow_type
from firesteel._portable.results import row_results

Outcomes = dict[str, dict[str, Any]]
Run = Callable[[Sequence[pa.Array]], pa.Array]

# Arrow shows `pyspark.ml`'s vectors and matrices only as structs of these fields.
ML_TYPES = {
    ("type", "size", "indices", "values"): "VectorUDT",
    ("type", "numRows", "numCols", "colPtrs", "rowIndices", "values", "isTransposed"): "MatrixUDT",
}


class StandIn:
    """Made as a task unpickles it, from Spark's own pickle of the function and its type."""

    def __init__(self, name: str, command: bytes, eval_type: int, version: str, outcomes: Any) -> None:
        loaded = pickle.loads(command)
        function, self.returns = loaded if isinstance(loaded, tuple) else pickle.loads(loaded.value)  # broadcast
        self.eval_type, self._version = eval_type, version
        #: An accumulator for the driver's report, where the session has them.
        self.outcomes = outcomes
        self.conf = spark_worker.settings()
        self._settings = Settings.read(self.conf.get(spark_worker.ZONE, "UTC"), self.conf)
        self._result_type = _in_zone(arrow_type(self.returns), self._settings.zone)
        #: The functions that it runs, innermost first.
        self.chain: list[Callable[..., Any]] = [function]
        self.names = [name]
        self._argument_type: pa.DataType | None = None
        self._is_inner = False
        self._run: Run | None = None
        if previous := spark_worker.previous_in_chain():
            self._follow(*previous)

    def _follow(self, inner: Callable[..., Any], inner_type: DataType) -> None:
        """In `f(g(x))`, Spark hands `f` the result of `g` uncoerced if, and only if, they are UDFs of one kind."""
        if isinstance(inner, StandIn) and inner.eval_type == self.eval_type:
            self.names, self.chain = inner.names + self.names, inner.chain + self.chain
            self._argument_type, inner._is_inner = inner._argument_type, True
        else:
            self._argument_type = _in_zone(arrow_type(inner_type), self._settings.zone)

    def __call__(self, *args: Any, **kwargs: pa.Array) -> Any:
        if len(self.chain) > 1:
            ((args, kwargs),) = args
        if self._is_inner:
            return args, kwargs  # for the outermost, which runs the whole chain
        columns = (
            [_as_type(args[0], self._argument_type)] if self._argument_type is not None else [*args, *kwargs.values()]
        )
        self._run = self._run or self._prepare(columns, [None] * len(args) + list(kwargs))
        return _as_type(self._run(columns), self._result_type)

    def _prepare(self, first: Sequence[pa.Array], keywords: list[Any]) -> Run:
        types = [_with_ml_types(from_arrow_type(column.type, prefer_timestamp_ntz=True)) for column in first]
        innermost, count = self.chain[0], keywords.count(None)

        def by_keyword(*values: Any) -> Any:
            return innermost(*values[:count], **dict(zip(keywords[count:], values[count:], strict=True)))

        call = reduce(_composed, self.chain[1:], by_keyword if any(keywords) else innermost)

        def in_python(columns: Sequence[pa.Array]) -> pa.Array:
            return self._evaluate(call, columns, types, self._settings)

        if any(self.conf.get(key, "").lower() == "false" for key in spark_worker.SWITCHES):
            return in_python
        try:
            import firesteel
        except ImportError:
            return in_python
        if firesteel.__version__ != self._version:
            return in_python
        from firesteel._cluster.executor import as_kernel

        return as_kernel(self, types, keywords, in_python)

    def _evaluate(self, call: Any, columns: Sequence[pa.Array], types: list[DataType], settings: Settings) -> pa.Array:
        if self.eval_type == PythonEvalType.SQL_SCALAR_PANDAS_UDF:
            result = call(*(series.to_pandas(column, settings, struct_as_frame=True) for column in columns))
            return series.to_arrow(series.scalar_result(result, self.returns), self.returns, settings)
        pickled = self.eval_type == PythonEvalType.SQL_BATCHED_UDF
        rows = _rows(columns, types, settings) if columns else [()] * spark_worker.rows_in_batch()
        if pickled and any(_has_type(kind, MapType) for kind in types):
            rows = [tuple(map(java_maps.to_python, row, types)) for row in rows]
        return row_results([call(*row) for row in rows], self.returns, settings, pickled=pickled)


def _in_zone(kind: pa.DataType, zone: str) -> pa.DataType:
    """As the JVM would hand it to the next UDF, with each instant labelled with the session's zone."""
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, zone)
    fields = [field.with_type(_in_zone(field.type, zone)) for field in map(kind.field, range(kind.num_fields))]
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type)
    if pa.types.is_list(kind):
        return pa.list_(*fields)
    return pa.struct(fields) if pa.types.is_struct(kind) else kind


def _as_type(array: pa.Array, wanted: pa.DataType) -> pa.Array:
    return array if array.type == wanted else array.cast(wanted)


def _composed(inner: Callable[..., Any], outer: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: outer(inner(*values))


def _rows(columns: Sequence[pa.Array], types: list[DataType], settings: Settings) -> Any:
    schema = StructType([StructField(f"_{position}", kind) for position, kind in enumerate(types)])
    return ArrowTableToRowsConversion.convert(  # type: ignore[call-overload]
        pa.table(list(columns), names=schema.names),
        schema,
        return_as_tuples=True,
        binary_as_bytes=settings.binary_as_bytes,
    )


def _with_ml_types(kind: DataType) -> DataType:
    if isinstance(kind, ArrayType):
        return ArrayType(_with_ml_types(kind.elementType))
    if isinstance(kind, MapType):
        return MapType(kind.keyType, _with_ml_types(kind.valueType))
    if not isinstance(kind, StructType):
        return kind
    if name := ML_TYPES.get(tuple(kind.names)):
        from pyspark.ml import linalg

        return cast(DataType, getattr(linalg, name)())
    return StructType([StructField(field.name, _with_ml_types(field.dataType)) for field in kind])


class AddOutcomes(AccumulatorParam[Outcomes]):
    """Adds up, for each UDF by name, the fields of its entries in the report."""

    def zero(self, value: Outcomes) -> Outcomes:
        return {}

    def addInPlace(self, value1: Outcomes, value2: Outcomes) -> Outcomes:
        for name, outcome in value2.items():
            known = value1.get(name, {})
            totals = {key: known.get(key, 0) + count for key, count in outcome.items() if type(count) in (int, float)}
            value1[name] = outcome | totals
        return value1
