"""Arrays that may be read whatever the conditions say, which spares vector code its masks."""

from __future__ import annotations

from collections.abc import Mapping

from mdhcc.frontend.extraction.algebra import holds
from mdhcc.frontend.extraction.arrays import Group
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.evaluation import as_index, resolve
from mdhcc.frontend.extraction.invariants import requirement
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Access
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, all_of, binary
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Block


def readability(array: Group, declared_sizes: Mapping[Expr, Expr], scope: Scope) -> Block | None:
    """What the guard has to test for the array to be readable. None if it cannot be, or has no need to."""
    if array.is_sparse or array.storage is Storage.UNKNOWN:
        return None
    if not any(a.position.conditional and not a.writes for a in array.accesses):
        return None
    if any(a.position.restricted or not scope.is_static(a.address.offset) for a in array.accesses):
        return None
    certain = {_place(access) for access in array.accesses if not access.position.conditional}
    tests: Block = ()
    for access in (access for access in array.accesses if _place(access) not in certain):
        size = declared_sizes.get(access.address.base)
        within = None if size is None else _within(size, access, scope)
        if within is None:
            return None
        tests += within
    return tests


def _place(access: Access) -> object:
    return access.address.pointer, access.size, access.position.loops


def _within(size: Expr, access: Access, scope: Scope) -> Block | None:
    """A parameter is taken to be as long as it is declared, unless it is null."""
    place, box = access.address, Domain(scope.is_invariant)
    for loop in access.position.loops:
        box = box.inside(loop.counter, loop.start, loop.stop)
    margins = place.offset, as_index(resolve(size, scope), scope) - place.offset - access.size
    tests: list[Expr] = [] if place.base in scope.invariants.objects else [_is_present(place.base)]
    for margin in (margin for margin in margins if not box.proves(margin)):
        bound = box.least(margin)
        if bound is None or box.proves(-bound - 1):
            return None
        tests.append(holds(bound))
    return requirement(box, all_of(*tests), "extent", f"'{place.name}' is there, and as long as the loops need")


def _is_present(pointer: Expr) -> Expr:
    return binary(Op.NOT_EQUAL, pointer, Const(POINTER, 0))
