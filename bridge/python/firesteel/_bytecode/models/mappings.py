"""`dict` and its kin: a list of keys, a list of values and, once it changes, a list of the keys' hashes."""

import collections
from typing import Any

from .declare import Missing, model, native
from .sequences import confirmed, position, same

# Each removal moves the later entries, and makes the index of the hashes anew.
MAX_SHRINKING_SIZE = 1000


def find(keys: Any, hashes: Any, key: Any, key_hash: int) -> Any:
    """Return the position of `key`, or -1."""
    if hashes is not None and native.is_growing(hashes):
        for at in native.counting(native.length(hashes), native.length(keys), 1, False):
            native.append(hashes, native.hash_of(native.item(keys, at)))
        return confirmed(keys, native.hash_position(hashes, key_hash), key)
    if native.is_indexed(keys):
        return confirmed(keys, native.table_position(keys, key_hash), key)
    return position(keys, key)


def forget_hash(hashes: Any, at: int) -> None:
    """Follow the removal of a key. If the hashes were never needed, there are none to remove."""
    if native.in_loop() and native.length(hashes) > MAX_SHRINKING_SIZE:
        native.replay()
    if at < native.length(hashes):
        hashes.pop(at)


def _entries(source: Any) -> Any:
    if isinstance(source, dict):
        return source.items()
    return native.unsupported("a dict from this mapping") if native.has_method(source, "keys") else source


class Positions:
    """The positions of a dict's entries. The row is replayed if they are read after a key has come or gone."""

    _dict: Any
    _length: int
    _ever_added: int

    def __len__(self) -> int:
        keys, values = self._dict._keys, self._dict._values
        if (native.length(keys) != self._length) | (native.length(values) != self._ever_added):
            native.replay()
        return self._length

    def __getitem__(self, at: int) -> int:
        return at

    def __iter__(self) -> Any:
        self.__len__()
        for at in native.positions(self._dict._keys):
            yield at
            self.__len__()


