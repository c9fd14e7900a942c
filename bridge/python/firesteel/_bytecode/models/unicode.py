"""Unicode as the running Python has it, in the forms that natives take."""

import re
import unicodedata
from collections.abc import Callable, Iterable

# The planes left out hold no assigned characters but those for private use.
CHARACTERS = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE1000)]))


def character_class(passes: bytes) -> str:
    """Return the first and last character of each range, given whether each of `CHARACTERS` is in the class."""
    runs = re.finditer(b"\x01+", passes)
    return "".join(CHARACTERS[run.start()] + CHARACTERS[run.end() - 1] for run in runs)


def mapping(changed: Iterable[str], characters: str = CHARACTERS) -> str:
    """Return each character that changes and what it becomes, with a NUL after each pair."""
    return "".join(f"{old}{new}\0" for old, new in zip(characters, changed) if old != new)


def _class_where(test: Callable[[str], object]) -> str:
    return character_class(bytes(map(bool, map(test, CHARACTERS))))


ALPHA = _class_where(str.isalpha)
ALPHANUMERIC = _class_where(str.isalnum)
DECIMAL = _class_where(str.isdecimal)
DIGIT = _class_where(str.isdigit)
NUMERIC = _class_where(str.isnumeric)
SPACE = _class_where(str.isspace)
PRINTABLE = _class_where(str.isprintable)
LOWERCASE = _class_where(str.islower)
UPPERCASE = _class_where(str.isupper)
# A titlecase letter and an uppercase one both pass `istitle`.
UPPER_OR_TITLE = _class_where(str.istitle)
CASED = _class_where(lambda character: character.islower() or character.istitle())
LOWER_OR_TITLE = _class_where(lambda character: character.islower() or character.istitle() != character.isupper())
LINE_BREAK = "\n\r\x1c\x1e\x85\x85\u2028\u2029"

UPPER = mapping(map(str.upper, CHARACTERS))
LOWER = mapping(map(str.lower, CHARACTERS))
TITLE = mapping(map(str.title, CHARACTERS))
FOLDED = mapping(map(str.casefold, CHARACTERS))
# What `int` and `float` do first: any script's digits become ASCII, and so does any space.
PLAIN_NUMBER = mapping(
    old if old.isascii() else " " if old.isspace() else str(int(old)) if old.isdecimal() else old for old in CHARACTERS
)

_DECOMPOSABLE = "".join(filter(unicodedata.decomposition, CHARACTERS))
CANONICAL_PARTS = mapping((unicodedata.normalize("NFD", old) for old in _DECOMPOSABLE), _DECOMPOSABLE)
COMPATIBLE_PARTS = mapping((unicodedata.normalize("NFKD", old) for old in _DECOMPOSABLE), _DECOMPOSABLE)
_SECOND_PARTS = {part for old in _DECOMPOSABLE for part in unicodedata.normalize("NFD", old)[1:]}
# Characters that composition might change, or join to the one before.
COMPOSABLE = _class_where(
    lambda old: (
        old in _SECOND_PARTS
        or unicodedata.combining(old)
        or "\u1100" <= old <= "\u11ff"
        or not unicodedata.is_normalized("NFKC", old)
    )
)


def _runs(property_of: Callable[[str], object]) -> tuple[list[int], list[object]]:
    """Return where each run of one value starts, up to the private planes, and the values."""
    values = list(map(property_of, CHARACTERS))
    starts = [at for at, value in enumerate(values) if at == 0 or value != values[at - 1]]
    return [ord(CHARACTERS[at]) for at in starts], [values[at] for at in starts]


CATEGORY_STARTS, CATEGORIES = _runs(unicodedata.category)
COMBINING_STARTS, COMBINING_CLASSES = _runs(unicodedata.combining)
