"""Unicode as the installed PyArrow has it, for the models of its string functions and of pandas'."""

import functools
import json
from typing import Any

from .cache import cached


@functools.cache
def arrow_tables() -> dict[str, str]:
    import pyarrow

    tables: dict[str, str] = json.loads(cached("arrow", (pyarrow.__version__, _source()), _read_tables))
    return tables


def _source() -> bytes:
    with open(__file__, "rb") as file:
        return file.read()


def _read_tables() -> str:
    import pyarrow
    import pyarrow.compute as pc

    from .models.unicode import CHARACTERS, character_class, mapping

    def passing(test: Any) -> str:
        return character_class(test.to_numpy(zero_copy_only=False).tobytes())

    def changes(changed: Any) -> str:
        differs = pc.not_equal(changed, characters)
        return mapping(changed.filter(differs).to_pylist(), "".join(characters.filter(differs).to_pylist()))

    characters = pyarrow.array(list(CHARACTERS))
    tables = {"upper": changes(pc.utf8_upper(characters)), "lower": changes(pc.utf8_lower(characters))}
    for name in ("alnum", "alpha", "decimal", "digit", "numeric", "space"):
        tables[name] = passing(getattr(pc, f"utf8_is_{name}")(characters))
    tables["cased"] = passing(pc.ends_with(pc.utf8_title(pc.binary_join_element_wise(characters, "a", "")), "a"))
    return json.dumps(tables)
