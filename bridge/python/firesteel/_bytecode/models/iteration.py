"""Functions over iterables: the built-in ones, `itertools`, `functools.reduce`, `heapq` and `bisect`."""

import sys
from typing import Any

from .declare import Missing, model, native
from .mappings import Values
from .numbers import as_index, is_finite
from .objects import Iterator, Mapped
from .sequences import Countdown, sorted_positions
from .sets import in_any_order
from .strings import Backwards, Characters
from .syntax import iterable as checked

ENDLESS = range(2**62)
COMPENSATES_FLOATS = sys.version_info >= (3, 12)
COMPENSATES_INTS = sys.version_info >= (3, 14)


@model("Elements")
class Elements:
    """An iterable with one item for each row of a batch, held as the item of the present row."""

    _element: Any
    _reported_class = None

    def __element__(self) -> Any:
        return self._element

    def __bool__(self) -> Any:
        return native.unsupported("the truth of a list over a batch")


@model("builtins.iter")
def iterator(items: Any, /) -> Any:
    return items if isinstance(items, Iterator) else mapped(lambda item: item, items)


class Exhausted:
    """Stands for the item after the last."""


@model("next_in_try")
def next_or_stop(items: Any, default: Any = Missing, /) -> Any:
    """`next`, in a function that catches StopIteration."""
    if not isinstance(items, Iterator):
        native.unsupported("next of this type")
    for item in items:
        return item
    if default is Missing:
        raise StopIteration
    return default


@model("builtins.next")
def next_item(items: Any, default: Any = Missing, /) -> Any:
    item = next_or_stop(items, Exhausted if default is Missing else default)
    # On its way out, StopIteration would quietly end a `map`, or turn into a RuntimeError in a generator.
    return native.replay() if item is Exhausted else item


@model("builtins.reversed")
def backwards(items: Any, /) -> Any:
    return native.special("__reversed__", (items,))


@model("builtins.enumerate")
def numbered(iterable: Any, start: Any = 0) -> Any:
    return _numbered(checked(iterable), as_index(start))


def _numbered(items: Any, number: int) -> Any:
    # No row runs long enough to count from there past 64 bits.
    if number > 1 << 62:
        native.replay()
    for item in items:
        yield number, item
        number = native.wrapping("Add", number, 1)


@model("builtins.map")
def mapped(function: Any, items: Any, /, *more: Any) -> Any:
    if more:
        return (function(*row) for row in zip(items, *more))
    if isinstance(items, (list, tuple, range, str, bytes, Mapped)):
        return Mapped(function, items)
    return (function(item) for item in items)


@model("builtins.filter")
def filtered(test: Any, items: Any, /) -> Any:
    return (item for item in items if (item if test is None else test(item)))


class Computed:
    """A sequence whose items are made as they are read."""

    _function: Any
    _sequence: Any

    def __len__(self) -> int:
        return len(self._sequence)

    def __getitem__(self, at: int) -> Any:
        return self._function(self._sequence[at])


def _by_position(items: Any) -> Any:
    """Return a sequence that gives what iterating would, and no sooner, or else an iterator."""
    if isinstance(items, (list, tuple, range, Countdown)):
        return items
    if isinstance(items, Mapped):
        return native.make(Computed, (items._function, _by_position(items._taken())))
    if isinstance(items, (dict, Values)):
        view = items.keys() if isinstance(items, dict) else items
        return native.make(Computed, (view._at, view._dict._positions()))
    if isinstance(items, str) and native.is_ascii(items):
        return native.make(Characters, (items,))
    return list(items) if isinstance(items, (str, bytes, Backwards)) else iterator(items)


@model("builtins.zip")
def zipped(first: Any, /, *others: Any, strict: bool = False) -> Any:
    """A loop can follow only one iterator, so the other arguments are read by position."""
    if native.has_method(first, "__element__"):
        return native.make(Elements, (tuple([column.__element__() for column in (first, *others)]),))
    others = tuple([_by_position(other) for other in others])
    for at in native.positions(others):
        if isinstance(others[at], Iterator):
            before, after = (_by_position(first), *others[:at]), others[at + 1 :]
            if strict or any(isinstance(other, Iterator) for other in (*before, *after)):
                native.unsupported("zip of these iterators")
            return _zipped(_rows_up_to(before, others[at]), after, False)
    return _zipped(((item,) for item in first), others, strict)


def _row(sequences: tuple[Any, ...], at: int) -> Any:
    row: list[Any] = []
    for sequence in sequences:
        if at >= len(sequence):
            return None
        row = native.appended(row, sequence[at])
    return native.make(tuple, row)


