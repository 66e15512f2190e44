"""Divides a region between host and device. The device makes every access to memory, and the host steers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mdhcc.polyhedral.gpu.grid_nests import GridNest, grid_nests
from mdhcc.polyhedral.gpu.offloaded import holds_kernels, offloaded, on_one_item
from mdhcc.polyhedral.gpu.rows import by_passes
from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, statements, with_blocks
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Statement

_FEWEST_POINTS = 512
"""For which a launch is worth repeating in a loop on the host."""


def divide(block: Block, scop: Scop, names: Names) -> Block:
    """The host's part, with the kernels in it."""
    return _Divider(scop, names).block(block)


@dataclass(frozen=True)
class _Divider:
    scop: Scop
    names: Names

    def block(self, block: Block) -> Block:
        fetched = (part for statement in block for part in self._with_fetches(statement))
        cut = (piece for statement in fetched for piece in by_passes(statement, self.names) or (statement,))
        return tuple(part for statement in cut for part in self._statement(statement))

    def _statement(self, statement: Statement) -> Iterator[Statement]:
        if holds_kernels(statement):
            yield with_blocks(statement, self.block)
            return
        nests = grid_nests(statement, self.scop, self.names)
        inner_work = any(any(map(_is_large, self._nests(inner))) for inner in statements(inner_statements(statement)))
        if nests and (any(map(_is_large, nests)) or not inner_work):
            yield from (offloaded(nest, statement) for nest in nests)
        elif not inner_work and not find(statement, Element):
            yield statement
        elif inner_work or breaks_out((statement,)):
            yield with_blocks(statement, self.block)
        else:
            yield on_one_item(statement)

    def _nests(self, statement: Statement) -> list[GridNest]:
        return grid_nests(statement, self.scop, Names("v"))

    def _with_fetches(self, statement: Statement) -> Block:
        """The host may need a loop's bounds or a branch's condition, so their loads come first."""
        fetches: list[Statement] = []

        def fetched(value: Node) -> Node:
            if not (isinstance(value, Expr) and find(value, Element)):
                return value
            variable = self.names.variable("fetched", value.type)
            fetches.append(Assign(variable, value, origin=statement.origin))
            return convert(variable, value.type)

        rest = statement.map_children(fetched) if isinstance(statement, For | If) else statement
        return (*fetches, rest)


def _is_large(nest: GridNest) -> bool:
    return math.prod(loop.extent.value or _FEWEST_POINTS for loop in nest.loops) >= _FEWEST_POINTS
