"""The clocks, which are the same for mdhcc and its peers."""

from __future__ import annotations

import statistics
import time

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from benchmarks.gpu.library import stderr_of
from benchmarks.workload import Call

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
BUDGET_S, MIN_CALLS, MAX_CALLS = 0.1, 3, 31
COPY_BYTES, COPIES = 2**30 if HAS_GPU else 2**26, 8


def wait() -> None:
    if HAS_GPU:
        torch.cuda.synchronize()


def seconds(call: Call) -> float:
    wait()
    start = time.perf_counter()
    call()
    wait()
    return time.perf_counter() - start


def calls_for(seconds_each: float) -> int:
    return max(MIN_CALLS, min(MAX_CALLS, int(BUDGET_S / max(seconds_each, 1e-9))))


def median_seconds(call: Call) -> float:
    first = seconds(call)
    return statistics.median([first, *(seconds(call) for _ in range(calls_for(first) - 1))])


def kernel_durations(action: Call, prefix: str = "") -> list[float]:
    """In the order of their launch. CUPTI sees the kernels of the whole process, not only PyTorch's."""
    if not HAS_GPU:
        action()
        return []
    profiler = profile(activities=[ProfilerActivity.CUDA])

    def profiled() -> None:
        with profiler:
            seconds(action)

    stderr_of(profiled)  # its log would break up the table
    events = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
    kernels = [e for e in events if e.name.startswith(prefix) and not e.name.startswith(("Memcpy", "Memset"))]
    return [event.time_range.elapsed_us() * 1e-6 for event in sorted(kernels, key=lambda e: e.time_range.start)]


def median_call(durations: list[float], kernels_each: int) -> float | None:
    """Calls are counted from the last, since the first may launch other kernels, or escape the profiler."""
    if not 0 < kernels_each <= len(durations):
        return None
    ends = range(len(durations), kernels_each - 1, -kernels_each)
    return statistics.median(sum(durations[end - kernels_each : end]) for end in ends)


def copy_bandwidth() -> float:
    """Bytes read and written in a second by a copy within the device."""
    source = torch.rand(COPY_BYTES // 4, device=DEVICE)
    copy = source.clone()
    return 2 * COPY_BYTES * COPIES / median_seconds(lambda: [copy.copy_(source) for _ in range(COPIES)])