def _rows_up_to(before: tuple[Any, ...], items: Any) -> Any:
    """Zip, taking nothing more from `items` once a sequence before it has ended."""
    if (row := _row(before, 0)) is None:
        return
    for at, item in enumerate(items, 1):
        yield *row, item
        if (row := _row(before, at)) is None:
            return


def _zipped(starts: Any, others: tuple[Any, ...], strict: bool) -> Any:
    at = 0
    for start in starts:
        row = [*start]
        for other in others:
            if at >= len(other):
                return native.replay() if strict else None
            row = native.appended(row, other[at])
        yield native.make(tuple, row)
        at += 1
    if strict and any(len(other) != at for other in others):
        native.replay()


@model("builtins.any")
def any_true(items: Any, /) -> bool:
    for item in in_any_order(items):
        if item:
            return True
    return False


@model("builtins.all")
def all_true(items: Any, /) -> bool:
    for item in in_any_order(items):
        if not item:
            return False
    return True


@model("builtins.sum")
def total(items: Any, /, start: Any = 0) -> Any:
    """Follow CPython's three stages: ints, then floats, then any type. Each has variables of its own."""
    if start is None or isinstance(start, (str, bytes)):
        native.replay()
    whole, real, error, is_real, other = 0, 0.0, 0.0, type(start) is float, None
    if type(start) is int:
        whole, real = start, float(start)
    elif is_real:
        real = start
    else:
        other = start
    for item in items:
        if other is not None or not isinstance(item, (int, float)):
            if item is None and other is None:
                raise TypeError
            other = (other if other is not None else _corrected(real, error) if is_real else whole) + item
        elif isinstance(item, int) and not is_real:
            whole += item
            real = float(whole)
        else:
            following = real + item
            if COMPENSATES_FLOATS and is_real and (COMPENSATES_INTS or isinstance(item, float)):
                is_larger = abs(real) >= abs(float(item))
                error += native.select(is_larger, (real - following) + item, (item - following) + real)
            real, is_real = following, True
    return other if other is not None else _corrected(real, error) if is_real else whole


def _corrected(real: float, error: float) -> float:
    return real + error if error != 0 and is_finite(error) else real


def _extreme(arguments: tuple[Any, ...], key: Any, default: Any, is_largest: bool) -> Any:
    if len(arguments) != 1 and (not arguments or default is not Missing):
        raise TypeError
    items = arguments if len(arguments) > 1 else arguments[0]
    best = None
    for item in items if key is not None else in_any_order(items):
        rank = item if key is None else key(item)
        if best is None or (rank > best[0] if is_largest else rank < best[0]):
            best = rank, item
    if best is None and default is Missing:
        raise ValueError
    return default if best is None else best[1]


@model("builtins.min")
def least(*arguments: Any, key: Any = None, default: Any = Missing) -> Any:
    return _extreme(arguments, key, default, False)


@model("builtins.max")
def greatest(*arguments: Any, key: Any = None, default: Any = Missing) -> Any:
    return _extreme(arguments, key, default, True)


