"""A group as loops: threads take runs of strips, and each strip runs the members over the rows that it needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mdhcc.polyhedral.fusion.buffers import Memory
from mdhcc.polyhedral.fusion.flow import Flow
from mdhcc.polyhedral.fusion.groups import FAR, Group, Member, Producer
from mdhcc.polyhedral.fusion.stages import Stage, is_long, rebuilt
from mdhcc.polyhedral.interiors import with_whole_ranges
from mdhcc.polyhedral.machine import CACHE_BYTES
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, SharedLoop, guarded
from mdhcc.polyhedral.narrow_rows import has_narrow_rows
from mdhcc.polyhedral.nests import is_box, volume
from mdhcc.polyhedral.restructuring.effort import team_for
from mdhcc.polyhedral.restructuring.partial_results import MOST_PARTS, Slots
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.tiles import covering

_ROWS = 4
"""A strip has a multiple of these, which register tiles and the phases of a sampling divide."""
_PIXELS = 64
"""The same where a row is one pixel."""
_CACHE_SHARE = 32
"""A strip of short rows grows until it takes the second cache over this, or a quarter of that by single rows."""
_REUSE = 384
"""The points of a strip that should share a product's packed operand."""
_RUN = 48
"""Rows in a thread's run, for each that it has to compute ahead."""
_RUNS_PER_THREAD = 8
_TALLEST = 1 << 20
_SHORT_ROW, _ROW_SPREAD = 128, 32
"""The lengths of the rows that a strip's nests are planned for: from this, to so many times as long."""


@dataclass(frozen=True)
class Tiled:
    sizing: Block
    """It changes no array, and settles the sizes of the buffers."""
    holds: Expr
    """After that, whether the windows can slide."""
    loops: Block


def tiled(group: Group, order: Sequence[Stage], flow: Flow, setting: Setting) -> Tiled:
    return _Tiler(group, order, flow, setting).tiled()


