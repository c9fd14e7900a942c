"""Arrow's string functions, which pandas uses too. Their Unicode data is read from PyArrow itself."""

import re
from typing import Any

from ..declare import native

# What RE2 reads differently from Python, or not at all.
UNSHARED_SYNTAX = ("[:", "{,", "\\Z", "\\u", "\\U", "\\N", "*+", "++", "?+", "}+", "(?>", "(?(", "(?#")
PYTHON_ONLY_SYNTAX = ("(?=", "(?!", "(?<", "(?P=", "(?i", "(?a", "(?x", "(?u", "\\1", "\\2", "\\3", "\\4", "\\5")


def _table(name: str) -> Any:
    table = native.setting("arrow_" + name)
    return native.unsupported("Arrow's string functions outside a batch UDF") if table is None else table


def upper(text: str) -> Any:
    changed = native.ascii_case(text, True)
    return changed if native.is_known_ascii(changed) else native.map_wide_chars(changed, _table("upper"))


def lower(text: str) -> Any:
    changed = native.ascii_case(text, False)
    return changed if native.is_known_ascii(changed) else native.map_wide_chars(changed, _table("lower"))


def title(text: str) -> Any:
    return native.map_words(text, _table("cased"), _table("upper"), _table("lower"))


def capitalize(text: str) -> Any:
    return upper(text[:1]) + lower(text[1:])


def trimmed(text: str, characters: Any, ends: int) -> Any:
    return native.trim(text, _table("space"), ends) if characters is None else native.trim_any(text, characters, ends)


def is_all(text: str, name: str) -> Any:
    if name not in ("alnum", "alpha", "decimal", "digit", "numeric", "space"):
        return native.replay()
    return text != "" and native.all_in(text, _table(name))


def only_ascii(text: str) -> str:
    return text if text.isascii() else native.replay()


def check_syntax(pattern: str, *unshared: str) -> None:
    if not native.is_constant(pattern) or any(part in pattern for part in (*UNSHARED_SYNTAX, *unshared)):
        native.unsupported("a regular expression that RE2 may read differently")


def check_folding(text: str) -> None:
    """RE2 and Python disagree on the other cases of these."""
    if not text.isascii() and ("İ" in text or "ı" in text):
        native.replay()


def check_replacement(pattern: Any, replacement: str, text: str) -> None:
    """RE2 passes over an empty match after another, and its templates know only digits."""
    if "\\" in replacement and re.search(r"\\(?![1-9](?![0-9]))", replacement):
        native.replay()
    may_be_empty = any(part in pattern.pattern for part in ("*", "?", "{0", "|", "\\b", "\\B")) or not pattern.pattern
    if may_be_empty and any(found.group() == "" for found in pattern.finditer(text)):
        native.replay()


def re2(pattern: str, text: str, ignores_case: bool) -> Any:
    """Return the Python pattern that means the same on this text."""
    check_syntax(pattern, *PYTHON_ONLY_SYNTAX)
    if ("$" in pattern and "\n" in text) or (("\\s" in pattern or "\\S" in pattern) and "\v" in text):
        native.replay()
    if ignores_case and not (pattern.isascii() and text.isascii()):
        native.replay()
    return re.compile(pattern, re.ASCII | (re.IGNORECASE if ignores_case else 0))
