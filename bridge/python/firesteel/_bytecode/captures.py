"""Describes the values that functions can reach: constants, containers, other functions, classes and objects.

A small immutable value is described in place, as a constant. Anything with an identity is an entity, named
by its number. Attributes are followed only where some described code uses their name.
"""

import array
import builtins
import dis
import enum
import functools
import importlib
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .blocks import describe_code
from .instructions import Refusal
from .records import as_record, is_named_tuple

# Past this many functions, the rest are taken to be a third-party library, and stay opaque.
MAX_FUNCTIONS = 200
MAX_DEPTH = 30
MODELLED_PACKAGES = frozenset({"numpy", "pandas", "pyarrow", "pyspark", "firesteel"})
CHANGING_METHODS = frozenset(
    [
        "add",
        "append",
        "appendleft",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "popitem",
        "popleft",
        "remove",
        "reverse",
        "setdefault",
        "sort",
        "subtract",
        "update",
        "difference_update",
        "intersection_update",
        "symmetric_difference_update",
        "__setitem__",
        "__setattr__",
    ]
)
IDLE_SPECIAL_NAMES = frozenset(
    [
        "__module__",
        "__doc__",
        "__dict__",
        "__weakref__",
        "__annotations__",
        "__slots__",
        "__getnewargs__",
        "__dataclass_fields__",
        "__dataclass_params__",
        "__orig_bases__",
        "__annotate_func__",
        "__annotations_cache__",
        "__static_attributes__",
    ]
)
INT_RANGE = range(-(2**63), 2**63)


