"""What is known where a statement stands, and the bounds on indices that follow from it.

The bounds are polynomials in the parameters, as a guard needs them. isl's would be affine and come in pieces.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product

from mdhcc.frontend.extraction.algebra import (
    ONE,
    ZERO,
    Modulo,
    atoms,
    exact_quotient,
    extreme,
    holds,
    is_extreme,
    leaves,
    powers_of,
    replaced,
    total,
    varying_part,
)
from mdhcc.frontend.extraction.facts import Projection, facts_of, project
from mdhcc.frontend.extraction.signs import Signs
from mdhcc.polyhedral.model.expressions import Binary, Cast, Expr, Op, Select, Var, all_of, negation
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.limits import data_limits
from mdhcc.polyhedral.model.nodes import cached_property

MAX_BOUNDS = 3
"""Alternative bounds that are kept for one value. Dropping any is sound."""
MAX_SEARCH = 2000
"""Values for which one domain seeks bounds."""


@dataclass(frozen=True)
class _Findings:
    """What has been worked out from some facts. The domains that have the same facts share it."""

    projection: Projection
    signs: Signs
    bounds: dict[tuple[Poly, bool], list[Poly]] = field(default_factory=dict)


_signs = lru_cache(maxsize=1 << 10)(Signs)


@lru_cache(maxsize=1 << 12)
def _findings(facts: tuple[Poly, ...], counters: tuple[Var, ...], is_invariant: Callable[[Expr], bool]) -> _Findings:
    projection = project(facts, counters, is_invariant)
    return _Findings(projection, _signs(tuple(projection.remaining)))


@dataclass(frozen=True, eq=False)
class Domain:
    is_invariant: Callable[[Expr], bool]
    """Whether the guard can evaluate this."""
    counters: tuple[Var, ...] = ()
    """Outermost first."""
    facts: tuple[Poly, ...] = ()
    """None is negative."""
    tests: tuple[Expr, ...] = ()
    """Other conditions that hold, all invariant."""
    complete: bool = True
    """The statement runs wherever the facts and the tests hold."""

    def inside(self, counter: Var, start: Poly, stop: Poly) -> Domain:
        return replace(self.knowing(index(counter) - start, stop - counter - 1), counters=(*self.counters, counter))

    def knowing(self, *facts: Poly) -> Domain:
        return replace(self, facts=self.facts + facts) if facts else self

    def assuming(self, condition: Expr) -> Domain:
        """For a condition on indices."""
        return self.knowing(*facts_of(condition))

    def sometimes(self) -> Domain:
        return replace(self, complete=False) if self.complete else self

    @cached_property
    def _findings(self) -> _Findings:
        return _findings(self.facts, self.counters, self.is_invariant)

    @property
    def projection(self) -> Projection:
        return self._findings.projection

    @cached_property
    def reach(self) -> Expr:
        """A condition on the parameters without which the statement never runs."""
        return all_of(*self.tests, *map(holds, self.projection.remaining))

    @property
    def is_certain(self) -> bool:
        """Whether the statement does run if `reach` holds."""
        return self.complete and self.projection.exact

    def implies_reach(self, other: Domain) -> bool:
        return set(other.tests) <= set(self.tests) and all(map(self.proves, other.projection.remaining))

    def proves(self, value: Poly) -> bool:
        """Whether `value >= 0` always holds here."""
        if self.is_invariant(value):
            return self._findings.signs.proves(value)
        return any(self._findings.signs.proves(-bound) for bound in self._bounds(-value, loose=True))

    def greatest(self, value: Poly) -> Poly | None:
        """An invariant upper bound. It means nothing unless the statement runs."""
        bounds = self._bounds(value, loose=False)
        return extreme(bounds, -1) if bounds else None

    def least(self, value: Poly) -> Poly | None:
        bounds = self._bounds(-value, loose=False)
        return extreme([-bound for bound in bounds], 1) if bounds else None

    def absolute(self, value: Poly) -> Poly:
        return value if self.proves(value) else -value if self.proves(-value) else maximum(value, -value)

    def simplified(self, value: Poly) -> Poly:
        """Without the minima and maxima that are decided here."""

        def decided(atom: Expr) -> Expr:
            if isinstance(atom, Binary) and is_extreme(atom):
                for side, other in (atom.left, atom.right), (atom.right, atom.left):
                    if self.proves((index(side) - other) * (1 if atom.op is Op.MAX else -1)):
                        return self.simplified(index(side))
            return atom

        return value.map_children(decided)

    def undominated(self, values: Iterable[Poly], sign: int) -> list[Poly]:
        """Those that may be the greatest, for a sign of 1, or the least, for -1."""
        kept: list[Poly] = []
        for value in dict.fromkeys(values):
            if not any(self.proves((other - value) * sign) for other in kept):
                kept = [*(other for other in kept if not self.proves((value - other) * sign)), value]
        return kept

    def _bounds(self, value: Poly, *, loose: bool) -> list[Poly]:
        """Invariant upper bounds. Loose ones may come from the limits of wide types, which make no footprint."""
        if self.is_invariant(value):
            return [value]
        varying = varying_part(value, self.is_invariant)
        key, fixed, found = (varying, loose), value - varying, self._findings.bounds
        if key not in found:
            found[key] = []
            if len(found) <= MAX_SEARCH:
                atom = max((atom for atom in atoms(value) if not self.is_invariant(atom)), key=self._depth)
                found[key] = self.undominated(self._eliminating(atom, *key), -1)[:MAX_BOUNDS]
        return [bound + fixed for bound in found[key]]

    def _depth(self, atom: Expr) -> tuple[int, bool, bool]:
        """Each atom's bounds mention only shallower ones."""
        order = self.projection.order
        deepest = max((len(order) - order.index(leaf) for leaf in leaves(atom) if leaf in order), default=0)
        return deepest, not isinstance(atom, Var | Cast), isinstance(atom, Binary) and atom.op is Op.FLOOR_DIVIDE

    def _eliminating(self, atom: Expr, value: Poly, loose: bool) -> Iterator[Poly]:
        powers = powers_of(atom, value)
        rest = powers.pop((), ZERO)
        if cases := self._cases(atom):
            found = [domain._bounds(replaced(value, atom, side), loose=loose) for domain, side in cases]
            yield from (extreme(self.undominated(bounds, 1), 1) for bounds in product(*found))
            if isinstance(atom, Select):
                return
        if unrounded := self._unrounded(atom, value, rest):
            yield from self._bounds(unrounded, loose=loose)
        if any(len(power) > 1 for power in powers) and not self.proves(index(atom)):
            return
        lows, highs = self._ends(atom, loose)
        terms = [self._term_bounds(factor, len(power), lows, highs) for power, factor in powers.items()]
        for choice in product(*terms):
            yield from self._bounds(rest + total(choice), loose=loose)

    def _unrounded(self, atom: Expr, value: Poly, rest: Poly) -> Poly | None:
        """`first + 2 * ((last - first) // 2)` is at most `last`, which the bounds of its two terms do not show."""
        match atom:
            case Binary(op=Op.FLOOR_DIVIDE, left=Poly() as dividend, right=Poly(value=int(divisor))):
                times = exact_quotient(value - rest, index(atom) * divisor)
                cancels = any(not self.is_invariant(each) and each in atoms(rest) for each in atoms(dividend))
                if cancels and times and (times.value or 0) > 0:
                    return rest + times * dividend
        return None

    def _term_bounds(self, factor: Poly, power: int, lows: list[Poly], highs: list[Poly]) -> list[Poly]:
        if power > 1:
            lows = [_power(low, power) if self.proves(low) else ZERO for low in lows]
            highs = [_power(high, power) for high in highs]
        if self.proves(factor):
            return [factor * high for high in highs]
        if self.proves(-factor):
            return [factor * low for low in lows]
        return [factor * low + self._positive_part(factor) * (high - low) for low in lows[:1] for high in highs]

    def _positive_part(self, value: Poly) -> Poly:
        """With as little as possible inside the maximum, so that the strides of one array share it."""
        for atom in atoms(value):
            cofactor = exact_quotient(value, index(atom))
            for sign in 1, -1:
                if cofactor and self.proves(cofactor * sign):
                    return cofactor * sign * maximum(index(atom) * sign, 0)
        return maximum(value, 0)

    def _cases(self, atom: Expr) -> list[tuple[Domain, Expr]]:
        match atom:
            case Select(condition=test, then=then, otherwise=otherwise):
                return [(self.assuming(test), then), (self.assuming(negation(test)), otherwise)]
            case Binary(op=op, left=left, right=right) if is_extreme(atom):
                lead = (index(left) - right) * (1 if op is Op.MAX else -1)
                return [(self.knowing(lead), left), (self.knowing(-lead), right)]
        return []

    def _ends(self, atom: Expr, loose: bool) -> tuple[list[Poly], list[Poly]]:
        """Lower and upper bounds of an atom."""
        match atom:
            case Modulo(divisor=divisor):
                return [ZERO], [divisor - 1]
            case Binary(op=Op.FLOOR_DIVIDE, left=Poly() as dividend, right=divisor):
                if not self.is_invariant(divisor):
                    return ([ZERO], [dividend]) if self.proves(dividend) else ([], [])
                lows, highs = (self._bounds(dividend * sign, loose=loose) for sign in (-1, 1))
                return [-low // divisor if low.terms else ZERO for low in lows], [high // divisor for high in highs]
            case Binary(op=op, left=left, right=right):
                sides = [index(left), index(right)]
                return ([], sides) if op is Op.MIN else (sides, [])
        lows, highs = (ends[:MAX_BOUNDS] for ends in self.projection.ends.get(atom, ([], [])))
        if isinstance(atom, Cast):
            least, greatest = data_limits(atom.operand)
            if loose or (greatest - least).bit_length() <= max(8, 8 * atom.operand.type.size - 8):
                return [*lows, index(least)], [*highs, index(greatest)]
        return lows, highs


def _power(value: Poly, exponent: int) -> Poly:
    return math.prod([value] * exponent, start=ONE)


def shared(domains: Sequence[Domain]) -> Domain:
    """What holds of the parameters as soon as any of these is reached."""
    distinct = list(dict.fromkeys(domains))
    candidates = dict.fromkeys(fact for domain in distinct for fact in domain.projection.remaining)
    facts = tuple(fact for fact in candidates if all(domain.proves(fact) for domain in distinct))
    tests = tuple(test for test in distinct[0].tests if all(test in domain.tests for domain in distinct))
    return Domain(distinct[0].is_invariant, (), facts, tests, complete=False)


def hull(values: Iterable[tuple[Poly, Domain]], context: Domain) -> tuple[Poly, Poly] | None:
    """The least and the greatest of several values, each in its own domain."""
    lows, highs = [], []
    for value, domain in dict.fromkeys(values):
        low, high = domain.least(value), domain.greatest(value)
        if low is None or high is None:
            return None
        lows.append(low)
        highs.append(high)
    return extreme(context.undominated(lows, -1), -1), extreme(context.undominated(highs, 1), 1)
