"""A placed region's rough time on a GPU, in statements that a lone work-item runs. Only large gaps mean anything."""

from __future__ import annotations

import math

from mdhcc.polyhedral.gpu.offloaded import Offloaded, on_the_host
from mdhcc.polyhedral.model.dataflow import inner_statements
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import alternatives
from mdhcc.polyhedral.model.statements import Block, For, Repeat, Statement

TRIPS = 4000
"""Of a loop whose extent is not known."""
_LAUNCH = 100
_WIDTH = 20_000
"""The work-items that make full use of a device."""


def duration(placed: Block) -> float:
    return sum(runs * (_LAUNCH + work(kernel.body) / _width(kernel)) for kernel, runs in kernel_runs(placed))


def least_duration(block: Block) -> float:
    """If all of it were one wide kernel."""
    return _LAUNCH + work(block) / _WIDTH


def kernel_runs(placed: Block) -> list[tuple[Offloaded, int]]:
    found = on_the_host(placed)
    return [(kernel, math.prod(map(trips, around))) for kernel, around in found if isinstance(kernel, Offloaded)]


def work(block: Block) -> int:
    return sum(trips(statement) * (work(inner_statements(statement)) or 1) for statement in block)


def _width(kernel: Offloaded) -> int:
    return min(math.prod(map(trips, kernel.nest.loops)), _WIDTH)


def trips(statement: Statement) -> int:
    if not isinstance(statement, For):
        return TRIPS if isinstance(statement, Repeat) else 1
    known = (each.value for each in alternatives(Op.MIN, statement.extent) if each.value is not None)
    return max(min(known, default=statement.typical or TRIPS), 1)
