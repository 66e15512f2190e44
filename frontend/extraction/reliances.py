"""Settles the bets that were made on loads moved out of loops."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from mdhcc.frontend.extraction.arrays import Group, array_key
from mdhcc.frontend.extraction.scope import Ledger, Reliance
from mdhcc.frontend.extraction.values import Access, Reference
from mdhcc.frontend.lowered import Loop, Memory
from mdhcc.polyhedral.model.memory import Storage


def lost_bets(groups: Mapping[Hashable, Group], ledger: Ledger) -> set[Memory]:
    """The loads whose elements may change while the model counts on their staying."""
    tables = [
        Reliance(access.address.base.access, access.position.nest)
        for array in groups.values()
        for access in array.accesses
        if array.rows and isinstance(access.address.base, Reference)
    ]
    return {bet.load.source for bet in ledger.reliances + tables if _is_lost(bet, groups, ledger.calls)}


def _is_lost(bet: Reliance, groups: Mapping[Hashable, Group], calls: Sequence[tuple[Loop, ...]]) -> bool:
    own = groups.get(array_key(bet.load.address))
    if own is None:
        return False  # Nothing has used the value.

    def is_during(nest: tuple[Loop, ...]) -> bool:
        return bet.during is None or bet.during in nest

    def is_trusted(nest: tuple[Loop, ...]) -> bool:
        """What all the iterations of a slotted loop read, none of them writes."""
        return own.local is None and any(loop.claim and loop in nest for loop in bet.nest)

    if any(is_during(nest) and not is_trusted(nest) for nest in calls):
        return True
    for array in groups.values():
        storages = {own.storage, array.storage}
        for store in (access for access in array.accesses if access.writes and is_during(access.position.nest)):
            if array is own and not _are_different_fields(bet.load, store):
                return True
            if Storage.UNKNOWN in storages and Storage.LOCAL not in storages and not is_trusted(store.position.nest):
                return True
    return False


def _are_different_fields(load: Access, store: Access) -> bool:
    """Of structs in one array."""
    strides = {stride.value for access in (load, store) for stride, _ in access.address.steps}
    if load.address.base != store.address.base or len(strides) != 1:
        return False
    size = strides.pop()
    first, second = sorted((load, store), key=lambda access: access.address.field)
    gap = second.address.field - first.address.field
    return size is not None and first.size <= gap <= size - second.size
