"""Divides a region between host and device. The device makes every access to memory; variables live on the host."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import obstacles
from mdhcc.polyhedral.gpu.defaults import versions
from mdhcc.polyhedral.gpu.grid_nests import GridNest, grid_nests
from mdhcc.polyhedral.gpu.mapping import Version
from mdhcc.polyhedral.gpu.rows import by_passes
from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, statements
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Repeat, Statement

_FEWEST_POINTS = 512
"""For which a launch is worth repeating in a loop on the host."""


@dataclass(frozen=True, eq=False)
class Offloaded(Statement):
    body: Block
    """What it does, in plain loops."""
    nest: GridNest = field(compare=False)
    versions: tuple[Version, ...] = field(compare=False)


@dataclass(frozen=True, eq=False)
class _Serial(Statement):
    body: Block


def place(scop: Scop, device: Device) -> Block:
    """The host's part, with the kernels in it. Raises `UnmodelledError` if the region cannot run on a device."""
    obstacles.check(scop)
    return _Placer(scop, device, Names("k")).block(scop.body)


@dataclass(frozen=True)
class _Placer:
    scop: Scop
    device: Device
    names: Names

    def block(self, block: Block) -> Block:
        """Neighbouring statements that touch memory, but have no parallelism, share one work-item."""
        result: list[Statement] = []
        fetched = (part for statement in block for part in self._with_fetches(statement))
        cut = (piece for statement in fetched for piece in by_passes(statement, self.names) or (statement,))
        parts = (part for statement in cut for part in self._statement(statement))
        for is_serial, group in groupby(parts, key=lambda part: isinstance(part, _Serial)):
            if is_serial:
                serial = tuple(statement for part in group for statement in inner_statements(part))
                result.append(self._offloaded(GridNest((), serial), serial[0]))
            else:
                result += group
        return tuple(result)

    def _statement(self, statement: Statement) -> Iterator[Statement]:
        nests = grid_nests(statement, self.scop, self.names)
        inner_work = any(any(map(_is_large, self._nests(inner))) for inner in statements(inner_statements(statement)))
        if nests and (any(map(_is_large, nests)) or not inner_work):
            yield from (self._offloaded(nest, statement) for nest in nests)
        elif not inner_work and not find(statement, Element):
            yield statement
        elif inner_work or breaks_out((statement,)):
            yield self._steered(statement)
        else:
            yield _Serial((statement,))

    def _nests(self, statement: Statement) -> list[GridNest]:
        return grid_nests(statement, self.scop, Names("t"))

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

    def _steered(self, statement: Statement) -> Statement:
        """The host runs the loop or the branch."""
        if isinstance(statement, If):
            return replace(statement, then=self.block(statement.then), otherwise=self.block(statement.otherwise))
        assert isinstance(statement, For | Repeat | Local)
        return replace(statement, body=self.block(statement.body))

    def _offloaded(self, nest: GridNest, source: Statement) -> Offloaded:
        return Offloaded(nest.as_block, nest, versions(nest, self.device, self.scop), origin=source.origin)


def _is_large(nest: GridNest) -> bool:
    return math.prod(loop.extent.value or _FEWEST_POINTS for loop in nest.loops) >= _FEWEST_POINTS
