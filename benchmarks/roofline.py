"""The least time in which this machine could do a workload's arithmetic, or pass once over its arrays."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.builds import Workshop, output_of
from benchmarks.workload import Workload


@dataclass(frozen=True)
class Roof:
    operations: float
    """In `float`'s worth of a vector register: one on `double` counts as two, and one on 16 bits as a half."""
    traffic: int
    """The bytes of the inputs and outputs."""
    peak: float = 0
    """Operations a second."""
    bandwidth: float = 0
    """Bytes a second, in reading as many as `traffic`, from whichever cache holds them."""

    @property
    def computing(self) -> float:
        return self.operations / self.peak

    @property
    def reading(self) -> float:
        return self.traffic / self.bandwidth

    @property
    def seconds(self) -> float:
        return max(self.computing, self.reading)


def unmeasured(workload: Workload) -> Roof | None:
    """With no rates yet."""
    if workload.flops is None:
        return None
    arguments = workload.arguments(np.random.default_rng(0))
    arrays = {i: a for i, a in enumerate(arguments) if isinstance(a, np.ndarray) and i not in workload.scratch}
    traffic = sum(array.nbytes for array in arrays.values())
    element = max(array.itemsize for array in arrays.values() if 10 * array.nbytes >= traffic)
    flops = workload.flops(*arguments) if callable(workload.flops) else workload.flops
    return Roof(flops * element / 4, traffic)


def measured(roof: Roof, workshop: Workshop) -> Roof:
    """Each measurement can only raise it, as each round can only lower a time."""
    probe, source = workshop.folder / "probe", Path(__file__).with_suffix(".c")
    if not probe.exists():
        output_of(["gcc", "-O3", "-march=native", "-fopenmp", str(source), "-o", str(probe)], os.environ)
    peak, bandwidth = map(float, output_of([str(probe), str(roof.traffic)], os.environ).split())
    return replace(roof, peak=max(roof.peak, peak), bandwidth=max(roof.bandwidth, bandwidth))
