"""The 30 computations of PolyBench/C 4.2, in its loop orders, each at a small and a large run-time size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.builds import COMPILER_PEERS, NATIVE
from benchmarks.matrices import Shape, arrays, dominant, positive_definite, road_lengths
from benchmarks.workload import KERNELS, Argument, Suite, Workload, noise

ALPHA, BETA = np.float64(1.5), np.float64(1.2)
SMALL_REPEATS = 20

Inputs = Callable[..., Sequence[Argument]]
"""From a generator and a kernel's sizes to the arguments that follow the sizes."""


@dataclass(frozen=True)
class Computation:
    name: str
    small: tuple[int, ...]
    large: tuple[int, ...]
    written: int
    """How many arrays it writes. They are its last arguments."""
    inputs: Inputs
    tolerance: float = 1e-11

    def workload(self, label: str, sizes: Sequence[int]) -> Workload:
        return Workload(
            f"{self.name}-{label}",
            KERNELS / "polybench" / f"{self.name}.c",
            lambda rng: [*sizes, *self.inputs(rng, *sizes)],
            outputs=range(-self.written, 0),
            tolerance=self.tolerance,
        )


def shaped(shapes: Callable[..., Sequence[Shape]], *scalars: np.floating) -> Inputs:
    """The scalars, then noise in the shapes that the sizes give."""
    return lambda rng, *sizes: [*scalars, *arrays(rng, *shapes(*sizes))]


def correlation(rng: Generator, n: int, d: int) -> Sequence[Argument]:
    return [np.float64(n), *arrays(rng, (n, d), d, d, (d, d))]


def covariance(rng: Generator, n: int, d: int) -> Sequence[Argument]:
    return [np.float64(n), *arrays(rng, (n, d), d, (d, d))]


def two_products(rng: Generator, m: int, n: int, p: int, q: int) -> Sequence[Argument]:
    return [ALPHA, BETA, *arrays(rng, (m, p), (p, n), (n, q), (m, n), (m, q))]


def three_products(rng: Generator, m: int, n: int, p: int, q: int, r: int) -> Sequence[Argument]:
    return arrays(rng, (m, p), (p, n), (n, r), (r, q), (m, n), (n, q), (m, q))


def durbin(rng: Generator, n: int) -> Sequence[Argument]:
    """Lags that fall along a convex curve make a positive definite matrix."""
    return [rng.uniform(0.5, 1) / np.arange(2, n + 2), *arrays(rng, n)]


def deriche(rng: Generator, h: int, w: int) -> Sequence[Argument]:
    return [np.float32(0.25), *noise(rng, 4, h, w)]


def nussinov(rng: Generator, n: int) -> Sequence[Argument]:
    return [rng.integers(0, 4, n, np.int8), np.zeros((n, n), np.int32)]


def fdtd(rng: Generator, steps: int, h: int, w: int) -> Sequence[Argument]:
    return arrays(rng, steps, *3 * [(h, w)])


def scaled(shapes: Callable[..., Sequence[Shape]]) -> Inputs:
    return shaped(shapes, ALPHA, BETA)


# The small sizes are PolyBench's SMALL. The large are its LARGE, cut where gcc's code would take over a second.
# Gram-Schmidt's matrix is tall instead of wide: the columns of a wide one are dependent, and Q is then rounding noise.
COMPUTATIONS = [
    Computation("correlation", (100, 80), (1000, 900), 4, correlation),
    Computation("covariance", (100, 80), (1000, 900), 3, covariance),
    Computation("gemm", (60, 70, 80), (1000, 1100, 1200), 1, scaled(lambda m, n, p: [(m, p), (p, n), (m, n)])),
    Computation("gemver", (120,), (2000,), 3, scaled(lambda n: [*6 * [n], (n, n), n, n])),
    Computation("gesummv", (90,), (1300,), 2, scaled(lambda n: [(n, n), (n, n), n, n, n])),
    Computation("symm", (60, 80), (700, 900), 1, scaled(lambda m, n: [(m, m), (m, n), (m, n)])),
    Computation("syr2k", (80, 60), (900, 700), 1, scaled(lambda n, p: [(n, p), (n, p), (n, n)])),
    Computation("syrk", (80, 60), (1100, 900), 1, scaled(lambda n, p: [(n, p), (n, n)])),
    Computation("trmm", (60, 80), (800, 1000), 1, shaped(lambda m, n: [(m, m), (m, n)], ALPHA)),
    Computation("2mm", (40, 50, 70, 80), (500, 600, 700, 750), 2, two_products),
    Computation("3mm", (40, 50, 60, 70, 80), (450, 500, 550, 600, 650), 3, three_products),
    Computation("atax", (116, 124), (1900, 2100), 2, shaped(lambda m, n: [(m, n), n, m, n])),
    Computation("bicg", (124, 116), (2100, 1900), 2, shaped(lambda m, n: [(m, n), m, n, n, m])),
    Computation("doitgen", (25, 20, 30), (150, 140, 160), 2, shaped(lambda z, y, n: [(n, n), (z, y, n), n])),
    Computation("mvt", (120,), (2000,), 2, shaped(lambda n: [(n, n), n, n, n, n])),
    Computation("cholesky", (120,), (1500,), 1, lambda rng, n: [positive_definite(rng, n)]),
    Computation("durbin", (120,), (2000,), 1, durbin),
    Computation("gramschmidt", (80, 60), (800, 600), 3, shaped(lambda m, n: [(m, n), (m, n), (n, n)])),
    Computation("lu", (120,), (1100,), 1, lambda rng, n: [dominant(rng, n)]),
    Computation("ludcmp", (120,), (1100,), 3, lambda rng, n: [*arrays(rng, n), dominant(rng, n), *arrays(rng, n, n)]),
    Computation("trisolv", (120,), (2000,), 1, lambda rng, n: [dominant(rng, n), *arrays(rng, n, n)]),
    Computation("deriche", (192, 128), (4096, 2160), 3, deriche, tolerance=1e-4),
    Computation("floyd-warshall", (180,), (900,), 1, lambda rng, n: [road_lengths(rng, n)]),
    Computation("nussinov", (180,), (1500,), 1, nussinov),
    Computation("adi", (40, 60), (40, 1000), 4, shaped(lambda steps, n: 4 * [(n, n)]), tolerance=1e-8),
    Computation("fdtd-2d", (40, 60, 80), (200, 1000, 1200), 3, fdtd),
    Computation("heat-3d", (40, 20), (150, 120), 2, shaped(lambda steps, n: 2 * [(n, n, n)])),
    Computation("jacobi-1d", (40, 120), (500, 2000), 2, shaped(lambda steps, n: [n, n])),
    Computation("jacobi-2d", (40, 90), (250, 1300), 2, shaped(lambda steps, n: 2 * [(n, n)])),
    Computation("seidel-2d", (40, 120), (20, 2000), 1, shaped(lambda steps, n: [(n, n)])),
]

WORKLOADS = [
    workload
    for each in COMPUTATIONS
    for workload in (
        replace(each.workload("small", each.small), repeats=SMALL_REPEATS, restores=True),
        each.workload("large", each.large),
    )
]
COMPILERS = {"gcc": NATIVE, "polly": COMPILER_PEERS["polly"]}
SUITE = Suite(WORKLOADS, floor=1 / 1.05, compilers=COMPILERS, baseline="gcc", compile_limit_s=15)
