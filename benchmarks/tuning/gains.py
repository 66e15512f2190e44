"""Tunes workloads as a user would, on captured inputs, and races the tuned build against the default one."""

from __future__ import annotations

import json
import os
import re
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import native
from benchmarks.builds import ContenderError, Workshop, build_command, output_of
from benchmarks.workload import Workload, aligned, error, load_suite, working_copy

NAIVE = {"sgemm-1024": "dense", "conv-3x3": "dense", "jacobi-3d": "dense", "jacobi-2d": "loops", "harris": "pipelines"}
"""The workloads that start from their loops as written, with their suites."""
FLOOR, NAIVE_FLOOR = 0.97, 0.95
RACE_SECONDS, FEWEST_TURNS = 4, 15


def capture(library: str, workload: Workload, folder: Path) -> None:
    os.environ["MDH_CAPTURE"] = str(folder)
    try:
        native.kernel(library, working_copy(workload.arguments(np.random.default_rng(0))))()
    finally:
        del os.environ["MDH_CAPTURE"]


def tuned_library(workshop: Workshop, workload: Workload, seconds: int) -> tuple[str, float, Path]:
    """Also gives the gain that the tuner claims, and its file of records. The model starts with no lessons."""
    folder = Path(tempfile.mkdtemp(dir=workshop.folder))
    capture(workshop.library("untuned", workshop.mdhcc, workload), workload, folder / "inputs")
    records, library = folder / "tuning.json", str(folder / "tuned.so")
    compiler = (*workshop.mdhcc, f"--mdh-tune={seconds}", f"--mdh-tuning={records}")
    environment = workshop.cold_environment() | {"MDH_CAPTURE": str(folder / "inputs")}
    output_of([*build_command(compiler, workload), "-o", library], environment, complaints=True)
    for each in (folder / "inputs").iterdir():
        each.unlink()
    (record,) = json.loads(records.read_text())["records"]
    return library, record["start_seconds"] / record["best_seconds"], records


def speedup(workload: Workload, default: str, tuned: str) -> float:
    """In turns on the same memory, with other inputs than the tuner had."""
    initial = workload.arguments(np.random.default_rng(1))
    arguments = working_copy(initial)
    resets = [(arguments[i], aligned(initial[i])) for i in workload.outputs]
    watches = [native.stopwatch(native.kernel(each, arguments), workload.repeats, resets) for each in (default, tuned)]
    results = []
    for watch in watches:
        watch()
        results.append([arguments[i].copy() for i in workload.outputs])
    if max(map(error, *results)) > 2 * workload.tolerance:
        raise ContenderError(f"{workload.name} gives other results when it is tuned")
    ratios, deadline = [], time.perf_counter() + RACE_SECONDS
    while len(ratios) < FEWEST_TURNS or time.perf_counter() < deadline:
        first, second, third, fourth = (watches[number]() for number in (0, 1, 1, 0))
        ratios.append((first + fourth) / (second + third))
    return statistics.median(ratios)


def run(workshop: Workshop, workloads: Sequence[Workload], seconds: int) -> bool:
    ratios = []
    for workload in workloads:
        tuned, claimed, records = tuned_library(workshop, workload, seconds)
        ratios.append(speedup(workload, workshop.library("untuned", workshop.mdhcc, workload), tuned))
        (record,) = json.loads(records.read_text())["records"]
        print(f"{workload.name:22}{ratios[-1]:6.2f}x, claimed {claimed:.2f}x of {len(record['curve'])}", flush=True)
        print(f"    {record['schedule']}" * bool(record["schedule"]), end="\n" * bool(record["schedule"]), flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")
    print(f"target {'met' if min(ratios) >= FLOOR else 'MISSED'}: none below {FLOOR} of the default")
    return min(ratios) >= FLOOR


def run_from_naive(workshop: Workshop, names: Sequence[str], seconds: int) -> bool:
    ratios = []
    for workload in (load_suite(NAIVE[name]).workload(name) for name in names):
        source = workshop.folder / f"naive-{workload.source.name}"
        source.write_text(re.sub(r"#pragma mdh.*", r"\g<0> schedule(serial())", workload.source.read_text()))
        tuned, claimed, _ = tuned_library(workshop, replace(workload, source=source, name=source.stem), seconds)
        ratios.append(speedup(workload, workshop.library("untuned", workshop.mdhcc, workload), tuned))
        print(f"{workload.name:22}{ratios[-1]:6.2f}x the default, {claimed:.1f}x the loops as written", flush=True)
    print(f"target {'met' if min(ratios) >= NAIVE_FLOOR else 'MISSED'}: none below {NAIVE_FLOOR} of the default")
    return min(ratios) >= NAIVE_FLOOR
