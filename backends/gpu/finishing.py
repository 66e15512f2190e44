"""What a work-item does last for each of its points: together where they all exist, and else one by one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

from mdhcc.backends.gpu.coordinates import Coordinates, Side
from mdhcc.backends.gpu.ir import Aligned, IsAligned
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.polyhedral.gpu.tiles import CHUNK
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Var, all_of
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Block, guarded

_MOST_TOGETHER = 16
"""Points whose loads all come before their stores, which takes a register for each."""


def finishing(
    block: Block, coordinates: Coordinates, registers: Sequence[Mapping[Var, Var]], widens: bool, names: Names
) -> Block:
    """If it `widens`, a run of aligned elements is one access."""
    points = list(zip(coordinates.points, registers, strict=True))
    singly: Block = ()
    for point, own in points:
        singly += guarded(coordinates.owns(point), substitute(block, {**coordinates.counters(point), **own}))
    if len(points) == 1:
        return singly
    step = names.variable("step", INDEX)
    wide = _wide_accesses(block, coordinates, step) if widens else {}
    copies = [{**coordinates.counters(point, interior=True), **own, step: index(point[0][1])} for point, own in points]
    block = substitute(block, {element: aligned for element, (aligned, _) in wide.items()})
    together: Block = ()
    for _, batch in groupby(enumerate(copies), key=lambda pair: pair[0] // (_MOST_TOGETHER if widens else len(copies))):
        together += jam_copies(block, [copy for _, copy in batch], names, independent=True)
    condition = all_of(coordinates.reaches(points[-1][0]), *(test for _, test in wide.values()))
    return together if condition == TRUE else guarded(condition, together, singly)


def _wide_accesses(block: Block, coordinates: Coordinates, step: Var) -> Mapping[Element, tuple[Aligned, Expr]]:
    """Those that are contiguous along the first side's run, each with the test that its runs are aligned."""
    side, *others = coordinates.free
    first, changing, found = coordinates.counters(coordinates.points[0], interior=True), assigned(block), {}
    for element in dict.fromkeys(find(block, Element)):
        width = element.type.size * side.cut.run
        slopes = [element.offset.slope(each.cut.loops[0].counter) for each in others if each.cut.points > 1]
        strides = tuple(slope for slope in slopes if slope is not None and slope.variables.isdisjoint(first))
        if _fills_run(element, side) and len(strides) == len(slopes) and element.variables.isdisjoint(changing):
            lead = index(step) * element.type.size
            aligned = Aligned(element.type, element.array, element.base, element.offset, lead=lead, width=width)
            found[element] = aligned, IsAligned(TRUTH, substitute(element, first), strides, width)
    return found


def _fills_run(element: Element, side: Side) -> bool:
    """A stencil's other elements are never aligned where its centre is."""
    loop, width = side.cut.loops[0], element.type.size * side.cut.run
    contiguous = element.offset.slope(loop.counter) == index(element.type.size) and not find(element.offset, Element)
    centred = substitute(element.offset, {loop.counter: loop.start}).constant % width == 0
    return contiguous and centred and element.type.size < width and CHUNK % width == 0
