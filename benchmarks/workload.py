"""What a workload is: a plain C function, its inputs, and the peers that do the same job."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).resolve().parent / "kernels"

Argument = int | np.floating | np.ndarray
"""`int` is passed as a C int, a NumPy scalar as its own type, an array as a pointer."""

Call = Callable[[], object]

Compiler = tuple[str, ...]

Peer = Callable[[Sequence[Argument]], Call]
"""Prepares (untimed) and returns the timed call, which must leave its results in the argument arrays."""


@dataclass(frozen=True)
class Workload:
    name: str
    source: Path
    """Defines `void kernel(...)`. `OMP(...)` lines hold the OpenMP pragmas that a careful user would write."""
    arguments: Callable[[np.random.Generator], Sequence[Argument]]
    outputs: Sequence[int]
    """Positions of the arguments that are compared, and restored before each timed call."""
    defines: Mapping[str, object] = field(default_factory=dict)
    peers: Mapping[str, Peer] = field(default_factory=dict)
    scratch: Sequence[int] = ()
    """Positions of intermediates: not compared, but restored, lest a stage that runs too early find right values."""
    column_major: Sequence[str] = ()
    """The peers that take their matrices stored by columns. They are laid out so before any timing."""
    oracle: Callable[..., object] | None = None
    """Computes the outputs in place with NumPy, where the loops as written would take too long."""
    flops: float | Callable[..., float] | None = None
    """The arithmetic on data that the loops do as written, or a function of the arguments that counts it."""
    repeats: int = 1
    """Calls per sample, made from a C loop, where one is too short to time."""
    restores: bool = False
    """Whether that loop restores the outputs before each call, with the clock stopped."""
    tolerance: float = 1e-4
    """Largest error allowed, relative to the output's largest magnitude. Integers must be equal."""


@dataclass(frozen=True)
class Suite:
    workloads: Sequence[Workload]
    floor: float
    """The least ratio that any workload should reach."""
    geomean: float = 0
    """The geometric mean that the ratios should reach."""
    compilers: Mapping[str, Compiler] = field(default_factory=dict)
    """The peers that build the same source."""
    baseline: str | None = None
    """The peer that the ratios refer to, if not the fastest."""
    compile_limit_s: float | None = None

    def workload(self, name: str) -> Workload:
        return next(workload for workload in self.workloads if workload.name == name)


def load_suite(name: str) -> Suite:
    return importlib.import_module(f"benchmarks.suites.{name}").SUITE


def noise(rng: np.random.Generator, *shape: int, dtype: type[np.floating] = np.float32) -> np.ndarray:
    """Uniform in [-1, 1): with both signs, no term of a long sum hides behind the others."""
    return rng.uniform(-1, 1, shape).astype(dtype, copy=False)


def aligned(array: np.ndarray) -> np.ndarray:
    """A C-ordered copy on a 64-byte boundary, so that no contender wins by the luck of the allocator."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def working_copy(arguments: Sequence[Argument]) -> list[Argument]:
    return [aligned(a) if isinstance(a, np.ndarray) else a for a in arguments]


def error(result: np.ndarray, expected: np.ndarray) -> float:
    """What `Workload.tolerance` bounds."""
    if np.array_equal(result, expected):
        return 0.0
    if result.dtype.kind not in "fc":
        return float("inf")
    worst = float(np.max(np.abs(result - expected)) / np.max(np.abs(expected)))
    return worst if np.isfinite(worst) else float("inf")
