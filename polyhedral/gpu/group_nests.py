"""A group's kernel in plain loops: for each tile, its buffers, and in them one nest for each stage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.gpu.grid_nests import GridNest, nested
from mdhcc.polyhedral.gpu.groups import Box, Buffer, Group, Plane
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Block, Combine, For, Local, guarded


@dataclass(frozen=True, eq=False)
class TeamLoop(For):
    """From zero to a constant. A work-group shares the iterations of a perfect nest of these."""


def group_nest(group: Group, order: Sequence[Stage], team: int, names: Names) -> GridNest:
    arrays = [(buffer, {plane: _array(buffer, names) for plane in buffer.passed.planes}) for buffer in group.buffers]
    block: Block = ()
    for stage in (stage for stage in order if stage in group.boxes):
        places: dict[Expr, Expr] = {}
        for buffer, planes in arrays:
            value = buffer.passed.value
            uses = stage.uses_of(value.array) if stage in value.writers + value.readers else ()
            places |= {use.element: _element(use.element, buffer, planes) for use in uses}
        block += _nest(stage, substitute(stage.body, places), group.boxes[stage], team, names)
    for buffer, planes in arrays:
        for plane, array in planes.items():
            size = index(buffer.plane_bytes(buffer.passed.planes[plane]))
            block = (Local(array, Var(POINTER, array.name), size, block),)
    return GridNest(group.tiles, block, team=team)


def _array(buffer: Buffer, names: Names) -> Array:
    whole = buffer.passed.value.array
    return Array(names.name(whole.name), Storage.LOCAL, spelling=str(whole))


def _element(element: Element, buffer: Buffer, planes: dict[Plane, Array]) -> Element:
    array, extents = planes[buffer.passed.plane(element)], buffer.extents
    sides = zip(buffer.passed.dimensions, buffer.windows, strict=True)
    subscripts = tuple(element.subscripts[dimension] - window.first for dimension, window in sides)
    position = sum((each * math.prod(extents[number:]) for number, each in enumerate(subscripts, 1)), index(0))
    return Element(element.type, array, Var(POINTER, array.name), position * element.type.size, subscripts)


def _nest(stage: Stage, body: Block, box: Box, team: int, names: Names) -> Block:
    """A team tests each point of the box. A lone work-item does better with shorter loops."""
    band, values = {loop.counter: loop for loop in stage.band}, dict[Var, Expr]()
    loops: list[For] = []
    tests = []
    for counter, window in box.items():
        step = names.variable(f"{counter}.step", INDEX)
        start, stop = band[counter].start - window.first, band[counter].stop - window.first
        place = index(step if window.count > 1 else 0)
        values[counter] = window.first + place
        if team == 1:
            loops.append(For(step, maximum(start, 0), minimum(stop, window.count), (), Combine.CONCATENATE))
        else:
            loops.append(TeamLoop(step, index(0), index(window.count), (), Combine.CONCATENATE))
            tests += [compare(Op.GREATER_EQUAL, place, start), compare(Op.LESS, place, stop)]
    return nested(loops, guarded(all_of(*tests), substitute(body, values)))
