"""What stands for instructions that are no more than a call."""

from typing import Any

from .declare import model, native
from .mappings import Dict, Values
from .sets import AnySet, Set


@model("iterable")
def iterable(value: Any) -> Any:
    if value is None or isinstance(value, (int, float)):
        raise TypeError
    # From here on, these may not gain or lose an entry.
    return value.__iter__() if isinstance(value, (dict, Values, AnySet)) else value


@model("is_in")
def is_in(item: Any, container: Any) -> bool:
    return bool(native.special("__contains__", (container, item)))


@model("store_item")
def store_item(value: Any, container: Any, key: Any) -> None:
    native.special("__setitem__", (container, key, value))


@model("appended")
def appended(items: Any, item: Any) -> Any:
    return native.appended(items, item)


@model("list_extend")
def list_extend(items: Any, more: Any) -> Any:
    for item in more:
        items = native.appended(items, item)
    return items


@model("set_add")
def set_add(members: Any, item: Any) -> Any:
    return members._with(item)


@model("set_update")
def set_update(members: Any, more: Any) -> Any:
    if isinstance(more, frozenset) and native.is_fixed(members._items) and not members:
        return Set._of_distinct(set, more._items)
    members = native.make(set, (members._items, members._hashes, None))
    for item in more:
        members = members._with(item)
    return members


@model("map_add")
def map_add(entries: Any, key: Any, value: Any) -> Any:
    return entries._with(key, value)


@model("build_dict")
def build_dict(keys_and_values: tuple[Any, ...]) -> Any:
    entries = Dict._empty(dict)
    for at in native.positions(keys_and_values):
        if at % 2:
            entries = entries._with(keys_and_values[at - 1], keys_and_values[at])
    return entries


@model("build_dict_with_keys")
def build_dict_with_keys(values_then_keys: tuple[Any, ...]) -> Any:
    entries, keys = Dict._empty(dict), values_then_keys[-1]
    for at in native.positions(keys):
        entries = entries._with(keys[at], values_then_keys[at])
    return entries


@model("dict_update")
def dict_update(entries: Any, more: Any) -> Any:
    if not isinstance(more, dict):
        native.replay()
    return entries._filled(more)


@model("dict_merge")
def dict_merge(entries: Any, more: Any) -> Any:
    merged = dict_update(dict_update({}, entries), more)
    if len(merged) != len(entries) + len(more):
        native.replay()
    return merged


@model("keyword_pairs")
def keyword_pairs(entries: Any) -> list[Any]:
    return list(entries.items())


@model("convert_field")
def convert_field(value: Any, conversion: str) -> Any:
    if conversion == "":
        return value
    return str(value) if conversion == "s" else repr(value) if conversion == "r" else ascii(value)


@model("format_field")
def format_field(value: Any, specification: str, conversion: str) -> str:
    return format(convert_field(value, conversion), specification)


def _listed(values: Any) -> Any:
    return values._items if isinstance(values, (list, tuple)) else list(values)


@model("unpack")
def unpack(values: Any, count: int) -> Any:
    items = _listed(values)
    if native.length(items) != count:
        raise ValueError
    return native.make(tuple, [native.item(items, at) for at in native.counting(0, count, 1, False)])


@model("unpack_rest")
def unpack_rest(values: Any, before: int, after: int) -> Any:
    items = _listed(values)
    between = native.length(items) - before - after
    if between < 0:
        raise ValueError
    first = [native.item(items, at) for at in native.counting(0, before, 1, False)]
    last = [native.item(items, before + between + at) for at in native.counting(0, after, 1, False)]
    return native.make(tuple, [*first, native.slice(items, before, between), *last])


@model("match_sequence")
def match_sequence(subject: Any) -> bool:
    return isinstance(subject, (list, tuple, range))


@model("match_mapping")
def match_mapping(subject: Any) -> bool:
    return isinstance(subject, dict)


@model("match_keys")
def match_keys(subject: Any, keys: tuple[Any, ...]) -> Any:
    return tuple([subject[key] for key in keys]) if all(key in subject for key in keys) else None


@model("match_class")
def match_class(subject: Any, cls: type, names: tuple[str, ...], positional: int) -> Any:
    if not isinstance(subject, cls):
        return None
    if positional > 1 or (positional and cls not in (bool, int, float, str, bytes, list, tuple, dict, set)):
        native.unsupported("a class pattern with positional attributes")
    if not all(hasattr(subject, name) for name in names):
        return None
    return (subject,) * positional + tuple([getattr(subject, name) for name in names])
