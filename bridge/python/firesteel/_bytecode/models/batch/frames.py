"""`pandas.DataFrame` as a bundle of Series, pandas' own functions, and a pandas UDF's border with Spark."""

import decimal
from typing import Any

from ..decimals import Decimal, Quotient
from ..declare import model, native
from ..iteration import Elements
from ..numbers import NAN
from ..results import INTEGER_BITS, coerced, exact_float, exact_scalar
from . import series, series_text
from .dtypes import FLOATS, converted, is_number, whole_of
from .vectors import Vector, is_missing

DTYPES = {
    "tinyint": "int8", "smallint": "int16", "int": "int32", "bigint": "int64", "float": "float32", "double": "float64",
    "boolean": "bool", "string": "str", "timestamp": "datetime", "timestamp_ntz": "datetime", "interval": "timedelta",
    "date": "object", "decimal": "object", "binary": "object",
}  # fmt: skip
# Names that a column cannot be reached by as an attribute. The others that are lowercase words are too many to list.
COMMON_ATTRIBUTES = tuple(
    "abs add agg all any apply at attrs axes clip columns copy corr count cov diff div dot drop dtypes empty eq eval "
    "filter first flags ge get gt head hist iat iloc index info items join keys kurt last le loc lt map mask max mean "
    "median min mod mode mul ndim ne plot pop pow prod product quantile query rank round sample sem shape shift size "
    "skew sparse stack std style sub sum T tail take update values var where xs".split()
)


@model("pandas.DataFrame")
class DataFrame:
    def __init__(self, data: Any, index: Any = None) -> None:
        if not isinstance(data, dict) or not any(isinstance(column, (Vector, Elements)) for column in data.values()):
            native.unsupported("a DataFrame that is not made from a dict of Series")
        self._columns = {name: _as_column(column) for name, column in data.items()}

    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, list):
            return DataFrame({one: self[one] for one in name})
        return self._columns[name].copy() if isinstance(name, (str, int)) and name in self._columns else native.replay()

    def __getattr__(self, name: str) -> Any:
        if name not in self._columns or name in COMMON_ATTRIBUTES:
            native.unsupported("this attribute of a DataFrame")
        return self[name]

    def __setitem__(self, name: str, column: Any) -> None:
        columns = {own: _as_column(column) if own == name else old for own, old in self._columns.items()}
        self._columns = columns if name in columns else {**columns, name: _as_column(column)}

    def __bool__(self) -> Any:
        return native.unsupported("the truth of a batch")

    @property
    def index(self) -> Any:
        return native.make(series.Index, (True,))

    def copy(self) -> Any:
        return DataFrame(self._columns)

    def assign(self, **columns: Any) -> Any:
        assigned = self.copy()
        for name, column in columns.items():
            assigned[name] = column
        return assigned


def _as_column(column: Any) -> Any:
    if column is None:
        return series.Series._of(None, "object")
    return series.Series(column, native.make(series.Index, (True,)))


@model("pandas.isna")
def is_na(obj: Any) -> Any:
    if isinstance(obj, Vector):
        return obj._like(is_missing(obj._value), "bool") if obj._rank else is_missing(obj._value)
    return native.replay() if isinstance(obj, (list, DataFrame, Elements)) else is_missing(obj)


@model("pandas.notna")
def not_na(obj: Any) -> Any:
    return ~is_na(obj) if isinstance(obj, Vector) and obj._rank else not is_na(obj)


@model("pandas.to_numeric")
def to_numeric(arg: Any, errors: str = "raise") -> Any:
    if not isinstance(arg, series.Series) or errors not in ("raise", "coerce"):
        native.unsupported("this use of to_numeric")
    value = arg._value
    if is_number(arg._dtype):
        return arg.copy()
    if arg._dtype not in ("str", "object") or not (is_missing(value) or isinstance(value, str)):
        native.unsupported("to_numeric of this dtype")
    number = None if is_missing(value) else series_text.plain_number(value, False)
    if number is None and errors == "raise" and isinstance(value, str) and value != "":
        native.replay()
    return arg._like(NAN if number is None else converted(number, "whole64"), "whole64")


