#!/usr/bin/env python3
"""Run the examples in the installed PySpark's own docstrings on an engine.

doctests.txt names the docstrings that count: those that use a session and pass on Apache Spark
through Spark Connect (`--engine spark --record` writes it). Examples about streams, RDDs, other
servers or the making of sessions are left out.

On firesteel, a docstring must pass, or be refused for something that docs/compatibility.md lists
as missing, or be one of the few that show what is Spark's own.
"""

import argparse
import collections
import contextlib
import doctest
import fnmatch
import importlib
import io
import logging
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

import engines

COUNTED = Path(__file__).resolve().with_suffix(".txt")
COMPATIBILITY = Path(__file__).resolve().parents[2] / "docs" / "compatibility.md"
LEAST_PASSING = 686
SPARKS_OWN = {
    "dataframe:DataFrame.explain": "the text of a plan",
    "dataframe:DataFrame.hint": "the text of a plan",
    "dataframe:DataFrame.join": "the order of rows that no sort fixes",
    "dataframe:DataFrame.sample": "the random stream of sampling with replacement",
    "functions:kurtosis": "the last digits, from how it splits three rows between two cores",
}
MODULES = {
    "functions": ["functions.builtin", "connect.functions.builtin"],
    "dataframe": ["dataframe", "column", "group", "window", "connect.group"],
    "session": ["connect.session", "connect.readwriter", "connect.catalog", "connect.conf"],
    "python": ["connect.udf", "connect.udtf", "connect.tvf", "connect.observation"],
}
LEFT_OUT = re.compile(r"Stream|\.rdd\b|\bsc\b|sparkContext|\.builder|\.stop\(|jdbc|://|Artifact|interrupt")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL


def docstrings(spark):
    """Yield each docstring's examples once, named GROUP:OBJECT."""
    seen = set()
    for group, names in MODULES.items():
        for name in names:
            module = importlib.import_module(f"pyspark.sql.{name}")
            for test in doctest.DocTestFinder().find(module, extraglobs={"spark": spark}):
                source = "".join(e.source for e in test.examples if not e.options.get(doctest.SKIP))
                test.name = f"{group}:{test.name.removeprefix(module.__name__).lstrip('.')}"
                if "spark." in source and not LEFT_OUT.search(source) and test.name not in seen:
                    seen.add(test.name)
                    yield test


def failure_of(test: doctest.DocTest, spark) -> str | None:
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    spark.conf.set("spark.sql.ansi.enabled", "true")
    report = io.StringIO()
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS | doctest.FAIL_FAST)
    return report.getvalue() if runner.run(test, out=report.write).failed else None


def is_excused(name: str, failure: str) -> bool:
    refusal = re.search(r"\[UNSUPPORTED_BY_FIRESTEEL\] (.*)", failure)
    if not refusal:
        return name in SPARKS_OWN and "Exception raised" not in failure
    sections = re.findall(r"^## Missing.*?(?=^## )", COMPATIBILITY.read_text(), re.M | re.S)
    names = [re.split("[:.]", name)[-1], *re.findall("`(.*?)`", refusal[1])]
    return any(fnmatch.filter(names, missing) for missing in re.findall("`(.*?)`", "".join(sections)))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", choices=engines.NAMES, default="firesteel")
    parser.add_argument("-k", default="", help="only docstrings whose name matches this regex")
    parser.add_argument("-v", action="store_true", help="show each failure, excused or not")
    parser.add_argument("--record", action="store_true", help="write the list that Apache Spark passes")
    args = parser.parse_args()
    if args.record and (args.engine != "spark" or args.k):
        parser.error("only a whole run on Apache Spark is recorded")
    return args


def main() -> int:
    args = parse_arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    counted = set(COUNTED.read_text().split())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        spark = engines.open_session(args.engine, cores=2)
        tests = (test for test in docstrings(spark) if args.record or test.name in counted)
        outcomes = {test.name: failure_of(test, spark) for test in tests if re.search(args.k, test.name)}
    passed = [name for name, failure in outcomes.items() if not failure]
    if args.record:
        COUNTED.write_text("".join(f"{name}\n" for name in passed))
        return 0

    wrong = [name for name, failure in outcomes.items() if failure and not is_excused(name, failure)]
    for name, failure in outcomes.items():
        if failure and (args.v or name in wrong):
            print(f"FAIL {name}", failure[-2000:])
    by_group = collections.Counter(name.split(":")[0] for name in passed)
    for group, total in collections.Counter(name.split(":")[0] for name in outcomes).items():
        print(f"{group}: {by_group[group]} of {total}")
    print(f"{len(passed)} passed, {len(outcomes) - len(passed) - len(wrong)} excused, {len(wrong)} wrong")
    if not args.k and len(passed) < LEAST_PASSING:
        print(f"At least {LEAST_PASSING} must pass.")
        return 1
    return 0 if outcomes and not wrong else 1


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    sys.exit(main())
