"""A point loop whose iterations run in strips: several vectors of several lanes at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.jam import Copy, jam, storing_if
from mdhcc.backends.lowering.lane_sums import LaneSums
from mdhcc.backends.lowering.narrow.steps import narrowed
from mdhcc.backends.lowering.vectorise import vectorise
from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.expressions import Op, Var, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import gathers
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce

_WORTH_LANES = 16
"""Iterations of a sum of gathered elements."""


class Edge(Enum):
    """What becomes of the iterations that fill no strip."""

    NONE = auto()
    """There are none."""
    CLAMP = auto()
    """The copies that would pass the end repeat the last one's work, so that the same code serves."""
    SHIFT = auto()
    """A strip of scalars overlaps the next, and leaves the stores that they share to it. Its copies stay adjacent."""
    REMAINDER = auto()
    """They run a vector at a time."""
    OVERLAP = auto()
    """Likewise, but the last vector is whole, and may repeat some work. The loop is empty, or fills one."""


@dataclass(frozen=True)
class Strip:
    counter: Var
    lanes: int
    copies: int
    edge: Edge
    uncut: bool
    """The loop has no tiles and no blocks, or runs over a full tile."""
    independent: bool
    base: Var
    """The strip's first value of the counter."""
    origin: Var
    """The counter minus this is an iteration's slot in its strip, even in a copy that is clamped."""
    spaced: bool = False
    """Each copy has its own stretch of the loop, and so reads one long stream instead of every few rows."""

    @property
    def step(self) -> int:
        return self.lanes * self.copies


def strip_loop(strip: Strip, start: Poly, stop: Poly, body: Block, context: Context, sums: LaneSums | None) -> Block:
    """With the start and the total of its lanes' sums."""
    is_open = strip.lanes > 1 and (stop - start).value is None and strip.edge is Edge.REMAINDER
    if sums and is_open and sums_gathers(body, strip.counter):
        return _StripWriter(strip, body, context, sums).unless_short(start, stop, sums)
    loops = bare_strips(strip, start, stop, body, context, sums)
    return sums.around(loops) if sums else loops


