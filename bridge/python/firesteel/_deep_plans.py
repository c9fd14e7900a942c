"""Keeps the cost of encoding a long chain of DataFrame or column calls linear.

PySpark copies each call's message into the next one's, part by part, and protobuf refuses one that nests too deeply.
So the calls that jobs chain hand on their message as bytes, which `runtime/connect/src/wire` reads in its place.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from pyspark.sql.connect import expressions, plan

from firesteel._client import Client

CHAINED = (plan.Project, plan.Filter, plan.WithColumns, plan.WithColumnsRenamed, plan.Drop, plan.SetOperation)


def seal_chained_calls() -> None:
    for relation in CHAINED:
        relation.plan = _sealing(relation.plan)  # type: ignore[method-assign]
    function = expressions.UnresolvedFunction
    function.to_plan = _sealing(function.to_plan)  # type: ignore[method-assign]
    expressions.CaseWhen.__init__ = _new_case_when  # type: ignore[method-assign]


def _sealing(encode: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    @wraps(encode)
    def sealed(call: Any, session: Any) -> Any:
        message = encode(call, session)
        # An observer may pass the plan on to Apache Spark.
        if isinstance(session, Client) and not session.engine.observers:
            # Setting the extension takes the place of the call, and leaves its plan id.
            message.extension.value = message.SerializeToString()
            message.extension.type_url = "firesteel/sealed"
        return message

    return sealed


def _new_case_when(self: expressions.CaseWhen, branches: Any, else_value: Any) -> None:
    """PySpark's own checks every earlier branch again, though `when` has just checked the new one."""
    expressions.Expression.__init__(self)
    self._branches, self._else_value = branches, else_value
