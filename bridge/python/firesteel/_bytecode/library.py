"""The description of the models, which takes a second to make."""

import builtins
import functools
import importlib
import json
import os
import pkgutil
import sys
import types
import unicodedata
import urllib.parse
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cache import cached
from .captures import Captures

PACKAGE = Path(__file__).parent
MODELS = f"{__package__}.models"


@dataclass
class Library:
    text: str
    names: dict[str, int]
    size: int


@functools.cache
def load_library(*, ship: bool = False) -> Library:
    """With `ship`, it is kept in the package."""
    header, text = cached("models", _inputs(), _describe_models, ship=ship).split("\n")
    return Library(text, *json.loads(header))


def declared_models() -> dict[str, Any]:
    """Return each model by the name of what it stands for."""
    for module in pkgutil.walk_packages([str(PACKAGE / "models")], f"{MODELS}."):
        importlib.import_module(module.name)
    from .models.declare import DECLARED

    return DECLARED


def _inputs() -> object:
    """All that the description depends on: the sources here, and what the models take from the running Python."""
    sources = [zlib.crc32(source.read_bytes()) for source in sorted(PACKAGE.rglob("*.py"))]
    return sources, sys.flags.optimize, os.uname().machine, unicodedata.unidata_version, urllib.parse.uses_params


def _describe_models() -> str:
    exceptions = {
        f"builtins.{name}": value
        for name, value in vars(builtins).items()
        if isinstance(value, type) and issubclass(value, BaseException)
    }
    declared = exceptions | declared_models()
    names: dict[str, int] = {}
    captures = _ModelCaptures(names, declared)
    for name, value in declared.items():
        names[name] = captures.reserve(id(value), value, functools.partial(captures.describe_entity, value))
    entities = captures.finish()
    described = {"entities": entities, "instructions": captures.instructions, "names": names}
    text = json.dumps(described, separators=(",", ":"))
    return json.dumps([names, len(entities)]) + "\n" + text


class _ModelCaptures(Captures):
    IMPLICIT_MEMBERS = ("",)

    def __init__(self, names: dict[str, int], declared: dict[str, Any]) -> None:
        super().__init__(names, first_id=0)
        self.public_names = {id(value): name for name, value in reversed(declared.items())}

    def may_inline(self, function: types.FunctionType) -> bool:
        return function.__module__.startswith(MODELS)

    def annotate(self, code: dict[str, Any]) -> None:
        """Messages name the user's line and not a model's."""
        code["writes"] = []
        for block in code["blocks"]:
            block[1] = []

    def describe_entity(self, value: Any) -> Any:
        from .models.declare import REAL_NAMES, native

        if value is native:
            return "Natives"
        if not (isinstance(value, type) and value.__module__.startswith(MODELS)):
            return super().describe_entity(value)
        members = {name: member for base in value.__mro__[-2::-1] for name, member in vars(base).items()}
        fields = next((list(base.__annotations__) for base in value.__mro__[:-1] if base.__annotations__), None)
        name = self.public_names.get(id(value), value.__name__).rpartition(".")[2]
        described = self.describe_class(name, [self.entity(base) for base in value.__mro__], members, fields)
        described["Class"]["real_names"] = REAL_NAMES.get(value)
        return described
