"""The ends of a row of independent iterations, without masks.

Under a mask, a strided or narrow access is a loop over the lanes. So the last vector overlaps the one before it where
that changes nothing, and one plain loop takes whatever else fills no vector, along with the edges that clamp.
"""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.analysis.effects import Effects, elements, is_plain
from mdhcc.polyhedral.interiors import Core, edges
from mdhcc.polyhedral.machine import Instructions
from mdhcc.polyhedral.model.dataflow import assigned, live_before, loads
from mdhcc.polyhedral.model.expressions import Call, Op, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For


def does_without_masks(row: For, lanes: int, context: Context) -> bool:
    if not is_plain(row.body) or assigned(row.body) & live_before(row.body):
        return False
    if not _may_repeat(row.body, context):
        return _masks_are_slow(row, context) and not find(row.body, Call)
    return (row.extent.value or 0) >= lanes or _masks_are_slow(row, context)


def in_whole_vectors(
    row: For, core: Core, lanes: int, middle: Callable[[Poly, Poly], Block], context: Context
) -> Block:
    """`middle` writes the loop between two bounds, which are equal or at least a vector apart."""
    naming_start, start = context.named("core", maximum(row.start, core.start))
    naming_count, count = context.named("count", maximum(minimum(row.stop, core.stop) - start, 0))
    if _may_repeat(core.body, context):
        count = index(select(compare(Op.LESS, count, lanes), index(0), count))
    else:
        count = count // lanes * lanes
    naming_stop, stop = context.named("core stop", start + count)
    return *naming_start, *naming_count, *naming_stop, *middle(start, stop), *edges(row, start, stop, context.names)


def _may_repeat(body: Block, context: Context) -> bool:
    effects = Effects.of(body, context.twins)
    return not any(effects.write(element.array) for element in loads(body))


def _masks_are_slow(row: For, context: Context) -> bool:
    narrowest = 1 if context.machine.instructions is Instructions.AVX512 else 4
    changing = assigned((row,))
    for element in (element for element in elements(row.body) if element.variables & changing):
        slope = element.offset.slope(row.counter)
        is_contiguous = element.stride(row.counter) or (slope and abs(slope.value or 0) == element.type.size)
        if not is_contiguous or element.type.size < narrowest:
            return True
    return False