class _Tiler:
    def __init__(self, group: Group, order: Sequence[Stage], flow: Flow, setting: Setting) -> None:
        self._group, self._setting = group, setting
        self._members = sorted(group.members, key=lambda member: order.index(member.stage))
        self._producers = {member: producer for producer in group.producers for member in producer.members}
        self._memories = [Memory(b, p.slides, flow, setting) for p in group.producers for b in p.buffers]
        self._done = {member: setting.counter("done") for member, p in self._producers.items() if p.slides}
        self._height, self._strips, self._team = map(setting.counter, ("height", "strips", "team"))
        self._batch = group.anchors[0].batch
        self._planes = [setting.counter(str(loop.counter)) for loop in self._batch]
        self._totals = {u.targets: Slots(u.targets, u.operator, setting) for u in group.anchors[0].stage.totals}
        self._is_heavy = any(member.stage.reused for member in self._members)
        self._is_flat = not any(map(is_long, _beside(group.anchors[0])))
        self._rows = setting.option("rows", self._usual_height, _TALLEST)

    def tiled(self) -> Tiled:
        forwards = self._setting.counter("forwards")
        whole = tuple(member.stage.statement for member in self._members)
        sizing = (
            Assign(self._team, team_for(whole, self._setting.machine)),
            *self._choosing_height(),
            Assign(self._strips, covering(maximum(self._group.rows.extent, 0), self._height)),
            Assign(forwards, index(1)),
            *self._measuring(forwards),
            *(statement for memory in self._memories for statement in memory.sizing()),
        )
        return Tiled(sizing, all_of(*[compare(Op.EQUAL, forwards, 1)] * bool(self._done)), self._shared())

    @property
    def _plane_count(self) -> Poly:
        return volume(self._batch)

    @property
    def _granule(self) -> int:
        if self._is_flat or any(buffer.is_along_lanes for buffer in self._group.buffers):
            return _PIXELS
        return 1 if self._takes_single_rows else _ROWS

    @cached_property
    def _takes_single_rows(self) -> bool:
        """Narrow lanes unroll no rows. One at a time, their windows stay in the first cache, and no stream pauses."""
        is_even = all(producer.slides and producer.pace == 1 for producer in self._group.producers)
        stages = (member.stage for member in self._members)
        return is_even and all(each.band and has_narrow_rows(each.body, each.band[-1].counter) for each in stages)

    def _choosing_height(self) -> Block:
        if self._rows:
            return (Assign(self._height, index(self._rows)),)
        row = self._setting.counter("row")
        summing = tuple(Assign(row, memory.row_bytes + row) for memory in self._memories)
        sizing = Assign(row, index(0)), *summing, Assign(row, maximum(row, _row_points(self._group.anchors[0]), 1))
        wanted = [index(CACHE_BYTES) // (_CACHE_SHARE * _ROWS // min(self._granule, _ROWS)) // row]
        wanted += [index(round(8 * p.overlap / p.pace)) for p in self._group.producers if not p.slides]
        for member in self._members:
            for use in (use for use in member.stage.reused if member.rows.counter not in use.element.variables):
                sharing = [loop.extent for loop in _beside(member) if loop.counter not in use.element.variables]
                wanted.append(covering(_REUSE, maximum(math.prod(sharing, start=index(1)), 1)))
        share = covering(self._group.rows.extent, covering(self._team, maximum(self._plane_count, 1)))
        granules = maximum(covering(minimum(maximum(*wanted), share), self._granule), 1)
        return *sizing, Assign(self._height, granules * self._granule)

    def _at(self, strip: Poly) -> Block:
        start = self._group.rows.first + strip * self._height
        return self._group.strip.set_to(start, start + self._height) + self._group.ranging

    def _measuring(self, forwards: Var) -> Block:
        """A pass over the strips finds the most rows that each buffer holds, and that no window goes back."""
        if not self._memories:
            return ()
        spans = [span for producer in self._group.producers if producer.slides for span in producer.spans]
        latest = [self._setting.counter("latest") for _ in spans]
        number = self._setting.counter("strip.measure")
        body = self._at(index(number))
        body += tuple(Assign(m.capacity, maximum(m.capacity, m.buffer.span.extent)) for m in self._memories)
        for span, before in zip(spans, latest, strict=True):
            going_back = If(compare(Op.LESS, span.start, before), (Assign(forwards, index(0)),))
            body += (If(span.is_filled, (going_back, Assign(before, index(span.start)))),)
        first = [Assign(m.capacity, index(1)) for m in self._memories] + [Assign(v, index(-FAR)) for v in latest]
        return *first, For(number, index(0), index(self._strips), body)

    def _shared(self) -> Block:
        part, unit, parts, strip = map(self._setting.counter, ("strip.part", "strip.number", "parts", "strip"))
        units, rest = self._plane_count * self._strips, index(unit) // self._strips
        afresh = tuple(Assign(done, index(-FAR)) for done in self._done.values())
        body: Block = (Assign(strip, index(unit) % self._strips if self._batch else index(unit)),)
        for loop, plane in reversed(list(zip(self._batch, self._planes, strict=True))):
            body += (Assign(plane, loop.start + rest % loop.extent),)
            rest //= loop.extent
        body += guarded(compare(Op.EQUAL, strip, 0), afresh) if self._batch else ()
        body += self._at(index(strip)) + tuple(s for member in self._members for s in self._running(member))
        block: Block = (*afresh, For(unit, units * part // parts, units * (index(part) + 1) // parts, body))
        for slots in self._totals.values():
            block = slots.begin() + block + slots.store(part)
        for memory in self._memories:
            block = memory.around(block)
        team, origin = self._team_size(units), self._members[0].stage.statement.origin
        loop = SharedLoop(part, index(0), index(parts), block, threads=team, dynamic=True, is_lean=not self._is_heavy)
        counting = Assign(parts, minimum(self._runs(team), units, *[MOST_PARTS] * bool(self._totals)))
        return counting, *self._with_totals((replace(loop, origin=origin),), index(parts))

    def _with_totals(self, block: Block, parts: Poly) -> Block:
        """Each part has gathered its own, and they are merged in order."""
        part = self._setting.counter("strip.merge")
        if merging := tuple(statement for slots in self._totals.values() for statement in slots.merge(part)):
            block += (For(part, index(0), parts, merging),)
        for slots in self._totals.values():
            block = slots.around(block)
        return block

    def _team_size(self, units: Poly) -> Poly:
        """With too few strips, a product's own nest does better with the threads."""
        is_enough = compare(Op.GREATER_EQUAL, units, self._team)
        return index(select(is_enough, index(self._team), index(1) if self._is_heavy else maximum(units, 1)))

    def _runs(self, team: Poly) -> Poly:
        """Several for each thread even out their speeds, as far as the rows computed twice stay few."""
        halo = math.ceil(self._group.halo)
        rows = self._group.rows.extent * self._plane_count
        most = maximum(minimum(rows // (team * _RUN * halo), _RUNS_PER_THREAD), 1) if halo else _RUNS_PER_THREAD
        return index(select(compare(Op.GREATER, team, 1), team * most, index(1)))

    def _running(self, member: Member) -> Block:
        elements = {old: new for memory in self._memories for old, new in memory.redirection(member.stage).items()}
        block = rewrite_statements(
            with_whole_ranges((member.stage.statement,)),
            lambda s: self._totals[s.targets].gather(s) if s in member.stage.totals else s,
        )
        block = substitute(block, elements)
        start, stop = index(member.span.start), index(member.span.stop)
        producer: Producer | None = self._producers.get(member)
        typical = max(round((self._rows or self._usual_height) * (producer.pace if producer else 1)), 1)
        spread = 16 if self._is_heavy else 1

        along = [loop for loop in _beside(member) if loop.extent.value is None and loop in member.stage.spine]
        along = along if len(along) == 1 and not self._is_heavy else []

        def clipped(loop: For) -> Block:
            if loop.counter == member.rows.counter:
                return (replace(loop, start=start, stop=stop, typical=typical, spread=spread),)
            return loop.body if loop.counter in planes else (replace(loop, typical=_SHORT_ROW, spread=_ROW_SPREAD),)

        planes = {loop.counter: index(plane) for loop, plane in zip(member.batch, self._planes, strict=True)}
        block = substitute(rebuilt(block, (*member.axes, *along), clipped), planes)
        if member not in self._done:
            return block
        done = self._done[member]
        return Assign(member.span.start, maximum(start, done)), *block, Assign(done, maximum(stop, done))

    @property
    def _usual_height(self) -> int:
        return self._granule * (16 if self._is_flat else 1)


def _beside(member: Member) -> list[For]:
    """The loops over the points of each of its rows."""
    stage, axes = member.stage, {loop.counter for loop in member.axes}
    stored = (loop for use in stage.uses if use.access.writes for loop in use.loops)
    free = (loop for loop in stored if loop.combine is Combine.CONCATENATE and is_box(loop, stage.sets))
    loops = [*stage.sweep, *free]
    return [loop for loop in dict.fromkeys(loops) if loop.counter not in axes]


def _row_points(member: Member) -> Poly:
    return math.prod((loop.extent for loop in member.stage.sweep if loop in _beside(member)), start=index(1))
