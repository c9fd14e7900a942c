"""The `.str` accessor. pandas gives a column of `str` to Arrow, and one of objects to Python's own methods."""

import re
from typing import Any

from ..declare import Missing, native
from ..numbers import NAN
from ..patterns import Pattern
from ..strings import BOTH, END, START
from . import arrow_text, frames
from .vectors import TEXTS, NotAvailable, Vector, is_missing


def accessor(series: Any) -> Any:
    if series._dtype not in (*TEXTS, "object"):
        native.unsupported(".str of this dtype")
    return native.make(TextMethods, (series,))


def plain_number(text: str, is_int: bool) -> Any:
    """Read a number on which Python, NumPy and pandas agree, replay one on which they may not, or return None."""
    if native.size(text) <= 15 and (number := native.plain_int(text)) is not None:
        return number if is_int or number else float(text)
    if not is_int and native.size(text) <= 15 and native.all_in(text, "++-.09"):
        return native.parse_float(text)
    return (
        native.replay()
        if re.fullmatch(r"(?ia)[0-9e_+.\s-]*[0-9][0-9e_+.\s-]*|.*(inf|nan|true|false).*", text)
        else None
    )


def _text_method(in_arrow: Any, in_python: Any) -> Any:
    return lambda self: self._text(in_arrow if self._is_arrow else in_python)


def _class_test(name: str, in_python: Any) -> Any:
    return lambda self: self._test(
        (lambda text: arrow_text.is_all(text, name)) if self._is_arrow else in_python, Missing
    )


def _ascii_test(test: Any) -> Any:
    return lambda self: self._test(lambda text: test(arrow_text.only_ascii(text) if self._is_arrow else text), Missing)


