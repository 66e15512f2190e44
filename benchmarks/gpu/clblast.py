"""Races mdhcc's OpenCL kernels against CLBlast's GEMM, on device 0."""

from __future__ import annotations

import ctypes
import os
import statistics
import time
from collections.abc import Mapping, Sequence
from ctypes import c_float, c_size_t, c_void_p
from functools import partial

import numpy as np
import pyopencl as cl

from benchmarks import scoreboard
from benchmarks.builds import ContenderError, Workshop
from benchmarks.gpu.library import Library, build
from benchmarks.gpu.workloads import Workload
from benchmarks.race import MDHCC, Result
from benchmarks.workload import Call, Suite, aligned, error, noise

RESIDENT_CALLS = {"sgemm-1024": 8, "sgemm-10x500x64": 200}
"""Each workload, and how many of its calls share one round of copies."""
TARGET, TURNS_IN_A_ROUND = 1.0, 3
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


class Clblast:
    """C += A B."""

    def __init__(self, queue: cl.CommandQueue, arrays: Sequence[np.ndarray]) -> None:
        try:
            self.sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
        except OSError as problem:
            raise ContenderError(f"{problem}; install CLBlast (Debian: libclblast1)") from problem
        self.queue, self.arrays = queue, arrays
        self.buffers = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, array.nbytes) for array in arrays]
        (m, k), (_, n), _ = (array.shape for array in arrays)
        a, b, c = (
            (c_void_p(buffer.int_ptr), c_size_t(0), c_size_t(array.shape[1]))
            for buffer, array in zip(self.buffers, arrays, strict=True)
        )
        layout, one = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, *map(c_size_t, (m, n, k))), c_float(1)
        self.arguments = (*layout, one, *a, *b, one, *c, ctypes.pointer(c_void_p(queue.int_ptr)), None)

    def call_resident(self, calls: int) -> None:
        uploads = [
            cl.enqueue_copy(self.queue, buffer, array, is_blocking=False)
            for buffer, array in zip(self.buffers, self.arrays, strict=True)
        ]
        for _ in range(calls):
            if status := self.sgemm(*self.arguments):
                raise ContenderError(f"CLBlastSgemm gives {status}")
        cl.enqueue_copy(self.queue, self.arrays[-1], self.buffers[-1], wait_for=uploads)

    def call(self) -> None:
        self.call_resident(1)


def first_device() -> cl.Device:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return min(devices, key=lambda device: not device.type & cl.device_type.GPU)


def in_turns(calls: Mapping[str, Call], turns: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def race(workshop: Workshop, queue: cl.CommandQueue, workload: Workload, turns: int) -> list[Result]:
    rng, calls = np.random.default_rng(), RESIDENT_CALLS[workload.name]
    arrays = a, b, c = [aligned(noise(rng, *array.shape)) for array in workload.arrays]
    initial, product = c.copy(), a.astype(np.float64) @ b
    path = build(workshop, workload, "opencl", workshop.folder / f"{workload.name}.so")
    Library(path, workload, arrays, traces=True).traced("opencl", 1)
    contenders = {"clblast": Clblast(queue, arrays), MDHCC: Library(path, workload, arrays, traces=False)}
    for name, contender in contenders.items():
        np.copyto(c, initial)
        contender.call()
        contender.call_resident(2)
        if not (worst := error(c, initial + 3 * product)) <= workload.tolerance:
            raise ContenderError(f"{name} gives wrong results, error {worst:.2g}")
    resident = in_turns({name: partial(each.call_resident, calls) for name, each in contenders.items()}, turns)
    end_to_end = in_turns({name: each.call for name, each in contenders.items()}, turns * calls)
    return [
        Result(f"{workload.name} resident", seconds={name: total / calls for name, total in resident.items()}),
        Result(f"{workload.name} copied", seconds=end_to_end),
    ]


def run(workshop: Workshop, workloads: Sequence[Workload], rounds: int) -> bool:
    os.environ["MDH_DEVICES"] = "0"
    queue, results = cl.CommandQueue(cl.Context([first_device()])), []
    print(queue.device.name, flush=True)
    for workload in workloads:
        try:
            measured = race(workshop, queue, workload, rounds * TURNS_IN_A_ROUND)
        except ContenderError as failure:
            measured = [Result(workload.name, failed={MDHCC: str(failure)})]
        for result in measured:
            scoreboard.show(result)
        results += measured
    return scoreboard.verdict(results, Suite(workloads=(), floor=TARGET))
