"""`int`, `float` and `bool`, beyond the operators that the compiler builds itself."""

import platform
from typing import Any

from . import unicode
from .declare import Missing, model, native

HAS_GLIBC = platform.libc_ver()[0] == "glibc"
INFINITY = float("inf")
NAN = float("nan")
TWO_TO_63 = 2.0**63
# From here on every float is a whole number.
TWO_TO_52 = 2.0**52
POWERS_OF_TEN = [10**exponent for exponent in range(19)]
EXACT_POWERS_OF_TEN = [10.0**exponent for exponent in range(23)]


def smaller(x: int, y: int) -> Any:
    return native.select(y < x, y, x)


def larger(x: int, y: int) -> Any:
    return native.select(x < y, y, x)


def as_index(value: Any) -> Any:
    """Return a plain int for an int or a bool."""
    if isinstance(value, int):
        return +value
    if value is None or isinstance(value, (float, str)):
        raise TypeError
    return value._as_index() if native.has_method(value, "_as_index") else native.unsupported("this type as an integer")


def is_finite(x: float) -> Any:
    return native.unary("Abs", x) < INFINITY


def is_negative(x: float) -> Any:
    """Also for -0.0."""
    return native.unary("ToBits", x) < 0


def with_sign_of(magnitude: float, sign: float) -> Any:
    magnitude = native.unary("Abs", magnitude)
    return native.select(is_negative(sign), -magnitude, magnitude)


def whole_to_int(x: float) -> Any:
    if not native.unary("Abs", x) < TWO_TO_63:
        if x != x:
            raise ValueError
        if not is_finite(x):
            raise OverflowError
        native.replay()
    return native.unary("ToInt", x)


def float_divmod(x: float, y: float) -> tuple[float, float]:
    """The divisor is not zero."""
    rest = native.math("fmod", x, y)
    quotient = native.divide(x - rest, y)
    if rest == 0:
        rest = with_sign_of(0.0, y)
    elif (y < 0) != (rest < 0):
        rest, quotient = rest + y, quotient - 1.0
    if quotient == 0:
        return with_sign_of(0.0, native.divide(x, y)), rest
    floor = native.unary("Floor", quotient)
    return native.select(quotient - floor > 0.5, floor + 1.0, floor), rest


def _plain_digits(text: str) -> Any:
    return text if native.is_ascii(text) else native.map_wide_chars(text, unicode.PLAIN_NUMBER)


def _int_of_text(text: str, base: int) -> Any:
    if base == 10:
        if native.size(text) == 1:
            if not native.within(native.byte(text, 0), 48, 57):
                raise ValueError
            return native.byte(text, 0) - 48
        if native.size(text) < 20:
            if (plain := native.plain_int(text)) is not None:
                return plain
        elif native.byte(text, 0) != 48 and native.all_in(text, "09"):
            native.replay()  # past 64 bits
    elif not 2 <= base <= 36:
        native.replay()
    elif base == 16 and native.size(text) > 15 and native.all_in(text, "09AFaf"):
        return native.make(LongInt, (text, 16))
    value = native.parse_int(_plain_digits(text), base)
    if value is None:
        raise ValueError
    return value


