"""What a Series, a NumPy array and a NumPy scalar share: an element, its dtype, and the operators.

A missing element is NaN in a dtype of floats, whatever was put there in `object`, and None in any other.
"""

from typing import Any

from .. import objects
from ..declare import model, native
from ..durations import Timedelta
from ..numbers import NAN
from ..objects import Ordered, equal
from ..results import fits
from ..times import DateTime
from . import dtypes
from .dtypes import FLOATS, INT_BITS, converted, is_number

TEXTS = ("str", "string")
# The dtypes in which a comparison with a missing element is itself missing.
NULLABLE = ("string", "boolean", "Int64")


@model("NA")
class NotAvailable:
    """`pd.NA`, which compiled code only stores and tests for."""

    def __bool__(self) -> Any:
        return native.replay()

    def __eq__(self, other: Any) -> Any:
        return native.replay()


@model("NaT")
class NotATime(NotAvailable):
    # The real one is a datetime.
    _reported_class = None


def is_missing(value: Any) -> Any:
    return value is None or isinstance(value, NotAvailable) or (isinstance(value, float) and value != value)


def parts_of(operand: Any) -> tuple[Any, str]:
    """Return the element and the dtype of a vector or of a Python scalar."""
    if isinstance(operand, Vector):
        return operand._value, operand._dtype
    if isinstance(operand, DateTime):
        return (operand, "datetime") if operand.tzinfo is None else native.unsupported("a datetime with a zone")
    if isinstance(operand, Timedelta):
        return operand, "timedelta"
    if operand is not None and not isinstance(operand, (int, float, str, NotAvailable)):
        native.unsupported("this type beside a batch")
    return operand, dtypes.dtype_of_scalar(operand)


def result_of(operands: Any, value: Any, dtype: str) -> Any:
    """Make the kind of vector that an operation on `operands` gives."""
    leader = None
    for operand in operands:
        if isinstance(operand, Vector):
            if leader is not None and operand._rank and leader._rank and operand._is_present != leader._is_present:
                native.replay()
            leader = operand if leader is None or operand._rank > leader._rank else leader
    return Scalar(value, dtype) if leader is None else leader._like(value, dtype)


def _binary(name: str) -> Any:
    return lambda self, other, /: operated(name, self, other)


def _reflected(name: str) -> Any:
    return lambda self, other, /: operated(name, other, self)


def _in_place(name: str) -> Any:
    def update(self: Any, other: Any) -> Any:
        result = operated(name, self, other)
        if not self._rank:
            return result
        if self._rank == 1 and result._dtype != self._dtype:
            native.unsupported("an operator that casts in place")
        self._become(result._value, result._dtype)
        return self

    return update


def operated(name: str, left: Any, right: Any) -> Any:
    (x, x_dtype), (y, y_dtype) = parts_of(left), parts_of(right)
    if name in ("And", "Or", "Xor"):
        value, dtype = _bitwise(name, x, x_dtype, y, y_dtype)
    elif is_number(x_dtype) and is_number(y_dtype):
        in_pandas = any(isinstance(operand, Vector) and operand._rank == 2 for operand in (left, right))
        value, dtype = dtypes.calculated(name, x, x_dtype, y, y_dtype, in_pandas)
    elif name == "Add" and x_dtype in (*TEXTS, "object") and y_dtype in (*TEXTS, "object"):
        dtype = "string" if "string" in (x_dtype, y_dtype) else "str"
        if dtype == "string" and x_dtype != y_dtype and isinstance(left, Vector) and isinstance(right, Vector):
            native.unsupported("+ of the string dtype and another")
        value = None if is_missing(x) or is_missing(y) else native.concatenate((x, y))
    else:
        value, dtype = _of_times(name, x, x_dtype, y, y_dtype)
    return result_of((left, right), value, dtype)


def _bitwise(name: str, x: Any, x_dtype: str, y: Any, y_dtype: str) -> tuple[Any, str]:
    operator = objects.both if name == "And" else objects.either if name == "Or" else objects.one_of
    if x_dtype in ("bool", "boolean") and y_dtype in ("bool", "boolean"):
        return kleene(name, operator, x, y), "bool" if x_dtype == y_dtype == "bool" else "boolean"
    if not all(dtype in INT_BITS or dtype == "int" for dtype in (x_dtype, y_dtype)):
        native.unsupported("a bitwise operator on these dtypes")
    dtype = dtypes.promoted(x_dtype, y_dtype)
    return operator(converted(x, dtype), converted(y, dtype)), dtype


def kleene(name: str, operator: Any, x: Any, y: Any) -> Any:
    if x is not None and y is not None:
        return operator(x, y)
    known = y if x is None else x
    return known if name != "Xor" and known is not None and known == (name == "Or") else None


