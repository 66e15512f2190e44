"""GEMM and convolution as real programs spell them, each against mdhcc's build of the plain spelling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.suites import dense
from benchmarks.workload import KERNELS, Argument, Suite, Workload

GEMM = dense.gemm("gemm-plain", 800, 900, 700, np.float32)
CONVOLUTION = dense.conv3x3(64, 56)


def respelt(plain: Workload, name: str) -> Workload:
    source = KERNELS / "spellings" / f"{name.replace('-', '_')}.c"
    return replace(plain, name=name, source=source, peers={}, plain=plain)


def unpadded(rng: Generator) -> Sequence[Argument]:
    *sizes, image, weights, out = CONVOLUTION.arguments(rng)
    return [*sizes, image[..., 1:-1, 1:-1], weights, out]


WORKLOADS = [
    respelt(GEMM, "gemm-derived-pointers"),
    respelt(GEMM, "gemm-helper"),
    respelt(GEMM, "gemm-advancing-pointers"),
    respelt(GEMM, "gemm-ikj"),
    respelt(CONVOLUTION, "conv-derived-pointers"),
    respelt(CONVOLUTION, "conv-helper"),
    respelt(CONVOLUTION, "conv-advancing-pointers"),
    respelt(CONVOLUTION, "conv-pixels-innermost"),
    replace(respelt(CONVOLUTION, "conv-padding-test"), arguments=unpadded),
]
SUITE = Suite(WORKLOADS, floor=0.9, against_compilers=False)
