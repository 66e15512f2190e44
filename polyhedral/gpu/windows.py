"""Ranges of a constant length that move with a tile, and how a subscript carries them from loops to an array."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import product

import islpy as isl

from mdhcc.polyhedral.analysis.affine import Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.dependences import conditions_on
from mdhcc.polyhedral.fusion.coverage import IsKnown
from mdhcc.polyhedral.fusion.stages import Use, is_long
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, index, polynomial
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.restructuring.setting import InapplicableError

UNBOUNDED = "no box of a constant size holds what a tile needs of it"


@dataclass(frozen=True)
class Window:
    first: Poly
    count: int
    pace: Fraction = Fraction()
    """How far it moves from one tile to the next."""

    @staticmethod
    def of_multiples(factor: int, least: Poly, spread: int, pace: Fraction) -> Window:
        """The integers whose multiples lie between `least` and `least + spread`."""
        first = (least + factor - 1) // factor
        exact = ((least + spread) // factor - first).value
        return Window(first, max(spread // factor if exact is None else exact, 0) + 1, pace / factor)

    def __or__(self, other: Window) -> Window:
        """Raises `InapplicableError` unless they move together."""
        if (gap := (other.first - self.first).value) is None:
            raise InapplicableError(UNBOUNDED)
        below = min(gap, 0)
        return Window(self.first + below, max(self.count, gap + other.count) - below, max(self.pace, other.pace))


@dataclass(frozen=True)
class Reach:
    """Wherever a subscript is used, `scale * (subscript - margin) - sum(slope * counter)` is from `low` to `high`.

    So a clamp or a mirror at the border is only a wider stencil.
    """

    slopes: tuple[tuple[Var, int], ...]
    scale: int
    margin: Poly
    low: int
    high: int

    def image(self, box: Mapping[Var, Window]) -> Window:
        """The subscript's values, while the counters are within their windows."""
        least, spread, pace = self.margin * self.scale + self.low, self.high - self.low, Fraction()
        for counter, slope in self.slopes:
            window = box[counter]
            least += (window.first + (window.count - 1) * (slope < 0)) * slope
            spread, pace = spread + abs(slope) * (window.count - 1), pace + abs(slope) * window.pace
        return Window.of_multiples(self.scale, least, spread, pace)

    def follows(self, counter: Var) -> bool:
        return [(own, slope > 0) for own, slope in self.slopes] == [(counter, True)]

    def source(self, wanted: Window) -> Window:
        """The values of the one counter that it `follows`, at which the subscript may be among those wanted."""
        ((_, slope),) = self.slopes
        least, spread = (wanted.first - self.margin) * self.scale - self.high, (wanted.count - 1) * self.scale
        return Window.of_multiples(slope, least, spread + self.high - self.low, wanted.pace * self.scale)


def joined(reaches: Iterable[Reach]) -> list[Reach]:
    """Those that differ only in their bounds become one."""
    found: dict[Reach, Reach] = {}
    for each in reaches:
        other = found.get(kind := replace(each, low=0, high=0), each)
        found[kind] = replace(each, low=min(each.low, other.low), high=max(each.high, other.high))
    return [*found.values()]


def reach(use: Use, dimension: int, band: Sequence[For], is_known: IsKnown) -> Reach:
    """The narrowest, from the band's counters. Raises `InapplicableError` if there is none."""
    subscript = use.element.subscripts[dimension]
    moving = [loop for loop in band if loop.counter in subscript.variables]
    counters = [loop.counter for loop in moving if len(moving) == 1 or is_long(loop)]
    margin = polynomial(term for term in subscript.terms if term[0] and all(map(is_known, term[0])))
    space, domain = tuple(loop.counter for loop in use.loops), all_of(*conditions_on(use.access.path))
    found = []
    for ratios in product(*(sorted(_slopes(subscript, counter)) for counter in counters)):
        scale = math.lcm(*(ratio.denominator for ratio in ratios))
        slopes = tuple((counter, int(ratio * scale)) for counter, ratio in zip(counters, ratios, strict=True) if ratio)
        rest = (subscript - margin) * scale - sum((index(counter) * slope for counter, slope in slopes), index(0))
        if bounds := _bounds(rest, space, domain, is_known):
            found.append(Reach(slopes, scale, margin, *bounds))
    if not found:
        raise InapplicableError(UNBOUNDED)
    return min(found, key=lambda each: Fraction(each.high - each.low, each.scale))


def _slopes(value: Expr, counter: Var) -> set[Fraction]:
    """Guesses at how fast an index grows with a counter, away from the borders."""
    if counter not in value.variables:
        return {Fraction()}
    match value:
        case Var():
            return {Fraction(1)}
        case Poly():
            terms = (
                [slope * c for atom in m for slope in _slopes(atom, counter)] for m, c in value.terms if len(m) == 1
            )
            return {sum(choice, Fraction()) for choice in product(*terms)}
        case Binary(op=Op.FLOOR_DIVIDE, left=left, right=Poly(value=int(divisor))) if divisor > 0:
            return {slope / divisor for slope in _slopes(left, counter)}
        case Binary(op=Op.MIN | Op.MAX, left=left, right=right) | Select(then=left, otherwise=right):
            return (_slopes(left, counter) | _slopes(right, counter)) - {Fraction()} or {Fraction()}
    return set()


@lru_cache(maxsize=1024)
def _bounds(value: Poly, counters: tuple[Var, ...], domain: Expr, is_known: IsKnown) -> tuple[int, int] | None:
    """Constants that hold for all sizes."""
    if value.value is not None:
        return value.value, value.value
    with limited():
        space = Iterations(counters, Parameters(is_known))
        if (function := space.value(value)) is None:
            return None
        taken = isl.Map.from_pw_aff(function).intersect_domain(space.where(domain).points).range()
        taken = taken.project_out(isl.dim_type.param, 0, taken.dim(isl.dim_type.param))
        low, high = taken.dim_min_val(0), taken.dim_max_val(0)
        return (low.to_python(), high.to_python()) if low.is_int() and high.is_int() else None
    return None
