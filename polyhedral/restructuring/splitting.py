"""`split(i)`: if every dependence involves one iteration, those before it and those after it are independent."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.combines import plain_obstacle
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.effects import may_trap
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import breaks_out
from mdhcc.polyhedral.model.expressions import Op, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.statements import Assign, Combine, For
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in


def split(loop: For, site: Site, setting: Setting) -> Restructured:
    """One copy of the loop runs all three ranges, since a single iteration is independent too."""
    pivot = _pivot(loop, site)
    side, start, stop = setting.counter(f"{loop.counter}.side"), setting.counter("from"), setting.counter("to")
    first, last = compare(Op.EQUAL, side, 0), compare(Op.EQUAL, side, 2)
    body = (
        Assign(start, index(select(first, loop.start, maximum(loop.start, pivot + side - 1)))),
        Assign(stop, index(select(last, loop.stop, minimum(loop.stop, pivot + side)))),
        replace(loop, start=index(start), stop=index(stop), combine=Combine.CONCATENATE),
    )
    why = f"the iterations before {loop.counter} = {pivot} are independent, and so are those after it"
    return Restructured((For(side, index(0), index(3), body, origin=loop.origin),), why, counters_in(loop.body))


def _pivot(loop: For, site: Site) -> Poly:
    dependences = Dependences(loop, site)
    if breaks_out(loop.body) or dependences.effects.calls or dependences.effects.reach((loop.start, loop.stop)):
        raise InapplicableError("it may be left early, changes its own bounds or calls an unknown function")
    if obstacle := plain_obstacle(loop, site, None):
        raise InapplicableError(obstacle)
    pivots: list[Poly] | None = None
    for conflict in dependences.carried():
        pivots = [p for p in pivots or _candidates(conflict, dependences) if _involves(conflict, p, dependences)]
        if not pivots:
            break
    if not pivots:
        raise InapplicableError("its dependences do not all involve one iteration")
    return pivots[0]


def _candidates(conflict: Conflict, dependences: Dependences) -> Iterator[Poly]:
    """The iterations in which a subscript that moves meets one that stands still."""
    first, second, counter = conflict.first.place, conflict.second.place, dependences.loop.counter
    if isinstance(first, Element) and isinstance(second, Element):
        for gap in map(Poly.__sub__, first.subscripts, second.subscripts):
            if (slope := gap.slope(counter)) in (index(1), index(-1)):
                pivot = index(counter) - gap * (slope or 0)
                if dependences.parameters.is_invariant(pivot) and not any(map(may_trap, walk(pivot))):
                    yield pivot


def _involves(conflict: Conflict, pivot: Poly, dependences: Dependences) -> bool:
    if conflict.pairs is None:
        return False
    with limited():
        at_pivot = compare(Op.EQUAL, dependences.loop.counter, pivot)
        source, sink = (dependences.iterations(each.path).where(at_pivot) for each in (conflict.first, conflict.second))
        others = conflict.pairs.subtract_domain(source.points).subtract_range(sink.points)
        return source.exact and sink.exact and others.is_empty()
    return False
