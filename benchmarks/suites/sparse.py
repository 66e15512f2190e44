"""Loops over compressed storage: bounds read from memory, and indirect subscripts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.builds import COMPILER_PEERS
from benchmarks.patterns import Pattern, mesh, power_law, ragged, scattered, scipy_csr, starts
from benchmarks.peers import mkl_sparse
from benchmarks.workload import KERNELS, Argument, Call, Suite, Workload, noise

SOURCES = KERNELS / "sparse"


def per_entry(operations: int, of: int) -> Callable[..., float]:
    """Counts so many for each element of the argument at that position."""
    return lambda *arguments: operations * len(arguments[of])


def spmv(name: str, pattern: Callable[[np.random.Generator], Pattern], schedule: str) -> Workload:
    def arguments(rng: np.random.Generator) -> list[Argument]:
        pos, col = pattern(rng)
        m = len(pos) - 1
        return [
            m,
            pos,
            col,
            noise(rng, len(col), dtype=np.float64),
            noise(rng, m, dtype=np.float64),
            np.full(m, np.nan),
        ]

    def mkl(arguments: Sequence[Any]) -> Call:
        *matrix, x, y = arguments
        return mkl_sparse.Matrix(*matrix).mv(x, y)

    def scipy(arguments: Sequence[Any]) -> Call:
        *matrix, x, y = arguments
        a = scipy_csr(*matrix)
        return lambda: np.copyto(y, a @ x)

    peers = {"scipy": scipy, **mkl_sparse.where_available(mkl)}
    return Workload(
        name,
        SOURCES / "spmv.c",
        arguments,
        [5],
        {"SCHEDULE": schedule},
        peers,
        flops=per_entry(2, of=2),
        tolerance=1e-12,
    )


def spmv_transposed() -> Workload:
    m, n = 400_000, 100_000

    def arguments(rng: np.random.Generator) -> list[Argument]:
        pos, col = ragged(rng, m, n, 12)
        return [m, n, pos, col, *(noise(rng, size, dtype=np.float64) for size in (len(col), m, n))]

    def mkl(arguments: Sequence[Any]) -> Call:
        _, *matrix, x, y = arguments
        return mkl_sparse.Matrix(*matrix).mv(x, y, beta=1, operation=mkl_sparse.TRANSPOSED)

    def scipy(arguments: Sequence[Any]) -> Call:
        _, *matrix, x, y = arguments
        transposed = scipy_csr(*matrix).T
        return lambda: np.add(y, transposed @ x, out=y)

    peers = {"scipy": scipy, **mkl_sparse.where_available(mkl)}
    return Workload(
        "spmv-transposed",
        SOURCES / "spmv_transposed.c",
        arguments,
        [6],
        peers=peers,
        flops=per_entry(2, of=3),
        tolerance=1e-12,
    )


def spmm() -> Workload:
    m, n, p = 60_000, 20_000, 64

    def arguments(rng: np.random.Generator) -> list[Argument]:
        pos, col = ragged(rng, m, n, 32)
        return [m, n, p, pos, col, noise(rng, len(col)), noise(rng, n, p), noise(rng, m, p)]

    def mkl(arguments: Sequence[Any]) -> Call:
        *matrix, b, c = arguments[3:]
        return mkl_sparse.Matrix(n, *matrix).mm(b, c)

    def scipy(arguments: Sequence[Any]) -> Call:
        *matrix, b, c = arguments[3:]
        a = scipy_csr(n, *matrix)
        return lambda: np.add(c, a @ b, out=c)

    peers = {"scipy": scipy, **mkl_sparse.where_available(mkl)}
    return Workload(
        "spmm", SOURCES / "spmm.c", arguments, [7], peers=peers, flops=per_entry(2 * p, of=4), tolerance=1e-5
    )


def sddmm() -> Workload:
    m, n, p = 60_000, 20_000, 64

    def arguments(rng: np.random.Generator) -> list[Argument]:
        pos, col = ragged(rng, m, n, 32)
        out = np.full(len(col), np.nan, np.float32)
        return [m, n, p, pos, col, noise(rng, len(col)), noise(rng, m, p), noise(rng, n, p), out]

    def torch_peer(arguments: Sequence[Any]) -> Call:
        import torch

        pos, col, val, u, v, out = map(torch.from_numpy, arguments[3:])
        a = torch.sparse_csr_tensor(pos, col, val, (m, n), check_invariants=True)
        return lambda: torch.mul(torch.sparse.sampled_addmm(a, u, v.T, beta=0).values(), val, out=out)

    return Workload(
        "sddmm",
        SOURCES / "sddmm.c",
        arguments,
        [8],
        peers={"torch": torch_peer},
        flops=per_entry(2 * p, of=4),
        tolerance=1e-5,
    )


def sparse_conv() -> Workload:
    batch, side, channels, density = 8, 56, 128, 0.1
    image_shape = (channels, side + 2, side + 2)

    def arguments(rng: np.random.Generator) -> list[Argument]:
        kept = rng.random((channels, channels, 3, 3)) < density
        offset = np.ravel_multi_index(kept.nonzero()[1:], image_shape).astype(np.int32)
        weights = [starts(kept.sum((1, 2, 3))), offset, noise(rng, len(offset)), noise(rng, channels)]
        out = np.full((batch, channels, side, side), np.nan, np.float32)
        return [batch, side, side, channels, channels, *weights, noise(rng, batch, *image_shape), out]

    def torch_dense(arguments: Sequence[Any]) -> Call:
        import torch

        pos, offset, val = arguments[5:8]
        dense = np.zeros((channels, channels, 3, 3), np.float32)
        dense[np.repeat(np.arange(channels), np.diff(pos)), *np.unravel_index(offset, image_shape)] = val
        weight, bias, image, out = map(torch.from_numpy, (dense, *arguments[8:]))
        return lambda: out.copy_(torch.nn.functional.conv2d(image, weight, bias))

    peers = {"torch-dense": torch_dense}
    return Workload(
        "sparse-conv",
        SOURCES / "sparse_conv.c",
        arguments,
        [10],
        peers=peers,
        flops=per_entry(2 * batch * side**2, of=6),
        tolerance=1e-5,
    )


def mttkrp() -> Workload:
    (ni, nj, nk), rank = (12_000, 9_000, 28_000), 32

    def arguments(rng: np.random.Generator) -> list[Argument]:
        crd_i = np.flatnonzero(rng.random(ni) < 0.8).astype(np.int32)
        pos_j, crd_j = scattered(rng, rng.geometric(1 / 40, len(crd_i)), nj)
        pos_k, crd_k = scattered(rng, rng.geometric(1 / 8, len(crd_j)), nk, skew=2)
        tensor = [crd_i, pos_j, crd_j, pos_k, crd_k, noise(rng, len(crd_k))]
        return [len(crd_i), rank, *tensor, *(noise(rng, rows, rank) for rows in (nj, nk, ni))]

    return Workload("mttkrp", SOURCES / "mttkrp.c", arguments, [10], flops=per_entry(3 * rank, of=7), tolerance=2e-5)


def histogram() -> Workload:
    n, bins = 2**24, 1024

    def arguments(rng: np.random.Generator) -> list[Argument]:
        """Like the pixels of an overexposed picture: a bell of keys, and stretches of the largest."""
        key = rng.integers(0, bins // 2, (2, n), np.uint16).sum(0, np.uint16)
        key.reshape(-1, 64)[rng.random(n // 64) < 0.2] = bins - 1
        return [n, bins, key, rng.integers(0, 100, bins, np.int32)]

    def numpy_peer(arguments: Sequence[Any]) -> Call:
        key, count = arguments[2:]
        return lambda: np.add(count, np.bincount(key, minlength=bins), out=count)

    return Workload("histogram", SOURCES / "histogram.c", arguments, [3], peers={"numpy": numpy_peer}, flops=n)


WORKLOADS = [
    spmv("spmv-mesh", lambda _: mesh(64), "static"),
    spmv("spmv-power-law", lambda rng: power_law(rng, 500_000, 10), "dynamic,256"),
    spmv_transposed(),
    spmm(),
    sddmm(),
    sparse_conv(),
    mttkrp(),
    histogram(),
]
SUITE = Suite(WORKLOADS, geomean=1.35, floor=0.95, compilers=COMPILER_PEERS)
