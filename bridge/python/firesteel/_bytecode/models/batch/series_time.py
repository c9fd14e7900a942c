"""The `.dt` accessor, `Timestamp`, `Timedelta` and `to_datetime`, without time zones."""

import datetime
import re
from typing import Any

from .. import durations, times
from ..declare import ABSENT, model, native
from ..durations import DAY, HOUR, MINUTE, SECOND
from ..numbers import NAN
from ..time_text import MONTHS, WEEKDAYS
from ..times import Date, DateTime
from .vectors import NotATime, Vector, is_missing

UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
# Outside these years pandas may count in nanoseconds, and overflow.
FIRST_YEAR, LAST_YEAR = 1678, 2261


def boxed(value: Any) -> Any:
    if isinstance(value, DateTime):
        return native.make(Timestamp, (value._micros, None))
    return native.make(Timedelta, (value._micros,))


def _read_timestamp(text: str) -> Any:
    """pandas reads many more layouts than ISO's, and nanoseconds."""
    try:
        return datetime.datetime.fromisoformat(text) if native.size(text) <= 26 else native.replay()
    except ValueError:
        return native.replay()


@model("pandas.Timestamp")
class Timestamp(DateTime):
    min = max = combine = strptime = ABSENT
    fromisoformat = fromordinal = fromtimestamp = utcfromtimestamp = ABSENT

    def __new__(cls, first: Any, /, *rest: Any) -> Any:
        if isinstance(first, (str, DateTime)) and not rest:
            moment = _read_timestamp(first) if isinstance(first, str) else first
        else:
            moment = datetime.datetime(first, *rest) if len(rest) > 1 else native.replay()
        return boxed(moment) if moment.tzinfo is None else native.unsupported("a Timestamp with a zone")

    def timestamp(self) -> Any:
        return native.unsupported("Timestamp.timestamp")

    def astimezone(self, tz: Any = None) -> Any:
        return native.replay()

    def _duration(self, micros: int) -> Any:
        return native.make(Timedelta, (micros,))

    @property
    def dayofweek(self) -> Any:
        return self.weekday()

    @property
    def quarter(self) -> Any:
        return (self.month + 2) // 3


@model("pandas.Timedelta")
class Timedelta(durations.Timedelta):
    def __new__(cls, value: Any = None, unit: Any = None, **amounts: int) -> Any:
        if value is not None:
            is_plain = isinstance(value, int) and unit in UNITS and not amounts
            return native.make(cls, (value * UNITS[unit],)) if is_plain else native.unsupported("this Timedelta")
        if not amounts or not all(isinstance(amount, int) for amount in amounts.values()):
            native.unsupported("this Timedelta")
        return boxed(datetime.timedelta(**amounts))

    def __str__(self) -> Any:
        return native.unsupported("the text of a Timedelta")

    def __add__(self, other: Any) -> Any:
        if isinstance(other, DateTime):
            return Timestamp(other) + self
        return durations.Timedelta.__add__(self, other)

    def __floordiv__(self, other: Any) -> Any:
        """Division by a number rounds to the unit, which is not known."""
        return self._micros // other._micros if isinstance(other, durations.Timedelta) else NotImplemented

    def __truediv__(self, other: Any) -> Any:
        return self._micros / other._micros if isinstance(other, durations.Timedelta) else NotImplemented

    def total_seconds(self) -> float:
        return self._micros // SECOND + self._micros % SECOND / SECOND


def accessor(series: Any) -> Any:
    if series._dtype not in ("datetime", "timedelta"):
        native.unsupported(".dt of this dtype")
    return native.make(MomentMethods if series._dtype == "datetime" else DurationMethods, (series,))


def _number(field: Any, bits: int = 32) -> Any:
    def read(self: Any) -> Any:
        value = self._series._value
        if native.is_always(value, (DateTime, Timestamp, durations.Timedelta, Timedelta)):
            return self._series._like(field(value), f"int{bits}")
        return self._series._like(NAN if value is None else float(field(value)), f"whole{bits}")

    return property(read)


def _flag(test: Any) -> Any:
    return property(
        lambda self: self._series._like(self._series._value is not None and test(self._series._value), "bool")
    )


def _days_in_month(moment: Any) -> Any:
    return native.days_in_month(moment.year, moment.month)


