"""NumPy's element-wise functions. Those beyond arithmetic and `sqrt` compile where they are the C library's."""

import math
from typing import Any

from .. import objects
from ..declare import model, native
from ..numbers import INFINITY, is_finite
from . import dtypes
from .dtypes import FLOATS, INT_BITS, converted, is_number
from .vectors import Array, ReadOnlyArray, Vector, clipped, extreme, operated, parts_of, result_of, tested

C_NAMES = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arcsinh": "asinh",
    "arccosh": "acosh",
    "arctanh": "atanh",
}


def _number(operand: Any) -> tuple[Any, str]:
    value, dtype = parts_of(operand)
    if not is_number(dtype):
        native.unsupported("a NumPy function of this dtype")
    return value, dtypes.named_dtype(dtype)


def _double(operand: Any) -> float:
    value, dtype = _number(operand)
    if dtype in ("bool", "int8", "int16", "float32"):
        native.unsupported("this NumPy function in less than double precision")
    return float(value)


def _declare_on_doubles(function: Any, *names: str) -> None:
    model(*[f"numpy.{name}" for name in names])(lambda x, /: result_of((x,), function(_double(x)), "float64"))


def _declare_from_c_library(name: str) -> None:
    c_name = C_NAMES.get(name, name)
    _declare_on_doubles(lambda x: dtypes.numpy_math(c_name, x, x), name)


def _declare_rounding(name: str, operation: str) -> None:
    @model(f"numpy.{name}")
    def rounded(x: Any, /) -> Any:
        value, dtype = _number(x)
        if dtype in FLOATS:
            return result_of((x,), converted(native.unary(operation, value), dtype), dtype)
        # Whether ints stay ints depends on NumPy's version.
        return result_of((x,), converted(value, dtypes.whole_of(dtype)), dtypes.whole_of(dtype))


def _declare_operator(name: str, operator: str) -> None:
    model(f"numpy.{name}")(lambda x, y, /: operated(operator, x, y) if operator != "Modulo" else _remainder(x, y))


def _declare_test(name: str, test: Any) -> None:
    model(f"numpy.{name}")(lambda x, /: result_of((x,), test(float(_number(x)[0])), "bool"))


def _declare_logical(name: str, operator: Any) -> None:
    model(f"numpy.{name}")(lambda x, y, /: result_of((x, y), operator(_number(x)[0] != 0, _number(y)[0] != 0), "bool"))


def _remainder(x: Any, y: Any) -> Any:
    return operated("Modulo", x, y) if _number(y)[0] != 0 else native.replay()


for _name in [*"sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p cbrt".split(), *C_NAMES]:
    _declare_from_c_library(_name)
_declare_on_doubles(lambda x: x * (180.0 / math.pi), "degrees", "rad2deg")
_declare_on_doubles(lambda x: x * (math.pi / 180.0), "radians", "deg2rad")
_declare_on_doubles(abs, "fabs")
for _name, _operation in (("floor", "Floor"), ("ceil", "Ceil"), ("trunc", "Truncate"), ("rint", "RoundEven")):
    _declare_rounding(_name, _operation)
for _name in ("add", "subtract", "multiply", "divide"):
    _declare_operator(_name, _name.title())
_declare_operator("remainder", "Modulo")
_declare_test("isnan", lambda x: x != x)
_declare_test("isinf", lambda x: abs(x) == INFINITY)
_declare_test("isfinite", is_finite)
_declare_test("logical_not", lambda x: x == 0)
_declare_logical("logical_and", objects.both)
_declare_logical("logical_or", objects.either)
_declare_logical("logical_xor", objects.one_of)


def _as_vector(x: Any) -> Any:
    return x if isinstance(x, Vector) else result_of((), *_number(x))


@model("numpy.sqrt")
def square_root(x: Any, /) -> Any:
    value, dtype = _number(x)
    if dtype == "float32":
        return result_of((x,), converted(native.unary("Sqrt", value), dtype), dtype)
    return result_of((x,), native.unary("Sqrt", _double(x)), "float64")


