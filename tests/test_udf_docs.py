import os
from collections import defaultdict
from pathlib import Path

from firesteel._bytecode.library import declared_models
from firesteel._bytecode.models.batch import series_text, series_time
from firesteel._bytecode.models.declare import ABSENT

PAGE = Path(__file__).parents[1] / "docs" / "udfs.md"
FIRST_GENERATED_LINE = "| Module | Names |"
ACCESSORS = {
    "pandas.Series.str": series_text.TextMethods,
    "pandas.Series.dt": series_time.MomentMethods,
    "pandas.Series.dt, of durations": series_time.DurationMethods,
}


def table(heading: str, rows: dict[str, list[str]]) -> str:
    lines = [
        f"| {title} | {' '.join(f'`{name}`' for name in sorted(names))} |" for title, names in sorted(rows.items())
    ]
    return "\n".join([heading, "| --- | --- |", *lines]) + "\n"


def generated() -> str:
    modules, classes = defaultdict(list), dict(ACCESSORS)
    for declared, model in declared_models().items():
        path = declared.partition("=")[0].replace("pyarrow.lib.", "pyarrow.")
        module, _, name = path.rpartition(".")
        if module and getattr(model, "__name__", "") != "NeverMade":
            modules[module].append(name)
            if isinstance(model, type) and not issubclass(model, BaseException):
                classes[path.removeprefix("builtins.")] = model
    members = {
        path: [
            name
            for name in {*dir(model), *getattr(model, "__annotations__", ())}
            if not name.startswith("_") and getattr(model, name, None) is not ABSENT
        ]
        for path, model in classes.items()
    }
    members = {path: names for path, names in members.items() if names}
    return table(FIRST_GENERATED_LINE, modules) + "\n" + table("| Type | Attributes and methods |", members)


def test_the_page_lists_the_declared_models():
    expected = PAGE.read_text().partition(FIRST_GENERATED_LINE)[0] + generated()
    if os.environ.get("UPDATE_EXPECT"):
        PAGE.write_text(expected)
    assert PAGE.read_text() == expected, "run this test with UPDATE_EXPECT=1"
