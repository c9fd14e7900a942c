"""Objects in general: their types, their attributes, exceptions, and the functions that call special methods."""

import json
import types
from typing import Any

from .declare import Missing, model, native

CHECKED_ERRORS = UnicodeDecodeError, UnicodeEncodeError, UnicodeTranslateError, BaseExceptionGroup, json.JSONDecodeError


@model("builtins.object")
class Object:
    pass


@model("types.NoneType", real=types.NoneType)
class NoneType:
    def __repr__(self) -> str:
        return "None"


@model("NotImplemented")
class NotImplementedType:
    pass


@model("Iterator")
class Iterator:
    _reported_class = None

    def __contains__(self: Any, wanted: Any) -> bool:
        return any(wanted in (item,) for item in self)


class Mapped(Iterator):
    """An iterator of `_function(item)` for the items of a sequence, which `zip` can therefore read by position."""

    _function: Any
    _sequence: Any
    _unused: Any

    def __new__(cls, function: Any, sequence: Any) -> Any:
        return native.make(cls, (function, sequence, (None for _ in ())))

    def _taken(self) -> Any:
        # The compiler notices the second use of a generator.
        for _ in self._unused:
            pass
        return self._sequence

    def __iter__(self) -> Any:
        for item in self._taken():
            yield self._function(item)


@model("builtins.bytearray", "builtins.complex")
class NeverMade:
    """Lets `isinstance` ask for types that compiled code never has a value of."""


@model("builtins.BaseException")
class BaseError:
    args: tuple[Any, ...]

    def __new__(cls, *args: Any) -> Any:
        error = native.make(cls, (args,))
        # These check their arguments, or choose a subclass by them.
        if isinstance(error, CHECKED_ERRORS) or (len(args) > 1 and isinstance(error, (OSError, SyntaxError))):
            native.replay()
        return error

    def __str__(self) -> str:
        if len(self.args) > 1:
            native.unsupported("the text of an exception with several arguments")
        if not self.args:
            return ""
        return repr(self.args[0]) if isinstance(self, KeyError) else str(self.args[0])


@model("builtins.type")
def type_of(value: Any, /) -> Any:
    return native.type_of(value)


@model("builtins.isinstance")
def is_instance(value: Any, classes: Any, /) -> Any:
    return native.is_instance(value, classes)


@model("builtins.hasattr")
def has_attribute(owner: Any, name: str, /) -> Any:
    try:
        return native.has_attribute(owner, name)
    except AttributeError:  # from a property
        return False


@model("builtins.getattr")
def get_attribute(owner: Any, name: str, default: Any = Missing, /) -> Any:
    return native.attribute(owner, name) if default is Missing or hasattr(owner, name) else default


@model("builtins.len")
def length(sized: Any, /) -> Any:
    return native.special("__len__", (sized,))


def returned_text(result: Any) -> Any:
    return result if isinstance(result, str) else native.replay()


@model("builtins.repr")
def representation(value: Any, /) -> Any:
    return returned_text(native.special("__repr__", (value,)))


@model("builtins.ascii")
def ascii_representation(value: Any, /) -> str:
    text = repr(value)
    return text if text.isascii() else native.replay()


@model("builtins.format")
def formatted(value: Any, specification: str = "", /) -> Any:
    if native.has_method(value, "__format__"):
        return returned_text(value.__format__(specification))
    if specification == "":
        return str(value)
    if value is None or isinstance(value, (list, tuple, dict, set, bytes)):
        raise TypeError
    return native.unsupported("a format for this type")


@model("functools.partial")
class Partial:
    func: Any
    args: tuple[Any, ...]
    _keywords: tuple[tuple[str, Any], ...]
    _reported_class = None

    def __new__(cls, function: Any, /, *args: Any, **keywords: Any) -> Any:
        return native.make(cls, (function, args, tuple(keywords.items())))

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *args, **{**dict(self._keywords), **keywords})


@model("operator.itemgetter")
def item_getter(*keys: Any) -> Any:
    return lambda owner: owner[keys[0]] if len(keys) == 1 else tuple([owner[key] for key in keys])


@model("operator.attrgetter")
def attribute_getter(name: str, /) -> Any:
    return native.unsupported("attrgetter with a dot") if "." in name else lambda owner: getattr(owner, name)


add = model("operator.add")(lambda x, y, /: x + y)
subtract = model("operator.sub")(lambda x, y, /: x - y)
multiply = model("operator.mul")(lambda x, y, /: x * y)
divide = model("operator.truediv")(lambda x, y, /: x / y)
less = model("operator.lt")(lambda x, y, /: x < y)
at_most = model("operator.le")(lambda x, y, /: x <= y)
greater = model("operator.gt")(lambda x, y, /: x > y)
at_least = model("operator.ge")(lambda x, y, /: x >= y)
equal = model("operator.eq")(lambda x, y, /: x == y)
unequal = model("operator.ne")(lambda x, y, /: x != y)
both = model("operator.and_")(lambda x, y, /: x & y)
either = model("operator.or_")(lambda x, y, /: x | y)
one_of = model("operator.xor")(lambda x, y, /: x ^ y)


class Ordered:
    """Gives the orderings to a class with `_compare(other, test)`."""

    def __lt__(self: Any, other: Any) -> Any:
        return self._compare(other, less)

    def __le__(self: Any, other: Any) -> Any:
        return self._compare(other, at_most)

    def __gt__(self: Any, other: Any) -> Any:
        return self._compare(other, greater)

    def __ge__(self: Any, other: Any) -> Any:
        return self._compare(other, at_least)

    def __eq__(self: Any, other: Any) -> Any:
        return self._compare(other, equal)
