"""How Spark coerces a row UDF's result to the declared type: the cases that are certain.

A type is a tuple of its name and parameters. What comes out is None, a number, a text, a tuple for a struct,
or a list, of pairs for a map. Any other case is replayed, and so goes through PySpark's own conversion.
"""

import decimal
from typing import Any

from .decimals import Decimal, Quotient
from .declare import model, native
from .durations import Timedelta
from .numbers import POWERS_OF_TEN, is_finite
from .objects import NoneType
from .times import Date, DateTime, Time

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}


def fits(value: int, bits: int) -> Any:
    return bits == 64 or native.within(value, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


def wrapped(value: int, bits: int) -> Any:
    return native.wrapping("ShiftLeft", value, 64 - bits) >> (64 - bits)


def exact_float(value: int, name: str) -> Any:
    """Arrow refuses an int that is too large for every int of its size to be a float."""
    limit = 2**24 if name == "float" else 2**53
    return float(value) if native.within(value, -limit, limit) else native.replay()


def to_float(value: float, name: str) -> Any:
    return native.unary("RoundToSingle", value) if name == "float" else value


def coerced(value: Any, kind: tuple[Any, ...], is_nullable: bool, scalar: Any) -> Any:
    if value is None:
        return None if is_nullable else native.replay()
    name = kind[0]
    if name == "array":
        is_listed = isinstance(value, list) or (isinstance(value, tuple) and scalar is _pickled_scalar)
        return [coerced(item, kind[1], kind[2], scalar) for item in value] if is_listed else native.replay()
    if name == "map":
        if not isinstance(value, dict):
            native.replay()
        return [(_key(key, kind[1], scalar), coerced(item, kind[2], kind[3], scalar)) for key, item in value.items()]
    if name == "struct":
        return native.for_each_type(lambda one: _struct(one, kind[1], scalar), value)
    return native.for_each_type(lambda one: scalar(one, kind), value)


def _key(key: Any, kind: tuple[Any, ...], scalar: Any) -> Any:
    key = coerced(key, kind, False, scalar)
    return native.replay() if key is None else key


def _struct(value: Any, fields: tuple[Any, ...], scalar: Any) -> Any:
    if isinstance(value, dict):
        values: Any = [value.get(field[0]) for field in fields]
    elif isinstance(value, tuple) or (isinstance(value, list) and scalar is _pickled_scalar):
        values = value if len(value) == len(fields) else native.replay()
    else:
        values = [native.instance_attribute(value, field[0]) for field in fields]
    return tuple([coerced(values[at], fields[at][1], fields[at][2], scalar) for at in native.positions(fields)])


def exact_scalar(value: Any, kind: tuple[Any, ...], zone: str, rounding: str) -> Any:
    """Coerce a value whose Python type is the declared one's own."""
    name = kind[0]
    if name == "decimal" and isinstance(value, (Decimal, Quotient)):
        digits = value._rounded(-kind[2], rounding)._scaled(-kind[2])
        return digits if kind[1] > 18 or abs(digits) < POWERS_OF_TEN[kind[1]] else native.replay()
    if name in INTEGER_BITS and type(value) is int and fits(value, INTEGER_BITS[name]):
        return value
    if name in ("float", "double") and type(value) is float:
        return to_float(value, name)
    if type(value) is (str if name == "string" else bytes if name == "binary" else bool if name == "boolean" else None):
        return value
    if name == "date" and isinstance(value, Date):
        return value._days if type(value) is Date or value.tzinfo is None else native.replay()
    if name == "timestamp" and isinstance(value, DateTime):
        return (
            value._instant if value.tzinfo is not None or zone == "process" else native.to_instant(zone, value._micros)
        )
    if name == "timestamp_ntz" and isinstance(value, DateTime) and value.tzinfo is None:
        return value._micros
    if name == "interval" and isinstance(value, Timedelta):
        return value._micros
    if name == "time" and isinstance(value, Time) and kind[1] >= 6:
        return value._micros * 1000
    return native.replay()


def _arrow_scalar(value: Any, kind: tuple[Any, ...]) -> Any:
    name = kind[0]
    if native.has_method(value, "_as_python") and name != "string":
        value = value._as_python(name)
    if name == "string":
        return ("true" if value else "false") if isinstance(value, bool) else str(value)
    if name in ("float", "double") and type(value) is int:
        return exact_float(value, name)
    if name in INTEGER_BITS and type(value) is float:
        value = int(value) if abs(value) < 2**53 else native.replay()
    return exact_scalar(value, kind, "process", decimal.ROUND_HALF_EVEN)


def _cast_column(value: Any, name: str) -> Any:
    """Where Arrow refuses the values, PySpark casts the column, which is certain only if all are of one type."""
    if name == "boolean" and native.is_always(value, (int, NoneType)):
        return None if value is None else value != 0
    if not native.is_always(value, (str, NoneType)) or value is None:
        return value
    if name in INTEGER_BITS:
        number = native.plain_int(value)
        return native.replay() if number is None or value.startswith("+") else number
    if name == "double":
        number = native.parse_float(value) if native.all_in(value, "-.09eeffiinn") else None
        return native.replay() if number is None or not (is_finite(number) or "inf" in value) else number
    return value


@model("row_result")
def row_result(value: Any, kind: tuple[Any, ...]) -> Any:
    return coerced(_cast_column(value, kind[0]), kind, True, _arrow_scalar)


def _pickled_scalar(value: Any, kind: tuple[Any, ...]) -> Any:
    """The JVM makes a string of anything. It makes NULL of other wrong types, which the workers count."""
    name = kind[0]
    if name in INTEGER_BITS and type(value) is int:
        return wrapped(value, INTEGER_BITS[name])
    if name == "string" and isinstance(value, (int, float)):
        # Here Java writes a number as Python does.
        is_plain = isinstance(value, int) or value == 0 or 1e-3 <= abs(value) < 1e7
        return _arrow_scalar(value, kind) if is_plain else native.replay()
    return exact_scalar(value, kind, "process", decimal.ROUND_HALF_UP)


@model("pickled_result")
def pickled_result(value: Any, kind: tuple[Any, ...]) -> Any:
    return coerced(value, kind, True, _pickled_scalar)
