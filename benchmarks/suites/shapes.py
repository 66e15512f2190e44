"""GEMM against OpenBLAS in 40 shapes, with sizes known only at run time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.native import C_TYPES
from benchmarks.peers import blas
from benchmarks.suites.dense import add_product
from benchmarks.workload import KERNELS, Argument, Suite, Workload

FLOPS_PER_SAMPLE, MAX_REPEATS = 2e7, 10_000

SHAPES = {
    "snn": [(1, 1, 1), (64, 64, 64), (2048, 2048, 2048), (1, 2048, 2048), (2047, 9, 513)],
    "snt": [(3, 5, 7), (127, 129, 131), (1024, 1024, 1024), (2048, 1, 2048), (16, 16, 2048)],
    "stn": [(8, 8, 8), (256, 256, 256), (1001, 999, 1003), (2048, 2048, 4), (13, 1500, 700)],
    "stt": [(17, 19, 23), (96, 200, 48), (513, 511, 769), (1, 1, 2048), (1999, 64, 31)],
    "dnn": [(4, 4, 4), (33, 31, 35), (512, 512, 512), (2048, 1, 1024), (7, 2048, 300)],
    "dnt": [(2, 2, 2), (48, 48, 48), (1535, 1537, 1023), (2048, 2048, 1), (5, 3, 2047)],
    "dtn": [(16, 16, 16), (100, 100, 100), (2048, 2048, 2048), (1, 1024, 1024), (32, 32, 2048)],
    "dtt": [(9, 1, 11), (199, 211, 223), (768, 1024, 640), (1200, 24, 1200), (64, 2048, 16)],
}
"""The precision and the transpositions of A and B, in BLAS's letters; then m, n and p."""


def gemm(kind: str, m: int, n: int, p: int) -> Workload:
    dtype = np.dtype({"s": np.float32, "d": np.float64}[kind[0]])
    turned = [letter == "t" for letter in kind[1:]]

    def oriented(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        return [matrix.T if turn else matrix for matrix, turn in zip((a, b), turned, strict=True)]

    def arguments(rng: Generator) -> Sequence[Argument]:
        # Whole numbers: the results are exact in any order, even where C is one element.
        a, b, c = (rng.integers(1, 9, shape).astype(dtype) for shape in ((m, p), (p, n), (m, n)))
        return [m, n, p, *oriented(a, b), c]

    flops = 2 * m * n * p
    return Workload(
        f"{kind}-{m}x{n}x{p}",
        KERNELS / "shapes" / "gemm.c",
        arguments,
        outputs=[5],
        defines={"REAL": C_TYPES[dtype.name], "TRANSPOSE_A": int(turned[0]), "TRANSPOSE_B": int(turned[1])},
        peers=blas.peers(lambda lib, m, n, p, a, b, c: lib.gemm(*oriented(a, b), c), ["openblas"]),
        oracle=lambda m, n, p, a, b, c: add_product(*oriented(a, b), c),
        flops=flops,
        repeats=min(1 + int(FLOPS_PER_SAMPLE / flops), MAX_REPEATS),
        tolerance=0,
    )


WORKLOADS = [gemm(kind, *shape) for kind, shapes in SHAPES.items() for shape in shapes]
SUITE = Suite(WORKLOADS, geomean=1.0, floor=0.6)