class Captures:
    # How the names start of those members of a class that code uses without naming them.
    IMPLICIT_MEMBERS: tuple[str, ...] = ("__", "_fields", "_defaults", "keys")

    def __init__(self, models: Mapping[str, int], first_id: int) -> None:
        self.models = models
        self.first_id = first_id
        self.writes = 0
        self.instructions: list[Any] = []
        self._numbers: dict[str, int] = {}
        self._entities: list[Any] = []
        # Both keep each value alive beside its description, so that its id is not used again.
        self._records: dict[int, tuple[Any, Any]] = {}
        self._known: dict[Any, tuple[int, Any]] = {}
        self._pending: list[Callable[[], None]] = []
        self._names: set[str] = set()
        self._unused: dict[str, list[Callable[[], None]]] = {}
        self._functions = 0
        self._depth = 0

    def finish(self) -> list[Any]:
        """Return the entities, once all that they refer to is described."""
        while self._pending:
            self._pending.pop()()
        return self._entities

    def constant(self, value: Any, scope: dict[str, Any] | None = None) -> Any:
        """Describe `value`. Code takes its globals from `scope`."""
        kind = type(value)
        if value is None:
            return "None"
        if kind is bool or (kind is int and value in INT_RANGE) or (kind is str and _is_utf8(value)):
            return {kind.__name__.title(): value}
        if kind is float:
            return {"Float": _bits([value])[0]}
        if kind is bytes:
            return {"Bytes": list(value)}
        if kind is types.CodeType:
            return {"Code": self._code(value, scope or {})}
        if id(value) in self._known:
            return {"Entity": self._known[id(value)][0]}
        if id(value) not in self._records and self._depth < MAX_DEPTH and (record := as_record(value)):
            self._depth += 1
            self._records[id(value)] = (self._record(*record), value)
            self._depth -= 1
        return self._records[id(value)][0] if id(value) in self._records else {"Entity": self.entity(value)}

    def _record(self, model: Any, fields: Iterable[Any]) -> Any:
        described = [self.constant(field) for field in fields]
        if model is None:
            return described[0]
        if isinstance(model, tuple):
            return {"Row": [model, described]}
        return {"Record": [self.model(model) if isinstance(model, str) else self.entity(model), described]}

    def model(self, name: str) -> int:
        return self.models[name]

    def attribute_name(self, name: str) -> str:
        if name not in self._names:
            self._names.add(name)
            self._pending += self._unused.pop(name, [])
        return name

    def entity(self, value: Any) -> int:
        model = self.model_of(value)
        return self.reserve(id(value), value, lambda: self.describe_entity(value)) if model is None else model

    def model_of(self, value: Any) -> int | None:
        """Return the model of a function or class of the standard library, NumPy, pandas or PyArrow."""
        for module, name, model in _by_last_name(self.models).get(_name_of(value), ()):
            if module in sys.modules and vars(sys.modules[module]).get(name) is value and not _is_users(value):
                return model
        return None

    def reserve(self, key: Any, value: Any, describe: Callable[[], Any]) -> int:
        """Number an entity now and describe it later, so that cycles and long chains need no recursion."""
        if key not in self._known:
            index = len(self._entities)
            self._known[key] = (self.first_id + index, value)
            self._entities.append(None)
            self._pending.append(lambda: self._entities.__setitem__(index, describe()))
        return self._known[key][0]

    def describe_entity(self, value: Any) -> Any:
        kind = type(value)
        if kind is list:
            return {"List": self._items(value)}
        if kind is types.FunctionType and self.may_inline(value):
            return self.function(value)
        if kind is types.ModuleType:
            return self._object(value.__name__, None, vars(value))
        if isinstance(value, type) and (issubclass(value, BaseException) or _is_plain_class(value)):
            return self.plain_class(value)
        if owner := _owner(value):
            return {"Member": [self.constant(owner[0]), self.attribute_name(value.__name__)]}
        if kind is types.SimpleNamespace:
            return self._object("SimpleNamespace", None, vars(value))
        if isinstance(value, enum.EnumType):
            return self._object(value.__name__, None, value.__members__)
        if isinstance(value, enum.Enum):
            return self._object(kind.__name__, None, {"name": value.name, "value": value.value})
        if kind.__name__ == "Broadcast" and kind.__module__.partition(".")[0] in ("firesteel", "pyspark"):
            return self._object("Broadcast", None, {"value": value.value})
        if _is_plain_class(kind) and hasattr(value, "__dict__") and not isinstance(value, tuple):
            return self._object(kind.__name__, self.entity(kind), vars(value))
        return {"Opaque": _name_of(value) or ("an int past 64 bits" if kind is int else f"a {kind.__name__}")}

    def may_inline(self, function: types.FunctionType) -> bool:
        self._functions += 1
        return self._functions <= MAX_FUNCTIONS and _is_users(function)

    def function(self, function: types.FunctionType) -> Any:
        code = function.__code__
        for instruction in dis.get_instructions(code) if code.co_freevars else ():
            if instruction.opname in ("STORE_DEREF", "DELETE_DEREF") and instruction.argval in code.co_freevars:
                line = instruction.positions and instruction.positions.lineno
                raise Refusal(f"assignment to the captured {instruction.argval}, in {code.co_name} at line {line}")
        keyword_defaults = function.__kwdefaults__ or {}
        return {
            "Function": {
                "code": self._code(code, function.__globals__),
                "closure": [self._cell(cell) for cell in function.__closure__ or ()],
                "defaults": [self.constant(value) for value in function.__defaults__ or ()],
                "keyword_defaults": [(name, self.constant(value)) for name, value in keyword_defaults.items()],
            }
        }

    def _cell(self, cell: types.CellType) -> Any:
        try:
            return self.constant(cell.cell_contents)
        except ValueError:
            return "Unbound"

    def _code(self, code: types.CodeType, scope: dict[str, Any]) -> int:
        def describe() -> Any:
            described = describe_code(code, _Scope(self, scope))
            self.annotate(described)
            for block in described["blocks"]:
                block[0] = [self._number(instruction) for instruction in block[0]]
            return {"Code": described}

        return self.reserve((id(code), id(scope)), (code, scope), describe)

    def annotate(self, code: dict[str, Any]) -> None:
        code["writes"] = self._writes(code["blocks"])
        self.writes += len(code["writes"])

    def _number(self, instruction: Any) -> int:
        """Most instructions occur many times, so each is described once."""
        number = self._numbers.setdefault(repr(instruction), len(self.instructions))
        if number == len(self.instructions):
            self.instructions.append(instruction)
        return number

    def _writes(self, blocks: list[Any]) -> list[tuple[int, int]]:
        """Return the block and position of each instruction that may change an object."""
        found = []
        for number, block in enumerate(blocks):
            for position, instruction in enumerate(block[0]):
                match instruction:
                    case {"StoreAttribute": _} | {"Special": ["__delitem__", _]}:
                        found.append((number, position))
                    case {"Attribute": name} if name in CHANGING_METHODS:
                        found.append((number, position))
                    case {"Apply": [model, _]} if model == self.model("store_item"):
                        found.append((number, position))
        return found

    def _items(self, items: list[Any]) -> Any:
        kinds = set(map(type, items))
        if kinds == {str} and _is_utf8("".join(items)):
            return {"Strs": items}
        if kinds == {int} and min(items) in INT_RANGE and max(items) in INT_RANGE:
            return {"Ints": items}
        if kinds == {float}:
            return {"Floats": _bits(items)}
        return {"Mixed": [self.constant(item) for item in items]}

    def _object(self, name: str, of_class: int | None, attributes: Mapping[str, Any]) -> Any:
        return {"Object": {"name": name, "class": of_class, "attributes": self.when_used(attributes, self.constant)}}

    def plain_class(self, cls: type) -> Any:
        bases = [self.entity(base) for base in cls.__mro__ if base.__module__ != "typing"]
        members = dict(vars(cls)) if _is_users(cls) else {}
        fields = getattr(cls, "_fields", None) if issubclass(cls, tuple) else None
        if fields is not None:
            bases.insert(-2, self.model("NamedTuple"))
        if "_fields" in members:
            members = {name: member for name, member in members.items() if _is_users_member(member)}
            members |= {"_fields": fields, "_defaults": tuple(cls._field_defaults.values())}  # type: ignore[attr-defined]
        return self.describe_class(cls.__name__, bases, members, fields)

    def describe_class(self, name: str, bases: list[int], members: Mapping[str, Any], fields: Any) -> Any:
        members = {key: member for key, member in members.items() if key not in IDLE_SPECIAL_NAMES}
        described = self.when_used(members, self._member, self.IMPLICIT_MEMBERS)
        return {"Class": {"name": name, "bases": bases, "members": described, "fields": fields, "real_names": None}}

    def _member(self, member: Any) -> Any:
        if isinstance(member, property):
            return {"Property": self.constant(member.fget)}
        if isinstance(member, classmethod):
            return {"ClassMethod": self.constant(member.__func__)}
        if isinstance(member, staticmethod):
            return {"Value": self.constant(member.__func__)}
        if isinstance(member, types.FunctionType):
            return {"Method": self.constant(member)}
        return "Descriptor" if hasattr(type(member), "__get__") else {"Value": self.constant(member)}

    def when_used(
        self, values: Mapping[str, Any], describe: Callable[[Any], Any], always: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Return a dict that gains each of `values` once some code uses its name, or if that starts as in `always`."""
        described: dict[str, Any] = {}

        def add(name: str, value: Any) -> None:
            described[name] = describe(value)

        for name, value in values.items():
            is_used = name in self._names or name.startswith(always)
            (self._pending if is_used else self._unused.setdefault(name, [])).append(
                functools.partial(add, name, value)
            )
        return described


class _Scope:
    """Resolves names for code with the given globals."""

    def __init__(self, captures: Captures, scope: dict[str, Any]) -> None:
        self.captures = captures
        self.scope = scope
        self.model = captures.model
        self.attribute_name = captures.attribute_name

    def constant(self, value: Any) -> Any:
        if type(value) is str and value.isidentifier():
            self.attribute_name(value)  # for getattr
        return self.captures.constant(value, self.scope)

    def global_name(self, name: str) -> Any:
        for scope in (self.scope, vars(builtins)):
            if name in scope:
                return self.captures.constant(scope[name])
        return {"Failing": f"the undefined {name}"}

    def module(self, name: str, from_names: Any, level: int) -> Any:
        # Importing runs code, so only modules that are modelled are loaded ahead of time.
        if level == 0 and any(model.startswith(name + ".") for model in self.captures.models):
            importlib.import_module(name)
        if level or name not in sys.modules:
            return {"Failing": f"import {name}"}
        return self.captures.constant(sys.modules[name if from_names else name.partition(".")[0]])


def _bits(floats: list[float]) -> list[int]:
    return array.array("Q", array.array("d", floats).tobytes()).tolist()


def _is_utf8(text: str) -> bool:
    return text.isascii() or text.encode(errors="ignore").decode() == text


def _name_of(value: Any) -> str:
    return str(getattr(value, "__name__", "")) if callable(value) else ""


_last_names: dict[str, list[tuple[str, str, int]]] = {}


def _by_last_name(models: Mapping[str, int]) -> dict[str, list[tuple[str, str, int]]]:
    """Index models named `module.name`, or `module.name=own name` where the object calls itself otherwise."""
    if not _last_names:
        for declared, model in models.items():
            path, _, own_name = declared.partition("=")
            module, _, name = path.rpartition(".")
            if module:
                _last_names.setdefault(own_name or name, []).append((module, name, model))
    return _last_names


def _is_users(value: Any) -> bool:
    """Whether a function or class comes from outside the standard library and the modelled packages."""
    is_function = isinstance(value, types.FunctionType)
    module = value.__globals__.get("__name__") if is_function else getattr(value, "__module__", "builtins")
    package = str(module or ("__main__" if is_function else "builtins")).partition(".")[0]
    return package == "__main__" or not (package in sys.stdlib_module_names or package in MODELLED_PACKAGES)


def _is_users_member(member: Any) -> bool:
    """Tell what a user added to a named tuple from what `namedtuple` made."""
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return isinstance(function, types.FunctionType) and _is_users(function) and function.__name__ != "__new__"


def _is_plain_class(cls: type) -> bool:
    """Whether attributes of the class and its instances are found in the ordinary way."""
    own = [base for base in cls.__mro__[:-1] if not (base is tuple and is_named_tuple(cls))]
    own = [base for base in own if base.__module__ != "typing"]
    is_ordinary = all(_is_users(base) and "__getattribute__" not in vars(base) for base in own)
    # `__getattr__` would also answer for a property that raises AttributeError.
    if hasattr(cls, "__getattr__") and any(isinstance(one, property) for base in own for one in vars(base).values()):
        return False
    return type(cls) is type and cls is not tuple and bool(own) and is_ordinary


def _owner(value: Any) -> tuple[Any] | None:
    """Return the object or class that a built-in method belongs to."""
    if isinstance(value, (types.MethodDescriptorType, types.WrapperDescriptorType)):
        return (value.__objclass__,)
    if isinstance(value, (types.BuiltinMethodType, types.MethodWrapperType)):
        return None if isinstance(value.__self__, (types.ModuleType, types.NoneType)) else (value.__self__,)
    return None
