"""Remainders of subscripts that pass the ends of a row by a few elements, as on a torus. They need no division."""

from __future__ import annotations

from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.values import Assumption, Integer
from mdhcc.polyhedral.model.expressions import Op, select
from mdhcc.polyhedral.model.indices import Poly, compare, index

SHORTEST_ROW = 4
"""In overhangs. A smaller number is no row's length, and its remainder stays one."""


def wrapped(value: Poly, length: Poly, domain: Domain, *, keeps_sign: bool) -> Integer | None:
    """`value` modulo `length` in affine pieces. With `keeps_sign`, a negative value stays so, as under C's `%`."""
    if domain.is_invariant(value) or not domain.is_invariant(length):
        return None
    low, high = domain.least(value), domain.greatest(value)
    if low is None or high is None:
        return None
    for rows in 0, 1:
        below, above = (length * rows - low).value, (high + 1 - length * (rows + 1)).value
        if below is None or above is None:
            continue
        overhang, stays_negative = max(below, above, 0), keeps_sign and rows == 0
        if length.value is not None and length.value < SHORTEST_ROW * max(overhang, 1):
            continue
        inside = result = value - length * rows
        if above > 0:
            result = index(select(compare(Op.GREATER_EQUAL, inside, length), inside - length, result))
        if below > 0 and not stays_negative:
            result = index(select(compare(Op.LESS, inside, 0), inside + length, result))
        least = max(overhang, below + 1 if stays_negative else 1)
        long_enough = Assumption(length - least, "divisor", f"{length} is at least {least}")
        return Integer(result, True, () if domain.proves(long_enough.margin) else (long_enough,))
    return None
