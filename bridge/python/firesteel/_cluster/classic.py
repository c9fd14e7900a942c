"""A classic session's plans are in the JVM, so each UDF gets a stand-in and it is the executors that compile."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql.types import _parse_datatype_json_string
from pyspark.sql.udf import UserDefinedFunction
from pyspark.sql.utils import get_active_spark_context
from pyspark.util import PythonEvalType

from firesteel._cluster.substitution import LEGACY_CONVERSION, Substitute, any_arguments_will_do, obstacle
from firesteel._portable.stand_in import AddOutcomes
from firesteel._report import Report, Udf


def accelerate_classic(spark: Any) -> "Classic":
    context = spark.sparkContext
    if "_firesteel" not in vars(context):
        context._firesteel = Classic(context.accumulator({}, AddOutcomes()))
        _intercept_java_udfs()
    accelerator: Classic = context._firesteel
    accelerator.replace_registered(spark)
    return accelerator


class Classic:
    """Serves all the sessions of a `SparkContext`, because a UDF belongs to none of them."""

    def __init__(self, outcomes: Any) -> None:
        self._outcomes = outcomes

    def report(self) -> Report:
        """The UDFs that have run since the last report."""
        outcomes, self._outcomes.value = self._outcomes.value, {}
        return Report(udfs=[Udf(**outcome) for outcome in outcomes.values()])

    def java_stand_in(self, original: Any, eval_type: int, function: Callable[..., Any] | None) -> Any | None:
        """The stand-in for a UDF as the JVM holds it, with the values that it had captured by then."""
        returns = _parse_datatype_json_string(original.dataType().json())
        is_legacy = str(SparkSession.active().conf.get(LEGACY_CONVERSION, "false")).lower() == "true"
        if obstacle(eval_type, returns, legacy_conversion=is_legacy) or not any_arguments_will_do(function):
            return None
        name, pickled = original.name(), original.func()
        substitute: Any = Substitute(name, bytes(pickled.command().unsafeArray()), eval_type, self._outcomes)
        arrow = PythonEvalType.SQL_SCALAR_ARROW_UDF
        udf = UserDefinedFunction(Substitute, returns, name, arrow, original.udfDeterministic())
        stand_in = udf._create_judf(substitute)
        stand_in.func().broadcastVars().addAll(pickled.broadcastVars())
        return stand_in

    def replace_registered(self, spark: Any) -> None:
        jvm, session = spark._jvm, spark._jsparkSession
        registry = session.sessionState().functionRegistry()
        built_in = jvm.org.apache.spark.sql.catalyst.analysis.FunctionRegistry.builtin()
        added = registry.listFunction().diff(built_in.listFunction())
        for name in jvm.scala.jdk.javaapi.CollectionConverters.asJava(added):
            if registry.lookupFunction(name).get().getSource() == "python_udf":
                call = registry.lookupFunction(name, jvm.PythonUtils.toSeq([]))
                if stand_in := self.java_stand_in(call, call.evalType(), None):
                    session.udf().registerPython(name.funcName(), stand_in)


@cache
def _intercept_java_udfs() -> None:
    """PySpark takes `_judf` for every call and registration, and makes it anew only after `asNondeterministic`."""
    sparks_own = UserDefinedFunction._judf.fget  # type: ignore[attr-defined]

    def java_udf(udf: Any) -> Any:
        original = sparks_own(udf)
        accelerator = vars(get_active_spark_context()).get("_firesteel")
        if not accelerator or getattr(udf, "transpiled", None):
            return original
        if getattr(udf, "_replaced", None) is not original:
            udf._stand_in, udf._replaced = accelerator.java_stand_in(original, udf.evalType, udf.func), original
        return udf._stand_in or original

    UserDefinedFunction._judf = property(java_udf)  # type: ignore[method-assign, assignment]
