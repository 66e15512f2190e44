"""Checks that GEMM and convolution run as fast in the spellings of real programs as in the plain one."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks import native
from benchmarks.builds import ContenderError, Workshop
from benchmarks.small import seconds_of
from benchmarks.suites import dense
from benchmarks.workload import KERNELS, Argument, Call, Workload, error, working_copy

FLOOR, TURNS = 0.9, 200
GEMM = dense.gemm("gemm-plain", 800, 900, 700, np.float32)
CONVOLUTION = dense.conv3x3(64, 56)


def respelt(plain: Workload, name: str) -> Workload:
    return replace(plain, name=name, source=KERNELS / "spellings" / f"{name.replace('-', '_')}.c")


def unpadded(rng: Generator) -> Sequence[Argument]:
    *sizes, image, weights, out = CONVOLUTION.arguments(rng)
    return [*sizes, image[..., 1:-1, 1:-1], weights, out]


SPELLINGS = {
    workload.name: workload
    for workload in (
        *(respelt(GEMM, f"gemm-{name}") for name in ("derived-pointers", "helper", "advancing-pointers", "ikj")),
        *(respelt(CONVOLUTION, f"conv-{name}") for name in ("derived-pointers", "helper", "advancing-pointers")),
        respelt(CONVOLUTION, "conv-pixels-innermost"),
        replace(respelt(CONVOLUTION, "conv-padding-test"), arguments=unpadded),
    )
}


def checked_call(workshop: Workshop, workload: Workload) -> Call:
    initial = workload.arguments(np.random.default_rng())
    expected, arguments = working_copy(initial), working_copy(initial)
    native.kernel(workshop.library("host", workshop.host, workload), expected)()
    call = native.kernel(workshop.library("mdhcc", workshop.mdhcc, workload), arguments)
    call()
    if max(error(arguments[i], expected[i]) for i in workload.outputs) > workload.tolerance:
        raise ContenderError(f"{workload.name} gives wrong results")
    return call


def warm_seconds(call: Call) -> float:
    call()
    return seconds_of(call)


def run(workshop: Workshop, names: Sequence[str]) -> bool:
    """A difference of 10% shows only if the two take turns: a shared machine's speed drifts by more."""
    plain = {"gemm": checked_call(workshop, GEMM), "conv": checked_call(workshop, CONVOLUTION)}
    ratios = []
    for name in names:
        first, second = plain[name.partition("-")[0]], checked_call(workshop, SPELLINGS[name])
        ratios.append(statistics.median(warm_seconds(first) / warm_seconds(second) for _ in range(TURNS)))
        print(f"{name:26}{ratios[-1]:6.2f}x the plain spelling", flush=True)
    print(f"target {'met' if min(ratios) >= FLOOR else 'MISSED'}: none below {FLOOR}")
    return min(ratios) >= FLOOR
