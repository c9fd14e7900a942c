"""`json`, `hashlib`, `hmac`, `zlib.crc32`, `base64` and `html`."""

import html.entities
import json
import re
from typing import Any

from .byte_strings import from_octets
from .declare import model, native
from .numbers import as_index, is_finite

# HTML 4's names and all that need no semicolon. The other two thousand would weigh on every compilation.
ENTITIES = {
    name: text
    for name, text in html.entities.html5.items()
    if name.rstrip(";") in (*html.entities.name2codepoint, "apos") or not name.endswith(";")
}

model("json.decoder.JSONDecodeError")(json.JSONDecodeError)


@model("json.loads")
def loads(s: Any) -> Any:
    if isinstance(s, (int, float, list, dict)):
        raise TypeError
    document = native.parse_json(s)
    if document is None:
        raise json.JSONDecodeError
    value = native.item(document, 0)
    # A slice is copied only if something changes it.
    return native.make(dict, (value._keys[:], value._values[:], [])) if isinstance(value, dict) else value


@model("json.dumps")
def dumps(
    obj: Any, *, ensure_ascii: bool = True, separators: Any = None, sort_keys: bool = False, default: Any = None
) -> str:
    comma, colon = (", ", ": ") if separators is None else separators

    def text_of(value: Any) -> Any:
        if isinstance(value, str):
            return native.json_string(value, bool(ensure_ascii))
        if value is None or isinstance(value, (int, float)):
            return _json_scalar(value)
        if isinstance(value, list) and native.is_json(value):
            return native.json_text(value, False, comma, colon, bool(ensure_ascii), bool(sort_keys))
        if isinstance(value, dict) and native.is_json(value._keys) and native.is_json(value._values):
            return native.json_text(value._keys, True, comma, colon, bool(ensure_ascii), bool(sort_keys))
        if isinstance(value, (list, tuple)):
            return f"[{comma.join(text_of(item) for item in value)}]"
        if isinstance(value, dict):
            entries = sorted(value.items(), key=lambda entry: entry[0]) if sort_keys else value.items()
            return "{" + comma.join(f"{text_of(_json_key(key))}{colon}{text_of(item)}" for key, item in entries) + "}"
        return text_of(str(value)) if default is str else native.replay()

    return text_of(obj)


def _json_scalar(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, float) and not is_finite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    return repr(value)


def _json_key(key: Any) -> str:
    if isinstance(key, str):
        return key
    return _json_scalar(key) if key is None or isinstance(key, (int, float)) else native.replay()


def _octets(data: Any) -> bytes:
    if data is None or isinstance(data, (str, int, float)):
        raise TypeError
    return data if isinstance(data, bytes) else native.unsupported("this type as bytes")


class Hash:
    """Keeps what it is given until it is asked."""

    _reported_class = None

    def __init__(self, name: str, data: Any) -> None:
        self._name = name
        self._data = _octets(data)

    def update(self, data: Any, /) -> None:
        self._data += _octets(data)

    def digest(self) -> Any:
        return native.digest(self._name, self._data)

    def hexdigest(self) -> Any:
        return self.digest().hex()


class KeyedHash(Hash):
    def __init__(self, key: Any, msg: Any = None, digestmod: Any = None) -> None:
        if digestmod is None:
            native.replay()
        self._name = digestmod if isinstance(digestmod, str) else digestmod()._name
        size = 128 if self._name in ("sha384", "sha512") else 64
        key = native.digest(self._name, key) if len(_octets(key)) > size else key
        self._key = key + b"\0" * (size - len(key))
        self._data = b"" if msg is None else _octets(msg)

    def digest(self) -> Any:
        inner = native.digest(self._name, from_octets(octet ^ 0x36 for octet in self._key) + self._data)
        return native.digest(self._name, from_octets(octet ^ 0x5C for octet in self._key) + inner)


def _declare_hash(name: str) -> None:
    model(f"hashlib.{name}=openssl_{name}")(lambda data=b"", /, *, usedforsecurity=True: Hash(name, data))


for _name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"):
    _declare_hash(_name)

new_hash = model("hashlib.new=__hash_new")(lambda name, data=b"", /: Hash(name, data))
keyed_hash = model("hmac.new")(lambda key, msg=None, digestmod=None: KeyedHash(key, msg, digestmod))
crc32 = model("zlib.crc32", "binascii.crc32")(lambda data, value=0, /: native.crc32(_octets(data), as_index(value)))
hexlify = model("binascii.hexlify")(lambda data, /: _octets(data).hex().encode())


@model("base64.b64encode")
def encode_base64(s: Any) -> Any:
    return native.encode_base64(_octets(s)).encode()


@model("base64.urlsafe_b64encode")
def encode_base64_for_urls(s: Any) -> Any:
    return encode_base64(s).replace(b"+", b"-").replace(b"/", b"_")


def _base64_text(encoded: Any) -> Any:
    if not isinstance(encoded, str):
        return native.as_str(_octets(encoded))
    if not encoded.isascii():
        raise ValueError
    return encoded


@model("base64.b64decode")
def decode_base64(s: Any) -> Any:
    """CPython skips stray characters, and what it makes of wrong padding depends on its version."""
    text = _base64_text(s)
    decoded = native.decode_base64(text)
    if decoded is None and text.isascii():
        decoded = native.decode_base64("".join(c for c in text if native.starts_in(c, "++/9==AZaz")))
    return native.replay() if decoded is None else decoded


@model("base64.urlsafe_b64decode")
def decode_base64_from_urls(s: Any) -> Any:
    return decode_base64(native.as_bytes(_base64_text(s).replace("-", "+").replace("_", "/")))


@model("html.escape")
def escape_html(s: Any, quote: Any = True) -> Any:
    s = s.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") if isinstance(s, str) else native.replay()
    return s.replace('"', "&quot;").replace("'", "&#x27;") if quote else s


@model("html.unescape")
def unescape_html(s: Any) -> Any:
    return re.sub(r"&(#[0-9]+;?|#[xX][0-9a-fA-F]+;?|[^\t\n\f <&#;]{1,32};?)", _referenced, s) if "&" in s else s


def _referenced(match: Any) -> Any:
    name = match[1]
    if name.startswith("#"):
        digits = name[1:].rstrip(";") if len(name) < 12 else native.replay()
        point = int(digits[1:], 16) if digits.startswith(("x", "X")) else int(digits)
        # Python remaps or drops control characters, surrogates and non-characters.
        is_plain = point in (9, 10) or 32 <= point < 127 or 160 <= point < 0xD800 or 0x10000 <= point < 0x1FFFE
        return chr(point) if is_plain else native.replay()
    if name.endswith(";"):
        return ENTITIES[name] if name in ENTITIES else native.replay()
    for size in range(len(name), 1, -1):
        if name[:size] in ENTITIES:
            return ENTITIES[name[:size]] + name[size:]
    return match[0]
