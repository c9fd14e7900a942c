"""The `datetime`, `time`, `zoneinfo` and `calendar` modules. Days and microseconds count from 1970."""

import calendar
import datetime
import math
from typing import Any

from .declare import Missing, model, native
from .durations import DAY, HOUR, MINUTE, SECOND, Timedelta, duration
from .numbers import as_index, whole_to_int
from .objects import Ordered, equal
from .sequences import Tuple
from .time_text import iso_clock, iso_offset, parse_iso, strftime

EPOCH_ORDINAL = 719_163
FIRST_DAY = 1 - EPOCH_ORDINAL
LAST_DAY = datetime.date.max.toordinal() - EPOCH_ORDINAL


def _checked_days(year: Any, month: Any, day: Any) -> Any:
    year, month, day = as_index(year), as_index(month), as_index(day)
    if not (1 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= native.days_in_month(year, month)):
        _raise_out_of_range(year, month, day)
    return native.days_of(year, month, day)


def _checked_clock(hour: Any, minute: Any, second: Any, microsecond: Any) -> Any:
    hour, minute, second, microsecond = as_index(hour), as_index(minute), as_index(second), as_index(microsecond)
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 and 0 <= microsecond < SECOND):
        _raise_out_of_range(hour, minute, second, microsecond)
    return hour * HOUR + minute * MINUTE + second * SECOND + microsecond


def _raise_out_of_range(*fields: int) -> None:
    if not all(native.within(field, -(2**31), 2**31 - 1) for field in fields):
        native.replay()  # OverflowError, unless another argument fails first
    raise ValueError


def _changed(new: Any, old: Any) -> Any:
    return old if new is Missing else new


@model("datetime.date")
class Date(Ordered):
    _days: int
    _hashes_by_fields = True

    def __new__(cls, year: Any, month: Any, day: Any) -> Any:
        return native.make(cls, (_checked_days(year, month, day),))

    @classmethod
    def fromordinal(cls: Any, ordinal: Any, /) -> Any:
        days = as_index(ordinal) - EPOCH_ORDINAL
        return cls(*native.civil(days)) if native.within(days, FIRST_DAY, LAST_DAY) else native.replay()

    @staticmethod
    def fromtimestamp(seconds: Any, /) -> Any:
        return DateTime.fromtimestamp(math.floor(seconds)).date()

    @staticmethod
    def fromisoformat(text: Any, /) -> Any:
        fields = parse_iso(text)
        return datetime.date(*fields[:3]) if len(text) == 10 else native.replay()

    @property
    def year(self) -> Any:
        return native.civil(self._days)[0]

    @property
    def month(self) -> Any:
        return native.civil(self._days)[1]

    @property
    def day(self) -> Any:
        return native.civil(self._days)[2]

    def weekday(self) -> Any:
        # The mask changes nothing, but shows that later tests of its range can go.
        return native.weekday(self._days) & 7

    def isoweekday(self) -> Any:
        return self.weekday() + 1

    def isocalendar(self) -> Any:
        return native.make(IsoCalendarDate, (*native.iso_week(self._days), self.isoweekday()))

    def toordinal(self) -> int:
        return self._days + EPOCH_ORDINAL

    def timetuple(self) -> Any:
        return native.make(StructTime, (self if isinstance(self, DateTime) else moment(self._days * DAY), True))

    def replace(self, year: Any = Missing, month: Any = Missing, day: Any = Missing) -> Any:
        return datetime.date(_changed(year, self.year), _changed(month, self.month), _changed(day, self.day))

    def strftime(self, format: str) -> str:
        return strftime(format, self._days, 0, None)

    def isoformat(self) -> str:
        year, month, day = native.civil(self._days)
        return native.concatenate((native.digits(year, 4), "-", native.digits(month, 2), "-", native.digits(day, 2)))

    def __str__(self) -> str:
        return self.isoformat()

    def __repr__(self) -> str:
        if type(self) is not Date:
            native.unsupported("the repr of a datetime")
        return f"datetime.date({self.year}, {self.month}, {self.day})"

    def __format__(self, format: str) -> str:
        return self.strftime(format) if format else str(self)

    def _compare(self, other: Any, test: Any) -> Any:
        return test(self._days, other._days) if type(other) is Date else NotImplemented

    def _shifted(self, days: int) -> Any:
        if not native.within(self._days + days, FIRST_DAY, LAST_DAY):
            raise OverflowError
        return native.make(Date, (self._days + days,))

    def __add__(self, other: Any) -> Any:
        return self._shifted(other.days) if isinstance(other, Timedelta) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, Timedelta):
            return self._shifted(-other.days)
        return duration((self._days - other._days) * DAY) if type(other) is Date else NotImplemented


