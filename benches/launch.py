#!/usr/bin/env python3
"""Time a new process from its launch to the first answer of a query with a UDF, on firesteel and on Sail.

Run it with the Python that has firesteel installed, after ./setup-peers. The engines take turns, and it fails if
firesteel's median is the longer. With --first-run, each launch is firesteel's first after an install: it gets a
new copy of the installed package and an empty cache folder.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from compare import engines, python_for

ROWS = 1000
JOB = f"""
import sys
sys.path.append({str(Path(engines.__file__).parent)!r})
from engines import open_session

spark = open_session(sys.argv[1])
from pyspark.sql import functions as F

odd = F.udf(lambda n: 2 * n + 1, "long")
print(spark.range({ROWS}).agg(F.sum(odd("id"))).first()[0], flush=True)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--first-run", action="store_true", help="let firesteel keep nothing between launches")
    args = parser.parse_args()

    seconds: dict[str, list[float]] = {"firesteel": [], "sail": []}
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.py")
        job.write_text(JOB)
        # Both engines' libraries get bytecode, whether or not their installer wrote any.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"PYTHONPYCACHEPREFIX": folder, "RUST_LOG": "off"}
        for engine in seconds:
            launch(engine, job, {})
        for _ in range(args.runs):
            with tempfile.TemporaryDirectory() as site:
                seconds["firesteel"].append(
                    launch("firesteel", job, fresh_install(Path(site)) if args.first_run else {})
                )
            seconds["sail"].append(launch("sail", job, {}))
    for engine, times in seconds.items():
        print(f"{engine:12}median {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")
    ratio = statistics.median(seconds["sail"]) / statistics.median(seconds["firesteel"])
    print(f"ratio {ratio:.2f}")
    return 0 if ratio >= 1 else 1


def launch(engine: str, job: Path, variables: dict[str, str]) -> float:
    command = [python_for(engine), "-W", "ignore", job, engine]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        answer = process.stdout.readline()
        seconds = time.perf_counter() - start
    if answer.strip() != b"%d" % ROWS**2:
        sys.exit(f"{engine} answered {answer!r}")
    return seconds


def fresh_install(folder: Path) -> dict[str, str]:
    """The variables under which Python finds a copy of the package, and no cache."""
    shutil.copytree(Path(find_spec("firesteel").origin).parent, folder / "firesteel")
    return {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}


if __name__ == "__main__":
    sys.exit(main())
