"""Spares `createDataFrame` the passes that PySpark makes over a pandas column, where they would change nothing."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas import conversion
from pyspark.sql.types import DataType, TimestampType

MICROSECONDS = np.dtype("datetime64[us]")
NOT_A_TIME = np.iinfo(np.int64).min


def view_plain_columns() -> None:
    convert = getattr(conversion, "create_arrow_array_from_pandas", None)
    if convert is None:  # an older PySpark
        return

    def view_or_convert(series: Any, spark_type: DataType | None, **options: Any) -> pa.Array:
        view = _view(series, spark_type, options.get("timezone"))
        return convert(series, spark_type, **options) if view is None else view

    conversion.create_arrow_array_from_pandas = view_or_convert


def _view(series: Any, spark_type: DataType | None, zone: str | None) -> pa.Array | None:
    """The column's own memory, if it holds numbers or UTC microseconds and none is missing."""
    if not isinstance(series.dtype, np.dtype) or not series.dtype.isnative or len(series) == 0:
        return None
    values, kind = series.to_numpy(), series.dtype.kind
    if spark_type is None and (
        kind == "i" or (kind == "f" and values.itemsize in (4, 8) and not np.isnan(values.min()))
    ):
        return pa.array(values)
    if spark_type == TimestampType() and series.dtype == MICROSECONDS and zone in ("UTC", "Etc/UTC"):
        micros = values.view(np.int64)
        return pa.array(micros).view(pa.timestamp("us", zone)) if micros.min() != NOT_A_TIME else None
    return None
