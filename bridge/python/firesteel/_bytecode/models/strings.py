"""`str`. In a kernel it is UTF-8, and its indexes count characters."""

from typing import Any

from . import unicode
from .declare import Missing, model, native
from .formatting import brace_format, concatenate, percent_format
from .numbers import as_index, larger, smaller
from .objects import Mapped, returned_text
from .sequences import checked_index

START, END, BOTH = 1, 2, 3
# Unless a text is known to be ASCII, finding its length or a character by index takes a scan.
MAX_SCAN_IN_LOOP = 4096


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, (int, float, bytes, list, tuple)):
        raise TypeError
    return native.unsupported("this type as a str")


def _scanned(text: str, size: int) -> Any:
    """Return a text that is not known to be ASCII, of which so much is about to be scanned."""
    return native.replay() if native.in_loop() and smaller(size, native.size(text)) > MAX_SCAN_IN_LOOP else text


def _offset(text: str, index: Any, default: int) -> Any:
    """Return the byte offset of a slice's bound."""
    if index is None:
        return default
    index = as_index(index)
    index = index if index >= 0 else larger(len(text) + index, 0)
    if native.in_loop() and native.is_known_ascii(text):
        return smaller(index, native.size(text))
    return native.char_offset(_scanned(text, index), index)


def _rest(text: str, offset: int) -> Any:
    return native.between(text, offset, native.size(text))


def _window(text: str, start: Any, end: Any) -> Any:
    """Return the part that a search looks at and its offset, or None if not even "" lies in it."""
    first, last = _offset(text, start, 0), _offset(text, end, native.size(text))
    if first > last or (start is not None and start > len(text)):
        return None
    return native.between(text, first, last), first


def _found(text: str, part: Any, start: Any, end: Any, is_last: bool) -> Any:
    part, window = as_text(part), _window(text, start, end)
    if window is None:
        return -1
    at = native.find_last(window[0], part) if is_last else native.find(window[0], part, 0)
    return native.char_count(native.between(text, 0, window[1] + at)) if at >= 0 else -1


def _required(index: int) -> int:
    if index < 0:
        raise ValueError
    return index


def _has_affix(text: str, affixes: Any, start: Any, end: Any, test: Any) -> bool:
    window = _window(text, start, end)
    for affix in affixes if isinstance(affixes, tuple) else (affixes,):
        affix = as_text(affix)
        if window is not None and test(window[0], affix):
            return True
    return False


def _trimmed(text: str, characters: Any, ends: int) -> Any:
    if characters is None:
        return native.trim(text, unicode.SPACE, ends)
    return native.trim_any(text, as_text(characters), ends)


def _recased(text: str, is_upper: bool, mapping: str) -> Any:
    changed = native.ascii_case(text, is_upper)
    return changed if native.is_known_ascii(changed) else native.map_wide_chars(changed, mapping)


def _without_sigma(text: str) -> str:
    """Its lower case depends on its neighbours."""
    return native.replay() if "Σ" in text else text


def _all_in(text: str, characters: str) -> Any:
    return text != "" and native.all_in(text, characters)


def has_any(text: str, characters: str) -> Any:
    return native.seek(text, characters, 0) < native.size(text)


def _padding(text: str, width: Any, fill: Any) -> int:
    if len(as_text(fill)) != 1:
        raise TypeError
    return larger(as_index(width) - len(text), 0)


def _separator(separator: Any) -> str:
    if as_text(separator) == "":
        raise ValueError
    return separator


def words(text: str, limit: int, spaces: str) -> list[str]:
    if limit < 0:
        return native.words(text, spaces)
    found: list[str] = []
    start = native.skip(text, spaces, 0)
    while start < native.size(text):
        end = native.size(text) if len(found) == limit else native.seek(text, spaces, start)
        found.append(native.between(text, start, end))
        start = native.skip(text, spaces, end)
    return found


def encoding_named(name: str) -> Any:
    name = name.lower()
    if name in ("utf-8", "utf8", "utf_8"):
        return "utf-8"
    if name in ("ascii", "us-ascii"):
        return "ascii"
    return "latin-1" if name in ("latin-1", "latin1", "iso-8859-1") else native.unsupported("this encoding")


