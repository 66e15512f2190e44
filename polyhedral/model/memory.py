"""Arrays, and the accesses to their elements."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.nodes import find


class Storage(Enum):
    SHARED = auto()
    """The user's memory. The guard keeps it apart from every other array, its twins aside."""
    LOCAL = auto()
    """Declared by a `Local` statement."""
    UNKNOWN = auto()
    """Reached through a pointer that has no known footprint: it may overlap any array that is not local."""
    PADDED = auto()
    """Scratch of mdhcc's own, whose rows hold whole vectors."""


@dataclass(frozen=True)
class Array:
    name: str
    """Unique in its region, like a variable's."""
    storage: Storage = Storage.SHARED
    readable: bool = False
    """Its elements may be read even where a condition on data would have skipped the read."""
    spelling: str = field(default="", compare=False)
    limits: tuple[tuple[Poly, Poly] | None, ...] = ()
    """For each subscript that data decide, the least and the greatest that the region uses, if they are known.

    They are in terms of the region's parameters, and mean nothing unless it touches the array.
    """
    has_structs: bool = False
    """Its last subscript picks a member of a struct. Where one member exists, all may be read."""

    def __str__(self) -> str:
        return self.spelling or self.name


@dataclass(frozen=True, eq=False)
class Element(Expr):
    """An element of an array: a load as an operand, a store as a statement's target.

    Generated code finds it at `base + offset`. Analysis goes by `subscripts`, which say the same in dimensions.
    """

    array: Array
    base: Expr
    """A pointer: the variable where the array starts, or the load of a row pointer."""
    offset: Poly
    """In bytes."""
    subscripts: tuple[Poly, ...] = ()
    """Elements of a written array, or of its twin, have one rank, and overlap only if all their subscripts are equal.

    One that isl cannot express (it reads data, or multiplies counters) stands for any value.
    """

    def stride(self, counter: Var) -> Var | None:
        """The variable that says how many elements a step of the counter moves it by, if there is one."""
        match self.offset.slope(counter):
            case Poly(terms=(((Var() as stride,), self.type.size),)):
                return stride
        return None

    def __str__(self) -> str:
        return f"{self.array}" + "".join(f"[{subscript}]" for subscript in self.subscripts)


def are_members(first: Element, second: Element) -> bool:
    """Whether they lie in one struct."""
    is_alike = (first.array, first.base) == (second.array, second.base)
    if not (first.array.has_structs and is_alike and first.subscripts and second.subscripts):
        return False
    (*mine, my_member), (*theirs, their_member) = first.subscripts, second.subscripts
    return mine == theirs and first.offset - second.offset == my_member - their_member


def gathers(offset: Poly, counter: Var) -> bool:
    """Whether it loads an index that the counter chooses, as `x[col[k]]` does."""
    return any(counter in inner.variables for inner in find(offset, Element))


Twins = frozenset[frozenset[Array]]
"""Pairs of arrays that the guard lets through when they are the very same, as in an element-wise `out == in`."""


def may_overlap(first: Array, second: Array, twins: Twins) -> bool:
    storages = {first.storage, second.storage}
    unknown = Storage.UNKNOWN in storages and storages <= {Storage.UNKNOWN, Storage.SHARED}
    return first == second or unknown or frozenset([first, second]) in twins


def may_meet(first: Element, second: Element, twins: Twins) -> bool:
    """In whichever iterations. Within one array, only a constant subscript tells them apart."""
    if first.array != second.array:
        return may_overlap(first.array, second.array, twins)
    pairs = zip(first.subscripts, second.subscripts, strict=False)
    return not any(a.value is not None and (a - b).value for a, b in pairs)
