"""What ran in a query, and where."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

Table = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Stage:
    """A chain of operators that ran as one kernel. Its time is added up over threads."""

    description: str
    device: str
    reason: str
    rows: int
    seconds: float
    bytes_to_device: int
    bytes_from_device: int


@dataclass(frozen=True)
class Udf:
    """One call of a Python function. Its time is that spent waiting for CPython, added up over threads."""

    name: str
    compiled: bool
    #: Why it stayed in Python, or why rows were replayed.
    reason: str | None = None
    rows: int = 0
    #: The rows of a compiled function that CPython had to answer.
    rows_replayed: int = 0
    #: The results that became NULL because they were not of the declared type.
    rows_nulled: int = 0
    seconds: float = 0.0
    bytes_to_python: int = 0
    bytes_from_python: int = 0

    @property
    def fallback(self) -> str | None:
        """Why CPython answered most of its rows, unless a setting or the kind of function asked for that."""
        if self.compiled:
            is_mostly_replayed = 2 * self.rows_replayed > self.rows
            return (self.reason or "values that its kernel does not take or give") if is_mostly_replayed else None
        return None if self.reason and self.reason.startswith("spark.") else self.reason


@dataclass(frozen=True)
class Operator:
    """A node of the plan that ran: a kernel stage, or one operator by itself. Its costs include its inputs'."""

    lines: list[str]
    #: Positions among the report's operators.
    inputs: list[int]
    #: Its position among the report's stages, if it is one.
    stage: int | None
    rows: int
    seconds: float
    bytes_spilled: int
    peak_memory: int


@dataclass(frozen=True, repr=False)
class Report:
    seconds: float = 0.0
    stages: list[Stage] = field(default_factory=list)
    udfs: list[Udf] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    bytes_spilled: int = 0
    peak_memory: int = 0
    partitions: int = 0
    partitions_done: int = 0

    @classmethod
    def from_json(cls, text: str | None) -> Report:
        values: dict[str, Any] = json.loads(text or "{}")
        for name, kind in (("stages", Stage), ("udfs", Udf), ("operators", Operator)):
            values[name] = [kind(**entry) for entry in values.get(name, [])]
        return cls(**values)

    def __repr__(self) -> str:
        return "\n\n".join([self.summary(), *map(_as_text, self.tables())])

    def _repr_html_(self) -> str:
        return "".join([f"<p>{escape(self.summary())}</p>", *map(as_html, self.tables())])

    def summary(self) -> str:
        return f"{duration(self.seconds)}, {size(self.peak_memory)} at peak, {size(self.bytes_spilled)} spilled"

    def tables(self) -> list[Table]:
        """The stages and the UDFs, each under a row of headings, where there are any."""
        stages = [("stage", "device", "rows", "time", "moved", "why there")]
        for stage in self.stages:
            moved = size(stage.bytes_to_device + stage.bytes_from_device)
            stages.append(
                (stage.description, stage.device, f"{stage.rows:,}", duration(stage.seconds), moved, stage.reason)
            )
        udfs = [("UDF", "runs", "rows", "replayed", "in Python", "moved", "why in Python")]
        for udf in self.udfs:
            runs, moved = "compiled" if udf.compiled else "Python", size(udf.bytes_to_python + udf.bytes_from_python)
            counts = f"{udf.rows:,}", f"{udf.rows_replayed:,}"
            udfs.append((udf.name, runs, *counts, duration(udf.seconds), moved, udf.reason or udf.fallback or ""))
        return [table for table in (stages, udfs) if len(table) > 1]


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:,.1f} GB"


def as_html(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(table[0], 'th')}{''.join(row(cells, 'td') for cells in table[1:])}</table>"


def _as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
