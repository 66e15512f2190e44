"""The iteration space of a nest in a schedule's order, and the part of it that the loops so far have left."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from mdhcc.polyhedral.commands.bounds import Permuted, permuted
from mdhcc.polyhedral.model.diagnostics import Location, UnmodelledError
from mdhcc.polyhedral.model.expressions import FALSE, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Schedule


@dataclass(frozen=True)
class Window:
    """Consecutive values of a counter."""

    start: Poly
    stop: Poly
    capacity: Poly
    """At least their number, wherever the loops around stand."""


@dataclass(frozen=True)
class Space:
    ranges: Mapping[str, Range]
    """In the order of the point loops."""
    conditions: tuple[Expr, Expr]
    """Without which the outer loops, and the inner ones, are empty."""
    originals: Mapping[Var, Poly]
    origin: Location
    windows: Mapping[str, Window] = field(default_factory=dict)
    """Of the dimensions that are cut into blocks or tiles so far."""
    fixed: frozenset[str] = frozenset()
    """The dimensions whose point loops are open."""
    full: frozenset[str] = frozenset()
    """The dimensions that have all the points of their windows."""

    @staticmethod
    def of(nest: Nest, schedule: Schedule) -> Space:
        points = [level.loop for level in schedule.levels if level.tile is None]

        def band(loops: tuple[For, ...]) -> Permuted:
            names = set(map(loop_name, loops))
            skews = tuple(skew for skew in schedule.skews if skew.inner in names)
            return permuted(loops, [name for name in points if name in names], skews)

        outer = band(nest.outer)
        inner = band(substitute(nest.inner, outer.originals))
        ranges = dict(zip(points, outer.ranges + inner.ranges, strict=True))
        return Space(
            ranges, (outer.condition, inner.condition), {**outer.originals, **inner.originals}, nest.outer[0].origin
        )

    def counter(self, name: str) -> Var:
        return self.ranges[name].variable

    def is_box(self, name: str) -> bool:
        """Whether its range is the same in the whole nest."""
        span = self.ranges[name]
        return (span.first.variables | span.last.variables).isdisjoint(map(self.counter, self.ranges))

    def window(self, name: str) -> Window:
        if name in self.windows:
            return self.windows[name]
        return Window(*self._hull(name, self._free()), self.whole(name).capacity)

    def whole(self, name: str) -> Window:
        start, stop = self._hull(name, self.ranges)
        return Window(start, stop, maximum(stop - start, 0))

    def points(self, name: str) -> tuple[Poly, Poly]:
        """The bounds of its point loop."""
        span, window = self.ranges[name], self.windows.get(name)
        if window is None:
            return span.first, span.last + 1
        if name in self.full or self.is_box(name):
            return window.start, window.stop
        return maximum(window.start, span.first), minimum(window.stop, span.last + 1)

    def narrowed(self, name: str, window: Window) -> Space:
        return replace(self, windows={**self.windows, name: window})

    def inside(self, name: str) -> Space:
        return replace(self, fixed=self.fixed | {name})

    def fills(self, name: str, tile: int) -> Expr:
        """That its window has so many points, wherever in their own windows the loops around its points stand."""
        span, window, before = self.ranges[name], self.windows[name], self._before(name, self._free())
        whole = compare(Op.EQUAL, window.stop - window.start, tile)
        if self.is_box(name):
            return whole
        first, last = greatest(span.first, before), least(span.last, before)
        if first is None or last is None:
            return FALSE
        return all_of(whole, compare(Op.LESS_EQUAL, first, window.start), compare(Op.LESS_EQUAL, window.stop, last + 1))

    def filled(self, name: str, tile: int) -> Space:
        """Where `fills` holds."""
        start = self.windows[name].start
        window = Window(start, start + tile, self.windows[name].capacity)
        return replace(self.narrowed(name, window), full=self.full | {name})

    def _free(self) -> dict[str, Range]:
        return {name: self._narrow_range(name) for name in self.ranges if name not in self.fixed}

    def _before(self, name: str, free: Mapping[str, Range]) -> list[Range]:
        return [free[other] for other in takewhile(name.__ne__, self.ranges) if other in free]

    def _hull(self, name: str, free: Mapping[str, Range]) -> tuple[Poly, Poly]:
        before = self._before(name, free)
        start, last = least(self.ranges[name].first, before), greatest(self.ranges[name].last, before)
        if start is None or last is None:
            raise UnmodelledError(self.origin, f"loop '{name}' has no bounds that hold for all its tiles or blocks")
        return start, last + 1

    def _narrow_range(self, name: str) -> Range:
        window, span = self.windows.get(name), self.ranges[name]
        return span if window is None else Range(span.variable, window.start, window.stop - 1)