def _of_times(name: str, x: Any, x_dtype: str, y: Any, y_dtype: str) -> tuple[Any, str]:
    operands = f"{x_dtype} {name} {y_dtype}"
    has_gap = x is None or y is None
    if operands in ("datetime Add timedelta", "timedelta Add datetime", "timedelta Add timedelta"):
        return None if has_gap else x + y, "datetime" if x_dtype != y_dtype else "timedelta"
    if operands in ("datetime Subtract timedelta", "datetime Subtract datetime", "timedelta Subtract timedelta"):
        return None if has_gap else x - y, "datetime" if x_dtype != y_dtype else "timedelta"
    if operands == "timedelta Divide timedelta":
        return NAN if has_gap else x / y, "float64"
    return native.unsupported("this operator on these dtypes")


def tested(test: Any, left: Any, right: Any, negates: bool = False) -> Any:
    (x, x_dtype), (y, y_dtype) = parts_of(left), parts_of(right)
    if x_dtype in NULLABLE or y_dtype in NULLABLE:
        if (x_dtype in TEXTS) != (y_dtype in TEXTS):
            native.unsupported("a comparison of these dtypes")
        return result_of((left, right), None if is_missing(x) or is_missing(y) else test(x, y) != negates, "boolean")
    if is_number(x_dtype) and is_number(y_dtype):
        value = dtypes.compared(test, x, x_dtype, y, y_dtype)
    elif (x_dtype == y_dtype or "object" in (x_dtype, y_dtype)) and x_dtype != "category":
        if is_missing(x) and is_missing(y) and x_dtype == y_dtype == "object":
            native.replay()
        value = False if is_missing(x) or is_missing(y) else native.isolated(test, (x, y))
    else:
        value = native.unsupported("a comparison of these dtypes")
    return result_of((left, right), value != negates, "bool")


class Vector(Ordered):
    # Of several operands, the one of the highest rank gives the result its class.
    _rank = 0
    # Whether an array shares the memory, and so would see a change.
    _is_viewed = False

    def __init__(self, value: Any, dtype: str, is_present: bool = True) -> None:
        self._value = value
        self._dtype = dtype
        # False in the rows that a mask has left out.
        self._is_present = is_present

    def _like(self, value: Any, dtype: str) -> Any:
        return type(self)(value, dtype, self._is_present)

    def _become(self, value: Any, dtype: str) -> None:
        if self._is_viewed:
            native.unsupported("a change to what another array is a view of")
        self._value = value
        self._dtype = dtype

    def _whole(self) -> Any:
        """Return the element, where what follows no longer knows which rows were left out."""
        return self._value if self._is_present else native.replay()

    __add__, __radd__, __iadd__ = _binary("Add"), _reflected("Add"), _in_place("Add")
    __sub__, __rsub__, __isub__ = _binary("Subtract"), _reflected("Subtract"), _in_place("Subtract")
    __mul__, __rmul__, __imul__ = _binary("Multiply"), _reflected("Multiply"), _in_place("Multiply")
    __truediv__, __rtruediv__, __itruediv__ = _binary("Divide"), _reflected("Divide"), _in_place("Divide")
    __floordiv__, __rfloordiv__ = _binary("FloorDivide"), _reflected("FloorDivide")
    __ifloordiv__ = _in_place("FloorDivide")
    __mod__, __rmod__, __imod__ = _binary("Modulo"), _reflected("Modulo"), _in_place("Modulo")
    __pow__, __rpow__, __ipow__ = _binary("Power"), _reflected("Power"), _in_place("Power")
    __and__, __rand__, __iand__ = _binary("And"), _reflected("And"), _in_place("And")
    __or__, __ror__, __ior__ = _binary("Or"), _reflected("Or"), _in_place("Or")
    __xor__, __rxor__, __ixor__ = _binary("Xor"), _reflected("Xor"), _in_place("Xor")

    def _compare(self, other: Any, test: Any) -> Any:
        return tested(test, self, other)

    def __ne__(self, other: Any) -> Any:
        return tested(equal, self, other, True)

    def __bool__(self) -> Any:
        return native.unsupported("the truth of a batch")

    def __invert__(self) -> Any:
        if self._dtype in ("bool", "boolean"):
            return self._like(None if self._value is None else not self._value, self._dtype)
        return (
            self._like(~self._value, self._dtype) if self._dtype in INT_BITS else native.unsupported("~ on this dtype")
        )

    def __neg__(self) -> Any:
        if self._dtype in INT_BITS:
            return 0 - self
        return (
            self._like(converted(-self._value, self._dtype), self._dtype) if self._dtype in FLOATS else native.replay()
        )

    def __abs__(self) -> Any:
        if self._dtype in INT_BITS:
            return self._like(native.select(self._value < 0, (-self)._value, self._value), self._dtype)
        return self._like(abs(self._value), self._dtype) if self._dtype in FLOATS else native.replay()

    def __round__(self, decimals: int = 0) -> Any:
        return self.round(decimals)

    def round(self, decimals: int = 0) -> Any:
        """NumPy scales, rounds and scales back, all in floats."""
        value, dtype = self._value, self._dtype
        if dtype in INT_BITS and decimals >= 0:
            return self._like(value, dtype)
        if dtype not in FLOATS or abs(decimals) > 22 or (dtype != "float64" and not 0 <= decimals <= 10):
            native.unsupported("this use of round")
        scale = 10.0 ** abs(decimals)
        scaled = converted(
            value * scale if decimals >= 0 else value / scale, "float32" if dtype == "float32" else "float64"
        )
        rounded = native.unary("RoundEven", scaled)
        return self._like(converted(rounded / scale if decimals >= 0 else rounded * scale, dtype), dtype)

    def astype(self, dtype: Any) -> Any:
        dtype = dtypes.named_dtype(dtype)
        if not (is_number(self._dtype) and dtype in dtypes.NUMBERS):
            native.unsupported("astype between these dtypes")
        return self._like(dtypes.cast(self._value, self._dtype, dtype), dtype)

    def copy(self) -> Any:
        return self._like(self._value, self._dtype)


