"""NumPy's types and arithmetic, on one element.

A dtype is a name. `int` and `float` are those of Python's own numbers, which take on the other operand's.
pandas makes floats of a column of ints if any row needs it, which one row cannot know. Such a column is `whole32`
or `whole64`: its elements are held as floats, and kept small enough for both readings to agree.
"""

from typing import Any

from ..declare import native
from ..numbers import INFINITY, NAN, float_divmod, is_negative
from ..results import fits, wrapped

INT_BITS = {"int8": 8, "int16": 16, "int32": 32, "int64": 64}
WHOLE_LIMITS = {"whole32": 2.0**31, "whole64": 2.0**53}
FLOATS = ("float32", "float64", "whole32", "whole64")
# Each holds the values of those before it.
NUMBERS = ("bool", "int8", "int16", "int32", "int64", "float32", "float64")
ALIASES = {"int": "int64", "float": "float64", "double": "float64", "O": "object", "f8": "float64", "i8": "int64"}


def dtype_of_scalar(value: Any) -> str:
    if isinstance(value, (bool, str)):
        return "bool" if isinstance(value, bool) else "str"
    return "int" if isinstance(value, int) else "float" if isinstance(value, float) else "object"


def named_dtype(dtype: Any) -> Any:
    if isinstance(dtype, str):
        return ALIASES.get(dtype, dtype)
    for cls, name in ((int, "int64"), (float, "float64"), (str, "str"), (bool, "bool"), (object, "object")):
        if dtype is cls:
            return name
    return dtype._dtype_name


def is_number(dtype: str) -> bool:
    return dtype in NUMBERS or dtype in FLOATS or dtype in ("int", "float")


def whole_of(dtype: str) -> str:
    if dtype in ("int8", "int16"):
        native.unsupported("small ints that may turn into floats")
    return "whole32" if dtype in ("int32", "whole32") else "whole64"


def promoted(x: str, y: str) -> str:
    if x in ("int", "float") or (y in WHOLE_LIMITS and x not in WHOLE_LIMITS):
        x, y = y, x
    if x in ("int", "float"):
        return "float64" if "float" in (x, y) else "int64"
    if x in WHOLE_LIMITS:
        if y in ("float", "float32", "float64"):
            return "float64"
        return "whole64" if y in ("int64", "whole64") else x
    if y == "int":
        return "int64" if x == "bool" else x
    if y == "float":
        return x if x == "float32" else "float64"
    low, high = (x, y) if NUMBERS.index(x) < NUMBERS.index(y) else (y, x)
    return "float64" if high == "float32" and low in ("int32", "int64") else high


def converted(value: Any, dtype: str) -> Any:
    """Return a number as an element of a dtype that should hold it."""
    if dtype in INT_BITS:
        return +value if fits(value, INT_BITS[dtype]) else native.replay()
    if dtype == "bool":
        return value
    value = float(value)
    if dtype in WHOLE_LIMITS and (INFINITY > abs(value) >= WHOLE_LIMITS[dtype] or (value == 0 and is_negative(value))):
        native.replay()
    return native.unary("RoundToSingle", value) if dtype == "float32" else value


def compared(test: Any, x: Any, x_dtype: str, y: Any, y_dtype: str) -> Any:
    dtype = promoted(x_dtype, y_dtype)
    if dtype in WHOLE_LIMITS:
        return test(float(x), float(y))
    return test(converted(x, dtype), converted(y, dtype)) if dtype in FLOATS else test(x, y)


def arithmetic(name: str, x: Any, y: Any) -> Any:
    if name == "Divide":
        return native.divide(x, y)
    return x + y if name == "Add" else x - y if name == "Subtract" else x * y


def calculated(name: str, x: Any, x_dtype: str, y: Any, y_dtype: str, in_pandas: bool) -> tuple[Any, str]:
    """Return the result of an arithmetic operator, and its dtype."""
    dtype = promoted(x_dtype, y_dtype)
    if dtype == "bool":
        native.unsupported("arithmetic on two booleans")
    if name == "Divide" and dtype != "float32":
        dtype = "float64"
    is_square = name == "Power" and y_dtype in ("int", "float") and y == 2
    x, y = converted(x, dtype), converted(y, dtype)
    if dtype in INT_BITS:
        return _of_ints(name, x, y, dtype, in_pandas)
    if name in ("Add", "Subtract", "Multiply", "Divide"):
        result = arithmetic(name, x, y)
    elif is_square:
        result = x * x
    elif dtype == "float32":
        result = native.unsupported("this operator on float32")
    elif name == "Power":
        result = _float_power(x, y, dtype, y_dtype in ("int", "float"))
    elif y == 0:
        result = native.divide(x, y) if name == "FloorDivide" else NAN
    else:
        result = float_divmod(x, y)[0 if name == "FloorDivide" else 1]
    return converted(result, dtype), dtype


def _float_power(x: float, y: float, dtype: str, is_scalar: bool) -> Any:
    if dtype in WHOLE_LIMITS and y < 0:
        native.replay()
    if is_scalar and y in (0.5, -1.0, 2.0):
        return native.unary("Sqrt", x) if y == 0.5 else x * x if y == 2.0 else native.divide(1.0, x)
    return numpy_math("pow", x, y)


def numpy_math(c_name: str, x: float, y: float) -> Any:
    own_functions = native.setting("numpy_own_functions")
    if own_functions is None or c_name in own_functions:
        native.unsupported("a function of which NumPy has its own version on this processor")
    return native.math(c_name, x, y)


def _of_ints(name: str, x: int, y: int, dtype: str, in_pandas: bool) -> tuple[Any, str]:
    if name == "Power":
        return wrapped(_wrapping_power(x, y), INT_BITS[dtype]), dtype
    if name not in ("FloorDivide", "Modulo"):
        return wrapped(native.wrapping(name, x, y), INT_BITS[dtype]), dtype
    if native.is_constant(y) or not in_pandas or dtype in ("int8", "int16"):
        return native.replay() if y == 0 else converted(x // y if name == "FloorDivide" else x % y, dtype), dtype
    # pandas gives floats for a batch in which it divides by zero.
    if y == 0:
        result = native.divide(x, 0.0) if name == "FloorDivide" else NAN
    else:
        result = converted(x // y if name == "FloorDivide" else x % y, whole_of(dtype))
    return result, whole_of(dtype)


def _wrapping_power(base: int, exponent: int) -> int:
    if exponent < 0:
        native.replay()
    result = 1
    if native.is_constant(exponent) and exponent < 8:
        for _ in native.counting(0, exponent, 1, False):
            result = native.wrapping("Multiply", result, base)
        return result
    while exponent:
        result = native.wrapping("Multiply", result, base if exponent & 1 else 1)
        base, exponent = native.wrapping("Multiply", base, base), exponent >> 1
    return result


def cast(value: Any, source: str, target: str) -> Any:
    """`astype` between numbers."""
    if target == "bool":
        return value != 0
    if target in FLOATS:
        return converted(value, target)
    if source in FLOATS or source == "float":
        return converted(int(value), target) if abs(value) < 2.0**63 else native.replay()
    return wrapped(+value, INT_BITS[target])
