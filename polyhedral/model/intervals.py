"""Symbolic bounds of an index while some variables range between bounds of their own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.statements import For


@dataclass(frozen=True)
class Range:
    variable: Var
    first: Poly
    last: Poly

    @staticmethod
    def of(loop: For) -> Range:
        return Range(loop.counter, loop.start, loop.stop - 1)


def least(value: Poly, ranges: Sequence[Range]) -> Poly | None:
    """A lower bound that is free of the ranges' variables, or None. The ranges are not empty, and outermost first."""
    bound = greatest(-value, ranges)
    return None if bound is None else -bound


def greatest(value: Poly, ranges: Sequence[Range]) -> Poly | None:
    """An upper bound, likewise."""
    bound: Poly | None = value
    for span in reversed(ranges):
        bound = None if bound is None else _greatest(bound, span)
    return bound


@lru_cache(maxsize=1 << 14)
def _greatest(value: Poly, span: Range) -> Poly | None:
    slope = value.slope(span.variable)
    if slope is not None:
        at_first = substitute(value, {span.variable: span.first})
        if slope.value is not None:
            return at_first + max(slope.value, 0) * (span.last - span.first)
        return at_first + maximum(slope, 0) * (span.last - span.first)
    total = index(0)
    for monomial, coefficient in value.terms:
        varying = [atom for atom in monomial if span.variable in atom.variables]
        factor = math.prod((index(atom) for atom in monomial if atom not in varying), start=index(coefficient))
        if not varying:
            total += factor
            continue
        low, high = (_atom_bound(varying[0], span, sign) for sign in (-1, 1))
        if len(varying) > 1 or low is None or high is None:
            return None
        if factor.value is not None:
            total += factor * (high if factor.value > 0 else low)
        else:
            total += maximum(factor * low, factor * high)
    return total


def _atom_bound(atom: Expr, span: Range, sign: int) -> Poly | None:
    """The upper bound of an atom for a sign of 1, its lower bound for -1."""
    match atom:
        case Var():
            return span.last if sign > 0 else span.first
        case Binary(op=op, left=left, right=right):
            if op is Op.FLOOR_DIVIDE and span.variable in right.variables:
                return None
        case Select(then=left, otherwise=right):
            op = Op.MAX if sign > 0 else Op.MIN
        case _:
            return None
    first, second = (_greatest(index(side) * sign, span) for side in (left, right))
    if first is None or second is None:
        return None
    if op is Op.FLOOR_DIVIDE:
        return (first * sign) // right
    return (minimum if op is Op.MIN else maximum)(first * sign, second * sign)