class TextMethods:
    _series: Any
    _reported_class = None

    @property
    def _is_arrow(self) -> bool:
        return self._series._dtype in TEXTS

    def _each(self, function: Any, takes_lists: bool = False) -> Any:
        """Return the function's result for the element, or None if that is missing."""
        value = self._series._value
        if not self._series._is_present or is_missing(value):
            return None
        if not (isinstance(value, str) or (takes_lists and isinstance(value, list))):
            native.replay()
        return native.isolated(function, (value,))

    def _object(self, result: Any) -> Any:
        gap = self._series._boxed() if is_missing(self._series._value) else NAN
        return self._series._like(gap if result is None else result, "object")

    def _text(self, function: Any) -> Any:
        result = self._each(function)
        return self._series._like(result, self._series._dtype) if self._is_arrow else self._object(result)

    def _test(self, function: Any, na: Any) -> Any:
        result, dtype = self._each(function), self._series._dtype
        if not (na is Missing or isinstance(na, bool)):
            native.unsupported("this value for na")
        if na is not Missing or dtype == "str":
            return self._series._like(
                na is True if result is None else result, "boolean" if dtype == "string" else "bool"
            )
        if dtype == "object":
            # The dtype is bool only if no row of the batch is missing.
            return self._series._like(native.replay() if result is None else result, "bool")
        return self._series._like(result, "boolean")

    def _count(self, function: Any, takes_lists: bool = False) -> Any:
        count = self._each(function, takes_lists)
        if self._series._dtype == "string":
            return self._series._like(count, "Int64")
        if isinstance(self._series._value, NotAvailable):
            native.replay()  # It stays, and makes the counts objects.
        if native.is_always(count, (int,)):
            return self._series._like(count, "int64")
        return self._series._like(NAN if count is None else float(count), "whole64")

    upper, lower = _text_method(arrow_text.upper, str.upper), _text_method(arrow_text.lower, str.lower)
    title, capitalize = _text_method(arrow_text.title, str.title), _text_method(arrow_text.capitalize, str.capitalize)
    casefold = _text_method(str.casefold, str.casefold)
    swapcase = _text_method(lambda text: arrow_text.only_ascii(text).swapcase(), str.swapcase)
    isalnum, isalpha = _class_test("alnum", str.isalnum), _class_test("alpha", str.isalpha)
    isdecimal, isdigit = _class_test("decimal", str.isdecimal), _class_test("digit", str.isdigit)
    isnumeric, isspace = _class_test("numeric", str.isnumeric), _class_test("space", str.isspace)
    islower, isupper, istitle = _ascii_test(str.islower), _ascii_test(str.isupper), _ascii_test(str.istitle)

    def _trimmed(self, characters: Any, ends: int, in_python: Any) -> Any:
        if self._is_arrow:
            return self._text(lambda text: arrow_text.trimmed(text, characters, ends))
        return self._text(lambda text: in_python(text, characters))

    def strip(self, to_strip: Any = None) -> Any:
        return self._trimmed(to_strip, BOTH, str.strip)

    def lstrip(self, to_strip: Any = None) -> Any:
        return self._trimmed(to_strip, START, str.lstrip)

    def rstrip(self, to_strip: Any = None) -> Any:
        return self._trimmed(to_strip, END, str.rstrip)

    def removeprefix(self, prefix: str) -> Any:
        return self._text(lambda text: text.removeprefix(prefix))

    def removesuffix(self, suffix: str) -> Any:
        return self._text(lambda text: text.removesuffix(suffix))

    def len(self) -> Any:
        return self._count(len, True)

    def find(self, sub: str) -> Any:
        return self._count(lambda text: text.find(sub))

    def __getitem__(self, key: Any) -> Any:
        return self.slice(key.start, key.stop, key.step) if isinstance(key, slice) else self.get(key)

    def get(self, i: int) -> Any:
        result = self._each(lambda items: items[i] if -len(items) <= i < len(items) else None, True)
        return self._series._like(result, self._series._dtype) if self._is_arrow else self._object(result)

    def slice(self, start: Any = None, stop: Any = None, step: Any = None) -> Any:
        if self._is_arrow:
            return self._text(lambda text: text[start:stop:step])
        return self._object(self._each(lambda items: items[start:stop:step], True))

    def pad(self, width: int, side: str = "left", fillchar: str = " ") -> Any:
        method = {"left": str.rjust, "right": str.ljust, "both": str.center}[side]
        return self._text(lambda text: method(text, width, fillchar))

    def ljust(self, width: int, fillchar: str = " ") -> Any:
        return self.pad(width, "right", fillchar)

    def rjust(self, width: int, fillchar: str = " ") -> Any:
        return self.pad(width, "left", fillchar)

    def center(self, width: int, fillchar: str = " ") -> Any:
        return self.pad(width, "both", fillchar)

    def zfill(self, width: int) -> Any:
        return self._text(lambda text: text.zfill(width))

    def repeat(self, repeats: int) -> Any:
        return self._text(lambda text: text * repeats if repeats >= 0 else native.replay())

    def translate(self, table: Any) -> Any:
        return self._text(lambda text: text.translate(table))

    def startswith(self, pat: Any, na: Any = Missing) -> Any:
        return self._test(lambda text: text.startswith(pat), na)

    def endswith(self, pat: Any, na: Any = Missing) -> Any:
        return self._test(lambda text: text.endswith(pat), na)

    def _pattern(self, pattern: Any, case: Any, flags: int, text: str) -> Any:
        """Return the Python pattern that means what pandas makes of this one. From 3.1 it sees to that itself."""
        ignores_case = case is not None and not case
        if isinstance(pattern, Pattern) and (ignores_case or flags):
            native.replay()
        if self._is_arrow:
            source = pattern.pattern if isinstance(pattern, Pattern) else pattern
            arrow_text.check_syntax(source)
            if source.startswith("^") and source.endswith("$") and "|" in source:
                native.unsupported("an anchored regular expression with alternatives")
            if native.setting("pandas") < (3, 1) and not native.all_in(text, " ~"):
                native.replay()
            if ignores_case or flags or isinstance(pattern, Pattern) or "(?i" in source:
                arrow_text.check_folding(text)
        return re.compile(pattern, flags | (re.IGNORECASE if ignores_case else 0))

    def contains(self, pat: Any, case: bool = True, flags: int = 0, na: Any = Missing, regex: bool = True) -> Any:
        if regex:
            return self._test(lambda text: self._pattern(pat, case, flags, text).search(text) is not None, na)
        if case:
            return self._test(lambda text: pat in text, na)
        return self._test(lambda text: arrow_text.only_ascii(pat).upper() in arrow_text.only_ascii(text).upper(), na)

    def match(self, pat: Any, case: bool = True, flags: int = 0, na: Any = Missing) -> Any:
        return self._test(lambda text: self._pattern(pat, case, flags, text).match(text) is not None, na)

    def fullmatch(self, pat: Any, case: bool = True, flags: int = 0, na: Any = Missing) -> Any:
        return self._test(lambda text: self._pattern(pat, case, flags, text).fullmatch(text) is not None, na)

    def count(self, pat: Any, flags: int = 0) -> Any:
        def count(text: str) -> int:
            pattern = self._pattern(pat, True, flags, text)
            # Arrow searches again from the end of each match, as if the text began there.
            arrow_text.check_syntax(pattern.pattern, "\\A", "\\b", "\\B", "(^", "|^")
            if pattern.pattern.startswith("^"):
                native.unsupported("a count of an anchored regular expression")
            return len([native.replay() if found.group() == "" else 0 for found in pattern.finditer(text)])

        return self._count(count)

    def replace(self, pat: Any, repl: Any, n: int = -1, case: Any = None, flags: int = 0, regex: bool = False) -> Any:
        if not regex:
            if (case is not None and not case) or flags or not isinstance(repl, str):
                native.unsupported("this use of replace")
            return self._text(lambda text: text.replace(pat, repl, n))
        if n >= 0:
            native.unsupported("a limit on replacements")

        def replace(text: str) -> Any:
            pattern = self._pattern(pat, case, flags, text)
            if self._is_arrow and isinstance(repl, str) and "\\g<" not in repl:
                arrow_text.check_replacement(pattern, repl, text)
            return pattern.sub(repl, text)

        return self._text(replace)

    def findall(self, pat: Any, flags: int = 0) -> Any:
        return self._object(self._each(lambda text: re.findall(pat, text, flags)))

    def extract(self, pat: Any, flags: int = 0, expand: bool = True) -> Any:
        pattern = re.compile(pat, flags)
        names = native.regex_group_names(pattern)[1:]
        if not names or not self._is_arrow:
            native.unsupported("this use of extract")
        found = self._each(lambda text: native.regex_search(pattern, "search", text))
        columns = {
            at if names[at] is None else names[at]: self._series._like(found and found[at + 1], self._series._dtype)
            for at in native.positions(names)
        }
        return frames.DataFrame(columns) if expand or len(names) > 1 else next(iter(columns.values()))

    def split(self, pat: Any = None, *, n: int = -1, regex: Any = None) -> Any:
        if pat is not None and (regex or isinstance(pat, Pattern) or (regex is None and len(pat) != 1)):
            return self._object(self._each(lambda text: re.split(pat, text, maxsplit=max(n, 0))))
        return self._object(self._each(lambda text: text.split(pat, n or -1)))

    def rsplit(self, pat: Any = None, *, n: int = -1) -> Any:
        return self._object(self._each(lambda text: text.rsplit(pat, n or -1)))

    def join(self, sep: str) -> Any:
        result = self._each(sep.join, True)
        return self._series._like(result, self._series._dtype) if self._is_arrow else self._object(result)

    def cat(self, others: Any, sep: Any = None, na_rep: Any = None) -> Any:
        columns = (self._series, *others) if isinstance(others, list) else (self._series, others)
        if not all(isinstance(column, Vector) and column._rank == 2 and column._dtype in TEXTS for column in columns):
            native.unsupported("this use of cat")
        texts = tuple([na_rep if column._whole() is None else column._value for column in columns])
        joined = None if any(text is None for text in texts) else (sep or "").join(texts)
        return self._series._like(joined, self._series._dtype)
