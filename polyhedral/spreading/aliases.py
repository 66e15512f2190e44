"""A device holds all that lies between an array's first and last byte. So loads far apart go by names of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Set
from dataclasses import replace

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For

_MOST_ALIASES = 8


def aliases(loop: For, site: Site) -> dict[Element, Array]:
    """For elements that no store of the loop touches, such as another plane of time, or the rows that wrap round."""
    dependences, changing = Dependences(loop, site), assigned((loop,))
    groups = defaultdict[Array, dict[tuple[Poly, ...], list[Access]]](dict)
    for access in dependences.accesses:
        if isinstance(place := access.place, Element) and place.array.storage is not Storage.UNKNOWN:
            groups[place.array].setdefault(_row(place, changing), []).append(access)
    found = dict[Element, Array]()
    for array, rows in groups.items():
        if 1 < len(rows) <= _MOST_ALIASES:
            free = [row for row in rows.values() if all(_meets_no_store(each, dependences) for each in row)]
            for number, row in enumerate(free[len(free) == len(rows) :]):
                alias = replace(array, name=f"{array.name}_alias{number}", spelling=str(array))
                found |= {each.place: alias for each in row if isinstance(each.place, Element)}
    return found


def _row(element: Element, changing: Set[Var]) -> tuple[Poly, ...]:
    """Its subscripts up to the first that the loops move, which counts without its constant."""
    for depth, subscript in enumerate(element.subscripts):
        if subscript.variables & changing:
            return *element.subscripts[:depth], subscript - subscript.constant
    return element.subscripts


def _meets_no_store(access: Access, dependences: Dependences) -> bool:
    if access.writes or find(access.place.children, Element):
        return False
    return not any(
        dependences.conflict(store, access)
        or dependences.conflict(access, store)
        or dependences.conflict(store, access, later=False)
        for store in dependences.stores
    )
