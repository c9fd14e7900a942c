"""The settings, types and errors that all conversions share."""

import inspect
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError, PySparkTypeError
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DataType

# PySpark 4.1 takes no zone and always means UTC.
IN_UTC: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_type).parameters else {}

FLAGS = {
    "binary_as_bytes": "spark.sql.execution.pyspark.binaryAsBytes",
    "safe_casts": "spark.sql.execution.pandas.convertToArrowArraySafely",
    "int_to_decimal": "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled",
    "nullable_ints": "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype",
    "columns_by_name": "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName",
}


@dataclass(frozen=True)
class Settings:
    zone: str
    binary_as_bytes: bool = True
    safe_casts: bool = True
    int_to_decimal: bool = False
    nullable_ints: bool = False
    columns_by_name: bool = True

    @classmethod
    def read(cls, zone: str, conf: dict[str, str]) -> "Settings":
        return cls(zone, **{name: conf[key].lower() == "true" for name, key in FLAGS.items() if key in conf})


def arrow_type(data_type: DataType) -> pa.DataType:
    return to_arrow_type(data_type, **IN_UTC)


def error(condition: str, message: str) -> Exception:
    return PySparkRuntimeError(message, errorClass=condition, messageParameters={})


def expect(value: object, kind: type, label: str = "") -> Any:
    """`value`, which a user's function returned and which must be a `kind`."""
    if not isinstance(value, kind):
        expected = label or f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
        message = f"Return type of the user-defined function should be {expected}, but is {type(value).__name__}."
        raise PySparkTypeError(message, errorClass="UDF_RETURN_TYPE", messageParameters={})
    return value
