"""The iteration space of a nest in a schedule's order, and the part of it that the loops so far have left."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from mdhcc.polyhedral.commands.bounds import Permuted, permuted
from mdhcc.polyhedral.model.diagnostics import Location, UnmodelledError
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly, maximum, minimum, substitute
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
        free = {other: self._narrow_range(other) for other in self.ranges if other not in self.fixed}
        return Window(*self._hull(name, free), self.whole(name).capacity)

    def whole(self, name: str) -> Window:
        start, stop = self._hull(name, self.ranges)
        return Window(start, stop, maximum(stop - start, 0))

    def points(self, name: str) -> tuple[Poly, Poly]:
        """The bounds of its point loop."""
        span, window = self.ranges[name], self.windows.get(name)
        if window is None:
            return span.first, span.last + 1
        if self.is_box(name):
            return window.start, window.stop
        return maximum(window.start, span.first), minimum(window.stop, span.last + 1)

    def narrowed(self, name: str, window: Window) -> Space:
        return replace(self, windows={**self.windows, name: window})

    def inside(self, name: str) -> Space:
        return replace(self, fixed=self.fixed | {name})

    def _hull(self, name: str, free: Mapping[str, Range]) -> tuple[Poly, Poly]:
        before = [free[other] for other in takewhile(name.__ne__, self.ranges) if other in free]
        start, last = least(self.ranges[name].first, before), greatest(self.ranges[name].last, before)
        if start is None or last is None:
            raise UnmodelledError(self.origin, f"loop '{name}' has no bounds that hold for all its tiles or blocks")
        return start, last + 1

    def _narrow_range(self, name: str) -> Range:
        window, span = self.windows.get(name), self.ranges[name]
        return span if window is None else Range(span.variable, window.start, window.stop - 1)
