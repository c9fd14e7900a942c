"""`firesteel run --report`: every query of a job, as JSON or as one page that needs no other file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from pyspark.sql.connect.proto import Plan

from firesteel._client import Client
from firesteel._observers import Observer, call_site
from firesteel._report import Operator, Report, Udf, as_html, duration, size

# A browser gives up on nesting at about 500 elements, and a picture this deep shows nothing anyway.
MAX_DEPTH = 100


class Recorder(Observer):
    def __init__(self, job: str) -> None:
        self._job = job
        self._queries: list[tuple[str, Report]] = []
        self._before = Report()

    def before(self, client: Client, plan: Plan) -> None:
        self._before = client.report()

    def after(self, client: Client, plan: Plan) -> None:
        # A request that ran no query, such as defining a view, leaves the report as it was.
        if (report := client.report()) != self._before and report.operators:
            self._queries.append((call_site(), report))

    def write(self, path: Path) -> None:
        path.write_text(self._json() if path.suffix == ".json" else self._page(), encoding="utf-8")

    def _json(self) -> str:
        queries = [{"call_site": site, **asdict(report)} for site, report in self._queries]
        return json.dumps({"job": self._job, "queries": queries}, indent=1)

    def _page(self) -> str:
        findings: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for number, (site, report) in enumerate(self._queries, 1):
            for finding in (finding for udf in report.udfs for finding in _findings(udf)):
                findings[finding].setdefault(site, f'<a href="#q{number}">{escape(site)}</a>')
        items = [
            f"<li><strong>{escape(what)}</strong> {escape(remedy)} <small>{', '.join(links.values())}</small></li>"
            for (what, remedy), links in findings.items()
        ]
        total = duration(sum(report.seconds for _, report in self._queries))
        return Template(files("firesteel").joinpath("_report_page.html").read_text(encoding="utf-8")).substitute(
            job=escape(self._job),
            summary=f"{len(self._queries)} {'query' if len(self._queries) == 1 else 'queries'}, {total} in the engine",
            findings=f"<ul>{''.join(items)}</ul>" if items else "<p>None: no UDF stayed in Python.</p>",
            queries="".join(_section(number, *query) for number, query in enumerate(self._queries, 1)),
        )


def _findings(udf: Udf) -> Iterator[tuple[str, str]]:
    """What went the slow way or lost values, each with its remedy."""
    if udf.rows_nulled:
        what = f"{udf.rows_nulled:,} results of {udf.name} became NULL, because they are not of its declared type."
        yield what, "Return that type, or declare the one that it returns."
    if udf.fallback and udf.compiled:
        remedy = "Look for a common branch that raises, calls a library, returns another type or passes 64 bits."
        yield f"{udf.name} is compiled, but CPython answered most rows: {udf.fallback}.", remedy
    elif udf.fallback:
        remedy = "To compile it, move that out of the function. A pandas or Arrow UDF is the fastest way to keep it."
        yield f"{udf.name} ran in Python: {udf.fallback}.", remedy


def _section(number: int, site: str, report: Report) -> str:
    inputs = {position for operator in report.operators for position in operator.inputs}
    roots = [operator for position, operator in enumerate(report.operators) if position not in inputs]
    return (
        f'<section id="q{number}"><h2>{number}. {escape(site)} <small>{escape(report.summary())}</small></h2>'
        f'<div class="plan">{_branches(roots, report, 0)}</div>'
        f"{''.join(map(as_html, replace(report, stages=[]).tables()))}</section>"
    )


def _branches(operators: list[Operator], report: Report, depth: int) -> str:
    if not operators or depth > MAX_DEPTH:
        return "<ul><li>…</li></ul>" if operators else ""
    items = (
        _node(operator, report) + _branches([report.operators[p] for p in operator.inputs], report, depth + 1)
        for operator in operators
    )
    return "<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>"


def _node(operator: Operator, report: Report) -> str:
    in_python = any("in Python" in line or line.startswith("Python") for line in operator.lines)
    kind, heading = "python" if in_python else "", ""
    facts = [f"{operator.rows:,} rows out", f"{duration(operator.seconds)} with inputs"]
    costs = {"spilled": operator.bytes_spilled, "at peak": operator.peak_memory}
    if operator.stage is not None:
        stage, kind = report.stages[operator.stage], "kernel"
        heading = f"<header>Kernel on {escape(stage.device)} <small>{escape(stage.reason)}</small></header>"
        facts = [f"{stage.rows:,} rows in", *facts, f"{duration(stage.seconds)} in the kernel"]
        costs["moved"] = stage.bytes_to_device + stage.bytes_from_device
    facts += [f"{size(count)} {label}" for label, count in costs.items() if count]
    lines = "".join("<p><b>{}</b> {}</p>".format(*map(escape, line.partition(" ")[::2])) for line in operator.lines)
    return f'<div class="node {kind}">{heading}{lines}<footer>{" · ".join(facts)}</footer></div>'
