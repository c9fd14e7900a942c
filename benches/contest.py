"""Times tasks that each engine spells in its own way, each time in a fresh process, and prints the ratios."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable

from compare import agree, plain, python_for, verdict

ENGINES = ["firesteel", "duckdb", "polars"]

Measure = Callable[[str, str, argparse.Namespace], dict]


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("-k", default="", help="only tasks whose name matches this regex")
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual rows")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--at-least", type=float, default=0, help="geometric mean ratio to reach")
    parser.add_argument("--worst", type=float, default=0, help="ratio that every task must reach")
    parser.add_argument("--measure", nargs=2, metavar=("ENGINE", "TASK"), help="time one task here, and print JSON")
    return parser


def hold(tasks: Iterable[str], measure: Measure, args: argparse.Namespace) -> int:
    """Return the exit status. `measure` gives what `compare.timed` does, for an engine and a task."""
    if args.measure:
        print(json.dumps(measure(*args.measure, args), default=plain))
        return 0
    print(f"{'ms':24}" + "".join(f"{engine:>12}" for engine in ENGINES) + f"{'ratio':>9}")
    ratios, faults = [], 0
    for task in filter(re.compile(args.k).search, tasks):
        commands = [[python_for(engine), *sys.argv, "--measure", engine, task] for engine in ENGINES]
        ours, *peers = [json.loads(subprocess.check_output(command)) for command in commands]
        ratios.append(min(peer["seconds"] for peer in peers) / ours["seconds"])
        agrees = all(agree(ours["rows"], peer["rows"]) for peer in peers)
        faults += not agrees
        times = "".join(f"{result['seconds'] * 1e3:12.2f}" for result in (ours, *peers))
        print(f"{task:24}{times}{ratios[-1]:9.2f}  {'' if agrees else 'the answers differ'}", flush=True)
    return verdict(ratios, faults, args)
