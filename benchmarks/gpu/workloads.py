"""What runs on a device: the sources, the shapes of their arguments, and the targets."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

SINGLE, DOUBLE, HALF, TF32 = 2e-5, 1e-11, 1e-3, 3e-3
OF_COPY = 0.85
SHRINKAGE = 16
"""`--small` divides a matrix's side by this."""
EXTENTS = {"a": 24, "b": 16, "c": 16, "d": 24, "e": 16, "f": 16, "g": 24}


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: str = "float32"
    values: tuple[float, float] | tuple[int, int] | None = (-1.0, 1.0)
    """A half-open range, of whole numbers if its bounds are `int`. None for an output that is only written."""
    resident: bool = True
    """False if host code touches it."""


@dataclass(frozen=True)
class Workload:
    name: str
    source: str
    """Under `kernels/`. It defines `void kernel(...)`, whose last array is the output."""
    arguments: Sequence[int | Array]
    peer: str
    """Its key in `peers.PEERS`."""
    flops: int
    defines: Mapping[str, object] = field(default_factory=dict)
    tolerance: float = SINGLE
    """Relative to the output's largest magnitude."""
    least_bytes: int | None = None
    """What must pass to and from device memory, where that bounds the speed."""
    target: float | None = None
    """The least share of a copy's bandwidth if there are `least_bytes`; else of the peer's speed."""

    @property
    def arrays(self) -> list[Array]:
        return [argument for argument in self.arguments if isinstance(argument, Array)]


def square(name: str, source: str, n: int, peer: str, operand: Array, result: Array, **more) -> Workload:
    """A product of two matrices of order n."""
    a, c = replace(operand, shape=(n, n)), replace(result, shape=(n, n))
    return Workload(name, source, [n, n, n, a, a, c], peer, 2 * n**3, **more)


def gemm(name: str, n: int, real: str = "float", **more) -> Workload:
    matrix = Array((), {"float": "float32", "double": "float64"}[real])
    return square(name, "dense/gemm.c", n, "gemm", matrix, matrix, defines={"REAL": real}, **more)


def gemm_half(n: int) -> Workload:
    arrays = Array((), "float16"), Array((), "float16", None)
    return square("hgemm-4096", "gpu/gemm_half.c", n, "product", *arrays, tolerance=HALF, target=0.6)


def gemm_tf32(n: int) -> Workload:
    return square("sgemm-tf32", "gpu/gemm_tf32.c", n, "gemm-tf32", Array(()), Array(()), tolerance=TF32)


def gemm_int8(n: int) -> Workload:
    arrays = Array((), "int8", (-128, 128)), Array((), "int32", None)
    return square("igemm-nt", "gpu/gemm_int8.c", n, "product-int8", *arrays, tolerance=0)


def min_plus(n: int) -> Workload:
    return square("min-plus", "dense/min_plus.c", n, "min-plus", Array(()), Array(()), tolerance=1e-7)


def gemm_nt(n: int) -> Workload:
    arguments = [n, n, n, Array((n, n)), n, Array((n, n)), n, Array((n, n), values=None), n]
    return Workload("sgemm-nt", "dense/gemm_nt.c", arguments, "product-nt", 2 * n**3)


def gemm_fixed(m: int, n: int, k: int) -> Workload:
    arguments, defines = [Array((m, k)), Array((k, n)), Array((m, n))], {"M": m, "N": n, "K": k}
    return Workload(f"sgemm-{m}x{n}x{k}", "dense/gemm_fixed.c", arguments, "gemm", 2 * m * n * k, defines, target=1.5)


def gemm_long_k(m: int, n: int, p: int) -> Workload:
    arguments = [m, n, p, Array((p, m)), Array((p, n)), Array((m, n))]
    return Workload("sgemm-long-k", "dense/gemm_long_k.c", arguments, "gemm-tn", 2 * m * n * p, tolerance=2e-4)


def gemm_batched(count: int, n: int) -> Workload:
    arguments = [count, *[Array((count, n, n))] * 3]
    return Workload("sgemm-batched", "dense/gemm_batched.c", arguments, "gemm-batched", 2 * count * n**3, {"N": n})


