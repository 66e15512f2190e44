"""Replaces each reference by its element, now that the arrays are known."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from dataclasses import replace
from typing import Any

from mdhcc.frontend.extraction.algebra import ZERO, without_modulo
from mdhcc.frontend.extraction.arrays import Group, array_key
from mdhcc.frontend.extraction.domains import hull
from mdhcc.frontend.extraction.parameters import Parameters
from mdhcc.frontend.extraction.rows import row_number
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import MEMORY, Access, Reference
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Cast, Const
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.nodes import T, rewrite_once
from mdhcc.polyhedral.model.scalars import INT64, POINTER
from mdhcc.polyhedral.model.statements import Local


class Elements:
    def __init__(
        self, groups: Mapping[Hashable, Group], readable: Set[Group], scope: Scope, parameters: Parameters
    ) -> None:
        self._groups, self._names = groups, scope.ledger.names
        self.arrays = {
            array: replace(
                array.local or Array(self._names.name(array.name), array.storage, array in readable, array.name),
                limits=tuple(ends and parameters.inserted(without_modulo(ends)) for ends in _limits(array, scope)),
                has_structs=array.storage is not Storage.UNKNOWN and bool(array.layout and array.layout.has_structs),
            )
            for array in groups.values()
        }
        self._locals = {group.local: array for group, array in self.arrays.items() if group.local}
        self._numbers = {access: number for array in groups.values() for number, access in enumerate(array.accesses)}

    def inserted(self, tree: T) -> T:
        return without_modulo(rewrite_once(tree, self._rule))

    def _rule(self, node: Any) -> Any:
        if isinstance(node, Local):
            return replace(node, array=self._locals.get(node.array, node.array))
        return self._element(node.access) if isinstance(node, Reference) else node

    def _element(self, access: Access) -> Element:
        array, place = self._groups[array_key(access.address)], access.address
        in_body = access in self._numbers
        offset = array.context.simplified(place.offset) if in_body else place.offset
        subscripts = self._subscripts(access, array, offset) if in_body else ()
        element = Element(access.source.type, self.arrays[array], place.base, offset, subscripts)
        return rewrite_once(element, self._rule) if MEMORY in element.variables else element

    def _subscripts(self, access: Access, array: Group, offset: Poly) -> tuple[Poly, ...]:
        if array.is_sparse:
            return access.address.coordinates
        if array.storage is Storage.UNKNOWN and not array.context.is_invariant(array.base):
            # The base may be anywhere at any time, so only the address itself tells elements apart.
            return ((index(Cast(INT64, access.address.base)) + offset) // max(each.size for each in array.accesses),)
        if array.layout:
            return (*([row_number(access)] if array.rows else []), *array.layout.subscripts(self._numbers[access]))
        if array.is_written:
            raise UnmodelledError(access.source.origin, f"the elements of '{array.name}' overlap in part")
        return (offset,)

    def claimed(self, target: Any) -> Any:
        """A slot's target as the body has it."""
        if not isinstance(target, Reference):
            return target
        named, place = target.access.source, target.access.address
        own = self._groups.get(array_key(place))
        alike = [access for access in self._numbers if access.source == named]
        others = [a for a in own.accesses if a.address.field == place.field] + own.accesses if own else []
        loops = target.access.position.loops  # A statement of the source may have copies in other loops.
        for access in sorted(alike + others, key=lambda a: (a.position.loops[: len(loops)] != loops, not a.writes)):
            return without_modulo(self._element(access))
        return Element(target.type, Array(self._names.name(place.name), spelling=place.name), Const(POINTER, 0), ZERO)


def _limits(array: Group, scope: Scope) -> list[tuple[Poly, Poly] | None]:
    """For each subscript that data decide, its least and its greatest value in the whole region."""
    if all(scope.is_static(access.address.offset) for access in array.accesses):
        return []
    if array.rows or not scope.is_invariant(array.base) or not array.layout:
        return []
    domains = [access.domain for access in array.accesses]
    columns = zip(*map(array.layout.subscripts, range(len(domains))), strict=True)
    return [
        None if all(map(scope.is_static, column)) else hull(zip(column, domains, strict=True), array.context)
        for column in columns
    ]
