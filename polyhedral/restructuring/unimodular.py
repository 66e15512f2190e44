"""Affine maps between counters that are one to one on the integers."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.restructuring.setting import InapplicableError

MAX_FACTOR, MAX_OFFSET = 1024, 1 << 30


def inverted(values: Mapping[Var, Poly]) -> dict[Var, Poly]:
    """The old counters in terms of the new ones, given the new ones in terms of the old."""
    originals = {}
    for counter, row in zip(values, _inverse([_factors(value, values) for value in values.values()]), strict=True):
        if max(map(abs, row)) > MAX_FACTOR:
            raise InapplicableError(f"its inverse has a factor above {MAX_FACTOR}")
        parts = ((index(new) - values[new].constant) * factor for new, factor in zip(values, row, strict=True))
        originals[counter] = sum(parts, index(0))
    return originals


def _factors(value: Poly, counters: Mapping[Var, Poly]) -> list[int]:
    if any(len(monomial) > 1 for monomial, _ in value.terms):
        raise InapplicableError(f"'{value}' is not affine")
    factors = [dict(value.terms).get((counter,), 0) for counter in counters]
    if max(map(abs, factors)) > MAX_FACTOR or abs(value.constant) > MAX_OFFSET:
        raise InapplicableError(f"a factor may be at most {MAX_FACTOR} either way, and an offset {MAX_OFFSET}")
    return factors


def _inverse(matrix: list[list[int]]) -> list[list[int]]:
    """By Gauss-Jordan elimination."""
    size, volume = len(matrix), Fraction(1)
    rows = [[*map(Fraction, row), *(Fraction(n == k) for k in range(size))] for n, row in enumerate(matrix)]
    for column in range(size):
        found = next((n for n in range(column, size) if rows[n][column]), None)
        if found is None:
            raise InapplicableError("the map has no integer inverse: several iterations would get the same numbers")
        rows[column], rows[found] = rows[found], rows[column]
        volume *= abs(rows[column][column])
        pivot = [entry / rows[column][column] for entry in rows[column]]
        rows = [[a - row[column] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[column] = pivot
    if volume != 1:
        raise InapplicableError(
            f"the map has no integer inverse: only one in {volume} new iterations would be an old one"
        )
    return [[int(entry) for entry in row[size:]] for row in rows]
