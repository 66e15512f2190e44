"""Nests that each stream through one matrix take its rows together, a strip at a time, so that it is read once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.combines import examine, plain_obstacle
from mdhcc.polyhedral.analysis.effects import Effects, elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.stages import is_long
from mdhcc.polyhedral.machine import CACHE_BYTES, THREADS
from mdhcc.polyhedral.model.expressions import Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, If, Statement
from mdhcc.polyhedral.nests import is_box, nest_at
from mdhcc.polyhedral.restructuring.scattering import scatter
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.sharing import shared
from mdhcc.polyhedral.restructuring.tiles import covering

_STRIP, _TALLEST_STRIP = 8, 256
"""Rows. A constant keeps the strips affine, and this many fill a register tile."""
_SHORTEST_ROW = 1024
"""In bytes. A strip of shorter ones is too little work to choose a schedule for."""


@dataclass(frozen=True)
class Stream:
    """A nest in which every iteration has its own element of a matrix."""

    loop: For
    matrix: Array
    rows: For
    """Among the loops around all its statements, the one that gives the first subscript."""
    shift: Poly
    row_bytes: Poly

    def clipped(self, first: Poly, height: int) -> For:
        rows = self.rows
        start, stop = maximum(rows.start, first - self.shift), minimum(rows.stop, first + height - self.shift)
        return _with_loop(self.loop, replace(rows, start=start, stop=stop, typical=height))


def _with_loop(outer: For, new: For) -> For:
    if outer.counter == new.counter:
        return new
    (inner,) = find(outer.body, For)[:1]
    return replace(outer, body=(_with_loop(inner, new),))


def streams(statement: Statement, site: Site) -> list[Stream]:
    """One for each such matrix."""
    if not isinstance(statement, For) or Effects.of((statement,), site.twins).calls:
        return []
    loops, effects = find(statement, For), Effects.of((statement,), site.twins)
    long = [*filter(is_long, loops)]
    if len(long) < 2 or not all(is_box(loop, effects.variables) for loop in loops):
        return []
    if any(loop.combine is Combine.SERIAL or find((loop.start, loop.stop), Element) for loop in loops):
        return []
    found = {}
    for element in elements((statement,)):
        own = [loop for loop in long if loop.counter in element.variables]
        for rows in nest_at(statement).outer if len(own) == len(long) and len(element.subscripts) > 1 else ():
            shift, across = element.subscripts[0] - rows.counter, (each.extent for each in own if each is not rows)
            if rows in own and not effects.reach(shift):
                row_bytes = math.prod(across, start=index(element.type.size))
                found[element.array] = Stream(statement, element.array, rows, shift, row_bytes)
    return [*found.values()]


def in_strips(members: Sequence[Stream], end: Site, setting: Setting) -> Restructured:
    """Small matrices stay in cache anyway, and keep their nests apart."""
    block = tuple(member.loop for member in members)
    effects = Effects.of(block, end.twins)
    if any(effects.reach((member.rows.start, member.rows.stop, member.shift)) for member in members):
        raise InapplicableError("one nest computes the bounds of another")
    height = setting.option("rows", _STRIP, _TALLEST_STRIP) or _STRIP
    first = minimum(*(member.rows.start + member.shift for member in members))
    count = covering(maximum(*(member.rows.stop + member.shift for member in members)) - first, height)
    number = setting.counter(f"{members[0].rows.counter}.strip")
    start = first + index(number) * height
    strips = For(number, index(0), count, tuple(member.clipped(start, height) for member in members))
    fused = _on_threads(replace(strips, origin=block[0].origin), end, setting)
    row_bytes = members[0].row_bytes
    pays = all_of(
        compare(Op.GREATER_EQUAL, row_bytes, _SHORTEST_ROW),
        compare(Op.LESS_EQUAL, row_bytes * height, CACHE_BYTES),
        compare(Op.GREATER, row_bytes * height * count, index(CACHE_BYTES) * THREADS * 2),
    )
    apart = setting.copy(block)
    why = f"its nests take {height} rows of '{members[0].matrix}' at a time, so that a large one is read once"
    return Restructured((If(pays, fused, apart),), why, frozenset(loop.counter for loop in find(apart, For)))


def _on_threads(strips: For, end: Site, setting: Setting) -> Block:
    """That the strips meet in nothing but commutative reductions is also what makes their order legal."""
    if obstacle := plain_obstacle(strips, end, None):
        raise InapplicableError(obstacle)
    finding = examine(strips, end, None, setting.names)
    if finding.obstacle:
        raise InapplicableError(f"a nest needs other rows of '{finding.obstacle.first.place}' from the one before")
    strips = replace(finding.dependences.loop, combine=finding.combine)
    if finding.combine is Combine.CONCATENATE:
        return shared(strips, strips.body, setting, dynamic=False)
    updates = (conflict.first.reduction for conflict in finding.dependences.carried())
    if not all(update and update.operator.reorders(setting.exact) for update in updates):
        raise InapplicableError("the operands of a reduction would come in another order")
    return scatter(strips, end, setting).block
