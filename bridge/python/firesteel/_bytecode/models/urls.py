"""`urllib.parse`, for the URLs on which every version of Python agrees."""

from typing import Any
from urllib.parse import uses_params

from .declare import model, native
from .sequences import Tuple

SCHEMES_WITH_PARAMETERS = tuple(uses_params)


def _kept(safe: Any) -> Any:
    return safe + "_.-~" if isinstance(safe, str) else native.replay()


@model("urllib.parse.quote")
def quote(string: Any, safe: str = "/") -> Any:
    return native.percent_encode(string, _kept(safe), False)


@model("urllib.parse.quote_plus")
def quote_plus(string: Any, safe: str = "") -> Any:
    return native.percent_encode(string, _kept(safe), True) if string is not None else native.replay()


@model("urllib.parse.urlencode")
def encode_query(query: Any) -> str:
    entries = query.items() if isinstance(query, dict) else native.unsupported("urlencode without a dict")
    return "&".join(f"{_query_part(name)}={_query_part(value)}" for name, value in entries)


def _query_part(value: Any) -> Any:
    return native.replay() if isinstance(value, bytes) else quote_plus(str(value))


@model("urllib.parse.unquote")
def unquote(string: Any) -> Any:
    if not isinstance(string, str):
        native.replay()
    if "%" not in string:
        return string
    return native.as_bytes("".join(_unescaped(string))).decode("utf-8", "replace")


def _unescaped(string: str) -> Any:
    for at, piece in enumerate(string.split("%")):
        if at > 0 and native.skip(piece, "09AFaf", 0) >= 2:
            yield native.from_byte(native.parse_int(piece[:2], 16))
            piece = piece[2:]
        elif at > 0:
            yield "%"
        yield piece


@model("urllib.parse.unquote_plus")
def unquote_plus(string: Any) -> Any:
    return unquote(string.replace("+", " "))


@model("urllib.parse.parse_qsl")
def query_pairs(qs: Any, keep_blank_values: bool = False) -> list[tuple[str, str]]:
    fields = qs.split("&") if isinstance(qs, str) else native.replay()
    pairs = (field.partition("=") for field in fields if field)
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in pairs if value or keep_blank_values]


@model("urllib.parse.parse_qs")
def query_lists(qs: Any, keep_blank_values: bool = False) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for name, value in query_pairs(qs, keep_blank_values):
        lists.setdefault(name, []).append(value)
    return lists


class SplitResult(Tuple):
    scheme: str
    netloc: str
    path: str
    query: str
    fragment: str

    def __repr__(self) -> Any:
        return native.unsupported("the text of a parsed URL")

    @property
    def hostname(self) -> Any:
        host = self.netloc.rpartition("@")[2].partition(":")[0]
        return native.replay() if "%" in host else host.lower() or None

    @property
    def port(self) -> Any:
        digits = self.netloc.rpartition("@")[2].partition(":")[2]
        if not digits:
            return None
        return int(digits) if digits.isdigit() and int(digits) <= 65535 else native.replay()


class ParseResult(SplitResult):
    scheme: str
    netloc: str
    path: str
    params: str
    query: str
    fragment: str


@model("urllib.parse.urlsplit")
def split_url(url: Any) -> Any:
    if not isinstance(url, str) or url.startswith(" ") or native.seek(url, "\0\x1f", 0) < native.size(url):
        native.replay()
    scheme, colon, rest = url.partition(":")
    if not (colon and scheme and native.all_in(scheme, "++-.09AZaz")):
        scheme, rest = "", url
    elif not scheme[0].isalpha():
        native.replay()
    netloc = ""
    if rest.startswith("//"):
        end = native.seek(rest, "##//??", 2)
        netloc, rest = native.between(rest, 2, end), native.between(rest, end, native.size(rest))
        if not native.all_in(netloc, " Z\\\\^~"):
            native.replay()  # Brackets and other scripts are checked further.
    rest, _, fragment = rest.partition("#")
    path, _, query = rest.partition("?")
    return native.make(SplitResult, (scheme.lower(), netloc, path, query, fragment))


@model("urllib.parse.urlparse")
def parse_url(url: Any) -> Any:
    scheme, netloc, path, query, fragment = split_url(url)
    folder, slash, name = path.rpartition("/")
    name, semicolon, parameters = name.partition(";")
    if semicolon and scheme in SCHEMES_WITH_PARAMETERS:
        return native.make(ParseResult, (scheme, netloc, folder + slash + name, parameters, query, fragment))
    return native.make(ParseResult, (scheme, netloc, path, "", query, fragment))
