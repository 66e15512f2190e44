"""Saves launches: a kernel with one point also does the serial work before and after it."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.gpu.grid_nests import GridNest, nested
from mdhcc.polyhedral.gpu.offloaded import Offloaded, offloaded
from mdhcc.polyhedral.model.dataflow import with_blocks
from mdhcc.polyhedral.model.memory import Twins
from mdhcc.polyhedral.model.statements import Block, Statement


def merge_neighbours(block: Block, twins: Twins) -> Block:
    result: list[Statement] = []
    for statement in block:
        match result[-1:], statement:
            case [Offloaded() as first], Offloaded(nest=nest) if both := _merged(first.nest, nest, twins):
                result[-1] = offloaded(both, statement if nest.loops else first)
            case _:
                result.append(with_blocks(statement, lambda inner: merge_neighbours(inner, twins)))
    return tuple(result)


def _merged(first: GridNest, second: GridNest, twins: Twins) -> GridNest | None:
    if first.free or second.free:
        return None
    finish = first.finish + second.finish
    if not second.loops:
        return replace(first, finish=finish)
    gathering = second.setup + nested(second.reduced, second.body)
    meet = Effects.of(first.finish, twins).reach(gathering) or Effects.of(gathering, twins).reach(first.finish)
    return None if first.loops or meet else replace(second, finish=finish)
