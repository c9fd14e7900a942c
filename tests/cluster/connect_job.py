"""Which UDFs a Connect session replaces. Prints JSON for test_cluster.py."""

import json
import sys
from pathlib import Path

from pyspark.sql import functions as F
from pyspark.util import PythonEvalType

import firesteel

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
import engines  # noqa: E402

spark = engines.open_session("accelerated")


class LastPlan:
    def on_execute_plan(self, request):
        self.plan = request.plan
        return request


sent = LastPlan()
spark.client._session_hooks.append(sent)


def outcome(*columns):
    (row,) = spark.range(1, 2).select(*columns).collect()
    udfs = [column.common_inline_user_defined_function.python_udf for column in sent.plan.root.project.expressions]
    return {
        "row": row,
        "udfs": {udf.name: udf.compiled for udf in firesteel.report(spark).udfs},
        "arrow": [udf.eval_type == PythonEvalType.SQL_SCALAR_ARROW_UDF for udf in udfs],
    }


@F.udf("long")
def successor(n):
    return n + 1


@F.udf("long")
def reflective(n):
    return eval("n")


results = {"mixed": outcome(successor("id"), reflective("id"))}
results["twins"] = outcome(F.udf(lambda both: both[0] + both[1], "long", useArrow=False)(F.struct("id", "id")))
spark.conf.set("spark.native.enabled", "false")
results["off"] = outcome(successor("id"))
print(json.dumps(results))
