"""Checks mdhcc at its extremes: the memory that a huge image takes, and the time to compile much code."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import growth, native
from benchmarks.builds import REFERENCE, ContenderError, Workshop, build_command, output_of
from benchmarks.suites import pipelines
from benchmarks.suites.pipelines import picture, unset
from benchmarks.workload import KERNELS, Argument, Workload, error, working_copy

SIDE, BAND, MEMORY_LIMIT = 8000, 250, 1.1
LIMIT_S = 60
TONES, CURVE_STEPS, LEVELS, LUMA = 8, 256, 10, (0.299, 0.587, 0.114)
"""As in local_laplacian.c."""


def output(library: str, workload: Workload, arguments: Sequence[Argument]) -> np.ndarray:
    arguments = working_copy(arguments)
    native.kernel(library, arguments)()
    [position] = workload.outputs
    return arguments[position]


def check(result: np.ndarray, expected: np.ndarray, workload: Workload) -> None:
    if (found := error(result, expected)) > workload.tolerance:
        raise ContenderError(f"wrong results, error {found:.2g}")


def harris_memory(workshop: Workshop) -> tuple[bool, str]:
    workload, program = pipelines.SUITE.workload("harris"), str(workshop.folder / "harris")
    sources = KERNELS / "scale" / "harris_main.c", workload.source
    output_of([*workshop.mdhcc, *map(str, sources), "-o", program], workshop.cold_environment())
    rng = np.random.default_rng()
    image = picture(rng, SIDE + 4, SIDE + 4)
    done = subprocess.run([program, str(SIDE)], input=image.tobytes(), capture_output=True)
    if done.returncode:
        raise ContenderError(f"exit {done.returncode}")

    # In bands, since the loops as written would fill ten more such images.
    result = np.frombuffer(done.stdout, np.float32).reshape(SIDE, SIDE)
    as_written = partial(output, workshop.library("reference", REFERENCE, workload), workload)
    h, w, _, *others = pipelines.harris(rng, BAND, SIDE)
    for top in range(0, SIDE, BAND):
        check(result[top : top + BAND], as_written([h, w, image[top : top + BAND + 4], *others]), workload)

    peak, needed = 1024 * int(done.stderr.split()[-2]), image.nbytes + result.nbytes
    figures = f"{peak / 1e6:.0f} MB at its peak, {peak / needed:.3f} times the input plus the output"
    return peak <= MEMORY_LIMIT * needed, f"{figures} (at most {MEMORY_LIMIT})"


def pyramids(h: int, w: int) -> Iterator[np.ndarray]:
    """The local Laplacian filter's intermediates, level by level."""
    for level in range(LEVELS):
        half = (h + 1) // 2
        image, stack, flat, flats = unset(h, w), unset(TONES, h, w), unset(half, w), unset(TONES, half, w)
        yield from (image, stack, image)
        if level < LEVELS - 1:
            yield from (flat, flats, flats, stack, stack, image, flat, image)
        h, w = half, (w + 1) // 2


def laplacian_arguments(rng: Generator, h: int = 773, w: int = 1031) -> Sequence[Argument]:
    """Each pixel's brightness lies midway between two steps of the curve, so that rounding cannot pick another."""
    image, steps = picture(rng, 3, h, w), CURVE_STEPS * (TONES - 1)
    image += (0.5 - steps * np.tensordot(LUMA, image, 1) % 1) / steps
    alpha, beta = np.float32(1 / (TONES - 1)), np.float32(0.8)
    return [h, w, alpha, beta, image, unset(3, h, w), unset(2 * steps + 1), *pyramids(h, w)]


def local_laplacian(workshop: Workshop) -> tuple[bool, str]:
    source = KERNELS / "pipelines" / "local_laplacian.c"
    workload = Workload("local-laplacian", source, laplacian_arguments, outputs=[5])
    arguments = workload.arguments(np.random.default_rng())
    libraries = workshop.library("mdhcc", workshop.mdhcc, workload), workshop.library("reference", REFERENCE, workload)
    check(*(output(library, workload, arguments) for library in libraries), workload)
    seconds = workshop.build_seconds[build_command(workshop.mdhcc, workload)]
    return seconds < LIMIT_S, f"compiled in {seconds:.1f} s (under {LIMIT_S})"


CHECKS = {"harris-memory": harris_memory, "local-laplacian": local_laplacian, **growth.CHECKS}


def run(workshop: Workshop, names: Sequence[str]) -> bool:
    all_met = True
    for name in names:
        try:
            met, figures = CHECKS[name](workshop)
        except ContenderError as failure:
            met, figures = False, f"failed: {failure}"
        print(f"{name:26}{figures}: target {'met' if met else 'MISSED'}", flush=True)
        all_met &= met
    return all_met
