"""`%` and `str.format`, for constant templates."""

from typing import Any

from .declare import model, native
from .syntax import convert_field

# Each longer text that a loop builds from the last is one more copy kept until the row ends.
MAX_GROWN_SIZE = 4096


@model("concatenate")
def concatenate(parts: tuple[Any, ...]) -> Any:
    text = native.concatenate(parts)
    return native.replay() if native.in_loop() and native.size(text) > MAX_GROWN_SIZE else text


def percent_format(template: str, values: Any) -> Any:
    pieces = native.percent_pieces(template)
    fields = [piece for piece in pieces if not isinstance(piece, str)]
    is_keyed = bool(fields) and fields[0][0] is not None
    if any((key is not None) != is_keyed for key, _, _ in fields) or is_keyed != isinstance(values, dict):
        native.unsupported("this use of %")
    if not is_keyed:
        values = values if isinstance(values, tuple) else (values,)
        if len(values) != len(fields):
            native.replay()
    parts: list[str] = []
    used = 0
    for piece in pieces:
        if not isinstance(piece, str):
            key, conversion, specification = piece
            piece = format(_percent_value(values[key if is_keyed else used], conversion), specification)
            used += 1
        parts = native.appended(parts, piece)
    return concatenate(tuple(parts))


def _percent_value(value: Any, conversion: str) -> Any:
    if conversion in ("s", "r", "a"):
        return convert_field(value, conversion)
    if value is None or isinstance(value, str) or (conversion == "x" and isinstance(value, float)):
        raise TypeError
    return (
        float(value)
        if conversion == "f"
        else int(value)
        if conversion == "d" or isinstance(value, int)
        else native.replay()
    )


def brace_format(template: str, values: Any, named: Any) -> Any:
    parts: list[str] = []
    for piece in native.brace_pieces(template):
        if not isinstance(piece, str):
            name, conversion, specification = piece
            if values is None and isinstance(name, int):
                raise ValueError
            value = named[name] if isinstance(name, str) else values[name]
            piece = format(convert_field(value, conversion), specification)
        parts = native.appended(parts, piece)
    return concatenate(tuple(parts))