class Number:
    """What `int` and `float` share."""

    def __floordiv__(self: Any, other: Any) -> Any:
        return divmod(self, other)[0] if isinstance(other, (int, float)) else NotImplemented

    def __mod__(self: Any, other: Any) -> Any:
        return divmod(self, other)[1] if isinstance(other, (int, float)) else NotImplemented

    def __pow__(self: Any, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        if isinstance(self, int) and isinstance(other, int) and other >= 0:
            return _int_power(+self, +other)
        if HAS_GLIBC and native.is_constant(other) and other == 2:
            # Its pow errs by less than 0.55 ulp, so it gives the rounded product unless that is near a tie.
            base = float(self)
            square = base * base
            if (square + product_error(base, base) * 1.14 == square) & (square > 1e-200) & (square < 1e200):
                return square
        result = native.math("pow", self, other)
        if not is_finite(result) and is_finite(self) and is_finite(other):
            if self == 0:
                raise ZeroDivisionError
            if self < 0 and other != native.unary("Floor", other):
                native.replay()  # a complex number
            raise OverflowError
        return result

    def __format__(self: Any, specification: str) -> Any:
        return str(self) if specification == "" else native.format(+self, specification)

    @property
    def real(self: Any) -> Any:
        return +self


def _int_power(base: int, exponent: int) -> int:
    if native.is_constant(exponent) and exponent < 8:
        result = 1
        for _ in native.counting(0, exponent, 1, False):
            result *= base
        return result
    if native.is_constant(base) and base == 10 and exponent < 19:
        return native.item(POWERS_OF_TEN, exponent)
    if native.is_constant(base) and base == 2:
        return 1 << exponent
    result = base if exponent & 1 else 1
    while exponent > 1:
        base, exponent = base * base, exponent >> 1
        if exponent & 1:
            result *= base
    return result


@model("builtins.int", real=int)
class Int(Number):
    def __new__(cls, value: Any = 0, /, base: Any = Missing) -> Any:
        if isinstance(value, str):
            return _int_of_text(value, 10 if base is Missing else as_index(base))
        if value is None or isinstance(value, (list, tuple, dict)):
            raise TypeError
        return value.__int__() if base is Missing else native.replay()

    def __pos__(self) -> Any:
        return native.wrapping("Add", self, 0)

    def __neg__(self: Any) -> Any:
        return 0 - self

    def __invert__(self) -> Any:
        return native.unary("Not", self)

    def __abs__(self: Any) -> Any:
        return larger(+self, -self)

    __int__ = __floor__ = __ceil__ = __trunc__ = __pos__

    def __float__(self) -> Any:
        return native.unary("ToFloat", self)

    def __round__(self: Any, digits: Any = None) -> Any:
        if digits is None or as_index(digits) >= 0:
            return +self
        unit = 10 ** larger(-digits, 0) if digits > -19 else native.replay()
        quotient, rest = self // unit, self % unit
        return (quotient + (rest * 2 + quotient % 2 > unit)) * unit

    def __repr__(self) -> Any:
        return native.int_text(self)

    def bit_length(self: Any) -> Any:
        return 64 - native.unary("LeadingZeros", abs(self))

    def bit_count(self: Any) -> Any:
        return native.unary("CountOnes", abs(self))

    @staticmethod
    def from_bytes(bytes: Any, byteorder: str = "big", *, signed: bool = False) -> Any:
        if byteorder not in ("big", "little"):
            native.replay()
        size, value = native.size(native.as_str(bytes)), 0
        if size > 8 and not signed:
            return native.make(LongInt, ((bytes if byteorder == "big" else bytes[::-1]).hex(), 16))
        for at in range(size):
            byte = bytes[at if byteorder == "big" else size - 1 - at]
            value = value * 256 + (byte - 256 if signed and at == 0 and byte > 127 else byte)
        return value


@model("builtins.bool", real=bool)
class Bool(Int):
    def __new__(cls, value: Any = False, /) -> Any:
        return not not value

    def __repr__(self) -> str:
        return "True" if self else "False"


class LongInt:
    """An int that may be past 64 bits, as when a digest picks a bucket. Only its remainder is found."""

    _digits: str
    _base: int
    _reported_class = None

    def __mod__(self, divisor: Any) -> Any:
        if not isinstance(divisor, int) or divisor <= 0:
            native.replay()
        rest = 0
        for byte in native.as_bytes(self._digits):
            rest = (rest * self._base + (byte & 15) + (byte >> 6) * 9) % divisor
        return rest

    def __and__(self, mask: Any) -> Any:
        return self % 2**58 & mask if isinstance(mask, int) and 0 <= mask < 2**58 else native.replay()

    def __bool__(self) -> Any:
        return native.replay()


@model("int_before_remainder")
def dividend(value: Any = 0, /, base: Any = Missing) -> Any:
    """`int`, where `%` is next applied to its result, as for the check digits of an IBAN."""
    # No setting lets CPython refuse so few digits.
    if isinstance(value, str) and base is Missing and 18 < native.size(value) <= 640 and native.all_in(value, "09"):
        return native.make(LongInt, (value, 10))
    return int(value, base)


@model("builtins.float", real=float)
class Float(Number):
    def __new__(cls, value: Any = 0.0, /) -> Any:
        if isinstance(value, str):
            if native.is_constant(value) and value in ("nan", "inf", "-inf"):
                return INFINITY if value == "inf" else -INFINITY if value == "-inf" else NAN
            number = native.parse_float(_plain_digits(value))
            if number is None:
                raise ValueError
            return number
        if value is None or isinstance(value, (list, tuple, dict)):
            raise TypeError
        return value.__float__()

    def __pos__(self) -> Any:
        return self

    __float__ = __pos__

    def __neg__(self) -> Any:
        return native.unary("Negate", self)

    def __abs__(self) -> Any:
        return native.unary("Abs", self)

    def __int__(self: Any) -> Any:
        return whole_to_int(self)

    __trunc__ = __int__

    def __floor__(self) -> Any:
        return whole_to_int(native.unary("Floor", self))

    def __ceil__(self) -> Any:
        return whole_to_int(native.unary("Ceil", self))

    def __round__(self: Any, digits: Any = None) -> Any:
        if digits is None:
            return whole_to_int(native.unary("RoundEven", self))
        digits = as_index(digits)
        if not -22 <= digits <= 22:
            native.replay()
        if digits < 0:
            return _round_to_tens(self, native.item(EXACT_POWERS_OF_TEN, -digits))
        return _round_to_places(self, native.item(EXACT_POWERS_OF_TEN, digits)) if abs(self) < TWO_TO_52 else self

    def __repr__(self) -> Any:
        return native.float_text(self)

    def is_integer(self: Any) -> Any:
        if not isinstance(self, float):  # as in `float.is_integer(n)`
            raise TypeError
        return is_finite(self) and self == native.unary("Floor", self)


def _halves(x: float) -> tuple[float, float]:
    spread = x * 134217729.0
    high = spread - (spread - x)
    return high, x - high


def product_error(x: float, y: float) -> float:
    """Return exactly what rounding took from `x * y`, by Dekker's method."""
    (x_high, x_low), (y_high, y_low) = _halves(x), _halves(y)
    return ((x_high * y_high - x * y) + x_high * y_low + x_low * y_high) + x_low * y_low


def _round_to_places(x: float, scale: float) -> Any:
    """Round the exact product, whose error settles what only looks like a tie."""
    scaled = x * scale
    if abs(scaled) >= TWO_TO_52:
        native.replay()
    error = product_error(x, scale)
    rounded = native.unary("RoundEven", scaled)
    is_false_tie = (abs(scaled - rounded) == 0.5) & (error != 0)
    rounded = native.select(is_false_tie, scaled + with_sign_of(0.5, error), rounded)
    return with_sign_of(native.divide(rounded, scale), x)


def _round_to_tens(x: float, unit: float) -> Any:
    scaled = x / unit
    rounded = native.unary("RoundEven", scaled)
    if not abs(x) < TWO_TO_52 or (abs(scaled - rounded) == 0.5 and scaled * unit != x):
        native.replay()
    return rounded * unit


@model("builtins.abs")
def absolute(value: Any, /) -> Any:
    return native.special("__abs__", (value,))


@model("builtins.round")
def rounded(number: Any, ndigits: Any = None) -> Any:
    return native.special("__round__", (number,) if ndigits is None else (number, ndigits))


@model("builtins.divmod")
def quotient_and_rest(x: Any, y: Any, /) -> Any:
    if not (isinstance(x, (int, float)) and isinstance(y, (int, float))):
        return (x // y, x % y) if not isinstance(x, (str, bytes)) else native.replay()
    if isinstance(x, int) and isinstance(y, int):
        return x // y, x % y
    if y == 0:
        raise ZeroDivisionError
    return float_divmod(float(x), float(y))


@model("builtins.pow")
def power(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    if not (isinstance(base, int) and isinstance(exp, int) and isinstance(mod, int) and exp >= 0 and mod > 0):
        native.replay()
    result, base, exp = 1 % mod, base % mod, +exp
    while exp:
        if exp & 1:
            result = result * base % mod
        base, exp = base * base % mod, exp >> 1
    return result


binary = model("builtins.bin")(lambda value, /: format(as_index(value), "#b"))
octal = model("builtins.oct")(lambda value, /: format(as_index(value), "#o"))
hexadecimal = model("builtins.hex")(lambda value, /: format(as_index(value), "#x"))
