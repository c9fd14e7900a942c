#!/usr/bin/env python3
"""Time firesteel beside its peers on the same tables, in one run, and check that answers agree.

Run it with the Python that has firesteel installed, after ./setup-peers. Spark and Sail run the
same PySpark code as firesteel; DuckDB and Polars run a hand rewrite without Python. A time is
the median wall time from building the query to holding its rows, after one warm-up. The ratio
is the fastest chosen peer's time over firesteel's, so above 1 firesteel is ahead. Sail's cache()
does nothing, so compare with it on `--source parquet`. `--workloads benches/jobs` times the
steps of everyday jobs instead of the standing workloads.
"""

import argparse
import importlib.util
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import tables
from runners import engines, open_runner
from workload import Workload

HERE = Path(__file__).resolve().parent
PEERS = Path.home() / ".cache" / "firesteel-peers"


def load_workloads(path: Path) -> dict[str, Workload]:
    """Read the WORKLOADS of a file, or of every file in a folder."""
    workloads = []
    for file in sorted(path.glob("*.py")) if path.is_dir() else [path]:
        spec = importlib.util.spec_from_file_location("timed_workloads", file)
        module = importlib.util.module_from_spec(spec)  # not in sys.modules, so UDFs travel by value
        spec.loader.exec_module(module)
        workloads += module.WORKLOADS
    return {workload.name: workload for workload in workloads}


def serve(args: argparse.Namespace) -> None:
    """Answer one request a line, as one engine in a process of its own."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    workloads = load_workloads(args.workloads)
    conf = dict(pair.split("=", 1) for pair in args.conf)
    runner = open_runner(args.serve, args.source == "memory", conf, args.sql)
    print("ready", file=replies, flush=True)
    for name, folders in map(json.loads, sys.stdin):
        try:
            runner.hold(folders)
            with tempfile.TemporaryDirectory() as scratch:
                query = runner.prepare(workloads[name], f"{scratch}/result.parquet")
                reply = timed(query, args.runs, workloads[name].sink.rows)
            if runner.wants_gpu and not engines.ran_on_gpu(runner.spark):
                reply = {"error": "a stage ran on the CPU"}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps(reply, default=plain), file=replies, flush=True)


def timed(query: Callable | None, runs: int, to_rows: Callable = list) -> dict:
    if not query:
        return {}
    seconds = []
    while len(seconds) <= min(runs, 1) or (len(seconds) <= runs and sum(seconds) < 10):
        start = time.perf_counter()
        result = query()
        seconds.append(time.perf_counter() - start)
    rows = sorted(map(list, to_rows(result)), key=lambda r: [str(v) for v in r if not isinstance(v, float | Decimal)])
    return {"seconds": statistics.median(seconds[1:] or seconds), "rows": rows}


def plain(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def python_for(engine: str) -> str:
    if engine in engines.OURS:
        return sys.executable
    return str(PEERS / ("sail" if engine == "sail" else "main") / "bin" / "python")


def start(engine: str) -> subprocess.Popen:
    command = [python_for(engine), __file__, *sys.argv[1:], "--serve", engine]
    env = {**os.environ, "TZ": "UTC", "RUST_LOG": "off"}
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
    if not worker.stdout.readline():
        sys.exit(f"{engine} did not start")
    return worker


def agree(a: object, b: object) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9)
    return a == b


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-k", default="", help="only workloads whose name matches this regex")
    parser.add_argument("--engines", default="firesteel,duckdb,polars", help="also: spark, sail, accelerated, rust")
    parser.add_argument("--source", choices=["memory", "parquet"], default="memory")
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual rows")
    parser.add_argument("--rows", type=int, help="scale each workload to this many rows in its first table")
    parser.add_argument("--sql", action="store_true", help="give Spark's engines SQL text, not DataFrame calls")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=7, help="after the warm-up; 0 times that cold run itself")
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE", help="for firesteel")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.py", help="a file or a folder")
    parser.add_argument("--at-least", type=float, default=0, help="geometric mean ratio to reach")
    parser.add_argument("--worst", type=float, default=0, help="ratio that every workload must reach")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(args)
        return 0

    chosen = [w for w in load_workloads(args.workloads).values() if re.search(args.k, w.name)]
    workers = {engine: start(engine) for engine in args.engines.split(",")}
    ours = next((engine for engine in workers if engine in engines.OURS), None)
    print(f"{'ms':28}" + "".join(f"{engine:>12}" for engine in workers) + f"{'ratio':>9}")
    ratios, faults = [], 0
    for workload in sorted(chosen, key=lambda w: w.tables):
        names = workload.tables.split()
        scale = args.rows / tables.usual_rows(names[0]) if args.rows else args.scale
        folders = {name: tables.parquet_folder(name, scale, args.seed) for name in names}
        replies = {}
        for engine, worker in workers.items():
            print(json.dumps([workload.name, folders]), file=worker.stdin, flush=True)
            replies[engine] = json.loads(worker.stdout.readline() or '{"error": "it died"}')
        done = {engine: reply for engine, reply in replies.items() if "rows" in reply}
        peers = [reply for engine, reply in done.items() if engine != ours]
        notes = [f"{engine}: {reply['error']!r}" for engine, reply in replies.items() if "error" in reply]
        notes += [f"{e} answers differently" for e in done if peers and not agree(done[e]["rows"], peers[0]["rows"])]
        unopposed = notes and not peers  # every peer failed, so there is nothing to compare with
        faults += bool(unopposed) or any(note.startswith(str(ours)) for note in notes)
        line = "".join(f"{done[e]['seconds'] * 1e3:12.2f}" if e in done else f"{'-':>12}" for e in workers)
        if peers and ours in done:
            ratios.append(min(reply["seconds"] for reply in peers) / done[ours]["seconds"])
            line += f"{ratios[-1]:9.2f}"
        print(f"{workload.name:28}{line}  {'; '.join(notes)}", flush=True)
    for worker in workers.values():
        worker.stdin.close()
        worker.wait()

    return verdict(ratios, faults, args) if ours else 0


def verdict(ratios: list[float], faults: int, args: argparse.Namespace) -> int:
    """Print the summary, and return the exit status."""
    mean, worst = (statistics.geometric_mean(ratios), min(ratios)) if ratios else (0, 0)
    print(f"geometric mean {mean:.2f}x, worst {worst:.2f}x, over {len(ratios)} workloads; {faults} wrong or failed")
    return 0 if ratios and not faults and mean >= args.at_least and worst >= args.worst else 1


if __name__ == "__main__":
    sys.exit(main())
