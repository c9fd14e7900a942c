"""How a model is declared."""

from collections.abc import Callable
from typing import Any, TypeVar

Model = TypeVar("Model")

DECLARED: dict[str, Any] = {}
REAL_NAMES: dict[Any, list[str]] = {}

# Stands for the functions of the compiler's `natives` module.
native: Any = object()
# Takes the place of an inherited attribute that would not be right for the subclass.
ABSENT = property(lambda _: native.unsupported("this attribute"))


def model(*names: str, real: type | None = None) -> Callable[[Model], Model]:
    """Declare what a function or class stands for: `module.name`, or a plain name that the compiler calls it by.

    Add `=own name` where the real object's `__name__` differs. With `real`, a name that this type lacks raises.
    """

    def declare(value: Model) -> Model:
        DECLARED.update(dict.fromkeys(names, value))
        if real:
            REAL_NAMES[value] = dir(real)
        return value

    return declare


class Missing:
    """The default of an argument for which None means something."""
