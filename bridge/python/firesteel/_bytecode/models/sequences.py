"""Lists, tuples, Rows, ranges and slices."""

from typing import Any

from .declare import Missing, model, native
from .numbers import as_index, larger, smaller
from .objects import Mapped, Ordered, equal

MAX_SPLICED_IN_LOOP = 1000
ROW_NAMES = type("Row", (tuple,), dict.fromkeys(["asDict", "__fields__", "__dict__", "__call__"]))


def same(x: Any, y: Any) -> Any:
    """Compare as containers do, which take an object to equal itself. Only a NaN can tell."""
    if isinstance(x, float) and isinstance(y, float) and x != x and y != y:
        native.replay()
    return x == y


def position(items: Any, wanted: Any) -> Any:
    """Return the first position of `wanted`, or -1."""
    if native.is_indexed(items) and (wanted is None or isinstance(wanted, (str, int, float))):
        return confirmed(items, native.table_position(items, native.hash_of(wanted)), wanted)
    for at in native.positions(items):
        if same(native.item(items, at), wanted):
            return at
    return -1


def confirmed(items: Any, at: int, wanted: Any) -> int:
    """Check a position that was found by hash."""
    if at >= 0 and not native.item(items, at) == wanted:
        native.replay()
    return at


def checked_index(index: Any, length: int) -> Any:
    index = as_index(index)
    index = native.select(index < 0, native.wrapping("Add", index, length), index)
    if index < 0 or index >= length:
        raise IndexError
    return index


def shown_items(items: Any) -> str:
    if native.is_json(items):
        native.unsupported("the text of a list or dict from JSON")
    return ", ".join(repr(item) for item in items)


def _check_totally_ordered(rank: Any) -> None:
    """Any two stable sorts agree only on values that are."""
    if (
        (isinstance(rank, float) and rank != rank)
        or isinstance(rank, (set, frozenset))
        or native.has_method(rank, "astype")
    ):
        native.replay()
    if isinstance(rank, (tuple, list)):
        if native.is_json(rank):
            native.replay()
        for part in rank:
            _check_totally_ordered(part)


def sorted_positions(items: list[Any], key: Any, reverse: Any) -> Any:
    ranks = items if key is None else [key(item) for item in items]
    is_reversed = as_index(reverse) != 0 if reverse is not None else native.replay()
    for rank in ranks:
        _check_totally_ordered(rank)

    def goes_before(later: int, earlier: int) -> Any:
        x, y = native.item(ranks, later), native.item(ranks, earlier)
        return y < x if is_reversed else x < y

    return native.sorted_positions(len(items), goes_before)


@model("copied_range")
def copied_range(items: Any, start: int, length: int) -> list[Any]:
    return [native.item(items, at) for at in native.counting(start, start + length, 1, False)]


@model("builtins.slice")
class Slice:
    start: Any
    stop: Any
    step: Any

    def __new__(cls, first: Any, stop: Any = Missing, step: Any = None, /) -> Any:
        return native.make(cls, (None, first, None) if stop is Missing else (first, stop, step))

    def indices(self, length: int) -> tuple[int, int, int]:
        step = 1 if self.step is None else as_index(self.step)
        if step == 0:
            raise ValueError
        low = native.select(step < 0, -1, 0)
        high = length + low

        def clamped(bound: Any, default: int) -> Any:
            if bound is None:
                return default
            bound = as_index(bound)
            return native.select(bound < 0, larger(native.wrapping("Add", bound, length), low), smaller(bound, high))

        start = clamped(self.start, native.select(step < 0, high, low))
        return start, clamped(self.stop, native.select(step < 0, low, high)), step


class Countdown:
    """The positions below a length, from the last."""

    _length: int

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: int) -> int:
        return self._length - 1 - at

    def __iter__(self) -> Any:
        return native.counting(self._length - 1, -1, -1, False)