def only_ascii(pieces: Any, errors: str, replacement: str, error: Any) -> str:
    if errors == "strict":
        raise error
    if errors not in ("ignore", "replace"):
        native.unsupported("this way to handle errors")
    return "".join(piece if piece.isascii() else "" if errors == "ignore" else replacement for piece in pieces)


class Characters:
    """Those of a text that is ASCII, by position."""

    _text: str

    def __len__(self) -> Any:
        return native.size(self._text)

    def __getitem__(self, at: int) -> Any:
        return native.ascii_at(self._text, at)


class Backwards:
    _text: Any

    def __iter__(self) -> Any:
        return self._text._backwards()


@model("builtins.str", real=str)
class Str:
    def __new__(cls, value: Any = "", /, encoding: Any = Missing, errors: Any = Missing) -> Any:
        if encoding is not Missing or errors is not Missing:
            is_plain = isinstance(value, bytes) and encoding is not Missing
            return value.decode(encoding, "strict" if errors is Missing else errors) if is_plain else native.replay()
        if isinstance(value, str):
            return value
        return returned_text(value.__str__()) if native.has_method(value, "__str__") else repr(value)

    def __len__(self: Any) -> Any:
        if native.in_loop() and native.is_known_ascii(self):
            return native.size(self)
        return native.char_count(_scanned(self, native.size(self)))

    def __repr__(self) -> Any:
        return native.quote(self, unicode.PRINTABLE, False)

    def __format__(self, specification: str) -> Any:
        return self if specification == "" else native.format(self, specification)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, str):
            return NotImplemented
        return concatenate((self, other))

    def __mul__(self, times: Any) -> Any:
        return native.repeat(self, times) if isinstance(times, int) else NotImplemented

    __rmul__ = __mul__

    def __mod__(self: Any, values: Any) -> Any:
        return percent_format(self, values)

    def __contains__(self, part: Any) -> Any:
        return native.contains(self, as_text(part))

    def __iter__(self) -> Any:
        size, at = native.size(self), 0
        if native.is_ascii(self):
            for at in native.counting(0, size, 1, False):
                yield native.ascii_at(self, at)
            return
        while at < size:
            character = native.char_at(self, at)
            at += native.size(character)
            yield character

    def __reversed__(self) -> Any:
        return Mapped(lambda character: character, native.make(Backwards, (self,)))

    def _backwards(self) -> Any:
        end = native.size(self)
        if native.is_ascii(self):
            for at in native.counting(end - 1, -1, -1, False):
                yield native.ascii_at(self, at)
            return
        while end > 0:
            end = native.char_start_before(self, end)
            yield native.char_at(self, end)

    def __getitem__(self: Any, index: Any) -> Any:
        if not isinstance(index, slice):
            if native.is_known_ascii(self) or native.is_ascii(_scanned(self, native.size(self))):
                return native.ascii_at(self, checked_index(index, native.size(self)))
            return native.char_at(self, native.char_offset(self, checked_index(index, len(self))))
        if index.step is None:
            start = _offset(self, index.start, 0)
            return native.between(self, start, larger(start, _offset(self, index.stop, native.size(self))))
        if index.start is None and index.stop is None and as_index(index.step) == -1:
            return native.reverse(self)
        return "".join(list(self)[index])

    def upper(self: Any) -> Any:
        return _recased(self, True, unicode.UPPER)

    def lower(self: Any) -> Any:
        changed = native.ascii_case(self, False)
        if native.is_known_ascii(changed):
            return changed
        return native.lower_in_context(self) if "Σ" in self else native.map_wide_chars(changed, unicode.LOWER)

    def casefold(self: Any) -> Any:
        return _recased(self, False, unicode.FOLDED)

    def title(self: Any) -> Any:
        if native.is_ascii(self):
            return native.ascii_title(self)
        return native.map_words(_without_sigma(self), unicode.CASED, unicode.TITLE, unicode.LOWER)

    def capitalize(self: Any) -> Any:
        first = _without_sigma(self)[:1]
        return native.concatenate((_recased(first, True, unicode.TITLE), _rest(self, native.size(first)).lower()))

    def swapcase(self: Any) -> str:
        return "".join(c.lower() if c.isupper() else c.upper() if c.islower() else c for c in _without_sigma(self))

    def strip(self: Any, characters: Any = None, /) -> Any:
        return _trimmed(self, characters, BOTH)

    def lstrip(self: Any, characters: Any = None, /) -> Any:
        return _trimmed(self, characters, START)

    def rstrip(self: Any, characters: Any = None, /) -> Any:
        return _trimmed(self, characters, END)

    def removeprefix(self: Any, prefix: Any, /) -> Any:
        return _rest(self, native.size(prefix)) if native.starts_with(self, as_text(prefix)) else self

    def removesuffix(self: Any, suffix: Any, /) -> Any:
        has_suffix = native.ends_with(self, as_text(suffix))
        return native.between(self, 0, native.size(self) - native.size(suffix)) if has_suffix else self

    def startswith(self: Any, prefix: Any, start: Any = None, end: Any = None, /) -> bool:
        return _has_affix(self, prefix, start, end, native.starts_with)

    def endswith(self: Any, suffix: Any, start: Any = None, end: Any = None, /) -> bool:
        return _has_affix(self, suffix, start, end, native.ends_with)

    def find(self: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
        return _found(self, part, start, end, False)

    def rfind(self: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
        return _found(self, part, start, end, True)

    def index(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _required(self.find(part, start, end))

    def rindex(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _required(self.rfind(part, start, end))

    def count(self: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
        part, window = as_text(part), _window(self, start, end)
        return 0 if window is None else len(window[0]) + 1 if part == "" else native.count(window[0], part)

    def replace(self, old: Any, new: Any, count: Any = -1, /) -> Any:
        old, new, count = as_text(old), as_text(new), as_index(count)
        return native.replay() if old == "" else native.replace(self, old, new, count)

    def split(self: Any, sep: Any = None, maxsplit: Any = -1) -> Any:
        limit = as_index(maxsplit)
        return words(self, limit, unicode.SPACE) if sep is None else native.split(self, _separator(sep), limit)

    def rsplit(self: Any, sep: Any = None, maxsplit: Any = -1) -> list[str]:
        pieces = self[::-1].split(None if sep is None else as_text(sep)[::-1], maxsplit)
        return [piece[::-1] for piece in reversed(pieces)]

    def splitlines(self: Any, keepends: Any = False) -> list[str]:
        lines, start = [], 0
        while start < native.size(self):
            end = following = native.seek(self, unicode.LINE_BREAK, start)
            if end < native.size(self):
                following += 2 if _rest(self, end).startswith("\r\n") else native.size(native.char_at(self, end))
            lines.append(native.between(self, start, following if as_index(keepends) else end))
            start = following
        return lines

    def partition(self: Any, separator: Any, /) -> tuple[str, str, str]:
        at = native.find(self, _separator(separator), 0)
        return (
            (self, "", "")
            if at < 0
            else (native.between(self, 0, at), separator, _rest(self, at + native.size(separator)))
        )

    def rpartition(self: Any, separator: Any, /) -> tuple[str, str, str]:
        at = native.find_last(self, _separator(separator))
        return (
            ("", "", self)
            if at < 0
            else (native.between(self, 0, at), separator, _rest(self, at + native.size(separator)))
        )

    def join(self, pieces: Any, /) -> Any:
        if isinstance(pieces, (list, tuple)) and native.is_constant(len(pieces)) and len(pieces) <= 16:
            return native.concatenate(tuple([as_text(part) for piece in pieces for part in (self, piece)][1:]))
        return native.join(self, pieces)

    def ljust(self: Any, width: Any, fill: Any = " ", /) -> Any:
        return native.concatenate((self, native.repeat(as_text(fill), _padding(self, width, fill))))

    def rjust(self: Any, width: Any, fill: Any = " ", /) -> Any:
        return native.concatenate((native.repeat(as_text(fill), _padding(self, width, fill)), self))

    def center(self: Any, width: Any, fill: Any = " ", /) -> Any:
        missing = _padding(self, width, fill)
        before = missing // 2 + (missing & width & 1)
        return native.concatenate((fill * before, self, fill * (missing - before)))

    def zfill(self: Any, width: Any, /) -> Any:
        sign = +self.startswith(("+", "-"))
        return native.concatenate((native.between(self, 0, sign), "0" * _padding(self, width, "0"), _rest(self, sign)))

    def format(self: Any, /, *values: Any, **named: Any) -> str:
        return brace_format(self, values, named)

    def format_map(self: Any, named: Any, /) -> str:
        return brace_format(self, None, named)

    def translate(self: Any, table: Any, /) -> str:
        if type(table) is not dict:
            native.unsupported("translate without a dict")
        if (whole := native.translate(self, table._keys, table._values)) is not None:
            return whole
        return "".join(_translated(table.get(ord(character), character)) for character in self)

    @staticmethod
    def maketrans(old: Any, new: Any = None, removed: Any = "", /) -> dict[int, Any]:
        if new is None:
            return {ord(key) if isinstance(key, str) else as_index(key): value for key, value in old.items()}
        if len(as_text(old)) != len(as_text(new)):
            raise ValueError
        if native.is_constant(old) and native.is_constant(new) and native.is_constant(as_text(removed)):
            return native.make(dict, (*native.translation_table([], [], old, new, removed), []))
        return {**{ord(x): ord(y) for x, y in zip(old, new)}, **{ord(x): None for x in as_text(removed)}}

    def encode(self: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
        encoding = encoding_named(encoding)
        if encoding == "utf-8" or self.isascii():
            return native.as_bytes(self)
        if encoding == "latin-1":
            native.replay()
        return native.as_bytes(only_ascii(self, errors, "?", UnicodeEncodeError))

    def isascii(self) -> Any:
        return native.is_ascii(self)

    def isalpha(self: Any) -> Any:
        return _all_in(self, unicode.ALPHA)

    def isalnum(self: Any) -> Any:
        return _all_in(self, unicode.ALPHANUMERIC)

    def isdecimal(self: Any) -> Any:
        return _all_in(self, unicode.DECIMAL)

    def isdigit(self: Any) -> Any:
        return _all_in(self, unicode.DIGIT)

    def isnumeric(self: Any) -> Any:
        return _all_in(self, unicode.NUMERIC)

    def isspace(self: Any) -> Any:
        return _all_in(self, unicode.SPACE)

    def isprintable(self) -> Any:
        return native.all_in(self, unicode.PRINTABLE)

    def islower(self: Any) -> Any:
        return has_any(self, unicode.LOWERCASE) and not has_any(self, unicode.UPPER_OR_TITLE)

    def isupper(self: Any) -> Any:
        return has_any(self, unicode.UPPERCASE) and not has_any(self, unicode.LOWER_OR_TITLE)

    def istitle(self: Any) -> Any:
        is_inside = False
        for character in self:
            is_cased = native.starts_in(character, unicode.CASED)
            if is_cased and native.starts_in(character, unicode.UPPER_OR_TITLE) == is_inside:
                return False
            is_inside = is_cased
        return has_any(self, unicode.CASED)


def _translated(new: Any) -> str:
    if new is None or isinstance(new, str):
        return new or ""
    return chr(new) if isinstance(new, int) and 0 <= new < 0xD800 else native.replay()


@model("builtins.ord")
def code_point(character: Any, /) -> Any:
    if len(character) != 1:
        raise TypeError
    return character[0] if isinstance(character, bytes) else native.code_point(as_text(character))


@model("builtins.chr")
def character_of(point: Any, /) -> Any:
    if not native.within(as_index(point), 0, 0x10FFFF) or native.within(point, 0xD800, 0xDFFF):
        native.replay()
    return native.from_code_point(point)


@model("string.capwords")
def capitalize_words(s: str, sep: Any = None) -> str:
    return (sep or " ").join(word.capitalize() for word in s.split(sep))
