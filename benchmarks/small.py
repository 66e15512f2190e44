"""Checks that a region is never much slower than the loops as written, at any size down to nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks import native
from benchmarks.builds import ContenderError, Workshop
from benchmarks.suites import dense
from benchmarks.workload import KERNELS, Call, Workload, error, noise, working_copy

FACTOR, SLACK_NS = 1.1, 50
SAMPLE_S, SAMPLES = 1e-3, 25
SEED = 1
"""Fixed, since a lone result that happens to cancel to almost nothing would fail a relative tolerance."""
SIDES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
PLANES = (*SIDES, 128, 256, 512)
LENGTHS = (0, 1, 2, 3, 4, 8, 16, 32, 64, *(4**power for power in range(4, 10)))


def axpy(n: int) -> Workload:
    return Workload("axpy", KERNELS / "small" / "axpy.c", lambda rng: [n, noise(rng, n), noise(rng, n)], [2])


KINDS: dict[str, tuple[Callable[[int], Workload], Sequence[int]]] = {
    "axpy": (axpy, LENGTHS),
    "dot": (dense.dot, LENGTHS),
    "gemv": (lambda n: dense.gemv(n, transposed=False), PLANES),
    "gemv-t": (lambda n: dense.gemv(n, transposed=True), PLANES),
    "gemm": (lambda n: dense.gemm("dgemm", n, n, n, np.float64), SIDES),
    "gemm-nt": (lambda n: dense.gemm_nt(n, n, n, lda=n + 1, ldb=n + 2, ldc=n + 3), SIDES),
    "gaussian": (lambda n: dense.gaussian(n + 4), PLANES),
    "jacobi-3d": (lambda n: dense.jacobi3d(n + 2), SIDES),
    "conv-3x3": (lambda n: dense.conv3x3(n, n), SIDES[:10]),
    "min-plus": (lambda n: dense.min_plus(n, n, n), SIDES),
    "record-linkage": (lambda n: dense.record_linkage(n, n), PLANES),
}


def seconds_of(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def nanoseconds(workshop: Workshop, workload: Workload) -> list[float]:
    """One call of the host compiler's build and one of mdhcc's, on the same memory, timed in turns."""
    initial = workload.arguments(np.random.default_rng(SEED))
    arguments = working_copy(initial)
    compilers = {"host": workshop.host, "mdhcc": workshop.mdhcc}
    calls = [native.kernel(workshop.library(*named, workload), arguments) for named in compilers.items()]

    def outputs(call: Call) -> list[np.ndarray]:
        for i in workload.outputs:
            np.copyto(arguments[i], initial[i])
        call()
        return [arguments[i].copy() for i in workload.outputs]

    if max(map(error, *map(outputs, calls))) > workload.tolerance:
        raise ContenderError("wrong results")
    repeats = 1 + int(SAMPLE_S / min(seconds_of(calls[0]) for _ in range(3)))
    loops = [native.repeated(call, repeats) for call in calls]
    samples = [[seconds_of(loop) for loop in loops] for _ in range(SAMPLES)]
    return [min(times) / repeats * 1e9 for times in zip(*samples, strict=True)]


def run(workshop: Workshop, kinds: Sequence[str]) -> bool:
    misses = 0
    print(f"{'kernel':16}{'size':>8}{'host ns':>12}{'mdhcc ns':>12}")
    for kind in kinds:
        make, sizes = KINDS[kind]
        for size in sizes:
            try:
                host, mdhcc = nanoseconds(workshop, make(size))
            except ContenderError as failure:
                misses += 1
                print(f"{kind:16}{size:8}  failed: {failure}")
                break
            slow = mdhcc > FACTOR * host + SLACK_NS
            misses += slow
            print(f"{kind:16}{size:8}{host:12.1f}{mdhcc:12.1f}{host / mdhcc:8.2f}x{'  SLOW' * slow}", flush=True)
    print(f"target {f'MISSED {misses} times' if misses else 'met'}: at most {FACTOR} x the host's time + {SLACK_NS} ns")
    return not misses
