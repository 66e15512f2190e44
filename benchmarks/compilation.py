"""Measures the time and memory that mdhcc takes to compile each kernel, with an empty cache."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from benchmarks.builds import Workshop, build_command
from benchmarks.workload import Workload

LIMIT_S, PORTABLE_LIMIT_S, LIMIT_MB = 5, 10, 500


def cost(workshop: Workshop, workload: Workload) -> tuple[int, float, float]:
    """The exit status, the seconds, and the megabytes of the largest process, the host compiler's included."""
    command = [*build_command(workshop.mdhcc, workload), "-o", str(workshop.folder / f"{workload.name}.so")]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, workshop.cold_environment()), 0)
    return status, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def run(workshop: Workshop, workloads: Sequence[Workload], rounds: int) -> bool:
    met, limit = True, LIMIT_S if any(flag.startswith("-march") for flag in workshop.mdhcc) else PORTABLE_LIMIT_S
    for workload in workloads:
        status, seconds, megabytes = min(cost(workshop, workload) for _ in range(rounds))
        remark = "  FAILED" if status else "" if seconds < limit and megabytes < LIMIT_MB else "  OVER"
        print(f"{workload.name:26}{seconds:6.2f} s{megabytes:6.0f} MB{remark}", flush=True)
        met &= not remark
    print(f"targets {'met' if met else 'MISSED'}: each under {limit} s and {LIMIT_MB} MB")
    return met
