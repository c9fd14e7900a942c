"""Takes captured values apart into the fields of the models that stand for them."""

import collections
import datetime
import functools
import re
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

# A longer tuple is searched and indexed as a table, and not item by item.
MAX_SHORT_TUPLE = 32
TUPLE_BEHAVIOUR = re.compile("__(new|init|iter|len|getitem|contains|hash|eq|ne|[lg][te])__")
EPOCH = datetime.datetime(1970, 1, 1)
MICROSECOND = datetime.timedelta(microseconds=1)

# A model's name, a named tuple's class, a Row's field names, or None where one plain value stands in.
Record = tuple[Any, Sequence[Any]]


def as_record(value: Any) -> Record | None:
    kind = type(value)
    convert = _BY_TYPE.get(kind) or _BY_NAME.get((kind.__module__.partition(".")[0], kind.__name__))
    if convert:
        return convert(value)
    return (kind, value) if is_named_tuple(kind) else None


def is_named_tuple(cls: type) -> bool:
    """Whether it is one that is made, read and compared as any tuple is."""
    if not (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return False
    own = [vars(base) for base in cls.__mro__ if base not in (tuple, object)]
    changed = {name for members in own for name in members if not (name == "__new__" and "_fields" in members)}
    return not any(map(TUPLE_BEHAVIOUR.fullmatch, changed))


def _tuple(value: tuple[Any, ...]) -> Record:
    return ("builtins.tuple", value) if len(value) <= MAX_SHORT_TUPLE else ("LongTuple", [list(value)])


def _dict(model: str, value: dict[Any, Any], *more: Any) -> Record:
    return model, [list(value), list(value.values()), None, *more]


def _datetime(value: datetime.datetime) -> Record | None:
    if value.fold:
        return None
    return "datetime.datetime", [(value.replace(tzinfo=None) - EPOCH) // MICROSECOND, value.tzinfo]


def _time(value: datetime.time) -> Record | None:
    if value.tzinfo or value.fold:
        return None
    return "datetime.time", [(datetime.datetime.combine(EPOCH, value) - EPOCH) // MICROSECOND]


def _timezone(value: datetime.timezone) -> Record | None:
    offset = value.utcoffset(None)
    is_named = value.tzname(None) != datetime.timezone(offset).tzname(None)
    return None if is_named else ("datetime.timezone", [offset // MICROSECOND])


def _decimal(value: Any) -> Record | None:
    if not value.is_finite():
        return None
    sign, digits, exponent = value.as_tuple()
    return "decimal.Decimal", [bool(sign), int("".join(map(str, digits))), exponent]


def _row(value: Any) -> Record | None:
    return (tuple(value.__fields__), value) if "__fields__" in vars(value) else None


def _pandas_timestamp(value: Any) -> Record | None:
    is_plain = value.tzinfo is None and value.nanosecond == 0
    return ("pandas.Timestamp", [(value.to_pydatetime() - EPOCH) // MICROSECOND, None]) if is_plain else None


def _pandas_timedelta(value: Any) -> Record | None:
    return None if value.nanoseconds else ("pandas.Timedelta", [value.to_pytimedelta() // MICROSECOND])


def _numpy_scalar(value: Any) -> Record | None:
    follows_our_promotion = not sys.modules["numpy"].__version__.startswith("1.")
    return ("NumpyScalar", [value.item(), value.dtype.name]) if follows_our_promotion else None


def _localized_names(value: Any) -> Record:
    return None, [list(value)]


_BY_TYPE: dict[type, Callable[[Any], Record | None]] = {
    tuple: _tuple,
    dict: lambda value: _dict("builtins.dict", value),
    collections.OrderedDict: lambda value: _dict("collections.OrderedDict", value),
    collections.Counter: lambda value: _dict("collections.Counter", value),
    collections.defaultdict: lambda value: _dict("collections.defaultdict", value, value.default_factory),
    set: lambda value: ("builtins.set", [list(value), None, "as listed"]),
    frozenset: lambda value: ("builtins.frozenset", [list(value), None, "as listed"]),
    range: lambda value: ("builtins.range", [value.start, value.stop, value.step]),
    slice: lambda value: ("builtins.slice", [value.start, value.stop, value.step]),
    functools.partial: lambda value: ("functools.partial", [value.func, value.args, tuple(value.keywords.items())]),
    types.MethodType: lambda value: ("functools.partial", [value.__func__, (value.__self__,), ()]),
    re.Pattern: lambda value: ("re.Pattern", [value.pattern, value.flags]),
    re.RegexFlag: lambda value: (None, [int(value)]),
    datetime.date: lambda value: ("datetime.date", [(value - EPOCH.date()).days]),
    datetime.datetime: _datetime,
    datetime.time: _time,
    datetime.timedelta: lambda value: ("datetime.timedelta", [value // MICROSECOND]),
    datetime.timezone: _timezone,
    types.NotImplementedType: lambda _: ("NotImplemented", []),
}
# Types from modules that this one must not import.
_BY_NAME: dict[tuple[str, str], Callable[[Any], Record | None]] = {
    ("decimal", "Decimal"): _decimal,
    **{("numpy", dtype): _numpy_scalar for dtype in ("bool", "int32", "int64", "float32", "float64")},
    ("pyspark", "Row"): _row,
    ("pandas", "Timestamp"): _pandas_timestamp,
    ("pandas", "Timedelta"): _pandas_timedelta,
    ("pandas", "NAType"): lambda _: ("NA", []),
    ("pandas", "NaTType"): lambda _: ("NaT", []),
    ("zoneinfo", "ZoneInfo"): lambda value: ("zoneinfo.ZoneInfo", [value.key]) if value.key else None,
    ("uuid", "UUID"): lambda value: ("uuid.UUID", [value.hex]),
    ("ipaddress", "IPv4Address"): lambda value: ("ipaddress.IPv4Address", [int(value)]),
    ("ipaddress", "IPv4Network"): lambda value: ("ipaddress.IPv4Network", [value.network_address, value.prefixlen]),
    ("calendar", "_localized_day"): _localized_names,
    ("calendar", "_localized_month"): _localized_names,
}
