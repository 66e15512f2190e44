"""Bounds of the indices that data decide."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT64, TRUTH, UINT64, Kind

Interval = tuple[int, int]
_MOST_VALUES = 1 << 24
"""The type of data that can take more says nothing of use about a subscript."""


def data_limits(value: Expr) -> Interval:
    """Those of C's integer as an index, in which the upper half of `uint64` is negative."""
    lowest, highest = (0, 1) if value.type == TRUTH else (INT64 if value.type == UINT64 else value.type).limits
    match value:
        case Const(value=int(number)) if lowest <= number <= highest:
            return number, number
        case Cast(operand=operand) if operand.type.is_integer or operand.type == TRUTH:
            low, high = data_limits(operand)
            return (low, high) if lowest <= low and high <= highest else (lowest, highest)
        case Cast(operand=operand) if operand.type.kind is Kind.FLOAT:
            below, above = _real_limits(operand)
            return (int(below), int(above)) if lowest <= below <= above <= highest else (lowest, highest)
        case Binary(op=Op.BIT_AND, left=left, right=right):
            masks = [high for low, high in map(data_limits, (left, right)) if low >= 0]
            return (0, min(masks)) if masks else (lowest, highest)
        case Binary(op=Op.REMAINDER, right=Const(value=int(divisor))) if 0 < divisor <= highest:
            return (0 if value.type.limits[0] == 0 else 1 - divisor), divisor - 1
        case Binary(op=Op.SHIFT_RIGHT, left=left, right=Const(value=int(bits))) if bits > 0:
            low, high = UINT64.limits if value.type == UINT64 else data_limits(left)
            return low >> bits, high >> bits
    return lowest, highest


def _real_limits(value: Expr) -> tuple[float, float]:
    """Those that `fmin` and `fmax` set. A value that has either is no NaN."""
    match value:
        case Const(value=float(number)) if math.isfinite(number):
            return number, number
        case Cast(operand=operand) if operand.type.kind is Kind.FLOAT and operand.type.size <= value.type.size:
            return _real_limits(operand)
        case Call(function="fmin" | "fminf" | "fmax" | "fmaxf" as name, arguments=arguments):
            pick, (lows, highs) = min if "min" in name else max, zip(*map(_real_limits, arguments), strict=True)
            return pick(lows), pick(highs)
    return -math.inf, math.inf


def subscript_bounds(element: Element, dimension: int, ranges: Sequence[Range]) -> tuple[Poly, Poly] | None:
    """The least and the greatest value of a subscript, free of data and of the ranges' variables, or None."""
    limits = element.array.limits
    return _bounds(element.subscripts[dimension], limits[dimension] if limits else None, tuple(ranges))


@lru_cache(maxsize=1 << 12)
def _bounds(subscript: Poly, whole: tuple[Poly, Poly] | None, ranges: tuple[Range, ...]) -> tuple[Poly, Poly] | None:
    outer = (-whole[0], whole[1]) if whole and find(subscript, Cast) else (None, None)
    below, above = _at_most(-subscript, outer[0], ranges), _at_most(subscript, outer[1], ranges)
    return None if below is None or above is None else (-below, above)


def _at_most(value: Poly, limit: Poly | None, ranges: Sequence[Range]) -> Poly | None:
    plain = _without_data(value)
    bound = plain and greatest(plain, ranges)
    return _least_of(bound and _without_data(bound), limit)  # The ranges may read data too.


def _least_of(*bounds: Poly | None) -> Poly | None:
    known = [bound for bound in bounds if bound is not None]
    return minimum(*known) if known else None


def _without_data(value: Poly) -> Poly | None:
    """An upper bound that holds whatever the data."""
    total = index(0)
    for monomial, coefficient in value.terms:
        if not find(monomial, Cast):
            total += Poly(value.type, ((monomial, coefficient),))
        elif len(monomial) == 1 and (bound := _atom_bound(monomial[0], 1 if coefficient > 0 else -1)):
            total += bound * abs(coefficient)
        else:
            return None
    return total


def _atom_bound(atom: Expr, sign: int) -> Poly | None:
    """Likewise, of an atom times a sign."""
    match atom:
        case Cast(operand=operand):
            low, high = data_limits(operand)
            return index(high if sign > 0 else -low) if high - low < _MOST_VALUES else None
        case Binary(op=Op.FLOOR_DIVIDE, left=left, right=right):
            dividend = None if find(right, Cast) else _without_data(index(left) * sign)
            return dividend and (dividend * sign) // right * sign
        case Binary(left=first, right=second) | Select(then=first, otherwise=second):
            one, other = (_without_data(index(side) * sign) for side in (first, second))
            if isinstance(atom, Binary) and (atom.op is Op.MIN) == (sign > 0):
                return _least_of(one, other)
            return one and other and maximum(one, other)
    return None
