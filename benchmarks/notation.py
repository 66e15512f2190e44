"""The `sparse` clause: its SpMV against the loops written by hand, and its sums and products against SciPy's."""

from __future__ import annotations

import ctypes
import operator
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import native
from benchmarks.builds import ContenderError, Workshop
from benchmarks.patterns import Pattern, mesh, power_law, ragged, scipy_csr
from benchmarks.small import seconds_of
from benchmarks.workload import KERNELS, Call, error, load_suite, noise, working_copy

RACE_SECONDS, FEWEST_TURNS = 4, 9
OF_LOOPS, OF_SCIPY = 0.95, 1.5
LIBC = ctypes.CDLL(None)


class Rows(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_void_p) for name in ("pos", "crd", "val"))

    def arrays(self, n: int) -> list[np.ndarray]:
        def view(address: int, ctype: type, count: int) -> np.ndarray:
            return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctype)), (count,))

        pos = view(self.pos, ctypes.c_int, n + 1)
        return [pos, view(self.crd, ctypes.c_int, pos[-1]), view(self.val, ctypes.c_double, pos[-1])]

    def free(self) -> None:
        for address in (self.pos, self.crd, self.val):
            LIBC.free(ctypes.c_void_p(address))


@dataclass(frozen=True)
class Match:
    calls: Callable[[Workshop], tuple[Call, Call]]
    """The peer's and mdhcc's, whose results have been checked."""
    peer: str
    floor: float


def library(workshop: Workshop) -> ctypes.CDLL:
    any_workload = load_suite("sparse").workloads[0]
    workload = replace(any_workload, name="notation", source=KERNELS / "sparse" / "notation.c", defines={})
    return ctypes.CDLL(workshop.library("mdhcc", workshop.mdhcc, workload))


def spmv(name: str, workshop: Workshop) -> tuple[Call, Call]:
    workload = load_suite("sparse").workload(name)
    arguments = working_copy(workload.arguments(np.random.default_rng()))
    by_hand = native.kernel(workshop.library("mdhcc", workshop.mdhcc, workload), arguments)
    by_clause = native.bind(native.address(library(workshop).spmv), *arguments)
    by_clause()
    result = arguments[-1].copy()
    by_hand()
    if error(result, arguments[-1]) > workload.tolerance:
        raise ContenderError(f"{name} gives wrong results")
    return by_hand, by_clause


def assembly(function: str, pattern: Callable[[Generator], Pattern], workshop: Workshop) -> tuple[Call, Call]:
    """Both sides allocate and free their results. SciPy's products are left unsorted."""
    rng, matrices, result = np.random.default_rng(), [], Rows()
    for pos, col in (pattern(rng), pattern(rng)):
        matrices.append(scipy_csr(len(pos) - 1, pos, col, noise(rng, len(col), dtype=np.float64)))
    operands = [Rows(*(each.ctypes.data for each in (a.indptr, a.indices, a.data))) for a in matrices]
    n, peer = matrices[0].shape[0], partial({"add": operator.add, "multiply": operator.matmul}[function], *matrices)
    compute = partial(getattr(library(workshop), function), n, *map(ctypes.byref, (*operands, result)))
    compute()
    expected = peer().sorted_indices()
    if max(map(error, result.arrays(n), (expected.indptr, expected.indices, expected.data))) > 1e-12:
        raise ContenderError(f"{function} gives wrong results")
    result.free()
    return peer, lambda: (compute(), result.free())


MATCHES = {
    **{name: Match(partial(spmv, name), "the loops by hand", OF_LOOPS) for name in ("spmv-mesh", "spmv-power-law")},
    **{
        f"{function}-{name}": Match(partial(assembly, function, pattern), "SciPy", OF_SCIPY)
        for function, name, pattern in [
            ("add", "random", lambda rng: ragged(rng, 200_000, 200_000, 16)),
            ("add", "power-law", lambda rng: power_law(rng, 300_000, 10)),
            ("add", "mesh", lambda _: mesh(48)),
            ("multiply", "random", lambda rng: ragged(rng, 50_000, 50_000, 10)),
            ("multiply", "power-law", lambda rng: power_law(rng, 30_000, 6)),
            ("multiply", "mesh", lambda _: mesh(32)),
        ]
    },
}


def run(workshop: Workshop, names: Sequence[str]) -> bool:
    met = True
    for name in names:
        match = MATCHES[name]
        calls, turns, deadline = match.calls(workshop), [], time.perf_counter() + RACE_SECONDS
        while len(turns) < FEWEST_TURNS or time.perf_counter() < deadline:
            turns.append([(call(), seconds_of(call))[1] for call in calls])
        ratio, seconds = (
            statistics.median(peer / own for peer, own in turns),
            statistics.median(own for _, own in turns),
        )
        print(f"{name:22}{seconds * 1e3:8.2f} ms{ratio:6.2f}x {match.peer}", flush=True)
        met &= ratio >= match.floor
    print(f"target {'met' if met else 'MISSED'}: {OF_LOOPS} of the loops by hand, and {OF_SCIPY} times SciPy")
    return met
