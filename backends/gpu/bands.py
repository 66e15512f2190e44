"""How far into each array the first work-groups of a launch reach, so that they can start before the rest is there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Cut
from mdhcc.polyhedral.model.dataflow import assigned, operands, targets
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For

_ANYWHERE = index(0), index(0)


def reaches(nest: GridNest, slowest: Cut | None, arrays: Sequence[Array]) -> tuple[tuple[Poly, Poly], ...]:
    """See `Launch`. A band is one tile of the slowest cut."""
    whole = nest.as_block
    changing, found = assigned(whole), defaultdict(list)
    for statement, around in surrounded(whole):
        loops = [outer for outer in around if isinstance(outer, For)]
        for element in find((*operands(statement), *targets(statement)), Element):
            found[element.array].append(_reach(element, loops, slowest, changing) if slowest else _ANYWHERE)

    def together(pairs: list[tuple[Poly, Poly]]) -> tuple[Poly, Poly]:
        agreed = len({step for _, step in pairs}) == 1
        return (maximum(*(reach for reach, _ in pairs)), pairs[0][1]) if agreed else _ANYWHERE

    return tuple(together(found[array]) for array in arrays)


def _reach(element: Element, loops: Sequence[For], slowest: Cut, changing: Set[Var]) -> tuple[Poly, Poly]:
    banded = slowest.loops[0]
    others = [Range.of(loop) for loop in loops if loop.counter != banded.counter]
    if len(slowest.loops) > 1 or any(banded.counter in each.first.variables | each.last.variables for each in others):
        return _ANYWHERE
    slope = element.offset.slope(banded.counter)
    last = greatest(element.offset, [Range(banded.counter, banded.start, banded.start + slowest.tile - 1), *others])
    if slope is None or last is None or find(last, Element) or changing & (last.variables | slope.variables):
        return _ANYWHERE
    return last + element.type.size, slope * slowest.tile
