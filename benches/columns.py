"""Random Arrow columns, from which the benchmarks' tables are made."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

PARTS = 8  # files in a table
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "juniper", "kelp", "larch"]
Columns = dict[str, pa.Array | np.ndarray]


def pick(rng: Generator, choices: Sequence, n: int) -> pa.Array:
    return pa.array(choices).take(rng.integers(0, len(choices), n))


def integers(rng: Generator, low: int, high: int, n: int) -> pa.Array:
    return pa.array(rng.integers(low, high, n), pa.int32())


def digits(rng: Generator, width: int, n: int) -> pa.Array:
    return pa.array(rng.integers(10 ** (width - 1), 10**width, n)).cast(pa.string())


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def money(rng: Generator, most: int, precision: int, n: int) -> pa.Array:
    cents = np.stack([rng.integers(1, most * 100, n), np.zeros(n, "int64")], axis=1)
    return pa.Array.from_buffers(pa.decimal128(precision, 2), n, [None, pa.py_buffer(cents)])


def days(rng: Generator, first: str, span: int, n: int) -> pa.Array:
    return pa.array(np.datetime64(first) + rng.integers(0, span, n))


def moments(rng: Generator, first: str, span_in_days: int, n: int) -> pa.Array:
    seconds = np.datetime64(first, "s") + rng.integers(0, span_in_days * 86_400, n)
    return pa.array(seconds).cast(pa.timestamp("us", "UTC"))


def sparse(rng: Generator, missing: float, values: pa.Array | np.ndarray) -> pa.Array:
    """Make the share `missing` of `values` NULL."""
    return pc.if_else(rng.random(len(values)) < missing, None, values)


def structs(rng: Generator, missing: float, **fields: pa.Array) -> pa.Array:
    mask = rng.random(len(next(iter(fields.values())))) < missing
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=pa.array(mask))


def lists(rng: Generator, low: int, high: int, n: int, make_values: Callable[[int], pa.Array]) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(rng.integers(low, high + 1, n))]).astype("int32")
    return pa.ListArray.from_arrays(offsets, make_values(int(offsets[-1])))
