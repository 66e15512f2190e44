"""What a nest can prefetch: accesses that move by a fixed stride, and whose addresses are safe to compute anywhere."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.polyhedral.interiors import usual_offset, whole_range
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Expr, division_may_trap
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Skew


def prefetchable(nest: Nest) -> list[str]:
    """The names of the arrays that can be prefetched along one of the nest's loops."""
    names = dict.fromkeys(str(element.array) for element in _accesses(nest))
    return [name for name in names if any(advances(nest, name, loop_name(loop)) for loop in nest.loops)]


def advances(nest: Nest, array: str, loop: str, skews: Sequence[Skew] = ()) -> dict[Element, Poly]:
    """By how many bytes a step of the loop moves each access to the array, away from any edges where it clamps."""
    counter, changing = nest.loop(loop).counter, assigned(nest.loops[:1])
    around = [whole_range(each) for each in find(nest.loops[:1], For)]
    found = {}
    for element in _accesses(nest):
        if str(element.array) == array and has_harmless_address(element):
            offset = usual_offset(element, around)
            for skew in skews:
                inner, outer = nest.loop(skew.inner).counter, nest.loop(skew.outer).counter
                offset = substitute(offset, {inner: index(inner) - skew.factor * index(outer)})
            slope = offset.slope(counter)
            if slope is not None and slope.terms and changing.isdisjoint(slope.variables):
                found[element] = slope
    return found


def has_harmless_address(element: Element) -> bool:
    """Whether it can be computed even where a condition would have skipped the access."""
    parts = find((element.base, element.offset), Expr)
    return not any(
        isinstance(part, Element) or part.type.kind is Kind.FLOAT or division_may_trap(part) for part in parts
    )


def _accesses(nest: Nest) -> list[Element]:
    return list(dict.fromkeys(find((nest.prologue, nest.body, nest.epilogue), Element)))