class MomentMethods:
    _series: Any
    _reported_class = None

    def _each(self, function: Any, dtype: str) -> Any:
        value = self._series._value
        return self._series._like(None if value is None else native.isolated(function, (value,)), dtype)

    year, month, day = _number(lambda at: at.year), _number(lambda at: at.month), _number(lambda at: at.day)
    hour, minute = _number(lambda at: at.hour), _number(lambda at: at.minute)
    second, microsecond = _number(lambda at: at.second), _number(lambda at: at.microsecond)
    dayofweek = day_of_week = weekday = _number(lambda at: at.weekday())
    dayofyear = day_of_year = _number(lambda at: native.day_of_year(at._days))
    days_in_month = daysinmonth = _number(_days_in_month)
    quarter = _number(lambda at: (at.month + 2) // 3)
    is_month_start, is_month_end = _flag(lambda at: at.day == 1), _flag(lambda at: at.day == _days_in_month(at))
    is_leap_year = _flag(lambda at: times.is_leap(at.year))

    @property
    def date(self) -> Any:
        value = self._series._value
        return self._series._like(native.make(NotATime, ()) if value is None else value.date(), "object")

    def day_name(self) -> Any:
        return self._each(lambda at: WEEKDAYS[at.weekday()], "str")

    def month_name(self) -> Any:
        return self._each(lambda at: MONTHS[at.month - 1], "str")

    def strftime(self, date_format: str) -> Any:
        return self._each(lambda at: at.strftime(date_format), "str")

    def floor(self, freq: str) -> Any:
        unit = _unit(freq)
        return self._each(lambda at: times.moment(at._micros - at._micros % unit), "datetime")

    def ceil(self, freq: str) -> Any:
        unit = _unit(freq)
        return self._each(lambda at: times.moment(at._micros + -at._micros % unit), "datetime")

    def normalize(self) -> Any:
        return self.floor("D")


def _unit(frequency: str) -> Any:
    for name, unit in UNITS.items():
        count = frequency.removesuffix(name)
        if count != frequency and (count == "" or count.isdecimal()):
            return unit * int(count or "1")
    return native.unsupported("this frequency")


class DurationMethods:
    _series: Any
    _reported_class = None

    days, seconds = _number(lambda gap: gap.days, 64), _number(lambda gap: gap.seconds)

    def total_seconds(self) -> Any:
        value = self._series._value
        return self._series._like(NAN if value is None else value._micros / SECOND, "float64")


@model("pandas.to_datetime")
def to_datetime(arg: Any, errors: str = "raise", *, format: Any = None, unit: Any = None) -> Any:
    if not isinstance(arg, Vector):
        return Timestamp(arg) if format is None and unit is None else native.unsupported("this use of to_datetime")
    value, dtype = arg._value, arg._dtype
    if arg._rank != 2 or errors not in ("raise", "coerce"):
        native.unsupported("this use of to_datetime")
    if dtype == "datetime":
        return arg.copy()
    if is_missing(value) or not arg._is_present:
        moment = None
    elif unit is not None:
        is_whole = isinstance(value, (int, float)) and dtype != "bool" and value == int(value) and format is None
        moment = (
            times.moment(int(value) * UNITS[unit]) if is_whole and unit in ("D", "s", "ms", "us") else native.replay()
        )
    elif type(value) is Date:
        moment = times.moment(value._days * DAY)
    elif isinstance(value, str) and format is not None and "%z" not in format and "%f" not in format:
        moment = _parsed(value, format)
        if moment is None and errors == "raise" and value != "":
            native.replay()
    else:
        moment = native.unsupported("to_datetime without a plain format")
    if moment is not None and not FIRST_YEAR <= moment.year <= LAST_YEAR:
        native.replay()
    return arg._like(moment, "datetime")


def _parsed(text: str, format: str) -> Any:
    """pandas takes a few texts that `strptime` does not, and has a parser of its own for ISO layouts."""
    is_iso = format.startswith("%Y")
    try:
        moment = datetime.datetime.strptime(text, format)
    except ValueError:
        if re.search(r"6[01]|^[-\s]|\s$|^now$|^today$", text):
            native.replay()
        return None
    return moment if not is_iso or moment.strftime(format) == text else native.replay()


@model("pandas.to_timedelta")
def to_timedelta(arg: Any, unit: str) -> Any:
    if not isinstance(arg, Vector):
        return Timedelta(arg, unit)
    value = arg._value
    if arg._rank != 2 or not isinstance(value, (int, float)) or isinstance(value, bool) or unit not in UNITS:
        native.unsupported("this use of to_timedelta")
    micros = None if value != value else int(value) * UNITS[unit] if value == int(value) else native.replay()
    return arg._like(
        None if micros is None else durations.duration(micros) if abs(micros) < 2**53 else native.replay(), "timedelta"
    )
