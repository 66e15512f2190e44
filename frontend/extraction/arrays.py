"""Groups accesses into arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mdhcc.frontend.extraction.algebra import atoms, is_extreme
from mdhcc.frontend.extraction.domains import Domain, hull, shared
from mdhcc.frontend.extraction.layouts import Layout, lay_out
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Access, Address, Reference
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Array, Storage


@dataclass(eq=False)
class Group:
    """The accesses to one array."""

    accesses: list[Access]
    storage: Storage
    local: Array | None = None
    rows: Rows | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.accesses[0].address.name

    @property
    def base(self) -> Expr:
        return self.accesses[0].address.base

    @property
    def is_sparse(self) -> bool:
        """It is only notation, and has no place in memory."""
        return bool(self.accesses[0].address.coordinates)

    @cached_property
    def is_written(self) -> bool:
        return any(access.writes for access in self.accesses)

    @cached_property
    def context(self) -> Domain:
        """What holds if the array is touched at all."""
        return shared([access.domain for access in self.accesses])

    @cached_property
    def footprint(self) -> tuple[Poly, Poly] | None:
        """In bytes from the base: the first that may be touched, and the one after the last."""
        if self.is_sparse:
            return None
        offsets = [(self.context.simplified(access.address.offset), access.domain) for access in self.accesses]
        # Clamped subscripts reach the corners, which are slow to find case by case.
        is_clamped = any(self._is_clamp(atom) for offset, _ in offsets for atom in atoms(offset))
        ends = (is_clamped and self.layout and self.layout.box()) or hull(offsets, self.context)
        return ends and (ends[0], ends[1] + max(access.size for access in self.accesses))

    @cached_property
    def layout(self) -> Layout | None:
        return None if self.is_sparse else lay_out(self.accesses, self.context)

    def _is_clamp(self, atom: Expr) -> bool:
        return is_extreme(atom) and not self.context.is_invariant(atom)


@dataclass(frozen=True)
class Rows:
    """The entries of a table of row pointers that an array uses. The guard may read them all."""

    table: Access
    first: Poly
    last: Poly


def array_key(place: Address) -> Hashable:
    """All the rows from one table make one array."""
    base = place.base
    return (array_key(base.access.address), base.access.address.field) if isinstance(
        base, Reference
    ) else base, place.head


def group(accesses: Iterable[Access], locals_: Mapping[Var, Array], scope: Scope) -> dict[Hashable, Group]:
    """Only an array whose base is a parameter starts out as shared."""
    groups: dict[Hashable, Group] = {}
    for access in dict.fromkeys(accesses):
        base = access.address.base
        if isinstance(base, Var) and base in locals_:
            fresh = Group([], Storage.LOCAL, locals_[base])
        else:
            is_known = access.address.coordinates or scope.is_invariant(base)
            fresh = Group([], Storage.SHARED if is_known else Storage.UNKNOWN)
        groups.setdefault(array_key(access.address), fresh).accesses.append(access)
    return groups
