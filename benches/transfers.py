#!/usr/bin/env python3
"""Time moving rows between Python and the engine, and a first answer, beside DuckDB and Polars.

Run it with the Python that has firesteel installed, after ./setup-peers. The table has two
integers, a double, a timestamp and a short string. `from_pandas` loads a pandas frame and
aggregates every column. The other transfers take half the rows of a table in memory. `start` is
the life of a process that prints one sum. The ratio is the faster peer's median time over
firesteel's.
"""

import argparse
import os
import subprocess
import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import contest
from columns import WORDS, pick
from compare import timed
from runners import engines

USUAL_ROWS = {
    "from_pandas": 20_000_000,
    "to_pandas": 10_000_000,
    "to_arrow": 10_000_000,
    "collect": 500_000,
    "start": 0,
}
TOTALS = ["sum(id)", "sum(a)", "sum(x)", "count(ts)", "count(word)"]


class Firesteel:
    START = "import firesteel; print(firesteel.session().range(1000).groupBy().sum().collect()[0][0])"

    def __init__(self) -> None:
        self.spark = engines.open_session("firesteel", os.cpu_count())

    def from_pandas(self, frame: pd.DataFrame) -> list:
        return self.spark.createDataFrame(frame).selectExpr(*TOTALS).collect()

    def hold(self, frame: pd.DataFrame) -> None:
        self.table = self.spark.createDataFrame(frame).cache()
        self.table.count()

    def to_pandas(self) -> Any:
        return self.table.where("a > 0").toPandas()

    def to_arrow(self) -> Any:
        return self.table.where("a > 0").toArrow()

    def collect(self) -> Any:
        return self.table.where("a > 0").collect()


class DuckDB:
    START = "import duckdb; print(duckdb.sql('SELECT sum(range) FROM range(1000)').fetchall()[0][0])"

    def __init__(self) -> None:
        import duckdb

        self.db = duckdb.connect()
        self.db.execute("SET enable_progress_bar = false")

    def from_pandas(self, frame: pd.DataFrame) -> list:
        self.hold(frame)
        return self.db.execute(f"SELECT {', '.join(TOTALS)} FROM t").fetchall()

    def hold(self, frame: pd.DataFrame) -> None:
        self.db.execute("DROP TABLE IF EXISTS t")
        self.db.from_df(frame).create("t")

    def to_pandas(self) -> Any:
        return self.db.execute("FROM t WHERE a > 0").df()

    def to_arrow(self) -> Any:
        return self.db.sql("FROM t WHERE a > 0").to_arrow_table()

    def collect(self) -> Any:
        return self.db.execute("FROM t WHERE a > 0").fetchall()


class Polars:
    START = "import polars as pl; print(pl.select(pl.int_range(1000).sum()).item())"

    def __init__(self) -> None:
        import polars

        self.polars = polars

    def from_pandas(self, frame: pd.DataFrame) -> list:
        pl = self.polars
        return pl.from_pandas(frame).select(pl.col("id", "a", "x").sum(), pl.col("ts", "word").count()).rows()

    def hold(self, frame: pd.DataFrame) -> None:
        self.table = self.polars.from_pandas(frame)

    def to_pandas(self) -> Any:
        return self.table.filter(self.polars.col("a") > 0).to_pandas()

    def to_arrow(self) -> Any:
        return self.table.filter(self.polars.col("a") > 0).to_arrow()

    def collect(self) -> Any:
        return self.table.filter(self.polars.col("a") > 0).rows()


ENGINES = {"firesteel": Firesteel, "duckdb": DuckDB, "polars": Polars}


def make_frame(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    times = (rng.integers(1_500_000_000, 1_800_000_000, rows) * 1_000_000).view("datetime64[us]")
    numbers = {"id": np.arange(rows), "a": rng.integers(-10_000, 10_000, rows), "x": rng.uniform(0, 1e6, rows)}
    return pa.table({**numbers, "ts": times, "word": pick(rng, WORDS, rows)}).to_pandas()


def summary(result: Any) -> list[list]:
    """What every engine's form of the same rows has in common."""
    if isinstance(result, list):
        return [[len(result), sum(row[1] for row in result), result[-1][4]]]
    return [[len(result), int(np.sum(result["a"].to_numpy())), str(result["word"][len(result) - 1])]]


def measure(name: str, task: str, args: argparse.Namespace) -> dict:
    if task == "start":
        command = [sys.executable, "-c", ENGINES[name].START]
        return timed(lambda: [[int(subprocess.check_output(command))]], args.runs)
    engine, frame = ENGINES[name](), make_frame(args.rows or int(USUAL_ROWS[task] * args.scale))
    if task == "from_pandas":
        return timed(lambda: engine.from_pandas(frame), args.runs)
    engine.hold(frame)
    return timed(getattr(engine, task), args.runs, summary)


def main() -> int:
    parser = contest.arguments(__doc__)
    parser.add_argument("--rows", type=int, help="give every table this many rows")
    return contest.hold(USUAL_ROWS, measure, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
