"""A serial loop around sweeps over a grid, as the hyperplanes that cut its time and its space."""

from __future__ import annotations

import math
from dataclasses import dataclass

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.interiors import with_whole_ranges
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.restructuring.bands import Hyperplane, permutable_band, span
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.setting import InapplicableError

_FEW = 4
"""A loop that is known to be no longer, such as one over two colours, is no dimension of the grid."""


@dataclass(frozen=True)
class Axis:
    loop: For
    """One of the main unit's."""
    plane: Hyperplane
    slope: int
    """How far the plane moves in a step of time."""
    extent: Poly


class Sweeps:
    """To be made where isl is `budgeted`."""

    def __init__(self, loop: For, site: Site, deepest: int | None = None) -> None:
        """Loops further inside than `deepest`, and reductions, stay whole."""
        depths = _depths(loop)
        self.instances = Instances(
            with_whole_ranges((loop,)),
            site,
            lambda each: each.combine is not Combine.REDUCE and depths[each.counter] <= (deepest or len(depths)),
        )
        units = self.instances.units
        self.main = max(units, key=lambda unit: len(unit.loops))
        self.loop = loop
        if len(self.main.loops) < 2:
            raise InapplicableError("it holds no affine loop that only memory connects with the rest")
        self.time: Hyperplane = dict.fromkeys(units, index(loop.counter))
        planes = permutable_band(self.instances)
        self.grid = [each for each in self.main.loops[1:] if (each.extent.value or math.inf) > _FEW]
        found = {self._lead(plane): plane for plane in reversed(planes)}
        self.axes = [self._axis(each, found[each]) for each in self.grid if each in found]
        """In the order of the loops."""

    @property
    def point_bytes(self) -> int:
        """What all the sweeps keep for each point of the grid."""
        sizes = {
            element.array: element.type.size
            for unit in self.instances.units
            for element in elements(unit.body)
            if len(element.variables.intersection(unit.counters[1:])) >= len(self.grid)
        }
        return max(sum(sizes.values()), 4)

    def by_stride(self) -> list[Axis]:
        """The one along which the main unit's stores are contiguous comes last."""

        def dimension(axis: Axis) -> int:
            subscripts = (pair for element in stores(self.main.body)[:1] for pair in enumerate(element.subscripts))
            return max((number for number, each in subscripts if axis.loop.counter in each.variables), default=-1)

        return sorted(self.axes, key=dimension)

    def _lead(self, plane: Hyperplane) -> For | None:
        return next((each for each in reversed(self.grid) if each.counter in plane[self.main].variables), None)

    def _axis(self, loop: For, plane: Hyperplane) -> Axis:
        slope = plane[self.main].slope(self.loop.counter)
        first, stop = span({self.main: index(loop.counter)})
        return Axis(loop, plane, abs(slope.constant) if slope else 0, maximum(stop - first, 1))

    def during(self, start: Poly, stop: Poly) -> list[Range]:
        return [Range(self.loop.counter, start, stop - 1)]


def _depths(loop: For) -> dict[Var, int]:
    return {
        s.counter: sum(isinstance(each, For) for each in around) + 1
        for s, around in surrounded((loop,))
        if isinstance(s, For)
    }
