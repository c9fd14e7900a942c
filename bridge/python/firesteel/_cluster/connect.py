"""A Connect client sees each plan, and can ask Spark about it. So the driver compiles, and replaces what it can."""

import pickle
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from google.protobuf.message import Message
from pyspark import cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import ArrayType, DataType, MapType, StructType, UserDefinedType, _has_type
from pyspark.util import PythonEvalType

from firesteel._cluster.executor import Call, compile_kernel
from firesteel._cluster.substitution import (
    EVAL_TYPES,
    LEGACY_CONVERSION,
    NEEDS_AN_ARGUMENT,
    Substitute,
    any_arguments_will_do,
    obstacle,
)
from firesteel._portable.spark_worker import SWITCHES
from firesteel._report import Report, Udf

PythonCall = proto.CommonInlineUserDefinedFunction

# In Spark's physical plan: `f(g(x#1)#2)#3`, a list too long to show, or an Arrow UDF, which may be a stand-in.
MAY_BE_A_CHAIN = re.compile(rf"EvalPython .*(\)#\d+L?\)#\d|more fields|, {PythonEvalType.SQL_SCALAR_ARROW_UDF}$)", re.M)
# Their plans are kept or run elsewhere, where any UDF may come to read their results.
OPEN_ENDED = ("create_dataframe_view", "sql_command")
RUN_BY_ANALYSIS = ("show_string", "html_string", "approx_quantile")


class Verdict(NamedTuple):
    #: Why it is not compiled.
    reason: str | None
    can_stand_in: bool


