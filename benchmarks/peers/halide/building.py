"""Schedules a Halide pipeline, and compiles it ahead of time for this processor."""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import halide as hl
import numpy as np

from benchmarks.builds import ROOT
from benchmarks.peers.halide import designs

CACHE = ROOT / "build" / "halide"
"""Autoscheduling takes minutes, so the libraries outlast a run."""
ELEMENT_TYPES = {"i": hl.Int, "u": hl.UInt, "f": hl.Float}


def extents(array: np.ndarray) -> list[hl.Range]:
    return [hl.Range(0, extent) for extent in reversed(array.shape)]


def parameter(name: str, array: np.ndarray) -> hl.ImageParam:
    image = hl.ImageParam(ELEMENT_TYPES[array.dtype.kind](8 * array.itemsize), array.ndim, name)
    image.set_estimates(extents(array))
    return image


def compile_object(name: str, autoscheduler: str | None, arrays: Sequence[np.ndarray], path: Path) -> None:
    """Sizes stay run-time values, as they are for the C kernels. An autoscheduler gets the true ones as estimates."""
    inputs = [parameter(f"input{number}", array) for number, array in enumerate(arrays[:-1])]
    output, schedule_by_hand = getattr(designs, name)(*inputs)
    output.set_estimates(extents(arrays[-1]))
    for axis in range(output.dimensions()):
        output.output_buffer().dim(axis).set_min(0)

    pipeline, target = hl.Pipeline(output), hl.get_host_target()
    if autoscheduler:
        hl.load_plugin(str(next(Path(hl.install_dir()).glob(f"lib*/libautoschedule_{autoscheduler.lower()}.so"))))
        parameters = hl.AutoschedulerParams(autoscheduler, {"parallelism": os.environ["HL_NUM_THREADS"]})
        pipeline.apply_autoscheduler(target, parameters)
    else:
        schedule_by_hand()
    pipeline.compile_to_object(str(path), inputs, "pipeline", target)


def library(name: str, autoscheduler: str | None, arrays: Sequence[np.ndarray]) -> Path:
    """A shared library that defines `pipeline`, for inputs and an output like these."""
    sources = [Path(file).read_text() for file in (__file__, designs.__file__)]
    setting = version("halide"), str(hl.get_host_target()), os.environ["HL_NUM_THREADS"]
    recipe = repr((sources, setting, [(array.dtype, array.shape) for array in arrays]))
    path = CACHE / f"{name}-{autoscheduler or 'manual'}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        code = path.with_suffix(".o")
        compile_object(name, autoscheduler, arrays, code)
        subprocess.run(["gcc", "-shared", code, "-o", path, "-lpthread", "-ldl", "-lm"], check=True)
    return path
