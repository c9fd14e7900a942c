"""Seeded Parquet tables for the benchmarks, written once per size and seed."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator

import job_tables
from columns import PARTS, WORDS, Columns, digits, join, lists, pick

CACHE = Path.home() / ".cache" / "firesteel-bench"


def numbers(rng: Generator, n: int) -> Columns:
    micros = rng.integers(1_500_000_000, 1_800_000_000, n) * 1_000_000
    ints = {name: rng.integers(-10_000, 10_000, n) for name in "abcd"}
    return {**ints, "x": rng.uniform(0, 1e6, n), "ts": pa.array(micros, pa.timestamp("us", "UTC"))}


def readings(rng: Generator, n: int) -> Columns:
    return {"temp": rng.normal(35, 25, n), "unit": pick(rng, ["F", "C"], n)}


def trips(rng: Generator, n: int) -> Columns:
    return {name: rng.uniform(-60, 60, n) for name in ("lat1", "lon1", "lat2", "lon2")}


def contacts(rng: Generator, n: int) -> Columns:
    prefix = pick(rng, ["(", "+1 (", " (", "+44 (", "tel ("], n)
    phone = join(prefix, digits(rng, 3, n), ") ", digits(rng, 3, n), "-", digits(rng, 4, n))
    words = WORDS * 8 + ["café"]  # about one row in fifty is not ASCII
    return {
        "code": join(pick(rng, words, n), "-", digits(rng, 6, n), "-", pick(rng, words, n)),
        "phone": pc.if_else(rng.random(n) < 0.03, None, phone),
        "card": digits(rng, 16, n),
    }


def documents(rng: Generator, n: int) -> Columns:
    bodies = [" ".join(rng.choice(WORDS, 60))[:244] for _ in range(1000)]
    return {"body": join(digits(rng, 12, n), pick(rng, bodies, n))}


def vectors(rng: Generator, n: int) -> Columns:
    return {"xs": lists(rng, 16, 16, n, lambda m: pa.array(rng.random(m)))}


def orders(rng: Generator, n: int) -> Columns:
    def items(m: int) -> pa.Array:
        fields = [pa.array(rng.integers(0, 6, m), pa.int32()), rng.uniform(1, 200, m), pick(rng, WORDS, m)]
        return pa.StructArray.from_arrays(fields, ["qty", "price", "sku"])

    shop = [pick(rng, WORDS, n), pa.array(rng.integers(1, 4, n), pa.int32())]
    return {
        "customer": rng.integers(0, max(n // 10, 1), n),
        "shop": pa.StructArray.from_arrays(shop, ["region", "tier"], mask=pa.array(rng.random(n) < 0.02)),
        "items": lists(rng, 0, 8, n, items),
    }


ROWS = {
    numbers: 8_000_000, readings: 20_000_000, trips: 4_000_000, contacts: 2_000_000,
    documents: 1_000_000, vectors: 2_000_000, orders: 2_000_000, **job_tables.ROWS,
}  # fmt: skip
MAKERS = {make.__name__: make for make in ROWS}


def usual_rows(name: str) -> int:
    return ROWS[MAKERS[name]]


def parquet_folder(name: str, scale: float, seed: int) -> str:
    """Return the folder of table `name`, eight files with `scale` times its usual rows."""
    make, n = MAKERS[name], max(int(usual_rows(name) * scale) // PARTS, 1)
    folder = CACHE / f"{name}-{scale:g}-{seed}"
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(seed)
        for part in range(PARTS):
            ids = {"id": np.arange(part * n, (part + 1) * n)} if make in job_tables.ROWS else {}
            pq.write_table(pa.table(ids | make(rng, n)), folder / f"part-{part}.parquet")
        (folder / "_SUCCESS").touch()
    return str(folder)
