"""What a user of PyTorch would call instead. Each takes a workload's arrays, and returns the output."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

JACOBI_WEIGHTS = {
    (-1, 0, 0): 0.10,
    (1, 0, 0): 0.11,
    (0, -1, 0): 0.12,
    (0, 1, 0): 0.13,
    (0, 0, -1): 0.14,
    (0, 0, 1): 0.15,
}
MIN_PLUS_STEP = 64


@dataclass(frozen=True)
class Peer:
    library: str
    run: Callable[..., Tensor]
    in_double: Callable[..., Tensor] | None = None
    """For the reference, if `run` takes no float64."""


def configure() -> None:
    """Full precision, and the fastest algorithm that cuDNN can find."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True


@contextmanager
def setting(owner: object, name: str, value: bool) -> Iterator[None]:
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, not value)


def gemm_tf32(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    with setting(torch.backends.cuda.matmul, "allow_tf32", True):
        return c.addmm_(a, b)


def convolution(image: Tensor, weights: Tensor, _: Tensor) -> Tensor:
    return torch.nn.functional.conv2d(image, weights)


def convolution_in_double(*arrays: Tensor) -> Tensor:
    with setting(torch.backends.cudnn, "enabled", False):  # its search takes seconds
        return convolution(*arrays)


def jacobi(cube: Tensor, out: Tensor) -> Tensor:
    def shifted(*offsets: int) -> Tensor:
        return cube[tuple(slice(1 + offset, len(cube) - 1 + offset) for offset in offsets)]

    inside = torch.mul(shifted(0, 0, 0), 0.25, out=out[1:-1, 1:-1, 1:-1])
    for offsets, weight in JACOBI_WEIGHTS.items():
        inside.add_(shifted(*offsets), alpha=weight)
    return out


def min_plus(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    for columns, rows in zip(a.split(MIN_PLUS_STEP, 1), b.split(MIN_PLUS_STEP), strict=True):
        torch.minimum(c, (columns[:, :, None] + rows).amin(1), out=c)
    return c


def nearest(points: Tensor, centres: Tensor, _: Tensor) -> Tensor:
    """As k-means libraries do: minimises |c|^2 - 2 x.c."""
    return torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1).int()


PEERS = {
    "gemm": Peer("cuBLAS", lambda a, b, c: c.addmm_(a, b)),
    "gemm-tn": Peer("cuBLAS", lambda a, b, c: c.addmm_(a.T, b)),
    "gemm-tf32": Peer("cuBLAS", gemm_tf32),
    "gemm-batched": Peer("cuBLAS", lambda a, b, c: c.baddbmm_(a, b)),
    "product": Peer("cuBLAS", lambda a, b, _: a @ b),
    "product-nt": Peer("cuBLAS", lambda a, b, _: a @ b.T),
    "product-int8": Peer("cuBLAS", lambda a, b, _: torch._int_mm(a, b.T), lambda a, b, _: a @ b.T),
    "gemv": Peer("cuBLAS", lambda a, x, _: torch.mv(a, x)),
    "gemv-t": Peer("cuBLAS", lambda a, x, y: y.addmv_(a.T, x)),
    "dot": Peer("cuBLAS", lambda x, y, _: torch.dot(x, y).reshape(1)),
    "convolution": Peer("cuDNN", convolution, convolution_in_double),
    "contraction": Peer("PyTorch", lambda left, right, c: c.add_(torch.einsum("gdab,efgc->abcdef", left, right))),
    "jacobi": Peer("PyTorch", jacobi),
    "min-plus": Peer("PyTorch", min_plus),
    "nearest": Peer("PyTorch", nearest),
}
