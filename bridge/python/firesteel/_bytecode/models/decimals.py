"""`decimal.Decimal` in the default context. Digits that do not fit 64 bits are replayed, so nothing here rounds
to the context's 28."""

import decimal
from typing import Any

from .declare import model, native
from .numbers import EXACT_POWERS_OF_TEN, POWERS_OF_TEN, as_index
from .objects import Ordered

MAX_EXPONENT = 1000

model("decimal.InvalidOperation")(decimal.InvalidOperation)


def _unit(places: int) -> Any:
    return native.item(POWERS_OF_TEN, places) if native.within(places, 0, 18) else native.replay()


def _made(is_negative: bool, digits: int, exponent: int) -> Any:
    if not native.setting("default_decimal_context"):
        native.unsupported("a decimal context other than the default")
    if not native.within(exponent, -MAX_EXPONENT, MAX_EXPONENT):
        native.replay()
    return native.make(Decimal, (is_negative, digits, exponent))


def _parsed(text: str) -> Any:
    if native.is_constant(text) and len(text) <= 16 and text.isascii():
        # Read apart from the general case so that the digits and the exponent are constants too.
        point = text.find(".")
        if all(c in "0123456789" for at, c in enumerate(text) if at != point) and len(text) > (point >= 0):
            digits = 0
            for character in text:
                digits = digits if character == "." else digits * 10 + int(character)
            return _made(False, digits, 0 if point < 0 else point + 1 - len(text))
    mantissa, letter, exponent = text.lower().partition("e")
    is_negative = mantissa.startswith("-")
    whole, _, fraction = (mantissa[1:] if is_negative else mantissa).partition(".")
    digits, scale = native.plain_int(whole + fraction), native.plain_int(exponent) if letter else 0
    if digits is None or scale is None or not native.all_in(whole + fraction, "09"):
        if native.all_in(text, "!^`~") and native.seek(text, "09NNnn", 0) == native.size(text):
            raise decimal.InvalidOperation
        native.replay()
    return _made(is_negative, digits, scale - len(fraction))


def _rounds_away(rounding: Any, is_negative: bool, kept: int, dropped: int, unit: int) -> Any:
    if rounding is None or rounding == decimal.ROUND_HALF_EVEN:
        return dropped * 2 + kept % 2 > unit
    if rounding in (decimal.ROUND_HALF_UP, decimal.ROUND_HALF_DOWN):
        return dropped * 2 + (rounding == decimal.ROUND_HALF_UP) > unit
    if rounding in (decimal.ROUND_CEILING, decimal.ROUND_FLOOR):
        return dropped > 0 and is_negative == (rounding == decimal.ROUND_FLOOR)
    if rounding in (decimal.ROUND_UP, decimal.ROUND_DOWN):
        return dropped > 0 and rounding == decimal.ROUND_UP
    return native.unsupported("this rounding")


def _operand(value: Any) -> Any:
    return value if isinstance(value, Decimal) else Decimal(value) if isinstance(value, int) else None


