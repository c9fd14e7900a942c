"""`os.path`, `uuid` and, for version 4, `ipaddress`."""

import hashlib
import ipaddress
from typing import Any

from .declare import model, native
from .objects import Ordered


def _path(path: Any) -> Any:
    if path is None:
        raise TypeError
    return path if isinstance(path, str) else native.unsupported("a path that is not a str")


@model("posixpath.split")
def split_path(p: Any) -> tuple[str, str]:
    name = _path(p).rpartition("/")[2]
    folder = p.removesuffix(name)
    return folder.rstrip("/") or folder, name


@model("posixpath.splitext")
def split_extension(p: Any) -> tuple[str, str]:
    _, dot, extension = split_path(p)[1].lstrip(".").rpartition(".")
    suffix = dot and dot + extension
    return p.removesuffix(suffix), suffix


@model("posixpath.join")
def join_paths(a: Any, *parts: Any) -> Any:
    path = _path(a)
    for part in parts:
        path = part if _path(part).startswith("/") or not path else f"{path.removesuffix('/')}/{part}"
    return path


base_name = model("posixpath.basename")(lambda p: split_path(p)[1])
folder_name = model("posixpath.dirname")(lambda p: split_path(p)[0])


@model("uuid.UUID")
class Uuid:
    hex: str

    def __new__(cls, hex: Any) -> Any:
        digits = hex.replace("-", "") if isinstance(hex, str) else native.replay()
        if len(digits) != 32 and native.seek(digits, "::{{}}", 0) == native.size(digits):
            raise ValueError
        return native.make(cls, (digits.lower(),)) if native.all_in(digits, "09AFaf") else native.replay()

    @property
    def bytes(self) -> Any:
        return bytes.fromhex(self.hex)

    def __str__(self) -> str:
        digits = self.hex
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def __eq__(self, other: Any) -> Any:
        return self.hex == other.hex if isinstance(other, Uuid) else NotImplemented


def _named_uuid(digest: Any, version: int, namespace: Any, name: Any) -> Any:
    if not (isinstance(namespace, Uuid) and isinstance(name, str)):
        native.replay()
    hashed = digest(namespace.bytes + name.encode())
    digits, variant = hashed.hexdigest(), "89ab"[hashed.digest()[8] >> 4 & 3]
    return native.make(Uuid, (f"{digits[:12]}{version}{digits[13:16]}{variant}{digits[17:32]}",))


uuid3 = model("uuid.uuid3")(lambda namespace, name: _named_uuid(hashlib.md5, 3, namespace, name))
uuid5 = model("uuid.uuid5")(lambda namespace, name: _named_uuid(hashlib.sha1, 5, namespace, name))


model("ipaddress.AddressValueError")(ipaddress.AddressValueError)


def _address_number(address: Any) -> Any:
    """Return None where it is no address of either version."""
    if type(address) is int and 0 <= address < 2**32:
        return address
    if address is None:
        return None
    if not isinstance(address, str) or ":" in address:
        native.replay()
    number, count = 0, 0
    for part in address.split("."):
        octet = native.plain_int(part) if native.size(part) <= 3 and native.all_in(part, "09") else None
        if octet is None or octet > 255 or (part.startswith("0") and part != "0") or count == 4:
            return None
        number, count = number * 256 + octet, count + 1
    return number if count == 4 else None


@model("ipaddress.IPv4Address")
class Address(Ordered):
    _number: int
    _hashes_by_fields = True
    version = 4

    def __new__(cls, address: Any) -> Any:
        if (number := _address_number(address)) is None:
            raise ipaddress.AddressValueError
        return native.make(cls, (number,))

    def __int__(self) -> int:
        return self._number

    def __str__(self) -> str:
        return ".".join([str(self._number >> shift & 255) for shift in (24, 16, 8, 0)])

    def _compare(self, other: Any, test: Any) -> Any:
        return test(self._number, other._number) if isinstance(other, Address) else NotImplemented


@model("ipaddress.ip_address")
def any_address(address: Any) -> Any:
    if (number := _address_number(address)) is None:
        raise ValueError
    return native.make(Address, (number,))


@model("ipaddress.IPv4Network")
class Network:
    network_address: Any
    prefixlen: int

    def __new__(cls, address: Any, strict: Any = True) -> Any:
        start, _, length = address.partition("/") if isinstance(address, str) else native.replay()
        number = _address_number(start)
        bits: Any = native.plain_int(length) if native.all_in(length, "09") else None
        if number is None or bits is None or bits > 32 or (strict and number % 2 ** (32 - bits)):
            native.replay()
        return native.make(cls, (Address(number - number % 2 ** (32 - bits)), bits))

    def __contains__(self, address: Any) -> Any:
        if not isinstance(address, Address):
            native.replay()
        return (address._number ^ self.network_address._number) >> (32 - self.prefixlen) == 0


any_network = model("ipaddress.ip_network")(lambda address, strict=True: Network(address, strict))
