"""Draws the manual's charts from the files that the benchmarks wrote with `--json`."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.race import MDHCC, Result, load

TITLES = {
    "dense": "dense kernels",
    "loops": "whole regions",
    "pipelines": "pipelines",
    "sparse": "sparse kernels",
    "programs": "whole programs",
}
COLOURS = dict(zip(TITLES, ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00"), strict=True))
NAMED_BELOW = 0.15
"""The share of its roofline below which a workload's point is named."""

Races = Mapping[str, Sequence[Result]]


def ratios(races: Races) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    axes, labels = figure.subplots(), []
    for row, (suite, results) in enumerate(races.items()):
        values = sorted(result.ratio for result in results if result.ratio)
        mean = statistics.geometric_mean(values)
        axes.barh(row, mean - 1, left=1, height=0.7, color=COLOURS[suite], alpha=0.3)
        axes.scatter(values, row + np.resize([0, 0.18, -0.18], len(values)), s=18, color=COLOURS[suite])
        labels.append(f"{len(values)} {TITLES[suite]}: {mean:.2f}")
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.set_xlabel("mdhcc's speed over the fastest peer's. A dot is a workload, and a bar the geometric mean.")
    return figure


def roofline(races: Races) -> Figure:
    figure = Figure((9, 5), layout="constrained")
    axes = figure.subplots()
    for suite, results in races.items():
        _place(axes, [result for result in results if result.share_of_roof], suite)
    axes.set(xscale="log", yscale="log")
    balances = np.sort([*axes.get_xlim(), 1])
    axes.plot(balances, np.minimum(balances, 1), color="black", linewidth=1)
    axes.set_xlabel("time at the peak of arithmetic, over time at the peak of bandwidth")
    axes.set_ylabel("share of the peak of arithmetic")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right", frameon=False)
    return figure


def _place(axes: Axes, results: Sequence[Result], suite: str) -> None:
    """Each workload is scaled by the bandwidth at its own size, so that all lie under one line."""
    for number, result in enumerate(results):
        roof = result.roof
        point = roof.computing / roof.reading, roof.computing / result.seconds[MDHCC]
        axes.scatter(*point, s=22, color=COLOURS[suite], label=None if number else TITLES[suite])
        if result.share_of_roof < NAMED_BELOW:
            axes.annotate(result.name, point, (4, -3), textcoords="offset points", fontsize=8)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.charts", description=__doc__)
    parser.add_argument("results", type=Path, help=f"a folder with NAME.json for each of {', '.join(TITLES)}")
    parser.add_argument("pictures", type=Path, help="where speed.svg and roofline.svg go")
    options = parser.parse_args()
    try:
        races = {suite: load(options.results / f"{suite}.json") for suite in TITLES}
    except OSError as error:
        parser.error(str(error))
    mpl.rcParams.update({"svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False})
    for name, figure in {"speed": ratios(races), "roofline": roofline(races)}.items():
        figure.savefig(options.pictures / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
