"""Where an inner loop's tiles stand outside the outer loops' points, variables wait in memory from tile to tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Space
from mdhcc.backends.lowering.strips import Strip
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.statements import Assign, Block, guarded
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.nests import Nest


class Carry:
    """Runs a nest's prologue before the first tile of its inner loops, and its epilogue after the last."""

    def __init__(self, nest: Nest, context: Context) -> None:
        self._nest, self._context = nest, context
        self._tables: dict[Var, Table] = {}
        self._unallocated: list[Table] = []

    def lay_out(self, outer: Sequence[str], space: Space, strips: Mapping[str, Strip]) -> None:
        """At the outermost tile, once for each copy of its loop."""
        axes = []
        for name in sorted(outer, key=lambda name: strips[name].lanes if name in strips else 1):
            if name not in space.fixed:
                axes.append((index(space.counter(name)) - space.window(name).start, space.window(name).capacity))
            elif name in strips:
                axes.append((index(space.counter(name)) - strips[name].origin, index(strips[name].step)))
        live = live_before(self._nest.body) | live_before(self._nest.epilogue)
        for variable in sorted(assigned(self._nest.prologue) & live, key=lambda variable: variable.name):
            self._tables[variable] = Table.over(f"carried {variable}", variable.type, axes, self._context.names)
        self._unallocated += self._tables.values()

    def allocated(self, block: Block) -> Block:
        for table in self._unallocated:
            block = table.around(block)
        self._unallocated.clear()
        return block

    def enter(self, first_tile: Expr) -> Block:
        loads = tuple(Assign(variable, table.load(variable.type)) for variable, table in self._tables.items())
        return guarded(first_tile, self._nest.prologue, loads)

    def leave(self, last_tile: Expr) -> Block:
        stores = tuple(table.store(variable) for variable, table in self._tables.items())
        return guarded(last_tile, self._nest.epilogue, stores)
