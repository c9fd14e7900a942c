"""Runs the loops of by_hand/lib.rs on a table's files, on all cores."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

SOURCE = Path(__file__).resolve().parent / "by_hand" / "lib.rs"
ARGUMENTS = {
    "udf/clean_string": ["code"],
    "udf/phone": ["phone"],
    "udf/luhn": ["card"],
    "udf/weekday": ["ts"],
    "udf/array_sum": ["xs"],
    "udf/basket": ["items"],
    "udf/haversine": ["lat1", "lon1", "lat2", "lon2"],
}


class Part(ctypes.Structure):
    _fields_ = [("rows", ctypes.c_size_t), ("buffers", ctypes.POINTER(ctypes.c_void_p))]


class Totals(ctypes.Structure):
    _fields_ = [("sum", ctypes.c_double), ("greatest", ctypes.c_char * 64)]


class RustLoops:
    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(os.cpu_count())
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--edition=2024", "--crate-type=cdylib", "-Copt-level=3", "-Ctarget-cpu=native"]
            subprocess.run(["rustc", *flags, SOURCE, "-o", f"{folder}/loops.so"], check=True)
            self.library = ctypes.CDLL(f"{folder}/loops.so")

    def prepare(self, name: str, batches: list[pa.RecordBatch]) -> Callable | None:
        """The batches must outlive the call."""
        if name not in ARGUMENTS:
            return None
        loop, parts = self.library[name.removeprefix("udf/")], []
        for batch in batches:
            addresses = [buffer and buffer.address for column in ARGUMENTS[name] for buffer in batch[column].buffers()]
            parts.append(Part(len(batch), (ctypes.c_void_p * len(addresses))(*addresses)))

        def run_part(part: Part) -> Totals:
            totals = Totals()
            loop(ctypes.byref(part), ctypes.byref(totals))
            return totals

        def run() -> list[list]:
            each = list(self.threads.map(run_part, parts))
            total, greatest = sum(totals.sum for totals in each), max(totals.greatest for totals in each).decode()
            return [[total, greatest] if greatest else [total]]

        return run
