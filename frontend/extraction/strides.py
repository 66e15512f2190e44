"""Recovers the dimensions of a flat subscript: `(i*m + j)*n + k` has the strides `m*n`, `n` and 1.

Any split is right as long as its parts add up. Whether it is of use is for the layout's test to say.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain

from mdhcc.frontend.extraction.algebra import ONE, content, degree, divide, factored
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.polyhedral.model.indices import Poly, index


def magnitude(stride: Poly) -> tuple[int, int, str]:
    """Orders strides so that a multiple comes after its factor."""
    return degree(stride), abs(content(stride)), str(stride)


def flat_strides(subscripts: Sequence[Poly], context: Domain) -> list[Poly]:
    """The greatest first, down to 1."""
    slopes = [_slopes(subscript, context) for subscript in dict.fromkeys(subscripts)]
    return sorted({ONE, *_constant_strides(slopes), *_symbolic_strides(slopes)}, key=magnitude, reverse=True)


def _slopes(subscript: Poly, context: Domain) -> list[Poly]:
    parts = factored(subscript, lambda atom: not context.is_invariant(atom))
    return [slope for varying, slope in parts.items() if varying]


def _constant_strides(slopes: list[list[Poly]]) -> list[Poly]:
    """A number is a stride if something in the same subscript takes smaller steps."""
    numbers = {n for each in slopes for n in sorted({abs(slope.value) for slope in each if slope.value})[1:]}
    return [index(number) for number in numbers]


def _symbolic_strides(slopes: list[list[Poly]]) -> list[Poly]:
    scales: dict[Poly, int] = {}
    for slope in chain(*slopes):
        if slope.value is None:
            primitive = slope // abs(content(slope)) * (1 if content(slope) > 0 else -1)
            scales[primitive] = math.gcd(scales.get(primitive, 0), content(slope))
    kept: list[Poly] = []
    for primitive in sorted(scales, key=lambda p: (degree(p), len(p.terms), abs(p.constant), str(p))):
        # A diagonal's slope, such as `n + 1`, is a sum of strides.
        if not any(degree(other) == degree(primitive) and divide(primitive, other)[0].terms for other in kept):
            kept.append(primitive)
    return [primitive * scales[primitive] for primitive in kept]


def split(subscript: Poly, strides: Sequence[Poly], domain: Domain) -> list[Poly]:
    """One subscript for each stride."""
    parts = []
    for stride in strides[:-1]:
        quotient, subscript = divide(subscript, stride)
        rows = _rows_off(subscript, stride, domain)
        parts.append(quotient + rows)
        subscript -= stride * rows
    return [*parts, subscript]


def _rows_off(rest: Poly, stride: Poly, domain: Domain) -> int:
    """By how many rows a remainder misses its row, as `i*n + (n - 1 - j)` divides into `i + 1` and `-1 - j`."""
    if stride.value is None:
        return -1 if domain.proves(-rest - 1) else 1 if domain.proves(rest - stride) else 0
    least = domain.least(rest)
    if least is not None and least.value is not None:
        return least.value // stride.value
    return round(rest.constant / stride.value)