@model("decimal.Decimal")
class Decimal(Ordered):
    _is_negative: bool
    _digits: int
    _exponent: int

    def __new__(cls, value: Any = 0) -> Any:
        if isinstance(value, str):
            return _parsed(value)
        if value is None:
            raise TypeError
        if isinstance(value, int):
            return _made(value < 0, abs(value), 0)
        return value if isinstance(value, Decimal) else native.unsupported("a Decimal of this type")

    def _scaled(self, exponent: int) -> Any:
        """Return the signed digits at an exponent that is not larger."""
        digits = self._digits * _unit(self._exponent - exponent)
        return native.select(self._is_negative, -digits, digits)

    def _rounded(self, exponent: int, rounding: Any) -> Any:
        if exponent <= self._exponent:
            return _made(self._is_negative, abs(self._scaled(exponent)), exponent)
        unit = _unit(exponent - self._exponent)
        kept, dropped = divmod(self._digits, unit)
        return _made(self._is_negative, kept + _rounds_away(rounding, self._is_negative, kept, dropped, unit), exponent)

    def _compare(self, other: Any, test: Any) -> Any:
        if isinstance(other, float):
            # Rounding keeps order, so only a Decimal that rounds to this very float needs more.
            if other == other and float(self) != other:
                return test(float(self), other)
            other = Decimal(int(other * 1024)) / 1024 if (other * 1024).is_integer() else native.replay()
        if (other := _operand(other)) is None:
            return NotImplemented
        exponent = min(self._exponent, other._exponent)
        return test(self._scaled(exponent), other._scaled(exponent))

    def __bool__(self) -> bool:
        return self._digits != 0

    def __neg__(self) -> Any:
        return _made(not self._is_negative and self._digits != 0, self._digits, self._exponent)

    def __abs__(self) -> Any:
        return _made(False, self._digits, self._exponent)

    def __add__(self, other: Any) -> Any:
        if (other := _operand(other)) is None:
            return NotImplemented
        exponent = min(self._exponent, other._exponent)
        total = self._scaled(exponent) + other._scaled(exponent)
        return _made(total < 0 or (self._is_negative and other._is_negative), abs(total), exponent)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if (other := _operand(other)) is None:
            return NotImplemented
        return self + _made(not other._is_negative, other._digits, other._exponent)

    def __rsub__(self, other: Any) -> Any:
        return Decimal(other) - self if isinstance(other, int) else NotImplemented

    def __mul__(self, other: Any) -> Any:
        if (other := _operand(other)) is None:
            return NotImplemented
        return _made(
            self._is_negative != other._is_negative, self._digits * other._digits, self._exponent + other._exponent
        )

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if (other := _operand(other)) is None:
            return NotImplemented
        if not other:
            native.replay()
        digits, exponent = self._digits, self._exponent - other._exponent
        is_negative = self._is_negative != other._is_negative
        while digits % other._digits:
            if digits >= 2**63 // 10:
                return native.make(
                    Quotient, (is_negative, self._digits, other._digits, self._exponent - other._exponent)
                )
            digits, exponent = digits * 10, exponent - 1
        return _made(is_negative, digits // other._digits, exponent)

    def __int__(self) -> Any:
        return self._rounded(0, decimal.ROUND_DOWN)._scaled(0)

    __trunc__ = __int__

    def __floor__(self) -> Any:
        return self._rounded(0, decimal.ROUND_FLOOR)._scaled(0)

    def __ceil__(self) -> Any:
        return self._rounded(0, decimal.ROUND_CEILING)._scaled(0)

    def __float__(self) -> Any:
        if self._digits > 2**53 or not native.within(self._exponent, -22, 0):
            return float(str(self))
        magnitude = self._digits / native.item(EXACT_POWERS_OF_TEN, -self._exponent)
        return native.select(self._is_negative, -magnitude, magnitude)

    def __round__(self, places: Any = None) -> Any:
        return self._rounded(0, None)._scaled(0) if places is None else self._rounded(-as_index(places), None)

    def _plain(self) -> str:
        """The exponent is not positive."""
        digits = str(self._digits).zfill(1 - self._exponent)
        point = len(digits) + self._exponent
        return f"{'-' if self._is_negative else ''}{digits[:point]}{'.' if self._exponent else ''}{digits[point:]}"

    def __str__(self) -> str:
        digits = str(self._digits)
        adjusted = self._exponent + len(digits) - 1
        if self._exponent <= 0 and adjusted >= -6:
            return self._plain()
        return f"{'-' if self._is_negative else ''}{digits[0]}{'.' if len(digits) > 1 else ''}{digits[1:]}E{adjusted:+}"

    def __repr__(self) -> str:
        return f"Decimal('{self}')"

    def __format__(self, specification: str) -> str:
        if specification == "":
            return str(self)
        places = specification.removeprefix(",")
        if len(places) != 3 or places[0] != "." or places[2] != "f" or places[1] not in "0123456789":
            native.unsupported("this format of a Decimal")
        text = self._rounded(-int(places[1]), None)._plain()
        if places == specification:
            return text
        whole, point, fraction = text.removeprefix("-").partition(".")
        return f"{'-' if self._is_negative else ''}{int(whole):,}{point}{fraction}"

    def quantize(self, exp: Any, rounding: Any = None) -> Any:
        return self._rounded(Decimal(exp)._exponent, rounding) if isinstance(exp, (Decimal, int)) else native.replay()

    def is_nan(self) -> bool:
        return False

    def is_zero(self) -> bool:
        return not self


class Quotient:
    """A Decimal with too many digits, which can only be rounded. Its operands are too short for the context's own
    rounding to have made a tie."""

    _is_negative: bool
    _dividend: int
    _divisor: int
    _exponent: int
    _reported_class = None

    def _rounded(self, exponent: int, rounding: Any) -> Any:
        places = self._exponent - exponent
        divisor = self._divisor * _unit(max(-places, 0))
        kept, dropped = divmod(self._dividend * _unit(max(places, 0)), divisor)
        return _made(
            self._is_negative, kept + _rounds_away(rounding, self._is_negative, kept, dropped, divisor), exponent
        )

    quantize, __round__, __int__ = Decimal.quantize, Decimal.__round__, Decimal.__int__
