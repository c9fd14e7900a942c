"""Text that is slow to make and seldom changes. A wheel brings it along; otherwise the first run keeps it."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

SHIPPED = Path(__file__).parent / "shipped"


def cached(name: str, inputs: object, make: Callable[[], str], *, ship: bool = False) -> str:
    """What `make` returns, which must depend only on the Python version and the `repr` of `inputs`."""
    file_name, stamp = f"{name}.{sys.implementation.cache_tag}.txt", _digest(inputs)
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "firesteel", _digest(SHIPPED))
    for folder in [SHIPPED] if ship else [SHIPPED, own]:
        with suppress(OSError, ValueError):
            found, text = (folder / file_name).read_bytes().decode().split("\n", 1)
            if found == stamp:
                return text
    text = make()
    with suppress(*() if ship else [OSError]):  # with nowhere to write, each process makes its own
        _write((SHIPPED if ship else own) / file_name, f"{stamp}\n{text}")
    return text


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(text.encode())
    os.chmod(file.name, 0o644)
    os.replace(file.name, path)
