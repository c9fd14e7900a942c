"""Spark's coercion of a row UDF's results to the type that it declared."""

import array as stdlib_array
import decimal
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.conversion import LocalDataToArrowConversion

from firesteel._portable import java_maps
from firesteel._portable.basics import Settings, arrow_type, error

INTEGER_BITS = {types.ByteType: 8, types.ShortType: 16, types.IntegerType: 32, types.LongType: 64}
# `toInternal` turns values of these types into counts.
COUNTED = (types.DatetimeType, types.DayTimeIntervalType)


def row_results(results: Iterable[Any], declared: types.DataType, settings: Settings, *, pickled: bool) -> pa.Array:
    if pickled:
        coerced = [_coerce(declared.toInternal(result), declared) for result in results]
        return pa.array(coerced, arrow_type(declared._as_nullable()))
    convert = LocalDataToArrowConversion._create_converter(
        declared, int_to_decimal_coercion_enabled=settings.int_to_decimal
    )
    converted = list(map(convert, results))
    try:
        return pa.array(converted, arrow_type(declared))
    except pa.ArrowInvalid:
        return pa.array(converted).cast(arrow_type(declared), safe=settings.safe_casts)


def _coerce(value: Any, wanted: types.DataType) -> Any:
    """What the JVM makes of a pickled value: one of the wrong type becomes NULL."""
    _refuse_numpy(value)
    match wanted, value:
        case _, None:
            return None
        case types.UserDefinedType(), _:
            return _coerce(value, wanted.sqlType())
        case types.StringType(), _:
            return _java_text(value).encode(errors="replace")
        case types.BooleanType(), bool():
            return value
        case _, bool():
            return None
        case types.IntegralType(), int() if -(2**63) <= value < 2**63:
            half = 2 ** (INTEGER_BITS[type(wanted)] - 1)
            return (value + half) % (2 * half) - half
        case _, int() if isinstance(wanted, COUNTED):
            return value
        case types.FloatType() | types.DoubleType(), float():
            return value
        case types.DecimalType(), decimal.Decimal():
            return _rescaled(value, wanted)
        case types.BinaryType(), str() | bytes() | bytearray():
            return value.encode() if isinstance(value, str) else bytes(value)
        case types.ArrayType(), list() | tuple() | stdlib_array.array():
            return [_coerce(element, wanted.elementType) for element in value]
        case types.MapType(), dict():
            entries = java_maps.from_python(value)
            return [(_coerce(key, wanted.keyType), _coerce(item, wanted.valueType)) for key, item in entries]
        case types.VariantType(), dict():
            return value
        case types.StructType(), tuple():
            if len(value) != len(wanted):
                message = f"The schema requires {len(wanted)} fields, but {len(value)} values are provided."
                raise error("STRUCT_ARRAY_LENGTH_MISMATCH", message)
            return tuple(_coerce(member, field.dataType) for member, field in zip(value, wanted, strict=True))
    return None


def _refuse_numpy(value: object) -> None:
    if isinstance(value, np.generic | np.ndarray):
        message = f"A UDF without Arrow cannot return numpy.{type(value).__name__}. Use .tolist(), or useArrow=True."
        raise PickleException(message)


class PickleException(TypeError):  # noqa: N818
    """Named after what Spark raises."""


def _rescaled(value: decimal.Decimal, wanted: types.DecimalType) -> decimal.Decimal:
    context = decimal.Context(prec=wanted.precision, rounding=decimal.ROUND_HALF_UP, traps=[])
    rescaled = value.quantize(decimal.Decimal(1).scaleb(-wanted.scale), context=context)
    if rescaled.is_nan():
        raise error("NUMERIC_VALUE_OUT_OF_RANGE", f"{value} cannot be represented as {wanted.simpleString()}.")
    return rescaled


def _java_text(value: object) -> str:
    _refuse_numpy(value)
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float():
            return _java_float(value)
        case list() | set():
            return f"[{', '.join(map(_java_text, value))}]"
        case dict():
            entries = java_maps.from_python(value)
            return "{" + ", ".join(f"{_java_text(key)}={_java_text(item)}" for key, item in entries) + "}"
    return str(value)


def _java_float(value: float) -> str:
    if not math.isfinite(value):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[repr(value)]
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, exponent = f"{decimal.Decimal(repr(value)).normalize(decimal.Context(prec=17)):E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"
