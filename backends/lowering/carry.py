"""Where an inner loop's tiles stand outside the outer loops' points, variables wait in memory from tile to tile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Space
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.scalars import INT32, POINTER, TRUTH, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, If, Local
from mdhcc.polyhedral.nests import Nest


@dataclass(frozen=True)
class Table:
    """Scratch memory with an element for each point of some dimensions."""

    element: Element
    size: Poly

    @staticmethod
    def over(hint: str, value_type: Scalar, axes: Sequence[tuple[Poly, Poly]], context: Context) -> Table:
        """Each axis is a subscript and its extent."""
        stored = INT32 if value_type == TRUTH else value_type
        offset, size = index(0), index(stored.size)
        for subscript, extent in reversed(axes):
            offset, size = offset + subscript * size, size * extent
        name = context.names.name(hint)
        subscripts = tuple(subscript for subscript, _ in axes)
        return Table(Element(stored, Array(name, Storage.LOCAL, True), Var(POINTER, name), offset, subscripts), size)

    def load(self, value_type: Scalar) -> Expr:
        if value_type == TRUTH:
            return binary(Op.NOT_EQUAL, self.element, Const(INT32, 0))
        return convert(self.element, value_type)

    def store(self, value: Expr) -> Assign:
        return Assign(self.element, convert(value, self.element.type))

    def around(self, block: Block) -> Block:
        assert isinstance(self.element.base, Var)
        return (Local(self.element.array, self.element.base, self.size, block),)


def axes_of(names: Sequence[str], space: Space, vector: str | None) -> list[tuple[Poly, Poly]]:
    ordered = sorted(names, key=lambda name: name == vector)
    return [(index(space.counter(n)) - space.window(n).start, space.window(n).capacity) for n in ordered]


class Carry:
    def __init__(self, nest: Nest, axes: Sequence[tuple[Poly, Poly]], context: Context) -> None:
        live = live_before(nest.body) | live_before(nest.epilogue)
        carried = sorted(assigned(nest.prologue) & live, key=lambda variable: variable.name)
        self._tables = {v: Table.over(f"carried {v}", v.type, axes, context) for v in carried}

    def around(self, tiles: Block) -> Block:
        for table in self._tables.values():
            tiles = table.around(tiles)
        return tiles

    def enter(self, first_tile: Expr, prologue: Block) -> Block:
        loads = tuple(Assign(variable, table.load(variable.type)) for variable, table in self._tables.items())
        return (If(first_tile, prologue, loads),) if prologue else ()

    def leave(self, last_tile: Expr, epilogue: Block) -> Block:
        stores = tuple(table.store(variable) for variable, table in self._tables.items())
        return (If(last_tile, epilogue, stores),) if epilogue or stores else ()