@model("builtins.dict", real=dict)
class Dict:
    """A removal leaves an unused place at the end of `_values`, whose length so counts the keys ever added."""

    _keys: Any
    _values: Any
    _hashes: Any

    def __new__(cls, source: Any = (), /, **named: Any) -> Any:
        return Dict._filled(Dict._empty(cls), source, named)

    @staticmethod
    def _empty(kind: Any, *more: Any) -> Any:
        return native.make(kind, ([], [], [], *more) if more else ([], [], []))

    def _filled(self: Any, *sources: Any) -> Any:
        for source in sources:
            for key, value in _entries(source):
                self = self._with(key, value)
        return self

    def _with(self: Any, key: Any, value: Any) -> Any:
        """Set an entry of a dict that nothing else refers to yet, which with constant keys stays a plain value."""
        if type(self) is dict and native.is_new_constant(self._keys, key) and native.is_fixed(self._values):
            keys, values = native.appended(self._keys, key), native.appended(self._values, value)
            return native.make(dict, (keys, values, self._hashes))
        self[key] = value
        return self

    def _find(self, key: Any) -> Any:
        return find(self._keys, self._hashes, key, native.hash_of(key))

    def _positions(self) -> Any:
        return native.make(Positions, (self, native.length(self._keys), native.length(self._values)))

    def __len__(self) -> Any:
        return native.length(self._keys)

    def __iter__(self) -> Any:
        return (native.item(self._keys, at) for at in self._positions())

    def __contains__(self, key: Any) -> Any:
        return self._find(key) >= 0

    def __getitem__(self, key: Any) -> Any:
        at = self._find(key)
        return native.item(self._values, at) if at >= 0 else self._missing(key)

    def _missing(self, key: Any) -> Any:
        raise KeyError(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        key_hash = native.hash_of(key)
        at = find(self._keys, self._hashes, key, key_hash)
        if at < 0:
            at = native.length(self._keys)
            native.append(self._keys, key)
            native.append(self._values, value)
            native.append(self._hashes, key_hash)
        native.set_item(self._values, at, value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        if (type(self) is OrderedDict and type(other) is OrderedDict) or native.is_json(self._keys):
            return len(self) == len(other) and (not self or native.replay())
        return len(self) == len(other) and all(key in other and same(value, other[key]) for key, value in self.items())

    def __or__(self: Any, other: Any) -> Any:
        return {**self, **other} if type(self) is dict and type(other) is dict else native.replay()

    def __ior__(self: Any, other: Any) -> Any:
        self.update(other if type(self) is not Counter else native.replay())
        return self

    def __repr__(self: Any) -> str:
        if type(self) is not dict or native.is_json(self._keys):
            native.unsupported("the text of this dict")
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in self.items()) + "}"

    @classmethod
    def fromkeys(cls: Any, keys: Any, value: Any = None, /) -> Any:
        return cls()._filled((key, value) for key in keys)

    def get(self, key: Any, default: Any = None, /) -> Any:
        at = self._find(key)
        return native.item(self._values, at) if at >= 0 else default

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        at = self._find(key)
        if at >= 0:
            return native.item(self._values, at)
        self[key] = default
        return default

    def pop(self, key: Any, default: Any = Missing, /) -> Any:
        at = self._find(key) if self else -1
        if at < 0:
            if default is Missing:
                raise KeyError(key)
            return default
        self._keys.pop(at)
        forget_hash(self._hashes, at)
        value, length = native.item(self._values, at), native.length(self._values)
        native.shift(self._values, at, at + 1, native.length(self._keys) - at, length)
        return value

    def update(self, source: Any = (), /, **named: Any) -> None:
        for pairs in (source, named):
            for key, value in _entries(pairs):
                self[key] = value

    def clear(self) -> None:
        for part in (self._keys, self._hashes):
            native.shift(part, 0, 0, 0, 0)

    def copy(self: Any) -> Any:
        return dict(self) if type(self) is dict else native.unsupported("a copy of this dict")

    def keys(self) -> Any:
        return native.make(Keys, (self,))

    def values(self) -> Any:
        return native.make(Values, (self,))

    def items(self) -> Any:
        return native.make(Items, (self,))


class Values:
    _dict: Any
    _reported_class = None

    def __len__(self) -> int:
        return len(self._dict)

    def __iter__(self) -> Any:
        return (self._at(at) for at in self._dict._positions())

    def _at(self, at: int) -> Any:
        return native.item(self._dict._values, at)

    def __contains__(self, wanted: Any) -> bool:
        return any(same(item, wanted) for item in self)


def _members(keys: Any) -> Any:
    """Only texts, since of two equal numbers, such as 1 and 1.0, an operator might keep either."""
    if not isinstance(keys, (Keys, set, frozenset)):
        native.unsupported("this operator on the keys of a dict")
    members = set(keys._dict if isinstance(keys, Keys) else keys)
    return members if all(isinstance(member, str) for member in members._items) else native.replay()


class Keys(Values):
    def _at(self, at: int) -> Any:
        return native.item(self._dict._keys, at)

    def __contains__(self, key: Any) -> bool:
        return key in self._dict

    def __and__(self, other: Any) -> Any:
        return _members(self) & _members(other)

    def __or__(self, other: Any) -> Any:
        return _members(self) | _members(other)

    def __sub__(self, other: Any) -> Any:
        return _members(self) - _members(other)


class Items(Values):
    def _at(self, at: int) -> Any:
        return native.item(self._dict._keys, at), native.item(self._dict._values, at)


@model("collections.OrderedDict", real=collections.OrderedDict)
class OrderedDict(Dict):
    pass


@model("collections.defaultdict", real=collections.defaultdict)
class DefaultDict(Dict):
    _keys: Any
    _values: Any
    _hashes: Any
    default_factory: Any

    def __new__(cls, factory: Any = None, source: Any = (), /) -> Any:
        if isinstance(factory, (int, float, str, list, tuple, dict)):
            raise TypeError
        return Dict._filled(Dict._empty(cls, factory), source)

    def _missing(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        self[key] = value = self.default_factory()
        return value


def _whole(count: Any) -> Any:
    return count if type(count) is int else native.replay()


@model("collections.Counter", real=collections.Counter)
class Counter(Dict):
    def __new__(cls, source: Any = None, /) -> Any:
        counter = Dict._empty(cls)
        counter.update(source)
        return counter

    def _missing(self, key: Any) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def __eq__(self: Any, other: Any) -> Any:
        if type(other) is not Counter:
            return Dict.__eq__(self, other)
        return all(self[key] == other[key] for counter in (self, other) for key in counter)

    @classmethod
    def fromkeys(cls: Any, keys: Any, value: Any = None, /) -> Any:
        raise NotImplementedError

    def update(self, source: Any = None, /) -> None:  # type: ignore[override]
        if isinstance(source, dict):
            for key, count in source.items():
                self[key] = _whole(count) + self[key]
        elif source is not None:
            for key in source:
                self[key] += 1

    def _combined(self: Any, other: Any, combine: Any) -> Any:
        if type(other) is not Counter:
            native.replay()
        keys = [*self, *(key for key in other if key not in self)]
        counts = ((key, combine(_whole(self[key]), _whole(other[key]))) for key in keys)
        return Counter()._filled((key, count) for key, count in counts if count > 0)

    def __add__(self, other: Any) -> Any:
        return self._combined(other, lambda x, y: x + y)

    def __sub__(self, other: Any) -> Any:
        return self._combined(other, lambda x, y: x - y)

    def __and__(self, other: Any) -> Any:
        return self._combined(other, min)

    def __or__(self, other: Any) -> Any:
        return self._combined(other, max)

    def most_common(self, n: Any = None) -> list[Any]:
        ranked = sorted(self.items(), key=lambda entry: entry[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]

    def total(self) -> Any:
        return sum(self.values())