@model("builtins.sorted")
def in_order(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    items = list(iterable if key is not None else in_any_order(iterable))
    return [native.item(items, at) for at in sorted_positions(items, key, reverse)]


largest = model("heapq.nlargest")(lambda n, iterable, key=None: _first(n, iterable, key, True))
smallest = model("heapq.nsmallest")(lambda n, iterable, key=None: _first(n, iterable, key, False))


def _first(count: int, items: Any, key: Any, is_reversed: bool) -> list[Any]:
    return sorted(items, key=key, reverse=is_reversed)[:count] if count > 0 else native.replay()


@model("functools.reduce")
def reduced(function: Any, items: Any, initial: Any = Missing, /) -> Any:
    for item in items:
        initial = item if initial is Missing else function(initial, item)
    if initial is Missing:
        raise TypeError
    return initial


def _bisect(items: Any, goes_right: Any, low: int, high: Any) -> int:
    high = len(items) if high is None else high
    if low < 0 or high < 0:
        native.replay()
    while low < high:
        middle = (low + high) // 2
        if goes_right(items[middle]):
            low = middle + 1
        else:
            high = middle
    return low


@model("bisect.bisect_right")
def bisect_right(a: Any, x: Any, lo: int = 0, hi: Any = None) -> int:
    return _bisect(a, lambda item: not x < item, lo, hi)


@model("bisect.bisect_left")
def bisect_left(a: Any, x: Any, lo: int = 0, hi: Any = None) -> int:
    return _bisect(a, lambda item: item < x, lo, hi)


@model("itertools.chain")
class Chain:
    def __new__(cls, *iterables: Any) -> Any:
        return Chain.from_iterable(iterables)

    @staticmethod
    def from_iterable(iterables: Any, /) -> Any:
        return (item for items in iterables for item in items)


@model("itertools.count")
def count(start: int = 0, step: int = 1) -> Any:
    if type(start) is not int or type(step) is not int:
        native.unsupported("a count of this type")
    return Mapped(lambda at: start + at * step, ENDLESS)


@model("itertools.repeat")
def repeated(object: Any, times: Any = Missing) -> Any:
    return Mapped(lambda _: object, ENDLESS if times is Missing else range(times))


@model("itertools.cycle")
def cycled(items: Any, /) -> Any:
    if not isinstance(checked(items), (list, tuple, range, str)):
        native.unsupported("a cycle of this type")
    saved = list(items)

    def item(at: int) -> Any:
        # CPython copies each item only as the first round comes to it.
        is_changed = isinstance(items, list) and native.is_growing(items) and at <= len(saved) and items != saved
        return native.replay() if is_changed else saved[at % len(saved)]

    return Mapped(item, ENDLESS) if saved else native.replay()


@model("itertools.islice")
def sliced(items: Any, *bounds: Any) -> Any:
    chosen = slice(*bounds)
    start, stop, step = chosen.start or 0, chosen.stop, 1 if chosen.step is None else chosen.step
    if start < 0 or step < 1 or (stop is not None and stop <= start):
        native.replay()
    for at, item in enumerate(items):
        if at >= start and (at - start) % step == 0:
            yield item
        if stop is not None and at + 1 >= stop:
            return


@model("itertools.accumulate")
def accumulated(iterable: Any, func: Any = None) -> Any:
    running: Any = Missing
    for item in iterable:
        running = item if running is Missing else running + item if func is None else func(running, item)
        yield running


@model("itertools.pairwise")
def pairs(items: Any, /) -> Any:
    previous: Any = Missing
    for item in items:
        if previous is not Missing:
            yield previous, item
        previous = item


@model("itertools.takewhile")
def taken_while(test: Any, items: Any, /) -> Any:
    for item in items:
        if not test(item):
            return
        yield item


@model("itertools.starmap")
def mapped_over_rows(function: Any, rows: Any, /) -> Any:
    return (function(*row) for row in rows)


@model("itertools.compress")
def compressed(data: Any, selectors: Any) -> Any:
    return (item for item, is_selected in zip(data, selectors) if is_selected)


@model("itertools.product")
def product(*iterables: Any, repeat: int = 1) -> Any:
    return _choices(tuple([list(items) for items in iterables]) * repeat, (), lambda chosen, at: True)


@model("itertools.combinations")
def combinations(iterable: Any, r: int) -> Any:
    return (
        _choices((list(iterable),) * r, (), lambda chosen, at: not chosen or at > chosen[-1])
        if r >= 0
        else native.replay()
    )


@model("itertools.permutations")
def permutations(iterable: Any, r: int) -> Any:
    return _choices((list(iterable),) * r, (), lambda chosen, at: at not in chosen) if r >= 0 else native.replay()


def _choices(pools: tuple[Any, ...], chosen: tuple[int, ...], is_allowed: Any) -> Any:
    """Yield an item of each pool, for every allowed choice of positions that starts with `chosen`."""
    if not native.is_constant(len(pools)):
        native.unsupported("combinations whose size is not known")
    if len(chosen) == len(pools):
        yield tuple([native.item(pools[level], chosen[level]) for level in native.positions(pools)])
        return
    for at in range(len(pools[len(chosen)])):
        if is_allowed(chosen, at):
            for choice in _choices(pools, (*chosen, at), is_allowed):
                yield choice


@model("itertools.zip_longest")
def zipped_longest(first: Any, /, *others: Any, fillvalue: Any = None) -> Any:
    columns = tuple([_by_position(items) for items in (first, *others)])
    if any(isinstance(column, Iterator) for column in columns):
        native.unsupported("zip_longest of this iterator")
    return _zipped_longest(columns, tuple([len(column) for column in columns]), fillvalue)


def _zipped_longest(columns: tuple[Any, ...], lengths: tuple[int, ...], fill: Any) -> Any:
    for at in range(max(lengths) + 1):
        if tuple([len(column) for column in columns]) != lengths:
            native.replay()
        if at < max(lengths):
            yield tuple([column[at] if at < len(column) else fill for column in columns])
