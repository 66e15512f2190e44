"""Whole regions under a directive with no slots, at run-time sizes. The peers are the compilers."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.builds import COMPILER_PEERS
from benchmarks.matrices import arrays, dominant, positive_definite, road_lengths
from benchmarks.workload import KERNELS, Argument, Suite, Workload, noise

ALPHA, BETA = np.float64(0.7), np.float64(1.3)

Arguments = Sequence[Argument]


def chain(rng: Generator, m: int = 600, n: int = 700, p: int = 650, q: int = 750) -> Arguments:
    return [m, n, p, q, *arrays(rng, (m, n), (n, p), (p, q), (m, p), (m, q))]


def syrk(rng: Generator, n: int = 1300, p: int = 900) -> Arguments:
    return [n, p, ALPHA, BETA, *arrays(rng, (n, p), (n, n))]


def covariance(rng: Generator, n: int = 1000, d: int = 750) -> Arguments:
    deviations, means = arrays(rng, (n, d), d)
    return [n, d, deviations + means, *arrays(rng, d, (d, d))]


def atax(rng: Generator, m: int = 3700, n: int = 4300) -> Arguments:
    return [m, n, *arrays(rng, (m, n), n, m, n)]


def gemver(rng: Generator, m: int = 3100, n: int = 3300) -> Arguments:
    return [m, n, ALPHA, BETA, *arrays(rng, (m, n), m, n, m, n, m, n, m)]


def lu(rng: Generator, n: int = 1400) -> Arguments:
    return [n, dominant(rng, n)]


def cholesky(rng: Generator, n: int = 1700) -> Arguments:
    return [n, positive_definite(rng, n)]


def gram_schmidt(rng: Generator, m: int = 900, n: int = 550) -> Arguments:
    """A tall random matrix is well conditioned."""
    return [m, n, *arrays(rng, (m, n)), np.zeros((n, n))]


def jacobi2d(rng: Generator, steps: int = 50, h: int = 2100, w: int = 2300) -> Arguments:
    [grid] = arrays(rng, (h, w))
    return [steps, h, w, grid, grid.copy()]


def heat3d(rng: Generator, steps: int = 40, d: int = 170, h: int = 180, w: int = 190) -> Arguments:
    return [steps, d, h, w, np.float64(0.1), *arrays(rng, (d, h, w), (d, h, w))]


def fdtd2d(rng: Generator, steps: int = 80, h: int = 1500, w: int = 1700) -> Arguments:
    fields = arrays(rng, (h, w), (h - 1, w), (h, w - 1))
    return [steps, h, w, h // 3, np.float64(0.6), np.sin(0.3 * np.arange(steps)), *fields]


def seidel2d(rng: Generator, sweeps: int = 60, h: int = 1400, w: int = 1500) -> Arguments:
    return [sweeps, h, w, *arrays(rng, (h, w))]


def floyd_warshall(rng: Generator, n: int = 900) -> Arguments:
    return [n, road_lengths(rng, n)]


def alignment(rng: Generator, m: int = 4500, n: int = 5000) -> Arguments:
    a, b = (rng.choice(np.frombuffer(b"ACGT", np.uint8), length) for length in (m, n))
    return [m, n, 2, -3, -2, a, b, np.full((m + 1, n + 1), -1, np.int32)]


def lstm(rng: Generator, layers: int = 3, steps: int = 30, batch: int = 24, n: int = 250) -> Arguments:
    weights = noise(rng, 2, layers, 4 * n, n) * np.float32(2 / np.sqrt(n))
    shapes = (layers, 4 * n), (batch, 4 * n), (layers, batch, n), (layers + 1, steps + 1, batch, n)
    return [layers, steps, batch, n, *weights, *(noise(rng, *shape) for shape in shapes)]


def region(
    name: str,
    arguments: Callable[[Generator], Arguments],
    outputs: Sequence[int],
    flops: Callable[..., float],
    tolerance: float = 1e-12,
) -> Workload:
    """The kernel's file has the name of the function that makes its arguments. `temp` arrays are not outputs."""
    source = KERNELS / "loops" / f"{arguments.__name__}.c"
    return Workload(name, source, arguments, outputs, flops=flops, tolerance=tolerance)


WORKLOADS = [
    region("matmul-chain", chain, [8], lambda m, n, p, q, *_: 2 * m * p * (n + q)),
    region("syrk", syrk, [5], lambda n, p, *_: n * n * p),
    region("covariance", covariance, [3, 4], lambda n, d, *_: n * d * d),
    region("atax", atax, [5], lambda m, n, *_: 4 * m * n),
    region("gemver", gemver, [4, 10, 11], lambda m, n, *_: 8 * m * n),
    region("lu", lu, [1], lambda n, _: 2 * n**3 / 3, tolerance=1e-13),
    region("cholesky", cholesky, [1], lambda n, _: n**3 / 3, tolerance=1e-13),
    region("gram-schmidt", gram_schmidt, [2, 3], lambda m, n, *_: 2 * m * n * n),
    region("jacobi-2d", jacobi2d, [3, 4], lambda steps, h, w, *_: 8 * steps * h * w),
    region("heat-3d", heat3d, [5], lambda steps, d, h, w, *_: 8 * steps * d * h * w),
    region("fdtd-2d", fdtd2d, [6, 7, 8], lambda steps, h, w, *_: 11 * steps * h * w),
    region("seidel-2d", seidel2d, [3], lambda sweeps, h, w, _: 4 * sweeps * h * w),
    region("floyd-warshall", floyd_warshall, [1], lambda n, _: 2 * n**3),
    region("alignment", alignment, [7], lambda m, n, *_: 6 * m * n),
    region(
        "lstm", lstm, [8, 9], lambda layers, steps, batch, n, *_: 16 * layers * steps * batch * n * n, tolerance=2e-5
    ),
]
SUITE = Suite(WORKLOADS, geomean=3, floor=1, compilers=COMPILER_PEERS)
