"""Whole programs under mdhcc, against the same sources with their OpenMP pragmas awake."""

from __future__ import annotations

import math
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.builds import CLANG, FAST, REFERENCE, Workshop, output_of
from benchmarks.workload import KERNELS

MEAN, FLOOR = 2, 1
PEERS = {"gcc-openmp": ("gcc", *FAST, "-fopenmp"), "clang-openmp": (CLANG, *FAST, "-fopenmp", "-fveclib=libmvec")}


@dataclass(frozen=True)
class Program:
    file: str
    tolerance: float
    """Relative, for each number that it prints."""
    flags: tuple[str, ...] = ()

    @property
    def arguments(self) -> list[str]:
        return [*self.flags, str(KERNELS / "programs" / f"{self.file}.c"), "-lm"]

    def differences(self, printed: str, expected: str) -> list[str]:
        ours, theirs = numbers(printed), numbers(expected)
        names = (name for name in theirs if name != "seconds")
        return [name for name in names if not math.isclose(ours[name], theirs[name], rel_tol=self.tolerance)]


PROGRAMS = {
    "transformer": Program("transformer", 1e-4),
    "transformer-int8": Program("transformer", 1e-2, ("-DQUANTISED",)),
    "cnn": Program("cnn", 1e-3),
    "lattice-boltzmann": Program("lattice-boltzmann", 1e-3),
    "n-body": Program("n-body", 1e-4),
    "mri": Program("mri", 1e-4),
    "block-matching": Program("block-matching", 0),
    "thermal": Program("thermal", 1e-4),
    "k-means": Program("k-means", 1e-5),
    "breadth-first": Program("breadth-first", 0),
    "mandelbrot": Program("mandelbrot", 1e-3),
}


def numbers(printed: str) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, printed.splitlines())}


def _ratio(workshop: Workshop, name: str, rounds: int) -> float:
    """Zero for a wrong result."""
    program, compilers = PROGRAMS[name], {"reference": REFERENCE, "mdhcc": workshop.mdhcc, **PEERS}
    paths = {contender: str(workshop.folder / f"{name}.{contender}") for contender in compilers}
    for contender, compiler in compilers.items():
        output_of([*compiler, *program.arguments, "-o", paths[contender]], workshop.cold_environment())
    expected = output_of([paths.pop("reference")], os.environ)
    times, wrong = dict.fromkeys(paths, math.inf), set[str]()
    for contender in [*paths] * rounds:
        printed = output_of([paths[contender]], os.environ)
        times[contender] = min(times[contender], numbers(printed)["seconds"])
        wrong |= {contender} if program.differences(printed, expected) else set()
    ratio = min(times[peer] for peer in PEERS) / times["mdhcc"] * ("mdhcc" not in wrong)
    shown = "  ".join(f"{each} {1000 * time:7.1f} ms{' WRONG' * (each in wrong)}" for each, time in times.items())
    print(f"{name:18} {shown}  ratio {ratio:.2f}", flush=True)
    return ratio


def run(workshop: Workshop, names: Sequence[str], rounds: int) -> bool:
    ratios = [_ratio(workshop, name, rounds) for name in names]
    mean = statistics.geometric_mean(ratios) if all(ratios) else 0
    print(f"geometric mean {mean:.2f} (target {MEAN}), lowest {min(ratios):.2f} (target {FLOOR})")
    return mean >= MEAN and min(ratios) >= FLOOR
