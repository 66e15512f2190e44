"""What the Python API costs: a call on tiny arrays, and loading a kernel from the cache in a new process."""

from __future__ import annotations

import json
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.builds import output_of
from benchmarks.workload import KERNELS

CALL_LIMIT_US, LOAD_LIMIT_S = 10, 0.5
KINDS = ("compile", "md_hom", "einsum")


def first_call(kind: str) -> Callable[[], object]:
    import mdhcc

    a, b, c = (np.ones((4, 4)) for _ in range(3))
    if kind == "compile":
        call = partial(
            mdhcc.compile(KERNELS / "dense" / "gemm.c", flags=["-DREAL=double", "-DOMP(...)="]).kernel, 4, 4, 4, a, b, c
        )
    elif kind == "md_hom":
        matrices = mdhcc.view(A=lambda i, j, k: (i, k), B=lambda i, j, k: (k, j))
        call = partial(mdhcc.md_hom(np.multiply, ["++", "++", "+"]) @ matrices, a, b)
    else:
        call = partial(mdhcc.einsum, "ik,kj->ij", a, b)
    call()
    return call


def measure(kind: str) -> None:
    """The load includes importing mdhcc, but not NumPy."""
    start = time.perf_counter()
    call = first_call(kind)
    load = time.perf_counter() - start
    print(json.dumps([load, float(np.median(timeit.repeat(call, number=1000, repeat=50))) * 1000]))


def run() -> bool:
    met = True
    for kind in KINDS:
        _, (load, call) = (json.loads(output_of([sys.executable, "-m", __name__, kind], None)) for _ in range(2))
        print(f"{kind:10}a call {call:5.1f} us   a cached load {load:5.2f} s")
        met &= call < CALL_LIMIT_US and load < LOAD_LIMIT_S
    print(f"targets {'met' if met else 'MISSED'}: under {CALL_LIMIT_US} us, and under {LOAD_LIMIT_S} s")
    return met


if __name__ == "__main__":
    measure(sys.argv[1])
