"""The bounds of the subscripts that a stage uses, whatever its conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from mdhcc.polyhedral.fusion.stages import Use
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.indices import Poly, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range, greatest, least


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
        found = _interval(use.element.subscripts[dimension], ranges)
        if found is None or not (is_known(found.first) and is_known(found.last)):
            return None
        ends.append(found)
    return Interval(minimum(*(end.first for end in ends)), maximum(*(end.last for end in ends))) if ends else None


@lru_cache(maxsize=1 << 12)
def _interval(subscript: Poly, ranges: tuple[Range, ...]) -> Interval | None:
    first, last = least(subscript, ranges), greatest(subscript, ranges)
    return Interval(first, last) if first and last else None
