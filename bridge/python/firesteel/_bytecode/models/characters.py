"""The `unicodedata` module."""

import unicodedata
from bisect import bisect_right
from typing import Any

from . import unicode
from .declare import model, native
from .strings import as_text, has_any


@model("unicodedata.category")
def category(character: Any, /) -> Any:
    point = ord(as_text(character))
    if point >= 0xF0000 or native.within(point, 0xE000, 0xF8FF):
        native.replay()
    return unicode.CATEGORIES[bisect_right(unicode.CATEGORY_STARTS, point) - 1]


@model("unicodedata.combining")
def combining(character: Any, /) -> Any:
    point = ord(as_text(character))
    return 0 if point < 0x300 else unicode.COMBINING_CLASSES[bisect_right(unicode.COMBINING_STARTS, point) - 1]


@model("unicodedata.normalize")
def normalize(form: str, text: Any, /) -> Any:
    if form not in ("NFC", "NFKC", "NFD", "NFKD"):
        native.replay()
    if as_text(text).isascii():
        return text
    if form in ("NFC", "NFKC"):
        return native.replay() if has_any(text, unicode.COMPOSABLE) else text
    # Hangul comes apart by arithmetic, and marks may need sorting.
    parts, previous = (
        native.map_wide_chars(text, unicode.CANONICAL_PARTS if form == "NFD" else unicode.COMPATIBLE_PARTS),
        0,
    )
    for character in parts:
        order = unicodedata.combining(character)
        if 0 < order < previous or native.starts_in(character, "\uac00\ud7a3"):
            native.replay()
        previous = order
    return parts