class Connect:
    """A hook for the client's `_session_hooks`."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._udfs: list[Udf] = []
        client._session_hooks.append(self)

    def report(self) -> Report:
        return Report(udfs=self._udfs)

    def on_execute_plan(self, request: proto.ExecutePlanRequest) -> proto.ExecutePlanRequest:
        self._udfs = []
        if request.plan.HasField("compressed_operation"):
            _decompress(request.plan)
        if request.plan.command.register_function.HasField("python_udf"):
            self._rewrite_registration(request.plan.command.register_function)
        elif (calls := list(_python_calls(request.plan))) and all(self._is_on(key, "true") for key in SWITCHES):
            self._rewrite_query(request.plan, calls)
        return request

    def _rewrite_registration(self, call: PythonCall) -> None:
        """Only the executors will learn its arguments."""
        if not self._obstacle(call) and any_arguments_will_do(_function_of(call)):
            _replace(call)

    def _rewrite_query(self, plan: proto.Plan, calls: list[tuple[PythonCall, proto.Relation]]) -> None:
        """Spark chains only UDFs of one kind, so where a chain is possible, all are replaced or none."""
        physical = self._physical_plan(plan)
        cached = physical.partition("InMemoryRelation")[2]
        verdicts = [self._judge(call, source, cached) for call, source in calls]
        is_open_ended = plan.command.WhichOneof("command_type") in OPEN_ENDED
        together = is_open_ended or not physical or bool(MAY_BE_A_CHAIN.search(physical))
        if together and not all(verdict.can_stand_in for verdict in verdicts):
            shared = "it may be chained with a UDF that is left as it is"
            verdicts, together = [Verdict(verdict.reason or shared, False) for verdict in verdicts], False
        for (call, _), (reason, _) in zip(calls, verdicts, strict=True):
            self._udfs.append(Udf(call.function_name, compiled=reason is None, reason=reason))
            if together or reason is None:
                _replace(call)

    def _physical_plan(self, plan: proto.Plan) -> str:
        """As text, which is empty if Spark cannot be asked."""
        query: Any = plan.root
        if kind := plan.command.WhichOneof("command_type"):
            command = getattr(plan.command, kind)
            query = getattr(command, "input", getattr(command, "relation", None))
        if kind == "sql_command" or not isinstance(query, proto.Relation):  # to explain a statement is to run it
            return ""
        while (peek := query.WhichOneof("rel_type")) in RUN_BY_ANALYSIS:
            query = getattr(query, peek).input
        try:
            return str(self._client.explain_string(proto.Plan(root=query), "simple"))
        except PySparkException:
            return ""

    def _judge(self, call: PythonCall, source: proto.Relation, cached: str) -> Verdict:
        if f"{call.function_name}(" in cached:
            return Verdict("Spark would no longer find its results in the cache", False)
        if reason := self._obstacle(call):
            return Verdict(reason, False)
        if (function := _function_of(call)) is None:
            return Verdict("it can be unpickled only on an executor", any_arguments_will_do(None))
        if not call.arguments:
            return Verdict("it has no arguments", not NEEDS_AN_ARGUMENT)
        named = [argument.named_argument_expression for argument in call.arguments]
        values = [pair.value if pair.key else argument for pair, argument in zip(named, call.arguments, strict=True)]
        probe = proto.Plan(root=proto.Relation(project=proto.Project(input=source, expressions=values)))
        try:
            arguments: StructType = self._client.schema(probe)
        except PySparkException:
            reason = "the types of its arguments cannot be told from its input alone"
            return Verdict(reason, any_arguments_will_do(function))
        if any(_repeats_a_name(field.dataType) for field in arguments):
            return Verdict("Spark cannot send a struct with two fields of one name as Arrow", False)
        types, keywords = [field.dataType for field in arguments], [pair.key or None for pair in named]
        typed = Call(call.function_name, [function], call.python_udf.eval_type, types, keywords, _return_type(call))
        kernel = compile_kernel(typed, {}, replay=None)
        return Verdict(kernel if isinstance(kernel, str) else None, not _has_type(arguments, UserDefinedType))

    def _obstacle(self, call: PythonCall) -> str | None:
        is_legacy = self._is_on(LEGACY_CONVERSION, "false")
        return obstacle(call.python_udf.eval_type, _return_type(call), legacy_conversion=is_legacy)

    def _is_on(self, key: str, default: str) -> bool:
        (value,) = self._client.get_config_with_defaults((key, default))
        return bool(value.lower() == "true")


def _function_of(call: PythonCall) -> Callable[..., Any] | None:
    try:
        function: Callable[..., Any] = pickle.loads(call.python_udf.command)[0]
    except Exception:  # from the user's own `__setstate__`, which Spark would never have run here
        return None
    return function


def _return_type(call: PythonCall) -> DataType:
    return proto_schema_to_pyspark_data_type(call.python_udf.output_type)


def _repeats_a_name(kind: DataType) -> bool:
    if isinstance(kind, StructType):
        return len(set(kind.names)) < len(kind) or any(_repeats_a_name(field.dataType) for field in kind)
    if isinstance(kind, MapType):
        return _repeats_a_name(kind.keyType) or _repeats_a_name(kind.valueType)
    return isinstance(kind, ArrayType) and _repeats_a_name(kind.elementType)


def _replace(call: PythonCall) -> None:
    udf = call.python_udf
    udf.command = cloudpickle.dumps((Substitute(call.function_name, udf.command, udf.eval_type), _return_type(call)))
    udf.eval_type = PythonEvalType.SQL_SCALAR_ARROW_UDF


def _python_calls(plan: proto.Plan) -> Iterator[tuple[PythonCall, proto.Relation]]:
    """Each call of a row UDF or a scalar pandas UDF, with the relation that it reads, which may be empty."""
    pending: list[tuple[Any, Any]] = [(plan, None)]
    while pending:
        message, source = pending.pop()
        if isinstance(message, PythonCall) and message.python_udf.eval_type in EVAL_TYPES:
            yield message, source or proto.Relation()
        if isinstance(own_input := getattr(message, "input", None), proto.Relation):
            source = own_input
        elif isinstance(message, proto.Relation):
            source = None
        for field, value in message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                pending += ((child, source) for child in ([value] if isinstance(value, Message) else value))


def _decompress(plan: proto.Plan) -> None:
    import zstandard

    operation = plan.compressed_operation
    data, is_relation = zstandard.decompress(operation.data), operation.op_type == operation.OP_TYPE_RELATION
    (plan.root if is_relation else plan.command).ParseFromString(data)
