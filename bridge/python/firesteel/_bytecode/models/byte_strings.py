"""`bytes`, which natives take as a str on which only byte offsets mean something."""

from typing import Any

from .declare import model, native
from .numbers import larger
from .sequences import checked_index
from .strings import BOTH, END, START, encoding_named, only_ascii


def from_octets(octets: Any) -> Any:
    return native.as_bytes("".join(native.from_byte(octet) for octet in octets))


def _digit(digits: str, at: int) -> Any:
    byte = native.byte(digits, at)
    return (byte & 15) + (byte >> 6) * 9


@model("builtins.bytes", real=bytes)
class Bytes:
    def __new__(cls, source: Any = b"", /, encoding: Any = None) -> Any:
        if isinstance(source, str) and encoding is not None:
            return source.encode(encoding)
        return source if isinstance(source, bytes) and encoding is None else native.unsupported("bytes of this type")

    def __len__(self) -> Any:
        return native.size(native.as_str(self))

    def __repr__(self) -> Any:
        return "b" + native.quote(native.as_str(self), "", True)

    def __add__(self, other: Any) -> Any:
        return (
            native.as_bytes(native.as_str(self) + native.as_str(other)) if isinstance(other, bytes) else NotImplemented
        )

    def __mul__(self, times: Any) -> Any:
        return native.as_bytes(native.as_str(self) * times) if isinstance(times, int) else NotImplemented

    __rmul__ = __mul__

    def __mod__(self, values: Any) -> Any:
        return native.unsupported("bytes % values")

    def __contains__(self, part: Any) -> Any:
        return native.as_str(part) in native.as_str(self)

    def __iter__(self: Any) -> Any:
        return (native.byte(native.as_str(self), at) for at in native.counting(0, len(self), 1, False))

    def __getitem__(self: Any, index: Any) -> Any:
        if not isinstance(index, slice):
            return native.byte(native.as_str(self), checked_index(index, len(self)))
        start, stop, step = index.indices(len(self))
        if index.step is None:
            return native.as_bytes(native.between(native.as_str(self), start, larger(start, stop)))
        return from_octets(self[at] for at in range(start, stop, step))

    def decode(self: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
        encoding, text = encoding_named(encoding), native.as_str(self)
        if text.isascii():
            return text
        if encoding != "utf-8":
            characters = (chr(byte) for byte in self)
            return (
                "".join(characters)
                if encoding == "latin-1"
                else only_ascii(characters, errors, "\ufffd", UnicodeDecodeError)
            )
        if errors not in ("strict", "ignore", "replace"):
            native.unsupported("this way to handle errors")
        text = native.decode_utf8(self, errors)
        if text is None:
            raise UnicodeDecodeError
        return text

    @staticmethod
    def fromhex(digits: Any, /) -> Any:
        if not isinstance(digits, str) or native.size(digits) % 2 or not native.all_in(digits, "09AFaf"):
            native.replay()
        starts = native.counting(0, native.size(digits), 2, False)
        return from_octets(_digit(digits, at) * 16 + _digit(digits, at + 1) for at in starts)

    def hex(self) -> Any:
        return native.hex(self)

    def startswith(self, prefix: Any, /) -> Any:
        return native.starts_with(native.as_str(self), native.as_str(prefix))

    def endswith(self, suffix: Any, /) -> Any:
        return native.ends_with(native.as_str(self), native.as_str(suffix))

    def replace(self, old: Any, new: Any, /) -> Any:
        return native.as_bytes(native.as_str(self).replace(native.as_str(old), native.as_str(new)))

    def _trimmed(self, removed: Any, ends: int) -> Any:
        text, removed = native.as_str(self), " \t\n\r\x0b\x0c" if removed is None else native.as_str(removed)
        return native.as_bytes(native.trim_any(text, removed, ends)) if (text + removed).isascii() else native.replay()

    def strip(self, removed: Any = None, /) -> Any:
        return self._trimmed(removed, BOTH)

    def lstrip(self, removed: Any = None, /) -> Any:
        return self._trimmed(removed, START)

    def rstrip(self, removed: Any = None, /) -> Any:
        return self._trimmed(removed, END)
