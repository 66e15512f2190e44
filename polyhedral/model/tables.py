"""Scratch arrays of mdhcc's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Poly, convert, index, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, INT32, INT64, POINTER, TRUTH, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, Local


@dataclass(frozen=True, eq=False)
class RingSlot(Cast):
    """Where a row lies in a ring of rows. For what its neighbours cost, it is as good as the row's number."""

    @staticmethod
    def of(row: Poly, mask: Var) -> Poly:
        """The mask is one less than a power of two."""
        return index(RingSlot(INDEX, binary(Op.BIT_AND, Cast(INT64, row), Cast(INT64, index(mask)))))

    @property
    def row(self) -> Poly:
        assert isinstance(self.operand, Binary)
        return index(self.operand.left.operand if isinstance(self.operand.left, Cast) else self.operand.left)


def unwound(offset: Poly) -> Poly:
    return substitute(offset, {atom: atom.row for atom in offset.children if isinstance(atom, RingSlot)})


@dataclass(frozen=True)
class Table:
    """Scratch memory with an element for each point of some dimensions."""

    element: Element
    size: Poly

    @staticmethod
    def over(hint: str, value_type: Scalar, axes: Sequence[tuple[Poly, Poly]], names: Names) -> Table:
        """Each axis is a subscript and its extent."""
        stored = INT32 if value_type == TRUTH else value_type
        offset, size = index(0), index(stored.size)
        for subscript, extent in reversed(axes):
            offset, size = offset + subscript * size, size * extent
        name = names.name(hint)
        array, subscripts = Array(name, Storage.LOCAL, True, hint), tuple(subscript for subscript, _ in axes)
        return Table(Element(stored, array, Var(POINTER, name), offset, subscripts), size)

    def at(self, values: Mapping[Var, Poly]) -> Element:
        return substitute(self.element, values)

    def load(self, value_type: Scalar) -> Expr:
        if value_type == TRUTH:
            return binary(Op.NOT_EQUAL, self.element, Const(INT32, 0))
        return convert(self.element, value_type)

    def store(self, value: Expr) -> Assign:
        return Assign(self.element, convert(value, self.element.type))

    def around(self, block: Block) -> Block:
        assert isinstance(self.element.base, Var)
        return (Local(self.element.array, self.element.base, self.size, block),)