@model("numpy.ndarray")
class Array(Vector):
    _rank = 1

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return clipped(self, min, max)

    def __setitem__(self, mask: Any, new: Any) -> None:
        value, dtype = parts_of(new)
        if not isinstance(mask, Vector) or mask._dtype != "bool" or isinstance(new, Vector):
            native.unsupported("this assignment to an array")
        if not (
            is_number(dtype) and dtypes.promoted(self._dtype, dtype) == self._dtype and self._dtype in dtypes.NUMBERS
        ):
            native.unsupported("an assignment that casts")
        self._become(converted(value, self._dtype) if mask._whole() else self._value, self._dtype)


class ReadOnlyArray(Array):
    """What a Series gives as its values."""

    def _like(self, value: Any, dtype: str) -> Any:
        return Array(value, dtype)

    def _become(self, value: Any, dtype: str) -> None:
        native.unsupported("a change to the values of a Series")


def clipped(vector: Any, low: Any, high: Any) -> Any:
    """NumPy's rule, by which NaN wins and the dtype is promoted."""
    raised = vector if low is None else extreme(vector, low, objects.greater)
    return raised if high is None else extreme(raised, high, objects.less)


def extreme(left: Any, right: Any, beats: Any) -> Any:
    (x, x_dtype), (y, y_dtype) = parts_of(left), parts_of(right)
    dtype = dtypes.promoted(x_dtype, y_dtype)
    x, y = converted(x, dtype), converted(y, dtype)
    # Which of two zeros comes out depends on the processor.
    if dtype in FLOATS and x == y and native.unary("ToBits", x) != native.unary("ToBits", y):
        native.replay()
    return result_of((left, right), native.select(beats(x, y) | (x != x), x, y), dtype)


@model("NumpyScalar")
class Scalar(Vector):
    _value: Any
    _dtype: str
    _is_present = True
    _reported_class = None

    def __new__(cls, value: Any, dtype: str) -> Any:
        if native.setting("numpy") < (2,):
            native.unsupported("NumPy before version 2")
        return native.make(cls, (value, dtype))

    def _as_python(self, type_name: str) -> Any:
        """Return a row UDF's result, where Arrow takes it as it would Python's own number."""
        own = {"float64": ("float", "double"), "int64": ("int", "bigint"), "bool": ("boolean",)}.get(self._dtype, ())
        return self._value if type_name in own else native.replay()

    def _like(self, value: Any, dtype: str) -> Any:
        return Scalar(value, dtype)

    def _as_index(self) -> Any:
        return self._value if self._dtype in INT_BITS else native.replay()

    def __format__(self, specification: str) -> Any:
        is_pythons = specification != "" and self._dtype in ("float64", "int64")
        return format(self._value, specification) if is_pythons else native.unsupported("this text of a NumPy number")

    def __bool__(self) -> bool:
        return bool(self._value)

    def __int__(self) -> int:
        return int(self._value)

    def __float__(self) -> float:
        return float(self._value)

    def __round__(self, decimals: Any = None) -> Any:
        return round(self._value) if decimals is None else self.round(decimals)

    def item(self) -> Any:
        return self._value


def _declare_scalar_type(dtype: str) -> None:
    @model(f"numpy.{dtype}")
    class ScalarType:
        _dtype_name = dtype

        def __new__(cls, value: Any, /) -> Any:
            source = dtypes.dtype_of_scalar(value)
            if not is_number(source) or (dtype in INT_BITS and source == "int" and not fits(value, INT_BITS[dtype])):
                native.replay()
            return Scalar(dtypes.cast(value, source, dtype), dtype)


for _dtype in dtypes.NUMBERS:
    _declare_scalar_type(_dtype)
