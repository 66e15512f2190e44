"""Checks and times the contenders of one workload. `worker` runs this in a process of its own."""

from __future__ import annotations

import math
import signal
import statistics
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.builds import ContenderError
from benchmarks.gpu import peers, timing
from benchmarks.gpu.library import Library, traced_seconds
from benchmarks.gpu.results import Machine, Times
from benchmarks.gpu.workloads import Array, Workload, workloads

POISON = -0x55555555
PEER_SLACK = 8
"""cuDNN's Winograd convolutions round more than the loops do."""


def generated(array: Array) -> Tensor:
    tensor = torch.empty(array.shape, dtype=getattr(torch, array.dtype), device=timing.DEVICE)
    if array.values is None:
        return tensor.fill_(math.nan if tensor.is_floating_point() else POISON)
    return tensor.random_(*array.values) if isinstance(array.values[0], int) else tensor.uniform_(*array.values)


class Trial:
    def __init__(self, workload: Workload) -> None:
        self.workload, self.peer = workload, peers.PEERS[workload.peer]
        self.on_device = [generated(array) for array in workload.arrays]
        self.on_host = [tensor.to("cpu", copy=True) for tensor in self.on_device]
        self.initial_output = self.on_device[-1].clone()
        doubles = [tensor.to(torch.float64, copy=True) for tensor in self.on_device]
        self.expected = (self.peer.in_double or self.peer.run)(*doubles).double()

    def check(self, output: Tensor, slack: float = 1) -> None:
        """Where the reference still holds the poison, so must the output."""
        output, expected = output.to(timing.DEVICE).double(), self.expected
        gaps = (output - expected).abs_().nan_to_num_(math.inf, math.inf)
        gaps.masked_fill_(output.isnan() & expected.isnan(), 0)
        allowed = slack * self.workload.tolerance * expected.abs().nan_to_num_(0).max().item()
        if wrong := (gaps > allowed).sum().item():
            worst = gaps.argmax().item()
            got, wanted = output.flatten()[worst].item(), expected.flatten()[worst].item()
            raise ContenderError(f"{wrong} of {gaps.numel()} results are wrong: [{worst}] is {got}, not {wanted}")

    def time_peer(self) -> Times:
        def run() -> Tensor:
            return self.peer.run(*self.on_device)

        def from_the_host() -> None:
            for array, tensor, values in zip(self.workload.arrays, self.on_device, self.on_host, strict=True):
                if array.values:
                    tensor.copy_(values)
            self.on_host[-1].copy_(run())

        self.check(run(), PEER_SLACK)
        calls, walls = timing.calls_for(timing.seconds(run)), []
        # Each call is awaited, as mdhcc's traced ones are, so that both sides draw power alike.
        durations = timing.kernel_durations(lambda: walls.extend(timing.seconds(run) for _ in range(calls)))
        kernel = timing.median_call(durations, round(len(durations) / calls))
        name, clock = self.peer.library if timing.HAS_GPU else "PyTorch", "profiler" if kernel else "wall"
        return Times(name, kernel or statistics.median(walls), clock, timing.median_seconds(from_the_host))

    def time_library(self, name: str, path: Path, target: str) -> Times:
        arrays, traces = [tensor.numpy() for tensor in self.on_host], []
        library = Library(path, self.workload, arrays, traces=True)
        self.on_host[-1].copy_(self.initial_output)
        [first] = library.traced(target, 1)
        self.check(self.on_host[-1])
        calls = timing.calls_for(traced_seconds(first))
        durations = timing.kernel_durations(lambda: traces.extend(library.traced(target, calls)), "mdh_region")
        events, kernels = statistics.median(map(traced_seconds, traces)), int(traces[-1]["kernels"])
        kernel = timing.median_call(durations, kernels)

        library = Library(path, self.workload, arrays, traces=False)
        self.on_host[-1].copy_(self.initial_output)
        library.call()
        self.check(self.on_host[-1])
        clock = "profiler" if kernel else "events"
        return Times(name, kernel or events, clock, timing.median_seconds(library.call), events, kernels)


@lru_cache(maxsize=1)
def trial(name: str, small: bool) -> Trial:
    peers.configure()
    torch.seed()
    return Trial(workloads(small)[name])


def describe_machine() -> Machine:
    timing.kernel_durations(lambda: torch.ones(1, device=timing.DEVICE))  # the profiler is slow to start
    name = torch.cuda.get_device_name() if timing.HAS_GPU else "the CPU, for want of a GPU"
    return Machine(f"PyTorch {torch.__version__} on {name}", timing.copy_bandwidth(), timing.HAS_GPU)


def time_peer(workload: str, small: bool) -> Times:
    return trial(workload, small).time_peer()


def time_library(workload: str, small: bool, name: str, path: Path, target: str, limit_s: int) -> Times:
    prepared = trial(workload, small)
    signal.alarm(limit_s)  # unhandled, it ends even a process that hangs in C
    try:
        return prepared.time_library(name, path, target)
    finally:
        signal.alarm(0)


def probe() -> None:
    """Fails after a fault in a kernel, which spoils the device for the rest of the process."""
    torch.ones(1, device=timing.DEVICE).item()
