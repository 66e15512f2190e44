"""Arrays that may be read whatever the conditions say, which spares vector code its masks."""

from __future__ import annotations

from collections.abc import Set
from functools import reduce

from mdhcc.frontend.extraction.algebra import holds
from mdhcc.frontend.extraction.arrays import Group
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.invariants import requirement
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Access
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, all_of, binary
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Block


def readability(array: Group, scope: Scope) -> Block | None:
    """What the guard has to test for the array to be readable. None if it cannot be, or has no need to."""
    reads = [access for access in array.accesses if not access.writes]
    if not any(access.position.conditional for access in reads) or any(a.position.restricted for a in array.accesses):
        return None
    if array.storage is Storage.UNKNOWN or not all(scope.is_static(a.address.offset) for a in array.accesses):
        return None
    certain = {_place(access) for access in array.accesses if not access.position.conditional}
    tests: Block = ()
    for access in array.accesses:
        if _place(access) not in certain:
            declared = _within_declaration(access, scope.invariants.objects)
            if declared is None:
                return None
            tests += declared
    return tests


def _place(access: Access) -> object:
    return access.address.pointer, access.size, access.position.loops


def _within_declaration(access: Access, objects: Set[Expr]) -> Block | None:
    loops, base = access.position.loops, access.address.base
    box = reduce(
        lambda d, loop: d.inside(loop.counter, loop.start, loop.stop), loops, Domain(access.domain.is_invariant)
    )
    margins = [margin for count, extent in access.declared for margin in (count, extent - count - 1)]
    bounds = [box.least(margin) for margin in margins if not box.proves(margin)]
    if not margins or any(bound is None or box.proves(-bound - 1) for bound in bounds):
        return None
    present = [] if base in objects else [binary(Op.NOT_EQUAL, base, Const(POINTER, 0))]
    test = all_of(*present, *(holds(bound) for bound in bounds if bound is not None))
    return requirement(box, test, "extent", f"'{access.address.name}' is there, and the loops stay within its extents")
