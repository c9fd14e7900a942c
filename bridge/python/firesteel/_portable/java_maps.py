"""The order of a map's entries around a UDF without Arrow, which on Spark passes through a `java.util.HashMap`.

`java_maps.rs` orders whole columns in the same way, where firesteel is sure to be installed.
"""

import struct
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from pyspark.sql import types

Entry = tuple[Any, Any]


def to_python(value: Any, kind: types.DataType) -> Any:
    """An argument with its dicts, at any depth, in the order in which Spark pickles them."""
    if value is None or not types._has_type(kind, types.MapType):
        return value
    if isinstance(kind, types.ArrayType):
        return [to_python(element, kind.elementType) for element in value]
    if isinstance(kind, types.StructType):
        members = [to_python(member, field.dataType) for member, field in zip(value, kind, strict=True)]
        return types._create_row(kind.names, members)
    assert isinstance(kind, types.MapType)
    keys = kind.keyType
    entries = _by_bucket(value.items(), _grown(len(value)), lambda key: _hash_code(keys.toInternal(key), keys))
    return {key: to_python(item, kind.valueType) for key, item in entries}


def from_python(result: dict[Any, Any]) -> list[Entry]:
    """A dict's entries as the JVM has them: it gathers them last to first in one map, and copies that into another."""
    gathered = _by_bucket(reversed(result.items()), max(_grown(len(result)), 16), _hash_code)
    return _by_bucket(gathered, _power_of_two(len(result) * 4 // 3 + 1), _hash_code)


def _by_bucket(entries: Iterable[Entry], buckets: int, hash_code: Callable[[Any], int]) -> list[Entry]:
    def bucket(entry: Entry) -> int:
        code = hash_code(entry[0]) % 2**32
        return (code ^ code >> 16) % buckets

    return sorted(entries, key=bucket)


def _grown(size: int) -> int:
    """The buckets of a map that has grown to stay at most three quarters full."""
    return _power_of_two(-(-size * 4 // 3))


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def _hash_code(key: object, kind: types.DataType | None = None) -> int:
    """Java's `hashCode` of a key of this type, or else of what the unpickler makes of it."""
    match key:
        case bool():
            return 1231 if key else 1237
        case str():
            units = memoryview(key.encode("utf-16", "surrogatepass")).cast("H")[1:]
            return reduce(lambda code, unit: (31 * code + unit) % 2**32, units, 0)
        case float() if isinstance(kind, types.FloatType):
            return int.from_bytes(struct.pack(">f", key))
        case float():
            return _folded(int.from_bytes(struct.pack(">d", key)))
        case int() if kind and not isinstance(
            kind, types.IntegerType | types.ShortType | types.ByteType | types.DateType
        ):
            return _folded(key)
        case int():
            return key if -(2**31) <= key < 2**31 else _folded(key)
    return 0


def _folded(bits: int) -> int:
    return bits ^ bits >> 32
