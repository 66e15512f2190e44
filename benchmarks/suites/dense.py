"""Single nests with slots: linear algebra, stencils, contractions and data mining, as in the MDH papers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks.builds import COMPILER_PEERS
from benchmarks.native import C_TYPES
from benchmarks.peers import blas, convolution
from benchmarks.peers.blas import Blas
from benchmarks.workload import KERNELS, Argument, Call, Suite, Workload, aligned, noise

SOURCES = KERNELS / "dense"
SINGLE, DOUBLE = 2e-5, 1e-12
EXTENTS = {"a": 24, "b": 16, "c": 16, "d": 24, "e": 16, "f": 16, "g": 24}
FIELD_VALUES = (2, 12, 31, 90, 400, 1500, 50, 800, 6, 20)
"""How many values each field of a record can take."""


def add_product(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    c += a.astype(np.float64) @ b


def gemm(name: str, m: int, n: int, p: int, dtype: type[np.floating]) -> Workload:
    return Workload(
        name,
        SOURCES / "gemm.c",
        lambda rng: [m, n, p, *(noise(rng, *shape, dtype=dtype) for shape in ((m, p), (p, n), (m, n)))],
        outputs=[5],
        defines={"REAL": C_TYPES[np.dtype(dtype).name]},
        peers=blas.peers(lambda lib, m, n, p, a, b, c: lib.gemm(a, b, c)),
        oracle=lambda m, n, p, a, b, c: add_product(a, b, c),
        flops=2 * m * n * p,
        tolerance=SINGLE if dtype is np.float32 else DOUBLE,
    )


def gemm_nt(m: int, n: int, p: int, lda: int, ldb: int, ldc: int) -> Workload:
    return Workload(
        "sgemm-nt-flat",
        SOURCES / "gemm_nt.c",
        lambda rng: [m, n, p, noise(rng, m, lda), lda, noise(rng, n, ldb), ldb, noise(rng, m, ldc), ldc],
        outputs=[7],
        peers=blas.peers(lambda lib, m, n, p, a, lda, b, ldb, c, ldc: lib.gemm(a[:, :p], b[:, :p].T, c[:, :n], beta=0)),
        flops=2 * m * n * p,
        tolerance=SINGLE,
    )


def gemm_fixed(m: int, n: int, k: int) -> Workload:
    return Workload(
        f"sgemm-{m}x{n}x{k}",
        SOURCES / "gemm_fixed.c",
        lambda rng: [noise(rng, m, k), noise(rng, k, n), noise(rng, m, n)],
        outputs=[2],
        defines={"M": m, "N": n, "K": k},
        peers=blas.peers(Blas.gemm, blas.LIBRARIES + blas.JIT),
        flops=2 * m * n * k,
        tolerance=SINGLE,
    )


def gemm_long_k(m: int, n: int, p: int, pieces: int) -> Workload:
    def split(lib: Blas, m: int, n: int, p: int, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Call:
        """BLAS shares out only the output among its threads; this shares out the sum."""
        partials = aligned(np.zeros((pieces, m, n), c.dtype))
        products = lib.gemm(a.reshape(pieces, -1, m).swapaxes(1, 2), b.reshape(pieces, -1, n), partials, beta=0)
        total = lib.gemv(partials.reshape(pieces, -1).T, np.ones(pieces, c.dtype), c)
        return blas.in_turn(products, total)

    return Workload(
        "sgemm-long-k",
        SOURCES / "gemm_long_k.c",
        lambda rng: [m, n, p, noise(rng, p, m), noise(rng, p, n), noise(rng, m, n)],
        outputs=[5],
        peers=blas.peers(lambda lib, m, n, p, a, b, c: lib.gemm(a.T, b, c)) | blas.peers(split, blas.LOOPS),
        flops=2 * m * n * p,
        tolerance=2e-4,
    )


def gemm_batched(count: int, n: int) -> Workload:
    return Workload(
        "sgemm-batched",
        SOURCES / "gemm_batched.c",
        lambda rng: [count, *(noise(rng, count, n, n) for _ in range(3))],
        outputs=[3],
        defines={"N": n},
        peers=blas.peers(lambda lib, count, a, b, c: lib.gemm(a, b, c), blas.LIBRARIES + blas.LOOPS + blas.JIT),
        flops=2 * count * n**3,
        tolerance=SINGLE,
    )


def gemv(n: int, transposed: bool) -> Workload:
    def job(lib: Blas, m: int, n: int, a: np.ndarray, x: np.ndarray, y: np.ndarray) -> Call:
        return lib.gemv(a.T, x, y) if transposed else lib.gemv(a, x, y, beta=0)

    return Workload(
        "sgemv-t" if transposed else "sgemv",
        SOURCES / ("gemv_t.c" if transposed else "gemv.c"),
        lambda rng: [n, n, noise(rng, n, n), noise(rng, n), noise(rng, n)],
        outputs=[4],
        peers=blas.peers(job),
        flops=2 * n * n,
        tolerance=SINGLE,
    )


def dot(n: int) -> Workload:
    return Workload(
        "ddot",
        SOURCES / "dot.c",
        # Positive terms, since the error is measured against the one result, which must not be near zero.
        lambda rng: [n, rng.uniform(0.5, 1.5, n), rng.uniform(0.5, 1.5, n), np.zeros(1)],
        outputs=[3],
        peers=blas.peers(lambda lib, n, x, y, result: lib.dot(x, y, result)),
        flops=2 * n,
        tolerance=1e-11,
    )


def gaussian(n: int) -> Workload:
    def arguments(rng: Generator) -> Sequence[Argument]:
        bell = np.exp(-(np.arange(-2, 3) ** 2) / (2 * rng.uniform(1, 1.5, (2, 1)) ** 2))
        weights = np.outer(*bell)
        return [n, n, noise(rng, n, n), (weights / weights.sum()).astype(np.float32), noise(rng, n - 4, n - 4)]

    return Workload(
        f"gaussian-{n}",
        SOURCES / "gaussian.c",
        arguments,
        outputs=[4],
        peers=convolution.peers(lambda h, w, *planes: tuple(x.reshape(1, 1, *x.shape) for x in planes)),
        flops=50 * (n - 4) ** 2,
        tolerance=SINGLE,
    )


def jacobi3d(n: int) -> Workload:
    return Workload(
        "jacobi-3d",
        SOURCES / "jacobi3d.c",
        lambda rng: [n, noise(rng, n, n, n), noise(rng, n, n, n)],
        outputs=[2],
        flops=13 * (n - 2) ** 3,
        tolerance=SINGLE,
    )


def conv3x3(channels: int, n: int) -> Workload:
    shapes = ((1, channels, n + 2, n + 2), (channels, channels, 3, 3), (1, channels, n, n))
    return Workload(
        "conv-3x3",
        SOURCES / "conv3x3.c",
        lambda rng: [1, channels, channels, n, n, *(noise(rng, *shape) for shape in shapes)],
        outputs=[7],
        peers=convolution.peers(lambda *arguments: arguments[-3:]),
        flops=18 * (channels * n) ** 2,
        tolerance=SINGLE,
    )


def contraction() -> Workload:
    def job(lib: Blas, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> Call:
        """Transposes only the small inputs: then each out[a, b, c] is a plain product, (d, g) by (g, ef)."""
        a, b, c, d, e, f, g = EXTENTS.values()
        abdg, fill_left = blas.repack(np.einsum("gdab->abdg", left))
        cgef, fill_right = blas.repack(np.einsum("efgc->cgef", right))
        products = lib.gemm(abdg.reshape(a, b, 1, d, g), cgef.reshape(c, g, e * f), out.reshape(a, b, c, d, e * f))
        return blas.in_turn(fill_left, fill_right, products)

    return Workload(
        "contraction",
        SOURCES / "contraction.c",
        lambda rng: [noise(rng, *(EXTENTS[index] for index in indices)) for indices in ("gdab", "efgc", "abcdef")],
        outputs=[2],
        defines={f"N{index.upper()}": extent for index, extent in EXTENTS.items()},
        peers=blas.peers(job, blas.LIBRARIES + blas.LOOPS + blas.JIT),
        flops=2 * math.prod(EXTENTS.values()),
        tolerance=SINGLE,
    )


def record_linkage(n: int, m: int) -> Workload:
    def arguments(rng: Generator) -> Sequence[Argument]:
        def strangers(count: int) -> np.ndarray:
            return rng.integers(0, FIELD_VALUES, (count, len(FIELD_VALUES)), np.int32)

        stored = strangers(m)[rng.integers(0, m, m)]  # Drawn with replacement, so that many best matches tie.
        fresh = stored[rng.integers(0, m, n)]
        fresh = np.where(rng.random(fresh.shape) < 0.3, strangers(n), fresh)
        chance = 1 / np.array(FIELD_VALUES)
        # Log odds in sixteenths: their sums are exact in any order, so the winner is beyond dispute.
        agree, differ = (np.round(16 * np.log2([0.9 / chance, 0.1 / (1 - chance)])) / 16).astype(np.float32)
        return [n, m, fresh, stored, agree, differ, np.zeros(n, np.float32), np.full(n, -1, np.int32)]

    source = SOURCES / "record_linkage.c"
    fields = len(FIELD_VALUES)
    return Workload(
        "record-linkage", source, arguments, [6, 7], {"FIELDS": fields}, flops=(3 * fields + 2) * n * m, tolerance=0
    )


def min_plus(m: int, n: int, p: int) -> Workload:
    def arguments(rng: Generator) -> Sequence[Argument]:
        return [m, n, p, 1 + np.abs(noise(rng, m, p)), 1 + np.abs(noise(rng, p, n)), 2 + np.abs(noise(rng, m, n))]

    return Workload("min-plus", SOURCES / "min_plus.c", arguments, [5], flops=2 * m * n * p, tolerance=0)


def nearest_centroid(n: int, k: int, dims: int, block: int) -> Workload:
    def arguments(rng: Generator) -> Sequence[Argument]:
        # Small whole numbers: distances are exact in any order, so the winner is beyond dispute, and some tie.
        points, centroids = (rng.integers(0, 16, (count, dims)).astype(np.float32) for count in (n, k))
        return [n, k, dims, points, centroids, np.full(n, -1, np.int32)]

    def job(lib: Blas, n: int, k: int, dims: int, points: np.ndarray, centres: np.ndarray, label: np.ndarray) -> Call:
        """As k-means libraries do: minimises |c|^2 - 2 x.c, for one cache-sized block of points at a time."""
        norms, scores = np.zeros(k, np.float32), aligned(np.zeros((block, k), np.float32))
        calls: list[Call] = [partial(np.einsum, "cd,cd->c", centres, centres, out=norms)]
        for some, labels in zip(points.reshape(-1, block, dims), label.reshape(-1, block), strict=True):
            calls.append(partial(np.copyto, scores, norms))
            calls.append(lib.gemm(some, centres.T, scores, alpha=-2))
            calls.append(partial(np.argmin, scores, axis=1, out=labels))
        return blas.in_turn(*calls)

    source = SOURCES / "nearest_centroid.c"
    return Workload("nearest-centroid", source, arguments, [5], peers=blas.peers(job), flops=3 * n * k * dims)


WORKLOADS = [
    gemm("sgemm-1024", 1024, 1024, 1024, np.float32),
    gemm("dgemm", 1000, 1100, 900, np.float64),
    gemm_nt(900, 1100, 700, lda=712, ldb=730, ldc=1111),
    gemm_fixed(10, 500, 64),
    gemm_long_k(6, 20, 480_000, pieces=480),
    gemm_batched(8000, 12),
    gemv(4096, transposed=False),
    gemv(4096, transposed=True),
    dot(2**24),
    gaussian(4096),
    gaussian(224),
    jacobi3d(256),
    conv3x3(64, 56),
    contraction(),
    record_linkage(1000, 2**15),
    min_plus(800, 900, 700),
    nearest_centroid(60_000, 200, 40, block=2000),
]
SUITE = Suite(WORKLOADS, geomean=1.4, floor=0.9, compilers=COMPILER_PEERS)
