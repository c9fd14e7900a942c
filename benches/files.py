#!/usr/bin/env python3
"""Time reading and writing Parquet, CSV and JSON lines beside DuckDB and Polars.

Run it with the Python that has firesteel installed, after ./setup-peers. A read is given the
schema and aggregates every column, and the engines' answers must agree. A write starts from a
table in memory, and Parquet is compressed with Snappy. Only firesteel waits for its files to
reach the disk. The ratio is the faster peer's median time over firesteel's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import contest
from compare import python_for, timed
from runners import engines

TASKS = [
    f"{action}/{form}/{shape}"
    for action in ("read", "write")
    for form in ("parquet", "csv", "json")
    for shape in ("flat", "nested")
    if (form, shape) != ("csv", "nested")
]
ROWS = 1_000_000
FLAT_COLUMNS = ["a", "b", "x", "ts", "code", "phone", "unit"]
FLAT_TOTALS = ["sum(a)", "sum(b)", "sum(x)", "count(ts)", "max(code)", "max(phone)", "max(unit)"]
NESTED_TOTALS = "sum(customer), count(shop.region), sum(shop.tier), sum(i.qty), sum(i.price), count(i.sku)"


class Firesteel:
    def __init__(self, source: Path):
        self.spark = engines.open_session("firesteel", os.cpu_count())
        self.table = self.spark.read.parquet(str(source))

    def reader(self, form: str, shape: str, path: Path):
        frame = self.spark.read.schema(self.table.schema).option("header", True).format(form).load(str(path))
        if shape == "flat":
            return lambda: frame.selectExpr(*FLAT_TOTALS).collect()
        return lambda: frame.selectExpr("*", "explode(items) AS i").selectExpr(*NESTED_TOTALS.split(", ")).collect()

    def writer(self, form: str, path: Path):
        self.table.cache().count()
        return lambda: self.table.write.mode("overwrite").option("header", True).format(form).save(str(path))


class DuckDB:
    def __init__(self, source: Path):
        import duckdb

        self.db = duckdb.connect()
        self.db.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; CREATE TABLE t AS FROM '{source}'")

    def reader(self, form: str, shape: str, path: Path):
        types = {name: kind for name, kind, *_ in self.db.execute("DESCRIBE t").fetchall()}
        rows = {
            "parquet": f"'{path}'",
            "csv": f"read_csv('{path}', header = true, auto_detect = false, columns = {types})",
            "json": f"read_json('{path}', format = 'newline_delimited', columns = {types})",
        }[form]
        flat = f"SELECT {', '.join(FLAT_TOTALS)} FROM {rows}"
        nested = f"SELECT {NESTED_TOTALS} FROM (SELECT customer, shop, unnest(items) AS i FROM {rows})"
        return lambda: self.db.execute(flat if shape == "flat" else nested).fetchall()

    def writer(self, form: str, path: Path):
        return lambda: self.db.execute(f"COPY t TO '{path}' (FORMAT {form})")


class Polars:
    def __init__(self, source: Path):
        import polars

        self.polars, self.table = polars, polars.read_parquet(source)

    def reader(self, form: str, shape: str, path: Path):
        pl = self.polars
        scan = {"parquet": pl.scan_parquet, "csv": pl.scan_csv, "json": pl.scan_ndjson}[form]
        rows = scan(path, schema=self.table.schema)
        if shape == "flat":
            totals = [pl.col("a", "b", "x").sum(), pl.col("ts").count(), pl.col("code", "phone", "unit").max()]
        else:
            rows = rows.filter(pl.col("items").list.len() > 0).explode("items").unnest("shop", "items")
            totals = [pl.sum("customer"), pl.count("region"), pl.col("tier", "qty", "price").sum(), pl.count("sku")]
        return lambda: rows.select(totals).collect(engine="streaming").rows()

    def writer(self, form: str, path: Path):
        if form == "parquet":
            return lambda: self.table.write_parquet(path, compression="snappy")
        return lambda: (self.table.write_csv if form == "csv" else self.table.write_ndjson)(path)


ENGINES = {"firesteel": Firesteel, "duckdb": DuckDB, "polars": Polars}


def make_inputs(rows: int) -> Path:
    """Return a folder with each table in each format, written once."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    import tables

    folder = tables.CACHE / f"files-{rows}"
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(1)
        flat = pa.table(tables.numbers(rng, rows) | tables.contacts(rng, rows) | tables.readings(rng, rows))
        made = {"flat": flat.select(FLAT_COLUMNS), "nested": pa.table(tables.orders(rng, rows))}
        for shape, table in made.items():
            pq.write_table(table, folder / f"{shape}.parquet", row_group_size=rows // 8 + 1)
        subprocess.run([python_for("polars"), __file__, "--convert", folder], check=True)
        (folder / "_SUCCESS").touch()
    return folder


def convert(folder: Path) -> None:
    for shape, form in [("flat", "csv"), ("flat", "json"), ("nested", "json")]:
        Polars(folder / f"{shape}.parquet").writer(form, folder / f"{shape}.{form}")()


def measure(name: str, task: str, args: argparse.Namespace) -> dict:
    action, form, shape = task.split("/")
    folder, runs = make_inputs(int(ROWS * args.scale)), args.runs
    engine = ENGINES[name](folder / f"{shape}.parquet")
    if action == "read":
        return timed(engine.reader(form, shape, folder / f"{shape}.{form}"), runs)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        write = engine.writer(form, Path(scratch) / f"out.{form}")
        return timed(lambda: (write(), [])[1], runs)


def main() -> int:
    parser = contest.arguments(__doc__)
    parser.add_argument("--convert", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.convert:
        convert(args.convert)
        return 0
    return contest.hold(TASKS, measure, args)


if __name__ == "__main__":
    sys.exit(main())
