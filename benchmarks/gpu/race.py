"""Races mdhcc's kernels against cuBLAS, cuDNN and the bandwidth of a copy."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.builds import ContenderError, Workshop
from benchmarks.gpu import library
from benchmarks.gpu.results import Table
from benchmarks.gpu.worker import Worker
from benchmarks.gpu.workloads import Workload
from benchmarks.race import MDHCC

LIMITS_S = {"cuda": 20, "opencl": 120}
"""An OpenCL library compiles its kernels at its first call."""


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for gpu")
    group.add_argument("--target", choices=["cuda", "opencl"], default="cuda")
    group.add_argument("--small", action="store_true", help="small sizes, to try the benchmark without a GPU")
    group.add_argument("--limit", type=int, metavar="SECONDS", help="for each library's calls")
    group.add_argument("--variant", metavar="NAME", help="build WORKLOAD.NAME.so, a further contender")
    folders = group.add_mutually_exclusive_group()
    folders.add_argument("--build", type=Path, metavar="DIR", help="only build the libraries, here")
    folders.add_argument("--prebuilt", type=Path, metavar="DIR", help="run those, with no mdhcc")


def run(options: argparse.Namespace, workshop: Workshop, workloads: Sequence[Workload]) -> bool:
    folder = (options.build or options.prebuilt or workshop.folder).resolve()
    if options.build:
        return build_all(options, workshop, workloads, folder)
    worker = Worker()
    machine = worker.start("describe_machine")  # PyTorch loads during the builds
    built = bool(options.prebuilt) or build_all(options, workshop, workloads, folder)
    entries = [(workload, found) for workload in workloads if (found := libraries(workload, folder))]
    if not entries:
        sys.exit(f"{folder} has no library of these workloads")
    if error := machine.exception():
        sys.exit(f"PyTorch does not work: {error}")
    table = Table(machine.result(), judges=machine.result().has_gpu and not options.small)
    table.begin()
    for workload, contenders in entries:
        race(options, worker, table, workload, contenders)
        if options.json:
            options.json.write_text(json.dumps({**vars(table.machine), "results": table.rows}, indent=1))
    return table.verdict() and built


def build_all(options: argparse.Namespace, workshop: Workshop, workloads: Sequence[Workload], folder: Path) -> bool:
    def build(workload: Workload) -> bool:
        name = ".".join(filter(None, [workload.name, options.variant, "so"]))
        try:
            library.build(workshop, workload, options.target, folder / name)
        except ContenderError as error:
            print(f"{workload.name} did not build: {error}", flush=True)
            return False
        return True

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(build, workloads)))


def libraries(workload: Workload, folder: Path) -> dict[str, Path]:
    main = folder / f"{workload.name}.so"
    variants = {path.stem.partition(".")[2]: path for path in sorted(folder.glob(f"{workload.name}.*.so"))}
    return {MDHCC: main, **variants} if main.exists() else variants


def race(options: argparse.Namespace, worker: Worker, table: Table, workload: Workload, paths: dict[str, Path]) -> None:
    peer, limit_s = None, options.limit or LIMITS_S[options.target]
    try:
        peer = worker.call("time_peer", workload.name, options.small)
        table.add(workload, peer)
    except ContenderError as error:
        table.fail(workload, "peer", error)
    for name, path in paths.items():
        try:
            times = worker.call("time_library", workload.name, options.small, name, path, options.target, limit_s)
            table.add(workload, times, peer, binding=name == MDHCC)
        except ContenderError as error:
            table.fail(workload, name, error)
