"""Proves that a polynomial is not negative, from the types of its atoms and a few facts. It may fail to."""

from __future__ import annotations

import math
from collections.abc import Iterable

from mdhcc.frontend.extraction.algebra import ZERO, Modulo, atoms, divide, is_extreme, powers_of, replaced
from mdhcc.polyhedral.model.expressions import Binary, Cast, Expr, Op, Select
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.limits import Interval, data_limits
from mdhcc.polyhedral.model.scalars import INT64

MAX_STEPS = 3
"""Of reasoning, in one proof."""


class Signs:
    def __init__(self, facts: Iterable[Poly]) -> None:
        """Each fact is not negative."""
        self._relations: list[Poly] = []
        self._intervals: dict[Expr, Interval] = {}
        self._proved: dict[tuple[Poly, int], bool] = {}
        for fact in facts:
            match (fact - fact.constant).terms:
                case (((atom,), scale),):
                    low, high = self._atom(atom)
                    edge = fact.constant // abs(scale)
                    self._intervals[atom] = (max(low, -edge), high) if scale > 0 else (low, min(high, edge))
                case _:
                    self._relations.append(fact)

    def proves(self, value: Poly, steps: int = MAX_STEPS) -> bool:
        """Whether `value >= 0` follows."""
        if value.value is not None:
            return value.value >= 0
        if (value, steps) not in self._proved:
            self._proved[value, steps] = self._by_intervals(value) or (steps > 0 and self._deduced(value, steps - 1))
        return self._proved[value, steps]

    def interval(self, value: Expr) -> Interval:
        least = greatest = 0
        for monomial, coefficient in index(value).terms:
            low = high = coefficient
            for atom in monomial:
                corners = [end * other for end in (low, high) for other in self._atom(atom)]
                low, high = min(corners), max(corners)
            least, greatest = least + low, greatest + high
        return least, greatest

    def _atom(self, atom: Expr) -> Interval:
        if atom not in self._intervals:
            self._intervals[atom] = self._by_structure(atom)
        return self._intervals[atom]

    def _by_structure(self, atom: Expr) -> Interval:
        match atom:
            case Cast(operand=operand):
                return data_limits(operand)
            case Modulo(divisor=divisor):
                return 0, self.interval(divisor)[1] - 1
            case Select(then=then, otherwise=otherwise):
                ends = self.interval(then) + self.interval(otherwise)
                return min(ends), max(ends)
            case Binary(op=op, left=left, right=right):
                (a, b), (c, d) = self.interval(left), self.interval(right)
                if op is Op.FLOOR_DIVIDE:
                    quotients = [dividend // max(divisor, 1) for dividend in (a, b) for divisor in (c, d)]
                    return min(quotients), max(quotients)
                return (min(a, c), min(b, d)) if op is Op.MIN else (max(a, c), max(b, d))
        return INT64.limits

    def _by_intervals(self, value: Poly) -> bool:
        if self.interval(value)[0] >= 0:
            return True
        # Counted from its least value, each atom is not negative: with n = 1 + k, `n*n - n` is `k*k + k`.
        floors = {atom: self._atom(atom)[0] for atom in atoms(value)}
        if len(value.terms[0][0]) < 2 or min(floors.values()) < 0 or value.terms[0][1] < 0:
            return False
        if sum(c * math.prod(floors[atom] for atom in monomial) for monomial, c in value.terms) < 0:
            return False
        return all(c >= 0 for _, c in value.map_children(lambda atom: index(atom) + floors[atom]).terms)

    def _deduced(self, value: Poly, steps: int) -> bool:
        for fact in self._relations:
            multiple, rest = divide(value, fact)
            if multiple.terms and self.proves(multiple, 0) and self.proves(rest, steps):
                return True
        compound = next((atom for atom in atoms(value) if isinstance(atom, Binary | Select | Modulo)), None)
        return compound is not None and self._by_cases(value, compound, steps)

    def _by_cases(self, value: Poly, atom: Binary | Select | Modulo, steps: int) -> bool:
        parts = powers_of(atom, value)
        rest, slope = parts.pop((), ZERO), parts.pop((atom,), ZERO)
        rises, falls = (not parts and self.proves(slope * sign, 0) for sign in (1, -1))
        match atom:
            case Modulo(divisor=divisor):
                return (rises and self.proves(rest, steps)) or (
                    falls and self.proves(rest + slope * (divisor - 1), steps)
                )
            case Binary(op=Op.FLOOR_DIVIDE, left=left, right=Poly(value=int(size))) if rises or falls:
                scaled = rest * size + slope * (index(left) - (size - 1 if rises else 0))
                return self.proves(scaled + size - 1, steps)
            case Binary(left=left, right=right) if is_extreme(atom):
                either = rises if atom.op is Op.MAX else falls
                return (any if either else all)(self.proves(replaced(value, atom, s), steps) for s in (left, right))
            case Select(then=then, otherwise=otherwise):
                return all(self.proves(replaced(value, atom, side), steps) for side in (then, otherwise))
        return False
