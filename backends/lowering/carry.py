"""Where an inner loop's tiles stand outside the outer loops' points, variables wait in memory from tile to tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Space
from mdhcc.backends.lowering.strips import Strip
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.scalars import INT32, POINTER, TRUTH, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, Local, guarded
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


class Carry:
    """Runs a nest's prologue before the first tile of its inner loops, and its epilogue after the last."""

    def __init__(self, nest: Nest, context: Context) -> None:
        self._nest, self._context = nest, context
        self._tables: dict[Var, Table] = {}

    def lay_out(self, outer: Sequence[str], space: Space, strips: Mapping[str, Strip]) -> None:
        """At the outermost tile."""
        axes = []
        for name in sorted(outer, key=lambda name: strips[name].lanes if name in strips else 1):
            if name not in space.fixed:
                axes.append((index(space.counter(name)) - space.window(name).start, space.window(name).capacity))
            elif name in strips:
                axes.append((index(space.counter(name)) - strips[name].base, index(strips[name].step)))
        live = live_before(self._nest.body) | live_before(self._nest.epilogue)
        for variable in sorted(assigned(self._nest.prologue) & live, key=lambda variable: variable.name):
            self._tables[variable] = Table.over(f"carried {variable}", variable.type, axes, self._context)

    def allocated(self, block: Block) -> Block:
        for table in self._tables.values():
            block = table.around(block)
        return block

    def enter(self, first_tile: Expr) -> Block:
        loads = tuple(Assign(variable, table.load(variable.type)) for variable, table in self._tables.items())
        return guarded(first_tile, self._nest.prologue, loads)

    def leave(self, last_tile: Expr) -> Block:
        stores = tuple(table.store(variable) for variable, table in self._tables.items())
        return guarded(last_tile, self._nest.epilogue, stores)
