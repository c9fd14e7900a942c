"""`set` and `frozenset`: a list of members in the order they came, and their hashes as for a dict."""

import sys
from typing import Any

from .declare import model, native
from .mappings import find, forget_hash

# From 3.12 on it no longer depends on an address.
NONE_HASH = hash(None) if sys.version_info >= (3, 12) else None
HASH_MODULUS = sys.hash_info.modulus


def in_any_order(items: Any) -> Any:
    """Return what to iterate where the order makes no difference."""
    return items._items if isinstance(items, AnySet) else items


@model("builtins.hash")
def python_hash(value: Any, /) -> Any:
    if isinstance(value, str) and native.setting("hash_seed_is_zero"):
        return native.python_str_hash(value)
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        reduced = native.wrapping("Remainder", int(value), HASH_MODULUS)
        return -2 if reduced == -1 else reduced
    if value is None and NONE_HASH is not None:
        return NONE_HASH
    return native.replay()


class AnySet:
    """`_order` is "as listed" for a captured set, and a token for one filled by `add`, unless that is wanted
    because members are removed too. Otherwise CPython's order is not known."""

    _items: Any
    _hashes: Any
    _order: Any

    def __new__(cls, items: Any = (), /) -> Any:
        # CPython sizes the table ahead for a set or a dict, and copies a set slot by slot.
        order = None if isinstance(items, (AnySet, dict)) else native.token()
        members = native.make(cls, ([], [], order))
        for item in in_any_order(items):
            members = members._with(item)
        return members

    @staticmethod
    def _of_distinct(kind: Any, items: Any) -> Any:
        return native.make(kind, (list(items), [], None))

    def _with(self, item: Any) -> Any:
        """Add to a set that nothing else refers to yet, which with constant members stays a plain value."""
        if native.is_new_constant(self._items, item):
            return native.make(type(self), (native.appended(self._items, item), self._hashes, self._order))
        self._add(item)
        return self

    def _add(self, item: Any) -> None:
        item_hash = native.hash_of(item)
        if find(self._items, self._hashes, item, item_hash) < 0:
            native.append(self._items, item)
            native.append(self._hashes, item_hash)

    def _where(self, test: Any) -> Any:
        return AnySet._of_distinct(type(self), (item for item in self._items if test(item)))

    def __len__(self) -> Any:
        return native.length(self._items)

    def __contains__(self, item: Any) -> Any:
        return find(self._items, self._hashes, item, native.hash_of(item)) >= 0

    def __iter__(self) -> Any:
        items = self._items
        if isinstance(self._order, str):
            return iter(items)
        if self._order is None or native.is_wanted(self._order):
            return self._in_order(range(len(items))) if len(items) < 2 else native.unsupported("the order of this set")
        return self._in_order(native.set_order([hash(item) for item in items]))

    def _in_order(self, order: Any) -> Any:
        """Yield the members at these positions, and replay the row if they change meanwhile."""
        items = self._items
        if native.length(items) != len(order):
            native.replay()
        for at in order:
            item = native.item(items, at)
            yield item
            if native.length(items) != len(order) or (len(order) == 1 and native.item(items, at) != item):
                native.replay()

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, AnySet):
            return NotImplemented if other is None or isinstance(other, (str, int, float, list)) else native.replay()
        return len(self) == len(other) and self.issubset(other)

    def __le__(self, other: Any) -> Any:
        return self.issubset(other) if isinstance(other, AnySet) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return self.issuperset(other) if isinstance(other, AnySet) else NotImplemented

    def __or__(self, other: Any) -> Any:
        return self.union(other) if isinstance(other, AnySet) else NotImplemented

    def __and__(self, other: Any) -> Any:
        return self.intersection(other) if isinstance(other, AnySet) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return self.difference(other) if isinstance(other, AnySet) else NotImplemented

    def __xor__(self, other: Any) -> Any:
        return self.symmetric_difference(other) if isinstance(other, AnySet) else NotImplemented

    def union(self, *others: Any) -> Any:
        members = self.copy()
        for other in others:
            for item in in_any_order(other):
                members._add(item)
        return members

    def intersection(self, other: Any, /) -> Any:
        other = _as_set(other)
        # Of two equal members, such as 1 and 1.0, CPython keeps one by the sizes of the sets.
        if len(other) > len(self):
            return self._where(lambda item: item in other)
        return AnySet._of_distinct(type(self), (item for item in other._items if item in self))

    def difference(self, *others: Any) -> Any:
        excluded = [_as_set(other) for other in others]
        return self._where(lambda item: not any(item in other for other in excluded))

    def symmetric_difference(self, other: Any, /) -> Any:
        other = _as_set(other)
        return self.difference(other).union(other.difference(self))

    def issubset(self, other: Any, /) -> bool:
        other = _as_set(other)
        return all(item in other for item in self._items)

    def issuperset(self, other: Any, /) -> bool:
        return all(item in self for item in in_any_order(other))

    def isdisjoint(self, other: Any, /) -> bool:
        return not any(item in self for item in in_any_order(other))

    def copy(self) -> Any:
        return AnySet._of_distinct(type(self), self._items)


def _as_set(items: Any) -> Any:
    return items if isinstance(items, AnySet) else set(items)


@model("builtins.frozenset", real=frozenset)
class FrozenSet(AnySet):
    pass


@model("builtins.set", real=set)
class Set(AnySet):
    def _lose_order(self) -> None:
        if isinstance(self._order, list) and not native.is_wanted(self._order):
            native.want(self._order)

    def add(self, item: Any, /) -> None:
        self._add(item)

    def update(self, *others: Any) -> None:
        for other in others:
            if isinstance(other, (AnySet, dict)):
                self._lose_order()
            for item in in_any_order(other):
                self._add(item)

    def __ior__(self, other: Any) -> Any:
        if not isinstance(other, AnySet):
            return NotImplemented
        self.update(other)
        return self

    def __isub__(self, other: Any) -> Any:
        return self._become(self - other) if isinstance(other, AnySet) else native.replay()

    def __iand__(self, other: Any) -> Any:
        return self._become(self & other) if isinstance(other, AnySet) else native.replay()

    def _become(self, other: Any) -> Any:
        self._lose_order()
        self._items.clear()
        self._hashes.clear()
        self._items.extend(other._items)
        return self

    def discard(self, item: Any, /) -> None:
        self._lose_order()
        at = find(self._items, self._hashes, item, native.hash_of(item))
        if at >= 0:
            self._items.pop(at)
            forget_hash(self._hashes, at)

    def remove(self, item: Any, /) -> None:
        if item not in self:
            raise KeyError(item)
        self.discard(item)
