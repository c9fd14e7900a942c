"""Row-at-a-time UDFs. Rust makes their arguments, and takes the results that need no coercion."""

import reprlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat, starmap
from typing import Any

import pyarrow as pa

from firesteel._native import Batch, array_of, as_unpickled
from firesteel._portable.basics import Settings, error
from firesteel._portable.results import row_results
from firesteel._worker.task import Call

# Arguments are made for this many rows at a time, so that they are used and freed while still in the CPU's cache.
TILE_ROWS = 1024


class RowFunction:
    def __init__(self, call: Call, settings: Settings) -> None:
        self._call, self._settings = call, settings
        self._pickled = call.eval_type == "Row"
        #: Results that became NULL because they were not of the declared type.
        self.rows_nulled = 0

    def __call__(self, batch: Batch) -> pa.Array:
        results: list[Any] = []
        function = self._call.function
        try:
            for start in range(0, len(batch), TILE_ROWS):
                tile = batch.slice(start, start + TILE_ROWS)
                arguments = self._arguments(tile)
                results.extend(map(function, *arguments) if arguments else starmap(function, repeat((), len(tile))))
                if len(results) < start + len(tile):
                    raise error("STOP_ITERATION_OCCURRED", "Caught StopIteration thrown from user's code.")
        except Exception as failure:
            self._note_arguments(failure, batch.slice(len(results), len(results) + 1))
            raise
        array = array_of(results, self._call.arrow_type, pickled=self._pickled)
        if array is None:
            array = row_results(results, self._call.return_type, self._settings, pickled=self._pickled)
            self.rows_nulled += array.null_count - sum(result is None for result in results)
            return array
        return as_unpickled(array) if self._pickled and array.type.num_fields else array

    def _arguments(self, batch: Batch) -> list[list[Any]]:
        return column_values(batch, self._call.columns, self._settings, pickled=self._pickled)

    def _note_arguments(self, failure: Exception, row: Batch) -> None:
        with suppress(ValueError):  # the arguments themselves were what failed
            shown = ", ".join(_shortened(column[0]) for column in self._arguments(row))
            failure.add_note(f"  in the call {self._call.name}({shown})")


def column_values(batch: Batch, columns: Iterable[int], settings: Settings, *, pickled: bool) -> list[list[Any]]:
    bytes_type = bytes if settings.binary_as_bytes else bytearray
    return [batch.values(column, pickled=pickled, bytes_type=bytes_type) for column in columns]


def _shortened(value: object) -> str:
    short = reprlib.Repr()
    short.maxstring = short.maxother = 80
    return short.repr(value)