@model("pandas.cut")
def cut(x: Any, bins: Any, right: bool = True, labels: Any = None, *, include_lowest: bool = False) -> Any:
    if not (
        isinstance(x, series.Series) and is_number(x._dtype) and isinstance(bins, list) and isinstance(labels, list)
    ):
        native.unsupported("cut without lists of bins and labels")
    is_plain = len(labels) == len(bins) - 1 == len(set(labels)) and all(isinstance(label, str) for label in labels)
    if not is_plain or x._dtype == "float32" or any(bins[at] >= bins[at + 1] for at in range(len(labels))):
        native.replay()
    value, label = float(x._value), None
    for at in range(len(labels)):
        low, high = bins[at], bins[at + 1]
        if (low < value <= high if right else low <= value < high) or (include_lowest and at == 0 and value == low):
            label = labels[at]
    return x._like(label, "category")


@model("pandas_argument")
def pandas_argument(value: Any, kind: tuple[Any, ...], has_nulls: Any) -> Any:
    """`has_nulls` is None where that is not known."""
    if native.setting("numpy") < (2,):
        native.unsupported("NumPy before version 2")
    if kind[0] == "struct":
        fields = kind[1]
        items = [None if value is None else native.item(value, at) for at in native.positions(fields)]
        return DataFrame({fields[at][0]: _field(items[at], fields[at][1]) for at in native.positions(fields)})
    dtype = _dtype(kind)
    if has_nulls is None and (kind[0] in INTEGER_BITS or dtype == "bool"):
        native.unsupported("a dtype that depends on the batch")
    if has_nulls and (kind[0] in INTEGER_BITS or dtype == "bool"):
        dtype = "object" if dtype == "bool" else "float64"
    return series.Series._of((NAN if value is None else float(value)) if dtype in FLOATS else value, dtype)


def _dtype(kind: tuple[Any, ...]) -> Any:
    return DTYPES[kind[0]] if kind[0] in DTYPES else native.unsupported("a Series of this type")


def _field(value: Any, kind: tuple[Any, ...]) -> Any:
    """Whether a struct's field has nulls in this batch is never known."""
    if kind[0] in INTEGER_BITS:
        dtype = whole_of(_dtype(kind))
        return series.Series._of(NAN if value is None else converted(value, dtype), dtype)
    if kind[0] == "boolean":
        return series.Series._of(native.replay() if value is None else value, "bool")
    return pandas_argument(value, kind, True) if kind[0] != "struct" else native.unsupported("a nested struct")


@model("pandas_result")
def pandas_result(result: Any, kind: tuple[Any, ...]) -> Any:
    if kind[0] != "struct":
        if not isinstance(result, series.Series):
            native.unsupported("a result that is not a Series")
        return _element(result._whole(), kind, True, result._dtype)
    if not isinstance(result, DataFrame) or len(result._columns) != len(kind[1]):
        native.unsupported("a result that is not a DataFrame of the struct's fields")
    columns, fields = list(result._columns.values()), kind[1]
    if any(isinstance(name, str) for name in result._columns):
        columns = [result[field[0]] for field in fields]
    return tuple(
        [_element(columns[at]._whole(), *fields[at][1:], columns[at]._dtype) for at in native.positions(fields)]
    )


def _element(value: Any, kind: tuple[Any, ...], is_nullable: bool, dtype: str) -> Any:
    if kind[0] in ("struct", "map") or (kind[0] == "date" and dtype == "datetime"):
        native.unsupported("a Series for this type")
    return coerced(None if is_missing(value) else value, kind, is_nullable, column_scalar)


def column_scalar(value: Any, kind: tuple[Any, ...]) -> Any:
    """Coerce as Arrow's safe cast does."""
    if isinstance(value, float) and kind[0] in INTEGER_BITS:
        value = int(value) if value.is_integer() and abs(value) < 2**53 else native.replay()
    if type(value) is int and kind[0] in ("float", "double"):
        return exact_float(value, kind[0])
    if isinstance(value, Quotient) or (
        isinstance(value, Decimal) and kind[0] == "decimal" and value._exponent < -kind[2]
    ):
        native.replay()
    return exact_scalar(value, kind, "session", decimal.ROUND_HALF_EVEN)
