"""Image and network pipelines, one nest for each stage, at run-time sizes. The rival is Halide."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from benchmarks.builds import COMPILER_PEERS
from benchmarks.peers import convolution, halide
from benchmarks.workload import KERNELS, Argument, Peer, Suite, Workload, noise

H, W = 1536, 2560

Arguments = Sequence[Argument]


def picture(rng: Generator, *shape: int) -> np.ndarray:
    """Values in [0, 1): flat patches with sharp edges, under a ramp and some noise."""
    *planes, h, w = shape
    patches = rng.random((*planes, h // 37 + 1, w // 53 + 1), np.float32).repeat(37, -2).repeat(53, -1)
    return 0.7 * patches[..., :h, :w] + np.linspace(0, 0.19, w, dtype=np.float32) + 0.1 * rng.random(shape, np.float32)


def unset(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """An output or an intermediate, filled so that reading it before writing it spoils the results."""
    return np.broadcast_to(np.array(np.nan if np.dtype(dtype).kind == "f" else 113, dtype), shape)


def bell(taps: int, sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / sigma) ** 2)
    return (weights / weights.sum()).astype(np.float32)


def box_blur(rng: Generator, h: int = H, w: int = W) -> Arguments:
    image = (picture(rng, h + 2, w + 2) * 65535).astype(np.uint16)
    return [h, w, image, unset(h, w, dtype=np.uint16), unset(h + 2, w, dtype=np.uint16)]


def unsharp(rng: Generator, h: int = H, w: int = W) -> Arguments:
    temps = unset(3, h, w + 6), unset(3, h, w), unset(3, h, w)
    return [h, w, picture(rng, 3, h + 6, w + 6), bell(7, 1.5), unset(3, h, w), *temps]


def harris(rng: Generator, h: int = H, w: int = W) -> Arguments:
    return [h, w, picture(rng, h + 4, w + 4), unset(h, w), *[unset(h + 2, w + 2)] * 5, *[unset(h, w)] * 5]


def bilateral_grid(rng: Generator, h: int = H, w: int = W) -> Arguments:
    margins = (6, 6, 5), (6, 6, 1), (6, 2, 1), (2, 2, 1)
    grids = [unset(h // 8 + rows, w // 8 + columns, 8 + bins, 2) for rows, columns, bins in margins]
    return [h, w, picture(rng, h, w), unset(h, w), *grids]


def pyramid_blend(rng: Generator, h: int = H, w: int = W) -> Arguments:
    levels = [unset(h >> level, w >> level) for level in range(5)]
    return [h, w, *picture(rng, 3, h, w), unset(h, w), *levels[1:] * 4, *levels[:-1]]


def camera(rng: Generator, h: int = H, w: int = W) -> Arguments:
    red, mosaic, blue = picture(rng, 3, h + 8, w + 8)
    mosaic[::2, ::2], mosaic[1::2, 1::2] = red[::2, ::2], blue[1::2, 1::2]
    raw = (mosaic * 1023).astype(np.int16)
    raw.flat[rng.integers(raw.size, size=raw.size // 1000)] = 1023  # hot pixels
    matrix = np.array([[410, -115, -39], [-62, 371, -53], [8, -131, 379]], np.int16)
    curve = (255 * np.linspace(0, 1, 1024) ** (1 / 2.2)).round().astype(np.uint8)
    shapes = (h + 4, w + 4), (h + 2, w + 2), (h + 2, w + 2), (h, w), (h, w), (3, h, w)
    temps = [unset(*shape, dtype=np.int16) for shape in shapes]
    return [h, w, raw, matrix, curve, unset(3, h, w, dtype=np.uint8), *temps]


def quant_conv_relu(rng: Generator, h: int = H, w: int = W) -> Arguments:
    image, weight = 2.6 * picture(rng, h, w) - 1.3, rng.integers(-127, 128, (5, 5), np.int8)
    return [h, w, image, weight, unset(h - 4, w - 4, dtype=np.int32), unset(h, w, dtype=np.int8)]


def conv_bn_relu_pool(rng: Generator, h: int = 112, w: int = 112, n: int = 4, ci: int = 32, co: int = 64) -> Arguments:
    image, weight = noise(rng, n, h + 2, w + 2, ci), 0.2 * noise(rng, 3, 3, ci, co)
    spans = (-0.5, 0.5), (0.5, 2), (-1.5, 1.5), (-0.5, 0.5)
    statistics = [rng.uniform(low, high, co).astype(np.float32) for low, high in spans]
    return [n, h, w, ci, co, image, weight, *statistics, unset(n, h // 2, w // 2, co), *[unset(n, h, w, co)] * 3]


def pipeline(
    arguments: Callable[[Generator], Arguments],
    *,
    sizes: int = 2,
    inputs: int = 1,
    temps: int,
    flops: float,
    without: Collection[str] = (),
    **libraries: Peer,
) -> Workload:
    """A kernel that takes its sizes, inputs, output and intermediates, in that order.

    Its file and its Halide function have the name of the function that makes its arguments.
    """
    name, output = arguments.__name__, sizes + inputs
    return Workload(
        name.replace("_", "-"),
        KERNELS / "pipelines" / f"{name}.c",
        arguments,
        outputs=[output],
        scratch=range(output + 1, output + 1 + temps),
        peers=halide.peers(name, slice(sizes, output + 1), without) | libraries,
        flops=flops,
        tolerance=1e-5,
    )


WORKLOADS = [
    pipeline(box_blur, temps=1, flops=6 * H * W),
    pipeline(unsharp, inputs=2, temps=3, flops=3 * 34 * H * W),
    pipeline(harris, temps=10, flops=48 * H * W),
    pipeline(bilateral_grid, temps=4, flops=55 * H * W),
    # Adams2019 searches for more than 90 s.
    pipeline(pyramid_blend, inputs=3, temps=20, flops=70 * H * W, without=["halide-adams"]),
    pipeline(camera, inputs=3, temps=6, flops=52 * H * W),
    pipeline(quant_conv_relu, inputs=2, temps=1, flops=56 * H * W),
    pipeline(
        conv_bn_relu_pool,
        sizes=5,
        inputs=6,
        temps=3,
        flops=4 * 112**2 * 64 * (18 * 32 + 5),
        torch=convolution.network_block,
    ),
]
SUITE = Suite(WORKLOADS, geomean=1.15, floor=0.9, compilers=COMPILER_PEERS, compile_limit_s=15)
