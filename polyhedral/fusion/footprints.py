"""The bounds of the subscripts that a stage uses, whatever its conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mdhcc.polyhedral.fusion.stages import Use
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.indices import Poly, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.limits import subscript_bounds


@dataclass(frozen=True)
class Interval:
    first: Poly
    last: Poly

    @property
    def extent(self) -> Poly:
        return self.last + 1 - self.first


def footprint(
    uses: Iterable[Use], dimension: int, is_known: Callable[[Expr], bool], clipped: Iterable[Range] = ()
) -> Interval | None:
    """Some loops may be `clipped` to other ranges. None unless the bounds are known."""
    given = {span.variable: span for span in clipped}
    ends = []
    for use in uses:
        ranges = tuple(given.get(loop.counter) or Range.of(loop) for loop in use.loops)
        found = subscript_bounds(use.element, dimension, ranges)
        if found is None or not all(map(is_known, found)):
            return None
        ends.append(found)
    ends = [*dict.fromkeys(ends)]
    return Interval(minimum(*(first for first, _ in ends)), maximum(*(last for _, last in ends))) if ends else None
