"""`pandas.Series`."""

from __future__ import annotations

import re
from typing import Any

from .. import objects
from ..decimals import Decimal, Quotient
from ..declare import Missing, model, native
from ..durations import Timedelta
from ..iteration import Elements
from ..numbers import NAN
from ..objects import NoneType
from ..times import Date, DateTime
from . import dtypes, series_text, series_time
from .dtypes import FLOATS, INT_BITS, WHOLE_LIMITS, converted, is_number
from .vectors import TEXTS, Array, NotATime, NotAvailable, ReadOnlyArray, Vector, is_missing, operated, parts_of, tested


class Index:
    """The index of a batch, which only makes another Series as long."""

    _is_present: bool
    _reported_class = None


class Parts:
    """What a model makes a Series from."""

    value: Any
    dtype: str
    is_present: bool


def require_pandas_3() -> None:
    """Before it, texts are objects, times are nanoseconds, and a change to a Series shows in its views."""
    if not native.setting("is_pandas_3"):
        native.unsupported("more than arithmetic in pandas before version 3")


def inferred(value: Any) -> tuple[Any, str]:
    """Return the element and the dtype of a Series made from Python values, which all rows' types decide."""
    if isinstance(value, Quotient):
        native.replay()
    for classes, dtype in (((bool,), "bool"), ((int,), "int64"), ((float,), "float64")):
        if native.is_always(value, classes):
            return value, dtype
    if native.is_always(value, (NoneType,)):
        return value, "object"
    if native.is_always(value, (int, float, NoneType)):
        if isinstance(value, int):
            return converted(value, "whole64"), "whole64"
        return NAN if value is None else value, "whole64"
    if native.is_always(value, (str, float, NoneType)):
        return None if is_missing(value) else value if isinstance(value, str) else native.replay(), "str"
    if native.is_always(value, (DateTime, NoneType)):
        return value if value is None or value.tzinfo is None else native.replay(), "datetime"
    if native.is_always(value, (Timedelta, NoneType)):
        return value, "timedelta"
    if native.is_always(value, (list, bytes, bool, Date, Decimal, NoneType)):
        return value, "object"
    return native.unsupported("a Series of these types")


def merged(value: Any, dtype: str, is_replaced: Any, other: Any) -> tuple[Any, str]:
    """Return the element and the dtype after some rows take `other`'s, by the rules of `where`."""
    new, own = parts_of(other)
    if isinstance(other, Vector) and not other._is_present:
        new = NAN if own in FLOATS or own == "object" else None
    if dtype == "object":
        if own in WHOLE_LIMITS or own in ("datetime", "timedelta", "string", "category"):
            native.unsupported("this dtype in a Series of objects")
        return (NAN if new is None and own != "object" else new) if is_replaced else value, dtype
    is_gap = not isinstance(other, Vector) and is_missing(new)
    if is_number(dtype) and isinstance(new, NotATime):
        native.unsupported("NaT among numbers")
    if not is_number(dtype):
        if not (is_gap or own == dtype or (dtype in TEXTS and own in (*TEXTS, "object"))) or dtype == "category":
            native.unsupported("a Series of several dtypes")
        if dtype in TEXTS and is_replaced and not (is_missing(new) or isinstance(new, str)):
            native.replay()
        return (None if is_missing(new) else new) if is_replaced else value, dtype
    if is_gap:
        new, own = NAN, "float"
    if not is_number(own) or (own == "bool") != (dtype == "bool"):
        native.unsupported("a Series of several dtypes")
    if not is_replaced and new is None:
        new = 0
    if own == "float" and dtype in INT_BITS and new.is_integer():
        new, own = int(new), "int"
    if dtype in INT_BITS and dtypes.promoted(dtype, own) != dtype:
        dtype = dtypes.whole_of(dtype)
    if dtype == "float32" and own != dtype and converted(new, dtype) != new and new == new:
        native.replay()
    return native.select(is_replaced, converted(new, dtype), converted(value, dtype)), dtype


def _named_operator(name: str) -> Any:
    return lambda self, other: operated(name, self, other)


