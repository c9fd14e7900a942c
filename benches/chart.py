#!/usr/bin/env python3
"""Draw what compare.py printed as a bar for each workload: `compare.py ... | chart.py > docs/speed.svg`."""

import math
import re
import sys
from html import escape

WIDTH, LEFT, TOP, ROW = 720, 190, 52, 17
TICKS = [0.5, 1, 2, 4, 8, 16, 32]
COLOURS = {"udf": "#d9541e", "batch": "#e89a3c", "native": "#3b78b5"}
LEGEND = {"udf": "Python UDF", "batch": "pandas or Arrow UDF", "native": "built-in expressions"}


def place(ratio: float) -> float:
    return LEFT + (WIDTH - LEFT - 30) * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])


def label(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def draw(ratios: list[tuple[str, float]]) -> list[str]:
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 26}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(
            12,
            20,
            "Unchanged PySpark on firesteel, against the faster hand rewrite in Polars or DuckDB",
            'font-size="14"',
        ),
    ]
    for index, (group, text) in enumerate(LEGEND.items()):
        parts.append(label(LEFT + index * 160, 41, f"■ {text}", f'fill="{COLOURS[group]}"'))
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick):.0f} {TOP}V{bottom}" stroke="{"#222" if tick == 1 else "#ddd"}"/>')
        parts.append(label(place(tick), bottom + 16, f"{tick:g}x", 'text-anchor="middle"'))
    for index, (name, ratio) in enumerate(ratios):
        y, (start, end) = TOP + ROW * index, sorted([place(1), place(ratio)])
        colour = COLOURS.get(name.partition("/")[0], "#777")
        parts.append(
            f'<rect x="{start:.0f}" y="{y + 2}" width="{end - start:.0f}" height="{ROW - 4}" fill="{colour}"/>'
        )
        parts += [label(LEFT - 8, y + 13, name, 'text-anchor="end"'), label(end + 5, y + 13, f"{ratio:.2g}x")]
    return [*parts, "</svg>"]


if __name__ == "__main__":
    rows = re.findall(r"^(\w+/\w+) .* ([\d.]+) *$", sys.stdin.read(), re.MULTILINE)
    print(*draw(sorted(((name, float(ratio)) for name, ratio in rows), key=lambda row: -row[1])), sep="\n")
