"""Threads along a reduction: each gathers its block into partial results, and these are merged in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.accumulations import Accumulation, kept_apart
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.nodes import T, rewrite
from mdhcc.polyhedral.model.statements import Block, For, Reduce
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.nests import Nest


@dataclass(frozen=True)
class _Partial:
    accumulation: Accumulation
    loops: tuple[For, ...]
    """Those that give each iteration a partial result of its own."""
    tables: tuple[Table, ...]


class Partials:
    def __init__(self, nest: Nest, cut: For, found: Sequence[Accumulation], part: Var, parts: Poly, context: Context):
        self._nest, self._part, self._parts, self._context = nest, part, parts, context
        self._within = cut in nest.inner
        self._partials = [self._partial(each) for each in found if cut.counter in each.folded]

    def gathering(self) -> Nest:
        """The nest that a part runs."""
        nest = self._nest
        prologue, body, epilogue = map(self._redirect, (nest.prologue, nest.body, nest.epilogue))
        return nest.with_blocks(prologue, body, () if self._within else epilogue)

    def clear(self) -> Block:
        block: Block = ()
        for partial in self._partials:
            pairs = zip(partial.tables, partial.accumulation.operator.start, strict=True)
            block += self._loops(partial.loops, tuple(table.store(start) for table, start in pairs))
        return block

    def around(self, parallel: Block) -> Block:
        nest = self._nest
        if self._within:
            merges = tuple(s for p in self._partials for s in self._merge(p, [x for x in p.loops if x in nest.inner]))
            block = parallel + self._loops(nest.outer, nest.prologue + merges + nest.epilogue)
        else:
            block = parallel + tuple(s for partial in self._partials for s in self._merge(partial, partial.loops))
        for table in (table for partial in self._partials for table in partial.tables):
            block = table.around(block)
        return block

    def _partial(self, accumulation: Accumulation) -> _Partial:
        loops = kept_apart(self._nest, accumulation)
        axes = [(index(loop.counter) - loop.start, loop.extent) for loop in loops]
        tables = []
        for start in accumulation.operator.start:
            table = Table.over("partial", start.type, axes, self._context.names)
            pitch = (table.size + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE
            tables.append(
                Table(replace(table.element, offset=table.element.offset + pitch * self._part), pitch * self._parts)
            )
        return _Partial(accumulation, loops, tuple(tables))

    def _redirect(self, tree: T) -> T:
        partials = {partial.accumulation.targets: partial for partial in self._partials}

        def rule(node: object) -> object:
            if not isinstance(node, Reduce) or node.targets not in partials:
                return node
            targets = tuple(table.element for table in partials[node.targets].tables)
            return Reduce(targets, node.operands, replace(node.operator, update=node.operator.gather))

        return rewrite(tree, rule)

    def _merge(self, partial: _Partial, loops: Sequence[For]) -> Block:
        operator, part = partial.accumulation.operator, self._context.counter("part")
        operands = tuple(substitute(table.element, {self._part: index(part)}) for table in partial.tables)
        merge = Reduce(partial.accumulation.targets, operands, replace(operator, update=operator.merge))
        return (For(part, index(0), self._parts, self._loops(loops, (merge,))),)

    def _loops(self, loops: Sequence[For], body: Block) -> Block:
        for loop in reversed(loops):
            counter = self._context.counter(str(loop.counter))
            body = (For(counter, loop.start, loop.stop, substitute(body, {loop.counter: index(counter)})),)
        return body
