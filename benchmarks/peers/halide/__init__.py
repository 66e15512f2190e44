"""Halide as a peer, once for each way to schedule a pipeline."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Sequence
from functools import partial

from benchmarks.peers.allocator import keep_freed_memory
from benchmarks.peers.halide.buffers import bind
from benchmarks.workload import Argument, Call, Peer

AUTOSCHEDULERS = {"halide-manual": None, "halide-adams": "Adams2019", "halide-mullapudi": "Mullapudi2016"}


def peers(pipeline: str, arrays: slice, without: Collection[str] = ()) -> dict[str, Peer]:
    """`pipeline` names a function of `designs`. `arrays` picks its inputs and then its output from the arguments."""

    def prepare(autoscheduler: str | None, arguments: Sequence[Argument]) -> Call:
        from benchmarks.peers.halide.building import library  # it needs Halide

        function = ctypes.CDLL(str(library(pipeline, autoscheduler, arguments[arrays]))).pipeline
        keep_freed_memory()
        return bind(function, arguments[arrays])

    return {name: partial(prepare, choice) for name, choice in AUTOSCHEDULERS.items() if name not in without}
