#!/usr/bin/env python3
"""Run PySpark cases on an engine and compare them with what Apache Spark answered.

A case file holds functions `case_NAME(spark)` or `case_NAME(spark, tmp)` that return a
DataFrame (`tmp` is an empty folder, a pathlib.Path). Its answers lie beside it in
FILE.expected.json, written by `--engine spark --record`.

Column names, types and rows must agree. Rows may come in any order unless NAME ends in
`_ordered`. Floats agree to a relative 1e-12 (1e-9 where NAME holds `_approx`), with NaN, the
infinities and the sign of zero exact. Where Spark raises, the engine must raise with the same
error condition, or for an exception in Python code, name the same exception type.
"""

import argparse
import datetime
import decimal
import importlib.util
import inspect
import json
import logging
import math
import os
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import engines

HERE = Path(__file__).resolve().parent
SETTINGS_CASES_MAY_CHANGE = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.storeAssignmentPolicy": "ANSI",
}


def plain(value):
    """Turn a collected value into JSON that keeps its type apart."""
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": bytes(value).hex()}
    if isinstance(value, (decimal.Decimal, datetime.date, datetime.time, datetime.timedelta)):
        return {type(value).__name__: str(value)}
    if isinstance(value, dict):
        return {"map": sorted(([plain(k), plain(v)] for k, v in value.items()), key=sort_key)}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return {type(value).__name__: str(value)}


def sort_key(value) -> str:
    """Order rows by their text, with floats rounded so that noise does not reorder them."""
    return json.dumps(json.loads(json.dumps(value), parse_float=lambda s: f"{float(s):.7g}"))


def same(want, got, tolerance: float) -> bool:
    if type(want) is not type(got):
        return False
    if isinstance(want, float):
        signs_agree = math.copysign(1, want) == math.copysign(1, got)
        return signs_agree and math.isclose(want, got, rel_tol=tolerance)
    if isinstance(want, list):
        return len(want) == len(got) and all(same(a, b, tolerance) for a, b in zip(want, got, strict=True))
    if isinstance(want, dict):
        return want.keys() == got.keys() and all(same(want[k], got[k], tolerance) for k in want)
    return want == got


def error_name(error: Exception) -> str:
    text = str(error)
    if type(error).__name__ == "PythonException":
        raised = re.findall(r"^([\w.]+(?:Error|Exception|Invalid|Operation))\b", text, re.M)
        if raised:
            return raised[-1].rsplit(".", 1)[-1]
    condition = re.search(r"\[([A-Z][A-Z0-9_]+)[\].]", text)
    return condition.group(1) if condition else type(error).__name__


def run_case(spark, name: str, case, settings: dict[str, str]) -> dict:
    for key, value in {**SETTINGS_CASES_MAY_CHANGE, **settings}.items():
        spark.conf.set(key, value)
    with tempfile.TemporaryDirectory() as tmp:
        try:
            frame = case(*(spark, Path(tmp))[: len(inspect.signature(case).parameters)])
            columns = [f"{f.name}: {f.dataType.simpleString()}" for f in frame.schema.fields]
            rows = [plain(row) for row in frame.collect()]
        except Exception as error:
            return {
                "error": error_name(error),
                "text": f"{type(error).__name__}: {error}",
                "from_spark": type(error).__module__.startswith("pyspark.errors"),
            }
    ordered = name.endswith("_ordered")
    return {"columns": columns, "rows": rows if ordered else sorted(rows, key=sort_key)}


