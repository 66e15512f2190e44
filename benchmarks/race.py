"""Races mdhcc against its peers on one workload, checking every contender's results."""

from __future__ import annotations

import json
import os
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks import roofline
from benchmarks.builds import REFERENCE, ContenderError, Workshop, build_command, output_of
from benchmarks.workload import Compiler, Workload, load_suite

MDHCC = "mdhcc"
OUT_OF_REACH = 3
"""A peer this many times behind the leading peer cannot win: one round of it is enough."""
OPENBLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
"""Settings that would hold OpenBLAS to slower kernels than those it picks."""


@dataclass(frozen=True)
class Contender:
    workload: Workload
    compiler: Compiler | None = None
    """None for a library among the workload's peers."""


@dataclass
class Result:
    name: str
    baseline: str | None = None
    compile_seconds: float | None = None
    roof: roofline.Roof | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def best_peer(self) -> float | None:
        return min((seconds for name, seconds in self.seconds.items() if name != MDHCC), default=None)

    @property
    def ratio(self) -> float | None:
        """The time of the baseline, or else of the fastest peer, over mdhcc's: above 1, mdhcc wins."""
        peer = self.seconds.get(self.baseline) if self.baseline else self.best_peer
        return peer / self.seconds[MDHCC] if peer and MDHCC in self.seconds else None

    @property
    def share_of_roof(self) -> float | None:
        return self.roof.seconds / self.seconds[MDHCC] if self.roof and MDHCC in self.seconds else None

    def in_the_running(self, name: str) -> bool:
        if name in self.failed:
            return False
        if name in (MDHCC, self.baseline) or name not in self.seconds:
            return True
        return self.seconds[name] < OUT_OF_REACH * self.best_peer


def save(results: Sequence[Result], path: Path) -> None:
    path.write_text(json.dumps([asdict(result) for result in results], indent=1))


def load(path: Path) -> list[Result]:
    rows = json.loads(path.read_text())
    return [Result(**row | {"roof": row["roof"] and roofline.Roof(**row["roof"])}) for row in rows]


@dataclass
class Race:
    suite: str
    workshop: Workshop
    takes_part: Callable[[str], bool]
    rounds: int
    seed: int = field(default_factory=lambda: random.randrange(2**31))

    def contenders(self, workload: Workload) -> dict[str, Contender]:
        everyone = {name: Contender(workload) for name in workload.peers}
        everyone |= {name: Contender(workload, compiler) for name, compiler in load_suite(self.suite).compilers.items()}
        everyone[MDHCC] = Contender(workload, self.workshop.mdhcc)
        return {name: contender for name, contender in everyone.items() if self.takes_part(name)}

    def run(self, workload: Workload) -> Result:
        result = Result(workload.name, load_suite(self.suite).baseline, roof=roofline.unmeasured(workload))
        contenders = self.contenders(workload)
        for _ in range(self.rounds):
            for name in list(filter(result.in_the_running, contenders)):
                try:
                    seconds = self.measure(name, contenders[name])
                    result.seconds[name] = min(seconds, result.seconds.get(name, seconds))
                except ContenderError as failure:
                    result.failed[name] = str(failure)
                    result.seconds.pop(name, None)
            result.roof = result.roof and roofline.measured(result.roof, self.workshop)
        result.compile_seconds = self.workshop.build_seconds.get(build_command(self.workshop.mdhcc, workload))
        return result

    def measure(self, name: str, contender: Contender) -> float:
        workload, compiler = contender.workload, contender.compiler
        subject = self.workshop.library(name, compiler, workload) if compiler else name
        reference = self.workshop.folder / f"{workload.name}.npz"
        setting = (self.suite, workload.name, str(self.seed), str(reference))
        if not reference.exists():
            self.work("record", self.workshop.library("reference", REFERENCE, workload), *setting)
        measured = json.loads(self.work("measure", subject, *setting).splitlines()[-1])
        if not measured["error"] <= workload.tolerance:
            raise ContenderError(f"wrong results, error {measured['error']:.2g}")
        return measured["seconds"]

    def work(self, *arguments: str) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in OPENBLAS_OVERRIDES}
        environment.setdefault("OMP_NUM_THREADS", str(len(os.sched_getaffinity(0))))
        environment["HL_NUM_THREADS"] = environment["OMP_NUM_THREADS"]
        environment["TMPDIR"] = str(self.workshop.folder)
        return output_of([sys.executable, "-m", "benchmarks.worker", *arguments], environment)
