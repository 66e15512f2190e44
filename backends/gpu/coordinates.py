"""Which points of a nest a work-item has."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from mdhcc.backends.gpu.ir import GROUP, ITEM, digit
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping
from mdhcc.polyhedral.model.expressions import TRUE, Binary, Expr, Op, Var, all_of, operands_of
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Statement


class Definitions:
    """Collects assignments, so that the polynomials made of their variables stay small."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._statements: list[Statement] = []

    def named(self, hint: str, value: Poly) -> Poly:
        if value.value is not None or isinstance(value.atom, Var):
            return value
        variable = self.names.variable(hint, INDEX)
        self._statements.append(Assign(variable, value))
        return index(variable)

    @property
    def block(self) -> Block:
        return tuple(self._statements)


@dataclass(frozen=True)
class Side:
    """A work-item's place along one cut. Positions count from the start of the loop."""

    cut: Cut
    extent: Poly
    tile_start: Poly
    warp: Poly
    lane: Poly
    lane_weight: int
    warp_weight: int
    """What one more of each adds to the work-item's number."""

    @property
    def item(self) -> Poly:
        return self.warp * self.cut.lanes + self.lane

    def in_tile(self, copy: int, step: IndexLike) -> Poly:
        cut = self.cut
        return ((self.warp * cut.copies + copy) * cut.lanes + self.lane) * cut.run + step

    def exists(self, position: Poly) -> Expr:
        if self.cut.lead:
            return all_of(compare(Op.GREATER_EQUAL, position, 0), compare(Op.LESS, position, self.extent))
        whole = self.extent.value is not None and self.extent.value % self.cut.tile == 0
        return TRUE if whole or self.cut.tile == 1 else compare(Op.LESS, position, self.extent)


Point = tuple[tuple[int, IndexLike], ...]
"""For each free side, a copy and a step of its run."""


class Coordinates:
    def __init__(self, nest: GridNest, mapping: Mapping, host: Definitions, shifts: bool) -> None:
        """If it `shifts`, a run that crosses an edge moves back inside, and stays contiguous."""
        self._nest, self._shifts = nest, shifts
        self.definitions = Definitions(host.names)
        self.free: list[Side] = []
        self.shared: Side | None = None
        """The reduction that is cut, if one is."""
        self.groups, self.bands = index(1), index(1)
        lane_weight, warp_weight = 1, math.prod(cut.lanes for cut in mapping.cuts)
        last = [cut for cut in mapping.cuts if cut.loops[0] in nest.free][-1:]
        for cut in mapping.cuts:
            lane = self.definitions.named("lane", digit(ITEM, lane_weight, cut.lanes))
            warp = self.definitions.named("warp", digit(ITEM, warp_weight, cut.warps))
            if cut.loops[0] in nest.free:
                self.bands = host.named("tiles", cut.tiles)
                number = digit(GROUP, self.groups, None if [cut] == last and not mapping.split else self.bands)
                start, extent = (
                    self.definitions.named("tile", number * cut.tile - cut.lead),
                    host.named("extent", cut.extent),
                )
                self.free.append(Side(cut, extent, start, warp, lane, lane_weight, warp_weight))
                self.groups = host.named("groups", self.groups * self.bands)
            else:
                self.shared = Side(cut, cut.extent, index(0), warp, lane, lane_weight, warp_weight)
            lane_weight, warp_weight = lane_weight * cut.lanes, warp_weight * cut.warps
        self._firsts = {s: self.definitions.named("first", s.tile_start + s.in_tile(0, 0)) for s in self.free}
        self._fused = {side: self._unfused(side, host) for side in self.free if len(side.cut.loops) > 1}
        self._runs = {
            (side, copy): self.definitions.named(
                "run", minimum(self._nominal(side, copy, 0), side.extent - side.cut.run)
            )
            for side in self.free
            for copy in range(side.cut.copies)
            if shifts and side.cut.points > 1 and side.exists(side.extent) != TRUE
        }

    @cached_property
    def points(self) -> list[Point]:
        """The last side varies the slowest."""
        ranges = [list(product(range(side.cut.copies), range(side.cut.run))) for side in self.free]
        return [point[::-1] for point in product(*reversed(ranges))]

    def counters(self, point: Point, *, interior: bool = False) -> dict[Var, Poly]:
        """In the `interior`, no run has moved."""
        values: dict[Var, Poly] = {}
        for side, (copy, step) in zip(self.free, point, strict=True):
            loop = side.cut.loops[0]
            position = self._nominal(side, copy, step) if interior else self._position(side, copy, step)
            values |= self._fused.get(side) or {loop.counter: loop.start + position}
        return values

    def clamped_counters(self, point: Point) -> dict[Var, Poly]:
        """Those of the nearest point that exists."""
        stops = {loop.counter: loop.stop for loop in self._nest.free}
        return {counter: minimum(value, stops[counter] - 1) for counter, value in self.counters(point).items()}

    def owns(self, point: Point) -> Expr:
        tests = []
        for side, (copy, step) in zip(self.free, point, strict=True):
            if (side, copy) in self._runs:
                tests.append(compare(Op.GREATER_EQUAL, self._position(side, copy, step), self._nominal(side, copy, 0)))
            else:
                tests.append(side.exists(self._nominal(side, copy, step)))
        return all_of(*tests, substitute(self._nest.inside, self.counters(point)))

    def reaches(self, point: Point) -> Expr:
        """That the point exists where the cuts put it, and so do all before it."""
        tests = (side.exists(self._nominal(side, *place)) for side, place in zip(self.free, point, strict=True))
        earlier = self.points[: self.points.index(point) + 1] if self._nest.inside != TRUE else []
        return all_of(*tests, *(substitute(self._nest.inside, self.counters(each, interior=True)) for each in earlier))

    @cached_property
    def tile_ranges(self) -> list[Range]:
        """Of the free counters in the work-group's tile, also past the edges. Each side is one loop."""
        firsts = ((side.cut, side.cut.loops[0].start + side.tile_start) for side in self.free)
        return [Range(cut.loops[0].counter, first, first + cut.tile - 1) for cut, first in firsts]

    @property
    def group_has_points(self) -> Expr:
        """It fails only where the work-group's whole tile lies outside a triangle."""
        tests = [test for test in operands_of(Op.AND, self._nest.inside) if isinstance(test, Binary)]
        margins = (greatest(index(test.right) - test.left, self.tile_ranges) for test in tests)
        return all_of(*(compare(Op.GREATER, margin, 0) for margin in margins if margin is not None))

    def _nominal(self, side: Side, copy: int, step: IndexLike) -> Poly:
        return self._firsts[side] + copy * side.cut.lanes * side.cut.run + step

    def _position(self, side: Side, copy: int, step: IndexLike) -> Poly:
        return self._runs.get((side, copy), self._nominal(side, copy, 0)) + step

    def _unfused(self, side: Side, host: Definitions) -> dict[Var, Poly]:
        values, rest = {}, self._firsts[side]
        for loop in reversed(side.cut.loops[1:]):
            extent = host.named("extent", loop.extent)
            quotient = self.definitions.named("rest", digit(rest, extent, None, wide=True))
            values[loop.counter] = self.definitions.named(str(loop.counter), loop.start + rest - quotient * extent)
            rest = quotient
        return values | {side.cut.loops[0].counter: side.cut.loops[0].start + rest}
