"""`datetime.timedelta`, as microseconds."""

import math
from typing import Any

from .declare import model, native
from .numbers import as_index
from .objects import Ordered
from .time_text import iso_clock

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def _rounded_quotient(dividend: int, divisor: int) -> int:
    """Round halves to even."""
    quotient, rest = divmod(dividend, divisor)
    return quotient + (abs(rest) * 2 + quotient % 2 > abs(divisor))


@model("datetime.timedelta")
class Timedelta(Ordered):
    _micros: int
    _hashes_by_fields = True

    def __new__(
        cls,
        days: Any = 0,
        seconds: Any = 0,
        microseconds: Any = 0,
        milliseconds: Any = 0,
        minutes: Any = 0,
        hours: Any = 0,
        weeks: Any = 0,
    ) -> Any:
        amounts = (microseconds, 1), (milliseconds, 1000), (seconds, SECOND), (minutes, MINUTE), (hours, HOUR)
        total, leftover = 0, 0.0
        for amount, unit in (*amounts, (days, DAY), (weeks, 7 * DAY)):
            if isinstance(amount, float):
                fraction, whole = math.modf(amount)
                fraction, micros = math.modf(fraction * unit)
                total, leftover = total + int(whole) * unit + int(micros), leftover + fraction
            else:
                total += as_index(amount) * unit
        is_tie = abs(leftover - round(leftover)) == 0.5
        return native.make(cls, (total + (round(leftover + total % 2) - total % 2 if is_tie else round(leftover)),))

    def _of(self, micros: int, other: Any = None) -> Any:
        """A subclass decides the result's class, from either side."""
        return native.make(type(other if other is not None and type(self) is Timedelta else self), (micros,))

    @property
    def days(self) -> int:
        return self._micros // DAY

    @property
    def seconds(self) -> int:
        return self._micros % DAY // SECOND

    @property
    def microseconds(self) -> int:
        return self._micros % SECOND

    def total_seconds(self) -> float:
        return self._micros / SECOND

    def _compare(self, other: Any, test: Any) -> Any:
        return test(self._micros, other._micros) if isinstance(other, Timedelta) else NotImplemented

    def __bool__(self) -> bool:
        return self._micros != 0

    def __neg__(self) -> Any:
        return self._of(-self._micros)

    def __abs__(self) -> Any:
        return self._of(abs(self._micros))

    def __add__(self, other: Any) -> Any:
        return self._of(self._micros + other._micros, other) if isinstance(other, Timedelta) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return self._of(self._micros - other._micros, other) if isinstance(other, Timedelta) else NotImplemented

    def __mul__(self, factor: Any) -> Any:
        return self._of(self._micros * factor) if isinstance(factor, int) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, Timedelta):
            return self._micros / other._micros
        return self._of(_rounded_quotient(self._micros, other)) if isinstance(other, int) else NotImplemented

    def __floordiv__(self, other: Any) -> Any:
        if isinstance(other, Timedelta):
            return self._micros // other._micros
        return self._of(self._micros // other) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: Any) -> Any:
        return self._of(self._micros % other._micros, other) if isinstance(other, Timedelta) else NotImplemented

    def __str__(self) -> str:
        clock = iso_clock(self._micros % DAY, "auto").removeprefix("0")
        return f"{self.days} day{'' if abs(self.days) == 1 else 's'}, {clock}" if self.days else clock


def duration(micros: int) -> Any:
    return native.make(Timedelta, (micros,))
