"""Tests, for run time, of what a box between a band's hyperplanes holds. Each errs on the safe side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

import islpy as isl

from mdhcc.polyhedral.analysis.affine import Iterations
from mdhcc.polyhedral.analysis.dependences import IN, OUT
from mdhcc.polyhedral.model.expressions import Expr, Op, all_of, negation
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.restructuring.clipping import Slab
from mdhcc.polyhedral.restructuring.instances import Instances
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.units import Unit


class Box:
    """Its bounds are variables, and it is not empty. To be used where isl is `budgeted`."""

    def __init__(self, slabs: Sequence[Slab], instances: Instances, setting: Setting) -> None:
        self.slabs, self._instances = slabs, instances
        self.coordinates = [setting.counter("coordinate") for _ in slabs]
        self._space = Iterations(self.coordinates, instances.parameters)
        tests = [
            test
            for coordinate, slab in zip(self.coordinates, slabs, strict=True)
            for test in (compare(Op.GREATER_EQUAL, coordinate, slab.start), compare(Op.LESS, coordinate, slab.stop))
        ]
        self._points = self._space.where(all_of(*tests)).points
        self._places = {unit: instances.mapping(unit, [slab.plane[unit] for slab in slabs]) for unit in instances.units}

    def image(self, unit: Unit) -> isl.Set:
        """Where the unit has instances, in the box or not."""
        return self._places[unit].range()

    def lacks(self, units: Iterable[Unit]) -> Expr:
        return self.never(self.image(unit).intersect(self._points) for unit in units)

    def is_filled_by(self, units: Iterable[Unit]) -> Expr:
        return self.never([reduce(isl.Set.subtract, map(self.image, units), self._points)])

    def is_uniform(self, dimension: int) -> Expr:
        """That all its layers across a dimension hold the same."""
        along = isl.Map.from_domain_and_range(self._points, self._points)
        for other in range(len(self.slabs)):
            along = along if other == dimension else along.equate(IN, other, OUT, other)
        return self.never(image.apply(along).subtract(image) for image in map(self.image, self._places))

    def is_independent(self, dimension: int) -> Expr:
        """That no layer across a dimension needs another."""
        return self.never(
            self.within(pairs, *units).order_lt(IN, dimension, OUT, dimension).wrap()
            for units, pairs in self._instances.dependences.items()
        )

    def never(self, cases: Iterable[isl.Set]) -> Expr:
        sizes = reduce(isl.Set.union, (case.params().remove_divs() for case in cases), self._nothing)
        return negation(self._instances.parameters.condition(sizes.coalesce().gist(self._points.params())))

    @property
    def _nothing(self) -> isl.Set:
        return isl.Set.empty(self._points.params().get_space())

    def within(self, pairs: isl.Map, first: Unit, second: Unit) -> isl.Map:
        moved = pairs.apply_domain(self._places[first]).apply_range(self._places[second])
        return moved.intersect_domain(self._points).intersect_range(self._points)