class Sequence(Ordered):
    """What lists and tuples share. `_like` makes one of the same kind from a new list."""

    @property
    def _items(self) -> Any:
        return self

    def __len__(self) -> Any:
        return native.length(self._items)

    def __iter__(self) -> Any:
        items = self._items
        for at in native.positions(items):
            yield native.item(items, at)

    def __reversed__(self) -> Any:
        items = self._items

        def item(at: int) -> Any:
            is_gone = native.is_growing(items) and at >= native.length(items)
            return native.replay() if is_gone else native.item(items, at)

        return Mapped(item, native.make(Countdown, (native.length(items),)))

    def __getitem__(self: Any, index: Any) -> Any:
        items = self._items
        if not isinstance(index, slice):
            return native.item(items, checked_index(index, native.length(items)))
        start, stop, step = index.indices(native.length(items))
        if index.step is None:
            return self._like(native.slice(items, start, larger(stop - start, 0)))
        return self._like([native.item(items, at) for at in range(start, stop, step)])

    def __contains__(self, wanted: Any) -> Any:
        return position(self._items, wanted) >= 0

    def __add__(self: Any, other: Any) -> Any:
        if not self._is_like(other):
            return NotImplemented
        if native.in_loop() and len(self) + len(other) > MAX_SPLICED_IN_LOOP:
            native.replay()
        return self._like([*self, *other])

    def __mul__(self: Any, times: Any) -> Any:
        if not isinstance(times, int):
            return NotImplemented
        return self._like([item for _ in range(times if self else 0) for item in self])

    __rmul__ = __mul__

    def _compare(self: Any, other: Any, test: Any) -> Any:
        if not self._is_like(other):
            return NotImplemented
        own, others = self._items, other._items
        if native.is_json(own) and native.is_json(others):
            native.unsupported("a comparison of two lists from JSON")
        if test is equal and native.length(own) != native.length(others):
            return False
        for at in native.positions(own):
            if at >= native.length(others):
                break
            x, y = native.item(own, at), native.item(others, at)
            if not same(x, y):
                return test is not equal and test(x, y)
        return test(native.length(own), native.length(others))

    def index(self, wanted: Any, /) -> Any:
        at = position(self._items, wanted)
        if at < 0:
            raise ValueError
        return at

    def count(self, wanted: Any, /) -> int:
        found = 0
        for item in self:
            found += same(item, wanted)
        return found


@model("builtins.list", real=list)
class List(Sequence):
    def __new__(cls, items: Any = (), /) -> Any:
        if isinstance(items, list):
            return native.slice(items, 0, native.length(items))
        return [item for item in items]

    def _like(self, items: list[Any]) -> list[Any]:
        return items

    def _is_like(self, other: Any) -> bool:
        return isinstance(other, list)

    def __repr__(self) -> str:
        return f"[{shown_items(self)}]"

    def __setitem__(self: Any, index: Any, item: Any) -> Any:
        if isinstance(index, slice):
            return self._splice(index, item)
        return native.set_item(self, checked_index(index, len(self)), item)

    def __delitem__(self: Any, index: Any) -> Any:
        return self._splice(index, ()) if isinstance(index, slice) else self.pop(index)

    def _splice(self: Any, part: Any, items: Any) -> None:
        if part.step is not None or not isinstance(items, (list, tuple, str)):
            native.unsupported("this change to a slice")
        start, stop, _ = part.indices(len(self))
        rest = [*items, *self[larger(start, stop) :]]
        # What follows the slice is copied, and the copy kept until the row ends.
        if native.in_loop() and len(self) - start > MAX_SPLICED_IN_LOOP:
            native.replay()
        native.shift(self, 0, 0, 0, start)
        self.extend(rest)

    def __iadd__(self: Any, more: Any) -> Any:
        self.extend(more)
        return self

    def append(self, item: Any, /) -> None:
        native.append(self, item)

    def extend(self, more: Any, /) -> None:
        if isinstance(more, list):
            # The list may be extending itself.
            more = more.__iter__()
        for item in more:
            native.append(self, item)

    def insert(self: Any, index: Any, item: Any, /) -> None:
        length = len(self)
        at = slice(as_index(index), None).indices(length)[0]
        native.append(self, item)
        native.shift(self, at + 1, at, length - at, length + 1)
        native.set_item(self, at, item)

    def pop(self: Any, index: Any = -1, /) -> Any:
        at = checked_index(index, len(self))
        item = native.item(self, at)
        native.shift(self, at, at + 1, len(self) - at - 1, len(self) - 1)
        return item

    def remove(self: Any, item: Any, /) -> None:
        self.pop(self.index(item))

    def clear(self) -> None:
        native.shift(self, 0, 0, 0, 0)

    def copy(self: Any) -> Any:
        return list(self)

    def reverse(self: Any) -> None:
        for at, item in enumerate(self[::-1]):
            native.set_item(self, at, item)

    def sort(self: Any, *, key: Any = None, reverse: Any = False) -> None:
        # To `key`, the list is empty.
        items = self.copy()
        self.clear()
        try:
            order = sorted_positions(items, key, reverse)
        except Exception:
            native.replay()
        if self:
            native.replay()
        for at in order:
            native.append(self, native.item(items, at))