def gemv(n: int) -> Workload:
    arguments = [n, n, Array((n, n)), Array((n,)), Array((n,), values=None)]
    return Workload("sgemv", "dense/gemv.c", arguments, "gemv", 2 * n * n, least_bytes=4 * n * (n + 2), target=OF_COPY)


def gemv_t(n: int) -> Workload:
    arguments = [n, n, Array((n, n)), Array((n,)), Array((n,))]
    return Workload("sgemv-t", "dense/gemv_t.c", arguments, "gemv-t", 2 * n * n, least_bytes=4 * n * (n + 3))


def dot(n: int) -> Workload:
    # Positive terms, since the error is measured against the one result, which must not be near zero.
    vector = Array((n,), "float64", (0.5, 1.5))
    arguments = [n, vector, vector, Array((1,), "float64", None, resident=False)]
    return Workload("ddot", "dense/dot.c", arguments, "dot", 2 * n, {}, DOUBLE, least_bytes=16 * n, target=OF_COPY)


def jacobi3d(n: int) -> Workload:
    arguments, inside = [n, Array((n, n, n)), Array((n, n, n), values=None)], (n - 2) ** 3
    least = 4 * (2 * inside + 6 * (n - 2) ** 2)  # the faces are read too
    return Workload("jacobi-3d", "dense/jacobi3d.c", arguments, "jacobi", 13 * inside, {}, SINGLE, least, OF_COPY)


def gaussian(n: int) -> Workload:
    arguments = [n, n, Array((1, 1, n, n)), Array((1, 1, 5, 5)), Array((1, 1, n - 4, n - 4), values=None)]
    return Workload("gaussian-4096", "dense/gaussian.c", arguments, "convolution", 50 * (n - 4) ** 2, target=4)


def conv3x3(batch: int, channels: int, n: int) -> Workload:
    image, out = Array((batch, channels, n + 2, n + 2)), Array((batch, channels, n, n), values=None)
    arguments = [batch, channels, channels, n, n, image, Array((channels, channels, 3, 3)), out]
    return Workload("conv-3x3", "dense/conv3x3.c", arguments, "convolution", 18 * batch * (channels * n) ** 2)


def contraction() -> Workload:
    arguments = [Array(tuple(EXTENTS[index] for index in indices)) for indices in ("gdab", "efgc", "abcdef")]
    defines, flops = {f"N{index.upper()}": extent for index, extent in EXTENTS.items()}, 2 * math.prod(EXTENTS.values())
    return Workload("contraction", "dense/contraction.c", arguments, "contraction", flops, defines)


def nearest_centroid(n: int, k: int, dims: int) -> Workload:
    # Small whole numbers: distances are exact in any order, so the winner is beyond dispute, and some tie.
    points, centroids = (Array((count, dims), values=(0, 16)) for count in (n, k))
    arguments = [n, k, dims, points, centroids, Array((n,), "int32", None)]
    return Workload("nearest-centroid", "dense/nearest_centroid.c", arguments, "nearest", 3 * n * k * dims, tolerance=0)


def workloads(small: bool = False) -> dict[str, Workload]:
    """Those with a target come first. The same libraries serve both sizes."""
    s = SHRINKAGE if small else 1
    everything = [
        gemm("sgemm-4096", 4096 // s, target=0.9),
        gemm_half(4096 // s),
        gemm_fixed(10, 500, 64),
        gaussian(4096 // s),
        gemv(16384 // s),
        dot(2**27 // s**2),
        jacobi3d(64 if small else 512),
        gemm("sgemm-1024", 1024 // s),
        gemm_nt(4096 // s),
        gemm("dgemm", 4096 // s, "double", tolerance=DOUBLE),
        gemm_tf32(4096 // s),
        gemm_int8(4096 // s),
        gemv_t(16384 // s),
        gemm_batched(48_000 // s, 16),
        gemm_long_k(6, 20, 480_000 // s),
        conv3x3(16 // s, 64, 56),
        contraction(),
        min_plus(2048 // s),
        nearest_centroid(480_000 // s, 200, 40),
    ]
    return {workload.name: workload for workload in everything}
