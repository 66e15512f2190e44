"""The run-time support that goes before a unit's kernels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

SERVING = "/* All ranks but the first stay in mdh_join_world(). */"
"""Among the definitions, it brings in the code by which they do, although no kernel calls that."""

_OPENCL, _CUDA = ("&mdh_opencl",), ("&mdh_cuda",)
_DEVICES = _OPENCL + _CUDA
_SERVING = ("mdh_join_world(",)
_SPREADING = ("mdh_open_spread(", *_SERVING)
_ELSEWHERE = _DEVICES + _SPREADING
_THREADS = ("mdh_threads(", "mdh_parallel(", "mdh_deliver(", "mdh_open_spread(")
_DATA_BLOCKS = ("mdh_enter_data(", "mdh_evict(", "mdh_on_host(", *_ELSEWHERE)

_OPTIONAL = {
    "capture.h": ("mdh_capture(",),
    **dict.fromkeys(["judging.h", "verify.h"], ("mdh_wants_watches(",)),
    "grid.h": ("mdh_blocks(",),
    "signals.h": _THREADS + _DEVICES,
    "threads.h": _THREADS,
    "scratch.h": ("mdh_reserve(", "mdh_shelf", "mdh_deliver("),
    "tensors.h": ("struct mdh_tensor",),
    "conversion.h": ("mdh_drop_tensor", "mdh_deliver("),
    "assembly.h": ("mdh_deliver(",),
    "halves.h": ("mdh_half_to_", "mdh_bfloat_to_", "mdh_float_to_", "mdh_double_to_"),
    "process.h": _DATA_BLOCKS,
    "residents.h": _DATA_BLOCKS,
    "caller.h": _ELSEWHERE,
    "libraries.h": _ELSEWHERE,
    "driver.h": _DEVICES,
    "pool.h": _DEVICES,
    "boxes.h": _ELSEWHERE,
    "mirrors.h": _DEVICES,
    "transfers.h": _DEVICES,
    "programs.h": _DEVICES,
    "offload.h": _DEVICES,
    "binaries.h": _OPENCL,
    "opencl.h": _OPENCL,
    "cuda.h": _CUDA,
    "loans.h": ("mdh_call_with_loans(",),
    **dict.fromkeys(["sets.h", "shares.h", "cuts.h", "ranks.h", "hands.h", "plans.h", "crews.h"], _SPREADING),
    **dict.fromkeys(["streams.h", "grids.h", "spread.h"], ("mdh_open_spread(",)),
    "serving.h": _SERVING,
    "seats.h": ("MDH_SEATING(",),
}
"""Headers that cost a program something, such as a library to link, and the calls that need them.

Each may use those before it.
"""
_IMPORT = re.compile(r'(?:\) __asm__|__weakref__)\("(\w+)"\)|__builtin_(\w+alloc|free|abort|snprintf|str\w+)\(')


def prelude(definitions: Sequence[str]) -> str:
    """The kernels' definitions, after as much of the runtime as they use."""
    if not definitions:
        return ""
    kernels = "\n".join(definitions)
    return "\n".join([*map(_header, _needed(kernels)), kernels, _header("leave.h")])


def imported_names(kernels: str) -> list[str]:
    """The functions of other libraries that the runtime for these kernels calls."""
    return [name for header in _needed(kernels) for name in _imports(header)]


def _needed(kernels: str) -> list[str]:
    used = [name for name, calls in _OPTIONAL.items() if any(call in kernels for call in calls)]
    return ["enter.h", "base.h", "rounding.h", "trace.h", *used]


@cache
def _imports(header: str) -> list[str]:
    return [declared or built_in for declared, built_in in _IMPORT.findall(_header(header))]


def _header(name: str) -> str:
    return (files("mdhcc.runtime") / "include" / name).read_text(encoding="ascii")
