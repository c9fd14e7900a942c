"""NumPy's sums and averages of one row's list of numbers."""

from typing import Any

from ..declare import model, native
from ..numbers import is_negative
from ..objects import NoneType
from .vectors import Scalar

# NumPy adds a longer run as two halves, and converts ints in pieces of its buffer's size.
BLOCK, BUFFER = 128, 8192


def _floats(values: Any) -> list[float]:
    if values is not None and not isinstance(values, (list, tuple)):
        native.unsupported("a NumPy reduction of anything but a list")
    if not values or len(values) > BUFFER:
        native.replay()
    return [float(value) if type(value) in (int, float) and value == value else native.replay() for value in values]


def _are_ints(values: Any) -> Any:
    """The answer is the same for every row, as a dtype must be."""
    if native.is_always(values[len(values) // 2], (int, NoneType)):
        return True if all(type(value) is int for value in values) else native.replay()
    return False if any(type(value) is float for value in values) else native.replay()


def _block_sum(values: list[float], start: int, count: int) -> float:
    """NumPy keeps eight running sums."""
    total, end = 0.0, start + count - count % 8
    if count >= 8:
        a, b, c, d, e, f, g, h = [_run_sum(0.0, values, start + lane, end, 8) for lane in range(8)]
        total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    return _run_sum(total, values, end, start + count, 1)


def _run_sum(total: float, values: list[float], start: int, end: int, step: int) -> float:
    for at in native.counting(start, end, step, False):
        total += native.item(values, at)
    return total


def _pairwise_sum(values: list[float]) -> float:
    # A run with no items stands for adding the last two totals.
    runs = [(0, len(values))]
    totals: list[float] = []
    while runs:
        start, count = runs.pop()
        if count > BLOCK:
            half = count // 16 * 8
            runs += [(0, 0), (start + half, count - half), (start, half)]
        else:
            totals.append(_block_sum(values, start, count) if count else totals.pop() + totals.pop())
    # The sign of a zero depends on NumPy's version.
    return native.replay() if totals[0] == 0 and all(is_negative(x) for x in values) else totals[0]


def _mean(values: list[float]) -> float:
    return _pairwise_sum(values) / len(values)


def _variance(values: list[float], ddof: Any) -> Any:
    mean = _mean(values)
    squares = [(value - mean) * (value - mean) for value in values]
    return _pairwise_sum(squares) / (len(values) - ddof) if len(values) > ddof else native.replay()


@model("numpy.sum")
def total(a: Any) -> Any:
    values = _floats(a)
    if _are_ints(a):
        return Scalar(sum(int(value) for value in a), "int64")
    return Scalar(_pairwise_sum(values), "float64")


@model("numpy.median")
def median(a: Any) -> Any:
    values = sorted(_floats(a))
    return Scalar(_mean(values[(len(values) - 1) // 2 : len(values) // 2 + 1]), "float64")


def _position(values: Any, choose: Any) -> Any:
    floats = _floats(values)
    best = choose(floats)
    is_exact = abs(best) < 2**53 or any(type(value) is float for value in values)
    return Scalar(floats.index(best), "int64") if is_exact else native.replay()


def _extreme(values: Any, choose: Any) -> Any:
    best = choose(floats := _floats(values))
    if _are_ints(values):
        return Scalar(choose(int(value) for value in values), "int64")
    # Which of two zeros comes out depends on the processor.
    has_two_zeros = best == 0 and any(x == 0 and is_negative(x) for x in floats)
    return native.replay() if has_two_zeros else Scalar(best, "float64")


largest = model("numpy.max")(lambda a: _extreme(a, max))
smallest = model("numpy.min")(lambda a: _extreme(a, min))
mean = model("numpy.mean")(lambda a: Scalar(_mean(_floats(a)), "float64"))
variance = model("numpy.var")(lambda a, *, ddof=0: Scalar(_variance(_floats(a), ddof), "float64"))
deviation = model("numpy.std")(
    lambda a, *, ddof=0: Scalar(native.unary("Sqrt", _variance(_floats(a), ddof)), "float64")
)
largest_at = model("numpy.argmax")(lambda a: _position(a, max))
smallest_at = model("numpy.argmin")(lambda a: _position(a, min))
