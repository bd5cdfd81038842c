"""Draw docs/speed.svg, and print the tables of docs/performance.md and docs/accuracy.md. It needs matplotlib.

Usage: python tools/publish_bench.py ONE_THREAD.json TWO_THREADS.json, both from `cykern bench --all --json`
"""

import json
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

from cykern._bench.race import Row

CHART = Path(__file__).parent.parent / "docs" / "speed.svg"


def read(path: str) -> dict[str, list[Row]]:
    rows = json.loads(Path(path).read_text())["results"]
    return {name: list(group) for name, group in groupby(rows, itemgetter("operator"))}


def leads(rows: list[Row]) -> list[float]:
    return [row["lead"] for row in rows if row["lead"]]


def summary(rows: list[Row]) -> str:
    least = min((row for row in rows if row["lead"]), key=itemgetter("lead"))
    return f"{geometric_mean(leads(rows)):.1f}x | {least['lead']:.1f}x: {least['case']}, {least['fastest_peer']}"


def print_speeds(one: dict[str, list[Row]], two: dict[str, list[Row]]) -> None:
    print("| Operator | Mean, 1 thread | Least | Mean, 2 threads | Least |\n|---|---|---|---|---|")
    for name in one:
        print(f"| `{name}` | {summary(one[name])} | {summary(two[name])} |")


def print_errors(operators: dict[str, list[Row]]) -> None:
    names = ["cykern", "NumPy", "torch", "JAX", "ONNX Runtime", "LiteRT"]
    print(f"\n| Operator | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for operator, rows in operators.items():
        errors = [row["errors"] for row in rows if row["case"].startswith("float32")]
        worst = [max((each[name] for each in errors if name in each), default=None) for name in names]
        if errors and operator != "quantized.quantize":
            print(f"| `{operator}` | {' | '.join('' if error is None else f'{error:,.1f}' for error in worst)} |")


def draw(operators: dict[str, list[Row]]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "cykern", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    means = [geometric_mean(leads(rows)) for rows in operators.values()]
    axes.barh(list(operators), [mean - 1 for mean in means], left=1, color="#9ecae1", label="geometric mean")
    dots = [(lead, place) for place, rows in enumerate(operators.values()) for lead in leads(rows)]
    axes.scatter(*zip(*dots, strict=True), s=10, color="#08306b", label="one case")
    axes.axvline(1, color="black", linewidth=1)
    ticks = [0.5, 1, 2, 4, 8, 16, 32, 64]
    axes.set(xscale="log", xlabel="Times as fast as the fastest peer, on one x86-64 core")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="upper right")
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    one_thread, two_threads = map(read, sys.argv[1:])
    print_speeds(one_thread, two_threads)
    print_errors(one_thread)
    draw(one_thread)
