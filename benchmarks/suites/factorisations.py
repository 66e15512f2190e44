"""LU and Cholesky in the loop orders of the textbooks, against OpenBLAS's LAPACK."""

from __future__ import annotations

from benchmarks.matrices import dominant, positive_definite
from benchmarks.peers import lapack
from benchmarks.workload import KERNELS, Suite, Workload

N = 2000
TOLERANCE = 1e-13
"""Tight, since the multipliers in L are N² times smaller than the diagonal that errors are measured against."""


def lu(order: str, source: str) -> Workload:
    return Workload(
        f"lu-{order}",
        KERNELS / source,
        lambda rng: [N, dominant(rng, N)],
        outputs=[1],
        peers={"dgetrf": lapack.lu},
        column_major=["dgetrf"],
        flops=2 * N**3 / 3,
        tolerance=TOLERANCE,
    )


def cholesky(order: str, source: str) -> Workload:
    return Workload(
        f"cholesky-{order}",
        KERNELS / source,
        lambda rng: [N, positive_definite(rng, N)],
        outputs=[1],
        peers={"dpotrf-lower": lapack.cholesky_lower, "dpotrf-upper": lapack.cholesky_upper},
        column_major=["dpotrf-lower"],
        flops=N**3 / 3,
        tolerance=TOLERANCE,
    )


WORKLOADS = [
    lu("elimination", "loops/lu.c"),
    lu("two-sweeps", "factorisations/lu_two_sweeps.c"),
    lu("ikj", "factorisations/lu_ikj.c"),
    lu("by-rows", "polybench/lu.c"),
    lu("doolittle", "factorisations/lu_doolittle.c"),
    cholesky("by-columns", "loops/cholesky.c"),
    cholesky("by-rows", "polybench/cholesky.c"),
    cholesky("outer-products", "factorisations/cholesky_outer_products.c"),
]
SUITE = Suite(WORKLOADS, floor=0.7)
