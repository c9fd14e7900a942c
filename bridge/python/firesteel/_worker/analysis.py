"""Tasks that tell the engine about a function, and run it on no rows."""

import inspect
import json
import pickle

from pyspark import cloudpickle
from pyspark.errors import PySparkValueError
from pyspark.sql.types import StructType
from pyspark.sql.udtf import AnalyzeArgument, AnalyzeResult

from firesteel._bytecode import describe
from firesteel._worker.rows import column_values
from firesteel._worker.task import Task


def describe_functions(task: Task) -> str:
    (call,) = task.calls
    return describe([function for function, _ in call.chain], by_batch=not call.eval_type.startswith("Row"))


def analyze_table_function(task: Task) -> str:
    """Its static `analyze` method decides its columns. The input is one row: the constant arguments, or NULL."""
    (call,), (row,) = task.calls, task.staged()
    handler = pickle.loads(call.pickles[0])
    values = column_values(row, call.columns, task.settings, pickled=True)
    types = StructType.fromJson(json.loads(task.description["schema"]))
    arguments = [
        AnalyzeArgument(field.dataType, value, isTable=kind == "table", isConstantExpression=kind == "constant")
        for field, (value,), kind in zip(types, values, task.description["kinds"], strict=True)
    ]
    args, kwargs = call.split(arguments)
    failed = f"Failed to evaluate the user-defined table function '{call.name}' because"
    try:
        inspect.signature(handler.analyze).bind(*args, **kwargs)
    except TypeError as reason:
        raise PySparkValueError(f"{failed} the arguments do not match its 'analyze' method ({reason}).") from None
    result = handler.analyze(*args, **kwargs)
    if not (isinstance(result, AnalyzeResult) and isinstance(result.schema, StructType)):
        raise PySparkValueError(f"{failed} its 'analyze' method must return an AnalyzeResult with a StructType.")
    if (result.withSinglePartition or result.partitionBy) and "table" not in task.description["kinds"]:
        raise PySparkValueError(f"{failed} its 'analyze' method asks for partitions of a call with no table argument.")
    # The fields of `TableAnalysis`, in order.
    return json.dumps(
        [
            result.schema.json(),
            list(cloudpickle.dumps((handler, result))),
            result.withSinglePartition,
            [column.name for column in result.partitionBy],
            [(column.name, column.ascending, column.overrideNullsFirst) for column in result.orderBy],
            [(column.name, column.alias) for column in result.select],
        ]
    )
