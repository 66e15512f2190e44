"""What extraction knows about a variable's value, and about an access to memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce

from mdhcc.frontend.extraction.algebra import ONE, ZERO, total
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.lowered import Loop, Memory
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.nodes import Tree, find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import For

MEMORY = Var(POINTER, "memory")
"""Stands for all memory among the variables on which a load depends."""


@dataclass(frozen=True)
class Assumption:
    """That a value is at least zero, and so C's arithmetic agrees with the model's."""

    margin: Poly
    reason: str
    claim: str = field(compare=False)


@dataclass(frozen=True)
class Integer:
    value: Poly
    exact: bool = True
    """It is C's value. If not, the two only agree in as many low bits as the type has."""
    assumptions: tuple[Assumption, ...] = ()
    """The guard has to test them only if the value is used as an index."""


@dataclass(frozen=True)
class Address:
    """`base + head + sum(stride * count) + field`, in bytes."""

    base: Expr
    name: str = field(compare=False)
    head: int = 0
    """Of the members that come before any subscript. They tell the arrays in one struct apart."""
    steps: tuple[tuple[Poly, Poly], ...] = ()
    """Each stride that the source uses, with its count."""
    field: int = 0
    coordinates: tuple[Poly, ...] = ()
    """Those of a sparse array's entry. Its offset and its pointer only show what it depends on."""

    @cached_property
    def offset(self) -> Poly:
        return total((*(stride * count for stride, count in self.steps), *self.coordinates)) + self.head + self.field

    @property
    def pointer(self) -> Expr:
        if self.coordinates:
            return reduce(partial(Binary, POINTER, Op.ADD), self.coordinates, self.base)
        return self.base if self.offset == ZERO else Binary(POINTER, Op.ADD, self.base, self.offset)

    def advanced(self, count: Poly, stride: Poly = ONE) -> Address:
        counts = dict(self.steps)
        counts[stride] = counts.get(stride, ZERO) + count
        return replace(self, steps=tuple(counts.items()))

    def member(self, offset: int, spelling: str) -> Address:
        if self.steps:
            return replace(self, field=self.field + offset)
        return replace(self, head=self.head + offset, name=f"{self.name}.{spelling}" if spelling else self.name)


Value = Integer | Address | Expr
"""An expression here is invariant."""


def expression_of(value: Value) -> Expr:
    return value.value if isinstance(value, Integer) else value.pointer if isinstance(value, Address) else value


@dataclass(frozen=True)
class Position:
    """Where a statement stands."""

    domain: Domain
    loops: tuple[For, ...] = ()
    """The counted loops around it, without their bodies."""
    nest: tuple[Loop, ...] = ()
    """All the loops around it, as the source has them."""
    conditional: bool = False
    """It is under a condition on data."""
    restricted: bool = False
    """It is under a condition on counters or parameters, or in a loop that may end early."""


@dataclass(frozen=True, eq=False)
class Access:
    source: Memory
    address: Address
    position: Position
    writes: bool

    @property
    def size(self) -> int:
        return self.source.type.size

    @property
    def domain(self) -> Domain:
        return self.position.domain


@dataclass(frozen=True, eq=False)
class Reference(Expr):
    """Stands for an element until all the accesses to its array are known."""

    access: Access

    @cached_property
    def variables(self) -> frozenset[Var]:
        return self.access.address.pointer.variables | {MEMORY}

    def __str__(self) -> str:
        return f"{self.access.address.name}[{self.access.address.offset}]"


def accesses_in(tree: Tree) -> Iterator[Access]:
    """Those in addresses too."""
    for reference in find(tree, Reference):
        yield from accesses_in(reference.access.address.pointer)
        yield reference.access
