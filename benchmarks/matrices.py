"""Random inputs in `double` that keep the classic algorithms well conditioned."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from benchmarks.workload import noise

Shape = int | tuple[int, ...]


def arrays(rng: Generator, *shapes: Shape) -> list[np.ndarray]:
    return [noise(rng, *np.atleast_1d(shape), dtype=np.float64) for shape in shapes]


def dominant(rng: Generator, n: int) -> np.ndarray:
    """Its diagonal outweighs the rest of each row and column, so elimination needs no pivoting."""
    return noise(rng, n, n, dtype=np.float64) + (n + 1) * np.eye(n)


def positive_definite(rng: Generator, n: int) -> np.ndarray:
    matrix = dominant(rng, n)
    return (matrix + matrix.T) / 2


def road_lengths(rng: Generator, n: int) -> np.ndarray:
    """About twenty edges leave each vertex; a missing edge is a very long one."""
    length = np.where(n * rng.random((n, n)) < 20, rng.integers(1, 1000, (n, n)), 10**8).astype(np.int32)
    np.fill_diagonal(length, 0)
    return length
