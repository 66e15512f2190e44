"""The instances of a block's units, what they touch, and which must stay before which, in isl's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import accesses_in
from mdhcc.polyhedral.analysis.affine import Approximation, Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.dependences import IN, OUT, conditions_on, in_order
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Path, Site, loops_on
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.memory import Array, Element, may_overlap
from mdhcc.polyhedral.model.nodes import cached_property
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.restructuring.setting import InapplicableError, TooIntricateError
from mdhcc.polyhedral.restructuring.units import Unit, tree_of, units_of

MAX_OPERATIONS = 3_000_000
"""Of isl's, for one command. Tiling a 27-point stencil in time takes a tenth of this."""
MAX_UNITS = 48


@contextmanager
def budgeted() -> Iterator[None]:
    """Operations are counted, not seconds, so that every build of a source is the same."""
    with limited(MAX_OPERATIONS):
        yield
        return
    raise TooIntricateError(f"isl needs more than {MAX_OPERATIONS} operations, so a simpler schedule is used")


@dataclass(frozen=True)
class Touch:
    element: Element
    writes: bool
    places: isl.Map
    """From a unit's instances to the subscripts that they may have."""


class Instances:
    """To be used where isl is `budgeted`."""

    def __init__(
        self, block: Block, end: Site, opens: Callable[[For], bool] = lambda _: True, *, finest: bool = False
    ) -> None:
        self._effects, self._twins = Effects.of(block, end.twins), end.twins
        if self._effects.calls:
            raise InapplicableError("the loop calls a function whose effects are unknown")
        self.parts = tree_of(block, end, opens, finest=finest)
        self.units = units_of(self.parts)
        if len(self.units) > MAX_UNITS:
            raise TooIntricateError(f"the loop has more than {MAX_UNITS} statements, so a simpler schedule is used")
        self.parameters = Parameters(cache(lambda term: not self._effects.reach(term)))
        self.touches = cache(self._touches)
        self._domain = cache(self._points)

    def domain(self, unit: Unit) -> Approximation:
        return self._domain(unit.path)

    def mapping(self, unit: Unit, values: Iterable[Expr]) -> isl.Map:
        """From a unit's instances to indices. One that isl cannot express may be anything."""
        return self._mapping(unit.path, values)

    @cached_property
    def dependences(self) -> dict[tuple[Unit, Unit], isl.Map]:
        """Every pair of instances that touch one element, not both by reading it, from the earlier to the later."""
        merged = {unit: _merged(self.touches(unit)) for unit in self.units}
        found = {}
        for first, second in product(self.units, repeat=2):
            meetings = [pairs for a, b in product(merged[first], merged[second]) if (pairs := self.meetings(a, b))]
            order = first.loops, second.loops, first.position < second.position
            ordered = [each for pairs in meetings for each in in_order(pairs, *order) if not each.is_empty()]
            if ordered:
                found[first, second] = reduce(isl.Map.union, ordered).coalesce()
        return found

    def meetings(self, first: Touch, second: Touch) -> isl.Map | None:
        """The pairs of instances, in any order, in which they conflict."""
        one, other = first.element, second.element
        if not (first.writes or second.writes) or not may_overlap(one.array, other.array, self._twins):
            return None
        related = one.array == other.array or frozenset([one.array, other.array]) in self._twins
        if related and len(one.subscripts) == len(other.subscripts):
            return first.places.apply_range(second.places.reverse())
        return isl.Map.from_domain_and_range(first.places.domain(), second.places.domain())

    def _touches(self, unit: Unit) -> list[Touch]:
        """Of the arrays that the block may write."""
        found = []
        for access in accesses_in(unit.body):
            if isinstance(element := access.place, Element) and self._effects.write(element.array):
                places = self._mapping(unit.path + access.path, element.subscripts)
                found.append(Touch(element, access.writes, places.project_out(IN, len(unit.loops), len(access.loops))))
        return found

    def _points(self, path: Path) -> Approximation:
        space = self._space(path)
        return reduce(Approximation.__and__, map(space.where, conditions_on(path)), Approximation(space.all, True))

    def _mapping(self, path: Path, values: Iterable[Expr]) -> isl.Map:
        space, result = self._space(path), isl.Map.from_domain(self._domain(path).points)
        for value in map(space.value, values):
            result = result.add_dims(OUT, 1) if value is None else result.flat_range_product(isl.Map.from_pw_aff(value))
        return result

    def _space(self, path: Path) -> Iterations:
        return Iterations([loop.counter for loop in loops_on(path)], self.parameters)


def _merged(touches: Sequence[Touch]) -> list[Touch]:
    """One for the reads of each array, and one for its writes."""
    groups: dict[tuple[Array, int, bool], list[Touch]] = {}
    for touch in touches:
        groups.setdefault((touch.element.array, len(touch.element.subscripts), touch.writes), []).append(touch)
    return [
        Touch(group[0].element, group[0].writes, reduce(isl.Map.union, (touch.places for touch in group)).coalesce())
        for group in groups.values()
    ]
