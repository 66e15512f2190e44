"""A loop as it would be if its arrays did not overlap, and the test that they do not, where the guard has none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.model.dataflow import assigned, stores
from mdhcc.polyhedral.model.expressions import Cast, Expr, Op, Var, all_of, any_of
from mdhcc.polyhedral.model.indices import Poly, compare, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage, Twins, may_overlap
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INT64
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.restructuring.reach import Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError

Bounds = Callable[[Sequence[tuple[Poly, Access]]], Span | None]
"""Of the values that some offsets take in a loop, each at its access."""


def presumed_apart(loop: For) -> For:
    def known(node: object) -> object:
        if isinstance(node, Element) and node.array.storage is Storage.UNKNOWN:
            return replace(node, array=replace(node.array, storage=Storage.SHARED))
        return node

    return rewrite(loop, known)


def doubtful_pairs(loop: For, twins: Twins) -> list[tuple[Array, Array]]:
    """A written array and another, which the guard may let through although they overlap."""
    arrays = dict.fromkeys(element.array for element in find(loop, Element))
    written = dict.fromkeys(element.array for element in stores(loop.body))
    return [(one, other) for one in written for other in arrays if one != other and may_overlap(one, other, twins)]


def are_apart(pairs: Sequence[tuple[Array, Array]], presumed: Dependences, bounds: Bounds) -> Expr:
    ends = {array: _ends(array, presumed, bounds) for array in dict.fromkeys(a for pair in pairs for a in pair)}
    return all_of(*(any_of(*(compare(Op.LESS_EQUAL, ends[a][1], ends[b][0]) for a, b in (p, p[::-1]))) for p in pairs))


def _ends(array: Array, presumed: Dependences, bounds: Bounds) -> tuple[Poly, Poly]:
    """The address of the first byte that the loop touches, and the one after the last."""
    elements = ((access.place, access) for access in presumed.accesses if isinstance(access.place, Element))
    own = [(element, access) for element, access in elements if element.array.name == array.name]
    match list({element.base for element, _ in own}):
        case [Var() as base] if base not in assigned(presumed.loop.body):
            if span := bounds([(element.offset, access) for element, access in own]):
                address = index(Cast(INT64, base))
                return address + span.first, address + span.last + max(element.type.size for element, _ in own)
    raise InapplicableError(f"'{array}' may be anywhere")