@model("numpy.sign")
def sign(x: Any, /) -> Any:
    value, dtype = _number(x)
    unit = converted((value > 0) - (value < 0), dtype) if dtype != "bool" else native.replay()
    return result_of((x,), native.select(value != value, value, unit), dtype)


@model("numpy.power")
def power(x: Any, y: Any, /) -> Any:
    # Whether the function shares the operator's shortcuts depends on NumPy's version, and they differ here.
    if _number(x)[0] in (0, -INFINITY) and _number(y)[0] == 0.5:
        native.replay()
    return operated("Power", x, y)


absolute = model("numpy.absolute")(lambda x, /: abs(_as_vector(x)))
negative = model("numpy.negative")(lambda x, /: -_as_vector(x))
square = model("numpy.square")(lambda x, /: _as_vector(x) * x)
rounded = model("numpy.round", "numpy.around")(lambda a, decimals=0: _as_vector(a).round(decimals))
maximum = model("numpy.maximum")(lambda x, y, /: extreme(x, y, objects.greater))
minimum = model("numpy.minimum")(lambda x, y, /: extreme(x, y, objects.less))
equal = model("numpy.equal")(lambda x, y, /: tested(objects.equal, x, y))
angle = model("numpy.arctan2")(
    lambda y, x, /: result_of((y, x), dtypes.numpy_math("atan2", _double(y), _double(x)), "float64")
)
distance = model("numpy.hypot")(
    lambda x, y, /: result_of((x, y), native.math("hypot", _double(x), _double(y)), "float64")
)


@model("numpy.clip")
def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    return a.clip(a_min, a_max) if isinstance(a, Vector) and a._rank else clipped(_as_vector(a), a_min, a_max)


def _chosen(conditions: Any, choices: Any) -> Any:
    """Return an array of the first choice whose condition holds, or else the last."""
    if not any(isinstance(operand, Vector) and operand._rank for operand in (*conditions, *choices)):
        native.unsupported("np.where or np.select of scalars")
    for operand in (*conditions, *choices):
        if isinstance(operand, Vector):
            operand._whole()
    dtype = parts_of(choices[0])[1]
    for choice in choices:
        own = parts_of(choice)[1]
        if is_number(own) and is_number(dtype):
            dtype = own if own == dtype else dtypes.promoted(dtype, own)
        elif (own in ("str", "object") and dtype in ("str", "object")) or any(map(_holds_objects, choices)):
            dtype = "object"
        else:
            native.unsupported("np.where or np.select of these dtypes")
    dtype = dtypes.named_dtype(dtype)
    value = _element(choices[-1], dtype)
    for at in reversed(native.positions(conditions)):
        value = native.select(_number(conditions[at])[0] != 0, _element(choices[at], dtype), value)
    return Array(value, dtype)


def _holds_objects(choice: Any) -> bool:
    """An array of texts may instead have NumPy's own dtype for them, which does not mix with numbers."""
    return choice is None or (isinstance(choice, Vector) and choice._rank == 2 and choice._dtype in ("str", "object"))


def _element(choice: Any, dtype: str) -> Any:
    value, own = parts_of(choice)
    if dtype != "object":
        return converted(value, dtype)
    if own in dtypes.WHOLE_LIMITS or (own not in ("str", "object") and not is_number(own)):
        native.unsupported("np.where or np.select of these dtypes")
    return math.nan if value is None and own == "str" else value


@model("numpy.where")
def where(condition: Any, x: Any, y: Any, /) -> Any:
    return _chosen((condition,), (x, y))


@model("numpy.select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or any(parts_of(condition)[1] != "bool" for condition in condlist):
        native.replay()
    return _chosen(tuple(condlist), (*choicelist, default))


@model("numpy.asarray")
def as_view(a: Any, /, dtype: Any = None) -> Any:
    array, a._is_viewed = as_array(a, dtype), True
    return array


@model("numpy.array")
def as_array(a: Any, /, dtype: Any = None) -> Any:
    if not (isinstance(a, Vector) and a._rank and (a._dtype in INT_BITS or a._dtype in FLOATS)):
        native.unsupported("an array of this")
    array = ReadOnlyArray(a._whole(), a._dtype)
    return array if dtype is None else array.astype(dtype)
