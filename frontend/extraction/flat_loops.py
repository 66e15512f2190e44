"""Finds the loops that run straight through an array which other loops take by rows, as a `memcpy` of a grid does.

As they stand, their subscripts pass the end of a row, which the guard refuses. So they too are walked by rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mdhcc.frontend.extraction.algebra import ONE, content, exact_quotient
from mdhcc.frontend.extraction.arrays import Group
from mdhcc.frontend.extraction.layouts import LONG_ROW
from mdhcc.frontend.extraction.strides import magnitude
from mdhcc.frontend.extraction.values import Access
from mdhcc.frontend.lowered import Loop
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.statements import For


def row_lengths(arrays: Iterable[Group]) -> dict[Loop, tuple[Poly, ...]]:
    """For each such loop, the iterations that a row takes, and then those of a plane."""
    found: dict[Loop, set[Poly]] = {}
    for array in (array for array in arrays if array.is_written):
        strides = {stride for access in array.accesses for stride in _strides(access)}
        for access in array.accesses:
            for loop, source in zip(reversed(access.position.loops), reversed(access.position.nest), strict=False):
                slope = access.address.offset.slope(loop.counter)
                lengths = (exact_quotient(stride, slope) for stride in strides if slope and content(slope) > 0)
                for length in (each for each in lengths if each and _is_row(each, loop, access, array)):
                    found.setdefault(source, set()).add(length)
    return {loop: tuple(sorted(lengths, key=magnitude)) for loop, lengths in found.items()}


def extents(count: Poly, lengths: Iterable[Poly]) -> list[Poly]:
    """Of the loops that together make so many iterations, outermost first."""
    result, inside = [count], ONE
    for length in lengths:
        own, rest = exact_quotient(length, inside), exact_quotient(count, length)
        if own and rest and rest != ONE:
            result, inside = [rest, own, *result[1:]], length
    return result


def _strides(access: Access) -> Iterator[Poly]:
    slopes = (access.address.offset.slope(loop.counter) for loop in access.position.loops)
    return (slope for slope in slopes if slope and content(slope) > 0)


def _is_row(length: Poly, loop: For, access: Access, array: Group) -> bool:
    """A constant length is affine as it stands. Only a time loop around it needs its rows, for tiles."""
    others = [each for each in access.position.loops if each is not loop]
    repeats = bool(others) and all(each.counter not in access.address.offset.variables for each in others)
    if length.value is not None and (length.value < LONG_ROW or not repeats or not _is_consecutive(access, loop)):
        return False
    return array.context.is_invariant(length) and len(extents(loop.extent, [length])) > 1


def _is_consecutive(access: Access, loop: For) -> bool:
    return loop is access.position.loops[-1] and access.address.offset.slope(loop.counter) == index(access.size)
