"""The `re` module, for constant patterns."""

from typing import Any

from .declare import model, native
from .numbers import as_index

SPECIAL_CHARACTERS = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"


def _subject(string: Any) -> str:
    if string is None or isinstance(string, (int, float, list, bytes)):
        raise TypeError
    return string


def _limit(count: Any) -> int:
    """Turn Python's "0 for all" into the natives' "negative for all"."""
    count = as_index(count)
    return -1 if count == 0 else max(count, 0)


@model("re.Pattern")
class Pattern:
    pattern: str
    _flags: int

    @property
    def groups(self) -> int:
        return len(native.regex_group_names(self)) - 1

    def _first(self, how: str, string: Any) -> Any:
        # Finding that there is a match is quicker than finding where, which most callers never ask.
        token, string = native.token(), _subject(string)
        if native.is_wanted(token):
            groups = native.regex_search(self, how, string)
            return None if groups is None else native.make(Match, (self, string, groups))
        return native.make(Match, (self, string, token)) if native.regex_matches(self, how, string) else None

    def search(self, string: Any) -> Any:
        return self._first("search", string)

    def match(self, string: Any) -> Any:
        return self._first("match", string)

    def fullmatch(self, string: Any) -> Any:
        return self._first("fullmatch", string)

    def finditer(self, string: Any) -> Any:
        return (
            native.make(Match, (self, string, groups)) for groups in native.regex_find_all(self, _subject(string), -1)
        )

    def findall(self, string: Any) -> list[Any]:
        found = native.regex_find_all(self, _subject(string), -1)
        if self.groups < 2:
            return [groups[self.groups] or "" for groups in found]
        return [tuple([group or "" for group in groups[1:]]) for groups in found]

    def _pieces(self, string: str, count: Any, for_match: Any) -> Any:
        """Yield the text between matches, and for each match what `for_match` lists."""
        start = 0
        for groups in native.regex_find_all(self, string, _limit(count)):
            offset = native.offset_in(string, groups[0])
            yield native.between(string, start, offset)
            start = offset + native.size(groups[0])
            for piece in for_match(groups):
                yield piece
        yield native.between(string, start, native.size(string))

    def split(self, string: Any, maxsplit: Any = 0) -> list[Any]:
        return list(self._pieces(_subject(string), maxsplit, lambda groups: groups[1:]))

    def sub(self, repl: Any, string: Any, count: Any = 0) -> Any:
        string = _subject(string)
        if repl is None or isinstance(repl, (int, float, bytes, list, tuple, dict)):
            native.replay()
        if not isinstance(repl, str):
            return "".join(self._pieces(string, count, lambda groups: (_inserted(repl, self, string, groups),)))
        if native.is_constant(repl):
            return native.regex_replace(self, repl, string, _limit(count))
        return native.replay() if "\\" in repl else "".join(self._pieces(string, count, lambda groups: (repl,)))

    def subn(self, repl: Any, string: Any, count: Any = 0) -> tuple[str, int]:
        return self.sub(repl, string, count), len(native.regex_find_all(self, string, _limit(count)))


def _inserted(function: Any, pattern: Pattern, string: str, groups: Any) -> Any:
    text = function(native.make(Match, (pattern, string, groups)))
    return "" if text is None else text


@model("re.Match")
class Match:
    re: Any
    string: str
    _found: Any

    @property
    def _groups(self) -> Any:
        return native.want(self._found) if isinstance(self._found, list) else self._found

    def __getitem__(self, group: Any) -> Any:
        if isinstance(group, str):
            names = native.regex_group_names(self.re)
            group = names.index(group) if group in names else -1
        if not isinstance(group, int) or not 0 <= group < len(self._groups):
            raise IndexError
        return self._groups[group]

    def group(self, *groups: Any) -> Any:
        return tuple([self[group] for group in groups]) if len(groups) > 1 else self[groups[0] if groups else 0]

    def groups(self, default: Any = None) -> tuple[Any, ...]:
        return tuple([default if text is None else text for text in self._groups[1:]])

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        return {name: text for name, text in zip(native.regex_group_names(self.re)[1:], self.groups(default)) if name}

    def span(self, group: Any = 0, /) -> tuple[int, int]:
        text = self[group]
        if text is None:
            return -1, -1
        start = len(native.between(self.string, 0, native.offset_in(self.string, text)))
        return start, start + len(text)

    def start(self, group: Any = 0, /) -> int:
        return self.span(group)[0]

    def end(self, group: Any = 0, /) -> int:
        return self.span(group)[1]


@model("re.compile")
def compiled(pattern: Any, flags: Any = 0) -> Any:
    if isinstance(pattern, Pattern):
        return native.replay() if flags else pattern
    made = native.make(Pattern, (pattern, as_index(flags)))
    native.regex_group_names(made)  # A pattern that is not valid raises even if it is never used.
    return made


@model("re.escape")
def escape(pattern: str) -> str:
    if native.is_constant(pattern) and pattern.isascii():
        # Loops this short are unrolled, which keeps the result a constant.
        pieces = [pattern[at : at + 16] for at in native.counting(0, len(pattern), 16, False)]
        return "".join(["".join(["\\" + c if c in SPECIAL_CHARACTERS else c for c in piece]) for piece in pieces])
    return "".join("\\" + c if c in SPECIAL_CHARACTERS else c for c in native.concatenate((pattern,)))


search = model("re.search")(lambda pattern, string, flags=0: compiled(pattern, flags).search(string))
match = model("re.match")(lambda pattern, string, flags=0: compiled(pattern, flags).match(string))
fullmatch = model("re.fullmatch")(lambda pattern, string, flags=0: compiled(pattern, flags).fullmatch(string))
findall = model("re.findall")(lambda pattern, string, flags=0: compiled(pattern, flags).findall(string))
finditer = model("re.finditer")(lambda pattern, string, flags=0: compiled(pattern, flags).finditer(string))
split = model("re.split")(lambda pattern, string, maxsplit=0, flags=0: compiled(pattern, flags).split(string, maxsplit))


@model("re.sub")
def substitute(pattern: Any, repl: Any, string: Any, count: Any = 0, flags: Any = 0) -> Any:
    return compiled(pattern, flags).sub(repl, string, count)


@model("re.subn")
def substitute_and_count(pattern: Any, repl: Any, string: Any, count: Any = 0, flags: Any = 0) -> Any:
    return compiled(pattern, flags).subn(repl, string, count)
