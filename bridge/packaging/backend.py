"""maturin's build backend, with the UDF compiler's library described beforehand so that no first run has to.

As a script, it describes the library for the Python that runs it, for `maturin build` to pick up.
"""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any


def build_wheel(*args: Any, **kwargs: Any) -> Any:
    ship_library()
    return __getattr__("build_wheel")(*args, **kwargs)


def __getattr__(hook: str) -> Any:
    import maturin

    return getattr(maturin, hook)


def ship_library() -> None:
    # The package itself cannot be imported until its extension is built.
    package = sys.modules["firesteel"] = ModuleType("firesteel")
    package.__path__ = [str(Path(__file__).resolve().parents[1] / "python" / "firesteel")]
    from firesteel._bytecode.library import load_library

    load_library(ship=True)


if __name__ == "__main__":
    ship_library()