class IsoCalendarDate(Tuple):
    year: int
    week: int
    weekday: int

    def __repr__(self) -> str:
        return f"datetime.IsoCalendarDate(year={self.year}, week={self.week}, weekday={self.weekday})"


def _time_field(name: str) -> Any:
    return property(lambda self: getattr(self._moment, name))


class StructTime:
    _moment: Any
    _is_local: bool
    _reported_class = None

    tm_year, tm_mon, tm_mday = _time_field("year"), _time_field("month"), _time_field("day")
    tm_hour, tm_min, tm_sec = _time_field("hour"), _time_field("minute"), _time_field("second")

    @property
    def tm_yday(self) -> Any:
        return native.day_of_year(self._moment._days)

    @property
    def tm_wday(self) -> Any:
        return self._moment.weekday()


@model("datetime.timezone")
class Timezone:
    _offset: int
    utc = datetime.UTC

    def __new__(cls, offset: Any, /) -> Any:
        if not isinstance(offset, Timedelta) or abs(offset._micros) >= DAY:
            native.replay()
        return native.make(cls, (offset._micros,))

    def _to_local(self, instant: int) -> int:
        return instant + self._offset

    def _to_instant(self, local: int) -> int:
        return local - self._offset

    def __eq__(self, other: Any) -> Any:
        return self._offset == other._offset if isinstance(other, Timezone) else NotImplemented


@model("zoneinfo.ZoneInfo")
class ZoneInfo:
    key: str

    def __new__(cls, key: str) -> Any:
        if key in ("process", "session"):
            native.replay()
        native.to_local(key, 0)  # An unknown name raises even if the zone is never used.
        return native.make(cls, (key,))

    def _to_local(self, instant: int) -> Any:
        local = native.to_local(self.key, instant)
        self._to_instant(local)  # A repeated time would need `fold`.
        return local

    def _to_instant(self, local: int) -> Any:
        return native.to_instant(self.key, local)


def _zone(zone: Any) -> Any:
    return zone if zone is None or isinstance(zone, (Timezone, ZoneInfo)) else native.unsupported("this tzinfo")


def _or_process_zone(zone: Any) -> Any:
    return native.make(ZoneInfo, ("process",)) if zone is None else _zone(zone)


def moment(local: int, zone: Any = None) -> Any:
    """Make a datetime, leaving to CPython those so near the ends of its range that a zone might matter."""
    if not native.within(local, (FIRST_DAY + 2) * DAY, (LAST_DAY - 1) * DAY):
        native.replay()
    return native.make(DateTime, (local, zone))


def _micros_of_seconds(seconds: Any) -> Any:
    if not isinstance(seconds, float):
        return as_index(seconds) * SECOND
    fraction, whole = math.modf(seconds)
    return whole_to_int(whole) * SECOND + round(fraction * 1e6)