def _named_test(test: Any, negates: bool = False) -> Any:
    return lambda self, other: tested(test, self, other, negates)


@model("pandas.Series")
class Series(Vector):
    _rank = 2

    def __init__(self, data: Any = None, index: Any = None, dtype: Any = None, name: Any = None) -> None:
        if isinstance(data, Parts):
            self._value, self._dtype, self._is_present = data.value, data.dtype, data.is_present
            return
        dtype = dtype and dtypes.named_dtype(dtype)
        if index is not None and not isinstance(index, Index):
            native.unsupported("this index")
        is_present = True if index is None else index._is_present
        if isinstance(data, Vector) and data._rank:
            value, own = data._whole() if is_present else native.replay(), data._dtype
            if isinstance(data, Array) and not native.setting("is_pandas_3"):
                data._is_viewed = True
            if own == "object" and isinstance(data, Array) and dtype != "object":
                value, own = inferred(value) if native.is_always(value, (str, float, NoneType)) else (value, own)
                own = own if own == "str" else native.unsupported("a Series from this array of objects")
        elif isinstance(data, Elements):
            value = data._element if is_present else native.replay()
            value, own = (value, dtype) if dtype == "object" else inferred(value)
        elif index is None:
            value, own = native.unsupported("a Series whose length is not the batch's")
        elif isinstance(data, NotATime) and dtype is None:
            value, own = None, "datetime"
        elif data is None or isinstance(data, NotAvailable):
            value, own = _missing_as(dtype or ("float64" if data is None else "object"), data)
        else:
            value, own = (data, dtype) if dtype == "object" else inferred(parts_of(data)[0])
        if not is_number(own):
            require_pandas_3()
        self._value, self._dtype, self._is_present = value, own, is_present
        if dtype is not None and dtype != own:
            if dtype in INT_BITS and own in FLOATS and not value.is_integer():
                native.replay()
            Vector._become(self, self.astype(dtype)._value, dtype)

    @staticmethod
    def _of(value: Any, dtype: str, is_present: bool = True) -> Any:
        if not is_number(dtype):
            require_pandas_3()
        return Series(native.make(Parts, (value, dtype, is_present)))

    def _like(self, value: Any, dtype: str) -> Any:
        return Series._of(value, dtype, self._is_present)

    def _become(self, value: Any, dtype: str) -> None:
        require_pandas_3()
        Vector._become(self, value, dtype)

    def _boxed(self) -> Any:
        """Return the element as Python code is given it."""
        value, dtype = self._value, self._dtype
        if dtype in WHOLE_LIMITS or dtype == "category":
            native.unsupported("the elements of a Series that may be ints or floats")
        if value is None and dtype != "object":
            return (
                NAN
                if dtype == "str"
                else native.make(NotATime if dtype in ("datetime", "timedelta") else NotAvailable, ())
            )
        if dtype in ("datetime", "timedelta"):
            return series_time.boxed(value)
        return value

    def __element__(self) -> Any:
        return self._boxed() if self._is_present else native.replay()

    def _mask(self, mask: Any) -> Any:
        if not isinstance(mask, Vector) or mask._dtype not in ("bool", "boolean") or not mask._rank:
            native.unsupported("an index that is not a mask")
        return native.replay() if self._is_present and not mask._is_present else mask._value

    def __getitem__(self, mask: Any) -> Any:
        return Series._of(self._value, self._dtype, self._is_present and bool(self._mask(mask)))

    def __setitem__(self, mask: Any, new: Any) -> None:
        if isinstance(new, Array):
            native.unsupported("assignment of an array through a mask")
        value, dtype = merged(self._value, self._dtype, bool(self._mask(mask)), new)
        # pandas raises where it would have to change the dtype, except for NaN among ints.
        own = parts_of(new)[1]
        if dtype in WHOLE_LIMITS and own not in ("int", "object") and not (own == "float" and new != new):
            native.unsupported("an assignment that may change the dtype")
        self._become(value, dtype)

    @property
    def loc(self) -> Any:
        return native.make(Locator, (self,))

    @property
    def index(self) -> Any:
        return native.make(Index, (self._is_present,))

    @property
    def values(self) -> Any:
        return self.to_numpy() if is_number(self._dtype) else native.unsupported("the values of this dtype")

    @property
    def str(self) -> Any:
        return series_text.accessor(self)

    @property
    def dt(self) -> Any:
        return series_time.accessor(self)

    def to_numpy(self, dtype: Any = None) -> Any:
        if not is_number(self._dtype):
            native.unsupported("the values of this dtype")
        array, self._is_viewed = ReadOnlyArray(self._whole(), self._dtype), True
        return array if dtype is None else ReadOnlyArray(array.astype(dtype)._value, dtypes.named_dtype(dtype))

    def tolist(self) -> Any:
        return native.make(Elements, (self.__element__(),))

    to_list = tolist
    add, sub, mul = _named_operator("Add"), _named_operator("Subtract"), _named_operator("Multiply")
    div, floordiv, mod = _named_operator("Divide"), _named_operator("FloorDivide"), _named_operator("Modulo")
    subtract, multiply, divide, truediv, pow = sub, mul, div, div, _named_operator("Power")
    eq, ne, lt = _named_test(objects.equal), _named_test(objects.equal, True), _named_test(objects.less)
    le, gt, ge = _named_test(objects.at_most), _named_test(objects.greater), _named_test(objects.at_least)
    abs = Vector.__abs__

    def rename(self, name: Any) -> Any:
        return self.copy() if isinstance(name, str) else native.unsupported("rename of the index")

    def pipe(self, function: Any, /, *args: Any, **keywords: Any) -> Any:
        return function(self, *args, **keywords)

    def isna(self) -> Any:
        return self._like(is_missing(self._value), "bool")

    def notna(self) -> Any:
        return ~self.isna()

    isnull, notnull = isna, notna

    def between(self, left: Any, right: Any, inclusive: Any = "both") -> Any:
        if inclusive not in ("both", "left", "right", "neither"):
            native.replay()
        above = self >= left if inclusive in ("both", "left") else self > left
        return above & (self <= right if inclusive in ("both", "right") else self < right)

    def isin(self, values: Any) -> Any:
        value, dtype = self._value, self._dtype
        if not isinstance(values, (list, tuple, set, frozenset)) or dtype == "float32":
            native.unsupported("this use of isin")
        if is_missing(value):
            is_listed = any(is_missing(listed) for listed in values._items) and native.replay()
        elif isinstance(value, (int, float)) and dtype != "bool":
            is_listed = value in values if abs(value) < 2**53 or dtype in INT_BITS else native.replay()
        else:
            is_listed = value in values if isinstance(value, str) else native.unsupported("isin of this dtype")
        return self._like(is_listed, "bool")

    def where(self, cond: Any, other: Any = NAN) -> Any:
        return self._replaced(cond, False, other)

    def mask(self, cond: Any, other: Any = NAN) -> Any:
        return self._replaced(cond, True, other)

    def _replaced(self, condition: Any, when: bool, other: Any) -> Any:
        holds = self._mask(condition)
        return self._like(*merged(self._value, self._dtype, native.replay() if holds is None else holds == when, other))

    def fillna(self, value: Any) -> Any:
        if value is None or isinstance(value, Array):
            native.replay()
        if self._dtype in INT_BITS or self._dtype == "bool":
            return self.copy()
        if self._dtype in ("boolean", "Int64") and type(value) is (bool if self._dtype == "boolean" else int):
            return self._like(value if self._value is None else self._value, self._dtype)
        return self._like(*merged(self._value, self._dtype, is_missing(self._value), value))

    def clip(self, lower: Any = None, upper: Any = None) -> Any:
        if not isinstance(lower, (Vector, NoneType)) and not isinstance(upper, (Vector, NoneType)) and lower > upper:
            native.replay()
        clipped = self if lower is None else self.mask(self < lower, lower)
        if upper is not None and lower is not None and (self < lower)._value and (clipped > upper)._value:
            native.replay()
        return clipped.copy() if upper is None else clipped.mask(self > upper, upper)

    def astype(self, dtype: Any) -> Any:
        dtype, value, own = dtypes.named_dtype(dtype), self._value, self._dtype
        if dtype == own:
            return self.copy()
        if dtype in TEXTS:
            return self._like(None if is_missing(value) else _as_text(value, own), dtype)
        if dtype == "object":
            return self._like(self._boxed(), dtype)
        if is_number(own):
            return Vector.astype(self, dtype)
        if dtype not in dtypes.NUMBERS or own in ("datetime", "timedelta", "category"):
            native.unsupported("astype between these dtypes")
        if dtype == "bool":
            return self._like(
                native.replay() if value is None and own not in ("str", "object") else bool(self._boxed()), dtype
            )
        if is_missing(value):
            return self._like(NAN if dtype in FLOATS and own in ("str", "object") else native.replay(), dtype)
        if isinstance(value, str):
            value = series_text.plain_number(value, dtype in INT_BITS)
            value = native.replay() if value is None else value
        return self._like(converted(native.isolated(int if dtype in INT_BITS else float, (value,)), dtype), dtype)

    def apply(self, func: Any, args: tuple[Any, ...] = (), **keywords: Any) -> Any:
        if isinstance(func, (str, list, dict)):
            native.unsupported("apply without a function")
        return self._mapped(lambda value: func(value, *args, **keywords), False)

    def map(self, arg: Any, /, na_action: Any = None) -> Any:
        if na_action not in (None, "ignore"):
            native.replay()
        if not isinstance(arg, dict):
            return self._mapped(arg, na_action is not None)
        is_mismatched = self._dtype == "bool" and not all(type(key) is bool for key in arg)
        if type(arg) is not dict or self._dtype in ("float32", "object", "datetime") or None in arg or is_mismatched:
            native.unsupported("this use of map")
        value = None if is_missing(self._value) else arg.get(self._value)
        # The dtype is that of all the dict's values, not only of those that the batch finds.
        value, dtype = inferred(value)
        return self._like(value, dtype) if dtype != "object" else self._like(NAN if value is None else value, dtype)

    def _mapped(self, function: Any, skips_missing: bool) -> Any:
        if skips_missing and self._dtype in WHOLE_LIMITS:
            native.unsupported("the elements of a Series that may be ints or floats")
        if not self._is_present or (skips_missing and is_missing(self._value)):
            value = None
        else:
            value = native.isolated(function, (self._boxed(),))
        return self._like(*inferred(value))

    def replace(self, to_replace: Any, value: Any = Missing, *, regex: bool = False) -> Any:
        if isinstance(to_replace, dict) != (value is Missing) or isinstance(value, (list, tuple, dict)):
            native.unsupported("this use of replace")
        if regex:
            if self._dtype not in TEXTS or not isinstance(to_replace, str) or not isinstance(value, str):
                native.unsupported("this use of replace")
            return self._like(None if self._value is None else re.sub(to_replace, value, self._value), self._dtype)
        olds = to_replace if isinstance(to_replace, (dict, list)) else [to_replace]
        replaced = self.copy()
        for old in olds:
            new = to_replace[old] if value is Missing else value
            if new is None or (old is None and self._dtype in FLOATS):
                native.unsupported("replace with None")
            replaced = replaced.mask(self.isna() if is_missing(old) else self == old, new)
        return replaced


def _missing_as(dtype: str, missing: Any) -> tuple[Any, str]:
    if dtype in FLOATS or dtype == "object":
        return NAN if missing is None else missing if dtype == "object" else native.replay(), dtype
    return (None, dtype) if dtype in TEXTS else native.unsupported("missing values of this dtype")


def _as_text(value: Any, dtype: str) -> str:
    if dtype in WHOLE_LIMITS or dtype in ("float32", "datetime", "timedelta") or isinstance(value, (bytes, list)):
        native.unsupported("this dtype as text")
    return str(value)


class Locator:
    _series: Any
    _reported_class = None

    def __getitem__(self, mask: Any) -> Any:
        return self._series[mask]

    def __setitem__(self, mask: Any, new: Any) -> None:
        self._series[mask] = new
