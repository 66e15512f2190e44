"""A work-group runs the stages of a tile together, with their buffers in local memory."""

from __future__ import annotations

import math
from typing import Any

from mdhcc.backends.gpu.ir import ITEM, LOCAL_MEMORY, Barrier, digit, element_at
from mdhcc.polyhedral.gpu.group_nests import TeamLoop
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local


def in_a_team(block: Block, items: int, names: Names) -> tuple[Block, int]:
    """Also gives the local memory that it needs."""
    starts: dict[Array, int] = {}
    total = 0
    while isinstance(buffer := block[-1], Local):
        starts[buffer.array], total = total, total + buffer.size.constant
        block = block[:-1] + buffer.body

    def relocated(node: Any) -> Any:
        is_buffered = isinstance(node, Element) and node.array in starts
        return element_at(LOCAL_MEMORY, node.type, node.offset + starts[node.array]) if is_buffered else node

    result: Block = ()
    for statement in rewrite(block, relocated):
        result += (_shared(statement, items, names), Barrier()) if isinstance(statement, TeamLoop) else (statement,)
    return (result[:-1] if items > 1 else result), total


def _shared(first: TeamLoop, items: int, names: Names) -> For:
    """The work-items take turns at the nest's points, so that none is idle whatever its shape."""
    loops, point = [first], names.variable("point", INDEX)
    while isinstance(inner := loops[-1].body[0], TeamLoop):
        loops.append(inner)
    counts = [loop.stop.constant for loop in loops]
    places = (Assign(loop.counter, digit(point, math.prod(counts[n + 1 :]), counts[n])) for n, loop in enumerate(loops))
    return For(point, index(ITEM), index(math.prod(counts)), (*places, *loops[-1].body), step=items)