@model("datetime.datetime")
class DateTime(Date):
    _micros: int
    tzinfo: Any

    def __new__(
        cls,
        year: Any,
        month: Any,
        day: Any,
        hour: Any = 0,
        minute: Any = 0,
        second: Any = 0,
        microsecond: Any = 0,
        tzinfo: Any = None,
    ) -> Any:
        # Types are checked before ranges.
        fields = [as_index(field) for field in (year, month, day, hour, minute, second, microsecond)]
        return native.make(cls, (_checked_days(*fields[:3]) * DAY + _checked_clock(*fields[3:]), _zone(tzinfo)))

    @staticmethod
    def fromtimestamp(timestamp: Any, tz: Any = None) -> Any:
        return moment(_or_process_zone(tz)._to_local(moment(_micros_of_seconds(timestamp))._micros), tz)

    @staticmethod
    def utcfromtimestamp(seconds: Any, /) -> Any:
        return moment(_micros_of_seconds(seconds))

    @staticmethod
    def combine(date: Any, time: Any) -> Any:
        is_plain = isinstance(date, Date) and isinstance(time, Time)
        return native.make(DateTime, (date._days * DAY + time._micros, None)) if is_plain else native.replay()

    @staticmethod
    def strptime(text: Any, format: Any, /) -> Any:
        if isinstance(text, (int, float, Date)):
            raise TypeError
        parsed = native.parse_time(text, format) if native.setting("default_locale") else native.unsupported("a locale")
        if parsed is None:
            raise ValueError
        return native.make(DateTime, (parsed[0], _fixed_zone(parsed[1])))

    @staticmethod
    def fromisoformat(text: Any, /) -> Any:
        fields = parse_iso(text)
        return DateTime(*fields[:7]).replace(tzinfo=_fixed_zone(fields[7]))

    @property
    def _days(self) -> Any:  # type: ignore[override]
        return native.split_day(self._micros)[0]

    @property
    def _clock(self) -> Any:
        return native.split_day(self._micros)[1]

    @property
    def _instant(self) -> Any:
        return _or_process_zone(self.tzinfo)._to_instant(moment(self._micros)._micros)

    @property
    def _offset(self) -> Any:
        return None if self.tzinfo is None else self._micros - self.tzinfo._to_instant(self._micros)

    @property
    def hour(self) -> Any:
        return native.clock(self._clock)[0]

    @property
    def minute(self) -> Any:
        return native.clock(self._clock)[1]

    @property
    def second(self) -> Any:
        return native.clock(self._clock)[2]

    @property
    def microsecond(self) -> Any:
        return native.clock(self._clock)[3]

    def date(self) -> Any:
        return native.make(Date, (self._days,))

    def time(self) -> Any:
        return native.make(Time, (self._clock,))

    def utcoffset(self) -> Any:
        return None if self.tzinfo is None else duration(self._offset)

    def timestamp(self) -> Any:
        if self.tzinfo is not None:
            return self._instant / SECOND
        return self._instant // SECOND + self.microsecond / 1e6

    def astimezone(self, tz: Any = None) -> Any:
        if tz is None:
            native.unsupported("astimezone without a zone")
        return moment(_zone(tz)._to_local(self._instant), tz)

    def replace(
        self,
        year: Any = Missing,
        month: Any = Missing,
        day: Any = Missing,
        hour: Any = Missing,
        minute: Any = Missing,
        second: Any = Missing,
        microsecond: Any = Missing,
        tzinfo: Any = Missing,
    ) -> Any:
        old = (*native.civil(self._days), *native.clock(self._clock), self.tzinfo)
        return type(self)(*map(_changed, (year, month, day, hour, minute, second, microsecond, tzinfo), old))

    def strftime(self, format: str) -> str:
        return strftime(format, self._days, self._clock, self.tzinfo and self)

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if len(sep) != 1:
            raise TypeError
        return f"{Date.isoformat(self)}{sep}{iso_clock(self._clock, timespec)}{iso_offset(self._offset, ':')}"

    def __str__(self) -> str:
        return self.isoformat(" ")

    def _apart(self, other: Any) -> Any:
        """Return how much later this is, or None if only one of the two has a zone."""
        if self.tzinfo is None or other.tzinfo is None:
            return self._micros - other._micros if self.tzinfo is None and other.tzinfo is None else None
        # Within one zone, Python compares wall clocks.
        are_regions = isinstance(self.tzinfo, ZoneInfo) and isinstance(other.tzinfo, ZoneInfo)
        if are_regions and self.tzinfo.key == other.tzinfo.key:
            return self._micros - other._micros
        return self._instant - other._instant

    def _compare(self, other: Any, test: Any) -> Any:
        apart = self._apart(other) if isinstance(other, DateTime) else None
        if apart is not None:
            return test(apart, 0)
        if isinstance(other, Date) and test is not equal:
            raise TypeError
        return NotImplemented

    def _shifted(self, micros: int) -> Any:
        if not native.within(self._micros + micros, FIRST_DAY * DAY, (LAST_DAY + 1) * DAY - 1):
            raise OverflowError
        return native.make(type(self), (self._micros + micros, self.tzinfo))

    def __add__(self, other: Any) -> Any:
        return self._shifted(other._micros) if isinstance(other, Timedelta) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, Timedelta):
            return self._shifted(-other._micros)
        if not isinstance(other, DateTime):
            return NotImplemented
        # A subclass decides the result's class, from either side.
        return (other if type(self) is DateTime else self)._duration(self._apart(other) + 0)

    def _duration(self, micros: int) -> Any:
        return duration(micros)