def bare_strips(strip: Strip, start: Poly, stop: Poly, body: Block, context: Context, sums: LaneSums | None) -> Block:
    writer, extent = _StripWriter(strip, body, context, sums), (stop - start).value
    if strip.edge is Edge.NONE:
        loops = writer.whole_strips(start, stop)
    elif strip.edge is Edge.OVERLAP and extent is None:
        naming, end = context.named("edge", start + (stop - start) // strip.step * strip.step)
        strips = naming + writer.whole_strips(start, end) if strip.copies > 1 else ()
        loops = strips + writer.overlapping(end if strips else start, stop)
    elif extent is not None and (strip.uncut or strip.edge is Edge.OVERLAP):
        end = stop - max(extent, 0) % strip.step
        loops = writer.whole_strips(start, end) + writer.known_edge(end, max(extent, 0) % strip.step)
    elif strip.edge is Edge.CLAMP:
        loops = (For(strip.base, start, stop, writer.clamped(start, stop), step=strip.step),)
    elif strip.edge is Edge.SHIFT:
        loops = writer.shifted(start, stop)
    else:
        naming, end = context.named("edge", start + maximum(stop - start, 0) // strip.step * strip.step)
        loops = naming + writer.whole_strips(start, end) + writer.remainder(end, end, stop)
    return loops


@dataclass(frozen=True)
class _StripWriter:
    strip: Strip
    body: Block
    context: Context
    sums: LaneSums | None

    def whole_strips(self, start: Poly, stop: Poly) -> Block:
        strip, extent = self.strip, (stop - start).value
        if extent is not None and extent <= 0:
            return ()
        base = start if extent == strip.step else index(strip.base)
        first, gap = self._spacing(base, start, stop)
        body = self._copies(base, [first + copy * gap for copy in range(strip.copies)])
        return body if extent == strip.step else (For(strip.base, start, stop, body, step=strip.step),)

    def unless_short(self, start: Poly, stop: Poly, sums: LaneSums) -> Block:
        """What fills no strip runs in scalars, and so does a whole loop that would not repay the sum of the lanes."""
        strip, edge, count = self.strip, self.context.counter("edge"), self.context.counter("count")
        strips = (Assign(edge, stop - (stop - start) % strip.step), *sums.around(self.whole_strips(start, index(edge))))
        body = substitute(self.body, {strip.counter: index(count), strip.base: index(edge), strip.origin: index(edge)})
        is_long = compare(Op.GREATER_EQUAL, stop - start, max(strip.step, _WORTH_LANES))
        return If(is_long, strips, (Assign(edge, start),)), For(count, index(edge), stop, body)

    def known_edge(self, base: Poly, count: int) -> Block:
        lanes = self.strip.lanes
        positions = [base + copy * lanes for copy in range(count // lanes)]
        if count % lanes == 0:
            return self._copies(base, positions)
        if self.strip.edge is Edge.OVERLAP or (positions and self.strip.edge is Edge.CLAMP):
            return self._copies(base, [*positions, base + count - lanes])
        return self._copies(base, positions) + self._single(base, base + count - count % lanes, base + count)

    def _spacing(self, base: Poly, start: Poly, stop: Poly) -> tuple[Poly, Poly]:
        """In a whole strip: the first copy's position, and how far apart the copies are."""
        if not self.strip.spaced:
            return base, index(self.strip.lanes)
        return start + (base - start) // self.strip.copies, (stop - start) // self.strip.copies

    def clamped(self, start: Poly, stop: Poly) -> Block:
        base, lanes = index(self.strip.base), self.strip.lanes
        is_whole = compare(Op.LESS_EQUAL, base + self.strip.step, stop)
        first, gap = self._spacing(base, start, stop)
        if self.strip.spaced:  # only copies in one strip may repeat each other's work
            first, gap = index(select(is_whole, first, base)), index(select(is_whole, gap, index(lanes)))
        naming, first = self.context.named(str(self.strip.counter), first)
        variables = [self.context.counter(str(self.strip.counter)) for _ in range(1, self.strip.copies)]
        naming += tuple(Assign(v, minimum(first + copy * gap, stop - lanes)) for copy, v in enumerate(variables, 1))
        copies = naming + self._copies(base, [first, *map(index, variables)])
        if lanes == 1:
            return copies
        return (If(compare(Op.GREATER, stop - base, lanes), copies, self._single(base, base, stop)),)

    def shifted(self, start: Poly, stop: Poly) -> Block:
        """The short strip comes first, so that what it does in vain sees the data that those iterations expect."""
        strip, base = self.strip, index(self.strip.base)
        placing, first = self.context.named(str(strip.counter), maximum(base, start))
        writer = replace(self, body=storing_if(compare(Op.LESS, strip.counter, base + strip.step), self.body))
        body = placing + writer._copies(base, [first + copy for copy in range(strip.copies)])
        earliest = stop - (stop - start + strip.step - 1) // strip.step * strip.step
        strips = For(strip.base, earliest, stop, body, step=strip.step)
        return (If(compare(Op.LESS, stop - start, strip.step), self.remainder(start, start, stop), (strips,)),)

    def remainder(self, base: Poly, start: Poly, stop: Poly) -> Block:
        position = self.context.counter(str(self.strip.counter))
        return (For(position, start, stop, self._single(base, index(position), stop), step=self.strip.lanes),)

    def overlapping(self, start: Poly, stop: Poly) -> Block:
        step, position = (self.context.counter(str(self.strip.counter)) for _ in range(2))
        placing = Assign(position, minimum(step, stop - self.strip.lanes))
        body = self._copies(index(position), [index(position)])
        return (For(step, start, stop, (placing, *body), step=self.strip.lanes),)

    def _single(self, base: Poly, position: Poly, stop: Poly) -> Block:
        """One vector, which may be short."""
        strip = self.strip
        count = self.context.counter("count")
        if not self.context.machine.masks_lanes(strip.lanes):
            body = substitute(self.body, {strip.counter: index(count), strip.base: base, strip.origin: base})
            return (For(count, position, minimum(position + strip.lanes, stop), body),)
        vector = self._in_lanes(index(count))
        return substitute(
            vector, {strip.counter: position, strip.base: base, strip.origin: base, count: stop - position}
        )

    def _copies(self, base: Poly, positions: list[Poly]) -> Block:
        strip = self.strip
        if not positions:
            return ()
        own: list[Copy] = [
            {strip.origin: position - copy * strip.lanes, **(self.sums.own(copy) if self.sums else {})}
            for copy, position in enumerate(positions)
        ]
        body = substitute(self._in_lanes(None), {strip.base: base})
        return jam(body, strip.counter, positions, self.context, strip.independent, own)

    def _in_lanes(self, count: Poly | None) -> Block:
        strip = self.strip
        if strip.lanes == 1:
            return self.sums.redirect(self.body) if self.sums else self.body
        body, partial = (self.sums.redirect(self.body), self.sums.partial) if self.sums else (self.body, [])
        body = narrowed(body, strip.counter, strip.lanes, set(partial), count is None, self.context)
        return vectorise(body, strip.counter, strip.lanes, self.context, count, partial)


def sums_gathers(body: Block, counter: Var) -> bool:
    """As a sparse row does. A short vector would take its elements one at a time anyway, and then wait for them."""
    return len(body) == 1 and isinstance(body[0], Reduce) and any(gathers(each.offset, counter) for each in loads(body))
