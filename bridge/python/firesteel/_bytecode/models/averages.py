"""The `statistics` module."""

import collections
import math
import statistics
from typing import Any

from .declare import model, native
from .maths import add_exactly, rounded_sum
from .numbers import product_error

model("statistics.StatisticsError")(statistics.StatisticsError)


def _listed(data: Any) -> list[Any]:
    if not (values := list(data)):
        raise statistics.StatisticsError
    return values


@model("statistics.mean")
def mean(data: Any) -> Any:
    values, whole, has_floats = _listed(data), 0, False
    partials: list[float] = []
    for value in values:
        if type(value) is float:
            add_exactly(partials, value)
            has_floats = True
        else:
            whole += value if type(value) is int else native.replay()
    if not has_floats:
        return whole / len(values) if whole % len(values) else whole // len(values)
    add_exactly(partials, float(whole) if abs(whole) < 2**53 else native.replay())
    return _rounded_quotient(partials, float(len(values)))


def _rounded_quotient(partials: list[float], divisor: float) -> Any:
    """Divide an exact sum, rounding only once."""
    total = rounded_sum(partials)
    if not 1e-200 < abs(total) < 1e200:
        return native.replay() if total else 0.0
    quotient = total / divisor
    for part in (quotient * divisor, product_error(quotient, divisor)):
        add_exactly(partials, -part)
    rest = rounded_sum(partials)
    correction = rest / divisor
    is_clear = quotient + correction * 1.00001 == quotient + correction * 0.99999
    add_exactly(partials, -rest)
    is_exact = not partials and correction * divisor == rest and product_error(correction, divisor) == 0
    return quotient + correction if is_clear or is_exact else native.replay()


@model("statistics.fmean")
def float_mean(data: Any) -> float:
    values = _listed(data)
    return math.fsum(values) / len(values)


@model("statistics.median")
def median(data: Any) -> Any:
    values = sorted(_listed(data))
    middle = len(values) // 2
    return values[middle] if len(values) % 2 else (values[middle - 1] + values[middle]) / 2


@model("statistics.mode")
def mode(data: Any) -> Any:
    return collections.Counter(_listed(data)).most_common(1)[0][0]
