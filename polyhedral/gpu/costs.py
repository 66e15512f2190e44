"""A placed region's rough time on a GPU, in statements that a lone work-item runs. Only large gaps mean anything."""

from __future__ import annotations

import math
from collections.abc import Set
from itertools import combinations

from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.offloaded import Offloaded, on_the_host
from mdhcc.polyhedral.model.dataflow import inner_statements, loads, mentioned
from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import alternatives
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, Repeat, Statement

TRIPS = 4000
"""Of a loop whose extent is not known."""
_STEPS = 100
"""Of one that only repeats other loops."""
_LAUNCH = 100
_WIDTH = 20_000
"""The work-items that make full use of a device."""
_REUSE = 8
"""How much faster a product runs than a kernel that streams its operands."""


def duration(placed: Block) -> float:
    return sum(runs * (_LAUNCH + work(kernel.body) / _speed(kernel.nest)) for kernel, runs in kernel_runs(placed))


def least_duration(block: Block) -> float:
    """If all of it were one wide kernel."""
    innermost = (loop for loop in find(block, For) if not find(loop.body, For))
    counters = {loop.counter for loop in find(block, For)}
    return _LAUNCH + work(block) / _WIDTH / max((_reuse(loop.body, counters) for loop in innermost), default=1)


def kernel_runs(placed: Block) -> list[tuple[Offloaded, int]]:
    found = on_the_host(placed)
    return [(kernel, math.prod(map(trips, around))) for kernel, around in found if isinstance(kernel, Offloaded)]


def work(block: Block) -> int:
    return sum(trips(statement) * (work(inner_statements(statement)) or 1) for statement in block)


def _speed(nest: GridNest) -> int:
    width = min(math.prod(map(trips, nest.loops)), _WIDTH)
    return width * _reuse(nest.body, {loop.counter for loop in nest.loops})


def _reuse(body: Block, counters: Set[Var]) -> int:
    """A product's two operands share a loop, and each has one of its own."""
    sides = [element.variables & counters for element in loads(body)]
    return _REUSE if any(a & b and a - b and b - a for a, b in combinations(sides, 2)) else 1


def trips(statement: Statement) -> int:
    if not isinstance(statement, For):
        return _STEPS if isinstance(statement, Repeat) else 1
    known = (each.value for each in alternatives(Op.MIN, statement.extent) if each.value is not None)
    return max(min(known, default=statement.typical or (_STEPS if _only_repeats(statement) else TRIPS)), 1)


def _only_repeats(loop: For) -> bool:
    return loop.combine is Combine.SERIAL and bool(find(loop.body, For)) and loop.counter not in mentioned(loop.body)
