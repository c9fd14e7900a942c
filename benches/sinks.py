"""Where a workload's result goes, and how results too large to compare row by row are summed up."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SAMPLED_ROWS = 100


class Sink(Enum):
    ROWS = "Python rows"
    ARROW = "columns in memory, one of them `id`, in a set order"
    PARQUET = "Parquet files, in any order"

    def rows(self, result: Any) -> list:
        """The rows by which engines are compared. Making them is not timed."""
        if self is Sink.ROWS:
            return result
        if self is Sink.PARQUET:
            table = pq.read_table(result)
            return [total for name in table.column_names for total in totals(name, table[name].combine_chunks())]
        table = pa.table(result)
        places = range(0, len(table), max(len(table) // SAMPLED_ROWS, 1))
        return [[place, table["id"][place].as_py()] for place in places]


def totals(path: str, values: pa.Array) -> Iterator[list]:
    """For each leaf, its path, how many values it has and their sum; for strings, that of their lengths."""
    kind = values.type
    if pa.types.is_struct(kind):
        for field, child in zip(kind, values.flatten(), strict=True):
            yield from totals(f"{path}.{field.name}", child)
    elif pa.types.is_nested(kind):
        yield from totals(path, values.flatten())
    else:
        if pa.types.is_date(kind):
            values = values.cast(pa.int32())
        elif not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)):
            values = pc.utf8_length(values.cast(pa.large_string()))
        yield [path, pc.count(values).as_py(), pc.sum(values).as_py()]
