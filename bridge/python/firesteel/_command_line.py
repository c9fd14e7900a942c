"""The `firesteel` command."""

import argparse
import runpy
import sys
from pathlib import Path

from firesteel._engine import Engine
from firesteel._launch import quick_imports
from firesteel._native import VERSION, devices
from firesteel._observers import Observer

DIFFERENCE_STATUS = 3


def main() -> int:
    options = _parse_arguments()
    return _list_devices() if options.command == "devices" else _run(options)


def _list_devices() -> int:
    for api, usable, description in devices():
        print(f"{api:6}{'usable' if usable else 'not usable':12}{description}")
    return 0


def _run(options: argparse.Namespace) -> int:
    conf = dict(options.conf) | ({"spark.firesteel.device": options.device} if options.device else {})
    sys.argv = [str(options.script), *options.arguments]
    modules = [str(path.parent if path.suffix == ".py" else path) for path in options.py_files]
    sys.path[0:1] = [str(options.script.resolve().parent), *modules]
    if options.engine == "spark":
        from firesteel._cluster.driver import accelerate_every_session

        accelerate_every_session(conf, options.py_files)
        return _run_script(options.script)

    observers: list[Observer] = []
    engine = Engine(observers)  # its first worker starts while PySpark is imported
    with quick_imports():
        from firesteel import _classic
        from firesteel._report_page import Recorder
        from firesteel._verify.job import Verifier

    verifier = Verifier(options.against == "spark", options.repeat) if options.verify else None
    recorder = Recorder(options.script.name) if options.report else None
    observers += filter(None, [verifier, recorder])
    _classic.install(_classic.Sessions(engine, conf))
    try:
        status = _run_script(options.script)
    finally:
        if recorder:
            recorder.write(options.report)
    if verifier:
        print(f"firesteel: {verifier.differences} of {verifier.queries} queries differ", file=sys.stderr)
    return status or (DIFFERENCE_STATUS if verifier and verifier.differences else 0)


def _run_script(script: Path) -> int:
    """Run it as Python would, and return its exit status."""
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as request:
        if isinstance(request.code, int | None):
            return request.code or 0
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="firesteel", description="Run PySpark jobs on one machine, with no JVM.")
    parser.add_argument("--version", action="version", version=f"firesteel {VERSION}")
    commands = parser.add_subparsers(required=True, dest="command")
    commands.add_parser("devices", help="list the GPUs that kernels can run on")
    run = commands.add_parser("run", help="run an unchanged PySpark script", allow_abbrev=False)
    add = run.add_argument
    add("--conf", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a setting; may be repeated")
    add("--device", choices=["auto", "cpu", "cuda", "wgpu"], help="where kernels run")
    add("--py-files", type=_files, default=[], metavar="A,B", help=".py or .zip files that the job imports")
    add("--report", type=_report_file, metavar="FILE", help="write what ran to an .html or .json file")
    add("--verify", action="store_true", help=f"compare each query's rows; exit with {DIFFERENCE_STATUS} if any differ")
    add("--against", choices=["reference", "spark"], help="what --verify compares with (default: reference)")
    add("--repeat", type=_count, default=0, metavar="N", help="with --verify, time N more runs of both sides")
    add("--engine", choices=["firesteel", "spark"], help="spark: run on Apache Spark, with compiled UDFs")
    add("script", type=_file, help="the Python file that spark-submit would be given")
    add("arguments", nargs=argparse.REMAINDER, help="passed to the script").required = False
    options = parser.parse_args()
    if options.command != "run":
        return options
    if (options.against or options.repeat) and not options.verify:
        run.error("--against and --repeat need --verify")
    if options.engine == "spark" and (options.verify or options.report):
        run.error("--verify and --report do not work with --engine spark")
    return options


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


def _file(name: str) -> Path:
    if not Path(name).exists():
        raise argparse.ArgumentTypeError(f"no such file: {name}")
    return Path(name)


def _files(names: str) -> list[Path]:
    return [_file(name).resolve() for name in names.split(",")]


def _report_file(name: str) -> Path:
    path = Path(name).absolute()
    if path.suffix not in (".html", ".json") or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{name} is not an .html or .json file in an existing folder")
    return path