@model("builtins.tuple", real=tuple)
class Tuple(Sequence):
    _hashes_by_fields = True

    def __new__(cls, items: Any = (), /) -> Any:
        return items if isinstance(items, tuple) and type(items) is tuple else _as_tuple(list(items))

    def _like(self, items: list[Any]) -> Any:
        return _as_tuple(items)

    def _is_like(self, other: Any) -> bool:
        return isinstance(other, tuple)

    def __repr__(self: Any) -> str:
        return f"({shown_items(self)}{',' if len(self) == 1 else ''})"


def _as_tuple(items: list[Any]) -> Any:
    return native.make(tuple, items) if native.is_fixed(items) else native.make(LongTuple, (items,))


@model("LongTuple")
class LongTuple(Tuple):
    """A tuple whose length is large or not known, as a list that nothing changes."""

    _list: list[Any]
    _hashes_by_fields = False
    _reported_class = tuple

    @property
    def _items(self) -> Any:
        return self._list


def _shown_fields(name: str, names: Any, values: Any) -> str:
    return f"{name}({', '.join([f'{names[at]}={native.item(values, at)!r}' for at in native.positions(names)])})"


@model("NamedTuple")
class NamedTuple(Tuple):
    def __new__(cls: Any, *values: Any, **named: Any) -> Any:
        names, defaults = cls._fields, cls._defaults
        if len(values) > len(names) or any(name not in names[len(values) :] for name in named):
            raise TypeError
        fields = [*values]
        for name in names[len(values) :]:
            from_end = names.index(name) - len(names)
            if name not in named and -from_end > len(defaults):
                raise TypeError
            fields = native.appended(fields, named[name] if name in named else defaults[from_end])
        return native.make(cls, fields)

    def __repr__(self: Any) -> str:
        return _shown_fields(type(self).__name__, self._fields, self)

    def _asdict(self: Any) -> dict[str, Any]:
        return dict(zip(self._fields, self))

    def _replace(self: Any, **changes: Any) -> Any:
        return (
            type(self)(**{**self._asdict(), **changes}) if all(n in self._fields for n in changes) else native.replay()
        )


@model("pyspark.sql.types.Row", real=ROW_NAMES)
class Row(Tuple):
    def __new__(cls, **fields: Any) -> Any:
        if not fields or not native.is_fixed(fields._keys):
            native.unsupported("a Row whose names are not known")
        return native.make_row(tuple(fields), tuple(fields.values()))

    @property
    def __fields__(self) -> list[str]:
        return list(native.field_names(self))

    def __getattr__(self, name: str) -> Any:
        at = position(native.field_names(self), name)
        if at < 0:
            raise AttributeError
        return native.item(self, at)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (int, slice)):
            return Sequence.__getitem__(self, key)
        at = position(native.field_names(self), key)
        return native.item(self, at) if at >= 0 else native.replay()

    def __contains__(self, name: Any) -> Any:
        return name in native.field_names(self)

    def __repr__(self) -> str:
        return _shown_fields("Row", native.field_names(self), self)

    def asDict(self: Any, recursive: bool = False) -> dict[str, Any]:
        return dict(zip(native.field_names(self), map(_without_rows, self) if recursive else self))


def _without_rows(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(True)
    if isinstance(value, list):
        return [_without_rows(item) for item in value]
    return {key: _without_rows(item) for key, item in value.items()} if isinstance(value, dict) else value


@model("builtins.range", real=range)
class Range:
    start: int
    stop: int
    step: int

    def __new__(cls, first: Any, stop: Any = Missing, step: Any = 1, /) -> Any:
        start, stop, step = (0, first, 1) if stop is Missing else (first, stop, step)
        bounds = as_index(start), as_index(stop), as_index(step)
        if step == 0:
            raise ValueError
        return native.make(cls, bounds)

    def __iter__(self) -> Any:
        # Counting must not wrap on its way past the stop, and this replays the row if it would.
        _ = self.stop + (self.step - native.select(self.step > 0, 1, -1))
        return native.counting(self.start, self.stop, self.step, True)

    def __len__(self) -> Any:
        return larger(-((self.start - self.stop) // self.step), 0)

    def __reversed__(self) -> Any:
        return iter(range(self.start + (len(self) - 1) * self.step, self.start - self.step, -self.step))

    def __getitem__(self, index: Any) -> Any:
        return self.start + checked_index(index, len(self)) * self.step

    def __contains__(self, value: Any) -> Any:
        if not isinstance(value, (int, float)):
            return False if value is None or isinstance(value, str) else native.replay()
        is_inside = self.start <= value < self.stop if self.step > 0 else self.stop < value <= self.start
        return is_inside and value == int(value) and (int(value) - self.start) % self.step == 0