def difference(name: str, want: dict, got: dict) -> str | None:
    if "error" in want:
        if "error" not in got:
            return f"expected the error {want['error']}, got rows"
        named = got["from_spark"] and re.search(rf"\b{want['error']}\b", got["text"])
        return None if named else f"expected the error {want['error']}, got {got['text'][:200]!r}"
    if "error" in got:
        return f"raised {got['text'][:300]!r}"
    if want["columns"] != got["columns"]:
        return f"columns {got['columns']}, expected {want['columns']}"
    if len(want["rows"]) != len(got["rows"]):
        return f"{len(got['rows'])} rows, expected {len(want['rows'])}"
    tolerance = 1e-9 if "_approx" in name else 1e-12
    for wanted, found in zip(want["rows"], got["rows"], strict=True):
        if not same(wanted, found, tolerance):
            return f"row {json.dumps(found)[:200]}, expected {json.dumps(wanted)[:200]}"
    return None


def load_cases(path: Path) -> dict:
    from pyspark import cloudpickle

    spec = importlib.util.spec_from_file_location(f"cases_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # as a script's own functions travel
    return {k[5:]: v for k, v in vars(module).items() if k.startswith("case_") and callable(v)}


def write_answers(path: Path, answers: dict) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def case_files(paths: list[Path]) -> list[Path]:
    found = (file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path]))
    return [file for file in found if file.resolve().parent != HERE]


def record(name: str, got: dict, answers: dict) -> str | None:
    """Keep Spark's answer, or say why it is none."""
    if "error" in got:
        text = got.pop("text")
        if not got.pop("from_spark"):
            return f"the case itself is broken: {text[:300]!r}"
        print(f"{name}: Spark raises {got['error']}: {text[-200:]!r}")
    answers[name] = got
    return None


def run_file(spark, path: Path, args: argparse.Namespace) -> Iterator[tuple[str, str | None]]:
    """Yield each chosen case's full name and what is wrong with it, right after it has run."""
    settings = dict(pair.split("=", 1) for pair in args.conf)
    answers_path = path.with_suffix(".expected.json")
    answers = json.loads(answers_path.read_text()) if answers_path.exists() else {}
    cases = load_cases(path)
    for name, case in cases.items():
        if re.search(args.k, full_name := f"{path.stem}:{name}"):
            got = run_case(spark, name, case, settings)
            if args.record:
                yield full_name, record(name, got, answers)
            else:
                yield full_name, difference(name, answers[name], got) if name in answers else "no answer"
    if args.record:
        write_answers(answers_path, {name: answers[name] for name in cases if name in answers})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="case files, or folders of them")
    parser.add_argument("--engine", choices=engines.NAMES, default="firesteel")
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("-k", default="", help="only cases whose FILE:NAME matches this regex")
    parser.add_argument("--record", action="store_true", help="write Apache Spark's answers")
    parser.add_argument("--at-least", type=float, default=1.0, help="share that must pass")
    parser.add_argument("--compiled", type=float, help="share that must pass with all UDFs compiled")
    parser.add_argument("--on-gpu", type=float, help="share that must pass with all stages on the GPU")
    args = parser.parse_args()
    if args.record and args.engine != "spark":
        parser.error("only Apache Spark's answers are recorded")
    return args


def main() -> int:
    args = parse_arguments()
    os.environ["TZ"] = "UTC"
    time.tzset()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    spark = engines.open_session(args.engine)
    asked = {"compiled": (args.compiled, engines.ran_compiled), "on the GPU": (args.on_gpu, engines.ran_on_gpu)}
    ways = {way: pair for way, pair in asked.items() if pair[0] is not None}
    outcomes, ran = {}, dict.fromkeys(ways, 0)
    for path in case_files(args.paths):
        for name, problem in run_file(spark, path, args):
            outcomes[name] = not problem
            if problem:
                print(f"FAIL {name}: {problem}", flush=True)
                continue
            for way, (_, ran_so) in ways.items():
                if ran_so(spark):
                    ran[way] += 1
                else:
                    print(f"not {way} {name}")

    passed, total = sum(outcomes.values()), len(outcomes)
    print(f"{passed} passed, {total - passed} failed")
    for way in ways:
        print(f"{ran[way]} of {total} right and {way}")
    enough_pass = total and passed >= args.at_least * total
    return 0 if enough_pass and all(ran[way] >= share * total for way, (share, _) in ways.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
