"""Whole programs under mdhcc, against the same sources with their OpenMP pragmas awake."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass

from benchmarks.builds import CLANG, FAST, REFERENCE, Workshop, output_of
from benchmarks.race import MDHCC, Result
from benchmarks.workload import KERNELS, Suite

TARGETS = Suite([], geomean=2, floor=1)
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


def race(workshop: Workshop, name: str, rounds: int) -> Result:
    program, compilers = PROGRAMS[name], {"reference": REFERENCE, MDHCC: workshop.mdhcc, **PEERS}
    paths = {contender: str(workshop.folder / f"{name}.{contender}") for contender in compilers}
    for contender, compiler in compilers.items():
        output_of([*compiler, *program.arguments, "-o", paths[contender]], workshop.cold_environment())
    expected = output_of([paths.pop("reference")], os.environ)
    result = Result(name)
    for contender in [*paths] * rounds:
        printed = output_of([paths[contender]], os.environ)
        result.seconds[contender] = min(result.seconds.get(contender, math.inf), numbers(printed)["seconds"])
        if wrong := program.differences(printed, expected):
            result.failed[contender] = f"wrong results: {', '.join(wrong)}"
    return result
