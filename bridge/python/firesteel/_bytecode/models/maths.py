"""The `math` module."""

import math
from typing import Any

from .declare import model, native
from .numbers import INFINITY, as_index, is_finite, product_error, with_sign_of

FACTORIALS = [math.factorial(n) for n in range(21)]


def _real(x: Any) -> Any:
    if x is None or isinstance(x, str):
        raise TypeError
    return float(x)


def _checked(result: float, x: float, can_overflow: bool) -> float:
    if not is_finite(result):
        if result != result and x == x:
            raise ValueError
        if result == result and is_finite(x):
            raise OverflowError if can_overflow else ValueError
    return result


def _from_c_library(name: str, can_overflow: bool = False) -> None:
    @model(f"math.{name}")
    def function(x: Any, /) -> float:
        x = _real(x)
        return _checked(native.math(name, x, x), x, can_overflow)


for _name in "sin cos tan asin acos atan tanh asinh acosh atanh log2 log10 log1p cbrt erf erfc".split():
    _from_c_library(_name)
for _name in "exp exp2 expm1 sinh cosh".split():
    _from_c_library(_name, can_overflow=True)


@model("math.sqrt")
def square_root(x: Any, /) -> Any:
    x = _real(x)
    if x < 0.0:
        raise ValueError
    return native.unary("Sqrt", x)


@model("math.log")
def logarithm(x: Any, *base: Any) -> Any:
    x = _real(x)
    if x <= 0.0:
        raise ValueError
    return native.math("log", x, x) / logarithm(*base) if base else native.math("log", x, x)


@model("math.pow")
def power(x: Any, y: Any, /) -> Any:
    x, y = _real(x), _real(y)
    result = native.math("pow", x, y)
    if not is_finite(result) and is_finite(x) and is_finite(y):
        raise ValueError if result != result or x == 0 else OverflowError
    return result


@model("math.fmod")
def remainder(x: Any, y: Any, /) -> Any:
    x, y = _real(x), _real(y)
    result = native.math("fmod", x, y)
    if result != result and x == x and y == y:
        raise ValueError
    return result


@model("math.modf")
def parts(x: Any, /) -> tuple[float, float]:
    x = _real(x)
    whole = native.unary("Truncate", x)
    return with_sign_of(0.0 if abs(x) == INFINITY else x - whole, x), whole


@model("math.isclose")
def is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = _real(a), _real(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError
    gap = abs(b - a)
    is_near = gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol
    return a == b or (is_near and is_finite(a) and is_finite(b))


@model("math.gcd")
def greatest_common_divisor(*integers: Any) -> int:
    divisor = 0
    for integer in integers:
        other = abs(as_index(integer))
        while other:
            divisor, other = other, divisor % other
    return divisor


@model("math.lcm")
def least_common_multiple(x: Any, y: Any, /) -> Any:
    divisor = math.gcd(x, y)
    return divisor and abs(x // divisor * y)


@model("math.factorial")
def factorial(n: Any, /) -> Any:
    if not isinstance(n, int) or n > 20:
        native.replay()
    if n < 0:
        raise ValueError
    return FACTORIALS[n]


@model("math.isqrt")
def whole_root(n: Any, /) -> Any:
    root = int(math.sqrt(as_index(n)))
    return root - (root * root > n)


@model("math.prod")
def product(factors: Any, /, *, start: Any = 1) -> Any:
    for factor in factors:
        start = start * factor
    return start


@model("math.comb")
def choices(n: Any, k: Any, /) -> int:
    n, k, ways = as_index(n), as_index(k), 1
    if n < 0 or k < 0:
        raise ValueError
    for taken in range(min(k, n - k)):
        ways = ways * (n - taken) // (taken + 1)
    return ways if k <= n else 0


def _sum_error(x: float, y: float) -> float:
    """Return exactly what rounding took from `x + y`."""
    total = x + y
    from_y = total - x
    return (x - (total - from_y)) + (y - from_y)


def add_exactly(partials: list[float], x: float) -> None:
    """Add to a sum that is held as floats which do not overlap, the smallest first, by Shewchuk's method."""
    kept = 0
    for at in native.positions(partials):
        y = native.item(partials, at)
        x, error = x + y, _sum_error(x, y)
        if error != 0:
            native.set_item(partials, kept, error)
            kept += 1
    if not abs(x) < 1e300:
        native.replay()
    native.shift(partials, 0, 0, 0, kept)
    if x != 0:
        partials.append(x)


def rounded_sum(partials: list[float]) -> float:
    total, error, at = 0.0, 0.0, len(partials)
    while at > 0 and error == 0:
        at -= 1
        total, error = total + partials[at], _sum_error(total, partials[at])
    # What looks like a tie is none if the next partial leans the same way.
    if at > 0 and (error < 0) == (partials[at - 1] < 0) and (total + 2 * error) - total == 2 * error:
        return total + 2 * error
    return total


@model("math.fsum")
def exact_sum(values: Any, /) -> float:
    partials: list[float] = []
    for value in values:
        add_exactly(partials, _real(value))
    return rounded_sum(partials)


def _norm(coordinates: Any) -> Any:
    """Each version of CPython gives the correctly rounded root unless that is near a tie."""
    high, low, is_zero = 0.0, 0.0, True
    for x in coordinates:
        high, low = high + x * x, low + (product_error(x, x) + _sum_error(high, x * x))
        is_zero &= x == 0
    if not 1e-200 < high < 1e200:
        return 0.0 if is_zero else native.replay()
    root = native.unary("Sqrt", high)
    correction = native.divide((high - root * root) - product_error(root, root) + low, 2 * root)
    result = root + correction * 1.00001
    return result if result == root + correction * 0.99999 else native.replay()


@model("math.dist")
def distance(p: Any, q: Any, /) -> Any:
    if not (isinstance(p, (list, tuple)) and isinstance(q, (list, tuple))):
        native.replay()
    if len(p) != len(q):
        raise ValueError
    return _norm(_real(x) - _real(y) for x, y in zip(p, q))


hypotenuse = model("math.hypot")(lambda *coordinates: _norm(_real(x) for x in coordinates))
floor = model("math.floor")(lambda x, /: native.special("__floor__", (x,)))
ceiling = model("math.ceil")(lambda x, /: native.special("__ceil__", (x,)))
truncate = model("math.trunc")(lambda x, /: native.special("__trunc__", (x,)))
magnitude = model("math.fabs")(lambda x, /: abs(_real(x)))
copy_sign = model("math.copysign")(lambda x, y, /: with_sign_of(_real(x), _real(y)))
angle = model("math.atan2")(lambda y, x, /: native.math("atan2", _real(y), _real(x)))
radians = model("math.radians")(lambda x, /: _real(x) * (math.pi / 180.0))
degrees = model("math.degrees")(lambda x, /: _real(x) * (180.0 / math.pi))
is_nan = model("math.isnan")(lambda x, /: _real(x) != _real(x))
is_infinite = model("math.isinf")(lambda x, /: abs(_real(x)) == INFINITY)
is_ordinary = model("math.isfinite")(lambda x, /: is_finite(_real(x)))