def _fixed_zone(seconds: Any) -> Any:
    return None if seconds is None else native.make(Timezone, (seconds * SECOND,))


@model("datetime.time")
class Time(Ordered):
    _micros: int
    _hashes_by_fields = True
    tzinfo = None

    def __new__(cls, hour: Any = 0, minute: Any = 0, second: Any = 0, microsecond: Any = 0) -> Any:
        return native.make(cls, (_checked_clock(hour, minute, second, microsecond),))

    @property
    def _clock(self) -> int:
        return self._micros

    hour, minute, second, microsecond = DateTime.hour, DateTime.minute, DateTime.second, DateTime.microsecond

    def _compare(self, other: Any, test: Any) -> Any:
        return test(self._micros, other._micros) if isinstance(other, Time) else NotImplemented

    def strftime(self, format: str) -> str:
        return strftime(format, native.days_of(1900, 1, 1), self._micros, None)

    def isoformat(self, timespec: str = "auto") -> str:
        return iso_clock(self._micros, timespec)

    __str__, __format__ = Date.__str__, Date.__format__


# What the real classes hold, which the describer takes apart like any other constant.
for _model, _real in ((Date, datetime.date), (DateTime, datetime.datetime), (Time, datetime.time)):
    _model.min, _model.max = _real.min, _real.max


@model("calendar.isleap")
def is_leap(year: Any) -> Any:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


@model("calendar.monthrange")
def month_range(year: Any, month: Any) -> Any:
    if not (1 <= year <= 9999 and 1 <= month <= 12):
        native.replay()
    return calendar.weekday(year, month, 1), native.days_in_month(year, month)


@model("calendar.weekday")
def weekday(year: Any, month: Any, day: Any) -> Any:
    return datetime.date(year, month, day).weekday() if 1 <= year <= 9999 else native.replay()


def _whole_seconds(seconds: Any) -> Any:
    return math.floor(seconds) if isinstance(seconds, (int, float)) else native.replay()


def _moment_of(fields: Any) -> Any:
    is_naive = isinstance(fields, StructTime) and fields._moment.tzinfo is None
    return fields._moment if is_naive else native.unsupported("this time tuple")


@model("time.strftime")
def time_text(format: str, fields: Any, /) -> Any:
    if any(not isinstance(piece, str) and piece[0] in "zZf" for piece in native.time_pieces(format)):
        native.unsupported("this directive of strftime")
    return _moment_of(fields).strftime(format)


@model("time.gmtime")
def utc_fields(seconds: Any, /) -> Any:
    return native.make(StructTime, (moment(_whole_seconds(seconds) * SECOND), False))


@model("time.localtime")
def local_fields(seconds: Any, /) -> Any:
    return DateTime.fromtimestamp(_whole_seconds(seconds)).timetuple()


@model("time.mktime")
def seconds_of_local(fields: Any, /) -> Any:
    # What `gmtime` gives says that it is not summer time, and the C library believes it.
    return float(_moment_of(fields)._instant // SECOND) if fields._is_local else native.replay()


seconds_of_utc = model("calendar.timegm")(lambda tuple: _moment_of(tuple)._micros // SECOND)
