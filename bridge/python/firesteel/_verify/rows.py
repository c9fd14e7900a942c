"""Compare two results as multisets of rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import pyarrow as pa

# Sums differ in their last bits with the order in which they are added up.
RELATIVE_TOLERANCE = 1e-9

Values = tuple[Any, ...]
Entry = tuple[tuple[float, ...], Values]


def unmatched(left: pa.Table, right: pa.Table) -> tuple[list[Values], list[Values]]:
    """The rows of each table that have no partner in the other. Each row is the partner of at most one."""
    if left.equals(right):
        return [], []
    groups: defaultdict[Hashable, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for side, table in enumerate((left, right)):
        columns = [column.to_pylist() for column in table.columns]
        for row in zip(*columns, strict=True) if columns else [()] * table.num_rows:
            floats: list[float] = []
            skeleton = tuple(
                _skeleton(value, kind, floats) for value, kind in zip(row, table.schema.types, strict=True)
            )
            groups[skeleton][side].append((tuple(floats), row))
    only_left: list[Values] = []
    only_right: list[Values] = []
    for lefts, rights in groups.values():
        _pair_off(_without_equals(lefts, rights), _without_equals(rights, lefts), only_left, only_right)
    return only_left, only_right


def _skeleton(value: Any, kind: pa.DataType, floats: list[float]) -> Hashable:
    """`value` with its finite floats moved to `floats`, so that what is left must match exactly."""
    if value is None:
        return None
    if isinstance(value, float):
        if not math.isfinite(value):
            return repr(value)
        floats.append(value)
        return float
    if pa.types.is_map(kind):
        entries = sorted(value, key=lambda entry: repr(entry[0]))
        return tuple((repr(key), _skeleton(item, kind.item_type, floats)) for key, item in entries)
    if pa.types.is_struct(kind):
        return tuple(_skeleton(value[field.name], field.type, floats) for field in kind)
    if isinstance(value, list):
        return tuple(_skeleton(element, kind.value_type, floats) for element in value)
    return value  # type: ignore[no-any-return]


def _without_equals(entries: Iterable[Entry], others: Iterable[Entry]) -> list[Entry]:
    available = Counter(floats for floats, _ in others)
    rest = []
    for entry in entries:
        available[entry[0]] -= 1
        if available[entry[0]] < 0:
            rest.append(entry)
    return sorted(rest, key=_coarse_order, reverse=True)


def _coarse_order(entry: Entry) -> tuple[list[float], tuple[float, ...]]:
    """Sorts by rounded floats first, so that noise in one column does not part rows that the next tells apart."""
    return [float(f"{number:.6g}") for number in entry[0]], entry[0]


def _pair_off(lefts: list[Entry], rights: list[Entry], only_left: list[Values], only_right: list[Values]) -> None:
    while lefts and rights:
        pairs = zip(lefts[-1][0], rights[-1][0], strict=True)
        if all(math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE) for a, b in pairs):
            del lefts[-1], rights[-1]
        elif _coarse_order(lefts[-1]) < _coarse_order(rights[-1]):
            only_left.append(lefts.pop()[1])
        else:
            only_right.append(rights.pop()[1])
    only_left += (row for _, row in lefts)
    only_right += (row for _, row in rights)
